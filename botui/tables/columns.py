"""What a column's name says. docs/tables.md prints these lists; a name that they lack is no reason to add to them.

One column of a table: its cells as text, and those of them that are numbers.

A table: columns by their names, rows by their numbers, and what its cells say as numbers.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property, lru_cache
from itertools import zip_longest
from typing import Self, TypeAlias

import numpy as np

from botui.core.arrays import Array, Mask
from botui.core.errors import BotuiError, nearest
from botui.core.goals import TRUTHS
from botui.core.space.spec import parse_list
from botui.core.words import listed
from botui.journal import is_study
from botui.tables.io.cells import ABSENT, UNIT, Number, casefold, clean, copyable, number, quote, unmistakable
from botui.tables.io.read import MAX_COLUMNS, Dialect, Grid, read
from botui.tables.io.write import Cell

RESULT = re.compile(
    r"(?:objective|yield|conversion|selectivity) .+|conv|(?:(?:train|val|test) )?acc"
    r"|(?!(?:feed|initial|starting|substrate|solvent|reagent|catalyst|ligand|gas) )"
    r"(?:.+ )?(?:yield|yld|conversion|selectivity|(?:im)?purity|ee|ton|tof|accuracy|loss|auc|r?mse|runtime|walltime)"
)
NOTES = re.compile(
    r"(?:\w+ )?(?:notes?|comments?|remarks?|observations?|date|timestamp)|description|operator|chemist|author|initials"
    r"|status|priority|round|rep|replicate(?: no| number)?|(?:random )?seed|predicted .+|uncertainty(?: .+)?|chance|why"
)
LABEL = re.compile(
    r"(?:(?:new|run|entry|expt?|experiment|trial|test|sample|row|reaction|rxn|vial|well|notebook|page"
    r"|unnamed|id|index|idx|no|nr|num|number|name|code|label|#|0) ?)+"
)
ENDS_IN_A_LABEL = re.compile(r".+ (?:id|no|name|code|order)")
UNIT_IN_BRACKETS = re.compile(rf"[(\[](?:{UNIT.pattern})[)\]]$")
UNIT_AT_THE_END = re.compile(rf"(?<=\w)[ _,/]+(?:{UNIT.pattern}|[CK])$")


@lru_cache(maxsize=4096)
def stem(name: str) -> str:
    """The words of a name, without its unit: `Time (min)` and `time_h` are both `time`."""
    name = UNIT_AT_THE_END.sub("", re.sub(r"\(.*?\)|\[.*?\]", "", name).strip())
    return " ".join(re.findall(r"\w+|#", casefold(re.sub(r"(?<=[a-z])(?=[A-Z][A-Za-z])", " ", name))))


def has_unit(name: str) -> bool:
    return bool(UNIT_IN_BRACKETS.search(name))


def is_result(name: str) -> bool:
    return bool(RESULT.fullmatch(stem(name)))


def is_condition(name: str) -> bool:
    """Whether a name is that of a temperature, a time or a pH, which is no amount of anything."""
    return bool(re.search(r"^(?:temp|temperature|time|ph)\b(?!.*%)|°c|\((?:h|min|rpm|bar)\)", casefold(name)))


def are_namesakes(one: str, other: str) -> bool:
    """Whether two names are the same but for their units. T is not t."""
    return stem(one) == stem(other) and (len(stem(one)) > 1 or one[0] == other[0])


Notation: TypeAlias = Mapping[str, float | str]  # --read: by a word in casefold, a number, "failed" or "empty"

MAX_PLACES = 9


@dataclass(frozen=True, eq=False)
class TableColumn:
    name: str
    index: int
    raw: Sequence[str]
    named: bool = True
    notation: Notation = field(default_factory=dict)

    @cached_property
    def texts(self) -> list[str]:
        """The cells, cleaned. A word that --read has made a failure or a gap is spelt as one."""
        spelt = {text: each.replace("empty", "") for text, each in self._meanings.items() if isinstance(each, str)}
        texts = {cell: spelt.get(text, text) for cell, text in self._cleaned.items()}
        return [texts[cell] for cell in self.raw]

    @cached_property
    def counts(self) -> Counter[str]:
        """How often each text occurs in the filled cells."""
        return Counter(filter(None, self.texts))

    @cached_property
    def numbers(self) -> dict[str, Number]:
        """The texts that are numbers, bare or with a unit, or that stand for one."""
        meant = {text: Number(each, each) for text, each in self._meanings.items() if isinstance(each, float)}
        return {text: each for text, each in self._written.items() if text in self.counts} | meant

    @cached_property
    def numeric(self) -> bool:
        """Whether numbers are the rule here, so that a word is a slip and not an option. `<5` may be either."""
        words = sum(n for text, n in self.counts.items() if text not in self.numbers and casefold(text) not in ABSENT)
        numbers = sum(self.counts[text] for text, each in self.numbers.items() if each.hedge not in ("<", ">"))
        return numbers >= max(words, 1)

    @cached_property
    def truths(self) -> dict[str, bool]:
        """The meaning of each word, if as results its cells say pass or fail.

        Beside `pass`, `fail` is a result and no missing one. So is `failed`, unless the column has both.
        """
        said = {text: casefold(text).replace("passed", "pass") for text in self.counts if text not in self.numbers}
        no = "fail" if "fail" in said.values() else "failed"
        known = TRUTHS | {no: False} if "pass" in said.values() else TRUTHS
        has_other_numbers = any(each.point not in (0, 1) for each in self.numbers.values())
        return {} if has_other_numbers else {text: known[word] for text, word in said.items() if word in known}

    @cached_property
    def floats(self) -> Array:
        """A likely value for each cell, or NaN: good enough to tell what a row or column is, but not for a trial."""
        comma = "," in self.marks
        values = {text: (each.comma if comma else None) or each.point or 0.0 for text, each in self.numbers.items()}
        return np.array([values.get(text, np.nan) for text in self.texts])

    @cached_property
    def gaps(self) -> Mask:
        """Among options, `-` and `NA` are options. Among numbers, a slip such as `12..5` is no gap."""
        absent = ABSENT | {"na", "n/a", "nd", "n.d"} if self.numeric else ABSENT - {"-", "--"}
        found = {"", *(text for text in self.counts if text not in self.numbers and casefold(text) in absent)}
        return np.fromiter(map(found.__contains__, self.texts), bool, len(self.texts))

    @cached_property
    def keys(self) -> list[object]:
        """What each cell is compared with others by: its number or its text, or None for a gap."""
        values = dict(zip(self.texts, self.floats.tolist(), strict=True)) if self.numeric else {}
        keys = {text: values[text] if self.numeric and text in self.numbers else text for text in self.counts}
        return [None if gap else keys[text] for text, gap in zip(self.texts, self.gaps.tolist(), strict=True)]

    @cached_property
    def distinct(self) -> int:
        return len(set(self.keys) - {None})

    @cached_property
    def roundings(self) -> Array:
        """How far rounding may have moved each number, to judge by its own decimals."""
        places = np.full(len(self.floats), MAX_PLACES)
        with np.errstate(over="ignore", invalid="ignore"):
            for fewer in reversed(range(MAX_PLACES)):
                places[~(np.abs(self.floats.round(fewer) - self.floats) > 1e-12 * np.abs(self.floats))] = fewer
        return 0.51 * 10.0**-places

    @cached_property
    def rounding(self) -> float:
        """The same for the whole column, whose other numbers may have dropped a zero."""
        return float(self.roundings.min(initial=0.51))

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that its numbers prove."""
        return {each.mark for each in self.numbers.values()} - {""}

    @cached_property
    def unit(self) -> str:
        """What is written after the numbers, with its space."""
        for text, each in self.numbers.items():
            if each.unit:
                return text[: -len(each.unit)].endswith(" ") * " " + each.unit
        return ""

    def meaning(self, text: str) -> str:
        """The number that --read makes of a word here, or else the text itself."""
        found = TableColumn(self.name, self.index, [text], notation=self.notation)._meanings.get(clean(text))
        return repr(found) if isinstance(found, float) else text

    def with_unit(self, digits: str) -> str:
        """A number with the unit, on the side where the cells have that."""
        leads = any(each.unit in text and not text.endswith(each.unit) for text, each in self.numbers.items())
        return self.unit.strip() + digits if leads and self.unit in "$€£¥" else digits + self.unit

    @cached_property
    def _cleaned(self) -> dict[str, str]:
        blank = self.notation.get(casefold(self.name) + ":") if self.notation else None
        filling = f"{blank:g}" if isinstance(blank, float) else "none" if blank == "none" else ""
        return {cell: clean(cell) or filling for cell in dict.fromkeys(self.raw)}

    @cached_property
    def _written(self) -> dict[str, Number]:
        """The texts that spell a number out. A unit is a usual one, the header's, or one word after every number."""
        found = {text: each for text in self._cleaned.values() if (each := number(text))}
        own = {"", *re.findall(r"[(\[]([^()\[\]]+)[)\]]$", self.name)}
        endings = {text.rpartition(" ")[2] if " " in text else "" for text in found}
        if len(found) > 1 and len(endings) == 1:
            own |= {ending for ending in endings if re.fullmatch(r"[^\W\d]\S*", ending)}
        return {text: each for text, each in found.items() if each.unit in own or UNIT.fullmatch(each.unit)}

    @cached_property
    def _meanings(self) -> dict[str, float | str]:
        """What --read says of its texts. It leaves options alone: `none` among additives is not 0."""
        if not self.notation:
            return {}
        texts = {text: casefold(text) for text in self._cleaned.values()}
        prefixes = "", casefold(self.name) + ":"
        meanings = {t: self.notation[p + key] for p in prefixes for t, key in texts.items() if p + key in self.notation}
        has_options = not self._written and any(t not in meanings and key not in ABSENT for t, key in texts.items())
        return {} if has_options else meanings


