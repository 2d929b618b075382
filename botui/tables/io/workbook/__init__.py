"""The sheets of an xlsx or ods file, as text.

botui reads the XML itself, in one pass. It needs what quick readers leave out: whether 0.85 is shown as 85%, whether a
formula was ever calculated, which rows are hidden, and how far a sheet reaches before any memory is set aside for it.
"""

import io
import zlib
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile, ZipFile

from botui.core.errors import BotuiError
from botui.tables.io.workbook import ods
from botui.tables.io.workbook.sheet import TooLarge, Worksheet
from botui.tables.io.workbook.xlsx import XlsxReader

MAX_CELLS = 10_000_000  # in all the sheets together
MAX_UNPACKED = 300_000_000  # bytes

_BAD_ARCHIVE = (BadZipFile, zlib.error, EOFError, OSError, RuntimeError)
_BAD_CONTENT = (ParseError, ExpatError, LookupError, ValueError, OverflowError)


def is_workbook(data: bytes) -> bool:
    """Whether a file's bytes start as a zip archive does, which both xlsx and ods files are."""
    return data.startswith(b"PK\x03\x04")


def read_sheets(path: str, data: bytes) -> list[Worksheet]:
    """The sheets in a workbook's bytes. Raises a `BotuiError` if it is damaged, too large or without sheets."""
    try:
        with ZipFile(io.BytesIO(data)) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED:
                problem = f"unpacks to more than the limit of {MAX_UNPACKED // 10**6} MB; save the one sheet as CSV"
            elif sheets := _parse_archive(archive):
                return sheets
            else:
                problem = "has no sheets; save it again as xlsx, ods or CSV"
    except TooLarge:
        problem = (
            f"spans more than the limit of {MAX_CELLS:,} cells; "
            "delete stray cells far from the table, or save the one sheet as CSV"
        )
    except (*_BAD_ARCHIVE, *_BAD_CONTENT):
        problem = "is damaged, has a password or is no workbook; save it again as plain xlsx, ods or CSV"
    raise BotuiError(f"{path} {problem}.")


def _parse_archive(archive: ZipFile) -> list[Worksheet]:
    """The sheets of an opened archive, read as ods or as xlsx according to the files in it."""
    if "content.xml" in archive.namelist():
        return ods.read_sheets(archive, MAX_CELLS)
    return list(XlsxReader(archive).read_sheets(MAX_CELLS))
