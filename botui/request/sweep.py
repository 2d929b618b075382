"""Reading a sweep: a TOML file whose keys are the long options of `botui run`, with `command` and `[parameters]`.

Each key's value is converted to what click would give for its flag, so the two are parsed by the same code, and a new
flag is a new key with no work here. The mistakes that TOML invites get errors of their own.
"""

import re
import shlex
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from botui.core.errors import BotuiError, did_you_mean
from botui.core.files import default_study_name
from botui.core.space.spec import parse_number, write_list
from botui.request.options import RESOLUTION_NAMES, run_parameters
from botui.request.run import parse_run_options
from botui.run.prepare.options import RunOptions
from botui.run.templates import Template
from botui.tables.io.files import read_toml

TABLE_OPTIONS = (
    "specs",
    "target",
    "starts",
    "env",
    "patterns",
    "earlier",
    "describe",
    "match",
)  # these may be TOML tables
SHELL_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.""")  # text in quotes, or a character after a backslash
SHELL_OPERATOR = re.compile(r"[|&;<>$`]")


def read_sweep(path: str, text: str | None = None) -> RunOptions:
    """The options in a sweep's file, or those that it would have with this `text`, which must be valid TOML.

    The command runs in the file's folder, and paths start from there. By default the study is named after the file.
    """
    run_params = run_parameters()
    by_key = {flag[2:]: param for param in run_params for flag in param.opts if flag.startswith("--")}
    by_key["parameters"] = by_key["param"]
    by_key["command"] = next(param for param in run_params if param.name == "argv")
    folder = Path(path).parent
    if text is None:
        text, document = read_toml(path, parse_float=_float_as_text)
    else:
        document = tomllib.loads(text, parse_float=_float_as_text)
    try:
        _check_no_stray_keys(document, by_key, text, folder)
        typed = _as_flags(document, by_key)
        typed.setdefault("study", default_study_name(path))
        order = [name for name, uses in typed.items() if isinstance(uses, tuple) for _ in uses]
        return parse_run_options(typed | {"folder": str(folder.resolve())}, order, base=folder)
    except BotuiError as error:
        raise BotuiError(f"{path}: {error}") from None


def _float_as_text(typed: str) -> str:
    """A TOML float as the text that a flag would have, so that an option keeps its spelling."""
    return typed.replace("_", "")


def _check_no_stray_keys(
    document: Mapping[str, Any], by_key: Mapping[str, click.Parameter], text: str, folder: Path
) -> None:
    """Raise if an option such as `jobs` was written below a table's heading, which makes it a part of that table.

    A parameter or a metric may have the name of an option, though. So outside `[env]`, such a name passes if it is a
    target, if its pattern looks like a regular expression, or if the sweep uses it as a parameter.
    """
    for heading, value in document.items():
        if heading not in by_key or heading == "target":
            continue
        tables = [item for item in _as_list(value) if isinstance(item, dict)]
        for key, entry in (item for table in tables for item in table.items()):
            is_regex = heading == "pattern" and re.search(r"[(\\]", str(entry))
            if key.replace("_", "-") not in by_key or is_regex:
                continue
            if heading == "env" or not _is_used_as_parameter(key, document, text, folder):
                raise BotuiError(f"{key} is below [{heading}], and so a part of it; move it above the first table.")


def _is_used_as_parameter(name: str, document: Mapping[str, Any], text: str, folder: Path) -> bool:
    """Whether a sweep's `text` has a name as a placeholder or in a condition, or a template has its placeholder."""
    if re.search(rf"\{{{name}\}}|\swhen\b.*\b{name}\b", text):
        return True
    paths = (folder / _as_text("template", path) for path in _as_list(document.get("template", [])))
    return any(f"{{{name}}}" in Template.read(path).text for path in paths)


