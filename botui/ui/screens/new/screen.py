"""The screen of the form, with what its keys and buttons do."""

import asyncio
import shlex
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Button, Static

from botui.core.errors import BotuiError
from botui.core.goals import WALLTIME
from botui.core.space.spec import write_list
from botui.core.words import printable
from botui.request.changes import with_related_studies
from botui.request.edit import for_form
from botui.request.study import define_study
from botui.request.tables import DEFAULT_BATCH_SIZE, check_matches
from botui.run.metrics.picks import MetricPick
from botui.run.prepare.first_run import FirstRun
from botui.study.related import MatchQuestion
from botui.tables.interpretation import Interpretation
from botui.ui.frames.frame import Session
from botui.ui.frames.opening import notice_of, warnings_to
from botui.ui.screens.keyed import KeyedScreen, ShowScreen
from botui.ui.screens.new import command, related, table
from botui.ui.screens.new.columns import ColumnsDialog
from botui.ui.screens.new.draft import Draft, FormCheck
from botui.ui.screens.new.form import BY_HAND, COMMAND, TABLE, FieldAtFault, NewForm
from botui.ui.screens.new.run_once import RunOnceDialog
from botui.ui.theme import Theme

HELP = """\
Each field says under it how it was understood (→), or what is wrong (!). Tab, Enter and ↑↓ move between the fields.
What you type is kept if you leave and come back.

| A parameter | Is |
| --- | --- |
| `0..0.8` | Any number in the range |
| `1e-5..0.1:log` | The same on a log scale, for a range over several powers of ten |
| `1..8:int`, `30..110:step=5` | A whole number; one of 30, 35, 40 and so on |
| `adam,sgd`, `--fast,""` | One of these options; a flag or nothing |
| `0..0.99 when solver == 'sgd'` | Used only under that condition |

In a **command**, each `{name}` is a parameter, but botui fills in `{trial}`, `{seed}` and `{slot}` itself. For braces
that are to stay, put a space inside them, as in `awk '{ print }'`. A command with a pipe, a variable or a wildcard is
run by a shell. **Run once** tries it, and lists the numbers that it prints. **Start** saves the form as `NAME.toml`,
which `botui run NAME.toml` runs without the screen.

**Like** names earlier studies or tables of a similar job, whose results then guide the search. It appears when this
folder has some that share a parameter with yours. None is used unless you tick it.
"""

# By application, what was typed for each kind of study, with the kind that was last on show at the end.
_drafts: WeakKeyDictionary[App[Any], dict[str, dict[str, str]]] = WeakKeyDictionary()


