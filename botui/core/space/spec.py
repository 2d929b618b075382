"""The text in which people type parameters and values, on the command line, in settings files and in forms.

A parameter's *spec* is a range or a list of options, perhaps with a condition: `rate=1e-5..1e-1:log`,
`solver=adam,sgd` or `width=8,16 when depth > 2`. The `parse_` functions read such text, and the `write_` functions give
it back. Text that looks like a mistaken range is refused, since it would otherwise pass for a list of options.
"""

import csv
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any, assert_never

from msgspec.structs import replace

from botui.core.errors import BotuiError
from botui.core.space.expressions import TOKEN
from botui.core.space.parameters import Choice, Integer, Parameter, Real
from botui.core.space.settings import Params, Space, check_params
from botui.core.space.values import PASS_FAIL_WORDS, Value

NUMBER = r"[-+]?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
UNIT = r"\s?[^\d.,:/]{0,8}?"  # what may follow a number in a mistaken range, as °C does in 30°C..110°C
# A range's low end, its high end, and any suffixes such as :log. 0...5 is refused, since it could end at 5 or at 0.5.
RANGE = re.compile(rf"({NUMBER})\s*\.\.(?!\.)\s*({NUMBER})\s*(:.*)?")
WHEN = re.compile(r"(?<!\S)when(?=[\s(`]|$)")  # the word that may start a condition
# A condition that starts with another word or letter case (group 1), and the name that it compares (group 2).
MISTAKEN_WHEN = re.compile(r"\s(if|where|when)\s+(\w+)\s*(?:[=!]=|[<>]|in\s*[(\[])", re.IGNORECASE)
COMPARISON_OR_IN = re.compile(r"""[<>=≤≥≠]|\bin\s*[(\[{'"]""")  # what marks text as a condition
SECONDS_PER_UNIT = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


# Reading parameters


def parse_space(specs: Collection[str]) -> Space:
    """Parse specs of the form NAME=LOW..HIGH or NAME=a,b,c, as `-p` takes them, into a space."""
    space: Space = {}
    names = {spec.partition("=")[0].strip() for spec in specs}
    for spec in specs:
        name, _, text = (part.strip() for part in spec.partition("="))
        if not name or not text:
            raise BotuiError(f"Cannot read the parameter {spec!r}; write NAME=LOW..HIGH or NAME=a,b,c.")
        if name in space:
            raise BotuiError(f"The parameter {name!r} is given twice; keep one.")
        try:
            space[name] = parse_parameter(text, names)
        except BotuiError as error:
            raise BotuiError(f"{name}: {error}") from None
    return space


def parse_parameter(text: str, names: Collection[str] = ()) -> Parameter:
    """Parse what follows NAME= in a spec: a range or options, and perhaps `when` and a condition.

    `names` are those of the space's parameters, which help to tell a condition from an option that has the word.
    """
    for match in WHEN.finditer(text):
        values = text[: match.start()].strip()
        condition = text[match.end() :].strip()
        if RANGE.fullmatch(values) or (_is_condition(condition, names) and _is_whole_list(values)):
            if not (values and condition):
                raise BotuiError(f"Cannot read {text!r}; write it as in 0..1 when layers > 2.")
            return replace(parse_range_or_options(values), when=condition)
    for match in MISTAKEN_WHEN.finditer(text):
        if match[2] in names and _is_whole_list(text[: match.start()]):
            raise BotuiError(f"In {text!r}, write when in place of {match[1]}, or quote the option that holds it.")
    return parse_range_or_options(text)


def parse_range_or_options(text: str) -> Parameter:
    """Parse a range, such as `1..8:int`, or a list of options, into a parameter without a condition.

    Options become numbers only if all of them are numbers, and those keep the spellings in which they were typed.
    """
    if match := RANGE.fullmatch(text):
        return _parse_range(*match.groups(""))
    options = parse_list(text)
    _check_meant_as_options(text, options)
    numbers = [parse_number(option) for option in options]
    return Choice(options) if None in numbers else Choice(numbers, spellings=tuple(options))


