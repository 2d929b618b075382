"""Input constraints (`where`, which messages call limits) and the conditions of parameters (`when`).

Both are comparisons of formulas, or tests of options, joined by `and`, `or` and `not`. They are compiled into clauses
that must all hold. A clause also gives a residual, which the search drives to zero to repair a setting.

A comparison may name a parameter that does not apply. In a condition it is then false. In an input constraint it
forbids nothing, except that a sum is still constrained in its other terms. An input constraint may also name a
descriptor or a derived column.
"""

import ast
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from botui.core.arrays import Array, Columns, Mask, present
from botui.core.errors import BotuiError, did_you_mean
from botui.core.space.expressions import (
    COMPARISON_SIGNS,
    CONSTANTS,
    Derivations,
    Formula,
    UnknownName,
    backtick_names,
    counts_in,
    derived_column,
    descriptor_lookup,
    parameters_behind,
    parse_expression,
)
from botui.core.space.parameters import Parameter
from botui.core.space.values import is_number

EQUALITY_TOLERANCE = 1e-12  # two sides that differ by less than this share of their size are equal: 0.1 + 0.2 is 0.3
INEQUALITY_MARGIN = 1e-10  # a residual aims this share of the sides' size inside, so that rounding cannot undo a repair
MIXTURE_TOLERANCE = 0.02  # the share of its total by which a measured mixture may miss it, as 33 + 33 + 33 does

AST_COMPARISONS = {ast.Lt: "<", ast.LtE: "<=", ast.Eq: "==", ast.NotEq: "!=", ast.GtE: ">=", ast.Gt: ">"}
EQUAL = COMPARISON_SIGNS["=="]
UNEQUAL = COMPARISON_SIGNS["!="]
EXAMPLES = {"limit": '"a + b <= 4"', "condition": '"solver == \'sgd\'" or "layers > 2"'}  # for error messages


class ClauseResult(NamedTuple):
    """A clause, evaluated at each of several settings."""

    holds: Mask
    residual: Array  # the residual: bringing it to zero repairs a setting. It is infinite if no small move can do that


Clause: TypeAlias = Callable[[Columns], ClauseResult]
ConstraintKind: TypeAlias = Literal["limit", "condition"]  # `where` and `when`, as error messages call them


class Count(NamedTuple):
    """A `count()` in a constraint. The search meets its clause by choosing which parameters are zero."""

    names: set[str]  # the parameters that it counts, also through derived columns
    clause: Clause  # the one of the constraint's clauses in which it stands


@dataclass(frozen=True, eq=False)
class Constraint:
    """A compiled input constraint (`where`) or condition (`when`), which tests many settings at once."""

    text: str  # as the user typed it
    names: set[str]  # the parameters that it depends on, also through derived columns
    clauses: list[Clause]  # the clauses, which must all hold
    named_options: list[tuple[str, object]]  # each parameter that is compared with an option, and that option
    counts: list[Count]

    def holds(self, columns: Columns) -> Mask:
        """Which rows of the columns satisfy the constraint."""
        return np.all([clause(columns).holds for clause in self.clauses], axis=0)

    @property
    def clauses_without_counts(self) -> list[Clause]:
        """The clauses in which no `count()` stands."""
        return [clause for clause in self.clauses if all(clause is not count.clause for count in self.counts)]

    def check_options(self, space: Mapping[str, Parameter]) -> None:
        """Raise a BotuiError if the constraint names an option that its parameter lacks in this space.

        Parsing leaves this to the caller, since an option that only earlier trials have may be named too.
        """
        for name, option in self.named_options:
            _check_option(self.text, name, space[name], option)


def parse_constraint(
    text: str, space: Mapping[str, Parameter], derived: Derivations | None = None, measured: bool = False
) -> Constraint:
    """Compile an input constraint, such as `a + b <= 4`, for testing settings that might be proposed.

    With `measured` it is for the settings of results, in which a sum may miss an `==` total by `MIXTURE_TOLERANCE`.
    """
    return _compile(text, space, derived or {}, "limit", measured)


def parse_condition(text: str, space: Mapping[str, Parameter]) -> Constraint:
    """Compile a parameter's `when`, such as `layers > 2`. It must name a parameter of the space."""
    condition = _compile(text, space, {}, "condition")
    if not condition.names:
        raise BotuiError(f'The condition {text!r} names no parameter; write one such as "layers > 2".')
    return condition


