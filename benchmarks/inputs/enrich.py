"""Real segments laid end to end, real annotations, and simulated sequence, scores and eQTLs."""

import shutil
from dataclasses import dataclass

import numpy as np

from benchmarks.harness import DATA, generated
from benchmarks.inputs import AUTOSOMES, LCL, genome_of, numbered, random_places, write_columns
from funtools.genome import known_builds
from funtools.io.genes import read_genes
from funtools.io.motifs import read_motifs
from funtools.io.segments import read_segmentation
from funtools.io.store import create_store
from funtools.io.tsv import repeated, write_tsv

ANNOTATIONS = DATA / "annotations"
_ACTIVE = sorted((DATA / "states/active").glob("*.bed.gz"))
_GTEX_COUNTS = ("tss_distance", "ma_samples", "ma_count")
_GTEX_REALS = ("maf", "pval_nominal", "slope", "slope_se", "pval_nominal_threshold", "pval_beta")


@dataclass(frozen=True)
class Regions:
    megabases: int
    sets: int
    motif_count: int

    genes = ANNOTATIONS / "GREATv4.genes.hg19.tsv.gz"
    gene_sets = ANNOTATIONS / "ReactomePathways.gmt.gz"

    @generated("segments.bed")
    def segments(self, path):
        real, parts = read_segmentation(LCL / "cell1_50_segments.bed"), []
        widths = (real.ends - real.starts).clip(200, 200_000) // 200 * 200
        for chrom, length in genome_of(self.megabases).items():
            rows = np.resize(
                np.roll(np.arange(len(widths)), length), len(widths) * (length // widths.sum() + 1)
            )
            ends = np.cumsum(widths[rows])
            rows, ends = rows[ends <= length], ends[ends <= length]
            parts.append(
                [repeated(chrom, len(rows)), ends - widths[rows], ends, numbered("E", real.states[rows] + 1)]
            )
        write_columns(path, *map(np.concatenate, zip(*parts, strict=True)))

    @generated("beds")
    def beds(self, folder):
        """Seventeen epigenomes' active regions, as often as needed."""
        for number in range(self.sets):
            shutil.copyfile(_ACTIVE[number % len(_ACTIVE)], folder / f"T{number:03}.bed.gz")

    @generated("state.bed")
    def state(self, path):
        """Every twentieth segment."""
        with open(self.segments) as lines:
            path.write_text("".join(line.rpartition("\t")[0] + "\n" for line in list(lines)[::20]))

    def _motifs(self):
        """JASPAR's first motifs of nine or more positions; shorter ones seldom have any match at 4^-8."""
        motifs = read_motifs(ANNOTATIONS / "JASPAR2020_CORE_vertebrates_redundant.jaspar.gz")
        return [motif for motif in motifs if len(motif.frequencies) >= 9][: self.motif_count]

    @generated("motifs.pfm")
    def motifs(self, path):
        with open(path, "w") as out:
            for motif in self._motifs():
                np.savetxt(out, motif.frequencies.T, "%.5f", header=motif.name, comments=">")

    @generated("motifs.meme")
    def meme(self, path):
        with open(path, "w") as out:
            out.write("MEME version 4\n\nALPHABET= ACGT\n")
            for motif in self._motifs():
                header = (
                    f"\nMOTIF {motif.name}\nletter-probability matrix: alength= 4 w= {len(motif.frequencies)}"
                )
                np.savetxt(out, motif.frequencies, "%.5f", header=header, comments="")

    @generated("genes.gtf.gz")
    def gtf(self, path):
        """GREAT's genes, each with as many rows as GENCODE's have on average."""
        genes, kinds = read_genes(self.genes), ["gene", *["transcript", *["exon"] * 9] * 5]
        rows = np.arange(len(genes.tss)).repeat(len(kinds))
        pairs = zip(genes.ids, genes.names, strict=True)
        attributes = np.array([f'gene_id "{id_}"; gene_name "{name}";' for id_, name in pairs], bytes)
        none, starts = repeated(".", len(rows)), genes.tss[rows] + 1
        places = np.array(genes.chromosomes, bytes)[genes.codes[rows]], none, np.resize(kinds, len(rows))
        strands = np.where(genes.strands[rows] > 0, b"+", b"-")
        write_columns(path, *places, starts, starts, none, strands, none, attributes[rows])

    @generated("genome.fa")
    def fasta(self, path):
        rng = np.random.default_rng(0)
        letters = np.frombuffer(b"A" * 59 + b"C" * 41 + b"G" * 41 + b"T" * 59, np.uint8)
        with open(path, "wb") as out:
            for chrom, length in genome_of(self.megabases).items():
                lines = letters[rng.integers(0, 200, (-(-length // 50), 51), np.uint8)]
                lines[:, -1] = ord("\n")
                out.write(f">{chrom}\n".encode() + lines.tobytes()[: length + (length - 1) // 50] + b"\n")


@dataclass(frozen=True)
class Scores:
    variants: int
    tissues: int
    eqtl_tissues: int
    labelled: int

    @property
    def beds(self):
        return Regions(0, self.tissues, 0).beds

    @generated("scores.h5")
    def scores(self, path):
        """Posteriors are never exactly 0, so they hardly compress. About 2% are functional."""
        rng, count = np.random.default_rng(0), self.variants
        chroms, positions = random_places(AUTOSOMES, count)
        names = [f"T{number:03}" for number in range(self.tissues)]
        shared = rng.standard_normal(count, np.float32) * 4 - 10
        with create_store(path, "variant-scores") as store:
            store.write_genome(known_builds()["hg19"])
            store.write_table("tracks", {"name": names, "tissue": names, "part": ["score"] * len(names)})
            store.write_table("scores", {"chrom": chroms, "pos": positions, "id": repeated(".", count)})
            for name in names:
                store.add_column(
                    "scores", name, 1 / (1 + np.exp(5 - shared - 10 * rng.random(count, np.float32)))
                )

    @generated("pairs")
    def eqtls(self, folder):
        """As many of GTEx's significant pairs as there are variants, in runs of 25 neighbours for a gene."""
        chroms, positions = random_places(AUTOSOMES, self.variants)
        rng, count = np.random.default_rng(1), self.variants // self.eqtl_tissues // 25
        for tissue in range(self.eqtl_tissues):
            genes = np.sort(rng.choice(self.variants // 75, count, replace=False)).repeat(25)
            rows = genes * 75 + np.tile(np.arange(25), count)
            ids = np.strings.add(np.strings.add(chroms[rows], numbered("_", positions[rows])), b"_A_G_b37")
            table = {"variant_id": ids, "gene_id": numbered("ENSG", 10**10 + genes)}
            table |= {name: rng.integers(0, 999, len(rows)) for name in _GTEX_COUNTS}
            table |= {name: rng.random(len(rows)) * 1e-4 for name in _GTEX_REALS}
            write_tsv(folder / f"G{tissue:02}.v7.signif_variant_gene_pairs.txt.gz", table)

    @generated("labelled.tsv")
    def labels(self, path):
        """Variants, a label, and six scores."""
        rng = np.random.default_rng(0)
        rows = np.sort(rng.choice(self.variants, self.labelled, replace=False))
        chroms, positions = random_places(AUTOSOMES, self.variants)
        table = {"chrom": chroms[rows], "pos": positions[rows], "label": rng.random(len(rows)) < 0.1}
        write_tsv(path, table | {f"score{n}": table["label"] + rng.normal(size=len(rows)) for n in range(6)})
