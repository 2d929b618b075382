"""The options of the verbs that read a table of experiments, and opening a table by them.

A table is opened in two steps. Its `Interpretation` proposes a role for each column, which `botui suggest` may show for
review. Its `Campaign` is then a study in memory with a trial for each row.
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import click

from botui.core.errors import BotuiError
from botui.core.files import SETTINGS_SUFFIX, is_study
from botui.request import Remarks, options
from botui.request.files import TABLE_SUFFIXES, TEXT_SUFFIX
from botui.request.options import DefinitionFlags

if TYPE_CHECKING:
    from botui.study import Store
    from botui.tables.campaign import Campaign
    from botui.tables.interpretation import Interpretation

DEFAULT_BATCH_SIZE = 5  # experiments in the next round, without -n
MAX_BATCH_SIZE = 100
HELP_SECTIONS = {
    "What to aim for": options.GOAL_NAMES,
    "What to vary": ("specs", "where", "inputs", "ignore", "context", "same", "compute", "describe", "candidates"),
    "Earlier results": ("like", "match"),
    "How to read the table": ("read", "sheet", "encoding"),
}


class TableFlags(DefinitionFlags, total=False):
    """The options of `table_options`, as click gives them: a repeatable one has a text for each use."""

    inputs: Sequence[str]
    ignore: Sequence[str]
    context: Sequence[str]
    same: Sequence[str]
    compute: Sequence[str]
    describe: Sequence[str]
    candidates: bool | None
    like: Sequence[str]
    match: Sequence[str]
    read: Sequence[str]
    sheet: Sequence[str]
    encoding: str | None


table_options = options.combine(
    options.goals("COLUMN"),
    options.specs,
    options.where,
    click.option("--inputs", multiple=True, metavar="A,B,C", help="The columns that you set."),
    click.option("--ignore", multiple=True, metavar="D,E", help="Columns that you measure, and labels."),
    click.option(
        "--context",
        multiple=True,
        metavar="NAME=VALUE",
        help="A column that you record but do not choose, with its value for this round: substrate=C.",
    ),
    click.option("--same", multiple=True, metavar="A,B", help="Inputs that have one value for the whole batch."),
    click.option(
        "--compute",
        multiple=True,
        metavar="NAME=FORMULA",
        help='A column or a result that is worked out from others: "binder = cement + slag".',
    ),
    options.describe,
    click.option("--candidates/--no-candidates", default=None, help="Pick from the rows that have no result."),
    options.like,
    click.option("--read", multiple=True, metavar="WORD=N", help='What words stand for: "trace=0,rt=22".'),
    click.option("--sheet", multiple=True, metavar="NAME", help="The sheet of a workbook. Several are read as one."),
    click.option("--encoding", metavar="NAME", help="That of a CSV file, such as cp1251."),
    options.seed,
)


def open_study_or_table(
    file: str, flags: TableFlags, remark: Remarks, count: int | None = None
) -> "tuple[Store, Campaign | None]":
    """Open a file as a study or as a table. Returns its store and, if it is a table, its campaign.

    A file that holds no study is a table if it is named as one, has a table's settings beside it, or if any of a
    table's options is given.
    """
    from botui.study import Store

    if _is_table(file, has_options(flags, count)):
        campaign = open_table(file, remark, count or DEFAULT_BATCH_SIZE, **flags)
        return campaign.store, campaign
    if has_options(flags, count):
        raise BotuiError(f"{file} is a study, which knows its own parameters and goal; leave the options out.")
    return Store.open(file), None


def has_options(flags: TableFlags, count: int | None) -> bool:
    """Whether any of a table's options is given, with `count` for -n."""
    return any(value is not None and value != () for value in [count, *flags.values()])


def with_contexts_among(values: Mapping[str, str], file: str, flags: TableFlags) -> TableFlags:
    """The flags with a --context for each of some `values`, by column, that is of one of the table's contexts."""
    from botui.tables.io.cells import casefold
    from botui.tables.settings import load_settings

    given = {casefold(item.partition("=")[0]): item for item in flags.get("context", ())}
    contexts = {*given, *map(casefold, load_settings(file).context)}
    given |= {casefold(name): f"{name}={text}" for name, text in values.items() if casefold(name) in contexts}
    return flags | {"context": tuple(given.values())}


