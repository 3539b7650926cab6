import os
import socket
import sys
from pathlib import Path

import pytest
import yaml

from tests.services.hosts import BRIDGE, listening, sh, until

RECIPE = Path(__file__).parents[2] / "deploy/slurm"
CONFIG = """
ClusterName=test
SlurmctldHost={node}({address})
SlurmUser=root
AuthInfo=socket={munge}
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
JobCompType=jobcomp/filetxt
JobCompLoc={folder}/jobs.txt
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SlurmdParameters=config_overrides
NodeName={node} NodeAddr={address} CPUs=4 RealMemory=4000
PartitionName=main Nodes=ALL Default=YES State=UP
"""


@pytest.fixture
def slurm(start, tmp_path, monkeypatch):
    key, munge = tmp_path / "munge.key", "/run/munge.socket"
    key.write_bytes(os.urandom(128))
    key.chmod(0o600)
    files = [f"--{kind}-file={tmp_path}/munge.{kind}" for kind in ("key", "pid", "seed")]
    start("munged", "--foreground", "--force", f"--socket={munge}", *files)
    until(Path(munge).exists, "munge")
    node = socket.gethostname().partition(".")[0]
    (tmp_path / "slurm.conf").write_text(
        CONFIG.format(node=node, address=BRIDGE, munge=munge, folder=tmp_path)
    )
    monkeypatch.setenv("SLURM_CONF", str(tmp_path / "slurm.conf"))
    start("slurmctld", "-D")
    until(lambda: listening(BRIDGE, 6817), "slurmctld")
    start("slurmd", "-D")
    until(lambda: sh("sinfo", "-h", "-o", "%t").strip() == "idle", "the node", pause=0.5)


def test_the_recipe_outlives_its_jobs_of_workers(slurm, start, analysis, gate, tmp_path):
    settings = yaml.safe_load((RECIPE / "jobqueue.yaml").read_text())
    job = settings["jobqueue"]["slurm"]
    job |= {"cores": 4, "processes": 4, "memory": "3GiB", "interface": "bridge0"}
    job["worker-extra-args"][:2] = ["--lifetime=20s"]
    settings["distributed"] = {"deploy": {"lost-worker-timeout": "2s"}}
    (tmp_path / "site.yaml").write_text(yaml.safe_dump(settings))
    options = ["--jobs", 1, "--config", "site.yaml"]
    run = start(sys.executable, RECIPE / "on_slurm.py", *options, *analysis.command("out")[1:])
    until(lambda: len(list(tmp_path.glob("slurm-logs/*.err"))) > 1, "a second job", pause=0.5)
    gate.touch()
    assert "Traceback" not in run.ends_with(0)
    analysis.check(tmp_path / "out")
    until(lambda: not sh("squeue", "-h"), "the job to end", pause=0.5)
    assert "Name=dask-worker" in (tmp_path / "jobs.txt").read_text()
    assert any(
        "Registered to: " in (text := log.read_text()) and "tls://" in text
        for log in tmp_path.glob("slurm-logs/*")
    )
    assert not list(tmp_path.glob(".diffhub-keys-*"))
