"""Formulas that users type, such as `sqrt(a) + b^2`, and the columns that are derived from the parameters.

`parse` turns text into a Python syntax tree, `Formula.check_arithmetic` refuses any node that is not arithmetic, and
`Formula.evaluate` walks the tree with numpy, for many settings at once. The text is never run as code.

A derived column follows from the parameters, by a formula or a lookup, as hours do from minutes and a boiling point
from a solvent. The search never varies it, but an input constraint may name it.
"""

import ast
import re
import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial, reduce
from itertools import pairwise
from operator import and_, or_
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from msgspec import Struct

from botui.core.arrays import ABSENT, Array, Column, Columns, Mask, present
from botui.core.errors import BotuiError, nearest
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
PYTHON_SYMBOLS = {"^": "**", "−": "-", "×": "*", "·": "*", "≤": "<=", "≥": ">=", "π": "pi"}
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

        With `skip_absent`, a sum leaves out the terms whose parameters do not apply, and any other operation on such a
        parameter has no value. Without it, every row has a value, which is NaN if a parameter does not apply.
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
            return operation.function(*values), reduce(and_, have_values)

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
        operation = _operation(node)
        if not operation:
            part = re.sub(r"_\d+", lambda alias: self.aliases.get(alias[0], alias[0]), ast.unparse(node))
            raise BotuiError(f"In {self.text!r}, {part!r} is not arithmetic; use numbers, + - * / ^ and functions.")
        for operand in operation.operands:
            self.check_arithmetic(operand, depth + 1)


def parse_arithmetic(text: str, names: Collection[str]) -> Formula:
    """Parse a formula over these names, and check that it is plain arithmetic, ready to evaluate."""
    formula = parse(text, names)
    formula.check_arithmetic(formula.tree)
    return formula


def parse(text: str, names: Collection[str]) -> Formula:
    """Parse any expression over these names, comparisons included. The caller checks the tree before evaluating it."""
    check_length(text, "formula")
    alias_by_name: dict[str, str] = {}

    def as_python(token: re.Match[str]) -> str:
        """A token as Python must see it: one of the user's names becomes its alias, and `^` becomes `**`."""
        name = token[1] or token[2]
        is_called = token.string[token.end() :].lstrip().startswith("(")
        if name in names and not (is_called and name in FUNCTIONS):
            return alias_by_name.setdefault(name, f"_{len(alias_by_name)}")
        if name and name not in {*FUNCTIONS, *CONSTANTS, *PYTHON_SYMBOLS, *KEYWORDS}:
            raise UnknownName(text, name, _unknown_name_hint(name, is_called, names))
        return PYTHON_SYMBOLS.get(token[0], token[0])

    source = TOKEN.sub(as_python, enclosed(text, names)).strip()
    try:
        with warnings.catch_warnings(action="ignore"):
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


def enclosed(text: str, names: Collection[str]) -> str:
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


def in_formula(name: str) -> str:
    """A name as it is written in a formula: in backticks, unless it is a single word."""
    return name if re.fullmatch(r"[^\W\d]\w*", name) else f"`{name}`"


def names_in(text: str) -> set[str]:
    """Every bare or backticked name in a formula's text, those of functions and keywords included."""
    return {name for token in TOKEN.finditer(text) if (name := token[1] or token[2])}


class _Operation(NamedTuple):
    """A numpy function, and the nodes whose values it takes."""

    function: np.ufunc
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
    return None


def _is_phrase(name: str, identifiers: Collection[str]) -> bool:
    """Whether a name has a letter and cannot be read as arithmetic on the identifiers, as `time (h)` cannot."""
    try:
        parse_arithmetic(name, identifiers)
    except BotuiError:
        return any(map(str.isalpha, name))
    return False


def _unknown_name_hint(word: str, is_called: bool, names: Collection[str]) -> str:
    """What an unknown word may have meant: a mistyped longer name that has the word, or else a similar name."""
    longer_names = [name for name in names if word in re.findall(r"\w+", name)]
    if longer_names:
        return f"did you mean {' or '.join(map(repr, longer_names[:3]))}?"
    return nearest(word, FUNCTIONS if is_called else names)


def _as_numbers(column: Column) -> Array:
    """A column as floats. An option that is not a number becomes NaN, so that arithmetic on it is undefined."""
    if column.dtype != object:
        return column
    return np.array([value if is_number(value) else np.nan for value in column], float)


