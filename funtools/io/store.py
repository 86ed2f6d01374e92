"""The HDF5 container that every command reads and writes. `docs/formats/` has the schema."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

import numpy as np

from funtools import __version__
from funtools.arrays import Array, Columns
from funtools.errors import DataError
from funtools.feedback import listing
from funtools.genome import Genome
from funtools.io.chunks import ChunkedArray, is_plain_gzip
from funtools.io.datasets import CheckedFile, create_chunked, read_dataset, write_dataset
from funtools.io.files import StrPath, require_format
from funtools.io.inputs import input_format
from funtools.io.kinds import SCHEMAS
from funtools.io.outputs import Room, replacing
from funtools.io.provenance import current_command
from funtools.io.schema import Item, Mismatch, Rule, Schema
from funtools.io.tsv import text_column

if TYPE_CHECKING:  # runs on text alone need not wait for it
    import h5py

FORMAT_VERSION = (1, 0)
_ENVELOPE = ("format", "format_version", "kind", "provenance")
_UNKNOWN = Schema()
_FAILURES = (AttributeError, LookupError, OSError, OverflowError, RuntimeError, TypeError, ValueError)
"""What h5py raises, by the place of the damage."""


def _escape(name: str) -> str:
    """A name as one HDF5 path component."""
    return {"": "%", ".": "%2E"}.get(name) or "".join(quote(c, safe="") if c in "%/\0" else c for c in name)


def _unescape(name: str) -> str:
    return "" if name == "%" else unquote(name)


def _plain(value: Any) -> Any:
    """An attribute as a number, a string or a list. R stores a lone value as an array, and text as bytes."""
    values = np.asarray(value)
    values = np.strings.decode(values, errors="replace") if values.dtype.kind == "S" else values
    if values.dtype.kind not in "Uiufb" and not all(isinstance(each, str) for each in values.flat):
        return str(value)
    return values.item() if values.size == 1 else values.tolist()


class Store:
    """An open funtools file: attributes, tables, arrays and perhaps a genome.

    All that is read is held to the schema of the file's kind.
    """

    def __init__(self, file: "h5py.File", name: str, room: Room | None = None) -> None:
        self._file, self._writing_room = file, room
        self.name = name
        self.format_version, self.kind, provenance = (str(_plain(file.attrs[key])) for key in _ENVELOPE[1:])
        self.provenance: dict[str, Any] = {**json.loads(provenance)}
        self._schema = SCHEMAS.get(self.kind, _UNKNOWN)
        self._sizes: dict[str, tuple[int, str]] = {}
        self._last_table: tuple[str, dict[str, h5py.Dataset]] | None = None
        self._sparse: list[ChunkedArray] = []

    def require(self, condition: object, problem: str) -> None:
        """For a reader's own checks of what the schema cannot say."""
        if not condition:
            raise self._altered(problem)

    @cached_property
    def attributes(self) -> dict[str, Any]:
        """The numbers and strings that describe the whole file."""
        with self._reading():
            found = {
                key: _plain(value) for key, value in list(self._file.attrs.items()) if key not in _ENVELOPE
            }
        for key in found.keys() & self._schema.root.rules.keys():
            with self._reading(f"the attribute {key}"):
                self.require(not isinstance(found[key], list), f"the attribute {key} is not one value")
                values = np.array([found[key]], object if isinstance(found[key], str) else None)
                found[key] = self._schema.root.rule(key).apply(values).item()
        return found

    def attribute(self, name: str) -> Any:
        self.require(name in self.attributes, f"the attribute {name} is missing")
        return self.attributes[name]

    @property
    def tables(self) -> dict[str, tuple[int, int]]:
        """Rows and columns by table name."""
        with self._reading():
            return {
                _unescape(name): (len(group[next(iter(group), ".")]), len(group))
                for name, group in self._members("tables")
            }

    @property
    def main_table(self) -> str:
        """The name of the table that the command prints."""
        return next(iter(self._schema.tables or self.tables), "").partition("[")[0]

    @property
    def arrays(self) -> dict[str, tuple[int, ...]]:
        """Shape by array name."""
        with self._reading():
            return {_unescape(name): dataset.shape for name, dataset in self._members("arrays")}

    def table(self, name: str, columns: Sequence[str] | None = None) -> Columns:
        """A table, or the named columns of it."""
        names = self.column_names(name) if columns is None else columns
        return {column: self._read(*self._column(name, column)) for column in names}

    def column_names(self, table: str) -> list[str]:
        return list(self._columns(table))

    def column(self, table: str, name: str) -> ChunkedArray | Array:
        """A column whose `take(rows)` reads no more than it needs, from any thread."""
        dataset, rule, place = self._column(table, name)
        with self._reading():
            lazy = dataset.dtype.kind != "O" and is_plain_gzip(dataset) and rule.stored_as(dataset.dtype)
            if lazy and not rule.order and rule.total is None:
                return ChunkedArray(dataset, self.name, check=partial(self._checked, rule, place))
        return self._read(dataset, rule, place)

    def array(self, name: str) -> Array:
        return self._read(*self._array(name), sparse=self._schema.item("arrays", name).sparse)

    def chunked(self, name: str) -> ChunkedArray:
        """An array to read a chunk at a time, from any thread."""
        dataset, rule, place = self._array(name)
        with self._reading(place):
            if not (
                is_plain_gzip(dataset) and re.fullmatch(rule.storage, f"{dataset.dtype} {dataset.fillvalue}")
            ):
                raise Mismatch("has been repacked")
            return ChunkedArray(dataset, self.name, sparse=True, check=partial(self._checked, rule, place))

    @property
    def genome(self) -> Genome:
        table = self.table("chromosomes", ["chrom", "length"])
        lengths = dict(zip(table["chrom"], table["length"].tolist(), strict=True))
        return Genome(lengths, self.name, bool(self.attribute("exact_lengths")))

    def set_attributes(self, **values: float | str) -> None:
        self._file.attrs.update(values)

    def write_table(self, name: str, table: Mapping[str, Array | Sequence[str]]) -> None:
        """Columns are numbers, fixed-width bytes or strings."""
        if len({len(column) for column in table.values()}) > 1:
            raise ValueError(f"the columns of {name} differ in length")
        group = self._file["tables"].create_group(_escape(name), track_order=True)
        for column, values in table.items():
            self._write(group, column, values if isinstance(values, np.ndarray) else text_column(values))

    def add_column(self, table: str, name: str, values: Array) -> None:
        """Extend a table that is too large to hold at once."""
        self._write(self._file["tables"][_escape(table)], name, values)

    def write_array(self, name: str, values: Array) -> None:
        self._write(self._file["arrays"], name, values)

    def create_chunked(
        self, name: str, shape: tuple[int, ...], chunks: tuple[int, ...], dtype: Any, fill: float = 0
    ) -> ChunkedArray:
        """An array to fill a chunk at a time, from any thread. Chunks never written read as `fill`."""
        dataset = create_chunked(self._file["arrays"], _escape(name), shape, chunks, dtype, fill)
        self._sparse.append(ChunkedArray(dataset, self.name, self._writing_room))
        return self._sparse[-1]

    def write_genome(self, genome: Genome, **further_columns: Array) -> None:
        lengths = np.array(list(genome.lengths.values()), np.int64)
        self.write_table("chromosomes", {"chrom": list(genome), "length": lengths, **further_columns})
        self.set_attributes(exact_lengths=int(genome.exact))

    def _write(self, group: "h5py.Group", name: str, values: Array) -> None:
        assert self._writing_room is not None
        write_dataset(group, _escape(name), values, self.name, self._writing_room)

    def _members(self, group: str) -> list[tuple[str, Any]]:
        """A list, because h5py holds its lock while it iterates, and an error would keep it held."""
        return list(self._file[group].items())

    def _check_outline(self) -> None:
        for name in self._schema.root.required:
            self.attribute(name)
        with self._reading():
            for group in ("tables", "arrays"):
                for name in self._schema.required(group):
                    self.require(name in self._file[group], f"the {group[:-1]} {name} is missing")

    def _columns(self, table: str) -> dict[str, "h5py.Dataset"]:
        if (last := self._last_table) and last[0] == table:
            return last[1]
        item, place = self._schema.item("tables", table), f"the table {table}"
        with self._reading(place):
            if _escape(table) not in self._file["tables"]:
                raise DataError(
                    f"{self.name} has no table {table!r}; choose from {listing([*self.tables], 20)}"
                )
            columns = {_unescape(key): each for key, each in self._members(f"tables/{_escape(table)}")}
            for name in item.required:
                self.require(name in columns, f"{place} has no column {name}")
            shapes = {dataset.shape for dataset in columns.values()}
            if len(shapes) != 1 or len(shape := shapes.pop()) != 1:
                raise Mismatch("does not have columns of one length")
            self._check_shape(shape, item, place)
        self._last_table = table, columns
        return columns

    def _column(self, table: str, name: str) -> tuple["h5py.Dataset", Rule, str]:
        columns = self._columns(table)
        self.require(name in columns, f"the table {table} has no column {name}")
        return columns[name], self._schema.item("tables", table).rule(name), f"the column {name} of {table}"

    def _array(self, name: str) -> tuple["h5py.Dataset", Rule, str]:
        item, place = self._schema.item("arrays", name), f"the array {name}"
        with self._reading(place):
            self.require(_escape(name) in self._file["arrays"], f"{place} is missing")
            dataset = self._file["arrays"][_escape(name)]
            self._check_shape(dataset.shape, item, place)
        rule = item.rule()
        if rule.most:
            rule = replace(rule, high=len(next(iter(self._columns(rule.most).values()))))
        return dataset, rule, place

    def _check_shape(self, shape: tuple[int, ...], item: Item, place: str) -> None:
        if item.dimensions and len(shape) != len(item.dimensions):
            raise Mismatch(f"has {len(shape)} dimensions, not {len(item.dimensions)}")
        for size, dimension in zip(shape, item.dimensions, strict=False):
            if not (size or item.may_be_empty):
                raise Mismatch("is empty")
            if dimension in self._schema.root.rules and dimension in self.attributes:
                expected, other = self.attribute(dimension), f"the attribute {dimension}"
            elif dimension.isdecimal():
                expected, other = int(dimension), "the format"
            else:
                expected, other = self._sizes.setdefault(dimension, (size, place))
            if size != expected and dimension != "-":
                raise Mismatch(f"has a length of {size:,}, but {other} calls for {expected:,}")

    def _read(self, dataset: "h5py.Dataset", rule: Rule, place: str, sparse: bool = False) -> Array:
        with self._reading(place):
            rule.check_type(dataset.dtype)
            return rule.apply(read_dataset(dataset, self.name, sparse))

    def _checked(self, rule: Rule, place: str, values: Array) -> None:
        with self._reading(place):
            rule.apply(values)

    def _altered(self, problem: str) -> DataError:
        return DataError(f"{self.name} is damaged or was edited: {problem}; write it again")

    @contextmanager
    def _reading(self, place: str = "") -> Iterator[None]:
        try:
            yield
        except Mismatch as error:
            raise self._altered(f"{place} {error}") from error
        except _FAILURES as error:
            raise DataError(f"{self.name} is damaged ({error}); write it again") from error


