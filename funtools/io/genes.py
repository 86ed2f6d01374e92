"""Transcription start sites, from a GTF or GFF, a BED, or a table."""

import re
from dataclasses import dataclass

import numpy as np

from funtools.arrays import Array, Ints
from funtools.errors import DataError
from funtools.feedback import listing, note
from funtools.genome import MAX_POSITION
from funtools.io.bed import parse_chromosomes, parse_intervals, pool_chromosomes
from funtools.io.dialect import is_number, refuse_dates, whole_label
from funtools.io.files import StrPath
from funtools.io.rows import Rows
from funtools.io.table import TextTable
from funtools.io.tsv import text_column
from funtools.io.variants import CHROM_NAMES, POS_NAMES, Variants

_STRANDS = {"+": 1, "1": 1, "+1": 1, ".": 1, "*": 1, "-": -1, "-1": -1}
_SPELLINGS = {
    "chrom": (*CHROM_NAMES, "gene_chr", "seqname", "chromosome_name", "chromosome/scaffold name"),
    "tss": ("tss", "transcription_start_site", "transcription start site (tss)", *POS_NAMES),
    "start": ("start", "chromstart", "txstart", "gene_start", "start_position", "gene start (bp)", "left"),
    "end": ("end", "chromend", "txend", "gene_end", "end_position", "gene end (bp)", "right"),
    "strand": ("strand",),
    "name": ("symbol", "gene_symbol", "gene_name", "hgnc_symbol", "name2", "gene", "name"),
    "id": ("gene_id", "geneid", "gene_ids", "ensembl_gene_id", "gene stable id", "id"),
}
_ATTRIBUTES = [
    re.compile(rf'(?:^|[; ])(?:{keys})[ =]"?([^";]+)')
    for keys in ("gene_id|ID", "gene_name|Name|gene", "gene_type|gene_biotype|biotype")
]


def gene_key(name: str) -> str:
    """One spelling for `Tp73` and `TP73`, and for an Ensembl ID with or without its version."""
    key = name.upper()
    return key.partition(".")[0] if key.startswith("ENS") and re.match(r"ENS[A-Z]*\d+\.\d", key) else key


@dataclass(frozen=True)
class Genes:
    """Row i starts at `tss[i]` (from 0) on `chromosomes[codes[i]]`, and runs in direction `strands[i]`."""

    source: str
    chromosomes: list[str]
    codes: Ints
    tss: Ints
    strands: Ints
    names: Array
    """Symbols, else IDs, else empty. A gene may have several rows."""
    ids: Array

    def as_variants(self) -> Variants:
        return Variants(self.source, self.chromosomes, self.codes, self.tss + 1, self.names)


def read_genes(path: StrPath, coding_only: bool = True, stranded: bool = True) -> Genes:
    """`coding_only` applies where a GTF gives gene types. Unless `stranded`, the strand may be absent."""
    with TextTable(path) as table:
        first = table.first_row
        if len(first) >= 9 and list(map(is_number, first[2:5])) == [False, True, True] and first[6] in "+-.":
            return _read_gtf(table, coding_only)
        columns, origin = _layout_of(table)
        if stranded and "strand" not in columns:
            raise DataError(
                f"{table.name} has no strand; give a GTF, a BED of six columns, or add that column"
            )
        rows = table.read(1 + max(columns.values()))
    strands = _parse_strands(rows, columns["strand"]) if "strand" in columns else np.ones(len(rows), np.int64)
    if "tss" in columns:
        codes, chromosomes = parse_chromosomes(rows, columns["chrom"])
        tss = (rows.integers(columns["tss"], 0, MAX_POSITION) - origin).clip(min=0)
    else:
        found = parse_intervals(rows, (columns["chrom"], columns["start"], columns["end"]))
        codes, chromosomes = found.codes, found.chromosomes
        tss = np.where(strands > 0, found.starts, np.maximum(found.ends - 1, found.starts))
    names, ids = (
        text_column(rows.strings(columns[key]) if key in columns else [""] * len(rows))
        for key in ("name", "id")
    )
    refuse_dates(names, table.name)
    unnamed = (names == "") | (names == "NA") | (names == ".")
    return Genes(table.name, chromosomes, codes, tss, strands, np.where(unnamed, ids, names), ids)


