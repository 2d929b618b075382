"""Parameters and values as people type them: `rate=1e-5..1e-1:log`, `solver=adam,sgd`, `width=8,16 when depth > 2`."""

import csv
import re
from collections.abc import Collection, Iterable, Mapping

from msgspec.structs import replace

from botui.core.errors import BotuiError
from botui.core.goals import TRUTHS
from botui.core.space.expressions import TOKEN
from botui.core.space.parameters import Choice, Integer, Parameter, Real
from botui.core.space.settings import Params, Space, check_params
from botui.core.space.values import Value

NUMBER = r"[-+]?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
RANGE = re.compile(rf"({NUMBER})\s*\.\.(?!\.)\s*({NUMBER})\s*(:.*)?")  # 0...5 could end at 5 or at 0.5
UNIT = r"\s?[^\d.,:/]{0,8}?"
WHEN = re.compile(r"(?<!\S)when(?=[\s(`]|$)")
MISTAKEN_WHEN = re.compile(r"\s(if|where|when)\s+(\w+)\s*(?:[=!]=|[<>]|in\s*[(\[])", re.IGNORECASE)
SECONDS = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
COMPARES = re.compile(r"""[<>=≤≥]|\bin\s*[(\[{'"]""")


def parse_space(specs: Collection[str]) -> Space:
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
    """A range or options, and perhaps a condition on the parameters of these names."""
    for match in WHEN.finditer(text):
        values, condition = text[: match.start()].strip(), text[match.end() :].strip()
        if RANGE.fullmatch(values) or (_is_condition(condition, names) and _is_whole_list(values)):
            if not (values and condition):
                raise BotuiError(f"Cannot read {text!r}; write it as in 0..1 when layers > 2.")
            return replace(parse_values(values), when=condition)
    for match in MISTAKEN_WHEN.finditer(text):
        if match[2] in names and _is_whole_list(text[: match.start()]):
            raise BotuiError(f"In {text!r}, write when in place of {match[1]}, or quote the option that holds it.")
    return parse_values(text)


def _is_condition(text: str, names: Collection[str]) -> bool:
    """Whether what follows a `when` is meant as a condition, and not as the rest of an option: `stop when done`."""
    is_last = all(token[0] != "when" for token in TOKEN.finditer(text))
    return is_last and (bool(COMPARES.search(text)) or text.removeprefix("not ") in names)


def _is_whole_list(text: str) -> bool:
    """Whether it ends outside quotation marks."""
    try:
        parse_list(text)
    except BotuiError:
        return False
    return True


def parse_values(text: str) -> Parameter:
    """A range or options alone."""
    if match := RANGE.fullmatch(text):
        return _range(*match.groups(""))
    options = parse_list(text)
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
    if bracketed := _bracketed_lists(text):
        raise BotuiError(
            f"In {text!r}, a comma inside brackets would part two options; if {bracketed[0]} is one option, write it "
            f'in double quotation marks, as "{bracketed[0]}", or else write a range as 0..1 or options as a,b,c.'
        )
    if "" in options and '""' not in text:
        raise BotuiError(f'The list {text!r} has an empty option; remove the extra comma, or write it as "".')
    numbers = [parse_number(option) for option in options]
    return Choice(options) if None in numbers else Choice(numbers, tuple(options))


def _bracketed_lists(text: str) -> list[str]:
    """The items of a list that have a comma inside brackets and outside quotation marks, as `[128,32]` has."""
    items, depth = [""], 0
    for character in re.sub(r'"[^"]*"', "", text):
        depth = max(depth + (character in "[({") - (character in "])}"), 0)
        if character == "," and not depth:
            items.append("")
        else:
            items[-1] += character
    return [item.strip() for item in items if re.search(r",.*[\])}]", item)]


def parse_list(text: str) -> list[str]:
    """Items separated by commas and quoted as in CSV."""
    try:
        return [item.strip() for item in next(csv.reader([text.strip()], skipinitialspace=True, strict=True))]
    except csv.Error:
        raise BotuiError(f'Cannot read the list {text!r}; quote whole items, as in THF,"1,4-dioxane".') from None


def parse_number(text: str) -> int | float | None:
    text = text.strip()
    if not re.fullmatch(NUMBER, text):
        return None
    return int(text) if re.fullmatch(r"[-+]?[0-9]{1,18}", text) else float(text)


