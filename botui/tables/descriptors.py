"""Reading the file that --describe names, which has a row of descriptors for each option of a choice.

The file may be used as it was published. The column with the options is found by its contents, and an index, columns
of text, footnotes and rows of statistics are passed over.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress

import numpy as np

from botui.core.arrays import Array
from botui.core.errors import BotuiError, closest_name, join_with_and
from botui.core.space.descriptors import Descriptors
from botui.core.space.parameters import MAX_OPTIONS, Choice
from botui.core.space.settings import Space
from botui.core.space.spec import parse_number
from botui.core.space.values import Value
from botui.tables.columns import Table, TableColumn, load_table
from botui.tables.infer.extra_rows import STATISTIC_LABEL
from botui.tables.infer.roles import counts_the_rows, why_bookkeeping
from botui.tables.io.cells import quote, spelling_key

MAX_DESCRIPTOR_COLUMNS = 20_000


def with_descriptors(
    space: Space,
    files: Mapping[str, str],
    used: Mapping[str, Collection[str]] | None = None,
    encoding: str | None = None,
) -> Space:
    """The space in which each input that `files` names is a choice with the descriptors in its file.

    An input that `space` lacks gets all the file's rows as its options. `used` has, for each input, the options that
    occur in a table of results, which the file must then have too.
    """
    choices = {}
    for name, path in files.items():
        if not isinstance(choice := space.get(name), Choice | None):
            raise BotuiError(
                f"{name!r} is a range, and only options can be described; give them as in -p {name}=a,b,c."
            )
        table = load_table(
            path, [name], encoding=encoding, max_columns=MAX_DESCRIPTOR_COLUMNS, allow_numeric_header=True
        )
        choices[name] = _choice_with_descriptors(table, name, choice, (used or {}).get(name, ()))
    return space | choices


def _choice_with_descriptors(table: Table, name: str, choice: Choice | None, used: Collection[str]) -> Choice:
    """The choice with the descriptors in a table. If there is no choice yet, it is one among all the table's rows."""
    needed: dict[str, Value] = {text: text for text in used}
    if choice:
        needed = {choice.format_value(option): option for option in choice.options}
    key = _option_column(table, name, needed)
    matched = _match_options(table, name, key, needed)
    # A column without a name, or one that counts the rows, is where the table's maker kept its index.
    columns = [c for c in table.columns if c is not key and c.is_named and not _is_index(table, c)]
    matrix = np.array([_as_floats(table, c) for c in columns]).reshape(len(columns), len(table.row_numbers)).T
    has_numbers = ~np.isnan(matrix).all(axis=1)
    rows = [
        row
        for row, text in enumerate(key.texts)
        if text in matched or (text and has_numbers[row] and not STATISTIC_LABEL.fullmatch(text.lower()))
    ]
    texts = [key.texts[row] for row in rows]
    numbers = list(map(parse_number, texts))
    are_numbers = not choice and None not in numbers
    options: list[Value] = [n or 0 for n in numbers] if are_numbers else [matched.get(text, text) for text in texts]
    try:
        descriptors = Descriptors.from_matrix(options, [column.name for column in columns], matrix[rows])
    except BotuiError as error:
        raise BotuiError(f"{table.path}: {error}") from None
    if not choice and len(options) > MAX_OPTIONS:
        limit = f"the limit is {MAX_OPTIONS:,} options"
        raise BotuiError(f"{table.path} has {len(options):,} rows and {limit}; keep fewer, or list some with -p.")
    return (choice or Choice(options, tuple(texts) if are_numbers else ())).with_descriptors(descriptors)


def _option_column(table: Table, name: str, needed: Collection[str]) -> TableColumn:
    """The column that names the options: the one with most of those that are `needed`.

    A tie goes to the column that is named like the input, and then to the text with most different values.
    """
    wanted = set(map(spelling_key, needed))
    named = table.find(name)
    possible = [column for column in table.columns if column in named or not _are_plain_numbers(column.raw[:20])]

    def score(column: TableColumn) -> tuple[int, bool, bool, int]:
        """How well a column would serve to name the options, as a sort key."""
        options_found = len(wanted.intersection(map(spelling_key, column.counts)))
        return options_found, column in named, not column.is_numeric, len(column.counts)

    return max([*possible, *table.columns[:2]], key=score)


def _match_options(table: Table, name: str, key: TableColumn, needed: Mapping[str, Value]) -> dict[str, Value]:
    """Each `needed` option, by the text of its row in the column `key`. Raises if an option has no row.

    An option that no row spells exactly may match one loosely, as in another letter case.
    """
    by_spelling = {spelling_key(text): text for text in key.counts}
    row_texts = {text: text if text in key.counts else by_spelling.get(spelling_key(text)) for text in needed}
    if missing := [text for text in needed if row_texts[text] is None]:
        if spelling_key(key.name) in map(spelling_key, missing):
            raise BotuiError(f"{table.path} starts with the row of {quote(key.name)}; add a header above it.")
        shown = [quote(text) for text in missing[:5]]
        if len(missing) > 5:
            shown.append(f"{len(missing) - 5:,} more")
        close = closest_name(missing[0], key.counts)
        hint = f", or if it is the row {close!r}, spell it so" if close else ""
        raise BotuiError(f"{table.path} has no row for the {name} {join_with_and(shown)}; add one{hint}.")
    return {row_text: needed[text] for text, row_text in row_texts.items() if row_text}


def _is_index(table: Table, column: TableColumn) -> bool:
    """Whether a column is one of the first two, and only numbers or labels the rows."""
    return column in table.columns[:2] and bool(why_bookkeeping(column) or counts_the_rows(column))


def _as_floats(table: Table, column: TableColumn) -> Array:
    """A descriptor's number in each row, with NaN for a gap or a word."""
    if table.separator != ";":
        with suppress(ValueError):  # most published tables have plain numbers, which numpy reads many times faster
            return np.array([cell or "nan" for cell in column.raw], float)
    return column.floats if column.is_numeric else np.full(len(column.raw), np.nan)


def _are_plain_numbers(cells: Collection[str]) -> bool:
    """Whether every filled cell is a bare number."""
    return all(not cell or parse_number(cell) is not None for cell in cells)
