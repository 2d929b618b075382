"""The names of array types, and how a column shows a gap."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]
Rows: TypeAlias = NDArray[np.intp]
Column: TypeAlias = NDArray[Any]  # one parameter's values in the user's units: floats, or options as objects
Columns: TypeAlias = Mapping[str, Column]

ABSENT = np.nan  # in a column, where a parameter does not apply. None would not do, since it may be an option


def present(column: Column) -> Mask:
    return np.equal(column, column)
