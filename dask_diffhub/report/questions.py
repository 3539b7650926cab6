"""The questions that a reader can ask on the page.

They are answered here, by the code that makes the tables, so the page's scripts only look the answers up.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from dask_diffhub.inference.edges import CONTROLS
from dask_diffhub.report.findings import Findings

_USUAL_ALPHAS = (0.001, 0.005, 0.01, 0.05, 0.1, 0.2)


@dataclass(frozen=True)
class Questions:
    # In rising order. The scripts know an alpha by its position here, which they call its level.
    alphas: list[float]
    controls: list[str]

    @classmethod
    def around(cls, findings: Findings) -> "Questions":
        """The run's own question, and the usual ones that its draws can answer."""
        usual = (alpha for alpha in _USUAL_ALPHAS if alpha >= findings.least_p_value)
        controls = [control for control in CONTROLS if findings.draws or control != "fwer"]
        return cls(sorted({*usual, findings.alpha}), controls)

    def answers(self, answer: Callable[[float, str], Any]) -> dict[str, list[Any]]:
        """`answer(alpha, control)` for each control and level."""
        return {control: [answer(alpha, control) for alpha in self.alphas] for control in self.controls}

    def first_level(self, p_values: np.ndarray | float) -> Any:
        """The first level at which each p-value passes, or one beyond the last."""
        return np.searchsorted(self.alphas, p_values).tolist()
