"""Cases against controls: Mann-Whitney with a permutation correction, and logistic regression."""

import numpy as np

from funtools.arrays import Bools, Columns, Floats, Ints, stack_rows
from funtools.association.linear import LinearModel
from funtools.association.patterns import Phenotypes, join, phenotype_columns
from funtools.association.ranks import centred_ranks, mann_whitney_log_p, mann_whitney_z
from funtools.errors import DataError
from funtools.feedback import note
from funtools.hmm.model import Model
from funtools.io.covariates import Covariates
from funtools.io.status import Status
from funtools.parallel import thread_map
from funtools.stats import normal_log_p, p_column

_PERMUTATIONS_AT_ONCE = 1000
_NEWTON_ROUNDS, _SETTLED, _LARGEST_VARIANCE = 50, 1e-8, 1e8
_MOST_SHOWN = 6
_NO_FIT = np.nan, np.nan


def compare_cases(
    model: Model,
    status: Status,
    covariates: Covariates | None = None,
    permutations: int = 10_000,
    seed: int = 0,
) -> dict[str, Columns]:
    """The tests and logistic fits, best first, as `associations`; and the first few's `emissions`."""
    from threadpoolctl import threadpool_limits

    marks = join(model, status.individuals, status.source, covariates)
    for each in marks:
        if len(set(status.cases[each.columns])) < 2:
            raise DataError(f"the individuals with {each.mark} have one status in {status.source}; give both")
    ranks = [centred_ranks(each.values) for each in marks]
    with threadpool_limits(1, "blas"):
        parts = list(thread_map(lambda n: _test(marks[n], ranks[n], status.cases), range(len(marks))))
        null = np.sort(_largest_z(marks, ranks, status.cases, permutations, seed))
    found = stack_rows(parts)
    tested, fitted = ~np.isnan(found["z"]), ~np.isnan(found["beta"])
    reached = permutations - null.searchsorted(found["z"] * (1 - 1e-12))
    logistic_log_p = normal_log_p(found["beta"] / found["se"], two_sided=True)
    if separated := (tested & ~fitted).sum():
        note(f"{separated} logistic fits are NA: with the covariates, the emissions have no finite estimate")
    order = np.argsort(found["log_p"], kind="stable")
    names, flags = phenotype_columns(model, marks, order)
    associations = {
        **names,
        "u": found["u"][order],
        "p": p_column(found["log_p"][order]),
        "p_adjusted": np.where(tested, (1 + reached) / (1 + permutations), np.nan)[order],
        **{name: found[name][order] for name in ("beta", "se")},
        "logistic_p": p_column(logistic_log_p[order]),
        "logistic_p_adjusted": p_column((logistic_log_p + np.log(max(1, tested.sum()))).clip(max=0)[order]),
        **{name: found[name][order] for name in ("auroc", "cases", "controls")},
        "singleton": flags["singleton"],
    }
    shown = order[: int(np.clip(tested.sum(), 1, _MOST_SHOWN))]
    return {"associations": associations, "emissions": _emissions(marks, status.cases, shown)}


def _emissions(marks: list[Phenotypes], everyone: Bools, tests: Ints) -> Columns:
    """What these tests compared. Rows are in order of emission, so that none points to an individual."""
    parts = []
    for number, state in zip(*np.divmod(tests, len(marks[0].values)), strict=True):
        each = marks[number]
        order = np.lexsort([everyone[each.columns], each.values[state]])
        labels = np.full(len(order), state + 1), np.full(len(order), each.mark.encode())
        parts.append([*labels, everyone[each.columns][order].astype(np.int8), each.values[state, order]])
    columns = map(np.concatenate, zip(*parts, strict=True))
    return dict(zip(("state", "mark", "case", "emission"), columns, strict=True))


def _test(mark: Phenotypes, ranks: Floats, everyone: Bools) -> Columns:
    cases = everyone[mark.columns]
    sizes = {"cases": cases.sum(), "controls": (~cases).sum()}
    pairs = sizes["cases"] * sizes["controls"]
    u = ranks @ cases + pairs / 2
    beta, se = logistic(mark.values, cases, mark.covariates)
    return {
        "u": u,
        "auroc": u / pairs,
        "beta": beta,
        "se": se,
        "z": mann_whitney_z(ranks, cases[:, None])[:, 0],
        "log_p": mann_whitney_log_p(mark.values, cases),
        **{name: np.full(len(u), size) for name, size in sizes.items()},
    }


def _largest_z(marks: list[Phenotypes], ranks: list[Floats], cases: Bools, count: int, seed: int) -> Floats:
    """For each shuffle of the labels, the strongest statistic of any state and mark."""
    ids = {track.sample.casefold(): i for m in marks for track, i in zip(m.tracks, m.columns, strict=True)}
    columns = [ids[name] for name in sorted(ids)]

    def largest(start: int) -> Floats:
        size, rng = min(_PERMUTATIONS_AT_ONCE, count - start), np.random.default_rng([seed, start])
        labels = np.zeros((len(cases), size))
        labels[columns] = rng.permuted(np.tile(cases[columns], (size, 1)), axis=1).T
        z = [mann_whitney_z(own, labels[each.columns]) for each, own in zip(marks, ranks, strict=True)]
        return np.fmax.reduce(np.vstack(z), axis=0, initial=0)

    return np.concatenate(list(thread_map(largest, range(0, count, _PERMUTATIONS_AT_ONCE))))


def logistic(rows: Floats, cases: Bools, covariates: Floats) -> tuple[Floats, Floats]:
    """Each row's log odds ratio and its standard error, by Newton's method. NaN where there is none."""
    adjusted = LinearModel(rows, covariates)
    beta, se = np.full((2, len(rows)), np.nan)
    for row in np.flatnonzero(~np.isnan(adjusted.squares)):
        scale = np.sqrt(adjusted.squares[row])
        design = np.column_stack([adjusted.residuals[row] / scale, adjusted.basis])
        beta[row], se[row] = np.divide(_first_coefficient(design, cases), scale)
    return beta, se


def _first_coefficient(design: Floats, cases: Bools) -> tuple[float, float]:
    """It can settle while a covariate runs away, as that of a batch with no controls does."""
    signs, coefficients = np.where(cases, 1, -1), np.zeros(design.shape[1])
    losses = np.full(len(cases), np.log(2))
    for _ in range(_NEWTON_ROUNDS):
        errors = -np.expm1(-losses)
        information = design.T * (errors * np.exp(-losses)) @ design
        covariance = np.linalg.inv(information + 1e-14 * np.eye(len(information)))
        gradient = (signs * errors) @ design
        step = covariance @ gradient
        if gradient @ step < _SETTLED and abs(step[0]) < _SETTLED * max(1, abs(coefficients[0])):
            # A variance this large comes from individuals whom the other terms already fit perfectly.
            informed = covariance[0, 0] < _LARGEST_VARIANCE
            return (coefficients[0] + step[0], np.sqrt(covariance[0, 0])) if informed else _NO_FIT
        while (
            trial := np.logaddexp(0, -signs * (design @ (coefficients + step)))
        ).sum() > losses.sum() + 1e-9:
            step /= 2
        coefficients, losses = coefficients + step, trial
    return _NO_FIT
