"""Real genotypes of chr22, tiled for longer genomes. Annotations and GWAS results are simulated."""

import gzip
import shutil
from dataclasses import dataclass

import numpy as np

from benchmarks.harness import funtools, generated
from benchmarks.inputs import numbered, real_panel, write_columns
from funtools.io.outputs import open_output
from funtools.io.plink import open_panel
from funtools.io.store import open_store
from funtools.io.tsv import format_rows, repeated, write_tsv
from funtools.stats import normal_log_p

_TILE_SNPS, _TILE_BASES, _BASELINE = 85_485, 36_000_000, 53


@dataclass(frozen=True)
class Reference:
    chromosomes: int
    tiles: int
    tissues: int

    @property
    def numbers(self):
        return range(1, self.chromosomes + 1)

    @property
    def only(self):
        return ["--chromosomes", f"1-{self.chromosomes}"]

    @property
    def panel(self):
        return ["--bfile", self.prefix, "--window", "1000kb", *self.only]

    def _ids(self, chrom):
        return numbered("rs", chrom * 1_000_000 + np.arange(self.tiles * _TILE_SNPS))

    @generated("panel", inside="panel.@")
    def prefix(self, folder):
        source = real_panel("geuvadis/geu358.chr22")
        positions = open_panel(source).markers.positions
        positions = (positions - positions[0] + 1 + _TILE_BASES * np.arange(self.tiles)[:, None]).ravel()
        calls = source.with_suffix(".bed").read_bytes()
        for chrom in self.numbers:
            name, zero, *alleles = (repeated(text, len(positions)) for text in (str(chrom), *"0AG"))
            write_columns(folder / f"panel.{chrom}.bim", name, self._ids(chrom), zero, positions, *alleles)
            (folder / f"panel.{chrom}.bed").write_bytes(calls[:3] + calls[3:] * self.tiles)
            shutil.copy(source.with_suffix(".fam"), folder / f"panel.{chrom}.fam")

    @generated("snps.txt")
    def snps(self, path):
        """An eighth of the panel, as HapMap3 is."""
        write_tsv(path, {"SNP": np.concatenate([self._ids(chrom)[::8] for chrom in self.numbers])})

    def _write_beds(self, folder, name, widths):
        rng, count = np.random.default_rng(len(name)), 360 * self.tiles * self.chromosomes
        for number, width in enumerate(widths):
            chroms, starts = rng.choice(self.numbers, count), rng.integers(0, self.tiles * _TILE_BASES, count)
            write_columns(folder / f"{name}{number:04}.bed", chroms, starts, starts + width)

    @generated("beds")
    def beds(self, folder):
        self._write_beds(folder, "tissue", [2000] * self.tissues)

    @generated("baseline-beds")
    def baseline_beds(self, folder):
        self._write_beds(folder, "baseline", np.linspace(1000, 40_000, _BASELINE, dtype=int))

    @generated("annot", inside="scores.@.annot.gz")
    def annot(self, folder):
        """A mean of 0.025, as FUN-LDA scores have; a third are not 0."""
        rng = np.random.default_rng(0)
        scores = rng.beta(0.05, 2, 10**6).round(3).astype(np.float32)
        columns = {f"E{n:03}": rng.choice(scores, self.tiles * _TILE_SNPS) for n in range(self.tissues)}
        write_tsv(folder / "scores.1.annot.gz", columns)
        for chrom in self.numbers[1:]:
            (folder / f"scores.{chrom}.annot.gz").symlink_to("scores.1.annot.gz")

    @generated("ld.h5")
    def ld(self, path):
        funtools("ldsc-weight", "ld", *self.panel, "--snps", self.snps, "--annot", self.beds, "-o", path)

    @generated("baseline.h5")
    def baseline(self, path):
        funtools(
            "ldsc-weight", "ld", *self.panel, "--snps", self.snps, "--annot", self.baseline_beds, "-o", path
        )

    @generated("ld-text")
    def ld_text(self, folder):
        funtools("export", self.ld, "--format", "ldsc", "-o", folder)
        listing = folder / "tissues.ldcts"
        listing.write_text(listing.read_text().replace(f"/{folder.name}/", "/ld-text/"))

    @generated("baseline-text")
    def baseline_text(self, folder):
        funtools("export", self.baseline, "--format", "ldsc", "-o", folder)

    @generated("trait.sumstats.gz")
    def trait(self, path):
        rng = np.random.default_rng(0)
        with open_store(self.ld) as store:
            ids = np.concatenate([store.table(f"snps_{chrom}", ["snp"])["snp"] for chrom in self.numbers])
            scores = np.hstack([store.array(f"ld_{chrom}")[[0, self.tissues]] for chrom in self.numbers])
        z = rng.normal(size=len(ids)) * np.sqrt(1 + [0.03, 0.003] @ scores.clip(min=0))
        alleles = {"A1": repeated("A", len(ids)), "A2": repeated("G", len(ids))}
        write_tsv(
            path, {"SNP": ids, **alleles, "Z": z.round(3), "N": rng.integers(90_000, 100_000, len(ids))}
        )

    @generated("ranking.h5")
    def ranking(self, path):
        files = "--ld", self.ld, "--baseline", self.baseline, *self.only
        funtools("ldsc-weight", "tissues", self.trait, *files, "-o", path)


