"""Home's screen: its keys, and opening the row that the user chooses."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.message import Message

from botui.core.errors import BotuiError
from botui.request.listing import ListedFile
from botui.ui.draw.text import Row, Span, left_and_right, row_width, shorten
from botui.ui.frames.home import COURSE, FIRST_STEPS, NEW, NO_FILES, HomeItem, HomeList, Shortcut
from botui.ui.screens import keys
from botui.ui.screens.home.watcher import FolderWatcher
from botui.ui.screens.keyed import KeyedScreen, ScreenFactory, ShowScreen
from botui.ui.screens.widgets import RowsWidget
from botui.ui.theme import Theme

if TYPE_CHECKING:
    from textual.widgets import Input

    from botui.run.prepare.options import RunOptions

FIRST_LIST_WAIT = 0.1  # seconds that the first picture waits for the files' names, before it does without them
AGE_INTERVAL = 10  # seconds between the redraws that keep the files' ages current
HOME_KEYS = [
    Binding("enter", "open", "Open", key_display="enter", tooltip="Open the selected row"),
    Binding("up", "move(-1)", "Select", key_display="↑↓", tooltip="Select another row"),
    Binding("down", "move(1)"),
    Binding("pageup", "turn_page(-1)"),
    Binding("pagedown", "turn_page(1)"),
    Binding("home", "select(0)"),
    Binding("end", "select_oldest"),
    Binding("tab,shift+tab", "other_box", "Other box", key_display="tab", tooltip="Go to the lessons, or to the files"),
    Binding("L", "new_like", "New like this", tooltip="Start a study that learns from the selected one"),
    Binding("slash", "filter", "Filter", key_display="/", tooltip="List only the names that have some text"),
    Binding("escape", "back", "Back", key_display="esc", tooltip="Go back to the screen before this one"),
]
HELP = """\
Home lists this folder's studies, sweeps and tables, newest first, and follows them as they change. A sweep and its
study share one row. Looking changes no file and runs no command.

- **Progress** is the trials that have ended, out of the budget, or a table's rows.
- **Best result** is the best single feasible result in each objective. If results vary it is partly luck, so open the
  study for its recommendation.
- **not run** is a sweep without a study. Opening it shows its command, and asks.
- **no goal** and **unclear** are tables about which botui has to ask you first.
- **×** is a file that cannot be read, with the reason.

