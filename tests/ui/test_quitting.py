"""Quitting while a screen is still being built."""

import asyncio

import pytest
from textual.widget import MountError
from textual.widgets import Markdown

from botui.ui.app import Botui
from botui.ui.screens.home import HomeScreen
from botui.ui.screens.new.form import NewForm
from tests.ui.driving import User, showing


@pytest.mark.parametrize(
    ("key", "widget", "method"), [("N", NewForm, "update_fields"), ("question_mark", Markdown, "update")]
)
async def test_quitting_while_widgets_are_added_is_no_crash(key, widget, method, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    add_widgets = getattr(widget, method)

    def quit_first(self, *args):
        self.app.exit()
        return add_widgets(self, *args)

    async def press(pilot):
        User(pilot).type_at_once(key)

    monkeypatch.setattr(widget, method, quit_first)
    app = Botui(HomeScreen)
    await asyncio.wait_for(app.run_async(headless=True, auto_pilot=press), 60)
    assert app.return_code == 0


async def test_a_widget_that_cannot_be_added_before_quitting_is_a_crash(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(MountError):
        async with showing(HomeScreen) as user:
            user.app.call_later(Markdown().mount, Markdown())
            await user.pilot.pause()
