from funtools.arrays import Array, Floats, Ints

RESAMPLES: int

def resampled_areas(ranked: Ints, counts: Array) -> Floats: ...
