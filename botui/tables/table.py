"""Named columns, and their cells as numbers, options or results."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from itertools import zip_longest
from typing import Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from botui.core.errors import BotuiError, nearest
from botui.core.parameters import Choice, Integer, Parameter
from botui.core.values import Value
from botui.core.words import listed
from botui.journal import is_study
from botui.tables.cells import ABSENT, FAILED, UNIT, Number, casefold, clean, number, quote
from botui.tables.infer import ROWS_PER_LEVEL
from botui.tables.read import Dialect, read
from botui.tables.write import written

Result: TypeAlias = float | Literal["failed"] | None

BOOKKEEPING = ("state", "ignored", "reason")  # the last columns of an export
CLOCK = re.compile(r"(?:\d+ days?, )?\d+(?::[0-5]\d){1,2}")  # so is the ratio 1:20, hence the column's name
DURATION = re.compile(r"(?i)time|duration|hold|zeit|dauer|temps|tiempo|:mm|:ss")


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    index: int
    raw: Sequence[str]
    named: bool = True

    @cached_property
    def texts(self) -> list[str]:
        cleaned = {cell: clean(cell) for cell in set(self.raw)}
        return [cleaned[cell] for cell in self.raw]

    @cached_property
    def counts(self) -> Counter[str]:
        """How often each text occurs in the filled cells."""
        return Counter(filter(None, self.texts))

    @cached_property
    def numbers(self) -> dict[str, Number]:
        """The texts that are numbers, bare or with a unit."""
        found = {text: each for text in self.counts if (each := number(text))}
        own = {"", *re.findall(r"[(\[]([^()\[\]]+)[)\]]$", self.name)}
        endings = {text.partition(" ")[2] for text in found}
        if len(found) > 1 and len(endings) == 1:  # one word after every number, such as sccm
            own |= {ending for ending in endings if re.fullmatch(r"[^\W\d]\S*", ending)}
        return {text: each for text, each in found.items() if each.unit in own or UNIT.fullmatch(each.unit)}

    @cached_property
    def floats(self) -> NDArray[np.float64]:
        """A likely value for each cell, or NaN: good enough to tell what a row or column is, and never used as data."""
        comma = "," in self.marks
        values = {text: (each.comma if comma else None) or each.point or 0.0 for text, each in self.numbers.items()}
        return np.array([values.get(text, np.nan) for text in self.texts])

    @cached_property
    def unit(self) -> str:
        """What is written after the numbers, with its space."""
        for text, each in self.numbers.items():
            if each.unit:
                return text[: -len(each.unit)].endswith(" ") * " " + each.unit
        return ""

    def with_unit(self, digits: str) -> str:
        """A number with the unit, on the side where the cells have that."""
        leads = any(
            each.unit and not text.endswith(each.unit) and each.unit in text for text, each in self.numbers.items()
        )
        return self.unit.strip() + digits if leads else digits + self.unit

    @cached_property
    def numeric(self) -> bool:
        """Whether numbers are the rule here, so that a word is a slip and not an option."""
        words = sum(
            count for text, count in self.counts.items() if text not in self.numbers and casefold(text) not in ABSENT
        )
        return sum(self.counts[text] for text in self.numbers) >= max(words, 1)

    @cached_property
    def marks(self) -> set[str]:
        return {each.mark for each in self.numbers.values()} - {""}


@dataclass(frozen=True)
class Table:
    path: str
    columns: list[Column]
    rows: list[int]  # as a spreadsheet numbers them
    width: int
    dialect: Dialect | None
    sheet: str | None

    @cached_property
    def exported(self) -> bool:
        """Whether it is laid out as `export` writes it, so that every row is a trial and every cell is exact."""
        names = [casefold(column.name).strip() for column in self.columns]
        return names[:1] == ["id"] and tuple(names[-len(BOOKKEEPING) :]) == BOOKKEEPING

    def find(self, name: str) -> list[Column]:
        """The columns of just this name, or else of this name in another letter case."""
        exact = [column for column in self.columns if column.name == clean(name)]
        return exact or [column for column in self.columns if casefold(column.name) == casefold(name)]

    def column(self, name: str) -> Column:
        found = self.find(name)
        if len(found) > 1:
            raise self.twins(found)
        if not found:
            names = {casefold(column.name): column.name for column in self.columns if column.named}
            close = [each for each in names if casefold(name) in each] + get_close_matches(casefold(name), names)
            meant = " or ".join(quote(names[each]) for each in list(dict.fromkeys(close))[:3])
            hint = f"did you mean {meant}?" if meant else nearest(name, map(quote, names.values()))
            raise BotuiError(f"{self.path} has no column {name!r}; {hint}")
        return found[0]

    def twins(self, columns: Sequence[Column]) -> BotuiError:
        where = " and ".join(letters(column.index) for column in columns[:2])
        return BotuiError(f"{self.path}: columns {where} are both called {columns[0].name!r}; rename one.")

    def without(self, dropped: Collection[int]) -> Self:
        """The table less the rows at these indices."""
        if not dropped:
            return self
        kept = sorted(set(range(len(self.rows))).difference(dropped))
        columns = [replace(column, raw=[column.raw[i] for i in kept]) for column in self.columns]
        return replace(self, columns=columns, rows=[self.rows[i] for i in kept])

    def rows_with(self, column: Column, texts: Collection[str]) -> str:
        return listed("row", [row for row, text in zip(self.rows, column.texts, strict=True) if text in texts])

    def fault(self, column: Column, text: str, problem: str) -> BotuiError:
        row = self.rows[column.texts.index(text)]
        subject = quote(text) if text else "the cell"
        return BotuiError(f"{self.path}, row {row}, column {column.name!r}: {subject} {problem}.")

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that the table's numbers prove."""
        return {mark for column in self.columns if column.numeric for mark in column.marks}

    def numbers(self, column: Column) -> dict[str, float]:
        """The value of each text that is a number."""
        units = {each.unit: text for text, each in reversed(column.numbers.items()) if each.unit}
        if len(units) > 1:
            one, other = list(units.values())[:2]
            raise self.fault(column, one, f"and {quote(other)} have different units; use one, or list options with -p")
        values = {text: self._value(column, text, each) for text, each in column.numbers.items()}
        bare = [text for text, value in values.items() if value and not column.numbers[text].unit]
        if "%" in units and bare and all(0 < values[text] < 1 for text in bare):
            raise self.fault(column, bare[0], f"could be a fraction beside {units['%']}; write it with a % too")
        return values

    def results(self, column: Column) -> list[Result]:
        """A number, "failed", or None for an experiment in progress."""
        values: dict[str, Result] = {"": None, **self.numbers(column)}
        for text in column.counts:
            if text not in values:
                if casefold(text) not in ABSENT:
                    raise self.fault(column, text, "is no result; write a number, 'failed', or nothing if in progress")
                values[text] = "failed" if casefold(text) in FAILED else None
        return [values[text] for text in column.texts]

    def values(self, column: Column, parameter: Parameter | None = None) -> list[Value]:
        """An input's cells, as the parameter takes them if there is one. They may lie outside its range or options."""
        if isinstance(parameter, Choice) and not parameter.ordered:
            return self._options(column, parameter)
        if parameter is None:
            self._check_kind(column)
            if not column.numeric:
                return self._options(column, None)
        numbers = self.numbers(column)
        for text in dict.fromkeys(column.texts):
            if text not in numbers:
                way_out = ", or list the column's options with -p" * (parameter is None)
                raise self.fault(column, text, f"is not a number; correct it{way_out}")
            if parameter and not parameter.can_hold(numbers[text]):
                raise self.fault(column, text, "cannot lie on a log scale; correct it, or leave out :log")
        plain: dict[float, Value] = {}
        if isinstance(parameter, Choice):
            plain = {float(option): option for option in parameter.options}  # type: ignore[arg-type]
        elif isinstance(parameter, Integer):
            plain = {value: int(value) for value in numbers.values() if value.is_integer() and abs(value) < 2**63}
        return [plain.get(numbers[text], numbers[text]) for text in column.texts]

    def _check_kind(self, column: Column) -> None:
        """Refuse to guess between numbers and options where the cells could be either."""
        lettered = [text for text, each in column.numbers.items() if each.unit]
        if column.numeric and re.fullmatch(r"[a-gi-zA-Z]", column.unit) and len(lettered) < len(column.numbers):
            way_out = "put a space before a unit, or list the options with -p"
            raise self.fault(column, lettered[0], f"could be an option or a number with a unit; {way_out}")
        clock = all(map(CLOCK.fullmatch, column.counts))
        times = clock and (DURATION.search(column.name) or all(text.endswith(":00") for text in column.counts))
        if times and (rare := [text for text, count in column.counts.items() if count < ROWS_PER_LEVEL]):
            way_out = "write a number such as 90 min, or leave the column out with --ignore"
            raise self.fault(column, rare[0], f"is a time as a clock shows it; {way_out}")

    def _options(self, column: Column, choice: Choice | None) -> list[Value]:
        options = {clean(choice.spell(option)): option for option in choice.options} if choice else {}
        exact = {written(choice, option): option for option in choice.options} if choice else {}
        given, used = _by_spelling(options), _by_spelling(column.counts)

        def option(text: str) -> Value:
            if text in options:
                return options[text]
            matches = given.get(_key(text), [])
            if len(matches) == 1:
                return options[matches[0]]
            if matches:
                raise self.fault(column, text, f"could be {' or '.join(map(quote, matches))}; write one of them")
            if not choice and len(spellings := used[_key(text)]) > 1:
                both = " and ".join(f"{quote(each)} ({self.rows_with(column, [each])})" for each in spellings[:4])
                raise BotuiError(
                    f"{self.path}, column {column.name!r}: {both} may be one option or two; correct the table, "
                    "or list the options with -p, where one spelling merges them and both keep them apart."
                )
            return text

        meant = {cell: exact[cell] if cell in exact else option(clean(cell)) for cell in dict.fromkeys(column.raw)}
        return [meant[cell] for cell in column.raw]

    def _value(self, column: Column, text: str, found: Number) -> float:
        if found.point is None or found.comma is None or found.point == found.comma:
            return found.point if found.point is not None else found.comma or 0.0
        separator, marks = self.dialect.separator if self.dialect else "", column.marks
        if separator == "," and "." in text:  # where commas part the cells, points seldom part thousands
            marks = {"."} if "." in marks else marks | {"."}
        elif not marks:
            marks = self.marks or ({"."} if separator == "," or (separator != ";" and "." in text) else set())
        if len(marks) != 1:
            small, large = sorted([found.point, found.comma], key=abs)
            raise self.fault(column, text, f"could be {small:g} or {large:g}; write it as {small:.4f} or {large:.0f}")
        return found.point if marks == {"."} else found.comma