class Derived(Struct, frozen=True, omit_defaults=True, dict=True):
    """How a derived column follows from its inputs: by a formula, or else by looking up its one input's option."""

    leaders: tuple[str, ...]  # the names of its inputs, which are parameters or other derived columns
    parameter: Parameter  # a stand-in that formats its values, and tells a constraint whether they are numbers
    formula: str | None = None  # None for a lookup
    places: int = 0  # the decimal places with which a formula's value is written down
    pairs: tuple[tuple[Value, Value], ...] = ()  # for a lookup, each option of the input and the value for it

    @cached_property
    def lookup(self) -> dict[Value, Value]:
        """The value for each option of the input. The dict is empty if the column has a formula."""
        return dict(self.pairs)

    @cached_property
    def parsed_formula(self) -> Formula | None:
        """The formula, ready to evaluate, or None for a lookup."""
        return parse_arithmetic(self.formula, self.leaders) if self.formula else None


Derivations: TypeAlias = Mapping[str, Derived]  # the derived columns, by name


def column_of(name: str, derived: Derivations, settings: Columns) -> Column:
    """The values of a derived column at these settings, with NaN where it has none.

    A lookup has no value for an option that it does not list. In a formula, a parameter that does not apply counts as
    zero, like an ingredient that is left out. The formula has no value if none of its parameters applies.
    """
    derivation = derived[name]
    if not derivation.parsed_formula:
        options = settings[derivation.leaders[0]].tolist()
        return np.array([derivation.lookup.get(option, ABSENT) for option in options], object)
    terms = {
        term: column_of(term, derived, settings) if term in derived else np.nan_to_num(settings[term].astype(float))
        for term in derivation.leaders
    }
    values = derivation.parsed_formula.evaluate(terms)
    applies = np.any([present(settings[parameter]) for parameter in parameters_behind(name, derived)], axis=0)
    return np.where(applies & np.isfinite(values), values, ABSENT)


def parameters_behind(name: str, derived: Derivations) -> set[str]:
    """The parameters on which a derived column depends, directly or not. A parameter's own name gives just itself."""
    if name not in derived:
        return {name}
    return {parameter for term in derived[name].leaders for parameter in parameters_behind(term, derived)}


def descriptor(text: str, name: str, space: Mapping[str, Parameter]) -> Derived:
    """The descriptor `name` as a derived column, which is looked up by the option of the choice that it describes.

    `text` is the formula that names it, for the error that is raised if two choices have such a descriptor.
    """
    tables = {choice: parameter.descriptors for choice, parameter in space.items() if parameter.descriptors}
    choice, *others = (choice for choice, table in tables.items() if name in table.names)
    if others:
        raise BotuiError(f"In {text!r}, {name!r} describes both {choice} and {others[0]}; rename it for one of them.")
    return Derived((choice,), Real(0, 1), pairs=tuple(tables[choice].column(name).items()))


# Input constraints (`where`, which messages call limits) and the conditions of parameters (`when`).
#
# Both are comparisons of formulas, or tests of options, joined by `and`, `or` and `not`. They are compiled into clauses
# that must all hold. A clause also gives a residual, which the search drives to zero to repair a setting.
#
# A comparison may name a parameter that does not apply. In a condition it is then false. In an input constraint it
# forbids nothing, except that a sum is still constrained in its other terms. An input constraint may also name a
# descriptor or a derived column.

EQUALITY_TOLERANCE = 1e-12  # two sides that differ by less than this share of their size are equal: 0.1 + 0.2 is 0.3
INEQUALITY_MARGIN = 1e-10  # a residual aims this share of the sides' size inside, so that rounding cannot undo a repair
MIXTURE_SLACK = 0.02  # the share of its total by which a measured mixture may miss it, as 33 + 33 + 33 does

AST_COMPARISONS = {ast.Lt: "<", ast.LtE: "<=", ast.Eq: "==", ast.NotEq: "!=", ast.GtE: ">=", ast.Gt: ">"}
EQUAL = COMPARISON_SIGNS["=="]
UNEQUAL = COMPARISON_SIGNS["!="]
EXAMPLES = {"limit": '"a + b <= 4"', "condition": '"solver == \'sgd\'" or "layers > 2"'}  # for error messages


