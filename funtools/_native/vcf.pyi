from funtools.arrays import Array, Ints

def pack_genotypes(
    text: bytes, starts: Ints, alleles: Ints, people: int
) -> tuple[Array, tuple[int, int] | None]:
    """Rows in PLINK's code, and the row and person of the first fault. `starts` are where FORMAT ends."""
