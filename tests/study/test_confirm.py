"""`Study.confirm`, and its statistics against scipy's and against simulated truths."""

from itertools import count

import numpy as np
import pytest
from scipy import stats

from botui import Choice, Real, Study
from botui.core.errors import BotuiError
from tests.benchmarks.confirm import compared, simulated


def study_of(results, direction="minimize", **options):
    study = Study({"x": Choice(list(results))}, direction, **options)
    for option, result in results.items():
        study.add({"x": option}, result)
    return study


@pytest.mark.parametrize(("size", "level"), [(2, 0.95), (3, 0.95), (6, 0.98)])
def test_the_intervals_are_those_of_welchs_test(size, level):
    rng = np.random.default_rng(size)
    samples = [rng.normal(i, 1 + i, 3 + i) for i in range(size)]
    winner, *others = compared(samples).contenders
    for each in others:
        oracle = stats.ttest_ind(samples[each.trial], samples[winner.trial], equal_var=False)
        assert (each.behind.low, each.behind.high) == pytest.approx(oracle.confidence_interval(level))


@pytest.mark.parametrize(
    ("means", "spreads", "each"),
    [([0, 0], [1, 1], 10), ([0] * 4, [1] * 4, 5), ([0, 0, 0, 1], [1, 1, 0.2, 5], 5), ([0, 0.5, 1], [1] * 3, 3)],
)
def test_a_sure_win_is_seldom_false_and_the_intervals_hold_the_truth(means, spreads, each):
    _, false_wins, held = simulated(means, spreads, contests=1_000, trials=each * len(means))
    assert false_wins < 0.065 and held > 0.935


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_a_lucky_leader_loses_by_the_new_results_alone(direction, sign):
    rng, truth = np.random.default_rng(0), {"a": 3, "b": 1, "c": 4, "d": 5, "e": 0}
    study = study_of({"a": -99 * sign, "b": sign, "c": 4 * sign, "d": 5 * sign, "e": 50 * sign}, direction)
    found = study.confirm(lambda params: sign * rng.normal(truth[params["x"]], 0.3), 20)
    fresh = study.trials[5:]
    assert found.sure and not found.exact and found.winner.params == {"x": "b"} and len(fresh) == 20
    for each in found.contenders:
        results = [trial.value for trial in fresh if trial.params == each.params]
        assert (each.count, each.mean, each.spread) == pytest.approx((5, np.mean(results), np.std(results, ddof=1)))


def test_a_drift_favours_none():
    clock = count()
    found = study_of({"a": 0, "b": 1, "c": 2}).confirm(lambda params: next(clock), 18)
    assert [each.mean for each in found.contenders] == pytest.approx([8.5] * 3) and not found.sure


def test_exact_results_end_it_early_and_a_tie_is_no_win():
    results = {"a": 1, "b": 1, "c": 2}
    study = study_of(results)
    found = study.confirm(lambda params: results[params["x"]], 50, jobs=1)
    assert found.exact and not found.sure and len(study.trials) == 3 + 6


def test_coarse_results_that_agree_by_chance_are_not_taken_for_exact():
    found = study_of({"a": 1, "b": 0}).confirm(lambda params: params["x"] == "b", 4)
    assert not found.exact and not found.sure


def test_a_leader_that_also_fails_is_no_sure_winner():
    clock = count()

    def flaky(params):
        now = next(clock)
        return None if params["x"] == "a" and now < 4 else (params["x"] == "b") + now / 1000

    found = study_of({"a": 0, "b": 1}).confirm(flaky, 12)
    assert (found.winner.params, found.winner.failures, found.sure) == ({"x": "a"}, 2, False)


def test_a_leader_that_breaks_a_limit_is_not_run():
    study = study_of({"a": 0, "b": 1, "c": 2}, where=["x != 'a'"])
    assert [each.params["x"] for each in study.confirm(lambda params: ord(params["x"]), 9).contenders] == ["b", "c"]
    with pytest.raises(BotuiError, match="this study has 1; run more trials first"):
        study_of({"a": 0, "b": 1}, where=["x != 'a'"]).confirm(lambda params: 0)


def test_an_interrupt_leaves_no_trial_pending():
    def interrupted(params):
        raise KeyboardInterrupt

    study = study_of({"a": 0, "b": 1})
    with pytest.raises(KeyboardInterrupt):
        study.confirm(interrupted)
    assert len(study.trials) == 2


def test_a_runner_up_that_reads_as_the_leader_gives_way_to_one_that_differs():
    study = Study({"x": Real(0, 1)})
    for x in 0.3, 0.3000001, 0.4, 0.9:
        study.add({"x": x}, x)
    found = study.confirm(lambda params: params["x"], 10)
    assert [round(each.params["x"], 3) for each in found.contenders] == [0.3, 0.4]
