"""Settings as a file that another program reads: JSON, TOML, YAML, or variables for a shell."""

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

UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")  # JSON allows them in text, but YAML does not
YAML_WORDS = re.compile("(?i)y|n|yes|no|on|off|true|false|null")  # which are no text to YAML 1.1


class Format(NamedTuple):
    """One setting a line."""

    start: Callable[[str], str]  # a line up to its value, from the parameter's name
    value: Callable[[Parameter, Value], str]
    separator: str = "\n"
    frame: tuple[str, str] = ("", "\n")


def write(path: Path, space: Space, params: Params) -> None:
    """A file that is there already is replaced only if it holds nothing but settings of these parameters."""
    if not (form := FORMATS.get(path.name.rpartition(".")[2].lower() if "." in path.name else "")):
        raise BotuiError(f"Cannot write {path}; give -o a name that ends in .json, .toml, .yaml or .env.")
    starts = {name: form.start(name) for name in space}
    if len(set(starts.values())) < len(starts):
        raise BotuiError(f"Two parameters would have the same name in {path}; write a .json file instead.")
    lines = [starts[name] + form.value(space[name], value) for name, value in params.items()]
    text = form.separator.join(lines).join(form.frame)
    try:
        old = path.read_text("utf-8", "replace").splitlines() if path.exists() else []
        if any(line and not line.startswith(tuple(starts.values())) for line in {*old} - {*text.splitlines()}):
            raise BotuiError(f"{path} holds more than these settings; delete it, or give -o another name.")
        replace_file(path, text.encode())
    except OSError as error:
        raise BotuiError(f"Cannot write {path} ({error.strerror or error}); give -o another name.") from None


def _literal(value: Value) -> str:
    """As JSON, in a spelling that TOML and YAML read alike. To YAML 1.1, 1e-05 is text and 1.0e-05 a number."""
    if isinstance(value, tuple):
        return f"[{', '.join(map(_literal, value))}]"
    text = json.dumps(value, ensure_ascii=False)
    if isinstance(value, float):
        return re.sub(r"^(-?\d+)e", r"\1.0e", text)
    return UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _key(name: str) -> str:
    is_plain = re.fullmatch("[A-Za-z_][A-Za-z0-9_-]*", name) and not YAML_WORDS.fullmatch(name)
    return name if is_plain else _literal(name)


def _toml_value(_: Parameter, value: Value) -> str:
    if _has_none(value):
        raise BotuiError(
            "One of the settings is None, for which TOML has no word; write a .json or .yaml file instead."
        )
    return _literal(value)


def _has_none(value: Value) -> bool:
    return any(map(_has_none, value)) if isinstance(value, tuple) else value is None


def _variable(name: str) -> str:
    """A name that a shell takes: any other character becomes an underscore."""
    return re.sub(r"[^A-Za-z0-9_]|^(?=\d)", "_", name)


JSON = Format(lambda name: f"  {_literal(name)}: ", lambda _, value: _literal(value), ",\n", ("{\n", "\n}\n"))
YAML = Format(lambda name: f"{_key(name)}: ", lambda _, value: _literal(value))
TOML = Format(lambda name: f"{_key(name)} = ", _toml_value)
ENV = Format(lambda name: f"{_variable(name)}=", lambda parameter, value: shlex.quote(parameter.spell(value)))
FORMATS = {"json": JSON, "yaml": YAML, "yml": YAML, "toml": TOML, "env": ENV}
