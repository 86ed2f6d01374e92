"""Writing tables as text."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain

import numpy as np

from funtools._native import text as native
from funtools.arrays import Array, Columns
from funtools.io.files import StrPath
from funtools.io.outputs import open_output
from funtools.parallel import thread_map

TABLE_FORMAT = ".6g"
_CELLS_PER_BLOCK = 1 << 18


def text_column(values: Sequence[str] | Array) -> Array:
    """Strings as a column. Objects, so that one long value does not widen the rest."""
    column = np.empty(len(values), object)
    column[:] = values
    return column


def unique_names(names: Iterable[str]) -> list[str]:
    """Column headings: a repeat gains `.1`, `.2` and so on, as in R."""
    taken: dict[str, None] = {}
    for name in names:
        candidates = chain([name], (f"{name}.{number}" for number in range(1, len(taken) + 1)))
        taken[next(each for each in candidates if each not in taken)] = None
    return list(taken)


def repeated(value: str, count: int) -> Array:
    """A column with one value throughout, at no cost per row."""
    return np.broadcast_to(np.array(value.encode()), count)


def format_rows(columns: Sequence[Array], formats: Sequence[str] | str = TABLE_FORMAT) -> bytes:
    """Tab-separated lines. Real numbers take `formats` (such as `.6g` or `.3f`): one, or one per column."""
    specs = [formats] * len(columns) if isinstance(formats, str) else formats
    prepared = [_prepare(column, spec) for column, spec in zip(columns, specs, strict=True)]
    return native.format_rows([values for values, _ in prepared], [style for _, style in prepared])


def format_header(names: Sequence[str]) -> bytes:
    return format_rows([repeated(name, 1) for name in names])


def write_tsv(
    path: StrPath | None, table: Columns, *, header: bool = True, formats: Mapping[str, str] | None = None
) -> None:
    """Write a table to a file or stdout, with six significant digits unless `formats` says otherwise."""
    specs = [(formats or {}).get(name, TABLE_FORMAT) for name in table]
    columns = list(table.values())
    step = max(1, _CELLS_PER_BLOCK // len(columns))

    def block(start: int) -> bytes:
        return format_rows([column[start : start + step] for column in columns], specs)

    with open_output(path) as out:
        if header:
            out.write(format_header(list(table)))
        out.writelines(thread_map(block, range(0, len(columns[0]), step)))


def _prepare(column: Array, spec: str) -> tuple[Array, tuple[str, int]]:
    kind = column.dtype.kind
    if type(column) is not np.ndarray and isinstance(column, np.ma.MaskedArray):
        if kind in "fiub":
            return _prepare(np.ma.filled(column.astype(np.float64), np.nan), spec if kind == "f" else ".0f")
        return _prepare(np.ma.filled(column.astype(object), "NA"), spec)
    if kind == "f":
        return column.astype(np.float64, copy=False), (spec[-1], int(spec[1:-1]))
    if kind in "iub":
        return column.astype(np.int64, copy=False), ("d", 0)
    if kind == "T":
        with suppress(UnicodeEncodeError):
            return column.astype(f"S{np.strings.str_len(column).max(initial=1)}"), ("s", 0)
    if kind != "S":
        column = np.array([value.encode(errors="surrogateescape") for value in column.tolist()], bytes)
    return column, ("s", 0)
