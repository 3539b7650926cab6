"""What a result says about itself, and the fingerprint that tells one analysis from another."""

import hashlib
import json
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
import xarray as xr

from dask_diffhub import __version__
from dask_diffhub.analysis.pipeline import Analysis, Conclusions
from dask_diffhub.analysis.result import FORMAT, FORMAT_VERSION
from dask_diffhub.estimators.wording import wording
from dask_diffhub.plain_attributes import plain
from dask_diffhub.preprocessing.blocks import block_labels
from dask_diffhub.settings import Settings


def attributes(analysis: Analysis, conclusions: Conclusions) -> dict[str, Any]:
    """All are plain values, so a result in a store or a netCDF file has the same as one in memory."""
    study, prepared, scope, testing = analysis.study, analysis.prepared, analysis.scope, analysis.testing
    contrast, draws = prepared.contrast, len(conclusions.tables.get("null_statistic", ()))
    x, y = contrast.x, contrast.y
    not_estimable = zip(testing.reasons, conclusions.not_estimable, strict=True)
    digest = input_digest(study, analysis.settings)
    described = _as_json(
        {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "complete": True,
            "levels": [x, y],
            "x": x,
            "y": y,
            "n_x": prepared.size_of("x"),
            "n_y": prepared.size_of("y"),
            "genes": scope.d,
            "pairs": scope.count,
            "source": study.attrs["source"],
            **analysis.settings.options(),
            **prepared.record,
            "contrast": contrast.name,
            "weights": contrast.weights,
            "contrast_count": analysis.contrasts,
            "least_p_value": min(analysis.contrasts / (1 + draws), 1.0) if draws else None,
            "method_version": analysis.estimator.version,
            "tuning": dict(analysis.estimator.tuning),
            "null_distribution": analysis.estimator.null_distribution,
            **wording(analysis.estimator, analysis.target, y),
            **({"depends_on_scale": False} if prepared.record["along"] else {}),
            "fit": conclusions.fit.details,
            "studentized": testing.studentized,
            "freedom": prepared.freedom,
            "candidate_level": conclusions.candidate_level,
            "reasons": testing.reasons,
            "not_estimable": {reason: pairs for reason, pairs in not_estimable if pairs},
            "notes": [*prepared.notes, *_exact_note(analysis, draws), *scope.notes, *conclusions.fit.notes],
            "left_out": prepared.left_out,
            "input_digest": digest,
            "fingerprint": _fingerprint(analysis, digest),
            "device": testing.device,
            "versions": _versions(),
        }
    )
    return plain(described)


def _exact_note(analysis: Analysis, draws: int) -> list[str]:
    if draws == analysis.settings.draws:
        return []
    return [
        f"The blocks allow {1 + draws} labellings, and all were tried. So the family-wise p-values are "
        f"exact, and the least that this design allows is {analysis.contrasts / (1 + draws):.2g}."
    ]


def input_digest(study: xr.Dataset, settings: Settings) -> str:
    """A digest of the values, names and annotations that the analysis reads."""
    used = ["node", "sample", study.attrs.get("along", "group")]
    used += [name for name in settings.covariates if name in study.coords]
    used += ["library_size"] if settings.transform in ("logcpm", "clr") else []
    labels = [study.attrs.get("levels"), *(study[name].values.tolist() for name in used)]
    labels += [] if settings.blocks is None else [block_labels(study, settings.blocks).tolist()]
    return _digest(labels, study["expression"].values)


def fingerprint(analysis: Analysis) -> str:
    """A digest of all that decides the numbers. Only a store with the same one is resumed or returned."""
    return _fingerprint(analysis, input_digest(analysis.study, analysis.settings))


def _fingerprint(analysis: Analysis, of_input: str) -> str:
    scope = analysis.scope
    described = [of_input, analysis.settings.options(), scope.set_names, analysis.estimator.identity()]
    described += [analysis.prepared.contrast.weights]
    pairs = [] if scope.pairs is None else [scope.pairs]
    sets = [] if scope.tested_sets is None else [scope.tested_sets.indices, scope.tested_sets.indptr]
    # The release stands for the steps that all estimators share.
    return _digest([*described, __version__], *(array.astype(np.int64) for array in pairs + sets))


def _digest(described: Any, *arrays: np.ndarray) -> str:
    digest = hashlib.sha256(json.dumps(_as_json(described)).encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _as_json(value: Any) -> Any:
    return json.loads(json.dumps(value, default=lambda number: number.tolist()))


@cache
def _versions() -> dict[str, str]:
    libraries = ("numpy", "scipy", "highspy", "dask", "zarr", "xarray")
    return {"dask-diffhub": __version__} | {name: version(name) for name in libraries}
