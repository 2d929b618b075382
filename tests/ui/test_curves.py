"""Long runs on the screen: curves, trials that were stopped early, and a budget in time."""

import math
import time

import numpy as np
import pytest
from msgspec.structs import replace

from botui import Choice, Real, Study
from botui.core.events import UNLIMITED, Asked, Budget, Command, Rationale, Reported, Started, Stopped, Told, is_kept
from botui.core.trials import TrialRecord
from botui.report import sentences, summary
from botui.study.analysis.answer import Answer
from botui.study.analysis.model import Model
from botui.study.running import budget
from botui.ui import sidebar
from botui.ui.draw.layers import Line, Marks
from botui.ui.draw.text import Glyphs, length
from botui.ui.frame import Framer, Session
from botui.ui.views.scene import ViewState
from tests.stores import store_of
from tests.ui.driving import using
from tests.ui.test_views import frame_of, layer, text_of

REASON = "at step 4 of 20 it was [bold]hopeless"


def new_study(direction="minimize", path=None):
    space = {"x": Real(0, 1), "solver": Choice(["adam", "sgd"])}
    return Study(space, direction, metric="loss", seed=0, path=path)


def add(study, values, state="done", steps=None, solver="adam", **told):
    key, steps = store_of(study).state.next_id, tuple(steps or range(1, len(values) + 1))
    curve = Reported(key, steps, tuple(None if math.isnan(value) else float(value) for value in values))
    endings = {
        "done": [Told(key, {"loss": float(values[-1])}, **told)],
        "stopped": [Told(key, stopped=steps[-1], reason=REASON, **told)],
        "failed": [Told(key, failure="not-finite", reason="the result was nan")],
        "pending": [],
    }
    store_of(study).journal.append(Asked(key, {"x": key * 0.618 % 1, "solver": solver}), curve, *endings[state])
    return key


def falling(end, count=20):
    return end + 1 / np.arange(1, count + 1) - 1 / 20


def sweep(path=None):
    """Trials 0 to 7 are done, and 0 is the best. 8 to 37 were stopped, and 38 is pending."""
    study = new_study(path=path)
    for key in range(8):
        add(study, falling(0.2 + key * 0.618 % 1), solver="sgd" if key == 7 else "adam")
    for key in range(30):
        add(study, falling(1 + key / 100, 4), "stopped", solver="sgd")
    add(study, falling(0.3, 5), "pending")
    return study


def side(study, activity="running"):
    frame = frame_of(study, view="Trials")
    rows = sidebar.draw(sidebar.sections(frame.scene, frame.view_state, frame.view, activity, time.time()), [], 30)
    return " ".join("".join(span.text for row in rows for span in row).split())


async def test_watching_curves_and_reading_why_a_trial_was_stopped(tmp_path):
    study = sweep(tmp_path / "s")
    async with using(Study.open(tmp_path / "s"), size=(80, 24)) as user:
        await user.sees("loss, step by step", "Stopped early 30", "step 5")
        store_of(study).journal.append(Reported(38, (6,), (0.4321,)))
        await user.sees("0.4321", "step 6", "stopped x=0.866")
        await user.press("down", "down")
        await user.sees(f"Trial 37 · Stopped early: {REASON}.")
        await user.press("e")
        await user.sees("for a whole run")
        await user.press("escape", "z")
        await user.sees("whole range")
        await user.click("▪ 36")
        await user.press("V")
        await user.sees("Trial 36", "stopped at step 4", "Stopped early: at step 4 of 20", "[bold]")
        assert "Failed" not in user.text


def test_only_a_study_with_curves_has_the_view_and_it_comes_last():
    study = new_study()
    study.tell(study.ask(), 1)
    before = Session("", store_of(study)).views
    add(study, falling(1))
    assert Session("", store_of(study)).views == [*before, "Curves"]
    assert Session("", store_of(study)).first_view_state.view == "Model"


