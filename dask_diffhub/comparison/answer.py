"""A finished comparison, and what can be asked of it without new work."""

import os
from dataclasses import dataclass, field, replace
from os.path import split
from typing import Any

import xarray as xr

from dask_diffhub.analysis.result import FORMAT, open_result
from dask_diffhub.comparison.files import claim_for, folder_names, write_files
from dask_diffhub.errors import InputError
from dask_diffhub.inference.contrasts import contrasts
from dask_diffhub.inference.results import require_result
from dask_diffhub.report.folder import STORE, Folder
from dask_diffhub.report.story import Story
from dask_diffhub.report.strata import Strata
from dask_diffhub.report.verdict import story_verdict

# An overwriting run that was cut off between its two targets leaves results that differ in one of these.
_SHARED_BY_TARGETS = ("input_digest", "transform", "covariates", "components", "blocks", "draws", "seed")


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The results of `compare`, with the question that was asked of them. It prints as the verdict.

    Parameters
    ----------
    direct, coexpression : xarray.Dataset or None
        The results for direct edges and for plain correlations, where they were analysed.
    by : str or None
        The annotation whose values were compared one by one. The results are then those of `strata`.
    strata : dict of str to Comparison
        The comparison within each value of `by`.
    skipped : dict of str to str
        Why each of the other values of `by` could not be analysed.
    folder : str or None
        The folder that holds the results and their report.
    alpha, k, control : float, int and str or None
        As for `verdict`.
    """

    direct: xr.Dataset | None = None
    coexpression: xr.Dataset | None = None
    by: str | None = None
    strata: dict[str, "Comparison"] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    folder: str | None = None
    alpha: float = 0.05
    k: int = 4
    control: str | None = None

    def __repr__(self) -> str:
        return verdict(self)


def of_results(*results: xr.Dataset, **fields: Any) -> Comparison:
    """Gives each result its place by its target."""
    for result in results:
        fields["coexpression" if result.attrs["target"] == "correlation" else "direct"] = result
    return Comparison(**fields)


def answer_of(source: xr.Dataset | Comparison, **question: Any) -> Story | Strata:
    """What the results say. The parts of the question that are None stay as the comparison has them."""
    if not isinstance(source, Comparison):
        require_result(source)
        source = of_results(source)
    asked = replace(source, **{name: value for name, value in question.items() if value is not None})

    def story(part: Comparison) -> Story:
        results = [own for own in (part.coexpression, part.direct) if own is not None]
        return Story.of(results, asked.alpha, asked.k, asked.control)

    if asked.by is None:
        return story(asked)
    names = folder_names([*asked.strata, *asked.skipped])
    stories = {name: story(part) for name, part in asked.strata.items()}
    return Strata(asked.by, stories, {name: names[name] for name in stories}, asked.skipped)


def story_of(source: xr.Dataset | Comparison, **question: Any) -> Story:
    """For what needs one comparison, and not one in each stratum."""
    answer = answer_of(source, **question)
    if isinstance(answer, Strata):
        raise InputError(
            f"Choose one {answer.column}, as in comparison.strata[{next(iter(answer.alone))!r}]."
        )
    return answer


def verdict(
    result: xr.Dataset | Comparison,
    alpha: float | None = None,
    k: int | None = None,
    control: str | None = None,
) -> str:
    """Say what was compared and what was found, as the command line does.

    Parameters
    ----------
    result : xarray.Dataset or Comparison
        A result of `infer`, or a whole comparison.
    alpha : float, optional
        The error rate to hold. By default the comparison's own, or 0.05.
    k : int, optional
        A hub has more than this many changed edges. By default the comparison's own, or 4.
    control : {"fwer", "fdr", "none"}, optional
        What `alpha` limits in the list of edges. By default the comparison's own, or "fwer" where there
        are draws and "fdr" where there are none.

    Returns
    -------
    str
        A few plain sentences, each on a line of its own.

    Examples
    --------
    >>> import numpy as np
    >>> import dask_diffhub as dh
    >>> x, y = np.random.default_rng(0).normal(size=(2, 200, 6))
    >>> y[:, 1] += y[:, 0]
    >>> print(dh.verdict(dh.infer(x, y)))
    Compared Y (Y, 200 samples) with X (X, 200 samples) on 6 genes, 15 pairs...
    1 edge changed (the chance of any false one is at most 5%)...
    """
    answer = answer_of(result, alpha=alpha, k=k, control=control)
    return story_verdict(answer) if isinstance(answer, Story) else answer.verdict()


def write_report(
    result: xr.Dataset | Comparison,
    out: str | os.PathLike[str],
    *,
    alpha: float | None = None,
    k: int | None = None,
    control: str | None = None,
    overwrite: bool = False,
) -> None:
    """Write report.html, the tables and the network into a folder, as ``diffhub report`` does.

    Parameters
    ----------
    result : xarray.Dataset or Comparison
        A result of `infer`, or a whole comparison. Its store is not copied.
    out : str or path-like
        A folder or an fsspec URL. Earlier files of the same analysis in it are replaced.
    alpha, k, control : float, int and str, optional
        As for `verdict`.
    overwrite : bool, default False
        Also replace files that were edited or that diffhub did not write, and remove another analysis,
        with its store.

    Raises
    ------
    InputError
        If the folder holds work that would be lost.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> import dask_diffhub as dh
    >>> x, y = np.random.default_rng(0).normal(size=(2, 200, 6))
    >>> dh.write_report(dh.infer(x, y), "out", control="fdr")
    >>> len(pd.read_csv("out/hubs.csv"))
    6
    """
    answer, folder = answer_of(result, alpha=alpha, k=k, control=control), Folder(out)
    claim_for(answer, folder, overwrite)
    write_files(answer, folder)


def open_comparison(where: str | os.PathLike[str]) -> Comparison:
    """Open the results that `compare` or ``diffhub run`` stored.

    Parameters
    ----------
    where : str or path-like
        The folder that was given as `out`, or a store that `infer` wrote.

    Returns
    -------
    Comparison
        It has the default `alpha`, `k` and `control`, not those of the run.

    Raises
    ------
    InputError
        If there is no finished result.

    Examples
    --------
    >>> import numpy as np
    >>> import dask_diffhub as dh
    >>> x, y = np.random.default_rng(0).normal(size=(2, 200, 6))
    >>> _ = dh.compare(x, y, out="out")
    >>> dh.open_comparison("out").direct.sizes["node"]
    6
    """
    folder = Folder(where)
    if folder.location.attributes().get("format") == FORMAT:
        parent, name = split(str(folder).rstrip("/\\"))
        if name != STORE:
            return of_results(open_result(where))
        folder = Folder(parent or ".")
    if by := folder.manifest.get("by"):
        strata = {name: open_comparison(folder.url(own)) for name, own in by["folders"].items()}
        return Comparison(by=by["column"], strata=strata, skipped=by["skipped"], folder=str(folder))
    if not folder.has(STORE):
        raise InputError(
            f"There is no {STORE} in {folder}. Give the folder that was the --out of diffhub run."
        )
    results = [open_result(folder.url(name)) for name in dict.fromkeys([STORE, *folder.results])]
    first, *others = ([*contrasts(own), *(own.attrs[name] for name in _SHARED_BY_TARGETS)] for own in results)
    if any(own != first for own in others):
        raise InputError(f"{folder} holds parts of two analyses. Repeat the last run to finish it.")
    return of_results(*results, folder=str(folder))
