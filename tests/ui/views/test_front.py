"""The Front view."""

import moocore
import numpy as np

from botui.core.events import Command
from botui.ui.draw.layers import Marks
from botui.ui.draw.text import Glyphs
from botui.ui.frames.frame import Session
from botui.ui.printout import as_text
from botui.ui.terminal import ascii_only
from tests.stores import store_of
from tests.ui.driving import using
from tests.ui.looking import figure_of, frame_of, layer, text_of
from tests.ui.studies import OUTCOME_ROWS, record, study_of_outcomes


def points(frame, label):
    """The x and y of the marks with this label, sorted."""
    marks = layer(frame, Marks, label)
    return sorted(zip(marks.x, marks.y, strict=True))


def test_the_front_is_the_feasible_trials_that_none_beats():
    frame = frame_of(study_of_outcomes([*OUTCOME_ROWS, (99, 0.5, None), (99, None, 99)]), view="Front")
    assert points(frame, "front") == [(1, 20), (2, 50), (4, 60), (8, 70)]
    assert (points(frame, "beaten"), points(frame, "infeasible")) == ([(3, 40)], [(3, 90)])
    assert points(frame, "unchecked") == [(0.5, 99)] and "1 incomplete" in text_of(frame)
    assert frame.view.trial_cursor.stops == [0, 1, 2, 5]
    assert frame_of(study_of_outcomes(OUTCOME_ROWS), view="Front", front_axes=(3, 0)).view.trial_cursor.stops == [
        0,
        1,
        2,
        5,
    ]


def test_of_a_wider_front_the_line_joins_those_that_lead_in_these_two():
    rows = np.random.default_rng(0).random((30, 3))
    frame = frame_of(
        study_of_outcomes(rows.tolist(), dict.fromkeys("abc", "minimize"), [], "abc"), view="Front", front_axes=(0, 2)
    )
    assert sorted(frame.view.trial_cursor.stops) == list(np.flatnonzero(moocore.is_nondominated(rows)))
    assert points(frame, "front") == sorted(map(tuple, moocore.filter_dominated(rows[:, [0, 2]])))


def test_a_terrible_end_does_not_squash_the_front():
    frame = frame_of(study_of_outcomes([*OUTCOME_ROWS, (71, 3e4, 99)]), view="Front")
    assert 8 <= figure_of(frame).x.high < 20 and "▸" in text_of(frame)
    assert frame.view.trial_cursor.stops[-1] == 6


def test_results_that_vary_can_be_drawn_by_their_means():
    study = study_of_outcomes(OUTCOME_ROWS[:3])
    study.add(study.trials[1].params, {"yield": 30, "cost": 2, "purity": 99})
    assert points(frame_of(study, view="Front"), "beaten") == [(2, 30)]
    frame = frame_of(study, view="Front", uses_estimates=True, selected=3)
    assert (points(frame, "front"), frame.view.trial_cursor.focus) == ([(1, 20), (2, 40), (4, 60)], 1)


def test_without_colour_the_requirement_is_hatched_and_the_front_is_a_line():
    printed = as_text(Session("lab", store_of(study_of_outcomes(OUTCOME_ROWS, require=["cost <= 5"]))))
    assert "maximize yield, minimize cost, with cost <= 5" in printed
    assert all(piece in printed for piece in ("╱ ruled out", "●──", "‹  cost › ← better", "‹ yield › ↑ better"))
    rows = frame_of(study_of_outcomes(OUTCOME_ROWS), view="Front").view.panels[0].draw(52, 15, Glyphs(False, False))
    assert "?" not in ascii_only("".join(span.text for row in rows for span in row))


def test_the_nearest_miss_is_shown_as_such():
    study = study_of_outcomes([(90, 1, 90), (20, 5, 97), (50, 3, 93)])
    assert "Nearest miss · misses purity >= 98" in text_of(frame := frame_of(study, view="Front"))
    assert frame.view.trial_cursor.focus == 1 and "none yet" in as_text(Session("lab", store_of(study)))


async def test_stepping_along_the_front(tmp_path):
    study = study_of_outcomes(OUTCOME_ROWS, path=tmp_path / "s.jsonl")
    record(study, Command(("brew", "--x", "{x}", "{z}"), str(tmp_path)))
    async with using(study, size=(80, 24)) as user:
        await user.sees("Balanced", "trial 2 →", "gains 10", "costs 2", "loses 30", "saves 1", "Why here")
        await user.press("right", "right", "right", "left")
        await user.sees("◆ trial 2", "3 of 4", "Command · brew --x 0.333")
        await user.click("∘")
        await user.sees("◆ trial 4", "Not feasible · misses purity >= 98")
        await user.press("left", "x")
        await user.sees("◆ trial 1", "‹ purity › → better")
        await user.press("v", "o")
        await user.sees("‹ cost › (others held at next")
        await user.press("v", "v", "v", "o")
        await user.sees("What matters to ‹ purity ›")


def test_an_exact_repeat_is_no_stop_of_the_cursor():
    study = study_of_outcomes(OUTCOME_ROWS)
    for trial in study.front[:2]:
        study.add(trial.params, trial.metrics)
    frame = frame_of(study, view="Front")
    assert frame.view.trial_cursor.stops == [0, 1, 2, 5] and frame.sections[1].brief["Front"] == "4"
