"""What a result says about itself, and the fingerprint that tells one analysis from another."""

import dataclasses
import hashlib
import json
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
import xarray as xr

from dask_diffhub import __version__
from dask_diffhub.analysis.result import FORMAT, FORMAT_VERSION
from dask_diffhub.analysis.scope import Scope
from dask_diffhub.compute.tasks import Record
from dask_diffhub.estimators.base import Fit
from dask_diffhub.inference.evaluation import Testing
from dask_diffhub.preprocessing.blocks import block_labels
from dask_diffhub.preprocessing.prepare import Prepared
from dask_diffhub.settings import Settings


def attributes(
    study: xr.Dataset,
    settings: Settings,
    prepared: Prepared,
    scope: Scope,
    fit: Fit,
    testing: Testing,
    reduced: Record,
    digest: str,
) -> dict[str, Any]:
    """All are plain JSON values, so a stored result has the same as one in memory."""
    x, y = study.attrs["levels"]
    n_x, n_y = map(len, prepared.groups[:: -1 if prepared.swapped else 1])
    counts = reduced["reason_counts"]
    return _plain(
        {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "complete": True,
            "levels": [x, y],
            "x": x,
            "y": y,
            "n_x": n_x,
            "n_y": n_y,
            "genes": scope.d,
            "pairs": scope.count,
            "source": study.attrs["source"],
            **dataclasses.asdict(settings),
            **prepared.record,
            "fit": fit.details,
            "studentized": fit.studentized,
            "freedom": prepared.freedom,
            "candidate_level": testing.candidate_level,
            "reasons": testing.reasons,
            "not_estimable": {text: n for text, n in zip(testing.reasons, counts[1:], strict=True) if n},
            "notes": [*prepared.notes, *scope.notes, *fit.notes],
            "left_out": prepared.left_out,
            "input_digest": digest,
            "device": testing.device,
            "versions": _versions(),
        }
    )


def input_digest(study: xr.Dataset, settings: Settings) -> str:
    """Of the values, names and annotations that the analysis reads."""
    used = ["node", "sample", "group", *(name for name in settings.covariates if name in study.coords)]
    used += ["library_size"] if settings.transform in ("logcpm", "clr") else []
    labels = [study.attrs["levels"], *(study[name].values.tolist() for name in used)]
    labels += [] if settings.blocks is None else [block_labels(study, settings.blocks).tolist()]
    return _digest(labels, study["expression"].values)


def fingerprint(digest: str, settings: Settings, scope: Scope) -> str:
    """A release may change the estimator, so work from another one is not resumed."""
    described = [digest, dataclasses.asdict(settings), scope.set_names, __version__]
    pairs = [] if scope.pairs is None else [scope.pairs]
    sets = [] if scope.sets is None else [scope.sets.indices, scope.sets.indptr]
    return _digest(described, *(array.astype(np.int64) for array in pairs + sets))


def _digest(described: Any, *arrays: np.ndarray) -> str:
    digest = hashlib.sha256(json.dumps(_plain(described)).encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _plain(value: Any) -> Any:
    return json.loads(json.dumps(value, default=lambda number: number.tolist()))


@cache
def _versions() -> dict[str, str]:
    libraries = ("numpy", "scipy", "highspy", "dask", "zarr", "xarray")
    return {"dask-diffhub": __version__} | {name: version(name) for name in libraries}
