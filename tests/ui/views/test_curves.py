"""The Curves view, and how the other views show trials that were stopped early."""

import math

import numpy as np
import pytest

from botui import Study
from botui.core.events import Asked, Reported, Told, is_step_saved
from botui.report import sentences, summary
from botui.study.analysis.answer import Answer
from botui.study.analysis.model import Model
from botui.ui.draw.layers import Line, Marks
from botui.ui.draw.text import Glyphs, row_width
from tests.stores import store_of
from tests.ui.driving import using
from tests.ui.looking import figure_of, frame_of, layer, session_of
from tests.ui.studies import STOP_REASON, add_curve, falling, record, sweep, training_study


async def test_watching_curves_and_reading_why_a_trial_was_stopped(tmp_path):
    study = sweep(tmp_path / "s")
    async with using(Study.open(tmp_path / "s"), size=(80, 24)) as user:
        await user.press("V")
        await user.sees("loss, step by step", "Stopped early 30", "step 5")
        record(study, Reported(38, (6,), (0.4321,)))
        await user.sees("0.4321", "step 6", "stopped x=0.866")
        await user.press("down", "down")
        await user.sees(f"Trial 37 · Stopped early: {STOP_REASON}.")
        await user.press("e")
        await user.sees("for a whole run")
        await user.press("escape", "z")
        await user.sees("whole range")
        await user.click("▪ 36")
        await user.press("V")
        await user.sees("Trial 36", "stopped at step 4", "Stopped early: at step 4 of 20", "[bold]")
        assert "Failed" not in user.text


def test_only_a_study_with_curves_has_the_view_and_it_comes_last():
    study = training_study()
    study.tell(study.ask(), 1)
    before = session_of(study).views
    add_curve(study, falling(1))
    assert session_of(study).views == [*before, "Curves"]
    assert session_of(study).first_view_state.view == "Overview"


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_huge_first_steps_and_diverged_trials_leave_the_ends_apart(direction, sign):
    study = training_study(direction)
    for end in 0.2, 0.3, 0.4, 0.5:
        add_curve(study, sign * np.r_[900, 300, falling(end)[2:]])
    for state in "done", "done", "stopped", "stopped", "stopped", "stopped", "pending":
        add_curve(study, sign * np.geomspace(900, 1e6, 20 if state == "done" else 4), state)
    y = figure_of(frame_of(study, view="Curves")).y
    best, worst = y.share([sign * 0.2, sign * 0.5])
    assert 0 < best < 1 and 0 < worst < 1 and abs(worst - best) > 0.2
    for choice in {"shows_all_values": True}, {"selected": 6}:
        assert 0 < figure_of(frame_of(study, view="Curves", **choice)).y.share(sign * 1e6) < 1


def test_a_thinned_curve_is_drawn_at_its_steps_and_nan_is_a_gap():
    study, steps = training_study(), [step for step in range(1, 4097) if is_step_saved(step)]
    add_curve(study, [math.nan if step == 9 else 1 / step for step in steps], steps=steps)
    chart = figure_of(frame_of(study, view="Curves"))
    best = next(each for each in chart.layers if isinstance(each, Line) and each.ink == "best")
    assert chart.x.high == 4096 and best.x[:-1].tolist() == steps and np.isnan(best.y[8])


def test_a_click_chooses_the_nearest_curve():
    view = frame_of(sweep(), view="Curves").view
    chart = view.panels[0].figure
    assert view.trial_cursor.nearest((float(chart.x.share(20)), float(chart.y.share(0.2 + 0.618)))) == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "curves",
    [
        [([math.nan] * 3, "failed")],
        [([math.nan] * 3, "pending")],
        [([1], "pending")],
        [([3, math.nan], "stopped")],
        [([0, 0, 0], "done"), ([0, 0], "stopped")],
        [([1e308, -1e308, 5], "done"), ([-1e308, 1e308], "done"), ([1e-320, 0], "pending")],
    ],
)
def test_awkward_curves_are_drawn(curves):
    study = training_study()
    for values, state in curves:
        add_curve(study, values, state)
    views = ["Curves", "Trials", *["Progress", "Model", "Map"] * (not store_of(study).state.done)]
    for frame in (frame_of(study, view=view, selected=0, cursor=(0.5, 0.5)) for view in views):
        for width, height, glyphs in (52, 13, Glyphs()), (40, 3, Glyphs(False, False)):
            assert {row_width(row) for panel in frame.panels for row in panel.draw(width, height, glyphs)} == {width}
        assert "nan" not in frame.view.remark.text.split()


def test_a_stopped_trial_is_neither_a_failure_nor_a_result():
    study = sweep()
    store = store_of(study)
    state, model = store.state, Model(store.state)
    for view in "Progress", "Model", "Map":
        frame = frame_of(study, view=view)
        assert (len(layer(frame, Marks, "stopped").x), len(layer(frame, Marks, "failed").x)) == (30, 0)
    assert sentences.trial_counts(state) == "39 trials: 8 done, 30 stopped early, 1 pending"
    assert summary.trial_line(state, state.trials[8]).endswith(f"solver=sgd  stopped early: {STOP_REASON}")
    # They were spared 30 × 16 = 480 steps, of 38 × 20 = 760.
    saved = "Stopping 30 trials early saved about 480 steps, or 63% of all, if each would have run to step 20."
    assert saved in summary.short_conclusion(Answer(model.state)) and saved in summary.conclusion(Answer(model.state))
    record(study, Reported(8, (20,), (1.0,)))  # a loop that went on regardless
    assert "about 460 steps" in sentences.savings_remark(store.state)[0]
    assert "the median finished trial" in " ".join(summary.conclusion(Answer(model.state)))
    assert "sgd: 1 finished, 30 stopped early" in sentences.importance_caveats(Answer(model.state), "loss")["solver"]
    assert summary.outcome_verdict(model, "loss").endswith("The 30 stopped trials cannot be checked.")


def test_no_saving_is_claimed_beyond_what_is_known():
    study = training_study()
    store = store_of(study)
    add_curve(study, falling(0.2))
    add_curve(study, falling(1, 4), "stopped")
    record(study, Asked(2, {"x": 0.5, "solver": "sgd"}), Told(2, stopped=0))  # as from a table
    assert "1 of the 2 stopped trials: about 16 steps saved" in sentences.savings_remark(store.state)[0]
    assert summary.outcome_verdict(Model(store.state), "loss").endswith(
        "needs 6. The 2 stopped trials cannot be checked."
    )
    add_curve(study, falling(0.3, 12))
    assert sentences.savings_remark(store.state) == []
