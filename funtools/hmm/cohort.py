"""Counts or calls from any mix of `.h5` and ChromHMM files, joined by name."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from funtools.arrays import Array
from funtools.bins import WINDOW_BINS, Grid, Window
from funtools.errors import DataError
from funtools.feedback import listing, note
from funtools.genome import MAX_POSITION, Genome, autosomes, merge_genomes
from funtools.hmm.chain import MISSING
from funtools.hmm.model import Track, track_columns, tracks_named
from funtools.io.binned import BinnedTracks
from funtools.io.chromhmm_matrix import Matrix, read_matrices
from funtools.io.files import StrPath
from funtools.io.inputs import input_format
from funtools.io.scratch import scratch_file
from funtools.io.store import Store, open_store

Kind = Literal["counts", "calls"]

DEFAULT_BIN_SIZE = 200
STACKED_CELL = "genome"
_SUFFIXES = {"counts": ("_signal", "_controlsignal"), "calls": ("_binary",)}
_STORAGE = {"counts": (np.float32, np.nan), "calls": (np.uint8, MISSING)}


@dataclass(eq=False)
class Column:
    """A track and its data."""

    track: Track
    parts: dict[str, Callable[[Window], Array]] = field(default_factory=dict)
    """A reader for each chromosome that has data. Any thread may call it."""
    role: str = "signal"
    control: "Column | None" = None


@dataclass(frozen=True)
class Cohort:
    kind: Kind
    grid: Grid
    columns: list[Column]
    concatenated: bool = False
    cell: str = STACKED_CELL
    inputs: Sequence[StrPath] = ()
    bin_size_known: bool = True

    @property
    def chromosomes(self) -> list[str]:
        """Those with data."""
        present = {chrom for column in self.columns for chrom in column.parts}
        return [chrom for chrom in self.grid.genome if chrom in present]

    @property
    def controls(self) -> list[Column]:
        return list(dict.fromkeys(column.control for column in self.columns if column.control))

    def read(self, column: Column | None, window: Window) -> Array:
        if column and window.chrom in column.parts:
            return column.parts[window.chrom](window)
        dtype, fill = _STORAGE[self.kind]
        return np.full(window.stop - window.start, fill, dtype)

    def create_tracks(self, store: Store, count: int) -> BinnedTracks:
        """Start the bins of a file of counts or calls that is laid out as this cohort is."""
        store.set_attributes(layout="concatenated" if self.concatenated else "stacked", cell=self.cell)
        return BinnedTracks.create(store, self.grid, count, *_STORAGE[store.kind])


def whole_bins(grid: Grid, chrom: str) -> int:
    """As in ChromHMM, a short last bin is left out."""
    return grid.genome.lengths[chrom] // grid.bin_size


def whole_windows(grid: Grid, chromosomes: Iterable[str]) -> list[Window]:
    sizes = {chrom: whole_bins(grid, chrom) for chrom in chromosomes}
    return [
        Window(chrom, start, min(start + WINDOW_BINS, bins))
        for chrom, bins in sizes.items()
        for start in range(0, bins, WINDOW_BINS)
    ]


def count_columns(columns: Sequence[Column]) -> dict[str, list[str]]:
    """The table `tracks` of a file of counts."""
    controls = [column.control.track.name if column.control else "" for column in columns]
    tracks = track_columns([column.track for column in columns])
    return tracks | {"role": [column.role for column in columns], "control": controls}


def control_column(number: int) -> Column:
    return Column(Track(f"control:{number}", "", ""), role="control")


@contextmanager
def open_cohort(
    paths: Sequence[StrPath], kind: Kind, bin_size: int | None = None, usual_bin_size: int | None = None
) -> Iterator[Cohort]:
    """Open files and directories. ChromHMM's files have the bin size of the `.h5` files, or the one given."""
    files = _list_files(paths, kind)
    texts = [file for file in files if input_format(file) != "h5"]
    with ExitStack() as stack:
        stores = [stack.enter_context(open_store(file, kind)) for file in files if file not in texts]
        cohorts = [stored_cohort(store) for store in stores]
        sizes = {cohort.grid.bin_size: cohort.grid.genome.source for cohort in cohorts}
        if len(sizes := sizes | ({bin_size: "--bin-size"} if bin_size else {})) > 1:
            found = " and ".join(f"{size} bp in {source}" for size, source in sizes.items())
            raise DataError(f"the bin sizes differ: {found}; use one size")
        if texts:
            scratch = stack.enter_context(scratch_file())
            signals = [file for file in texts if "_controlsignal" not in Path(file).name]
            controls = read_matrices([file for file in texts if file not in signals], False, scratch)
            size = next(iter(sizes), usual_bin_size or DEFAULT_BIN_SIZE)
            cohorts += _text_cohorts(read_matrices(signals, kind == "calls", scratch), controls, size)
        joined = _join(cohorts)
        if texts:
            _check_gaps(joined)
        yield replace(joined, inputs=files, bin_size_known=bool(sizes))


