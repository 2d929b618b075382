"""A lesson's screen, by keyboard and by mouse."""

import asyncio
import threading
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from botui.lessons import LESSONS, Lesson
from botui.ui.screens.keyed import ShowScreen
from tests.ui.driving import using


def strategy(user):
    return user.store.state.definition.strategy


async def test_step_undo_and_reset():
    async with using() as user:
        await user.sees("Samples 3", "Best x 0.150", "Best f(x) 0.331", "Next sample 0.000", "Exploring")
        await user.press(*["space"] * 4)
        await user.sees("step 4", "Samples 7", "Best x 0.668", "Best f(x) 1.141", "Next sample 0.719")
        await user.press("u")
        await user.sees("Samples 6", "Next sample 0.668")
        await user.press("r")
        await user.sees("Samples 3", "step 0")
        await user.press("space")
        await user.press("comma")
        await user.sees("after 3 samples", "Samples 3")


async def test_step_five_draws_each_step():
    async with using() as user:
        seen, redraw = set(), user.app.main.redraw
        user.app.main.redraw = lambda: (seen.add(user.frame.state.ended_count), redraw())
        await user.press("5")
        await user.sees("Samples 8")
        await asyncio.sleep(0.5)
        assert seen >= {4, 5, 6, 7, 8}
        assert len(user.study.trials) == 8


async def test_play_and_pause():
    async with using() as user:
        await user.press("p")
        await user.until(lambda: len(user.study.trials) >= 6 and "Pause" in user.text)
        await user.press("p")
        count = len(user.study.trials)
        await asyncio.sleep(0.5)
        assert len(user.study.trials) == count


@pytest.fixture
def gate(monkeypatch):
    """Holds every step until it is set."""
    opened, step = threading.Event(), Lesson.step
    monkeypatch.setattr(Lesson, "step", lambda lesson, study: (opened.wait(60), step(lesson, study)))
    yield opened
    opened.set()


async def test_keys_stay_live_while_the_engine_works_and_a_held_key_loses_no_step(gate):
    async with using() as user:
        await user.pilot.press(*["space"] * 12, "t")
        await user.sees("True maximum", "Samples 3")
        gate.set()
        await user.sees("Samples 15")


async def test_a_reset_during_step_five_leaves_no_late_result(gate):
    async with using() as user:
        await user.pilot.press("5", "space", "r")
        gate.set()
        await user.settle()
        await asyncio.sleep(0.6)
        assert [trial.params["x"] for trial in user.study.trials] == [0.15, 0.5, 0.85]
        await user.sees("Samples 3")


async def test_the_models_keys():
    async with using() as user:
        before = user.lines[5:20]
        await user.press("right_square_bracket", "plus")
        await user.sees("Explore ξ = 0.02 · Only a gain above 0.02 counts")
        assert (strategy(user).length_scale, strategy(user).xi, strategy(user).kappa) == (0.12, 0.02, 2)
        assert user.lines[5:20] != before
        await user.press("a", "minus", "k", "d", *["left_square_bracket"] * 13)
        assert (strategy(user).length_scale, strategy(user).kappa, strategy(user).kernel) == (0.02, 1.75, "matern52")
        await user.sees("upper confidence bound", "(•) UCB", "─ draws")
        await user.press("l")
        assert strategy(user).length_scale > 0.02
        await user.sees("makes the 3 samples likeliest")
        await user.press("right_parenthesis")
        await user.sees("Noise n = 0.01", "Best measured", "Best estimate")
        await user.press("space")
        await user.sees("Why here")


async def test_every_control_by_mouse():
    async with using() as user:
        await user.click("Step")
        await user.click("Step")
        await user.click("Undo")
        await user.sees("Samples 4")
        await user.click("( ) UCB")
        for label, right in ("Length scale ℓ", 23), ("Explore κ", 0), ("Noise n", 10):
            x, y = user.find(f"│ {label}")
            await user.pilot.click(offset=(x + 2 + right, y + 1))
        await user.click("[ ] True function")
        assert (strategy(user).acquisition, strategy(user).length_scale, strategy(user).kappa) == ("ucb", 0.5, 0)
        assert strategy(user).noise == 0.12
        await user.sees("─ true", "Its maximum is 1.4,")
        await user.click("peaks   ›")
        await user.sees("botui · hill", "Samples 3", "(•) UCB")
        await user.click("Trials")
        await user.click("f(x)")
        await user.sees("f(x) ▾", "Sample 1, counting from 0", "The reason at the time")


