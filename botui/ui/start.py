"""The way in: show a session on the screen if there is a terminal, and otherwise print it once as plain text."""

import gc
import sys
from functools import partial
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # Home should not wait for the engine
    from botui.ui.frames.frame import Session


def start(session: "Session", has_terminal: bool, trusted: bool = False) -> "Session | None":
    """Show a session until the user quits, and return the last one shown. Without a terminal, print it instead.

    `trusted` says that the user has just typed the study's command, so that it may run without a question.
    """
    if not has_terminal:
        from botui.ui.printout import as_text

        sys.stdout.write(as_text(session))
        return session
    gc.disable()  # until the app is up: loading it makes no garbage, and looking for some delays the first chart
    from botui.ui.app import run_app

    if session.lesson:
        from botui.ui.screens.lesson import LessonScreen

        return run_app(partial(LessonScreen, session))
    from botui.ui.screens.study import StudyScreen

    return run_app(partial(StudyScreen, session, trusted=trusted))


def start_course() -> "Session | None":
    """Show the guided course until the user quits, and return the last session shown."""
    gc.disable()
    from botui.ui.app import run_app
    from botui.ui.screens.course import course_screen

    return run_app(course_screen)
