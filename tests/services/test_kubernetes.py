import json
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

import dask_diffhub as dh
from tests.services.hosts import Processes, sh, until
from tests.services.kubernetes import Node, get, selects, start_control_plane

CHART = Path(__file__).parents[2] / "deploy/chart"
STUDY = 'design = "star"\nmethods = ["repeated"]\nreplicates = 4\n[grid]\nd = 12\nn = 100\nm = 3\nk = 2\n'


@pytest.fixture(scope="module")
def control_plane(network, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kubernetes")
    # The cluster's DNS is a copy of /etc/hosts that only this mount namespace sees.
    sh("mount", "--bind", shutil.copy("/etc/hosts", folder), "/etc/hosts")
    with Processes(folder) as start, pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBECONFIG", str(folder / "kubeconfig"))
        patch.setenv("HOME", str(folder))
        start_control_plane(start, folder / "kubeconfig")
        yield


def install(release, values):
    sh("helm", "install", release, CHART, "-f", "-", input=json.dumps({"image": "dask-diffhub"} | values))


def assert_succeeds(node):
    assert node.run_job() == "Successful", node.runner.log.read_text()
    until(lambda: not get("deployments") and not get("services"), "the cluster's removal", pause=1)


def test_an_analysis_on_a_volume(control_plane, start, analysis, tmp_path):
    shutil.copy(analysis.path, tmp_path)
    args = ["run", "/data/panel.csv", "--group", "group", "--draws", 100, "--out", "/data/out"]
    install("analysis", {"args": args, "volume": {"claimName": "lab"}, "workers": {"count": 2}})
    [service] = until(lambda: get("services"), "the service", pause=1)
    assert service["spec"]["type"] == "ClusterIP"
    node = Node(start, "analysis", {"lab": tmp_path})
    assert_succeeds(node)
    analysis.check(tmp_path / "out")
    assert len(node.pods) == 4
    policy = get("networkpolicy", "analysis")["spec"]
    for selector in (policy["podSelector"], policy["ingress"][0]["from"][0]["podSelector"]):
        assert all(selects(selector["matchLabels"], pod) for pod in node.pods.values())


def test_a_simulation_on_s3_that_scales_up_from_no_workers(control_plane, start, s3):
    sh(
        "kubectl",
        "create",
        "secret",
        "generic",
        "keys",
        *(f"--from-literal={k}={v}" for k, v in s3.keys.items()),
    )
    values = {
        "args": ["simulate", "/config/study.toml", "--out", "s3://bucket/study"],
        "files": {"study.toml": STUDY},
        "secrets": ["keys"],
        "env": s3.endpoint,
        "autoscaling": {"enabled": True, "minimum": 0, "maximum": 1},
    }
    install("study", values)
    node = Node(start, "study", {})
    assert_succeeds(node)
    assert (dh.open_cube("s3://bucket/study/cube.zarr")["status"].values.ravel() == [1] * 4).all()
    assert s3.secret not in json.dumps(node.pods)


@pytest.mark.parametrize(
    ("values", "advice"),
    [
        ("image=i", "Set args"),
        ("args={run,--out,s3://b}", "Set image"),
        ("image=i,args={run,--out,out}", "would be lost"),
        ("image=i,args={run,--out,s3://b},env.AWS_SECRET_ACCESS_KEY=dummy", "in a Secret"),
    ],
)
def test_the_chart_refuses_values_that_would_lose_or_leak(values, advice):
    done = subprocess.run(["helm", "template", CHART, "--set", values], capture_output=True, text=True)
    assert done.returncode and advice in done.stderr


def rendered(values):
    """The job's spec, from values in a file."""
    given = {"image": "i", "args": ["run"], "volume": {"claimName": "lab"}} | values
    text = sh("helm", "template", CHART, "-s", "templates/job.yaml", "-f", "-", input=json.dumps(given))
    return yaml.safe_load(text)["spec"]


@pytest.mark.parametrize(("cpus", "threads"), [("500m", 1), ("2500m", 3), (0.5, 1), (2, 2), ("4", 4)])
def test_the_chart_gives_a_thread_for_each_cpu(cpus, threads):
    worker = rendered({"workers": {"cpus": cpus}})["cluster"]["spec"]["worker"]["spec"]
    assert f"--nthreads={threads}" in worker["containers"][0]["args"]


def test_the_chart_keeps_numbers_as_they_are_written():
    job = rendered({"args": ["--seed", 20270105, "--alpha", 0.05], "env": {"N": 12345678}})["job"]["spec"]
    assert job["containers"][0]["args"][:4] == ["--seed", "20270105", "--alpha", "0.05"]
    assert {"name": "N", "value": "12345678"} in job["containers"][0]["env"]


def test_the_chart_leaves_the_owners_of_a_volume_alone_unless_asked():
    assert "fsGroup" not in json.dumps(rendered({}))
    values = {"volume": {"claimName": "lab", "fsGroup": 7}, "runAsUser": 20270105}
    context = rendered(values | {"supplementalGroups": [20270106]})["job"]["spec"]["securityContext"]
    assert (context["fsGroup"], context["runAsUser"]) == (7, 20270105)
    assert context["supplementalGroups"] == [20270106]
