"""A study's goals: objectives to optimise, and requirements (outcome constraints) to meet.

A *metric* is any number that a trial reports, and an *outcome* is a metric that a goal names. `Outcome` gathers all the
goals on one metric, and turns its results into losses and slacks, on which the rest of botui works.
"""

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
from botui.core.space.expressions import COMPARISON_SIGNS, PYTHON_SYMBOLS, check_length
from botui.core.space.values import MAX_MAGNITUDE

Direction: TypeAlias = Literal["minimize", "maximize"]

MAX_OBJECTIVES = 6
MAX_REQUIREMENTS = 20

DEFAULT_METRIC = "value"  # the metric of a study that names none
WALLTIME = "walltime"  # the metric that botui measures itself
PASS_FAIL_UNIT = "yes/no"  # the unit of a result that was given as a pass or a fail, and is kept as 1 or 0

# A comparison's operator, or a mistaken one such as =, outside backticks.
COMPARISON_OPERATOR = re.compile(r"([<>=!]=?|[≤≥≠])(?=[^`]*(?:`[^`]*`[^`]*)*$)")
# A whole side of a comparison in single quotes. The prime of G' is no quote.
QUOTED_SIDE = re.compile(r"(?<![^\s<>=≤≥])'([^`]+?)'(?=\s*(?:[<>=!≤≥≠]|$))")
# An operator that makes a formula of an unquoted name. Those in val/loss and top-1 do not.
FORMULA_OPERATOR = re.compile(r"\s(?:and|or|[-+*/&|]+)\s|[+*^]")
# A name alone, perhaps after `not`. Unless it is quoted, none of its words may start with a number.
BARE_NAME = re.compile(r"(?P<negated>not\s+)?(?:`(?P<quoted>[^`]+)`|(?P<name>(?!.*(?<!\S)[-+]?\.?\d)[^`]+))")


class Objective(Struct, frozen=True, omit_defaults=True):
    """A metric to minimise, to maximise, or to bring close to a target."""

    metric: str
    direction: Direction | None = None  # None if it has a target
    target: float | None = None

    def __post_init__(self) -> None:
        if (self.direction is None) == (self.target is None):
            raise BotuiError(f"The objective {self.metric!r} needs either a direction or a target.")

    def __str__(self) -> str:
        return f"{self.direction} {self.metric}" if self.direction else f"bring {self.metric} to {self.target:.12g}"


@dataclass(frozen=True)
class Requirement:
    """An outcome constraint: a metric must lie from `low` to `high`, ends included.

    A strict bound, after < or >, is kept as the next float inside it.
    """

    text: str  # as the user typed it
    metric: str
    low: float = -math.inf
    high: float = math.inf
    is_pass_fail: bool = False  # whether the text is only a name, as in `stable` or `not cracked`


@dataclass(frozen=True)
class Outcome:
    """A metric with all the goals that name it: an objective, some requirements, or both."""

    metric: str
    objective: Objective | None = None
    requirements: tuple[Requirement, ...] = ()

    @property
    def target(self) -> float | None:
        """The value that the outcome's objective aims at, if it has a target."""
        return self.objective.target if self.objective else None

    @property
    def low(self) -> float:
        """The least value that meets all the requirements, or −∞."""
        return max((requirement.low for requirement in self.requirements), default=-math.inf)

    @property
    def high(self) -> float:
        """The greatest value that meets all the requirements, or ∞."""
        return min((requirement.high for requirement in self.requirements), default=math.inf)

    @property
    def direction(self) -> Direction | None:
        """Which way is better: the objective's direction, or else away from the requirements' one bound.

        A target has no direction, and nor have requirements with a bound on each side.
        """
        if self.objective:
            return self.objective.direction
        if self.low == -math.inf:
            return "minimize"
        return "maximize" if self.high == math.inf else None

    @property
    def sign(self) -> int:
        """The factor that turns a result into a loss: -1 if higher is better, and otherwise 1."""
        return -1 if self.direction == "maximize" else 1

    @property
    def is_pass_fail(self) -> bool:
        """Whether a requirement names the outcome alone, as `stable` does, so that its results must be yes or no."""
        return any(requirement.is_pass_fail for requirement in self.requirements)

    def losses(self, results: Array) -> Array:
        """Results as losses, in which lower is better.

        With a direction, the loss is ±y. Without one it is |y − c|, where c is the target or the middle of the bounds.
        """
        if self.direction:
            return self.sign * results
        centre = self.low / 2 + self.high / 2 if self.target is None else self.target
        return np.abs(results - centre)

    def slack(self, results: Array) -> Array:
        """How far inside the requirements each result y lies: min(y − low, high − y), which is negative for a miss."""
        return np.minimum(results - self.low, self.high - results)

    def meets(self, results: Array) -> Mask:
        """Which results meet all the outcome's requirements. A missing result, NaN, does not."""
        return self.slack(results) >= 0

    def requirements_missed_by(self, result: float) -> list[Requirement]:
        """The outcome's requirements that a result does not meet."""
        return [requirement for requirement in self.requirements if not requirement.low <= result <= requirement.high]

    def pass_fail_error(self, result: float) -> str | None:
        """The error message for a result other than 0 or 1 of an outcome that must pass or fail, and otherwise None."""
        pass_fail = [requirement for requirement in self.requirements if requirement.is_pass_fail]
        if result in (0, 1) or not pass_fail:
            return None
        return (
            f"The requirement {pass_fail[0].text!r} takes yes or no, but {self.metric} is {result:.12g}; "
            f'to require a number, compare it, as in "{self.metric} >= 1"'
        )