`L` starts a new study like the selected one: with its parameters and goals, and guided by its results.
"""


class HomeScreen(KeyedScreen):
    """Home's screen. It never waits for a file: one thread lists the files, and another opens the chosen one.

    It starts with the row of `selected`, or else on the newest file. With `opening`, it opens that file at once.
    """

    is_home = True
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [*HOME_KEYS, *keys.APP_KEYS]
    DEFAULT_CSS = """
    HomeScreen { background: $background; overflow: hidden; }
    HomeScreen #filter { height: 1; background: $surface; }
    HomeScreen #filter Label { padding: 0 1; color: $secondary; }
    HomeScreen #filter Input { width: 1fr; background: $surface; }
    """

    class FolderChanged(Message):
        """Says that the watcher has a new listing, new summaries or the lessons."""

    def __init__(self, theme: Theme, selected: HomeItem | None = None, opening: str = "") -> None:
        super().__init__(theme)
        self._list = HomeList()
        self._to_select = selected  # selected once it is listed, unless the user has chosen another row by then
        self._first_to_open = opening
        self._opening: threading.Thread | None = None  # the thread whose file the user is waiting for
        self._status = ""
        self._listed: tuple[object, ...] = ()  # the files, the lessons and the filter that the list was made from
        self._header = RowsWidget(theme, "header")
        self._body = RowsWidget(theme, "body")
        self._filter: Input | None = None  # the field, while the list is being narrowed

    def compose(self) -> ComposeResult:
        """Lay out the screen from top to bottom. The footer's keys are added after the first picture."""
        yield self._header
        yield self._body
        yield Horizontal(id="footer")

    @property
    def factory(self) -> ScreenFactory:
        """What makes Home anew with the same row selected."""
        return partial(HomeScreen, selected=self._selected)

    def why_not(self, action: str) -> str:
        """Why the named action cannot act at present, or an empty string if it can."""
        if action == "explain_key" and self._filter:
            return "The key is for the filter."
        if action == "new_like" and not self._selected_results:
            return "First select a study, a table, or a sweep that has been run."
        return "This is Home." if action == "app.home" else ""

    def footer_actions(self) -> list[str]:
        """The footer's actions: opening and finding a row, and then New."""
        return ["open", "filter", "app.new_study", "new_like", "move(-1)", "other_box", "app.course"]

    def help_markdown(self) -> str:
        """The help page's text, on what the columns mean."""
        return HELP

    # Events

    def on_mount(self) -> None:
        """Start to watch the folder, and draw its names."""
        self._watcher = FolderWatcher(lambda: self.post_message(self.FolderChanged()))
        self._watcher.has_listed.wait(FIRST_LIST_WAIT)
        self._redraw()
        self.set_interval(AGE_INTERVAL, self._redraw)
        self.call_after_refresh(self._after_first_picture)

    async def _after_first_picture(self) -> None:
        """Do what the first picture should not wait for: build the footer, read the files, and open any one named."""
        await self.mount_footer()
        self._watcher.begin_reading()
        if self._first_to_open:
            self._open_file(self._first_to_open)

    def on_unmount(self) -> None:
        """Stop watching, and drop whatever is being opened."""
        self._watcher.close()
        self._opening = None

    def on_home_screen_folder_changed(self) -> None:
        """Show the watcher's latest listing and summaries."""
        self._redraw()

    def on_input_changed(self) -> None:
        """Narrow the list by what has been typed."""
        self._redraw()

    def on_input_blurred(self) -> None:
        """Keep the keys in the filter while it is open, also after a click elsewhere."""
        if self._filter:
            self.set_focus(self._filter)

    def on_mouse_scroll_down(self) -> None:
        """Select the next row."""
        self.action_move(1)

    def on_mouse_scroll_up(self) -> None:
        """Select the previous row."""
        self.action_move(-1)

    # Drawing

    @property
    def _selected(self) -> HomeItem:
        return self._list.items[self._list.selected]

    @property
    def _selected_results(self) -> str:
        """The path of the selected row's study or table, or an empty string if it has neither."""
        row = self._selected
        return "" if not isinstance(row, ListedFile) else row.name if row.kind == "table" else row.study

    def _redraw(self) -> None:
        """Draw the screen anew. Only the cells that differ are sent to the terminal."""
        self._update_list()
        self._header.draw_with(self._header_rows)
        self._body.draw_with(self._body_rows)

    def _update_list(self) -> None:
        """Make the list anew if the files, the lessons or the filter have changed, and keep its selection."""
        watcher = self._watcher
        text = self._filter.value.strip().casefold() if self._filter else ""
        if not watcher.has_listed.is_set():
            self._list.show([], [COURSE], self._selected)
            return
        files, lessons = watcher.files, watcher.lessons
        listed, self._listed = self._listed, (text, files, lessons, watcher.problem)
        if listed == self._listed:
            return
        if text:
            files = [file for file in files if text in file.name.casefold()]
        shortcuts = [each for each in (COURSE, *lessons) if text in each.name.casefold()]
        notice = "No file has that in its name." if watcher.files else f"{NO_FILES} {FIRST_STEPS}"
        self._list.notice = watcher.problem or notice
        selected: HomeItem
        if self._to_select:
            selected = self._to_select
        elif not listed:
            being_opened = [file for file in files if file.name == self._first_to_open]
            selected = (being_opened or files)[0] if files else NEW
        elif text and text != listed[0]:
            selected = files[0] if files else shortcuts[0] if shortcuts else NEW
        else:
            selected = self._selected
        self._list.show(files, shortcuts, selected)
        if lessons:  # every row has been listed by now
            self._to_select = None

    def _header_rows(self, width: int, height: int) -> list[Row]:
        """The title with the folder's path, and at the right what is being opened."""
        left = [Span(" botui", "primary", bold=True), Span(" · Home · ", "muted")]
        right = [Span(f" {self._status} " if self._status else " ", "best")]
        left.append(Span(shorten(_folder_name(), width - row_width(left + right)), "muted"))
        return [[span._replace(paper="surface") for span in left_and_right(left, right, width)]]

    def _body_rows(self, width: int, height: int) -> list[Row]:
        """The rows of both boxes. This also tells the watcher which files are in view."""
        rows = self._list.draw(self._watcher.summaries, time.time(), width, height)
        self._watcher.look_at(self._list.files_in_view)
        return rows

    # Selecting

    def action_select(self, index: int) -> None:
        """Select the row with this index, or the nearest that there is."""
        self._to_select = None
        self._list.selected = min(max(index, 0), len(self._list.items) - 1)
        self._redraw()

    def action_move(self, rows: int) -> None:
        """Move the selection down by some rows, or up if they are negative."""
        self.action_select(self._list.selected + rows)

    def action_turn_page(self, direction: int) -> None:
        """Move the selection down (1) or up (−1) by as many files as are in view."""
        self.action_move(direction * self._list.page)

    def action_select_oldest(self) -> None:
        """Select the last file, or from there on, the last lesson."""
        last_file = self._list.file_count
        self.action_select(last_file if self._list.selected < last_file else len(self._list.items))

    def action_other_box(self) -> None:
        """Go from the files to the course, or back."""
        course = self._list.file_count + 1
        self.action_select(course if self._list.selected < course else min(self._list.file_count, 1))

    async def action_filter(self) -> None:
        """Open the field that narrows the list by name, in the footer's place."""
        from textual.widgets import Input, Label

        if not self._filter:
            self._to_select = None
            self._filter = Input(placeholder="Part of a name", select_on_focus=False, compact=True)
            line = Horizontal(Label("Filter"), self._filter, Label("enter opens · esc clears"), id="filter")
            self.footer.display = False
            await self.query_one("#footer").mount(line)
        self.set_focus(self._filter)

    async def action_back(self) -> None:
        """Give up opening a file, or else clear the filter, or else go back to the earlier screen."""
        if self._opening:
            self._set_opening(None, "")
        elif self._filter:
            self._filter = None
            self.set_focus(None)
            self._redraw()
            self.footer.display = True
            await self.query("#filter").remove()
        else:
            await self.run_action("app.back_to_earlier")

    # Opening

    async def action_open(self) -> None:
        """Open the selected row."""
        if self._filter:
            from botui.ui.screens.dialogs import wait_for_earlier_keys

            await wait_for_earlier_keys(self._filter)
            self._redraw()
        await self.action_open_row(self._list.selected)

    async def action_open_row(self, index: int) -> None:
        """Select the row with this index, and open it."""
        self.action_select(index)
        match self._selected:
            case Shortcut(action=action):
                await self.run_action(action)
            case ListedFile(name=name, study=study):
                self._open_file(study or name)

    def action_lesson(self, name: str) -> None:
        """Open the named lesson."""

        def prepare() -> Callable[[], object]:
            from botui.lessons import LESSONS
            from botui.ui.frames.frame import Session
            from botui.ui.screens.lesson import LessonScreen

            lesson = LESSONS[name]
            return self._screen_changer(partial(LessonScreen, Session(name, lesson.begin(), lesson)))

        self._in_background(f"Opening {name}…", prepare)

    def action_new_like(self) -> None:
        """Go to New, filled in from the selected study or table, which is to guide the new study."""
        path = self._selected_results

        def prepare() -> Callable[[], object]:
            from botui.ui.screens.new import NewScreen
            from botui.ui.screens.new.like import draft_like

            return self._screen_changer(partial(NewScreen, draft=draft_like(path)))

        self._in_background(f"Reading {shorten(Path(path).name, 24)}…", prepare)

    def _open_file(self, path: str) -> None:
        """Open a study or a table. A new sweep is asked about first, and a table that raises questions goes to New."""

        def prepare() -> Callable[[], object]:
            from botui.request.tables import needs_answers
            from botui.ui.frames import opening
            from botui.ui.screens.study import StudyScreen

            if sweep := opening.unrun_sweep(path):
                return partial(self._ask_to_run, sweep, opening.describe_sweep(sweep))
            try:
                return self._screen_changer(partial(StudyScreen, opening.open_session(path)))
            except BotuiError:
                if not needs_answers(path):
                    raise
            from botui.ui.screens.new import NewScreen

            return self._screen_changer(partial(NewScreen, table=path))

        self._in_background(f"Opening {shorten(Path(path).name, 24)}…", prepare)

    def _ask_to_run(self, sweep: RunOptions, description: str) -> None:
        """Show a sweep's command, and run it if the user agrees. It runs as shown, whatever becomes of its file."""
        from botui.ui.screens.dialogs import Buttons, Dialog

        buttons: Buttons = {"No": None, "Yes, run it": partial(self._run_sweep, sweep)}
        self.app.push_screen(Dialog("This sweep has not been run. Run this command?", description, buttons))

    def _run_sweep(self, sweep: RunOptions) -> None:
        """Start a sweep's run and show it, once the user has answered any questions about its related studies."""

        def prepare() -> Callable[[], object]:
            from botui.request.changes import with_matches
            from botui.study.related import MatchQuestion
            from botui.ui.frames.opening import notice_of, start_sweep
            from botui.ui.screens.new.related import MatchMenu
            from botui.ui.screens.study import StudyScreen

            def ask(question: MatchQuestion) -> None:
                def take(index: int | None) -> None:
                    if index is not None:
                        self._run_sweep(with_matches(sweep, [menu.answers[index]]))

                self.app.push_screen(menu := MatchMenu(question), take)

            remarks: list[str] = []
            try:
                session = start_sweep(sweep, remarks.extend)
            except MatchQuestion as question:
                return partial(ask, question)
            notice = notice_of(remarks, session)

            def make_screen(theme: Theme) -> KeyedScreen:
                if notice:  # only now, since changing screens clears the notifications
                    self.app.notify(notice, markup=False, timeout=20)
                return StudyScreen(session, theme, trusted=True)

            return self._screen_changer(make_screen)

        self._in_background("Starting the run…", prepare)

    def _screen_changer(self, make_screen: ScreenFactory) -> Callable[[], object]:
        """A function that, when called, asks the application to change to another screen."""
        return partial(self.post_message, ShowScreen(make_screen))

    def _in_background(self, status: str, prepare: Callable[[], Callable[[], object]]) -> None:
        """Call `prepare` on a thread. Then call its result on the UI thread, unless the user has moved on."""

        def work() -> None:
            try:
                outcome: Callable[[], object] | Exception = prepare()
            except Exception as error:
                outcome = error
            self.call_later(finish, outcome)

        def finish(outcome: Callable[[], object] | Exception) -> None:
            if self._opening is not thread:
                return
            self._set_opening(None, "")
            if isinstance(outcome, BotuiError):
                self.show_error(outcome)
            elif isinstance(outcome, Exception):
                raise outcome
            else:
                outcome()

        thread = threading.Thread(target=work, daemon=True)
        self._set_opening(thread, status)
        thread.start()

    def _set_opening(self, thread: threading.Thread | None, status: str) -> None:
        """Note which thread the user is waiting for, if any, and say so in the header."""
        self._opening, self._status = thread, status
        self._redraw()


def _folder_name() -> str:
    """The path of the present folder, with ~ for the user's home, or nothing if the folder has been deleted."""
    try:
        folder = Path.cwd()
    except OSError:
        return ""
    home = os.path.expanduser("~")  # noqa: PTH111  # `Path.home` raises if there is none
    return str("~" / folder.relative_to(home) if folder.is_relative_to(home) else folder)