def _layout_of(table: TextTable) -> tuple[dict[str, int], int]:
    """Column numbers by role, and the number of a chromosome's first base in a column of TSSs."""
    first, commented = table.first_row, table.commented_header()
    numeric = [is_number(value) for value in [*first, "", ""][:3]]
    greats = len(first) == 5 and numeric[2] and first[3] in ("+", "-")
    if not any(map(is_number, first)) or commented:
        table.read_header()
        found = {role: table.find(*names) for role, names in _SPELLINGS.items()}
        columns = {role: column for role, column in found.items() if column is not None}
        if "chrom" in columns and ("tss" in columns or {"start", "end"} <= columns.keys()):
            return columns, int(not greats)
        if not commented:
            raise DataError(
                f"{table.name} has the columns {listing(table.header)}; name them chrom, tss, strand and gene"
            )
        table.header = []
    if greats and not (numeric[1] and first[0].lower().startswith("chr")):
        return {"id": 0, "chrom": 1, "tss": 2, "strand": 3, "name": 4}, 0
    if numeric[1] and numeric[2]:
        layout = {"chrom": 0, "start": 1, "end": 2, "name": 3}
        strand = next((at for at in (5, 4, 3) if first[at : at + 1] in (["+"], ["-"])), 5)
        layout |= {"name": 4 if strand == 3 else 3, "strand": strand}
    elif numeric[1]:
        layout = {"chrom": 0, "tss": 1, "strand": 2, "name": 3}
    else:
        raise DataError(f"{table.name} is not a GTF or BED; add a header with chrom, tss, strand and gene")
    return {role: column for role, column in layout.items() if column < len(first)}, 0


def _parse_strands(rows: Rows, column: int) -> Ints:
    codes, labels = rows.labels(column)
    strands = np.array([_STRANDS.get(label, 0) for label in labels])[codes]
    rows.require(strands != 0, column, "is not + or -")
    return strands


def _read_gtf(table: TextTable, coding_only: bool) -> Genes:
    """From the `gene` rows; in a file without any, from the most upstream transcript or exon of each gene."""
    levels = ("gene", "transcript", "exon")
    level = len(levels) - 1

    def parse(rows: Rows) -> Rows:
        codes, labels = rows.labels(2)
        return rows[np.array([label in levels for label in labels])[codes]]

    sites: dict[tuple[str, str], tuple[int, int, str, str]] = {}
    for rows in table.map_blocks(parse, 9):
        codes, labels = rows.labels(2)
        ranks = np.array([levels.index(label) for label in labels], int)[codes]
        if ranks.min(initial=level) < level:
            level, sites = int(ranks.min()), {}
        rows = rows[ranks == level]
        strands = _parse_strands(rows, 6) if len(rows) else np.ones(0, np.int64)
        starts = np.where(strands > 0, *(rows.integers(at, 1, MAX_POSITION) for at in (3, 4))) - 1
        columns = rows.strings(0), starts.tolist(), strands.tolist(), rows.strings(8)
        for row, (chrom, tss, strand, attributes) in enumerate(zip(*columns, strict=True)):
            id_, name, kind = (found[1] if (found := key.search(attributes)) else "" for key in _ATTRIBUTES)
            if not id_:
                rows.fail(row, 8, "has no gene_id")
            known = sites.get(key := (chrom, id_.removeprefix("gene:")))
            if known is None or tss * strand < known[0] * strand:
                sites[key] = (tss, strand, name or key[1], kind)
    if not sites:
        raise DataError(f"{table.name} has no gene, transcript or exon rows; give a whole annotation")
    if coding_only and (coding := {key: site for key, site in sites.items() if site[3] == "protein_coding"}):
        note(f"{table.name}: kept the {len(coding):,} protein-coding genes of {len(sites):,}")
        sites = coding
    (chroms, ids), (tss, strand, names, _) = zip(*sites, strict=True), zip(*sites.values(), strict=True)
    distinct, codes = np.unique(chroms, return_inverse=True)
    codes, chromosomes = pool_chromosomes([(codes, [*map(whole_label, distinct.tolist())])])
    return Genes(
        table.name, chromosomes, codes, np.array(tss), np.array(strand), text_column(names), text_column(ids)
    )
