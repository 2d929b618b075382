"""The rule for which lines give a metric's result: a single line, or a curve with or without a summary after it.

`choose_result` is the rule. It gets a metric's lines grouped by form, and chooses nothing if they fit none of those
cases, so that the user is asked.
"""

import math
import re
from array import array
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from botui.run.metrics.forms import MetricMatch, stable_words, trailing_words, words_of_form
from botui.run.metrics.values import KNOWN_UNIT

# docs/reference/runs.md prints these three lists. A case that they miss is a question, and no reason to add a word.
STEP_WORDS = ("epoch", "step", "batch", "iteration", "iter", "round", "episode", "generation")
SUMMARY_WORDS = ("final", "best", "mean", "average", "avg", "result")
HELD_OUT_WORDS = ("test", "val", "validation", "eval")

MAX_COUNTED_CHARS = 2_000  # of a line, in which counters are sought
COUNTER = re.compile(  # a word and the number after it, unless that is a time or has a unit
    rf"""(?<![^\W_]|/)([^\W\d_]++)["']?[ :=#_(\["'-]{{0,3}}(\d++(?:\.\d++)?+)(?![:.-]\d|[\w%]| (?:{KNOWN_UNIT})\b)"""
)
PATH = re.compile(r"(?<!\S)[^\s\d/]*+/[^\s\d]*+(?!\S)")  # without digits, which may count steps


@dataclass(eq=False)
class LineGroup:
    """The lines of one form that give a metric, and their values.

    An index numbers the lines that give any metric, on either stream, so it puts the lines of all groups in order.
    """

    form: str
    first: MetricMatch  # in the group's first line
    first_index: int
    lines: deque[tuple[int, str]]  # only the latest lines, each after its index
    values: "array[float]" = field(default_factory=lambda: array("d"))  # all, from the first line that had a number
    units: set[str] = field(default_factory=set)

    @property
    def last_index(self) -> int:
        """The index of the group's latest line."""
        return self.lines[-1][0]

    @property
    def last_line(self) -> str:
        """The text of the group's latest line."""
        return self.lines[-1][1]

    @property
    def has_all_lines(self) -> bool:
        """Whether `lines` still holds the line of every value."""
        return len(self.lines) >= len(self.values)


class ChosenLines(NamedTuple):
    """The lines that give a metric's result, and those that give its learning curve."""

    result: LineGroup  # its last line is the result
    curve: LineGroup  # the same group, unless the result is a summary after the curve


class LineCounters(NamedTuple):
    """What a line counts, by the word before each number. `fold 2 epoch 9` has the step 9 and the item fold 2."""

    steps: tuple[float, ...]  # the numbers after any of the `STEP_WORDS`
    items: dict[str, str]  # by word, the whole numbers that count something else, such as folds or classes
    outer_items: dict[str, str]  # the items that come before the first step
    words: tuple[str, ...]  # the line's stable words and its paths, which tell apart the lines of one trial

    def differs_from(self, other: "LineCounters") -> bool:
        """Whether two lines have different words, or give the same item different numbers. Steps are not compared."""
        return self.words != other.words or any(other.items.get(word, n) != n for word, n in self.items.items())


def choose_result(groups: Sequence[LineGroup], metrics: Collection[str], accepts_lists: bool) -> ChosenLines | None:
    """Choose the lines that give a metric's result among all its groups, or return None if only the user can tell.

    `metrics` are the study's outcomes, whose values count nothing. With `accepts_lists`, lines such as those of
    cross-validation folds pass for a curve.
    """
    *earlier, last = sorted(groups, key=lambda group: group.last_index)
    earlier = [group for group in earlier if group.values]
    if len(earlier) == 1 and _is_summary_of(last, earlier[0]):
        return ChosenLines(result=last, curve=earlier[0])

    # Several forms are no question if they print the same values, as when a line is also logged.
    first, *others = [group for group in groups if group.values] or [last]
    if any(other.values.tobytes() != first.values.tobytes() for other in others):
        return None
    if is_curve(first, metrics) or (accepts_lists and is_list(first)):
        return ChosenLines(result=first, curve=first)
    return None


