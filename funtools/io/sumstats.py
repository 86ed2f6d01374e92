"""Munged summary statistics: ldsc's `.sumstats` as text, or the HDF5 kind `sumstats`."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from funtools.arrays import Columns, Floats
from funtools.io.files import StrPath, require_format
from funtools.io.snps import Snps, chromosome_names, sites_of
from funtools.io.tsv import write_tsv

if TYPE_CHECKING:
    from funtools.io.store import Store


@dataclass(frozen=True)
class Sumstats:
    source: str
    snps: Snps
    z: Floats
    n: Floats
    dropped: dict[str, int] = field(default_factory=dict)
    """How many rows each filter took."""

    def columns(self) -> Columns:
        snps = self.snps
        columns = {"SNP": snps.ids, "A1": snps.a1, "A2": snps.a2, "Z": self.z, "N": self.n}
        if snps.sites.any():
            positions = snps.positions if snps.sites.all() else np.where(snps.sites, snps.positions, np.nan)
            columns |= {"CHR": chromosome_names(snps.chromosomes), "BP": positions}
        return columns


def write_sumstats_text(path: StrPath | None, columns: Columns) -> None:
    whole = bool((columns["N"] == np.rint(columns["N"])).all())
    write_tsv(path, columns, formats={"N": ".0f" if whole else ".3f", "BP": ".0f"})


def write_sumstats(path: StrPath | None, sumstats: Sumstats) -> None:
    if require_format(path, "text", "h5") == "text" or path is None:
        write_sumstats_text(path, sumstats.columns())
        return
    from funtools.io.store import create_store

    with create_store(path, "sumstats", [sumstats.source]) as store:
        store.write_table("sumstats", sumstats.columns())
        counts = np.array(list(sumstats.dropped.values()), np.int64)
        store.write_table("dropped", {"reason": list(sumstats.dropped), "rows": counts})


def read_columns(store: "Store") -> Columns:
    """Those of `Sumstats.columns`, in its order."""
    placed = {"CHR", "BP"} & set(store.column_names("sumstats"))
    return store.table("sumstats", ["SNP", "A1", "A2", "Z", "N", *(["CHR", "BP"] if placed else [])])


def read_stored_sumstats(path: StrPath) -> Sumstats:
    from funtools.io.store import open_store

    with open_store(path, "sumstats") as store:
        table = read_columns(store)
    sites = np.zeros(len(table["Z"]), np.int64)
    if "CHR" in table:
        names, codes = np.unique(table["CHR"].astype("S2").view(np.uint16), return_inverse=True)
        sites = sites_of(
            np.strings.decode(names.view("S2"), errors="replace").tolist(),
            codes,
            np.nan_to_num(table["BP"]).astype(np.int64),
        )
    return Sumstats(store.name, Snps(table["SNP"], sites, table["A1"], table["A2"]), table["Z"], table["N"])
