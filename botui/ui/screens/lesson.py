"""The screen of a lesson: stepping, playing, sampling by hand, and the controls of the model."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, NamedTuple, TypeAlias

from msgspec import structs
from textual.app import ComposeResult
from textual.binding import BindingType

from botui.core.errors import BotuiError
from botui.core.state import State
from botui.core.strategy import AcquisitionName, Strategy
from botui.lessons import LESSONS, Lesson, strategy_of, textbook_policy
from botui.study import Store
from botui.study.analysis import Model
from botui.ui.frames import controls, lesson_remarks
from botui.ui.frames.frame import Frame, Session
from botui.ui.screens import keys
from botui.ui.screens.navigation import NavigableScreen, cycle
from botui.ui.screens.widgets import RowsWidget
from botui.ui.theme import Theme
from botui.ui.views import first_view_of_lesson
from botui.ui.views.shared.scene import Scene, ViewState
from botui.ui.views.shared.slices import Slice
from botui.ui.views.shared.view import Point, Remark

STEP_INTERVAL = 0.2  # seconds between the steps of Step 5 and of Play, so that each can be seen

LessonChange: TypeAlias = Callable[[Lesson, Store], object]


class _ControlRemark(NamedTuple):
    """What the last change of a control did. It stands in for the view's remark until anything else changes."""

    remark: Remark
    state: State
    view_state: ViewState


