import numpy as np

from funtools.arrays import Array, Floats32

INTERVAL: np.dtype[np.void]

def intervals(section: bytes) -> Array: ...
def bin_means(sections: list[bytes], start: int, length: int, bin_size: int, count: int) -> Floats32: ...