async def test_the_first_screen_states_the_problem_and_offers_the_course_and_a_lesson_outlasts_leaving_it():
    async with using(size=(80, 24)) as user:
        await user.sees("Find the top of a hidden curve in few samples", "Length ℓ", "Explore ξ", "Noise n")
        await user.press("f", "space", "right_parenthesis")
        lesson_screen = user.app.main
        await user.click("for a short course")
        await user.until(lambda: user.app.main is not lesson_screen)
        user.app.main.post_message(ShowScreen(lesson_screen.factory))
        await user.sees("‹ hill ›", "Samples 4", "Best measured", "A smooth function needs few samples")


async def test_the_cursor_reads_off_the_model_and_samples():
    async with using() as user:
        await user.press("right", *["right"] * 15)
        await user.sees("At x=0.15: μ = 0.3311, σ = 0.001")
        await user.press(*["right"] * 5, "enter")
        assert user.study.trials[-1].params["x"] == pytest.approx(0.2)
        assert user.study.trials[-1].value == pytest.approx(0.7009, abs=1e-4)
        x, y = user.find(" 0.8 ─")
        await user.pilot.click(offset=(x + 2, y - 3))
        await user.settle()
        assert user.study.trials[-1].params["x"] == pytest.approx(0.8, abs=0.015)


async def test_history_shows_what_was_believed_then():
    async with using() as user:
        await user.press("space")
        then = [line[:90] for line in user.lines[1:-1]]
        await user.press("space", "right_square_bracket", "space")
        await user.press("comma", "comma")
        await user.sees("after 4 samples")
        assert [line[:90] for line in user.lines[1:-1]] == then
        await user.press("full_stop", "full_stop")
        await user.sees("Samples 6", "step 3")


async def test_the_noisy_lesson_starts_from_the_prior():
    async with using("noisy") as user:
        await user.sees("Samples 0", "True minimum -4.210", "at x 3.591", "─ true", "minimize", "is random")
        await user.sees("Gaussian process prior", "Find the bottom of the curve")
        await user.press("space")
        await user.sees("the mean may miss the samples")


async def test_every_lesson_and_view_opens():
    async with using(size=(80, 24)) as user:
        for name in [*LESSONS][1:]:
            await user.press("f", "space")
            await user.sees(f"‹ {name} ›", "step 1")
        await user.press("right")
        await user.sees("‹ g(x) › ← better", "Settings · x=", "Acquisition EHVI")
        await user.press("escape", "F", "space", "t")
        await user.press("right", "right", "enter")
        await user.sees("‹ hartmann ›", "Samples 3", "True maximum 3.322", "[x] True function")
        for title in ("sample by sample", "How much each", "predicted from the others", "of 3"):
            await user.press("v")
            await user.sees(title)


async def test_a_formula_with_a_gap_and_one_far_from_unit_scale():
    async with using(replace(LESSONS["peaks"], formula="1000*log(x - 0.5)")) as user:
        await user.sees("Failed 2", "× failed", "standardised")


async def test_saving_the_screen(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with using() as user:
        await user.press("w")
    (picture,) = tmp_path.glob("*.svg")
    assert "Statistics" in "".join(ElementTree.parse(picture).getroot().itertext())


async def test_every_size_keeps_both_charts_and_the_way_out():
    async with using(size=(40, 10)) as user:
        for size in [(40, 10), (59, 15), (80, 24), (250, 70), (5, 3), (76, 20), (40, 30), (120, 12)]:
            await user.pilot.resize_terminal(*size)
            await user.settle()
            if size[0] >= 40:
                await user.sees("Samples 3", "q Quit", "●", "┊")
                await user.until(lambda: len({line.index("┤", 4) for line in user.lines if "┤" in line[4:10]}) == 1)
