import pickle
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest

from botui import Choice, Integer, Real, Study
from botui.core.errors import BotuiError

SPACE = {"x": Real(0, 1), "n": Integer(1, 8), "kind": Choice(["a", "b", None])}


def loss(params):
    return (params["x"] - 0.3) ** 2 + abs(params["n"] - 5) / 10 + (params["kind"] != "b")


def outcomes(study):
    return [(trial.id, trial.params, trial.value) for trial in study.trials]


def test_ask_tell_add_and_correct():
    study = Study(SPACE, "maximize")
    assert study.best is None and study.recommended is None
    trial = study.ask()
    assert (trial.id, trial.state, trial.value) == (0, "pending", None)
    assert study.tell(trial, np.float32(0.5)).state == "done"
    assert study.add({"kind": None, "n": np.int64(12), "x": 2}, 7).params == {"x": 2.0, "n": 12, "kind": None}
    assert study.best.id == 1
    for failure in (None, float("nan"), -np.inf):
        assert study.tell(1, failure).state == "failed"
    study.tell(1, 0.25)
    study.ignore(0)
    assert study.best.value == 0.25


def test_changing_what_was_handed_out_changes_nothing():
    study = Study(SPACE)
    study.ask().params.clear()
    study.optimize(lambda params: params.pop("x"), 2)
    study.best.params.clear()
    assert all(trial.params.keys() == SPACE.keys() for trial in study.trials)


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        (lambda study: study.tell(0, "0.5"), "'0.5'"),
        (lambda study: study.tell(0, [1, 2]), "must be a number"),
        (lambda study: study.tell(7, 1.0), "no trial 7"),
        (lambda study: study.add({"x": 0, "n": 1, "knid": "a"}, 1), "'knid'.*'kind'"),
        (lambda study: study.add({"x": 0, "n": 1}, 1), "'kind' has no value"),
        (lambda study: study.add({"x": 0, "n": 1.5, "kind": "a"}, 1), "'n'.*whole"),
        (lambda study: study.add({"x": 0, "n": 1, "kind": "c"}, 1), "'c' is no option"),
        (lambda study: study.add({"x": 0, "n": 1, "kind": "a"}, "high"), "'high'"),
        (lambda study: study.ask([{"y": 1}]), "candidate"),
        (lambda study: Study(SPACE, metric=3), "metric"),
        (lambda study: study.optimize(loss, 5, jobs=0), "jobs"),
        (lambda study: Study({"x": (0, 1)}), "'x' must be a Real"),
        (lambda study: Study({}), "1 to 100"),
        (lambda study: Study(SPACE, "up"), "'up'"),
        (lambda study: Study(SPACE, seed=-1), "seed"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(wrong, cause):
    study = Study(SPACE)
    study.ask()
    before = list(study.journal.events)
    with pytest.raises(BotuiError, match=cause):
        wrong(study)
    assert study.journal.events == before


def test_a_wrong_call_leaves_no_files(tmp_path):
    with pytest.raises(BotuiError, match="x > 2"):
        Study(SPACE, where=["x > 2"], path=tmp_path / "s")
    with pytest.raises(BotuiError, match="no study"):
        Study.open(tmp_path / "s")
    assert not list(tmp_path.iterdir())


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


def test_resuming_takes_new_ranges_but_no_new_meaning(tmp_path):
    path = tmp_path / "s"
    Study(SPACE, path=path).optimize(loss, 8)
    wider = Study(SPACE | {"x": Real(-1, 2), "kind": Choice(["b", "c"])}, path=path)
    wider.optimize(loss, 12)
    assert {trial.params["kind"] for trial in wider.trials[8:]} <= {"b", "c"} and len(wider.trials) == 12
    before = path.read_bytes()
    for space, direction in [
        (SPACE, "maximize"),
        ({"x": Real(0, 1)}, "minimize"),
        (SPACE | {"kind": Real(0, 1)}, "minimize"),
    ]:
        with pytest.raises(BotuiError, match="fresh start"):
            Study(space, direction, path=path)
    assert path.read_bytes() == before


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


def test_an_interrupted_trial_is_not_run_once_it_is_forbidden(tmp_path):
    with pytest.raises(SystemExit):
        Study({"x": Choice([0.8])}, path=tmp_path / "s").optimize(sys.exit, 1)
    study = Study({"x": Choice([0.1, 0.8])}, where=["x < 0.5"], path=tmp_path / "s")
    study.optimize(lambda params: params["x"], 2)
    assert [trial.value for trial in study.trials] == [0.1]


def test_a_finite_space_ends_the_loop_early(caplog):
    study = Study({"n": Integer(1, 4)})
    study.optimize(lambda params: params["n"], 40, jobs=3)
    assert sorted(trial.value for trial in study.trials) == [1, 2, 3, 4]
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


def test_trials_can_be_pickled():
    trial = Study(SPACE).ask()
    assert pickle.loads(pickle.dumps(trial)) == trial
