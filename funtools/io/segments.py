"""The one reader of a segmentation: intervals that do not overlap, each in one state."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from funtools.arrays import Bools, Ints
from funtools.bins import Window
from funtools.errors import DataError
from funtools.feedback import listing
from funtools.genome import Genome, chromosome_order, sorted_genome
from funtools.io.bed import Intervals, first_column, parse_intervals, pool_chromosomes, skip_bed_header
from funtools.io.dialect import whole_label
from funtools.io.files import StrPath
from funtools.io.inputs import input_format
from funtools.io.rows import Rows, pool_labels
from funtools.io.table import TextTable

# ChromHMM writes E7 or U7 (by how the states were ordered), 7, or 7_Enh.
_NUMBERED = re.compile(r"[EU]?(\d{1,9})(?:[_ ](.+))?", re.IGNORECASE)


def split_state(label: str) -> tuple[int | None, str]:
    """A state's number and name, either of which it may lack."""
    found = _NUMBERED.fullmatch(label)
    return (int(found[1]), found[2] or "") if found else (None, label)


def state_order(label: str) -> tuple[bool, int, str]:
    """Sort key: numbered states by number, then the others by name."""
    number, name = split_state(label)
    return number is None, number or 0, name


def same_state(first: str, second: str) -> bool:
    """Whether two labels share a number or a name, and differ in neither: `7_Enh` is both `E7` and `enh`."""
    (number, name), (other_number, other_name) = split_state(first), split_state(second)
    verdicts = [number == other_number] if None not in (number, other_number) else []
    verdicts += [name.lower() == other_name.lower()] if name and other_name else []
    return bool(verdicts) and all(verdicts)


def pick_states(labels: Sequence[str], wanted: str | Iterable[str], source: str) -> Bools:
    """Which of `labels` are meant by `wanted`: numbers, ranges, names or whole labels, as `1-3,E7,EnhG`.

    A number need not occur, since a file may lack a rare state. A name must, and so must one of the states.
    """
    numbers = [split_state(label)[0] for label in labels]
    picked = np.zeros(len(labels), bool)
    items = [item.strip() for item in (wanted.split(",") if isinstance(wanted, str) else wanted)]
    for item in filter(None, items):
        number, name = split_state(item)
        if span := re.fullmatch(r"[EU]?(\d{1,9})-[EU]?(\d{1,9})", item, re.IGNORECASE):
            picked |= [ours is not None and int(span[1]) <= ours <= int(span[2]) for ours in numbers]
        elif number is not None and not name:
            picked |= [ours == number for ours in numbers]
        else:
            hits = [same_state(item, label) for label in labels]
            if not any(hits):
                raise DataError(f"{source} has no state {item!r}; choose from {listing(labels, 25)}")
            picked |= hits
    if not picked.any():
        raise DataError(f"{source} has no state {','.join(items)!r}; choose from {listing(labels, 25)}")
    return picked


@dataclass(frozen=True)
class Segmentation(Intervals):
    """Segment i is in state `labels[states[i]]`. Chromosomes, segments and labels are all in order."""

    states: Ints
    labels: list[str]
    genome: Genome

    @property
    def source(self) -> str:
        return self.genome.source

    def by_chromosome(self) -> Iterator[tuple[str, slice]]:
        """Each chromosome that has segments, and their rows."""
        return ((chrom, rows) for chrom, rows in self._rows.items() if rows.start < rows.stop)

    def rows_on(self, chrom: str) -> slice:
        """The rows of a chromosome in any spelling; none if it is absent."""
        return self._rows.get(self.genome.find(chrom) or "", slice(0, 0))

    def states_at(self, chrom: str, positions: Ints) -> Ints:
        """Indices into `labels` for 0-based positions; -1 where no segment lies."""
        rows = self.rows_on(chrom)
        if rows.start == rows.stop:
            return np.full(len(positions), -1)
        found = np.maximum(np.searchsorted(self.starts[rows], positions, "right") - 1, 0) + rows.start
        inside = (self.starts[found] <= positions) & (positions < self.ends[found])
        return np.where(inside, self.states[found], -1)

    def select(self, wanted: str | Iterable[str]) -> Intervals:
        """The segments in the states that `pick_states` finds."""
        rows = pick_states(self.labels, wanted, self.source)[self.states]
        return Intervals(self.chromosomes, self.codes[rows], self.starts[rows], self.ends[rows])

    @cached_property
    def _rows(self) -> dict[str, slice]:
        edges = np.searchsorted(self.codes, np.arange(len(self.chromosomes) + 1)).tolist()
        return dict(zip(self.chromosomes, map(slice, edges, edges[1:]), strict=False))


def read_segmentation(path: StrPath) -> Segmentation:
    """Read a BED whose fourth column is the state, or an `.h5` that holds one segmentation."""
    if input_format(path) != "text":
        stored = stored_segmentations(path)
        if len(stored) > 1:
            raise DataError(
                f"{path} holds the segmentations of {listing([*stored], 3)}; write them as BED, and give one"
            )
        return stored.popitem()[1]()
    with TextTable(path) as table:
        return parse_segmentation(table)


