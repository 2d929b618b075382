"""What botui concludes and says of a study with several objectives, targets and requirements."""

import re
from dataclasses import replace

import moocore
import numpy as np
import pytest

from botui import Choice, Real, Study
from botui.core.definition import Change
from botui.core.errors import BotuiError
from botui.core.events import Asked, Command, Rationale
from botui.core.goals import Objective
from botui.core.trials import TrialRecord
from botui.report import sentences, summary
from botui.report.sentences.results import step
from botui.study.analysis.advice import Hint, hints, outlook
from botui.study.analysis.answer import Answer
from botui.study.analysis.front import hypervolume_history
from tests.benchmarks import luck
from tests.stores import store_of

TWO = {"yield": "maximize", "cost": "minimize"}
PURE = {"objectives": {"yield": "maximize"}, "require": ["purity >= 98"]}


def study_of(rows, start=None, **goals):
    """A row has a result for each outcome, or None."""
    study = Study({"x": Real(0, 100)}, seed=0, **goals)
    for x, row in enumerate(rows):
        store_of(study).journal.append(Asked(x, {"x": float(x)}, "start" if x == start else "added"))
        study.tell(x, dict(zip(store_of(study).state.outcomes, row, strict=True)))
    return study


def along(function, points, **goals):
    study = Study({"x": Real(2, 3)}, seed=0, **goals)
    for x in points:
        study.add({"x": x}, dict(zip(store_of(study).state.outcomes, function(x), strict=True)))
    return study


def said(study):
    return summary.conclusion(Answer(replace(store_of(study).state, command=Command(("go", "{x}"), "."))))


def picked(study):
    return [(sentences.heading(pick), pick.trial.id) for pick in store_of(study).answer.picks]


CURVE = [(10, 1), (50, 2), (80, 3), (88, 6), (90, 10), (45, 5)]


def test_the_summary_gives_the_ends_and_a_balanced_choice_with_their_commands():
    assert said(study_of([*CURVE, (99, None)], start=5, objectives=TWO))[:11] == [
        "The front has 5 trials.",
        *["Best yield: yield 90, cost 10, in trial 4", "  x=4", "  go 4"],
        *["Best cost: yield 10, cost 1, in trial 0", "  x=0", "  go 0"],
        *["Balanced: yield 80, cost 3, in trial 2", "  x=2", "  go 2"],
        "Your starting settings, at yield 45, cost 5, are beaten by trial 2, "
        "which gains 35 in yield and saves 2 in cost.",
    ]
    assert said(study_of([*CURVE, (99, None)], objectives=TWO))[-1] == "1 trial lacks cost."


@pytest.mark.parametrize("rows", [[(1e6 * a + 7, b / 1e3) for a, b in CURVE], [*CURVE, (90.1, 1e9)]])
def test_neither_a_scale_nor_a_terrible_extreme_moves_the_balanced_choice(rows):
    assert picked(study_of(rows, objectives=TWO))[2] == ("Balanced", 2)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([(1, 1), (2, 2)], [("Best yield", 1), ("Best cost", 0)]),
        ([(1, 1), (2, 1)], [("Best yield and cost", 1)]),
        ([(1, 1)] * 3, [("Best yield and cost", 0)]),
        ([(1, None), (None, 1)], []),
    ],
)
def test_a_small_front_has_no_doubles(rows, expected):
    assert picked(study_of(rows, objectives=TWO)) == expected


def test_the_hypervolume_after_each_trial_is_moocores():
    rows = np.random.default_rng(0).random((25, 3))
    state = store_of(study_of(rows, objectives=dict.fromkeys("ab", "minimize"), require=["c < 0.6"])).state
    feasible = [rows[:count][rows[:count, 2] < 0.6, :2] for count in range(1, 26)]
    expected = [moocore.hypervolume(each, ref=state.reference) if len(each) else 0 for each in feasible]
    assert hypervolume_history(state).volumes == pytest.approx(expected)


def test_steps_and_the_reference_point_are_in_the_users_units():
    state = store_of(study_of([(10, 1, 280), (20, 2, 310)], objectives=TWO | {"visc": 300})).state
    assert step(state, *state.done) == (
        "gains 10 in yield and moves visc 10 nearer its target, and costs 1 more in cost"
    )
    assert sentences.reference(state) == "yield 9, cost 2.1 and visc 300 ± 21"
    assert summary.line(state, state.done[1]).endswith("cost 2, visc 310 (10 above the target) (on the front)")
    assert [sentences.chance(each) for each in (0, 0.004, 0.5, 0.996)] == ["under 1%", "under 1%", "50%", "over 99%"]


