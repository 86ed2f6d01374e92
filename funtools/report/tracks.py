"""Whatever lies along the genome, as lanes that can be read over any region."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from funtools.arrays import Array, Bools, Ints
from funtools.bins import WINDOW_BINS, Grid, Window
from funtools.errors import DataError
from funtools.funlda.features import Mark, TrackFeatures
from funtools.funlda.valley import BIN_SIZE
from funtools.genome import Genome, Region
from funtools.hmm.model import MAX_STATES
from funtools.io.bed import Intervals, parse_intervals, pool_chromosomes
from funtools.io.binned import BinnedTracks
from funtools.io.dialect import header_key, is_number
from funtools.io.files import BED_SUFFIXES, file_stem, text_suffix
from funtools.io.rows import Rows
from funtools.io.score_sources import Regions, SignalScores, Steps, steps_of
from funtools.io.scores import UnpickedStates, open_scores
from funtools.io.segments import (
    Segmentation,
    parse_segmentation,
    reach_of,
    read_segmentation,
    split_state,
    state_order,
)
from funtools.io.signal import Signal
from funtools.io.state_tracks import epigenome_of
from funtools.io.store import Store
from funtools.io.table import TextTable
from funtools.io.variants import CHROM_NAMES
from funtools.marks import is_histone, parse_track_name
from funtools.report.results import HEAD_COLUMNS, HEAD_ROWS, Head, StoredResult, head_cells, words

_WINDOW = BIN_SIZE * WINDOW_BINS
_MOST_CELLS = 1 << 23
_ROLES = {"scores": "score", "calls": "calls", "posteriors": "posterior", "segmentation": "states"}


@dataclass(frozen=True)
class Lane:
    """One track. Its role is `signal`, `valley`, `score`, `calls`, `posterior` or `states`."""

    tissue: str
    what: str
    role: str
    genome: Genome
    read: Callable[[Region], Steps]
    """Takes a region inside a chromosome of `genome`."""
    states: Sequence[str] = ()
    """What the values count, from 0, in a lane of states."""
    derived: bool = False

    def steps(self, region: Region) -> Steps:
        chrom = self.genome.find(region.chrom)
        if chrom is None or region.start >= self.genome.lengths[chrom]:
            return Steps(np.array([region.start, region.end]), np.full((1, 1), np.nan, np.float32))
        return self.read(Region(chrom, region.start, min(region.end, self.genome.lengths[chrom])))


@dataclass(frozen=True)
class Tracks:
    """One file's lanes, and the windows in which they may have data."""

    name: str
    lanes: Sequence[Lane]
    windows: Sequence[Region]
    bin_size: int = BIN_SIZE
    form: str = "h5"
    head: Head | None = None
    thinned: bool = False

    @property
    def genome(self) -> Genome:
        return self.lanes[0].genome


def _regions(grid: Grid, windows: Iterable[Window]) -> list[Region]:
    size, lengths = grid.bin_size, grid.genome.lengths
    return [Region(chrom, start * size, min(stop * size, lengths[chrom])) for chrom, start, stop in windows]


def _covering(genome: Genome, extents: Callable[[str], Sequence[Ints]], size: int = BIN_SIZE) -> list[Region]:
    grid = Grid(genome, size)
    return _regions(grid, (each for chrom in genome for each in grid.windows_over(chrom, *extents(chrom))))


def _binned(grid: Grid, read: Callable[[Window], Array], region: Region) -> Steps:
    window = grid.bins_of(region)
    edges = (np.arange(window.start, window.stop + 1) * grid.bin_size).clip(region.start, region.end)
    return Steps(edges, read(window).reshape(1, -1))


def stored_tracks(store: Store) -> Tracks:
    bins, result = BinnedTracks.open(store), StoredResult(store)
    names = words(store.table("tracks", ["name"])["name"])
    table = result.read("tracks", "name tissue sample mark valley state", texts="part")
    states = words(store.table("states", ["name"])["name"]) if store.kind == "segmentation" else []

    def read(row: int, window: Window) -> Array:
        values = bins.read(row, window)
        if values.dtype.kind == "f":
            return values
        return np.where(values == bins.fill, np.nan, values.astype(np.float32) - bool(states))

    def column(*choices: str) -> list[str]:
        return next((words(table[name]) for name in choices if name in table), [""] * len(names))

    roles = np.where(table.get("valley", np.zeros(len(names))), "valley", _ROLES.get(store.kind, "signal"))
    tissues, whats = column("tissue", "sample", "name"), column("mark", "part", "state")
    whats = [f"E{what}" for what in whats] if store.kind == "posteriors" else whats
    lanes = [
        Lane(*described, bins.grid.genome, partial(_binned, bins.grid, partial(read, row)), states)
        for row, described in enumerate(zip(tissues, whats, roles.tolist(), strict=True))
    ]
    return Tracks(store.name, lanes, _regions(bins.grid, bins.stored_windows()), bins.grid.bin_size)


