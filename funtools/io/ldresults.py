"""The tables that the LD score regressions write, and that `correlate` reads."""

from collections.abc import Iterator, Sequence

import numpy as np

from funtools.arrays import Columns, Floats
from funtools.errors import DataError
from funtools.io.files import StrPath, input_format, require_format
from funtools.io.store import create_store, open_store
from funtools.io.table import TextTable
from funtools.io.tsv import write_tsv


def write_results(path: StrPath | None, kind: str, table: Columns, inputs: Sequence[StrPath]) -> None:
    if require_format(path, "text", "h5") == "text" or path is None:
        write_tsv(path, table)
        return
    with create_store(path, kind, inputs) as store:
        store.write_table("results", table)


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


def read_square_matrix(path: StrPath) -> tuple[list[str], Floats]:
    """Names, and values in that order both ways. The first column names the rows."""
    if input_format(path) == "h5":
        raise DataError(f"{path} is an HDF5 file; give the matrix as text (funtools export --table)")
    with TextTable(path) as table:
        header = table.read_header()
        rows = table.read()
    names = rows.strings(0)
    if sorted(names) != sorted(header[1:]) or len(set(names)) < len(names):
        raise DataError(
            f"{table.name} does not have the same tissues in rows and columns; "
            "give the output of `enrich jaccard`"
        )
    return names, rows.matrix([header.index(name, 1) for name in names], missing=True)
