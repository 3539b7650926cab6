"""The GPU gives the CPU's answer. These are skipped on a machine without one."""

import numpy as np
import pytest

import dask_diffhub as dh
from dask_diffhub.analysis.plan import Plan
from dask_diffhub.inference.devices import gpu_problem
from tests.designs.studies import groups
from tests.samples import regulated

pytestmark = pytest.mark.skipif(gpu_problem() is not None, reason="needs CuPy and a GPU")
CASES = {
    "default": {},
    "partial correlation": {
        "target": "partial_correlation",
        "gene_sets": {"a": range(6), "b": range(4, 200)},
    },
    "correlation": {"target": "correlation", "transform": "rank"},
    "blocks": {"target": "correlation", "blocks": 2},
    "chosen edges": {"edges": [0, 5]},
    "naive": {"method": "naive"},
    "split": {"method": "split", "lam": 1},
    "nodewise": {"family": "ising"},
}


def assert_same_on_both(*data, **options):
    on_cpu, on_gpu = (dh.infer(*data, draws=199, device=device, **options) for device in ("cpu", "gpu"))
    np.testing.assert_allclose(on_gpu["z"], on_cpu["z"], atol=1e-4)
    np.testing.assert_allclose(on_gpu["null_statistic"], on_cpu["null_statistic"], atol=5e-3)
    for name in {"p_node", "edge_p_fwer", "set_p_fwer", "module_p_fwer", "p_global"} & {*on_cpu}:
        # Rounding may move a draw across a statistic.
        np.testing.assert_allclose(np.sort(on_gpu[name], None), np.sort(on_cpu[name], None), atol=2.1 / 200)


@pytest.mark.parametrize("case", CASES)
def test_two_groups(case, monkeypatch):
    monkeypatch.setattr(Plan, "side", 128)
    x, y = regulated(d=260)
    assert_same_on_both(*((x > 0, y > 0) if case == "nodewise" else (x, y)), **CASES[case])


def test_sparklie():
    assert_same_on_both(*(group > 0 for group in regulated(d=8)), family="ising", method="sparklie1")


@pytest.mark.parametrize("target", ["precision", "correlation"])
def test_a_trend_over_three_groups(target):
    assert_same_on_both(groups([0, 0.3, 0.6]), contrast="trend", target=target)