@dataclass(frozen=True)
class Gwas:
    rows: int
    traits: int

    def _columns(self):
        rng, rows, bases = np.random.default_rng(0), self.rows, np.array(list("ACGT"), "S1")
        z, error, first = rng.normal(0, 1.1, rows), rng.uniform(0.002, 0.05, rows), rng.integers(0, 4, rows)
        return {
            "CHR": np.arange(rows) * 22 // rows + 1,
            "BP": np.arange(rows) % (rows // 22) * 40 + 1,
            "SNP": numbered("rs", rng.permutation(rows)),
            "A1": bases[first],
            "A2": bases[(first + rng.choice([1, 2, 3], rows, p=[0.15, 0.7, 0.15])) % 4],
            "EAF": rng.random(rows),
            "INFO": rng.beta(30, 1, rows),
            "BETA": z * error,
            "SE": error,
            "P": np.exp(normal_log_p(z, two_sided=True)),
            "N": rng.integers(90_000, 100_000, rows),
        }

    @generated("raw.tsv.gz")
    def raw(self, path):
        write_tsv(path, self._columns())

    @generated("raw.tsv")
    def unzipped(self, path):
        path.write_bytes(gzip.decompress(self.raw.read_bytes()))

    @generated("raw.vcf.gz")
    def vcf(self, path):
        table = self._columns()
        fixed = [repeated(text, self.rows) for text in (".", "PASS", ".", "ES:SE:LP:AF:SS")]
        site = [*(table[name] for name in ("CHR", "BP", "SNP", "A2", "A1")), *fixed]
        values = [table["BETA"], table["SE"], -np.log10(table["P"]), table["EAF"], table["N"]]
        with open_output(path) as out:
            out.write(b"##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ttrait\n")
            for rows in (slice(start, start + 100_000) for start in range(0, self.rows, 100_000)):
                sample = format_rows([column[rows] for column in values]).replace(b"\t", b":").split()
                out.write(format_rows([*(column[rows] for column in site), np.array(sample)]))

    @generated("rankings.tsv")
    def rankings(self, path):
        traits, tissues = np.divmod(np.arange(self.traits * 127), 127)
        z = np.random.default_rng(0).normal(size=len(traits))
        write_tsv(path, {"trait": numbered("trait", traits), "annotation": numbered("T", tissues), "z": z})

    @generated("jaccard.tsv")
    def jaccard(self, path):
        places, tissues = np.random.default_rng(0).random(127), numbered("T", np.arange(127))
        indices = np.exp(-np.abs(places[:, None] - places))
        write_tsv(path, {"tissue": tissues} | dict(zip(tissues.astype(str), indices, strict=True)))
