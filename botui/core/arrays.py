"""The names of array types."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]
Rows: TypeAlias = NDArray[np.intp]
Column: TypeAlias = NDArray[Any]  # one parameter's values in the user's units: floats, or options as objects
Columns: TypeAlias = Mapping[str, Column]
