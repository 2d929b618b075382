"""The application in Textual's test mode, used as a person uses it: by what is on the screen."""

import asyncio
from contextlib import asynccontextmanager
from functools import partial

from textual import events

from botui.lessons import LESSONS
from botui.ui.app import Botui
from botui.ui.frame import Session
from botui.ui.lesson_screen import LessonScreen
from botui.ui.study_screen import StudyScreen
from tests.stores import store_of


class User:
    def __init__(self, pilot):
        self.pilot, self.app, self.worker = pilot, pilot.app, pilot.app.main.worker

    @property
    def study(self):
        return self.worker.session.store

    @property
    def lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def text(self):
        return " ".join(" ".join(self.lines).split())

    async def until(self, condition):
        for _ in range(3000):
            if condition():
                return
            await asyncio.sleep(0.02)
        raise AssertionError("It never came true:\n" + "\n".join(self.lines))

    async def sees(self, *pieces):
        await self.until(lambda: all(piece in self.text for piece in pieces))

    async def settle(self):
        main = self.app.main
        await self.until(lambda: not self.worker.busy and main.frame and main.frame.revision == self.worker.revision)
        await self.pilot.pause(0.01)

    async def press(self, *keys):
        for key in keys:  # the pilot's own press waits for an idle processor, which takes a second on a busy one
            self.app.post_message(events.Key(key, key if len(key) == 1 else None))
            await self.pilot.pause(0.01)
        await self.settle()

    def find(self, label):
        y = next(y for y, line in enumerate(self.lines) if label in line)
        return self.lines[y].index(label), y

    async def click(self, label, right=0):
        x, y = self.find(label)
        await self.pilot.click(offset=(x + right, y))
        await self.settle()


@asynccontextmanager
async def using(what="peaks", size=(100, 32), **options):
    """A lesson by its name, a Lesson, or a Study."""
    lesson = LESSONS[what] if isinstance(what, str) else what if hasattr(what, "formula") else None
    if lesson:
        screen = partial(LessonScreen, Session(lesson.name, lesson.begin(), lesson))
    else:
        screen = partial(StudyScreen, Session("study", store_of(what)), **options)
    async with Botui(screen).run_test(size=size, notifications=True) as pilot:
        user = User(pilot)
        await user.settle()
        yield user