@contextmanager
def create_store(path: StrPath, kind: str, inputs: Sequence[StrPath] = ()) -> Iterator[Store]:
    """Write a new file of `kind`, made from `inputs`. It appears when the block succeeds."""
    import h5py

    require_format(path, "h5")
    provenance = {
        "software": f"funtools {__version__}",
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "command": current_command(),
        "inputs": [os.fspath(name) for name in inputs],
    }
    with replacing(path) as temporary:
        room = Room(temporary)
        room.require(0)
        # From this version on, HDF5 keeps checksums of its headers, and so reports damage to them.
        file = h5py.File(temporary, "w", locking=False, libver=("v108", "v108"))
        try:
            version = ".".join(map(str, FORMAT_VERSION))
            file.attrs.update(
                zip(_ENVELOPE, ("funtools", version, kind, json.dumps(provenance)), strict=True)
            )
            file.create_group("tables", track_order=True)
            file.create_group("arrays", track_order=True)
            store = Store(file, os.fspath(path), room)
            yield store
            for array in store._sparse:
                array.seal()
        except BaseException:
            with suppress(OSError, RuntimeError):
                file.close()
            raise
        try:
            file.close()
        except RuntimeError as error:
            raise DataError(f"cannot finish {path}; check the free space on its disk") from error


@contextmanager
def open_store(path: StrPath, *kinds: str) -> Iterator[Store]:
    """Read a file, which must be of one of `kinds` if any are named."""
    import h5py

    if input_format(path) != "h5":
        raise DataError(f"{path} is not an HDF5 file; give an .h5 that funtools wrote")
    with ExitStack() as stack:
        source = stack.enter_context(CheckedFile(path))
        try:
            file = stack.enter_context(h5py.File(source, "r"))
        except _FAILURES as error:
            raise DataError(f"{path} is cut short or damaged; copy or write it again") from error
        try:
            if _plain(file.attrs.get("format", "")) != "funtools":
                raise DataError(
                    f"{path} is HDF5, but not in the funtools format; give an .h5 that funtools wrote"
                )
            store = Store(file, os.fspath(path))
            major = int(store.format_version.partition(".")[0])
        except _FAILURES as error:
            raise DataError(f"{path} is damaged ({error}); write it again") from error
        if major > FORMAT_VERSION[0]:
            raise DataError(f"{path} has format {store.format_version}, which is too new; upgrade funtools")
        if kinds and store.kind not in kinds:
            raise DataError(f"{path} is of kind {store.kind}; give a file of kind {' or '.join(kinds)}")
        store._check_outline()
        yield store
