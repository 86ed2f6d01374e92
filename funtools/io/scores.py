"""The one reader of SCORES: an `.h5` from `score`, bigWig, bedGraph, BED, a segmentation, or a directory."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from funtools.arrays import Floats32, Ints, is_among
from funtools.bins import WINDOW_BINS
from funtools.errors import DataError, UsageError
from funtools.feedback import listing, note
from funtools.genome import Genome, Region, known_builds, merge_genomes, sorted_genome
from funtools.io.bed import Intervals, first_column, parse_intervals, pool_chromosomes, skip_bed_header
from funtools.io.bedgraph import BedGraph
from funtools.io.dialect import is_number
from funtools.io.files import BED_SUFFIXES, BEDGRAPH_SUFFIXES, StrPath, file_stem, input_suffix, is_peak_file
from funtools.io.inputs import input_format
from funtools.io.prefixes import split_name
from funtools.io.rows import Rows
from funtools.io.score_sources import BinnedScores, Regions, SignalScores, Source, Steps, VariantScores
from funtools.io.segments import parse_segmentation
from funtools.io.table import TextTable
from funtools.io.tracks import open_signal
from funtools.io.variants import Variants
from funtools.parallel import thread_map

if TYPE_CHECKING:
    from funtools.io.store import Store

_SCORE_SUFFIXES = (".h5", ".hdf5", ".bw", ".bigwig", *BED_SUFFIXES)
_MOST_STATES = 200
# A segmentation's last segment may end a bin past its chromosome.
_OVERHANG = 1000


class UnpickedStates(DataError):
    """A segmentation was given as scores, without the states that count."""


@dataclass(frozen=True)
class Track:
    name: str
    tissue: str
    part: str = "score"


class Scores:
    """Tracks from several files, in order. NaN means no data; a BED has data everywhere. Thread-safe."""

    def __init__(self, sources: Sequence[Source], tracks: Sequence[Track], paths: Sequence[str] = ()) -> None:
        self.sources, self.tracks, self.paths = sources, list(tracks), paths
        self.names = [track.name for track in tracks]
        for name in (name for name, count in Counter(self.names).items() if count > 1):
            raise DataError(f"two inputs are named {name}; rename one, or give it as NAME=path")
        self.genome = common_genome([source.genome for source in sources])
        self._rows = np.cumsum([0, *(source.count for source in sources)]).tolist()

    @property
    def variants(self) -> Variants | None:
        """The variants (without IDs) of the first file that has scores at variants only, if any has."""
        return next((s.variants for s in self.sources if isinstance(s, VariantScores)), None)

    def check_variants(self, variants: Variants) -> None:
        """Refuse variants of another build, or on none of the chromosomes."""
        check_variants(variants, self.genome)

    def at_positions(self, chrom: str, positions: Ints) -> Floats32:
        """Tracks x positions, which are sorted and count from 1."""
        values = np.empty((len(self.tracks), len(positions)), np.float32)
        bases = positions - 1
        for source, row in zip(self.sources, self._rows, strict=False):
            ours = source.genome.find(chrom)
            values[row : row + source.count] = (
                source.at(ours, bases) if ours and len(bases) else source.absent
            )
        return values

    def variant_blocks(self, variants: Variants, size: int = 1 << 17) -> list[tuple[str, Ints]]:
        """The placed variants as (chromosome, rows in order of position), for `at_positions`."""
        everywhere = Genome(dict.fromkeys(variants.chromosomes, 2**32), exact=False)
        parts = variants.by_chromosome(everywhere)
        return [(chrom, rows[at : at + size]) for chrom, rows in parts for at in range(0, len(rows), size)]

    def at(self, variants: Variants) -> Floats32:
        """Tracks x variants, in their own order."""
        self.check_variants(variants)
        values = np.full((len(self.tracks), len(variants)), np.nan, np.float32)

        def fill(block: tuple[str, Ints]) -> None:
            chrom, rows = block
            values[:, rows] = self.at_positions(chrom, variants.positions[rows])

        list(thread_map(fill, self.variant_blocks(variants)))
        return values

    def windows(self) -> list[Region]:
        """The genome in stretches of a size that suits `steps`."""
        # Binned tracks share their edges, whereas each BED brings its own.
        binned = max((s.steps_per_base for s in self.sources if not isinstance(s, Regions)), default=0)
        density = binned or sum(source.steps_per_base for source in self.sources)
        span = round(WINDOW_BINS / density) if density else 2**32
        return [
            Region(chrom, start, min(start + span, length))
            for chrom, length in self.genome.lengths.items()
            for start in range(0, length, span)
        ]

    def steps(self, region: Region) -> Steps:
        """Every track over a region, exact to the base: it is cut wherever any track changes."""
        parts = []
        for source in self.sources:
            if ours := source.genome.find(region.chrom):
                parts.append(source.steps(Region(ours, region.start, region.end)))
            else:
                nothing = np.full((source.count, 1), source.absent, np.float32)
                parts.append(Steps(np.array([region.start, region.end]), nothing))
        if len(parts) == 1:
            return parts[0]
        edges = np.sort(np.concatenate([part.edges for part in parts]))
        edges = edges[np.append(True, edges[1:] > edges[:-1])]
        values = [
            np.repeat(part.values, np.diff(edges.searchsorted(part.edges)), axis=1)
            if len(part.edges) < len(edges)
            else part.values
            for part in parts
        ]
        return Steps(edges, np.concatenate(values))


def check_variants(variants: Variants, genome: Genome) -> None:
    """As `Variants.check_against`, but it also tells the builds of files that state no lengths."""
    variants.check_against(genome)
    _refuse_other_builds([genome, variants.genome or Genome(variants.reach(), variants.source, exact=False)])


def common_genome(genomes: Sequence[Genome]) -> Genome:
    """As `merge_genomes`, but it also tells the builds of files that state no lengths."""
    exact = [genome for genome in genomes if genome.exact]
    trimmed = [
        sorted_genome(
            ((c, max(1, end - _OVERHANG)) for c, end in genome.lengths.items()), genome.source, False
        )
        if exact and not genome.exact
        else genome
        for genome in genomes
    ]
    _refuse_other_builds(genomes)
    merged = merge_genomes(trimmed)
    lengths = dict(merged.lengths)
    for genome in genomes if exact else ():
        for chrom, end in genome.lengths.items():
            if not any(known.find(chrom) for known in exact) and (ours := merged.find(chrom)):
                lengths[ours] = max(lengths[ours], end)
    return Genome(lengths, merged.source, merged.exact)


def _refuse_other_builds(genomes: Sequence[Genome]) -> None:
    """Files without lengths still betray their build where they run past the other builds' chromosomes."""
    fits = {}
    for genome in genomes:
        possible = frozenset(
            build
            for build, known in known_builds().items()
            if all(
                end - _OVERHANG <= known.lengths.get(known.find(c) or "", end)
                for c, end in genome.lengths.items()
            )
        )
        fits[frozenset([genome.build]) if genome.build else possible] = genome.source
    for first, second in ((a, b) for a in fits for b in fits if a and b and not a & b):
        raise DataError(
            f"{fits[first]} fits {' or '.join(sorted(first))}, but {fits[second]} fits "
            f"{' or '.join(sorted(second))}; use files of one build"
        )


