"""Chromosome lengths, from a build's name or a sizes file."""

import os
import re

from funtools.errors import DataError
from funtools.genome import MAX_POSITION, Genome, build_named_in, chromosome_key, known_builds, sorted_genome
from funtools.io.bed import chromosome_labels
from funtools.io.files import StrPath
from funtools.io.table import TextTable


def read_genome(source: StrPath) -> Genome:
    """`hg19`, `hg38`, or a file that starts with columns of names and lengths, such as a `.fai`."""
    name = os.fspath(source)
    if name.isalnum() and not os.path.exists(name):
        if (build := build_named_in(name)) not in known_builds():
            raise DataError(f"{name} is not a file; give chromosome sizes, or {' or '.join(known_builds())}")
        return known_builds()[build or ""]
    with TextTable(source) as table:
        if re.search("size|len|end|bp|bases|^v2$", "".join(table.first_row[1:2]), re.IGNORECASE):
            table.read_header()
        rows = table.read(width=2)
    lengths: dict[str, tuple[str, int]] = {}
    codes, labels = chromosome_labels(rows, 0)
    names = [labels[code] for code in codes]
    for row, item in enumerate(zip(names, rows.integers(1, 1, MAX_POSITION).tolist(), strict=True)):
        if lengths.setdefault(chromosome_key(item[0]), item)[1] != item[1]:
            rows.fail(row, 0, "already has another length")
    return sorted_genome(lengths.values(), table.name)
