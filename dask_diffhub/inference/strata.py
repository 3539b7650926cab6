"""The correction for asking the same question in several strata, such as tissues or cell types.

It is Bonferroni's, which holds even if the strata share donors, and for the false discovery rate too.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

_CORRECTED_WITHIN_A_STRATUM = ["p_fwer", "q_value", "p_node"]


def level_in_each(alpha: float, strata: int) -> float:
    """The level at which to test each stratum, so that `alpha` holds over all of them."""
    return alpha / strata


def across_strata(p_values: float | pd.Series, strata: int) -> float | pd.Series:
    return np.minimum(p_values * strata, 1.0)


def stack(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The strata's tables in one, with their corrected p-values corrected for the strata as well."""
    filled = {name: table for name, table in tables.items() if len(table)} or tables
    stacked = pd.concat(filled, names=["stratum"]).reset_index(level=0)
    for column in stacked.columns.intersection(_CORRECTED_WITHIN_A_STRATUM):
        stacked[column] = across_strata(stacked[column], len(tables))
    return stacked
