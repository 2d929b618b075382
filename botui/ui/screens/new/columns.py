"""The review of a table's columns, as a widget that both the form and `botui suggest` show.

It lists each column with the role that botui has given it, its range and some of its values, and then the limits. The
user corrects them, and settles the columns that botui has a question about. Each correction is a `TableSettings`,
which is applied to the `Interpretation` and checked by building a preview of the campaign from it.
"""

from collections.abc import Callable
from functools import partial
from typing import ClassVar, NamedTuple, TypeAlias

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import HorizontalGroup, VerticalGroup, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Button, DataTable, Input, Static

from botui.core.definition import Change
from botui.core.errors import BotuiError
from botui.core.space.expressions import backticked
from botui.core.space.spec import parse_space, write_parameter
from botui.core.words import printable
from botui.tables.campaign import Campaign, build_campaign, describe_range
from botui.tables.columns import TableColumn
from botui.tables.interpretation import Interpretation
from botui.tables.settings import ColumnKind, TableSettings
from botui.ui.screens.dialogs import DIALOG_CSS, FieldInput, wait_for_earlier_keys

EntryParser: TypeAlias = Callable[[str], TableSettings]  # turns a typed range, formula or limit into a correction

ROW_KEYS = {  # the keys that act on the row under the cursor, which are off while a line is being typed
    "up": "move(-1)",
    "down": "move(1)",
    "home": "move(-1000)",
    "end": "move(1000)",
    "s": "mark('set')",
    "c": "edit_context",
    "m": "mark('measured')",
    "l": "mark('label')",
    "space": "mark_next",
    "r": "edit_range",
    "f": "edit_formula",
    "q": "give_up",
}
ROW_KEYS_HINT = "s set  c context  m measured  l label  r range  f formula  enter ok  esc cancel"
TYPING_KEYS_HINT = "enter keeps it · ctrl+u clears the line · esc goes back"
ROLE_STYLES = {"set": "bold", "?": "bold yellow", "label": "dim"}
ROLE_WIDTH = 8  # cells of the list's column of roles
MAX_VALUES = 8  # distinct values that are listed for each column


class ReviewRow(NamedTuple):
    """One row of the review, which stands for a column of the user's table or for a limit."""

    name: str  # empty for a limit
    role: str  # "set", "context", "measured", "label", "derived", "result", "limit", or "?" for an open question
    detail: str  # its range or formula, or the reason for its role
    values: str = ""


class ReviewTable(DataTable[Text]):
    """The widget that lists the rows of the review."""


