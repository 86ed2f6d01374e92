"""Are gQTLs eQTLs more often than random variants of the same frequencies are?"""

import numpy as np

from funtools.arrays import Columns, Floats, Ints, distinct, is_among
from funtools.association.genotypes import Genotypes
from funtools.association.patterns import Phenotypes, join_tracks
from funtools.association.scan import Hits, scan
from funtools.errors import DataError
from funtools.hmm.model import Model, Track
from funtools.io.covariates import Covariates
from funtools.io.matrix import Matrix
from funtools.io.variants import Variants
from funtools.ld import minor_allele_frequencies

ALPHA, COMMON = 0.05, 0.05
_MATCH, _FEWEST_MATCHES = 0.005, 20


def eqtl_overlap(
    model: Model,
    matrix: Matrix,
    genotypes: Genotypes,
    gqtls: Variants,
    covariates: Covariates | None = None,
    draws: int = 100,
    seed: int = 0,
) -> Columns:
    """A row for `all` the gQTLs, and one for those that are `common` in the individuals with expression."""
    panel, rng = genotypes.panel, np.random.default_rng(seed)
    expression = _expression(model, matrix, genotypes, covariates)
    engine, measured = expression.linear_model(), genotypes.people(expression.columns)
    known = {track.sample.casefold() for track in model.tracks}
    everyone = panel.select([name for name in panel.samples if name.casefold() in known])
    listed = is_among(genotypes.rows, genotypes.find(gqtls))
    if listed.all():
        raise DataError(f"{panel.name} has only the gQTLs; give all variants, so that others can be drawn")
    genes = int((~np.isnan(engine.squares)).sum())
    results = []
    for name, people, least in (("all", everyone, 0.0), ("common", measured, COMMON)):
        frequencies = minor_allele_frequencies(people, genotypes.rows)
        chosen, pool = (np.flatnonzero(among & (frequencies > least)) for among in (listed, ~listed))
        if not (len(chosen) and len(pool) and genes):
            results.append((name, len(chosen), 0, 0, np.nan, np.nan, np.nan, 0, np.nan))
            continue
        drawn = pool[matched_draws(frequencies[chosen], frequencies[pool], draws, rng)]
        sets = genotypes.rows[np.vstack([chosen, drawn])]
        hits, _ = scan(measured, engine, ALPHA / (genes * len(chosen)), distinct(sets), maf=0)
        hits = hits[np.lexsort((hits.rows, hits.log_p.round(9)))]
        eqtls, egenes = np.array([_count_eqtls(hits, rows) for rows in sets]).T
        above, p = (eqtls[1:] < eqtls[0]).mean(), (eqtls >= eqtls[0]).mean()
        passing = is_among(sets, hits.rows).sum(axis=1)
        best = eqtls[0], egenes[0], eqtls[1:].mean(), above, p
        results.append((name, len(chosen), *best, passing[0], passing[1:].mean()))
    names = (
        "set",
        "variants",
        "eqtls",
        "genes",
        "random_eqtls",
        "above_random",
        "p",
        "passing",
        "random_passing",
    )
    return dict(zip(names, map(np.array, zip(*results, strict=True)), strict=True))


def matched_draws(wanted: Floats, pool: Floats, draws: int, rng: np.random.Generator) -> Ints:
    """Draws x wanted: indices into `pool`, within 0.005 of each frequency or else among the 20 around it."""
    order = np.argsort(pool, kind="stable")
    ordered = pool[order]
    first, last = ordered.searchsorted(wanted - _MATCH), ordered.searchsorted(wanted + _MATCH, "right")
    widen = (_FEWEST_MATCHES + 1 - (last - first)).clip(0) // 2
    return order[
        rng.integers((first - widen).clip(0), (last + widen).clip(0, len(pool)), (draws, len(wanted)))
    ]


def _count_eqtls(best_first: Hits, rows: Ints) -> tuple[int, int]:
    """How many of `rows` are some gene's best variant among them, and for how many genes."""
    inside = np.flatnonzero(is_among(best_first.rows, rows))
    best = inside[np.unique(best_first.phenotypes[inside], return_index=True)[1]]
    return len(np.unique(best_first.rows[best])), len(best)


def _expression(
    model: Model, matrix: Matrix, genotypes: Genotypes, covariates: Covariates | None
) -> Phenotypes:
    """The genes as phenotypes. A missing value counts as its gene's mean."""
    named = {track.sample.casefold(): track.name for track in reversed(model.tracks)}
    tracks = [Track(named.get(name.casefold(), name), name, "expression") for name in matrix.individuals]
    present = ~np.isnan(matrix.values)
    means = np.nansum(matrix.values, axis=1) / present.sum(axis=1).clip(1)
    values = np.where(present, matrix.values, means[:, None])
    values[np.fmax.reduce(matrix.values, axis=1) == np.fmin.reduce(matrix.values, axis=1)] = 0
    return join_tracks(tracks, values, genotypes.panel.samples, genotypes.panel.name, covariates)[0]
