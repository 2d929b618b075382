"""An input's cells as values: numbers, or options.

A table's rows as trials, for `suggest` and for --from alike. An error names any cell that is unreadable.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from botui.core.errors import BotuiError, series
from botui.core.events import Told
from botui.core.goals import Outcome
from botui.core.space.parameters import Integer, Parameter
from botui.core.space.settings import Params, Space, as_columns, conditions_of
from botui.core.space.spec import write_list
from botui.core.space.values import LARGEST_INTEGER, Value
from botui.study import ImportedRow
from botui.study.records import LAST_STEP
from botui.tables.columns import Table, TableColumn
from botui.tables.io.cells import ABSENT, FORMULA_ERROR, NOTHING, casefold, clean, copyable, guard, quote, spelling
from botui.tables.io.write import written
from botui.tables.ranges import ROWS_PER_LEVEL, find_shares, infer_parameter
from botui.tables.rows import Results

CLOCK = re.compile(r"(?:\d+ days?, )?\d+(?::[0-5]\d){1,2}")  # so is the ratio 1:20, hence the column's name
FAILED_FORMULA = "is a formula that has failed or never run; mend it in a spreadsheet, and save the file there"
DURATION = re.compile(r"(?i)time|duration|hold|zeit|dauer|temps|tiempo|:mm|:ss")


def takes_numbers(column: TableColumn, parameter: Parameter | None) -> bool:
    return parameter.ordered if parameter else column.numeric


def values_of(table: Table, column: TableColumn, parameter: Parameter | None) -> list[Value]:
    """As the parameter takes them, if there is one. They may lie outside its range or options."""
    if not parameter:
        _check_kind(table, column)
    if not takes_numbers(column, parameter):
        return _options(table, column, parameter)
    numbers: dict[str, Value] = {}
    listed = {float(str(option)): option for option in parameter.options} if parameter else {}
    for text, value in table.numbers(column).items():
        if not parameter:
            numbers[text] = float(f"{value:.15g}")  # a spreadsheet's 0.1 + 0.2 is the same setting as a typed 0.3
        elif not parameter.can_hold(value):
            raise table.fault(column, text, "cannot lie on a log scale; correct it, or leave out :log")
        elif isinstance(parameter, Integer) and value.is_integer() and abs(value) < 2**63:
            numbers[text] = int(value)
        else:
            numbers[text] = listed.get(value, value)
    return [numbers[text] for text in column.texts]


def _check_kind(table: Table, column: TableColumn) -> None:
    """Refuse to guess between numbers and options where the cells could be either."""
    lettered = [text for text, each in column.numbers.items() if each.unit]
    if column.numeric and re.fullmatch(r"[a-gi-zA-Z]", column.unit) and len(lettered) < len(column.numbers):
        way_out = "put a space before a unit, or list the options with -p"
        raise table.fault(column, lettered[0], f"could be an option or a number with a unit; {way_out}")
    is_clock = all(map(CLOCK.fullmatch, column.counts))
    is_time = is_clock and (DURATION.search(column.name) or all(text.endswith(":00") for text in column.counts))
    if is_time and (rare := [text for text, count in column.counts.items() if count < ROWS_PER_LEVEL]):
        way_out = "write a number such as 90 min, or leave the column out with --ignore"
        raise table.fault(column, rare[0], f"is a time as a clock shows it; {way_out}")


def _options(table: Table, column: TableColumn, choice: Parameter | None) -> list[Value]:
    options = {clean(choice.spell(option)): option for option in choice.options} if choice else {}
    given, used = _by_spelling(options), _by_spelling(column.counts)

    def option(text: str) -> Value:
        matches = [text] if text in options else given.get(spelling(text), [])
        if not matches and FORMULA_ERROR.fullmatch(text):
            raise table.fault(column, text, FAILED_FORMULA)
        if len(matches) > 1:
            raise table.fault(column, text, f"could be {' or '.join(map(quote, matches))}; write one of them")
        if not choice and len(spellings := used[spelling(text)]) > 1:
            rows = (table.listed([i for i, cell in enumerate(column.texts) if cell == each]) for each in spellings[:4])
            both = " and ".join(f"{quote(each)} ({where})" for each, where in zip(spellings, rows, strict=False))
            raise BotuiError(
                f"{table.path}, column {column.name!r}: {both} may be one option or two; correct the table, "
                "or list the options with -p, where one spelling merges them and both keep them apart."
            )
        return options[matches[0]] if matches else text

    exact = {written(choice, each): each for each in choice.options} if choice else {}  # as an export has them
    texts = dict(zip(column.raw, column.texts, strict=True))
    meant = {cell: exact[cell] if cell in exact else option(text) for cell, text in texts.items()}
    return [meant[cell] for cell in column.raw]


def _by_spelling(texts: Iterable[str]) -> dict[object, list[str]]:
    groups: dict[object, list[str]] = {}
    for text in texts:
        groups.setdefault(spelling(text), []).append(text)
    return groups


MAX_WORDS = 20  # in one message


def settings_of(
    table: Table, inputs: Mapping[str, Parameter | None], outcomes: Mapping[str, Outcome], has_read: bool = True
) -> tuple[Table, Space, list[Params]]:
    """The table without rows that are still being planned, each input's parameter, and each row's setting.

    An input that has no parameter gets one from its cells. `has_read` says whether the verb has --read to offer.
    """
    always = {name: each for name, each in inputs.items() if not (each and each.when)}
    table = _with_empty_shares(table, [name for name in always if takes_numbers(table.column(name), always[name])])
    ways_out = {name: _if_empty(table.column(name), each, has_read) for name, each in always.items()}
    table = table.without(*_unfinished(table, ways_out, outcomes, range(len(table.rows))))
    columns = {name: table.column(name) for name in always}
    numeric = [column for name, column in columns.items() if takes_numbers(column, always[name])]
    _check_words(table, numeric, list(map(table.column, outcomes)), has_read)
    values = {name: values_of(table, column, always[name]) for name, column in columns.items()}
    keys = list(zip(*values.values(), strict=True))
    space = {name: each or infer_parameter(name, values[name], keys) for name, each in inputs.items()}
    settings = [dict(zip(values, row, strict=True)) for row in keys]

    for name, condition in conditions_of(space).items():
        applies = condition.holds(as_columns({each: space[each] for each in condition.names}, settings))
        if idle := [
            i for i in np.flatnonzero(~applies).tolist() if casefold(table.column(name).texts[i]) not in NOTHING
        ]:
            reason = f"since it applies when {condition.text}"
            table.remarks.append(f"Not used: {quote(name)} in {table.listed(idle)}, {reason}.")
        needed = np.flatnonzero(applies).tolist()
        planned, why = _unfinished(table, {name: f", since {condition.text}"}, outcomes, needed)
        rows = [index for index in needed if index not in planned]
        part = table.only(rows)
        _check_words(part, [part.column(name)] * space[name].ordered, [], has_read)
        for index, value in zip(rows, values_of(part, part.column(name), space[name]), strict=True):
            settings[index][name] = value
        table, settings = table.without(planned, why), [each for i, each in enumerate(settings) if i not in planned]
    return table, space, [{name: params[name] for name in space if name in params} for params in settings]


def as_rows(results: Results, settings: Sequence[Params], others: Iterable[TableColumn] = ()) -> list[ImportedRow]:
    """An export also says how each trial ended, and may have `others` among its metrics."""
    table = results.table
    ids, states, marks, reasons = [column.raw for column in table.bookkeeping] or [[""] * len(table.rows)] * 4
    numbers = {column: table.numbers(column) for column in others}
    last_steps = [table.values(column) for column in table.exported_as(*LAST_STEP)]
    rows = []
    for index, params in enumerate(settings):
        metrics = {each.name: found[each.texts[index]] for each, found in numbers.items() if each.texts[index] in found}
        told = results.told(index, has_failed=states[index] == "failed")
        if metrics and not told and states[index] == "done":  # it was measured for other goals
            told = Told(0, {})
        reason = reasons[index][1:] if guard(reasons[index][1:]) == reasons[index] else reasons[index]
        if not told and states[index] == "stopped":
            told = _stopped(reason or None, *(each[index] for each in last_steps))
        elif told and told.failure:
            told = structs.replace(told, metrics=told.metrics | metrics, reason=reason or told.reason)
        elif told and numbers:
            lacking = (each.name for each in numbers if each.texts[index] == "failed")
            told = structs.replace(told, metrics=told.metrics | metrics, lacking=(*told.lacking, *lacking))
        ignored = casefold(marks[index]) not in ("", "no", "false", "0") if table.exported else None
        exported_id = int(ids[index]) if ids[index].isdecimal() and len(ids[index]) < 20 else None
        rows.append(ImportedRow(table.rows[index], params, told, ignored, exported_id))
    return rows


def _stopped(reason: str | None, step: float = math.nan, value: float = math.nan) -> Told:
    """A trial that was stopped early, with the last point of its curve if the table has that."""
    if not 1 <= step < LARGEST_INTEGER:
        return Told(0, reason=reason, stopped=0)
    values = (None if math.isnan(value) else float(value),)
    return Told(0, reason=reason, stopped=int(step), steps=(int(step),), values=values)


def outside(table: Table, space: Space, settings: Sequence[Params]) -> Iterable[str]:
    """A remark on the values that each parameter would never propose, if there are any."""
    for name, parameter in space.items():
        if found := [i for i, params in enumerate(settings) if name in params and not parameter.allows(params[name])]:
            column, kind = table.column(name), "options" if parameter.options else "range"
            strays = list(dict.fromkeys(column.texts[index] for index in found))
            shown = ", ".join(map(quote, strays[:3])) + " and others" * (len(strays) > 3)
            yield f"Outside the {kind} of {column.name}, so used only as data: {shown} ({table.listed(found)})."


def _if_empty(column: TableColumn, parameter: Parameter | None, has_read: bool) -> str:
    """What else to do about an empty cell than to fill it in."""
    nothing = "0" if takes_numbers(column, parameter) else "none"
    how = f"add --read {copyable(f'{column.name}:={nothing}')} if empty means" if has_read else f"with {nothing} if"
    return f", {how} none was used, or give its -p a `when` if it does not apply there"


def _unfinished(
    table: Table, ways_out: Mapping[str, str], outcomes: Mapping[str, Outcome], rows: Sequence[int]
) -> tuple[set[int], str]:
    """Those of the rows that lack an input, and why they are left out. With a result, it is an error with a way out."""
    results, found, lacking = Results(table, outcomes), set[int](), []
    for name, way_out in ways_out.items():
        column = table.column(name)
        cells = column.raw if table.exported else column.texts
        empty = [index for index in rows if not cells[index]]
        if finished := [index for index in empty if results.rows[index]]:
            row = table.only(finished[:1])
            raise row.fault(row.column(name), "", f"is empty, but the row has a result; fill it in{way_out}")
        found.update(empty)
        lacking += [quote(column.name)] * bool(empty)
    return found, f"no result, and {'inputs missing' if lacking[2:] else ' or '.join(lacking) + ' is empty'}"


def _with_empty_shares(table: Table, numeric: Sequence[str]) -> Table:
    """With 0 for an empty share of a mixture that is whole without it."""
    columns = {name: table.column(name) for name in numeric}
    if not any(column.gaps.any() for column in columns.values()):
        return table
    filled = {}
    for mixture in find_shares({name: np.nan_to_num(column.floats) for name, column in columns.items()}):
        if mixture.sums:  # an empty cell may then be a part of the remainder
            continue
        for column in map(columns.__getitem__, mixture.names):
            zeros = set(np.flatnonzero(column.gaps).tolist()).difference(mixture.strays)
            filled[column] = replace(column, raw=["0" if i in zeros else cell for i, cell in enumerate(column.raw)])
    return replace(table, columns=[filled.get(column, column) for column in table.columns])


def _check_words(table: Table, inputs: Sequence[TableColumn], results: Sequence[TableColumn], has_read: bool) -> None:
    """One error for all the words that stand where numbers belong, and a remark on `<5` and the like."""
    words: dict[str, tuple[TableColumn, str]] = {}
    for column in *results, *inputs:
        for text in column.counts:
            if text in column.numbers or (column in results and text in column.truths):
                continue
            if text.startswith("#") or FORMULA_ERROR.fullmatch(text):
                raise table.fault(column, text, FAILED_FORMULA)
            if column in inputs or casefold(text) not in ABSENT:
                words.setdefault(casefold(text), (column, text))
        if hedged := [text for text, each in column.numbers.items() if each.hedge not in ("", "±")]:
            values = table.numbers(column)
            read = [f"{text} as {values[text]:.12g}" for text in hedged[:4]] + ["so on"] * (len(hedged) > 4)
            table.remarks.append(f"Read {series(read)} in {column.name}.")
    if not words:
        return
    (first, text), *rest = shown = list(words.values())[:MAX_WORDS]
    places = [f"{quote(text)} (row {table.rows[column.texts.index(text)]}, {column.name})" for column, text in rest]
    places += [f"{len(words) - len(shown):,} more"] * (len(words) > len(shown))
    others, them = (f", nor {'are' if rest[1:] else 'is'} {series(places)}", "them") if rest else ("", "it")
    ways_out = f"correct {them}, with 'failed' for a failure, and nothing for a result that is not in yet"
    if has_read:
        to_copy = copyable(write_list(f"{text}=?" for _, text in shown))
        ways_out = f"correct {them}, or add --read {to_copy} with each ? changed to a number, failed or empty"
    hint = " (a pass or a fail is written yes or no)" * (first in results and not first.numbers)
    raise table.fault(first, text, f"is not a number{others}{hint}; {ways_out}")