def load(path: str, names: Collection[str], sheet: str | None = None) -> Table:
    """The table in a file, whose header is expected to have these names."""
    if is_study(path):
        raise BotuiError(f"{path} is a study and no table; botui export prints its trials as one.")
    grid = read(path, names, sheet)
    (_, header), *body = grid.rows
    for row, cells in body:
        if "".join(cells[len(header) :]).strip():
            raise BotuiError(
                f'{path}, row {row}: there are more cells than names in the header; put a cell such as "12,5" '
                "in quotation marks, or name the last column."
            )
    columns = []
    for index, (name, *cells) in enumerate(zip_longest(header, *(cells for _, cells in body), fillvalue="")):
        if clean(name) or "".join(cells).strip():
            columns.append(Column(clean(name) or f"column {letters(index)}", index, cells, bool(clean(name))))
    return Table(path, columns, [row for row, _ in body], len(header), grid.dialect, grid.sheet)


def letters(index: int) -> str:
    """A column as a spreadsheet labels it."""
    return (letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def _key(text: str) -> object:
    """Among options too, `0,5` and `0.50` are spellings of one thing."""
    found = number(text)
    return (found.comma if found.point is None else found.point) if found and not found.unit else casefold(text)


def _by_spelling(texts: Iterable[str]) -> dict[object, list[str]]:
    groups: dict[object, list[str]] = {}
    for text in texts:
        groups.setdefault(_key(text), []).append(text)
    return groups
