"""Finding out whether results vary, and what follows from it."""

import math

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from botui import Exhausted, Integer, Real, Study
from botui.core.definition import Change
from botui.core.events import Started
from tests.stores import store_of

SQUARE = {"x": Real(0, 1), "y": Real(0, 1)}
GRID = dict.fromkeys("abcd", Integer(0, 7))


def rough(params):
    """A bowl, and on it a scatter that is the same every time."""
    values = np.array(list(params.values()))
    return np.sum((values - 3) ** 2) / 10 + math.sin(1e3 * np.sqrt(values + np.arange(4) / 7).prod())


def repeated(study):
    return [trial for trial in study.trials if trial.replicate]


@pytest.mark.parametrize("seed", range(3))
def test_exact_results_cost_two_repeats_and_the_best_one_is_the_answer(seed):
    study = Study(GRID, seed=seed)
    study.optimize(rough, 35)
    assert [trial.id for trial in repeated(study)] == [12, 14]
    assert repeated(study)[0].value == min(trial.value for trial in study.trials[:12])
    assert store_of(study).state.noisy is False and study.recommended.id == study.best.id
    for trial in study.trials:
        assert study.predict(trial.params)["value"].mean == pytest.approx(trial.value, abs=1e-3)


def test_one_repeat_shows_up_noise():
    rng, study = np.random.default_rng(0), Study(SQUARE, seed=0)
    study.optimize(lambda p: rng.normal(p["x"] ** 2 + p["y"], 0.1), 13)
    assert len(repeated(study)) == 1 and store_of(study).state.noisy


@pytest.mark.parametrize("seed", [1, 4])
def test_under_noise_a_near_copy_gives_way_to_a_true_repeat(seed):
    rng, study = np.random.default_rng(seed), Study(SQUARE, seed=seed)
    study.optimize(lambda p: rng.normal((p["x"] - 0.3) ** 2 + 0.3 * (p["y"] - 0.6) ** 2, 0.05), 40)
    assert pdist([list(trial.params.values()) for trial in study.trials[12:] if not trial.replicate]).min() > 1e-3


def test_a_script_that_cannot_run_a_setting_twice_still_gets_to_its_optimum():
    seen = set()

    def once(params):
        is_new = (key := tuple(params.values())) not in seen
        seen.add(key)
        return math.dist(key, (0.3, 0.6)) ** 2 if is_new else None

    study = Study(SQUARE, seed=0)
    study.optimize(once, 25)
    assert len(store_of(study).state.failed) == 2 and study.best.value < 1e-6


def test_a_batch_holds_no_more_checks_than_are_due():
    study = Study(GRID, seed=0)
    study.optimize(rough, 12)
    assert sum(study.ask().replicate for _ in range(8)) == 1


def test_a_small_space_runs_out_without_repeats_even_under_noise():
    rng, study = np.random.default_rng(0), Study(dict.fromkeys("ab", Integer(0, 4)), seed=0)
    study.add({"a": 0, "b": 0}, 0.1)
    study.add({"a": 0, "b": 0}, 0.9)
    with pytest.raises(Exhausted):
        for _ in range(25):
            study.tell(trial := study.ask(), rng.normal(sum(trial.params.values())))
    assert len(study.trials) == 26 and len(repeated(study)) == 1


def test_no_experiment_is_spent_on_checking_results_that_were_entered():
    study = Study(GRID, seed=0)
    for values in np.random.default_rng(0).integers(8, size=(20, 4)).tolist():
        study.add(params := dict(zip(GRID, values, strict=True)), rough(params))
    assert not any(study.ask().replicate for _ in range(5))


def test_candidates_are_never_repeated():
    study = Study(SQUARE, seed=0)
    candidates = [{"x": x, "y": y} for x, y in np.random.default_rng(0).random((30, 2))]
    for _ in range(20):
        study.tell(trial := study.ask(candidates), trial.params["x"])
    assert not repeated(study)


def test_a_setting_that_is_now_out_of_reach_is_not_the_one_checked():
    study = Study(SQUARE, seed=0)
    study.optimize(lambda p: p["x"] + p["y"], 12)
    store_of(study).define(Change(where=("x >= 0.4",)))
    trial = study.ask()
    assert trial.replicate and trial.params["x"] >= 0.4


def test_equal_replicates_leave_the_model_as_it_was():
    once, thrice = Study(GRID, seed=0), Study(GRID, seed=0)
    rows = [dict(zip(GRID, values, strict=True)) for values in np.random.default_rng(0).integers(8, size=(25, 4))]
    for study, settings in (once, rows + rows[:2]), (thrice, 3 * rows):
        for params in settings:
            study.add(params, rough(params))
    first, second = (store_of(study).model.estimates(dict.fromkeys(GRID, 4))["value"] for study in (once, thrice))
    assert first.mean == pytest.approx(second.mean, abs=0.05)


@pytest.mark.parametrize(("dial", "kind"), [(Integer(1, 8), int), (Real(1, 8, step=0.5), float)])
@pytest.mark.parametrize("noise", [0, 0.3])
def test_only_what_may_be_proposed_is_repeated(dial, kind, noise):
    study, rng = Study(SQUARE | {"y": Real(1, 8)}, seed=0), np.random.default_rng(0)

    def measure(params):
        return (params["y"] - 3.4) ** 2 + params["x"] + noise * rng.normal()

    for index, y in enumerate([3.4, 3.3, 3.6, 2.2, 4.7, 1, 8, 5.1, 6.3, 7.2, 2.9]):
        study.enqueue({"x": index / 10, "y": y})
    if noise:  # which a repeat shows
        study.enqueue({"x": 0, "y": 3.4})
    study.optimize(measure, count := len(store_of(study).state.queue))
    store_of(study).define(Change({"y": dial}))
    study.optimize(measure, 17)
    study.confirm(measure, 6)
    values = [trial.params["y"] for trial in study.trials[count:17]]
    assert all(type(value) is kind for value in values)
    assert all(trial.params["y"] % dial.step == 0 for trial in study.trials[count:])


def test_an_interrupted_trial_is_run_again_only_as_a_setting_of_the_present_space():
    study = Study({"n": Real(1, 8)})
    for n in 3.4, 8:
        study.enqueue({"n": n})
        store_of(study).journal.append(Started(study.ask().id, "dead", 0))
    study.enqueue({"n": 2.5})
    store_of(study).define(Change({"n": Integer(1, 8)}))
    seen = []
    study.optimize(lambda params: seen.append(params["n"]) or 0, 2)
    assert seen[0] == 8 and list(map(type, seen)) == [int, int]


def test_a_step_is_met_to_within_rounding():
    definition = store_of(Study({"x": Real(0, 1, step=0.1), "n": Integer(0, 10**12, step=10**10)})).state.definition
    settings = [{"x": x, "n": n} for x, n in [(0.1 * 3, 10**10), (0.31, 0), (1.1, 0), (1, 10**10 + 1)]]
    assert definition.can_propose(settings).tolist() == [True, False, False, False]
