"""--describe: a table of descriptors as it is published, with a row for each option among any text and constants."""

from collections.abc import Collection, Mapping
from contextlib import suppress

import numpy as np

from botui.core.arrays import Array
from botui.core.errors import BotuiError, series, similar
from botui.core.space.descriptors import Descriptors
from botui.core.space.parameters import MAX_OPTIONS, Choice
from botui.core.space.settings import Space
from botui.core.space.spec import parse_number
from botui.core.space.values import Value
from botui.tables import roles
from botui.tables.columns import Table, TableColumn, load
from botui.tables.io.cells import quote, spelling
from botui.tables.rows import STATISTIC

MAX_COLUMNS = 20_000


def described(
    space: Space,
    files: Mapping[str, str],
    used: Mapping[str, Collection[str]] | None = None,
    encoding: str | None = None,
) -> Space:
    """Each named choice with the descriptors in its file. One that `space` lacks has all the file's rows as options.

    `used` has the options that a table of results holds, which such a file must have too.
    """
    found = {}
    for name, path in files.items():
        if not isinstance(choice := space.get(name), Choice | None):
            raise BotuiError(
                f"{name!r} is a range, and only options can be described; give them as in -p {name}=a,b,c."
            )
        table = load(path, [name], encoding=encoding, most_columns=MAX_COLUMNS, may_be_numbered=True)
        found[name] = _described(table, name, choice, (used or {}).get(name, ()))
    return space | found


def _described(table: Table, name: str, choice: Choice | None, used: Collection[str]) -> Choice:
    needed: dict[str, Value] = {choice.spell(each): each for each in choice.options} if choice else {t: t for t in used}
    key = _key_column(table, name, needed)
    own = _rows_of(table, name, key, needed)
    # A column without a name, or one that counts the rows, is where the table's maker kept its index.
    columns = [each for each in table.columns if each is not key and each.named and not _is_index(table, each)]
    matrix = np.array([_numbers(table, each) for each in columns]).reshape(len(columns), len(table.rows)).T
    is_text = np.isnan(matrix).all(axis=1)
    is_option = [bool(text) and not STATISTIC.fullmatch(text.lower()) for text in key.texts] & ~is_text
    rows = [index for index, text in enumerate(key.texts) if is_option[index] or text in own]
    texts = [key.texts[index] for index in rows]
    numbers = list(map(parse_number, texts))
    are_numbers = not choice and None not in numbers
    options: list[Value] = [each or 0 for each in numbers] if are_numbers else [own.get(text, text) for text in texts]
    try:
        descriptors = Descriptors.of(options, [each.name for each in columns], matrix[rows])
    except BotuiError as error:
        raise BotuiError(f"{table.path}: {error}") from None
    if not choice and len(options) > MAX_OPTIONS:
        limit = f"the limit is {MAX_OPTIONS:,} options"
        raise BotuiError(f"{table.path} has {len(options):,} rows and {limit}; keep fewer, or list some with -p.")
    return (choice or Choice(options, tuple(texts) if are_numbers else ())).described(descriptors)


def _key_column(table: Table, name: str, needed: Collection[str]) -> TableColumn:
    """The one that holds most of the options. Else the one named like the input, or the text that differs most."""
    wanted, named = set(map(spelling, needed)), table.find(name)
    texts = [each for each in table.columns if each in named or not _is_plain(each.raw[:20])]

    def fit(column: TableColumn) -> tuple[int, bool, bool, int]:
        return (
            len(wanted.intersection(map(spelling, column.counts))),
            column in named,
            not column.numeric,
            len(column.counts),
        )

    return max([*texts, *table.columns[:2]], key=fit)


def _rows_of(table: Table, name: str, key: TableColumn, needed: Mapping[str, Value]) -> dict[str, Value]:
    """The option that each of the file's texts stands for, in any letter case if none has just its spelling."""
    loosely = {spelling(text): text for text in key.counts}
    texts = {each: each if each in key.counts else loosely.get(spelling(each)) for each in needed}
    if missing := [each for each, text in texts.items() if text is None]:
        if spelling(key.name) in map(spelling, missing):
            raise BotuiError(f"{table.path} starts with the row of {quote(key.name)}; add a header above it.")
        shown = series([*map(quote, missing[:5]), *[f"{len(missing) - 5:,} more"] * (len(missing) > 5)])
        hint = f", or if it is the row {close!r}, spell it so" if (close := similar(missing[0], key.counts)) else ""
        raise BotuiError(f"{table.path} has no row for the {name} {shown}; add one{hint}.")
    return {text: needed[each] for each, text in texts.items() if text}


def _is_index(table: Table, column: TableColumn) -> bool:
    return column in table.columns[:2] and bool(roles.bookkeeping(column) or roles.numbers_the_rows(column))


def _numbers(table: Table, column: TableColumn) -> Array:
    """NaN for a gap or a word. Most published tables have plain numbers, which numpy reads many times faster."""
    if table.separator != ";":
        with suppress(ValueError):
            return np.array([cell or "nan" for cell in column.raw], float)
    return column.floats if column.numeric else np.full(len(column.raw), np.nan)


def _is_plain(cells: Collection[str]) -> bool:
    return all(not cell or parse_number(cell) is not None for cell in cells)
