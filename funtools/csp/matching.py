"""Null variants like the risk variants in annotation, allele frequency and the size of their LD cluster."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from funtools.arrays import Floats, Ints
from funtools.errors import DataError
from funtools.genome import Genome
from funtools.io.bed import Intervals, first_column, parse_intervals, pool_chromosomes, skip_bed_header
from funtools.io.files import StrPath
from funtools.io.rows import Rows, pool_labels
from funtools.io.table import TextTable

_FREQUENCY_EDGES = (0.01, 0.05, 0.1, 0.2, 0.3, 0.4)
_SIZE_EDGES = (2, 3, 5, 9, 17, 33)
_FEWEST_NULLS = 50
_MOST_LABELS = 30
MAX_CLASSES = 62


class Annotation:
    """Classes of sites. A BED is a class, or one per value of its fourth column if that has few values."""

    def __init__(self, paths: Sequence[StrPath], genome: Genome) -> None:
        self._classes = [found for path in paths for found in _read_classes(path, genome)]
        if len(self._classes) > MAX_CLASSES:
            raise DataError(f"the annotations have over {MAX_CLASSES} classes, the limit; merge some")

    def at(self, sites: Ints) -> Ints:
        """A bit for each class that a site is in."""
        bits = np.zeros(len(sites), np.int64)
        for bit, (starts, ends) in enumerate(self._classes):
            bits[np.searchsorted(starts, sites, "right") > np.searchsorted(ends, sites, "right")] |= 1 << bit
        return bits


def _read_classes(path: StrPath, genome: Genome) -> list[tuple[Ints, Ints]]:
    def parse(first: int, rows: Rows) -> tuple[Intervals, tuple[Ints, list[str]]]:
        return parse_intervals(rows, (first, first + 1, first + 2)), rows.labels(first + 3)

    with TextTable(path) as table:
        skip_bed_header(table)
        first = first_column(table)
        blocks, labelled = zip(*table.map_blocks(partial(parse, first), first + 4, first + 3), strict=True)
    codes, names = pool_chromosomes([(block.codes, block.chromosomes) for block in blocks])
    bases = np.array(genome.numbers_of(names))[codes] << 32
    if (bases < 0).all():
        raise DataError(f"{table.name} and {genome.source} share no chromosome; check both files")
    starts = bases + np.concatenate([block.starts for block in blocks])
    ends = bases + np.concatenate([block.ends for block in blocks])
    classes, labels = pool_labels(labelled)
    parts = (
        [classes == labels.index(label) for label in sorted(labels)]
        if len(labels) <= _MOST_LABELS
        else [classes >= 0]
    )
    return [(np.sort(starts[rows & (bases >= 0)]), np.sort(ends[rows & (bases >= 0)])) for rows in parts]


def cells_of(bits: Ints, frequencies: Floats, sizes: Ints | None = None) -> Ints:
    """Rows of annotation bits, class of frequency and class of cluster size."""
    by_size = np.zeros(len(bits), np.int64) if sizes is None else np.digitize(sizes, _SIZE_EDGES)
    return np.stack([bits, np.digitize(np.nan_to_num(frequencies), _FREQUENCY_EDGES), by_size], 1)


def draw_like(candidates: Ints, leads: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Indices of `count` candidates, mostly from the leads' cells, so that each lead has many matches."""
    _, cells = np.unique(np.vstack([candidates, leads]), axis=0, return_inverse=True)
    offered, wanted = np.split(cells.ravel(), [len(candidates)])
    supply, demand = (
        np.bincount(part, minlength=cells.max() + 1) / max(len(part), 1) for part in (offered, wanted)
    )
    weights = 0.1 + demand[offered] / supply[offered]
    return np.sort(np.argsort(rng.exponential(size=len(offered)) / weights)[:count])


class Strata:
    """The cells that hold enough null clusters. Any other cell joins the nearest of them."""

    def __init__(self, null_cells: Ints) -> None:
        cells, counts = np.unique(null_cells, axis=0, return_counts=True)
        self._centres = cells[counts >= min(_FEWEST_NULLS, counts.max())]

    def of(self, cells: Ints) -> Ints:
        distinct, places = np.unique(cells, axis=0, return_inverse=True)
        ours, theirs = distinct[:, None], self._centres[None]
        # Annotation weighs most, then size.
        distances = 100.0 * np.bitwise_count(ours[..., 0] ^ theirs[..., 0])
        distances += abs(ours[..., 1] - theirs[..., 1]) + 2 * abs(ours[..., 2] - theirs[..., 2])
        return distances.argmin(1)[places.ravel()]
