"""Turning a command's INPUT arguments into tissues of features, or into a feature table."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace

from funtools.arrays import select_rows
from funtools.bins import Grid
from funtools.errors import DataError, UsageError
from funtools.feedback import listing, note
from funtools.funlda.feature_file import KIND, stored_tissues
from funtools.funlda.feature_table import UNNAMED_TISSUE, FeatureTable, is_feature_table, read_feature_table
from funtools.funlda.features import Features, Mark, TrackFeatures
from funtools.funlda.valley import BIN_SIZE
from funtools.genome import Genome, merge_genomes
from funtools.io.bedgraph import BedGraph
from funtools.io.files import StrPath, display_name, file_stem
from funtools.io.inputs import input_format
from funtools.io.prefixes import split_name
from funtools.io.sheet import read_sheet
from funtools.io.signal import Signal
from funtools.io.store import open_store
from funtools.io.table import TextTable
from funtools.io.tracks import open_signal
from funtools.marks import DNASE, is_histone, parse_track_name, standard_marks
from funtools.roadmap import find_epigenome, find_tissue


@dataclass(frozen=True)
class Track:
    path: str
    tissue: str | None
    mark: str | None
    signal: Signal | None = None
    """Set once the file is open."""


@dataclass(frozen=True)
class Inputs:
    """Either tissues or a table."""

    tissues: Sequence[Features] = ()
    table: FeatureTable | None = None
    files: Sequence[str] = field(default=())

    @property
    def genome(self) -> Genome:
        return merge_genomes([features.grid.genome for features in self.tissues])


@contextmanager
def open_inputs(
    arguments: Sequence[StrPath] = (),
    samples: StrPath | None = None,
    *,
    tissue: str | None = None,
    marks: Collection[str] | None = None,
    valley: bool = True,
    keep_columns: bool = False,
    lone_mark: str | None = None,
    genome: Genome | None = None,
) -> Iterator[Inputs]:
    """Open tracks (`path` or `MARK=path`), a sheet, files from `valley`, or one feature table.

    `tissue` picks one of several, or names the only one. `marks` are those worth opening. `lone_mark` is
    the mark of a single track whose name shows none; by default DNase, with a note. `genome` gives the
    chromosome lengths that bedGraphs lack.
    """
    if not arguments and samples is None:
        raise UsageError("give input files, or a sheet of them with --samples")
    given = [os.fspath(argument) for argument in arguments]
    folded = {mark.casefold() for mark in standard_marks(marks or ())}
    is_wanted = None if marks is None else lambda name: name.casefold() in folded
    with ExitStack() as stack:
        tracks = _sheet_tracks(samples) if samples else []
        named: list[Track] = []
        stored: list[Features] = []
        for argument in given:
            track = _parse_argument(argument)
            found = input_format(track.path)
            if found == "h5":
                stored += stored_tissues(stack.enter_context(open_store(track.path, KIND)))
                continue
            if found == "text" and not (os.path.isfile(track.path) and track.path != argument):
                with TextTable(track.path) as text:
                    if is_feature_table(text):
                        if len(arguments) > 1 or samples:
                            raise UsageError(
                                f"{text.name} is a feature table, which goes alone; join the inputs first"
                            )
                        yield Inputs(
                            table=_pick_rows(read_feature_table(text, is_wanted, keep_columns), tissue),
                            files=[argument],
                        )
                        return
                    track = replace(track, signal=BedGraph(text))
            named.append(track)
        tracks += _complete_names(named, given, tissue, lone_mark)
        groups = _group(tracks)
        chosen = _pick([*groups, *(features.tissue for features in stored)], tissue)
        tissues: list[Features] = _open_tracks(
            {name: groups[name] for name in groups if name in chosen}, is_wanted, valley, genome
        )
        tissues += [features for features in stored if features.tissue in chosen]
        for features in tissues:
            features.tissue = chosen[features.tissue]
        files = [track.path for track in tracks] + given
        inputs = Inputs(
            tissues, files=list(dict.fromkeys(file for file in files if file == "-" or os.path.exists(file)))
        )
        inputs.genome  # noqa: B018 (refuses a mix of builds)
        yield inputs


def sheet_tissues(sheet: StrPath) -> dict[str, dict[str, Track]]:
    """A sheet's tracks by tissue and mark, as every command groups them."""
    return _group(_sheet_tracks(sheet))


def _sheet_tracks(sheet: StrPath) -> list[Track]:
    return [Track(str(row.file), row.sample, row.mark) for row in read_sheet(sheet)]


def _parse_argument(argument: str) -> Track:
    stated, path = split_name(argument)
    tissue, mark = parse_track_name(path)
    return Track(path, tissue, stated or mark)


