"""Where the search goes, with requirements, targets and several objectives."""

import math

import moocore
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from botui import Exhausted, Real, Study
from tests.engine.strategies import results, spaces

pytestmark = pytest.mark.filterwarnings("error")

SQUARE, BOTH = {"x": Real(0, 1), "y": Real(0, 1)}, {"a": "minimize", "b": "minimize"}


def searched(function, trials, seed=0, **goals):
    study = Study(SQUARE, seed=seed, **goals)
    study.optimize(lambda params: function(**params), trials)
    return study


def curve(x, y):
    """The front is b = (1 − a)², at y = 0.3. Up to (1, 1) it covers 2/3."""
    return {"a": x, "b": (1 - x) ** 2 + 2 * (y - 0.3) ** 2}


def covered(study, reference=(1, 1)):
    return moocore.hypervolume([[trial.metrics[name] for name in BOTH] for trial in study.front], ref=reference)


def test_the_front_is_covered():
    assert covered(searched(curve, 25, objectives=BOTH)) > 0.92 * 2 / 3


def test_a_requirement_on_an_objective_narrows_the_search_to_its_part_of_the_front():
    study = searched(curve, 25, objectives=BOTH, require=["0.2 <= a <= 0.4"])
    assert sum(trial.feasible for trial in study.trials[10:]) >= 13
    assert len(study.front) >= 10


def test_an_optimum_on_the_boundary_is_found():
    goals = {"objectives": {"a": "maximize"}, "require": ["r <= 0.5"]}
    assert searched(lambda x, y: {"a": x + y, "r": x**2 + y**2}, 22, **goals).best.value == pytest.approx(1, abs=1e-3)


def test_with_nothing_feasible_it_seeks_feasibility_and_says_so():
    goals = {"objectives": {"a": "minimize"}, "require": ["far <= 0.03"]}
    study = searched(lambda x, y: {"a": x + y, "far": math.dist((x, y), (0.9, 0.8))}, 18, **goals)
    assert study.best and (study.trials[5].why.winner, study.trials[5].why.outcome) == ("requirement", "far")


def test_requirements_alone_give_feasible_settings_that_differ():
    study = searched(lambda x, y: {"pH": 14 * x * y}, 20, require=["6.5 <= pH <= 7.5"])
    found = np.array([list(trial.params.values()) for trial in study.front])
    assert len(found) >= 10 and np.ptp(found, axis=0).min() > 0.3 and np.median(pdist(found)) > 0.1


@pytest.mark.parametrize("require", ["errors <= 0", "errors == 0", "errors < 1"])
def test_a_count_that_sits_on_its_threshold_is_met(require):
    goals = {"objectives": {"a": "maximize"}, "require": [require]}
    study = searched(lambda x, y: {"a": x - (y - 0.5) ** 2, "errors": max(math.ceil(10 * (x - 0.6)), 0)}, 25, **goals)
    assert study.best.value > 0.57


def test_a_place_that_cannot_give_an_objective_is_avoided():
    study = searched(lambda x, y: curve(x, y) | ({"b": math.nan} if x > 0.6 else {}), 30, objectives=BOTH)
    assert sum("b" in trial.metrics for trial in study.trials[15:]) >= 10


def test_trials_whose_second_result_is_still_to_come_are_not_asked_for_again():
    study = searched(curve, 10, objectives=BOTH)
    told = [study.tell(trial := study.ask(), {"a": trial.params["x"]}) for _ in range(4)]
    assert np.diff(sorted(each.params["x"] for each in told if not each.replicate)).min() > 0.03


def test_a_batch_spreads_along_the_front():
    study = searched(curve, 10, objectives=BOTH)
    batch = [study.ask().params for _ in range(5)]
    assert np.diff(sorted(each["x"] for each in batch)).min() > 0.03
    assert np.median([abs(each["y"] - 0.3) for each in batch]) < 0.1


def test_the_best_candidate_fills_the_gap_in_the_front():
    study = Study(SQUARE, objectives=BOTH, seed=0)
    for x in 0, 0.1, 0.2, 0.8, 0.9, 1:
        for y in 0, 0.3, 0.7:
            study.add({"x": x, "y": y}, curve(x, y))
    among = [{"x": x, "y": y} for x in (0.05, 0.5, 0.85) for y in (0.3, 0.9)]
    assert study.ask(among).params == {"x": 0.5, "y": 0.3}


def test_luck_does_not_make_a_setting_recommended():
    rng, study = np.random.default_rng(0), Study(SQUARE, objectives={"a": "maximize"}, require=["r <= 0.5"], seed=0)
    for x in np.linspace(0, 1, 41).repeat(3):
        study.add({"x": x, "y": 0.5}, {"a": x, "r": rng.normal(x, 0.15)})
    assert study.best.value > 0.6 and 0.3 < study.recommended.value < 0.5


goals = st.fixed_dictionaries({
    "objectives": st.dictionaries(st.sampled_from("abc"), st.sampled_from(["minimize", "maximize", 0.5]), min_size=1),
    "require": st.lists(st.sampled_from(["a <= 1", "b >= 0", "0 <= c <= 1", "d == 1"]), max_size=2),
})  # fmt: skip


@settings(max_examples=30)
@given(spaces, goals, st.lists(st.fixed_dictionaries(dict.fromkeys("abcd", results)), min_size=9, max_size=9))
def test_whatever_the_results_proposals_are_new_and_come_without_a_warning(space, goals, told):
    study = Study(space, seed=0, **goals)
    try:
        for result in told:
            study.tell(study.ask(), result)
        study.ask(), study.ask()
    except Exhausted:
        pass
    assert all(trial.why.checks_surprise for trial in [trial for trial in study.trials if trial.replicate][:1])
    whys = [trial.why for trial in study.trials if trial.why]
    assert all(math.isfinite(why.mean + (why.chance or 0)) for why in whys)
    assert all(trial.feasible for trial in study.front)