def _parse_range(low: str, high: str, suffixes: str) -> Real | Integer:
    """Make a range from the texts of its ends, and of suffixes such as `:int:step=16`."""
    words = [word.strip() for word in suffixes.split(":")[1:]]
    arguments: dict[str, Any] = {"low": parse_number(low), "high": parse_number(high), "log": "log" in words}
    for word in words:
        if step := re.fullmatch(rf"step\s*=\s*({NUMBER})", word):
            arguments["step"] = parse_number(step[1])
        elif word not in ("int", "log"):
            raise BotuiError(f"Cannot read {':' + word!r}; a range may end in :int, :log or :step=NUMBER.")
    return Integer(**arguments) if "int" in words else Real(**arguments)


def _check_meant_as_options(text: str, options: list[str]) -> None:
    """Raise a BotuiError if a text that was split into these options looks like a mistyped range or list."""
    if re.fullmatch(rf"{NUMBER}{UNIT}(-|–|:|to|…|\.\.\.)\s*{NUMBER}{UNIT}(:.*)?", text):
        raise BotuiError(f"Cannot read the range {text!r}; write it with two points, as in 0..1.")
    if any(re.match(rf"{NUMBER}{UNIT}\.\.|\.\.{NUMBER}", option) for option in options):
        raise BotuiError(f"Cannot read the range {text!r}; use decimal points and no units, as in 0.5..2.5.")
    if re.fullmatch(rf"{NUMBER}:(int|log|step=.*)", options[-1]):
        raise BotuiError(f"The options {text!r} cannot end in :int, :log or :step, which are for ranges.")
    if re.fullmatch(r"[\[({][^\[\](){}]*,[^\[\](){}]*[\])}]", text):
        raise BotuiError(
            f"Cannot read {text!r}; leave out the brackets, and write a range as 0..1 or options as a,b,c."
        )
    if bracketed := _items_with_bracketed_commas(text):
        raise BotuiError(
            f"In {text!r}, a comma inside brackets would part two options; if {bracketed[0]} is one option, write it "
            f'in double quotation marks, as "{bracketed[0]}", or else write a range as 0..1 or options as a,b,c.'
        )
    if "" in options and '""' not in text:
        raise BotuiError(f'The list {text!r} has an empty option; remove the extra comma, or write it as "".')


def _items_with_bracketed_commas(text: str) -> list[str]:
    """The items of a list that have a comma inside brackets and outside quotation marks, as `[128,32]` has."""
    items = [""]
    depth = 0
    for character in re.sub(r'"[^"]*"', "", text):
        if character in "[({":
            depth += 1
        elif character in "])}" and depth:
            depth -= 1
        if character == "," and not depth:
            items.append("")
        else:
            items[-1] += character
    return [item.strip() for item in items if re.search(r",.*[\])}]", item)]


def _is_condition(text: str, names: Collection[str]) -> bool:
    """Whether what follows a `when` is meant as a condition, and not as the rest of an option: `stop when done`."""
    has_another_when = any(token[0] == "when" for token in TOKEN.finditer(text))
    return not has_another_when and (bool(COMPARISON_OR_IN.search(text)) or text.removeprefix("not ") in names)


def _is_whole_list(text: str) -> bool:
    """Whether a text can be read as a list, which it cannot if it ends inside quotation marks."""
    try:
        parse_list(text)
    except BotuiError:
        return False
    return True


# Reading values


def parse_params(space: Space, texts: Mapping[str, str]) -> Params:
    """Parse the text that was typed for each parameter, and check that the values make a whole setting."""
    return check_params(space, parse_unchecked_params(space, texts))


def parse_unchecked_params(space: Space, texts: Mapping[str, str]) -> Params:
    """Parse the text that was typed for each name as an option, or else a number, or else text. Nothing is checked."""
    values: dict[str, Value] = {}
    for name, text in texts.items():
        option_by_text = (
            {space[name].format_value(option): option for option in space[name].options} if name in space else {}
        )
        number = _parse_lone_number(text)
        values[name] = option_by_text.get(text.strip(), text if number is None else number)
    return values


def parse_pairs(items: Iterable[str], verbatim: bool = False) -> dict[str, str]:
    """Parse items of the form NAME=VALUE into a dict of texts. With `verbatim`, a value keeps the spaces around it."""
    texts: dict[str, str] = {}
    for item in items:
        name, equals, text = item.partition("=")
        name = name.strip()
        if not (name and equals):
            raise BotuiError(f"Cannot read {item!r}; write it as NAME=VALUE.")
        if name in texts:
            raise BotuiError(f"{name!r} is given twice; keep one.")
        texts[name] = text if verbatim else text.strip()
    return texts


