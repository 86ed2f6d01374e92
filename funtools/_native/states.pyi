from funtools.arrays import Array, Ints

NO_STATE: int

def code_fields(text: bytes, bounds: Array, columns: Ints) -> tuple[Array, Ints | None]:
    """Byte codes, rows x columns, and the flat index of each code's first use; None past 255 codes."""

def recode(rows: Array, columns: Ints, codes: Array) -> Array:
    """`codes[rows[:, columns]]`."""

def paint(
    offsets: Ints, edges: Array, states: Array, bin_size: int, first: int, bins: int
) -> tuple[Array, Ints]:
    """A row of states, and its bin, wherever a track changes. See `ft_paint`."""
