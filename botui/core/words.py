"""Numbers and settings as people read them, the same on the screen and on the command line."""

import math
import re

from botui.core.space import Params, Real, Space, Value, spell
from botui.core.state import State, Trial

ESCAPE_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)?")
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def number(value: float, digits: int = 4) -> str:
    """A few significant digits, but whole numbers in full, so that two byte counts can be told apart."""
    return f"{value:.0f}" if 10 ** (digits - 1) <= abs(value) < 1e10 else f"{value + 0.0:.{digits}g}"


def measure(state: State, value: float, digits: int = 4) -> str:
    """A value of the objective, with the digits that it takes to tell results such as -76.4081 and -76.4093 apart."""
    return number(value, _enough(digits, *state.reach))


def setting(space: Space, name: str, value: Value, digits: int = 4) -> str:
    """One value, shortened if it comes from a continuous range."""
    parameter = space[name]
    if isinstance(parameter, Real) and parameter.step is None and isinstance(value, float):
        return number(value, _enough(digits, parameter.low, parameter.high))
    return printable(spell(parameter, value))


def settings(space: Space, params: Params, digits: int = 4) -> str:
    return "  ".join(f"{printable(name)}={setting(space, name, value, digits)}" for name, value in params.items())


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 60:
        return f"{seconds:.{int(seconds < 10)}f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def clock(seconds: float) -> str:
    """A time that is counting, in whole seconds."""
    return f"{max(seconds, 0):.0f} s" if seconds < 59.5 else duration(max(seconds, 60))


def result(state: State, trial: Trial, live: bool = True) -> str:
    if trial.value is not None:
        return measure(state, trial.value, 6)
    if trial.runner and trial.state == "pending":
        return "running" if live else "interrupted"
    return trial.state


def last_lines(output: str, count: int) -> list[str]:
    """As on a terminal, a progress bar's carriage returns leave only its last state."""
    return [printable(line.rstrip("\r").rpartition("\r")[2]) for line in output.rstrip().split("\n")[-count:]]


def printable(text: str) -> str:
    """Users' text without the codes that a terminal would obey."""
    return CONTROLS.sub("", ESCAPE_CODES.sub("", text))


def _enough(digits: int, low: float, high: float) -> int:
    """The leading digits that all values between two ends share do not count."""
    return min(digits + max(0, int(math.log10(max(-low, high) / (high - low) or 1))), 15) if low < high else digits
