"""Which tissue's functional regions hold more than their share of each tissue's eQTLs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from funtools.arrays import Array, Floats, Floats32, Ints, select_rows
from funtools.enrich.results import Tables, p_columns, pair_columns, quotient
from funtools.enrich.tracks import FUNCTIONAL, map_variants
from funtools.errors import DataError
from funtools.feedback import listing, note
from funtools.genome import Genome
from funtools.io.bed import pool_chromosomes
from funtools.io.chain import Chain
from funtools.io.files import StrPath
from funtools.io.scores import Scores
from funtools.io.variants import Variants, lift
from funtools.stats import normal_log_p


def _pool(lists: Sequence[Variants]) -> tuple[Variants, list[Ints]]:
    """The distinct places, and where each list's variants are among them."""
    codes, chromosomes = pool_chromosomes([(each.codes, each.chromosomes) for each in lists])
    keys = codes << 32 | np.concatenate([each.positions for each in lists])
    keys, rows = np.unique(keys, return_inverse=True)
    ids = np.broadcast_to(np.array("NA", object), len(keys))
    source = listing([each.source for each in lists], 1)
    pooled = Variants(source, chromosomes, keys >> 32, keys & (2**32 - 1), ids)
    return pooled, np.split(rows, np.cumsum([len(each) for each in lists])[:-1])


def _fits(variants: Variants, genome: Genome) -> bool:
    try:
        variants.check_against(genome)
    except DataError:
        return False
    return True


def lift_eqtls(eqtls: Mapping[str, Variants], chain: StrPath) -> dict[str, Variants]:
    """Lift each tissue's eQTLs, unless they fit only the chain's target. Each place is lifted once."""
    mapping, lifted = Chain(chain), dict(eqtls)
    starting = {name: each for name, each in eqtls.items() if _fits(each, mapping.source)}
    others = [name for name, each in eqtls.items() if name not in starting and len(each)]
    for name in others:
        if not _fits(eqtls[name], mapping.target):
            raise DataError(f"{eqtls[name].source} fits neither end of {chain}; give a chain from its build")
    if others:
        note(f"{listing(others, 3)}: not lifted, being in the chain's target build already")
    if starting:
        pooled, places = _pool(list(starting.values()))
        moved = lift(pooled, mapping)
        for name, rows in zip(starting, places, strict=True):
            lifted[name] = replace(moved.select(rows), source=eqtls[name].source)
    return lifted


def weighted_counts(
    scores: Scores, eqtls: Mapping[str, Variants], threshold: float = FUNCTIONAL
) -> tuple[Floats, Floats]:
    """eQTL tissues x tracks: the eQTLs functional in a track, and those functional only in others."""
    for each in filter(len, eqtls.values()):
        try:
            scores.check_variants(each)
        except DataError as error:
            advice = "" if "--chain" in str(error) else ", or lift the eQTLs with --chain"
            raise DataError(f"{error}{advice}") from error
    variants, places = _pool(list(eqtls.values()))
    members = np.zeros((len(variants), -(-len(eqtls) // 8)), np.uint8)
    for number, rows in enumerate(places):
        members[rows, number // 8] |= 128 >> number % 8

    def count(rows: Ints, values: Floats32) -> tuple[Floats, int]:
        functional = values > threshold
        somewhere = np.flatnonzero(functional.any(axis=0))
        tissues = np.unpackbits(members[rows[somewhere]], axis=1, count=len(eqtls))
        sums = np.zeros((len(values) + 1, len(eqtls)))
        for start in range(0, len(somewhere), 4096):
            part = slice(start, start + 4096)
            weights = tissues[part] / tissues[part].sum(axis=1, keepdims=True)
            sums[:-1] += functional.take(somewhere[part], axis=1).astype(float) @ weights
            sums[-1] += weights.sum(axis=0)
        return sums, int(np.count_nonzero(~np.isnan(np.fmax.reduce(values))))

    sums, scored = np.zeros((len(scores.names) + 1, len(eqtls))), 0
    for part, found in map_variants(scores, variants, count):
        sums, scored = sums + part, scored + found
    placed = np.count_nonzero(variants.positions)
    note(f"of {placed:,} distinct eQTLs, {scored:,} have scores and {sums[-1].sum():,.0f} are functional")
    if not sums.any():
        raise DataError(
            f"no eQTL scores above {threshold:g} in any tissue; check the build, and the scale of the scores"
        )
    # What is left of a difference between equal sums is rounding.
    elsewhere = sums[-1] - sums[:-1]
    return sums[:-1].T, np.where(elsewhere > 1e-6, elsewhere, 0).T


def compare_shares(inside: Floats, outside: Floats) -> tuple[Floats, Floats]:
    """The ratio of each row's shares of its column in the two samples, and their pooled z."""
    sizes = inside.sum(axis=0), outside.sum(axis=0)
    first, second = quotient(inside, sizes[0]), quotient(outside, sizes[1])
    pooled = quotient(inside + outside, sizes[0] + sizes[1])
    with np.errstate(invalid="ignore"):
        variance = pooled * (1 - pooled) * (quotient(1, sizes[0]) + quotient(1, sizes[1]))
    return quotient(first, second), quotient(first - second, np.sqrt(variance))


def eqtl_enrichment(scores: Scores, eqtls: Mapping[str, Variants], threshold: float = FUNCTIONAL) -> Tables:
    """`pairs`, best first within each eQTL tissue, and `best`, which has the first row of each."""
    inside, outside = weighted_counts(scores, eqtls, threshold)
    ratio, z = compare_shares(inside, outside)
    if min(inside.shape) < 2:
        note("the test compares tissues with each other, so it needs two or more of each kind: z is NA")
    elif untested := np.count_nonzero(np.isnan(z)):
        note(f"{untested:,} pairs are NA, because a sample that they compare has no eQTL")
    table = pair_columns(eqtl_tissue=list(eqtls), tissue=scores.names)
    table |= {"ratio": ratio.ravel(), "z": z.ravel()} | p_columns(normal_log_p(z))
    table |= {"eqtls": inside.ravel(), "eqtls_elsewhere": outside.ravel()}
    order: Array = np.argsort(-z, axis=1, kind="stable") + np.arange(0, z.size, z.shape[1])[:, None]
    return {"pairs": select_rows(table, order.ravel()), "best": select_rows(table, order[:, 0])}