def parse_matches(items: Iterable[str]) -> tuple[tuple[str, str], ...]:
    """Parse the uses of `--match NAME=OTHER` into pairs. A name may recur, since related studies may differ in it."""
    return tuple(pair for item in items if item for pair in parse_pairs([item]).items())


def parse_list(text: str) -> list[str]:
    """Split a text into items that are separated by commas and quoted as in CSV."""
    try:
        return [item.strip() for item in next(csv.reader([text.strip()], skipinitialspace=True, strict=True))]
    except csv.Error:
        raise BotuiError(f'Cannot read the list {text!r}; quote whole items, as in THF,"1,4-dioxane".') from None


def parse_result(text: str) -> float | None:
    """Parse a result that a user typed: a number, perhaps with %, a bool for yes or no, or None for a failure."""
    word = text.strip().lower()
    if word in PASS_FAIL_WORDS:
        return PASS_FAIL_WORDS[word]
    if re.fullmatch(r"failed|[-+]?(nan|inf|infinity)", word):
        return None
    number = _parse_lone_number(text.strip().removesuffix("%"))
    if number is None:
        raise BotuiError(
            f"A result must be a number, written as in -12.5, or one of the words yes, no and failed, not {text!r}."
        )
    return number


def parse_duration(text: str) -> float:
    """Parse a length of time above zero, such as `90s` or `1h30m`, into seconds.

    Only a number that stands alone may lack its unit, since the 30 of 1h30 is hardly seconds.
    """
    amount = r"(\d{1,9}(?:\.\d*)?|\.\d+) ?"
    part = rf"{amount}(ms|min|s|m|h|d) ?"
    seconds = 0.0
    if re.fullmatch(amount, text):
        seconds = float(text)
    elif re.fullmatch(f"(?:{part})+", text):
        seconds = sum(float(number) * SECONDS_PER_UNIT[unit] for number, unit in re.findall(part, text))
    if not seconds:
        way_out = "write one above zero and give each number its unit, as in 90s, 5m or 1h30m"
        raise BotuiError(f"Cannot read the time {text!r}; {way_out}.")
    return seconds


def parse_number(text: str) -> int | float | None:
    """The number that a text spells, or None. It is an int if it is just digits, up to 18, and perhaps a sign."""
    text = text.strip()
    if not re.fullmatch(NUMBER, text):
        return None
    return int(text) if re.fullmatch(r"[-+]?[0-9]{1,18}", text) else float(text)


def _parse_lone_number(text: str) -> int | float | None:
    """The number that a text outside any list spells, or None. A decimal comma will do, except as in 1,234."""
    text = text.strip().replace("−", "-")
    may_part_thousands = re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text)
    return parse_number(text if may_part_thousands else text.replace(",", "."))


# Writing


def write_parameter(parameter: Parameter) -> str:
    """A parameter as the text that `parse_parameter` reads back, such as `1..8:int when depth > 2`."""
    match parameter:
        case Real() | Integer():
            values = _write_range(parameter)
        case Choice():
            values = write_list(map(parameter.format_value, parameter.options))
        case _:
            assert_never(parameter)  # mypy reports a new kind of parameter here, until it has a spec
    return f"{values} when {parameter.when}" if parameter.when else values


def write_list(items: Iterable[str]) -> str:
    """Items as the text that `parse_list` reads back: separated by commas, and quoted where they need it."""
    return ",".join(map(_quoted_if_needed, items))


def _write_range(parameter: Real | Integer) -> str:
    """A range as LOW..HIGH, with the suffixes that it needs, such as `:log`."""
    parts = [f"{parameter.format_value(parameter.low)}..{parameter.format_value(parameter.high)}"]
    if parameter.is_integer:
        parts.append("int")
    if parameter.log:
        parts.append("log")
    default_step = 1 if parameter.is_integer else None
    if parameter.step != default_step:
        parts.append(f"step={parameter.format_value(parameter.step)}")
    return ":".join(parts)


def _quoted_if_needed(item: str) -> str:
    """An item in quotation marks, as in CSV, if it could not be read back from a list without them."""
    has_open_bracket = sum(map(item.count, "[({")) > sum(map(item.count, "])}"))
    needs_quotes = re.search('[,"]|^$', item) or WHEN.search(item) or has_open_bracket
    return '"{}"'.format(item.replace('"', '""')) if needs_quotes else item
