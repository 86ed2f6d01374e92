from funtools.arrays import Array, Floats, Floats32, Ints

MAX_EPIGENOMES: int
MAX_GROUPS: int
MAX_PATTERNS: int

class Rows:
    """Positions x epigenomes, as contiguous bytes that no one changes meanwhile."""

    def __init__(self, rows: Array) -> None: ...
    def count_states(self, weights: Ints) -> Ints: ...
    def z_scores(self, states: int, masks: Array) -> Floats32: ...

class Terms:
    """Equation (2)'s terms for each count of each state and each group size, `scale` units to the nat."""

    scale: float
    def __init__(self, by_state: Floats, by_size: Floats, scale: float) -> None: ...
    def regroup(self, rows: Rows, weights: Ints, members: Ints, noise: Floats, groups: Array) -> int:
        """Sweep one pattern's `groups` in place, and return the number of moves. See `ft_csp_regroup`."""

class Patterns:
    def __init__(self, terms: Terms, groups: Array) -> None: ...
    def score(self, rows: Rows) -> Floats:
        """Equation (2) in nats: rows x patterns."""

    def choose(
        self, rows: Rows, log_weights: Floats, coldness: Floats32 | None = None, draws: Floats32 | None = None
    ) -> tuple[Array, Array]:
        """Each row's pattern, and its score in the units of the terms. See `ft_csp_choose`."""
