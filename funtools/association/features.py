"""Genes, proteins or module eigengenes against each state and mark."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from funtools.arrays import Array, Bools, Columns, Floats, Ints
from funtools.association.linear import LinearModel
from funtools.association.patterns import Phenotypes, join, phenotype_columns
from funtools.errors import DataError
from funtools.feedback import note
from funtools.hmm.model import Model
from funtools.io.covariates import Covariates
from funtools.io.genes import gene_key
from funtools.io.matrix import Matrix
from funtools.parallel import thread_map
from funtools.stats import log_fdr, p_column

FDR = 0.05
MAX_TESTS = 100_000_000
_BLOCK_CELLS = 1 << 17


def rows_by_key(names: Iterable[str]) -> dict[str, list[int]]:
    rows: dict[str, list[int]] = {}
    for row, name in enumerate(names):
        rows.setdefault(gene_key(name), []).append(row)
    return rows


@dataclass(frozen=True)
class Associations:
    """Arrays are marks x features x states, and NaN where there is no test. The feature is the response."""

    model: Model
    matrix: Matrix
    marks: list[Phenotypes]
    r: Floats
    beta: Floats
    se: Floats
    log_p: Floats
    log_fdr: Floats
    """Within each mark."""
    people: Ints
    """Marks x features."""

    @cached_property
    def significant(self) -> Bools:
        return self.log_fdr < np.log(FDR)

    def table(self, max_fdr: float = 1) -> Columns:
        """`feature state mark beta se p fdr` and more, best first."""
        log_p = self.log_p.ravel()
        if max_fdr < 1:
            order = np.flatnonzero(np.exp(self.log_fdr) <= max_fdr)
            order = order[np.argsort(log_p[order], kind="stable")]
        else:
            order = stable_order(log_p)
        rows, states = np.divmod(order, self.model.states)
        marks, features = np.divmod(rows, len(self.matrix.features))
        names, flags = phenotype_columns(self.model, self.marks, marks * self.model.states + states)
        values = [self.beta, self.se, self.log_p, self.log_fdr, self.r]
        beta, se, log_p, log_fdr, r = thread_map(lambda each: each.take(order), values)
        return {
            "feature": _name_column(self.matrix.features)[features],
            **names,
            "beta": beta,
            "se": se,
            "p": p_column(log_p),
            "fdr": p_column(log_fdr),
            "r": r,
            "n": self.people.take(rows),
            "singleton": flags["singleton"],
        }


def stable_order(values: Floats) -> Ints:
    """A stable argsort, by way of the unstable one, which is several times quicker."""
    keys = np.nan_to_num(values, nan=np.inf)
    order = np.argsort(keys)
    equal = keys[order[1:]] == keys[order[:-1]]
    tied = np.flatnonzero(np.append(equal, False) | np.append(False, equal))
    order[tied] = order[tied][np.lexsort((order[tied], keys[order[tied]]))]
    return order


def _name_column(names: Sequence[str]) -> Array:
    """Fixed-width bytes are much quicker to write, unless one long name would widen millions of rows."""
    return np.array(names, object) if max(map(len, names)) > 64 else np.array([n.encode() for n in names])


def associate(model: Model, matrix: Matrix, covariates: Covariates | None = None) -> Associations:
    """A linear model of each feature on each state's emissions, per mark."""
    from threadpoolctl import threadpool_limits

    marks = join(model, matrix.individuals, matrix.source, covariates)
    shape = len(marks), len(matrix.features), model.states
    if np.prod(shape) > MAX_TESTS:
        raise DataError(f"{matrix.source} gives {np.prod(shape):,} tests, over the limit of {MAX_TESTS:,}")
    results, people = np.empty((5, *shape)), np.empty(shape[:2], np.int32)
    step = max(1, _BLOCK_CELLS // max(model.states, len(matrix.individuals)))

    def fill(task: tuple[int, LinearModel, slice]) -> None:
        number, engine, rows = task
        fit = engine.fit(matrix.values[rows, marks[number].columns])
        results[:4, number, rows] = fit.r, *fit.slope(of_x=True), fit.log_p
        people[number, rows] = fit.people[:, 0]

    with threadpool_limits(1, "blas"):
        engines = [each.linear_model() for each in marks]
        blocks = [slice(start, start + step) for start in range(0, shape[1], step)]
        list(thread_map(fill, [(n, engine, rows) for n, engine in enumerate(engines) for rows in blocks]))
    results[4] = list(thread_map(log_fdr, results[3]))
    r, beta, se, log_p, adjusted = results
    if untested := np.isnan(log_p).all(axis=(0, 2)).sum():
        note(f"{untested:,} features have no test: they do not vary, or have too few values")
    return Associations(model, matrix, marks, r, beta, se, log_p, adjusted, people)


def overlap(found: Associations, other: Columns, source: str) -> Columns:
    """Fisher's test of whether the features associated here are those of `other`, a whole result."""
    from scipy.stats import hypergeom

    numbers: dict[str, int] = {}
    codes = np.array([numbers.setdefault(name, len(numbers)) for name in other["feature"].tolist()])
    if (np.bincount(codes) % found.model.states).any():
        raise DataError(
            f"{source} lacks some of the {found.model.states} states for some features; "
            "give a result for this model, written without --max-fdr"
        )
    keys, hits = [*map(gene_key, numbers)], other["fdr"] < FDR
    theirs: dict[str, set[str]] = {keys[code]: set() for code in np.unique(codes[~np.isnan(other["fdr"])])}
    for code, state in zip(codes[hits], other["state"][hits], strict=True):
        theirs[keys[code]].add(state)
    tested, by_state = (~np.isnan(found.log_p)).sum(axis=(0, 2)), found.significant.sum(axis=0)
    pairs = [
        ({str(state + 1) for state in np.flatnonzero(by_state[rows].any(axis=0))}, theirs[key])
        for key, rows in rows_by_key(found.matrix.features).items()
        if key in theirs and tested[rows].any()
    ]
    if not pairs:
        raise DataError(f"{found.matrix.source} and {source} share no feature; name the genes alike in both")
    first, second = np.array([[bool(states) for states in pair] for pair in pairs]).T
    sizes, both = (len(pairs), first.sum(), second.sum()), (first & second).sum()
    chances = hypergeom.logpmf(np.arange(min(sizes) + 1), *sizes)
    expected = sizes[1] * sizes[2] / sizes[0]
    counts = dict(zip(("features", "associated", "associated_other"), sizes, strict=True))
    counts |= {"both": both, "same_state": sum(bool(ours & others) for ours, others in pairs)}
    counts |= {"fold": both / expected if expected else np.nan}
    log_p = min(0, np.logaddexp.reduce(chances[chances <= chances[both] + 1e-7]))
    return {name: np.array([value]) for name, value in counts.items()} | {"p": p_column([log_p])}
