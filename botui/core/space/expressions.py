"""Arithmetic that users type, evaluated over arrays. Nothing but arithmetic can be written in it.

Values that follow from the parameters, as hours do from minutes and a boiling point from a solvent.

They are never varied, but a limit may name them.

`where` limits and `when` conditions: comparisons of arithmetic, and of options, joined by `and`, `or` and `not`.

A comparison may name a parameter that does not apply. In a condition it is then false. In a limit it forbids nothing,
but a sum is still limited in the terms that are left. A limit may also name a descriptor or another derived value.
"""

import ast
import re
import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from msgspec import Struct
from simpleeval import SimpleEval

from botui.core.arrays import ABSENT, Array, Column, Columns, Mask, present
from botui.core.errors import BotuiError, nearest
from botui.core.space.parameters import Parameter, Real
from botui.core.space.values import Value, is_number

LONGEST, DEEPEST = 4_000, 120

CONSTANTS = {"pi": np.pi, "e": np.e}
FUNCTIONS: dict[str, Any] = {
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "exp", "sqrt", "abs", "sign")},
    **{name: getattr(np, name) for name in ("log", "log2", "log10", "floor", "ceil", "arcsin", "arccos", "arctan")},
    **{"ln": np.log, "asin": np.arcsin, "acos": np.arccos, "atan": np.arctan, "min": np.minimum, "max": np.maximum},
}
# Floats throughout: 9**9**9 overflows at once, where Python's integers would compute for hours.
OPERATORS: dict[type, Any] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.float_power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
TYPED_SIGNS = {"^": "**", "−": "-", "×": "*", "·": "*", "≤": "<=", "≥": ">=", "π": "pi"}
KEYWORDS = ("and", "or", "not", "in", "True", "False", "None")
TOKEN = re.compile(r"""`([^`]*)`|'[^']*'|"[^"]*"|(?<![\w.])([^\W\d]\w*)|\S""")


class UnknownName(BotuiError):
    def __init__(self, text: str, name: str, hint: str) -> None:
        super().__init__(f"In {text!r}, the name {name!r} is unknown; {hint}")
        self.text, self.name, self.hint = text, name, hint


@dataclass(frozen=True)
class Formula:
    """Parsed text. In `tree` each parameter goes by a key of `aliases`, since its name need not be legal Python."""

    text: str
    tree: ast.expr
    aliases: dict[str, str]

    def evaluate(self, columns: Columns, node: ast.expr | None = None) -> Array:
        """The value of the formula, or of one part of it, in each row. It is NaN or infinite where undefined."""

        def look_up(name: ast.Name) -> Any:
            return _numbers(columns[self.aliases[name.id]]) if name.id in self.aliases else CONSTANTS[name.id]

        with np.errstate(all="ignore"):
            value = SimpleEval(OPERATORS, FUNCTIONS, look_up).eval(self.text, node or self.tree)
        return np.full(len(next(iter(columns.values()))), value, float)

    def evaluate_with_gaps(self, columns: Columns, node: ast.expr) -> tuple[Array, Mask]:
        """A part's value, and the rows in which it has one. A sum leaves out the terms that lack a parameter."""
        match node:
            case ast.BinOp(left, op, right):
                function, parts = OPERATORS[type(op)], [left, right]
            case ast.UnaryOp(op, operand):
                function, parts = OPERATORS[type(op)], [operand]
            case ast.Call(ast.Name(id=name), parts):
                function = FUNCTIONS[name]
            case ast.Name(id=name) if name in self.aliases:
                return self.evaluate(columns, node), present(columns[self.aliases[name]])
            case _:
                return (value := self.evaluate(columns, node)), np.ones(len(value), bool)
        values, known = zip(*(self.evaluate_with_gaps(columns, part) for part in parts), strict=True)
        with np.errstate(all="ignore"):
            if function is np.add:
                return np.sum(values, axis=0, where=known), np.any(known, axis=0)
            return function(*values), np.all(known, axis=0)

    def check_arithmetic(self, node: ast.expr, depth: int = 0) -> None:
        if depth > DEEPEST:
            raise BotuiError(f"A formula may be nested {DEEPEST} levels deep at most.")
        parts: list[ast.expr] = []
        match node:
            case ast.Constant(value=int() | float() as value) if abs(value) < 1e308:
                node.value = float(value)
            case ast.Name(id=name) if name in self.aliases or name in CONSTANTS:
                pass
            case ast.BinOp(left, op, right) if type(op) in OPERATORS:
                parts = [left, right]
            case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
                parts = [operand]
            case ast.Call(ast.Name(id=name), parts, []) if name in FUNCTIONS:
                if len(parts) != (count := FUNCTIONS[name].nin):
                    raise BotuiError(f"In {self.text!r}, {name} takes {count} argument{'s' * (count > 1)}.")
            case _:
                part = re.sub(r"_\d+", lambda alias: self.aliases.get(alias[0], alias[0]), ast.unparse(node))
                raise BotuiError(f"In {self.text!r}, {part!r} is not arithmetic; use numbers, + - * / ^ and functions.")
        for child in parts:
            self.check_arithmetic(child, depth + 1)


