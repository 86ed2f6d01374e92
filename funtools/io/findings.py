"""Reading what other analyses found: a result table as TSV or `.h5`, or pairs of names."""

from collections.abc import Sequence

import numpy as np

from funtools.arrays import Array, Columns
from funtools.errors import DataError
from funtools.io.dialect import refuse_dates, whole_label
from funtools.io.files import StrPath
from funtools.io.inputs import input_format
from funtools.io.rows import pool_labels
from funtools.io.table import TextTable
from funtools.io.tsv import text_column


def read_result(
    path: StrPath, texts: Sequence[str], numbers: Sequence[str], optional: Sequence[str] = ()
) -> Columns:
    """These columns, as strings and as numbers, and any `optional` texts. Of an `.h5`, its first table."""
    if input_format(path) == "h5":
        from funtools.io.store import open_store

        with open_store(path) as store:
            found = store.table(store.main_table)
        texts = [*texts, *(name for name in optional if name in found)]
        if lacking := [name for name in (*texts, *numbers) if name not in found]:
            raise DataError(f"{path} is of kind {store.kind}, with no column {lacking[0]}; give another file")
        return {name: _as_text(found[name]) for name in texts} | {n: found[n].astype(float) for n in numbers}
    with TextTable(path) as table:
        table.read_header()
        texts = [*texts, *(name for name in optional if table.find(name) is not None)]
        words, values = ([table.column(name) for name in names] for names in (texts, numbers))
        blocks = list(
            table.map_blocks(
                lambda rows: ([*map(rows.labels, words)], rows.matrix(values, missing=True, infinite=True))
            )
        )
    result = {}
    for number, name in enumerate(texts):
        codes, labels = pool_labels(block[0][number] for block in blocks)
        result[name] = text_column([*map(whole_label, labels)])[codes]
    return result | dict(zip(numbers, np.concatenate([block[1] for block in blocks]).T, strict=True))


def _as_text(column: Array) -> Array:
    distinct, codes = np.unique(column, return_inverse=True)
    names = [value.decode() if isinstance(value, bytes) else str(value) for value in distinct.tolist()]
    return text_column(names)[codes]


def read_pairs(path: StrPath) -> list[tuple[str, str]]:
    """The first two columns of a table. A header is one more pair, which matches nothing."""
    with TextTable(path, fewest=2) as table:
        rows = table.read(width=2, fewest=1)
    features, labels = rows.strings(0), rows.strings(1)
    if not any(labels):
        raise DataError(f"{table.name} has one column; give a feature and its label on each row")
    refuse_dates(features, table.name)
    return list(zip(features, labels, strict=True))