class ClauseResult(NamedTuple):
    """A clause, evaluated at each of several settings."""

    holds: Mask
    gap: Array  # the residual: bringing it to zero repairs a setting. It is infinite if no small move can do that


Clause: TypeAlias = Callable[[Columns], ClauseResult]
ConstraintKind: TypeAlias = Literal["limit", "condition"]  # `where` and `when`, as error messages call them


@dataclass(frozen=True, eq=False)
class Constraint:
    """A compiled input constraint (`where`) or condition (`when`), which tests many settings at once."""

    text: str  # as the user typed it
    names: set[str]  # the parameters that it depends on, also through derived columns
    conditions: list[Clause]  # the clauses, which must all hold
    named_options: list[tuple[str, object]]  # each parameter that is compared with an option, and that option

    def holds(self, columns: Columns) -> Mask:
        """Which rows of the columns satisfy the constraint."""
        return np.all([clause(columns).holds for clause in self.conditions], axis=0)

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

    With `measured` it is for the settings of results, in which a sum may miss an `==` total by `MIXTURE_SLACK`.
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
    descriptors = {name: descriptor(text, name, space) for name in names if name not in space and name not in derived}
    derived = {**derived, **descriptors}
    compiler = _Compiler(formula, space, derived, kind, measured)
    parameters = {parameter for name in names for parameter in parameters_behind(name, derived)}
    return Constraint(text, parameters, compiler.clauses(formula.tree), compiler.named_options)


def _parse_comparisons(
    text: str, space: Mapping[str, Parameter], derived: Derivations, kind: ConstraintKind
) -> Formula:
    """Parse a constraint over all the names that it may use. An option without quotation marks gets its own error."""
    tables = [parameter.descriptors for parameter in space.values() if parameter.descriptors and kind == "limit"]
    names = dict.fromkeys([*space, *derived, *(name for table in tables for name in table.names)])
    parameters = [*space.values(), *(column.parameter for column in derived.values())]
    options = {option for parameter in parameters for option in parameter.options}
    # An option such as tanh is a function's name too, so `parse` would not find it unknown.
    for word in re.findall(r"[=!]=\s*([^\W\d]\w*)(?!\w|\s*\()", enclosed(text, names)):
        if word in options and word not in (*names, *CONSTANTS, "True", "False", "None"):
            raise _unquoted_option_error(text, word)
    try:
        return parse(text, names)
    except UnknownName as error:
        raise (_unquoted_option_error(text, error.name) if error.name in options else error) from None


def _unquoted_option_error(text: str, option: str) -> BotuiError:
    return BotuiError(f"In {text!r}, put the option in quotation marks, as in {option!r}.")


def _check_option(text: str, name: str, parameter: Parameter, option: object) -> None:
    """Raise a BotuiError unless an option that the constraint `text` names is one of the parameter's."""
    if option not in parameter.options:
        hint = nearest(str(option), map(str, parameter.options))
        raise BotuiError(f"In {text!r}, {option!r} is no option of {name!r}; {hint}")


@dataclass(frozen=True)
class _Compiler:
    """Turns the syntax tree of one constraint into clauses, and collects the options that it names."""

    formula: Formula
    space: Mapping[str, Parameter]
    derived: Derivations
    kind: ConstraintKind
    measured: bool  # whether the constraint is for the settings of results, whose totals may be rounded
    named_options: list[tuple[str, object]] = field(default_factory=list)

    def clauses(self, node: ast.expr, negated: bool = False) -> list[Clause]:
        """The clauses that all hold where a node is true, or with `negated`, where it is false.

        Each `not` is pushed down into the comparisons, by De Morgan's laws, so that every clause has a residual.
        """
        while isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            node, negated = node.operand, not negated
        text = self.formula.text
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
        return [partial(_evaluate_alternatives, groups)]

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
        parameters = (parameter for name in names for parameter in parameters_behind(name, self.derived))
        comparison = _Comparison(
            self.formula,
            *_without_zero_side(left, right),
            signs=signs,
            tolerance=MIXTURE_SLACK + EQUALITY_TOLERANCE if is_total and self.measured else EQUALITY_TOLERANCE,
            skip_absent=self.kind == "limit" and any(self.space[parameter].when for parameter in parameters),
        )
        return self._with_derived_columns(names, comparison)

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
    derived_columns = {name: column_of(name, derived, columns) for name in names}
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
