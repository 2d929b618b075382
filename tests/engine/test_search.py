"""The search, through the public interface, on cases that have bitten users of other optimisers."""

import math
import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from botui import Choice, Exhausted, Integer, Real, Study

pytestmark = pytest.mark.filterwarnings("error")
SQUARE = {"x": Real(0, 1), "y": Real(0, 1)}


def bowl(x, y):
    return (x - 0.5) ** 2 + (y - 0.6) ** 2


def run(space, function, count, seed=0, **settings):
    study = Study(space, seed=seed, **settings)
    for _ in range(count):
        trial = study.ask()
        study.tell(trial, function(**trial.params))
    return study


def points(trials):
    return np.array([list(trial.params.values()) for trial in trials])


@pytest.mark.parametrize(
    "space",
    [
        {"a": Integer(1, 4), "b": Integer(1, 4)},
        {"a": Real(0.1, 0.4, step=0.1), "b": Choice([1, 2, 4, 8])},
        {"a": Integer(1, 16, log=True), "b": Choice([3])},
    ],
)
def test_a_finite_space_is_used_up_without_a_repeat(space):
    study = run(space, lambda a, b: (a - 2) ** 2 + b, 16)
    assert len(np.unique(points(study.trials), axis=0)) == 16
    with pytest.raises(Exhausted):
        study.ask()


def test_the_last_setting_of_a_large_finite_space_is_found():
    study = Study({"a": Integer(1, 50), "b": Integer(1, 50)}, seed=0)
    for a, b in np.ndindex(50, 50):
        if (a, b) != (40, 7):
            study.add({"a": a + 1, "b": b + 1}, a + b)
    assert study.ask().params == {"a": 41, "b": 8}
    with pytest.raises(Exhausted):
        study.ask()


def test_an_optimum_next_to_a_failing_region():
    studies = [run(SQUARE, lambda x, y: math.nan if x + y > 1.2 else bowl(x, y), 40, seed) for seed in range(4)]
    assert all(study.best.value < 1e-3 for study in studies)
    assert np.mean([sum(trial.state == "failed" for trial in study.trials[20:]) for study in studies]) <= 6


def test_a_slope_that_leads_into_a_failing_region_is_followed_to_its_edge():
    study = run(SQUARE, lambda x, y: None if x > 0.7 else (y - 0.4) ** 2 - x, 40)
    assert study.best.value < -0.69
    assert sum(trial.state == "failed" for trial in study.trials[20:]) <= 13  # bisecting fails half the time


@pytest.mark.parametrize(("result", "count"), [(None, 13), (7.0, 30)])
def test_with_nothing_to_learn_from_it_keeps_spreading_out(result, count):
    tried = points([trial for trial in run(SQUARE, lambda x, y: result, count).trials if not trial.replicate])
    assert pdist(tried).min() > 0.3 / math.sqrt(count)
    assert np.histogram2d(*tried.T, bins=2, range=[(0, 1)] * 2)[0].min() >= count // 8


@pytest.mark.parametrize(("factor", "offset"), [(1, 0), (1e-9, 0), (1e9, 0), (1, 1e6), (1e300, 0), (1e-300, 0)])
def test_the_units_of_the_result_do_not_matter(factor, offset):
    assert bowl(**run(SQUARE, lambda x, y: bowl(x, y) * factor + offset, 22).best.params) < 1e-5


def test_the_units_of_the_inputs_do_not_matter():
    study = run({"x": Real(1e-9, 2e-9), "y": Real(0, 1e6)}, lambda x, y: bowl(x * 1e9 - 1, y / 1e6), 22)
    assert study.best.value < 1e-5


@pytest.mark.parametrize(("direction", "end"), [("minimize", 1e-5), ("maximize", 1e-1)])
def test_the_end_of_a_log_range_is_reached_and_not_passed(direction, end):
    study = run({"rate": Real(1e-5, 1e-1, log=True)}, lambda rate: math.log(rate), 15, direction=direction)
    assert study.best.params == {"rate": end}


def test_huge_spaces_are_never_listed():
    space = {"n": Integer(1, 10**12)} | {f"c{i}": Choice([f"option {k}" for k in range(30)]) for i in range(8)}
    study = run(space, lambda n, c0, **rest: abs(n - 3e11) / 1e12 + len(c0), 14)
    tracemalloc.start()
    trial = study.ask()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert trial.why and peak < 10e6


def test_a_batch_is_apart_and_worth_trying():
    study = run(SQUARE, bowl, 8)
    batch = points([study.ask() for _ in range(8)])
    assert pdist(batch).min() > 0.01
    assert np.median(bowl(*batch.T)) < np.median(bowl(*np.random.default_rng(0).random((2, 1000))))


def test_replicates_are_taken_as_noise():
    study = run(SQUARE, bowl, 8)
    for value in (0.1, 0.2, 0.3):
        study.add({"x": 0.2, "y": 0.3}, value)
    predicted = study.predict({"x": 0.2, "y": 0.3})["value"]
    assert 0.12 < predicted.mean < 0.28 and predicted.high - predicted.low > 0.04
    assert study.ask().why


