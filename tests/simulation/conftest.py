import dask
import pytest


@pytest.fixture
def in_process():
    """Spares a test the seconds that starting processes takes."""
    with dask.config.set(scheduler="synchronous"):
        yield
