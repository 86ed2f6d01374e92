"""ldsc's files: LD scores with their counts, annotations, weights and frequencies, or summary statistics."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from funtools.arrays import Floats32
from funtools.errors import DataError
from funtools.feedback import note, progress
from funtools.io.files import file_stem
from funtools.io.folders import claim
from funtools.io.ldfiles import RUN_SNPS, format_ld_header, format_ld_rows
from funtools.io.ldstore import CHUNK_COLUMNS, KIND, StoredLd
from funtools.io.outputs import open_output
from funtools.io.snps import Snps
from funtools.io.store import Store
from funtools.io.sumstats import read_columns, write_sumstats_text
from funtools.io.tsv import format_header, format_rows, repeated, write_tsv
from funtools.ldsc.inputs import in_mhc
from funtools.parallel import thread_map


def export(store: Store, directory: Path) -> None:
    if store.kind not in (KIND, "sumstats"):
        raise DataError(
            f"{store.name} is of kind {store.kind}; --format ldsc takes the output of ldsc-weight ld or munge"
        )
    if store.kind == "sumstats":
        name = f"{file_stem(store.name)}.sumstats.gz"
        claim(directory, [re.escape(name)])
        write_sumstats_text(directory / name, read_columns(store))
        return
    # ldsc's published files have some of the same names.
    claim(directory, [r"(ld|baseline|weights|frq)\.\w+\.(l2\..*|annot\.gz|frq)|tissues\.ldcts"])
    stored = StoredLd(store.name, [store])
    names = _plain_names(stored.names)
    roles = np.array(stored.roles)
    tissues = np.flatnonzero((roles != "base") & (roles != "max")).tolist()
    base, maximum = (np.flatnonzero(roles == role).tolist() for role in ("base", "max"))
    if tissues:
        (directory / "tissues").mkdir(exist_ok=True)
        with open_output(directory / "tissues.ldcts") as out:
            out.writelines(f"{names[c]}\t{directory / 'tissues' / names[c]}.\n".encode() for c in tissues)
    for chrom in progress(stored.chromosomes, "chromosomes", len(stored.chromosomes)):
        files = _ChromosomeFiles(stored, chrom, directory, names)
        files.write_joint("ld", base[:1] + tissues)
        files.write_weights_and_frequencies()
        if tissues:
            files.write_joint("baseline", base[:1] + maximum)
        for start in range(0, len(tissues), CHUNK_COLUMNS):
            files.write_each(tissues[start : start + CHUNK_COLUMNS])
    note(
        "wrote the prefixes ld., weights. and "
        f"frq.{', baseline. and the list tissues.ldcts' * bool(tissues)} to {directory}"
    )


def _plain_names(names: Sequence[str]) -> list[str]:
    """ldsc splits on blanks and commas, and the names also become file names."""
    plain: list[str] = []
    for name in names:
        safe = re.sub(r"[^\w.+-]|^\.", "_", name)[:60] or "_"
        while safe.upper() in ("CHR", "BP", "SNP", "CM", *map(str.upper, plain)):
            safe += "_"
        plain.append(safe)
    return plain


class _ChromosomeFiles:
    def __init__(self, stored: StoredLd, chrom: str, directory: Path, names: Sequence[str]) -> None:
        self._stored, self._chrom, self._directory, self._names = stored, chrom, directory, names
        (self._snps, self._scores), self._reference = stored.scores(chrom), stored.reference(chrom)
        self._table = stored.reference_table(chrom)
        self._chroms = repeated(chrom, self._reference.count)

    def _path(self, prefix: str, suffix: str) -> Path:
        return self._directory / f"{prefix}.{self._chrom}.{suffix}"

    def _write_scores(self, prefix: str, names: Sequence[str], snps: Snps, scores: Floats32) -> None:
        runs = (slice(start, start + RUN_SNPS) for start in range(0, len(snps), RUN_SNPS))
        with open_output(self._path(prefix, "l2.ldscore.gz")) as out:
            out.write(format_ld_header(names))
            out.writelines(
                thread_map(lambda run: format_ld_rows(self._chrom, snps[run], scores[:, run]), runs)
            )

    def _write_counts(self, prefix: str, columns: list[int]) -> None:
        for suffix, common in (("l2.M", False), ("l2.M_5_50", True)):
            with open_output(self._path(prefix, suffix)) as out:
                out.write(format_rows(list(self._stored.counts(common, self._chrom)[columns, None]), ".10g"))

    def write_joint(self, prefix: str, columns: list[int]) -> None:
        names, table = [self._names[column] for column in columns], self._table
        self._write_scores(prefix, names, self._snps, self._scores.take(columns, np.arange(len(self._snps))))
        self._write_counts(prefix, columns)
        keys = [self._chroms, table["pos"], table["snp"], np.nan_to_num(table["cm"])]

        def lines(start: int) -> bytes:
            rows = np.arange(start, min(start + RUN_SNPS, self._reference.count))
            return format_rows([*(key[rows] for key in keys), *self._reference.take(columns, rows)])

        with open_output(self._path(prefix, "annot.gz")) as out:
            out.write(format_header(["CHR", "BP", "SNP", "CM", *names]))
            out.writelines(thread_map(lines, range(0, self._reference.count, RUN_SNPS)))

    def write_each(self, columns: list[int]) -> None:
        """A file set per column, with an `.annot` of that column alone."""
        scores, values = (
            found.take(columns, np.arange(found.count)) for found in (self._scores, self._reference)
        )

        def write(place: int) -> None:
            name = self._names[columns[place]]
            self._write_scores(f"tissues/{name}", [name], self._snps, scores[place, None])
            self._write_counts(f"tissues/{name}", [columns[place]])
            write_tsv(self._path(f"tissues/{name}", "annot.gz"), {name: values[place]})

        list(thread_map(write, range(len(columns))))

    def write_weights_and_frequencies(self) -> None:
        outside = ~in_mhc(self._snps)
        self._write_scores(
            "weights", [""], self._snps[outside], self._stored.weights(self._chrom)[1][None, outside]
        )
        write_tsv(
            self._path("frq", "frq"),
            {"CHR": self._chroms, "SNP": self._table["snp"], "MAF": self._table["maf"]},
        )
