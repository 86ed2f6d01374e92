from funtools.arrays import Array, Floats, Floats32

LEVELS: int

def row_width(states: int) -> int: ...
def scratch_size(steps: int, words: int, width: int) -> int: ...

class Kernel:
    def __init__(
        self,
        forward: Floats32,
        backward: Floats32,
        log_scales: Floats,
        weights: Floats32,
        bases: Floats32,
        transitions: Floats,
        exact_weights: Floats,
        base: Floats,
    ) -> None: ...
    def fast(
        self,
        rows: Array,
        levels: Array,
        first: bool,
        entering: Floats,
        scratch: Floats32,
        pairs: Floats32 | None = None,
        calls: Floats | None = None,
        posteriors: Floats32 | None = None,
    ) -> tuple[bool, float, Floats]: ...
    def exact(
        self,
        rows: Array,
        first: bool,
        entering: Floats,
        moves: Floats | None = None,
        calls: Floats | None = None,
        posteriors: Floats32 | None = None,
    ) -> tuple[float, Floats]: ...
