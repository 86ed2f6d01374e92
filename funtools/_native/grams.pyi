from funtools.arrays import Floats, Floats32

class Grams:
    """Weighted sums of the products of each two columns, in single precision."""

    def __init__(self, columns: int, sets: int) -> None: ...
    def add(self, design: Floats, weights: Floats) -> None:
        """From columns x rows and sets x rows."""

    def totals(self) -> Floats32:
        """Sets x pairs, in the order of `np.triu_indices`."""
