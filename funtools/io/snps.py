"""What identifies SNPs across files, and how two lists of them are joined."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from funtools._native.keys import first_rows, sites_in
from funtools.arrays import Array, Bools, Ints
from funtools.genome import MAX_POSITION, chromosome_key, is_whole_number
from funtools.io.bed import chromosome_labels
from funtools.io.dialect import is_number
from funtools.io.files import StrPath
from funtools.io.plink import Markers, parse_ids
from funtools.io.rows import Rows
from funtools.io.table import TextTable
from funtools.io.variants import CHROM_NAMES, ID_NAMES, POS_NAMES

NOT_A_BASE = b"-"
_LETTERED = {"X": 23, "Y": 24, "XY": 25, "M": 26}
_SCAFFOLDS = 1 << 20
# Files of different builds share about 1% of their positions by chance.
_LEAST_POSITION_MATCH = 0.1

_BASES = np.full(256, NOT_A_BASE)
_BASES[list(b"ACGTacgt1234")] = list("ACGTACGT1234")
_BITS = np.zeros(256, np.uint8)
_BITS[list(b"ACGT")] = 1, 2, 4, 8
_EITHER_STRAND = np.array([min(bits, int(f"{bits:04b}"[::-1], 2)) for bits in range(16)], np.uint8)
AMBIGUOUS_PAIRS = (1 | 8, 2 | 4)


def chromosome_number(name: str) -> int:
    """PLINK's number, or a large one for a scaffold."""
    key = chromosome_key(name)
    if is_whole_number(key) and int(key) < _SCAFFOLDS:
        return int(key)
    if key in ("", ".", "NA"):
        return 0
    return _LETTERED.get(key) or _SCAFFOLDS + zlib.crc32(key.encode()) % _SCAFFOLDS


def chromosome_names(numbers: Ints) -> Array:
    """The inverse, as bytes; `NA` for none and for scaffolds."""
    lettered = {number: name for name, number in _LETTERED.items()}
    return np.array(["NA", *(lettered.get(n, str(n)) for n in range(1, 100)), "NA"], "S")[
        numbers.clip(max=100)
    ]


def sites_of(chromosomes: Sequence[str], codes: Ints, positions: Ints) -> Ints:
    numbers = np.array([chromosome_number(name) for name in chromosomes], np.int64)[codes]
    return np.where((numbers > 0) & (positions > 0), numbers << 32 | positions, 0)


def allele_pairs(a1: Array, a2: Array) -> Array:
    """One code for two different bases in either order and on either strand; 0 for anything else."""
    first, second = _BITS[a1.view(np.uint8)], _BITS[a2.view(np.uint8)]
    return _EITHER_STRAND[first | second] * ((first > 0) & (second > 0) & (first != second))


@dataclass(frozen=True)
class Snps:
    ids: Array
    """Fixed-width bytes; empty where there is none."""
    sites: Ints
    """Chromosome number << 32 | position; 0 where unknown."""
    a1: Array
    a2: Array
    """One byte each: a base (or a digit for one), `NOT_A_BASE`, or empty where unknown."""

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: slice | Array) -> "Snps":
        return Snps(*(column[rows] for column in vars(self).values()))

    @property
    def chromosomes(self) -> Ints:
        return self.sites >> 32

    @property
    def positions(self) -> Ints:
        return self.sites & MAX_POSITION

    @property
    def named(self) -> Bools:
        return (self.ids != b"") & (self.ids != b".") & (self.ids != b"NA")

    def first_of_each_id(self) -> Bools:
        return (first_rows(self.ids) == np.arange(len(self))) | ~self.named

    @classmethod
    def join(cls, parts: Sequence["Snps"]) -> "Snps":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    @classmethod
    def of_markers(cls, markers: Markers) -> "Snps":
        bases = _BASES[[ord(name) if len(name.encode()) == 1 else 0 for name in markers.alleles]]
        sites = sites_of(markers.chromosomes, markers.codes, markers.positions)
        return cls(markers.ids, sites, bases[markers.a1], bases[markers.a2])


