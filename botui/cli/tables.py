"""`botui suggest` and `botui export`, and the options of every verb that reads a table."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from botui.cli import options, run
from botui.cli.options import Handler, remark
from botui.core.errors import BotuiError

if TYPE_CHECKING:
    from botui.tables.campaign import Campaign
    from botui.tables.roles import Survey

COUNT = 5
SECTIONS = {  # of --help
    "What to aim for": options.GOALS,
    "What to vary": ("specs", "where", "inputs", "ignore", "compute", "describe", "candidates"),
    "How to read the table": ("read", "sheet", "encoding"),
}


def table_options(handler: Handler) -> Handler:
    """The options that `open_table` takes."""
    decorate = options.together(
        options.goals("COLUMN"),
        options.specs,
        options.where,
        click.option("--inputs", multiple=True, metavar="A,B,C", help="The columns that you set."),
        click.option("--ignore", multiple=True, metavar="D,E", help="Columns that you measure, and labels."),
        click.option(
            "--compute",
            multiple=True,
            metavar="NAME=FORMULA",
            help='A column or a result that is worked out from others: "binder = cement + slag".',
        ),
        options.describe,
        click.option("--candidates/--no-candidates", default=None, help="Pick from the rows that have no result."),
        click.option("--read", multiple=True, metavar="WORD=N", help='What words stand for: "trace=0,rt=22".'),
        click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
        click.option("--encoding", metavar="NAME", help="That of a CSV file, such as cp1251."),
        options.seed,
    )
    return decorate(handler)


def open_table(file: str, seed: int | None = None, count: int = COUNT, **said: Any) -> "Campaign":
    """A table as a study in memory, from which `count` experiments are wanted. No file is written."""
    return _opened(_survey(file, **said), seed, count)


@click.command(
    cls=options.Verb,
    short_help="Suggest the next experiments from a table of results.",
    sections={"The next round": ("count", "output", "append", "review"), **SECTIONS},
)
@click.argument("table")
@click.option("-n", "count", type=options.Whole(1, 100), default=COUNT, metavar="N", help="How many to suggest (5).")
@click.option("-o", "--output", metavar="FILE", help="Write them to an xlsx or CSV file, in the table's columns.")
@click.option("--append", is_flag=True, help="Add them to the table, which must be CSV or TSV.")
@click.option("--review", is_flag=True, help="Show the columns' roles and ranges again, to change them.")
@table_options
def suggest(
    table: str, count: int, output: str | None, append: bool, review: bool, seed: int | None, **said: Any
) -> None:
    """Suggest the next experiments from a CSV, TSV, xlsx or ods table that has one experiment a row.

    What you say about a table is kept beside it, in TABLE.botui.toml, so the next round needs only its name.

    \b
    Examples:
      botui suggest results.xlsx --maximize yield -o next.xlsx
      botui suggest results.csv --minimize cost --require "purity >= 98"
      botui suggest results.csv -p temperature=30..110:step=5 --append
    """
    from botui.core import words
    from botui.tables.io import write
    from botui.tables.settings import beside, remember
    from botui.tables.suggest import advise

    found = _survey(table, **said)
    header, dialect = found.table.header, found.table.dialect
    if append and (dialect is None or not Path(table).is_file()):
        raise BotuiError(
            f"--append writes only to CSV and TSV files; use -o next.xlsx, and copy the rows into {table}."
        )
    if append and found.settings.candidates:
        raise BotuiError("The candidates are rows of the table already; leave out --append and fill in their results.")
    if review and not options.has_terminal():
        raise BotuiError("--review needs a terminal; without one, give --inputs, --ignore, -p or --compute.")
    written_to = beside(table, output) if output else ""
    if output is not None:
        write.check_output(output, table, found.settings.written.get(written_to))
    if options.has_terminal() and (review or found.is_unconfirmed):
        from botui.ui.review import reviewed

        found = reviewed(found, count)
        remark(remember(table, found.settings, found.kept))  # at once, so that no later error loses the answers
        found = replace(found, kept=found.settings)
    opened = _opened(found, seed, count)

    advice, settings = advise(opened, count), found.settings
    rows = list(map(opened.as_row, advice.settings))
    remark(advice.remarks)
    if rows and (append or output):  # once suggestions are written down for them, inputs are never in question again
        settings = settings.with_kinds(dict.fromkeys(opened.store.state.space, "set"))
    if output and rows:
        digest = write.save(output, table, header, rows, dialect, settings.written.get(written_to))
        settings = replace(settings, written=settings.written | {written_to: digest})
    remark(remember(table, settings, found.kept))
    if output and rows:
        remark([f"Wrote {words.count(len(rows), 'row')} to {output}."])
    if append and dialect and rows:
        write.append(table, dialect, [[cell.text for cell in row] for row in rows])
        remark([f"Added {words.count(len(rows), 'row')} to {table}."])
    if not sys.stdout.isatty():
        _print(write.as_csv(advice.cells))
    elif rows:
        _show(advice.shown)


@click.command(cls=options.Verb, short_help="Print a study's trials as CSV.")
@run.study_file
def export(file: str) -> None:
    """Print every trial of a study as CSV, which a spreadsheet opens and --from reads.

    \b
    Example:
      botui export tune.jsonl > trials.csv
    """
    from botui import tables
    from botui.study import Store

    text = tables.export(Store.open(file).state)
    needs_mark = sys.platform == "win32" and not (text.isascii() or sys.stdout.isatty())  # for Excel to see UTF-8
    _print("\N{BYTE ORDER MARK}" + text if needs_mark else text)


def _survey(
    file: str,
    inputs: Iterable[str] = (),
    ignore: Iterable[str] = (),
    compute: Iterable[str] = (),
    describe: Iterable[str] = (),
    read: Iterable[str] = (),
    sheet: str | None = None,
    encoding: str | None = None,
    candidates: bool | None = None,
    where: Sequence[str] = (),
    **flags: Any,
) -> "Survey":
    from botui.core.space.spec import parse_list, parse_pairs
    from botui.tables.roles import survey
    from botui.tables.settings import ColumnKind, TableSettings, beside, both_kinds, parse_notation

    change = options.change(where=where, **flags)
    files = {name: path and beside(file, path) for name, path in parse_pairs(describe).items()}
    listed, ignored = ([name for text in lists for name in parse_list(text) if name] for lists in (inputs, ignore))
    kinds: dict[str, ColumnKind] = dict.fromkeys([*listed, *change.space, *filter(files.get, files)], "set")
    for name in ignored:
        if kinds.setdefault(name, "label") == "set":
            raise both_kinds(name)
    reading = parse_notation(read), parse_pairs(compute), sheet, encoding, candidates
    said = TableSettings(change, kinds, bool(listed), files, *reading, lifts_limits="" in where)
    return survey(file, said)


def _opened(found: "Survey", seed: int | None, count: int) -> "Campaign":
    from botui.tables.campaign import campaign, understood

    opened = campaign(found, seed or 0, count)
    remark(understood(opened))
    return opened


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
    names, *body = rows
    columns = zip(*rows, strict=True)
    if sum(width([*name.split(), *cells]) for name, *cells in columns) < console.width:  # a heading may wrap
        draw(names, *body)
        return
    together = max(1, (console.width - 1 - width(names)) // max(map(width, body)))
    for start in range(0, len(body), together):
        part = body[start : start + together]
        draw(["experiment", *(str(start + i + 1) for i in range(len(part)))], *zip(names, *part, strict=True))
