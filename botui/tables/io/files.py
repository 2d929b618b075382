"""Reading a user's file as bytes or text, and replacing it safely.

botui changes a user's table, settings file or output only through `replace_file`.
"""

import codecs
import locale
import math
import os
import re
import secrets
import shutil
import tomllib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from botui.core.errors import BotuiError
from botui.tables.io.cells import clean, quote

MAX_BYTES = 100_000_000  # in one file
UNICODE_ENCODINGS = ["utf-16", "utf-8"]
WESTERN_CODE_PAGE = "cp1252"  # the commonest code page, and the last to be tried

# No Western word has only accented letters, but that is what Windows-1252 makes of other alphabets.
_ALL_ACCENTED_WORD = re.compile(r"\b[À-ÖØ-öø-ÿ]{3,}\b")


def read_bytes(path: str) -> bytes:
    """A file's bytes. Raises a `BotuiError` that names the cause if the file is unreadable or too large."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        may_be_locked = os.name == "nt" and isinstance(error, PermissionError) and Path(path).is_file()
        advice = "; if it is open in another program, close it first" if may_be_locked else ""
        raise BotuiError(f"Cannot read {path}: {error.strerror or error}{advice}.") from None
    if len(data) > MAX_BYTES:
        raise BotuiError(f"{path} passes the limit of {MAX_BYTES // 10**6} MB; keep only the rows that matter.")
    return data


def is_same_file(one: str, other: str) -> bool:
    """Whether two paths lead to one file that exists."""
    try:
        return Path(one).samefile(other)
    except OSError:
        return False


def read_text(path: str) -> str:
    """A file's text, in whichever encoding `decode` finds."""
    data = read_bytes(path)
    try:
        return decode(path, data)[0]
    except BotuiError:
        raise BotuiError(f"{path} is not text; save it as UTF-8.") from None


def read_toml(path: str, parse_float: Callable[[str], object] = float) -> tuple[str, dict[str, Any]]:
    """The text and the document of a user's TOML file: a sweep, or a table's settings."""
    text = re.sub(r"\r\n?", "\n", read_text(path))
    try:
        return text, tomllib.loads(text, parse_float=parse_float)
    except (ValueError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else text.rstrip().rpartition("\n")[2]
        rule = "give each key once, as key = \"text\" in straight quotes, or 'text' if it has a backslash"
        raise BotuiError(f"{path}: {error}, in {line.strip()[:80]!r}; {rule}.") from None


def decode(path: str, data: bytes, encoding: str | None = None) -> tuple[str, str]:
    """The text in a file's bytes, and the encoding in which more text can be appended to them.

    Unicode is tried first: other text hardly ever passes for it, while any bytes pass for a code page. Then comes
    `encoding`, or else the code page in which this machine's spreadsheets save, and the commonest one. If none fits, it
    raises a BotuiError that names `path`.
    """
    order = UNICODE_ENCODINGS + ([_codec_name(encoding)] if encoding else [_machine_encoding(), WESTERN_CODE_PAGE])
    # The library's own ranking takes Cs₂CO₃ for noise, and cannot tell code pages apart by the few words of a table.
    matches = from_bytes(data, cp_isolation=order, threshold=math.inf, preemptive_behaviour=False)
    readings = {_codec_name(name): str(match) for match in matches for name in match.could_be_from_charset}
    for name in order:
        if name in readings and readings[name].count("\0") <= len(data) / 4:
            byte_order = "-be" if data.startswith(codecs.BOM_UTF16_BE) else "-le"
            return readings[name], name + byte_order if name == "utf-16" else name
    raise BotuiError(
        f"{path} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}; "
        "save it as CSV UTF-8 or as xlsx, or give suggest its code page with --encoding, such as cp1251 or cp932."
    )


def check_guessed_encoding(path: str, text: str, encoding: str) -> list[str]:
    """A remark for the user if Windows-1252 was only a guess. Raises if the guess is plainly wrong."""
    if encoding != WESTERN_CODE_PAGE:
        return []
    if garbled := _ALL_ACCENTED_WORD.search(text):
        raise BotuiError(
            f"{path} has {quote(garbled[0])} if it is read as Windows-1252; "
            "name its code page with --encoding, such as cp1251 for Cyrillic, or save it as CSV UTF-8."
        )
    words = dict.fromkeys(word for word in re.split(r"[ ,;\"\t\r\n]", text[:100_000]) if not word.isascii())
    if not words or _machine_encoding() == WESTERN_CODE_PAGE:
        return []
    examples = ", ".join(quote(clean(word)) for word in list(words)[:3])
    return [f"Read {path} as Windows-1252, with {examples}; if that is garbled, name its code page with --encoding."]


def _machine_encoding() -> str:
    """The encoding of this machine's locale, under Python's standard name for it."""
    return codecs.lookup(locale.getencoding()).name


def _codec_name(name: str) -> str:
    """Python's standard name for a text encoding. Raises if there is no such encoding."""
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise BotuiError(f"There is no encoding {quote(name)}; give one such as cp1250, cp1251 or cp932.") from None
    return codecs.lookup(name).name


def check_writable(path: Path) -> None:
    """Raise a `BotuiError` if the file is open in another program, or an `OSError` if it cannot be written.

    A spreadsheet that has the file open would undo a change with its next save.
    """
    for file in path, Path(os.path.realpath(path)):
        for lock in f"~${file.name}", f".~lock.{file.name}#":  # Excel's and LibreOffice's
            if os.path.lexists(file.parent / lock):
                raise BotuiError(f"{path} is open in a spreadsheet. Close it first, or if it is closed, delete {lock}.")
    if not path.parent.is_dir():
        raise FileNotFoundError("there is no such folder")
    if path.is_file():
        if not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
            raise PermissionError("it is read-only")
        try:
            path.open("r+b").close()
        except PermissionError:  # a lock of Windows
            raise _in_use_error(path) from None


def replace_file(path: Path, data: bytes, expected: bytes | None = None) -> None:
    """Replace a file atomically, so that it has all of the new bytes or none, whenever the power fails.

    With `expected`, raise instead if the file no longer holds those bytes.
    """
    check_writable(path)
    path = path.resolve()  # a link stays a link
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
        try:
            draft.replace(path)
        except PermissionError:
            if os.name == "nt":  # which replaces no file that is open, even for reading
                raise _in_use_error(path) from None
            raise
    finally:
        with suppress(OSError):
            draft.unlink()


def _in_use_error(path: Path) -> BotuiError:
    """The error for a file that Windows has locked because it is open."""
    return BotuiError(f"{path} is open in another program. Close it first.")
