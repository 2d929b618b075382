"""A whole setting is chosen when a trial asks for its first value, and kept in the trial for other workers to see."""

from collections.abc import Mapping
from typing import Self

import msgspec
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial

from botui.core.events import Fits
from botui.sampler.axes import Drawn, Setting, stored

ATTRIBUTE = "botui:plan"


class Plan(msgspec.Struct, frozen=True):
    values: dict[str, float] = {}
    ranges: dict[str, tuple[float | None, ...]] = {}  # those within which the values were chosen
    fits: Fits = {}

    @classmethod
    def of(cls, trial: FrozenTrial) -> Self:
        return msgspec.convert(trial.system_attrs.get(ATTRIBUTE, {}), cls)

    def answer(self, name: str, setting: Setting) -> float | None:
        """The planned value, unless the trial so far has gone another way than planned."""
        is_on_course = all(
            self.values[each] == drawn.value for each, drawn in setting.items() if each != name and each in self.values
        )
        return self.values[name] if is_on_course and self.ranges.get(name) == span(setting[name].distribution) else None


def span(distribution: BaseDistribution) -> tuple[float | None, ...]:
    """All that Optuna allows to change in the distribution of one name."""
    return tuple(getattr(distribution, each, None) for each in ("low", "high", "step"))


def setting_of(trial: FrozenTrial) -> dict[str, Drawn]:
    """What a trial has asked for so far. Another thread may be adding to it."""
    distributions, params = dict(trial.distributions), dict(trial.params)
    return {name: Drawn(each, stored(each, params[name])) for name, each in distributions.items() if name in params}


def enqueued(trial: FrozenTrial) -> Mapping[str, object]:
    return trial.system_attrs.get("fixed_params", {})
