"""The rule for which lines give a metric's result: a single line, or a curve with or without a summary after it."""

import math
import re
from array import array
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from botui.run.metrics.forms import Mention, remark, words, words_of
from botui.run.metrics.values import SPELT_UNIT

# docs/metrics.md prints these three lists. A case that they do not cover is a question, and no reason to add a word.
STEP_WORDS = ("epoch", "step", "batch", "iteration", "iter", "round", "episode", "generation")
SUMMARY_WORDS = ("final", "best", "mean", "average", "avg", "result")
HELD_OUT_WORDS = ("test", "val", "validation", "eval")

COUNT = re.compile(  # a word and the number after it, unless that is a time or has a unit
    rf"""(?<![^\W_]|/)([^\W\d_]++)["']?[ :=#_(\["'-]{{0,3}}(\d++(?:\.\d++)?+)(?![:.-]\d|[\w%]| (?:{SPELT_UNIT})\b)"""
)
PATH = re.compile(r"(?<!\S)[^\s\d/]*+/[^\s\d]*+(?!\S)")  # without digits, which may count steps


@dataclass(eq=False)
class Series:
    """The lines of one form that give a metric, on one stream."""

    form: str
    first: Mention
    began: int  # the place of that line in the output
    lines: deque[tuple[int, str]]  # the latest, each with its place in the output
    values: "array[float]" = field(default_factory=lambda: array("d"))  # from the first line that had a number
    units: set[str] = field(default_factory=set)

    @property
    def is_whole(self) -> bool:
        """Whether `lines` still has all of them."""
        return len(self.lines) >= len(self.values)


class Choice(NamedTuple):
    result: Series
    curve: Series  # the same, unless the result is a summary


def choose(found: Sequence[Series], metrics: Collection[str], takes_lists: bool) -> Choice | None:
    """The lines that give the result, or None if only the user can tell. With `takes_lists`, folds pass for a curve."""
    *earlier, last = sorted(found, key=lambda each: each.lines[-1][0])
    curves = [each for each in earlier if each.values]
    if len(curves) == 1 and _sums_up(last, curves[0]):
        return Choice(last, curves[0])
    first, *others = [each for each in found if each.values] or [last]
    if any(each.values.tobytes() != first.values.tobytes() for each in others):  # or they only say the same again
        return None
    return Choice(first, first) if is_curve(first, metrics) or (takes_lists and is_list(first)) else None


def continued(series: Series, others: Sequence[Series]) -> Series:
    """A series, joined with any later lines in another form that count its steps on, or that end in NaN."""
    for other in (each for each in others if each.values and each.began > series.lines[-1][0]):
        steps = counts(series.lines[-1][1]).steps
        if (steps and counts(other.first.line).steps > steps) or not math.isfinite(other.values[-1]):
            series = replace(other, lines=deque([*series.lines, *other.lines]), values=series.values + other.values)
    return series


def is_list(series: Series) -> bool:
    """Whether its lines differ only in their numbers, as those of folds do."""
    return len({counts(line).words for _, line in series.lines}) == 1


def is_curve(series: Series, metrics: Collection[str]) -> bool:
    """Whether from each line to the next a count of steps rises, or else nothing changes but measured values."""
    lines = [counts(line, tuple(metrics)) for _, line in series.lines][-len(series.values) :]
    if not series.is_whole and counts(series.first.line, tuple(metrics)).outer != lines[-1].outer:
        return False  # as in `fold 2 epoch 9`, where the epochs began anew before the lines that are kept
    last_has_number = series.values and not math.isnan(series.values[-1])
    return all(
        after.steps > before.steps or (after.steps == before.steps and not after.differs_from(before))
        for before, after in pairwise(lines if last_has_number else lines[:-1])
    )


class Counts(NamedTuple):
    """What a line counts, by the word before each number."""

    steps: tuple[float, ...]
    items: dict[str, str]  # whole numbers that count something else, such as folds or classes
    outer: dict[str, str]  # those of them that come before the steps
    words: tuple[str, ...]  # and paths, which tell apart the lines of one trial

    def differs_from(self, other: "Counts") -> bool:
        return self.words != other.words or any(other.items.get(word, n) != n for word, n in self.items.items())


@lru_cache(maxsize=4096)
def counts(line: str, metrics: tuple[str, ...] = ()) -> Counts:
    steps: list[float] = []
    items: dict[str, str] = {}
    outer: dict[str, str] = {}
    for match in COUNT.finditer(line[:2_000].lower()):
        if match[1].removesuffix("s") in STEP_WORDS:
            outer = outer if steps else dict(items)
            steps.append(float(match[2]))
        elif "." not in match[2] and not line.endswith(metrics, 0, match.end(1)):
            items[match[1]] = match[2]
    return Counts(tuple(steps), items, outer, (*words(line[:2_000]), *PATH.findall(line[:2_000])))


def _sums_up(last: Series, curve: Series) -> bool:
    """Whether one last line adds only summary words to a curve's, and does not name another held-out set."""
    own, known = set(words_of(last.form)), set(words_of(curve.form))
    if not own & {*SUMMARY_WORDS, *HELD_OUT_WORDS} and last.values:
        own |= {*remark(last.first), *counts(last.first.lead).items} - set(words(curve.first.line))
    adds_nothing_else = {word.removesuffix("s") for word in own - known} <= {*SUMMARY_WORDS, *HELD_OUT_WORDS}
    changes_set = bool((known - own) & {*HELD_OUT_WORDS} and (own - known) & {*HELD_OUT_WORDS})
    is_a_curve = len(curve.values) > 1 or bool(counts(curve.first.line).steps) or known < own
    return len(last.lines) == 1 and is_a_curve and adds_nothing_else and not changes_set
