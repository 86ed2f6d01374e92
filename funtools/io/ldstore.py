"""The HDF5 kind `ld-scores`. `docs/formats/ldsc.md` has the schema."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

import numpy as np

from funtools.arrays import Array, Columns, Floats, Floats32, Ints
from funtools.errors import DataError
from funtools.feedback import listing
from funtools.genome import chromosome_key
from funtools.io.chunks import ChunkedArray
from funtools.io.files import StrPath
from funtools.io.ldfiles import RUN_SNPS, LdSet, Part, SnpValues
from funtools.io.prefixes import expand_prefix
from funtools.io.snps import Snps, chromosome_number
from funtools.io.store import Store, create_store, open_store
from funtools.parallel import thread_map

KIND = "ld-scores"
CHUNK_COLUMNS = 16
SETTINGS = {"window": "windows", "people": "numbers of people", "min_maf": "MAF filters"}

Keep = Callable[[int, Floats32], None]


def _write_run(array: ChunkedArray, start: int, values: Floats32) -> None:
    for column in range(0, len(values), array.chunks[0]):
        if (chunk := values[column : column + array.chunks[0]]).any():
            array.write((column, start), array.pack(chunk))


def _take(array: ChunkedArray, columns: Sequence[int], rows: Ints) -> Floats32:
    height, width = array.chunks
    wanted, runs = np.array(columns, np.int64), rows // width
    values = np.zeros((len(wanted), len(rows)), np.float32)

    def fill(run: int) -> None:
        places = np.flatnonzero(runs == run)
        inside = rows[places] - run * width
        # Slices copy several times faster than lists of indices.
        target = slice(places[0], places[-1] + 1) if np.ptp(places) < len(places) else places
        source = slice(inside[0], inside[-1] + 1) if (np.diff(inside) == 1).all() else inside
        for band in np.unique(wanted // height).tolist():
            chunk = array.read((band * height, run * width))
            for at in np.flatnonzero(wanted // height == band).tolist():
                values[at, target] = chunk[wanted[at] % height][source]

    list(thread_map(fill, np.flatnonzero(np.bincount(runs[rows >= 0])).tolist()))
    return values


def _snp_columns(snps: Snps) -> Columns:
    ids = snps.ids.astype(f"S{np.strings.str_len(snps.ids).max(initial=1)}")
    return {"snp": ids, "pos": snps.positions.astype(np.uint32), "a1": snps.a1, "a2": snps.a2}


class LdWriter:
    def __init__(self, store: Store, columns: int) -> None:
        self.store, self._columns = store, columns
        self.chromosomes: list[str] = []
        self.counts: list[Floats] = []
        self.origins: dict[str, str] = {}

    def add(
        self,
        chrom: str,
        reference: Snps,
        centimorgans: Floats,
        frequencies: Floats,
        written: Ints,
        compute: Callable[[Keep], Iterator[tuple[int, Floats32]]],
    ) -> None:
        """Store a chromosome. `compute` shows the annotations to its argument, and yields runs of scores."""
        key = chromosome_key(chrom)
        self.chromosomes.append(key)
        chunks = min(self._columns, CHUNK_COLUMNS), RUN_SNPS
        values, scores = (
            self.store.create_chunked(f"{name}_{key}", (self._columns, count), chunks, np.float32)
            for name, count in (("values", len(reference)), ("ld", len(written)))
        )
        weights = np.empty(len(written), np.float32)

        def write(block: tuple[int, Floats32]) -> None:
            start, run = block
            _write_run(scores, start, run[:-1])
            weights[start : start + RUN_SNPS] = run[-1]

        list(thread_map(write, compute(partial(_write_run, values))))
        self.store.write_table(f"snps_{key}", _snp_columns(reference[written]) | {"weight": weights})
        self.store.write_table(
            f"reference_{key}",
            _snp_columns(reference) | {"cm": centimorgans.astype(np.float32), "maf": frequencies},
        )


@contextmanager
def create_ld_store(
    path: StrPath, names: Sequence[str], roles: Sequence[str], inputs: Sequence[StrPath]
) -> Iterator[LdWriter]:
    """The caller appends to `counts` once for each chromosome that it adds."""
    with create_store(path, KIND, inputs) as store:
        writer = LdWriter(store, len(names))
        yield writer
        counts = np.array(writer.counts)
        m, m_5_50 = counts.sum(axis=0)
        store.write_table("annotations", {"name": names, "role": roles, "m": m, "m_5_50": m_5_50})
        store.write_table("parts", {"chrom": writer.chromosomes})
        store.write_array("counts", counts)
        if origins := sorted(writer.origins.items()):
            store.write_table(
                "provenance", dict(zip(("what", "value"), zip(*origins, strict=True), strict=True))
            )


def _shared_origins(stores: Sequence[Store]) -> dict[str, str]:
    """All that the files record of their inputs. Files that disagree in any, or in a setting, are refused."""
    first: dict[str, tuple[str, Store]] = {}
    for store in stores:
        facts = [(what, store.attributes.get(name)) for name, what in SETTINGS.items()]
        if "provenance" in store.tables:
            facts += zip(*store.table("provenance", ["what", "value"]).values(), strict=True)
        for what, value in facts:
            expected, owner = first.setdefault(what, (str(value), store))
            if str(value) != expected:
                raise DataError(
                    f"{owner.name} and {store.name} have different {what}; compute every chromosome alike"
                )
    return {what: value for what, (value, _) in first.items() if what not in SETTINGS.values()}


class StoredLd(LdSet):
    """One file of kind `ld-scores`, or several with different chromosomes."""

    def __init__(self, name: str, stores: Sequence[Store], chromosomes: Sequence[str] | None = None) -> None:
        self.name = name
        tables = [store.table("annotations", ["name", "role"]) for store in stores]
        self.names, self.roles = (column.tolist() for column in tables[0].values())
        self._stores: dict[str, Store] = {}
        self._counts: dict[str, Floats] = {}
        for store, table in zip(stores, tables, strict=True):
            if table["name"].tolist() != self.names:
                raise DataError(
                    f"{store.name} and {stores[0].name} have different annotations; compute them alike"
                )
            for chrom, counts in zip(store.table("parts")["chrom"], store.array("counts"), strict=True):
                if chromosomes is None or chrom in chromosomes:
                    self._stores[chrom], self._counts[chrom] = store, counts
        self.origins = _shared_origins(stores)
        if absent := [chrom for chrom in chromosomes or () if chrom not in self._stores]:
            raise DataError(
                f"{name} has no chromosome {listing(absent)}; compute it, or name fewer with --chromosomes"
            )
        self.parts = list(self._stores)

    @classmethod
    def open(cls, path: str, chromosomes: Sequence[str] | None, stack: ExitStack) -> "StoredLd":
        paths = expand_prefix(path, "", chromosomes).values() if "@" in path else [path]
        return cls(path, [stack.enter_context(open_store(name, KIND)) for name in paths], chromosomes)

    @property
    def chromosomes(self) -> list[str]:
        return list(self._stores)

    @property
    def has_reference(self) -> bool:
        return True

    def counts(self, common: bool, part: Part = None) -> Floats:
        return np.sum(
            [counts[int(common)] for chrom, counts in self._counts.items() if part in (None, chrom)], axis=0
        )

    def _table(self, name: str, part: Part, extra: str) -> tuple[Snps, Array]:
        chrom = str(part)
        table = self._stores[chrom].table(f"{name}_{chrom}", ["snp", "pos", "a1", "a2", extra])
        sites = chromosome_number(chrom) << 32 | table["pos"].astype(np.int64)
        return Snps(table["snp"], sites, table["a1"], table["a2"]), table[extra]

    def _values(self, name: str, part: Part, snps: Snps, frequencies: Floats | None = None) -> SnpValues:
        store = self._stores[str(part)]
        array = store.chunked(f"{name}_{part}")
        return SnpValues(store.name, len(snps), snps, partial(_take, array), frequencies)

    def scores(self, part: Part) -> tuple[Snps, SnpValues]:
        snps, _ = self.weights(part)
        return snps, self._values("ld", part, snps)

    def weights(self, part: Part) -> tuple[Snps, Floats32]:
        return self._table("snps", part, "weight")

    def reference(self, part: Part) -> SnpValues:
        return self._values("values", part, *self._table("reference", part, "maf"))

    def reference_table(self, chrom: str) -> Columns:
        return self._stores[chrom].table(f"reference_{chrom}")
