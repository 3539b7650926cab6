"""The designs for binary data: a shared graph, one kind of change, and exact samples.

The graph and its couplings come from `graph_seed`, so all replicates of a cell share them.
"""

from collections.abc import Mapping
from functools import lru_cache, partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from dask_diffhub.settings import require_choice, require_count
from dask_diffhub.simulation import spins
from dask_diffhub.simulation.design import Design, Simulated, require_number
from dask_diffhub.simulation.gaussian import check_parameters
from dask_diffhub.simulation.metrics import TARGET

CHANGES = ("none", "edge", "five", "flip", "hub", "fields")
LEAST_NODES = 8
_DESCRIPTION = "Binary data from an Ising model on a {}, which all replicates share."

# For each shape: a node's parent, and a path of four nodes whose middle edge is the target.
_SHAPES = {
    "chain": (lambda node: node - 1, (3, 4, 5, 6)),
    "tree": (lambda node: (node - 1) // 3, (2, 0, 1, 4)),
    "star": (lambda node: 0, (2, 0, 1, 3)),
}


class Networks(NamedTuple):
    """The parameters that decide the two models. See docs/binary.md."""

    shape: str
    d: int
    change: str
    size: float
    m: int
    coupling: float
    field: float
    density: float
    graph_seed: int

    def thetas(self) -> tuple[np.ndarray, np.ndarray]:
        """θ_X and θ_Y, with the node terms on the diagonal."""
        parent, (before, a, b, after) = _SHAPES[self.shape]
        rng = np.random.default_rng(self.graph_seed)
        edges = [(parent(node), node) for node in range(1, self.d)]
        shared, delta = self.field * np.eye(self.d), np.zeros((self.d, self.d))
        _put(shared, edges, rng.uniform(-self.coupling, self.coupling, len(edges)))
        if self.density:
            more = [pair for pair in combinations(range(self.d), 2) if rng.random() < self.density]
            _put(shared, more, rng.uniform(-self.coupling, self.coupling, len(more)))
        if self.change == "five":
            five = [(a, b), (before, a), (b, after), (before, b), (a, after)]
            _put(delta, five, np.array([-self.size, 0.4, -0.4, 0.2, 0.2]))
            # As in Kim, Liu and Kolar, Y has the plain graph.
            return shared - delta, shared
        if self.change == "edge":
            _put(delta, [(a, b)], self.size)
        elif self.change == "flip":
            flipped = edges[:: len(edges) // max(self.m, 1)][: self.m]
            _put(shared, flipped, self.size)
            _put(delta, flipped, -2 * self.size)
        elif self.change == "hub":
            _put(delta, [(a, node) for node in range(self.d) if node != a][: self.m], self.size)
        elif self.change == "fields":
            np.fill_diagonal(delta, np.where(np.arange(self.d) < self.m, self.size, 0))
        return shared, shared + delta


def _put(theta: np.ndarray, pairs: list[tuple[int, int]], values: Any) -> None:
    a, b = np.array(pairs, int).reshape(-1, 2).T
    theta[a, b] = theta[b, a] = values


@lru_cache(maxsize=4)
def _prepared(networks: Networks) -> tuple[np.ndarray, list[spins.Conditional], list[spins.Conditional]]:
    theta_x, theta_y = networks.thetas()
    return theta_y - theta_x, spins.factorize(theta_x), spins.factorize(theta_y)


def generate(
    shape: str,
    rng: Generator,
    d: int = 25,
    n_x: int = 400,
    n_y: int = 400,
    change: str = "five",
    size: float = 0.2,
    m: int = 6,
    coupling: float = 1.0,
    field: float = 0.0,
    density: float = 0.0,
    graph_seed: int = 0,
) -> Simulated:
    delta, x, y = _prepared(Networks(shape, d, change, size, m, coupling, field, density, graph_seed))
    _, a, b, _ = _SHAPES[shape][1]
    return Simulated(spins.draw(rng, x, n_x), spins.draw(rng, y, n_y), delta.copy(), target=(a, b))


def check(shape: str, parameters: Mapping[str, Any]) -> None:
    require_count("d", parameters["d"], LEAST_NODES)
    check_parameters({name: parameters[name] for name in ("d", "n_x", "n_y", "m", "density")})
    require_choice("change", parameters["change"], CHANGES)
    require_count("graph_seed", parameters["graph_seed"], 0)
    require_number("coupling", parameters["coupling"], 0, 5)
    for name in ("size", "field"):
        require_number(name, parameters[name], -5, 5)
    for theta in Networks(shape, *(parameters[name] for name in Networks._fields[1:])).thetas():
        spins.elimination_order(theta)


DESIGNS = {
    f"ising_{shape}": Design(
        partial(generate, shape),
        partial(check, shape),
        "ising",
        TARGET,
        description=_DESCRIPTION.format(shape),
    )
    for shape in _SHAPES
}