def test_the_best_feasible_trial_leads_and_a_better_miss_is_mentioned():
    study = study_of([(90, 97), (70, 98), (60, 99), (95, None)], start=0, **PURE)
    lines = said(study)
    assert lines[:2] == ["2 of 4 trials meet the requirements.", "Best: yield 70, purity 98, in trial 1"]
    assert "Your starting settings, at yield 90, purity 97, do not qualify: trial 0 misses purity >= 98." in lines
    assert "A better result, yield 95, purity missing, in trial 3, lacks purity." in lines
    assert summary.line(store_of(study).state, store_of(study).state.done[0]).endswith("(misses purity >= 98)")


def test_with_nothing_feasible_there_is_a_nearest_miss_and_nothing_to_confirm():
    study = study_of([(90, 91), (70, 97)], start=0, **PURE)
    assert said(study)[:2] == [
        "No trial meets the requirements yet.",
        "Nearest miss: yield 70, purity 97, in trial 1, which misses purity >= 98.",
    ]
    assert not re.search("Best|confirm", "\n".join(said(study)))
    with pytest.raises(BotuiError, match="run more trials first"):
        study.confirm(lambda params: 0)
    assert "confirm" not in said(study_of([(1,)]))[-1]


def test_requirements_alone_and_a_target():
    lines = said(study_of([(6,), (6.6,), (7.1,)], require=["6.5 <= pH <= 7.5"]))
    assert lines[:2] == ["2 of 3 trials meet the requirements.", "Most room: pH 7.1, in trial 2"]
    lines = said(study_of([(340,), (297,), (100,)], start=0, objectives={"visc": 300}))
    assert lines[0] == "Best: visc 297 (3 below the target), in trial 1" and "37 nearer the target" in lines[3]


def test_a_requirement_that_was_met_by_luck_is_not_passed_off_as_met():
    rng = np.random.default_rng(0)
    study = along(lambda x: (x, rng.normal(97, 0.4)), np.linspace(2, 3, 10).repeat(3), **PURE)
    study.add({"x": 3}, {"yield": 3, "purity": 98.01})
    assert study.best.id == 30 and not store_of(study).answer.picks
    assert said(study)[0] == "No setting meets the requirements on average yet: trial 30 may have met them by luck."
    single, _, unsaid = np.sum([luck.false_passes(seed) for seed in range(6)], axis=0)
    assert single > 3 and not unsaid


def test_a_noisy_front_goes_by_estimates_and_counts_a_setting_once():
    study = along(lambda x: (10 * x, x), np.linspace(2, 3, 8).repeat(2), objectives=TWO)
    for result in 19, 21, 20, 18, 33:
        study.add({"x": 2}, {"yield": result, "cost": 2})
    assert [trial.id for trial in study.front] == [20]
    lines = said(study)
    assert lines[0] == "The front has 8 settings, by the model's estimates of yield, which varies."
    assert re.fullmatch(r"Best yield: yield about (29|30)\S*, cost 3, in trials 14, 15", lines[1])


@pytest.mark.parametrize(
    ("goals", "expected"),
    [
        ({"objectives": {"y": "maximize"}, "require": ["z < 9"]}, {"x": Hint("high", wider=True)}),
        ({"objectives": {"y": "maximize"}, "require": ["z <= 3.01"]}, {"x": Hint("high", wider=False)}),
        ({"objectives": {"y": "maximize"}, "require": ["z < 2.5"]}, {}),
        ({"objectives": {"y": 3.0}, "require": ["z < 9"]}, {"x": Hint("high", wider=False)}),
        ({"objectives": {"y": "minimize", "z": "maximize"}}, {"x": Hint("low", wider=True)}),
        ({"require": ["y > 5", "z < 9"]}, {"x": Hint("high", wider=True)}),
    ],
)
def test_a_hint_allows_for_the_goals(goals, expected):
    assert hints(store_of(along(lambda x: (x, x), np.linspace(2, 3, 15), **goals)).answer, "y") == expected


def test_the_outlook_allows_for_the_goals():
    def told(points, **goals):
        return sentences.outlook(outlook(store_of(along(lambda x: (x, x), points, **goals)).model, {"x": 2.9}))

    rising, bound = np.linspace(2, 3, 25), {"objectives": {"y": "maximize"}, "require": ["z <= 2.2501"]}
    assert "a fair moment to stop" in told(rising, **bound) and "too soon" in told(rising[::-1], **bound)
    assert "No setting meets" in told(rising, require=["y > 5", "z > 0"])
    assert "still growing" in told(rising, objectives={"y": "maximize", "z": "minimize"})
    assert "has settled" in told(rising, objectives={"y": "minimize", "z": "minimize"})