class NewScreen(KeyedScreen):
    """The form that starts a study. It opens on the `table`, or else on the `draft`, which comes with its kind."""

    HORIZONTAL_BREAKPOINTS: ClassVar = [(0, "-one-column"), (150, "-two-columns")]  # type: ignore[misc]
    VERTICAL_BREAKPOINTS: ClassVar = [(0, "-short"), (40, "-tall")]  # type: ignore[misc]
    AUTO_FOCUS = "FieldInput"
    DEFAULT_CSS = """
    NewScreen {
        background: $background;
        align-horizontal: center;
        & #title { dock: top; height: 1; padding-left: 1; color: $secondary; background: $surface; }
        & NewForm { max-width: 100; padding: 0 1; }
        & #fields { width: 1fr; padding-right: 1; scrollbar-size-vertical: 1; }
        & #fields > :first-child { margin-top: 1; }
        & #buttons { padding-left: 12; }
        & Button { min-width: 8; margin-left: 1; }
        & Button:focus { text-style: bold reverse; }
        & #preview {
            display: none; width: 60; margin-left: 3; padding: 0 1;
            border: round $secondary; color: $secondary; visibility: hidden;
        }
        & #preview.-filled { visibility: visible; }
        &.-tall NewForm { padding: 1; }
        &.-tall CheckedField { margin-bottom: 1; }
        &.-two-columns NewForm { max-width: 163; }
        &.-two-columns #preview { display: block; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "start", "Start", priority=True, tooltip="Save the study, and start on it"),
        Binding("ctrl+r", "run_once", "Run once", priority=True, tooltip="Try the command, and pick its metric"),
        Binding("ctrl+o", "save", "Save only", priority=True, tooltip="Save the sweep's file, and run nothing"),
        Binding("ctrl+n", "more", "More fields", priority=True, tooltip="A second goal, limits, related studies"),
        Binding("escape", "back", "Back", key_display="esc", priority=True, tooltip="Leave; what you typed is kept"),
        Binding("ctrl+p", "app.command_palette", "Commands"),
        Binding("f1", "help", "Help", tooltip="How to fill in the form"),
        Binding("ctrl+q", "quit", "Quit", tooltip="Leave botui"),
    ]

    def __init__(self, theme: Theme, table: str | None = None, draft: tuple[str, dict[str, str]] | None = None) -> None:
        super().__init__(theme)
        self._table, self._draft = table, draft
        self._tried: FirstRun | None = None
        self._is_busy = False

    def compose(self) -> ComposeResult:
        """Lay out the title, the form as it was last left, and the footer."""
        drafts = _drafts.setdefault(self.app, {COMMAND: {}})
        if self._table:
            earlier = drafts.pop(TABLE, {})
            drafts[TABLE] = earlier if earlier.get("table") == self._table else {"table": self._table}
        elif self._draft:
            kind, texts = self._draft
            drafts.pop(kind, None)
            drafts[kind] = texts
        self.form = NewForm(drafts)
        yield Static(Content.assemble(("botui", "bold $primary"), " · New study"), id="title")
        yield self.form
        yield self.footer

    def why_not(self, action: str) -> str:
        """Why the named action cannot act at present, or an empty string if it can."""
        if action in ("run_once", "save") and self.form.kind != COMMAND:
            return "That is only for a study of a command."
        return ""

    def footer_actions(self) -> list[str]:
        """Starting and leaving first."""
        return ["start", "run_once", "back", "more", "save"]

    def help_markdown(self) -> str:
        """How to write a parameter and a command."""
        return HELP

    def on_checked_field_edited(self) -> None:
        """Offer the keys of the kind of study that is on show."""
        self.update_footer()

    async def on_button_pressed(self, event: Button.Pressed) -> None:
        """Run the action that a button is named after."""
        await self.run_action(event.button.name or "")

    # Actions

    def action_explain_key(self, key: str) -> None:
        """Say why a letter does nothing where the focus is, which is on a choice or a button."""
        self.flash("There is nothing to type here. The arrows choose, and Tab goes to the next field.")

    async def action_start(self) -> None:
        """Start the study, or for a table, first review its columns."""
        await self._attempt(self._start)

    async def action_run_once(self) -> None:
        """Run the command once, and fill in the goal that has the focus, or else the first, from its output."""
        await self._attempt(self._run_once)

    async def action_save(self) -> None:
        """Save the sweep without running it, and go Home, where it is listed."""
        await self._attempt(self._save)

    async def action_more(self) -> None:
        """Show the fields that a plain study does without, and go to the second goal."""
        self.form.shows_extras = True
        await self.form.catch_up()
        self.form.focus_field("direction2")

    async def action_choose(self, key: str) -> None:
        """Offer the texts that a field may have."""
        await self.form.choose(key)

    async def action_back(self) -> None:
        """Go back to the screen that led here, or else Home. The draft is kept."""
        if self._is_busy:  # a study that is being started must not be left unseen
            return
        await self.form.catch_up()
        await self.app.run_action("back_to_earlier")
        if self.is_active:
            await self.app.run_action("home")

    async def _attempt(self, work: Callable[[], Awaitable[None]]) -> None:
        """Do some work on the form in the background, once it has every key so far, and show any refusal."""

        async def run() -> None:
            try:
                await work()
            except BotuiError as error:
                self.show_error(error)
            except FieldAtFault:
                pass
            finally:
                self._is_busy = False

        await self.form.catch_up()
        if not self._is_busy:
            self._is_busy = True
            self.run_worker(run())

    async def _checked_with_related(self) -> FormCheck:
        """Check the form, and read its related studies in full. Answers about their names go into Match."""
        while True:
            verdict = await self.form.checked()
            try:
                with warnings_to(lambda _: None):  # they come again when the study is made
                    await asyncio.to_thread(self._read_related, verdict, dict(self.form.draft))
            except MatchQuestion as question:
                menu = related.MatchMenu(question)
                if (index := await self.app.push_screen_wait(menu)) is None:
                    await self.form.blame("like", f"{menu.text} Start asks again.")
                    raise FieldAtFault from None
                answers = [*related.items(self.form.draft, "match"), "=".join(menu.answers[index])]
                await self.form.fill_in({"match": write_list(answers)})
            except BotuiError as error:
                await self.form.blame("like", for_form(error))
                raise FieldAtFault from None
            else:
                return verdict

    def _read_related(self, verdict: FormCheck, draft: Draft) -> None:
        """Read the form's related studies, and raise any question or error about them."""
        if self.form.kind != TABLE:
            with_related_studies(verdict.options, None, verdict.options.change, None)
        elif verdict.options.like:
            check_matches(table.interpret(draft))

    async def _start(self) -> None:
        """Make the study, and show it."""
        verdict = await self._checked_with_related()
        remarks: list[str] = []
        if self.form.kind == TABLE:
            interpretation = await asyncio.to_thread(table.interpret, dict(self.form.draft))
            accepted: Interpretation | None = await self.app.push_screen_wait(
                ColumnsDialog(interpretation, DEFAULT_BATCH_SIZE)
            )
            if not accepted:
                return
            try:
                session = await asyncio.to_thread(table.start, accepted, remarks.extend)
            except BotuiError as error:
                if "--read" not in str(error):
                    raise
                await self.form.blame("read", for_form(error))
                return
        elif self.form.kind == BY_HAND:
            with warnings_to(remarks.extend):
                store = await asyncio.to_thread(define_study, verdict.path, verdict.options, remarks.extend)
            session = Session(verdict.path, store)
            remarks.append(f"Saved as {verdict.path}. Space proposes the first experiment.")
        else:
            self.flash("Starting…")
            session = await asyncio.to_thread(command.start, verdict, remarks.extend, self._tried)
            remarks.append(_saved_sentence(verdict))
        from botui.ui.screens.study import StudyScreen  # slow to import

        self.app.post_message(ShowScreen(partial(StudyScreen, session, trusted=True)))
        self._finish(notice_of(remarks, session))

    async def _save(self) -> None:
        """Write the sweep, and leave the form."""
        verdict = await self._checked_with_related()
        await asyncio.to_thread(command.save, verdict)
        self.app.call_later(self.app.run_action, "home")
        self._finish(printable(_saved_sentence(verdict)))

    def _finish(self, notice: str) -> None:
        """Forget the draft, which has become a file, and have the next screen show a notice."""
        _drafts[self.app] = {kind: {} if kind == self.form.kind else draft for kind, draft in _drafts[self.app].items()}
        if notice:
            self.app.call_later(self.app.notify, notice, markup=False, timeout=12)

    async def _run_once(self) -> None:
        """Show the command's run, and take the number that the user picks as a goal's metric."""
        form = self.form
        suffix = "2" if form.focused_key in ("direction2", "metric2", "pattern2") else ""
        verdict = await form.checked(lambda key: key in ("command", "starts", "timeout") or key.startswith("{"))
        self._tried = command.first_run(verdict)
        metric = form.draft.get(f"metric{suffix}", "").strip()
        pick: MetricPick | None = await self.app.push_screen_wait(RunOnceDialog(self._tried, metric))
        if not pick:
            return
        texts = {f"metric{suffix}": pick.metric, f"pattern{suffix}": pick.pattern}
        if pick.result or (not suffix and form.draft.get("result") == "mean"):
            texts["result"] = pick.result or ""
        if pick.metric == WALLTIME:
            texts[f"direction{suffix}"] = "minimize"
        await form.fill_in(texts)
        form.focus_field(f"{'metric' if form.draft.get(f'direction{suffix}') else 'direction'}{suffix}")


def _saved_sentence(verdict: FormCheck) -> str:
    """Where a sweep has been saved, and the command that runs it."""
    return f"Saved. To run it without the screen:\nbotui run {shlex.quote(verdict.path)} --headless"
