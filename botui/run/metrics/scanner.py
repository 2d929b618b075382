"""Sorting a command's output, as it streams past, into a series of values for each metric and form."""

import re
from collections import deque
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from itertools import count
from typing import NamedTuple

from botui.run.metrics import values
from botui.run.metrics.forms import (
    ANY_METRIC,
    BAR,
    CURSOR_UP,
    NESTED,
    NESTED_IN_PATTERN,
    Mention,
    Stream,
    form_of,
    mentions,
)
from botui.run.metrics.rule import Series

MAX_METRICS, MAX_FORMS, MAX_SHAPES = 200, 100, 10_000
KEPT_LINES, KEPT_OF_OTHERS = 1_000, 20  # of each form: for an outcome, and for any other metric
LONGEST_KEPT = 2**13  # characters; of longer lines, only the last is kept
READ_IN_FULL, LAST_READ = 2**23, 2**16  # characters. Past the first, only the end and text with an outcome are read

BARE = "stdout"  # the form of a line that is only a number
ONLY_A_NUMBER = re.compile(rf"(?<![^\n\r\x08])[ \t]*{values.NUMBER}[ \t]*(?=[\n\r\x08])")
AFTER_EACH_SIGN = re.compile(r"""[:=][ \t"']*+([-+]?[\d.]++(?:[eE][-+]?\d+)?)?""")
PLAIN = re.compile(r"[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?")
ZEROS = bytes.maketrans(b"123456789", b"0" * 9)


class Slot(NamedTuple):
    """Where a line has a metric's value. Without `sign` or `text` it is no plain number, and takes more care."""

    name: str
    series: Series
    sign: int | None = None  # which of the line's colons and equals signs it follows
    text: str = ""


