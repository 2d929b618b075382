"""The public `Study`: asking, telling, adding and enqueueing, and what bad input does."""

import pickle

import numpy as np
import pytest

from botui import Choice, Exhausted, Integer, Real, Study
from botui.core.definition import Change
from botui.core.errors import BotuiError
from botui.study.running.control import RunControl
from tests.stores import store_of

SPACE = {"x": Real(0, 1), "n": Integer(1, 8), "kind": Choice(["a", "b", None])}


def loss(params):
    return (params["x"] - 0.3) ** 2 + abs(params["n"] - 5) / 10 + (params["kind"] != "b")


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
        (lambda study: study.ask([{"x": np.nan, "n": 1, "kind": "a"}]), "index 0.*'x'.*finite"),
        (lambda study: study.ask({"x": 0, "n": 1, "kind": "a"}), "list of dicts"),
        (lambda study: study.ask(7), "list of dicts"),
        (lambda study: study.tell(0, {"loss": 1}), "loss but no 'value'"),
        (lambda study: study.tell(0, {"value": "fine", "other": 1}), "'value' must be a number"),
        (lambda study: study.tell(0, dict.fromkeys(map(str, range(2000)), 1)), "1,000 metrics"),
        (lambda study: study.predict({"x": 0, "n": 1, "kind": "a"}), "no results"),
        (lambda study: study.predict({"x": 0}), "'n' has no value"),
        (lambda study: study.optimize(loss, 5, executor=4), "executor"),
        (lambda study: Study(SPACE, where=5), "limit"),
        (lambda study: Study(SPACE, where=["kind == 'c'"]), "'c' is no option"),
        (lambda study: Study(SPACE, path=3), "file's name"),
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
    before = list(store_of(study).journal.events)
    with pytest.raises(BotuiError, match=cause):
        wrong(study)
    assert store_of(study).journal.events == before


def test_a_wrong_call_leaves_no_files(tmp_path):
    with pytest.raises(BotuiError, match="x > 2"):
        Study(SPACE, where=["x > 2"], path=tmp_path / "s")
    with pytest.raises(BotuiError, match="no study"):
        Study.open(tmp_path / "s")
    assert not list(tmp_path.iterdir())


def test_results_may_be_dicts_whose_other_metrics_are_kept():
    study = Study(SPACE, metric="loss")
    trial = study.tell(study.ask(), {"loss": np.float32(0.5), "epochs": 14, "memory": None})
    assert (trial.value, trial.metrics) == (0.5, {"loss": 0.5, "epochs": 14})
    assert study.tell(trial, {"memory": 3}).metrics == {"loss": 0.5, "epochs": 14, "memory": 3}
    assert study.tell(trial, 0.25).metrics == {"loss": 0.25, "epochs": 14, "memory": 3}
    failed = study.add(trial.params, {"loss": np.nan, "epochs": 2})
    assert (failed.state, failed.value, failed.metrics) == ("failed", None, {"epochs": 2})
    study.optimize(lambda params: {"loss": loss(params), "size": params["n"]}, 4)
    assert all(t.metrics == {"loss": loss(t.params), "size": t.params["n"]} for t in study.trials[2:])
    assert list(study.predict(trial.params)) == ["loss"]


def test_candidates_may_be_numpy_numbers_from_a_generator(tmp_path):
    study = Study(SPACE, path=tmp_path / "s")
    trial = study.ask({"kind": np.str_("a"), "n": n, "x": np.float32(0.5)} for n in np.arange(3, 4))
    assert repr(trial.params) == "{'x': 0.5, 'n': 3, 'kind': 'a'}"
    assert Study.open(tmp_path / "s").trials == [trial]


@pytest.mark.parametrize("results", [0, 8])
def test_a_candidate_is_held_to_the_limits_as_it_is_and_not_as_it_would_be_rounded(results):
    study = Study({"x": Real(0, 1, step=0.1), "n": Choice([1, 2])}, where=["x <= 0.5", "n <= 2"], seed=0)
    study.optimize(lambda params: -params["x"], results)
    among = [{"x": 0.52, "n": 1}, {"x": 7, "n": 1}, {"x": 0.3, "n": 3}, {"x": 0.01, "n": 2}]
    assert study.ask(among).params == among[-1]
    with pytest.raises(Exhausted):
        study.ask(among)


@pytest.mark.parametrize(
    ("limit", "shares", "counts"),
    [
        ("a + b + c == 100", (33.3, 33.3, 33.3), True),
        ("100 == a + b + c", (33, 33, 33), True),
        ("a + b + c == 1", (0.33, 0.33, 0.33), True),
        ("a + b + c == 100", (30, 30, 30), False),
        ("a + b + c <= 100", (33.4, 33.4, 33.4), False),
        ("a == 100", (99, 0, 0), False),
    ],
)
def test_a_mixture_may_miss_its_total_by_rounding(limit, shares, counts):
    study = Study(dict.fromkeys("abc", Real(0, 100)), where=[limit])
    study.add(dict(zip("abc", shares, strict=True)), 1)
    assert (study.best is not None) == counts