def _compile(
    text: str, space: Mapping[str, Parameter], derived: Derivations, kind: ConstraintKind, measured: bool = False
) -> Constraint:
    """Parse and compile an input constraint or a condition. The descriptors that it names become derived columns."""
    formula = _parse_comparisons(text, space, derived, kind)
    names = formula.aliases.values()
    descriptors = {
        name: descriptor_lookup(text, name, space) for name in names if name not in space and name not in derived
    }
    derived = {**derived, **descriptors}
    compiler = _Compiler(formula, space, derived, kind, measured)
    parameters = {parameter for name in names for parameter in parameters_behind(name, derived)}
    return Constraint(text, parameters, compiler.clauses(formula.tree), compiler.named_options, compiler.counts)


def _parse_comparisons(
    text: str, space: Mapping[str, Parameter], derived: Derivations, kind: ConstraintKind
) -> Formula:
    """Parse a constraint over all the names that it may use. An option without quotation marks gets its own error."""
    tables = [parameter.descriptors for parameter in space.values() if parameter.descriptors and kind == "limit"]
    names = dict.fromkeys([*space, *derived, *(name for table in tables for name in table.names)])
    parameters = [*space.values(), *(column.parameter for column in derived.values())]
    options = {option for parameter in parameters for option in parameter.options}
    # An option such as tanh is a function's name too, so `parse_expression` would not find it unknown.
    for word in re.findall(r"[=!]=\s*([^\W\d]\w*)(?!\w|\s*\()", backtick_names(text, names)):
        if word in options and word not in (*names, *CONSTANTS, "True", "False", "None"):
            raise _unquoted_option_error(text, word)
    try:
        return parse_expression(text, names)
    except UnknownName as error:
        raise (_unquoted_option_error(text, error.name) if error.name in options else error) from None


def _unquoted_option_error(text: str, option: str) -> BotuiError:
    return BotuiError(f"In {text!r}, put the option in quotation marks, as in {option!r}.")


def _check_option(text: str, name: str, parameter: Parameter, option: object) -> None:
    """Raise a BotuiError unless an option that the constraint `text` names is one of the parameter's."""
    if option not in parameter.options:
        hint = did_you_mean(str(option), map(str, parameter.options))
        raise BotuiError(f"In {text!r}, {option!r} is no option of {name!r}; {hint}")


