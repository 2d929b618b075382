"""Writing one setting as a file that another program reads: JSON, TOML, YAML, or variables for a shell.

Every format has one parameter a line. That makes it easy to see whether an existing file holds anything else.
"""

import json
import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from botui.core.errors import BotuiError
from botui.core.space.parameters import Parameter
from botui.core.space.settings import Params, Space
from botui.core.space.values import Value
from botui.tables.io.files import replace_file

YAML_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")  # JSON allows these in text; YAML does not
YAML_KEYWORDS = re.compile("(?i)y|n|yes|no|on|off|true|false|null")  # without quotes, these are no text to YAML 1.1


class SettingsFormat(NamedTuple):
    """How one kind of file spells a setting."""

    line_start: Callable[[str], str]  # from a parameter's name, its line up to the value
    value: Callable[[Parameter, Value], str]
    separator: str = "\n"  # between two lines
    opening: str = ""  # before the first line
    closing: str = "\n"  # after the last line


FORMATS = {  # by the end of the file's name
    ".json": SettingsFormat(
        line_start=lambda name: f"  {_literal(name)}: ",
        value=lambda _, value: _literal(value),
        separator=",\n",
        opening="{\n",
        closing="\n}\n",
    ),
    ".yaml": SettingsFormat(line_start=lambda name: f"{_key(name)}: ", value=lambda _, value: _literal(value)),
    ".toml": SettingsFormat(line_start=lambda name: f"{_key(name)} = ", value=lambda _, value: _toml_literal(value)),
    ".env": SettingsFormat(
        line_start=lambda name: f"{_variable_name(name)}=",
        value=lambda parameter, value: shlex.quote(parameter.format_value(value)),
    ),
}
FORMATS[".yml"] = FORMATS[".yaml"]


def write_settings(path: Path, space: Space, params: Params) -> None:
    """Write a setting in the format that the file's name asks for.

    A file that exists is replaced only if it holds nothing but values of these parameters.
    """
    # `Path.suffix` would not do, since a file that is called just .env has none.
    file_format = next((FORMATS[ending] for ending in FORMATS if path.name.lower().endswith(ending)), None)
    if not file_format:
        raise BotuiError(f"Cannot write {path}; give -o a name that ends in .json, .toml, .yaml or .env.")
    starts = {name: file_format.line_start(name) for name in space}
    if len(set(starts.values())) < len(starts):
        raise BotuiError(f"Two parameters would have the same name in {path}; write a .json file instead.")
    lines = [starts[name] + file_format.value(space[name], value) for name, value in params.items()]
    text = file_format.opening + file_format.separator.join(lines) + file_format.closing
    try:
        old_lines = path.read_text("utf-8", "replace").splitlines() if path.exists() else []
        lost_lines = set(old_lines) - set(text.splitlines())
        if any(line and not line.startswith(tuple(starts.values())) for line in lost_lines):
            raise BotuiError(f"{path} holds more than these settings; delete it, or give -o another name.")
        replace_file(path, text.encode())
    except OSError as error:
        raise BotuiError(f"Cannot write {path} ({error.strerror or error}); give -o another name.") from None


def _literal(value: Value) -> str:
    """A value as JSON, in a spelling that TOML and YAML read alike. To YAML 1.1, 1e-05 is text and 1.0e-05 a number."""
    if isinstance(value, tuple):
        return f"[{', '.join(map(_literal, value))}]"
    text = json.dumps(value, ensure_ascii=False)
    if isinstance(value, float):
        return re.sub(r"^(-?\d+)e", r"\1.0e", text)
    return YAML_UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _toml_literal(value: Value) -> str:
    """A value as TOML. Raises if it is or holds None, which TOML cannot spell."""
    if _has_none(value):
        raise BotuiError(
            "One of the settings is None, for which TOML has no word; write a .json or .yaml file instead."
        )
    return _literal(value)


def _has_none(value: Value) -> bool:
    """Whether a value is None, or a tuple with None at any depth."""
    return any(map(_has_none, value)) if isinstance(value, tuple) else value is None


def _key(name: str) -> str:
    """A parameter's name as a key of YAML or TOML, in quotes unless both would read it bare."""
    is_plain = re.fullmatch("[A-Za-z_][A-Za-z0-9_-]*", name) and not YAML_KEYWORDS.fullmatch(name)
    return name if is_plain else _literal(name)


def _variable_name(name: str) -> str:
    """A parameter's name as a shell's variable, with _ for each other character and before a leading digit."""
    return re.sub(r"[^A-Za-z0-9_]|^(?=\d)", "_", name)
