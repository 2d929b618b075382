"""Several files or sheets as one table, with their columns matched by name.

Each part's rows are numbered on from those of the part before, so that a row's number can still be its trial's id.
Messages turn that number back into the part's name and its own row.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from botui.core.errors import BotuiError, did_you_mean, join_with_and
from botui.core.words import RowNoun
from botui.tables.columns import Notation, Table, TableColumn, load_table
from botui.tables.io.cells import casefold, name_key
from botui.tables.io.files import is_same_file
from botui.tables.io.read import sheet_names


def load_parts(
    paths: Sequence[str], names: Collection[str], sheets: Sequence[str], encoding: str | None, notation: Notation
) -> list[Table]:
    """The tables in some files, each read once. A workbook gives the `sheets` that it has, or else its usual one."""
    files = [path for index, path in enumerate(paths) if not any(is_same_file(path, p) for p in paths[:index])]
    if len(paths) == 1 and len(sheets) <= 1:
        return [load_table(paths[0], names, next(iter(sheets), None), encoding, notation)]
    present = {path: {casefold(name): name for name in sheet_names(path)} if sheets else {} for path in files}
    for sheet in sheets:
        if not any(casefold(sheet) in found for found in present.values()):
            known = [name for found in present.values() for name in found.values()]
            way_out = did_you_mean(sheet, known) if known else "leave out --sheet, since text files have none."
            raise BotuiError(f"There is no sheet {sheet!r} in {' or '.join(files)}; {way_out}")

    parts, names_by_offset, offset = [], {}, 0
    for path, found in present.items():
        chosen: list[str | None] = [found[key] for key in dict.fromkeys(map(casefold, sheets)) if key in found]
        for name in chosen or [None]:
            part = load_table(path, names, name, encoding, notation)
            label = names_by_offset[offset] = f"{path}, sheet {part.sheet}" if len(chosen) > 1 else path
            numbers = [offset + number for number in part.row_numbers]
            parts.append(
                replace(part, path=label, row_numbers=numbers, remarks=[f"{label}: {r}" for r in part.remarks])
            )
            offset = max(numbers, default=offset + 1)
    if len(files) < len(paths):
        parts[0].remarks.append("A file that is named twice is read once.")
    noun = RowNoun(names_by_offset) if len(parts) > 1 else "row"
    return [replace(part, row_noun=noun) for part in parts]


def join(path: str, parts: Sequence[Table]) -> Table:
    """One table with the rows of all the parts, and every column that any has. `path` is where its settings are kept.

    It writes numbers and text as the last part does, since new rows go there.
    """
    if len(parts) == 1:
        return parts[0]
    keyed = [(part, _columns_by_key(part)) for part in parts]
    in_files = {key: None for part, own in keyed for key, column in own.items() if column.index < len(part.header)}
    columns: list[TableColumn] = []
    for key in in_files | {key: None for _, own in keyed for key in own}:  # those that are only computed come last
        cells: list[str] = []
        for part, own in keyed:
            cells += _unambiguous_cells(part, own[key]) if key in own else [""] * len(part.row_numbers)
        columns.append(replace(next(own[key] for _, own in keyed if key in own), index=len(columns), raw=cells))
    table = replace(
        parts[-1],
        path=path,
        columns=columns,
        row_numbers=[number for part in parts for number in part.row_numbers],
        header=[column.name if column.is_named else "" for column in columns[: len(in_files)]],
        remarks=[remark for part in parts for remark in part.remarks],
        parts=parts,
    )
    exports = [part.path for part in parts if part.is_export]
    if exports and not (table.is_export and len(exports) == len(parts)):  # rows that it marks as ignored would count
        raise BotuiError(f"{exports[0]} is a study's export, so it goes only with exports that have its columns.")
    return table


def in_last_part(table: Table, row: list[str]) -> list[str]:
    """A new row of a table, rearranged for the columns of its last part."""
    if not table.parts:
        return row
    cells = {key: row[column.index] for key, column in _columns_by_key(table).items() if column.index < len(row)}
    by_index = {column.index: cells.get(key, "") for key, column in _columns_by_key(table.last_part).items()}
    return [by_index.get(index, "") for index in range(len(table.last_part.header))]


def check_in_every_part(table: Table, names: Collection[str]) -> None:
    """Raise if a part lacks one of these columns, whose cells would then pass for being empty."""
    for name in names:
        having = [part.path for part in table.parts if (name_key(name), 0) in _columns_by_key(part)]
        if lacking := [part.path for part in table.parts if part.path not in having]:
            raise BotuiError(
                f"{lacking[0]} has no column {name!r}, which {having[0]} has; "
                "give every table a column of that name, or leave it out with --ignore."
            )


def check_not_doubled(table: Table, outcomes: Collection[str]) -> None:
    """Raise if another part has all of one part's results, as a later copy of a file does. Remark if it has some.

    Rows are the same if they agree in every column that all the parts have.
    """
    if not table.parts:
        return
    shared = [column.keys for column in table.columns if all(part.find(column.name) for part in table.parts)]
    gaps = [table.column(name).gaps for name in outcomes]
    rows, start = {}, 0  # for each part, the index of each row that has every result, by its cells
    for part in table.parts:
        indices = range(start, start := start + len(part.row_numbers))
        rows[part.path] = {tuple(keys[i] for keys in shared): i for i in indices if not any(gap[i] for gap in gaps)}
    for path, own in rows.items():
        if copies := [other for other in rows if own and other != path and own.keys() <= rows[other].keys()]:
            raise BotuiError(
                f"Every result in {path} is in {join_with_and(copies)} too, and would count twice; leave {path} out, "
                "or if they are repeats, give every table a column such as round that tells them apart."
            )
    counts = Counter(cells for own in rows.values() for cells in own)
    if twins := [index for own in rows.values() for cells, index in own.items() if counts[cells] > 1]:
        table.remarks.append(f"Check {table.name_rows(twins)}: the same row is in two tables, and counts as a repeat.")


def _columns_by_key(part: Table) -> dict[tuple[str, int], TableColumn]:
    """A part's columns by the key of their name, and by how many before them have that name too."""
    keys = [name_key(column.name) for column in part.columns]
    return {(key, keys[:index].count(key)): part.columns[index] for index, key in enumerate(keys)}


def _unambiguous_cells(part: Table, column: TableColumn) -> list[str]:
    """A column's cells, with each number like `1.234` rewritten so that no other part's decimal mark can change it."""
    rewritten = {}
    for text, number in column.numbers.items() if column.is_numeric else ():
        readings = {abs(reading) for reading in (number.with_point, number.with_comma) if reading is not None}
        if len(readings) > 1:
            has_decimals = abs(part.choose_reading(column, text, number)) == min(readings)
            rewritten[text] = re.sub(r"[.,](\d{3})", r"\g<0>0" if has_decimals else r"\1", text, count=1)
    return [rewritten.get(text, cell) for cell, text in zip(column.raw, column.texts, strict=True)]