class ColumnReview(VerticalGroup):
    """The review. It ends by calling `on_end` with the accepted interpretation, or with None if the user gives up.

    `count` is the number of experiments that are wanted, on which the ranges may depend.
    """

    DEFAULT_CSS = """
    ColumnReview {
        & DataTable { height: auto; max-height: 17; scrollbar-size: 0 1; }
        & DataTable > .datatable--cursor { text-style: bold reverse; }
        & Input { display: none; }
        & #note { height: 3; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        # Priority bindings act before any later key is handed on, so that a burst of typing lands where it is meant to.
        Binding("escape", "leave", priority=True),
        Binding("enter", "accept", priority=True),
        *(Binding(key, action, priority=True) for key, action in ROW_KEYS.items()),
    ]

    def __init__(
        self, interpretation: Interpretation, count: int, on_end: Callable[[Interpretation | None], object]
    ) -> None:
        super().__init__()
        self._on_end = on_end
        self._interpretation = interpretation  # with the user's corrections so far
        self._experiment_count = count
        self._rows: list[ReviewRow] = []
        self._preview: Campaign | None = None
        self._preview_error = ""  # why there is no preview
        self._parse_entry: EntryParser | None = None  # set only while a line is being typed

    def compose(self) -> ComposeResult:
        """Lay out the instruction, the rows, a note on the current row, a hidden line to type in, and the keys."""
        count = len(self._interpretation.table.columns)
        yield Static(f"Check all {count} columns. botui varies only those that are marked as set.")
        yield ReviewTable(cursor_type="row")
        yield Static(id="note", markup=False)
        yield FieldInput()
        yield Static(ROW_KEYS_HINT, id="keys", markup=False)

    def on_mount(self) -> None:
        """Fill in the rows, and start on the first open question."""
        self._rebuild_rows()
        self._go_to_first_question()

    def on_resize(self) -> None:
        """Share the new width among the list's columns."""
        self._draw_rows()

    def on_data_table_row_highlighted(self) -> None:
        """Explain the row that the cursor has moved to, unless the note is a hint for a line that is being typed."""
        if not self._parse_entry:
            self._explain_row()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Whether an action is on. The keys that act on a row are off while a line is typed, so that they reach it."""
        is_row_action = any(call.partition("(")[0] == action for call in ROW_KEYS.values())
        return not (self._parse_entry and is_row_action)

    # The keys on a row

    def action_move(self, rows: int) -> None:
        """Move the cursor down by some rows, or up if `rows` is negative."""
        table = self.query_one(ReviewTable)
        table.move_cursor(row=max(table.cursor_row + rows, 0))

    def action_mark(self, kind: ColumnKind) -> None:
        """Give the current column a role. If that settles a question, go on to the next one."""
        row, interpretation = self._current_row, self._interpretation
        if row.role in ("result", "limit"):
            note = "r edits this limit." if row.role == "limit" else "This is a result, since a goal names it."
            self._show_note(note)
            return
        correction = TableSettings(kinds={row.name: kind})
        if kind == "set" and (link := interpretation.derived.get(row.name)):
            # A derived column is freed by giving it a range. If its formula holds in every row, the columns that it
            # comes from get ranges too, or one of those would be taken as derived in its place.
            always_holds = link.formula and not link.departures and row.name not in interpretation.settings.compute
            for name in [*(link.sources if always_holds else ()), row.name]:
                if name not in interpretation.settings.given_inputs and interpretation.table.column(name).counts:
                    correction = _range_correction(name, interpretation.inferred_spec(name)).applied_to(correction)
        if self._try_correction(lambda: correction) and row.role == "?":
            self._go_to_first_question()

    def action_mark_next(self) -> None:
        """Give the current column the next of the roles set, measured and label."""
        following: dict[str, ColumnKind] = {"set": "measured", "measured": "label"}
        self.action_mark(following.get(self._current_row.role, "set"))

    def action_edit_context(self) -> None:
        """Open the line for typing the current column's value for this round, which makes it a context."""
        row = self._current_row
        if row.role in ("result", "limit"):
            self.action_mark("context")  # which says why not
            return
        latest = next(filter(None, reversed(self._interpretation.table.column(row.name).texts)), "")
        hint = f"You record {row.name}, and do not choose it. What is it for this round?"
        text = self._interpretation.settings.context.get(row.name) or latest
        self._start_typing(text, hint, partial(_context_correction, row.name))

    def action_edit_range(self) -> None:
        """Open the line for typing the current column's range, or the current limit."""
        row = self._current_row
        if row.name in self._interpretation.settings.context:
            self.action_edit_context()
        elif row.role == "limit":
            hint = "Change the limit, or clear the line for none."
            self._start_typing(row.detail, hint, partial(self._limit_correction, row.detail))
        elif row.role != "result":
            space = self._preview.store.state.space if self._preview else {}
            if row.name in space:
                text = write_parameter(space[row.name])
            else:
                text = (
                    self._interpretation.inferred_spec(row.name)
                    if self._interpretation.table.column(row.name).counts
                    else ""
                )
            hint = f"What may {row.name} be? Write a range as 30..110 or 30..110:step=5, and options as a,b,c."
            self._start_typing(text, hint, partial(_range_correction, row.name))

    def action_edit_formula(self) -> None:
        """Open the line for typing the formula that gives the current column."""
        row = self._current_row
        if row.role != "limit":
            link = self._interpretation.derived.get(row.name)
            text = self._interpretation.settings.compute.get(row.name, link.text if link else "")
            hint = f"How is {row.name} worked out? Write a formula such as a + b, or lookup(solvent)."
            self._start_typing(text, hint, lambda formula: TableSettings(compute={row.name: formula.strip()}))

    def action_give_up(self) -> None:
        """End the review without accepting anything."""
        self._on_end(None)

    # The keys that also act while a line is being typed

    async def action_accept(self) -> None:
        """Handle Enter, which keeps the typed line, or accepts the whole review if nothing is left to settle."""
        if self._parse_entry:
            await self._submit_entry(self._parse_entry)
        elif self._go_to_first_question():
            self._explain_row("First settle this one. ")
        elif not self._interpretation.inputs:
            self._show_note("Mark at least one column as set, with s.")
        else:
            self._on_end(self._interpretation.accepted())

    def action_leave(self) -> None:
        """Handle Escape, which leaves the line that is being typed, or else the review."""
        if self._parse_entry:
            self._stop_typing()
        else:
            self._on_end(None)

    def _start_typing(self, text: str, hint: str, parse: EntryParser) -> None:
        """Open the line with this text in it and a hint above it. Enter will pass what it then holds to `parse`."""
        self._parse_entry = parse
        entry = self.query_one(Input)
        entry.display = True
        entry.value = text
        entry.cursor_position = len(text)
        self.screen.set_focus(entry)
        self._show_note(hint)
        self.query_one("#keys", Static).update(TYPING_KEYS_HINT)

    async def _submit_entry(self, parse: EntryParser) -> None:
        """Apply the typed line and close it. If it is at fault, it stays open under a note that says why."""
        entry = self.query_one(Input)
        await wait_for_earlier_keys(entry)
        if self._try_correction(partial(parse, entry.value)):
            self._stop_typing()
            self._go_to_first_question()

    def _stop_typing(self) -> None:
        """Hide the line for typing, and give the keys back to the rows."""
        self._parse_entry = None
        self.query_one(Input).display = False
        self.screen.set_focus(self.query_one(ReviewTable))
        self.query_one("#keys", Static).update(ROW_KEYS_HINT)
        self._explain_row()

    # Corrections

    def _try_correction(self, make_correction: Callable[[], TableSettings]) -> bool:
        """Apply a correction to the interpretation, and return whether it was kept.

        It is refused, with a note that says why, if it raises an error, or if it was typed and spoils the preview.
        """
        old_interpretation, had_preview = self._interpretation, bool(self._preview)
        try:
            self._interpretation = old_interpretation.corrected_by(make_correction())
            self._rebuild_rows()
            if self._parse_entry and had_preview and not self._preview:
                raise BotuiError(self._preview_error)
        except BotuiError as error:
            self._interpretation = old_interpretation
            self._rebuild_rows()
            self._show_note(str(error))
        return self._interpretation is not old_interpretation

    def _limit_correction(self, old_limit: str, text: str) -> TableSettings:
        """The correction that replaces one limit by the typed text, or removes it if the text is empty.

        A mixture's total that botui only proposed would be proposed again if it were removed. So it is declined by a
        limit on the same columns that always holds.
        """
        totals = {total.text: total.names for total in self._preview.mixture_constraints} if self._preview else {}
        new_limit = text.strip()
        if not new_limit and old_limit in totals:
            parts = (column.name for column in self._interpretation.table.columns if column.name in totals[old_limit])
            new_limit = " + ".join(map(backticked, parts)) + " >= 0"
        others = (limit for limit in self._interpretation.settings.constraints if limit != old_limit)
        return TableSettings(Change(where=tuple(filter(None, (*others, new_limit)))), drops_constraints=True)

    # The rows

    @property
    def _current_row(self) -> ReviewRow:
        """The row under the cursor."""
        return self._rows[self.query_one(ReviewTable).cursor_row]

    def _rebuild_rows(self) -> None:
        """Build the preview and the rows from the interpretation as it now is, and draw them."""
        try:
            self._preview = build_campaign(self._interpretation, 0, self._experiment_count, is_preview=True)
            self._preview_error = ""
        except BotuiError as error:
            self._preview = None
            self._preview_error = str(error)
        totals = [total.text for total in self._preview.mixture_constraints] if self._preview else []
        self._rows = [self._row_for(column) for column in self._interpretation.table.columns]
        self._rows += [ReviewRow("", "limit", limit) for limit in (*self._interpretation.settings.constraints, *totals)]
        self._draw_rows()

    def _row_for(self, column: TableColumn) -> ReviewRow:
        """The row of the review that describes a column of the user's table."""
        interpretation, name = self._interpretation, column.name
        values = ", ".join([*column.counts][:MAX_VALUES])
        if question := interpretation.questions.get(name):
            return ReviewRow(name, "?", question, values)
        if name not in interpretation.roles:
            formulas = interpretation.settings.compute
            return ReviewRow(name, "result", f"= {formulas[name]}" if name in formulas else "", values)
        if link := interpretation.derived.get(name):
            return ReviewRow(name, "derived", f"= {link.text}", values)
        kind, reason = interpretation.roles[name]
        detail = describe_range(self._preview, name) if kind == "set" and self._preview else reason
        if kind == "context":
            detail = f"is {interpretation.settings.context[name]} for this round"
        return ReviewRow(name, str(kind), detail, values)

    def _draw_rows(self) -> None:
        """Fill the list with the rows, keeping its cursor where it was."""
        table = self.query_one(ReviewTable)
        cursor_row = table.cursor_row
        table.clear(columns=True)
        for heading, width in _column_widths(self._rows, self.size.width).items():
            table.add_column(heading, width=width)
        for row in self._rows:
            style = ROLE_STYLES.get(row.role, "")
            table.add_row(*(Text(printable(cell), style, no_wrap=True, overflow="ellipsis") for cell in row))
        table.move_cursor(row=cursor_row)
        if not self._parse_entry:
            self._explain_row()

    def _explain_row(self, opening: str = "") -> None:
        """Say in the note, after an opening, what the row under the cursor is and what can be done about it."""
        if not self._rows:
            return
        row = self._current_row
        has_formula = row.name in self._interpretation.derived
        answers = "f fills it in so, s varies it on its own, l leaves it out." if has_formula else "Press s, c, m or l."
        advice = {
            "?": "Press c to give its value." if row.name in self._interpretation.settings.context else answers,
            "set": "If you cannot choose it, press c. If you measure it, press m, and l if it is a label.",
            "context": "Suggestions are for that value, and learn from all rows. c changes it.",
            "derived": "It is filled in. f changes the formula, and s varies it on its own.",
            "limit": "Suggestions keep to it. r changes or removes it.",
        }.get(row.role, "")
        separator = (
            " " if row.detail.startswith(("= ", "is ", "may ", "was ")) else ": "
        )  # those continue from the name
        subject = separator.join(filter(None, (row.name, row.detail[:160] or row.role)))
        self._show_note(f"{opening}{subject}. {advice} {'' if row.role == '?' else self._preview_error}")

    def _show_note(self, text: str) -> None:
        """Replace the note under the list with this text."""
        self.query_one("#note", Static).update(printable(text))

    def _go_to_first_question(self) -> bool:
        """Move the cursor to the first column that is still in question, and return whether there is one."""
        indices = [index for index, row in enumerate(self._rows) if row.role == "?"]
        if indices:
            self.query_one(ReviewTable).move_cursor(row=indices[0])
        return bool(indices)


