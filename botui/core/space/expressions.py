"""Formulas that users type, such as `sqrt(a) + b^2`, and the columns that are derived from the parameters.

`parse_expression` turns text into a Python syntax tree, `Formula.check_arithmetic` refuses any node that is not
arithmetic, and `Formula.evaluate` walks the tree with numpy, for many settings at once. No text is run as code.

A derived column follows from the parameters, by a formula or a lookup, as hours do from minutes and a boiling point
from a solvent. The search never varies it, but an input constraint may name it.
"""

import ast
import re
import threading
import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import and_, or_
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from msgspec import Struct

from botui.core.arrays import ABSENT, Array, Column, Columns, Mask, present
from botui.core.errors import BotuiError, did_you_mean
from botui.core.space.parameters import Parameter, Real
from botui.core.space.values import Value, is_number

MAX_LENGTH = 4_000  # characters in a formula or a requirement
MAX_DEPTH = 120  # levels of a formula's tree, which is walked by recursion

CONSTANTS = {"pi": np.pi, "e": np.e}
FUNCTIONS: dict[str, np.ufunc] = {
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "exp", "sqrt", "abs", "sign")},
    **{name: getattr(np, name) for name in ("log", "log2", "log10", "floor", "ceil", "arcsin", "arccos", "arctan")},
    **{"ln": np.log, "asin": np.arcsin, "acos": np.arccos, "atan": np.arctan, "min": np.minimum, "max": np.maximum},
}
COUNT = "count"  # the function that takes any number of arguments, and says how many of them are not zero
# The operators work in floats, so 9**9**9 overflows at once, where Python's integers would compute for hours.
OPERATORS: dict[type, np.ufunc] = {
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
# What each comparison means, in constraints and requirements alike: the signs of left − right for which it holds.
COMPARISON_SIGNS = {"<": {-1}, "<=": {-1, 0}, "==": {0}, "!=": {-1, 1}, ">=": {0, 1}, ">": {1}}
# Mathematical symbols that users may type, and how Python writes them.
PYTHON_SYMBOLS = {"^": "**", "−": "-", "×": "*", "·": "*", "≤": "<=", "≥": ">=", "≠": "!=", "π": "pi"}
KEYWORDS = ("and", "or", "not", "in", "True", "False", "None")
# A token is a name in backticks (group 1), a quoted string, a bare name (group 2), or any other visible character.
TOKEN = re.compile(r"""`([^`]*)`|'[^']*'|"[^"]*"|(?<![\w.])([^\W\d]\w*)|\S""")


class UnknownName(BotuiError):
    """The formula `text` has an unknown `name`. The parts are kept so that a caller can give a better `hint`."""

    def __init__(self, text: str, name: str, hint: str) -> None:
        super().__init__(f"In {text!r}, the name {name!r} is unknown; {hint}")
        self.text = text
        self.name = name
        self.hint = hint


@dataclass(frozen=True)
class Formula:
    """A parsed expression, which can be evaluated over columns once `check_arithmetic` has passed it."""

    text: str  # as the user typed it
    tree: ast.expr
    aliases: dict[str, str]  # the user's name for each of `_0`, `_1`, ... in the tree. It need not be legal Python

    def evaluate(self, columns: Columns) -> Array:
        """The formula's value in each row of the columns. The value is NaN or infinite where it is undefined."""
        return self.evaluate_part(self.tree, columns)[0]

    def evaluate_part(self, node: ast.expr, columns: Columns, skip_absent: bool = False) -> tuple[Array, Mask]:
        """The value of one node of the tree in each row, and which rows have a value.

        With `skip_absent`, a sum or a count leaves out the terms whose parameters do not apply, and any other operation
        on such a parameter has no value. Without it, every row has a value, which is NaN if a parameter does not apply,
        except that a count takes that parameter for zero.
        """

        def walk(node: ast.expr) -> tuple[Any, Any]:
            """A node's value and whether it has one, each as a scalar or a column."""
            match node:
                case ast.Constant(number):
                    return number, True
                case ast.Name(alias) if alias in self.aliases:
                    column = columns[self.aliases[alias]]
                    return _as_numbers(column), present(column) if skip_absent else True
                case ast.Name(constant):
                    return CONSTANTS[constant], True
            operation = _operation(node)
            assert operation, "The node has not passed check_arithmetic."
            values, have_values = zip(*map(walk, operation.operands), strict=True)
            if skip_absent and operation.function is np.add:
                terms = [np.where(has, value, 0.0) for value, has in zip(values, have_values, strict=True)]
                return sum(terms), reduce(or_, have_values)
            return operation.function(*values), reduce(or_ if operation.function is _count else and_, have_values)

        with np.errstate(all="ignore"):
            value, has_value = walk(node)
        rows = len(next(iter(columns.values())))
        return np.full(rows, value, float), np.full(rows, has_value, bool)

    def check_arithmetic(self, node: ast.expr, depth: int = 0) -> None:
        """Raise a BotuiError unless a node is plain arithmetic. Its numbers are turned into floats on the way."""
        if depth > MAX_DEPTH:
            raise BotuiError(f"A formula may be nested {MAX_DEPTH} levels deep at most.")
        match node:
            case ast.Constant(int() | float() as number) if abs(number) < 1e308:
                node.value = float(number)
                return
            case ast.Name(name) if name in self.aliases or name in CONSTANTS:
                return
            case ast.Call(ast.Name(name), arguments, []) if name in FUNCTIONS:
                if len(arguments) != (count := FUNCTIONS[name].nin):
                    raise BotuiError(f"In {self.text!r}, {name} takes {count} argument{'s' if count > 1 else ''}.")
            case ast.Call(ast.Name(name), [], []) if name == COUNT:
                raise BotuiError(f"In {self.text!r}, count needs the names to count, as in count(a, b, c).")
        operation = _operation(node)
        if not operation:
            part = re.sub(r"_\d+", lambda alias: self.aliases.get(alias[0], alias[0]), ast.unparse(node))
            raise BotuiError(f"In {self.text!r}, {part!r} is not arithmetic; use numbers, + - * / ^ and functions.")
        for operand in operation.operands:
            self.check_arithmetic(operand, depth + 1)


def parse_arithmetic(text: str, names: Collection[str]) -> Formula:
    """Parse a formula over these names, and check that it is plain arithmetic, ready to evaluate."""
    formula = parse_expression(text, names)
    formula.check_arithmetic(formula.tree)
    return formula


_parsing = threading.Lock()  # in Python 3.11, `ast.parse` can raise `SystemError` if two threads are in it


def parse_expression(text: str, names: Collection[str]) -> Formula:
    """Parse any expression over these names, comparisons included. The caller checks the tree before evaluating it."""
    check_length(text, "formula")
    alias_by_name: dict[str, str] = {}

    def as_python(token: re.Match[str]) -> str:
        """A token as Python must see it: one of the user's names becomes its alias, and `^` becomes `**`."""
        name = token[1] or token[2]
        is_called = token.string[token.end() :].lstrip().startswith("(")
        if is_called and token[2] == COUNT:
            return COUNT
        if name in names and not (is_called and name in FUNCTIONS):
            return alias_by_name.setdefault(name, f"_{len(alias_by_name)}")
        if name and name not in {*FUNCTIONS, *CONSTANTS, *PYTHON_SYMBOLS, *KEYWORDS}:
            raise UnknownName(text, name, _unknown_name_hint(name, is_called, names))
        return PYTHON_SYMBOLS.get(token[0], token[0])

    source = TOKEN.sub(as_python, backtick_names(text, names)).strip()
    try:
        with _parsing, warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise BotuiError(
            f"{text!r} has a syntax error; check its brackets and signs (2*x, not 2x; ==, not =)."
        ) from None
    return Formula(text, tree, {alias: name for name, alias in alias_by_name.items()})


def check_length(text: str, noun: str) -> None:
    """Raise a BotuiError if a text is too long to parse. `noun` says what it is, such as "formula"."""
    if len(text) > MAX_LENGTH:
        raise BotuiError(f"A {noun} may have {MAX_LENGTH:,} characters at most, not {len(text):,}.")


def backtick_names(text: str, names: Collection[str]) -> str:
    """The text with backticks round each name that needs them, such as `time (h)`. The longest name that fits wins.

    Users may leave the backticks out, since shells mangle them. A name that is itself arithmetic, as `a-b` is beside
    `a` and `b`, gets none, and so is read as arithmetic.
    """
    identifiers = [name for name in names if name.isidentifier()]
    phrases = [name for name in names if name in text and name not in identifiers and _is_phrase(name, identifiers)]
    if not phrases:
        return text
    any_phrase = "|".join(map(re.escape, sorted(phrases, key=len, reverse=True)))
    tokens = re.compile(rf"(?<![\w.])({any_phrase})(?!\w)|{TOKEN.pattern}")
    return tokens.sub(lambda token: f"`{token[1]}`" if token[1] else token[0], text)


def backticked(name: str) -> str:
    """A name as it is written in a formula: in backticks, unless it is a single word."""
    return name if re.fullmatch(r"[^\W\d]\w*", name) else f"`{name}`"


def names_in(text: str) -> set[str]:
    """Every bare or backticked name in a formula's text, those of functions and keywords included."""
    return {name for token in TOKEN.finditer(text) if (name := token[1] or token[2])}


def counts_in(node: ast.expr) -> list[ast.Call]:
    """The calls of `count` within a node of a formula's tree."""
    return [part for part in ast.walk(node) if isinstance(part, ast.Call) and ast.unparse(part.func) == COUNT]


def _count(*values: Any) -> Any:
    """How many of the values are neither zero nor NaN, in each row."""
    return sum((np.abs(value) > 0 for value in values), 0.0)


class _Operation(NamedTuple):
    """A function of arrays, and the nodes whose values it takes."""

    function: Callable[..., Any]
    operands: list[ast.expr]


def _operation(node: ast.expr) -> _Operation | None:
    """What a node computes, if it is an operator or a call of a function that formulas allow."""
    match node:
        case ast.BinOp(left, operator, right) if type(operator) in OPERATORS:
            return _Operation(OPERATORS[type(operator)], [left, right])
        case ast.UnaryOp(operator, operand) if type(operator) in OPERATORS:
            return _Operation(OPERATORS[type(operator)], [operand])
        case ast.Call(ast.Name(name), arguments, []) if name in FUNCTIONS:
            return _Operation(FUNCTIONS[name], arguments)
        case ast.Call(ast.Name(name), arguments, []) if name == COUNT:
            return _Operation(_count, arguments)
    return None


def _is_phrase(name: str, identifiers: Collection[str]) -> bool:
    """Whether a name has a letter and cannot be read as arithmetic on the identifiers, as `time (h)` cannot.

    A name such as `count (cells)` is a phrase even if `cells` is an identifier.
    """
    try:
        return bool(counts_in(parse_arithmetic(name, identifiers).tree))
    except BotuiError:
        return any(map(str.isalpha, name))


def _unknown_name_hint(word: str, is_called: bool, names: Collection[str]) -> str:
    """What an unknown word may have meant: a mistyped longer name that has the word, or else a similar name."""
    longer_names = [name for name in names if word in re.findall(r"\w+", name)]
    if longer_names:
        return f"did you mean {' or '.join(map(repr, longer_names[:3]))}?"
    return did_you_mean(word, [*FUNCTIONS, COUNT] if is_called else names)


def _as_numbers(column: Column) -> Array:
    """A column as floats. An option that is not a number becomes NaN, so that arithmetic on it is undefined."""
    if column.dtype != object:
        return column
    return np.array([value if is_number(value) else np.nan for value in column], float)


class Derivation(Struct, frozen=True, omit_defaults=True, dict=True):
    """How a derived column follows from its inputs: by a formula, or else by looking up its one input's option."""

    sources: tuple[str, ...]  # the names of its inputs, which are parameters or other derived columns
    parameter: Parameter  # a stand-in that formats its values, and tells a constraint whether they are numbers
    formula: str | None = None  # None for a lookup
    decimals: int = 0  # the decimal places with which a formula's value is written down
    pairs: tuple[tuple[Value, Value], ...] = ()  # for a lookup, each option of the input and the value for it

    @cached_property
    def lookup(self) -> dict[Value, Value]:
        """The value for each option of the input. The dict is empty if the column has a formula."""
        return dict(self.pairs)

    @cached_property
    def parsed_formula(self) -> Formula | None:
        """The formula, ready to evaluate, or None for a lookup."""
        return parse_arithmetic(self.formula, self.sources) if self.formula else None


Derivations: TypeAlias = Mapping[str, Derivation]  # the derived columns, by name


def derived_column(name: str, derived: Derivations, settings: Columns) -> Column:
    """The values of a derived column at these settings, with NaN where it has none.

    A lookup has no value for an option that it does not list. In a formula, a parameter that does not apply counts as
    zero, like an ingredient that is left out. The formula has no value if none of its parameters applies.
    """
    derivation = derived[name]
    if not derivation.parsed_formula:
        options = settings[derivation.sources[0]].tolist()
        return np.array([derivation.lookup.get(option, ABSENT) for option in options], object)
    terms = {}
    for term in derivation.sources:
        if term in derived:
            terms[term] = derived_column(term, derived, settings)
            continue
        try:
            terms[term] = np.nan_to_num(settings[term].astype(float))
        except ValueError:
            cause = f"{name!r} is worked out from {term!r}, which has an option that is not a number"
            raise BotuiError(f"{cause}; give it only numbers with -p, or change the formula.") from None
    values = derivation.parsed_formula.evaluate(terms)
    applies = np.any([present(settings[parameter]) for parameter in parameters_behind(name, derived)], axis=0)
    return np.where(applies & np.isfinite(values), values, ABSENT)


def parameters_behind(name: str, derived: Derivations) -> set[str]:
    """The parameters on which a derived column depends, directly or not. A parameter's own name gives just itself."""
    if name not in derived:
        return {name}
    return {parameter for term in derived[name].sources for parameter in parameters_behind(term, derived)}


def descriptor_lookup(text: str, name: str, space: Mapping[str, Parameter]) -> Derivation:
    """The descriptor `name` as a derived column, which is looked up by the option of the choice that it describes.

    `text` is the formula that names it, for the error that is raised if two choices have such a descriptor.
    """
    tables = {choice: parameter.descriptors for choice, parameter in space.items() if parameter.descriptors}
    choice, *others = (choice for choice, table in tables.items() if name in table.names)
    if others:
        raise BotuiError(f"In {text!r}, {name!r} describes both {choice} and {others[0]}; rename it for one of them.")
    return Derivation((choice,), Real(0, 1), pairs=tuple(tables[choice].column(name).items()))