@dataclass(frozen=True)
class _Compiler:
    """Turns the syntax tree of one constraint into clauses, and collects its counts and the options that it names."""

    formula: Formula
    space: Mapping[str, Parameter]
    derived: Derivations
    kind: ConstraintKind
    measured: bool  # whether the constraint is for the settings of results, whose totals may be rounded
    named_options: list[tuple[str, object]] = field(default_factory=list)
    counts: list[Count] = field(default_factory=list)

    def clauses(self, node: ast.expr, negated: bool = False) -> list[Clause]:
        """The clauses that all hold where a node is true, or with `negated`, where it is false.

        Each `not` is pushed down into the comparisons, by De Morgan's laws, so that every clause has a residual.
        """
        while isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            node, negated = node.operand, not negated
        text, first_count = self.formula.text, len(self.counts)
        match node:
            case ast.BoolOp(operator, parts):
                groups = [self.clauses(part, negated) for part in parts]
                needs_all = isinstance(operator, ast.And) != negated
            case ast.Compare(first, operators, rest) if all(type(each) in AST_COMPARISONS for each in operators):
                groups = []
                for operator_node, (left, right) in zip(operators, pairwise([first, *rest]), strict=True):
                    signs = COMPARISON_SIGNS[AST_COMPARISONS[type(operator_node)]]
                    groups.append([self._comparison(left, right, {-1, 0, 1} - signs if negated else signs)])
                needs_all = not negated
            case ast.Compare(first, [ast.In() | ast.NotIn() as test], [listed]) if items := _listed_items(listed):
                needs_all = isinstance(test, ast.NotIn) != negated
                if option_test := self._option_test(first, items, is_among=not needs_all):
                    return [option_test]
                groups = [[self._comparison(first, item, UNEQUAL if needs_all else EQUAL)] for item in items]
            case ast.Tuple():
                raise BotuiError(f"The {self.kind} {text!r} has a comma; write 1.5 with a point, and join with 'and'.")
            case _:
                raise BotuiError(f"The {self.kind} {text!r} must be a comparison, such as {EXAMPLES[self.kind]}.")
        if needs_all or len(groups) == 1:
            return [clause for group in groups for clause in group]
        either = partial(_evaluate_alternatives, groups)
        self.counts[first_count:] = [Count(count.names, either) for count in self.counts[first_count:]]
        return [either]

    def _comparison(self, left: ast.expr, right: ast.expr, signs: set[int]) -> Clause:
        """The clause that left − right has one of these signs. For == or != with an option, it tests that option."""
        if signs in (EQUAL, UNEQUAL):
            for subject, option in (left, right), (right, left):
                if option_test := self._option_test(subject, [option], is_among=signs == EQUAL):
                    return option_test
        names = list(filter(None, map(self._name_at, (*ast.walk(left), *ast.walk(right)))))
        for name in names:
            if not self._is_numeric(name):
                way_out = "so compare it with == or != to one of them"
                raise BotuiError(f"In {self.formula.text!r}, {name!r} has options, {way_out}.")
        self.formula.check_arithmetic(left)
        self.formula.check_arithmetic(right)

        has_derived_formula = any(self.derived[name].formula for name in names if name in self.derived)
        is_total = signs == EQUAL and (has_derived_formula or _is_sum(left) or _is_sum(right))
        parameters = self._parameters_in(left) | self._parameters_in(right)
        comparison = _Comparison(
            self.formula,
            *_without_zero_side(left, right),
            signs=signs,
            tolerance=MIXTURE_TOLERANCE + EQUALITY_TOLERANCE if is_total and self.measured else EQUALITY_TOLERANCE,
            skip_absent=self.kind == "limit" and any(self.space[parameter].when for parameter in parameters),
        )
        clause = self._with_derived_columns(names, comparison)
        self.counts.extend(Count(self._parameters_in(call), clause) for call in (*counts_in(left), *counts_in(right)))
        return clause

    def _option_test(self, node: ast.expr, items: list[ast.expr], is_among: bool) -> Clause | None:
        """The clause that a choice is, or is not, among some options, or None if the nodes are not of those kinds."""
        name = self._name_at(node)
        options = [item.value for item in items if isinstance(item, ast.Constant)]
        if not name or len(options) < len(items) or not all(self._may_be_option(name, option) for option in options):
            return None
        for option in options:
            if name in self.derived:
                _check_option(self.formula.text, name, self._parameter(name), option)
            else:  # `Constraint.check_options` checks it later, against the options that earlier trials have too
                self.named_options.append((name, option))
        test = _OptionTest(name, frozenset(options), is_among, holds_if_absent=self.kind == "limit")
        return self._with_derived_columns([name], test)

    def _with_derived_columns(self, names: list[str], clause: Clause) -> Clause:
        """The clause, wrapped so that it first computes whichever of these names are derived columns."""
        needed = [name for name in names if name in self.derived]
        return partial(_evaluate_with_derived, needed, self.derived, clause) if needed else clause

    def _is_numeric(self, name: str) -> bool:
        """Whether a parameter or derived column may appear in arithmetic.

        An input constraint needs ordered values, along which to repair a setting. A condition repairs nothing, so it
        may ask whether one of None, 4 and 8 is above 5.
        """
        parameter = self._parameter(name)
        return parameter.ordered or (self.kind == "condition" and any(map(is_number, parameter.options)))

    def _may_be_option(self, name: str, constant: object) -> bool:
        """Whether a constant that is compared with `name` is meant as one of its options, and not as a quantity.

        Text or None is so even for ordered options, which may be what is left of a list that once had it.
        """
        parameter = self._parameter(name)
        return bool(parameter.options) and not (parameter.ordered and is_number(constant))

    def _parameter(self, name: str) -> Parameter:
        """The parameter of this name, or the stand-in of the derived column of this name."""
        return self.derived[name].parameter if name in self.derived else self.space[name]

    def _parameters_in(self, node: ast.expr) -> set[str]:
        """The parameters on which a node's value depends, also through derived columns."""
        names = filter(None, map(self._name_at, ast.walk(node)))
        return {parameter for name in names for parameter in parameters_behind(name, self.derived)}

    def _name_at(self, node: ast.AST) -> str | None:
        """The name of the parameter or derived column that a node stands for, if it stands for one."""
        return self.formula.aliases.get(node.id) if isinstance(node, ast.Name) else None


def _is_sum(node: ast.expr) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add)


