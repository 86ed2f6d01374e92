"""Fold enrichment of states in annotations and around anchors."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from funtools._native.overlaps import Circle
from funtools.arrays import Columns, Floats, Ints
from funtools.enrich.results import SIGNIFICANT, Tables, central_interval, p_columns, pair_columns, quotient
from funtools.enrich.tails import binomial_log_p, gamma_log_tails
from funtools.errors import DataError
from funtools.feedback import listing, note, progress
from funtools.io.bed import Intervals
from funtools.io.genes import Genes
from funtools.io.scores import check_variants
from funtools.io.segments import Segmentation
from funtools.io.tsv import text_column
from funtools.parallel import thread_map
from funtools.stats import log_fdr

BLOCKS = 200
RESAMPLES = 1000
USUAL_BIN = 200
# The shifts of an annotation visit about _EFFORT segments, and yield about _PIECES independent overlaps.
_EFFORT, _PIECES, _FEWEST_SHIFTS = 500_000, 400, 8


def bin_size_of(segmentation: Segmentation) -> int:
    """The grid on which the segments lie. A few segments cannot show one coarser than the usual 200 bp."""
    inner_ends = segmentation.ends[:-1][segmentation.codes[1:] == segmentation.codes[:-1]]
    size = int(np.gcd.reduce(np.concatenate([segmentation.starts, inner_ends])))
    return size if size and len(inner_ends) >= 100 else int(np.gcd(size, USUAL_BIN))


def whole_bins(segmentation: Segmentation, size: int) -> Segmentation:
    """A chromosome's last bin counts whole, as in ChromHMM."""
    last = np.diff(segmentation.codes, append=-1) != 0
    return replace(segmentation, ends=np.where(last, -(-segmentation.ends // size) * size, segmentation.ends))


def _merge(starts: Ints, ends: Ints) -> Ints:
    """Rows of start and end, from starts and ends that are both sorted."""
    starts, ends = starts[ends > starts], ends[ends > starts]
    gaps = np.flatnonzero(starts[1:] > ends[:-1])
    return np.column_stack([np.append(starts[:1], starts[gaps + 1]), np.append(ends[gaps], ends[-1:])])


class _Line:
    """The segmented bases laid end to end, and cut into blocks of equal length."""

    def __init__(self, segmentation: Segmentation) -> None:
        self.genome, self.states = segmentation.genome, len(segmentation.labels)
        self._numbers = {chrom: number for number, chrom in enumerate(segmentation.chromosomes)}
        keys = segmentation.codes << 33
        self._runs = _merge(keys | segmentation.starts, keys | segmentation.ends)
        self._run_starts = np.append(0, np.cumsum(np.diff(self._runs)))
        widths = segmentation.ends - segmentation.starts
        edges = np.append(0, np.cumsum(widths))
        self.length, self.segments = int(edges[-1]), len(widths)
        self.sizes = np.bincount(segmentation.states, widths, self.states).astype(float)
        self.typical_widths = quotient(np.bincount(segmentation.states, widths**2.0, self.states), self.sizes)

        cuts = np.arange(BLOCKS + 1) * self.length // BLOCKS
        inner = np.unique(cuts[edges[edges.searchsorted(cuts)] != cuts])
        places = edges.searchsorted(inner)
        edges = np.insert(edges, places, inner)
        states = np.insert(segmentation.states, places, segmentation.states[places - 1])
        cells = np.repeat(np.arange(BLOCKS) * self.states, np.diff(edges.searchsorted(cuts))) + states
        self._circle = Circle(edges, cells, BLOCKS * self.states)
        self.block_sizes = np.bincount(cells, np.diff(edges), BLOCKS * self.states).reshape(BLOCKS, -1)

    def place(self, intervals: Intervals) -> Ints:
        """The segmented part of any intervals, merged: rows of start and end along the line."""
        numbers = np.array([self._numbers.get(self.genome.find(c) or "", -1) for c in intervals.chromosomes])
        keys = numbers[intervals.codes] << 33

        def along(positions: Ints) -> Ints:
            ordered = np.sort(keys | positions)
            run = (self._runs[:, 0].searchsorted(ordered, "right") - 1).clip(min=0)
            moved = ordered - self._runs[run, 0] + self._run_starts[run]
            return moved.clip(self._run_starts[run], self._run_starts[run + 1])

        starts, ends = along(intervals.starts), along(intervals.ends)
        return _merge(starts, ends)

    def overlaps(self, placed: Ints, shifts: Ints | None = None) -> Ints:
        """Shifts x blocks x states, in bases."""
        shifts = np.zeros(1, np.int64) if shifts is None else shifts
        return self._circle.overlaps(placed, shifts).reshape(len(shifts), BLOCKS, self.states)


def _dispersion(line: _Line, placed: Ints, rng: np.random.Generator) -> Floats:
    """For each state, the variance of its overlap over its mean, when the annotation is shifted at random."""
    widths = np.diff(placed)[:, 0].astype(float)
    cover, shares = widths.sum() / line.length, line.sizes / line.length
    count = int(np.clip(_EFFORT / (len(placed) + cover * line.segments), _FEWEST_SHIFTS, _PIECES))
    # Where shifts are dear, each is read in several stretches of the genome.
    stretches = np.linspace(0, BLOCKS, _PIECES // count, endpoint=False).astype(int)
    shifts = ((np.arange(count) + rng.random(count)) * (line.length / count)).astype(np.int64) % line.length
    batches = np.array_split(shifts, -(-count // 16))
    found = np.concatenate([np.add.reduceat(line.overlaps(placed, each), stretches, 1) for each in batches])
    sizes = np.add.reduceat(line.block_sizes, stretches)
    excess = found - cover * sizes
    residuals = excess - shares * excess.sum(axis=2, keepdims=True)
    # Of the 2 x 2 table, the cell where the rarer side of the state meets the rarer side of the annotation.
    rare = found if cover <= 0.5 else sizes - found
    rare = np.where(shares <= 0.5, rare, rare.sum(axis=2, keepdims=True) - rare)
    # One imagined overlap of typical width settles the cases in which the shifts meet none.
    typical = np.fmin(line.typical_widths, widths @ widths / widths.sum())
    return ((residuals**2).sum(axis=(0, 1)) + typical**2) / (rare.sum(axis=(0, 1)) + typical)


def shift_log_p(bases: Floats, sizes: Floats, dispersion: Floats) -> Floats:
    """Two-sided, for states x annotations. In units of its dispersion, an overlap is taken as a count."""
    length, covered = sizes.sum(), bases.sum(axis=0)
    found = np.where(2 * covered <= length, bases, sizes - bases)
    covered = np.minimum(covered, length - covered)
    found = np.where(2 * sizes <= length, found, covered - found) / dispersion
    expected = covered * np.minimum(sizes, length - sizes) / length / dispersion
    log_p = np.where(np.isnan(expected), np.nan, 0)
    tested = expected > 0
    found, expected = found[tested], expected[tested]
    # A sum of unequal pieces is more skewed than a Poisson count, so the upper tail is at least a gamma's.
    poisson = gamma_log_tails(found.clip(min=1e-300), expected)[0]
    upper = np.maximum(poisson, gamma_log_tails(expected, found)[1])
    lower = gamma_log_tails(found + 1, expected)[1]
    log_p[tested] = (np.log(2) + np.minimum(upper, lower)).clip(max=0)
    return log_p


@dataclass(frozen=True)
class Overlaps:
    """Matrices of states x annotations."""

    states: list[str]
    annotations: list[str]
    sizes: Floats
    """Each state's bases, as a column."""
    bases: Floats
    bins: Floats
    """The bins that the annotation touches."""
    fold: Floats
    low: Floats
    high: Floats
    log_p: Floats

    def tables(self, reference: int = 0) -> Tables:
        """`overlaps`; and `labels`, if the last `reference` annotations are another segmentation's states."""
        shares = np.broadcast_to(self.sizes / self.sizes.sum(), self.fold.shape)
        binomial = binomial_log_p(self.bins, self.bins.sum(axis=0), shares)
        table = pair_columns(state=self.states, annotation=self.annotations)
        table |= {"fold": self.fold.ravel()} | p_columns(self.log_p)
        table |= {"fold_low": self.low.ravel(), "fold_high": self.high.ravel()}
        p, fdr = p_columns(np.where(np.isnan(self.fold), np.nan, binomial)).values()
        table |= {"p_binomial": p, "fdr_binomial": fdr, "state_share": shares.ravel()}
        table |= {"bases": self.bases.ravel().astype(np.int64), "bins": self.bins.ravel().astype(np.int64)}
        if not reference:
            return {"overlaps": table}
        enriched = (self.fold > 1) & (log_fdr(self.log_p) < SIGNIFICANT)
        enriched[:, :-reference] = False
        best = np.where(enriched, self.fold, 0).argmax(axis=1) + np.arange(
            0, enriched.size, enriched.shape[1]
        )
        labelled = enriched.any(axis=1)
        labels = {
            "state": text_column(self.states),
            "label": np.where(labelled, table["annotation"][best], "NA"),
        }
        for name in ("fold", "p", "fdr"):
            column = table[name][best]
            labels[name] = np.where(labelled, column, np.nan if column.dtype.kind == "f" else b"NA")
        return {
            "overlaps": table | {"label": np.repeat(labels["label"], enriched.shape[1])},
            "labels": labels,
        }


def overlap_enrichment(
    segmentation: Segmentation,
    annotations: Mapping[str, Intervals],
    bin_size: int | None = None,
    seed: int = 0,
) -> Overlaps:
    """Each state's share of an annotation's bases, over its share of all the segmented bases."""
    grid = bin_size or bin_size_of(segmentation)
    size = grid if bin_size or grid >= 10 else USUAL_BIN
    line = _Line(whole_bins(segmentation, grid))
    weights = (
        np.random.default_rng(seed).multinomial(BLOCKS, [1 / BLOCKS] * BLOCKS, RESAMPLES).T.astype(float)
    )
    resampled_sizes = line.block_sizes.T @ weights
    resampled_shares = resampled_sizes / resampled_sizes.sum(axis=0)

    def measure(intervals: Intervals) -> Floats:
        placed = line.place(intervals)
        if not len(placed):
            return np.repeat([[0], [0], [np.nan], [np.nan], [np.nan]], line.states, axis=1)
        blocks = line.overlaps(placed)[0].astype(float)
        on_grid = replace(
            intervals, starts=intervals.starts // size * size, ends=-(-intervals.ends // size) * size
        )
        bins = np.rint(line.overlaps(line.place(on_grid))[0].sum(axis=0) / size)
        resampled = blocks.T @ weights
        interval = central_interval(quotient(resampled, resampled.sum(axis=0) * resampled_shares))
        dispersion = _dispersion(line, placed, np.random.default_rng([seed, 1]))
        return np.array([blocks.sum(axis=0), bins, *interval, dispersion])

    measured = progress(thread_map(measure, annotations.values()), "annotations", len(annotations))
    bases, bins, low, high, dispersion = np.stack(list(measured), axis=2)
    names, sizes = list(annotations), line.sizes[:, None]
    if not bases.any():
        raise DataError(f"{segmentation.source} does not meet {listing(names, 3)}; check their chromosomes")
    if outside := text_column(names)[~bases.any(axis=0)].tolist():
        note(f"{listing(outside)}: NA, since no base lies in {segmentation.source}")
    if unused := text_column(segmentation.labels)[line.sizes == 0].tolist():
        note(f"{listing(unused)}: NA, since no base is in that state")
    fold = quotient(bases, bases.sum(axis=0) * sizes / line.length)
    log_p = np.where(np.isnan(fold), np.nan, shift_log_p(bases, sizes, dispersion))
    return Overlaps(segmentation.labels, names, sizes, bases, bins, fold, low, high, log_p)


def distance_enrichment(
    segmentation: Segmentation,
    anchors: Genes,
    span: int = 2000,
    step: int = USUAL_BIN,
    bin_size: int | None = None,
) -> Columns:
    """`state distance fold anchors`, from `span` bases upstream of the anchors to as many downstream."""
    check_variants(anchors.as_variants(), segmentation.genome)
    segmentation = whole_bins(segmentation, bin_size or bin_size_of(segmentation))
    distances, count = np.arange(-(span // step), span // step + 1) * step, len(segmentation.labels)
    hits = np.zeros((count, len(distances)), np.int64)
    for code, chrom in enumerate(anchors.chromosomes):
        here = anchors.codes == code
        for column, distance in enumerate(distances):
            states = segmentation.states_at(chrom, anchors.tss[here] + distance * anchors.strands[here])
            hits[:, column] += np.bincount(states[states >= 0], minlength=count)
    if not hits.any():
        raise DataError(
            f"no anchor of {anchors.source} lies in {segmentation.source}; check their chromosomes"
        )
    sizes = np.bincount(segmentation.states, segmentation.ends - segmentation.starts, count)
    fold = quotient(hits, hits.sum(axis=0) * (sizes / sizes.sum())[:, None])
    if np.isnan(fold).any():
        note("a fold is NA where its state is unused, or its distance lies outside the segments")
    table = pair_columns(state=segmentation.labels, distance=distances)
    return table | {"fold": fold.ravel(), "anchors": hits.ravel()}
