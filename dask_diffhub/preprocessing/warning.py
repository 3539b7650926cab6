"""Telling Python users what the command line prints in its verdict."""

import warnings

from dask_diffhub.errors import InputWarning, counted, listed
from dask_diffhub.preprocessing.prepared import Preparation


def warn_about(prepared: Preparation, stacklevel: int) -> None:
    """`stacklevel` counts from the caller, as that of `warnings.warn` does."""
    genes = [f"{entry['name']} ({entry['reason']})" for entry in prepared.left_out if entry["kind"] == "gene"]
    left_out = (
        f"Left out {counted(len(genes), 'gene')}: {listed(genes)}. See dh.attributes(result)['left_out']."
    )
    for message in [*([left_out] if genes else []), *prepared.warnings]:
        warnings.warn(message, InputWarning, stacklevel=stacklevel + 1)