def outcomes_of(objectives: Sequence[Objective], require: Sequence[str]) -> dict[str, Outcome]:
    """Group objectives and the texts of requirements into an `Outcome` for each metric, the objectives first."""
    outcomes = {objective.metric: Outcome(objective.metric, objective) for objective in objectives}
    for requirement in map(parse_requirement, require):
        outcome = outcomes.get(requirement.metric, Outcome(requirement.metric))
        outcomes[requirement.metric] = replace(outcome, requirements=(*outcome.requirements, requirement))
    return outcomes


def least_scaled_slack(outcomes: Iterable[Outcome], results: Mapping[str, Array]) -> Array:
    """Each row's least slack in any required outcome, which the manual calls its room. `results` is by metric.

    So that outcomes can be compared, each slack is divided by its outcome's median distance from the threshold. The
    value is negative if a requirement is missed, and NaN if a required outcome is missing. At least one outcome must
    have a requirement.
    """
    scaled_slacks = []
    for outcome in outcomes:
        if outcome.requirements:
            slack = outcome.slack(results[outcome.metric])
            distances = np.abs(slack[np.abs(slack) > 0])
            scaled_slacks.append(slack / (np.median(distances) if len(distances) else 1))
    return np.min(scaled_slacks, axis=0)


def check_goals(objectives: Sequence[Objective], require: Sequence[str]) -> None:
    """Raise a BotuiError if there are too many goals, or if one cannot be read or contradicts another."""
    if len(objectives) > MAX_OBJECTIVES:
        raise BotuiError(f"A study may have {MAX_OBJECTIVES} objectives at most, not {len(objectives):,}.")
    if len(require) > MAX_REQUIREMENTS:
        raise BotuiError(f"A study may have {MAX_REQUIREMENTS} requirements at most, not {len(require):,}.")
    first_by_metric: dict[str, Objective] = {}
    for objective in objectives:
        first = first_by_metric.setdefault(objective.metric, objective)
        if first != objective:
            raise BotuiError(f"A study cannot both {first} and {objective}; keep one of the two.")
    for outcome in outcomes_of(objectives, require).values():
        if outcome.low > outcome.high:
            at_odds = (each for each in outcome.requirements if each.low > outcome.high or each.high < outcome.low)
            texts = " and ".join(repr(requirement.text) for requirement in at_odds)
            raise BotuiError(f"No value of {outcome.metric} meets {texts}; check the signs and the numbers.")
        if outcome.target is not None and (missed := outcome.requirements_missed_by(outcome.target)):
            subject = f"The target of {outcome.metric}, {outcome.target:.12g},"
            raise BotuiError(f"{subject} does not meet {missed[0].text!r}; change one of the two.")


def objectives_of(minimize: Sequence[str], maximize: Sequence[str]) -> tuple[Objective, ...]:
    """Objectives from the lists of metrics that flags and settings files give. Those to maximise come first."""
    return (*(Objective(name, "maximize") for name in maximize), *(Objective(name, "minimize") for name in minimize))


