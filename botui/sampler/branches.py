"""The space of an objective that defines it as it runs: its parameters, and when it asks for each.

A condition is the shortest that explains the trials so far, and it rules out only what has been seen to lack the
parameter. A wrong one does little harm, since a trial that asks for more than was planned is planned again.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from optuna.distributions import CategoricalDistribution

from botui.core.arrays import ABSENT, Array, Mask
from botui.core.space.settings import MAX_PARAMETERS, Params, Space, in_turn
from botui.sampler.axes import Axis, Setting, parameter_of
from botui.sampler.plans import span

MAX_RULES = 3  # in one condition. Chance explains anything, given enough of them
MAX_NAMED = 100  # options in one rule, which keeps a condition within the length of a formula


class Rule(NamedTuple):
    """A comparison that holds in every trial that has some parameter."""

    text: str
    holds: Mask
    parent: Axis


@dataclass
class Branches:
    """Axes go by keys of their own, since a name may have one in each branch, and may be any text."""

    settings: Sequence[Setting]  # oldest first, and last that of the trial to be planned
    whole: Mask  # those that have asked for all that they were going to
    axes: dict[str, Axis] = field(default_factory=dict)  # each comes after those that its condition names
    space: Space = field(default_factory=dict)
    _columns: dict[str, Array] = field(default_factory=dict)  # stored values, by key

    def __post_init__(self) -> None:
        rows = defaultdict[str, list[int]](list)
        for row, setting in enumerate(self.settings):
            for name in setting:
                rows[name].append(row)
        for name in rows:
            self._learn(name, rows[name])

    def params(self, stored: Mapping[str, float | None]) -> Params:
        """Some values by name, as a setting of the space."""
        params: Params = {}
        for key in in_turn(self.space, params):
            if (value := stored.get(self.axes[key].name)) is not None:
                with suppress(ValueError):  # an option of a trial that was added with another list of them
                    params[key] = self.axes[key].value(value)
        return {key: params[key] for key in self.space if key in params}

    def filled(self, params: Params) -> Params:
        """A number that a trial should have and has not is put in the middle, as one that does not apply would be."""
        filled: Params = {}
        for key in in_turn(self.space, filled):
            if key in params:
                filled[key] = params[key]
            elif (parameter := self.space[key]).ordered:
                filled[key] = parameter.plain(parameter.decode(np.array([0.5]))[0])
        return {key: filled[key] for key in self.space if key in filled}

    def _learn(self, name: str, rows: list[int]) -> None:
        """A name with a range for each option of another, as a learning rate for each solver, gets several axes.

        Otherwise its latest range is the one to search. If nothing explains why some trials lack it, the objective
        has changed, and the name is searched if it is still asked for.
        """
        by_range = defaultdict[object, list[int]](list)
        for row in rows:
            by_range[span(self.settings[row][name].distribution)].append(row)
        if 1 < len(by_range) <= MAX_NAMED:
            conditions = [self._condition(name, some, rivals=rows) for some in by_range.values()]
            if all(conditions):
                for some, condition in zip(by_range.values(), conditions, strict=True):
                    self._add(name, some, condition)
                return
        condition = self._condition(name, rows)
        if condition or not self.whole[rows[-1] + 1 :].any():
            self._add(name, rows, condition)

    def _add(self, name: str, rows: list[int], when: str | None) -> None:
        distribution = self.settings[rows[-1]][name].distribution
        if len(self.space) < MAX_PARAMETERS and (parameter := parameter_of(distribution)):
            key = f"p{len(self.space)}"
            self.axes[key], self.space[key] = Axis(name, distribution, parameter), replace(parameter, when=when)
            self._columns[key] = np.full(len(self.settings), ABSENT)
            self._columns[key][rows] = np.array([self.settings[row][name].value for row in rows], float)

    def _condition(self, name: str, rows: list[int], rivals: Sequence[int] = ()) -> str | None:
        """What tells the trials that have an axis from those that lack it, or have a rival range in its place."""
        lacking = self.whole.copy()
        lacking[list(rivals)] = True
        lacking[rows] = False
        if not lacking.any():
            return None
        rules = list(self._rules(name, rows, lacking, is_split=bool(rivals)))
        chosen: list[str] = []
        while rules and len(chosen) < MAX_RULES:
            best = min(rules, key=lambda rule: ((lacking & rule.holds).sum(), rule.parent.parameter.size))
            chosen.append(best.text)
            if not (lacking := lacking & best.holds).any():
                return " and ".join(chosen)
        return None

    def _rules(self, name: str, rows: list[int], lacking: Mask, is_split: bool) -> Iterator[Rule]:
        """On the parameters that always come before it, the nearest first."""
        orders = {tuple(self.settings[row]) for row in rows}
        earlier = set.intersection(*(set(order[: order.index(name)]) for order in orders))
        for key, axis in reversed(self.axes.items()):
            column = self._columns[key]
            if axis.name not in earlier or np.isnan(column[rows]).any():
                continue
            if isinstance(axis.distribution, CategoricalDistribution):
                yield from _by_options(key, axis, column, rows, lacking, exact=is_split)
            elif not is_split:
                yield from _by_thresholds(key, axis, column, rows, lacking)


def _by_options(key: str, parent: Axis, column: Array, rows: list[int], lacking: Mask, exact: bool) -> Iterator[Rule]:
    """An option that no trial has had yet counts as having the parameter, unless the rule is to be `exact`."""
    others = np.setdiff1d(column[lacking & ~np.isnan(column)], column[rows])
    sign, named = ("in", np.unique(column[rows])) if exact else ("not in", others)
    if 0 < len(named) <= MAX_NAMED:
        holds = ~np.isnan(column) & (np.isin(column, named) == exact)
        yield Rule(f"{key} {sign} {[parent.value(each) for each in named.tolist()]}", holds, parent)


def _by_thresholds(key: str, parent: Axis, column: Array, rows: list[int], lacking: Mask) -> Iterator[Rule]:
    if len(below := column[lacking & (column < column[rows].min())]):
        yield Rule(f"{key} > {float(below.max())}", column > below.max(), parent)
    if len(above := column[lacking & (column > column[rows].max())]):
        yield Rule(f"{key} < {float(above.min())}", column < above.min(), parent)
