"""The way in: show a session on the screen if there is a terminal, and otherwise print it once as plain text."""

import gc
import sys
from dataclasses import replace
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

        if session.batch:  # the screen works the batch out in the background, but a printout needs it first
            session = replace(session, batch=session.batch.proposed)
        sys.stdout.write(as_text(session))
        return session
    gc.disable()  # until the app is up: loading it makes no garbage, and looking for some delays the first chart
    from botui.ui.app import run_app

    if session.lesson:
        from botui.ui.screens.lesson import LessonScreen

        return run_app(partial(LessonScreen, session))
    from botui.ui.screens.study import StudyScreen

    return run_app(partial(StudyScreen, session, trusted=trusted))


def start_home(has_terminal: bool, opening: str = "") -> "Session | None":
    """Show Home until the user quits, and return the last session shown. Without a terminal, print its list instead.

    With `opening`, Home begins by opening that file.
    """
    if not has_terminal:
        from botui.ui.printout import home_as_text

        sys.stdout.write(home_as_text())
        return None
    gc.disable()
    from botui.ui.app import run_app
    from botui.ui.screens.home import HomeScreen

    return run_app(partial(HomeScreen, opening=opening))


def start_course() -> "Session | None":
    """Show the guided course until the user quits, and return the last session shown."""
    gc.disable()
    from botui.ui.app import run_app
    from botui.ui.screens.course import course_screen

    return run_app(course_screen)