class ColumnsDialog(ModalScreen[Interpretation | None]):
    """The review in a box over the form, with buttons for those of its keys that end it or give a role."""

    CSS_PATH = DIALOG_CSS
    AUTO_FOCUS = "DataTable"
    CSS = """
    ColumnsDialog {
        & > VerticalScroll#box { width: 140; padding: 0 1; }
        & ColumnReview DataTable { max-height: 50vh; margin: 1 0; scrollbar-size: 1 1; }
        & #keys { color: $secondary; }
        & HorizontalGroup { align-horizontal: right; }
        & Button { margin-left: 1; min-width: 7; }
    }
    """
    BUTTONS: ClassVar = {
        "Set": "mark('set')",
        "Context": "edit_context",
        "Measured": "mark('measured')",
        "Label": "mark('label')",
        "Range": "edit_range",
        "Formula": "edit_formula",
        "Accept": "accept",
        "Cancel": "leave",
    }

    def __init__(self, interpretation: Interpretation, count: int) -> None:
        super().__init__()
        self._table_path = interpretation.table.path
        self._review = ColumnReview(interpretation, count, self.dismiss)

    def compose(self) -> ComposeResult:
        """Lay out the review above the buttons, which leave the focus with it."""
        buttons = [Button(label, name=action, compact=True) for label, action in self.BUTTONS.items()]
        for button in buttons:
            button.can_focus = False
        with VerticalScroll(can_focus=False, id="box") as box:
            box.border_title = Content(printable(self._table_path))
            yield self._review
            yield HorizontalGroup(*buttons)

    async def on_button_pressed(self, event: Button.Pressed) -> None:
        """Do what the button's key does."""
        await self._review.run_action(event.button.name or "")


def _range_correction(name: str, text: str) -> TableSettings:
    """The correction that makes a column one to be set, within a range that is written as for `-p`."""
    (parameter,) = parse_space([f"{name.replace('=', ' ')}={text}"]).values()  # an = in the name would end it
    return TableSettings(Change({name: parameter}), {name: "set"})


def _context_correction(name: str, text: str) -> TableSettings:
    """The correction that makes a column a context, with a typed value for this round."""
    return TableSettings(kinds={name: "context"}, context={name: text.strip()})


def _column_widths(rows: list[ReviewRow], screen_width: int) -> dict[str, int]:
    """The width of each of the list's four columns, by its heading. The values get the room that the others leave."""
    room = max(screen_width - ROLE_WIDTH - 9, 30)  # the gaps between the columns take the rest
    name_width = min(max((Text(row.name).cell_len for row in rows), default=0), room // 3)
    detail_width = min((room - name_width) * 3 // 5, max((len(row.detail) for row in rows), default=0) + 2)
    widths = {"column": max(name_width, 6), "role": ROLE_WIDTH, "range, formula or reason": max(detail_width, 24)}
    widths["values"] = max(room + ROLE_WIDTH - sum(widths.values()), 6)
    return widths
