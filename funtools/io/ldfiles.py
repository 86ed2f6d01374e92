"""LD scores in ldsc's own files, and what every set of LD scores offers to a regression."""

import os
import re
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from funtools.arrays import Floats, Floats32, Ints
from funtools.errors import DataError
from funtools.feedback import listing
from funtools.genome import chromosome_key
from funtools.io.annot import Annot
from funtools.io.dialect import header_key
from funtools.io.prefixes import existing, expand_prefix
from funtools.io.rows import Rows
from funtools.io.snps import SnpColumns, Snps, chromosome_names
from funtools.io.table import TextTable
from funtools.io.tsv import format_header, format_rows, repeated

COMMON_MAF = 0.05
_MOST_WORDS = 1000
_LARGEST = 1e18
RUN_SNPS = 1 << 13
"""SNPs that are computed, stored and read together."""

Part = str | None
"""A chromosome, or None for a file that holds them all."""


@dataclass(frozen=True)
class SnpValues:
    """Annotations or LD scores of some SNPs."""

    source: str
    count: int
    snps: Snps | None
    """None where rows go by number."""
    take: Callable[[Sequence[int], Ints], Floats32]
    """Columns x rows; 0 where a row is -1."""
    frequencies: Floats | None = None


class LdSet(ABC):
    """Named columns of LD scores. A role is `annotation`, `class`, `base` or `max`. Thread-safe."""

    name: str
    names: list[str]
    roles: list[str]
    parts: list[Part]

    @property
    @abstractmethod
    def chromosomes(self) -> list[str]: ...

    @abstractmethod
    def counts(self, common: bool) -> Floats:
        """Each annotation's sum over the reference SNPs, or over the common ones."""

    @abstractmethod
    def scores(self, part: Part) -> tuple[Snps, SnpValues]: ...

    @abstractmethod
    def weights(self, part: Part) -> tuple[Snps, Floats32]: ...

    @property
    @abstractmethod
    def has_reference(self) -> bool: ...

    @abstractmethod
    def reference(self, part: Part) -> SnpValues:
        """The annotations of the reference SNPs."""


class LdscFiles(LdSet):
    """PREFIX.l2.ldscore.gz with its `.l2.M` files and perhaps its `.annot`: once, or per chromosome."""

    def __init__(self, prefix: str, chromosomes: Sequence[str] | None, label: str | None = None) -> None:
        """`label` names the first column, as an `.ldcts` list does."""
        self.name = re.sub(r"\.l2\.ldscore(\.\w+)?$", "", prefix)
        self._prefixes = expand_prefix(self.name, ".l2.ldscore", chromosomes)
        self.parts = list(self._prefixes)
        with self._open(self.parts[0]) as table:
            self._headings = [table.header[column] for column in self._columns(table)[1]]
        self._own_names = [re.sub(r"L2$", "", heading) for heading in self._headings]
        self.names = [label or self._own_names[0], *self._own_names[1:]]
        self.roles = ["base" if name.lower() == "base" else "annotation" for name in self.names]
        if self.names == [""]:
            lone = self._covers_all_snps()
            stem = os.path.basename(self.name.replace("@", "")).strip("._")
            self.names, self.roles = (["base"], ["base"]) if lone else ([stem or "L2"], self.roles)
        if chromosomes and self.parts == [None] and not set(self.chromosomes) <= set(chromosomes):
            raise DataError(
                f"{self.name} holds chromosomes {listing(self.chromosomes)} in one file, whose SNP counts "
                "cannot be split; leave out --chromosomes"
            )

    def _covers_all_snps(self) -> bool:
        if self.has_reference:
            return bool(Annot(self._annot_path(self.parts[-1])).all_ones.all())
        return covers_all_snps(self._read(self.parts[-1])[1][0])

    def _open(self, part: Part) -> TextTable:
        table = TextTable(existing(self._prefixes[part] + ".l2.ldscore") or "")
        try:
            table.read_header()
        except BaseException:
            with table:
                raise
        return table

    @staticmethod
    def _columns(table: TextTable) -> tuple[SnpColumns, list[int]]:
        for name in ("snp", "chr", "bp"):
            table.column(name)
        keys = SnpColumns.find(table)
        columns = [
            column
            for column, name in enumerate(table.header)
            if column not in keys.used and header_key(name) not in ("", "cm", "maf")
        ]
        if not columns:
            raise DataError(f"{table.name} has no column of LD scores; give a file that ldsc --l2 wrote")
        return keys, columns

    def _read(self, part: Part) -> tuple[Snps, Floats32]:
        with self._open(part) as table:
            keys, columns = self._columns(table)
            if [table.header[column] for column in columns] != self._headings:
                raise DataError(
                    f"{table.name} has other columns than the first chromosome's file; compute them alike"
                )

            def parse(rows: Rows) -> tuple[Snps, Floats32]:
                values = rows.matrix(columns)
                if not -_LARGEST < values.min() <= values.max() < _LARGEST:
                    row, index = np.argwhere(abs(values) >= _LARGEST)[0]
                    rows.fail(row, columns[index], "is past the limit of 1e18")
                return keys.parse(rows), values.astype(np.float32)

            snps, values = zip(*table.map_blocks(parse), strict=True)
        return Snps.join(snps), np.concatenate(values).T

    @cached_property
    def chromosomes(self) -> list[str]:
        if self.parts != [None]:
            return [part for part in self.parts if part]
        return chromosome_names(np.unique(self._read(None)[0].chromosomes)).astype(str).tolist()

    def counts(self, common: bool) -> Floats:
        total = np.zeros(len(self.names))
        for prefix in self._prefixes.values():
            path = existing(prefix + (".l2.M_5_50" if common else ".l2.M"))
            if path is None:
                other = "give --not-m-5-50 to count all SNPs" if existing(prefix + ".l2.M") else "supply it"
                raise DataError(f"{prefix}.l2.M{'_5_50' * common} does not exist; {other}")
            with TextTable(path) as table:
                counts = table.read().matrix(range(len(table.first_row))).ravel()
            if len(counts) != len(total):
                raise DataError(
                    f"{path} has {len(counts)} counts for {len(total)} columns of LD scores; "
                    "use the file written with them"
                )
            total += counts
        return total

    def scores(self, part: Part) -> tuple[Snps, SnpValues]:
        snps, values = self._read(part)
        return snps, SnpValues(
            self.name, len(snps), snps, lambda columns, rows: values.T[rows].T[list(columns)] * (rows >= 0)
        )

    def weights(self, part: Part) -> tuple[Snps, Floats32]:
        if len(self.names) > 1:
            raise DataError(
                f"{self.name} has {len(self.names)} columns, but weights have one; check --weights"
            )
        snps, values = self._read(part)
        return snps, values[0]

    def _annot_path(self, part: Part) -> str:
        return existing(self._prefixes[part] + ".annot") or ""

    @cached_property
    def has_reference(self) -> bool:
        return all(map(self._annot_path, self.parts))

    def reference(self, part: Part) -> SnpValues:
        annot = Annot(self._annot_path(part))
        if set(self._own_names) <= set(annot.names):
            places = [annot.names.index(name) for name in self._own_names]
        elif len(annot.names) == len(self.names):
            places = list(range(len(self.names)))
        else:
            raise DataError(
                f"{annot.source} has {len(annot.names)} annotations, but its LD scores have "
                f"{len(self.names)}; "
                "use the file that they were computed from, or give --no-enrichment"
            )
        return SnpValues(
            annot.source,
            annot.count,
            annot.snps,
            lambda columns, rows: annot.take([places[c] for c in columns], rows),
        )