def _named_paths(arguments: Sequence[StrPath]) -> Iterator[tuple[str | None, str]]:
    for name, argument in map(split_name, arguments):
        if name is None and os.path.isdir(argument):
            entries = sorted(entry for entry in os.listdir(argument) if not entry.startswith("."))
            files = [
                entry for entry in entries if input_suffix(entry) in _SCORE_SUFFIXES or is_peak_file(entry)
            ]
            if not files:
                raise DataError(f"{argument} has no .h5, .bw, .bedGraph or .bed file; name the files to read")
            if others := sorted(set(entries) - set(files)):
                note(f"{argument}: left out {listing(others, 3)}, by their extensions")
            yield from ((None, os.path.join(argument, file)) for file in files)
        else:
            yield name, argument


def _open_track(path: str, states: str | None) -> Source:
    if input_format(path) == "bigwig" or input_suffix(path) in BEDGRAPH_SUFFIXES:
        return SignalScores(open_signal(path))
    with TextTable(path) as table:
        skip_bed_header(table)
        width = len(table.first_row) - first_column(table)
        if states is not None and width > 3:
            return Regions(parse_segmentation(table).select(states), table.name)
        if (
            width == 4
            and input_suffix(path) != ".bed"
            and (is_number(table.first_row[3]) or table.first_row[3] == "NA")
        ):
            return SignalScores(BedGraph(table))
        intervals, labels = _read_bed(table)
    numbers = {float(label.replace(",", ".")) for label in labels if is_number(label)}
    numeric = width == 4 and all(is_number(label) or label == "NA" for label in labels)
    # A bedGraph saved as .bed: whole numbers other than 0 and 1 would be names or states.
    if numeric and (numbers == {0, 1} or any(number % 1 for number in numbers)):
        return SignalScores(open_signal(path))
    regions = Regions(intervals, table.name)
    covered = (intervals.ends - intervals.starts).sum()
    abutting = is_among(intervals.ends, intervals.starts).mean() if 1 < len(labels) <= _MOST_STATES else 0
    if (
        abutting > 0.5
        and covered <= sum(regions.genome.lengths.values())
        and len(labels) < len(intervals.ends)
    ):
        raise UnpickedStates(
            f"{table.name} is a segmentation, which would score 1 throughout; pick from "
            f"{listing(sorted(labels), 25)} with --states"
        )
    return regions


