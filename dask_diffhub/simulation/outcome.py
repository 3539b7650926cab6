"""What one method found in one replicate, beside the truth. This is what a metric is given."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr
from scipy.linalg import block_diag
from scipy.special import ndtr, ndtri, stdtrit

import dask_diffhub as dh
from dask_diffhub.errors import listed
from dask_diffhub.inference.edges import rejected
from dask_diffhub.inference.nodes import degree_bounds
from dask_diffhub.simulation.design import Simulated


class NotApplicable(Exception):
    """The method gave nothing from which this could be worked out. A metric that asks for it is NaN."""


class Findings:
    """A method's answer as vectors over the pairs j < k. Each test is worked out once, when asked for."""

    def __init__(self, data: Simulated, result: Any) -> None:
        self.data, self.result = data, result
        self.genes = len(data.delta)
        self._known: dict[tuple[Any, ...], Any] = {}

    @cached_property
    def pairs(self) -> tuple[np.ndarray, ...]:
        return np.triu_indices(self.genes, 1)

    @cached_property
    def matrices(self) -> Mapping[str, Any]:
        return self.result if isinstance(self.result, Mapping) else {"delta": self.result}

    def on_pairs(self, name: str) -> np.ndarray:
        if name == "delta" and name not in self.matrices:
            raise ValueError(f"The method's result has no 'delta', only {listed(map(repr, self.matrices))}.")
        if name not in self.matrices:
            raise NotApplicable
        matrix = np.asarray(self.matrices[name], float)
        if matrix.shape != (self.genes, self.genes):
            raise ValueError(f"The method's {name} has shape {matrix.shape}, for {self.genes} genes.")
        return matrix[self.pairs]

    @cached_property
    def truth(self) -> np.ndarray:
        return self.data.delta[self.pairs]

    @cached_property
    def delta(self) -> np.ndarray:
        return self.on_pairs("delta")

    @cached_property
    def se(self) -> np.ndarray:
        return self.on_pairs("se")

    @cached_property
    def p_value(self) -> np.ndarray:
        if "p_value" in self.matrices:
            return self.on_pairs("p_value")
        return 2 * ndtr(-np.abs(self.delta / self.se))

    @cached_property
    def estimable(self) -> np.ndarray:
        return np.isfinite(self.delta) & np.isfinite(self.se if "se" in self.matrices else 0)

    @cached_property
    def ranking(self) -> np.ndarray:
        """Higher for a pair that the method is surer of: by p-value if it has one, and else by size."""
        tested = "se" in self.matrices or "p_value" in self.matrices
        scores = -self.p_value if tested else np.abs(self.delta)
        return np.where(np.isnan(scores), -np.inf, scores)

    def quantile(self, level: float) -> float:
        """Of the distribution that the method's intervals take z to have."""
        return ndtri(level)

    def degrees(self, edges: np.ndarray) -> np.ndarray:
        return np.bincount(np.concatenate([ends[edges] for ends in self.pairs]), minlength=self.genes)

    def once(self, test: str, *args: Any) -> Any:
        if (key := (test, *args)) not in self._known:
            self._known[key] = getattr(self, test)(*args)
        return self._known[key]

    # For bare estimates: Holm's and Benjamini and Hochberg's procedures, and the paper's rule for hubs.

    def rejected(self, alpha: float, control: str) -> np.ndarray:
        p = np.sort(self.p_value[np.isfinite(self.p_value)])
        rank = np.arange(1, len(p) + 1)
        if control == "fdr":
            passed = p <= alpha * rank / len(p)
        else:
            passed = np.logical_and.accumulate(p <= alpha / rank[::-1])
        return self.p_value <= p[passed].max(initial=-1)

    def bounds(self, alpha: float) -> np.ndarray:
        return self.degrees(self.once("rejected", alpha, "fwer"))

    def rejected_nodes(self, alpha: float) -> np.ndarray:
        return self.once("bounds", alpha) > 0

    def rejected_modules(self, alpha: float) -> list[np.ndarray] | None:
        """The genes of each, or None if the method tests no modules."""
        return None

    def hub_reject(self, k: int, alpha: float) -> bool:
        return self.once("bounds", alpha).max() > k

    def global_reject(self, alpha: float) -> bool:
        return self.once("rejected", alpha, "fwer").any()


