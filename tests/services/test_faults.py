"""Real signals and a real full disk. The workers share the client's disk."""

import signal

import pytest

import dask_diffhub as dh
from tests.services.hosts import Cluster, sh, until


def first_tile_done(out):
    """The chunk of a tile that is done, and when it was written."""
    mark = until(lambda: next(out.glob("result.zarr/work/tile-*/zarr.json"), None), "a tile", pause=0.01)
    row, column = (int(start) // 128 for start in mark.parent.stem.split("-")[1:])
    chunk = out / f"result.zarr/delta/c/{row}/{column}"
    return chunk, chunk.stat().st_mtime_ns


def assert_resumes(start, analysis, out, done, *more):
    with pytest.raises(dh.InputError, match="unfinished"):
        dh.open_result(out / "result.zarr")
    start(*analysis.command(out, *more)).ends_with(0)
    analysis.check(out)
    assert done[0].stat().st_mtime_ns == done[1]


def test_ctrl_c(start, analysis, gate, tmp_path):
    run = start("env", "--default-signal=INT", *analysis.command(tmp_path / "out"))
    done = first_tile_done(tmp_path / "out")
    run.send_signal(signal.SIGINT)
    gate.touch()
    assert "Traceback" not in run.ends_with(1)
    assert_resumes(start, analysis, tmp_path / "out", done)


def test_a_disk_that_fills_up(start, analysis, gate, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    sh("mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", out)
    run = start(*analysis.command(out))
    done = first_tile_done(out)
    run.send_signal(signal.SIGSTOP)
    with pytest.raises(OSError, match="No space"):
        (out / "ballast").write_bytes(bytes(200 * 2**20))
    gate.touch()
    run.send_signal(signal.SIGCONT)
    assert "No space left on device" in run.ends_with(1)
    (out / "ballast").unlink()
    assert_resumes(start, analysis, out, done)


def test_all_workers_are_killed_and_another_joins(start, analysis, gate, tmp_path):
    cluster, out = Cluster(start), tmp_path / "out"
    run = start(*analysis.command(out, "--scheduler", cluster.address))
    first_tile_done(out)
    for worker in cluster.workers:
        worker.kill()
    until(lambda: "no workers left" in run.log.read_text(), "the run to say so")
    assert run.poll() is None
    gate.touch()
    cluster.add_worker()
    run.ends_with(0)
    analysis.check(out)


@pytest.mark.parametrize("victim", ["client", "scheduler"])
def test_a_kill_on_a_cluster(start, analysis, gate, tmp_path, victim):
    cluster, out = Cluster(start, workers=1), tmp_path / "out"
    on_cluster = ["--scheduler", cluster.address]
    run = start(*analysis.command(out, *on_cluster))
    done = first_tile_done(out)
    if victim == "client":
        run.kill()
        gate.touch()
        assert_resumes(start, analysis, out, done, *on_cluster)
    else:
        cluster.scheduler.kill()
        gate.touch()
        assert "The Dask scheduler was lost" in run.ends_with(1)
        assert_resumes(start, analysis, out, done)
