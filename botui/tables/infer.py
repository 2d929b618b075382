"""A parameter from the values in its column: options, a few levels, or a range at the lab's precision."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from decimal import Decimal
from statistics import median

from botui.core.parameters import Choice, Integer, Parameter, Real
from botui.core.values import LARGEST_INTEGER

MOST_LEVELS, ROWS_PER_LEVEL = 8, 3
FINEST = 4  # digits after the leading one of a range's width; no lab sets a dial more finely


def levels(values: Sequence[float]) -> Choice | None:
    counts = Counter(values)
    if len(counts) == 1 or (len(counts) <= MOST_LEVELS and min(counts.values()) >= ROWS_PER_LEVEL):
        return Choice([int(value) if value.is_integer() and abs(value) < 1e15 else value for value in sorted(counts)])
    return None


def span(values: Sequence[float]) -> Real:
    """From the least to the greatest, on a log scale if they cover decades and crowd at the low end."""
    low, high = min(values), max(values)
    return Real(low, high, log=low > 0 and high >= 50 * low and median(values) < 0.25 * high)


def precision(parameter: Real, values: Sequence[float], said: bool) -> int:
    """How many decimals a suggestion gets. A range that the user gave is never cut down to a handful of settings."""
    width = parameter.low if parameter.log else parameter.high - parameter.low
    leading = -math.floor(math.log10(width))
    used = sorted(map(decimals, values[:: len(values) // 2000 + 1]))
    usual = used[len(used) * 9 // 10] if used else -math.inf  # one reading of 0.498 does not set the precision
    if usual > leading + FINEST:
        chosen = leading + FINEST
    elif used and (parameter.log or Decimal(f"{width:.12g}").scaleb(int(usual)) > 10):
        chosen = int(max(usual, leading) if parameter.log else usual)
    elif said:
        chosen = leading + (1 if parameter.log or used else 2)
    else:
        chosen = min(used[-1], leading + FINEST)
    ends = (decimals(parameter.low), decimals(parameter.high)) if said or parameter.log else ()
    return max(0, chosen, *(end for end in ends if said or end <= leading + FINEST))


def stepped(parameter: Real, places: int) -> Real | Integer:
    """The part of the range that has this many decimals."""
    low, high = (Decimal(f"{end:.15g}").scaleb(places) for end in (parameter.low, parameter.high))
    first, last = math.ceil(low), math.floor(high)
    if not 0 < last - first < 1e12 or max(-first, last) > LARGEST_INTEGER / 10:
        return parameter
    if places == 0:
        return Integer(first, last, parameter.log, when=parameter.when)
    least, greatest, step = (float(f"{digits}e-{places}") for digits in (first, last, 1))
    return Real(least, greatest, parameter.log, step, parameter.when)


def decimals(value: float) -> int:
    return max(0, -int(Decimal(f"{value:.12g}").as_tuple().exponent)) if math.isfinite(value) else 0


def denoised(values: Collection[float]) -> list[float]:
    """A spreadsheet's 0.1 + 0.2 is the same setting as a typed 0.3."""
    rounded = {value: float(f"{value:.15g}") for value in set(values)}
    return [rounded[value] for value in values]


def describe(parameter: Parameter) -> str:
    if isinstance(parameter, Choice):
        options = [parameter.spell(option) for option in parameter.options]
        listed = ("; " if any("," in option for option in options) else ", ").join(options[:20])
        more = f" and {len(options) - 20} more" * (len(options) > 20)
        return f"{'one of' if options[1:] else 'always'} {listed}{more}"
    steps = f" in steps of {parameter.spell(parameter.step)}" if parameter.step else ""
    ends = f"{parameter.spell(parameter.low)} to {parameter.spell(parameter.high)}"
    return ends + steps + ", on a log scale" * parameter.log
