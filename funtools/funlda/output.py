"""Scoring tissues along the genome or at variants, into any output format."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from funtools.arrays import Array, Floats32
from funtools.bins import Grid, Window
from funtools.checkpoint import digest_of
from funtools.errors import UsageError
from funtools.feedback import listing, note, progress
from funtools.funlda.coverage import Coverage
from funtools.funlda.feature_table import FeatureTable
from funtools.funlda.features import Features
from funtools.funlda.model import Model
from funtools.funlda.scoring import Scorer, score_rows, usable_features
from funtools.funlda.valley import BIN_SIZE
from funtools.genome import Region, chromosome_key, merge_genomes
from funtools.io.binned import BinnedTracks
from funtools.io.files import BED_SUFFIXES, StrPath, require_format, text_suffix
from funtools.io.scratch import scratch_directory
from funtools.io.store import create_store, open_store
from funtools.io.trackout import SCORE_FORMAT, Runs, TrackSource, write_intervals, write_track
from funtools.io.tsv import text_column, unique_names, write_tsv
from funtools.io.variants import Variants

MAX = "max"
DECIMALS = 3


@dataclass(frozen=True)
class ScoreJob:
    """A model, the tissues to score with it, and the parts wanted of each."""

    model: Model
    tissues: Sequence[Features]
    parts: Sequence[str] = ("score",)
    """Of `Model.parts`. With several tissues, the maximum of the first is added."""
    calibrate: bool = True
    inputs: Sequence[StrPath] = ()

    def __post_init__(self) -> None:
        for part in self.parts:
            if part not in self.model.parts:
                raise UsageError(
                    f"the model has no part {part!r}; choose from {listing([*self.model.parts])}"
                )

    @property
    def grid(self) -> Grid:
        return Grid(merge_genomes([features.grid.genome for features in self.tissues]), BIN_SIZE)

    def tracks(self) -> dict[str, list[str]]:
        """The table that describes the outputs."""
        return score_tracks([features.tissue for features in self.tissues], self.parts)

    def digest(self, region: Region | None = None) -> str:
        """Equal for runs whose tissues can be merged."""
        span = region and (chromosome_key(region.chrom), region.start, region.end)
        return digest_of([self.model.digest, self.calibrate, span])

    def headings(self) -> list[str]:
        return list(self.parts) if len(self.tissues) == 1 else self.tracks()["name"]

    def scorers(self) -> Iterator[Scorer]:
        """One tissue at a time, so that memory does not grow with their number."""
        usable = [usable_features(self.model, features) for features in self.tissues]
        for features in progress(usable, "tissues", len(usable)):
            yield Scorer(self.model, features, self.calibrate)
            features.release()


def score_tracks(tissues: Sequence[str], parts: Sequence[str]) -> dict[str, list[str]]:
    """A row for each part of each tissue, and one for the maximum if there are several tissues."""
    rows = [(tissue, part) for tissue in tissues for part in parts]
    names = [tissue if part == "score" else f"{tissue}:{part}" for tissue, part in rows]
    if len(tissues) > 1:
        rows.append(("", MAX))
        names.append(MAX)
    names = unique_names(["chrom", "pos", "id", "start", "end", *names])[5:]
    return {"name": names, "tissue": [row[0] for row in rows], "part": [row[1] for row in rows]}


def _is_table_text(path: StrPath | None) -> bool:
    if text_suffix(path) in BED_SUFFIXES:
        raise UsageError(
            f"this result is a table with a header, not BED; write it to a .tsv instead of {path}"
        )
    return require_format(path, "text", "h5") == "text"


def write_table_scores(job: ScoreJob, table: FeatureTable, path: StrPath | None) -> None:
    """The table's own columns, then the scores. As HDF5 it is of kind `table-scores`."""
    as_text = _is_table_text(path)
    names = unique_names([*job.parts, *table.columns])[len(job.parts) :]
    columns = dict(zip(names, table.columns.values(), strict=True))
    columns |= dict(zip(job.parts, score_rows(job.model, table.rows, job.parts), strict=True))
    if as_text or path is None:
        write_tsv(path, columns, formats=dict.fromkeys(names, ".15g"))
        return
    with create_store(path, "table-scores", job.inputs) as store:
        store.write_table("scores", columns)


def write_variant_scores(job: ScoreJob, variants: Variants, path: StrPath | None) -> None:
    """As a table, or as HDF5 of kind `variant-scores`."""
    as_text = _is_table_text(path)
    variants.check_against(job.grid.genome)
    if variants.lengths is not None and (long := np.count_nonzero(variants.lengths > BIN_SIZE)):
        note(f"{long:,} intervals are longer than a bin; each gets the score of its first base")

    def columns() -> Iterator[Floats32]:
        highest = np.full(len(variants), np.nan, np.float32)
        for scorer in job.scorers():
            scores = scorer.at(variants, job.parts)
            np.fmax(highest, scores[0], out=highest)
            yield from scores
        if len(job.tissues) > 1:
            yield highest

    if as_text or path is None:
        table = variants.columns() | dict(zip(job.headings(), columns(), strict=True))
        write_tsv(path, table, formats={"pos": ".0f"})
        return
    with create_store(path, "variant-scores", job.inputs) as store:
        store.set_attributes(digest=job.digest())
        store.write_genome(job.grid.genome)
        store.write_table("tracks", job.tracks())
        store.write_table("scores", variants.columns() | {"pos": variants.positions})
        for name, column in zip(job.tracks()["name"], columns(), strict=True):
            store.add_column("scores", name, column)


