"""Views of scores that the analyses need: at many variants, over intervals, and as functional regions."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from funtools.arrays import Array, Bools, Floats32, Ints, joined_ranges
from funtools.bins import WINDOW_BINS
from funtools.feedback import progress
from funtools.genome import Region
from funtools.io.bed import Intervals
from funtools.io.score_sources import VARIANT_RUN, SignalScores, Source, Steps, VariantScores
from funtools.io.scores import Scores
from funtools.io.variants import Variants
from funtools.parallel import thread_map

T = TypeVar("T")

FUNCTIONAL = 0.5
"""A position is functional where its score exceeds this."""
WIDEST = 20_000
_SIGNAL_GAP = 50_000


def split_by(keys: Ints, items: Ints) -> list[Ints]:
    """`items`, cut wherever their keys change."""
    return np.split(items, np.flatnonzero(keys[1:] != keys[:-1]) + 1) if len(items) else []


def map_variants(scores: Scores, variants: Variants, work: Callable[[Ints, Floats32], T]) -> Iterator[T]:
    """`work(rows of variants, tracks x rows)` by blocks, on threads. Unscored variants may be left out."""
    source = scores.sources[0]
    if len(scores.sources) > 1 or not isinstance(source, VariantScores):
        blocks = scores.variant_blocks(variants)
        results = thread_map(
            lambda block: work(block[1], scores.at_positions(block[0], variants.positions[block[1]])), blocks
        )
        return progress(results, "variants", len(blocks))

    # In the file's own order, each part of it is unpacked once.
    if variants is source.variants:
        stored, wanted = np.arange(len(variants)), np.flatnonzero(variants.positions)
    else:
        stored = np.full(len(variants), -1)
        for chrom, rows in variants.by_chromosome(source.genome):
            stored[rows] = source.rows_of(chrom, variants.positions[rows] - 1)
        wanted = np.argsort(stored, kind="stable")[np.count_nonzero(stored < 0) :]

    def run(rows: Ints) -> T:
        number = int(stored[rows[0]]) // VARIANT_RUN
        values, inside = source.read_run(number), stored[rows] - number * VARIANT_RUN
        whole = np.array_equal(inside, np.arange(values.shape[1]))
        return work(rows, values if whole else values.take(inside, axis=1))

    runs = split_by(stored[wanted] // VARIANT_RUN, wanted)
    return progress(thread_map(run, runs), "variants", len(runs))


def _each_file(scores: Scores) -> Iterator[Scores]:
    first = 0
    for source in scores.sources:
        yield Scores([source], scores.tracks[first : first + source.count])
        first += source.count


def _run_edges(edges: Ints, inside: Bools) -> Ints:
    """The start and end of each run of steps, in turn."""
    return edges[np.flatnonzero(np.diff(inside, prepend=False, append=False))]


def functional_regions(scores: Scores, threshold: float = FUNCTIONAL) -> list[Intervals]:
    """For each track, the longest runs that score above `threshold`, in order."""
    chromosomes = list(scores.genome)
    numbers = {chrom: number for number, chrom in enumerate(chromosomes)}

    def regions_of(file: Scores) -> list[Intervals]:
        def keys_in(window: Region) -> list[Ints]:
            steps, number = file.steps(window), numbers[scores.genome.find(window.chrom) or ""]
            return [number << 33 | _run_edges(steps.edges, row > threshold) for row in steps.values]

        found = []
        for parts in zip(*thread_map(keys_in, file.windows()), strict=True):
            keys = np.sort(np.concatenate(parts), kind="stable")
            # A run that crosses from one window to the next has the edge between them twice.
            keys = keys[(np.diff(keys, prepend=-1) != 0) & (np.diff(keys, append=-1) != 0)]
            places = keys & (2**33 - 1)
            found.append(Intervals(chromosomes, keys[::2] >> 33, places[::2], places[1::2]))
        return found

    files = list(_each_file(scores))
    parts = thread_map(regions_of, files) if len(files) > 1 else map(regions_of, files)
    return [regions for part in parts for regions in part]


def _neighbourhoods(source: Source, starts: Ints, rows: Ints) -> list[Ints]:
    """Sorted rows in groups that are worth one read."""
    keys = starts[rows] // round(WINDOW_BINS / source.steps_per_base)
    if isinstance(source, SignalScores):
        keys = keys + np.cumsum(np.diff(starts[rows], prepend=0) > _SIGNAL_GAP)
    return split_by(keys, rows)


def _around(
    scores: Scores, variants: Variants, starts: Ints, ends: Ints, measure: Callable[[Steps, Ints], Array]
) -> Floats32:
    """Tracks x variants, from `measure(steps, rows)` with steps that span those rows' starts and ends."""
    scores.check_variants(variants)
    values, first = np.full((len(scores.tracks), len(variants)), np.nan, np.float32), 0
    blocks, jobs = scores.variant_blocks(variants, 1 << 12), []
    for file in _each_file(scores):
        tracks = slice(first, first := first + len(file.tracks))
        for chrom, block in blocks:
            jobs += [(file, tracks, chrom, rows) for rows in _neighbourhoods(file.sources[0], starts, block)]

    def fill(job: tuple[Scores, slice, str, Ints]) -> None:
        file, tracks, chrom, rows = job
        region = Region(chrom, int(starts[rows].min()), int(ends[rows].max()))
        values[tracks, rows] = measure(file.steps(region), rows)

    list(progress(thread_map(fill, jobs), "intervals", len(jobs)))
    return values