class ResultFindings(Findings):
    """A result of `infer`, read through the functions that users call."""

    def once(self, test: str, *args: Any) -> Any:
        if not self.result.attrs["draws"] and (test != "rejected" or "fwer" in args):
            raise NotApplicable
        return super().once(test, *args)

    @cached_property
    def _columns(self) -> np.ndarray:
        """Where the result's genes stand in the data. Some may have been left out, as constant."""
        nodes = self.result.indexes["node"]
        if "study" in self.data.extras:
            return self.data.study.indexes["node"].get_indexer(nodes)
        return (
            np.asarray(nodes)
            if nodes.dtype.kind in "iu" or len(nodes) < self.genes
            else np.arange(self.genes)
        )

    def quantile(self, level: float) -> float:
        freedom = self.result.attrs["freedom"]
        return stdtrit(freedom, level) if freedom else ndtri(level)

    def _numbers(self, nodes: Any) -> np.ndarray:
        return self._columns[self.result.indexes["node"].get_indexer(nodes)]

    def on_pairs(self, name: str) -> np.ndarray:
        matrix = np.full((self.genes, self.genes), np.nan)
        matrix[np.ix_(self._columns, self._columns)] = self.result[name].values
        return matrix[self.pairs]

    def rejected(self, alpha: float, control: str) -> np.ndarray:
        rows = rejected(self.result, alpha, control)
        a, b = (self._columns[self.result.variables[end].values[rows]] for end in ("edge_a", "edge_b"))
        found = np.zeros((self.genes, self.genes), bool)
        found[a, b] = True
        return (found | found.T)[self.pairs]

    def bounds(self, alpha: float) -> np.ndarray:
        bounds = np.zeros(self.genes, int)
        bounds[self._columns] = degree_bounds(self.result, alpha)
        return bounds

    def rejected_nodes(self, alpha: float) -> np.ndarray:
        return np.isin(np.arange(self.genes), self._columns[self.result.variables["p_node"].values <= alpha])

    def rejected_modules(self, alpha: float) -> list[np.ndarray] | None:
        if "module" not in self.result.dims:
            return None
        # Most replicates reject none, and then need no table.
        if not (self.result.variables["module_p_fwer"].values <= alpha).any():
            return []
        modules = dh.modules(self.result)
        return [self._numbers(genes) for genes in modules["genes"][modules["p_fwer"] <= alpha]]

    def global_reject(self, alpha: float) -> bool:
        return dh.global_test(self.result).p_value <= alpha


class ContrastFindings(Findings):
    """Several contrasts as one network, in which each gene stands once for each contrast."""

    def __init__(self, parts: list[ResultFindings], result: Any) -> None:
        super().__init__(
            replace(parts[0].data, delta=block_diag(*(part.data.delta for part in parts))), result
        )
        self._parts = {number * part.genes: part for number, part in enumerate(parts)}

    @cached_property
    def pairs(self) -> tuple[np.ndarray, ...]:
        return tuple(np.hstack([first + np.array(part.pairs) for first, part in self._parts.items()]))

    def on_pairs(self, name: str) -> np.ndarray:
        return np.concatenate([part.on_pairs(name) for part in self._parts.values()])

    def quantile(self, level: float) -> Any:
        return np.repeat([part.quantile(level) for part in self._parts.values()], len(self._parts[0].truth))

    def once(self, test: str, *args: Any) -> Any:
        """Each contrast's tests are corrected for all contrasts already."""
        answers = {first: part.once(test, *args) for first, part in self._parts.items()}
        if test in ("hub_reject", "global_reject"):
            return any(answers.values())
        if test != "rejected_modules":
            return np.concatenate(list(answers.values()))
        return (
            None if answers[0] is None else [first + genes for first in answers for genes in answers[first]]
        )


def findings(data: Simulated, result: Any) -> Findings:
    """The result beside the truth for the target that it estimates."""
    attrs = getattr(result, "attrs", {})
    if not isinstance(result, xr.Dataset) or "format_version" not in attrs:
        return Findings(replace(data, delta=data.truth("precision")), result)
    named = dh.contrasts(result) if "contrast" in result.dims else {attrs.get("contrast"): result}
    parts = [
        ResultFindings(
            replace(data, delta=data.truth(attrs["target"], attrs["transform"] == "rank", name)), own
        )
        for name, own in named.items()
    ]
    return parts[0] if len(parts) == 1 else ContrastFindings(parts, result)


@dataclass(frozen=True)
class Outcome:
    """One fit, read at one `alpha` and `k`. Vectors run over the pairs in the order of `triu_indices`."""

    findings: Findings
    alpha: float = 0.05
    k: int = 4

    @property
    def data(self) -> Simulated:
        return self.findings.data

    @property
    def result(self) -> Any:
        """Whatever the method returned."""
        return self.findings.result

    @cached_property
    def changed(self) -> np.ndarray:
        return self.findings.truth != 0

    def changed_among(self, genes: Any) -> bool:
        """Whether any pair of these genes, given by their columns, has changed."""
        return bool(np.triu(self.data.delta[np.ix_(genes, genes)] != 0, 1).any())

    @property
    def estimable(self) -> np.ndarray:
        return self.findings.estimable

    @cached_property
    def true_degrees(self) -> np.ndarray:
        return self.findings.degrees(self.changed)

    @cached_property
    def half_length(self) -> np.ndarray:
        return self.findings.quantile(1 - self.alpha / 2) * self.findings.se

    @cached_property
    def covered(self) -> np.ndarray:
        return np.abs(self.findings.delta - self.findings.truth) <= self.half_length

    def rejected(self, control: str = "fwer") -> np.ndarray:
        if control == "none":
            return self.findings.p_value <= self.alpha
        return self.findings.once("rejected", self.alpha, control)

    @property
    def degree_bounds(self) -> np.ndarray:
        return self.findings.once("bounds", self.alpha)

    @property
    def rejected_nodes(self) -> np.ndarray:
        return self.findings.once("rejected_nodes", self.alpha)

    @property
    def rejected_modules(self) -> list[np.ndarray] | None:
        return self.findings.once("rejected_modules", self.alpha)

    @property
    def hub_reject(self) -> bool:
        return self.findings.once("hub_reject", self.k, self.alpha)
