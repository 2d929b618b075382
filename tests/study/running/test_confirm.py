"""`Study.confirm`: which settings take part, in what order, and which wins."""

from itertools import count

import numpy as np
import pytest

from botui import Choice, Real, Study
from botui.core.errors import BotuiError
from tests.stores import state_of, store_of
from tests.study.studies import PURE_YIELD, TRADE_OFF, YIELD_AND_COST, study_of_outcomes


def study_of_options(results, direction="minimize", **options):
    study = Study({"x": Choice(list(results))}, direction, **options)
    for option, result in results.items():
        study.add({"x": option}, result)
    return study


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_a_lucky_leader_loses_by_the_new_results_alone(direction, sign):
    rng, truth = np.random.default_rng(0), {"a": 3, "b": 1, "c": 4, "d": 5, "e": 0}
    study = study_of_options({"a": -99 * sign, "b": sign, "c": 4 * sign, "d": 5 * sign, "e": 50 * sign}, direction)
    found = study.confirm(lambda params: sign * rng.normal(truth[params["x"]], 0.3), 20)
    fresh = study.trials[5:]
    assert found.sure and not found.exact and found.winner.params == {"x": "b"} and len(fresh) == 20
    for each in found.contenders:
        results = [trial.value for trial in fresh if trial.params == each.params]
        assert (each.count, each.mean, each.spread) == pytest.approx((5, np.mean(results), np.std(results, ddof=1)))


def test_a_drift_favours_none():
    clock = count()
    found = study_of_options({"a": 0, "b": 1, "c": 2}).confirm(lambda params: next(clock), 18)
    assert [each.mean for each in found.contenders] == pytest.approx([8.5] * 3) and not found.sure


def test_exact_results_end_it_early_and_a_tie_is_no_win():
    results = {"a": 1, "b": 1, "c": 2}
    study = study_of_options(results)
    found = study.confirm(lambda params: results[params["x"]], 50, jobs=1)
    assert found.exact and not found.sure and len(study.trials) == 3 + 6


def test_coarse_results_that_agree_by_chance_are_not_taken_for_exact():
    found = study_of_options({"a": 1, "b": 0}).confirm(lambda params: params["x"] == "b", 4)
    assert not found.exact and not found.sure


def test_a_leader_that_also_fails_is_no_sure_winner():
    clock = count()

    def flaky(params):
        now = next(clock)
        return None if params["x"] == "a" and now < 4 else (params["x"] == "b") + now / 1000

    found = study_of_options({"a": 0, "b": 1}).confirm(flaky, 12)
    assert (found.winner.params, found.winner.failures, found.sure) == ({"x": "a"}, 2, False)


def test_a_leader_that_breaks_a_limit_is_not_run():
    study = study_of_options({"a": 0, "b": 1, "c": 2}, where=["x != 'a'"])
    assert [each.params["x"] for each in study.confirm(lambda params: ord(params["x"]), 9).contenders] == ["b", "c"]
    with pytest.raises(BotuiError, match="this study has 1; run more trials first"):
        study_of_options({"a": 0, "b": 1}, where=["x != 'a'"]).confirm(lambda params: 0)


def test_an_interrupt_leaves_no_trial_pending():
    def interrupted(params):
        raise KeyboardInterrupt

    study = study_of_options({"a": 0, "b": 1})
    with pytest.raises(KeyboardInterrupt):
        study.confirm(interrupted)
    assert len(study.trials) == 2


def test_a_runner_up_that_reads_as_the_leader_gives_way_to_one_that_differs():
    study = Study({"x": Real(0, 1)})
    for x in 0.3, 0.3000001, 0.4, 0.9:
        study.add({"x": x}, x)
    found = study.confirm(lambda params: params["x"], 10)
    assert [round(each.params["x"], 3) for each in found.contenders] == [0.3, 0.4]


def confirmed(earlier, means, trials=12, **goals):
    rng, study = np.random.default_rng(0), Study({"x": Choice(list(means))}, seed=0, **goals)
    names = list(state_of(study).outcomes)
    for option in means:
        study.add({"x": option}, dict(zip(names, earlier[option], strict=True)))
    return study.confirm(lambda params: dict(zip(names, rng.normal(means[params["x"]], 0.1), strict=True)), trials)


def test_a_contender_that_misses_a_requirement_cannot_win():
    earlier = {"a": (90, 98.1), "b": (70, 99)}
    found = confirmed(earlier, {"a": (90, 97), "b": (70, 99)}, **PURE_YIELD)
    assert found.sure and [(each.params["x"], each.met, each.missed) for each in found.contenders] == [
        ("b", 6, 0),
        ("a", 0, 6),
    ]
    assert confirmed(earlier, {"a": (90, 97), "b": (70, 97)}, **PURE_YIELD).winner is None
    assert not confirmed(earlier, {"a": (90, 98.03), "b": (70, 99)}, 40, **PURE_YIELD).sure


def test_a_confirmation_for_a_target_goes_by_the_distance():
    means = {"a": (297,), "b": (301,)}
    found = confirmed(means, means, objectives={"visc": 300})
    assert found.sure and found.winner.params == {"x": "b"}
    assert found.contenders[1].behind.mean == pytest.approx(2, abs=0.2)


def test_confirm_measures_the_fronts_ends_and_balanced_choice_again_and_names_no_winner(call):
    means = dict(zip("abcdef", TRADE_OFF, strict=True))
    found = confirmed(means, means, objectives=YIELD_AND_COST)
    assert found.winner is None and [each.params["x"] for each in found.contenders] == ["e", "a", "c"]
    assert [each.outcomes["cost"].mean for each in found.contenders] == pytest.approx([10, 1, 3], abs=0.2)
    goals, script = ["--maximize", "a", "--minimize", "b"], "echo a: {x}.{seed}; echo b: {x}"
    call("run", "-p", "x=1,2,3", *goals, "-n", 3, "--study", "s", "--", "sh", "-c", script)
    done = call("confirm", "s", "-n", 6)
    assert done.returncode == 0 and "a 2.15, sd 0.071; b 2; 2 results" in done.stdout


def test_confirm_takes_the_balanced_choice_of_the_summary():
    front, infeasible = [(10, 1, 99), (50, 2, 99), (80, 6, 99), (100, 30, 99)], [(5, 1, 90)] * 12
    study = study_of_outcomes([*front, *infeasible], objectives=YIELD_AND_COST, require=["purity >= 98"])
    named = [pick.trial.id for pick in store_of(study).answer.featured]
    found = study.confirm(lambda params: dict(zip(state_of(study).outcomes, front[int(params["x"])], strict=True)))
    assert [each.trial for each in found.contenders] == named == [3, 0, 1]