class LessonScreen(NavigableScreen):
    """The screen on which a lesson is stepped through, and its kernel and acquisition function are changed.

    Every change is a function of the lesson and its store, which the worker runs in turn. So a key that is pressed
    while a step is being worked out acts on the state after that step.
    """

    BINDINGS: ClassVar[list[BindingType]] = [*keys.for_samples(*keys.STEP_KEYS, *keys.LESSON_KEYS, *keys.SESSION_KEYS)]
    DEFAULT_CSS = """
    LessonScreen #problem { height: 1; }
    LessonScreen.-tiny #problem { display: none; }
    """

    def __init__(self, session: Session, theme: Theme) -> None:
        super().__init__(session, theme)
        assert session.lesson
        self._lessons = LESSONS | {session.name: session.lesson}  # the user's own formula joins the built-in lessons
        self._lesson_name = session.name  # the latest that was chosen, to which the worker may have yet to change
        self._is_playing = False
        self._steps_to_go = 0  # what is left of a Step 5
        self._control_remark: _ControlRemark | None = None
        self._problem_line = RowsWidget(theme, "problem")

    def compose(self) -> ComposeResult:
        """Lay out the screen, with the line that states the problem under its header."""
        widgets = iter(super().compose())
        yield next(widgets)
        yield self._problem_line
        yield from widgets

    def on_mount(self) -> None:
        """Set up the timer that paces Step 5 and Play."""
        self._step_timer = self.set_interval(STEP_INTERVAL, self._take_timed_step, pause=True)

    def why_not(self, action: str) -> str:
        """Why the named action cannot act. Play and Pause share a key, so only one of them can."""
        if action in ("play", "pause") and self._is_playing != (action == "pause"):
            return "The lesson is playing already." if self._is_playing else "The lesson is not playing."
        if self._lessons[self._lesson_name].second_formula:
            if action in ("next_acquisition", "explore"):
                return "Two objectives go by the expected hypervolume improvement, which has nothing to set."
            if action == "next_outcome" and self.view_spec.slice_axes == 1:
                return "Both objectives are on show."
        return super().why_not(action)

    def footer_actions(self) -> list[str]:
        """The footer's actions: Step, View, New study and Home, then the view's own, and then Play and Lesson."""
        first = ["step(1)", "next_view(1)", "app.new_study", "app.home"]
        return [*first, *self.view_actions(), "play", "pause", "next_lesson(1)"]

    def button_actions(self) -> list[str]:
        """The actions that take samples, or take them back."""
        return ["step(1)", "step(5)", "play", "pause", "undo", "reset"]

    def status_text(self, frame: Frame) -> str:
        """How many samples have been taken since the lesson's starting ones, as in "step 4"."""
        assert frame.session.lesson
        return f"step {frame.session.lesson.steps_taken(frame.state)}"

    def remark_for(self, frame: Frame) -> Remark:
        """What the last change of a control did, if nothing has changed since, or else the view's remark."""
        latest = self._control_remark
        if latest and latest.state is frame.state and latest.view_state == frame.view_state:
            return latest.remark
        return super().remark_for(frame)

    def redraw_bars(self) -> None:
        """Draw everything but the panels, the line that states the problem included."""
        super().redraw_bars()
        if frame := self.frame:
            row = partial(lesson_remarks.problem_row, frame.scene, frame.view_state.shows_truth)
            self._problem_line.draw_with(lambda width, _: [row(width)])

    def show_error(self, error: BotuiError) -> None:
        """Stop stepping, and tell the user what went wrong."""
        self._cancel_all_steps()
        super().show_error(error)

    # Taking samples

    def action_step(self, count: int) -> None:
        """Take one step at once, and the rest of `count` at the timer's pace."""
        self._submit(Lesson.step, is_step=True)
        if count > 1:
            self._steps_to_go += count - 1
            self._step_timer.reset()

    def action_play(self) -> None:
        """Keep taking steps until paused."""
        self._is_playing = True
        self._steps_to_go = 0
        self._step_timer.reset()
        self.redraw_bars()

    def action_pause(self) -> None:
        """Stop taking steps."""
        self._stop_timed_steps()
        self.redraw_bars()

    def action_undo(self) -> None:
        """Take the last sample back."""
        self._stop_timed_steps()
        self._submit(Lesson.undo)

    def action_reset(self) -> None:
        """Go back to the lesson's starting samples."""
        self._cancel_all_steps()
        self._submit(Lesson.reset)

    def action_try_setting(self) -> None:
        """Sample the function at the cursor."""
        self.action_click_chart()

    def action_click_chart(self, point: Point | None = None) -> None:
        """Sample the function at a clicked point, or without one at the cursor. On the front, a click only selects.

        In a scene of the past, it only moves the cursor.
        """
        if self._shows_front:
            super().action_click_chart(point)
            return
        self.action_place_cursor(point or self.view_state.cursor)
        view_state, dimensions = self.view_state, max(self.view_spec.slice_axes, 1)

        def sample(lesson: Lesson, store: Store) -> None:
            lesson.sample(store, Slice(self.session.scene(store.state), view_state, dimensions).cursor_params)

        if not view_state.cursor:
            self.flash("Put the cursor on the chart with ← and →, and Enter samples there.")
        elif view_state.before_trial is None:
            self._submit(sample)

    def _take_timed_step(self) -> None:
        """Take the next step of Step 5 or Play, once the last is on the screen. Pause the timer if none is wanted."""
        if not (self._is_playing or self._steps_to_go):
            self._step_timer.pause()
        elif not self.worker.is_busy and self.frame and self.frame.state is self.session.store.state:
            self._steps_to_go = max(self._steps_to_go - 1, 0)
            self.worker.submit(partial(self._apply, Lesson.step), is_step=True)

    def _stop_timed_steps(self) -> None:
        """End Play, or what is left of a Step 5. Steps that are already queued still happen."""
        self._is_playing = False
        self._steps_to_go = 0

    def _cancel_all_steps(self) -> None:
        """End Play or Step 5, and drop the queued steps that have not begun."""
        self._stop_timed_steps()
        self.worker.cancel_steps()

    # The function

    def action_next_lesson(self, direction: int) -> None:
        """Start the next lesson (1) or the previous one (−1), with the same kind of acquisition function."""
        self._cancel_all_steps()
        self._lesson_name = cycle(self._lessons, self._lesson_name, direction)
        lesson, old_lesson = self._lessons[self._lesson_name], self.session.lesson
        user_showed_truth = self.view_state.shows_truth and not (old_lesson and old_lesson.revealed)

        def begin_lesson() -> None:
            new = lesson.with_strategy(acquisition=strategy_of(self.session.store.state).acquisition)
            self.worker.session = Session(new.name, new.begin(), new)

        self.worker.submit(begin_lesson)
        may_not_suit = self.view_spec.slice_axes or self._shows_front  # lessons differ in their inputs and objectives
        view_state = ViewState(
            view=first_view_of_lesson(lesson) if may_not_suit else self.view_state.view,
            shows_truth=lesson.revealed or user_showed_truth,
            shows_draws=self.view_state.shows_draws,
        )
        self.worker.set_view_state(view_state)

    def action_toggle_truth(self) -> None:
        """Show or hide the true function."""
        self.change_view_state(shows_truth=not self.view_state.shows_truth)
        self._explain(partial(lesson_remarks.truth_remark, is_shown=self.view_state.shows_truth))

    def action_toggle_draws(self) -> None:
        """Show or hide some functions drawn from the posterior."""
        self.change_view_state(shows_draws=not self.view_state.shows_draws)
        self._explain(partial(lesson_remarks.draws_remark, is_shown=self.view_state.shows_draws))

    @property
    def _shows_front(self) -> bool:
        """Whether the chosen view plots the Pareto front."""
        return "along_front" in self.view_spec.actions

    # The model and the acquisition function

    def action_set_acquisition(self, name: AcquisitionName) -> None:
        """Use the named acquisition function."""
        self._set_control(lambda lesson, state: ("acquisition", name))

    def action_next_acquisition(self, direction: int = 1) -> None:
        """Use the next of the acquisition functions (1), or the previous one (−1)."""
        labels = controls.ACQUISITION_LABELS
        self._set_control(lambda _, state: ("acquisition", cycle(labels, strategy_of(state).acquisition, direction)))

    def action_next_kernel(self, direction: int) -> None:
        """Use the next kernel (1) or the previous one (−1)."""
        labels = controls.KERNEL_LABELS
        self._set_control(lambda _, state: ("kernel", cycle(labels, strategy_of(state).kernel, direction)))

    def action_slide(self, field: str, share: float) -> None:
        """Set a field of the strategy to the stop at this share of its slider's track."""

        def slid(lesson: Lesson, state: State) -> tuple[str, float] | None:
            """The field and the stop, unless the slider stands there already, as it often does during a drag."""
            stop = controls.sliders(lesson)[field].stop_at(share)
            return None if stop == getattr(strategy_of(state), field) else (field, stop)

        self._set_control(slid)

    def action_length_scale(self, direction: int) -> None:
        """Make the length scale ℓ one stop longer (1) or shorter (−1)."""
        self._move_slider(lambda strategy: "length_scale", direction)

    def action_explore(self, direction: int) -> None:
        """Raise (1) or lower (−1) by one stop the acquisition function's own weight on exploring, which is κ or ξ."""
        self._move_slider(controls.exploration_field, direction)

    def action_noise(self, direction: int) -> None:
        """Raise (1) or lower (−1) the noise by one stop, on the samples so far and on those to come."""
        self._move_slider(lambda strategy: "noise", direction)

    def action_fit_length_scale(self) -> None:
        """Set ℓ to the value, within its slider's range, that has the highest marginal likelihood."""

        def fitted(lesson: Lesson, state: State) -> tuple[str, float]:
            """The strategy's new length scale, fitted to the samples and rounded to three digits."""
            if len(state.done) < 2:
                raise BotuiError("Fitting ℓ takes two samples or more.")
            stops = controls.sliders(lesson)["length_scale"].stops
            length_scale = textbook_policy(Model(state)).likeliest_length_scale(stops[0], stops[-1])
            return "length_scale", float(f"{length_scale:.3g}")

        self._set_control(fitted, is_fitted=True)

    def _move_slider(self, field_of: Callable[[Strategy], str], direction: int) -> None:
        """Move a slider by one stop. `field_of` names its field, from the strategy as it is when the move is made."""

        def moved(lesson: Lesson, state: State) -> tuple[str, float]:
            """The strategy's field and its value one stop further on."""
            strategy = strategy_of(state)
            field = field_of(strategy)
            return field, controls.next_stop(controls.sliders(lesson)[field].stops, getattr(strategy, field), direction)

        self._set_control(moved)

    def _set_control(self, choose: Callable[[Lesson, State], tuple[str, Any] | None], is_fitted: bool = False) -> None:
        """Queue a change to the strategy, and say what it did. In its turn, `choose` gives the field and its value."""
        view_state = replace(self.view_state, before_trial=None)

        def change(lesson: Lesson, store: Store) -> None:
            session, before = self.session, store.state
            if choice := choose(lesson, before):
                field, value = choice
                lesson.set_strategy(store, structs.replace(strategy_of(before), **{field: value}))
                remark = lesson_remarks.control_remark(
                    field, session.scene(before), session.scene(store.state), is_fitted
                )
                self._control_remark = _ControlRemark(remark, store.state, view_state)

        self._submit(change)

    def _explain(self, remark_on: Callable[[Scene], Remark]) -> None:
        """Queue the working out of a remark on a change of the view state."""
        view_state = self.view_state

        def explain(lesson: Lesson, store: Store) -> None:
            scene = self.session.scene(store.state, view_state.before_trial)
            self._control_remark = _ControlRemark(remark_on(scene), store.state, view_state)

        self.worker.submit(partial(self._apply, explain))

    def _submit(self, change: LessonChange, is_step: bool = False) -> None:
        """Return to the present, and queue a change to the lesson."""
        self.change_view_state(before_trial=None)
        self.worker.submit(partial(self._apply, change), is_step)

    def _apply(self, change: LessonChange) -> None:
        """Make a change, on the worker's thread. The lesson is looked up only now: an earlier change may replace it."""
        session = self.session
        if session.lesson:
            change(session.lesson, session.store)
