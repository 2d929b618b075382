"""The review of a table's columns, in place on the terminal: each with its role, its range and some of its values."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import ClassVar, NamedTuple

import click
from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import DataTable, Input, Static

from botui.core.definition import Change
from botui.core.errors import BotuiError
from botui.core.space.expressions import in_formula
from botui.core.space.spec import parse_space, write_parameter
from botui.core.words import printable
from botui.tables.campaign import Campaign, campaign, range_of
from botui.tables.columns import TableColumn
from botui.tables.roles import Survey
from botui.tables.settings import ColumnKind, TableSettings

KEYS = "s set · m measured · l label · r range · f formula · enter accepts · esc cancels"
ON_A_ROW = {
    "up": "move(-1)",
    "down": "move(1)",
    "home": "move(-1000)",
    "end": "move(1000)",
    "s": "mark('set')",
    "m": "mark('measured')",
    "l": "mark('label')",
    "space": "mark_next",
    "r": "edit_range",
    "f": "edit_formula",
    "q": "give_up",
}
MAX_VALUES = 8
ROLE_WIDTH = 8


class Line(NamedTuple):
    """One row of the review: a column of the table, or a limit."""

    name: str
    role: str
    detail: str
    values: str = ""


class Lines(DataTable[Text]):
    """The rows of the review."""


class Review(App[Survey]):
    """Ends with the survey as the user has accepted it, or with None if they give up."""

    ENABLE_COMMAND_PALETTE = False
    INLINE_PADDING = 0
    AUTO_FOCUS = "Lines"
    CSS = """
    Screen:inline { height: auto; border: none; }
    Lines { height: auto; max-height: 17; scrollbar-size: 0 1; }
    Lines > .datatable--cursor { text-style: bold reverse; }
    Input { display: none; }
    #note { height: 3; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        # These act before any later key is handed on, so that a burst of typing lands where it is meant to.
        Binding("escape", "leave", priority=True),
        Binding("ctrl+c", "quit", priority=True),
        Binding("enter", "accept", priority=True),
        Binding("ctrl+u", "clear", priority=True),
        *(Binding(key, action, priority=True) for key, action in ON_A_ROW.items()),
    ]

    def __init__(self, found: Survey, count: int) -> None:
        """`count` is the number of experiments that are wanted, on which the ranges may depend."""
        super().__init__()
        self.found, self.count = found, count
        self.lines: list[Line] = []
        self._preview: Campaign | None = None
        self._obstacle = ""  # why there is no preview
        self._said: Callable[[str], TableSettings] | None = None  # what the text that is being typed will say

    def compose(self) -> ComposeResult:
        yield Static(
            f"Check all {len(self.found.table.columns)} columns. botui varies only those that are marked as set."
        )
        yield Lines(cursor_type="row")
        yield Static(id="note", markup=False)
        yield Input(compact=True, select_on_focus=False)
        yield Static(KEYS, id="keys", markup=False)

    def on_mount(self) -> None:
        self._work_out()
        self._go_to_a_question()

    def on_resize(self) -> None:
        self._draw()

    def on_data_table_row_highlighted(self) -> None:
        if not self._said:
            self._explain()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not (self._said and any(each.startswith(action) for each in ON_A_ROW.values()))

    def action_move(self, rows: int) -> None:
        table = self.query_one(Lines)
        table.move_cursor(row=max(table.cursor_row + rows, 0))

    def action_clear(self) -> None:
        entry = self.query_one(Input)
        entry.call_later(entry.clear)  # in its turn, after the keys before it

    def action_give_up(self) -> None:
        self.exit()

    def action_mark(self, kind: ColumnKind) -> None:
        line, found = self._line, self.found
        if line.role in ("result", "limit"):
            self._note("r edits this limit." if line.role == "limit" else "The options of your call name the results.")
            return
        said = TableSettings(kinds={line.name: kind})
        if kind == "set" and (link := found.links.get(line.name)):
            # To vary only the derived column of a sound formula would have another of its columns derived.
            is_sound = link.formula and not link.departures and line.name not in found.settings.compute
            for name in [*(link.leaders if is_sound else ()), line.name]:
                if name not in found.settings.given and found.table.column(name).counts:
                    said = self._range(name, found.spec_of(name)).after(said)
        if self._say(lambda: said) and line.role == "?":
            self._go_to_a_question()

    def action_mark_next(self) -> None:
        following: dict[str, ColumnKind] = {"set": "measured", "measured": "label"}
        self.action_mark(following.get(self._line.role, "set"))

    def action_edit_range(self) -> None:
        line, space = self._line, self._preview.store.state.space if self._preview else {}
        if line.role == "limit":
            self._edit(
                line.detail, "Change the limit, or clear the line for none.", lambda text: self._limit(line, text)
            )
        elif line.role != "result":
            if line.name in space:
                text = write_parameter(space[line.name])
            else:
                text = self.found.spec_of(line.name) if self.found.table.column(line.name).counts else ""
            hint = f"What may {line.name} be? Write a range as 30..110 or 30..110:step=5, and options as a,b,c."
            self._edit(text, hint, lambda text: self._range(line.name, text))

    def action_edit_formula(self) -> None:
        if (line := self._line).role != "limit":
            link = self.found.links.get(line.name)
            text = self.found.settings.compute.get(line.name, link.text if link else "")
            hint = f"How is {line.name} worked out? Write a formula such as a + b, or lookup(solvent)."
            self._edit(text, hint, lambda text: TableSettings(compute={line.name: text.strip()}))

    async def _submit(self, said: Callable[[str], TableSettings]) -> None:
        entry, taken_in = self.query_one(Input), asyncio.Event()
        if entry.call_later(taken_in.set):  # the keys before this one
            await taken_in.wait()
        if self._say(partial(said, entry.value)):
            self.action_leave()
            self._go_to_a_question()

    def action_leave(self) -> None:
        """Leave the line that is being typed, or else the review."""
        if not self._said:
            self.exit()
        self._said = None
        self.query_one(Input).display = False
        self.set_focus(self.query_one(Lines))
        self.query_one("#keys", Static).update(KEYS)
        self._explain()

    async def action_accept(self) -> None:
        if self._said:
            await self._submit(self._said)
        elif self._go_to_a_question():
            self._explain("First settle this one. ")
        elif not self.found.inputs:
            self._note("Mark at least one column as set, with s.")
        else:
            self.exit(self.found.accepted())

    @property
    def _line(self) -> Line:
        return self.lines[self.query_one(Lines).cursor_row]

    def _range(self, name: str, text: str) -> TableSettings:
        (parameter,) = parse_space([f"{name.replace('=', ' ')}={text}"]).values()
        return TableSettings(Change({name: parameter}), {name: "set"})

    def _limit(self, line: Line, text: str) -> TableSettings:
        """The limits with this one changed. A total that was only proposed is declined by a limit that always holds."""
        totals = {each.text: each.names for each in self._preview.totals} if self._preview else {}
        parts = (in_formula(each.name) for each in self.found.table.columns if each.name in totals.get(line.detail, ()))
        new = text.strip() or (" + ".join(parts) + " >= 0" if line.detail in totals else "")
        others = (each for each in self.found.settings.limits if each != line.detail)
        return TableSettings(Change(where=tuple(filter(None, (*others, new)))), lifts_limits=True)

    def _edit(self, text: str, hint: str, said: Callable[[str], TableSettings]) -> None:
        self._said, entry = said, self.query_one(Input)
        entry.display, entry.value, entry.cursor_position = True, text, len(text)
        self.set_focus(entry)
        self._note(hint)
        self.query_one("#keys", Static).update("enter keeps it · ctrl+u clears the line · esc goes back")

    def _say(self, said: Callable[[], TableSettings]) -> bool:
        """Take the user's word. If it is at fault, or is typed text that spoils the preview, say why instead."""
        before, had_preview = self.found, bool(self._preview)
        try:
            self.found = before.after(said())
            self._work_out()
            if self._said and had_preview and not self._preview:
                raise BotuiError(self._obstacle)
        except BotuiError as error:
            self.found = before
            self._work_out()
            self._note(str(error))
        return self.found is not before

    def _work_out(self) -> None:
        try:
            self._preview, self._obstacle = campaign(self.found, 0, self.count, is_preview=True), ""
        except BotuiError as error:
            self._preview, self._obstacle = None, str(error)
        limits = [*self.found.settings.limits, *(each.text for each in (self._preview.totals if self._preview else ()))]
        self.lines = [*map(self._line_of, self.found.table.columns), *(Line("", "limit", text) for text in limits)]
        self._draw()

    def _line_of(self, column: TableColumn) -> Line:
        found, name = self.found, column.name
        values = ", ".join([*column.counts][:MAX_VALUES])
        line = Line(
            name, "result", f"= {found.settings.compute[name]}" if name in found.settings.compute else "", values
        )
        if why := found.questions.get(name):
            return line._replace(role="?", detail=why)
        if name not in found.roles:
            return line
        if link := found.links.get(name):
            return line._replace(role="derived", detail=f"= {link.text}")
        kind, why = found.roles[name]
        return line._replace(
            role=str(kind), detail=range_of(self._preview, name) if kind == "set" and self._preview else why
        )

    def _draw(self) -> None:
        table = self.query_one(Lines)
        row = table.cursor_row
        room = max(self.size.width - ROLE_WIDTH - 9, 30)
        name_width = min(max((Text(line.name).cell_len for line in self.lines), default=0), room // 3)
        detail_width = min((room - name_width) * 3 // 5, max((len(line.detail) for line in self.lines), default=0) + 2)
        widths = {"column": max(name_width, 6), "role": ROLE_WIDTH, "range, formula or reason": max(detail_width, 24)}
        widths["values"] = max(room + ROLE_WIDTH - sum(widths.values()), 6)
        table.clear(columns=True)
        for heading, width in widths.items():
            table.add_column(heading, width=width)
        for line in self.lines:
            style = {"set": "bold", "?": "bold yellow", "label": "dim"}.get(line.role, "")
            table.add_row(*(Text(printable(cell), style, no_wrap=True, overflow="ellipsis") for cell in line))
        table.move_cursor(row=row)
        if not self._said:
            self._explain()

    def _explain(self, opening: str = "") -> None:
        """Say in full what the row under the cursor is, and what can be done about it."""
        if not self.lines:
            return
        line = self._line
        is_link = line.name in self.found.links
        advice = {
            "?": "f fills it in so, s varies it on its own, l leaves it out." if is_link else "Press s, m or l.",
            "set": "If you only measure or record it, press m or l.",
            "derived": "It is filled in. f changes the formula, and s varies it on its own.",
            "limit": "Suggestions keep to it. r changes or removes it.",
        }.get(line.role, "")
        joint = " " if line.detail.startswith(("= ", "is ", "may ")) else ": "
        subject = joint.join(filter(None, (line.name, line.detail[:160] or line.role)))
        self._note(f"{opening}{subject}. {advice} {'' if line.role == '?' else self._obstacle}")

    def _note(self, text: str) -> None:
        self.query_one("#note", Static).update(printable(text))

    def _go_to_a_question(self) -> bool:
        rows = [row for row, line in enumerate(self.lines) if line.role == "?"]
        if rows:
            self.query_one(Lines).move_cursor(row=rows[0])
        return bool(rows)


def reviewed(found: Survey, count: int) -> Survey:
    if not (accepted := Review(found, count).run(inline=True)):
        raise click.Abort
    return accepted
