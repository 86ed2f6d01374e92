"""Removing known covariates from counts: quantile normalisation, then a Poisson regression in each bin."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from funtools._native import poisson_glm as native
from funtools.arrays import Floats, Floats32
from funtools.bins import Window
from funtools.errors import DataError
from funtools.feedback import listing, note, progress
from funtools.hmm.cohort import Cohort, Column, count_columns, whole_bins, whole_windows
from funtools.hmm.model import Track
from funtools.hmm.quantiles import quantile_maps
from funtools.io.binned import BinnedTracks
from funtools.io.covariates import Covariates, Design
from funtools.io.files import StrPath
from funtools.io.store import create_store
from funtools.parallel import thread_map


@dataclass(frozen=True)
class _Mark:
    name: str
    columns: list[Column]
    design: Floats


def remove_covariates(counts: Floats32, design: Floats, *, rounded: bool = True) -> Floats32:
    """`counts` x exp(-x.beta), with beta fitted to each bin. The intercept is fitted but not removed.

    `counts` is individuals x bins, each at least 1 or NaN; `design` is individuals x covariates.
    In each bin, x is centred on the individuals who are not NaN.
    """
    with_intercept = np.ascontiguousarray(np.column_stack([np.ones(len(design)), design]))
    return native.remove_covariates(np.ascontiguousarray(counts, np.float32), with_intercept, rounded)


def correct(cohort: Cohort, covariates: Covariates | None, output: StrPath) -> None:
    """Write corrected counts, a mark at a time. Peaks and controls are copied as they are."""
    by_mark: dict[str, list[Column]] = {}
    for column in cohort.columns:
        if column.role == "signal":
            by_mark.setdefault(column.track.mark, []).append(column)
    if not by_mark:
        raise DataError(f"{cohort.grid.genome.source} holds only peaks; there are no counts to correct")
    marks = [_plan(name, columns, covariates) for name, columns in by_mark.items()]
    corrected = {column for mark in marks for column in mark.columns}
    columns = [column for column in cohort.columns if column in corrected or column.role != "signal"]
    columns += cohort.controls
    rows = {column: row for row, column in enumerate(columns)}
    with create_store(output, "counts", cohort.inputs) as store:
        store.write_table("tracks", count_columns(columns))
        tracks = cohort.create_tracks(store, len(columns))
        for mark in marks:
            for column, window, packed in _corrected_chunks(cohort, mark, tracks):
                tracks.write(rows[column], window, packed)
        for column in (column for column in columns if column not in corrected):
            for window in whole_windows(cohort.grid, column.parts):
                tracks.write(rows[column], window, tracks.pack(cohort.read(column, window)))


def track_design(tracks: Sequence[Track], covariates: Covariates) -> Design:
    """For one mark's tracks. A row of the table is a track's or else its individual's."""
    mark = tracks[0].mark
    design = covariates.design([t.name if t.name in covariates else t.sample for t in tracks], mark)
    if lacking := [track.sample for track, kept in zip(tracks, design.kept, strict=True) if not kept]:
        note(f"{mark}: left out for lack of covariates in {covariates.source}: {listing(lacking)}")
    return design


def _plan(mark: str, columns: list[Column], covariates: Covariates | None) -> _Mark:
    if covariates is None:
        return _Mark(mark, columns, np.empty((len(columns), 0)))
    design = track_design([column.track for column in columns], covariates)
    people, terms = design.matrix.shape
    if people <= terms + 1:
        raise DataError(
            f"{mark} has {people} individuals with covariates, too few for an intercept and {terms} terms "
            f"({listing(design.names, 4)}); remove columns from {covariates.source}, or add individuals"
        )
    note(f"{mark}: correcting {people} individuals for {listing(design.names) or 'their quantiles alone'}")
    return _Mark(
        mark, [column for column, kept in zip(columns, design.kept, strict=True) if kept], design.matrix
    )


def _corrected_chunks(
    cohort: Cohort, mark: _Mark, tracks: BinnedTracks
) -> Iterator[tuple[Column, Window, bytes]]:
    chromosomes = [c for c in cohort.chromosomes if any(c in column.parts for column in mark.columns)]
    windows = whole_windows(cohort.grid, chromosomes)

    def parts(column: Column) -> Iterator[Floats32]:
        return (cohort.read(column, window) for window in windows if window.chrom in column.parts)

    bins = sum(whole_bins(cohort.grid, chrom) for chrom in chromosomes)
    maps = quantile_maps([partial(parts, column) for column in mark.columns], bins)

    def chunks(window: Window) -> list[tuple[Column, Window, bytes]]:
        counts = np.empty((len(maps), window.stop - window.start), np.float32)
        for row, normalise, column in zip(counts, maps, mark.columns, strict=True):
            np.add(normalise(cohort.read(column, window)), 1, out=row)
        results = zip(mark.columns, remove_covariates(counts, mark.design), strict=True)
        return [(column, window, tracks.pack(row)) for column, row in results if window.chrom in column.parts]

    for results in progress(thread_map(chunks, windows), f"correcting {mark.name}", len(windows)):
        yield from results