def parse_result(text: str) -> float | None:
    """A typed result: a number, a bool for yes or no, or None for a failure."""
    if (truth := TRUTHS.get(text.strip().lower())) is not None:
        return truth
    if re.fullmatch(r"failed|[-+]?(nan|inf|infinity)", text.strip().lower()):
        return None
    number = _typed_number(text.strip().removesuffix("%"))
    if number is None:
        raise BotuiError(
            f"A result must be a number, written as in -12.5, or one of the words yes, no and failed, not {text!r}."
        )
    return number


def parse_time(text: str) -> float:
    """In seconds. Only a number that stands alone may lack its unit, since the 30 of 1h30 is hardly seconds."""
    amount = r"(\d{1,9}(?:\.\d*)?|\.\d+) ?"
    part = rf"{amount}(ms|min|s|m|h|d) ?"
    seconds = 0.0
    if re.fullmatch(amount, text):
        seconds = float(text)
    elif re.fullmatch(f"(?:{part})+", text):
        seconds = sum(float(number) * SECONDS[unit] for number, unit in re.findall(part, text))
    if not seconds:
        way_out = "write one above zero and give each number its unit, as in 90s, 5m or 1h30m"
        raise BotuiError(f"Cannot read the time {text!r}; {way_out}.")
    return seconds


def parse_pairs(items: Iterable[str], verbatim: bool = False) -> dict[str, str]:
    """Items of the form NAME=VALUE. With `verbatim`, a value keeps the spaces around it."""
    texts: dict[str, str] = {}
    for item in items:
        name, equals, text = (part.strip() for part in item.partition("="))
        if not (name and equals):
            raise BotuiError(f"Cannot read {item!r}; write it as NAME=VALUE.")
        if name in texts:
            raise BotuiError(f"{name!r} is given twice; keep one.")
        texts[name] = item.partition("=")[2] if verbatim else text
    return texts


def parse_params(space: Space, texts: Mapping[str, str]) -> Params:
    """Typed values as checked params."""
    return check_params(space, parse_typed(space, texts))


def parse_typed(space: Space, texts: Mapping[str, str]) -> Params:
    """Typed values as options or numbers, not yet checked."""

    def parse(parameter: Parameter | None, text: str) -> Value:
        spelt = {parameter.spell(option): option for option in parameter.options} if parameter else {}
        number = _typed_number(text)
        return spelt.get(text.strip(), text if number is None else number)

    return {name: parse(space.get(name), text) for name, text in texts.items()}


def write_parameter(parameter: Parameter) -> str:
    """The text that `parse_parameter` reads back."""
    return _written_values(parameter) + (f" when {parameter.when}" if parameter.when else "")


def write_list(items: Iterable[str]) -> str:
    """The text that `parse_list` reads back."""
    return ",".join(map(_quoted, items))


def _written_values(parameter: Parameter) -> str:
    if isinstance(parameter, Choice):
        return write_list(map(parameter.spell, parameter.options))
    whole = isinstance(parameter, Integer)
    parts = [f"{parameter.spell(parameter.low)}..{parameter.spell(parameter.high)}"]
    if whole:
        parts.append("int")
    if parameter.log:
        parts.append("log")
    if parameter.step != (1 if whole else None):
        parts.append(f"step={parameter.spell(parameter.step)}")
    return ":".join(parts)


def _quoted(item: str) -> str:
    """An item in quotation marks, as in CSV, if it could not be read back from a list without them."""
    has_open_bracket = sum(map(item.count, "[({")) > sum(map(item.count, "])}"))
    needs_quotes = re.search('[,"]|^$', item) or WHEN.search(item) or has_open_bracket
    return '"{}"'.format(item.replace('"', '""')) if needs_quotes else item


def _typed_number(text: str) -> int | float | None:
    """A lone value may have a decimal comma, unless it could part thousands."""
    text = text.strip().replace("−", "-")
    return parse_number(text if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text) else text.replace(",", "."))


def _range(low: str, high: str, suffix: str) -> Real | Integer:
    words = [word.strip() for word in suffix.split(":")[1:]]
    settings: Params = {"low": parse_number(low), "high": parse_number(high), "log": "log" in words}
    for word in words:
        if step := re.fullmatch(rf"step\s*=\s*({NUMBER})", word):
            settings["step"] = parse_number(step[1])
        elif word not in ("int", "log"):
            raise BotuiError(f"Cannot read {':' + word!r}; a range may end in :int, :log or :step=NUMBER.")
    return Integer(**settings) if "int" in words else Real(**settings)