@dataclass(frozen=True)
class SnpColumns:
    """Where a table keeps what identifies its SNPs."""

    id: int | None = None
    chrom: int | None = None
    pos: int | None = None
    a1: int | None = None
    a2: int | None = None

    @classmethod
    def find(cls, table: TextTable) -> "SnpColumns":
        """By the header, which has been read. A column of numbers named A1 is not an allele."""
        chrom, pos = table.find(*CHROM_NAMES), table.find(*POS_NAMES)
        alleles = [table.find("a1", "alt"), table.find("a2", "ref")]
        lettered = all(
            at is not None and not is_number("".join(table.first_row[at : at + 1])) for at in alleles
        )
        place = (None, None) if chrom is None or pos is None else (chrom, pos)
        return cls(table.find("snp", *ID_NAMES), *place, *(alleles if lettered else (None, None)))

    @property
    def used(self) -> list[int]:
        return [column for column in vars(self).values() if column is not None]

    def parse(self, rows: Rows) -> Snps:
        ids = np.zeros(len(rows), "S1") if self.id is None else parse_ids(rows, self.id)
        if self.chrom is None or self.pos is None:
            sites = sites_in(ids)
        else:
            found = rows.numbers(self.pos, missing=True)
            positions = np.where((found > 0) & (found <= MAX_POSITION), found, 0).astype(np.int64)
            rows.require(~(found > np.floor(found)), self.pos, "is not a whole number")
            rows.refuse_rounded(self.pos, found)
            codes, names = chromosome_labels(rows, self.chrom)
            sites = sites_of(names, codes, positions)
        return Snps(ids, sites, parse_bases(rows, self.a1), parse_bases(rows, self.a2))


def parse_bases(rows: Rows, column: int | None) -> Array:
    if column is None:
        return np.zeros(len(rows), "S1")
    starts, ends = rows.bounds[:, column].T
    return _BASES[np.frombuffer(rows.text, np.uint8)[starts] * (ends - starts == 1)]


def match_snps(wanted: Snps, found: Snps) -> Ints:
    """The row of `found` for each of `wanted`, or -1. By ID, and the rest by position and alleles.

    Positions are not used if the two lists appear to be of different builds.
    """
    # Lists that are alike pair off by row, repeats included.
    alike = (wanted.ids, found.ids) if found.named.any() else (wanted.sites, found.sites)
    if np.array_equal(*alike) and (found.named | (wanted.sites == found.sites)).all():
        return np.arange(len(found))
    rows = np.where(wanted.named, first_rows(found.ids, wanted.ids), -1)
    matched = rows >= 0
    left, spare = np.flatnonzero(~matched & (wanted.sites > 0)), found.sites > 0
    spare[rows[matched]] = False
    if not len(left) or not spare.any():
        return rows
    ours, theirs = wanted.sites[matched], found.sites[rows[matched]]
    if np.count_nonzero((ours != theirs) & (ours > 0) & (theirs > 0)) > len(ours) / 2:
        return rows
    others = np.flatnonzero(spare)
    pairs = allele_pairs(wanted.a1, wanted.a2), allele_pairs(found.a1, found.a2)
    with_alleles = pairs[0].any() and pairs[1].any()
    extra = first_rows(
        found.sites[others] << 4 | pairs[1][others] * with_alleles,
        wanted.sites[left] << 4 | pairs[0][left] * with_alleles,
    )
    possible = np.minimum(_per_megabase(found.sites[others]), _per_megabase(wanted.sites[left])).sum()
    if np.count_nonzero(extra >= 0) >= _LEAST_POSITION_MATCH * possible:
        rows[left[extra >= 0]] = others[extra[extra >= 0]]
    return rows


def _per_megabase(sites: Ints) -> Ints:
    """How many lie in each; all scaffolds count as one chromosome."""
    return np.bincount(np.minimum(sites >> 32, 100) << 12 | sites >> 20 & 0xFFF, minlength=101 << 12)


def read_snp_list(path: StrPath) -> Snps:
    """One ID a line, a table with an ID column or with `chrom` and `pos` columns, or a `.bim`."""
    with TextTable(path) as table:
        first = table.first_row
        names = {name.lower() for name in [*first, *table.commented_header()]}
        if names & {*ID_NAMES, *POS_NAMES}:
            table.read_header()
            columns = SnpColumns.find(table)
            if not columns.used:
                table.column("snp")
        elif len(first) == 6 and is_number(first[2]) and is_number(first[3]):
            columns = SnpColumns(1, 0, 3, 4, 5)
        elif len(first) == 2 and is_number(first[1]):
            columns = SnpColumns(None, 0, 1)
        else:
            columns = SnpColumns(0)
        return Snps.join(list(table.map_blocks(columns.parse, max(columns.used) + 1)))
