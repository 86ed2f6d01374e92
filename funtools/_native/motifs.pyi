import numpy as np

from funtools.arrays import Array, Ints

KEY: int
KEY_LOW: int
FLANK: int
MOST_PAIRS: int
LONGEST: int
LANES: int
REFUSED: int
MATRIX: np.dtype[np.void]

def scan(
    matrices: Array, penalties: Array, tables: Array, high: Array, low: Array, sequence: Array
) -> Ints: ...