def distinct_rows(columns: Sequence[TableColumn]) -> list[int]:
    """The index of one row for each combination of their cells."""
    return list({cells: row for row, cells in enumerate(zip(*(each.keys for each in columns), strict=True))}.values())


BOOKKEEPING = ("state", "ignored", "reason")  # the last columns of an export


@dataclass(frozen=True)
class Table:
    path: str
    columns: list[TableColumn]
    rows: list[int]  # as a spreadsheet numbers them. The code goes by their indices
    separator: str = ""  # a workbook has none
    header: Sequence[str] = ()  # as it is written
    dialect: Dialect | None = None
    sheet: str | None = None
    remarks: list[str] = field(default_factory=list)  # for the user. Each step adds what it has left out or assumed

    @cached_property
    def exported(self) -> bool:
        """Whether it is laid out as `export` writes it, so that every row is a trial and every cell is exact."""
        names = [casefold(column.name).strip() for column in self.columns]
        return names[:1] == ["id"] and tuple(names[-len(BOOKKEEPING) :]) == BOOKKEEPING

    @property
    def bookkeeping(self) -> list[TableColumn]:
        """An export's id, and its last columns."""
        return [self.columns[0], *self.columns[-len(BOOKKEEPING) :]] if self.exported else []

    def exported_as(self, *names: str) -> list[TableColumn]:
        """Those of an export's own columns, such as `duration`, that it has."""
        last = self.columns[-len(BOOKKEEPING) - 5 : -len(BOOKKEEPING)] if self.exported else []
        return [column for column in last if casefold(column.name).strip() in names]

    def with_failures(self) -> Self:
        """An export with "failed" in the cells that its last column names, and without that column."""
        *columns, last = self.columns or [TableColumn("", 0, [])]
        if casefold(last.name).strip() != "failed" or not (export := replace(self, columns=columns)).exported:
            return self
        failed = [{clean(name) for name in parse_list(text)} if text else set() for text in last.texts]
        for name in set().union(*failed):  # where a parameter has a metric's name, the metric's column has a trailing _
            for column in export.find(name + "_") or export.find(name):
                cells = [cell or "failed" * (name in names) for cell, names in zip(column.raw, failed, strict=True)]
                columns[columns.index(column)] = replace(column, raw=cells)
        return export

    def find(self, name: str) -> list[TableColumn]:
        """The columns of just this name, or else of this name in another letter case."""
        exact, loose = clean(name), casefold(name)
        return [c for c in self.columns if c.name == exact] or [c for c in self.columns if casefold(c.name) == loose]

    def column(self, name: str) -> TableColumn:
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

    def only(self, kept: Sequence[int]) -> Self:
        """The table with just the rows at these indices."""
        if len(kept) == len(self.rows):
            return self
        columns = [replace(column, raw=[column.raw[index] for index in kept]) for column in self.columns]
        return replace(self, columns=columns, rows=[self.rows[index] for index in kept])

    def without(self, dropped: Collection[int], why: str) -> Self:
        """The table less the rows at these indices, with a remark."""
        if dropped:
            self.remarks.append(f"Left out {self.listed(sorted(dropped))}: {why}.")
        return self.only(sorted(set(range(len(self.rows))).difference(dropped)))

    def listed(self, indices: Sequence[int]) -> str:
        """Such as "rows 4, 7"."""
        return listed("row", [self.rows[index] for index in indices])

    def fault(self, column: TableColumn, text: str, problem: str, subject: str = "") -> BotuiError:
        """Of the first cell that has this text, which is quoted unless there is another `subject`."""
        row, subject = self.rows[column.texts.index(text)], subject or (quote(text) if text else "the cell")
        return BotuiError(f"{self.path}, row {row}, column {column.name!r}: {subject} {problem}.")

    def twins(self, columns: Sequence[TableColumn]) -> BotuiError:
        where = " and ".join(_letters(column.index) for column in columns[:2])
        return BotuiError(f"{self.path}: columns {where} are both called {columns[0].name!r}; rename one.")

    def numbers(self, column: TableColumn) -> dict[str, float]:
        """The value of each text that is a number. Raises where one could be read in two ways."""
        units = {each.unit: text for text, each in reversed(column.numbers.items()) if each.unit}
        if len(units) > 1:
            one, other = list(units.values())[:2]
            raise self.fault(column, one, f"and {quote(other)} have different units; use one, or list options with -p")
        values = {text: self._value(column, text, each) for text, each in column.numbers.items()}
        bare = [t for t, value in values.items() if value and not column.numbers[t].unit and t[-1].isdigit()]
        if units and bare and (stated := _other_unit(column.name, *units)):
            text = next(iter(units.values()))
            raise self.fault(
                column,
                text,
                f"is not in {stated}; correct it, or say what it is in {stated} with --read {copyable(text + '=?')}",
            )
        if "%" in units and bare and all(0 < values[text] < 1 for text in bare):
            raise self.fault(column, bare[0], f"could be a fraction beside {units['%']}; write it with a % too")
        return values

    def values(self, column: TableColumn) -> Array:
        """Each cell's number, or NaN."""
        numbers = self.numbers(column)
        return np.array([numbers.get(text, np.nan) for text in column.texts])

    def cell(self, column: TableColumn, digits: str) -> Cell:
        """A number as the table itself would write it: with its decimal mark, and its unit if every number has that."""
        marks, has_semicolons = self._marks_of(column), self.separator == ";"
        has_comma = marks == {","} or (has_semicolons and marks != {"."})
        text = digits.replace(".", ",") if has_comma else digits
        if len(marks) != 1 and (has_comma or has_semicolons):
            text = unmistakable(text)
        if all(each.unit for spelt, each in column.numbers.items() if any(map(str.isdigit, spelt))):
            return Cell(column.with_unit(text), float(digits), column.unit.strip())
        return Cell(text, float(digits))

    def _marks_of(self, column: TableColumn) -> set[str]:
        """The decimal marks that a column's numbers prove, or else those of the whole table."""
        return column.marks or self._marks

    @cached_property
    def _marks(self) -> set[str]:
        return {mark for column in self.columns if column.numeric for mark in column.marks}

    def _value(self, column: TableColumn, text: str, found: Number) -> float:
        """`1.234` and `1,234` follow the other numbers of the column, then of the table, then the separator."""
        if found.point is None or found.comma is None or found.point == found.comma:
            return found.point if found.point is not None else found.comma or 0.0
        if self.separator == "," and "." in text:  # where commas part the cells, points seldom part thousands
            marks = {"."} if "." in column.marks else column.marks | {"."}
        else:
            is_english = self.separator == "," or (self.separator != ";" and "." in text)
            marks = self._marks_of(column) or ({"."} if is_english else set())
        if len(marks) != 1:
            small, large = sorted([found.point, found.comma], key=abs)
            raise self.fault(column, text, f"could be {small:g} or {large:g}; write it as {small:.4f} or {large:.0f}")
        return found.point if marks == {"."} else found.comma


