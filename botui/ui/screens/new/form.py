"""The widget that shows the fields of one kind of study, and has them checked off the UI thread as they are typed."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path

from textual.app import ComposeResult
from textual.containers import Horizontal, HorizontalGroup, VerticalScroll
from textual.content import Content
from textual.widgets import Button, Static

from botui.core.errors import BotuiError
from botui.core.space.spec import write_list
from botui.core.words import printable
from botui.ui.screens.dialogs import FieldInput, Menu, TickMenu
from botui.ui.screens.fields import CheckedField, FieldForm
from botui.ui.screens.new import by_hand, command, related, table
from botui.ui.screens.new.draft import FieldSpec, FormCheck, typed

COMMAND, TABLE, BY_HAND = "a command", "a table", "results by hand"
KINDS = {COMMAND: command, TABLE: table, BY_HAND: by_hand}  # each has `fields` and `check`
KIND_HINTS = {
    COMMAND: "botui runs your program many times, to find its best settings.",
    TABLE: "botui reads your experiments, and says what to try next.",
    BY_HAND: "botui proposes each experiment, and you type in its result.",
}
BUTTONS = {"start": "Start", "run_once": "Run once", "save": "Save only", "more": "More fields", "back": "Back"}


class NewForm(FieldForm):
    """The fields of one kind of study and their buttons. What is typed for each kind goes into `drafts`."""

    def __init__(self, drafts: dict[str, dict[str, str]]) -> None:
        super().__init__()
        self.kind = [*drafts][-1]
        self.shows_extras = False
        self.shows_gaps = False  # whether a field that is needed says so while it is empty
        self.fields: dict[str, CheckedField] = {}  # by key, from top to bottom
        self.verdict = FormCheck()  # on the draft as it was last checked
        self._drafts = drafts
        self._folder = related.FolderOffers()
        self._specs: dict[str, FieldSpec] = {}
        self._checked: object = None  # the kind and the draft that `verdict` is about
        self._kind_field = CheckedField("Study of", self.kind, options=list(KINDS))
        self._column = VerticalScroll(self._kind_field, can_focus=False, id="fields")
        self._buttons = {name: Button(label, name=name, compact=True) for name, label in BUTTONS.items()}
        self._preview = Static(id="preview", markup=False)
        self._updating, self._checking = asyncio.Lock(), asyncio.Lock()

    @property
    def draft(self) -> dict[str, str]:
        """What has been typed for the kind of study on show, including in fields that have since gone."""
        return self._drafts.setdefault(self.kind, {})

    def compose(self) -> ComposeResult:
        """Lay out the fields, beside them the file that they make, and under them the buttons."""
        yield Horizontal(self._column, self._preview)
        yield HorizontalGroup(*self._buttons.values(), id="buttons")

    async def on_mount(self) -> None:
        """Show the fields, with the focus in the first."""
        await self.update_fields()
        self.focus_field(next(iter(self.fields)))

    async def on_checked_field_edited(self) -> None:
        """Follow what has been typed."""
        await self.update_fields()

    def focus_field(self, key: str) -> None:
        """Put the focus in a field."""
        self.screen.set_focus(self.fields[key].entry)

    @property
    def focused_key(self) -> str:
        """The key of the field that has the focus, or "" if none has."""
        return next((key for key, field in self.fields.items() if field.entry is self.screen.focused), "")

    @property
    def _offers(self) -> list[tuple[str, str]]:
        """The folder's studies and tables that share a parameter with the draft, each as a path and a note."""
        offers = self._folder.sharing(self._parameter_names)
        return [(path, note) for path, note in offers if Path(path) != Path(typed(self.draft, "table"))]

    @property
    def _parameter_names(self) -> list[str]:
        """The names of the draft's parameters, or of its table's inputs."""
        return [*self.verdict.options.change.space, *self.verdict.inputs]

    async def _offer_related(self) -> None:
        """Read any of the folder's files that are still unread, and show the field Like once one of them fits."""
        while self._parameter_names:
            if self._offers and "like" not in self.fields:
                await self.update_fields()
            if not await self._folder.read_one():
                return

    async def fill_in(self, texts: dict[str, str]) -> None:
        """Put texts into some fields, by their keys, whether or not those are on show."""
        self.draft.update(texts)
        for key in texts.keys() & self.fields.keys():
            entry = self.fields[key].entry
            entry.value = texts[key]
            if isinstance(entry, FieldInput):
                entry.cursor_position = len(entry.value)
        await self.update_fields()

    async def update_fields(self) -> None:
        """Take what has been typed into the draft, show the fields that it calls for, and have it checked."""
        async with self._updating:
            self.draft.update({key: field.text for key, field in self.fields.items()})
            if self._kind_field.text != self.kind:
                self.kind = self._kind_field.text
                self._drafts[self.kind] = self._drafts.pop(self.kind, {})
                self.verdict, self.shows_extras, self.shows_gaps = FormCheck(), False, False
                await self._show_fields({})
            specs = KINDS[self.kind].fields(self.draft)
            in_use = {*self.fields, *(key for key, text in self.draft.items() if text)}
            in_use |= {"like"} if self._offers else set()
            in_use |= {"direction2", "metric2"} if in_use & {"direction2", "metric2"} else set()
            await self._show_fields({s.key: s for s in specs if self.shows_extras or s.key in in_use or not s.is_extra})
        self._buttons["run_once"].display = self._buttons["save"].display = self.kind == COMMAND
        self._buttons["more"].display = not self.shows_extras
        self._kind_field.show_note(KIND_HINTS[self.kind])
        self.run_worker(self._check_if_changed)  # type: ignore[arg-type]

    async def checked(self, keys: Callable[[str], bool] = lambda key: True) -> FormCheck:
        """Check the form afresh. If one of the fields that `keys` accepts has a problem, go to it and raise that."""
        self._checked = None  # files may have come or gone
        await self._check_if_changed()
        if faulty := [key for key in self.fields if key in self.verdict.problems and keys(key)]:
            self.shows_gaps = self.shows_gaps or all(map(keys, self.fields))
            self._show_notes(also=faulty[0])
            self.focus_field(faulty[0])
            raise FieldAtFault
        return self.verdict

    async def blame(self, key: str, problem: str) -> None:
        """Go to a field, which may have been hidden, and put under it a problem that the checks could not find."""
        self.shows_extras = self.shows_extras or key not in self.fields
        await self.update_fields()
        await self._check_if_changed()
        self.fields[key].show_note(problem, "problem")
        self.focus_field(key)

    async def action_enter(self) -> None:
        """Handle Enter, which opens the list of a field that is empty, or that may name several files."""
        await self.catch_up()
        if (key := self.focused_key) and self._specs[key].has_list and (key == "like" or not self.fields[key].text):
            await self.choose(key)
        else:
            await super().action_enter()

    async def choose(self, key: str) -> None:
        """Offer the texts that a field may have, such as a table's columns."""
        await self._check_if_changed()
        if key == "like":
            self._tick_related()
            return
        if not (rows := self.verdict.lists.get(key)):
            lack = "This folder has no table; type the path of one." if key == "table" else "Choose the table first."
            self.fields[key].show_note(lack, "problem")
            return

        async def take(index: int | None) -> None:
            if index is not None:
                await self.fill_in({key: rows[index][0]})

        self.focus_field(key)
        self.app.push_screen(Menu(self._specs[key].label, self._specs[key].hint.partition(" Enter")[0], rows), take)

    def _tick_related(self) -> None:
        """Let the user tick the related studies, among those on offer and those that are named already."""
        self.focus_field("like")
        try:
            ticked = related.items(self.draft, "like")
        except BotuiError:  # the field says what is wrong
            return
        if not (rows := dict.fromkeys(ticked, "") | dict(self._offers)):
            self.fields["like"].show_note(related.NO_OFFERS, "problem")
            return

        async def take(_: object) -> None:
            await self.fill_in({"like": write_list(ticked)})

        self.app.push_screen(TickMenu("Like", related.INVITATION, [*rows.items()], ticked), take)

    async def _show_fields(self, specs: dict[str, FieldSpec]) -> None:
        """Remove and add fields, so that these are on show. The others stay as they are, and so does the focus."""
        self._specs = specs
        kept = [key for key in self.fields if key in specs]
        is_in_order = kept == [key for key in specs if key in self.fields]
        gone = [key for key in self.fields if key not in specs or (not is_in_order and key.startswith("{"))]
        pending: list[Awaitable[object]] = [self.fields.pop(key).remove() for key in gone]
        above = self._kind_field
        for key, spec in specs.items():
            if key not in self.fields:
                button = Button("Choose", name=f"choose({key!r})", compact=True) if spec.has_list else None
                if button:
                    button.can_focus = False
                self.fields[key] = CheckedField(
                    spec.label, self.draft.get(key, ""), spec.placeholder, spec.options, button
                )
                self.fields[key].show_note(spec.hint)
                pending.append(self._column.mount(self.fields[key], after=above))
            above = self.fields[key]
        self.fields = {key: self.fields[key] for key in specs}
        for change in pending:
            await change

    async def _check_if_changed(self) -> None:
        """Bring the verdict and the notes up to date. One check runs at a time, on the newest draft."""
        async with self._checking:
            while (asked := (self.kind, dict(self.draft))) != self._checked:
                verdict = await asyncio.to_thread(KINDS[asked[0]].check, asked[1])
                if asked[0] == self.kind:
                    self.verdict, self._checked = verdict, asked
                    self._show_notes()
                    self.run_worker(self._offer_related)  # type: ignore[arg-type]

    def _show_notes(self, also: str = "") -> None:
        """Write the verdict under the fields. An empty field keeps its hint until it is missed, or is named `also`."""
        verdict = self.verdict
        for key, field in self.fields.items():
            spec = self._specs[key]
            if key in verdict.problems and (field.text.strip() or self.shows_gaps or key == also):
                field.show_note(verdict.problems[key], "problem")
            elif key in verdict.understood and key not in verdict.problems:
                field.show_note(verdict.understood[key], "understood")
            else:
                field.show_note(spec.hint)
            if isinstance(field.entry, FieldInput):
                field.entry.placeholder = printable(verdict.placeholders.get(key, spec.placeholder))
        self._preview.set_class(bool(verdict.preview), "-filled")
        if (self._preview.content, self._preview.border_title) != (text := printable(verdict.preview), verdict.path):
            self._preview.border_title = Content(printable(verdict.path))
            self._preview.update(text)


class FieldAtFault(Exception):
    """The form cannot do what was asked, and the field that has the focus says why."""
