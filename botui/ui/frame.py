"""A frame: everything that the screen shows, worked out from a study off the UI thread."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal, TypeAlias

from botui.core.events import Asked
from botui.core.space import Params
from botui.core.state import State, fold
from botui.lessons import Lesson
from botui.study import Study
from botui.ui import sidebar
from botui.ui.draw.panel import Panel
from botui.ui.views import VIEWS, trials
from botui.ui.views.scene import Scene, Sight, View

Activity: TypeAlias = Literal["idle", "running", "paused"]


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
    activity: Activity
    view: View
    panels: list[Panel]  # the view's, and a run's output under them
    sections: list[sidebar.Section]


class Framer:
    """Builds frames. It keeps the last, so that a new sight costs no fit, and a clock's tick no chart."""

    def __init__(self) -> None:
        self._last: Frame | None = None

    def build(self, revision: int, subject: Subject, sight: Sight) -> Frame:
        live, state, last = subject.study.journal.runners(), subject.study.state, self._last
        same = last and last.state is state and last.sight.past == sight.past and last.scene.live == bool(live)
        scene = last.scene if last and same else _scene(subject, state, sight.past, bool(live))
        still = same and last and last.sight == sight and sight.view != "Trials"  # which has live output in it
        view = last.view if last and still else VIEWS[sight.view](scene, sight)
        output = [trials.output(scene, sight)] if state.command and sight.view == "Model" else []
        activity: Activity = "idle" if not live else "paused" if state.paused else "running"
        sections = sidebar.sections(scene, sight, "idle" if scene.chosen else activity, time.time())
        self._last = Frame(revision, subject, sight, state, scene, activity, view, view.panels + output, sections)
        return self._last


def _scene(subject: Subject, state: State, past: int | None, live: bool) -> Scene:
    """The present, or the moment just before a trial was proposed."""
    journal = subject.study.journal
    if past is None or past not in state.trials:
        return Scene(state, subject.lesson, subject.among, journal.path, live=live)
    before = takewhile(lambda event: not (isinstance(event, Asked) and event.id == past), journal.events)
    return Scene(fold(None, before), subject.lesson, subject.among, journal.path, state.trials[past], live)
