"""The tables that `correlate` reads: z scores by trait and tissue, and the tissues' similarities."""

from collections.abc import Container, Iterator, Sequence

import numpy as np

from funtools.arrays import Columns, Floats
from funtools.errors import DataError
from funtools.feedback import listing
from funtools.io.dialect import KnownNames
from funtools.io.files import StrPath
from funtools.io.inputs import input_format
from funtools.io.store import open_store
from funtools.io.table import TextTable


def _z_rows(path: StrPath) -> Iterator[tuple[str, str, float]]:
    if input_format(path) == "h5":
        with open_store(path, "heritability") as store:
            return zip(*store.table("results", ["trait", "annotation", "z"]).values(), strict=True)
    with TextTable(path) as table:
        table.read_header()
        trait, tissue, z = table.column("trait"), table.column("annotation", "tissue"), table.column("z")
        rows = table.read()
    return zip(rows.strings(trait), rows.strings(tissue), rows.numbers(z, missing=True), strict=True)


def read_z_scores(paths: Sequence[StrPath]) -> tuple[list[str], list[str], Floats]:
    """Traits, tissues, and traits x tissues with NaN where there is no z."""
    found: dict[tuple[str, str], float] = {}
    for path in paths:
        for trait, tissue, z in _z_rows(path):
            if (trait, tissue) in found:
                raise DataError(f"{path} repeats the trait {trait} in {tissue}; give each trait its own name")
            found[trait, tissue] = z
    traits, tissues = (list(dict.fromkeys(names)) for names in zip(*found, strict=True))
    return (
        traits,
        tissues,
        np.array([[found.get((trait, tissue), np.nan) for tissue in tissues] for trait in traits]),
    )


def _stored_matrix(path: StrPath) -> Columns:
    with open_store(path) as store:
        for name, (rows, columns) in store.tables.items():
            if columns == rows + 1 and "tissue" in (table := store.table(name)):
                return table
    raise DataError(f"{path} has no square table of tissues; give the output of `enrich jaccard`")


def read_similarities(path: StrPath, tissues: Sequence[str]) -> Floats:
    """These tissues' rows and columns of a square matrix."""
    if input_format(path) == "h5":
        stored = _stored_matrix(path)
        names = [name.decode() if isinstance(name, bytes) else name for name in stored["tissue"].tolist()]
        _require(path, tissues, set(names) & set(stored))
        values = np.column_stack([stored[tissue] for tissue in tissues])
    else:
        known = KnownNames(tissues)
        with TextTable(path, known) as table:
            header = known.restore(table.read_header())
            rows = table.read()
        names = known.restore(rows.strings(table.find("tissue") or 0))
        _require(path, tissues, names)
        columns = [header.index(name) if name in header else table.column(name) for name in tissues]
        values = rows.matrix(columns, missing=True)
    return values[[names.index(tissue) for tissue in tissues]]


def _require(path: StrPath, tissues: Sequence[str], present: Container[str]) -> None:
    if absent := [tissue for tissue in tissues if tissue not in present]:
        raise DataError(
            f"{path} has no tissue {listing(absent, 4)}; compute it from the scores that `ld` was given"
        )
