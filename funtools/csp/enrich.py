"""Which patterns, and which states in which clusters, a trait's variants favour."""

from collections.abc import Iterable

import numpy as np

from funtools._native import csp_traits as native
from funtools.arrays import Array, Bools, Columns, Floats, Ints, stack_rows
from funtools.csp.anneal import temperatures
from funtools.csp.equations import log_two_groups
from funtools.csp.model import Model
from funtools.csp.study import Loci, Study, trait_rng
from funtools.feedback import note, progress
from funtools.io.tsv import text_column
from funtools.parallel import thread_map
from funtools.stats import log_fdr

KIND = "csp-enrichment"
# One cluster, in whole units. Every size up to 12 divides it, so that equal sums tie exactly.
_WHOLE = 55_440
_LEAST_B = 10
_Z_VALUES_AT_ONCE = 1 << 20


def enrich_traits(
    model: Model, study: Study, permutations: int = 10_000, seed: int = 0
) -> dict[str, Columns]:
    """The tables `enrichment`, `traits`, `variants` and `states`."""
    study.check(model)
    patterns, count = model.assign(study.rows), len(model.shares)
    null_profiles = profiles_of(study.null, patterns, count)
    background = mean_z_scores(model, study.rows[study.null.variants])
    stratum_means = np.zeros((study.null.strata.max() + 1, count))
    np.add.at(stratum_means, study.null.strata, null_profiles[:, :count] / _WHOLE)
    stratum_means /= np.bincount(study.null.strata).clip(min=1)[:, None]
    by_stratum = np.argsort(study.null.strata, kind="stable")

    def analyse(trait: str) -> dict[str, Columns]:
        loci, rng = study.traits[trait], trait_rng(seed, trait)
        rows, own = study.rows[loci.variants], profiles_of(loci, patterns, count)
        free = by_stratum[study.null_for(trait)[by_stratum]]
        p = permutation_p(null_profiles, free, study.null.strata[free], own, loci.strata, permutations, rng)[
            :count
        ]
        observed, expected = own[:, :count].sum(0) / _WHOLE, stratum_means[loci.strata].sum(0)
        chosen, enriched = select_enriched(
            model.log_likelihoods(rows), np.log(model.shares), max(_LEAST_B, loci.sizes.max()), rng
        )
        return {
            "enrichment": {
                "pattern": np.arange(1, count + 1),
                "observed": observed,
                "expected": expected,
                "fold": observed / np.where(expected > 0, expected, np.nan),
                "p": p,
            },
            "traits": {
                "clusters": np.array([len(loci)]),
                "variants": np.array([len(rows)]),
                "enriched": np.array([enriched.sum()]),
            },
            "variants": {
                **study.columns(loci.variants),
                "ld_cluster": loci.clusters + 1,
                "pattern": patterns[loci.variants] + 1,
                "enriched": enriched.astype(np.uint8),
                "enriched_pattern": np.where(enriched, chosen + 1, np.nan),
            },
            "states": {
                "state": np.repeat(text_column(model.labels), len(model.cluster_names)),
                "cluster": np.tile(text_column(model.cluster_names), len(model.labels)),
                "z": mean_z_scores(model, rows[enriched]) - background,
                "z_all": mean_z_scores(model, rows) - background,
            },
        }

    results = list(progress(thread_map(analyse, study.traits), "testing traits", len(study.traits)))
    tables = {name: stack_traits(study.traits, [found[name] for found in results]) for name in results[0]}
    tables["enrichment"]["fdr"] = np.exp(log_fdr(np.log(tables["enrichment"]["p"])))
    if none := np.count_nonzero(tables["traits"]["enriched"] == 0):
        note(
            f"{none:,} of {len(results):,} trait(s) have no enriched variants, so the z of their states is NA"
        )
    if not tables["enrichment"]["expected"].all():
        note("fold is NA where no matching null variant has the pattern")
    return tables


def stack_traits(traits: Iterable[str], parts: list[Columns]) -> Columns:
    """A table per trait as one table, with a first column `trait`."""
    lengths = [len(next(iter(part.values()))) for part in parts]
    columns = stack_rows(parts)
    return {"trait": np.repeat(text_column([*traits]), lengths), **columns}


def profiles_of(loci: Loci, patterns: Array, count: int) -> Array:
    """Clusters x patterns, padded for the kernel: the part of each cluster's variants with each pattern."""
    lanes = count + -count % native.TILE
    cells, variants = np.unique(loci.clusters * lanes + patterns[loci.variants], return_counts=True)
    profiles = np.zeros((len(loci), lanes), np.uint16)
    profiles.flat[cells] = np.rint(variants * _WHOLE / loci.sizes[cells // lanes])
    return profiles


def permutation_p(
    null_profiles: Array,
    null_rows: Ints,
    null_strata: Ints,
    own_profiles: Array,
    own_strata: Ints,
    permutations: int,
    rng: np.random.Generator,
) -> Floats:
    """Twice the smaller tail, when the labels of the own and the null clusters are shuffled within strata."""
    used, own = np.unique(own_strata, return_counts=True)
    matched = np.isin(null_strata, used)
    strata = np.append(own_strata, null_strata[matched])
    pool = np.append(~np.arange(len(own_strata)), null_rows[matched])[np.argsort(strata, kind="stable")]
    sizes, seed = np.bincount(strata)[used], int(rng.integers(2**63))
    tails = native.permute(null_profiles, own_profiles, pool, sizes, own, permutations, seed)
    return np.minimum(2 * (tails.min(0) + 1) / (permutations + 1), 1)


def select_enriched(
    log_likelihoods: Floats, log_shares: Floats, b: float, rng: np.random.Generator
) -> tuple[Array, Bools]:
    """Each variant's pattern, and whether it is in the enriched group, at the best maximum of (5) found."""

    def objective(found: tuple[Array, Bools]) -> float:
        return log_two_groups(log_likelihoods, log_shares, b, *found)

    patterns = (log_likelihoods + log_shares).argmax(1)
    # With the patterns fixed, the variants of one pattern do best together, and the most frequent go first.
    excess = (np.bincount(patterns, minlength=len(log_shares)) / np.exp(log_shares))[patterns]
    starts = [(patterns, excess >= level) for level in np.unique(excess)]
    nobody, cold = (patterns, np.zeros(len(patterns), bool)), np.empty(0)
    found = [
        native.select(log_likelihoods, log_shares, b, schedule, int(rng.integers(2**63)), *start)
        for start, schedule in [(nobody, cold), (max(starts, key=objective), cold), (nobody, temperatures())]
    ]
    return max(found, key=objective)


def mean_z_scores(model: Model, rows: Array) -> Floats:
    """States x clusters, flattened; NaN for no rows."""
    width = len(model.labels) * len(model.cluster_names)
    if not len(rows):
        return np.full(width, np.nan)
    parts = np.array_split(rows, -(-len(rows) * width // _Z_VALUES_AT_ONCE))
    return np.sum([model.z_scores(part).sum(0, np.float64) for part in parts], axis=0).ravel() / len(rows)