def write_genome_scores(
    job: ScoreJob, path: StrPath | None, region: Region | None = None, only_max: bool = False
) -> None:
    """As HDF5; as bedGraph or bigWig if there is one track; else as a table of intervals."""
    one_track = len(job.parts) == 1 and (len(job.tissues) == 1 or only_max)
    form = require_format(path, "h5", "bigwig", "text")
    if not one_track and (form == "bigwig" or text_suffix(path) in BED_SUFFIXES[1:]):
        raise UsageError(
            f"{path} holds one track; pick it with --tissue, --part or --max, or write .h5 or .tsv"
        )
    if form == "h5" and path is not None:
        _store(job, path, region)
    elif len(job.tissues) == 1:
        for scorer in job.scorers():
            coverage = Coverage(scorer.features, region)
            _write(path, _source(scorer, coverage, job.parts, region), job.headings())
            coverage.report()
    else:
        # Lines run across tissues, which are scored one after another.
        with scratch_directory() as scratch:
            _store(job, scratch / "scores.h5", region)
            with open_store(scratch / "scores.h5") as store:
                tracks = BinnedTracks.open(store)
                rows = range(tracks.count)[-1 if only_max else 0 :]
                source = TrackSource(
                    tracks.grid,
                    tracks.stored_windows(),
                    lambda window: np.array([tracks.read(row, window) for row in rows]),
                    region,
                )
                _write(path, source, job.headings()[rows.start :])


def write_segments(job: ScoreJob, path: StrPath | None, region: Region | None = None) -> None:
    """One tissue's most probable class along the genome, as BED: `chrom start end 9_promoter`."""
    require_format(path, "text")
    if len(job.tissues) > 1:
        raise UsageError("--segments takes one tissue; pick it with --tissue")
    names = text_column([f"{number}_{label}" for number, label in enumerate(job.model.labels, 1)]).astype("S")

    def describe(runs: Runs) -> list[Array]:
        return [names[runs.values[0].astype(int)]]

    for scorer in job.scorers():
        coverage = Coverage(scorer.features, region)
        source = _source(scorer, coverage, job.model.class_parts, region, decimals=None)

        def most_probable(window: Window, source: TrackSource = source) -> Floats32:
            posteriors = source.compute(window)
            return np.where(np.isnan(posteriors[:1]), np.nan, posteriors.argmax(axis=0)).astype(np.float32)

        write_intervals(path, replace(source, compute=most_probable), header=["class"], describe=describe)
        coverage.report()


def _source(
    scorer: Scorer,
    coverage: Coverage,
    parts: Sequence[str],
    region: Region | None,
    decimals: int | None = DECIMALS,
) -> TrackSource:
    grid, windows = scorer.features.grid, scorer.features.windows()
    if region:
        asked = grid.bins_of(region)
        windows = [
            each
            for each in windows
            if each.chrom == asked.chrom and each.start < asked.stop and each.stop > asked.start
        ]

    def compute(window: Window) -> Floats32:
        scores = scorer.posteriors(coverage.read(window), parts, decimals)
        if region:
            scores[:, : max(0, asked.start - window.start)] = scores[:, asked.stop - window.start :] = np.nan
        return scores

    return TrackSource(grid, windows, compute, region)


def _write(path: StrPath | None, source: TrackSource, headings: Sequence[str]) -> None:
    if len(headings) == 1:
        write_track(path, source, SCORE_FORMAT, headings[0])
    else:
        write_intervals(path, source, SCORE_FORMAT, header=headings)


def _store(job: ScoreJob, path: StrPath, region: Region | None) -> None:
    table, width = job.tracks(), len(job.parts)
    with create_store(path, "scores", job.inputs) as store:
        tracks = BinnedTracks.create(store, job.grid, len(table["name"]))
        store.set_attributes(digest=job.digest(region))
        store.write_table("tracks", table)
        for number, scorer in enumerate(job.scorers()):
            coverage = Coverage(scorer.features, region)
            source = _source(scorer, coverage, job.parts, region)
            tracks.write_windows(number * width, source.windows, source.compute)
            coverage.report()
        if len(job.tissues) > 1:
            firsts = range(0, tracks.count - 1, width)
            tracks.write_windows(
                tracks.count - 1,
                tracks.stored_windows(),
                lambda window: reduce(np.fmax, (tracks.read(row, window) for row in firsts))[None],
            )
