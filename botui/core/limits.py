"""`where` limits on the inputs: comparisons of arithmetic, and of options, joined by `and`, `or` and `not`."""

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from botui.core.errors import BotuiError, nearest
from botui.core.formula import CONSTANTS, Columns, Formula, parse
from botui.core.space import Choice, Space

SIGNS = {ast.Lt: {-1}, ast.LtE: {-1, 0}, ast.Eq: {0}, ast.NotEq: {-1, 1}, ast.GtE: {0, 1}, ast.Gt: {1}}
ROUNDING = 1e-12  # two sides this close, for their size, are equal: 0.1 + 0.2 is 0.3
MARGIN = 1e-10  # how far inside an inequality its gap aims, so that rounding cannot put a point outside


class Outcome(NamedTuple):
    """A condition in each row. Where it fails, bringing `gap` to zero mends it, unless the gap is infinite."""

    holds: NDArray[np.bool_]
    gap: NDArray[np.float64]


Condition: TypeAlias = Callable[[Columns], Outcome]


@dataclass(frozen=True)
class Limit:
    formula: Formula
    conditions: list[Condition]  # all must hold

    def holds(self, columns: Columns) -> NDArray[np.bool_]:
        """Whether each row obeys the limit. Columns hold floats, or objects for options that are not numbers."""
        return np.all([condition(columns).holds for condition in self.conditions], axis=0)


def parse_limit(text: str, space: Space) -> Limit:
    if not isinstance(text, str):
        raise BotuiError(f"A limit must be text such as 'a + b <= 4', not {text!r}.")
    options = {option for each in space.values() if isinstance(each, Choice) for option in each.options}
    for word in re.findall(r"[=!]=\s*([^\W\d]\w*)(?!\w|\s*\()", text):
        if word in options and word not in (*space, *CONSTANTS, "True", "False", "None"):
            raise BotuiError(f"In {text!r}, put the option in quotation marks, as in {word!r}.")
    formula = parse(text, space)
    return Limit(formula, _conditions(formula.tree, formula, space))


def _conditions(node: ast.expr, formula: Formula, space: Space, negated: bool = False) -> list[Condition]:
    """Each `not` is pushed down into the comparisons, so that every condition has a gap to close."""
    while isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        node, negated = node.operand, not negated
    match node:
        case ast.BoolOp(op, parts):
            groups, every = [_conditions(part, formula, space, negated) for part in parts], isinstance(op, ast.And)
        case ast.Compare(first, ops, rest) if all(type(op) in SIGNS for op in ops):
            signs = [{-1, 0, 1} - SIGNS[type(op)] if negated else SIGNS[type(op)] for op in ops]
            pairs = zip(pairwise([first, *rest]), signs, strict=True)
            groups, every = [[_comparison(a, b, allowed, formula, space)] for (a, b), allowed in pairs], True
        case ast.Tuple():
            raise BotuiError(f"The limit {formula.text!r} has a comma; write 1.5 with a point, and join with 'and'.")
        case _:
            raise BotuiError(f"The limit {formula.text!r} must be a comparison, such as 'a + b <= 4'.")
    if every != negated or len(groups) == 1:
        return [condition for group in groups for condition in group]
    return [partial(_either, groups)]


def _comparison(left: ast.expr, right: ast.expr, signs: set[int], formula: Formula, space: Space) -> Condition:
    """That the sign of left − right is one of these."""
    text = formula.text
    for node in (*ast.walk(left), *ast.walk(right)):
        name = formula.aliases.get(getattr(node, "id", ""), "")
        if isinstance(choice := space.get(name), Choice) and not choice.ordered:
            other = right if node is left else left if node is right else None
            if not isinstance(other, ast.Constant) or (-1 in signs) != (1 in signs):
                raise BotuiError(f"In {text!r}, {name!r} has options, so compare it with == or != to one of them.")
            if other.value not in choice.options:
                hint = nearest(str(other.value), map(str, choice.options))
                raise BotuiError(f"In {text!r}, {other.value!r} is no option of {name!r}; {hint}")
            return partial(_option, name, other.value, 0 in signs)
    formula.check_arithmetic(left)
    formula.check_arithmetic(right)
    match left, right:  # zero has no size to judge rounding by, so a − b == 0 is read as a == b
        case ast.BinOp(first, ast.Sub(), second), ast.Constant(0):
            left, right = first, second
        case ast.BinOp(first, ast.Add(), second), ast.Constant(0):
            left, right = first, ast.UnaryOp(ast.USub(), second)
    return partial(_arithmetic, formula, left, right, signs)


def _option(name: str, option: object, equal: bool, columns: Columns) -> Outcome:
    holds = (columns[name] == option) == equal
    return Outcome(holds, np.where(holds, 0, np.inf))


def _arithmetic(formula: Formula, left: ast.expr, right: ast.expr, signs: set[int], columns: Columns) -> Outcome:
    a, b = formula.evaluate(columns, left), formula.evaluate(columns, right)
    with np.errstate(all="ignore"):
        size = np.maximum(np.abs(a), np.abs(b))
        sign = np.where((a == b) | (np.abs(a - b) < ROUNDING * size), 0, np.sign(a - b))
        return Outcome((sign[:, None] == list(signs)).any(axis=1), a - b - sum(signs) * MARGIN * size)


def _either(groups: list[list[Condition]], columns: Columns) -> Outcome:
    """That all conditions of some group hold. The gap is the widest in the group that is nearest to holding."""
    outcomes = [[condition(columns) for condition in group] for group in groups]
    holds = np.any([np.all([each.holds for each in group], axis=0) for group in outcomes], axis=0)
    gaps = [np.max([np.where(each.holds, 0, np.abs(each.gap)) for each in group], axis=0) for group in outcomes]
    return Outcome(holds, np.fmin.reduce(gaps))
