"""The screen of the course: a lesson's screen with a chapter's sentences in place of the tabs and the sidebar."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical

from botui.core.errors import BotuiError
from botui.core.state import State
from botui.lessons import Lesson
from botui.ui.draw.text import Row, Span
from botui.ui.frames.controls import next_stop
from botui.ui.frames.frame import Session
from botui.ui.screens import keys
from botui.ui.screens.course import page
from botui.ui.screens.keyed import ScreenFactory, action_name
from botui.ui.screens.lesson import LessonChange, LessonScreen
from botui.ui.screens.widgets import RowsWidget
from botui.ui.theme import Theme
from botui.ui.views.course import CHAPTERS
from botui.ui.views.course.chapter import DONE, TO_DO, Chapter, attempt_at
from botui.ui.views.course.closing import TICKS_PER_RACE
from botui.ui.views.course.modelling import likeliest_length_scale
from botui.ui.views.course.prose import Prose
from botui.ui.views.shared.view import CENTRE, Point, Remark

COLUMN_FROM = 140, 34  # the screen's width and height from which the text stands in a column beside the charts
PADDED_FROM = 30  # the screen's height from which blank lines surround the text
MAX_TEXT_WIDTH = 110  # cells, beyond which a line is tiring to read
REMARK_CELLS = 4 * 78  # cells kept for the remark under the charts, so that they do not move as it changes
CURSOR_STEP = 0.02  # about one column of a chart on a small screen
WRONG_KEY = "Not that key"  # the heading of the remark after a key that does nothing here
RACE_TICK = 0.2  # seconds between the frames of a race

# The keys of chapters that no lesson has. `CHAPTER_KEYS` adds the lessons' keys that some chapter uses.
OWN_KEYS = [
    Binding("d", "draw_curve", "Draw a curve", tooltip="Draw one more curve from the prior"),
    Binding("space", "measure_again", "Measure again", tooltip="Take every sample again, with fresh noise"),
    Binding("space", "race", "Race", tooltip="Run the next race"),
    Binding("enter", "start_study", "Set up a study", key_display="enter", tooltip="Go on to your own problem"),
]
CHAPTER_ACTIONS = {name for chapter in CHAPTERS for name in chapter.action_names} - {"app.home"}
CHAPTER_KEYS = [
    binding
    for binding in keys.for_samples(*keys.STEP_KEYS, *keys.LESSON_KEYS, *keys.VIEW_KEYS, *OWN_KEYS)
    if action_name(binding) in CHAPTER_ACTIONS and binding.action != "step(5)"
]


@dataclass
class CourseProgress:
    """Where the learner is, and what they have done. It outlives the screen. Chapters go by their index."""

    current: int = 0
    done: set[int] = field(default_factory=set)
    sessions: dict[Chapter, Session] = field(default_factory=dict)

    def session_of(self, chapter: Chapter) -> Session:
        """A chapter's session as the learner left it, or else a new one."""
        if chapter not in self.sessions:
            self.sessions[chapter] = _new_session(chapter)
        return self.sessions[chapter]


