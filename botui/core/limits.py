"""`where` limits on the inputs: comparisons of arithmetic, and of options, joined by `and`, `or` and `not`."""

import ast
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from botui.core.errors import BotuiError, nearest
from botui.core.formula import Columns, Formula, parse
from botui.core.space import Choice, Space

Test = NDArray[np.bool_]
SIGNS = {ast.Lt: (-1,), ast.LtE: (-1, 0), ast.Eq: (0,), ast.NotEq: (-1, 1), ast.GtE: (0, 1), ast.Gt: (1,)}


@dataclass(frozen=True)
class Limit:
    formula: Formula
    space: Space

    def holds(self, columns: Columns) -> Test:
        """Whether each row obeys the limit. Columns hold floats, or objects for options that are not numbers."""
        return self._test(self.formula.tree, columns)

    def _test(self, node: ast.expr, columns: Columns) -> Test:
        match node:
            case ast.BoolOp(op, parts):
                join = np.all if isinstance(op, ast.And) else np.any
                return np.asarray(join([self._test(part, columns) for part in parts], axis=0))
            case ast.UnaryOp(ast.Not(), part):
                return ~self._test(part, columns)
            case ast.Compare(first, ops, rest) if all(type(op) in SIGNS for op in ops):
                pairs = zip(pairwise([first, *rest]), ops, strict=True)
                return np.asarray(np.all([self._compare(a, op, b, columns) for (a, b), op in pairs], axis=0))
        raise BotuiError(f"The limit {self.formula.text!r} must be a comparison, such as 'a + b <= 4'.")

    def _compare(self, left: ast.expr, op: ast.cmpop, right: ast.expr, columns: Columns) -> Test:
        text = self.formula.text
        for node in (*ast.walk(left), *ast.walk(right)):
            name = self.formula.aliases.get(getattr(node, "id", ""), "")
            if isinstance(choice := self.space.get(name), Choice) and not choice.ordered:
                other = right if node is left else left if node is right else None
                if not isinstance(other, ast.Constant) or not isinstance(op, ast.Eq | ast.NotEq):
                    raise BotuiError(f"In {text!r}, {name!r} has options, so compare it with == or != to one of them.")
                if other.value not in choice.options:
                    hint = nearest(str(other.value), map(str, choice.options))
                    raise BotuiError(f"In {text!r}, {other.value!r} is no option of {name!r}; {hint}")
                return np.asarray((columns[name] == other.value) == isinstance(op, ast.Eq))
        self.formula.check_arithmetic(left)
        self.formula.check_arithmetic(right)
        a, b = self.formula.evaluate(columns, left), self.formula.evaluate(columns, right)
        with np.errstate(invalid="ignore"):
            return np.isin(np.where(np.isclose(a, b, rtol=1e-12, atol=0), 0, np.sign(a - b)), SIGNS[type(op)])


def parse_limit(text: str, space: Space) -> Limit:
    if not isinstance(text, str):
        raise BotuiError(f"A limit must be text such as 'a + b <= 4', not {text!r}.")
    limit = Limit(parse(text, space), space)
    limit.holds({name: np.zeros(1) for name in space})  # a dry run finds every fault in its form
    return limit
