"""`botui suggest` and `botui export`, and the options of every verb that reads a table."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from botui.cli import options
from botui.cli.options import Handler, remark
from botui.core.errors import BotuiError

if TYPE_CHECKING:
    from botui.engine.problem import Candidates
    from botui.study import Study
    from botui.tables.survey import Survey


def table_options(handler: Handler) -> Handler:
    """The options that `open_table` takes."""
    for option in reversed([
        options.goals("COLUMN"),
        options.specs,
        options.where,
        click.option("--inputs", multiple=True, metavar="A,B,C", help="The columns that you set."),
        click.option("--ignore", multiple=True, metavar="D,E", help="Columns that are not inputs."),
        click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
        click.option("--candidates/--no-candidates", default=None, help="Pick from the rows that have no result."),
        options.seed,
    ]):  # fmt: skip
        handler = option(handler)
    return handler


def open_table(file: str, seed: int | None = None, **said: Any) -> "tuple[Study, Candidates | None]":
    """A table as a study in memory, and its candidates if it has any. No file is written."""
    from botui.tables.campaign import campaign

    opened = campaign(_survey(file, **said), seed or 0)
    remark(opened.understood)
    return opened.study, opened.among


@click.command(cls=options.Verb, short_help="Suggest the next experiments from a table of results.")
@click.argument("table")
@click.option("-n", "count", type=options.Whole(1, 100), default=5, metavar="N", help="How many to suggest (5).")
@table_options
@click.option("--append", is_flag=True, help="Add the suggestions to the table, which must be CSV or TSV.")
def suggest(table: str, count: int, append: bool, seed: int | None, **said: Any) -> None:
    """Suggest the next experiments from a CSV, TSV, xlsx or ods table that has one experiment a row.

    What you say about a table is kept beside it, in TABLE.botui.toml, so the next round needs only its name.

    \b
    Example:
      botui suggest results.xlsx --maximize yield -n 5
      botui suggest results.csv --maximize yield --minimize cost --require 'purity >= 98'
      botui suggest results.csv -p temperature=30..110:step=5 --append
    """
    from botui.core import words
    from botui.tables import write
    from botui.tables.advice import advise
    from botui.tables.campaign import campaign

    found = _survey(table, **said)
    dialect = found.table.dialect
    if append and (dialect is None or not Path(table).is_file()):
        raise BotuiError(f"--append writes only to CSV and TSV files; leave it out and copy the rows into {table}.")
    if append and found.settings.candidates:
        raise BotuiError("The candidates are rows of the table already; leave out --append and fill in their results.")
    if options.has_terminal() and found.unconfirmed:
        from botui.ui.picker import pick

        found = found.confirmed(pick(found.roles.inputs, found.roles.left_out))
    opened = campaign(found, seed or 0)
    remark(opened.understood)

    advice = advise(opened, count)
    remark([*advice.remarks, *found.remember()])
    if append and dialect and advice.settings:
        write.append(table, dialect, [opened.as_row(params) for params in advice.settings])
        remark([f"Added {words.count(len(advice.settings), 'row')} to {table}."])
    if not sys.stdout.isatty():
        _print(write.as_csv(advice.cells))
    elif advice.settings:
        _show(advice.shown)


@click.command(cls=options.Verb, short_help="Print a study's trials as CSV.")
@click.argument("file")
def export(file: str) -> None:
    """Print every trial of a study as CSV, which a spreadsheet opens and --from reads.

    \b
    Example:
      botui export tune.jsonl > trials.csv
    """
    from botui import tables
    from botui.study import Study

    _print(tables.export(Study.open(file).state))


def _survey(
    file: str,
    inputs: Iterable[str] = (),
    ignore: Iterable[str] = (),
    sheet: str | None = None,
    candidates: bool | None = None,
    where: Sequence[str] = (),
    **flags: Any,
) -> "Survey":
    from botui.core.spec import parse_list
    from botui.tables.settings import Settings
    from botui.tables.survey import survey

    def names(lists: Iterable[str]) -> tuple[str, ...]:
        return tuple(name for text in lists for name in parse_list(text) if name)

    change, lifts_limits = options.change(where=where, **flags), "" in where
    return survey(file, Settings(change, sheet, candidates, names(inputs), names(ignore), lifts_limits))


def _print(text: str) -> None:
    """Into a file or a pipe as UTF-8, since the locale's encoding may lack a letter of someone's reagent."""
    from botui.core.words import printable

    click.echo(printable(text) if sys.stdout.isatty() else text.encode(errors="replace"), nl=False)


def _show(rows: Sequence[Sequence[str]]) -> None:
    """One experiment a row if that fits the terminal, else one a column, as many as fit at a time."""
    from rich import box
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from botui.core.words import printable

    def width(column: Iterable[str]) -> int:
        return max(map(cell_len, column)) + 3

    def draw(header: Sequence[str], *body: Sequence[str]) -> None:
        sizes = [width([*name.split(), *cells]) - 3 for name, *cells in zip(header, *body, strict=True)]
        tight = sum(map(width, zip(header, *body, strict=True))) >= console.width
        table = Table(box=box.SIMPLE_HEAD)
        for name, size in zip(header, sizes, strict=True):
            table.add_column(Text(printable(name)), overflow="fold", width=size if tight else None)
        for cells in body:
            table.add_row(*(Text(printable(cell)) for cell in cells))
        console.print(table)

    console = Console()
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    names, *body = zip(*columns, strict=True)
    if sum(width([*name.split(), *cells]) for name, *cells in columns) < console.width:  # a heading may wrap
        draw(names, *body)
        return
    together = max(1, (console.width - 1 - width(names)) // max(map(width, body)))
    for start in range(0, len(body), together):
        part = body[start : start + together]
        draw(["experiment", *(str(start + i + 1) for i in range(len(part)))], *zip(names, *part, strict=True))
