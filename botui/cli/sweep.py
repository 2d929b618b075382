"""A sweep's file: the long options of `botui run` as TOML, with `command` and `[parameters]`."""

import re
import shlex
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import click

from botui.cli.options import ANSWERS
from botui.cli.request import BY_NAME, Spelling
from botui.core.errors import BotuiError, nearest
from botui.core.space.spec import parse_number, write_list
from botui.run import prepare
from botui.run.templates import Template
from botui.tables.io.files import read_text

PAIRS = (*BY_NAME, "specs", "target")  # the options that take NAME=TEXT, and so may be tables
QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.""")


def read(path: str, params: Iterable[click.Parameter]) -> Spelling:
    """`params` are those of `botui run`."""
    keys = {flag[2:]: param for param in params for flag in param.opts if flag.startswith("--")}
    keys |= {"parameters": keys["param"], "command": next(param for param in params if param.name == "argv")}
    file = Path(path)
    folder = Path(path).parent
    text = _text_of(path)
    try:
        document = _document(text)
        _check_places(document, keys, text, folder)
        given = _options(document, keys)
        given.setdefault("path", file.stem.removesuffix(".botui") + prepare.SUFFIX)
        order = [name for name, value in given.items() if isinstance(value, tuple) for _ in value]
        return Spelling.of_options(given | {"folder": str(folder.resolve())}, order, folder)
    except BotuiError as error:
        raise BotuiError(f"{path}: {error}") from None


def _text_of(path: str) -> str:
    return re.sub(r"\r\n?", "\n", read_text(path))


def _document(text: str) -> dict[str, Any]:
    """Decimals stay as they were typed, as they do in a flag."""
    try:
        return tomllib.loads(text, parse_float=lambda typed: typed.replace("_", ""))
    except (ValueError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else text.rstrip().rpartition("\n")[2]
        rule = "give each key once, as key = \"text\" in straight quotes, or 'text' if it has a backslash"
        raise BotuiError(f"{error}, in {line.strip()[:80]!r}; {rule}.") from None


def _check_places(document: Mapping[str, Any], keys: Mapping[str, object], text: str, folder: Path) -> None:
    """TOML gives a table all the lines below its heading. A parameter, though, may have the name of an option."""
    for heading, value in document.items():
        tables = [each for each in _several(value) if isinstance(each, dict)]
        if heading not in keys or heading == "target":
            continue
        for key, entry in (item for table in tables for item in table.items()):
            is_regex = heading == "pattern" and re.search(r"[(\\]", str(entry))
            if key.replace("_", "-") not in keys or is_regex:
                continue
            if heading == "env" or not _is_used(key, document, text, folder):
                raise BotuiError(f"{key} is below [{heading}], and so a part of it; move it above the first table.")


def _is_used(name: str, document: Mapping[str, Any], text: str, folder: Path) -> bool:
    templates = (Template.read(folder / _text("template", each)) for each in _several(document.get("template", [])))
    in_file = re.search(rf"\{{{name}\}}|\swhen\b.*\b{name}\b", text)
    return bool(in_file) or any(f"{{{name}}}" in template.text for template in templates)


def _options(document: Mapping[str, Any], keys: Mapping[str, click.Parameter]) -> dict[str, Any]:
    """As click would give them."""
    given: dict[str, Any] = {}
    for key, value in document.items():
        if not (param := keys.get(key.replace("_", "-"))):
            raise BotuiError(f"There is no key {key!r}; {nearest(key.lower(), keys)}")
        if param.name in ANSWERS:
            raise BotuiError(f"{key} answers a question for one call alone; give it as {param.opts[0]} instead.")
        if (name := str(param.name)) in given:
            raise BotuiError(f"{key} is given twice, in two spellings; keep one.")
        given[name] = _value(key, value, param)
    return given


def _value(key: str, value: object, param: click.Parameter) -> object:
    if param.name == "argv":
        return tuple(_words(value) if isinstance(value, str) else (_text(key, word) for word in _several(value)))
    if param.multiple:
        return tuple(text for each in _several(value) for text in _uses(key, each, param)) or ("",)
    try:
        return param.type.convert(_text(key, value), None, None)
    except click.BadParameter as error:
        raise BotuiError(f"{key}: {error.message}") from None


def _uses(key: str, value: object, param: click.Parameter) -> list[object]:
    """What the option would be given, each time."""
    if not isinstance(value, dict) or param.name not in (*PAIRS, "starts"):
        return [_text(key, value)]
    spelt = _parameter if param.name == "specs" else _text
    texts = {name: spelt(name, each) for name, each in value.items()}
    return [texts] if param.name == "starts" else [f"{name}={text}" for name, text in texts.items()]


def _parameter(name: str, value: object) -> str:
    if isinstance(value, dict):
        ways = 'write it as text, such as "0..1" or "a,b", and put a name that has a dot in quotes'
        raise BotuiError(f"The parameter {name} is a table; {ways}.")
    if not isinstance(value, list):
        return _text(name, value)
    match [parse_number(option) for option in (_text(name, each) for each in value)]:
        case [int(low), int(high)] if high == low + 1:
            pass
        case [int() | float() as low, int() | float() as high] if low < high:
            ways = f'write "{value[0]}..{value[1]}" or "{value[0]},{value[1]}"'
            raise BotuiError(f"{name} could be a range or two options; {ways}.")
    return write_list(_text(name, each) for each in value)


def _words(command: str) -> list[str]:
    """As a shell would split it, though none will run it."""
    command = command.replace("\\\n", "")
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise BotuiError(f"Cannot split the command ({str(error).lower()}); write it as a list of words.") from None
    if sign := re.search(r"[|&;<>$`]", QUOTED.sub("", command)):
        raise BotuiError(f'Only a shell reads the {sign[0]} in the command; write command = ["sh", "-c", "..."].')
    return words


def _several(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _text(key: str, value: object) -> str:
    if not isinstance(value, str | int) or "\0" in str(value):
        found = "a list" if isinstance(value, list) else "a table" if isinstance(value, dict) else ascii(str(value))
        raise BotuiError(f"{key} takes text in quotes or a number here, not {found}.")
    return str(value).lower() if isinstance(value, bool) else str(value)
