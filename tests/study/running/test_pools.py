"""`Study.optimize` inline, in threads and in a pool of processes, whose workers may die."""

import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import nullcontext
from functools import partial

import pytest

from botui import Integer, Study
from tests.terminal import until

CONTEXT = multiprocessing.get_context("spawn" if os.name == "nt" else "fork")


def deadly(params):
    if params["n"] == 1:
        os._exit(1)
    time.sleep(0.1)
    return params["n"] + int(os.environ["OFFSET"])


def test_a_setting_that_kills_its_worker_fails_alone():
    study = Study({"n": Integer(1, 6)}, seed=0)
    for n in (2, 1, 3):
        study.enqueue({"n": n})
    with ProcessPoolExecutor(3, CONTEXT, exec, ("import os; os.environ['OFFSET'] = '10'", {})) as pool:
        study.optimize(deadly, 6, executor=pool, jobs=3)
    assert {trial.params["n"]: trial.value for trial in study.trials} == {1: None, 2: 12, 3: 13, 4: 14, 5: 15, 6: 16}
    assert "worker process died" in study.trials[1].reason


def test_workers_that_cannot_start_blame_no_setting():
    study = Study({"n": Integer(2, 6)})
    with ProcessPoolExecutor(1, CONTEXT, os._exit, (1,)) as pool, pytest.raises(BrokenProcessPool):
        study.optimize(deadly, 3, executor=pool)
    assert [trial.state for trial in study.trials] == ["pending"]


def breaking(params):
    yield from (4, 3, 2, 1)
    raise ValueError("diverged")


@pytest.mark.parametrize("place", [nullcontext, partial(ProcessPoolExecutor, 1, CONTEXT)])
def test_an_objective_that_raises_keeps_its_whole_curve(place):
    study = Study({"n": Integer(1, 6)})
    with place() as pool, pytest.raises(ValueError, match="diverged"):
        study.optimize(breaking, 1, executor=pool)
    assert [(trial.reason, trial.curve) for trial in study.trials] == [("ValueError: diverged", [4, 3, 2, 1])]


@pytest.mark.parametrize("place", [nullcontext, ThreadPoolExecutor, partial(ProcessPoolExecutor, 1, CONTEXT)])
def test_a_trial_has_its_duration_however_it_ends(place):
    study = Study({"n": Integer(1, 4)}, objectives={"y": "minimize", "walltime": "minimize"})
    with place() as pool:
        study.optimize(napping, 4, executor=pool)
    bare, named, own, broken = sorted(study.trials, key=lambda trial: trial.params["n"])
    assert all(trial.duration >= 0.01 for trial in study.trials) and broken.state == "failed"
    assert [trial.metrics for trial in (bare, named)] == [{"y": 5, "walltime": it.duration} for it in (bare, named)]
    assert own.metrics == {"y": 5, "walltime": 7}


def napping(params):
    time.sleep(0.01)
    return {1: 5, 2: {"y": 5}, 3: {"y": 5, "walltime": 7}}[params["n"]]


@pytest.mark.parametrize("place", [nullcontext, ThreadPoolExecutor])
def test_a_curve_reaches_the_study_while_its_trial_runs(place):
    def objective(params):
        yield from (3, 2)
        until(lambda: study.trials[0].curve == [3, 2])
        yield 1

    study = Study({"n": Integer(1, 6)})
    with place() as pool:
        study.optimize(objective, 1, executor=pool)
    assert [(trial.value, trial.curve) for trial in study.trials] == [(1, [3, 2, 1])]