def test_a_step_refits_nothing_and_redraws_only_the_curves():
    study = sweep()
    session, framer = Session("", store_of(study)), Framer()
    for view, step in ("Progress", 6), ("Curves", 7):
        old = framer.build(0, session, ViewState(view))
        store_of(study).journal.append(Reported(38, (step,), (0.25,)))
        new = framer.build(0, session, ViewState(view))
        assert new.scene is old.scene and (new.view is old.view) == (view == "Progress")
    assert list(layer(new, Marks, "pending").x) == [7]
    study.tell(38, 0.1)
    assert framer.build(0, session, ViewState("Curves")).scene.state.best.id == 38


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_huge_first_steps_and_diverged_trials_leave_the_ends_apart(direction, sign):
    study = new_study(direction)
    for end in 0.2, 0.3, 0.4, 0.5:
        add(study, sign * np.r_[900, 300, falling(end)[2:]])
    for state in "done", "done", "stopped", "stopped", "stopped", "stopped", "pending":
        add(study, sign * np.geomspace(900, 1e6, 20 if state == "done" else 4), state)
    y = frame_of(study, view="Curves").view.panels[0].figure.y
    best, worst = y.share([sign * 0.2, sign * 0.5])
    assert 0 < best < 1 and 0 < worst < 1 and abs(worst - best) > 0.2
    for wish in {"whole": True}, {"selected": 6}:
        assert 0 < frame_of(study, view="Curves", **wish).view.panels[0].figure.y.share(sign * 1e6) < 1


def test_a_thinned_curve_is_drawn_at_its_steps_and_nan_is_a_gap():
    study, steps = new_study(), [step for step in range(1, 4097) if is_kept(step)]
    add(study, [math.nan if step == 9 else 1 / step for step in steps], steps=steps)
    chart = frame_of(study, view="Curves").view.panels[0].figure
    best = next(each for each in chart.layers if isinstance(each, Line) and each.ink == "best")
    assert chart.x.high == 4096 and best.x[:-1].tolist() == steps and np.isnan(best.y[8])


def test_a_click_chooses_the_nearest_curve():
    view = frame_of(sweep(), view="Curves").view
    chart = view.panels[0].figure
    assert view.walk.nearest((float(chart.x.share(20)), float(chart.y.share(0.2 + 0.618)))) == 1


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
    study = new_study()
    for values, state in curves:
        add(study, values, state)
    views = ["Curves", "Trials", *["Progress", "Model", "Map"] * (not store_of(study).state.done)]
    for frame in (frame_of(study, view=view, selected=0, cursor=(0.5, 0.5)) for view in views):
        for width, height, glyphs in (52, 13, Glyphs()), (40, 3, Glyphs(False, False)):
            assert {length(row) for panel in frame.panels for row in panel.draw(width, height, glyphs)} == {width}
        assert "nan" not in frame.view.remark[1].split()


def test_a_stopped_trial_is_neither_a_failure_nor_a_result():
    study = sweep()
    state, model = store_of(study).state, Model(store_of(study).state)
    for view in "Progress", "Model", "Map":
        frame = frame_of(study, view=view)
        assert (len(layer(frame, Marks, "stopped").x), len(layer(frame, Marks, "failed").x)) == (30, 0)
    assert sentences.counts(state) == "39 trials: 8 done, 30 stopped early, 1 pending"
    assert summary.line(state, state.trials[8]).endswith(f"solver=sgd  stopped early: {REASON}")
    # They were spared 30 × 16 = 480 steps, of 38 × 20 = 760.
    saved = "Stopping 30 trials early saved about 480 steps, or 63% of all, if each would have run to step 20."
    assert saved in summary.best(Answer(model.state)) and saved in summary.conclusion(Answer(model.state))
    store_of(study).journal.append(Reported(8, (20,), (1.0,)))  # a loop that went on regardless
    assert "about 460 steps" in sentences.saved(store_of(study).state)[0]
    assert "the median finished trial" in " ".join(summary.conclusion(Answer(model.state)))
    assert "sgd: 1 finished, 30 stopped early" in sentences.caveats(Answer(model.state), "loss")["solver"]
    assert summary.verdict(model, "loss").endswith("The 30 stopped trials cannot be checked.")


