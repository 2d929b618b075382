"""Names for the types of numpy array that botui passes around, and the mark of a missing value in a column."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]
Rows: TypeAlias = NDArray[np.intp]  # indices into the rows of another array
Column: TypeAlias = NDArray[Any]  # one parameter's values in the user's units: floats, or options as objects
Columns: TypeAlias = Mapping[str, Column]  # many settings, as a column for each parameter

ABSENT = np.nan  # marks where a parameter does not apply. None would not do, since it may be an option


def present(column: Column) -> Mask:
    """Which entries of a column hold a value, and not `ABSENT`. Unlike `np.isnan`, this works on objects too."""
    return np.equal(column, column)
