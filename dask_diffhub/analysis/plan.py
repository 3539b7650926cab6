"""How an analysis is cut up, and whether it fits. The byte counts are those of the default estimator."""

import shutil
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from dask_diffhub.compute.locations import Location
from dask_diffhub.compute.resources import Resources, free_memory
from dask_diffhub.errors import InputError, counted
from dask_diffhub.estimators.base import LARGE_GENES, batch_genes
from dask_diffhub.inference.devices import compiles, strip_pairs
from dask_diffhub.inference.evaluation import MATRICES, candidate_level

MOST_GENES = 60_000
# Without a shared store the data and every tile pass through the client and the scheduler.
MOST_GENES_UNSHARED, MOST_VALUES_UNSHARED = 5000, 50_000_000
_SIDES = (512, 256, 128, 64, 32)
# Smaller tiles than this cost too much to keep, unless memory forces them.
_LEAST_EVEN_SIDE = 128
# The scheduler spends on a task about as long as a core on this many of the bootstrap's products.
_TASK_PRODUCTS = 1.5e8
_EDGE_BYTES = 72
# Numba and the kernels that it compiles, which a process loads once.
_KERNEL_BYTES = 160 * 2**20


def in_units(size: float) -> str:
    return f"{size / 2**30:,.1f} GiB" if size >= 2**30 else f"{max(size, 0) / 2**20:,.1f} MiB"


def require_within_limits(genes: int, samples: int) -> None:
    """What can be refused before the data is even prepared."""
    if genes > MOST_GENES:
        raise InputError(
            f"{genes:,} genes are more than the limit of {MOST_GENES:,}. Choose genes with "
            "--most-variable, --min-detected or --genes; or are samples and genes swapped?"
        )
    if (needed := Plan(genes, samples, 0, 1, stored=True).client_bytes) > (free := free_memory()):
        raise InputError(
            f"{genes:,} genes by {samples:,} samples need over {in_units(needed)} of memory, and "
            f"{in_units(free)} is free. Choose fewer genes, or sum the cells with --sum-by."
        )