def _as_flags(document: Mapping[str, Any], by_key: Mapping[str, click.Parameter]) -> dict[str, Any]:
    """A sweep's keys as click would give the same flags: converted, and under their parameters' names."""
    typed: dict[str, Any] = {}
    for key, value in document.items():
        if not (param := by_key.get(key.replace("_", "-"))):
            raise BotuiError(f"There is no key {key!r}; {did_you_mean(key.lower(), by_key)}")
        name = str(param.name)
        if name in RESOLUTION_NAMES:
            raise BotuiError(f"{key} answers a question for one call alone; give it as {param.opts[0]} instead.")
        if name in typed:
            raise BotuiError(f"{key} is given twice, in two spellings; keep one.")
        typed[name] = _as_flag_value(key, value, param)
    return typed


def _as_flag_value(key: str, value: object, param: click.Parameter) -> object:
    """What click would give for the flag `param`, from the TOML value of its `key`."""
    if param.name == "argv":
        return tuple(_split_command(value) if isinstance(value, str) else _as_texts(key, value))
    if param.multiple:
        uses = tuple(use for item in _as_list(value) for use in _as_uses(key, item, param))
        return uses or ("",)  # an empty list clears the option, as an empty flag does
    try:
        return param.type.convert(_as_text(key, value), None, None)
    except click.BadParameter as error:
        raise BotuiError(f"{key}: {error.message}") from None


def _as_uses(key: str, value: object, param: click.Parameter) -> list[object]:
    """The uses of a repeatable flag that one TOML value stands for.

    For `TABLE_OPTIONS`, a table gives a NAME=TEXT for each entry, except that one of `start` is one use, and stays a
    dict. Any other value is one use. The caller splits a list.
    """
    if not isinstance(value, dict) or param.name not in TABLE_OPTIONS:
        return [_as_text(key, value)]
    as_text = _as_parameter_spec if param.name == "specs" else _as_text
    texts = {name: as_text(name, entry) for name, entry in value.items()}
    return [texts] if param.name == "starts" else [f"{name}={text}" for name, text in texts.items()]


def _as_parameter_spec(name: str, value: object) -> str:
    """The text after `-p name=` for an entry of `[parameters]`, which is such a text, one value or a list of options.

    Two rising numbers could be a range or two options, and are refused, unless they are consecutive integers.
    """
    if isinstance(value, dict):
        ways = 'write it as text, such as "0..1" or "a,b", and put a name that has a dot in quotes'
        raise BotuiError(f"The parameter {name} is a table; {ways}.")
    if not isinstance(value, list):
        return _as_text(name, value)
    options = _as_texts(name, value)
    match [parse_number(option) for option in options]:
        case [int(low), int(high)] if high == low + 1:
            pass
        case [int() | float() as low, int() | float() as high] if low < high:
            ways = f'write "{value[0]}..{value[1]}" or "{value[0]},{value[1]}"'
            raise BotuiError(f"{name} could be a range or two options; {ways}.")
    return write_list(options)


def _split_command(command: str) -> list[str]:
    """Split a command into words as a shell would. No shell will run it, so a pipe or the like is refused."""
    command = command.replace("\\\n", "")
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise BotuiError(f"Cannot split the command ({str(error).lower()}); write it as a list of words.") from None
    if operator := SHELL_OPERATOR.search(SHELL_QUOTED.sub("", command)):
        raise BotuiError(f'Only a shell reads the {operator[0]} in the command; write command = ["sh", "-c", "..."].')
    return words


def _as_list(value: object) -> list[object]:
    """A TOML list as it is, and any other value as a list of one."""
    return value if isinstance(value, list) else [value]


def _as_texts(key: str, value: object) -> list[str]:
    """Each item of a TOML list, or one value alone, as it would be typed in a flag."""
    return [_as_text(key, item) for item in _as_list(value)]


def _as_text(key: str, value: object) -> str:
    """A TOML text, number or boolean as it would be typed in a flag. Any other value is an error about `key`."""
    if isinstance(value, str | int) and "\0" not in str(value):
        return str(value).lower() if isinstance(value, bool) else str(value)
    kind = "a list" if isinstance(value, list) else "a table" if isinstance(value, dict) else ascii(str(value))
    raise BotuiError(f"{key} takes text in quotes or a number here, not {kind}.")
