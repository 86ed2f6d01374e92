"""States with a track per epigenome: segmentation BEDs, ChromHMM's statebyline files, or an `.h5`."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from funtools._native import states as native
from funtools.arrays import Array, Ints
from funtools.errors import DataError
from funtools.genome import MAX_POSITION, Genome, chromosome_key, sorted_genome
from funtools.io.files import file_stem
from funtools.io.segments import Segmentation, stored_segmentations
from funtools.io.state_parts import (
    FINEST_GRID,
    MAX_STATES,
    NO_STATE,
    USUAL_BIN_SIZE,
    Block,
    Label,
    LabelPool,
    Piece,
    Spool,
    parse_states,
    too_many_states,
)
from funtools.io.store import open_store
from funtools.io.table import TextTable

_BLOCK_CELLS = 1 << 22


@dataclass(frozen=True)
class Track:
    """One epigenome on one chromosome: in state `labels[states[i]]` from base `edges[i]` on."""

    epigenome: str
    source: str
    chrom: str
    edges: Ints
    states: Array
    """NO_STATE in gaps and from the last edge on."""
    labels: list[Label]
    bin_size: int = 0
    """Where the file's form tells it."""


def epigenome_of(path: str) -> str:
    """A file's name up to its first dot, less ChromHMM's ending, such as `_15_coreMarks_mnemonics`."""
    return re.sub(r"(.+)_\d+_([^\W\d]\w*_)?(segments|dense|mnemonics|stateno)$", r"\1", file_stem(path))


def segmentation_tracks(epigenome: str, segments: Segmentation) -> Iterator[Track]:
    if len(segments.labels) > MAX_STATES:
        raise too_many_states(segments.source)
    labels = [Label(text, segments.source) for text in segments.labels]
    for chrom, rows in segments.by_chromosome():
        starts, ends = segments.starts[rows], segments.ends[rows]
        gaps = np.flatnonzero(ends != np.append(starts[1:], -1))
        states = np.insert(segments.states[rows].astype(np.uint8), gaps + 1, NO_STATE)
        yield Track(
            epigenome, segments.source, chrom, np.insert(starts, gaps + 1, ends[gaps]), states, labels
        )


def stored_tracks(path: str) -> list[Track]:
    """The tracks of an `.h5`. A lone one is named for its file, since stacked models all call it the same."""
    stored = stored_segmentations(path)
    with open_store(path) as store:
        bin_size = store.attribute("bin_size")
    return [
        replace(track, bin_size=bin_size)
        for name, read in stored.items()
        for track in segmentation_tracks(name if len(stored) > 1 else epigenome_of(path), read())
    ]


def statebyline_track(table: TextTable, bin_size: int) -> Track:
    """Read the cell and chromosome, a line `MaxState E`, and a state per bin."""
    epigenome, chrom = table.first_row
    table.read_header()
    if not table.first_row[0].lower().startswith("maxstate"):
        raise DataError(
            f"{table.name} has two columns, but no second line `MaxState E`; give segmentation BEDs, "
            "statebyline files, or a table of chrom, start, end and a column per epigenome"
        )
    table.read_header()
    labels: dict[str, Label] = {}
    blocks = []
    for codes, found in table.map_blocks(partial(parse_states, columns=[0]), width=1):
        for label in found:
            labels.setdefault(label.text, label)
        if len(labels) > MAX_STATES:
            raise too_many_states(table.name)
        blocks.append(np.array([[*labels].index(label.text) for label in found], np.uint8)[codes[:, 0]])
    states = np.concatenate([*blocks, np.array([NO_STATE], np.uint8)])
    bins = np.flatnonzero(np.append(True, states[1:] != states[:-1]))
    if bins[-1] * bin_size > MAX_POSITION:
        raise DataError(f"{table.name} runs past position {MAX_POSITION:,}, the limit; check the bin size")
    return Track(epigenome, table.name, chrom, bins * bin_size, states[bins], [*labels.values()], bin_size)


class StateTracks:
    """Tracks are laid side by side on one grid, a window at a time."""

    def __init__(self, pool: LabelPool) -> None:
        self.epigenomes: list[str] = []
        self.named = True
        self.genome, self.bin_size = Genome({}), 0
        self._pool, self._spool, self._grid = pool, Spool(), 0
        self._stored: dict[tuple[str, str], tuple[str, tuple[int, int]]] = {}
        self._reach: dict[str, tuple[str, int]] = {}

    def add(self, track: Track) -> None:
        key = chromosome_key(track.chrom)
        if (track.epigenome, key) in self._stored:
            raise DataError(
                f"{self._stored[track.epigenome, key][0]} and {track.source} both hold {track.chrom} of "
                f"{track.epigenome}; give each epigenome once, under its own name"
            )
        if track.epigenome not in self.epigenomes:
            self.epigenomes.append(track.epigenome)
        data = (
            track.edges.astype(np.uint32).tobytes() + self._pool.numbers(track.labels)[track.states].tobytes()
        )
        self._stored[track.epigenome, key] = track.source, self._spool.put(data)
        chrom, end = self._reach.get(key, (track.chrom, 0))
        self._reach[key] = chrom, max(end, int(track.edges[-1]))
        self._grid = math.gcd(self._grid, track.bin_size)
        if not self._grid or (track.edges[:-1].astype(np.uint32) % self._grid).any():
            self._grid = int(np.gcd.reduce(track.edges[:-1], initial=self._grid))

    def finish(self, source: str, bin_size: int | None) -> None:
        self.genome = sorted_genome(self._reach.values(), source, exact=False)
        self.bin_size = bin_size or (self._grid if self._grid >= FINEST_GRID else USUAL_BIN_SIZE)

    def pieces(self, chrom: str, columns: Ints, codes: Array) -> list[Piece]:
        stored = [
            self._stored.get((self.epigenomes[i], chromosome_key(chrom)), ("", (0, 0))) for i in columns
        ]
        offsets = np.cumsum([0, *(size // 5 for _, (_, size) in stored)])
        edges, states = np.empty(offsets[-1], np.uint32), np.empty(offsets[-1], np.uint8)
        for (_, place), first, last in zip(stored, offsets, offsets[1:], strict=False):
            data = self._spool.get(place)
            edges[first:last] = np.frombuffer(data, np.uint32, last - first)
            states[first:last] = np.frombuffer(
                data[4 * (last - first) :].translate(codes.tobytes()), np.uint8
            )

        def load(start: int, end: int) -> Block:
            size = self.bin_size
            rows, bins = native.paint(offsets, edges, states, size, start // size, -(-(end - start) // size))
            return Block(bins * size, np.append(bins[1:] * size, end), rows)

        length, step = self.genome.lengths[chrom], self.bin_size * min(_BLOCK_CELLS // len(columns), 1 << 16)
        spans = [(start, min(start + step, length)) for start in range(0, length, step)]
        return [Piece(*span, partial(load, *span)) for span in spans]
