"""GWAS results, as association tools and consortia write them, GWAS-VCF included."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from funtools.arrays import Bools, Floats
from funtools.io.gwas_columns import ADDITIVE, GwasColumns
from funtools.io.gwas_fields import VCF_WIDTH, name_vcf_fields, parse_log_p, with_vcf_fields
from funtools.io.rows import Rows
from funtools.io.snps import SnpColumns, Snps, parse_bases
from funtools.io.table import TextTable

T = TypeVar("T")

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
        table.read_header()
        self._is_vcf = name_vcf_fields(table)
        self.columns = GwasColumns(table, named)
        self.study_size = self._vcf_size() if self._is_vcf else self.columns.study_size

    def _vcf_size(self) -> float | None:
        lines = "\n".join(line for line in self._table.preamble if line.startswith("##SAMPLE"))
        return sum(map(float, re.findall(r"Total(?:Cases|Controls)=(\d+)", lines))) or None

    def map_blocks(self, process: Callable[[GwasRows], T]) -> Iterator[T]:
        width = VCF_WIDTH if self._is_vcf else None
        return self._table.map_blocks(lambda rows: process(self._parse(rows)), width)

    def _parse(self, rows: Rows) -> GwasRows:
        rows = with_vcf_fields(rows) if self._is_vcf else rows
        at = self.columns.at
        snps = SnpColumns(*map(at.get, ("snp", "chr", "bp", "a1"))).parse(rows)
        for column in self.columns.other_alleles:
            undecided = (snps.a2 == b"") | (snps.a2 == snps.a1)
            snps = replace(snps, a2=np.where(undecided, parse_bases(rows, column), snps.a2))
        values = {
            role: rows.numbers(at[role], missing=True, infinite=True) for role in _NUMERIC if role in at
        }
        if "p" in at:
            values["p"] = parse_log_p(rows, at["p"])
        additive = np.ones(len(rows), bool)
        if "test" in at:
            codes, tests = rows.labels(at["test"])
            additive = np.array([bool(ADDITIVE.fullmatch(test)) for test in tests])[codes]
        return GwasRows(snps, values, additive)
