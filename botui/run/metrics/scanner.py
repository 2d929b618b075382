"""Grouping the lines of a command's output by metric and form, as the output streams past.

This is a hot path, since a trainer may print millions of lines. So each line is reduced to its *shape*, the text with
every run of digits as one 0. Only the first line of a shape is searched for metrics. That gives the positions of its
values, and later lines of the shape cost a look-up and one regular expression. `python -m
tests.benchmarks.speed.reading` measures the speed.
"""

import re
from collections import deque
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count
from typing import NamedTuple

from botui.run.metrics.forms import ANY_METRIC, PROGRESS_BAR, MetricMatch, find_matches, form_of
from botui.run.metrics.lines import CURSOR_UP, END_OF_KEYS, END_OF_KEYS_IN_PATTERN, LineDecoder
from botui.run.metrics.rule import LineGroup
from botui.run.metrics.values import NUMBER, PrintedValue, parse_span, parse_value

# Bounds on the memory and the time that any output can take.
MAX_OTHER_METRICS = 200  # beside the outcomes
MAX_FORMS = 100  # of one metric
MAX_SHAPES = 10_000  # in one stream's cache
KEPT_OUTCOME_LINES = 1_000  # of each form of an outcome
KEPT_OTHER_LINES = 20  # of each form of any other metric
LONG_LINE_CHARS = 2**13  # a longer line displaces its group's earlier lines, and the cache of shapes
MAX_SEARCHED_LINE_CHARS = 2**16  # from this length on, a line is searched only for the outcomes
FULLY_SCANNED_CHARS = 2**23  # past so much output, text that names no outcome is skipped
SKIPPED_TAIL_CHARS = 2**16  # the end of the skipped text, which is scanned after all

BARE_FORM = "stdout"  # the form of a line that is only a number
PATTERN_FORM = ""  # the form of every line that a user's pattern matches

BARE_NUMBER = re.compile(rf"(?<![^\n\r\x08])[ \t]*{NUMBER}[ \t]*(?=[\n\r\x08])")
NUMBER_AFTER_SIGN = re.compile(r"""[:=][ \t"']*+([-+]?[\d.]++(?:[eE][-+]?\d+)?)?""")  # matches at every : and =
PLAIN_FLOAT = re.compile(r"[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?")
LINE_AND_ENDING = re.compile(rf"([^\n\r\x08{CURSOR_UP}]*)([\n\r\x08{CURSOR_UP}]+)")
DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)


class ValuePosition(NamedTuple):
    """Where a line has a metric's value, and the group that the line joins.

    With `sign_index` or `text`, the value is a plain float. With neither, the line has to be parsed in full.
    """

    metric: str
    group: LineGroup
    sign_index: int | None = None  # which of the line's colons and equals signs the value follows, from 0
    text: str = ""  # the value itself, for a bare number or the match of a pattern


class _DrawnLine(NamedTuple):
    """The latest state of a line that may yet be redrawn."""

    text: str
    progress: int | None  # the percentage or the count of its progress bar, if it has one
    positions: list[ValuePosition]


@dataclass
class _Stream:
    """What the scanner remembers of standard output or of standard error."""

    is_stdout: bool
    decoder: LineDecoder = field(default_factory=LineDecoder)
    last_line: str = ""  # the last one that was not blank
    skipped: str = ""  # the end of the text that has been skipped since the last scan
    positions_by_shape: dict[bytes, list[ValuePosition]] = field(default_factory=dict)
    drawn: dict[str, _DrawnLine] = field(default_factory=dict)  # by metric, the line that has yet to be counted
    stacks_bars: bool = False  # whether the cursor has gone up, as it does to draw one bar under another


