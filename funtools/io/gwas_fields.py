"""Fields of GWAS results that are no plain columns of numbers: tiny p-values, and those of a GWAS-VCF."""

import math
import re

import numpy as np

from funtools.arrays import Floats
from funtools.errors import DataError
from funtools.io.rows import Rows
from funtools.io.table import TextTable

_VCF_FORMAT, VCF_WIDTH = 8, 10
VCF_FIELDS = ("ES", "SE", "LP", "EZ", "AF", "SS", "SI")


def parse_log_p(rows: Rows, column: int) -> Floats:
    """The natural logs of p-values; infinite where p is 0 or negative."""
    p = rows.numbers(column, missing=True, infinite=True)
    with np.errstate(divide="ignore"):
        log_p = np.log(np.where(p < 0, np.inf, p))
    # A double cannot hold 1e-2000, but its text can be taken apart.
    tiny = np.flatnonzero((p >= 0) & (p < 1e-300))
    for row, text in zip(tiny, rows[tiny].strings(column), strict=True):
        parts = re.fullmatch(r"([\d.]+)e(-\d+)", text.lower().replace(",", "."))
        if parts and float(parts[1]):
            log_p[row] = math.log(float(parts[1])) + int(parts[2]) * math.log(10)
    return log_p


def name_vcf_fields(table: TextTable) -> bool:
    """Whether the header is a VCF's with samples. If so, it gains the columns of `with_vcf_fields`."""
    header = table.header
    if [name.upper() for name in header[_VCF_FORMAT - 1 : _VCF_FORMAT + 1]] != ["INFO", "FORMAT"]:
        return False
    if len(header) != VCF_WIDTH:
        raise DataError(
            f"{table.name} has {len(header) - _VCF_FORMAT - 1} sample columns, where a GWAS-VCF of one "
            "study has one; extract it with bcftools view -s"
        )
    table.header = [*header[:5], *[""] * 5, *VCF_FIELDS]
    return True


def with_vcf_fields(rows: Rows) -> Rows:
    """Add a column for each of `VCF_FIELDS`, cut from the sample's column as each row's FORMAT says."""
    colons = np.append(np.flatnonzero(np.frombuffer(rows.text, np.uint8) == ord(":")), len(rows.text))
    starts, ends = rows.bounds[:, _VCF_FORMAT + 1].T
    first = colons.searchsorted(starts)
    codes, formats = rows.labels(_VCF_FORMAT)
    fields = np.empty((len(rows), len(VCF_FIELDS), 2), rows.bounds.dtype)
    for column, name in enumerate(VCF_FIELDS):
        place = np.array(
            [keys.index(name) if name in keys else -1 for keys in (f.split(":") for f in formats)]
        )[codes]
        start = np.where(place == 0, starts, colons.take(first + place - 1, mode="clip") + 1)
        fields[:, column, 0] = np.where(place < 0, ends, np.minimum(start, ends))
        fields[:, column, 1] = np.where(
            place < 0, ends, np.minimum(colons.take(first + place, mode="clip"), ends)
        )
    return Rows(rows.table, rows.text, np.concatenate([rows.bounds, fields], axis=1), rows.lines)
