"""What the command line says of a study: the line for each trial, and the conclusion."""

import math
import re
from dataclasses import replace

import numpy as np
import pytest

from botui import Study
from botui.core.errors import BotuiError
from botui.core.events import Asked, Command
from botui.report import sentences, summary
from botui.report.sentences.results import trade_between
from botui.study.analysis.answer import Answer
from tests.benchmarks.calibration import luck
from tests.stores import state_of, store_of
from tests.study.studies import (
    PLANE,
    PURE_YIELD,
    TRADE_OFF,
    YIELD_AND_COST,
    bowl,
    sampled_along_x,
    sampled_at_random,
    study_of_outcomes,
)

NUMBER = r"(-?\d+(?:\.\d+)?(?:e[-+]\d+)?)"


def test_exact_results_need_no_hedge():
    study = sampled_at_random(PLANE, lambda a, b: bowl(a, b) + math.sin(1e4 * a * b) / 5, 30)
    assert "results may vary" in summary.conclusion(store_of(study).answer)[-1]
    with_command = Answer(replace(state_of(study), command=Command(("x",), ".")))
    assert "`botui confirm 'a b'`" in summary.conclusion(with_command, "a b")[-1]
    best = study.best
    study.add(best.params, best.value)
    *_, gain, hedge = summary.conclusion(store_of(study).answer)  # they can agree once by chance
    assert gain.startswith("As measured") and hedge.startswith("Only one setting has repeated exactly, so results may")
    study.add(study.trials[0].params, study.trials[0].value)
    said = "\n".join(summary.conclusion(store_of(study).answer))
    assert said.startswith(f"Best: value {best.value:.6g} (2 equal results), in trials {best.id}, 30\n")
    assert "That is" in said and not re.search("vary|luck|noise|Recommended|about", said)


def test_noisy_results_lead_with_the_pick_and_gain_by_estimates():
    rng = np.random.default_rng(0)
    study = Study(PLANE, seed=0)
    store_of(study).journal.append(Asked(0, {"a": 3.0, "b": 2.0}, "start"))
    study.tell(0, 0.5 + bowl(3, 2))
    for a, b in rng.uniform(2, 3, (40, 2)).repeat(2, axis=0):
        study.add({"a": a, "b": b}, 0.5 + bowl(a, b) + rng.normal(0, 0.1))
    study.add({"a": 2.15, "b": 2.45}, 0.25)
    answer = store_of(study).answer
    said = "\n".join(summary.conclusion(answer))
    truth = 0.5 + bowl(**answer.assessment.trial.params)
    low, high = map(float, re.match(rf"Recommended: value about \S+ \(±2σ: {NUMBER} to {NUMBER}", said).groups())
    assert low < truth < high and "perhaps by luck: value 0.25" in said
    assert float(re.search(rf"\({NUMBER}%\) better", said)[1]) == pytest.approx(100 * (1 - truth / 1.58), abs=6)
    assert summary.short_conclusion(answer) == said.split("\n")[:2]


def conclusion_of(study):
    return summary.conclusion(Answer(replace(state_of(study), command=Command(("go", "{x}"), "."))))


def test_the_summary_gives_the_ends_and_a_balanced_choice_with_their_commands():
    assert conclusion_of(study_of_outcomes([*TRADE_OFF, (99, None)], start=5, objectives=YIELD_AND_COST))[:11] == [
        "The front has 5 trials.",
        *["Best yield: yield 90, cost 10, in trial 4", "  x=4", "  go 4"],
        *["Best cost: yield 10, cost 1, in trial 0", "  x=0", "  go 0"],
        *["Balanced: yield 80, cost 3, in trial 2", "  x=2", "  go 2"],
        "Your starting settings, at yield 45, cost 5, are beaten by trial 2, "
        "which gains 35 in yield and saves 2 in cost.",
    ]
    assert (
        conclusion_of(study_of_outcomes([*TRADE_OFF, (99, None)], objectives=YIELD_AND_COST))[-1]
        == "1 trial lacks cost."
    )


def test_steps_and_the_reference_point_are_in_the_users_units():
    state = store_of(study_of_outcomes([(10, 1, 280), (20, 2, 310)], objectives=YIELD_AND_COST | {"visc": 300})).state
    assert trade_between(state, *state.done) == (
        "gains 10 in yield and moves visc 10 nearer its target, and costs 1 more in cost"
    )
    assert sentences.reference_point(state) == "yield 9, cost 2.1 and visc 300 ± 21"
    assert summary.trial_line(state, state.done[1]).endswith("cost 2, visc 310 (10 above the target) (on the front)")
    assert [sentences.chance_as_percent(each) for each in (0, 0.004, 0.5, 0.996)] == [
        "under 1%",
        "under 1%",
        "50%",
        "over 99%",
    ]


