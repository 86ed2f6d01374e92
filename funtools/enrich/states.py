"""SEGMENTS as the enrichment analyses take them: a segmentation, or one track's regions against the rest."""

import numpy as np

from funtools.enrich.tracks import FUNCTIONAL, functional_regions
from funtools.errors import DataError
from funtools.feedback import note
from funtools.io.bed import first_column, parse_intervals, skip_bed_header
from funtools.io.dialect import is_number
from funtools.io.files import BEDGRAPH_SUFFIXES, StrPath, file_stem, input_suffix, is_peak_file
from funtools.io.inputs import input_format
from funtools.io.score_sources import Regions
from funtools.io.scores import Scores, Track, open_scores
from funtools.io.segments import Segmentation, parse_segmentation, read_segmentation
from funtools.io.table import TextTable

MOST_STATES = 1000


def read_states(path: StrPath, threshold: float = FUNCTIONAL) -> Segmentation:
    """A BED with states, or an `.h5` of them. A plain BED or a score track has two: itself and `other`."""
    form = input_format(path)
    if form == "h5":
        from funtools.io.store import open_store

        with open_store(path, "segmentation", "scores") as store:
            if store.kind == "segmentation":
                return read_segmentation(path)
    if form != "text" or input_suffix(path) in BEDGRAPH_SUFFIXES or is_peak_file(path):
        with open_scores([path]) as scores:
            return _against_the_rest(scores, threshold)
    with TextTable(path) as table:
        skip_bed_header(table)
        first = first_column(table)
        if len(table.first_row) <= first + 3 or table.first_row[first + 3] == ".":
            intervals = parse_intervals(table.read(first + 3), (first, first + 1, first + 2))
            track = Track(file_stem(path), file_stem(path))
            return _against_the_rest(Scores([Regions(intervals, table.name)], [track]), 0)
        segmentation = parse_segmentation(table)
    if all(map(is_number, segmentation.labels)) and not all(map(str.isdecimal, segmentation.labels)):
        raise DataError(f"{table.name} has scores, not states, in its fourth column; name it .bedGraph")
    if len(segmentation.labels) > MOST_STATES:
        raise DataError(
            f"{table.name} has {len(segmentation.labels):,} states, past the limit of {MOST_STATES:,}; "
            "if its fourth column is not the state, keep three columns"
        )
    if len(segmentation.labels) == 1:
        track = Track(segmentation.labels[0], "")
        return _against_the_rest(Scores([Regions(segmentation, table.name)], [track]), 0)
    return segmentation


def _against_the_rest(scores: Scores, threshold: float) -> Segmentation:
    genome, name = scores.genome, scores.names[0]
    if len(scores.names) > 1:
        raise DataError(f"{genome.source} has several tissues; write one with `funtools export --track`")
    regions = functional_regions(scores, threshold)[0]
    if not len(regions.starts):
        raise DataError(f"{genome.source} has no score above {threshold:g}; lower --threshold")
    note(f"{genome.source} has no states, so its regions are compared with the rest of their chromosomes")
    numbers = np.arange(len(genome.lengths)) << 33
    starts, ends = (regions.codes << 33 | edge for edge in (regions.starts, regions.ends))
    gap_starts = np.sort(np.concatenate([numbers, ends]))
    gap_ends = np.sort(np.concatenate([starts, numbers | list(genome.lengths.values())]))
    states = np.repeat([0, 1], [len(starts), len(gap_starts)])
    starts, ends = np.concatenate([starts, gap_starts]), np.concatenate([ends, gap_ends])
    order = np.argsort(starts)
    order = order[ends[order] > starts[order]]
    return Segmentation(
        list(genome),
        starts[order] >> 33,
        starts[order] & (2**33 - 1),
        ends[order] & (2**33 - 1),
        states[order],
        [name, "rest" if name == "other" else "other"],
        genome,
    )
