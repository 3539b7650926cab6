import os
import shutil
import subprocess
import sys
from pathlib import Path

import dask_diffhub


def test_a_solver_runs_where_no_cache_can_be_written(tmp_path):
    copy = tmp_path / "dask_diffhub"
    shutil.copytree(Path(dask_diffhub.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    # A file in a folder's place stops even root, whom permissions do not.
    for blocked in (copy / "solvers/markov/__pycache__", tmp_path / "home"):
        blocked.touch()
    environment = {name: value for name, value in os.environ.items() if "CACHE" not in name}
    environment |= {"HOME": str(tmp_path / "home"), "PYTHONPATH": str(tmp_path)}
    code = "import numpy; from dask_diffhub.solvers.markov.glm import dot; print(dot(*numpy.ones((2, 3))))"
    run = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True)
    assert run.stdout.strip() == b"3.0", run.stderr
