"""From a sheet of reads, signal or peaks to counts in bins."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path

import numpy as np

from funtools._native.reads import Counter
from funtools.arrays import Array, Floats32, Ints
from funtools.bins import Grid, Window
from funtools.errors import DataError
from funtools.feedback import listing, note, progress
from funtools.genome import Genome, merge_genomes
from funtools.hmm.cohort import (
    DEFAULT_BIN_SIZE,
    Cohort,
    Column,
    control_column,
    count_columns,
    open_cohort,
    whole_bins,
    whole_windows,
)
from funtools.hmm.model import Track
from funtools.io.bam import Bam
from funtools.io.binned import BinnedTracks
from funtools.io.chromhmm_matrix import MAX_COLUMNS
from funtools.io.files import StrPath
from funtools.io.inputs import refuse_overwriting_inputs
from funtools.io.readbed import Content, content_of, extent_of, read_intervals
from funtools.io.scratch import scratch_directory
from funtools.io.sheet import SheetRow
from funtools.io.signal import Signal
from funtools.io.store import create_store
from funtools.io.tracks import open_signal
from funtools.parallel import thread_map

MAX_BINS = 1 << 30
# In the order of the kernel's tally, after single reads, fragments and second mates.
_SKIPPED = (
    "unmapped",
    "secondary or supplementary",
    "QC-failed",
    "flagged as duplicates",
    "below --min-mapq",
    "not properly paired",
    "on other chromosomes or past the last whole bin",
)


@dataclass(frozen=True)
class ReadRules:
    shift: int = 100
    """Single reads count this far downstream of their 5' end."""
    center: bool = False
    """Single reads count at their middle, and need no strand."""
    keep_flagged: bool = False
    each_mate: bool = False
    min_mapq: int = 0
    peaks: bool = False
    """Every BED file holds peaks."""


@dataclass(frozen=True)
class _Source:
    path: Path
    content: Content
    reader: Bam | Signal | None


@dataclass
class _Pool:
    """The files of one track, summed."""

    values: Floats32
    chromosomes: set[str] = field(default_factory=set)
    """Those that some file knows. The others are missing, not zero."""
    reads: int = 0
    skipped: int = 0


