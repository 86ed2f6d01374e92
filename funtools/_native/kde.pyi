from funtools.arrays import Floats, Floats32, Ints

MAX_CLASSES: int

class Mixture:
    def __init__(self, places: Floats32, options: list[tuple[int, int, float, float]], classes: int) -> None:
        """`places` is annotations x rows; `options` has cells, point masses, bandwidth and prior weight."""
    @property
    def weights(self) -> Floats32: ...
    def density(self, index: int) -> Floats:
        """Cells x classes, per cell."""
    def estimate(self, first: int, last: int) -> None:
        """Estimate the densities of these annotations from the weights."""
    def reweigh(self, edges: Ints, priors: Floats) -> tuple[Floats, float]:
        """Update the rows between `edges`. Returns each block's summed weights, and the log normaliser."""
