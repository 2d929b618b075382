"""`Study.optimize`: running a function, in turn or at once, and what becomes of its failures."""

import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import pytest

from botui import Choice, Integer, Real, Study

SPACE = {"x": Real(0, 1), "n": Integer(1, 8), "kind": Choice(["a", "b", None])}


def loss(params):
    return (params["x"] - 0.3) ** 2 + abs(params["n"] - 5) / 10 + (params["kind"] != "b")


def outcomes(study):
    return [(trial.id, trial.params, trial.value) for trial in study.trials]


def test_an_interrupted_script_resumes_as_if_it_had_not_been(tmp_path):
    whole, calls = Study(SPACE, seed=1), iter(range(99))
    whole.optimize(loss, 16)

    def interrupted(params):
        if next(calls) == 11:
            raise KeyboardInterrupt
        return loss(params)

    with pytest.raises(KeyboardInterrupt):
        Study(SPACE, seed=1, path=tmp_path / "s").optimize(interrupted, 16)
    Study(dict(reversed(SPACE.items())), path=tmp_path / "s").optimize(loss, 16)
    assert outcomes(Study.open(tmp_path / "s")) == outcomes(whole)


def test_an_objective_that_raises_makes_a_failed_trial(caplog):
    study = Study(SPACE, seed=0)
    study.optimize(lambda params: 1 / (params["x"] > 0.4), 10)
    failed = [trial for trial in study.trials if trial.state == "failed"]
    assert failed and all(trial.params["x"] <= 0.4 and "ZeroDivisionError" in trial.reason for trial in failed)
    assert f"Trial {failed[0].id} failed: ZeroDivisionError" in caplog.text


def test_fifteen_failures_raise_the_last_error():
    study = Study(SPACE)
    with pytest.raises(KeyError, match="typo"):
        study.optimize(lambda params: params["typo"], 40)
    assert [trial.state for trial in study.trials] == ["failed"] * 15
    study.optimize(loss, 16)
    assert [trial.state for trial in study.trials] == ["done"] * 16


def test_a_finite_space_ends_the_loop_early(caplog):
    study = Study({"n": Integer(1, 4)})
    study.optimize(lambda params: params["n"], 40, jobs=3)
    assert sorted(trial.value for trial in study.trials if not trial.replicate) == [1, 2, 3, 4]
    assert len(study.trials) == 6  # two repeats show that results are exact
    assert "The best is" in caplog.text


def test_the_loop_leaves_asked_trials_alone():
    study = Study(SPACE)
    study.ask()
    study.optimize(loss, 3)
    assert [trial.state for trial in study.trials] == ["pending", "done", "done", "done"]


def test_a_slow_trial_holds_up_no_other():
    study, calls, last = Study(SPACE), iter(range(99)), threading.Event()

    def objective(params):
        if (call := next(calls)) == 7:
            last.set()
        return loss(params) if call or last.wait(60) else None

    with ThreadPoolExecutor(4) as pool:
        study.optimize(objective, 8, executor=pool, jobs=2)
    assert [trial.state for trial in study.trials] == ["done"] * 8


def test_a_process_pool():
    study = Study(SPACE)
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        study.optimize(len, 6, executor=pool, jobs=2)
    assert [trial.value for trial in study.trials] == [3] * 6


def test_two_loops_share_one_budget(tmp_path):
    studies = [Study(SPACE, path=tmp_path / "s") for _ in range(2)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda study: study.optimize(loss, 12), studies))
    assert [trial.state for trial in studies[0].trials] == ["done"] * 12


@pytest.mark.parametrize("parameter", [Real(0, 1), Choice([1, 2, 3])])
def test_a_run_without_one_success_raises_its_last_error(parameter):
    study = Study({"x": parameter})
    with pytest.raises(NameError, match="typo"):
        study.optimize(lambda params: typo, 10)  # noqa: F821
    assert {trial.state for trial in study.trials} == {"failed"}