@pytest.mark.parametrize(
    ("why", "expected"),
    [
        (
            Rationale("uncertainty", 3, 1.5, 4, 2, "cost", 1, 0.55, "purity"),
            "Uncertainty won in cost: at x=7 the model expects 3, against trial 1's 2, but 2σ reaches 1.5. "
            "Chance of purity >= 98: 55%.",
        ),
        (
            Rationale("mean", 304, 290, 318, 280, "visc", 9, 0.999, "purity"),
            "The mean won for visc near 300: at x=7 the model expects 304, perhaps even 300, "
            "against a dropped trial's 280.",
        ),
        (
            Rationale("requirement", 97.5, 96.5, 98.5, 97, "purity", 1, 0.16, "purity"),
            "Nothing is feasible yet, so purity >= 98 decided: at x=7 the model expects 97.5 (96.5 to 98.5). "
            "Chance of meeting it: 16%.",
        ),
    ],
)
def test_the_why_line_names_what_decided(why, expected):
    state = store_of(
        study_of([(1, 250, 90), (2, 280, 97)], objectives={"cost": "minimize", "visc": 300}, require=PURE["require"])
    ).state
    assert sentences.why(state, TrialRecord(12, {"x": 7.0}, why=why)) == expected


def test_the_why_line_does_not_read_old_figures_by_new_goals():
    study = along(lambda x: (x,), np.linspace(2.1, 3, 8))
    old = study.ask()
    store_of(study).define(Change(objectives=(Objective("value", "maximize"),), confirmed=True))
    assert sentences.why(store_of(study).state, old).endswith("when the aim was to minimize value.")
    new = study.ask()
    assert "the model expects" in sentences.why(store_of(study).state, new)


def contest(earlier, means, trials=12, **goals):
    rng, study = np.random.default_rng(0), Study({"x": Choice(list(means))}, seed=0, **goals)
    names = list(store_of(study).state.outcomes)
    for option in means:
        study.add({"x": option}, dict(zip(names, earlier[option], strict=True)))
    return study.confirm(lambda params: dict(zip(names, rng.normal(means[params["x"]], 0.1), strict=True)), trials)


def test_a_contender_that_misses_a_requirement_cannot_win():
    earlier = {"a": (90, 98.1), "b": (70, 99)}
    found = contest(earlier, {"a": (90, 97), "b": (70, 99)}, **PURE)
    assert found.sure and [(each.params["x"], each.met, each.missed) for each in found.contenders] == [
        ("b", 6, 0),
        ("a", 0, 6),
    ]
    assert contest(earlier, {"a": (90, 97), "b": (70, 97)}, **PURE).winner is None
    assert not contest(earlier, {"a": (90, 98.03), "b": (70, 99)}, 40, **PURE).sure


def test_a_contest_for_a_target_goes_by_the_distance():
    means = {"a": (297,), "b": (301,)}
    found = contest(means, means, objectives={"visc": 300})
    assert found.sure and found.winner.params == {"x": "b"}
    assert found.contenders[1].behind.mean == pytest.approx(2, abs=0.2)


def test_confirm_measures_the_short_front_again_and_names_no_winner(call):
    means = dict(zip("abcdef", CURVE, strict=True))
    found = contest(means, means, objectives=TWO)
    assert found.winner is None and [each.params["x"] for each in found.contenders] == ["e", "a", "c"]
    assert [each.outcomes["cost"].mean for each in found.contenders] == pytest.approx([10, 1, 3], abs=0.2)
    goals, script = ["--maximize", "a", "--minimize", "b"], "echo a: {x}.{seed}; echo b: {x}"
    call("run", "-p", "x=1,2,3", *goals, "-n", 3, "--study", "s", "--", "sh", "-c", script)
    done = call("confirm", "s", "-n", 6)
    assert done.returncode == 0 and "a 2.15, sd 0.071; b 2; 2 results" in done.stdout


def test_confirm_takes_the_balanced_choice_of_the_summary():
    front, infeasible = [(10, 1, 99), (50, 2, 99), (80, 6, 99), (100, 30, 99)], [(5, 1, 90)] * 12
    study = study_of([*front, *infeasible], objectives=TWO, require=["purity >= 98"])
    named = [pick.trial.id for pick in store_of(study).answer.picks]
    found = study.confirm(
        lambda params: dict(zip(store_of(study).state.outcomes, front[int(params["x"])], strict=True))
    )
    assert [each.trial for each in found.contenders] == named == [3, 0, 1]


def test_a_trials_line_says_each_thing_once():
    study = study_of([(1, None), (2, 99)], require=["yield > 0", "purity >= 98"])
    lines = [summary.line(store_of(study).state, trial) for trial in store_of(study).state.done]
    assert lines[0].endswith("purity missing") and lines[1].endswith("purity 99 (meets the requirements)")
