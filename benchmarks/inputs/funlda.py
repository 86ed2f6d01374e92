"""Tracks that repeat real Roadmap signal, so that they compress as real ones do, and feature tables."""

from dataclasses import dataclass

import numpy as np
import pyBigWig

from benchmarks.harness import DATA, funtools, generated
from benchmarks.inputs import genome_of, numbered, random_places, write_columns, write_lines
from funtools.bins import Grid
from funtools.funlda.inputs import open_inputs
from funtools.funlda.rows import Rows
from funtools.genome import known_builds
from funtools.io.bigwig import BigWig
from funtools.io.trackout import TrackSource, write_track
from funtools.io.tsv import repeated, write_tsv

# The pilot data has two of the five marks; other epigenomes' tracks stand in for the rest.
_SOURCES = {
    "H3K4me1": "E116-H3K4me1",
    "H3K4me3": "E116-H3K4me3",
    "H3K27ac": "E003-H3K4me1",
    "H3K9ac": "E003-H3K4me3",
    "DNase": "E017-H3K4me3",
}


def _write_bigwig(path, mark, lengths):
    source = BigWig(DATA / f"signal/pilot/{_SOURCES[mark]}.pval.signal.bigwig")
    regions = [line.split() for line in (DATA / "signal/pilot/regions.bed").read_text().splitlines()]
    values = np.concatenate(
        [source.bins(row[0], int(row[1]) // 25, int(row[2]) // 25, 25) for row in regions]
    )
    with pyBigWig.open(str(path), "w") as file:
        file.addHeader(list(lengths.items()), maxZooms=0)
        for chrom, length in lengths.items():
            file.addEntries(chrom, 0, values=np.resize(np.nan_to_num(values), length // 25), span=25, step=25)


@dataclass(frozen=True)
class Tracks:
    megabases: int
    tissues: int
    variants: int

    @generated("marks")
    def marks(self, folder):
        for mark in _SOURCES:
            _write_bigwig(folder / f"{mark}.bw", mark, genome_of(self.megabases))

    @property
    def bigwigs(self):
        return sorted(self.marks.iterdir())

    @generated("sheet.tsv")
    def sheet(self, path):
        tissues = [f"T{number}" for number in range(self.tissues)]
        write_lines(path, [(name, mark, self.marks / f"{mark}.bw") for name in tissues for mark in _SOURCES])

    @generated("DNase.bw")
    def track(self, path):
        """As long as all the tissues together."""
        if self.tissues == 1:
            path.symlink_to(self.marks / "DNase.bw")
        else:
            _write_bigwig(path, "DNase", {f"copy{n}": self.megabases * 10**6 for n in range(self.tissues)})

    @generated("DNase.bedGraph")
    def bedgraph(self, path):
        signal = BigWig(self.track)
        grid = Grid(signal.genome, 25)
        windows = [each for chrom in grid.genome for each in grid.windows_over(chrom, *signal.extents(chrom))]
        write_track(path, TrackSource(grid, windows, lambda window: signal.bins(*window, 25)[None]))

    @generated("features.h5")
    def features(self, path):
        funtools("valley", "--samples", self.sheet, "-o", path)

    @generated("scores.h5")
    def scores(self, path):
        funtools("score", self.features, "-o", path)

    @generated("track-scores.h5")
    def track_scores(self, path):
        funtools("score", self.track, "--tissue", "T0", "-o", path)

    @generated("shards")
    def _shards(self, folder):
        for number in range(max(2, self.tissues)):
            funtools(
                "score", self.marks / "DNase.bw", "--tissue", f"T{number}", "-o", folder / f"T{number}.h5"
            )

    @property
    def shards(self):
        """Scores of two tissues or more."""
        return sorted(self._shards.iterdir())

    @generated("merged.h5")
    def merged(self, path):
        funtools("merge", *self.shards, "-o", path)

    def _variants(self):
        return *random_places(genome_of(self.megabases), self.variants), numbered(
            "rs", np.arange(self.variants)
        )

    @generated("variants.vcf.gz")
    def vcf(self, path):
        fixed = {"REF": "A", "ALT": "G", "QUAL": ".", "FILTER": "PASS", "INFO": "."}
        columns = dict(zip(["#CHROM", "POS", "ID"], self._variants(), strict=True))
        write_tsv(path, columns | {name: repeated(text, self.variants) for name, text in fixed.items()})

    chain = DATA / "annotations/hg38ToHg19.over.chain.gz"

    @generated("hg38.tsv")
    def hg38(self, path):
        lengths = {
            chrom: min(end, known_builds()["hg38"].lengths[chrom])
            for chrom, end in genome_of(self.megabases).items()
        }
        write_tsv(path, dict(zip(["chrom", "pos"], random_places(lengths, self.variants), strict=True)))

    @generated("variants.bed")
    def bed(self, path):
        chroms, positions, ids = self._variants()
        write_columns(path, chroms, positions - 1, positions, ids)

    @generated("variants.tsv")
    def shuffled(self, path):
        order = np.random.default_rng(0).permutation(self.variants)
        columns = zip(["chrom", "pos", "id"], self._variants(), strict=True)
        write_tsv(path, {name: column[order] for name, column in columns})


@dataclass(frozen=True)
class Table:
    """The R package's sample, drawn again with 10% noise for each of 127 tissues."""

    per_tissue: int

    @property
    def rows(self):
        with open_inputs([DATA / "funlda/training.tsv"]) as inputs:
            sample = inputs.table.rows
        rng, codes = np.random.default_rng(0), np.arange(127).repeat(self.per_tissue)
        values = sample.values[rng.integers(len(sample), size=len(codes))]
        values = np.round(values * rng.lognormal(0, 0.1, values.shape), 2)
        return Rows(values, sample.annotations, codes, [f"T{number}" for number in range(127)])

    @generated("table.tsv")
    def table(self, path):
        rows = self.rows
        columns = {"rs": np.arange(len(rows)), "cat": np.array(rows.tissues, "S")[rows.codes]}
        write_tsv(path, columns | dict(zip(rows.annotations, rows.values.T, strict=True)))

    @generated("model.h5")
    def model(self, path):
        funtools("train", self.table, "-o", path)
