"""`botui suggest`: one round of experiments from a table of results."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import click

from botui.cli.parsing import Verb
from botui.cli.terminal import asking_for_matches, has_terminal, print_csv, print_experiments, print_remarks
from botui.core.errors import BotuiError
from botui.request import tables
from botui.request.options import BoundedInt

if TYPE_CHECKING:
    from botui.tables.campaign import Campaign
    from botui.tables.interpretation import Interpretation
    from botui.tables.suggest import SuggestedBatch


@click.command(
    cls=Verb,
    short_help="Suggest the next experiments from a table of results.",
    sections={"The next round": ("count", "output", "append", "review"), **tables.HELP_SECTIONS},
)
@click.argument("files", nargs=-1, required=True, metavar="TABLE...")
@click.option(
    "-n",
    "count",
    type=BoundedInt(1, tables.MAX_BATCH_SIZE),
    default=tables.DEFAULT_BATCH_SIZE,
    metavar="N",
    help="How many to suggest (5).",
)
@click.option("-o", "--output", metavar="FILE", help="Write them to an xlsx or CSV file, in the table's columns.")
@click.option("--append", is_flag=True, help="Add them to the last table, which must be CSV or TSV.")
@click.option("--review", is_flag=True, help="Show the columns' roles and ranges again, to change them.")
@tables.table_options
def suggest(
    files: tuple[str, ...],
    count: int,
    output: str | None,
    append: bool,
    review: bool,
    **flags: Unpack[tables.TableFlags],
) -> None:
    """Suggest the next experiments from a CSV, TSV, xlsx or ods table that has one experiment a row.

    What you say about a table is kept beside it, in TABLE.botui.toml, so the next round needs only its name.
    Several tables are read as one.

    \b
    Examples:
      botui suggest results.xlsx --maximize yield -o next.xlsx
      botui suggest round1.xlsx round2.xlsx -o round3.xlsx
      botui suggest results.csv --minimize cost --require "purity >= 98"
      botui suggest results.csv -p temperature=30..110:step=5 --append
    """
    from botui.tables.io import write
    from botui.tables.settings import relative_to_table, save_settings
    from botui.tables.suggest import suggest_batch

    def interpret(answers: Sequence[tuple[str, str]]) -> "Interpretation":
        matches: tables.TableFlags = {"match": [*flags["match"], *map("=".join, answers)]}
        return tables.check_matches(tables.interpret_by_flags(*files, **flags | matches))

    interpretation = asking_for_matches(interpret)
    table = interpretation.table.path  # the file beside which the settings are kept
    if append:
        _check_can_append(interpretation)
    if review and not has_terminal():
        raise BotuiError("--review needs a terminal; without one, give --inputs, --ignore, -p or --compute.")
    if output is not None:
        write.check_output(output, files, interpretation.settings.written.get(relative_to_table(table, output)))
    if has_terminal() and (review or interpretation.needs_review):
        from botui.ui.review import review_columns

        interpretation = review_columns(interpretation, count)
        # At once, so that no error loses the answers.
        print_remarks(save_settings(table, interpretation.settings, interpretation.saved_settings))
        interpretation = replace(interpretation, saved_settings=interpretation.settings)

    campaign = tables.start_campaign(interpretation, flags.get("seed"), count, print_remarks)
    advice = suggest_batch(campaign, count)
    print_remarks(advice.remarks)
    _save_round(files, interpretation, campaign, advice, output, append)
    if not sys.stdout.isatty():
        print_csv(write.as_csv(advice.csv_rows))
    elif advice.settings:
        print_experiments(advice.display_rows)


def _check_can_append(interpretation: "Interpretation") -> None:
    """Raise unless the suggestions can be added to the table: it is a CSV or TSV file, and they are new rows."""
    last = interpretation.table.last_part
    if last.dialect is None or not Path(last.path).is_file():
        raise BotuiError(
            f"--append writes only to CSV and TSV files; use -o next.xlsx, and copy the rows into {last.path}."
        )
    if interpretation.settings.candidates:
        raise BotuiError("The candidates are rows of the table already; leave out --append and fill in their results.")


def _save_round(
    files: tuple[str, ...],
    interpretation: "Interpretation",
    campaign: "Campaign",
    advice: "SuggestedBatch",
    output: str | None,
    append: bool,
) -> None:
    """Keep the table's settings for the next round, and write the suggestions where -o and --append say."""
    from botui.core import words
    from botui.tables.io import write
    from botui.tables.joined import in_last_part
    from botui.tables.settings import relative_to_table, save_settings

    settings, table, last = interpretation.settings, interpretation.table.path, interpretation.table.last_part
    dialect = last.dialect
    rows = [campaign.as_row(params) for params in advice.settings]
    if rows and (append or output):  # once suggestions are written down for them, inputs are never in question again
        settings = settings.with_kinds(dict.fromkeys(campaign.store.state.space, "set"))
    if output and rows:
        key = relative_to_table(table, output)
        digest = write.save_next_round(
            output, files, interpretation.table.header, rows, dialect, settings.written.get(key)
        )
        settings = replace(settings, written=settings.written | {key: digest})
    print_remarks(save_settings(table, settings, interpretation.saved_settings))
    if output and rows:
        print_remarks([f"Wrote {words.count(len(rows), 'row')} to {output}."])
    if append and dialect and rows:
        write.append_rows(
            last.path, dialect, [in_last_part(interpretation.table, [cell.text for cell in row]) for row in rows]
        )
        print_remarks([f"Added {words.count(len(rows), 'row')} to {last.path}."])