def _complete_names(
    tracks: list[Track], arguments: Sequence[str], tissue: str | None, lone_mark: str | None
) -> list[Track]:
    """Give every track a tissue and a mark."""
    if len(tracks) == 1 and tracks[0].mark is None:
        if lone_mark is None:
            note(
                f"{display_name(tracks[0].path)} names no mark, so it is taken as DNase; else write MARK=path"
            )
        return [
            replace(tracks[0], tissue=file_stem(tracks[0].path) or UNNAMED_TISSUE, mark=lone_mark or DNASE)
        ]
    stems = [re.fullmatch(r"(.+)[-_]([^-_]+)", file_stem(track.path)) for track in tracks]
    prefixes = [
        track.tissue if track.mark else stem and stem[1] for track, stem in zip(tracks, stems, strict=True)
    ]
    for index, (track, stem) in enumerate(zip(tracks, stems, strict=True)):
        if track.mark is None:
            if not stem or prefixes.count(stem[1]) < 2:
                raise UsageError(
                    f"cannot tell the mark of {display_name(track.path)}; write MARK={track.path}"
                )
            tracks[index] = replace(track, tissue=stem[1], mark=stem[2])
    names = list({track.tissue.casefold(): track.tissue for track in tracks if track.tissue}.values())
    marks = standard_marks(track.mark or "" for track in tracks)
    # With the marks and the tissue both stated, the file names have nothing to add.
    is_stated = (
        tissue and not any(track.path in arguments for track in tracks) and len(set(marks)) == len(marks)
    )
    if len(names) <= 1 or is_stated:
        return [replace(track, tissue=names[0] if len(names) == 1 else UNNAMED_TISSUE) for track in tracks]
    for track in tracks:
        if track.tissue is None:
            raise UsageError(f"cannot tell the tissue of {track.path} among {listing(names)}; use --samples")
    return tracks


def _group(tracks: Sequence[Track]) -> dict[str, dict[str, Track]]:
    """Tracks by tissue and mark."""
    by_tissue: dict[str, list[Track]] = {}
    for track in tracks:
        name = track.tissue or UNNAMED_TISSUE
        by_tissue.setdefault(find_tissue(name, by_tissue) or name, []).append(track)
    groups: dict[str, dict[str, Track]] = {}
    for name, own in by_tissue.items():
        group = groups[name] = {}
        for mark, track in zip(standard_marks(each.mark or "" for each in own), own, strict=True):
            if group.setdefault(mark, track).path != track.path:
                raise DataError(
                    f"{group[mark].path} and {track.path} are both {mark} of {name}; "
                    "merge replicates first, or give them different sample names with --samples"
                )
    return groups


def _pick(names: Sequence[str], tissue: str | None) -> dict[str, str]:
    """The tissues to use, and what to call each."""
    for name in names:
        if names.count(name) > 1:
            raise DataError(f"{name} is in more than one input; give all its tracks to one run of `valley`")
    if tissue is None:
        return {name: name for name in names}
    if found := find_tissue(tissue, names):
        return {found: found}
    if len(names) > 1:
        raise DataError(f"the input has no tissue {tissue}; choose from {listing(names)}")
    if find_epigenome(names[0]):
        note(f"the input names its tissue {names[0]}; it is called {tissue} as asked")
    return {names[0]: tissue}


def _pick_rows(table: FeatureTable, tissue: str | None) -> FeatureTable:
    if tissue is None:
        return table
    ((old, new),) = _pick(table.rows.tissues, tissue).items()
    numbers = dict(table.rows.by_tissue())[old]
    rows = replace(table.rows[numbers], tissues=[new if name == old else name for name in table.rows.tissues])
    return FeatureTable(rows, select_rows(table.columns, numbers))


def _open_tracks(
    groups: dict[str, dict[str, Track]],
    is_wanted: Callable[[str], bool] | None,
    valley: bool,
    genome: Genome | None,
) -> list[Features]:
    signals: dict[str, dict[str, Signal]] = {}
    for name, group in groups.items():
        skipped = [mark for mark in group if is_wanted and not is_wanted(mark)]
        # With nothing left, all are opened, and whoever matches them to a model says what it lacks.
        if 0 < len(skipped) < len(group):
            note(f"{name}: skipped {listing(skipped)} (not in the model)")
            group = {mark: track for mark, track in group.items() if mark not in skipped}
        signals[name] = {mark: track.signal or open_signal(track.path) for mark, track in group.items()}
    if not signals:
        return []
    genomes = [signal.genome for own in signals.values() for signal in own.values()]
    grid = Grid(merge_genomes([*genomes, genome] if genome else genomes), BIN_SIZE)
    return [
        TrackFeatures(name, [Mark(mark, valley and is_histone(mark)) for mark in own], [*own.values()], grid)
        for name, own in signals.items()
    ]
