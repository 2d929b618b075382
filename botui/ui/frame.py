"""A frame: everything that the screen shows, worked out from a study off the UI thread."""

import time
from dataclasses import dataclass, fields
from functools import partial
from typing import Literal, TypeAlias

from msgspec.structs import replace

from botui.core.state import State, before
from botui.core.trials import TrialRecord
from botui.lessons import Lesson
from botui.study import Store
from botui.ui import sidebar
from botui.ui.batch import Batch
from botui.ui.draw.panel import Panel
from botui.ui.views import VIEWS
from botui.ui.views.scene import Scene, View, ViewState

Activity: TypeAlias = Literal["idle", "running", "paused"]


@dataclass(frozen=True)
class Session:
    """What the screen is about: a lesson, a study in a file, or a table."""

    name: str
    store: Store
    lesson: Lesson | None = None
    batch: Batch | None = None  # of a table

    @property
    def first_view_state(self) -> ViewState:
        if self.lesson:
            return ViewState("Map" if len(self.lesson.space) > 1 else "Model", truth=self.lesson.revealed)
        if self.batch and self.batch.advice:  # only a printout waits for it, and lists it apart from the charts
            return ViewState(self.views[1])
        return ViewState("Curves" if _stops_early(self.store.state) and "Curves" in self.views else self.views[0])

    @property
    def views(self) -> list[str]:
        return views_of(self.store.state, self)


def views_of(state: State, session: Session) -> list[str]:
    has_curves = any(state.has_curve(trial) for trial in state.trials.values() if trial.curve)
    awaits_curves = bool(state.command and state.command.stop_early)
    applies = {
        "Next": bool(session.batch),
        "Front": len(state.outcomes) > 1,
        "Map": len(state.space) > 1,
        "Curves": has_curves or awaits_curves,
        "Race": bool(session.lesson),
    }
    return [name for name in VIEWS if applies.get(name, True)]


def _stops_early(state: State) -> bool:
    return bool(state.stopped_early or (state.command and state.command.stop_early))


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
        return views_of(self.state, self.session)


class Framer:
    """Builds frames, on any thread. A new view state costs no fit, and a clock's tick no chart."""

    def __init__(self) -> None:
        self._kept: tuple[State, int | None, Scene] | None = None  # the last scene, and what it was made from
        self._last: Frame | None = None

    def build(self, revision: int, session: Session, view_state: ViewState) -> Frame:
        live = bool(session.store.runners.live())
        state = session.store.state
        scene = self._scene(session, state, view_state, live)
        last = self._last
        has_moved = {"Trials": True, "Curves": not last or last.state is not state}  # Trials has live output in it
        if last and last.scene is scene and last.view_state == view_state and not has_moved.get(view_state.view):
            view = last.view
        else:
            view = VIEWS[view_state.view](scene, view_state)
        output = []
        if state.command and view_state.view == "Model":
            from botui.ui.views import trials  # it reads runs' logs, which a lesson should not wait for

            output = [trials.output(scene, view_state)]
        activity: Activity = "idle" if not live else "paused" if state.paused else "running"
        sections = sidebar.sections(scene, view_state, view, "idle" if scene.chosen else activity, time.time())
        frame = Frame(revision, session, view_state, state, scene, activity, view, view.panels + output, sections)
        self._last = frame
        return frame

    def _scene(self, session: Session, state: State, view_state: ViewState, live: bool) -> Scene:
        kept, past = self._kept, view_state.past
        if kept and kept[1] == past and kept[2].live == live and _only_curves_grew(kept[0], state):
            scene = kept[2].showing(session.batch, view_state.picked)
        else:
            scene = scene_of(session, state, past, live).showing(session.batch, view_state.picked)
        self._kept = state, past, scene
        return scene


def _only_curves_grew(old: State, new: State) -> bool:
    """Whether nothing has happened but steps of pending trials, which no model looks at."""

    def is_same(one: TrialRecord, other: TrialRecord) -> bool:
        return one is other or (one.state == "pending" and replace(one, steps=other.steps, curve=other.curve) == other)

    return old is new or (
        old.trials.keys() == new.trials.keys()
        and all(map(is_same, old.trials.values(), new.trials.values()))
        and all(getattr(old, each.name) == getattr(new, each.name) for each in fields(old) if each.name != "trials")
    )


def scene_of(session: Session, state: State, past: int | None = None, live: bool = False) -> Scene:
    """The present, or the moment just before a trial was proposed."""
    journal = session.store.journal
    scene = partial(Scene, before=partial(before, journal.events), lesson=session.lesson)
    if past is None or past not in state.trials:
        return scene(state, path=journal.path, live=live, present=lambda: session.store.state)
    return scene(before(journal.events, past), path=journal.path, live=live, chosen=state.trials[past])
