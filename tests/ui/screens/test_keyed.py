"""Finding things: the footer, the command palette, the help page, and keys that say why they cannot act."""

import asyncio

import pytest
from textual.binding import Binding

from botui.ui import terminal
from botui.ui.help import view_markdown
from botui.ui.screens import keys
from botui.ui.screens.keyed import action_name
from botui.ui.screens.lesson import LessonScreen
from botui.ui.screens.study import StudyScreen
from botui.ui.views import VIEWS
from tests.ui.driving import using


@pytest.mark.parametrize("screen", [LessonScreen, StudyScreen])
def test_every_key_has_its_action(screen):
    names = {action_name(binding) for binding in screen.BINDINGS if not binding.action.startswith("app.")}
    assert len(names) > 20
    assert [name for name in names if not hasattr(screen, f"action_{name}")] == []


def test_no_key_of_a_lesson_means_something_else_in_a_study():
    lesson, study = (
        {each.key for each in Binding.make_bindings(table)} for table in (keys.LESSON_KEYS, keys.STUDY_KEYS)
    )
    assert lesson and study and not lesson & study


def test_every_view_has_its_help():
    assert all(len(view_markdown(view).split()) > 10 and "\n# " not in view_markdown(view) for view in VIEWS)


async def test_the_footer_has_whole_labels_and_a_key_that_cannot_act_says_why():
    async with using("peaks", (62, 20)) as user:
        await user.sees("q Quit")
        assert user.lines[-1].split("  ")[:2] == [" space Step", "v View"]
        assert user.lines[-1].rstrip().endswith(": Commands  ? Help  q Quit") and "…" not in user.lines[-1]
        for key, reason in {"s": "acts in Trials", "x": "only one parameter", "E": "only in a study"}.items():
            await user.press(key)
            await user.sees(reason)
        await user.click("space Step")
        await user.until(lambda: user.store.state.ended_count == 4)


async def test_the_palette_lists_actions_with_their_keys_and_takes_a_burst_of_typing():
    async with using("peaks", (80, 24)) as user:
        await user.press("colon")
        await user.sees("space Step One more sample", "t True function")
        await user.press("escape")
        user.type_at_once("colon", *"race", "enter")  # as keys of the lesson, these would reset it and change the theme
        await user.until(lambda: user.app.main.view_state.view == "Race")
        assert user.store.state.ended_count == 3 and user.app.main.theme.palette.name == "dark"


async def test_help_starts_with_the_view_and_ends_with_the_method_in_the_present_numbers():
    async with using("peaks", (80, 24)) as user:
        await user.press("question_mark")
        await user.sees("Help · Model", "is the mean", "space One more sample")
        assert "Gaussian process" not in user.text
        assert "the best is y\\* = 0.331" in user.app.screen.page.background
        await user.press("escape", "v", "question_mark")
        await user.sees("Help · Progress")
        assert "Read off" not in user.text


def test_greek_letters_get_their_names_on_a_plain_terminal(monkeypatch):
    assert terminal.spelled_out("μ + κσ, ξ") == "μ + κσ, ξ"
    monkeypatch.setenv("TERM", "linux")
    assert terminal.spelled_out("μ + κσ, ξ, 2σ") == "mu + kappa sigma, xi, 2 sigma"


@pytest.mark.parametrize("turns", [3, 4, 5, 6])
async def test_quitting_while_a_screen_opens_raises_nothing(turns):
    async with using("peaks") as user:
        user.app._go_to(user.app.main.factory)
        for _ in range(turns):
            await asyncio.sleep(0)
        user.app.exit()
