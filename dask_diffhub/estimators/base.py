"""The contract of an estimator: what it declares, what it is given, and what it hands to the tests."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from dask_diffhub.compute.tasks import Pending, Tasks
from dask_diffhub.errors import InputError
from dask_diffhub.estimators.digest import definition_digest
from dask_diffhub.groups import Group
from dask_diffhub.inference.tiles import Tile, TileEstimates
from dask_diffhub.inference.weights import Totals
from dask_diffhub.settings import Settings
from dask_diffhub.targets import PRECISION, Target

# With more genes than this, the data that tasks share and the result's matrices are kept in float32.
LARGE_GENES = 4096


def batch_genes(d: int) -> int:
    """How many genes a task fits. Each task passes over all the data, and takes memory for batch × d."""
    return 128 if d <= 8192 else 64


@dataclass(frozen=True)
class Problem:
    """What an estimator is given: checked groups, with no constant or duplicated gene, and what to estimate.

    Attributes
    ----------
    groups : tuple of Group
        The larger group first. The order of the groups and of their samples does not depend on how the
        user gave them, so an estimator may treat the first differently. Each group's ``label`` and ``sign``
        say whether it is X or Y. There are two, unless the estimator `takes_weights`.
    settings : Settings
        The options of `infer`, such as ``seed`` and ``lam``.
    target : Target
        The quantity whose change is asked for.
    names : list of str
        The genes' names, for messages.
    wanted : ndarray of bool
        Which genes lie on a pair that is tested.
    gene_ranges : list of range
        The genes in consecutive runs. A tile has its rows in one run and its columns in one.
    blocks : ndarray of int or None
        The block of each sample, group after group, numbered from 0. None for independent samples.
    thinned : bool
        Whether the values are counts that were thinned at random.
    seen : ndarray or None
        The share of each gene's values that were not filled in. None where there were no gaps.
    ignores_scale : bool
        Whether Δ is wanted for genes that have the variance 1 in each group.
    ranked_among : int or None
        If the values are normal scores of ranks, how many samples were ranked together.
    block_variance_factor : float
        How much more an estimate varies than the differences between its blocks show. 1 without blocks.
    """

    groups: tuple[Group, ...]
    settings: Settings
    target: Target
    names: list[str]
    wanted: np.ndarray
    gene_ranges: list[range]
    blocks: np.ndarray | None = None
    thinned: bool = False
    seen: np.ndarray | None = None
    ignores_scale: bool = False
    ranked_among: int | None = None
    block_variance_factor: float = 1.0

    @property
    def d(self) -> int:
        """The number of genes."""
        return len(self.names)

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of samples in each group."""
        return tuple(group.n for group in self.groups)

    @property
    def signs(self) -> tuple[int, ...]:
        """The sign with which each group enters Δ."""
        return tuple(group.sign for group in self.groups)

    @property
    def weights(self) -> tuple[float, ...]:
        """The factor with which each group enters Δ."""
        return tuple(group.weight for group in self.groups)

    @property
    def blocks_by_group(self) -> list[np.ndarray | None]:
        """The blocks of each group's samples."""
        if self.blocks is None:
            return [None] * len(self.groups)
        return list(np.split(self.blocks, np.cumsum(self.sizes)[:-1]))


@dataclass(frozen=True)
class FitSummary:
    """What a fit chose or met, for the result to record.

    Parameters
    ----------
    details : dict, optional
        Values that fit into JSON, such as a cross-validated λ. They become the attribute ``fit``.
    notes : tuple of str, optional
        Sentences for the verdict.
    """

    details: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Fit:
    """A recipe for the estimates of any tile of pairs.

    Parameters
    ----------
    estimate : callable
        A worker calls ``estimate(tile, *inputs(tile))`` and gets the tile's `TileEstimates`.
    inputs : callable, optional
        Gives the further arguments for a tile. A task among them is replaced by its value.
    summary : FitSummary, optional
        Or the task that returns one.
    scored : tuple of int, optional
        How many samples of each group have scores, where not all do. It cannot be combined with blocks.
    totals : callable, optional
        Under relabelling, if the tiles say how the pooled data connect their pairs. It is called like
        `estimate`, and gives the totals by which all pairs are weighted.
    bootstraps_genes : bool, default True
        Under relabelling, whether a gene's statistics must also stand out in a multiplier bootstrap.
    """

    estimate: Callable[..., TileEstimates]
    inputs: Callable[[Tile], tuple[Any, ...]] = lambda tile: ()
    summary: FitSummary | Pending = field(default_factory=FitSummary)
    scored: tuple[int, int] | None = None
    totals: Callable[..., Totals] | None = None
    bootstraps_genes: bool = True