class CourseScreen(LessonScreen):
    """The screen on which the learner goes through the chapters, each with only the keys that it needs."""

    BINDINGS: ClassVar[list[BindingType]] = [*keys.COURSE_KEYS, *CHAPTER_KEYS, *keys.APP_KEYS]
    DEFAULT_CSS = """
    CourseScreen #column { width: 60; }
    /* A step repaints most of a chart, and a larger one would send over 20 KB. */
    CourseScreen #body, CourseScreen #panels { align: center middle; }
    CourseScreen #panels { max-width: 120; }
    CourseScreen PanelWidget { max-height: 36; }
    """

    def __init__(self, progress: CourseProgress, theme: Theme) -> None:
        self.progress = progress
        super().__init__(progress.session_of(self.chapter), theme)
        self.worker.view_state = replace(self.view_state, cursor=CENTRE)
        self._header, self._text, self._column, self._task_rows = (
            RowsWidget(theme, name) for name in ("header", "text", "column", "task")
        )

    def compose(self) -> ComposeResult:
        """Lay out the text and the task above and below the charts, and the column that replaces both beside them."""
        yield self._header
        yield self._text
        with Horizontal(id="body"):
            yield self._column
            yield Vertical(*self._panel_widgets, id="panels")
        yield self._task_rows
        yield Horizontal(id="footer")

    @property
    def chapter(self) -> Chapter:
        """The chapter that the learner has turned to, which the frame on show may not have caught up with."""
        return CHAPTERS[self.progress.current]

    @property
    def factory(self) -> ScreenFactory:
        """What makes this screen anew, at the same place in the course."""
        return partial(CourseScreen, self.progress)

    def why_not(self, action: str) -> str:
        """Why the named action cannot act: the chapter has no use for it, or this is the course already."""
        if action in CHAPTER_ACTIONS and action not in self.chapter.action_names:
            return "This chapter has no use for that key. The lessons, on Home, have every control."
        return "This is the course. Press > for the next chapter." if action == "app.course" else ""

    def action_explain_key(self, key: str) -> None:
        """Answer a key that the chapter has no use for by repeating what there is to do."""
        self.flash(WRONG_KEY)

    def footer_actions(self) -> list[str]:
        """The footer's actions: Next chapter, except in the last one, and then the chapter's own keys."""
        onward = [] if self.chapter is CHAPTERS[-1] else ["chapter(1)"]
        return [*onward, *self.chapter.actions, "chapter(-1)", "app.home"]

    def keyless_bindings(self) -> list[Binding]:
        """An action that goes straight to each chapter."""
        return [
            Binding(">", f"go_to_chapter({index})", chapter.title, tooltip=f"Go to chapter {index + 1}")
            for index, chapter in enumerate(CHAPTERS)
        ]

    def help_title(self) -> str:
        """The chapter's title."""
        return self.chapter.title

    def help_markdown(self) -> str:
        """The chapter's sentences, and its detail."""
        return _as_markdown(self.chapter)

    def background_markdown(self) -> str:
        """The earlier chapters' sentences, in which to look up a term."""
        return "\n\n".join(f"## {each.title}\n\n{_as_markdown(each)}" for each in CHAPTERS[: self.progress.current])

    def show_error(self, error: BotuiError) -> None:
        """Show an error in the remark's place, since a notification would cover a chart."""
        self.flash(str(error))

    # Drawing

    def redraw(self) -> None:
        """Draw the frame on show, note whether its chapter has been done, and keep a race going."""
        if self.frame and self.frame.session.chapter:
            if self.frame.view.remark.heading == DONE:
                self.progress.done.add(CHAPTERS.index(self.frame.session.chapter))
            if _is_racing(self.frame.session):
                self.set_timer(RACE_TICK, partial(self._go_on_racing, self.frame.session))
        super().redraw()

    def redraw_bars(self) -> None:
        """Draw the header, the chapter's text, the remark and the footer."""
        if not (self.frame and (chapter := self.frame.session.chapter)):
            return
        current, done = CHAPTERS.index(chapter), self.progress.done
        remark = self.frame.view.remark
        if self._flashed_text:
            remark = (
                Remark(WRONG_KEY, remark.text) if self._flashed_text == WRONG_KEY else Remark("", self._flashed_text)
            )
        elif remark.heading == TO_DO and current in done:
            remark = Remark(f"{DONE}, or try again", remark.text)
        width, height = self.size
        has_column = width >= COLUMN_FROM[0] and height >= COLUMN_FROM[1]
        self._column.display = has_column
        self._text.display = self._task_rows.display = not has_column
        self._header.draw_with(lambda width, _: [page.header(current, done, width)])
        if has_column:
            self._column.draw_with(partial(page.column, current, done, remark))
        else:
            text_width = min(width - 2, MAX_TEXT_WIDTH)
            text, task = Prose(chapter.text).rows(text_width), page.remark_rows(remark, text_width)
            task += [[]] * (min(math.ceil(REMARK_CELLS / text_width), height // 6) - len(task))
            blank: list[Row] = [[]] if height >= PADDED_FROM else []
            _show_rows(self._text, [*blank, *text, *blank][: max(height - 3 - len(task), 0)])  # a tiny screen cuts it
            _show_rows(self._task_rows, [*blank, *task])
        self.update_footer()

    def _show_tabs(self, views: list[str]) -> None:
        """Show no tabs, since a chapter has one view."""
        self.views = []

    # Moving between chapters

    def action_chapter(self, direction: int) -> None:
        """Turn to the next chapter (1) or the previous one (−1). After the last comes the form for a new study."""
        index = self.progress.current + direction
        if index < 0:
            self.flash("This is the first chapter.")
        elif index < len(CHAPTERS):
            self.action_go_to_chapter(index)
        else:
            self.action_start_study()

    def action_go_to_chapter(self, index: int) -> None:
        """Turn to the chapter at this index, as the learner left it."""
        self.progress.current = index
        self._change_session(lambda _: self.progress.session_of(CHAPTERS[index]))
        self.action_place_cursor(CENTRE)

    def action_start_study(self) -> None:
        """Leave the course for the form that starts a study."""
        self.progress.done.add(self.progress.current)
        self.app.call_later(self.app.run_action, "new_study")

    # What a chapter lets the learner do

    def action_press(self, key: str) -> None:
        """Act on a key that has been clicked in a sentence."""
        (binding,) = Binding.make_bindings([Binding(key, "")])  # which gives Textual's name for a character
        self.app.simulate_key(binding.key)

    def action_place_cursor(self, point: Point | None) -> None:
        """Move the cursor, rounded to the two decimal places that the sentences quote. It is never taken off."""
        if point:
            super().action_place_cursor((round(point[0], 2), point[1]))

    def action_click_chart(self, point: Point | None = None) -> None:
        """Move the cursor to a click, and sample there if the chapter takes the learner's samples."""
        self.action_place_cursor(point)
        if not self.why_not("try_setting"):
            self.action_try_setting()

    def action_try_setting(self) -> None:
        """Sample at the cursor."""
        x = self._cursor
        self._sample(lambda lesson, store: lesson.sample(store, {"x": x}))

    def action_move_cursor(self, right: int, up: int = 0) -> None:
        """Move the cursor by one step. It does not wait for a chapter's first frame, so that no key is lost."""
        self.action_place_cursor((min(max(self._cursor + right * CURSOR_STEP, 0.0), 1.0), 0.5))

    def action_step(self, count: int) -> None:
        """Take one sample where the acquisition function is highest."""
        self._sample(Lesson.step)

    def action_reset(self) -> None:
        """Begin the chapter afresh."""
        chapter = self.chapter
        self._change_session(lambda _: _new_session(chapter))

    def action_draw_curve(self) -> None:
        """Draw one more curve from the prior."""
        self._change_session(_with_presses)

    def action_race(self) -> None:
        """Start the next race, or skip to the end of one that is running."""
        self._change_session(
            lambda session: _with_presses(session, -session.presses % TICKS_PER_RACE if _is_racing(session) else 1)
        )

    def action_measure_again(self) -> None:
        """Take every sample again, with other random errors."""
        self._replay(lambda lesson, _: replace(lesson, seed=lesson.seed + 1))

    def action_fit_length_scale(self) -> None:
        """Set ℓ to the value under which the samples are likeliest."""
        self._replay(
            lambda lesson, state: lesson.with_strategy(length_scale=likeliest_length_scale(attempt_at(lesson, state)))
        )

    def action_turn_dial(self, direction: int) -> None:
        """Turn the chapter's dial up (1) or down (−1) by one stop."""
        if not (dial := self.chapter.dial):
            return

        def turned(lesson: Lesson, _: State) -> Lesson:
            value = next_stop(dial.stops, getattr(lesson.strategy, dial.field), direction)
            return lesson.with_strategy(**{dial.field: value})

        self._replay(turned)

    action_length_scale = action_explore = action_noise = action_turn_dial

    @property
    def _cursor(self) -> float:
        """The input at the cursor."""
        return (self.view_state.cursor or CENTRE)[0]

    def _go_on_racing(self, shown: Session) -> None:
        """Move a race on by one tick, unless something else has changed the session that was on show."""
        self._change_session(lambda session: _with_presses(session) if session is shown else session)

    def _sample(self, take_sample: LessonChange) -> None:
        """Queue a change that takes one sample, which is refused once the chapter has had all that it allows."""
        limit = self.chapter.max_steps

        def sampled(session: Session) -> Session:
            assert session.lesson
            if session.lesson.steps_taken(session.store.state) >= limit:
                raise BotuiError(f"You have used all {limit} samples. Press > to go on, or r to start again.")
            take_sample(session.lesson, session.store)
            return session

        self._change_session(sampled)

    def _replay(self, changed: Callable[[Lesson, State], Lesson]) -> None:
        """Queue a change to the lesson, and then run it again from its start for as many steps as it had taken.

        Thus no sample on show was chosen under settings other than those on show.
        """

        def replayed(session: Session) -> Session:
            assert session.lesson
            lesson = changed(session.lesson, session.store.state)
            return replace(session, lesson=lesson, store=lesson.begin(lesson.steps_taken(session.store.state)))

        self._change_session(replayed)

    def _change_session(self, changed: Callable[[Session], Session]) -> None:
        """Queue a change that puts another session in the place of the worker's, and keeps it for the next visit."""

        def change() -> None:
            session = self.worker.session = changed(self.worker.session)
            assert session.chapter
            self.progress.sessions[session.chapter] = session

        self._flashed_text = ""
        self.worker.submit(change)


def _new_session(chapter: Chapter) -> Session:
    """The session of a chapter in which nothing has been done."""
    return Session("course", chapter.lesson.begin(), chapter.lesson, chapter=chapter)


def _with_presses(session: Session, times: int = 1) -> Session:
    """The session with `presses` raised, which draws more curves from the prior, or moves a race on."""
    return replace(session, presses=session.presses + times)


def _is_racing(session: Session) -> bool:
    """Whether a session is of the chapter of races, and part of the way through one."""
    return bool(session.chapter and "race" in session.chapter.actions and session.presses % TICKS_PER_RACE)


def _as_markdown(chapter: Chapter) -> str:
    """A chapter's sentences and its detail, with the terms in bold."""
    return f"{chapter.text}\n\n{chapter.detail}".replace("*", "**").replace("\n", "\n\n")


def _show_rows(widget: RowsWidget, rows: list[Row]) -> None:
    """Give a widget these rows, one cell in from the left, and just the height for them."""
    widget.styles.height = len(rows)
    widget.draw_with(lambda width, height: [[Span(" "), *row] for row in rows])
