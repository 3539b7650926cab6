"""The quantities whose change an analysis can estimate, and how a result speaks of them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    """A quantity that every pair of genes has in each group. Δ is its value in Y minus its value in X.

    Parameters
    ----------
    name : str
        What `infer` takes as ``target``.
    quantity : str
        Completes "the change in a pair's ...".
    symbol : str
        Its letter in formulas.
    reading : str, optional
        A sentence on how to read a positive Δ, in which ``{y}`` stands for the name of the group Y.
    network : str, default "conditional dependence"
        Completes "we compared the ... networks".
    group_column : str, optional
        The stem of the columns that describe a pair in each group: "pcor" for ``pcor_x`` and ``pcor_y``.
    depends_on_scale : bool, default False
        Whether a change of a gene's variance alone changes the quantity.
    family : str, default "gaussian"
        The kind of data that has this quantity: "gaussian", or "ising" for binary data.
    node_noun : str, default "gene"
        What the report calls a node.

    Examples
    --------
    >>> from dask_diffhub import Target
    >>> Target("covariance", "covariance", "Σ", network="co-expression", depends_on_scale=True).name
    'covariance'
    """

    name: str
    quantity: str
    symbol: str
    reading: str = "A positive value means that it is higher in {y}."
    network: str = "conditional dependence"
    group_column: str = ""
    depends_on_scale: bool = False
    family: str = "gaussian"
    node_noun: str = "gene"

    def column(self, label: str) -> str:
        """Name the column of the table of edges that describes a pair in the group "x" or "y"."""
        return f"{self.group_column}_{label}"


PRECISION = Target(
    "precision",
    quantity="precision matrix entry",
    symbol="Θ",
    reading="At equal variances, a positive value means that the partial correlation is lower in {y}.",
    group_column="pcor",
    depends_on_scale=True,
)
PARTIAL_CORRELATION = Target(
    "partial_correlation",
    quantity="partial correlation",
    symbol="ρ",
    reading="A positive value means that the partial correlation is higher in {y}.",
    group_column="pcor",
)
CORRELATION = Target(
    "correlation",
    quantity="correlation",
    symbol="r",
    reading="A positive value means that the correlation is higher in {y}.",
    network="co-expression",
    group_column="r",
)
# Couplings are to binary data what the precision matrix is to Gaussian data, so they go by its name.
COUPLING = Target(
    "precision",
    quantity="coupling (Ising model, values coded ±1)",
    symbol="Θ",
    reading="A positive value means that the two agree more in {y}.",
    depends_on_scale=True,
    family="ising",
    # Binary data are as often symptoms or votes as genes.
    node_noun="variable",
)
