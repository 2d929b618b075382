"""`where` limits on the inputs: comparisons of arithmetic, and of options, joined by `and`, `or` and `not`."""

import ast
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from botui.core.errors import BotuiError, nearest
from botui.core.formula import Columns, Formula, parse
from botui.core.space import Choice, Space

SIGNS = {ast.Lt: (-1,), ast.LtE: (-1, 0), ast.Eq: (0,), ast.NotEq: (-1, 1), ast.GtE: (0, 1), ast.Gt: (1,)}
ROUNDING = 1e-12  # two sides this close, for their size, are equal: 0.1 + 0.2 is 0.3
MARGIN = 1e-10  # how far inside an inequality a gap aims, so that rounding cannot put a point outside


class Condition(NamedTuple):
    """One comparison, over rows. Where it fails, bringing `gap` to zero mends it, unless the gap is infinite."""

    holds: NDArray[np.bool_]
    gap: NDArray[np.float64]


@dataclass(frozen=True)
class Limit:
    formula: Formula
    space: Space

    def holds(self, columns: Columns) -> NDArray[np.bool_]:
        """Whether each row obeys the limit. Columns hold floats, or objects for options that are not numbers."""
        return np.all([condition.holds for condition in self.conditions(columns)], axis=0)

    def conditions(self, columns: Columns) -> list[Condition]:
        """The parts of the limit that must all hold."""
        with np.errstate(all="ignore"):
            return self._conditions(self.formula.tree, columns, negated=False)

    def _conditions(self, node: ast.expr, columns: Columns, negated: bool) -> list[Condition]:
        match node:
            case ast.UnaryOp(ast.Not(), part):
                return self._conditions(part, columns, not negated)
            case ast.BoolOp(op, parts):
                groups, every = [self._conditions(part, columns, negated) for part in parts], isinstance(op, ast.And)
            case ast.Compare(first, ops, rest) if all(type(op) in SIGNS for op in ops):
                signs = [{-1, 0, 1} - {*SIGNS[type(op)]} if negated else {*SIGNS[type(op)]} for op in ops]
                pairs = zip(pairwise([first, *rest]), signs, strict=True)
                groups, every = [[self._compare(a, b, allowed, columns)] for (a, b), allowed in pairs], True
            case _:
                raise BotuiError(f"The limit {self.formula.text!r} must be a comparison, such as 'a + b <= 4'.")
        return [each for group in groups for each in group] if every != negated else [_either(groups)]

    def _compare(self, left: ast.expr, right: ast.expr, signs: set[int], columns: Columns) -> Condition:
        """That the sign of left − right is one of these."""
        if found := self._option(left, right, signs):
            holds = (columns[found[0]] == found[1]) == (0 in signs)
            return Condition(holds, np.where(holds, 0, np.inf))
        self.formula.check_arithmetic(left)
        self.formula.check_arithmetic(right)
        match left, right:  # zero has no size to judge rounding by, so a − b == 0 is read as a == b
            case ast.BinOp(first, ast.Sub(), second), ast.Constant(0):
                left, right = first, second
            case ast.BinOp(first, ast.Add(), second), ast.Constant(0):
                left, right = first, ast.UnaryOp(ast.USub(), second)
        a, b = self.formula.evaluate(columns, left), self.formula.evaluate(columns, right)
        size = np.nan_to_num(np.maximum(np.abs(a), np.abs(b)), posinf=0)
        sign = np.where((a == b) | (np.abs(a - b) <= ROUNDING * size), 0, np.sign(a - b))
        holds = np.any([sign == each for each in signs], axis=0)
        return Condition(holds, a - b - sum(signs) * MARGIN * size)

    def _option(self, left: ast.expr, right: ast.expr, signs: set[int]) -> tuple[str, object] | None:
        """The parameter and the option, if this compares the two."""
        text = self.formula.text
        for node in (*ast.walk(left), *ast.walk(right)):
            name = self.formula.aliases.get(getattr(node, "id", ""), "")
            if isinstance(choice := self.space.get(name), Choice) and not choice.ordered:
                other = right if node is left else left if node is right else None
                if not isinstance(other, ast.Constant) or sum(signs):
                    raise BotuiError(f"In {text!r}, {name!r} has options, so compare it with == or != to one of them.")
                if other.value not in choice.options:
                    hint = nearest(str(other.value), map(str, choice.options))
                    raise BotuiError(f"In {text!r}, {other.value!r} is no option of {name!r}; {hint}")
                return name, other.value
        return None


def _either(groups: list[list[Condition]]) -> Condition:
    """That all conditions of some group hold. The gap is the widest of the group that is nearest to holding."""
    misses = [np.max([np.where(holds, 0, np.fmin(np.abs(gap), np.inf)) for holds, gap in group], 0) for group in groups]
    holds = np.any([np.all([each.holds for each in group], axis=0) for group in groups], axis=0)
    return Condition(holds, np.min(misses, axis=0))


def parse_limit(text: str, space: Space) -> Limit:
    if not isinstance(text, str):
        raise BotuiError(f"A limit must be text such as 'a + b <= 4', not {text!r}.")
    limit = Limit(parse(text, space), space)
    limit.holds({name: np.zeros(1) for name in space})  # a dry run finds every fault in its form
    return limit
