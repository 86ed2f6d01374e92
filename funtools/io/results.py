"""A result made of tables: all of them in HDF5, or one as text."""

from collections.abc import Mapping, Sequence

from funtools.arrays import Columns
from funtools.io.files import StrPath, require_format
from funtools.io.tsv import write_tsv


def write_tables(
    path: StrPath | None,
    kind: str,
    tables: Mapping[str, Columns],
    inputs: Sequence[StrPath | None] = (),
    shown: str | None = None,
) -> None:
    """Write a file of `kind` if `path` is an `.h5`; else the table `shown` (default: the first) as TSV."""
    if require_format(path, "text", "h5") == "text":
        write_tsv(path, tables[shown or next(iter(tables))])
        return
    from funtools.io.store import create_store

    with create_store(path or "", kind, [name for name in inputs if name is not None]) as store:
        for name, table in tables.items():
            store.write_table(name, table)
