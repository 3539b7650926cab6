import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=15, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# Hypothesis also draws the constants of every module of ours that is loaded, and has no setting against it.
# The examples would then depend on which tests a process ran before.
providers.is_local_module_file = lambda path: False


def pytest_configure(config):
    """Test processes that run side by side only slow each other down with BLAS threads of their own."""
    if getattr(config.option, "numprocesses", None):
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def shared():
    """Real data that is not part of the repository, in a folder beside it."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the shared folder of real data is not here")
    return folder
