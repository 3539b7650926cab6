import os
import time
from functools import partial

import psutil
import pytest

from dask_diffhub import InputError
from dask_diffhub.compute.processes import ProcessPool


def run_items(job, items):
    return [answer for _, answer in job.map(items)]


def dies_once(marker):
    if not marker.exists():
        marker.touch()
        os._exit(3)
    return "survived"


def test_batches_are_taken_only_as_workers_come_free():
    taken = []

    def batches():
        for number in range(200):
            taken.append(number)
            yield [-number]

    with ProcessPool(lambda: abs, workers=2) as pool:
        for finished, (batch, answers) in enumerate(pool.map(run_items, batches())):
            assert answers == [-batch[0]]
            assert len(taken) <= finished + 4
    assert len(taken) == 200


def test_a_single_death_is_not_blamed_on_the_item(tmp_path):
    with ProcessPool(lambda: dies_once, workers=1) as pool:
        assert [answers for _, answers in pool.map(run_items, [[tmp_path / "died"]])] == [["survived"]]


def test_leaving_the_pool_ends_its_busy_processes():
    before = set(psutil.Process().children())
    with ProcessPool(lambda: time.sleep, workers=2) as pool:
        next(pool.map(run_items, [[1000], [0.2], [1000]]))
        assert len(set(psutil.Process().children()) - before) == 2
    assert set(psutil.Process().children()) <= before


def test_a_function_that_a_worker_cannot_load_stops_the_run():
    with pytest.raises(InputError, match="absent"), ProcessPool(partial(__import__, "absent")) as pool:
        list(pool.map(run_items, [[1]]))
