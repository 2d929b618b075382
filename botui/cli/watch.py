"""`botui open`: the screen on a study or a table."""

from pathlib import Path
from typing import Any

import click

from botui.cli import options, run, tables
from botui.core.errors import BotuiError

TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods")


@click.command("open", short_help="Watch a study, or look at a table.")
@click.argument("file")
@tables.table_options
def open_(file: str, **choices: Any) -> None:
    """Show FILE on the screen: a study, running or not, or a table's model. The options are for tables.

    \b
    Examples:
      botui open train.botui.jsonl
      botui open results.xlsx --maximize yield
    """
    from botui.journal import is_study
    from botui.study import Study
    from botui.ui.frame import Subject
    from botui.ui.start import start

    given = any(value not in (None, (), False) for value in choices.values())
    if not is_study(file) and (given or Path(file).suffix.lower() in TABLES):
        study, among = tables.open_table(file, **choices)
        start(Subject(Path(file).name, study, among=among), options.has_terminal())
        return
    if given:
        raise BotuiError(f"{file} is a study, which knows its own parameters and goal; leave the options out.")
    study = Study.open(file)
    start(Subject(Path(file).name, study), options.has_terminal())
    if study.state.command and options.has_terminal():
        run.after_screen(study, file)