def _read_bed(table: TextTable) -> tuple[Intervals, set[str]]:
    """The intervals, and some of the distinct values in the fourth column: all, if they are few."""
    first = first_column(table)

    def parse(rows: Rows) -> tuple[Intervals, list[str]]:
        return parse_intervals(rows, (first, first + 1, first + 2)), rows.labels(first + 3)[1][
            : _MOST_STATES + 1
        ]

    blocks, labels = zip(*table.map_blocks(parse, first + 4, first + 3), strict=True)
    codes, chromosomes = pool_chromosomes([(block.codes, block.chromosomes) for block in blocks])
    starts, ends = (np.concatenate([getattr(block, edge) for block in blocks]) for edge in ("starts", "ends"))
    return Intervals(chromosomes, codes, starts, ends), {label for part in labels for label in part if label}


def _open_stored(
    store: "Store", name: str | None, parts: Sequence[str], tissues: Sequence[str] | None
) -> tuple[Source, list[Track]]:
    table = store.table("tracks", ["name", "tissue", "part"])
    tracks = list(map(Track, *table.values()))
    kinds = ["classes" if re.fullmatch(r"class\d+", track.part) else track.part for track in tracks]
    for part in parts:
        if part not in kinds and part not in table["part"]:
            raise DataError(
                f"{store.name} has no part {part!r}, only {listing([*dict.fromkeys(kinds)])}; "
                "`score --posteriors` adds the classes"
            )
    rows = [
        row
        for row, track in enumerate(tracks)
        if (kinds[row] in parts or track.part in parts)
        and (name or tissues is None or track.tissue in tissues)
    ]
    chosen = [tracks[row] for row in rows]
    source = (
        BinnedScores(store, rows)
        if store.kind == "scores"
        else VariantScores(store, [t.name for t in chosen])
    )
    renamed = {track.tissue: track.tissue for track in chosen}
    if name is not None:
        renamed = {tissue: name if len(renamed) == 1 else f"{name}:{tissue}" for tissue in renamed}
    return source, [
        Track(
            renamed[t.tissue] + f":{t.part}" * (t.part != "score") if t.tissue else t.name,
            renamed[t.tissue],
            t.part,
        )
        for t in chosen
    ]


@contextmanager
def open_scores(
    paths: Sequence[StrPath],
    states: str | None = None,
    parts: Sequence[str] = ("score",),
    tissues: Sequence[str] | None = None,
) -> Iterator[Scores]:
    """Open files and directories. A file's name up to its first dot names its tissue, or write `NAME=path`.

    `states` picks the states of a segmentation that score 1. From an `.h5`, `parts` picks among `score`,
    `promoter`, `enhancer`, `classes`, `class1`... and `max`. `tissues` keeps only the tissues of those names.
    """
    named = list(_named_paths(paths))
    stored = [input_format(path) == "h5" for _, path in named]
    plain = [
        (name or file_stem(path), path)
        for (name, path), is_h5 in zip(named, stored, strict=True)
        if not is_h5
    ]
    opened = iter(
        list(
            thread_map(
                lambda item: _open_track(item[1], states) if not tissues or item[0] in tissues else None,
                plain,
            )
        )
    )
    with ExitStack() as stack:
        sources, tracks, used = [], [], []
        for (name, path), is_h5 in zip(named, stored, strict=True):
            source: Source | None
            if is_h5:
                from funtools.io.store import open_store

                store = stack.enter_context(open_store(path, "scores", "variant-scores"))
                source, found = _open_stored(store, name, parts, tissues)
            else:
                source, found = next(opened), [Track(name or file_stem(path), name or file_stem(path))]
            if source is not None and found:
                sources.append(source)
                used.append(path)
                tracks += found
        if absent := [tissue for tissue in tissues or () if tissue not in {track.tissue for track in tracks}]:
            raise DataError(f"the scores have no tissue {absent[0]!r}; `funtools info` lists those of an .h5")
        if not sources:
            raise UsageError("give at least one file of scores")
        yield Scores(sources, tracks, used)
