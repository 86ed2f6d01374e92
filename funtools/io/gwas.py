"""GWAS results, as association tools and consortia write them, GWAS-VCF included."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from funtools.arrays import Bools, Floats
from funtools.errors import DataError
from funtools.io.gwas_columns import ADDITIVE, GwasColumns
from funtools.io.snps import SnpColumns, Snps, parse_bases
from funtools.io.table import Rows, TextTable

T = TypeVar("T")

_VCF_FORMAT, _VCF_WIDTH = 8, 10
_VCF_FIELDS = ("ES", "SE", "LP", "EZ", "AF", "SS", "SI")
_NUMERIC = ("beta", "or", "z", "se", "log10p", "chisq", "n", "cases", "controls", "frq", "info", "nstudy")


@dataclass(frozen=True)
class GwasRows:
    snps: Snps
    """A1 is the effect allele."""
    values: dict[str, Floats]
    """By role, with NaN for no value. `p` is the natural log of p, and infinite where p is 0 or negative."""
    additive: Bools
    """False for a covariate's or another model's test."""


class GwasFile:
    """A table whose columns are known. Read its rows once, with `map_blocks`."""

    def __init__(self, table: TextTable, named: Mapping[str, str]) -> None:
        self._table, self.name = table, table.name
        header = table.read_header()
        self._width = len(header)
        self._is_vcf = [name.upper() for name in header[_VCF_FORMAT - 1 : _VCF_FORMAT + 1]] == [
            "INFO",
            "FORMAT",
        ]
        if self._is_vcf:
            if len(header) != _VCF_WIDTH:
                raise DataError(
                    f"{self.name} has {len(header) - _VCF_FORMAT - 1} sample columns, where a GWAS-VCF "
                    "of one "
                    "study has one; extract it with bcftools view -s"
                )
            table.header = [*header[:5], *[""] * 5, *_VCF_FIELDS]
        self.columns = GwasColumns(table, named)
        self.study_size = self._vcf_size() if self._is_vcf else self.columns.study_size

    def _vcf_size(self) -> float | None:
        lines = "\n".join(line for line in self._table.preamble if line.startswith("##SAMPLE"))
        return sum(map(float, re.findall(r"Total(?:Cases|Controls)=(\d+)", lines))) or None

    def map_blocks(self, process: Callable[[GwasRows], T]) -> Iterator[T]:
        width = self._width if self._is_vcf else None
        return self._table.map_blocks(lambda rows: process(self._parse(rows)), width)

    def _parse(self, rows: Rows) -> GwasRows:
        rows = _with_vcf_fields(rows) if self._is_vcf else rows
        at = self.columns.at
        snps = SnpColumns(*map(at.get, ("snp", "chr", "bp", "a1"))).parse(rows)
        for column in self.columns.other_alleles:
            undecided = (snps.a2 == b"") | (snps.a2 == snps.a1)
            snps = replace(snps, a2=np.where(undecided, parse_bases(rows, column), snps.a2))
        values = {
            role: rows.numbers(at[role], missing=True, infinite=True) for role in _NUMERIC if role in at
        }
        if "p" in at:
            values["p"] = _log_p(rows, at["p"])
        additive = np.ones(len(rows), bool)
        if "test" in at:
            codes, tests = rows.labels(at["test"])
            additive = np.array([bool(ADDITIVE.fullmatch(test)) for test in tests])[codes]
        return GwasRows(snps, values, additive)


def _log_p(rows: Rows, column: int) -> Floats:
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


def _with_vcf_fields(rows: Rows) -> Rows:
    """Add a column for each of `_VCF_FIELDS`, cut from the sample's column as each row's FORMAT says."""
    colons = np.append(np.flatnonzero(np.frombuffer(rows.text, np.uint8) == ord(":")), len(rows.text))
    starts, ends = rows.bounds[:, _VCF_FORMAT + 1].T
    first = colons.searchsorted(starts)
    codes, formats = rows.labels(_VCF_FORMAT)
    fields = np.empty((len(rows), len(_VCF_FIELDS), 2), rows.bounds.dtype)
    for column, name in enumerate(_VCF_FIELDS):
        place = np.array(
            [keys.index(name) if name in keys else -1 for keys in (f.split(":") for f in formats)]
        )[codes]
        start = np.where(place == 0, starts, colons.take(first + place - 1, mode="clip") + 1)
        fields[:, column, 0] = np.where(place < 0, ends, np.minimum(start, ends))
        fields[:, column, 1] = np.where(
            place < 0, ends, np.minimum(colons.take(first + place, mode="clip"), ends)
        )
    return Rows(rows.table, rows.text, np.concatenate([rows.bounds, fields], axis=1), rows.lines)