def test_trials_can_be_pickled():
    trial = Study(SPACE).ask()
    assert pickle.loads(pickle.dumps(trial)) == trial


@pytest.mark.parametrize("paths", [(None, None), ("a", "b"), ("a", None), (None, "b")])
def test_a_trial_of_another_study_is_refused(tmp_path, paths):
    a, b = (Study(SPACE, seed=seed, path=path and tmp_path / path) for seed, path in enumerate(paths))
    a.tell(a.ask(), 1)
    for foreign in b.ask(), pickle.loads(pickle.dumps(b.trials[0])):
        for use in a.tell, a.report, a.ignore:
            with pytest.raises(BotuiError, match="Trial 0 is from another study"):
                use(foreign, 99)
    assert [(trial.value, trial.ignored) for trial in a.trials] == [(1, False)]


def test_a_trial_stays_its_study_s_whatever_becomes_of_either(tmp_path):
    trial = Study(SPACE, seed=0, path=tmp_path / "s").ask()
    trial.params.pop("x")
    trial.params["n"] = 99
    (tmp_path / "s").rename(tmp_path / "moved")
    revised = Study(SPACE | {"more": Real(0, 1)}, seed=1, earlier={"more": 0}, path=tmp_path / "moved")
    assert revised.tell(pickle.loads(pickle.dumps(trial)), 1).value == 1
    begun_anew = Study(SPACE, seed=2, path=tmp_path / "s")
    begun_anew.ask()
    with pytest.raises(BotuiError, match="another study"):
        begun_anew.tell(trial, 1)


def test_what_is_neither_a_number_nor_an_outcome_is_left_out():
    result = {"loss": 0.3, "epochs": 4, "ckpt": "a.pt", "history": [0.9, 0.3], "weights": np.ones(3)}
    study = Study(SPACE, metric="loss")
    study.optimize(lambda params: result, 1)
    study.tell(study.ask(), result)
    study.add(study.trials[0].params, result)
    assert [trial.metrics for trial in study.trials] == [{"loss": 0.3, "epochs": 4}] * 3


def test_a_total_is_exact_for_what_is_to_be_run_and_not_for_a_result():
    study = Study({"a": Real(0, 100), "b": Real(0, 100)}, where=["a + b == 100"])
    with pytest.raises(BotuiError, match=r"No setting with a=49\.5  b=49\.5 obeys"):
        study.enqueue({"a": 49.5, "b": 49.5})
    assert study.add({"a": 49.5, "b": 49.5}, 1).feasible
    study.enqueue({"a": 33.3, "b": 66.7})
    assert study.ask().params == {"a": 33.3, "b": 66.7}


def test_a_start_that_breaks_a_limit_waits_only_if_it_is_asked_for_and_with_a_warning(caplog):
    study = Study({"x": Real(0, 1)})
    for x in 0.1, 0.9:
        RunControl(store_of(study)).start_from({"x": x})
    store_of(study).define(Change(where=("x <= 0.5",)))
    assert [trial.params["x"] for trial in study.trials] == [0.1] and not caplog.messages
    RunControl(store_of(study)).start_from({"x": 0.9})
    assert [trial.params["x"] for trial in study.trials] == [0.1, 0.9]
    assert caplog.messages == ["The starting settings x=0.9 break the limit 'x <= 0.5', and will be run all the same."]


@pytest.mark.parametrize("options", [[(32,), (64, 32), ()], [(1, 2), (3, 4), (5, 6)], [((1, "a"), None), 3, "b"]])
def test_options_may_be_tuples(call, options):
    space = {"sizes": Choice(options), "x": Real(0, 1), "y": Real(0, 1, when="x > 0.5")}
    study = Study(space, path="s.jsonl", seed=0)
    study.optimize(lambda params: options.index(params["sizes"]) + params["x"], 10)
    assert Study.open("s.jsonl").best.params["sizes"] == options[0]
    assert study.predict({"sizes": options[0], "x": 0})["value"].mean < 0.5
    assert call("open", "s.jsonl").returncode == call("status", "s.jsonl", "--explain").returncode == 0
    with open("t.csv", "w") as file:  # noqa: PTH123
        file.write(call("export", "s.jsonl").stdout)
    copy = Study(space, path="copy.jsonl")
    call("new", "copy.jsonl", "--update", "--from", "t.csv")
    assert [trial.params for trial in copy.trials] == [trial.params for trial in study.trials]