def parse_target(text: str) -> Objective:
    """Parse an objective with a target, which is written as in `viscosity=300`."""
    name, _, number = text.rpartition("=")
    metric = name.strip("= ")
    target = _finite_number(number)
    if not metric or target is None:
        raise BotuiError(f"A target is a name and a plain number, such as viscosity=300, not {text!r}.")
    return Objective(metric, target=target)


def parse_requirement(text: str) -> Requirement:
    """Parse a requirement, such as `purity >= 98`, `6.5 <= pH <= 7.5`, `stable` or `not cracked`.

    Single quotes or backticks may enclose the metric's name. The parser of input constraints cannot read these texts,
    because it needs the names beforehand, and a metric may have any name, such as `val/loss`, `top-1` or `G''`. So the
    text is split at its operators, and the side that is not a number is the name.
    """
    check_length(text, "requirement")
    parts = [
        PYTHON_SYMBOLS.get(part, part).strip() for part in COMPARISON_OPERATOR.split(QUOTED_SIDE.sub(r"`\1`", text))
    ]
    sides, operators = parts[::2], parts[1::2]

    bare = None if operators else BARE_NAME.fullmatch(sides[0])
    if bare and not FORMULA_OPERATOR.search(bare["name"] or ""):
        low, high = (-math.inf, 0.0) if bare["negated"] else (1.0, math.inf)
        return Requirement(text, bare["name"] or bare["quoted"], low, high, is_pass_fail=True)

    numbers = list(map(_finite_number, sides))
    metric = _compared_metric(text, sides, numbers)
    return Requirement(text, metric, *_bounds(text, operators, numbers))


def _compared_metric(text: str, sides: Sequence[str], numbers: Sequence[float | None]) -> str:
    """The name on the one side of a requirement that is not a number. Any other shape raises a BotuiError.

    `numbers` has the value of each side, or None.
    """
    names = [side for side, number in zip(sides, numbers, strict=True) if number is None]
    has_formula = any(FORMULA_OPERATOR.search(re.sub("`.*`", "", name)) for name in names)
    garbled = [name for name in names if re.match(r"[-+−$€£]?\.?\d", name)]  # numbers such as $4,000 or 5 mg
    if len(names) > 1 and garbled and not has_formula:
        raise BotuiError(f"In {text!r}, {garbled[0]!r} is no plain number; write it as 4000 or 0.5 are, with no unit.")
    is_bound_or_interval = len(sides) == 2 or (len(sides) == 3 and numbers[1] is None)
    if has_formula or not is_bound_or_interval or len(names) != 1 or not names[0].strip("`"):
        raise BotuiError(
            f'The requirement {text!r} must compare one outcome with numbers, as "purity >= 98" and '
            '"6.5 <= pH <= 7.5" do, or name one that is yes or no; '
            "give several apart, and put single quotes round a name that looks like a formula."
        )
    return names[0].removeprefix("`").removesuffix("`")


def _bounds(text: str, operators: Sequence[str], numbers: Sequence[float | None]) -> tuple[float, float]:
    """The least and greatest value that a requirement's comparisons allow. In `numbers`, None is the metric's side."""
    low, high = -math.inf, math.inf
    for operator, (left, right) in zip(operators, pairwise(numbers), strict=True):
        if operator not in COMPARISON_SIGNS or operator == "!=":
            raise BotuiError(f"In {text!r}, compare with <, <=, ==, >= or >, and not with {operator}.")
        bound = right if left is None else left
        assert bound is not None
        signs = COMPARISON_SIGNS[operator]  # those that metric − bound may have
        if left is not None:
            signs = {-sign for sign in signs}
        if -1 not in signs:
            low = max(low, bound if 0 in signs else math.nextafter(bound, math.inf))
        if 1 not in signs:
            high = min(high, bound if 0 in signs else math.nextafter(bound, -math.inf))
    return low, high


def _finite_number(text: str) -> float | None:
    """The number that a text spells, or None if it spells none within ±1e300."""
    try:
        number = float(text.replace("−", "-"))
    except ValueError:
        return None
    return number if abs(number) < MAX_MAGNITUDE else None