class Scanner:
    """Finds the metrics in a command's output, and collects their lines in `groups`.

    The `outcomes` are found whatever characters their names have, and any other metric only under a plain name.
    `patterns` has, by metric, a regular expression that replaces the search. A line that is only a number gives the
    `bare_metric`. The `parameter_words` differ from trial to trial, and so are no part of a form.
    """

    def __init__(
        self,
        outcomes: Collection[str],
        patterns: Mapping[str, str],
        bare_metric: str | None,
        parameter_words: Collection[str],
    ) -> None:
        self.groups: dict[str, dict[str, LineGroup]] = {name: {} for name in (*outcomes, *patterns)}  # by metric, form
        self.stdout, self.stderr = _Stream(is_stdout=True), _Stream(is_stdout=False)
        self.stdout_names_a_metric = False  # once it does, bare numbers no longer count
        self._outcomes = [name for name in outcomes if name not in patterns]
        self._name_endings = [re.split("[. ]", name)[-1] for name in self._outcomes]  # in any line that gives one
        self._patterns = {name: re.compile(regex) for name, regex in patterns.items()}
        self._bare_metric = None if bare_metric in patterns else bare_metric
        self._parameter_words = parameter_words
        self._line_indices = count()
        self._chars_seen = 0

    def feed(self, block: bytes, stdout: bool) -> None:
        """Scan the next block of standard output or of standard error. An empty block ends that stream."""
        stream = self.stdout if stdout else self.stderr
        text = stream.decoder.decode(block)
        self._chars_seen += len(text)
        if last_lines := text.rstrip()[-2_000:].splitlines():
            stream.last_line = last_lines[-1].strip()

        may_skip = block and self._chars_seen >= FULLY_SCANNED_CHARS and not self._patterns
        if may_skip and not any(ending in text for ending in self._name_endings):
            stream.skipped = (stream.skipped + text)[-SKIPPED_TAIL_CHARS:]
            return
        self._scan(stream.skipped.partition("\n")[2] + text, stream)  # the first skipped line may have been cut
        stream.skipped = ""
        if not block:
            self._count_drawn_lines(stream, list(stream.drawn))

    def last_value(self, metric: str, group: LineGroup) -> PrintedValue:
        """Parse a metric's value in the last line of one of its groups."""
        return self._parse_value(metric, group, group.last_line)

    def _scan(self, text: str, stream: _Stream) -> None:
        """Add each line of a text that gives a metric to its group."""
        if self._patterns or stream.drawn or any(mark in text for mark in (":", "=", CURSOR_UP)):
            if stream.drawn or stream.stacks_bars or any(mark in text for mark in ("\r", "\b", CURSOR_UP)):
                for line, ending in LINE_AND_ENDING.findall(text):
                    self._draw(line, ending, stream)
            else:
                self._scan_plain_lines(text, stream)
        if stream.is_stdout and self._bare_metric and not self.stdout_names_a_metric:
            metric = self._bare_metric
            for line in BARE_NUMBER.findall(text):
                group = self.groups[metric].get(BARE_FORM) or self._group(metric, BARE_FORM, MetricMatch(line))
                self._add_line(line, [ValuePosition(metric, group, text=_plain_float_or_empty(line))])

    def _scan_plain_lines(self, text: str, stream: _Stream) -> None:
        """Scan a text in which no line is redrawn. This is the fast path: the shapes are made for all lines at once."""
        cache = {} if self._patterns else stream.positions_by_shape  # a pattern has to see every line
        for line, shape in zip(text.split("\n"), _shape_of(text).split(b"\n"), strict=True):
            if (positions := cache.get(shape)) is None:
                positions = self._positions_in(line, shape, stream)
            if positions:
                self._add_line(line, positions)

    def _draw(self, line: str, ending: str, stream: _Stream) -> None:
        """Note one state of a line that may be redrawn, given the control characters that end it.

        Such a line counts once, in its last state. A progress bar that goes back has begun a new line.
        """
        drawn = stream.drawn
        positions = self._positions_in(line, _shape_of(line), stream)
        progress = _progress_of(line) if positions else None
        for metric in dict.fromkeys(position.metric for position in positions):
            if metric in drawn and progress is not None and progress < (drawn[metric].progress or 0):
                self._count_drawn_lines(stream, [metric])
            if progress != 0:  # at zero, a bar still shows its old values
                of_metric = [position for position in positions if position.metric == metric]
                drawn[metric] = _DrawnLine(line, progress, of_metric)
        if "\n" in ending:  # a bar's line goes on, if the cursor only goes down to draw a second bar
            ended = [metric for metric in drawn if drawn[metric].progress is None or not stream.stacks_bars]
            self._count_drawn_lines(stream, ended)
        if CURSOR_UP in ending:
            stream.stacks_bars = True

    def _count_drawn_lines(self, stream: _Stream, metrics: Iterable[str]) -> None:
        """Add the lines last drawn for some metrics to their groups, since they will not be redrawn."""
        positions_by_line: dict[str, list[ValuePosition]] = {}
        for line, _, positions in map(stream.drawn.pop, metrics):
            positions_by_line.setdefault(line, []).extend(positions)
        for line, positions in positions_by_line.items():
            self._add_line(line, positions)

    def _add_line(self, line: str, positions: list[ValuePosition]) -> None:
        """Append a line, and the value that it has at each position, to that position's group."""
        numbers = NUMBER_AFTER_SIGN.findall(line)
        indexed_line = next(self._line_indices), line
        for metric, group, sign_index, text in positions:
            if sign_index is not None:
                group.values.append(float(numbers[sign_index]))
            elif text:
                group.values.append(float(text))
            elif (printed := self._parse_value(metric, group, line)).is_number or group.values:
                group.values.append(printed.value)
                group.units.add(printed.unit)
            if len(line) > LONG_LINE_CHARS:
                group.lines.clear()
            group.lines.append(indexed_line)

    def _positions_in(self, line: str, shape: bytes, stream: _Stream) -> list[ValuePosition]:
        """Return the positions of a line's values: those cached for its shape, and those that the patterns match.

        The digits in a word such as top5 are no number, so such words are added to the key in the cache.
        """
        cache = stream.positions_by_shape
        if len(cache) > MAX_SHAPES or len(line) > LONG_LINE_CHARS:
            cache.clear()
        if numbered_words := _numbered_words_pattern(shape[:LONG_LINE_CHARS]):
            shape += " ".join(numbered_words.findall(line)).encode()
        if (positions := cache.get(shape)) is None:
            positions = cache[shape] = self._search_line(line, stream) if ":" in line or "=" in line else []
        for metric in self._patterns:
            if match := self._last_pattern_match(metric, line):
                group = self.groups[metric].get(PATTERN_FORM) or self._group(metric, PATTERN_FORM, MetricMatch(line))
                ends_line = match.end(match.re.groups) == len(match.string)  # so that no exponent or unit follows
                text = _plain_float_or_empty(match[match.re.groups]) if ends_line else ""
                positions = [*positions, ValuePosition(metric, group, text=text)]
        return positions

    def _search_line(self, line: str, stream: _Stream) -> list[ValuePosition]:
        """Search a line of a new shape for all metrics, and create the groups that it needs. This is the slow path."""
        names = [match[1] for match in ANY_METRIC.finditer(line)] if len(line) < MAX_SEARCHED_LINE_CHARS else []
        for name in names:
            if len(self.groups) < MAX_OTHER_METRICS + len(self._outcomes):
                self.groups.setdefault(name, {})
        others = [name for name in names if name in self.groups and name not in self._patterns]

        numbers = NUMBER_AFTER_SIGN.findall(line)
        positions = []
        for metric in dict.fromkeys([*self._outcomes, *others]):
            for match in find_matches(line, metric, self._outcomes):
                group = self._group(metric, form_of(match, stream.is_stdout, self._parameter_words), match)
                printed = parse_value(match.tail)
                sign_index = line.count(":", 0, match.value_start) + line.count("=", 0, match.value_start) - 1
                if printed.is_number and numbers[sign_index] == printed.number:
                    group.units.add(printed.unit)
                    positions.append(ValuePosition(metric, group, sign_index))
                else:
                    positions.append(ValuePosition(metric, group))
                if stream.is_stdout and printed.number:
                    self.stdout_names_a_metric = True
        return positions

    def _group(self, metric: str, form: str, match: MetricMatch) -> LineGroup:
        """Return a metric's group for a form. If the form is new, a group is made that begins at `match`.

        Once a metric has too many forms, the group with the fewest lines in the later half makes room. So the first
        forms and the latest one are always kept.
        """
        groups = self.groups[metric]
        if form not in groups:
            if len(groups) == MAX_FORMS:
                later_forms = list(groups)[MAX_FORMS // 2 :]
                del groups[min(later_forms, key=lambda later: len(groups[later].lines))]
                for stream in self.stdout, self.stderr:
                    stream.positions_by_shape.clear()  # some positions lead to the group that has gone
            is_outcome = metric in self._outcomes or metric in self._patterns
            kept_lines = KEPT_OUTCOME_LINES if is_outcome else KEPT_OTHER_LINES
            groups[form] = LineGroup(form, match, next(self._line_indices), deque(maxlen=kept_lines))
        return groups[form]

    def _last_pattern_match(self, metric: str, line: str) -> re.Match[str] | None:
        """Return the last match of a metric's pattern in a line, passing over any that left its group unset.

        A pattern sees the keys that a line is nested under only if it spells the character that ends them.
        """
        pattern = self._patterns[metric]
        searched = line if END_OF_KEYS_IN_PATTERN in pattern.pattern else line.rpartition(END_OF_KEYS)[2]
        matches = reversed([*pattern.finditer(searched)])
        return next((match for match in matches if match[pattern.groups] is not None), None)

    def _parse_value(self, metric: str, group: LineGroup, line: str) -> PrintedValue:
        """Parse in full a metric's value in one of a group's lines: that of the last match of the group's form."""
        if metric in self._patterns and (hit := self._last_pattern_match(metric, line)):
            return parse_span(hit.string, *hit.span(hit.re.groups))
        if group.form == BARE_FORM:
            return parse_value(line.strip())
        stdout = group.form.startswith("stdout")
        matches = find_matches(line, metric, self._outcomes)
        of_form = [match for match in matches if form_of(match, stdout, self._parameter_words) == group.form]
        return parse_value(line, (of_form[-1] if of_form else group.first).value_start)


def _shape_of(text: str) -> bytes:
    """Return a text with each run of digits as one 0, so that lines that differ only in their numbers are equal."""
    shape = text.encode().translate(DIGITS_TO_ZERO)
    while b"00" in shape:
        shape = shape.replace(b"0000", b"0").replace(b"00", b"0")
    return shape


@lru_cache(maxsize=1024)
def _numbered_words_pattern(shape: bytes) -> re.Pattern[str] | None:
    """Compile a search for the words with digits, such as top5, in the lines of a shape. None if they have none."""
    words = set(re.findall(r"(?<![\w.])[^\W\d][\w@-]*0", shape.decode(errors="ignore")))
    return re.compile("|".join(re.escape(word).replace("0", r"\d+") for word in words)) if words else None


def _progress_of(line: str) -> int | None:
    """Return the percentage or the count of the progress bar in a line, or None if it has no bar."""
    match = re.search(rf"(?<!\d){PROGRESS_BAR}", line)
    return int(match[1][:18]) if match else None  # int() refuses thousands of digits


def _plain_float_or_empty(text: str) -> str:
    """Return the text if it is an ordinary decimal number, which `float` can read without more care, or else ""."""
    return text if PLAIN_FLOAT.fullmatch(text) else ""
