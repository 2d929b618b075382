"""What a trial has asked for so far, and the plan that answers its further questions.

A whole setting is planned when a trial asks for its first value, and is kept in the trial for other workers to see.
"""

from collections.abc import Mapping
from typing import NamedTuple, Self, TypeAlias

import msgspec
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial

from botui.core.events import Fits
from botui.sampler.dimensions import internal_value, range_of

PLAN_ATTRIBUTE = "botui:plan"  # the key of a plan among a trial's system attributes


class SuggestCall(NamedTuple):
    """One call of `trial.suggest_float` or its kin, and its answer."""

    distribution: BaseDistribution
    value: float | None  # Optuna's internal value, or None until it has been chosen


SuggestCalls: TypeAlias = Mapping[str, SuggestCall]  # a trial's calls by name, in the order in which it made them


def calls_of(trial: FrozenTrial) -> dict[str, SuggestCall]:
    """The values that a trial has asked for and been given so far, in order."""
    distributions, params = dict(trial.distributions), dict(trial.params)  # copied: another thread may be adding more
    return {
        name: SuggestCall(distribution, internal_value(distribution, params[name]))
        for name, distribution in distributions.items()
        if name in params
    }


class Plan(msgspec.Struct, frozen=True):
    """The setting that the search chose for a trial, as it is stored in the trial."""

    values: dict[str, float] = {}  # Optuna's internal values, by name
    ranges: dict[str, tuple[float | None, ...]] = {}  # the low, high and step within which each value was chosen
    fits: Fits = {}  # the warm starts for the next plan

    @classmethod
    def of(cls, trial: FrozenTrial) -> Self:
        """The plan that is stored in a trial, or an empty plan."""
        return msgspec.convert(trial.system_attrs.get(PLAN_ATTRIBUTE, {}), cls)

    def value_for(self, name: str, calls: SuggestCalls) -> float | None:
        """The planned value for one of a trial's `calls`, or None if the plan does not cover it.

        That is so if the name was not planned, if its range has changed, or if another call got an unplanned value.
        """
        is_on_course = all(
            self.values[other] == call.value for other, call in calls.items() if other != name and other in self.values
        )
        has_planned_range = self.ranges.get(name) == range_of(calls[name].distribution)
        return self.values[name] if is_on_course and has_planned_range else None
