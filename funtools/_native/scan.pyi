from funtools.arrays import Array, Floats32

PAD: int

def centre(packed: Array, people: int, maf: float, most_missing: int) -> tuple[Array, Floats32]:
    """The variants above `maf` (`row`, `copies` of A1, `missing`), and their centred calls, 0 if missing."""

def screen(
    packed: Array, maf: float, weights: Floats32, terms: int, least_r2: Floats32, step: int
) -> tuple[int, Array]:
    """The number of variants tested, and the rows that may reach `least_r2[missing calls]`. See scan.h."""