class Estimator(ABC):
    """A way to estimate Δ, which `infer` and `simulate` take as a method.

    An estimator gives each pair's estimate and each sample's score, its term in the estimate's error.
    The bootstrap, the tests, the store and the report follow from those. A subclass sets the attributes
    below and defines `fit`. Where Δ is the difference of two estimates that each see one group, subclass
    `GroupwiseEstimator`, which needs no tasks.

    Attributes
    ----------
    name : str
        Recorded as the result's ``method``. The name of the class by default.
    version : int, default 1
        Raise it whenever the numbers change. A store that another version wrote is never resumed or returned.
    description : str
        Completes "we estimated the change by ..." in the report.
    citations : tuple of str
        Full references, for the report.
    targets : tuple of Target
        The quantities that it can estimate, the usual one first. Each names its family of data.
    options : tuple of str
        Which of the options ``lam``, ``lam_v`` and ``repeats`` it reads. The others are refused.
    takes_blocks : bool, default True
        Whether its standard errors hold for dependent samples. If not, ``blocks`` is refused.
    takes_weights : bool, default False
        Whether it estimates Σ weight × quantity over any number of groups. If not, Δ is one group less
        another, and other contrasts and ``along`` are refused.
    most_genes : int, optional
        More genes than this are refused.
    null_distribution : str, default "multipliers"
        What calibrates its family-wise tests: the multiplier bootstrap of its scores, or "relabellings", for
        which each tile's estimates need a ``relabelling``.
    studentized : bool, default True
        Whether z is compared with the null distribution. If not, Δ itself is, and the scores must be
        in the units of Δ.
    reasons : tuple of str
        Why a pair may be not estimable. ``TileEstimates.reason`` counts these from 1.

    See Also
    --------
    GroupwiseEstimator : The short way to write one, with an example.
    """

    name: str
    version: int = 1
    description: str = "an estimator of our own"
    citations: tuple[str, ...] = ()
    targets: tuple[Target, ...] = (PRECISION,)
    options: tuple[str, ...] = ()
    takes_blocks: bool = True
    takes_weights: bool = False
    most_genes: int | None = None
    null_distribution: str = "multipliers"
    studentized: bool = True
    reasons: tuple[str, ...] = ()

    def __init_subclass__(cls) -> None:
        # A variant that inherited its parent's name would pass for the parent in results and reports.
        cls.name = vars(cls).get("name", cls.__name__)

    @property
    def tuning(self) -> Mapping[str, Any]:
        """The constants that decide its numbers. By default, the object's numbers and strings."""
        return {name: value for name, value in vars(self).items() if isinstance(value, Real | str)}

    def check(self, problem: Problem) -> None:  # noqa: B027
        """Raise InputError for a problem that this estimator cannot take. It is called before any work.

        Parameters
        ----------
        problem : Problem
            It meets the needs that the attributes declare.
        """

    @abstractmethod
    def fit(self, problem: Problem, tasks: Tasks) -> Fit:
        """Lay out the work of the fit as tasks, without running it.

        Parameters
        ----------
        problem : Problem
            The groups and the options.
        tasks : Tasks
            ``tasks.share(name, value)`` puts data into the graph, and ``tasks.add(name, function, *args)``
            adds a call. Both return a stand-in that later tasks take as an argument.

        Returns
        -------
        Fit
            How to get the estimates of a tile from those tasks.
        """

    def identity(self) -> dict[str, Any]:
        """Describe what decides this estimator's numbers, for the fingerprint of a store.

        Returns
        -------
        dict
            The name, version and tuning, and a digest of what a user's own class and object define.
        """
        own = definition_digest(self)
        return {"name": self.name, "version": self.version, "tuning": dict(self.tuning), "code": own}

    def target_for(self, family: str, name: str | None = None) -> Target:
        """Find one of this estimator's targets.

        Parameters
        ----------
        family : str
            The family of the data.
        name : str, optional
            The target's name. Left out, it is the estimator's first target for the family.

        Returns
        -------
        Target
            The target. InputError is raised if the estimator has none such.
        """
        offered = {target.name: target for target in self.targets if target.family == family}
        if not offered:
            families = " or ".join(dict.fromkeys(repr(target.family) for target in self.targets))
            raise InputError(f"method={self.name!r} needs family={families}, not {family!r}.")
        if name is not None and name not in list(offered):
            raise InputError(
                f"target={name!r} does not apply to method={self.name!r}, which estimates "
                f"{' or '.join(map(repr, offered))}. Choose another target or another method."
            )
        return offered[name or next(iter(offered))]
