"""What a study wants of its outcomes: objectives, targets and requirements."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, TypeAlias

import numpy as np
from msgspec import Struct

from botui.core.arrays import Array, Mask
from botui.core.errors import BotuiError
from botui.core.space.expressions import LONGEST, TYPED_SIGNS

Direction: TypeAlias = Literal["minimize", "maximize"]

UNNAMED = "value"  # the metric of a study that names none
WALLTIME = "walltime"  # the metric that botui measures itself
YES_OR_NO = "yes/no"  # the unit of a result that was given as a pass or a fail, and is kept as 1 or 0
TRUTHS = {
    "yes": True,
    "true": True,
    "pass": True,
    "no": False,
    "false": False,
}  # in lower case. `fail` may mean "no result"
MAX_OBJECTIVES, MAX_REQUIREMENTS = 6, 20

COMPARISON = re.compile(r"([<>=!]=?|[≤≥≠])(?=[^`]*(?:`[^`]*`[^`]*)*$)")  # outside backticks
QUOTED = re.compile(r"(?<![^\s<>=≤≥])'([^`]+?)'(?=\s*(?:[<>=!≤≥≠]|$))")  # a whole side, and not the prime of G'
JOINED = re.compile(r"\s(?:and|or|[-+*/&|]+)\s|[+*^]")  # what would make a formula of a bare name
BARE = re.compile(r"(?P<no>not\s+)?(?:`(?P<quoted>[^`]+)`|(?P<name>(?!.*(?<!\S)[-+]?\.?\d)[^`]+))")  # with no number
MIRRORED = str.maketrans("<>", "><")


class Objective(Struct, frozen=True, omit_defaults=True):
    """A metric to make small, large, or close to a target."""

    metric: str
    direction: Direction | None = None
    target: float | None = None

    def __post_init__(self) -> None:
        if (self.direction is None) == (self.target is None):
            raise BotuiError(f"The objective {self.metric!r} needs either a direction or a target.")

    def __str__(self) -> str:
        return f"{self.direction} {self.metric}" if self.direction else f"bring {self.metric} to {self.target:.12g}"


@dataclass(frozen=True)
class Requirement:
    """That a metric lies from `low` to `high`. After < or >, the end is the next float inside."""

    text: str
    metric: str
    low: float = -math.inf
    high: float = math.inf
    is_pass_fail: bool = False  # whether it is only a name, as `stable` is, or that with `not`


@dataclass(frozen=True)
class Outcome:
    """A metric with all its roles. It is an objective, or has requirements, or both."""

    metric: str
    objective: Objective | None = None
    requirements: tuple[Requirement, ...] = ()

    @property
    def target(self) -> float | None:
        return self.objective.target if self.objective else None

    @property
    def low(self) -> float:
        return max((each.low for each in self.requirements), default=-math.inf)

    @property
    def high(self) -> float:
        return min((each.high for each in self.requirements), default=math.inf)

    @property
    def direction(self) -> Direction | None:
        """The way that is better. There is none for a target, or for a requirement with two ends."""
        if self.objective:
            return self.objective.direction
        return "minimize" if self.low == -math.inf else "maximize" if self.high == math.inf else None

    @property
    def sign(self) -> int:
        """-1 if higher is better, and otherwise 1."""
        return -1 if self.direction == "maximize" else 1

    def losses(self, results: Array) -> Array:
        """Results, turned so that lower is better: by their sign, or into distances from the target or the middle."""
        if self.direction:
            return self.sign * results
        return np.abs(results - (self.low / 2 + self.high / 2 if self.target is None else self.target))

    def slack(self, results: Array) -> Array:
        """How far inside the requirements each result lies. It is negative outside them, and NaN for a gap."""
        return np.minimum(results - self.low, self.high - results)

    def meets(self, results: Array) -> Mask:
        return self.slack(results) >= 0

    @property
    def is_pass_fail(self) -> bool:
        """Whether it is required by its name alone."""
        return any(each.is_pass_fail for each in self.requirements)

    def refusal(self, result: float) -> str | None:
        """Why a number cannot be a result of this outcome, if it is required to pass or fail."""
        if result in (0, 1) or not (bare := next((each for each in self.requirements if each.is_pass_fail), None)):
            return None
        return (
            f"The requirement {bare.text!r} takes yes or no, but {self.metric} is {result:.12g}; "
            f'to require a number, compare it, as in "{self.metric} >= 1"'
        )

    def missed_by(self, result: float) -> list[Requirement]:
        return [each for each in self.requirements if not each.low <= result <= each.high]


def room(outcomes: Iterable[Outcome], results: Mapping[str, Array]) -> Array:
    """Each row's least slack in any requirement, as a share of that outcome's usual distance from its threshold.

    It is negative for a miss, and NaN while a required outcome is missing.
    """
    shares = []
    for outcome in outcomes:
        if outcome.requirements:
            slack = outcome.slack(results[outcome.metric])
            distances = np.abs(slack[np.abs(slack) > 0])
            shares.append(slack / (np.median(distances) if len(distances) else 1))
    return np.min(shares, axis=0)


def outcomes_of(objectives: Sequence[Objective], require: Sequence[str]) -> dict[str, Outcome]:
    """By metric, the objectives first."""
    outcomes = {each.metric: Outcome(each.metric, each) for each in objectives}
    for each in map(parse_requirement, require):
        outcome = outcomes.get(each.metric, Outcome(each.metric))
        outcomes[each.metric] = replace(outcome, requirements=(*outcome.requirements, each))
    return outcomes


def check_goals(objectives: Sequence[Objective], require: Sequence[str]) -> None:
    """That they are within the limits of size, and that none contradicts another."""
    for noun, goals, most in ("objectives", objectives, MAX_OBJECTIVES), ("requirements", require, MAX_REQUIREMENTS):
        if len(goals) > most:
            raise BotuiError(f"A study may have {most} {noun} at most, not {len(goals):,}.")
    first: dict[str, Objective] = {}
    for each in objectives:
        if first.setdefault(each.metric, each) != each:
            raise BotuiError(f"A study cannot both {first[each.metric]} and {each}; keep one of the two.")
    for outcome in outcomes_of(objectives, require).values():
        if outcome.low > outcome.high:
            at_odds = (each for each in outcome.requirements if each.low > outcome.high or each.high < outcome.low)
            texts = " and ".join(repr(each.text) for each in at_odds)
            raise BotuiError(f"No value of {outcome.metric} meets {texts}; check the signs and the numbers.")
        if outcome.target is not None and (missed := outcome.missed_by(outcome.target)):
            aim = f"The target of {outcome.metric}, {outcome.target:.12g},"
            raise BotuiError(f"{aim} does not meet {missed[0].text!r}; change one of the two.")


def objectives_of(minimize: Sequence[str], maximize: Sequence[str]) -> tuple[Objective, ...]:
    """As flags and settings files spell them."""
    return (*(Objective(name, "maximize") for name in maximize), *(Objective(name, "minimize") for name in minimize))


def parse_target(text: str) -> Objective:
    """`viscosity=300`."""
    name, _, number = text.rpartition("=")
    if not name.strip("= ") or (target := _number(number)) is None:
        raise BotuiError(f"A target is a name and a plain number, such as viscosity=300, not {text!r}.")
    return Objective(name.strip("= "), target=target)


def parse_requirement(text: str) -> Requirement:
    """`purity >= 98`, `6.5 <= pH <= 7.5`, `stable` or `not cracked`. Quotes or backticks may enclose the name."""
    if len(text) > LONGEST:
        raise BotuiError(f"A requirement may have {LONGEST:,} characters at most, not {len(text):,}.")
    parts = [TYPED_SIGNS.get(part, part).strip() for part in COMPARISON.split(QUOTED.sub(r"`\1`", text))]
    sides, signs = parts[::2], parts[1::2]
    if not signs and (bare := BARE.fullmatch(sides[0])) and not JOINED.search(bare["name"] or ""):
        name = bare["name"] or bare["quoted"]
        low, high = (-math.inf, 0.0) if bare["no"] else (1.0, math.inf)
        return Requirement(text, name, low, high, is_pass_fail=True)
    numbers = list(map(_number, sides))
    names = [side for side, number in zip(sides, numbers, strict=True) if number is None]
    is_formula = any(JOINED.search(re.sub("`.*`", "", name)) for name in names)
    unread = [name for name in names if re.match(r"[-+−$€£]?\.?\d", name)]
    if len(names) > 1 and unread and not is_formula:
        raise BotuiError(f"In {text!r}, {unread[0]!r} is no plain number; write it as 4000 or 0.5 are, with no unit.")
    is_chain = len(sides) == 2 or (len(sides) == 3 and numbers[1] is None)
    if is_formula or not is_chain or len(names) != 1 or not names[0].strip("`"):
        raise BotuiError(
            f'The requirement {text!r} must compare one outcome with numbers, as "purity >= 98" and '
            '"6.5 <= pH <= 7.5" do, or name one that is yes or no; '
            "give several apart, and put single quotes round a name that looks like a formula."
        )
    low, high = -math.inf, math.inf
    for sign, (left, right) in zip(signs, pairwise(numbers), strict=True):
        if sign not in ("<", "<=", "==", ">=", ">"):
            raise BotuiError(f"In {text!r}, compare with <, <=, ==, >= or >, and not with {sign}.")
        sign, end = (sign, right) if left is None else (sign.translate(MIRRORED), left)
        assert end is not None
        if "<" not in sign:
            low = max(low, math.nextafter(end, math.inf) if sign == ">" else end)
        if ">" not in sign:
            high = min(high, math.nextafter(end, -math.inf) if sign == "<" else end)
    return Requirement(text, names[0].removeprefix("`").removesuffix("`"), low, high)


def _number(text: str) -> float | None:
    try:
        number = float(text.replace("−", "-"))
    except ValueError:
        return None
    return number if abs(number) < 1e300 else None