def parse(text: str, names: Collection[str]) -> Formula:
    """Parse an expression over these names. The caller checks the tree before evaluating it."""
    if len(text) > LONGEST:
        raise BotuiError(f"A formula may have {LONGEST:,} characters at most, not {len(text):,}.")
    aliases: dict[str, str] = {}

    def rewrite(token: re.Match[str]) -> str:
        name = token[1] or token[2]
        called = token.string[token.end() :].lstrip().startswith("(")
        if name in names and not (called and name in FUNCTIONS):
            return aliases.setdefault(name, f"_{len(aliases)}")
        if name and name not in {*FUNCTIONS, *CONSTANTS, *TYPED_SIGNS, *KEYWORDS}:
            raise UnknownName(text, name, _hint(name, called, names))
        return TYPED_SIGNS.get(token[0], token[0])

    source = TOKEN.sub(rewrite, enclosed(text, names)).strip()
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise BotuiError(
            f"{text!r} has a syntax error; check its brackets and signs (2*x, not 2x; ==, not =)."
        ) from None
    return Formula(text, tree, {alias: name for name, alias in aliases.items()})


def parse_arithmetic(text: str, names: Collection[str]) -> Formula:
    formula = parse(text, names)
    formula.check_arithmetic(formula.tree)
    return formula


def enclosed(text: str, names: Collection[str]) -> str:
    """The text with backticks round each name such as time (h), the longest first. Shells mangle typed backticks.

    A name that is arithmetic in itself, as a-b is beside a and b, is left to be that.
    """
    words = [name for name in names if name.isidentifier()]
    phrases = [name for name in names if name in text and name not in words and _is_phrase(name, words)]
    if not phrases:
        return text
    any_phrase = "|".join(map(re.escape, sorted(phrases, key=len, reverse=True)))
    tokens = re.compile(rf"(?<![\w.])({any_phrase})(?!\w)|{TOKEN.pattern}")
    return tokens.sub(lambda token: f"`{token[1]}`" if token[1] else token[0], text)


def in_formula(name: str) -> str:
    return name if re.fullmatch(r"[^\W\d]\w*", name) else f"`{name}`"


def names_in(text: str) -> set[str]:
    return {name for token in TOKEN.finditer(text) if (name := token[1] or token[2])}


def _is_phrase(name: str, words: Collection[str]) -> bool:
    try:
        parse_arithmetic(name, words)
    except BotuiError:
        return any(map(str.isalpha, name))
    return False


def _hint(word: str, called: bool, names: Collection[str]) -> str:
    """An unknown word may be what is left of a longer name that was mistyped."""
    longer = [name for name in names if word in re.findall(r"\w+", name)]
    if longer:
        return f"did you mean {' or '.join(map(repr, longer[:3]))}?"
    return nearest(word, FUNCTIONS if called else names)


def _numbers(column: Column) -> Array:
    """An option that is no number makes any arithmetic on it undefined."""
    if column.dtype != object:
        return column
    return np.array([value if is_number(value) else np.nan for value in column], float)


class Derived(Struct, frozen=True, omit_defaults=True, dict=True):
    """It is worked out from its `leaders` by a `formula`, or else looked up by the option of its one leader."""

    leaders: tuple[str, ...]  # parameters, or other derived values
    parameter: Parameter  # to spell it by, and to read limits on it
    formula: str | None = None
    places: int = 0  # the decimals with which the formula's value is written down
    pairs: tuple[tuple[Value, Value], ...] = ()  # an option, and the value for it

    @cached_property
    def lookup(self) -> dict[Value, Value]:
        return dict(self.pairs)

    @cached_property
    def arithmetic(self) -> Formula | None:
        return parse_arithmetic(self.formula, self.leaders) if self.formula else None


Derivations: TypeAlias = Mapping[str, Derived]


def column_of(name: str, derived: Derivations, settings: Columns) -> Column:
    """A derived value at each setting. It is absent for an option that it is not known for.

    In a formula, a parameter that does not apply is an amount of which none is added. If none applies, nor does
    the formula.
    """
    each = derived[name]
    if not each.arithmetic:
        options = settings[each.leaders[0]].tolist()
        return np.array([each.lookup.get(option, ABSENT) for option in options], object)
    terms = {
        term: column_of(term, derived, settings) if term in derived else np.nan_to_num(settings[term].astype(float))
        for term in each.leaders
    }
    values = each.arithmetic.evaluate(terms)
    applies = np.any([present(settings[parameter]) for parameter in parameters_behind(name, derived)], axis=0)
    return np.where(applies & np.isfinite(values), values, ABSENT)


def parameters_behind(name: str, derived: Derivations) -> set[str]:
    """Those that a derived value depends on. Behind a parameter is only itself."""
    if name not in derived:
        return {name}
    return {each for leader in derived[name].leaders for each in parameters_behind(leader, derived)}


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
class Constraint:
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


def parse_constraint(
    text: str, space: Mapping[str, Parameter], derived: Derivations | None = None, measured: bool = False
) -> Constraint:
    """A limit on settings to propose, or with `measured`, on those of results, where a sum may miss its total a bit."""
    return _parsed(text, space, derived or {}, "limit", measured)


def parse_condition(text: str, space: Mapping[str, Parameter]) -> Constraint:
    condition = _parsed(text, space, {}, "condition")
    if not condition.names:
        raise BotuiError(f'The condition {text!r} names no parameter; write one such as "layers > 2".')
    return condition


def _parsed(
    text: str, space: Mapping[str, Parameter], derived: Derivations, kind: Kind, measured: bool = False
) -> Constraint:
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
    return Constraint(text, behind, reader.conditions(formula.tree), reader.options)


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
