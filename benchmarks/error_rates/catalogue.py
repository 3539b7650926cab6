"""Every scenario of the benchmark."""

from benchmarks.error_rates import (
    battery,
    coexpression,
    confounders,
    designs,
    hard_cases,
    independent_genes,
    models,
)


def scenarios(data=None, fresh=None):
    """By name. `data` is the folder of the usual real data sets, and `fresh` one of others."""
    every = [
        *hard_cases.scenarios(data),
        *coexpression.scenarios(data),
        *(battery.scenarios(data, "battery") if data else ()),
        *designs.scenarios(data),
        *confounders.scenarios(),
        *independent_genes.scenarios(),
        *models.scenarios(data),
        *(battery.scenarios(fresh, "fresh") if fresh else ()),
    ]
    return {scenario.name: scenario for scenario in every}
