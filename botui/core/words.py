"""Numbers and settings as people read them, the same on the screen and on the command line."""

import math
import re
import sys
from collections.abc import Sequence

from botui.core.space.parameters import Real
from botui.core.space.settings import Params, Space
from botui.core.space.values import Value
from botui.core.trials import Measurements, TrialRecord

ESCAPE_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)?")
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def number(value: float, digits: int = 4) -> str:
    """A few significant digits, but whole numbers in full, so that two byte counts can be told apart."""
    return f"{value:.0f}" if 10 ** (digits - 1) <= abs(value) < 1e10 else f"{value + 0.0:.{digits}g}"


def amount(measured: Measurements, value: float, digits: int = 4) -> str:
    """A value of an outcome, with the digits that it takes to tell results such as -76.4081 and -76.4093 apart."""
    return number(value, _enough(digits, *measured.extremes))


def result(measured: Measurements, value: float) -> str:
    """One result of an outcome."""
    return ("no", "yes")[int(value)] if measured.is_pass_fail and value in (0, 1) else amount(measured, value, 6)


def estimate(mean: float, low: float, high: float) -> tuple[str, str, str, str]:
    """A mean, the ends of its band and half its width. A band may be lopsided, so its nearer end rounds the mean."""
    below, above, half = mean - low, high - mean, (high - low) / 2
    return _beside(min(below, above), mean), _beside(below, low), _beside(above, high), _beside(half, half)


def _beside(margin: float, value: float) -> str:
    """A value to the place that means something beside a margin: the second digit of that."""
    if not 0 < margin < math.inf:
        return number(value)
    return f"{round(value, 1 - math.floor(math.log10(margin))) + 0.0:.12g}"


def setting(space: Space, name: str, value: Value, digits: int = 4) -> str:
    """One value, shortened if it comes from a continuous range."""
    parameter = space[name]
    if isinstance(parameter, Real) and parameter.step is None and isinstance(value, float):
        return number(value, _enough(digits, parameter.low, parameter.high))
    return printable(parameter.spell(value))


def settings(space: Space, params: Params, digits: int = 4) -> str:
    return "  ".join(f"{printable(name)}={setting(space, name, value, digits)}" for name, value in params.items())


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def listed(noun: str, numbers: Sequence[int], most: int = 8) -> str:
    """`row 4`, or `rows 4, 7, 9`, or the first few and how many more."""
    more = f" and {len(numbers) - most:,} more" if len(numbers) > most else ""
    return f"{noun if len(numbers) == 1 else noun + 's'} {', '.join(map(str, numbers[:most]))}{more}"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 60:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def clock(seconds: float) -> str:
    """A time that is counting, in whole seconds."""
    return f"{max(seconds, 0):.0f} s" if seconds < 59.5 else duration(max(seconds, 60))


def outcome(measured: Measurements, trial: TrialRecord, live: bool = True) -> str:
    """A trial's result in one outcome, or why it has none."""
    if trial.state == "done":
        return "missing" if (value := trial.result(measured.outcome.metric)) is None else result(measured, value)
    if trial.runner and trial.state == "pending":
        return "running" if live else "interrupted"
    return trial.state


def last_lines(output: str, most: int) -> list[str]:
    """As on a terminal, a progress bar's carriage returns leave only its last state."""
    return [printable(line.rstrip("\r").rpartition("\r")[2]) for line in output.rstrip().split("\n")[-most:]]


def printable(text: str) -> str:
    """Users' text without the codes that a terminal would obey."""
    return CONTROLS.sub("", ESCAPE_CODES.sub("", text))


def _enough(digits: int, low: float, high: float) -> int:
    """The leading digits that all values between two ends share do not count."""
    if low >= high:
        return digits
    shared = int(math.log10(max(-low, high) / (high - low) or 1))
    return min(digits + max(shared, 0), sys.float_info.dig)