def mean_scores(scores: Scores, variants: Variants) -> Floats32:
    """Tracks x variants, with the mean over an interval: gaps count as 0, unless it has no data at all."""
    if variants.lengths is None or variants.lengths.max() <= 1:
        return scores.at(variants)
    starts = variants.positions - 1
    ends = starts + variants.lengths.clip(min=1)

    def means(steps: Steps, rows: Ints) -> Array:
        firsts = steps.edges.searchsorted(starts[rows], "right") - 1
        counts = steps.edges.searchsorted(ends[rows]) - firsts
        offsets, owners = np.cumsum(counts) - counts, np.repeat(rows, counts)
        taken = joined_ranges(firsts, counts)
        shared = np.minimum(steps.edges[taken + 1], ends[owners]) - np.maximum(
            steps.edges[taken], starts[owners]
        )
        values = steps.values[:, taken]
        sums = np.add.reduceat(np.where(np.isnan(values), 0, values) * shared, offsets, axis=1)
        empty = np.logical_and.reduceat(np.isnan(values), offsets, axis=1)
        return np.where(empty, np.nan, sums / (ends[rows] - starts[rows]))

    return _around(scores, variants, starts, ends, means)


def centres_of(variants: Variants) -> Ints:
    """Positions (from 1), with the middle base for an interval."""
    if variants.lengths is None:
        return variants.positions
    return np.where(variants.positions > 0, variants.positions + variants.lengths // 2, 0)


def region_widths(scores: Scores, variants: Variants, threshold: float = FUNCTIONAL) -> Floats32:
    """Tracks x variants: the width of the functional run around each, at most 20 kb, or 0 outside any."""
    bases = centres_of(variants) - 1

    def widths(steps: Steps, rows: Ints) -> Array:
        found = np.zeros((len(steps.values), len(rows)))
        for out, values in zip(found, steps.values, strict=True):
            edges = _run_edges(steps.edges, values > threshold)
            after = edges.searchsorted(bases[rows], "right")
            inside = after % 2 == 1
            out[inside] = edges[after[inside]] - edges[after[inside] - 1]
        return found.clip(max=WIDEST)

    return _around(scores, variants, (bases - WIDEST).clip(min=0), bases + WIDEST, widths)
