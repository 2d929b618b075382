"""The screen of a lesson: stepping, playing, and the controls of the model."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, ClassVar, TypeVar

from msgspec import structs
from textual.binding import Binding, BindingType

from botui.core.errors import BotuiError
from botui.core.strategy import Strategy
from botui.engine import textbook
from botui.lessons import LESSONS, Lesson
from botui.study import Study
from botui.ui import controls
from botui.ui.frame import Frame, Subject
from botui.ui.theme import Look
from botui.ui.views import slices
from botui.ui.views.scene import Sight
from botui.ui.watch import Watch

BEAT = 0.2  # seconds between the steps of Run 5 and of play, so that each can be seen

T = TypeVar("T")


class LessonScreen(Watch):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "step(1)", "Step", tooltip="Sample where the acquisition is highest, and refit"),
        Binding("5", "step(5)", "Run 5", tooltip="Five such steps"),
        Binding("p", "play", "Play", tooltip="Keep stepping, or pause"),
        Binding("r", "reset", "Reset", tooltip="Back to the starting samples"),
        Binding("u", "undo", "Undo", tooltip="Take the last sample back"),
        Binding("t", "truth", "True function", tooltip="Show or hide the function that the model cannot see"),
        Binding("f", "function(1)", "Function", tooltip="The next test function; F goes back"),
        Binding("F", "function(-1)", show=False),
        Binding("a", "acquisition", "Acquisition", tooltip="EI, UCB, probability of improvement or Thompson sampling"),
        Binding("[", "nudge('length_scale', -1)", "Shorter ℓ", tooltip="A shorter length scale"),
        Binding("]", "nudge('length_scale', 1)", "Longer ℓ", tooltip="A longer one"),
        Binding("-", "nudge('', -1)", "Less κ or ξ", tooltip="Explore less: lower κ for UCB, or ξ for EI and PI"),
        Binding("+,=", "nudge('', 1)", "More κ or ξ", key_display="+", tooltip="Explore more"),
        Binding("l", "fit", "Fit ℓ", tooltip="Set ℓ by marginal likelihood"),
        Binding("k", "kernel(1)", "Kernel", tooltip="The RBF kernel, or a rougher Matérn one"),
        Binding("d", "draws", "Draws", tooltip="Show functions drawn from the posterior"),
        Binding("enter", "sample", show=False, tooltip="Sample at the cursor, as a click does"),
    ]

    def __init__(self, subject: Subject, look: Look) -> None:
        super().__init__(subject, look)
        assert subject.lesson
        self.lessons = LESSONS | {subject.name: subject.lesson}
        self.current = subject.name
        self.playing, self.owed = False, 0

    def on_mount(self) -> None:
        self.beat = self.set_interval(BEAT, self._on_beat, pause=True)

    def label(self, binding: Binding) -> str:
        return "Pause" if binding.action == "play" and self.playing else binding.description

    def status(self, frame: Frame) -> str:
        starts = len(frame.subject.lesson.starts) if frame.subject.lesson else 0
        return f"step {max(frame.state.ended - starts, 0)}"

    def refuse(self, error: BotuiError) -> None:
        self._halt()
        super().refuse(error)

    def action_step(self, count: int) -> None:
        self._change(Lesson.step)
        if count > 1:
            self.owed += count - 1
            self.beat.reset()

    def action_play(self) -> None:
        self.playing, self.owed = not self.playing, 0
        self.beat.reset()
        self.redraw_bars()

    def action_reset(self) -> None:
        self._halt()
        self._change(Lesson.reset)

    def action_undo(self) -> None:
        self.playing, self.owed = False, 0
        self._change(Lesson.undo)

    def action_sample(self, place: tuple[float, float] | None = None) -> None:
        self.action_point(place or self.sight.cursor)
        sight = self.sight
        if not sight.cursor:
            self.say("Put the cursor on the chart with ← and →, and Enter samples there.")
        elif sight.past is None:
            self._change(lambda lesson, study: lesson.sample(study, slices.under_cursor(study.state, sight)))

    def action_function(self, direction: int) -> None:
        """Another lesson, from its start, with the same kind of acquisition."""
        self._halt()
        self.current = _turn(self.lessons, self.current, direction)
        lesson, old = self.lessons[self.current], self.worker.subject.lesson
        kept = self.sight.truth and not (old and old.revealed)

        def switch() -> None:
            acquisition = _strategy(self.worker.subject.study).acquisition
            new = replace(lesson, strategy=structs.replace(lesson.strategy, acquisition=acquisition))
            self.worker.subject = Subject(new.name, new.begin(), new)

        self.worker.change(switch)
        view = self.sight.view
        if view in ("Model", "Map"):
            view = "Map" if len(lesson.space) > 1 else "Model"
        self.worker.look(Sight(view, truth=lesson.revealed or kept, draws=self.sight.draws))

    def action_truth(self) -> None:
        self.see(truth=not self.sight.truth)

    def action_draws(self) -> None:
        self.see(draws=not self.sight.draws)

    def action_tune(self, name: str, value: object) -> None:
        self._tune(lambda lesson, study: {name: value})

    def action_slide(self, name: str, share: float) -> None:
        self._tune(lambda lesson, study: {name: controls.sliders(lesson)[name].at(share)})

    def action_nudge(self, name: str, direction: int) -> None:
        def nudged(lesson: Lesson, study: Study) -> dict[str, float]:
            field = name or ("kappa" if _strategy(study).acquisition == "ucb" else "xi")
            return {field: controls.sliders(lesson)[field].nudge(getattr(_strategy(study), field), direction)}

        self._tune(nudged)

    def action_acquisition(self) -> None:
        self._tune(lambda lesson, study: {"acquisition": _turn(controls.ACQUISITIONS, _strategy(study).acquisition, 1)})

    def action_kernel(self, direction: int) -> None:
        self._tune(lambda lesson, study: {"shape": _turn(controls.SHAPES, _strategy(study).shape, direction)})

    def action_fit(self) -> None:
        def fitted(lesson: Lesson, study: Study) -> dict[str, float]:
            if len(study.state.done) < 2:
                raise BotuiError("Fitting ℓ takes two samples or more.")
            stops = controls.sliders(lesson)["length_scale"].stops
            scale = textbook.likeliest_length_scale(study.state, _strategy(study), stops[0], stops[-1])
            return {"length_scale": float(f"{scale:.3g}")}

        self._tune(fitted)

    def _on_beat(self) -> None:
        if not (self.playing or self.owed):
            self.beat.pause()
        elif not self.worker.busy and self.frame and self.frame.state is self.worker.subject.study.state:
            self.owed = max(self.owed - 1, 0)
            self.worker.change(self._bound(Lesson.step), step=True)

    def _halt(self) -> None:
        self.playing, self.owed = False, 0
        self.worker.call_off_steps()

    def _change(self, action: Callable[[Lesson, Study], object]) -> None:
        self.see(past=None)
        self.worker.change(self._bound(action), step=action is Lesson.step)

    def _bound(self, action: Callable[[Lesson, Study], object]) -> Callable[[], object]:
        """The lesson is looked up when the action's turn comes, since an earlier action may replace it."""
        return lambda: self.worker.subject.lesson and action(self.worker.subject.lesson, self.worker.subject.study)

    def _tune(self, changes: Callable[[Lesson, Study], dict[str, Any]]) -> None:
        def tune(lesson: Lesson, study: Study) -> None:
            strategy = structs.replace(_strategy(study), **changes(lesson, study))
            study.journal.append(structs.replace(study.state.definition, strategy=strategy))

        self._change(tune)


def _strategy(study: Study) -> Strategy:
    return study.state.definition.strategy or Strategy()


def _turn(items: Iterable[T], current: T, direction: int) -> T:
    order = list(items)
    return order[(order.index(current) + direction) % len(order)]
