"""The screen of a lesson: stepping, playing, and the controls of the model."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, ClassVar, TypeVar

from msgspec import structs
from textual.binding import BindingType

from botui.core.errors import BotuiError
from botui.core.strategy import Strategy
from botui.lessons import LESSONS, Lesson, textbook
from botui.study import Store
from botui.study.analysis import Model
from botui.ui import controls, keys
from botui.ui.frame import Frame, Session, scene_of
from botui.ui.theme import Theme
from botui.ui.viewer import Viewer
from botui.ui.views import slices
from botui.ui.views.scene import ViewState

BEAT = 0.2  # seconds between the steps of Run 5 and of play, so that each can be seen

T = TypeVar("T")


class LessonScreen(Viewer):
    BINDINGS: ClassVar[list[BindingType]] = keys.LESSON

    def __init__(self, session: Session, theme: Theme) -> None:
        super().__init__(session, theme)
        assert session.lesson
        self.lessons = LESSONS | {session.name: session.lesson}
        self.current = session.name
        self.playing, self.owed = False, 0

    def on_mount(self) -> None:
        self.beat = self.set_interval(BEAT, self._on_beat, pause=True)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in ("play", "pause"):
            return self.playing == (action == "pause")
        has_two_curves = bool(self.lessons[self.current].second)
        view = self.view_state.view
        if has_two_curves and (action in ("acquisition", "explore") or (action, view) == ("outcome", "Model")):
            return False
        return super().check_action(action, parameters)

    def status(self, frame: Frame) -> str:
        starts = len(frame.session.lesson.starts) if frame.session.lesson else 0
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
        self.playing, self.owed = True, 0
        self.beat.reset()
        self.redraw_bars()

    def action_pause(self) -> None:
        self.playing, self.owed = False, 0
        self.redraw_bars()

    def action_reset(self) -> None:
        self._halt()
        self._change(Lesson.reset)

    def action_undo(self) -> None:
        self.playing, self.owed = False, 0
        self._change(Lesson.undo)

    def action_sample(self, place: tuple[float, float] | None = None) -> None:
        if self.view_state.view == "Front":
            super().action_sample(place)
            return
        self.action_point(place or self.view_state.cursor)
        view_state = self.view_state

        def sample(lesson: Lesson, store: Store) -> None:
            lesson.sample(store, slices.Slice(scene_of(self.worker.session, store.state), view_state).pointed)

        if not view_state.cursor:
            self.say("Put the cursor on the chart with ← and →, and Enter samples there.")
        elif view_state.past is None:
            self._change(sample)

    def action_function(self, direction: int) -> None:
        """Another lesson, from its start, with the same kind of acquisition."""
        self._halt()
        self.current = _turn(self.lessons, self.current, direction)
        lesson = self.lessons[self.current]
        old = self.worker.session.lesson
        kept = self.view_state.truth and not (old and old.revealed)

        def switch() -> None:
            acquisition = _strategy(self.worker.session.store).acquisition
            new = replace(lesson, strategy=structs.replace(lesson.strategy, acquisition=acquisition))
            self.worker.session = Session(new.name, new.begin(), new)

        self.worker.change(switch)
        view = self.view_state.view
        if view in ("Front", "Model", "Map"):
            view = "Map" if len(lesson.space) > 1 else "Model"
        self.worker.show(ViewState(view, truth=lesson.revealed or kept, draws=self.view_state.draws))

    def action_truth(self) -> None:
        self.see(truth=not self.view_state.truth)

    def action_draws(self) -> None:
        self.see(draws=not self.view_state.draws)

    def action_tune(self, name: str, value: object) -> None:
        self._tune(lambda lesson, store: {name: value})

    def action_slide(self, name: str, share: float) -> None:
        self._tune(lambda lesson, store: {name: controls.sliders(lesson)[name].at(share)})

    def action_length_scale(self, direction: int) -> None:
        self._tune(lambda lesson, store: _nudged(lesson, _strategy(store), "length_scale", direction))

    def action_explore(self, direction: int) -> None:
        def nudged(lesson: Lesson, store: Store) -> dict[str, float]:
            strategy = _strategy(store)
            return _nudged(lesson, strategy, controls.exploration(strategy), direction)

        self._tune(nudged)

    def action_acquisition(self) -> None:
        self._tune(lambda lesson, store: {"acquisition": _turn(controls.ACQUISITIONS, _strategy(store).acquisition, 1)})

    def action_kernel(self, direction: int) -> None:
        self._tune(lambda lesson, store: {"kernel": _turn(controls.KERNELS, _strategy(store).kernel, direction)})

    def action_fit(self) -> None:
        def fitted(lesson: Lesson, store: Store) -> dict[str, float]:
            if len(store.state.done) < 2:
                raise BotuiError("Fitting ℓ takes two samples or more.")
            stops = controls.sliders(lesson)["length_scale"].stops
            scale = textbook(Model(store.state)).likeliest_length_scale(stops[0], stops[-1])
            return {"length_scale": float(f"{scale:.3g}")}

        self._tune(fitted)

    def _on_beat(self) -> None:
        if not (self.playing or self.owed):
            self.beat.pause()
        elif not self.worker.busy and self.frame and self.frame.state is self.worker.session.store.state:
            self.owed = max(self.owed - 1, 0)
            self.worker.change(self._bound(Lesson.step), step=True)

    def _halt(self) -> None:
        self.playing, self.owed = False, 0
        self.worker.call_off_steps()

    def _change(self, action: Callable[[Lesson, Store], object]) -> None:
        self.see(past=None)
        self.worker.change(self._bound(action), step=action is Lesson.step)

    def _bound(self, action: Callable[[Lesson, Store], object]) -> Callable[[], object]:
        """The lesson is looked up when the action's turn comes, since an earlier action may replace it."""
        return lambda: self.worker.session.lesson and action(self.worker.session.lesson, self.worker.session.store)

    def _tune(self, changes: Callable[[Lesson, Store], dict[str, Any]]) -> None:
        def tune(lesson: Lesson, store: Store) -> None:
            store.use(structs.replace(_strategy(store), **changes(lesson, store)))

        self._change(tune)


def _strategy(store: Store) -> Strategy:
    return store.state.definition.strategy or Strategy()


def _nudged(lesson: Lesson, strategy: Strategy, field: str, direction: int) -> dict[str, float]:
    return {field: controls.sliders(lesson)[field].nudge(getattr(strategy, field), direction)}


def _turn(items: Iterable[T], current: T, direction: int) -> T:
    order = list(items)
    return order[(order.index(current) + direction) % len(order)]
