"""Listing the numbers in a command's output that could be its result, before any metric has been named.

Each pick has the options with which a study would read that number without asking: a metric's name, and a pattern if
the name alone would not find the line. Each is checked by reading the output again with those options.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from botui.core import words
from botui.core.definition import Definition
from botui.core.events import Reduction
from botui.core.goals import WALLTIME, Objective
from botui.core.space.settings import Space
from botui.run.metrics.forms import ANY_METRIC, MetricMatch, stable_words
from botui.run.metrics.output import OutputReader, ReadingRules
from botui.run.metrics.questions import answer_options, pattern_for

OutputBlock: TypeAlias = tuple[bytes, bool]  # some output, and whether it is from standard output

MAX_NAMES = 30  # the most named metrics that are offered; those printed last are kept
MAX_UNNAMED = 20  # numbers without a name that are offered, from the last line up
SEARCHED_LINES = 200  # lines at the end of the output that are searched for numbers without a name
UNNAMED_METRIC = "result"
LONE_NUMBER = re.compile(r"(?<![^\s(\[])[-+]?\.?\d[\d.,]*(?:[eE][-+]?\d+)?")
NUMBER_GROUP = r"([-+]?\.?\d\S*)"


class MetricPick(NamedTuple):
    """A number in a command's output, and the options by which a study reads it."""

    metric: str
    value: float
    line: str  # as the command printed it
    note: str = ""  # which value is taken, if there are several such lines
    pattern: str = ""
    result: Reduction | None = None


def read_blocks(
    rules: ReadingRules, blocks: Iterable[OutputBlock], on_steps: Callable[[Sequence[float]], None] = lambda _: None
) -> OutputReader:
    """Read a whole output as if it were being printed."""
    output = OutputReader(rules, on_steps)
    for data, stdout in (*(block for block in blocks if block[0]), (b"", True), (b"", False)):
        output.feed(data, stdout)
    return output


def picks_in(blocks: Sequence[OutputBlock], space: Space, wanted: str = "", is_cut: bool = False) -> list[MetricPick]:
    """The numbers that an output offers: those of the `wanted` metric, the named ones, and then the rest.

    Within each, the last to be printed comes first. If the output `is_cut`, the part that is missing might raise a
    question, so every pick has a pattern.
    """

    def read(metric: str, pattern: str = "", result: Reduction | None = None) -> OutputReader:
        definition = Definition(space, (Objective(metric, "minimize"),), seed=0)
        return read_blocks(ReadingRules(definition, {metric: pattern} if pattern else {}, result), blocks)

    def value_of(metric: str, line: str, output: OutputReader) -> float:
        """The result that was read, or NaN unless it came from this line."""
        told = output.told(0, 0.0)
        return told.metrics.get(metric, math.nan) if told.lines.get(metric, "").startswith(line) else math.nan

    survey = read(WALLTIME)
    last_printed = {
        name: max(group.last_index for group in groups.values() if group.lines)
        for name, groups in survey.scanner.groups.items()
        if name not in space and any(group.lines for group in groups.values())
    }
    names = sorted(last_printed, key=last_printed.__getitem__, reverse=True)[:MAX_NAMES]

    picks = []
    for name in dict.fromkeys([wanted, *names] if wanted else [*names, UNNAMED_METRIC]):  # a bare number takes any name
        plain = read(name)
        for option in reversed(list(answer_options(plain, name)) if name != WALLTIME else []):
            note = option.note.partition(", ")[2]  # without the value
            pick = MetricPick(name, value_of(name, option.line, plain), option.line, note)
            if is_cut or math.isnan(pick.value):
                result: Reduction | None = "mean" if option.result == "mean" else None
                value = value_of(name, option.line, read(name, option.form.pattern, result))
                pick = pick._replace(value=value, pattern=option.form.pattern, result=result)
            if math.isfinite(pick.value):
                picks.append(pick)

    text = b"".join(data for data, _ in blocks).decode(errors="replace")
    listed = {pick.line for pick in picks}
    for match in _unnamed_numbers(words.last_lines(text, SEARCHED_LINES), listed, survey):
        name, line = _name_for(match, space), match.line.strip()
        general = pattern_for(match, survey.parameter_words, is_whole_line=True)
        for pattern in general, general.replace(r"(\S+)", NUMBER_GROUP, 1):
            if math.isfinite(value := value_of(name, line, read(name, pattern))):
                picks.append(MetricPick(name, value, line, pattern=pattern))
                break
    return picks


def _unnamed_numbers(lines: Sequence[str], listed: set[str], survey: OutputReader) -> Iterator[MetricMatch]:
    """Yield where lines that name no metric have a number, from the last line up, and once for lines that are alike."""
    seen: set[str] = set()
    for line in reversed(lines):
        for number in [] if ANY_METRIC.search(line) else LONE_NUMBER.finditer(line):
            match = MetricMatch(line, number.start(), number.start())
            if len(seen) == MAX_UNNAMED:
                return
            if (pattern := pattern_for(match, survey.parameter_words, is_whole_line=True)) not in seen:
                seen.add(pattern)
                if line.strip() not in listed:
                    yield match


def _name_for(match: MetricMatch, space: Space) -> str:
    """A name for a number that has none: the word before it, or else the word after it."""
    nearest = [*stable_words(match.lead)[-1:], *stable_words(match.tail)[:1]]
    return next((word for word in nearest if word not in (*space, WALLTIME)), UNNAMED_METRIC)
