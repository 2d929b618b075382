import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import nullcontext
from functools import partial

import pytest

from botui import Integer, Study

FORK = multiprocessing.get_context("fork")


def deadly(params):
    if params["n"] == 1:
        os._exit(1)
    time.sleep(0.1)
    return params["n"] + int(os.environ["OFFSET"])


def test_a_setting_that_kills_its_worker_fails_alone():
    study = Study({"n": Integer(1, 6)}, seed=0)
    for n in (2, 1, 3):
        study.enqueue({"n": n})
    with ProcessPoolExecutor(3, FORK, exec, ("import os; os.environ['OFFSET'] = '10'", {})) as pool:
        study.optimize(deadly, 6, executor=pool, jobs=3)
    assert {trial.params["n"]: trial.value for trial in study.trials} == {1: None, 2: 12, 3: 13, 4: 14, 5: 15, 6: 16}
    assert "worker process died" in study.trials[1].reason


def test_workers_that_cannot_start_blame_no_setting():
    study = Study({"n": Integer(2, 6)})
    with ProcessPoolExecutor(1, FORK, os._exit, (1,)) as pool, pytest.raises(BrokenProcessPool):
        study.optimize(deadly, 3, executor=pool)
    assert [trial.state for trial in study.trials] == ["pending"]


def breaking(params):
    yield from (4, 3, 2, 1)
    raise ValueError("diverged")


@pytest.mark.parametrize("place", [nullcontext, partial(ProcessPoolExecutor, 1, FORK)])
def test_an_objective_that_raises_keeps_its_whole_curve(place):
    study = Study({"n": Integer(1, 6)})
    with place() as pool:
        study.optimize(breaking, 1, executor=pool)
    assert [(trial.reason, trial.curve) for trial in study.trials] == [("ValueError: diverged", [4, 3, 2, 1])]
