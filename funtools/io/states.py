"""The one reader of STATES: a chromatin state for each of many epigenomes at each position."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np

from funtools.arrays import Array, Bools, Ints
from funtools.errors import DataError
from funtools.feedback import listing, note, progress
from funtools.genome import Genome, known_builds
from funtools.io.files import StrPath, display_name
from funtools.io.inputs import input_format
from funtools.io.segments import parse_segmentation, same_state
from funtools.io.state_parts import (
    NO_STATE,
    USUAL_BIN_SIZE,
    Block,
    LabelPool,
    Layout,
    Piece,
    check_epigenomes,
)
from funtools.io.state_tables import StateTables, is_state_table, read_any_header
from funtools.io.state_tracks import (
    StateTracks,
    Track,
    epigenome_of,
    segmentation_tracks,
    statebyline_track,
    stored_tracks,
)
from funtools.io.table import TextTable
from funtools.io.variants import Variants
from funtools.parallel import thread_map

T = TypeVar("T")

_ROWS_AT_ONCE = 8192


@dataclass(frozen=True)
class States:
    """The positions at which every epigenome has a state. Rows hold indices into `labels`.

    A *site* is a base as one number: its chromosome's place in `genome` times 2^32, plus its position from 0.
    -1 is no site.
    """

    epigenomes: list[str]
    labels: list[str]
    _layout: Layout
    _columns: Ints
    _codes: Array

    @property
    def genome(self) -> Genome:
        """Its lengths are the last positions that have a state."""
        return self._layout.genome

    @property
    def source(self) -> str:
        return self.genome.source

    @property
    def bin_size(self) -> int:
        return self._layout.bin_size

    @cached_property
    def build(self) -> Genome:
        """The known build at whose chromosome ends the states end, or else `genome`."""
        for known in known_builds().values():
            shared = [
                (end, known.lengths[name])
                for chrom, end in self.genome.lengths.items()
                if (name := known.find(chrom))
            ]
            short = [length - end for end, length in shared if length > 10**6]
            if short and -self.bin_size < min(short) < min(self.bin_size, 10**4):
                return replace(known, source=self.source)
        return self.genome

    def aligned(self, epigenomes: Sequence[str], labels: Sequence[str], owner: str) -> "States":
        """These states with the epigenomes and labels of `owner`, a model, in its order."""
        places = {name: place for place, name in enumerate(self.epigenomes)}
        absent = [name for name in epigenomes if name not in places]
        if absent and not self._layout.named and len(epigenomes) == len(places):
            note(f"{self.source} names no epigenomes; taking its columns in the order of {owner}")
            places = {name: place for place, name in enumerate(epigenomes)}
        elif absent or (not self._layout.named and len(epigenomes) != len(places)):
            raise DataError(
                f"{self.source} has {len(places):,} epigenomes ({listing(self.epigenomes, 3)}), but "
                f"{owner} needs {listing(absent or epigenomes, 3)}; give those that it was fitted to"
            )
        if len(places) > len(epigenomes):
            note(
                f"ignoring {listing([name for name in places if name not in epigenomes], 3)}: not in {owner}"
            )
        codes = np.full(256, NO_STATE, np.uint8)
        for code, label in enumerate(self.labels):
            matches = [place for place, known in enumerate(labels) if same_state(label, known)]
            if len(matches) != 1:
                raise DataError(
                    f"{self.source} has the state {label}, but {owner} knows only {listing(labels)}; "
                    "fit a model to these states"
                )
            codes[code] = matches[0]
        columns = self._columns[[places[name] for name in epigenomes]]
        return States(list(epigenomes), list(labels), self._layout, columns, codes[self._codes])

    def map_blocks(self, function: Callable[[Block], T], chrom: str) -> Iterator[T]:
        """Apply `function` on threads. The blocks of an unsorted table interleave."""
        return thread_map(lambda piece: function(_complete(piece.load())), self._pieces(chrom))

    def map_sites(self, function: Callable[[Array], T], sites: Ints) -> Iterator[tuple[Ints, T]]:
        """Apply `function` on threads to the rows at `sites`. Yields indices into `sites`, and its result."""
        order = np.argsort(sites, kind="stable")
        in_order = sites[order]

        def work(task: tuple[Piece, int, int]) -> list[tuple[Ints, T]]:
            piece, first, last = task
            block = _complete(piece.load())
            rows = _interval_of(in_order[first:last] & 0xFFFFFFFF, block.starts, block.ends)
            hits = np.flatnonzero(rows >= 0)
            parts = [hits[at : at + _ROWS_AT_ONCE] for at in range(0, len(hits), _ROWS_AT_ONCE)]
            return [(order[first + part], function(block.rows[rows[part]])) for part in parts]

        def tasks() -> Iterator[tuple[Piece, int, int]]:
            for code in np.unique(in_order[in_order >= 0] >> 32).tolist():
                for piece in self._pieces([*self.genome][code]):
                    first, last = np.searchsorted(in_order, (code << 32) + np.array([piece.start, piece.end]))
                    if first < last:
                        yield piece, first, last

        for results in thread_map(work, tasks()):
            yield from results

    def rows_at(self, sites: Ints) -> Array:
        """Sites x epigenomes; NO_STATE throughout a row that `covers` denies."""
        rows = np.full((len(sites), len(self.epigenomes)), NO_STATE, np.uint8)
        for places, found in self.map_sites(lambda found: found, sites):
            rows[places] = found
        return rows

    def sites_of(self, variants: Variants) -> Ints:
        """Refuses variants of another build."""
        variants.check_against(self.build)
        codes = np.array(self.genome.numbers_of(variants.chromosomes))
        found = codes[variants.codes]
        return np.where((found >= 0) & (variants.positions > 0), (found << 32) + variants.positions - 1, -1)

    def bins_of(self, sites: Ints) -> Ints:
        """The first site of each one's bin."""
        return sites - (sites & 0xFFFFFFFF) % self.bin_size

    def covers(self, sites: Ints) -> Bools:
        return _interval_of(sites, *self._covered) >= 0

    @cached_property
    def position_count(self) -> int:
        return int(self.positions_in(*self._covered).sum())

    def positions_in(self, starts: Ints, ends: Ints) -> Ints:
        """An interval is a position for each bin that it begins."""
        return -((starts - ends) // self.bin_size)

    def draw_sites(self, count: int, rng: np.random.Generator) -> Ints:
        """The first bases of so many distinct positions, or of all if there are no more, in order."""
        total = self.position_count
        ranks = np.sort(rng.choice(total, count, replace=False)) if count < total else np.arange(total)
        firsts = np.cumsum(np.append(0, self.positions_in(*self._covered)))
        runs = np.searchsorted(firsts, ranks, "right") - 1
        return self._covered[0][runs] + (ranks - firsts[runs]) * self.bin_size

    def _pieces(self, chrom: str) -> list[Piece]:
        return self._layout.pieces(chrom, self._columns, self._codes)

    @cached_property
    def _covered(self) -> tuple[Ints, Ints]:
        """The stretches of sites that have states."""

        def survey(base: int, piece: Piece) -> tuple[Ints, Ints, int, Bools]:
            block = piece.load()
            whole = block.rows.max(1) != NO_STATE
            lacking = block.rows[~whole] == NO_STATE
            some = ~lacking.all(1)
            lost = self.positions_in(block.starts[~whole][some], block.ends[~whole][some]).sum()
            starts, ends, _ = join_runs(block.starts[whole] + base, block.ends[whole] + base)
            return starts, ends, lost, lacking[some].any(0)

        starts, ends, lost, lacking = zip(
            *(
                found
                for code, chrom in enumerate(self.genome)
                for found in thread_map(partial(survey, code << 32), self._pieces(chrom))
            ),
            strict=True,
        )
        short = listing(
            [self.epigenomes[i] for i in np.flatnonzero(np.any(lacking, 0))] or self.epigenomes, 3
        )
        if not sum(map(len, starts)):
            raise DataError(f"{self.source}: no position has a state in every epigenome; check {short}")
        if sum(lost):
            note(f"leaving out {sum(lost):,} position(s) with no state in some epigenome ({short})")
        return join_runs(np.sort(np.concatenate(starts)), np.sort(np.concatenate(ends)))[:2]


def join_runs(starts: Ints, ends: Ints, values: Array | None = None) -> tuple[Ints, Ints, Bools]:
    """Join sorted intervals that abut and have equal values. Also says which of them begin a run."""
    new = np.ones(len(starts), bool)
    new[1:] = (starts[1:] != ends[:-1]) | (values is not None and values[1:] != values[:-1])
    return starts[new], ends[np.roll(new, -1)], new


def _interval_of(points: Ints, starts: Ints, ends: Ints) -> Ints:
    found = np.searchsorted(starts, points, "right") - 1
    return np.where(points < ends[found], found, -1) if len(ends) else found


def _complete(block: Block) -> Block:
    if block.rows.max() != NO_STATE:
        return block
    whole = block.rows.max(1) != NO_STATE
    return Block(block.starts[whole], block.ends[whole], block.rows[whole])


def open_states(
    paths: StrPath | Sequence[StrPath],
    bin_size: int | None = None,
    names: StrPath | None = None,
    line_size: int = USUAL_BIN_SIZE,
) -> States:
    """Read files, or directories of them, in any form of STATES. Each is read once, so `-` will do.

    The bin size is found from the coordinates unless given; a line of a statebyline file is otherwise
    `line_size` bases. `names` lists the epigenomes of a matrix that has no header.
    """
    files = _expand([paths] if isinstance(paths, str | os.PathLike) else paths)
    source = display_name(files[0]) + (f" and {len(files) - 1:,} more" if len(files) > 1 else "")
    for path in [*files, *filter(None, [names])]:
        input_format(path)  # a mistyped name fails before any long reading
    pool = LabelPool()
    tables, tracks = StateTables(pool), StateTracks(pool)

    def read(path: str, table_too: bool = False) -> list[Track]:
        if input_format(path) != "text":
            return stored_tracks(path)
        with TextTable(path) as table:
            if len(table.first_row) == 2:
                return [statebyline_track(table, bin_size or line_size)]
            read_any_header(table)
            if not is_state_table(table):
                return list(segmentation_tracks(epigenome_of(path), parse_segmentation(table)))
            if not table_too:
                raise _mixed_forms(files[0], path)
            tables.add(table)
        return []

    # The threads share a table's blocks, or take a track file each.
    first = read(files[0], table_too=True)
    others = thread_map(read, files[1:]) if first else (read(path, table_too=True) for path in files[1:])
    for path, found in zip(
        files, progress(chain([first], others), "reading states", len(files)), strict=True
    ):
        if found and not first:
            raise _mixed_forms(path, files[0])
        for track in found:
            tracks.add(track)
        check_epigenomes(len(tracks.epigenomes), source)
    layout = tracks if first else tables
    layout.finish(source, bin_size)
    if names is not None:
        layout.epigenomes, layout.named = _read_names(names, layout, source), True
    if len(layout.epigenomes) < 2:
        raise DataError(
            f"{source} holds one epigenome, {layout.epigenomes[0]}; give the states of two or more"
        )
    labels, codes = pool.in_order()
    return States(layout.epigenomes, labels, layout, np.arange(len(layout.epigenomes)), codes)


def _expand(paths: Sequence[StrPath]) -> list[str]:
    files = []
    for path in [os.fspath(path) for path in paths]:
        inside = sorted(str(file) for file in Path(path).glob("[!.]*") if file.is_file())
        if os.path.isdir(path) and not inside:
            raise DataError(f"{path} is a directory with no files; give the states")
        files += inside or [path]
    return files


def _mixed_forms(track: str, table: str) -> DataError:
    return DataError(f"{track} has a track per epigenome, but {table} has a column for each; give one form")


def _read_names(path: StrPath, layout: Layout, source: str) -> list[str]:
    if layout.named:
        raise DataError(f"{source} names its epigenomes already; leave out {display_name(path)}")
    with TextTable(path) as table:
        # A name may hold blanks; a table of several columns has it in the first.
        table.separator = table.separator.replace(" ", "\t")
        names = table.read(width=1).strings(0)
    count = len(layout.epigenomes)
    if not len(names) == len({*names} - {""}) == count:
        raise DataError(
            f"{table.name} has {len({*names}):,} distinct names in {len(names):,} rows, but {source} has "
            f"{count:,} epigenomes; list each once, in order, with no header"
        )
    return names
