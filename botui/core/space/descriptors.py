"""Numbers that describe the options of a choice, such as the cone angle of each ligand."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from botui.core.arrays import Array, Mask
from botui.core.errors import BotuiError
from botui.core.space.values import Value, as_option

MAX_ROWS, MAX_NUMBERS = 20_000, 10_000_000
STORED = np.dtype("<f4")


class Descriptors(Struct, frozen=True, dict=True):
    """A table with a row for each option. Its options need not be those of the choice that it describes.

    The numbers are bytes, so that it can be hashed, compared and saved as fast as it can be copied.
    """

    options: tuple[Value, ...]
    names: tuple[str, ...]
    numbers: bytes  # row after row, as `STORED`, with NaN for gaps

    def __post_init__(self) -> None:
        if not 0 < len(self.numbers) == len(self.options) * len(self.names) * STORED.itemsize:
            raise BotuiError("The descriptors do not have one number for each option and name.")

    @classmethod
    def of(cls, options: Sequence[Value], names: Sequence[str], matrix: Array) -> "Descriptors":
        """From a matrix with NaN for gaps. Columns that never vary are left out, and then rows that have no number."""
        _check_size(len(options), len(names))
        options = list(map(as_option, options))
        if repeated := [option for option, rows in Counter(options).items() if rows > 1]:
            raise BotuiError(f"The option {repeated[0]!r} has several rows of descriptors; keep one.")
        largest = np.finfo(STORED).max
        numbers = np.where(np.isfinite(matrix), np.clip(matrix, -largest, largest), np.nan).astype(STORED)
        if not (varies := _varies(numbers)).any():
            raise BotuiError("No descriptor is a number that differs between the options; give one that is.")
        numbers = numbers[:, varies]
        has_number = np.any(~np.isnan(numbers), axis=1).tolist()
        return cls(
            tuple(compress(options, has_number)),
            tuple(map(str, compress(names, varies))),
            numbers[has_number].tobytes(),
        )

    @classmethod
    def of_rows(cls, rows: Mapping[Any, Any]) -> "Descriptors":
        """From a dict for each option, as `DataFrame.to_dict("index")` gives. Whatever is no number is a gap."""
        for option, row in rows.items():
            if not (isinstance(row, Mapping) and row):
                raise BotuiError(f"The option {option!r} has no descriptors; give it a dict, such as {{'angle': 145}}.")
        names = list({name: None for row in rows.values() for name in row})
        _check_size(len(rows), len(names))
        matrix = np.array([np.fromiter(map(_number, map(row.get, names)), float) for row in rows.values()])
        return cls.of(list(rows), names, matrix)

    @cached_property
    def matrix(self) -> NDArray[np.float32]:
        """Options by names. It is a view of the bytes, in single precision."""
        return np.frombuffer(self.numbers, STORED).reshape(len(self.options), len(self.names))

    @cached_property
    def rows(self) -> dict[Value, int]:
        return {option: row for row, option in enumerate(self.options)}

    def column(self, name: str) -> dict[Value, float]:
        """One descriptor by option, as it was written: 0.1 is not a little more than 0.1."""
        values = zip(self.options, self.matrix[:, self.names.index(name)].tolist(), strict=True)
        return {option: float(f"{value:.7g}") for option, value in values if not math.isnan(value)}

    def is_excerpt_of(self, other: "Descriptors") -> bool:
        """Whether these are just some of its rows, and so say nothing new."""
        if not self.rows.keys() <= other.rows.keys():
            return False
        excerpt = other.matrix[[other.rows[option] for option in self.options]]
        varies = _varies(excerpt)
        return self.names == tuple(compress(other.names, varies)) and self.numbers == excerpt[:, varies].tobytes()

    def __repr__(self) -> str:
        return f"<{len(self.names):,} descriptors of {len(self.options):,} options>"


def _varies(numbers: NDArray[np.float32]) -> Mask:
    return np.less(np.fmin.reduce(numbers, initial=np.inf), np.fmax.reduce(numbers, initial=-np.inf))


def _check_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS or rows * columns > MAX_NUMBERS:
        most = f"{MAX_ROWS:,} rows and {MAX_NUMBERS:,} numbers"
        raise BotuiError(f"Descriptors may have up to {most}, not {rows:,} rows of {columns:,}; leave some out.")


def _number(cell: Any) -> float:
    """pandas reads all of a column as text if one cell is, so text may well be a number."""
    try:
        return float(cell)
    except (TypeError, ValueError, OverflowError):
        return math.nan
