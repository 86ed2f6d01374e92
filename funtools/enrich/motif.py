"""Motif enrichment in each state, against controls made by shuffling each motif's columns."""

import zlib
from collections.abc import Sequence

import numpy as np

from funtools._native.motifs import LONGEST
from funtools.arrays import Array, Columns, Floats, Ints, select_rows
from funtools.enrich.results import SIGNIFICANT, p_columns, pair_columns, quotient
from funtools.enrich.scanner import Matrix, Scanner, weight_matrix
from funtools.enrich.sequence import SegmentedSequence, segmented_sequence
from funtools.enrich.tails import hypergeometric_log_tail
from funtools.errors import DataError
from funtools.feedback import listing, note, progress
from funtools.io.files import StrPath
from funtools.io.motifs import Motif
from funtools.io.segments import Segmentation
from funtools.io.tsv import text_column
from funtools.parallel import thread_map
from funtools.stats import log_fdr

MATCH_P = 4.0**-8
CONTROLS = 10
STRONG_LOG2_FOLD = 1.5
WILSON_Z = 1.5
MOST_ALIKE = 0.75
_CHUNK, _MATCHES_PER_CHUNK = 1 << 22, 1 << 22


def control_orders(frequencies: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Up to `count` column orders, each a distinct motif that is unlike this one at any offset or strand."""
    length, centred = len(frequencies), frequencies - 0.25
    orders = rng.permuted(np.tile(np.arange(length), (6 * count, 1)), axis=1)
    places = np.arange(length)
    likeness = np.zeros(len(orders))
    for strand in (centred, centred[::-1, ::-1]):
        products = np.zeros((length, 3 * length - 2))
        products[:, length - 1 : 2 * length - 1] = centred @ strand.T
        by_offset = np.lib.stride_tricks.sliding_window_view(products, 2 * length - 1, axis=1)
        likeness = np.maximum(likeness, by_offset[orders, places].sum(axis=1).max(axis=1))
    distinct: dict[bytes, Ints] = {}
    for order in orders[likeness < MOST_ALIKE * (centred**2).sum()]:
        if len(distinct) < count:
            shuffled = frequencies[order]
            distinct.setdefault(min(shuffled.tobytes(), shuffled[::-1, ::-1].tobytes()), order)
    return np.array(list(distinct.values()), np.int64)


def count_sites(sequence: SegmentedSequence, scanner: Scanner, groups: Ints, states: int, chunk: int) -> Ints:
    """Groups of matrices x states. A site belongs to the state of its middle base."""
    size, cells = (groups.max() + 1) * states, groups * states

    def count(start: int) -> Ints:
        # The margins hold any match that overlaps a site of this chunk.
        first = max(0, start - 2 * LONGEST)
        bases, labels = sequence.read(first, min(len(sequence), start + chunk + LONGEST))
        numbers, middles = scanner.sites(bases)
        ours = (middles >= start - first) & (middles < start - first + chunk)
        return np.bincount((cells[numbers] + labels[middles])[ours], minlength=size)

    starts = range(0, len(sequence), chunk)
    parts = progress(thread_map(count, starts), "scanning", len(starts))
    return sum(parts, np.zeros(size, np.int64)).reshape(-1, states)


def wilson_interval(count: Array, total: Array, z: float = WILSON_Z) -> tuple[Floats, Floats]:
    centre, half = count + z**2 / 2, z * np.sqrt(quotient(count * (total - count * 1.0), total) + z**2 / 4)
    return (centre - half).clip(min=0) / (total + z**2), (centre + half) / (total + z**2)


def shrunken_fold(sites: Array, controls: Array) -> Floats:
    """For states x motifs: the ratio of the two shares, as close to 1 as their Wilson intervals allow."""
    (low, high), (control_low, control_high) = (wilson_interval(n, n.sum(axis=0)) for n in (sites, controls))
    return np.clip(1, quotient(low, control_high), quotient(high, control_low))


def motif_enrichment(
    segmentation: Segmentation,
    motifs: Sequence[Motif],
    fasta: StrPath,
    match_p: float = MATCH_P,
    controls: int = CONTROLS,
    seed: int = 0,
) -> Columns:
    """A row for each state and motif, best first within a state."""
    for motif in (motif for motif in motifs if len(motif.frequencies) > LONGEST):
        raise DataError(f"the motif {motif.name} is past the limit of {LONGEST} positions; trim or remove it")
    matrices, groups, short, plain = [], [], [], []
    with segmented_sequence(segmentation, fasta) as sequence:
        for number, motif in enumerate(motifs):
            matrix = weight_matrix(motif.frequencies, sequence.background, match_p)
            rng = np.random.default_rng([seed, zlib.crc32(motif.name.encode())])
            if matrix is None:
                short.append(motif.name)
            elif not len(orders := control_orders(motif.frequencies, controls, rng)):
                plain.append(motif.name)
            else:
                matrices += [matrix, *(Matrix(matrix.penalties[order], matrix.budget) for order in orders)]
                groups += [2 * number, *[2 * number + 1] * len(orders)]
        if short:
            note(f"{listing(short, 3)}: NA, too short for any match at p < {match_p:.3g}; see --match-p")
        if plain:
            note(f"{listing(plain, 3)}: NA, since every shuffle resembles the motif")
        if not matrices:
            raise DataError("no motif can be tested; give longer motifs, or a larger --match-p")
        chunk = min(_CHUNK, int(_MATCHES_PER_CHUNK / (2 * len(matrices) * match_p)) + LONGEST)
        counts = count_sites(sequence, Scanner(matrices), np.array(groups), len(segmentation.labels), chunk)
    counts = np.pad(counts, [(0, 2 * len(motifs) - len(counts)), (0, 0)])
    tested = np.isin(2 * np.arange(len(motifs)), groups)
    return _table(segmentation.labels, motifs, counts[::2].T, counts[1::2].T, tested)


def _table(states: list[str], motifs: Sequence[Motif], sites: Ints, controls: Ints, tested: Array) -> Columns:
    totals, control_totals = sites.sum(axis=0), controls.sum(axis=0)
    names = [motif.name for motif in motifs]
    if unseen := text_column(names)[tested & (totals * control_totals == 0)].tolist():
        note(f"{listing(unseen, 3)}: NA, since the motif or its controls match nowhere")
    fold = shrunken_fold(sites, controls)
    log_p = hypergeometric_log_tail(sites, totals + control_totals, totals, sites + controls)
    log_p[np.isnan(fold)] = np.nan
    table = pair_columns(state=states, motif=names) | {"fold": fold.ravel()} | p_columns(log_p)
    table["factor"] = np.tile(text_column([motif.factor for motif in motifs]), len(states))
    table["log2_fold"] = np.log2(fold).ravel()
    table["enriched"] = ((log_fdr(log_p) < SIGNIFICANT) & (fold >= 2**STRONG_LOG2_FOLD)).ravel().astype(int)
    table |= {"sites": sites.ravel(), "all_sites": np.tile(totals, len(states))}
    table |= {"control_sites": controls.ravel(), "all_control_sites": np.tile(control_totals, len(states))}
    return select_rows(table, np.lexsort((log_p.ravel(), np.arange(len(states)).repeat(len(motifs)))))
