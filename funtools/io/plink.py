"""The one reader of PLINK 1 panels: `.bed` with its `.bim` and `.fam`, whole or one set per chromosome."""

import hashlib
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from funtools._native.genotypes import select_samples
from funtools.arrays import Array, Floats, Floats32, Ints
from funtools.errors import DataError
from funtools.feedback import listing, note
from funtools.genome import MAX_POSITION, chromosome_key, chromosome_order
from funtools.io.bed import parse_chromosomes, pool_chromosomes
from funtools.io.files import StrPath
from funtools.io.origins import fingerprint_file, fingerprints_by_chromosome
from funtools.io.prefixes import existing, expand_prefix
from funtools.io.rows import Rows, pool_labels
from funtools.io.table import TextTable
from funtools.io.variants import Variants

MAX_ID_BYTES = 48
_MAGIC = b"\x6c\x1b\x01"
_BLOCK_BYTES = 1 << 22
# Copies of A1 in each of a byte's four calls.
_DOSAGES = np.array([2, np.nan, 1, 0], np.float32)[np.arange(256)[:, None] >> [0, 2, 4, 6] & 3]


def parse_ids(rows: Rows, column: int) -> Array:
    """IDs as fixed-width bytes. A long one ends in a checksum, or one indel would widen millions of rows."""
    bounds = rows.bounds[:, column]
    long = bounds[:, 1] - bounds[:, 0] > MAX_ID_BYTES
    if not long.any():
        return rows.keys(column)
    ids = np.zeros(len(rows), f"S{MAX_ID_BYTES}")
    ids[~long] = rows[~long].keys(column)
    ids[long] = [
        name.encode("ascii", "replace")[: MAX_ID_BYTES - 9] + b"~%08x" % zlib.crc32(name.encode())
        for name in rows[long].strings(column)
    ]
    return ids


@dataclass(frozen=True)
class Markers:
    """The rows of a `.bim`. Marker i is on `chromosomes[codes[i]]` and counts the allele `alleles[a1[i]]`."""

    chromosomes: list[str]
    codes: Ints
    positions: Ints
    """From 1; 0 means unplaced."""
    centimorgans: Floats
    ids: Array
    """Fixed-width bytes."""
    alleles: list[str]
    a1: Array
    a2: Array

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: slice | Array) -> "Markers":
        return Markers(*(field if isinstance(field, list) else field[rows] for field in vars(self).values()))  # type: ignore[arg-type]

    def variants(self, source: str) -> Variants:
        return Variants(source, self.chromosomes, self.codes, self.positions, self.ids)

    def by_chromosome(self) -> Iterator[tuple[str, Ints]]:
        """Each chromosome, and the rows of its placed markers in order of position."""
        for name in sorted(self.chromosomes, key=chromosome_order):
            rows = np.flatnonzero((self.codes == self.chromosomes.index(name)) & (self.positions > 0))
            if len(rows) and chromosome_key(name) != "0":
                yield name, rows[np.argsort(self.positions[rows], kind="stable")]


def _parse_markers(rows: Rows) -> Markers:
    codes, chromosomes = parse_chromosomes(rows, 0)
    # PLINK excludes a marker by making its position negative.
    positions = rows.integers(3, -MAX_POSITION, MAX_POSITION).clip(min=0)
    pooled, alleles = pool_labels([rows.labels(4), rows.labels(5)])
    a1, a2 = pooled.astype(np.int32).reshape(2, -1)
    centimorgans = rows.numbers(2, missing=True)
    return Markers(chromosomes, codes, positions, centimorgans, parse_ids(rows, 1), alleles, a1, a2)


def _join_markers(parts: Sequence[Markers]) -> Markers:
    codes, chromosomes = pool_chromosomes([(part.codes, part.chromosomes) for part in parts])
    pooled, alleles = pool_labels((np.stack([part.a1, part.a2], 1), part.alleles) for part in parts)
    positions, centimorgans, ids = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("positions", "centimorgans", "ids")
    )
    return Markers(chromosomes, codes, positions, centimorgans, ids, alleles, *pooled.T.astype(np.int32))


def _six_columns(path: str) -> TextTable:
    found = existing(path)
    if found is None:
        raise DataError(f"{path} does not exist; a PLINK panel has a .bed, a .bim and a .fam")
    table = TextTable(found)
    if len(table.first_row) < 6:
        with table:
            raise DataError(
                f"{found} has {len(table.first_row)} columns, not 6; use the file that PLINK wrote"
            )
    return table


