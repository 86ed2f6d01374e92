"""BED files of reads or peaks, and telling those apart."""

import os
from collections.abc import Iterator
from typing import Literal

import numpy as np

from funtools.arrays import Bools
from funtools.errors import DataError
from funtools.genome import Genome, sorted_genome
from funtools.io.bed import Intervals, parse_intervals, skip_bed_header
from funtools.io.dialect import is_number
from funtools.io.files import BEDGRAPH_SUFFIXES, StrPath, input_suffix, is_peak_file
from funtools.io.inputs import first_bytes, input_format
from funtools.io.rows import Rows
from funtools.io.table import TextTable

Content = Literal["bam", "signal", "reads", "peaks", "intervals"]

_ALIGNMENTS = (b"BAM\1", b"CRAM", b"@HD\t", b"@SQ\t", b"@RG\t", b"@PG\t", b"@CO\t")
_SNIFFED_ROWS = 1000
_LONGEST_READ = 1000


def content_of(path: StrPath) -> Content:
    """What a file holds. `bam` includes CRAM and SAM; `intervals` is a BED of fragments or of peaks."""
    if not os.path.isfile(path):
        raise DataError(f"{path} is not a regular file; save it first, as it is read more than once")
    if input_format(path) != "text":
        return "signal"
    if first_bytes(path, 4) in _ALIGNMENTS:
        return "bam"
    names = path, os.path.splitext(path)[0]  # as in x.narrowPeak.bed
    if any(map(is_peak_file, names)):
        return "peaks"
    return "signal" if any(input_suffix(name) in BEDGRAPH_SUFFIXES for name in names) else _bed_content(path)


def _bed_content(path: StrPath) -> Content:
    with TextTable(path) as table:
        skip_bed_header(table)
        fields = table.first_row
        rows = next(table.map_blocks(lambda rows: rows[:_SNIFFED_ROWS], width=6, fewest=3))
    intervals, strands = parse_intervals(rows), set(rows.strings(_strand_column(fields)))
    if len(fields) in (9, 10) and fields[5] == "." and all(map(is_number, fields[6:])):
        return "peaks"
    short = np.median(intervals.ends - intervals.starts) <= _LONGEST_READ
    # Some peak callers put every peak on the plus strand.
    if short and strands in ({"+"}, {"-"}):
        return "reads" if len(rows) < 30 or _has_both_strands(path) else "intervals"
    return "reads" if short and {"+", "-"} <= strands else "intervals"


def _has_both_strands(path: StrPath) -> bool:
    """Reads may be sorted by strand, so the first rows do not tell."""
    seen: set[bytes] = set()
    with TextTable(path) as table:
        skip_bed_header(table)
        column = _strand_column(table.first_row)
        for strands in table.map_blocks(lambda rows: np.unique(rows.keys(column)), width=column + 1):
            seen.update(strands.tolist())
            if {b"+", b"-"} <= seen:
                return True
    return False


def _strand_column(fields: list[str]) -> int:
    return min(len(fields), 6) - 1


def read_intervals(path: StrPath, genome: Genome | None, stranded: bool) -> Iterator[tuple[Intervals, Bools]]:
    """Blocks of rows, and which lie on the minus strand. Rows past the ends of `genome` are refused."""
    with TextTable(path) as table:
        skip_bed_header(table)
        column = _strand_column(table.first_row) if stranded else 2

        def parse(rows: Rows) -> tuple[Intervals, Bools]:
            intervals, minus = parse_intervals(rows), np.zeros(len(rows), bool)
            if genome and genome.exact:
                names = map(genome.find, intervals.chromosomes)
                lengths = np.array([genome.lengths.get(name or "", np.inf) for name in names])
                problem = f"is past the chromosome's end in {genome.describe()}, so the builds may differ"
                rows.require(intervals.starts <= lengths[intervals.codes], 1, problem)
            if stranded:
                strands = rows.keys(column)
                minus = strands == b"-"
                rows.require(minus | (strands == b"+"), column, "is not a strand, + or -")
            return intervals, minus

        yield from table.map_blocks(parse, width=column + 1)


def extent_of(path: StrPath) -> Genome:
    """The last position on each chromosome."""
    ends: dict[str, int] = {}
    for intervals, _ in read_intervals(path, None, stranded=False):
        last = np.zeros(len(intervals.chromosomes), np.int64)
        np.maximum.at(last, intervals.codes, intervals.ends)
        seen = Genome(dict(ends))
        for name, end in zip(intervals.chromosomes, last.tolist(), strict=True):
            name = seen.find(name) or name
            ends[name] = max(ends.get(name, 0), end)
    return sorted_genome(ends.items(), os.fspath(path), exact=False)