def _list_files(paths: Sequence[StrPath], kind: Kind) -> list[str]:
    files = []
    for path in map(str, paths):
        if os.path.isdir(path):
            names = [name for name in sorted(os.listdir(path)) if not name.startswith(".")]
            found = [name for name in names if any(suffix in name for suffix in _SUFFIXES[kind])]
            if not found:
                raise DataError(f"{path} has no {_SUFFIXES[kind][0]} files; name the files of {kind} instead")
            files += [os.path.join(path, name) for name in found]
            continue
        suffix = re.search(r"(_binary|_signal|_controlsignal)\.txt(\.gz)?$", path)
        if suffix and suffix[1] not in _SUFFIXES[kind]:
            remedy = "run `stack-hmm binarize` on it first" if kind == "calls" else "give its _signal file"
            raise DataError(f"{path} does not hold {kind}; {remedy}")
        files.append(path)
    return list(dict.fromkeys(files))


def stored_cohort(store: Store) -> Cohort:
    tracks, table = BinnedTracks.open(store), store.table("tracks")
    columns = [Column(Track(*row)) for row in zip(table["name"], table["sample"], table["mark"], strict=True)]
    by_offset = {offset: chrom for chrom, offset in tracks.grid.offsets.items()}

    def read(track: int, chrom: str, window: Window) -> Array:
        return tracks.read(track, window._replace(chrom=chrom))

    # A chromosome with data has all of its windows, so its first tells.
    for track, offset in sorted(store.chunked("bins").stored):
        if offset in by_offset:
            columns[track].parts[by_offset[offset]] = partial(read, track, by_offset[offset])
    by_name = {column.track.name: column for column in columns}
    for column, role, control in zip(columns, table.get("role", ()), table.get("control", ()), strict=False):
        column.role, column.control = role, by_name.get(control)
    kind: Kind = "calls" if store.kind == "calls" else "counts"
    columns = [column for column in columns if column.role != "control"]
    return Cohort(kind, tracks.grid, columns, store.attribute("layout") != "stacked", store.attribute("cell"))


def _text_cohorts(matrices: list[Matrix], controls: list[Matrix], bin_size: int) -> list[Cohort]:
    if not matrices:
        raise DataError(f"{controls[0].source} holds only a control; give its _signal file too")
    if controls:
        note("using the _controlsignal files as controls")
    by_place = {(control.cell, control.chrom): control for control in controls}
    cohorts = []
    for matrix in matrices:
        if matrix.bins * bin_size > MAX_POSITION:
            raise DataError(f"{matrix.source} reaches past position {MAX_POSITION:,}; check --bin-size")
        tracks = enumerate(tracks_named(matrix.names, matrix.cell))
        columns = [Column(track, {matrix.chrom: partial(matrix.read, index)}) for index, track in tracks]
        if any(control.cell == matrix.cell for control in controls):
            _attach_controls(columns, matrix, by_place.get((matrix.cell, matrix.chrom)))
        grid = Grid(Genome({matrix.chrom: matrix.bins * bin_size}, matrix.source, exact=False), bin_size)
        cohorts.append(Cohort("calls" if matrix.binary else "counts", grid, columns, cell=matrix.cell))
    return cohorts


