"""The genotypes of a VCF, as a temporary PLINK panel."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from funtools._native.vcf import pack_genotypes
from funtools.errors import DataError
from funtools.genome import MAX_POSITION
from funtools.io.files import StrPath
from funtools.io.inputs import first_bytes
from funtools.io.outputs import open_output
from funtools.io.plink import Panel, open_panel, parse_ids
from funtools.io.rows import Rows
from funtools.io.scratch import scratch_directory
from funtools.io.table import TextTable
from funtools.io.tsv import format_rows, repeated, text_column, write_tsv

_CHROM, _POS, _ID, _REF, _ALT, _FORMAT, _FIXED = 0, 1, 2, 3, 4, 8, 9
_LONGEST = 1000
"""Bases of an allele that are kept, so that one long insertion does not widen a whole block."""


@contextmanager
def open_vcf(paths: Sequence[StrPath]) -> Iterator[Panel]:
    """The GT calls of files with the same people. Each ALT allele is a marker, and is its A1."""
    with scratch_directory() as folder:
        names = [_convert(path, f"{folder}/{number}") for number, path in enumerate(paths)]
        for name, people in names:
            if sorted(people) != sorted(names[0][1]):
                raise DataError(f"{names[0][0]} and {name} list different people; use the same in every file")
        panel = open_panel(f"{folder}/@", list(map(str, range(len(paths)))))
        panel.name = names[0][0]
        yield panel


@contextmanager
def _as_text(path: StrPath) -> Iterator[TextTable]:
    """A BCF passes through a temporary VCF."""
    if not (os.path.isfile(path) and first_bytes(path, 3) == b"BCF"):
        with TextTable(path) as table:
            yield table
        return
    from pysam import bcftools
    from pysam.utils import SamtoolsError

    with scratch_directory() as folder:
        try:
            bcftools.view("-Oz1", "-o", f"{folder}/calls.vcf.gz", os.path.abspath(path), catch_stdout=False)
        except SamtoolsError as error:
            raise DataError(
                f"cannot turn {path} into a VCF; check that it is whole, and that TMPDIR has room"
            ) from error
        with TextTable(f"{folder}/calls.vcf.gz") as table:
            table.name = os.fspath(path)
            yield table


def _convert(path: StrPath, prefix: str) -> tuple[str, list[str]]:
    with _as_text(path) as table, open_output(f"{prefix}.bed") as bed, open_output(f"{prefix}.bim") as bim:
        headings = [line for line in table.preamble if line.upper().startswith("#CHROM")]
        table.header = table.split(headings[-1]) if headings else []
        people = table.header[_FIXED:]
        if not people or table.separator != "\t":
            raise DataError(f"{table.name} has no genotypes; give a tab-separated VCF with sample columns")
        name, count = Counter(people).most_common(1)[0]
        if count > 1:
            raise DataError(f"{table.name} has two samples named {name}; rename or remove one")
        bed.write(b"\x6c\x1b\x01")
        for markers, packed in table.map_blocks(_parse, _FIXED):
            bim.write(markers)
            bed.write(packed)
    zeros = {column: repeated("0", len(people)) for column in ("father", "mother", "sex", "status")}
    family = repeated("0", len(people))
    write_tsv(f"{prefix}.fam", {"family": family, "id": text_column(people)} | zeros, header=False)
    return table.name, people


def _parse(rows: Rows) -> tuple[bytes, bytes]:
    """The lines of the .bim and the bytes of the .bed."""
    codes, formats = rows.labels(_FORMAT)
    has_calls = np.array([keys.split(":")[0] == "GT" for keys in formats])[codes]
    if not has_calls.all():
        raise DataError(
            f"{rows.table.name}, line {rows.lines[has_calls.argmin()]}: FORMAT does not begin with GT, and "
            "dosages alone are not read; give --bfile from `plink2 --vcf FILE dosage=DS --make-bed`"
        )
    codes, lists = rows.labels(_ALT)
    alternatives = [text.split(",") for text in lists]
    sizes = np.array([len(each) for each in alternatives])
    counts = sizes[codes]
    lines = np.repeat(np.arange(len(rows)), counts)
    numbers = np.arange(len(lines)) - (np.cumsum(counts) - counts)[lines]
    rows, people = rows[lines], rows.table.header[_FIXED:]
    packed, fault = pack_genotypes(
        rows.text, rows.bounds[:, _FORMAT, 1].astype(np.int64), numbers + 1, len(people)
    )
    if fault:
        row, person = fault
        problem = (
            f"{people[person]} has no genotype such as 0/1, 1 or ./."
            if person < len(people)
            else f"there are more fields than the {len(people):,} samples"
        )
        raise DataError(f"{rows.table.name}, line {rows.lines[row]}: {problem}; correct or remove that row")
    names = np.array([allele.encode()[:_LONGEST] for each in alternatives for allele in each])
    alt = names[(np.cumsum(sizes) - sizes)[codes[lines]] + numbers]
    codes, references = rows.labels(_REF)
    ref = np.array([allele.encode()[:_LONGEST] for allele in references])[codes]
    place = [rows.keys(_CHROM), parse_ids(rows, _ID), repeated("0", len(rows))]
    return format_rows([*place, rows.integers(_POS, 0, MAX_POSITION), alt, ref]), packed.tobytes()
