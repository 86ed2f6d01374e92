from funtools.arrays import Array, Ints

def first_rows(keys: Array, wanted: Array | None = None) -> Ints:
    """For each of `wanted` (default: `keys`), the first row of `keys` that equals it, or -1."""

def sites_in(ids: Array) -> Ints:
    """chromosome << 32 | position for IDs such as `chr1:1234:A:G`, and 0 for others."""