def is_curve(group: LineGroup, metrics: Collection[str]) -> bool:
    """Whether a group is a learning curve: from line to line a step rises, or nothing changes but measured values.

    A single line is a curve too. A last line without a number is not held to this.
    """
    metrics = tuple(metrics)
    counters = [counters_of(line, metrics) for _, line in group.lines][-len(group.values) :]
    if not group.has_all_lines and counters_of(group.first.line, metrics).outer_items != counters[-1].outer_items:
        return False  # as in `fold 2 epoch 9`, where the epochs began anew before the lines that are kept
    last_has_number = group.values and not math.isnan(group.values[-1])
    return all(
        after.steps > before.steps or (after.steps == before.steps and not after.differs_from(before))
        for before, after in pairwise(counters if last_has_number else counters[:-1])
    )


def is_list(group: LineGroup) -> bool:
    """Whether a group's lines differ only in their numbers, as those of cross-validation folds do."""
    return len({counters_of(line).words for _, line in group.lines}) == 1


def with_continuations(curve: LineGroup, others: Sequence[LineGroup]) -> LineGroup:
    """Join to a curve each later group whose steps go on from it, or whose last value is not finite.

    A trainer may change its wording as it diverges or starts another phase. The joined group has the last one's form.
    """
    for other in others:
        if not other.values or other.first_index <= curve.last_index:
            continue
        last_steps = counters_of(curve.last_line).steps
        counts_on = last_steps and counters_of(other.first.line).steps > last_steps
        if counts_on or not math.isfinite(other.values[-1]):
            curve = replace(other, lines=deque([*curve.lines, *other.lines]), values=curve.values + other.values)
    return curve


@lru_cache(maxsize=4096)
def counters_of(line: str, metrics: tuple[str, ...] = ()) -> LineCounters:
    """Find the steps and the other items that a line counts. The value of one of the `metrics` is no item."""
    start_of_line = line[:MAX_COUNTED_CHARS]
    steps: list[float] = []
    items: dict[str, str] = {}
    outer_items: dict[str, str] = {}
    for match in COUNTER.finditer(start_of_line.lower()):
        word, number = match.groups()
        if word.removesuffix("s") in STEP_WORDS:
            if not steps:
                outer_items = dict(items)
            steps.append(float(number))
        elif "." not in number and not line.endswith(metrics, 0, match.end(1)):
            items[word] = number
    words = (*stable_words(start_of_line), *PATH.findall(start_of_line))
    return LineCounters(tuple(steps), items, outer_items, words)


def _is_summary_of(last: LineGroup, curve: LineGroup) -> bool:
    """Whether `last` is one line that adds only summary words to a curve's form, and names no other held-out set."""
    held_out = set(HELD_OUT_WORDS)
    allowed = held_out.union(SUMMARY_WORDS)
    last_words = set(words_of_form(last.form))
    curve_words = set(words_of_form(curve.form))
    if not last_words & allowed and last.values:
        # Nothing in its form calls it a summary, so the rest of the line counts too, as in `loss: 0.9 (baseline)`.
        other_words = {*trailing_words(last.first), *counters_of(last.first.lead).items}
        last_words |= other_words - set(stable_words(curve.first.line))

    added, dropped = last_words - curve_words, curve_words - last_words
    adds_only_summary_words = {word.removesuffix("s") for word in added} <= allowed
    changes_held_out_set = bool(dropped & held_out and added & held_out)
    follows_a_curve = len(curve.values) > 1 or bool(counters_of(curve.first.line).steps) or curve_words < last_words
    return len(last.lines) == 1 and follows_a_curve and adds_only_summary_words and not changes_held_out_set
