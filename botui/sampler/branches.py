"""Inferring the space of an objective that defines it as it runs: its parameters, and when it asks for each.

A condition is a short one that explains the trials so far, and it rules out only what has been seen to lack the
parameter. A wrong condition does little harm, since a trial that asks for more than was planned is planned again.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from optuna.distributions import CategoricalDistribution

from botui.core.arrays import ABSENT, Array, Mask
from botui.core.space.settings import MAX_PARAMETERS, Params, Space, applicable_names
from botui.sampler.dimensions import Dimension, parameter_of, range_of
from botui.sampler.plans import SuggestCalls

MAX_CLAUSES = 3  # in one condition; chance explains anything, given enough of them
MAX_CLAUSE_OPTIONS = 100  # options that one clause names, which keeps a condition within the length of a formula


class BranchClause(NamedTuple):
    """A comparison on a parent that holds in every trial that has some parameter, and so may go in its condition."""

    text: str
    holds: Mask  # for each trial
    parent: Dimension


class InferredSpace:
    """A conditional space that explains which values some trials asked for.

    Its parameters have keys of their own (p0, p1 and so on), since one name may have a dimension in each branch, and
    may be any text. Each parameter comes after those that its condition names.
    """

    def __init__(self, trials: Sequence[SuggestCalls], asked_for_all: Mask) -> None:
        """Infer the space from each trial's calls, oldest first, ending with those of the trial to be planned.

        `asked_for_all` marks the trials that have made every call that they were going to.
        """
        self.space: Space = {}
        self.dimensions: dict[str, Dimension] = {}
        self._trials = trials
        self._asked_for_all = asked_for_all
        self._columns: dict[str, Array] = {}  # each trial's internal value of each parameter, or NaN
        rows_by_name = defaultdict[str, list[int]](list)
        for row, calls in enumerate(trials):
            for name in calls:
                rows_by_name[name].append(row)
        for name, rows in rows_by_name.items():
            self._infer_dimensions(name, rows)

    def params(self, internal_values: Mapping[str, float | None]) -> Params:
        """A setting of the space from Optuna's internal values by name. It lacks the parameters that have no value."""
        params: Params = {}
        for key in applicable_names(self.space, params):
            dimension = self.dimensions[key]
            if (value := internal_values.get(dimension.name)) is not None:
                with suppress(ValueError):  # an option of a trial that was added with another list of them
                    params[key] = dimension.from_internal(value)
        return {key: params[key] for key in self.space if key in params}

    def filled(self, params: Params) -> Params:
        """The setting with each number that it lacks put in the middle, which is neutral for the surrogates."""
        filled: Params = {}
        for key in applicable_names(self.space, filled):
            if key in params:
                filled[key] = params[key]
            elif (parameter := self.space[key]).ordered:
                filled[key] = parameter.as_python_value(parameter.decode(np.array([0.5]))[0])
        return {key: filled[key] for key in self.space if key in filled}

    def _infer_dimensions(self, name: str, rows: list[int]) -> None:
        """Add to the space the dimensions of a name that the trials in `rows` asked for.

        A name whose range depends on another's option, as a learning rate's may on the solver, gets a dimension for
        each range. Otherwise its latest range is the one to search. If no condition explains why some trials lack the
        name, the objective has changed, and the name is searched only if it is still asked for.
        """
        rows_by_range = defaultdict[object, list[int]](list)
        for row in rows:
            rows_by_range[range_of(self._trials[row][name].distribution)].append(row)
        if 1 < len(rows_by_range) <= MAX_CLAUSE_OPTIONS:
            conditions = [self._condition(name, group, rivals=rows) for group in rows_by_range.values()]
            if all(conditions):
                for group, condition in zip(rows_by_range.values(), conditions, strict=True):
                    self._add_dimension(name, group, condition)
                return
        condition = self._condition(name, rows)
        is_still_asked_for = not self._asked_for_all[rows[-1] + 1 :].any()
        if condition or is_still_asked_for:
            self._add_dimension(name, rows, condition)

    def _add_dimension(self, name: str, rows: list[int], when: str | None) -> None:
        """Add a dimension with the name's latest distribution among `rows`, unless it is beyond botui's limits."""
        distribution = self._trials[rows[-1]][name].distribution
        if len(self.space) < MAX_PARAMETERS and (parameter := parameter_of(distribution)):
            key = f"p{len(self.space)}"
            self.dimensions[key] = Dimension(name, distribution, parameter)
            self.space[key] = replace(parameter, when=when)
            self._columns[key] = np.full(len(self._trials), ABSENT)
            self._columns[key][rows] = np.array([self._trials[row][name].value for row in rows], float)

    def _condition(self, name: str, rows: list[int], rivals: Sequence[int] = ()) -> str | None:
        """A condition that holds in the trials of `rows` and fails in those that lack the name, chosen greedily.

        Other trials among the `rivals`, which have the name with another range, count as lacking it. Returns None if no
        trial lacks it, or if no short condition tells the trials apart.
        """
        lacking = self._asked_for_all.copy()
        lacking[list(rivals)] = True
        lacking[rows] = False
        if not lacking.any():
            return None
        clauses = list(self._candidate_clauses(name, rows, lacking, has_rivals=bool(rivals)))
        chosen: list[str] = []
        while clauses and len(chosen) < MAX_CLAUSES:
            best = min(clauses, key=lambda clause: ((lacking & clause.holds).sum(), clause.parent.parameter.size))
            chosen.append(best.text)
            lacking = lacking & best.holds
            if not lacking.any():
                return " and ".join(chosen)
        return None

    def _candidate_clauses(self, name: str, rows: list[int], lacking: Mask, has_rivals: bool) -> Iterator[BranchClause]:
        """Yield clauses on the parameters that the trials in `rows` always ask for before `name`, the latest first."""
        orders = {tuple(self._trials[row]) for row in rows}
        earlier = set.intersection(*(set(order[: order.index(name)]) for order in orders))
        for key, parent in reversed(self.dimensions.items()):
            column = self._columns[key]
            if parent.name not in earlier or np.isnan(column[rows]).any():
                continue
            if isinstance(parent.distribution, CategoricalDistribution):
                yield from _option_clauses(key, parent, column, rows, lacking, seen_only=has_rivals)
            elif not has_rivals:
                yield from _threshold_clauses(key, parent, column, rows, lacking)


