"""A client, a scheduler, workers and S3, each on a host of its own."""

import signal

from tests.compute.cases import assert_same, infer
from tests.services.hosts import Cluster, Host, sh, until


def wait_for_a_tile(s3, out):
    until(lambda: s3.files.glob(f"{out}/result.zarr/work/tile-*/zarr.json"), "a tile")


def test_a_cluster_on_s3_survives_an_outage_and_shows_no_key(start, analysis, s3, gate, tmp_path):
    cluster, out = Cluster(start), "s3://bucket/outage"
    command = analysis.command(out, "--scheduler", cluster.address)
    run = start(*command, host=Host())
    wait_for_a_tile(s3, out)
    s3.server.kill()
    s3.start()
    gate.touch()
    if run.wait(300):
        assert "the same call goes on" in run.ends_with(1)
        start(*command, host=Host()).ends_with(0)
    analysis.check(out)
    stored = s3.files.cat(s3.files.find(out))
    assert any(name.endswith("report.html") for name in stored)
    assert not any("/work/" in name or ".lock" in name for name in stored)
    logs = [log.read_bytes() for log in tmp_path.glob("*.log")]
    assert not any(s3.secret.encode() in text for text in [*stored.values(), *logs])


def test_workers_with_a_wrong_key_work_through_the_client(start, analysis, s3):
    cluster = Cluster(start, workers=1, env={"AWS_SECRET_ACCESS_KEY": "another-dummy"})
    start(*analysis.command("s3://bucket/unseen", "--scheduler", cluster.address)).ends_with(0)
    analysis.check("s3://bucket/unseen")


def test_of_two_runs_on_s3_the_later_goes_on(start, analysis, s3, gate):
    out = "s3://bucket/contended"
    first = start(*analysis.command(out))
    wait_for_a_tile(s3, out)
    first.send_signal(signal.SIGSTOP)
    gate.touch()
    start(*analysis.command(out)).ends_with(0)
    first.send_signal(signal.SIGCONT)
    assert "another run has taken over" in first.ends_with(1)
    analysis.check(out)


def test_brackets_in_a_name_on_s3_are_no_pattern(s3):
    infer(store="s3://bucket/run1", keep_work=True)
    before = s3.files.find("bucket/run1")
    for seed in (0, 1):
        result = infer(store="s3://bucket/run[1]", seed=seed, overwrite=True)
    assert_same(result, infer(seed=1))
    assert s3.files.find("bucket/run1") == before
    assert not any("/work/" in name for name in s3.files.find("bucket/run[1]"))


def test_tls_by_dasks_settings(start, analysis, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "cert.pem"
    made = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=dask"
    sh(*made.split(), "-keyout", key, "-out", certificate)
    comm = "DASK_DISTRIBUTED__COMM__"
    tls = {f"{comm}REQUIRE_ENCRYPTION": "True", f"{comm}TLS__CA_FILE": str(certificate)}
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        tls |= {f"{comm}TLS__{role}__CERT": str(certificate), f"{comm}TLS__{role}__KEY": str(key)}
    cluster = Cluster(start, workers=1, protocol="tls", env=tls)
    command = analysis.command(tmp_path / "out", "--scheduler", cluster.address)
    assert "cannot reach a Dask scheduler" in start(*command, host=Host()).ends_with(2)
    start(*command, host=Host(), env=tls).ends_with(0)
    analysis.check(tmp_path / "out")