def _attach_controls(columns: list[Column], matrix: Matrix, control: Matrix | None) -> None:
    if not control or control.bins != matrix.bins:
        raise DataError(f"{matrix.source} has no _controlsignal file with as many rows; write them together")
    if len(control.names) > 1 and set(control.names) != set(matrix.names):
        raise DataError(f"{control.source} must have one column, or those of {matrix.source}; rename them")
    controls = {name: control_column(0) for name in control.names}
    for index, column in enumerate(controls.values()):
        column.parts[matrix.chrom] = partial(control.read, index)
    for column in columns:
        column.control = controls.get(column.track.name) or controls[control.names[0]]


def _join(cohorts: list[Cohort]) -> Cohort:
    first = cohorts[0]
    grid = Grid(merge_genomes([cohort.grid.genome for cohort in cohorts]), first.grid.bin_size)
    several_cells = len({cohort.cell for cohort in cohorts}) > 1
    joined: dict[str, Column] = {}
    controls: dict[Column, Column] = {}
    marks: dict[str, str] = {}
    for cohort in cohorts:
        spellings = _spellings(cohort, grid)
        for column in cohort.columns:
            track = column.track
            if several_cells and not cohort.concatenated:
                track = Track(f"{cohort.cell}_{track.name}", cohort.cell, track.name)
            # As in a sheet, a mark's letter case does not count. A track keeps the name that it first had.
            mark = marks.setdefault(track.mark.casefold(), track.mark)
            key = track.name.removesuffix(track.mark) + mark.casefold()
            ours = joined.setdefault(key, Column(replace(track, mark=mark), role=column.role))
            if repeated := [name for chrom in column.parts if (name := spellings[chrom]) in ours.parts]:
                raise DataError(
                    f"{cohort.grid.genome.source} repeats {track.name} on {listing(repeated)}; give each once"
                )
            ours.parts |= {spellings[chrom]: read for chrom, read in column.parts.items()}
            if column.control:
                ours.control = ours.control or controls.setdefault(column.control, control_column(0))
                ours.control.parts |= {spellings[chrom]: read for chrom, read in column.control.parts.items()}
    concatenated = several_cells or any(cohort.concatenated for cohort in cohorts)
    result = Cohort(
        first.kind, grid, [*joined.values()], concatenated, STACKED_CELL if several_cells else first.cell
    )
    for number, control in enumerate(result.controls, 1):
        control.track = control_column(number).track
    if not result.chromosomes:
        raise DataError(f"{first.grid.genome.source} has no data; check the step that wrote it")
    return result


def _check_gaps(cohort: Cohort) -> None:
    """A track may lack a sex chromosome or a scaffold, and a cell any chromosome; else a file is at fault."""
    cells: dict[str, set[str]] = {}
    for column in cohort.columns:
        cells.setdefault(column.track.sample * cohort.concatenated, set()).update(column.parts)
    everywhere, gaps = cohort.chromosomes, {}
    expected = set(autosomes(everywhere))
    for column in cohort.columns:
        if lacking := [chrom for chrom in everywhere if chrom not in column.parts]:
            gaps[column.track.name] = lacking
            if faults := [
                c for c in lacking if c in expected & cells[column.track.sample * cohort.concatenated]
            ]:
                raise DataError(
                    f"no file has {column.track.name} on {listing(faults, 4)} beside the other tracks; "
                    f"add its file or column (of {MISSING if cohort.kind == 'calls' else -1} if unknown)"
                )
    if gaps:
        places = listing(list(dict.fromkeys(chrom for lacking in gaps.values() for chrom in lacking)), 4)
        note(f"taken as missing on some of {places}, for want of a file or column: {listing([*gaps], 4)}")


def _spellings(cohort: Cohort, grid: Grid) -> dict[str, str]:
    """The joint name of each of a cohort's chromosomes, which must be as long there."""
    spellings = {chrom: grid.genome.find(chrom) or chrom for chrom in cohort.grid.genome}
    for chrom in cohort.chromosomes:
        own, joint = whole_bins(cohort.grid, chrom), whole_bins(grid, spellings[chrom])
        if own != joint:
            raise DataError(
                f"{chrom} has {own:,} bins in {cohort.grid.genome.source} but {joint:,} in another input; "
                "use whole files of one build and bin size"
            )
    return spellings
