"""Values as CSV, and the one way in which a user's file is ever changed."""

import csv
import io
import os
import secrets
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from botui.core.errors import BotuiError
from botui.core.parameters import Parameter
from botui.core.space import Params, Space
from botui.core.values import Value
from botui.tables.cells import guard
from botui.tables.read import Dialect


def written(parameter: Parameter, value: Value) -> str:
    """A value as a cell. Text gets a leading ' where it would pass for a formula, a gap or another option."""
    text = parameter.spell(value)
    if not isinstance(value, str):
        return text
    taken = {"", *(parameter.spell(option) for option in parameter.options if not isinstance(option, str))}
    return "'" + text if text.lstrip("'") in taken else guard(text)


def as_cells(space: Space, params: Params) -> list[str]:
    """A cell for each parameter, which is empty if that does not apply."""
    return [written(parameter, params[name]) if name in params else "" for name, parameter in space.items()]


def as_csv(rows: Iterable[Sequence[str]], separator: str = ",", newline: str = "\n") -> str:
    def line(cells: Sequence[str]) -> str:
        out = io.StringIO()
        csv.writer(out, delimiter=separator).writerow(cells)  # it quotes only the line ends that it writes: both
        return out.getvalue().removesuffix("\r\n") + newline

    return "".join(map(line, rows))


def append(path: str, dialect: Dialect, rows: Sequence[Sequence[str]]) -> None:
    """Add rows to a text file as it writes them, or leave it untouched."""
    text = dialect.newline * (not dialect.terminated) + as_csv(rows, dialect.separator, dialect.newline)
    try:
        added = text.encode(dialect.encoding)
        replace_file(Path(path), dialect.data + added, dialect.data)
    except UnicodeEncodeError as error:
        problem = f"its encoding has no {text[error.start]!r}"
        raise BotuiError(f"Cannot add to {path}, since {problem}; save it as CSV UTF-8 first.") from None
    except OSError as error:
        raise BotuiError(f"Cannot add to {path} ({error.strerror or error}); leave out --append.") from None


def replace_file(path: Path, data: bytes, expected: bytes | None = None) -> None:
    """All of the new bytes or none, whenever the power fails. With `expected`, only if the file still holds that."""
    path = path.resolve()  # a link stays a link
    if path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
        raise PermissionError("it is read-only")
    draft = path.with_name(f".botui-{secrets.token_hex(4)}")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
                with suppress(OSError, AttributeError):  # only some may give a file away, and only on POSIX
                    os.chown(draft, -1, path.stat().st_gid)
                    os.chown(draft, path.stat().st_uid, -1)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if expected is not None and path.read_bytes() != expected:
            raise BotuiError(f"{path.name} changed while botui was working, so nothing was added; try again.")
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()
