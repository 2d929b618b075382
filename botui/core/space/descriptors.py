"""Numbers that describe the options of a choice, such as the cone angle of each ligand.

With descriptors, the model can judge an option that was never tried by its distance from those that were.
"""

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

MAX_ROWS = 20_000
MAX_NUMBERS = 10_000_000  # rows × columns
STORED_DTYPE = np.dtype("<f4")  # little-endian 32-bit floats, as docs/reference/file-format.md specifies


class Descriptors(Struct, frozen=True, dict=True):
    """A table of numbers, with a row for each option and a column for each descriptor.

    Its options need not be those of the choice that it describes. The numbers are kept as bytes, so that the table can
    be hashed, compared and saved as fast as it can be copied.
    """

    options: tuple[Value, ...]  # the option of each row
    names: tuple[str, ...]  # the name of each column
    numbers: bytes  # row after row, as `STORED_DTYPE`, with NaN for gaps

    def __post_init__(self) -> None:
        if not 0 < len(self.numbers) == len(self.options) * len(self.names) * STORED_DTYPE.itemsize:
            raise BotuiError("The descriptors do not have one number for each option and name.")

    @classmethod
    def from_matrix(cls, options: Sequence[Value], names: Sequence[str], matrix: Array) -> "Descriptors":
        """Make a table from a matrix of options by names, with NaN for gaps.

        Columns that never vary are left out, and then rows that have no number.
        """
        _check_size(len(options), len(names))
        options = list(map(as_option, options))
        if repeated := [option for option, rows in Counter(options).items() if rows > 1]:
            raise BotuiError(f"The option {repeated[0]!r} has several rows of descriptors; keep one.")
        largest = np.finfo(STORED_DTYPE).max
        numbers = np.where(np.isfinite(matrix), np.clip(matrix, -largest, largest), np.nan).astype(STORED_DTYPE)
        varies = _varying_columns(numbers)
        if not varies.any():
            raise BotuiError("No descriptor is a number that differs between the options; give one that is.")
        numbers = numbers[:, varies]
        has_number = np.any(~np.isnan(numbers), axis=1).tolist()
        return cls(
            options=tuple(compress(options, has_number)),
            names=tuple(map(str, compress(names, varies))),
            numbers=numbers[has_number].tobytes(),
        )

    @classmethod
    def from_rows(cls, rows: Mapping[Any, Any]) -> "Descriptors":
        """Make a table from a dict for each option, as `DataFrame.to_dict("index")` gives. A non-number is a gap."""
        for option, row in rows.items():
            if not (isinstance(row, Mapping) and row):
                raise BotuiError(f"The option {option!r} has no descriptors; give it a dict, such as {{'angle': 145}}.")
        names = list({name: None for row in rows.values() for name in row})
        _check_size(len(rows), len(names))
        matrix = np.array([np.fromiter(map(_float_or_nan, map(row.get, names)), float) for row in rows.values()])
        return cls.from_matrix(list(rows), names, matrix)

    @cached_property
    def matrix(self) -> NDArray[np.float32]:
        """The numbers as an array of options by names, which is a read-only view of the bytes in single precision."""
        return np.frombuffer(self.numbers, STORED_DTYPE).reshape(len(self.options), len(self.names))

    @cached_property
    def row_by_option(self) -> dict[Value, int]:
        """The index of each option's row."""
        return {option: row for row, option in enumerate(self.options)}

    def column(self, name: str) -> dict[Value, float]:
        """One descriptor's value for each option that has it, to seven digits, so that a stored 0.1 is 0.1 again."""
        values = zip(self.options, self.matrix[:, self.names.index(name)].tolist(), strict=True)
        return {option: float(f"{value:.7g}") for option, value in values if not math.isnan(value)}

    def is_excerpt_of(self, other: "Descriptors") -> bool:
        """Whether this table is what some of the other's rows would make, and so says nothing new."""
        if not self.row_by_option.keys() <= other.row_by_option.keys():
            return False
        excerpt = other.matrix[[other.row_by_option[option] for option in self.options]]
        varies = _varying_columns(excerpt)
        return self.names == tuple(compress(other.names, varies)) and self.numbers == excerpt[:, varies].tobytes()

    def __repr__(self) -> str:
        return f"<{len(self.names):,} descriptors of {len(self.options):,} options>"


def _varying_columns(numbers: NDArray[np.float32]) -> Mask:
    """Which columns of a matrix hold at least two different numbers. NaN does not count."""
    return np.less(np.fmin.reduce(numbers, initial=np.inf), np.fmax.reduce(numbers, initial=-np.inf))


def _check_size(rows: int, columns: int) -> None:
    """Raise a BotuiError if a table of descriptors would be too large."""
    if rows > MAX_ROWS or rows * columns > MAX_NUMBERS:
        most = f"{MAX_ROWS:,} rows and {MAX_NUMBERS:,} numbers"
        raise BotuiError(f"Descriptors may have up to {most}, not {rows:,} rows of {columns:,}; leave some out.")


def _float_or_nan(cell: Any) -> float:
    """A cell as a float, or NaN. Text is parsed, since pandas reads a whole column as text if one cell is."""
    try:
        return float(cell)
    except (TypeError, ValueError, OverflowError):
        return math.nan
