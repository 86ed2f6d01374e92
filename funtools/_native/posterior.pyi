from funtools.arrays import Floats, Floats32

def lookup_nodes() -> Floats32:
    """The arguments at which `lookup` needs its function tabulated. Some are infinite or NaN."""

def lookup(table: Floats32, scale: float, values: Floats32, out: Floats32) -> None: ...
def evidence_table(log_density: Floats) -> Floats32:
    """Cells x classes, laid out for `posteriors`."""

def posteriors(
    places: Floats32,
    tables: list[Floats32],
    log_prior: Floats32,
    members: Floats32,
    rounding: float = 0,
    with_total: bool = False,
) -> tuple[Floats32, float]:
    """Sums of class posteriors (outputs x rows), and if asked the summed log normalisers."""

def fit_proportions(
    likelihood: Floats32, alpha: Floats, start: Floats, tolerance: float, most_rounds: int
) -> Floats: ...
def dirichlet_terms(a: Floats, alpha: Floats) -> tuple[Floats, float]:
    """E[log pi] under Dirichlet(a), row by row, and the rows' summed divergence from Dirichlet(alpha)."""