@dataclass(frozen=True)
class Plan:
    genes: int
    samples: int
    draws: int
    pairs: int
    # The genes in each gene set.
    set_sizes: tuple[int, ...] = ()
    # Relabellings come with a bootstrap, so tiles keep two kinds of draws.
    relabels: bool = True
    # None for a plain loop, which takes no account of memory.
    resources: Resources | None = None
    stored: bool = False
    fixed_side: int | None = None

    @cached_property
    def side(self) -> int:
        """Of a tile: large enough that its sums cost little to keep, unless memory or many threads object."""
        if self.fixed_side:
            return self.fixed_side
        largest = 128 if self.genes <= 768 else 256 if self.genes <= 3072 else 512
        if self.resources is None:
            return largest
        for side in _SIDES[_SIDES.index(largest) :]:
            plan = replace(self, fixed_side=side)
            even = side <= _LEAST_EVEN_SIDE or plan.tiles >= 2 * self.resources.threads or plan._is_fine
            if even and plan.process_bytes <= self.resources.process_bytes:
                break
        return side

    @property
    def matrices(self) -> dict[str, Any]:
        """The fill value of each d × d array, in its type."""
        real = np.float64 if self.genes <= LARGE_GENES else np.float32
        return {
            name: real(empty) if isinstance(empty, float) else np.array(empty)[()]
            for name, empty in MATRICES.items()
        }

    @property
    def gene_ranges(self) -> int:
        return -(-self.genes // self.side)

    @property
    def tiles(self) -> int:
        """At most, where the pairs are chosen."""
        return min(self.gene_ranges * (self.gene_ranges + 1) // 2, self.pairs)

    @property
    def _is_fine(self) -> bool:
        """Whether four times as many tiles would cost the scheduler more than one of these takes."""
        return self._width**2 * self.samples * max(self.draws, 100) < 4 * self.tiles * _TASK_PRODUCTS

    @property
    def _compiles(self) -> bool:
        return compiles("cpu", self.pairs, self.draws)

    @property
    def _width(self) -> int:
        return min(self.side, self.genes)

    @property
    def _data_bytes(self) -> int:
        return 8 * self.genes * self.samples

    @property
    def _draws_bytes(self) -> int:
        return 4 * self.samples * self.draws

    @property
    def _kept_draws(self) -> int:
        return self.draws * (2 if self.relabels else 1)

    @property
    def _table_bytes(self) -> float:
        """The candidate edges, if little has changed."""
        return _EDGE_BYTES * self.pairs * candidate_level(self.pairs)

    @property
    def _sums_bytes(self) -> float:
        """What all tiles keep: sums for genes and sets, each gene's largest draws, and the candidates."""
        sizes = np.array(self.set_sizes, float)
        of_sets = np.minimum(sizes * (sizes - 1) / 2, self.tiles).sum()
        of_genes = self.tiles * self._width + 5 * min(self.genes, 2 * self.pairs)
        return 8 * (self._kept_draws * of_genes + self.draws * of_sets) + self._table_bytes

    @property
    def result_bytes(self) -> float:
        """In a store only the tiles that are tested take room, and flags next to none."""
        sizes = [empty.itemsize for empty in self.matrices.values()]
        entries = self.genes**2
        if self.stored:
            sizes = [size for size in sizes if size > 1]
            entries = min(2 * self.tiles, self.gene_ranges**2) * self._width**2
        return entries * sum(sizes) + self._data_bytes / 2 + self._table_bytes

    @property
    def work_bytes(self) -> float:
        """The checkpoints of the fit, the tiles, the gene ranges and the conclusions."""
        return 4 * self._data_bytes + self._draws_bytes + self._sums_bytes + 2 * self._table_bytes

    @property
    def _held_bytes(self) -> float:
        """What Dask holds in a process: the data, the draws, and its share of the fitted rows."""
        assert self.resources is not None
        return self._data_bytes * (1 + 2 / max(1, self.resources.workers)) + self._draws_bytes

    @property
    def task_bytes(self) -> float:
        """The peak of the largest kind of task. The factors are measured, and a test holds them to it."""
        batch = min(self._width, batch_genes(self.genes))
        fit = 2.5 * self._data_bytes + batch * (200 * self.genes + 80 * self.samples)
        strip = (
            min(self._width**2, strip_pairs(np, self.samples, self.draws, self._compiles))
            if self.draws
            else 0
        )
        strips = strip * (24 * self.samples + 16 * self.draws)
        # Each gene's moments under every relabelling, and each set's sums.
        by_draw = self.draws * (250 * self._width + 16 * len(self.set_sizes)) + 4 * self._draws_bytes
        tile = 60 * self._width * self.samples + 650 * self._width**2 + strips + by_draw
        # The first gene range reads a whole row of tiles, and sorts its genes' largest draws.
        gene_range = 2 * self._sums_bytes / (self.gene_ranges + 1) + 200 * self._width * self._kept_draws
        # The conclusions hold several copies of the gene sets' draws.
        return max(fit, tile, gene_range, 50 * self.draws * len(self.set_sizes) + 5 * self._table_bytes)

    @property
    def client_bytes(self) -> float:
        """What the calling process takes besides the study: copies of the data, the tables, the result."""
        kept = 0 if self.stored else self.result_bytes + self.work_bytes
        return 4 * self._data_bytes + 6 * self._draws_bytes + 5 * self._table_bytes + kept

    @property
    def process_bytes(self) -> float:
        """What a process that runs tasks takes: a worker, or else the calling one."""
        assert self.resources is not None
        on_cluster = self.resources.workers > 0
        held = self._held_bytes if self.stored or on_cluster else 0
        threads = min(self.resources.process_threads, max(self.tiles, -(-self.genes // 64)))
        kernels = _KERNEL_BYTES if self._compiles else 0
        return threads * self.task_bytes + held + kernels + (0 if on_cluster else self.client_bytes)

    def fitted(self) -> "Plan":
        """This plan, with fewer of this machine's threads if need be. Refuses a job that cannot fit."""
        plan, have = self, self.resources
        assert have is not None
        while not have.workers and have.threads > 1 and plan.process_bytes > have.process_bytes:
            have = replace(have, threads=have.threads // 2, process_threads=have.threads // 2)
            plan = replace(self, resources=have)
        job = f"{self.genes:,} genes, {self.samples:,} samples and {counted(self.draws, 'draw')}"
        less = "use fewer genes, samples or draws"
        if have.workers and plan.process_bytes > have.process_bytes:
            raise InputError(
                f"{job} need {in_units(plan.process_bytes)} in a worker with "
                f"{counted(have.process_threads, 'thread')}, and one has {in_units(have.process_bytes)} to "
                f"spare. Give the workers more memory or fewer threads, or {less}."
            )
        needed = plan.client_bytes if have.workers else plan.process_bytes
        if needed > (free := free_memory() if have.workers else have.process_bytes):
            advice = "Free some" if self.stored else "Give store= a path, to keep the result on disk"
            raise InputError(
                f"{job} need {in_units(needed)} of memory, and {in_units(free)} is free. {advice}, or {less}."
            )
        return plan

    def require_disk(self, location: Location) -> None:
        """What the store holds already is either kept or replaced, so it counts as room."""
        if not location.is_local:
            return
        path = Path(location.path)
        needed = self.result_bytes + self.work_bytes
        free = shutil.disk_usage(next(folder for folder in (path, *path.parents) if folder.exists())).free
        if needed > free and needed > (room := free + sum(location.sizes().values())):
            raise InputError(
                f"The result for {self.genes:,} genes and its intermediates need {in_units(needed)} of disk, "
                f"and {location} has room for {in_units(room)}. Free some, or choose another place."
            )

    def require_unshared_fits(self, location: Location | None) -> None:
        if self.genes > MOST_GENES_UNSHARED or self.genes * self.samples > MOST_VALUES_UNSHARED:
            raise InputError(
                f"The workers cannot see {location or 'a store'}, and {self.genes:,} genes by "
                f"{self.samples:,} samples are too many to pass through the client (the limits are "
                f"{MOST_GENES_UNSHARED:,} genes and {MOST_VALUES_UNSHARED:,} values). Put the store (--out) "
                "on a disk that every worker mounts at the same path, or on S3 with keys on every worker."
            )
