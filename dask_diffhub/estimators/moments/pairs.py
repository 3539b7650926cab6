"""The sums of a tile's pairs, and their statistic in the data and under relabellings."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np

from dask_diffhub.estimators.moments import formulas
from dask_diffhub.estimators.moments.design import Design, Estimate, others_weighted
from dask_diffhub.estimators.moments.formulas import Gene, Pair, Size, Sums
from dask_diffhub.estimators.moments.genes import PooledGenes, as_labelled
from dask_diffhub.estimators.moments.relabelled import InArrays, fields
from dask_diffhub.inference.devices import summed
from dask_diffhub.inference.scores import Ends
from dask_diffhub.inference.subsets import Subsets
from dask_diffhub.inference.tiles import Strip, StripDraws, Tile

_LARGEST_CORRELATION = 1 - 1e-6
_INFLUENCES_AT_ONCE = 2**18


class TileMoments:
    """A tile's pairs, seen through the pooled values of their genes."""

    def __init__(
        self, tile: Tile, design: Design, sides: Sequence[PooledGenes], genes: Sequence[np.ndarray]
    ) -> None:
        """`sides` are the tile's rows and columns, and `genes` has the numbers of the genes in each."""
        self._tile, self._design, self._sides = tile, design, sides
        self.places = j, k = [np.searchsorted(own, ends) for own, ends in zip(genes, tile.pairs, strict=True)]
        self._flat = j * len(genes[1]) + k
        self._samples, samples = design.units.samples_by_group, sum(design.units.group_sizes)
        self._shares = np.array(design.units.group_sizes) / samples
        self._standardizing = sides[0].standardized_by is not None

        ratio: Any = sides[1].sd[k] / sides[0].sd[j] if sides[0].rows else 1
        # For each matrix of rows, each gene's entry in the other's row.
        self._entries = [
            (a[:, genes[1]].toarray().take(self._flat) * ratio, b[:, genes[0]].toarray()[k, j] / ratio)
            for a, b in zip(sides[0].rows, sides[1].rows, strict=True)
        ]
        # NumPy multiplies an array with itself by another routine, which may round differently. Without the
        # copy, a tile on the diagonal would depend on whether its two sides were read from a store.
        self._products = self._group_sums(sides[0].values, sides[1].values.copy())
        self._pair = self._pooled_pair(np.sum(self._products, axis=0) / samples)
        self._squares = self._squared_influence()
        if design.units.blocks is not None:
            independent, self._squares = sum(self._squares), self._squared_influence_of_units()
            if design.units.paired.any():
                left = np.clip(sum(self._squares) / np.maximum(independent, 1e-30), 1e-6, 1)
                self._pair = self._pair._replace(left_by_pairing=left)

    def _group_sums(self, a: np.ndarray, b: np.ndarray) -> list[np.ndarray]:
        """Of the products of a row of `a` and a row of `b`, for each group and pair."""
        return [(a[:, samples] @ b[:, samples].T).take(self._flat) for samples in self._samples]

    def _pooled_pair(self, correlation: np.ndarray) -> Pair:
        jk: Any
        kj: Any
        if len(self._entries) > 1:
            jk, kj = np.tensordot(self._shares, self._entries, 1)
        else:
            jk, kj = self._entries[0] if self._entries else (0.0, 0.0)
        p, q = (
            (sign * (jk - kj) - correlation) / 2 if self._design.statistic.standardized else 0.0
            for sign in (1, -1)
        )
        normal_variance = (1 - np.minimum(np.abs(correlation - jk - kj), _LARGEST_CORRELATION) ** 2) ** 2
        paired, centre = self._design.units.paired_share, correlation + p + q
        return Pair(jk, kj, p, q, centre, normal_variance, 1.0, paired, 1.0, _LARGEST_CORRELATION)

    def _squared_influence(self) -> list[np.ndarray]:
        """Summed over each group's samples. Multiplied out, that takes a few products of whole matrices."""
        (j, k), (u, w) = self.places, (side.values for side in self._sides)
        p, q, centre, u2, w2 = self._pair.p, self._pair.q, self._pair.mean_influence, u * u, w * w
        sums, squares = list(self._products), self._group_sums(u2, w2)
        if self._design.statistic.standardized:
            u3w, uw3 = self._group_sums(u2 * u, w), self._group_sums(u, w2 * w)
            for g, samples in enumerate(self._samples):
                a, b = u2[:, samples], w2[:, samples]
                sums[g] = sums[g] + p * a.sum(1)[j] + q * b.sum(1)[k]
                squares[g] *= 1 + 2 * p * q
                squares[g] += p * (2 * u3w[g] + p * np.vecdot(a, a)[j]) + q * (
                    2 * uw3[g] + q * np.vecdot(b, b)[k]
                )
        sizes = self._design.units.group_sizes
        return [squares[g] + centre * (sizes[g] * centre - 2 * sums[g]) for g in range(len(sizes))]

    def _squared_influence_of_units(self) -> list[np.ndarray]:
        units, (u, w), (j, k) = self._design.units, (side.values for side in self._sides), self.places
        columns, members, sums = self._columns(float), np.eye(len(self._samples))[units.group], []
        for strip in self._tile.strips(max(1, _INFLUENCES_AT_ONCE // u.shape[1])):
            at = strip.pairs
            influence = formulas.influence(u[j[at]], w[k[at]], fields(Pair, columns[at]))
            sums.append(summed(np, units.summing_for_variance, influence) ** 2 @ members)
        return list(np.concatenate(sums).T)

    def _columns(self, dtype: Any) -> np.ndarray:
        """Pairs × the fields of `Pair`."""
        columns = np.empty((len(self._flat), len(self._pair)), dtype)
        for column, values in zip(columns.T, self._pair, strict=True):
            column[:] = values
        return columns

    def _products_in(self, strip: Strip) -> Any:
        """Pairs × samples, on the tile's device."""
        if not self._tile.compiled:
            return self._ends.products(Strip(strip.pairs))
        from dask_diffhub.estimators.moments.compiled import products

        return products(*self._ends.values, *(place[strip.pairs] for place in self.places))

    def _influences_in(self, strip: Strip, factors: Any = None) -> Any:
        """Likewise. `factors` is pairs × groups, and multiplies each group's."""
        columns, units = self._device_columns[strip.pairs, :], self._design.units
        if self._tile.compiled:
            from dask_diffhub.estimators.moments.compiled import influences

            ends = *self._ends.values, *(place[strip.pairs] for place in self.places)
            factors = np.ones((len(columns), len(self._samples)), np.float32) if factors is None else factors
            return influences(*ends, columns, np.array(units.group_sizes), factors)
        if self._design.statistic.standardized:
            u, w = self._ends.at(strip.pairs)
            influence = formulas.influence(u, w, fields(Pair, columns))
        else:
            influence = self._products_in(strip) - fields(Pair, columns).mean_influence
        if factors is not None:
            for group, samples in enumerate(self._samples):
                influence[:, samples] *= factors[:, group : group + 1]
        return influence

    @cached_property
    def _observed(self) -> tuple[Size, list[Gene]]:
        """In each group, and then in all together."""
        design = self._design
        lost_freedom = [*design.lost_freedom, sum(design.lost_freedom)]
        sizes = design.sizes(as_labelled(design.units.group_sizes), lost_freedom, self._standardizing)
        return sizes, [Gene(*side.observed) for side in self._sides]

    def _genes(self, group: int) -> list[Gene]:
        ends = zip(self._observed[1], self.places, strict=True)
        return [Gene(*(field[:, group].take(place) for field in genes)) for genes, place in ends]

    def in_group(self, group: int, scales: Sequence[np.ndarray] | None = None) -> Estimate:
        """Each pair's estimate and variance in a group, or with −1 in all together.

        `scales` has, for each side, the unit in which the group's genes were given. Θ is then in the input's.
        """
        sums = Sums(*(sum(own) if group < 0 else own[group] for own in (self._products, self._squares)))
        pair, genes = self._pair, self._genes(group)
        if len(self._entries) > 1 and group >= 0:
            pair = pair._replace(entry_jk=self._entries[group][0], entry_kj=self._entries[group][1])
        for end, scale in enumerate(scales or ()):
            unit = 1 / self._sides[end].sd / (1 if self._standardizing else scale)
            genes[end] = genes[end]._replace(unit=genes[end].unit * unit[self.places[end]])
        size = Size(*(field[group] for field in self._observed[0]))
        return self._design.statistic.in_group(np, sums, pair, size, *genes)

    @property
    def coefficient_sizes(self) -> np.ndarray:
        """Of each gene in the other's row, summed."""
        return np.abs(self._pair.entry_jk) + np.abs(self._pair.entry_kj)

    def contrast(self, groups: Sequence[Estimate]) -> np.ndarray:
        """The statistic that relabellings are compared with. It has the sign of Δ."""
        design = self._design
        others = others_weighted(design.relative_weights, groups)
        return -np.sign(design.weights[0]) * design.statistic.contrast(np, self._pair, groups[0], others)

    def root_diagonals(self, group: int, scales: Sequence[np.ndarray]) -> np.ndarray:
        """The square root of θ_jj θ_kk in a group, in the units of `in_group`."""
        roots = [
            genes.inverse_sd[:, group]
            * genes.unit[:, group]
            / side.sd
            / (1 if self._standardizing else scale)
            for genes, side, scale in zip(self._observed[1], self._sides, scales, strict=True)
        ]
        return roots[0][self.places[0]] * roots[1][self.places[1]]

    def scores(self, sizes: Sequence[Any] | None = None) -> Callable[[Strip], Any]:
        """Each sample's term in the error of Δ. `sizes` scale each group's estimates."""

        @cache
        def weights() -> Any:
            (a, b), (j, k), n = self._observed[1], self.places, self._design.units.group_sizes
            factors = enumerate(zip(self._design.relative_weights, sizes or [1] * len(n), strict=True))
            own = np.array(
                [a.inverse_sd[j, g] * b.inverse_sd[k, g] * (size * w / n[g]) for g, (w, size) in factors]
            )
            return self._tile.xp.asarray((own / np.abs(own).max(0)).T.astype(np.float32, order="C"))

        return lambda strip: self._influences_in(strip, weights()[strip.pairs, :])

    @cached_property
    def _ends(self) -> Ends:
        return Ends(self._tile.xp, [side.values for side in self._sides], self.places)

    @cached_property
    def _device_columns(self) -> Any:
        return self._tile.xp.asarray(self._columns(np.float32))

    def relabelled(self, dealt: Subsets, spread: np.ndarray) -> Callable[[Strip], StripDraws]:
        """Gives the size of a strip's statistics, times each pair's `spread`."""
        xp, design, units = self._tile.xp, self._design, self._design.units
        groups = list(map(dealt.of_group, range(len(self._samples))))
        sums = [
            _in_float32(own.of_samples(units.of_sample).summing(np, self._tile.compiled)) for own in groups
        ]
        sizes = [design.sizes(own, 1, self._standardizing) for own in sums]
        genes = ([side.in_groups(own, design.radii) for own in sums] for side in self._sides)
        kind: Any = InArrays
        if self._tile.compiled:
            from dask_diffhub.estimators.moments.compiled import Compiled

            kind = Compiled
        statistics = kind(xp, design, groups[1:], sizes, *genes)
        factors = xp.asarray(spread.astype(np.float32))

        def strengths(strip: Strip) -> StripDraws:
            at, squares = strip.pairs, summed(xp, units.summing_for_variance, self._influences_in(strip))
            squares *= squares
            terms = Sums(summed(xp, units.summing, self._products_in(strip)), squares)
            return statistics(terms, self._device_columns[at, :], factors[at], *(p[at] for p in self.places))

        return strengths


def _in_float32(sums: Callable[[np.ndarray], np.ndarray]) -> Callable[[np.ndarray], np.ndarray]:
    return lambda values: sums(values.astype(np.float32))
