"""A frame: everything that the screen shows, worked out from a study off the UI thread."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from botui.core.events import Asked
from botui.core.space import Params
from botui.core.state import State, fold
from botui.lessons import Lesson
from botui.study import Study
from botui.ui import sidebar
from botui.ui.views import VIEWS
from botui.ui.views.scene import Scene, Sight, View


@dataclass(frozen=True)
class Subject:
    """What the screen is about: a lesson, a study in a file, or a table."""

    name: str
    study: Study
    lesson: Lesson | None = None
    among: Sequence[Params] | None = None

    @property
    def first_sight(self) -> Sight:
        if not self.lesson:
            return Sight()
        return Sight("Map" if len(self.lesson.space) > 1 else "Model", truth=self.lesson.revealed)

    @property
    def views(self) -> list[str]:
        return [name for name in VIEWS if name != "Race" or self.lesson]


@dataclass(frozen=True)
class Frame:
    revision: int
    subject: Subject
    sight: Sight
    state: State  # the present one, even while the sight is on the past
    scene: Scene
    activity: Literal["idle", "running", "paused"]
    view: View
    sections: list[sidebar.Section]


class Framer:
    """Builds frames, and keeps the last scene so that a new sight costs no new fit."""

    def __init__(self) -> None:
        self._made_from: tuple[State, int | None] | None = None
        self._scene: Scene

    def build(self, revision: int, subject: Subject, sight: Sight) -> Frame:
        journal = subject.study.journal
        live, state = bool(journal.runners()), subject.study.state
        past = sight.past if sight.past in state.trials else None
        if not self._made_from or self._made_from[0] is not state or self._made_from[1] != past:
            then, chosen = state, None
            if past is not None:
                events = journal.events
                index = next(i for i, event in enumerate(events) if isinstance(event, Asked) and event.id == past)
                then, chosen = fold(None, events[:index]), state.trials[past]
            self._scene = Scene(then, subject.lesson, subject.among, journal.path, chosen)
            self._made_from = state, past
        paused = state.budget and state.budget.allowed < state.budget.total
        activity: Literal["idle", "running", "paused"] = "idle" if not live else "paused" if paused else "running"
        sections = sidebar.sections(self._scene, sight, activity if past is None else "idle", time.time())
        return Frame(
            revision, subject, sight, state, self._scene, activity, VIEWS[sight.view](self._scene, sight), sections
        )
