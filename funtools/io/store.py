"""The HDF5 container that every command reads and writes. `docs/formats/` has the schema."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

import numpy as np

from funtools import __version__
from funtools.arrays import Array, Columns
from funtools.errors import DataError
from funtools.feedback import listing
from funtools.genome import Genome
from funtools.io.chunks import ChunkedArray
from funtools.io.files import Room, StrPath, input_format, replacing, require_format
from funtools.io.provenance import current_command
from funtools.io.tsv import text_column

if TYPE_CHECKING:  # runs on text alone need not wait for it
    import h5py

FORMAT_VERSION = (1, 0)
_ENVELOPE = ("format", "format_version", "kind", "provenance")
_CHUNK_BYTES = 1 << 19


def _escape(name: str) -> str:
    """A name as one HDF5 path component."""
    return {"": "%", ".": "%2E"}.get(name) or "".join(quote(c, safe="") if c in "%/\0" else c for c in name)


def _unescape(name: str) -> str:
    return "" if name == "%" else unquote(name)


class Store:
    """An open funtools file: attributes, tables, arrays and perhaps a genome."""

    def __init__(self, file: "h5py.File", name: str, room: Room | None = None) -> None:
        self._file, self._room = file, room
        self.name = name
        self.kind = str(file.attrs["kind"])
        self.format_version = str(file.attrs["format_version"])
        self.provenance: dict[str, Any] = json.loads(file.attrs["provenance"])

    @property
    def attributes(self) -> dict[str, Any]:
        """The numbers and strings that describe the whole file."""
        stored = {key: value for key, value in list(self._file.attrs.items()) if key not in _ENVELOPE}
        return {key: np.asarray(value).tolist() for key, value in stored.items()}

    def attribute(self, name: str) -> Any:
        with self._reading():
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
    def arrays(self) -> dict[str, tuple[int, ...]]:
        """Shape by array name."""
        with self._reading():
            return {_unescape(name): dataset.shape for name, dataset in self._members("arrays")}

    def table(self, name: str, columns: Sequence[str] | None = None) -> Columns:
        """A table, or the named columns of it."""
        with self._reading():
            group = self._file["tables"].get(_escape(name))
            if group is None:
                raise DataError(
                    f"{self.name} has no table {name!r}; choose from {listing([*self.tables], 20)}"
                )
            names = [_unescape(key) for key in group] if columns is None else columns
            return {column: self._read(group[_escape(column)]) for column in names}

    def column_names(self, table: str) -> list[str]:
        with self._reading():
            return [_unescape(key) for key in self._file["tables"][_escape(table)]]

    def column(self, table: str, name: str) -> ChunkedArray | Array:
        """A numeric column whose `take(rows)` reads no more than it needs, from any thread."""
        with self._reading():
            dataset = self._file["tables"][_escape(table)][_escape(name)]
            return ChunkedArray(dataset, self.name) if dataset.chunks else dataset[()]

    def array(self, name: str) -> Array:
        with self._reading():
            return self._read(self._file["arrays"][_escape(name)])

    def chunked(self, name: str) -> ChunkedArray:
        """An array to read a chunk at a time, from any thread."""
        with self._reading():
            return ChunkedArray(self._file["arrays"][_escape(name)], self.name)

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
        return self._create(self._file["arrays"], name, shape, chunks, dtype, fill)

    def write_genome(self, genome: Genome, **further_columns: Array) -> None:
        lengths = np.array(list(genome.lengths.values()), np.int64)
        self.write_table("chromosomes", {"chrom": list(genome), "length": lengths, **further_columns})
        self.set_attributes(exact_lengths=int(genome.exact))

    def _create(
        self, group: "h5py.Group", name: str, shape: Any, chunks: Any, dtype: Any, fill: float | None = None
    ) -> ChunkedArray:
        # HDF5 refuses a chunk larger than a fixed-size array.
        limit = tuple(map(max, shape, chunks))
        options = {"chunks": chunks, "maxshape": limit, "compression": "gzip", "fillvalue": fill}
        return ChunkedArray(
            group.create_dataset(_escape(name), shape, dtype, **options), self.name, self._room
        )

    def _write(self, group: "h5py.Group", name: str, values: Array) -> None:
        if values.dtype.kind in "OU":
            import h5py

            strings = [_storable(value) for value in values.tolist()]
            self._require_room(sum(map(len, strings)) + 48 * len(strings))
            group.create_dataset(_escape(name), (len(strings),), h5py.string_dtype(), strings)
        elif values.nbytes < 1 << 14:
            self._require_room(values.nbytes)
            group.create_dataset(_escape(name), data=values)
        else:
            rows = min(len(values), max(1, _CHUNK_BYTES * len(values) // values.nbytes))
            self._create(group, name, values.shape, (rows, *values.shape[1:]), values.dtype).write_all(values)

    def _members(self, group: str) -> list[tuple[str, Any]]:
        """A list, because h5py holds its lock while it iterates, and an error would keep it held."""
        return list(self._file[group].items())

    def _require_room(self, size: int) -> None:
        if self._room:
            self._room.require(size)

    def _read(self, dataset: "h5py.Dataset") -> Array:
        if dataset.dtype.kind == "O":
            return dataset.asstr()[()]
        return ChunkedArray(dataset, self.name).read_all() if dataset.chunks else dataset[()]

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (AttributeError, KeyError, OSError, RuntimeError, TypeError, ValueError) as error:
            raise DataError(f"{self.name} is damaged ({error}); write it again") from error


def _storable(text: str) -> str:
    """File names need not be valid UTF-8, and HDF5 strings end at a zero byte."""
    return text.encode(errors="replace").decode().replace("\0", " ")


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
            yield Store(file, os.fspath(path), room)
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
    try:
        file = h5py.File(path, "r", locking=False)
    except OSError as error:
        raise DataError(f"{path} is cut short or damaged; copy or write it again") from error
    with file:
        try:
            if file.attrs.get("format") != "funtools":
                raise DataError(
                    f"{path} is HDF5, but not in the funtools format; give an .h5 that funtools wrote"
                )
            store = Store(file, os.fspath(path))
            major = int(store.format_version.partition(".")[0])
        except (KeyError, OSError, RuntimeError, TypeError, ValueError) as error:
            raise DataError(f"{path} is damaged ({error}); write it again") from error
        if major > FORMAT_VERSION[0]:
            raise DataError(f"{path} has format {store.format_version}, which is too new; upgrade funtools")
        if kinds and store.kind not in kinds:
            raise DataError(f"{path} is of kind {store.kind}; give a file of kind {' or '.join(kinds)}")
        yield store
