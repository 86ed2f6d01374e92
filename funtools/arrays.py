"""Short names for array types."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Floats32 = NDArray[np.float32]

Columns = dict[str, Array]
"""A table: equal-length columns, in order. NaN and masked values mean "no value"."""
