"""`botui status`, and the summary that it shares with the end of a run."""

import json
import re

import numpy as np
import pytest

from botui import Real, Study
from botui.core.events import Asked, Told
from botui.report.summary import conclusion
from botui.study import Store
from botui.study.analysis.answer import Answer
from botui.study.running.control import RunControl
from tests.stores import store_of


def test_status_and_the_screen_name_the_best_that_obeys_the_limits(call):
    study = Study({"x": Real(0, 1)}, where=["x >= 0.5"], path="s")
    study.add({"x": 0.1}, -10)
    assert "No result obeys the limits yet" in call("status", "s").stdout
    assert json.loads(call("status", "s", "--json", "--explain").stdout)["recommended"] is None
    study.add({"x": 0.7}, 5)
    for flags in [], ["--explain"]:
        printed = call("status", "s", *flags).stdout
        assert (
            "Best: value 5" in printed
            and "value -10, in trial 0, does not count" in printed
            and "'x >= 0.5'" in printed
        )
    status = json.loads(call("status", "s", "--json").stdout)
    assert (status["best"]["value"], [trial["feasible"] for trial in status["trials"]]) == (5, [False, True])
    assert re.search(r"Best · trial.*\n. value 5 ", call("open", "s").stdout)


def test_explain_finds_ishigamis_total_effects(call):
    study = Study(dict.fromkeys("abc", Real(-np.pi, np.pi)), path="s")
    for a, b, c in np.random.default_rng(0).uniform(-np.pi, np.pi, (200, 3)):
        study.add({"a": a, "b": b, "c": c}, np.sin(a) + 7 * np.sin(b) ** 2 + 0.1 * c**4 * np.sin(a))
    status = json.loads(call("status", "s", "--json", "--explain").stdout)
    assert status["importance"] == pytest.approx({"a": 0.558, "b": 0.442, "c": 0.244}, abs=0.08)
    assert "predicts well" in call("status", "s", "--explain").stdout


def test_the_summary_tells_a_gain_from_noise():
    def claims_a_gain(seed, effect):
        rng = np.random.default_rng(seed)
        study = Study({"x": Real(0, 1), "y": Real(0, 1)}, seed=seed, metric="walltime")
        store_of(study).journal.append(Asked(0, {"x": 0.9, "y": 0.5}, "start"))
        study.optimize(lambda params: 1 + effect * params["x"] + 0.03 * rng.exponential(), 20)
        return "within the noise" not in "\n".join(conclusion(Answer(store_of(study).state)))

    without, with_effect = (sum(claims_a_gain(seed, effect) for seed in range(6)) for effect in (0, 1))
    assert without == 0 and with_effect >= 4


def test_a_cold_first_run_is_no_gain():
    study, rng = Study({"x": Real(0, 1)}, seed=0, metric="walltime"), np.random.default_rng(0)
    store_of(study).journal.append(Asked(0, {"x": 0.5}, "start"))
    study.tell(0, 1.5)
    study.optimize(lambda params: 1 + 0.003 * rng.exponential(), 20)
    assert "within the noise" in "\n".join(conclusion(Answer(store_of(study).state)))


def test_status_says_that_a_best_time_may_be_luck(call):
    call("run", "-p", "x=0..1", "--minimize", "walltime", "-n", 2, "--study", "s", "--", "true", "{x}")
    assert "may be luck" in call("status", "s").stdout


def test_status_gives_the_time_left_and_tell_finishes_a_stopped_trial(call):
    call("run", "-p", "x=0..1", "--minimize", "y", "-n", 1, "--study", "s", "--", "echo", "{x}")
    store = Store.open("s")
    RunControl(store).set_budget(None, 8 * 3600 + 30)
    store.journal.append(Told(store.ask().id, stopped=2, steps=(1, 2), values=(5.0, 4.0)))
    with store.runners.registered():
        assert "Running, at 2 trials, with 8 h 0 min left." in call("status", "s").stdout
    assert "stays stopped" in call("tell", "s", 1, 4).stderr
    assert "counts as finished" in call("tell", "s", 1, 3).stderr and Study.open("s").trials[1].value == 3
