"""What a study is: what to vary, what to aim for and what must hold. And the one rule for changing that.

Flags, Python's arguments and a table's settings file are spellings of a `Change`.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from msgspec import Struct, field

from botui.core.arrays import Mask
from botui.core.errors import series
from botui.core.goals import Objective, Outcome, outcomes_of
from botui.core.space.expressions import Constraint, Derived, parse_constraint
from botui.core.space.settings import Params, Space, as_columns, can_propose, keeping_descriptors
from botui.core.space.values import Value
from botui.core.strategy import Strategy


class Definition(Struct, frozen=True, omit_defaults=True, dict=True, tag_field="event", tag="defined"):
    """It is also a study's first event, and comes again whenever it changes."""

    space: Space
    objectives: tuple[Objective, ...]
    seed: int
    where: tuple[str, ...] = ()
    strategy: Strategy | None = None  # without one, the engine fits its own model
    require: tuple[str, ...] = ()
    earlier: dict[str, Value] = field(default_factory=dict)  # of each added parameter, in the trials before that
    derived: dict[str, Derived] = field(default_factory=dict)  # a table's derived columns, and so never in a file
    exact: bool = False  # whether the user has said that results repeat exactly

    @cached_property
    def outcomes(self) -> dict[str, Outcome]:
        """The metrics that have a role, and so get a model. The objectives come first."""
        return outcomes_of(self.objectives, self.require)

    @property
    def is_plain(self) -> bool:
        """Whether there is one objective to make small or large, and no other goal."""
        return len(self.objectives) == 1 and self.objectives[0].target is None and not self.require

    @property
    def aim(self) -> str:
        """What the study is to do, such as "maximize yield and minimize cost, with purity >= 98"."""
        objectives, requirements = series(list(map(str, self.objectives))), series(self.require)
        if not objectives:
            return f"meet {requirements}"
        return f"{objectives}, with {requirements}" if requirements else objectives

    def same_goals(self, other: "Definition") -> bool:
        """In whatever order and spelling."""

        def goals(definition: Definition) -> set[object]:
            return {(each.metric, each.objective, each.low, each.high) for each in definition.outcomes.values()}

        return goals(self) == goals(other)

    @cached_property
    def constraints(self) -> list[Constraint]:
        """What a proposal must obey."""
        return [parse_constraint(text, self.space, self.derived) for text in self.where]

    def violated_constraints(self, params: Params, measured: bool = False) -> list[str]:
        """The text of each input constraint that a setting breaks.

        A setting that was `measured` and written down may miss a mixture's total by rounding, as 33 + 33 + 33 does.
        """
        constraints = self._constraints_on_results if measured else self.constraints
        return [each.text for each in constraints if not self._holds(each, [params])[0]]

    def results_obey_constraints(self, settings: Sequence[Params]) -> Mask:
        """Which measured settings break no input constraint: `violated_constraints` for many at once."""
        obeyed = np.ones(len(settings), bool)
        for constraint in self._constraints_on_results:
            obeyed &= self._holds(constraint, settings)
        return obeyed

    def can_propose(self, settings: Sequence[Params]) -> Mask:
        """Which settings the search may run: within the ranges, on the steps and options, within constraints."""
        return can_propose(self.space, self.constraints, as_columns(self.space, settings))

    def _holds(self, constraint: Constraint, settings: Sequence[Params]) -> Mask:
        named = {name: self.space[name] for name in constraint.names}
        return constraint.holds(as_columns(named or self.space, settings))

    @cached_property
    def _constraints_on_results(self) -> list[Constraint]:
        return [parse_constraint(text, self.space, self.derived, measured=True) for text in self.where]


class Change(Struct, frozen=True):
    """What a user has said about a definition, which may be all of one or only a part."""

    space: Space = field(default_factory=dict)
    objectives: tuple[Objective, ...] | None = None
    where: tuple[str, ...] | None = None
    seed: int | None = None
    require: tuple[str, ...] | None = None
    whole_space: bool = False  # whether `space` lists every parameter, and not only those that change
    confirmed: bool = False  # whether a study that has trials may take other objectives and requirements
    earlier: Params = field(default_factory=dict)  # the value that each new parameter had in the trials so far
    derived: dict[str, Derived] = field(default_factory=dict)
    exact: bool | None = None

    def after(self, earlier: "Change | Definition") -> "Change":
        """What is said now replaces what was said of the same thing before, and the rest holds.

        So a limit, which may be there for safety, holds until limits are given again or one of its parameters goes.
        And descriptors hold when only the options are given again.
        """
        space = {name: each for name, each in earlier.space.items() if name in self.space or not self.whole_space}
        kept_constraints = earlier.where
        if kept_constraints and len(space) < len(earlier.space):
            kept_constraints = tuple(
                text for text in kept_constraints if parse_constraint(text, earlier.space).names <= space.keys()
            )
        return Change(
            space | keeping_descriptors(self.space, space),
            earlier.objectives if self.objectives is None else self.objectives,
            kept_constraints if self.where is None else self.where,
            earlier.seed if self.seed is None else self.seed,
            earlier.require if self.require is None else self.require,
            derived=earlier.derived | self.derived,
            exact=earlier.exact if self.exact is None else self.exact,
        )