def test_the_best_feasible_trial_leads_and_a_better_miss_is_mentioned():
    study = study_of_outcomes([(90, 97), (70, 98), (60, 99), (95, None)], start=0, **PURE_YIELD)
    lines = conclusion_of(study)
    assert lines[:2] == ["2 of 4 trials meet the requirements.", "Best: yield 70, purity 98, in trial 1"]
    assert "Your starting settings, at yield 90, purity 97, do not qualify: trial 0 misses purity >= 98." in lines
    assert "A better result, yield 95, purity missing, in trial 3, lacks purity." in lines
    assert summary.trial_line(state_of(study), state_of(study).done[0]).endswith("(misses purity >= 98)")


def test_with_nothing_feasible_there_is_a_nearest_miss_and_nothing_to_confirm():
    study = study_of_outcomes([(90, 91), (70, 97)], start=0, **PURE_YIELD)
    assert conclusion_of(study)[:2] == [
        "No trial meets the requirements yet.",
        "Nearest miss: yield 70, purity 97, in trial 1, which misses purity >= 98.",
    ]
    assert not re.search("Best|confirm", "\n".join(conclusion_of(study)))
    with pytest.raises(BotuiError, match="run more trials first"):
        study.confirm(lambda params: 0)
    assert "confirm" not in conclusion_of(study_of_outcomes([(1,)]))[-1]


def test_requirements_alone_and_a_target():
    lines = conclusion_of(study_of_outcomes([(6,), (6.6,), (7.1,)], require=["6.5 <= pH <= 7.5"]))
    assert lines[:2] == ["2 of 3 trials meet the requirements.", "Most room: pH 7.1, in trial 2"]
    lines = conclusion_of(study_of_outcomes([(340,), (297,), (100,)], start=0, objectives={"visc": 300}))
    assert lines[0] == "Best: visc 297 (3 below the target), in trial 1" and "37 nearer the target" in lines[3]


def test_a_requirement_that_was_met_by_luck_is_not_passed_off_as_met():
    rng = np.random.default_rng(0)
    study = sampled_along_x(lambda x: (x, rng.normal(97, 0.4)), np.linspace(2, 3, 10).repeat(3), **PURE_YIELD)
    study.add({"x": 3}, {"yield": 3, "purity": 98.01})
    assert study.best.id == 30 and not store_of(study).answer.featured
    assert (
        conclusion_of(study)[0]
        == "No setting meets the requirements on average yet: trial 30 may have met them by luck."
    )
    single, _, unsaid = np.sum([luck.false_passes(seed) for seed in range(6)], axis=0)
    assert single > 3 and not unsaid


def test_a_noisy_front_goes_by_estimates_and_counts_a_setting_once():
    study = sampled_along_x(lambda x: (10 * x, x), np.linspace(2, 3, 8).repeat(2), objectives=YIELD_AND_COST)
    for result in 19, 21, 20, 18, 33:
        study.add({"x": 2}, {"yield": result, "cost": 2})
    assert [trial.id for trial in study.front] == [20]
    lines = conclusion_of(study)
    assert lines[0] == "The front has 8 settings, by the model's estimates of yield, which varies."
    assert re.fullmatch(r"Best yield: yield about (29|30)\S*, cost 3, in trials 14, 15", lines[1])


def test_a_trials_line_says_each_thing_once():
    study = study_of_outcomes([(1, None), (2, 99)], require=["yield > 0", "purity >= 98"])
    lines = [summary.trial_line(state_of(study), trial) for trial in state_of(study).done]
    assert lines[0].endswith("purity missing") and lines[1].endswith("purity 99 (meets the requirements)")


def test_starting_settings_that_break_a_later_limit_are_no_baseline(call):
    flags = ["-p", "n=1..9:int", "--minimize", "y", "--exact", "--study", "s"]
    command = ["--", "echo", "y={n}"]
    assert "than your starting settings" in call("run", *flags, "--start", "n=9", "-n", 6, *command).stdout
    assert "starting settings" not in call("run", *flags, "--where", "n <= 8", "-n", 7, *command).stdout
