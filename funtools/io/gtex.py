"""eQTLs by tissue: GTEx's eGenes and significant pairs (v6 to v8), or any list of variants."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from funtools.arrays import Array, Ints
from funtools.errors import DataError
from funtools.feedback import listing, note, progress
from funtools.io.files import StrPath, file_stem
from funtools.io.prefixes import split_name
from funtools.io.variants import Variants, read_variants
from funtools.parallel import thread_map

_COLUMNS = {
    "gene": ("gene_id", "gene", "phenotype_id", "molecular_trait_id", "gene_name"),
    "p": ("pval_nominal", "p_value", "pvalue", "pval", "p"),
    "q": ("qval", "gene_q_value", "q_value", "qvalue"),
}
_NO_ID = np.array("NA", object)
_TABLE_FILE = re.compile(r"\.(txt|tsv|csv|bed|vcf|bim|snpgenes|egenes)(\.(gz|bgz|bz2|xz|zst))?$", re.I)
_PAIRS_FILE = re.compile(r"\.(signif\w*|snpgenes)(\.|$)")


def read_eqtls(
    paths: Sequence[StrPath], most_q: float = 0.05, all_pairs: bool = False
) -> dict[str, Variants]:
    """Each tissue's eQTLs, from files, directories or `NAME=path`.

    Rows with a q-value above `most_q` are dropped. Unless `all_pairs`, a gene keeps only its lead variant.
    """
    files = _name_files(paths, all_pairs)
    read = thread_map(lambda path: _read_tissue(path, most_q, all_pairs), files.values())
    tissues, tallies = zip(*progress(read, "eQTL files", len(files)), strict=True)
    rows, insignificant, followers = (sum(counts) for counts in zip(*tallies, strict=True))
    note(
        f"read {rows:,} rows for {len(files)} eQTL tissues"
        + f"; {insignificant:,} have q above {most_q:g}" * bool(insignificant)
        + f"; {followers:,} are not their gene's lead variant (--all-pairs keeps them)" * bool(followers)
    )
    return dict(zip(files, tissues, strict=True))


def _tissue_of(path: str) -> str:
    return file_stem(path).removesuffix("_Analysis")


def _files_in(directory: str, all_pairs: bool) -> list[str]:
    """GTEx's archives hold each tissue twice: as eGenes, and as pairs."""
    entries = sorted(entry for entry in os.listdir(directory) if not entry.startswith("."))
    files = [entry for entry in entries if _TABLE_FILE.search(entry) and "readme" not in entry.lower()]
    genes, pairs = ([file for file in files if re.search(kind, file)] for kind in (r"\.egenes", _PAIRS_FILE))
    preferred, spare = (pairs, genes) if all_pairs else (genes, pairs)
    covered = set(map(_tissue_of, preferred))
    files = [file for file in files if file not in spare or _tissue_of(file) not in covered]
    if not files:
        raise DataError(f"{directory} has no .txt, .tsv, .bed or .vcf file; name the files to read")
    if others := sorted(set(entries) - set(files)):
        note(f"{directory}: left out {listing(others, 3)}")
    return [os.path.join(directory, file) for file in files]


def _name_files(paths: Sequence[StrPath], all_pairs: bool) -> dict[str, str]:
    files: dict[str, str] = {}
    for argument in map(str, paths):
        name, named = split_name(argument)
        if name:
            found = [(name, named)]
        else:
            inside = _files_in(argument, all_pairs) if os.path.isdir(argument) else [argument]
            found = [(_tissue_of(path), path) for path in inside]
        for tissue, path in found:
            if tissue in files:
                raise DataError(
                    f"{files[tissue]} and {path} are both named {tissue}; drop one, or give it as NAME=path"
                )
            files[tissue] = path
    return files


def _read_tissue(path: str, most_q: float, all_pairs: bool) -> tuple[Variants, tuple[int, int, int]]:
    """Also the numbers of rows in all, not significant, and not leading."""
    wanted = {"q": _COLUMNS["q"]} if all_pairs else _COLUMNS
    variants = read_variants(path, optional=wanted, numeric=("p", "q"))
    columns, rows = variants.extra, np.arange(len(variants))
    if "q" in columns:
        rows = rows[columns["q"] <= most_q]
    significant = len(rows)
    if "gene" in columns and "p" in columns and significant:
        rows = rows[_leads(columns["gene"][rows], columns["p"][rows], variants.positions[rows])]
    # Millions of IDs would take most of the memory.
    kept = replace(replace(variants, extra={}).select(rows), ids=np.broadcast_to(_NO_ID, len(rows)))
    return kept, (len(variants), len(variants) - significant, significant - len(rows))


def _leads(genes: Array, p: Array, positions: Ints) -> Ints:
    """The row of each gene's smallest p-value (if tied, the first by position), and rows of no gene."""
    runs = np.flatnonzero(np.append(True, genes[1:] != genes[:-1]))
    seen: dict[str, int] = {}
    codes = np.repeat(
        [seen.setdefault(gene, len(seen)) for gene in genes[runs]], np.diff(runs, append=len(p))
    )
    p, smallest = np.nan_to_num(p, nan=2.0), np.full(len(seen), np.inf)
    np.minimum.at(smallest, codes, p)
    unnamed = np.isin(codes, [seen.get("", -1), seen.get("NA", -1)])
    tied = np.flatnonzero((p == smallest[codes]) & ~unnamed)
    tied = tied[np.lexsort((positions[tied], codes[tied]))]
    return np.append(tied[np.diff(codes[tied], prepend=-1) != 0], np.flatnonzero(unnamed))