def needs_answers(file: str) -> bool:
    """Whether a file is a table that cannot be opened until the user has named its goal, or said what a column is."""
    from botui.tables.settings import load_settings

    if not (os.path.isfile(file) and _is_table(file, with_options=False)):  # noqa: PTH113  # a Path may raise
        return False
    return not load_settings(file).outcomes or bool(interpret_by_flags(file).questions)


def _is_table(file: str, with_options: bool) -> bool:
    """Whether a file is to be opened as a table, by the rule of `open_study_or_table`."""
    is_named_so = Path(file).suffix.lower() in (*TABLE_SUFFIXES, TEXT_SUFFIX)
    return not is_study(file) and (with_options or is_named_so or os.path.isfile(file + SETTINGS_SUFFIX))  # noqa: PTH113


def open_table(file: str, remark: Remarks, count: int = DEFAULT_BATCH_SIZE, **flags: Unpack[TableFlags]) -> "Campaign":
    """Open a table as a study in memory, from which `count` experiments are wanted. No file is written."""
    return start_campaign(interpret_by_flags(file, **flags), flags.get("seed"), count, remark)


def interpret_by_flags(*files: str, **flags: Unpack[TableFlags]) -> "Interpretation":
    """Read a table from one or more files, and propose a role for each column, by the flags and its kept settings."""
    from msgspec.structs import replace

    from botui.core.space.spec import parse_matches, parse_pairs
    from botui.tables.first_round import with_borrowed_ranges
    from botui.tables.interpretation import interpret_table
    from botui.tables.settings import (
        ColumnKind,
        TableSettings,
        conflicting_kinds_error,
        parse_notation,
        relative_to_table,
        settings_keeper,
    )

    change = replace(options.parse_change(flags, options.option_order()), seed=None)  # the seed is for one call alone
    keeper, like, match = settings_keeper(files), flags.get("like"), flags.get("match")
    descriptor_files = {
        name: relative_to_table(keeper, path) if path else ""
        for name, path in parse_pairs(flags.get("describe", ())).items()
    }
    context = parse_pairs(item if "=" in item else f"{item}=" for item in flags.get("context", ()))
    described = [name for name, path in descriptor_files.items() if path and name not in context]
    inputs, same = _column_names(flags.get("inputs", ())), _column_names(flags.get("same", ()))
    kinds: dict[str, ColumnKind] = dict.fromkeys([*inputs, *change.space, *described, *same], "set")
    others: dict[ColumnKind, list[str]] = {"context": [*context], "label": _column_names(flags.get("ignore", ()))}
    for kind, names in others.items():
        for name in names:
            if kinds.setdefault(name, kind) != kind:
                raise conflicting_kinds_error(name, kinds[name], kind)
    settings = TableSettings(
        change=change,
        kinds=kinds,
        lists_inputs=bool(inputs),
        describe=descriptor_files,
        read=parse_notation(flags.get("read", ())),
        compute=parse_pairs(flags.get("compute", ())),
        context=context,
        same=tuple(same) if flags.get("same") else None,
        like=tuple(relative_to_table(keeper, path) for path in like if path) if like else None,
        match=parse_matches(match) if match else None,
        sheets=tuple(filter(None, flags.get("sheet", ()))),
        encoding=flags.get("encoding"),
        candidates=flags.get("candidates"),
        drops_constraints="" in flags.get("where", ()),
    )
    return with_borrowed_ranges(interpret_table(files, settings), settings)


def check_matches(interpretation: "Interpretation") -> "Interpretation":
    """Return an interpretation, or raise any `MatchQuestion` about its related studies, before its review begins."""
    from botui.study.related import MatchQuestion
    from botui.tables.campaign import build_campaign

    try:
        if interpretation.settings.like:
            build_campaign(interpretation, seed=0, count=1, is_preview=True)
    except MatchQuestion:
        raise
    except BotuiError:
        pass  # the review may mend it, and otherwise it comes again
    return interpretation


def start_campaign(interpretation: "Interpretation", seed: int | None, count: int, remark: Remarks) -> "Campaign":
    """Make an interpreted table's campaign for `count` experiments, and tell the user how the table was understood.

    A `seed` of None is 0, so the proposals repeat.
    """
    from botui.tables.campaign import build_campaign, describe_campaign

    started = build_campaign(interpretation, seed or 0, count)
    remark(describe_campaign(started))
    return started


def _column_names(lists: Sequence[str]) -> list[str]:
    """The names in all the uses of an option such as `--inputs A,B,C`."""
    from botui.core.space.spec import parse_list

    return [name for text in lists for name in parse_list(text) if name]
