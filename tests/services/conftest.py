"""Run by .ci/services, which installs the services and gives these tests namespaces of their own."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import s3fs

import dask_diffhub as dh
from tests.compute.cases import assert_same
from tests.services.hosts import Host, Processes, listening, make_bridge, sh, until


@pytest.fixture(scope="session")
def network():
    if os.getppid() != 1 or sh("ip", "-oneline", "address"):
        pytest.fail("These tests change the network and the mounts. Run them with .ci/services.")
    make_bridge()
    for name in list(os.environ):
        if name.startswith("AWS_") or name.lower().endswith("_proxy"):
            del os.environ[name]
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.fixture
def start(network, tmp_path):
    with Processes(tmp_path) as processes:
        yield processes


@pytest.fixture
def gate(tmp_path, monkeypatch):
    """No analysis reaches its conclusions until `gate.touch()`, so a fault cannot come too late."""
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("gate")), prepend=os.pathsep)
    monkeypatch.setenv("OPEN_GATE", str(tmp_path / "open-gate"))
    return tmp_path / "open-gate"


class Analysis:
    """A second or two of work, in 10 tiles."""

    def __init__(self, folder):
        self.path = folder / "panel.csv"
        table = pd.DataFrame(np.random.default_rng(0).standard_normal((100, 400)).round(4)).add_prefix("g")
        table.assign(group=np.repeat(["a", "b"], 50)).to_csv(self.path, index=False)
        self._expected = dh.infer(dh.read(self.path, group="group"), draws=100, progress=False)

    def command(self, out, *more):
        return ["diffhub", "run", self.path, "--group", "group", "--draws", 100, "--out", out, *more]

    def check(self, out):
        assert_same(dh.open_result(f"{out}/result.zarr"), self._expected)


@pytest.fixture(scope="session")
def analysis(tmp_path_factory):
    return Analysis(tmp_path_factory.mktemp("analysis"))


class S3:
    """MinIO on a host of its own."""

    secret = "dummy-secret-key"

    def __init__(self, start):
        self._start, self._host = start, Host()
        self.endpoint = {"AWS_ENDPOINT_URL": f"http://{self._host.address}:9000"}
        self.keys = {"AWS_ACCESS_KEY_ID": "dummy-user", "AWS_SECRET_ACCESS_KEY": self.secret}
        os.environ.update(self.endpoint | self.keys)
        self.start()
        self.files = s3fs.S3FileSystem(use_listings_cache=False)
        self.files.mkdir("bucket")

    def start(self):
        env = {"MINIO_ROOT_USER": "dummy-user", "MINIO_ROOT_PASSWORD": self.secret}
        env |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
        address = self._host.address
        self.server = self._start(
            "minio", "server", "objects", "--address", f"{address}:9000", host=self._host, env=env
        )
        until(lambda: listening(address, 9000) and "API:" in self.server.log.read_text(), "MinIO")


@pytest.fixture(scope="session")
def s3(network, tmp_path_factory):
    with Processes(tmp_path_factory.mktemp("s3")) as processes:
        yield S3(processes)