def load(
    path: str,
    names: Collection[str],
    sheet: str | None = None,
    encoding: str | None = None,
    notation: Notation | None = None,
    most_columns: int = MAX_COLUMNS,
    may_be_numbered: bool = False,
) -> Table:
    """The table in a file, whose header is expected to have these names."""
    if is_study(path):
        raise BotuiError(f"{path} is a study and no table; botui export prints its trials as one.")
    return _of_grid(
        path, read(path, names, sheet, encoding, most_columns, may_be_numbered), notation or {}
    ).with_failures()


def _of_grid(path: str, grid: Grid, notation: Notation) -> Table:
    (_, header), *body = grid.rows
    for row, cells in body:
        if "".join(cells[len(header) :]).strip():
            raise BotuiError(
                f'{path}, row {row}: there are more cells than names in the header; put a cell such as "12,5" '
                "in quotation marks, or name the last column."
            )
    columns = []
    for index, (name, *cells) in enumerate(zip_longest(header, *(cells for _, cells in body), fillvalue="")):
        if (name := clean(name)) or "".join(cells).strip():
            columns.append(TableColumn(name or f"column {_letters(index)}", index, cells, bool(name), notation))
    rows, separator = [row for row, _ in body], grid.dialect.separator if grid.dialect else ""
    return Table(path, columns, rows, separator, header, grid.dialect, grid.sheet, grid.remarks)


def _other_unit(name: str, unit: str) -> str | None:
    """The unit in a column's name, unless it is a spelling of this one, as h is of hr, C of °C and % of mol%."""
    if not (match := UNIT_IN_BRACKETS.search(name)):
        return None
    stated = match[0][1:-1]
    one, other = (
        re.sub(r"[°º. ]", "", unicodedata.normalize("NFKC", each)).replace("l", "L") for each in (stated, unit)
    )
    return None if one.startswith(other) or other.startswith(one) or one[-1:] == other[-1:] == "%" else stated


def _letters(index: int) -> str:
    """A column as a spreadsheet labels it."""
    return (_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)
