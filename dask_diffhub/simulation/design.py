"""What a design is: a function from a random generator and parameters to data with a known truth."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr

from dask_diffhub.data.study import check_study, from_groups
from dask_diffhub.errors import InputError, listed

# A true change below this, of a quantity that lies between −1 and 1, is left over from inverting a matrix.
_ROUNDING = 1e-10


@dataclass(frozen=True)
class Simulated:
    """One replicate of a design: two groups of samples, and the truth about them.

    Parameters
    ----------
    x, y : numpy.ndarray
        The groups, with samples in rows.
    delta : numpy.ndarray or mapping of str to numpy.ndarray
        The true Δ on d × d, or one for each target of `infer`. A pair has changed exactly where it is not
        zero, and NaN marks a change of unknown size. The diagonal is ignored.
    target : tuple of int, optional
        The one edge that the metrics ``target_estimate`` to ``target_reject`` describe.
    extras : mapping
        Anything that a metric needs. From ``precisions``, the pair Θ_X and Θ_Y, follows Δ for every target.
        Options of `infer` in ``options`` take the place of the grid's.
    annotations : mapping of str to array_like
        For ``covariates``, ``blocks`` and ``library_size``: a value for each sample of X, and then of Y.
    """

    x: np.ndarray
    y: np.ndarray
    delta: Any
    target: tuple[int, int] | None = None
    extras: Mapping[str, Any] = field(default_factory=dict)
    annotations: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of_study(cls, study: xr.Dataset, delta: Any) -> "Simulated":
        """Make a replicate of any study that `read` gives: several groups, a trend, or data with gaps.

        Parameters
        ----------
        study : xarray.Dataset
            The data. A method of your own gets its first two groups as ``x`` and ``y``.
        delta : numpy.ndarray or mapping
            The true Δ. A mapping gives one for each contrast, such as ``"b - a"``, or for each target, or
            for each target such a mapping of contrasts.

        Returns
        -------
        Simulated
            Its metrics count the pairs and the genes of all contrasts together.
        """
        study = check_study(study, any_design=True)
        values = study["expression"].values
        x, y, *_ = [values[study["group"].values == level] for level in study.attrs.get("levels", ())] or (
            values,
            values[:0],
        )
        return cls(x, y, delta, extras={"study": study})

    @cached_property
    def study(self) -> xr.Dataset:
        """The groups and their annotations as a study, which all methods and options share."""
        if "study" in self.extras:
            return self.extras["study"]
        columns = {name: np.asarray(values) for name, values in self.annotations.items()}
        return _study_of(self.x, self.y).assign_coords(
            {
                name: ("sample", c if c.dtype.kind in "iuf" else c.astype(object))
                for name, c in columns.items()
            }
        )

    @property
    def tells_targets_apart(self) -> bool:
        """Whether the truth is known for more than one target."""
        return isinstance(self.delta, Mapping) or "precisions" in self.extras

    def truth(self, target: str, ranked: bool = False, contrast: str | None = None) -> np.ndarray:
        """Find the true Δ for a target.

        Parameters
        ----------
        target : str
            A target of `infer`.
        ranked : bool, default False
            Whether the data were ranked, which gives every gene a variance of 1.
        contrast : str, optional
            The name of a contrast, where Δ differs between them.

        Returns
        -------
        numpy.ndarray
            Δ on d × d.
        """
        if isinstance(delta := self.delta, Mapping):
            while isinstance(delta, Mapping):
                if target not in delta and contrast not in delta:
                    also = f" or the contrast {contrast!r}" if contrast else ""
                    raise InputError(
                        f"The design gives no true Δ for target={target!r}{also}, only for {listed(delta)}."
                    )
                delta = delta[target if target in delta else contrast]
            return np.asarray(delta)
        if "precisions" not in self.extras or (target == "precision" and not ranked):
            return np.asarray(self.delta)
        if target not in _FROM_PRECISION:
            raise InputError(
                f"The true Δ for target={target!r} is not known. Give it in a design of your own."
            )
        x, y = map(_FROM_PRECISION[target], self.extras["precisions"])
        return np.where(np.abs(y - x) > _ROUNDING, y - x, 0)


def _study_of(x: np.ndarray, y: np.ndarray) -> xr.Dataset:
    """What `from_groups` makes. Its checks for users' tables would take a tenth of a small replicate."""
    plain = all(type(rows) is np.ndarray and rows.dtype == float and rows.ndim == 2 for rows in (x, y))
    if not (plain and x.shape[1] == y.shape[1] > 1 and np.isfinite(values := np.concatenate([x, y])).all()):
        return from_groups(x, y)
    coords = {
        "sample": np.arange(len(values)),
        "node": np.arange(values.shape[1]),
        "library_size": ("sample", values.sum(1)),
        "group": ("sample", np.array(["X", "Y"], object).repeat([len(x), len(y)])),
    }
    attrs = {"levels": ["X", "Y"], "source": "x and y", "named_samples": False, "notes": [], "left_out": []}
    return xr.Dataset({"expression": (("sample", "node"), values)}, coords, attrs)


def unit_diagonal(matrix: np.ndarray) -> np.ndarray:
    scale = np.sqrt(np.diag(matrix))
    return matrix / np.outer(scale, scale)


def _correlation(theta: np.ndarray) -> np.ndarray:
    return unit_diagonal(np.linalg.inv(theta))


_FROM_PRECISION: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    # That of the ranked data.
    "precision": lambda theta: np.linalg.inv(_correlation(theta)),
    "partial_correlation": lambda theta: -unit_diagonal(theta),
    "correlation": _correlation,
}


@dataclass(frozen=True)
class Design:
    """`generate(rng, **parameters)` must take all its randomness from `rng`.

    Its signature names the parameters that a grid may set, and their defaults. If it takes `n_x`
    and `n_y`, the grid's `n` sets both.
    """

    generate: Callable[..., Simulated]
    # Given every parameter of a cell, defaults included, raises InputError if they are impossible.
    check: Callable[[Mapping[str, Any]], None] | None = None
    family: str = "gaussian"
    # Measured besides the standard metrics. Each takes an `outcome.Outcome` and returns a number.
    metrics: Mapping[str, Callable[[Any], float]] = field(default_factory=dict)
    # Raise it whenever the same parameters and generator would give other data.
    version: str = "1"
    # For the report. It may name the parameters.
    description: str = ""


def require_number(option: str, value: object, low: float, high: float, *, ends: bool = True) -> None:
    """`value` must lie between `low` and `high`, and may equal them if `ends` is true."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (low <= number <= high if ends else low < number < high):
        limits = f"from {low:g} to {high:g}" if ends else f"above {low:g} and below {high:g}"
        raise InputError(f"{option} must be a number {limits}; got {value!r}.")
