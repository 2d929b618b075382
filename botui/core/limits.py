"""`where` limits and `when` conditions: comparisons of arithmetic, and of options, joined by `and`, `or` and `not`.

A comparison may name a parameter that does not apply. In a condition it is then false. In a limit it forbids nothing,
but a sum is still limited in the terms that are left. A limit may also name a descriptor or another derived value.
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
from botui.core.derived import Derivations, Derived, column_of, parameters_behind
from botui.core.errors import BotuiError, nearest
from botui.core.formula import CONSTANTS, Formula, UnknownName, enclosed, parse
from botui.core.parameters import Parameter, Real
from botui.core.values import is_number

SIGNS = {ast.Lt: {-1}, ast.LtE: {-1, 0}, ast.Eq: {0}, ast.NotEq: {-1, 1}, ast.GtE: {0, 1}, ast.Gt: {1}}
EXAMPLES = {"limit": '"a + b <= 4"', "condition": '"solver == \'sgd\'" or "layers > 2"'}
ROUNDING = 1e-12  # two sides this close, for their size, are equal: 0.1 + 0.2 is 0.3
MARGIN = 1e-10  # how far inside an inequality its gap aims, so that rounding cannot put a point outside
MIXTURE_SLACK = 0.02  # the share of its total by which a mixture that was made and written down may miss: 33 + 33 + 33


class Evaluation(NamedTuple):
    """A condition in each row. Where it fails, bringing `gap` to zero mends it, unless the gap is infinite."""

    holds: Mask
    gap: Array


Condition: TypeAlias = Callable[[Columns], Evaluation]
Kind: TypeAlias = Literal["limit", "condition"]


@dataclass(frozen=True, eq=False)
class Limit:
    text: str
    names: set[str]  # of the parameters in it
    conditions: list[Condition]  # all must hold
    options: list[tuple[str, object]]  # each parameter that is compared with an option, and that option

    def holds(self, columns: Columns) -> Mask:
        """Whether each row obeys the limit."""
        return np.all([condition(columns).holds for condition in self.conditions], axis=0)

    def check_options(self, space: Mapping[str, Parameter]) -> None:
        for name, option in self.options:
            _check_option(self.text, name, space[name], option)


def parse_limit(
    text: str, space: Mapping[str, Parameter], derived: Derivations | None = None, measured: bool = False
) -> Limit:
    """A limit on settings to propose, or with `measured`, on those of results, where a sum may miss its total a bit."""
    return _parsed(text, space, derived or {}, "limit", measured)


def parse_condition(text: str, space: Mapping[str, Parameter]) -> Limit:
    condition = _parsed(text, space, {}, "condition")
    if not condition.names:
        raise BotuiError(f'The condition {text!r} names no parameter; write one such as "layers > 2".')
    return condition


def _parsed(
    text: str, space: Mapping[str, Parameter], derived: Derivations, kind: Kind, measured: bool = False
) -> Limit:
    descriptors = [each.descriptors for each in space.values() if each.descriptors and kind == "limit"]
    names = dict.fromkeys([*space, *derived, *(name for each in descriptors for name in each.names)])
    parameters = [*space.values(), *(each.parameter for each in derived.values())]
    options = {option for parameter in parameters for option in parameter.options}
    for word in re.findall(r"[=!]=\s*([^\W\d]\w*)(?!\w|\s*\()", enclosed(text, names)):
        if word in options and word not in (*names, *CONSTANTS, "True", "False", "None"):
            raise _unquoted(text, word)
    try:
        formula = parse(text, names)
    except UnknownName as error:
        raise (_unquoted(text, error.name) if error.name in options else error) from None
    named = formula.aliases.values()
    derived = {**derived, **{n: descriptor(text, n, space) for n in named if n not in space and n not in derived}}
    reader = _Reader(formula, space, derived, kind, measured)
    behind = {each for name in named for each in parameters_behind(name, derived)}
    return Limit(text, behind, reader.conditions(formula.tree), reader.options)


def descriptor(text: str, name: str, space: Mapping[str, Parameter]) -> Derived:
    """A descriptor that the formula `text` names, as a value that is looked up by the option that it describes."""
    tables = {choice: each.descriptors for choice, each in space.items() if each.descriptors}
    choice, *others = (choice for choice, table in tables.items() if name in table.names)
    if others:
        raise BotuiError(f"In {text!r}, {name!r} describes both {choice} and {others[0]}; rename it for one of them.")
    return Derived((choice,), Real(0, 1), pairs=tuple(tables[choice].column(name).items()))


def _check_option(text: str, name: str, parameter: Parameter, option: object) -> None:
    if option not in parameter.options:
        hint = nearest(str(option), map(str, parameter.options))
        raise BotuiError(f"In {text!r}, {option!r} is no option of {name!r}; {hint}")


def _unquoted(text: str, option: str) -> BotuiError:
    return BotuiError(f"In {text!r}, put the option in quotation marks, as in {option!r}.")


@dataclass(frozen=True)
class _Reader:
    formula: Formula
    space: Mapping[str, Parameter]
    derived: Derivations
    kind: Kind
    measured: bool
    options: list[tuple[str, object]] = field(default_factory=list)

    def conditions(self, node: ast.expr, negated: bool = False) -> list[Condition]:
        """Each `not` is pushed down into the comparisons, so that every condition has a gap to close."""
        while isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            node, negated = node.operand, not negated
        text = self.formula.text
        match node:
            case ast.BoolOp(op, parts):
                groups = [self.conditions(part, negated) for part in parts]
                needs_all = isinstance(op, ast.And) != negated
            case ast.Compare(first, ops, rest) if all(type(op) in SIGNS for op in ops):
                signs = [{-1, 0, 1} - SIGNS[type(op)] if negated else SIGNS[type(op)] for op in ops]
                pairs = zip(pairwise([first, *rest]), signs, strict=True)
                groups = [[self._comparison(left, right, allowed)] for (left, right), allowed in pairs]
                needs_all = not negated
            case ast.Compare(first, [ast.In() | ast.NotIn() as op], [listed]) if items := _items(listed):
                needs_all = isinstance(op, ast.NotIn) != negated
                if among := self._among(first, items, not needs_all):
                    return [among]
                groups = [[self._comparison(first, item, {-1, 1} if needs_all else {0})] for item in items]
            case ast.Tuple():
                raise BotuiError(f"The {self.kind} {text!r} has a comma; write 1.5 with a point, and join with 'and'.")
            case _:
                raise BotuiError(f"The {self.kind} {text!r} must be a comparison, such as {EXAMPLES[self.kind]}.")
        if needs_all or len(groups) == 1:
            return [condition for group in groups for condition in group]
        return [partial(_either, groups)]

    def _comparison(self, left: ast.expr, right: ast.expr, signs: set[int]) -> Condition:
        """That the sign of left − right is one of these."""
        if signs in ({0}, {-1, 1}):
            is_equal = 0 in signs
            if among := self._among(left, [right], is_equal) or self._among(right, [left], is_equal):
                return among
        names = list(filter(None, map(self._name, (*ast.walk(left), *ast.walk(right)))))
        for name in names:
            if not self._has_numbers(self._parameter(name)):
                way_out = "so compare it with == or != to one of them"
                raise BotuiError(f"In {self.formula.text!r}, {name!r} has options, {way_out}.")
        self.formula.check_arithmetic(left)
        self.formula.check_arithmetic(right)
        is_worked_out = any(self.derived[name].formula for name in names if name in self.derived)
        is_total = signs == {0} and (is_worked_out or any(map(_is_sum, (left, right))))
        match left, right:  # zero has no size to judge rounding by, so a − b == 0 is read as a == b
            case ast.BinOp(first, ast.Sub(), second), ast.Constant(0):
                left, right = first, second
            case ast.BinOp(first, ast.Add(), second), ast.Constant(0):
                left, right = first, ast.UnaryOp(ast.USub(), second)
        tolerance = MIXTURE_SLACK + ROUNDING if is_total and self.measured else ROUNDING
        behind = (self.space[each] for name in names for each in parameters_behind(name, self.derived))
        compare = _with_gaps if self.kind == "limit" and any(each.when for each in behind) else _arithmetic
        return self._deriving(names, partial(compare, self.formula, left, right, signs, tolerance))

    def _among(self, node: ast.expr, items: list[ast.expr], is_among: bool) -> Condition | None:
        """That a parameter is one of some options, or is none of them; if that is what these are."""
        name, options = self._name(node), [each.value for each in items if isinstance(each, ast.Constant)]
        if not name or len(options) < len(items) or not all(self._is_option(name, each) for each in options):
            return None
        for option in options:
            if name in self.derived:
                _check_option(self.formula.text, name, self._parameter(name), option)
            else:  # later, against the options that the study's trials have too
                self.options.append((name, option))
        return self._deriving([name], partial(_option, name, frozenset(options), is_among, self.kind == "limit"))

    def _deriving(self, names: list[str], condition: Condition) -> Condition:
        needed = [name for name in names if name in self.derived]
        return partial(_with_derived, needed, self.derived, condition) if needed else condition

    def _has_numbers(self, parameter: Parameter) -> bool:
        """A condition needs no order to mend a setting by, so it may ask whether one of None, 4, 8 is above 5."""
        return parameter.ordered or (self.kind == "condition" and any(map(is_number, parameter.options)))

    def _parameter(self, name: str) -> Parameter:
        return self.derived[name].parameter if name in self.derived else self.space[name]

    def _name(self, node: ast.AST) -> str | None:
        return self.formula.aliases.get(node.id) if isinstance(node, ast.Name) else None

    def _is_option(self, name: str, constant: object) -> bool:
        """Options that are all numbers may be what is left of a list that had None or a word too."""
        parameter = self._parameter(name)
        return bool(parameter.options) and not (parameter.ordered and is_number(constant))


def _is_sum(node: ast.expr) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add)


def _items(node: ast.expr) -> list[ast.expr]:
    """What follows `in`. Brackets round a single item leave no trace in the tree."""
    if isinstance(node, ast.Tuple | ast.List | ast.Set):
        return node.elts
    return [] if isinstance(node, ast.Name) else [node]


def _option(name: str, options: frozenset[object], is_among: bool, if_absent: bool, columns: Columns) -> Evaluation:
    among = np.fromiter(map(options.__contains__, columns[name].tolist()), bool, len(columns[name]))
    holds = np.where(present(columns[name]), among == is_among, if_absent)
    return Evaluation(holds, np.where(holds, 0, np.inf))


def _with_derived(names: list[str], derived: Derivations, condition: Condition, columns: Columns) -> Evaluation:
    """It is false where one of these values is not known, although all that it depends on applies."""
    values, unknown = {}, []
    for name in names:
        values[name] = column_of(name, derived, columns)
        applies = np.all([present(columns[each]) for each in parameters_behind(name, derived)], axis=0)
        unknown.append(applies & ~present(values[name]))
    (holds, gap), is_false = condition({**columns, **values}), np.any(unknown, axis=0)
    return Evaluation(holds & ~is_false, np.where(is_false, np.inf, gap))


def _arithmetic(
    formula: Formula, left: ast.expr, right: ast.expr, signs: set[int], tolerance: float, columns: Columns
) -> Evaluation:
    return _compared(formula.evaluate(columns, left), formula.evaluate(columns, right), signs, tolerance)


def _with_gaps(
    formula: Formula, left: ast.expr, right: ast.expr, signs: set[int], tolerance: float, columns: Columns
) -> Evaluation:
    (a, has_a), (b, has_b) = formula.evaluate_with_gaps(columns, left), formula.evaluate_with_gaps(columns, right)
    holds, gap = _compared(a, b, signs, tolerance)
    return Evaluation(holds | ~(has_a & has_b), np.where(has_a & has_b, gap, 0))


def _compared(a: Array, b: Array, signs: set[int], tolerance: float) -> Evaluation:
    with np.errstate(all="ignore"):
        size = np.maximum(np.abs(a), np.abs(b))
        sign = np.where((a == b) | (np.abs(a - b) < tolerance * size), 0, np.sign(a - b))
        inwards = sum(signs)  # -1 for < and <=, 1 for > and >=, and 0 for the others
        return Evaluation((sign[:, None] == list(signs)).any(axis=1), a - b - inwards * MARGIN * size)


def _either(groups: list[list[Condition]], columns: Columns) -> Evaluation:
    """That all conditions of some group hold. The gap is the widest in the group that is nearest to holding."""
    evaluated = [[condition(columns) for condition in group] for group in groups]
    holds = np.any([np.all([each.holds for each in group], axis=0) for group in evaluated], axis=0)
    gaps = [np.max([np.where(each.holds, 0, np.abs(each.gap)) for each in group], axis=0) for group in evaluated]
    return Evaluation(holds, np.fmin.reduce(gaps))
