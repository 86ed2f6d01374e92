from funtools.arrays import Array, Bools, Floats, Ints

TILE: int

def permute(
    null_profiles: Array,
    own_profiles: Array,
    pool: Ints,
    sizes: Ints,
    own: Ints,
    permutations: int,
    seed: int,
) -> Ints:
    """How many permutations reach the observed sums, and how many stay within them. See `ft_csp_permute`."""

def select(
    log_likelihoods: Floats,
    log_shares: Floats,
    b: float,
    temperatures: Floats,
    seed: int,
    patterns: Array,
    enriched: Bools,
) -> tuple[Array, Bools]:
    """Patterns and groups at a maximum of (5), from this start. See `ft_csp_select`."""
