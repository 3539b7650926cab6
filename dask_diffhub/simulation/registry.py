"""The designs that a spec can name. The power planner's, `pilot`, is built from the user's data."""

from dask_diffhub.simulation import gaussian, ising
from dask_diffhub.simulation.design import Design

DESIGNS: dict[str, Design] = {
    **gaussian.DESIGNS,
    **ising.DESIGNS,
}

# What the report says of these designs' parameters, and of those that every simulation has.
MEANINGS = {
    "n": "Samples in each group.",
    "n_x": "Samples in the group X.",
    "n_y": "Samples in the group Y.",
    "d": "Genes, or other variables.",
    "df": "Degrees of freedom of the samples' t distribution. With inf they are normal.",
    "m": "The number of changes: of a hub's edges, unless the design says otherwise.",
    "size": "The size of each change.",
    "density": "The chance that a pair is an edge in X.",
    "sp": "The chance that a pair changes.",
    "width": "Genes in a block, or neighbours on each side in a band.",
    "weight": "The size of an edge in X.",
    "factors": "Hidden factors.",
    "r": "How closely the genes go together in X.",
    "r_x": "The correlation of neighbours in X.",
    "r_y": "The correlation of neighbours in Y.",
    "ratio": "What the changed genes are divided by in Y.",
    "target": "What changes and is tested: direct edges (precision), or co-expression (correlation).",
    "hub": "The gene whose edges change.",
    "change": "What changes: nothing, one edge, five pairs, m edges' signs (flip), a hub or m fields.",
    "coupling": "The largest size of a shared edge.",
    "field": "Each variable's lean towards one of its values.",
    "graph_seed": "Decides the shared graph.",
    "k": "A hub is a gene with more than this many changed edges.",
    "alpha": "The error rate that the tests promise, α.",
    "method": "What analyses each replicate. All methods see the same data.",
}
