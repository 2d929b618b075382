"""A frame: everything that the screen shows, worked out from a study off the UI thread."""

import time
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeAlias

from botui.core.fold import before
from botui.core.state import State
from botui.engine.problem import Candidates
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
    among: Candidates | None = None

    @property
    def first_view_state(self) -> ViewState:
        if not self.lesson:
            return ViewState(self.views[0])
        return ViewState("Map" if len(self.lesson.space) > 1 else "Model", truth=self.lesson.revealed)

    @property
    def views(self) -> list[str]:
        return views_of(self.study.state, self.lesson)


def views_of(state: State, lesson: Lesson | None) -> list[str]:
    applies = {"Front": len(state.outcomes) > 1, "Race": bool(lesson)}
    return [name for name in VIEWS if applies.get(name, True)]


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

    @property
    def views(self) -> list[str]:
        return views_of(self.state, self.session.lesson)


class Framer:
    """Builds frames, on any thread. A new view state costs no fit, and a clock's tick no chart."""

    def __init__(self) -> None:
        self._kept: tuple[State, int | None, Scene] | None = None  # the last scene, and what it was made from
        self._last: Frame | None = None

    def build(self, revision: int, session: Session, view_state: ViewState) -> Frame:
        live, state = bool(session.study.runners.live()), session.study.state
        scene, last = self._scene(session, state, view_state.past, live), self._last
        if last and last.scene is scene and last.view_state == view_state and view_state.view != "Trials":
            view = last.view  # Trials has live output in it
        else:
            view = VIEWS[view_state.view](scene, view_state)
        output = [trials.output(scene, view_state)] if state.command and view_state.view == "Model" else []
        activity: Activity = "idle" if not live else "paused" if state.paused else "running"
        sections = sidebar.sections(scene, view_state, view, "idle" if scene.chosen else activity, time.time())
        frame = Frame(revision, session, view_state, state, scene, activity, view, view.panels + output, sections)
        self._last = frame
        return frame

    def _scene(self, session: Session, state: State, past: int | None, live: bool) -> Scene:
        kept = self._kept
        if not (kept and kept[0] is state and kept[1] == past and kept[2].live == live):
            kept = self._kept = state, past, scene_of(session, state, past, live)
        return kept[2]


def scene_of(session: Session, state: State, past: int | None = None, live: bool = False) -> Scene:
    """The present, or the moment just before a trial was proposed."""
    journal = session.study.journal
    history = partial(before, journal.events)
    if past is None or past not in state.trials:
        return Scene(state, history, session.lesson, session.among, journal.path, live=live)
    return Scene(history(past), history, session.lesson, session.among, journal.path, state.trials[past], live)
