"""A frame: everything that the screen shows, worked out from a study off the UI thread."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeAlias

from botui.core.fold import before
from botui.core.space import Params
from botui.core.state import State
from botui.lessons import Lesson
from botui.study import Study
from botui.ui import sidebar
from botui.ui.draw.panel import Panel
from botui.ui.views import VIEWS, trials
from botui.ui.views.scene import Scene, View, ViewState

Activity: TypeAlias = Literal["idle", "running", "paused"]


@dataclass(frozen=True)
class Session:
    """What the screen is about: a lesson, a study in a file, or a table."""

    name: str
    study: Study
    lesson: Lesson | None = None
    among: Sequence[Params] | None = None

    @property
    def first_view_state(self) -> ViewState:
        if not self.lesson:
            return ViewState()
        return ViewState("Map" if len(self.lesson.space) > 1 else "Model", truth=self.lesson.revealed)

    @property
    def views(self) -> list[str]:
        return [name for name in VIEWS if name != "Race" or self.lesson]


@dataclass(frozen=True)
class Frame:
    revision: int
    session: Session
    view_state: ViewState
    state: State  # the present one, even while the view state is on the past
    scene: Scene
    activity: Activity
    view: View
    panels: list[Panel]  # the view's, and a run's output under them
    sections: list[sidebar.Section]


class Framer:
    """Builds frames. It keeps the last, so that a new view state costs no fit, and a clock's tick no chart."""

    def __init__(self) -> None:
        self._last: Frame | None = None

    def build(self, revision: int, session: Session, view_state: ViewState) -> Frame:
        live, state = bool(session.study.runners.live()), session.study.state
        last = self._last
        if last and last.state is state and last.view_state.past == view_state.past and last.scene.live == live:
            scene = last.scene
        else:
            scene, last = _scene(session, state, view_state.past, live), None
        if last and last.view_state == view_state and view_state.view != "Trials":  # which has live output in it
            view = last.view
        else:
            view = VIEWS[view_state.view](scene, view_state)
        output = [trials.output(scene, view_state)] if state.command and view_state.view == "Model" else []
        activity: Activity = "idle" if not live else "paused" if state.paused else "running"
        sections = sidebar.sections(scene, view_state, "idle" if scene.chosen else activity, time.time())
        self._last = Frame(revision, session, view_state, state, scene, activity, view, view.panels + output, sections)
        return self._last


def _scene(session: Session, state: State, past: int | None, live: bool) -> Scene:
    """The present, or the moment just before a trial was proposed."""
    journal = session.study.journal
    history = partial(before, journal.events)
    if past is None or past not in state.trials:
        return Scene(state, history, session.lesson, session.among, journal.path, live=live)
    return Scene(history(past), history, session.lesson, session.among, journal.path, state.trials[past], live)