def _without_zero_side(left: ast.expr, right: ast.expr) -> tuple[ast.expr, ast.expr]:
    """The sides of a comparison, with `a - b == 0` read as `a == b`, since zero has no size to judge rounding by."""
    match left, right:
        case ast.BinOp(first, ast.Sub(), second), ast.Constant(0):
            return first, second
        case ast.BinOp(first, ast.Add(), second), ast.Constant(0):
            return first, ast.UnaryOp(ast.USub(), second)
    return left, right


def _listed_items(node: ast.expr) -> list[ast.expr]:
    """The items of the list after `in`, or none if it is a name. Brackets round one item leave no trace in the tree."""
    if isinstance(node, ast.Tuple | ast.List | ast.Set):
        return node.elts
    return [] if isinstance(node, ast.Name) else [node]


@dataclass(frozen=True)
class _Comparison:
    """The clause that compares two sides of a formula, such as `a + b <= 4`."""

    formula: Formula
    left: ast.expr
    right: ast.expr
    signs: set[int]  # the signs of left − right for which it holds
    tolerance: float  # sides that differ by less than this share of their size are equal
    skip_absent: bool  # whether sums leave out parameters that do not apply, and a side with no value forbids nothing

    def __call__(self, columns: Columns) -> ClauseResult:
        """Evaluate the comparison. The residual is left − right, shifted to aim just inside an inequality."""
        left, has_left = self.formula.evaluate_part(self.left, columns, self.skip_absent)
        right, has_right = self.formula.evaluate_part(self.right, columns, self.skip_absent)
        inwards = sum(self.signs)  # -1 for < and <=, 1 for > and >=, and 0 for == and !=
        with np.errstate(all="ignore"):
            size = np.maximum(np.abs(left), np.abs(right))
            is_equal = (left == right) | (np.abs(left - right) < self.tolerance * size)
            sign = np.where(is_equal, 0, np.sign(left - right))
            residual = left - right - inwards * INEQUALITY_MARGIN * size
        holds = (sign[:, None] == list(self.signs)).any(axis=1)
        if not self.skip_absent:
            return ClauseResult(holds, residual)
        applies = has_left & has_right
        return ClauseResult(holds | ~applies, np.where(applies, residual, 0))


@dataclass(frozen=True)
class _OptionTest:
    """The clause that a choice is, or is not, among some options, such as `solver in ('adam', 'sgd')`."""

    name: str
    options: frozenset[object]
    is_among: bool  # False for `!=` and `not in`
    holds_if_absent: bool  # the verdict where the choice does not apply

    def __call__(self, columns: Columns) -> ClauseResult:
        """Evaluate the test. The residual is infinite where it fails, since no small move changes an option."""
        column = columns[self.name]
        is_listed = np.fromiter(map(self.options.__contains__, column.tolist()), bool, len(column))
        holds = np.where(present(column), is_listed == self.is_among, self.holds_if_absent)
        return ClauseResult(holds, np.where(holds, 0, np.inf))


def _evaluate_with_derived(names: list[str], derived: Derivations, clause: Clause, columns: Columns) -> ClauseResult:
    """Compute the derived columns `names`, and evaluate a clause that uses them.

    The clause fails where one of them has no value although all of its parameters apply.
    """
    derived_columns = {name: derived_column(name, derived, columns) for name in names}
    unknowns = []
    for name, column in derived_columns.items():
        applies = np.all([present(columns[parameter]) for parameter in parameters_behind(name, derived)], axis=0)
        unknowns.append(applies & ~present(column))
    is_unknown = np.any(unknowns, axis=0)
    holds, residual = clause({**columns, **derived_columns})
    return ClauseResult(holds & ~is_unknown, np.where(is_unknown, np.inf, residual))


def _evaluate_alternatives(groups: list[list[Clause]], columns: Columns) -> ClauseResult:
    """Evaluate an `or`, which holds where all the clauses of some group do.

    The residual is the largest one in the group that is nearest to holding.
    """
    group_holds, group_residuals = [], []
    for group in groups:
        results = [clause(columns) for clause in group]
        group_holds.append(np.all([holds for holds, _ in results], axis=0))
        group_residuals.append(np.max([np.where(holds, 0, np.abs(residual)) for holds, residual in results], axis=0))
    return ClauseResult(np.any(group_holds, axis=0), np.fmin.reduce(group_residuals))
