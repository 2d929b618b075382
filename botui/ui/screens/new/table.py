"""The form's fields for a table of experiments, their checks, and opening the table once its columns are settled."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from botui.core import words
from botui.core.errors import BotuiError
from botui.request import Remarks, tables
from botui.request.listing import FolderListing
from botui.tables.interpretation import Interpretation
from botui.tables.joined import join, load_parts
from botui.tables.settings import load_settings, save_settings
from botui.ui.frames.frame import Session
from botui.ui.frames.opening import table_session
from botui.ui.screens.new import related
from botui.ui.screens.new.columns import MAX_VALUES
from botui.ui.screens.new.draft import GOAL_SUFFIXES, Draft, FieldSpec, FormCheck, check_goal_fields, goal_fields, typed

_listing = FolderListing()  # which remembers what it has looked into, since it is asked at every key


def fields(draft: Draft) -> list[FieldSpec]:
    """The form's fields, which are the same whatever has been typed."""
    hint = "A CSV, TSV, xlsx or ods file, with one experiment a row."
    return [
        FieldSpec("table", "Table", hint, "a path, or enter for those in this folder", has_list=True),
        *goal_fields("Column", "The column that holds the result. Enter lists the columns.", has_list=True),
        FieldSpec("read", "Read", "What words among the numbers stand for (--read): trace=0,rt=22", is_extra=True),
        FieldSpec("sheet", "Sheet", "The sheet of a workbook (--sheet).", is_extra=True),
        FieldSpec("encoding", "Encoding", "The code page of a CSV file (--encoding), such as cp1251.", is_extra=True),
        *related.FIELDS,
    ]


def check(draft: Draft) -> FormCheck:
    """Check every field against the table. A goal that is left empty is the one that is saved beside the table."""
    verdict = FormCheck()
    with suppress(BotuiError):  # a path can still be typed
        verdict.lists["table"] = [
            (file.name, f"{file.stamps[0].size:,} bytes") for file in _listing.files() if file.kind == "table"
        ]
    check_goal_fields(verdict, draft, None)
    with verdict.problem_of("table"):
        _check_file(verdict, draft)
    if verdict.problems:
        return verdict
    related.check(verdict, draft)
    # The fields are added one by one, to find the one that is at fault.
    later = ["metric2", "require", "where", "read"]
    for index, key in enumerate(["metric", *later]):
        if not verdict.problems and (key == "metric" or typed(draft, key)):
            with verdict.problem_of(key):
                left_out = [*later[index:], "like", "match"]  # related files are read only at the start
                read = interpret({name: text for name, text in draft.items() if name not in left_out})
                verdict.inputs = [name for name in read.roles if name in read.inputs or not read.table.row_numbers]
    return verdict


def interpret(draft: Draft) -> Interpretation:
    """Read the table as `botui suggest` would with the fields as its flags."""
    flags: dict[str, Any] = {
        key: [typed(draft, key)] for key in ("require", "where", "read", "sheet") if typed(draft, key)
    }
    flags["encoding"] = typed(draft, "encoding") or None
    flags |= {key: related.items(draft, key) for key in ("like", "match")}
    for suffix in GOAL_SUFFIXES:
        if metric := typed(draft, f"metric{suffix}"):
            flags.setdefault(draft[f"direction{suffix}"], []).append(metric)
    return tables.interpret_by_flags(_path(draft), **flags)


def start(accepted: Interpretation, remark: Remarks) -> Session:
    """Keep the reviewed settings beside the table, and make the session that shows its next experiments."""
    campaign = tables.start_campaign(accepted, None, tables.DEFAULT_BATCH_SIZE, lambda _: None)
    remark(save_settings(accepted.table.path, accepted.settings, accepted.saved_settings))
    return table_session(campaign)


def _path(draft: Draft) -> str:
    """The table's path as it was typed, with `~` for the home folder spelt out."""
    path = typed(draft, "table")
    return str(Path.home() / path[2:]) if path.startswith("~/") else path


def _check_file(verdict: FormCheck, draft: Draft) -> None:
    """Read the table for its size and its columns, and let its saved goals stand in for an empty one."""
    if not (path := _path(draft)):
        raise BotuiError("Choose a table, or type its path.")
    if not Path(path).is_file():  # reading a pipe or a device might never end
        raise BotuiError(f"There is no file {path}.")
    saved = load_settings(path)
    sheets = [typed(draft, "sheet")] if typed(draft, "sheet") else saved.sheets
    encoding = typed(draft, "encoding") or saved.encoding
    table = join(path, load_parts([path], [*filter(None, [typed(draft, "metric")])], sheets, encoding, {}))
    columns = [(column.name, ", ".join([*column.counts][:MAX_VALUES]) or "empty") for column in table.columns]
    verdict.lists |= {f"metric{suffix}": columns for suffix in GOAL_SUFFIXES}
    rows = len(table.columns[0].keys) if columns else 0
    verdict.understood["table"] = f"{words.count(rows, 'row')} and {words.count(len(columns), 'column')}"
    if saved.outcomes and not (typed(draft, "metric") or typed(draft, "metric2")):
        verdict.problems.pop("direction", None)
        verdict.problems.pop("metric", None)
        goals = [*map(str, saved.change.objectives or ()), *(saved.change.require or ())]
        verdict.understood["metric"] = f"as saved beside the table: {', '.join(goals)}"
