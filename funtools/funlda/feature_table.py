"""Feature tables, as in the FUNLDA R package: `rs`, `cat` and a column per annotation."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from funtools.arrays import Array, Columns, Floats, Ints
from funtools.errors import DataError
from funtools.feedback import listing, note
from funtools.funlda.rows import Rows
from funtools.io.dialect import header_key, is_number, usual_spellings
from funtools.io.rows import Rows as TextRows
from funtools.io.rows import pool_labels
from funtools.io.table import TextTable
from funtools.io.tsv import unique_names
from funtools.io.variants import CHROM_NAMES, ID_NAMES, POS_NAMES
from funtools.marks import standard_marks

UNNAMED_TISSUE = "sample"
_TISSUE_NAMES = ("cat", "tissue", "sample", "epigenome", "cell_type")
_NOT_ANNOTATIONS = {
    *("", "start", "end", "ref", "alt", "score", "promoter", "enhancer"),
    *(*_TISSUE_NAMES, *CHROM_NAMES, *POS_NAMES, *ID_NAMES),
}


@dataclass(frozen=True)
class FeatureTable:
    rows: Rows
    columns: Columns
    """The table as it came, to print beside the scores; empty unless it was asked for."""


def is_feature_table(table: TextTable) -> bool:
    """As against a bedGraph, which has no header or one that names its four columns as such."""
    names = table.commented_header() if any(map(is_number, table.first_row)) else table.first_row
    keys = [header_key(name) for name in names if name]
    if len(keys) == 4 and keys[1] in ("start", "chromstart", "v2"):
        return False
    # A comment may have as many words as a row has fields, and yet name no column.
    return not any(map(is_number, table.first_row)) or bool(_NOT_ANNOTATIONS & set(keys))


def read_feature_table(
    table: TextTable, is_wanted: Callable[[str], bool] | None = None, keep_columns: bool = False
) -> FeatureTable:
    """Annotations are the columns that `is_wanted` accepts; by default, all but IDs, places and tissues."""
    header = table.read_header()
    names = standard_marks(header)
    wanted = is_wanted or (lambda name: header_key(name) not in _NOT_ANNOTATIONS)
    numeric = [index for index, name in enumerate(names) if wanted(name)]
    annotations = [names[index] for index in numeric]
    if not numeric:
        raise DataError(
            f"{table.name} has the columns {listing(header)}, but no annotation to use; check its header"
        )
    folded = [name.casefold() for name in annotations]
    for name in annotations:
        if folded.count(name.casefold()) > 1:
            raise DataError(f"{table.name} has two columns for {name}; rename or remove one")
    tissue = table.find(*_TISSUE_NAMES)
    others = [index for index, name in enumerate(header) if keep_columns and name and index not in numeric]

    def parse(rows: TextRows) -> tuple[Floats, tuple[Ints, list[str]], list[Array]]:
        codes, labels = (
            (np.zeros(len(rows), np.int64), [UNNAMED_TISSUE]) if tissue is None else rows.labels(tissue)
        )
        if tissue is not None and "" in labels:
            rows.require(codes != labels.index(""), tissue, "is not a tissue")
        return (
            rows.matrix(numeric, missing=True),
            (codes, labels),
            [rows.texts(each) for each in others],
        )

    matrices, labels, texts = zip(*table.map_blocks(parse), strict=True)
    values = np.concatenate(matrices)
    columns = dict(zip(others, map(np.concatenate, zip(*texts, strict=True)), strict=True))
    columns |= dict(zip(numeric, values.T, strict=True)) if keep_columns else {}
    headings = unique_names(header[index] for index in sorted(columns))
    # R and pandas save row numbers under names such as X and Unnamed: 0.
    counting = (np.diff(values, axis=0) == 1).all(axis=0) & (len(values) > 2) & (is_wanted is None)
    if counting.any() and not counting.all():
        note(f"{table.name}: left out {listing(np.array(annotations)[counting].tolist())} (row numbers)")
        values, annotations = values[:, ~counting], np.array(annotations)[~counting].tolist()
    return FeatureTable(
        Rows(values, annotations, *_tissues(*pool_labels(labels)), table.name),
        {heading: columns[index] for heading, index in zip(headings, sorted(columns), strict=True)},
    )


def _tissues(codes: Ints, spellings: list[str]) -> tuple[Ints, list[str]]:
    usual = usual_spellings(dict(zip(spellings, np.bincount(codes).tolist(), strict=True)))
    return pool_labels([(codes, list(usual.values()))])