class Scanner:
    """Finds the metrics in a command's output. `feed` takes each stream's bytes in order, and then an empty block.

    `outcomes` are sought under any name, and `patterns` replace that search. `bare` is the outcome that a line of only
    a number gives. The words in `settings` differ from trial to trial, and so are no part of a form.
    """

    def __init__(
        self, outcomes: Collection[str], patterns: Mapping[str, str], bare: str | None, settings: Collection[str]
    ) -> None:
        self.found: dict[str, dict[str, Series]] = {name: {} for name in (*outcomes, *patterns)}  # by metric and form
        self.last_line = {True: "", False: ""}  # of standard output and of standard error, blank lines aside
        self.names_a_metric = False  # whether standard output does
        self._outcomes = [name for name in outcomes if name not in patterns]
        self._clues = [re.split("[. ]", name)[-1] for name in self._outcomes]
        self._patterns = {name: re.compile(regex) for name, regex in patterns.items()}
        self._bare, self._settings = None if bare in patterns else bare, settings
        self._streams = {True: Stream(), False: Stream()}
        self._slots: dict[bool, dict[bytes, list[Slot]]] = {True: {}, False: {}}  # by stream and shape
        self._drawn: dict[bool, dict[str, tuple[str, int | None, list[Slot]]]] = {True: {}, False: {}}
        self._stacks_bars: set[bool] = set()
        self._skipped = {True: "", False: ""}
        self._places, self._size = count(), 0

    def feed(self, block: bytes, stdout: bool) -> None:
        text = self._streams[stdout].text(block)
        self._size += len(text)
        self.last_line[stdout] = "".join(text.rstrip()[-2_000:].splitlines()[-1:]).strip() or self.last_line[stdout]
        if not block or self._size < READ_IN_FULL or self._patterns or any(clue in text for clue in self._clues):
            self._read(self._skipped[stdout].partition("\n")[2] + text, stdout)
            self._skipped[stdout] = ""
        else:
            self._skipped[stdout] = (self._skipped[stdout] + text)[-LAST_READ:]
        if not block:
            self._end_line(stdout, list(self._drawn[stdout]))

    def reading(self, name: str, series: Series) -> values.Reading:
        """The value in a series' last line."""
        return self._read_value(name, series, series.lines[-1][1])

    def _read(self, text: str, stdout: bool) -> None:
        if self._patterns or self._drawn[stdout] or any(mark in text for mark in (":", "=", CURSOR_UP)):
            is_redrawn = (
                self._drawn[stdout]
                or stdout in self._stacks_bars
                or any(mark in text for mark in ("\r", "\b", CURSOR_UP))
            )
            if is_redrawn:
                for state, end in re.findall(rf"([^\n\r\x08{CURSOR_UP}]*)([\n\r\x08{CURSOR_UP}]+)", text):
                    self._draw(state, end, stdout)
            else:
                known = {} if self._patterns else self._slots[stdout]
                for line, shape in zip(text.split("\n"), _shape(text).split(b"\n"), strict=True):
                    if (slots := known.get(shape)) is None:
                        slots = self._slots_of(line, shape, stdout)
                    if slots:
                        self._add(line, slots)
        if stdout and self._bare and not self.names_a_metric:
            for line in ONLY_A_NUMBER.findall(text):
                series = self.found[self._bare].get(BARE) or self._series(self._bare, BARE, Mention(line, 0, 0))
                self._add(line, [Slot(self._bare, series, text=_if_plain(line))])

    def _draw(self, state: str, end: str, stdout: bool) -> None:
        """A line that is redrawn counts once, in its last state. A progress bar that goes back has begun a new line."""
        drawn, slots = self._drawn[stdout], self._slots_of(state, _shape(state), stdout)
        bar = int(match[1][:18]) if slots and (match := re.search(rf"(?<!\d){BAR}", state)) else None
        for name in dict.fromkeys(slot.name for slot in slots):
            if name in drawn and bar is not None and bar < (drawn[name][1] or 0):
                self._end_line(stdout, [name])
            if bar != 0:  # at zero, a bar still shows its old values
                drawn[name] = state, bar, [slot for slot in slots if slot.name == name]
        if "\n" in end:  # a bar's line goes on, if the cursor only goes down to draw a second bar
            self._end_line(
                stdout, [name for name in drawn if drawn[name][1] is None or stdout not in self._stacks_bars]
            )
        if CURSOR_UP in end:
            self._stacks_bars.add(stdout)

    def _end_line(self, stdout: bool, names: Iterable[str]) -> None:
        states: dict[str, list[Slot]] = {}
        for state, _, slots in map(self._drawn[stdout].pop, names):
            states.setdefault(state, []).extend(slots)
        for state, slots in states.items():
            self._add(state, slots)

    def _add(self, line: str, slots: list[Slot]) -> None:
        numbers, kept = AFTER_EACH_SIGN.findall(line), (next(self._places), line)
        for name, series, sign, text in slots:
            if sign is not None or text:
                series.values.append(float(text or numbers[sign]))  # type: ignore[index]
            elif (reading := self._read_value(name, series, line)).is_number or series.values:
                series.values.append(reading.value)
                series.units.add(reading.unit)
            if len(line) > LONGEST_KEPT:
                series.lines.clear()
            series.lines.append(kept)

    def _slots_of(self, line: str, shape: bytes, stdout: bool) -> list[Slot]:
        """Lines that differ only in their numbers have one shape, and are analysed once.

        The digits in a word such as top5 are no number, so those are added to the shape.
        """
        known = self._slots[stdout]
        if len(known) > MAX_SHAPES or len(line) > LONGEST_KEPT:
            known.clear()
        if numbered := _numbered_words(shape[:LONGEST_KEPT]):
            shape += " ".join(numbered.findall(line)).encode()
        if (slots := known.get(shape)) is None:
            slots = known[shape] = self._analysed(line, stdout) if ":" in line or "=" in line else []
        for name in self._patterns:
            if match := self._last_match(name, line):
                is_last = match.end(match.re.groups) == len(match.string)  # so that no exponent or unit follows
                series = self.found[name].get("") or self._series(name, "", Mention(line, 0, 0))
                slots = [*slots, Slot(name, series, text=_if_plain(match[match.re.groups]) * is_last)]
        return slots

    def _analysed(self, line: str, stdout: bool) -> list[Slot]:
        names = [match[1] for match in ANY_METRIC.finditer(line)] if len(line) < LAST_READ else []
        numbers = AFTER_EACH_SIGN.findall(line)
        for name in names:
            if len(self.found) < MAX_METRICS + len(self._outcomes):
                self.found.setdefault(name, {})
        slots = []
        for name in dict.fromkeys([*self._outcomes, *(name for name in names if name in self.found)]):
            for mention in [] if name in self._patterns else mentions(line, name, self._outcomes):
                series = self._series(name, form_of(mention, stdout, self._settings), mention)
                reading = values.read(mention.tail)
                sign = line.count(":", 0, mention.value_start) + line.count("=", 0, mention.value_start) - 1
                is_plain = reading.is_number and numbers[sign] == reading.number
                slots.append(Slot(name, series, sign if is_plain else None))
                series.units |= {reading.unit} if is_plain else set()
                self.names_a_metric |= stdout and bool(reading.number)
        return slots

    def _series(self, name: str, form: str, first: Mention) -> Series:
        """The series of a form. Of too many forms, the first and the latest are kept."""
        found = self.found[name]
        if form not in found:
            if len(found) == MAX_FORMS:
                del found[min(list(found)[MAX_FORMS // 2 :], key=lambda each: len(found[each].lines))]
                for known in self._slots.values():
                    known.clear()
            is_outcome = name in self._outcomes or name in self._patterns
            found[form] = Series(
                form, first, next(self._places), deque(maxlen=KEPT_LINES if is_outcome else KEPT_OF_OTHERS)
            )
        return found[form]

    def _last_match(self, name: str, line: str) -> re.Match[str] | None:
        """A pattern sees the keys that a line stands under only if it spells the character that ends them."""
        pattern = self._patterns[name]
        matches = pattern.finditer(line if NESTED_IN_PATTERN in pattern.pattern else line.rpartition(NESTED)[2])
        return next((each for each in reversed([*matches]) if each[each.re.groups] is not None), None)

    def _read_value(self, name: str, series: Series, line: str) -> values.Reading:
        if match := name in self._patterns and self._last_match(name, line):
            return values.read_between(match.string, *match.span(match.re.groups))
        if series.form == BARE:
            return values.read(line.strip())
        stdout, found = series.form.startswith("stdout"), mentions(line, name, self._outcomes)
        own = (each for each in found if form_of(each, stdout, self._settings) == series.form)
        return values.read(line, [series.first, *own][-1].value_start)


def _if_plain(text: str) -> str:
    return text if PLAIN.fullmatch(text) else ""


@lru_cache(maxsize=1024)
def _numbered_words(shape: bytes) -> re.Pattern[str] | None:
    """What finds the words with digits in the lines of a shape, if they have any."""
    found = set(re.findall(r"(?<![\w.])[^\W\d][\w@-]*0", shape.decode(errors="ignore")))
    return re.compile("|".join(re.escape(each).replace("0", r"\d+") for each in found)) if found else None


def _shape(text: str) -> bytes:
    """The text with each run of digits as one 0."""
    shape = text.encode().translate(ZEROS)
    while b"00" in shape:
        shape = shape.replace(b"0000", b"0").replace(b"00", b"0")
    return shape
