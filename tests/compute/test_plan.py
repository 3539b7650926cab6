import shutil
import tracemalloc
from dataclasses import replace
from types import SimpleNamespace

import dask
import numpy as np
import psutil
import pytest
from dask.callbacks import Callback
from hypothesis import given
from hypothesis import strategies as st

import dask_diffhub as dh
from dask_diffhub.analysis import forecast as forecasts
from dask_diffhub.analysis.plan import Plan
from dask_diffhub.compute import resources
from dask_diffhub.compute.resources import Resources
from dask_diffhub.inference.nulls import Relabellings
from tests.compute.cases import files_of, groups, infer

GIB = 2**30


def planned(genes, samples, have):
    return Plan(genes, samples, 1000, genes * (genes - 1) // 2, resources=have, stored=True)


def test_tiles_follow_the_memory_and_the_number_of_workers():
    sides = [planned(4000, 16_000, Resources(2, 1, gib * GIB, 2)).side for gib in (8, 1.75)]
    assert sides[0] == 512 and sides[1] < 512
    assert [planned(20_000, 4000, Resources(n, 1, 8 * GIB, n)).side for n in (2, 1000)] == [512, 256]
    # These take a second each, and more of them would only keep the scheduler busy.
    assert planned(20_000, 400, Resources(1000, 1, 4 * GIB, 1000)).side == 512


@given(st.integers(2, 60_000), st.integers(20, 2000), st.integers(1, 64), st.floats(0.05, 16))
def test_a_plan_fits_or_is_refused_with_the_numbers(genes, samples, threads, gib):
    plan = planned(genes, samples, Resources(threads, threads, gib * GIB))
    smallest = replace(plan, fixed_side=32, resources=Resources(1, 1, gib * GIB))
    if smallest.process_bytes <= gib * GIB:
        assert plan.fitted().process_bytes <= gib * GIB
    else:
        with pytest.raises(dh.InputError, match=r"need [\d.,]+ .iB of memory, and [\d.,]+ .iB is free"):
            plan.fitted()


def test_small_workers_are_refused():
    with pytest.raises(dh.InputError, match=r"in a worker with 4 threads, and one has 256\.0 MiB"):
        planned(20_000, 400, Resources(8, 4, GIB / 4, 2)).fitted()


def test_a_result_too_large_for_memory_asks_for_a_store(monkeypatch, ran):
    monkeypatch.setattr(resources, "free_memory", lambda: GIB // 4)
    with pytest.raises(dh.InputError, match="store="):
        infer(*groups(3000))
    assert not ran


def test_too_little_disk_is_refused_before_anything_is_written(monkeypatch, tmp_path):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=2**20))
    with pytest.raises(dh.InputError, match=r"need [\d.]+ MiB of disk.*room for 1\.0 MiB"):
        infer(*groups(300), store=tmp_path / "out/r.zarr")
    assert not list(tmp_path.iterdir())


def test_too_many_genes_are_refused():
    with pytest.raises(dh.InputError, match="limit of 60,000"):
        infer(*np.zeros((2, 10, 60_001)))


def test_the_forecast_writes_nothing_and_bounds_the_disk(tmp_path):
    data, store = groups(200), tmp_path / "r.zarr"
    forecast = dh.plan(*data, draws=50, repeats=1, store=store, workers=1)
    assert not store.exists()
    assert all(word in str(forecast) for word in ("19,900 pairs in 3 tiles", "Time", "Memory", "Disk"))
    infer(*data, store=store, keep_work=True)
    assert 0.4 < sum(map(len, files_of(store).values())) / forecast.disk_bytes <= 1
    with pytest.raises(dh.InputError, match="different analysis"):
        dh.plan(*data, store=store)


@pytest.mark.parametrize(
    ("genes", "samples", "options"),
    [
        (100, 40, {"draws": 1000}),
        (64, 600, {"draws": 300, "target": "correlation"}),
        (260, 20, {"draws": 0}),
    ],
)
def test_the_plan_bounds_the_memory_of_every_task(tmp_path, monkeypatch, genes, samples, options):
    # This reserves address space, and touches none of it.
    monkeypatch.setattr("dask_diffhub.inference.draws.keep_freed_memory", lambda: None)
    data, peaks = np.random.default_rng(0).standard_normal((2, samples, genes)), []
    options = options | {"store": tmp_path / "r.zarr", "workers": 1, "progress": False}
    plan = Plan(genes, 2 * samples, options["draws"], genes * (genes - 1) // 2)

    def ended(*_):
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()

    watching = Callback(pretask=lambda *_: tracemalloc.start(), posttask=ended)
    with dask.config.set(scheduler="synchronous"), watching:
        dh.infer(*data, **options)
    assert plan.task_bytes / 3 < max(peaks) <= plan.task_bytes


@pytest.mark.parametrize(("edges", "tiles"), [(None, 2), ([299], 2), ([(0, 1), (290, 299)], 1)])
def test_the_trial_draws_as_the_whole_job_would(monkeypatch, edges, tiles):
    """The number of all pairs decides which kernels run, and how many draws pass the floor."""
    seen, of_tile = {}, Relabellings.of_tile

    def noted(null, tile, estimates, observed, share):
        seen[tile.name] = tile.compiled, share
        return of_tile(null, tile, estimates, observed, share)

    monkeypatch.setattr(Relabellings, "of_tile", noted)
    monkeypatch.setattr(forecasts, "_TRIAL_SIDES", (16,))
    options = {"edges": edges, "draws": 20, "repeats": 1}
    assert dh.plan(*groups(300), **options).seconds > 0
    in_trial = list(seen.values())
    seen.clear()
    infer(*groups(300), **options)
    assert len(in_trial) == tiles and set(in_trial) == set(seen.values())


@pytest.mark.parametrize(
    ("own", "limited"),
    [
        ("0::/slurm/job_7/step_0", "slurm/job_7/memory.max"),
        ("5:cpu:/other\n4:memory:/slurm/job_7/step_0", "memory/slurm/job_7/memory.limit_in_bytes"),
        ("0::/", "memory.max"),
    ],
)
def test_the_limit_of_a_jobs_control_group_counts(tmp_path, monkeypatch, own, limited):
    limit = psutil.Process().memory_info().rss + GIB // 8
    for name, text in {"own": own, "slurm/job_7/step_0/memory.max": "max", limited: str(limit)}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(resources, "_CGROUPS", tmp_path)
    monkeypatch.setattr(resources, "_OWN_CGROUPS", tmp_path / "own")
    assert resources.free_memory() == pytest.approx(GIB // 8, rel=0.2)


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux enforces it")
def test_ulimit_v_counts():
    process, data = psutil.Process(), groups(5000)
    before = process.rlimit(psutil.RLIMIT_AS)
    infer()
    process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + GIB // 2, before[1]))
    try:
        with pytest.raises(dh.InputError, match=r"MiB is free\. Give store="):
            infer(*data)
    finally:
        process.rlimit(psutil.RLIMIT_AS, before)
