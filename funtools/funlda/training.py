"""Training a model on rows of annotations."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from funtools._native import kde
from funtools.arrays import Floats
from funtools.checkpoint import Checkpoint
from funtools.errors import DataError, UsageError
from funtools.feedback import note, progress
from funtools.funlda.density import Density, Estimator, choose_estimator
from funtools.funlda.fitting import Fit, Problem
from funtools.funlda.labels import label_classes, profile_classes
from funtools.funlda.model import QUANTILE_TAILS, Annotation, Model, evidence_of
from funtools.funlda.rows import Rows
from funtools.funlda.starts import cluster, views
from funtools.funlda.variational import Evidence
from funtools.io.files import StrPath
from funtools.marks import is_histone
from funtools.parallel import thread_map

MAX_CLASSES = kde.MAX_CLASSES
MAX_ANNOTATIONS = 1000
MOST_ROUNDS = 500
HELD_OUT_SHARE = 0.2
_PILOT_ROWS = 20_000
# Real data has many optima within 0.02 nats a row of one another, which tell nothing about function.
_CLEARLY_BETTER = 0.03


@dataclass(frozen=True)
class _Settings:
    estimators: Sequence[Estimator]
    learn_alpha: bool
    most_rounds: int
    seed: int

    def problem(self, rows: Rows, classes: int) -> Problem:
        places = [
            each.axis.locate(column) for each, column in zip(self.estimators, rows.values.T, strict=True)
        ]
        return Problem(np.array(places), rows.codes, self.estimators, classes, self.learn_alpha)


def train(
    rows: Rows,
    classes: int | Sequence[int] = 9,
    *,
    density: Density = "robust",
    estimate_alpha: bool = False,
    active: Collection[int] | None = None,
    most_rounds: int = MOST_ROUNDS,
    seed: int = 0,
    checkpoint: StrPath | None = None,
) -> Model:
    """Fit FUN-LDA. Of several class counts, the one with the lowest held-out perplexity is kept.

    The file `checkpoint` keeps the counts compared so far, and is resumed from; the caller removes it.
    """
    counts = sorted(set(np.ravel(classes).tolist()))
    rows = _usable(rows, counts, active)
    estimators = list(thread_map(lambda column: choose_estimator(column, density), rows.values.T))
    settings = _Settings(estimators, estimate_alpha, most_rounds, seed)
    if estimate_alpha and len(list(rows.by_tissue())) < 2:
        raise DataError(f"{rows.source} has one tissue, and alpha is estimated across tissues; give several")
    inputs = [rows.values, rows.codes, density, estimate_alpha, most_rounds, seed]
    with Checkpoint(checkpoint, inputs) as saved:
        perplexity = _compare(rows, counts, settings, saved) if len(counts) > 1 else {}
        model = _fit_model(rows, min(counts, key=lambda count: perplexity.get(count, 0)), settings)
    model = replace(model, facts={"density": density, **model.facts}, perplexity=perplexity)
    return model if active is None else model.with_active(active)


def _usable(rows: Rows, counts: Sequence[int], active: Collection[int] | None) -> Rows:
    """The rows with any value, by tissue and then by a hash, so that their order cannot matter."""
    if not 2 <= counts[0] <= counts[-1] <= MAX_CLASSES:
        raise UsageError(f"a model has 2 to {MAX_CLASSES} classes")
    if active is not None and (len(counts) > 1 or not 1 <= min(active) <= max(active) <= counts[0]):
        raise UsageError("--active needs one class count, and numbers from 1 up to it")
    if not 0 < len(rows.annotations) <= MAX_ANNOTATIONS:
        raise DataError(
            f"{rows.source} has {len(rows.annotations):,} annotations; give 1 to {MAX_ANNOTATIONS:,}"
        )
    known = ~np.isnan(rows.values)
    for name in np.array(rows.annotations)[~known.any(axis=0)][:1]:
        raise DataError(f"{rows.source}: {name} has no values; leave it out")
    kept = np.flatnonzero(known.any(axis=1))
    if len(kept) < len(rows):
        note(f"left out {len(rows) - len(kept):,} rows that have no value")
    if len(kept) < 2 * counts[-1]:
        raise DataError(f"{rows.source} has {len(kept)} rows, too few for {counts[-1]} classes; give more")
    if (np.nanmin(rows.values, axis=0) == np.nanmax(rows.values, axis=0)).all():
        raise DataError(f"{rows.source}: every row has the same values, so there are no classes to find")
    blend = np.einsum(
        "ra,a->r", np.nan_to_num(rows.values[kept], nan=np.pi), np.sqrt(2.0 + np.arange(known.shape[1]))
    )
    return rows[kept[np.lexsort((np.sin(1e6 * blend), rows.codes[kept]))]]


def _fit(rows: Rows, classes: int, settings: _Settings) -> Fit:
    """Compare the starts on a pilot sample, then go on from the best with all rows."""
    rng = np.random.default_rng(settings.seed)
    pilot = rows[np.sort(rng.permutation(len(rows))[:_PILOT_ROWS])]
    problem = settings.problem(pilot, classes)

    def run_from(points: Floats) -> Fit:
        return Fit(problem, np.eye(classes, dtype=np.float32)[cluster(points, classes)]).run(
            settings.most_rounds
        )

    best, *others = thread_map(run_from, views(pilot.values, [each.axis for each in settings.estimators]))
    for fit in others:
        if fit.bounds[-1] > best.bounds[-1] + _CLEARLY_BETTER:
            best = fit
    if len(pilot) == len(rows):
        return best
    problem = settings.problem(rows, classes)
    evidence = Evidence(problem.places, [each.table for each in _annotations(best, pilot)])
    return Fit(problem, evidence.posteriors(np.log(best.a.sum(axis=0))).T).run(settings.most_rounds)


def _annotations(fit: Fit, rows: Rows) -> list[Annotation]:
    fit.estimate_densities()
    annotations = []
    for index, (name, column) in enumerate(zip(rows.annotations, rows.values.T, strict=True)):
        axis, column = fit.problem.estimators[index].axis, column[~np.isnan(column)]
        log_density = np.log(_fill_gaps(fit.mixture.density(index)) / axis.widths()[:, None])
        nonzero = np.sort(column[column != 0])
        quantiles = (
            np.interp(1 - QUANTILE_TAILS, np.linspace(0, 1, len(nonzero)), nonzero)
            if len(nonzero)
            else 0 * QUANTILE_TAILS
        )
        valley = rows.valley.get(name, is_histone(name))
        annotations.append(
            Annotation(name, valley, axis, log_density, 1 - len(nonzero) / max(1, len(column)), quantiles)
        )
    return annotations


def _fill_gaps(density: Floats) -> Floats:
    """Far from every row the paper's kernels all underflow. Exactly, the nearest row's class would win."""
    reached = np.flatnonzero(density.max(axis=1) > 1e-150)
    if len(reached):
        density = density[
            reached[np.rint(np.interp(range(len(density)), reached, range(len(reached)))).astype(int)]
        ]
    return density.clip(1e-200)


def _fit_model(rows: Rows, classes: int, settings: _Settings) -> Model:
    fit = _fit(rows, classes, settings)
    if not fit.settled:
        note(f"the bound for {classes} classes was still moving after {len(fit.bounds)} rounds")
    profiles = profile_classes(rows.values, rows.annotations, fit.mixture.weights)
    order = np.lexsort((profiles.means.sum(axis=1), profiles.activity))
    profiles = profiles.reordered(order)
    tissues = [tissue for tissue, _ in rows.by_tissue()]
    return Model(
        [replace(each, log_density=each.log_density[:, order]) for each in _annotations(fit, rows)],
        fit.alpha[order],
        profiles,
        label_classes(profiles, rows.annotations),
        dict(zip(tissues, fit.a[:, order], strict=True)),
        rows.fingerprints,
        {"rows": len(rows), "rounds": len(fit.bounds), "log_likelihood": _bound(fit)},
    )


def _bound(fit: Fit) -> float:
    """The fit's last bound, with densities per unit of each annotation instead of per cell."""
    bound = fit.bounds[-1] * len(fit.problem.tissues)
    for estimator, places in zip(fit.problem.estimators, fit.problem.places, strict=True):
        bound -= np.log(estimator.axis.widths())[np.rint(places[~np.isnan(places)]).astype(int)].sum()
    return float(bound)


def _compare(rows: Rows, counts: Sequence[int], settings: _Settings, saved: Checkpoint) -> dict[int, float]:
    """Perplexity by class count, from the variational bound on held-out rows."""
    is_held = np.random.default_rng([settings.seed, 1]).permutation(len(rows)) < HELD_OUT_SHARE * len(rows)
    kept, held = rows[~is_held], rows[is_held]

    def perplexity(classes: int) -> float:
        fit = _fit(kept, classes, settings)
        evidence, shares = evidence_of(_annotations(fit, kept), held.values), fit.a.sum(axis=0) / fit.a.sum()
        tissues = (evidence.rows(numbers) for _, numbers in held.by_tissue())
        bound = sum(each.bound(each.fit_proportions(fit.alpha, shares), fit.alpha) for each in tissues)
        return float(np.exp(np.clip(-bound / len(held), -700, 700)))

    left = [count for count in counts if not saved.get(f"{count} classes")]
    found = progress(thread_map(perplexity, left), "comparing class counts", len(left))
    for count, value in zip(left, found, strict=True):
        saved.update(f"{count} classes", {"perplexity": value})
    return {count: saved.get(f"{count} classes")["perplexity"].item() for count in counts}
