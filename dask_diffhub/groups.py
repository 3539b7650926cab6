"""A group of samples, labelled, as estimators get it."""

from dataclasses import dataclass

import numpy as np

# Δ is Y minus X.
SIGNS = {"x": -1, "y": 1}


@dataclass(frozen=True)
class Group:
    """The prepared values of one of the groups that are compared.

    Attributes
    ----------
    label : str
        "x" or "y".
    values : ndarray
        Samples × genes, all finite. Gaussian data is centred, and scaled up so that its second moments
        are unbiased. Binary data is coded ±1.
    lost_freedom : int
        The degrees of freedom, in samples, that the group's mean and covariates took.
    """

    label: str
    values: np.ndarray
    lost_freedom: int = 1

    @property
    def sign(self) -> int:
        """The sign with which this group enters Δ: −1 for X and +1 for Y."""
        return SIGNS[self.label]

    @property
    def n(self) -> int:
        """The number of samples."""
        return len(self.values)
