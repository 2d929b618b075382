"""The summary, the screen, Python, JSON and `botui recommend` all name the same trial."""

import json

import pytest

from botui import Study
from tests.study.analysis.interfaces import named_everywhere
from tests.study.studies import SQUARE, noisy, square_bowl


@pytest.mark.parametrize("trials", [3, 11, 30])
@pytest.mark.parametrize("seed", range(3))
def test_every_interface_names_the_same_trial(call, seed, trials):
    study = Study(SQUARE, seed=seed, path="s")
    study.optimize(noisy(seed), trials)
    named_everywhere(call, study)
    assert study.best.value == min(trial.value for trial in study.trials)


@pytest.mark.parametrize("goals", [{"objectives": {"a": "minimize"}}, {}])
def test_also_with_a_requirement_that_varies(call, goals):
    study, measure = Study(SQUARE, require=["b <= 0.1"], seed=0, path="s", **goals), noisy(0, 0.01)
    study.optimize(lambda params: {"a": params["x"], "b": measure(params)}, 25)
    assert square_bowl(named_everywhere(call, study).params) <= 0.1


@pytest.mark.parametrize("seed", range(4))
def test_after_confirm_its_winner_is_the_answer(call, seed):
    study, measure = Study(SQUARE, seed=seed, path="s"), noisy(seed, 0.1)
    study.optimize(measure, 20)
    for _ in range(2):
        winner = study.confirm(measure).winner
        assert named_everywhere(call, study).id == winner.trial


def test_without_a_result_there_is_no_recommendation(call):
    Study(SQUARE, path="s")
    assert json.loads(call("status", "s", "--json").stdout)["recommended"] is None
    assert call("recommend", "s").stderr == "botui: s has no result yet, so there is nothing to recommend.\n"