def _bed_tracks(text: TextTable, path: str, name: str | None) -> Tracks:
    """A bedGraph, a segmentation or a plain BED."""
    if segments := _numbered_segments(text, path):
        return _segment_tracks(segments, name or epigenome_of(path))
    try:
        with open_scores([path]) as scores:
            (source,) = scores.sources
    except UnpickedStates:
        return _segment_tracks(read_segmentation(path), name or epigenome_of(path))
    if isinstance(source, SignalScores):
        return signal_tracks(source.signal, path, name, "bedGraph")
    assert isinstance(source, Regions)
    windows = _covering(source.genome, lambda chrom: [*source.edges(chrom).reshape(-1, 2).T])
    lane = Lane(name or file_stem(path), "regions", "score", source.genome, source.steps)
    return Tracks(path, [lane], windows, form="BED")


def _numbered_segments(text: TextTable, path: str) -> Segmentation | None:
    """States from 1 that recur, even in separate stretches, as `csp assign` writes them."""
    signal = text_suffix(path) in BED_SUFFIXES[1:] or parse_track_name(path)[1]
    if len(text.first_row) == 4 and split_state(text.first_row[3])[0] and not signal:
        with suppress(DataError):
            segments = parse_segmentation(text)
            few = len(segments.labels) <= min(len(segments.starts) // 2, MAX_STATES)
            return segments if few and all(split_state(label)[0] for label in segments.labels) else None
    return None


def signal_tracks(signal: Signal, path: str, name: str | None, form: str) -> Tracks:
    """`name` is the track's mark, if it looks like one, or else its tissue."""
    tissue, mark = parse_track_name(path)
    if name is not None:
        given_tissue, mark = parse_track_name(name)
        tissue = (given_tissue or tissue) if mark else name
    said = re.search("valley|score", (name or os.path.basename(path)).lower())
    role = said[0] if said else "signal" if mark else "score"
    tissue = tissue or ("" if mark else file_stem(path))
    what = (mark or "") if role != "score" else "score" if said else ""
    lanes = [Lane(tissue, what, role, signal.genome, SignalScores(signal).steps)]
    if role == "signal" and is_histone(what):
        grid = Grid(signal.genome, BIN_SIZE)
        valleys = TrackFeatures(tissue, [Mark(what, True)], [signal], grid)
        lanes.append(
            replace(lanes[0], role="valley", read=partial(_binned, grid, valleys.read), derived=True)
        )
    return Tracks(path, lanes, _covering(signal.genome, signal.extents), form=form)


def _interval_steps(intervals: Intervals, values: Array, region: Region) -> Steps:
    """Of intervals in order of chromosome number and position."""
    code = intervals.chromosomes.index(region.chrom) if region.chrom in intervals.chromosomes else -1
    low, high = intervals.codes.searchsorted([code, code + 1])
    first = low + intervals.ends[low:high].searchsorted(region.start, "right")
    rows = slice(first, low + intervals.starts[low:high].searchsorted(region.end))
    return steps_of(intervals.starts[rows], intervals.ends[rows], values[rows], np.nan, region)


def _interval_windows(intervals: Intervals, genome: Genome, size: int) -> list[Region]:
    def extents(chrom: str) -> list[Ints]:
        rows = intervals.codes == intervals.chromosomes.index(chrom)
        return [intervals.starts[rows], intervals.ends[rows]]

    return _covering(genome, extents, size)


def _bin_size(intervals: Intervals) -> int:
    return BIN_SIZE if (intervals.starts % 200).any() else 200


def _segment_tracks(segments: Segmentation, name: str) -> Tracks:
    read, size = partial(_interval_steps, segments, segments.states), _bin_size(segments)
    lane = Lane(name, "", "states", segments.genome, read, segments.labels)
    rows = slice(HEAD_ROWS)
    chroms, states = np.array(segments.chromosomes), np.array(segments.labels)
    columns = (
        chroms[segments.codes[rows]],
        segments.starts[rows],
        segments.ends[rows],
        states[segments.states[rows]],
    )
    cells = [*map(list, zip(*map(words, columns), strict=True))]
    head = Head("segments", ["chrom", "start", "end", "state"], cells, (len(segments.starts), 4))
    return Tracks(
        segments.source, [lane], _interval_windows(segments, segments.genome, size), size, "BED", head
    )


def pool_states(files: Sequence[Tracks]) -> list[Tracks]:
    """Segmentation BEDs that end with the same state are taken to be of one model, and share its states."""

    def is_segmentation(file: Tracks) -> bool:
        return file.form == "BED" and file.lanes[0].role == "states"

    models: dict[str, set[str]] = {}
    for file in filter(is_segmentation, files):
        models.setdefault(file.lanes[0].states[-1], set()).update(file.lanes[0].states)

    def pooled(lane: Lane) -> Lane:
        states = sorted(models[lane.states[-1]], key=state_order)
        codes = np.array([*map(states.index, lane.states), np.nan], np.float32)

        def read(region: Region) -> Steps:
            steps = lane.read(region)
            return Steps(steps.edges, codes[np.nan_to_num(steps.values, nan=-1).astype(int)])

        return replace(lane, states=states, read=read)

    return [replace(file, lanes=[pooled(file.lanes[0])]) if is_segmentation(file) else file for file in files]


def _interval_columns(text: TextTable) -> list[str] | None:
    """The headings after chromosome, start and end, if the header begins with those."""
    names = text.first_row[text.first_row[:1] == [""] :]
    keys = [header_key(name).removeprefix("chrom").strip("_") for name in names[1:3]]
    return names[3:] if keys == ["start", "end"] and header_key(names[0]) in CHROM_NAMES else None


def has_intervals(text: TextTable) -> bool:
    if (further := _interval_columns(text)) is not None:
        return further != ["gene", "regions"]
    # A matrix of states has numbers for headings.
    first, *places = text.first_row[:3] or [""]
    return len(places) == 2 and all(map(is_number, places)) and not first.lower().startswith("state")


def text_tracks(text: TextTable, path: str, name: str | None, needed: Callable[[Intervals], Bools]) -> Tracks:
    """A bedGraph, a BED, or intervals with a column per track. Thinning spares the `needed` rows."""
    further = _interval_columns(text) or []
    if len(further) > 1 and header_key(further[0]) not in ("name", "width"):
        return _table_tracks(text, needed)
    return _bed_tracks(text, path, name)


@dataclass(frozen=True)
class _Block:
    intervals: Intervals
    values: Array
    needed: Bools

    def take(self, rows: Array) -> "_Block":
        places = {name: getattr(self.intervals, name)[rows] for name in ("codes", "starts", "ends")}
        return _Block(replace(self.intervals, **places), self.values[rows], self.needed[rows])

    def thinned(self, stride: int) -> "_Block":
        """One window in every `stride`."""
        firsts, lasts = self.intervals.starts // _WINDOW, (self.intervals.ends - 1) // _WINDOW
        return self.take(self.needed | (lasts // stride * stride >= firsts))


def _table_tracks(text: TextTable, needed: Callable[[Intervals], Bools]) -> Tracks:
    header = text.read_header()
    first = int(header[0] == "")
    columns = range(first + 3, len(header))
    cells = [cell.replace(",", ".") for cell in text.first_row[first + 3 :] if cell != "NA"]
    # States are words or count from 1, so only scores have a fraction or a 0.
    numbers = [float(cell) for cell in cells if is_number(cell)]
    numeric = any(number % 1 or number < 1 for number in numbers) or numbers == [1] * len(cells)
    states: dict[str, int] = {}

    def parse(rows: Rows) -> tuple[Rows, Intervals, Array]:
        places = parse_intervals(rows, (first, first + 1, first + 2))
        return rows, places, rows.matrix(columns if numeric else [], missing=True).astype(np.float32)

    def numbered(codes: Ints, labels: list[str]) -> Array:
        places = [
            np.nan if label in ("NA", "") else states.setdefault(label, len(states)) for label in labels
        ]
        return np.array(places, np.float32)[codes]

    blocks: list[_Block] = []
    stride, size, top = 1, 0, []
    for rows, places, values in text.map_blocks(parse):
        if not size:
            top = head_cells(rows)
        size += len(rows)
        values = values if numeric else np.column_stack([numbered(*rows.labels(each)) for each in columns])
        blocks.append(_Block(places, values, needed(places)).thinned(stride))
        while stride < 256 and sum((~each.needed).sum() for each in blocks) * len(columns) > _MOST_CELLS:
            stride *= 2
            blocks = [each.thinned(stride) for each in blocks]
    codes, chromosomes = pool_chromosomes(
        [(each.intervals.codes, each.intervals.chromosomes) for each in blocks]
    )
    starts, ends = (
        np.concatenate([getattr(each.intervals, edge) for each in blocks]) for edge in ("starts", "ends")
    )
    order = np.lexsort([starts, codes])
    places = Intervals(chromosomes, codes[order], starts[order], ends[order])
    values = np.concatenate([each.values for each in blocks])[order]
    labels = sorted(states, key=state_order)
    if states:
        ranks = np.append(np.argsort([states[label] for label in labels]), np.nan).astype(np.float32)
        values = ranks[np.nan_to_num(values, nan=-1).astype(np.int32)]
    genome, bin_size = reach_of(places, text.name), _bin_size(places)
    parts = header[first + 3] == "score"
    role = "states" if not numeric else "posterior" if header[first + 3].split(":")[-1] == "E1" else "score"
    lanes = [
        Lane(*named, role, genome, partial(_interval_steps, places, column), labels)
        for name, column in zip(header[first + 3 :], values.T, strict=True)
        for named in [("", name) if parts else (name.partition(":")[::2] if numeric else (name, ""))]
    ]
    head = Head("intervals", header[:HEAD_COLUMNS], top, (size, len(header)))
    windows = _interval_windows(places, genome, bin_size)
    return Tracks(text.name, lanes, windows, bin_size, "table of intervals", head, stride > 1)