@dataclass(frozen=True)
class _Fileset:
    prefix: str
    people: list[tuple[str, str]]
    """Family and individual ID."""
    marker_count: int

    @property
    def row_bytes(self) -> int:
        return -(-len(self.people) // 4)

    def read_markers(self) -> Iterator[Markers]:
        count = 0
        with _six_columns(self.prefix + ".bim") as table:
            for block in table.map_blocks(_parse_markers):
                count += len(block)
                yield block
        if count != self.marker_count:
            raise DataError(
                f"{table.name} has {count:,} rows, but {self.prefix}.bed holds {self.marker_count:,} markers "
                f"of {len(self.people):,} people; use a .bed, .bim and .fam that were written together"
            )

    def read(self, rows: Ints) -> Array:
        """The bytes of these markers. Those that lie close together share one read."""
        size = self.row_bytes
        packed = np.empty((len(rows), size), np.uint8)
        order = np.argsort(rows, kind="stable")
        pieces = rows[order] // max(1, _BLOCK_BYTES // size)
        with open(self.prefix + ".bed", "rb") as file:
            for first, last in pairwise(np.flatnonzero(np.diff(pieces, prepend=-1, append=-1))):
                wanted = rows[order[first:last]]
                file.seek(len(_MAGIC) + int(wanted[0]) * size)
                span = np.frombuffer(file.read(int(wanted[-1] - wanted[0] + 1) * size), np.uint8)
                packed[order[first:last]] = span.reshape(-1, size)[wanted - wanted[0]]
        return packed


def _open_fileset(prefix: str) -> _Fileset:
    bed = prefix + ".bed"
    if not os.path.isfile(bed):
        raise DataError(f"{existing(bed)} is compressed; unpack it, so that it can be read in parts")
    with open(bed, "rb") as file:
        magic = file.read(len(_MAGIC))
    if magic != _MAGIC:
        raise DataError(f"{bed} is not a SNP-major PLINK 1 file; write it with plink --make-bed")
    with _six_columns(prefix + ".fam") as table:
        rows = table.read(width=6)
    count, rest = divmod(os.path.getsize(bed) - len(_MAGIC), -(-len(rows) // 4))
    if rest or not count:
        raise DataError(
            f"{bed} is cut short, or is not for the {len(rows):,} people of {table.name}; get both again"
        )
    return _Fileset(prefix, list(zip(rows.strings(0), rows.strings(1), strict=True)), count)


class Panel:
    """Genotypes of some people. Rows are those of the `.bim` files, one after another. Thread-safe."""

    def __init__(self, name: str, filesets: Sequence[_Fileset], people: Sequence[tuple[str, str]]) -> None:
        self.name, self._filesets, self._people = name, filesets, list(people)
        self.samples = [individual for _, individual in people]
        """The individual IDs, in the order of the genotype columns."""
        self._starts = np.cumsum([0, *(fileset.marker_count for fileset in filesets)])
        self._columns = [self._columns_in(fileset) for fileset in filesets]

    def _columns_in(self, fileset: _Fileset) -> Ints | None:
        if fileset.people == self._people:
            return None
        place = {person: column for column, person in enumerate(fileset.people)}
        if len(place) < len(fileset.people):
            raise DataError(f"{fileset.prefix}.fam lists a person twice; give each their own ID")
        return np.array([place[person] for person in self._people], np.int64)

    def __len__(self) -> int:
        return int(self._starts[-1])

    @property
    def files(self) -> list[str]:
        return [fileset.prefix + suffix for fileset in self._filesets for suffix in (".bed", ".bim", ".fam")]

    @cached_property
    def markers(self) -> Markers:
        """Read on first use, which should come before any threads start."""
        return _join_markers(list(self.marker_blocks()))

    @property
    def has_several_chromosomes(self) -> bool:
        return len(self._filesets) > 1 or len(self.markers.chromosomes) > 1

    def origins(self) -> dict[str, str]:
        """Fingerprints of what runs on different chromosomes have in common, by a name for each."""
        found = {"people": hashlib.sha256(repr(sorted(self.samples)).encode()).hexdigest()[:16]}
        is_whole = self._filesets[0].prefix == self.name
        for suffix in (".bed", ".bim"):
            what = f"panels ({suffix})"
            if not is_whole:
                found |= fingerprints_by_chromosome(what, self.name + "@" * ("@" not in self.name) + suffix)
            elif self.has_several_chromosomes:
                found[what] = fingerprint_file(str(existing(self.name + suffix)))
        return found

    def marker_blocks(self) -> Iterator[Markers]:
        """The markers in order, with only a few blocks in memory."""
        return (block for fileset in self._filesets for block in fileset.read_markers())

    def markers_at(self, rows: Ints) -> Markers:
        """`markers[rows]` for increasing rows, without holding the rest."""
        parts, start = [], 0
        for block in self.marker_blocks():
            first, last = np.searchsorted(rows, [start, start + len(block)])
            parts.append(block[rows[first:last] - start])
            start += len(block)
            if last == len(rows):
                break
        return _join_markers(parts)

    def parts(self) -> Iterator["Panel"]:
        """A panel per file set, so that only one `.bim` need be in memory."""
        if len(self._filesets) == 1:
            yield self
        else:
            yield from (Panel(fileset.prefix, [fileset], self._people) for fileset in self._filesets)

    def select(self, samples: Sequence[str]) -> "Panel":
        """The panel with these of its `samples` alone, in this order."""
        people = {person[1]: person for person in self._people}
        if len(people) < len(self._people):
            raise DataError(f"the individual IDs of {self.name} repeat; make the .fam's second column unique")
        return Panel(self.name, self._filesets, [people[name] for name in samples])

    def packed(self, rows: Ints) -> Array:
        """Markers x bytes, in PLINK's code of 2 bits a person."""
        packed = np.empty((len(rows), -(-len(self.samples) // 4)), np.uint8)
        owners = np.searchsorted(self._starts, rows, "right") - 1
        for owner in np.flatnonzero(np.bincount(owners)).tolist():
            here, columns = owners == owner, self._columns[owner]
            found = self._filesets[owner].read(rows[here] - self._starts[owner])
            packed[here] = found if columns is None else select_samples(found, columns)
        return packed

    def dosages(self, rows: Ints) -> Floats32:
        """Markers x people: copies of A1, or NaN for a missing call."""
        calls = _DOSAGES.take(self.packed(rows), axis=0)
        return calls.reshape(len(rows), 4 * calls.shape[1])[:, : len(self.samples)]

    def blocks(self, rows: Ints | None = None, calls: int = 1 << 20) -> list[Ints]:
        """`rows` (default: all) in pieces of about so many calls, to read one at a time."""
        rows = np.arange(len(self)) if rows is None else rows
        step = max(1, calls // len(self.samples))
        return [rows[start : start + step] for start in range(0, len(rows), step)]


def open_panel(
    prefix: StrPath,
    chromosomes: Sequence[str] | None = None,
    keep: StrPath | None = None,
    remove: StrPath | None = None,
) -> Panel:
    """Open PREFIX.bed, or with `@` a file set for each of `chromosomes` (default: 1 to 22).

    `keep` and `remove` list people, by individual ID or by family and individual ID. A single file set is
    opened whole, whatever `chromosomes` says.
    """
    name = re.sub(r"\.(bed|bim|fam)$", "", os.fspath(prefix))
    if existing(os.fspath(prefix) + ".bed"):
        name = os.fspath(prefix)
    _refuse_pgen(name, chromosomes)
    filesets = [_open_fileset(part) for part in expand_prefix(name, ".bed", chromosomes).values()]
    people = filesets[0].people
    for fileset in filesets[1:]:
        if sorted(fileset.people) != sorted(people):
            raise DataError(
                f"{filesets[0].prefix}.fam and {fileset.prefix}.fam list different people; "
                "use the same people for every chromosome"
            )
    for path, wanted in ((keep, True), (remove, False)):
        if path is not None:
            listed = _listed(path, people)
            people = [person for person in people if (person in listed) == wanted]
            if not people:
                raise DataError(
                    f"{path} leaves nobody in {name}; its IDs are {listing(filesets[0].people[0])}, ..."
                )
            note(f"{path} leaves {len(people):,} of {len(filesets[0].people):,} people")
    return Panel(name, filesets, people)


def _refuse_pgen(prefix: str, chromosomes: Sequence[str] | None) -> None:
    first = re.sub(r"\.(pgen|pvar|psam)$", "", prefix).replace("@", (chromosomes or ["1"])[0])
    if os.path.isfile(first + ".pgen") and (prefix.endswith(".pgen") or not existing(first + ".bed")):
        raise DataError(
            f"{first}.pgen is PLINK 2's format, which is not read; convert it with "
            f"`plink2 --pfile {first} --max-alleles 2 --make-bed --out {first}`, and give that prefix"
        )


def _listed(path: StrPath, people: Sequence[tuple[str, str]]) -> set[tuple[str, str]]:
    individuals = {individual for _, individual in people}
    with TextTable(path, individuals) as table:
        rows = table.read(width=2, fewest=1)
    pairs = set(zip(rows.strings(0), rows.strings(1), strict=True))
    if len(individuals) < len(people) and (exact := pairs.intersection(people)):
        return exact
    names = {second if second in individuals else first for first, second in pairs}
    return {person for person in people if person[1] in names}