def covers_all_snps(scores: Floats32) -> bool:
    """Whether LD scores can be sums over all SNPs: each SNP then adds 1 to its own."""
    return bool(np.mean(scores < 0.5) < 0.01)


def read_ldcts(path: str) -> list[tuple[str, list[str]]]:
    """Each line's name and prefixes. Those are relative to the list's folder, or else to the current one."""
    with TextTable(path) as table:
        # Commas also stand between the prefixes.
        if table.separator == "," and " " in table.first_row[0]:
            table.separator = " "
        rows = table.read(width=_MOST_WORDS, fewest=1)

    @cache
    def names_in(folder: str) -> list[str]:
        return sorted(os.listdir(folder)) if os.path.isdir(folder) else []

    def resolve(prefix: str) -> str:
        beside = os.path.join(os.path.dirname(path), prefix)
        folder, start = os.path.split(beside.partition("@")[0])
        names = names_in(folder)
        first = bisect_left(names, start)
        return beside if first < len(names) and names[first].startswith(start) else prefix

    # The prefixes run to the end of the line, since a path may hold a blank.
    joint = " " if table.separator == " " else ","
    lines = zip(*map(rows.strings, range(_MOST_WORDS)), strict=True)
    entries = []
    for row, (name, *words) in enumerate(lines):
        # Blanks may stand for the tab on some lines.
        entry = [name, joint.join(filter(None, words))] if any(words) else name.split(maxsplit=1)
        if len(entry) < 2:
            rows.fail(row, 0, "has no prefix after it")
        entries.append(entry)
    return [(name, [resolve(prefix.strip()) for prefix in prefixes.split(",")]) for name, prefixes in entries]


def read_frequencies(path: str) -> SnpValues:
    """A `.frq` from PLINK or ldsc."""
    with TextTable(path) as table:
        table.read_header()
        keys, column = SnpColumns.find(table), table.column("maf", "frq", "alt_freqs")
        table.column("snp", "id")
        snps, parts = zip(
            *table.map_blocks(lambda rows: (keys.parse(rows), rows.numbers(column, missing=True))),
            strict=True,
        )
    values = np.concatenate(parts)
    # 0.95 is rare, although 1 - 0.95 rounds to a little over 0.05.
    minor = np.minimum(values, (1 - values).round(12))
    return SnpValues(
        table.name, len(minor), Snps.join(snps), lambda _, rows: np.empty((0, len(rows)), np.float32), minor
    )


def format_ld_header(names: Sequence[str]) -> bytes:
    return format_header(["CHR", "SNP", "BP", *(f"{name}L2" for name in names)])


def format_ld_rows(chrom: str, snps: Snps, scores: Floats32) -> bytes:
    return format_rows([repeated(chromosome_key(chrom), len(snps)), snps.ids, snps.positions, *scores])