def _option_clauses(
    key: str, parent: Dimension, column: Array, rows: list[int], lacking: Mask, seen_only: bool
) -> Iterator[BranchClause]:
    """Yield a clause on a categorical parent, if there is one, that holds in `rows`.

    It rules out the options that only `lacking` trials have had, so an untried option counts as having the parameter.
    With `seen_only`, it instead allows just the options that `rows` have had.
    """
    if seen_only:
        operator, options = "in", np.unique(column[rows])
    else:
        operator, options = "not in", np.setdiff1d(column[lacking & ~np.isnan(column)], column[rows])
    if 0 < len(options) <= MAX_CLAUSE_OPTIONS:
        holds = ~np.isnan(column) & (np.isin(column, options) == seen_only)
        values = [parent.from_internal(option) for option in options.tolist()]
        yield BranchClause(f"{key} {operator} {values}", holds, parent)


def _threshold_clauses(
    key: str, parent: Dimension, column: Array, rows: list[int], lacking: Mask
) -> Iterator[BranchClause]:
    """Yield clauses on a numeric parent that rule out `lacking` trials below, or above, all values in `rows`."""
    if len(below := column[lacking & (column < column[rows].min())]):
        yield BranchClause(f"{key} > {float(below.max())}", column > below.max(), parent)
    if len(above := column[lacking & (column > column[rows].max())]):
        yield BranchClause(f"{key} < {float(above.min())}", column < above.min(), parent)