def test_no_saving_is_claimed_beyond_what_is_known():
    study = new_study()
    add(study, falling(0.2))
    add(study, falling(1, 4), "stopped")
    store_of(study).journal.append(Asked(2, {"x": 0.5, "solver": "sgd"}), Told(2, stopped=0))  # as from a table
    assert "1 of the 2 stopped trials: about 16 steps saved" in sentences.saved(store_of(study).state)[0]
    assert summary.verdict(Model(store_of(study).state), "loss").endswith(
        "needs 6. The 2 stopped trials cannot be checked."
    )
    add(study, falling(0.3, 12))
    assert sentences.saved(store_of(study).state) == []


def test_the_outlook_counts_stopped_trials_as_tries():
    study = new_study()
    for end in 0.9, 0.8, 0.7, 0.6, 0.5, 0.4:
        add(study, falling(end))
    for _ in range(18):
        add(study, falling(2, 4), "stopped")
    assert "The last 12 trials brought under 1%" in frame_of(study, view="Progress").view.remark[1]


def test_an_enqueued_trial_says_who_chose_it():
    study = sweep()
    store_of(study).drop([store_of(study).find(38)])
    study.enqueue({"x": 0.5, "solver": "adam"})
    assert frame_of(study).view.remark[1].startswith("You asked for this trial")
    partial = TrialRecord(
        40, {"x": 0.25, "solver": "adam"}, origin="enqueued", why=Rationale("mean", 0.1, 0.05, 0.15, 0.2)
    )
    assert "You gave some of these values, and the model chose the rest. The mean won" in sentences.why(
        store_of(study).state, partial
    )


def test_the_line_that_a_value_was_read_from_is_shown_once_and_in_the_details():
    study, said = new_study(), []
    for value in 3, 2:
        key = add(study, [value], lines={"loss": f"[/b] val loss: {value}"})
        said.append(summary.line(store_of(study).state, store_of(study).state.trials[key]).splitlines()[1:])
    assert said == [["  loss was read from the line: [/b] val loss: 3"], []]
    assert "loss was read from the line: [/b] val loss: 2" in text_of(frame_of(study, view="Trials"))


def test_a_budget_in_time(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1000.0)
    study, night = new_study(), Budget(UNLIMITED, UNLIMITED, seconds=800, deadline=1600)
    store_of(study).journal.append(night)
    key = add(study, [1], duration=100.0)
    assert "Trials 1 ││ ━━━━━━─" in side(study) and "Time left 10 min 0 s" in side(study, "paused")
    assert summary.line(store_of(study).state, store_of(study).state.trials[key]).startswith("[1] ")
    for total, share, left in (2, 0.5, 100), (100, 0.25, 600):
        store_of(study).journal.append(replace(night, total=total, allowed=total))
        assert (budget.share_spent(store_of(study).state, live=True), budget.time_left(store_of(study).state)) == (
            share,
            left,
        )
    assert not budget.is_finished(store_of(study).state)
    store_of(study).journal.append(replace(night, deadline=999))
    assert budget.is_finished(store_of(study).state) and budget.share_spent(store_of(study).state, live=False) == 1
    store_of(study).journal.append(Stopped("By request.", requested=True))
    assert not budget.is_finished(store_of(study).state) and budget.share_spent(store_of(study).state, live=False) == 0


def test_a_trial_that_outlasts_the_stopped_ones_is_expected_to_run_to_its_end(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1000.0)
    study = new_study()
    add(study, falling(1), duration=100.0)
    for _ in range(9):
        add(study, falling(2, 2), "stopped", duration=10.0)
    store_of(study).journal.append(Started(add(study, [1], "pending"), "runner", 970.0), Budget(13, 13))
    assert budget.time_left(store_of(study).state) == pytest.approx(70 + 2 * 19)


async def test_someone_elses_variables_and_templates_are_shown_before_they_run(tmp_path):
    study = new_study(path=tmp_path / "s")
    store_of(study).journal.append(Command(("true",), str(tmp_path), templates=("app.in",), env={"MODE": "a b"}))
    async with using(study) as user:
        await user.press("space")
        await user.sees("Run this command?", "MODE='a b' true", "filling in app.in")