def test_the_recommendation_does_not_fall_for_a_lucky_draw():
    study, rng = Study(SQUARE, seed=0), np.random.default_rng(0)
    for x, y in rng.random((80, 2)):
        study.add({"x": x, "y": y}, bowl(x, y) + rng.normal(0, 0.04))
    lucky = study.add({"x": 0.2, "y": 0.4}, study.best.value - 0.01)
    assert study.best.id == lucky.id
    assert bowl(**study.recommended.params) < 0.02


@pytest.mark.parametrize("wild", [1e6, -1e3])
def test_one_wild_result_does_not_stop_the_search(wild):
    study = run(SQUARE, bowl, 8)
    study.add({"x": 0.4, "y": 0.5}, wild)
    study.optimize(lambda params: bowl(**params), 35)
    assert bowl(**study.recommended.params) < 1e-4


def test_results_over_many_orders_of_magnitude():
    assert bowl(**run(SQUARE, lambda x, y: math.exp(60 * bowl(x, y)), 30).best.params) < 1e-4


def test_a_well_in_a_plateau():
    assert run(SQUARE, lambda x, y: min(bowl(x + 0.3, y - 0.2), 0.03), 40).best.value < 1e-4


def test_few_of_fifty_parameters_matter():
    space = {f"x{i}": Real(0, 1) for i in range(50)}
    assert run(space, lambda x7, x31, **rest: bowl(x7 + 0.3, x31 - 0.2), 45).best.value < 1e-3


def test_results_from_outside_the_ranges_are_used_but_proposals_stay_inside():
    study = Study({"x": Real(0, 1)}, seed=0)
    for x in (-0.4, -0.2, 0.1, 1.1, 1.3, 1.5):
        study.add({"x": x}, (x - 1.2) ** 2)
    assert 0.8 < study.ask().params["x"] <= 1


def test_a_resumed_study_proposes_what_an_uninterrupted_one_would(tmp_path):
    whole = run(SQUARE, bowl, 12, seed=3)
    run(SQUARE, bowl, 8, seed=3, path=tmp_path / "study.jsonl")
    resumed = run(SQUARE, bowl, 4, seed=3, path=tmp_path / "study.jsonl")
    assert np.array_equal(points(resumed.trials), points(whole.trials))
    assert not np.array_equal(points(run(SQUARE, bowl, 12, seed=4).trials), points(whole.trials))


def test_a_batch_is_the_same_whether_or_not_its_fit_is_kept(tmp_path):
    kept = run(SQUARE, lambda x, y: None if x > 0.7 else bowl(x, y), 12)
    run(SQUARE, lambda x, y: None if x > 0.7 else bowl(x, y), 12, path=tmp_path / "s")
    assert [kept.ask() for _ in range(4)] == [Study.open(tmp_path / "s").ask() for _ in range(4)]


def test_a_large_study_of_exact_results_still_improves():
    study = Study(SQUARE, seed=0)
    for x, y in np.random.default_rng(0).random((1500, 2)):
        study.add({"x": x, "y": y}, bowl(x, y))
    assert bowl(**study.ask().params) < study.best.value
    assert study.recommended == study.best


def test_candidates_are_picked_best_first_and_once_each():
    study = run(SQUARE, bowl, 10)
    among = [{"x": 0.0, "y": 0.0}, {"x": 0.5, "y": 0.6}]
    assert [study.ask(among).params for _ in among] == among[::-1]
    with pytest.raises(Exhausted):
        study.ask(among)


def test_a_spent_basin_is_left_for_a_deeper_one():
    def wells(x, y):
        return -0.8 * math.exp(-30 * math.dist((x, y), (0.4, 0.5)) ** 2) - math.exp(
            -60 * math.dist((x, y), (0.85, 0.15)) ** 2
        )

    def deepest(seed):
        study = Study(SQUARE, seed=seed)
        for x, y in np.random.default_rng(seed).normal((0.4, 0.5), 0.1, (10, 2)):
            study.add({"x": x, "y": y}, wells(x, y))
        study.optimize(lambda params: wells(**params), 60)
        return study.best.value

    assert np.median([deepest(seed) for seed in range(5)]) < -0.99


def test_after_an_input_is_fixed_at_a_new_value_the_first_trial_is_the_models_best():
    study, rng = Study(SQUARE | {"z": Choice([0.7])}, seed=0), np.random.default_rng(0)
    for x, y, z in rng.random((40, 3)):
        study.add({"x": x, "y": y, "z": z / 2}, rng.normal(bowl(x, y) + z / 10, 0.005))
    first = study.ask().params
    assert bowl(first["x"], first["y"]) < 0.002


def test_failures_at_random_do_not_block_the_optimum():
    rng = np.random.default_rng(0)
    assert run(SQUARE, lambda x, y: None if rng.random() < 0.25 else bowl(x, y), 35).best.value < 1e-4


def test_nan_means_the_same_to_add_as_to_tell():
    study = Study({"x": Real(0, 1)}, objectives={"a": "minimize", "b": "minimize"})
    assert study.add({"x": 0}, {"a": 1, "b": math.nan}).lacking == ("b",)
    assert study.add({"x": 1}, {"a": 1, "b": None}).lacking == ()