def stored_segmentations(path: StrPath) -> dict[str, Callable[[], Segmentation]]:
    """A reader for each track of an `.h5` of kind `segmentation`, by name."""
    from funtools.io.store import open_store

    with open_store(path, "segmentation") as store:
        names = store.table("tracks", ["name"])["name"].tolist()
    return {name: partial(_read_stored, path, track) for track, name in enumerate(names)}


def _read_stored(path: StrPath, track: int) -> Segmentation:
    from funtools.io.binned import BinnedTracks
    from funtools.io.store import open_store

    with open_store(path, "segmentation") as store:
        tracks, labels = BinnedTracks.open(store), store.table("states", ["name"])["name"].tolist()
        size, stored = tracks.grid.bin_size, tracks.grid.genome
        genome = sorted_genome(stored.lengths.items(), stored.source, stored.exact)
        parts = []
        for code, chrom in enumerate(genome):
            values = tracks.read(track, Window(chrom, 0, tracks.grid.bin_count(chrom)))
            edges = np.flatnonzero(np.diff(values, prepend=values.dtype.type(0), append=values.dtype.type(0)))
            firsts, stops = edges[:-1], edges[1:]
            ends = np.minimum(stops * size, genome.lengths[chrom])
            part = np.array([np.full(len(ends), code), firsts * size, ends, values[firsts]], np.int64)
            parts.append(part[:, part[3] > 0])
    codes, starts, ends, states = np.concatenate(parts, axis=1)
    if not 0 < states.max(initial=0) <= len(labels):
        raise DataError(f"{path} has no states, or some that it does not list; write it again")
    return Segmentation(list(genome), codes, starts, ends, states - 1, labels, genome)


def parse_segmentation(table: TextTable) -> Segmentation:
    """Read a BED that the caller has opened to see what it holds."""
    if not table.header:
        skip_bed_header(table)
    first = first_column(table)
    if len(table.first_row) < first + 4:
        raise DataError(f"{table.name} has no states; give a BED with the state in its fourth column")

    def parse(rows: Rows) -> tuple[Intervals, tuple[Ints, list[str]], Ints]:
        states, labels = rows.labels(first + 3)
        if "" in labels:
            rows.require(states != labels.index(""), first + 3, "is not a state")
        return (
            parse_intervals(rows, (first, first + 1, first + 2)),
            (states, [*map(whole_label, labels)]),
            rows.lines,
        )

    blocks, labelled, lines = zip(*table.map_blocks(parse, first + 4), strict=True)
    states, labels = _in_order(*pool_labels(labelled), key=state_order)
    intervals, order = sort_disjoint(blocks, np.concatenate(lines), table.name)
    return Segmentation(
        **vars(intervals), states=states[order], labels=labels, genome=reach_of(intervals, table.name)
    )


def sort_disjoint(blocks: Sequence[Intervals], lines: Ints, source: str) -> tuple[Intervals, Ints | slice]:
    """Join and sort intervals, which may not overlap. Also returns the order in which rows were taken."""
    pooled = pool_chromosomes([(block.codes, block.chromosomes) for block in blocks])
    codes, chromosomes = _in_order(*pooled, key=chromosome_order)
    starts = np.concatenate([block.starts for block in blocks])
    ends = np.concatenate([block.ends for block in blocks])
    keys = codes << 32 | starts
    order: Ints | slice = slice(None)
    if (keys[1:] < keys[:-1]).any() or (ends == starts).any():
        order = np.argsort(keys, kind="stable")
        order = order[ends[order] > starts[order]]
    codes, starts, ends = codes[order], starts[order], ends[order]
    if not len(starts):
        raise DataError(f"{source} has only intervals of no length; give starts from 0, as in BED")
    for row in np.flatnonzero((codes[1:] == codes[:-1]) & (starts[1:] < ends[:-1]))[:1]:
        first, second = sorted(lines[order][row : row + 2])
        raise DataError(
            f"{source}, line {second}: overlaps line {first} at {chromosomes[codes[row]]}:"
            f"{starts[row + 1] + 1:,}; a base may have one state only, so remove one of them"
        )
    return Intervals(chromosomes, codes, starts, ends), order


def reach_of(intervals: Intervals, source: str) -> Genome:
    """Each chromosome's last covered position, for sorted intervals."""
    last = np.flatnonzero(np.diff(intervals.codes, append=-1))
    names = [intervals.chromosomes[code] for code in intervals.codes[last]]
    return Genome(dict(zip(names, intervals.ends[last].tolist(), strict=True)), source, exact=False)


def _in_order(
    codes: Ints, names: list[str], key: Callable[[str], tuple[int, int, str]]
) -> tuple[Ints, list[str]]:
    ordered = sorted(names, key=key)
    places = {name: place for place, name in enumerate(ordered)}
    return np.array([places[name] for name in names])[codes], ordered