@dataclass(frozen=True)
class _Binner:
    """Keeps a track as one array: every chromosome's whole bins, end to end."""

    grid: Grid
    rules: ReadRules

    @cached_property
    def spans(self) -> dict[str, tuple[int, int]]:
        sizes = [whole_bins(self.grid, chrom) for chrom in self.grid.genome]
        return dict(
            zip(self.grid.genome, zip(accumulate(sizes, initial=0), sizes, strict=False), strict=True)
        )

    def part(self, values: Array, window: Window) -> Array:
        return values[self.spans[window.chrom][0] :][window.start : window.stop]

    def pool(self, sources: Sequence[_Source]) -> _Pool:
        pool = _Pool(np.zeros(sum(size for _, size in self.spans.values()), np.float32))
        for source in sources:
            known = source.reader.genome if source.reader and source.reader.genome.exact else self.grid.genome
            pool.chromosomes |= {chrom for chrom in self.grid.genome if known.find(chrom)}
            if isinstance(source.reader, Signal):
                self._add_signal(pool, source.reader)
            elif source.content == "peaks":
                self._add_peaks(pool, source.path)
            else:
                self._add_reads(pool, source)
        return pool

    def _spans_of(self, names: Sequence[str]) -> Ints:
        return np.array([self.spans.get(self.grid.genome.find(name) or "", (0, 0)) for name in names])

    def _add_signal(self, pool: _Pool, signal: Signal) -> None:
        def add(window: Window) -> None:
            means = signal.bins(*window, self.grid.bin_size, self.grid.genome.lengths[window.chrom])
            total = self.part(pool.values, window)
            if np.isinf(means).any():
                raise DataError(f"{signal.name} has an infinite value on {window.chrom}; remove it")
            np.add(total, means, out=total, where=~np.isnan(means))

        list(thread_map(add, whole_windows(self.grid, filter(signal.genome.find, self.grid.genome))))
        signal.release()

    def _add_peaks(self, pool: _Pool, path: Path) -> None:
        outside = 0
        for peaks, _ in read_intervals(path, self.grid.genome, stranded=False):
            first, size = self._spans_of(peaks.chromosomes)[peaks.codes].T
            starts = first + np.minimum(peaks.starts // self.grid.bin_size, size)
            stops = first + np.minimum(-(-peaks.ends // self.grid.bin_size), size)
            for start, stop in zip(starts.tolist(), stops.tolist(), strict=True):
                pool.values[start:stop] = 1
            outside += int(np.count_nonzero(starts == first + size))
        if outside:
            note(f"{path}: skipped {outside:,} peaks {_SKIPPED[-1]}")

    def _add_reads(self, pool: _Pool, source: _Source) -> None:
        counter = Counter(len(pool.values), self.grid.bin_size, self.rules)
        if isinstance(bam := source.reader, Bam):
            with bam.reading():
                counter.add_records(self._spans_of(bam.chromosomes), bam.records())
        else:
            for reads, minus in read_intervals(source.path, self.grid.genome, not self.rules.center):
                spans = self._spans_of(reads.chromosomes)
                counter.add_reads(spans, reads.codes, reads.starts, reads.ends, minus.view(np.uint8))
        singles, fragments, _, *skipped = counter.tally.tolist()
        counted = [f"{n:,} {what}" for n, what in ((singles, "reads"), (fragments, "fragments")) if n]
        reasons = ", ".join(f"{n:,} {why}" for n, why in zip(skipped, _SKIPPED, strict=True) if n)
        if not counted:
            raise DataError(
                f"{source.path} has no read to count ({reasons or 'it is empty'}); "
                "check its chromosome names and flags, or remove it from the sheet"
            )
        note(f"{source.path}: {' and '.join(counted)}" + (f"; skipped {reasons}" if reasons else ""))
        np.add(pool.values, counter.counts, out=pool.values, casting="unsafe")
        pool.reads += singles + fragments
        pool.skipped += sum(skipped)


def count(
    sheet: Sequence[SheetRow],
    output: StrPath,
    *,
    genome: Genome | None = None,
    bin_size: int = DEFAULT_BIN_SIZE,
    rules: ReadRules | None = None,
    concatenated: bool = False,
) -> None:
    """Write a file of counts. Rows with the same sample and mark are replicates, and are summed."""
    rules = rules or ReadRules()
    paths = _files_of(sheet)
    refuse_overwriting_inputs(output, paths)
    sources = {path: _open(path, rules) for path in paths}
    files = _plan(sheet, sources)
    binner = _Binner(_grid(list(sources.values()), genome, bin_size), rules)
    columns = list(files)
    with create_store(output, "counts", paths) as store:
        tracks = Cohort("counts", binner.grid, columns, concatenated).create_tracks(store, len(columns))
        tallies, filled, empty = [], [], []
        for index, column in enumerate(progress(columns, "counting", len(columns))):
            pool = binner.pool(files[column])
            whole = [Window(chrom, 0, binner.spans[chrom][1]) for chrom in pool.chromosomes]
            filled.append({window.chrom for window in whole if binner.part(pool.values, window).any()})
            empty.append(pool.chromosomes - filled[-1])
            tallies.append((pool.reads, pool.skipped))
            if not filled[-1]:
                raise DataError(
                    f"{files[column][0].path} has no data on {listing(list(binner.grid.genome), 3)}; "
                    "check its chromosome names, or remove it from the sheet"
                )
            _write_pool(tracks, index, binner, pool.values, filled[-1])
        zeros = np.zeros_like(pool.values)
        for index, chromosomes in enumerate(_in_use(columns, filled, concatenated)):
            _write_pool(tracks, index, binner, zeros, chromosomes & empty[index])
        reads, skipped = np.array(tallies).T
        store.write_table("tracks", {**count_columns(columns), "reads": reads, "skipped": skipped})


@contextmanager
def counted(
    sheet: Sequence[SheetRow], genome: Genome | None, bin_size: int | None, rules: ReadRules
) -> Iterator[Cohort]:
    """Counts that last for the block."""
    with scratch_directory() as folder:
        path = Path(folder, "counts.h5")
        count(sheet, path, genome=genome, bin_size=bin_size or DEFAULT_BIN_SIZE, rules=rules)
        with open_cohort([path], "counts") as cohort:
            yield replace(cohort, inputs=_files_of(sheet))


def _files_of(sheet: Sequence[SheetRow]) -> list[Path]:
    return list(dict.fromkeys(path for row in sheet for path in (row.file, row.control) if path))


def _write_pool(
    tracks: BinnedTracks, index: int, binner: _Binner, values: Floats32, chosen: set[str]
) -> None:
    windows = whole_windows(binner.grid, (chrom for chrom in binner.grid.genome if chrom in chosen))
    packed = thread_map(lambda window: tracks.pack(binner.part(values, window)), windows)
    for window, chunk in zip(windows, packed, strict=True):
        tracks.write(index, window, chunk)


def _in_use(columns: list[Column], filled: list[set[str]], concatenated: bool) -> Iterator[set[str]]:
    """Each column's chromosomes. As in ChromHMM, one with no read in any track of a cell is left out."""
    by_cell: dict[str, set[str]] = {}
    for column, chromosomes in zip(columns, filled, strict=True):
        for cell in {"", column.track.sample} if column.role != "control" else ():
            by_cell.setdefault(cell, set()).update(chromosomes)
    return (by_cell[column.track.sample if concatenated else ""] for column in columns)


def _open(path: Path, rules: ReadRules) -> _Source:
    content = content_of(path)
    if content in ("reads", "intervals") and (rules.peaks or rules.center):
        content = "peaks" if rules.peaks else "reads"
    if content == "intervals":
        raise DataError(
            f"{path} does not look like stranded reads; give --peaks if it holds peaks, or --center if it "
            "holds fragments, or name it .bedGraph if it holds signal"
        )
    reader = Bam(path) if content == "bam" else open_signal(path) if content == "signal" else None
    return _Source(path, content, reader)


def _plan(sheet: Sequence[SheetRow], sources: dict[Path, _Source]) -> dict[Column, list[_Source]]:
    """Each track's files: the samples' in ChromHMM's order, and then the controls."""
    marks: dict[str, str] = {}
    replicates: dict[tuple[str, str], list[SheetRow]] = {}
    for row in sheet:
        replicates.setdefault((row.sample, marks.setdefault(row.mark.casefold(), row.mark)), []).append(row)
    named = {f"{sample}_{mark}": (sample, mark) for sample, mark in replicates}
    if clashes := [key for key in replicates if key not in named.values()]:
        raise DataError(f"two samples and marks would both be called {'_'.join(clashes[0])}; rename one")
    if len(named) > MAX_COLUMNS:
        raise DataError(f"the sheet has {len(named):,} tracks; the limit is {MAX_COLUMNS:,}")
    plan: dict[Column, list[_Source]] = {}
    controls: dict[tuple[Path, ...], Column] = {}
    for name, key in sorted(named.items()):
        own = [sources[path] for path in dict.fromkeys(row.file for row in replicates[key])]
        inputs = tuple(sorted({row.control for row in replicates[key] if row.control}))
        column = Column(Track(name, *key), role="peaks" if own[0].content == "peaks" else "signal")
        if inputs and column.role == "signal":
            column.control = controls.setdefault(inputs, control_column(len(controls) + 1))
        used = [*own, *(sources[path] for path in inputs if column.control)]
        if len({source.content == "peaks" for source in used}) > 1:
            raise DataError(f"{name} has both peaks and reads; give it files of one kind")
        plan[column] = own
    return plan | {column: [sources[path] for path in paths] for paths, column in controls.items()}


def _grid(sources: list[_Source], genome: Genome | None, bin_size: int) -> Grid:
    stated = [source.reader.genome for source in sources if source.reader]
    if genome:
        merge_genomes([genome, *stated])
    elif any(known.exact for known in stated):
        genome = merge_genomes(stated)
    else:
        note("no file states chromosome lengths, so each ends with its last read; --genome gives them")
        seen = merge_genomes([*stated, *(extent_of(source.path) for source in sources if not source.reader)])
        lengths = {chrom: -(-length // bin_size) * bin_size for chrom, length in seen.lengths.items()}
        genome = Genome(lengths, seen.source, exact=False)
    bins = sum(length // bin_size for length in genome.lengths.values())
    if not 0 < bins <= MAX_BINS:
        raise DataError(f"{genome.source} has {bins:,} bins, not 1 to {MAX_BINS:,}; change --bin-size")
    return Grid(genome, bin_size)
