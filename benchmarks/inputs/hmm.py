"""Real calls and counts of chr22 laid end to end, simulated reads, and real genotypes of changing people."""

from dataclasses import dataclass, replace

import numpy as np
import pysam

from benchmarks.harness import DATA, funtools, generated
from benchmarks.inputs import (
    AUTOSOMES,
    LCL,
    genome_of,
    numbered,
    random_places,
    real_panel,
    write_columns,
    write_lines,
)
from funtools._native.genotypes import select_samples
from funtools._native.scan import centre
from funtools.association.patterns import individuals
from funtools.bins import Grid
from funtools.genome import Genome
from funtools.hmm.cohort import Cohort, Column, count_columns, open_cohort, whole_windows
from funtools.hmm.model import Model, Track, read_model, write_models
from funtools.io.outputs import open_output
from funtools.io.plink import open_panel
from funtools.io.store import create_store
from funtools.io.tsv import format_header, format_rows, repeated, text_column, write_tsv
from funtools.parallel import thread_map

MARKS = ("H3K27AC", "H3K4ME1", "H3K4ME3")
STATES = 85
# fmt: off
_BAM_RECORD = np.dtype([
    ("size", "<i4"), ("chrom", "<i4"), ("pos", "<i4"), ("name_size", "u1"), ("mapq", "u1"), ("bin", "<u2"),
    ("operations", "<u2"), ("flag", "<u2"), ("bases", "<i4"), ("mate", "<i4", 2), ("template", "<i4"),
    ("name", "S16"), ("cigar", "<u4"), ("sequence", "u1", 25), ("quality", "u1", 50),
])
# fmt: on


def names(people):
    return [f"S{number:04}" for number in range(people)]


def _tracks(people):
    return tuple(Track(f"{name}_{mark}", name, mark) for mark in MARKS for name in names(people))


def _whole_tracks(path, kind):
    with open_cohort([path], kind) as cohort:
        windows = whole_windows(cohort.grid, cohort.chromosomes)
        return {c.track: np.concatenate([cohort.read(c, each) for each in windows]) for c in cohort.columns}


@dataclass(frozen=True)
class Reads:
    """Sorted single reads of 50 bases, with random bases and qualities."""

    reads: int
    samples: int

    @generated("reads.bam")
    def bam(self, path):
        rng, chroms, lengths = np.random.default_rng(0), [*AUTOSOMES], [*AUTOSOMES.values()]
        constants = {
            "size": _BAM_RECORD.itemsize - 4,
            "name_size": 16,
            "mapq": 37,
            "operations": 1,
            "bases": 50,
        }
        pairs = np.uint8([16 * one + other for one in (1, 2, 4, 8) for other in (1, 2, 4, 8)])
        qualities = np.uint8([37] * 13 + [25, 11, 2])
        pysam.AlignmentFile(path, "wb", reference_names=chroms, reference_lengths=lengths).close()
        with pysam.BGZFile(str(path), "rb") as file:
            header = file.read()
        with pysam.BGZFile(str(path), "wb") as out:
            out.write(header)
            for chrom, length in enumerate(lengths):
                reads = np.zeros(count := round(self.reads * length / sum(lengths)), _BAM_RECORD)
                for name, value in (constants | {"chrom": chrom, "mate": -1, "cigar": 50 << 4}).items():
                    reads[name] = value
                reads["pos"] = np.sort(rng.integers(length - 50, size=count))
                reads["bin"], reads["flag"] = 4681 + (reads["pos"] >> 14), 16 * rng.integers(2, size=count)
                reads["name"] = numbered("sim.", rng.integers(10**8, size=count))
                reads["sequence"] = pairs[rng.integers(16, size=(count, 25), dtype=np.uint8)]
                reads["quality"] = qualities[rng.integers(16, size=(count, 50), dtype=np.uint8)]
                out.write(reads.tobytes())

    def _convert(self, path, *options):
        pysam.view("-h", *options, "-o", str(path), str(self.bam), catch_stdout=False)

    @generated("reads.sam")
    def sam(self, path):
        self._convert(path)
        path.write_bytes(path.read_bytes().replace(b"\0", b""))  # the BAM pads its names

    cram = generated("reads.cram")(lambda self, path: self._convert(path, "-O", "cram,no_ref=1"))

    def _write_intervals(self, path, count, width, *more):
        chroms, starts = random_places({chrom: end - width for chrom, end in AUTOSOMES.items()}, count)
        write_columns(path, chroms, starts, starts + width, repeated("N", count), repeated("0", count), *more)

    @generated("reads.bed.gz")
    def bed(self, path):
        self._write_intervals(path, self.reads, 50, np.random.default_rng(0).choice([b"+", b"-"], self.reads))

    @generated("calls.narrowPeak")
    def peaks(self, path):
        count = self.reads // 200
        self._write_intervals(path, count, 900, *(repeated(text, count) for text in ".5559"))

    @generated("chrom.sizes")
    def sizes(self, path):
        write_lines(path, AUTOSOMES.items())

    def _write_sheet(self, path, file):
        write_lines(path, [(name, MARKS[0], file.name) for name in names(self.samples)])

    bam_sheet = generated("bam.tsv")(lambda self, path: self._write_sheet(path, self.bam))
    sam_sheet = generated("sam.tsv")(lambda self, path: self._write_sheet(path, self.sam))
    cram_sheet = generated("cram.tsv")(lambda self, path: self._write_sheet(path, self.cram))
    bed_sheet = generated("bed.tsv")(lambda self, path: self._write_sheet(path, self.bed))
    peak_sheet = generated("peaks.tsv")(lambda self, path: self._write_sheet(path, self.peaks))


@dataclass(frozen=True)
class Emissions:
    """A real model's states, given to new individuals in new orders."""

    people: int

    def _model(self, states, seed=0):
        real, rng = read_model(LCL / "model_50.txt"), np.random.default_rng(seed)
        place = {track.name: column for column, track in enumerate(real.tracks)}
        columns = np.array([[place[f"{name}_{mark}"] for name in individuals(real)] for mark in MARKS])
        orders = [np.resize(rng.permutation(columns.shape[1]), self.people) for _ in range(states)]
        emissions = [
            real.emissions[state % 50, columns[:, order]].ravel() for state, order in enumerate(orders)
        ]
        even = np.full((states, states), 1 / states)
        return Model(_tracks(self.people), even[0], even, np.array(emissions), bic=states)

    @generated("model.h5")
    def model(self, path):
        write_models(path, [self._model(STATES)])

    @generated("model-text", inside=f"model_{STATES}.txt")
    def model_text(self, folder):
        funtools("export", self.model, "--format", "chromhmm", "-o", folder)

    @generated("models.h5")
    def models(self, path):
        write_models(path, [self._model(states, seed=1) for states in range(5, STATES + 1, 20)])


@dataclass(frozen=True)
class Stack(Emissions):
    megabases: int

    @property
    def bins(self):
        return self.megabases * 5000

    def _write(self, path, kind, tracks):
        lengths = genome_of(self.megabases)
        cohort = Cohort(kind, Grid(Genome(lengths), 200), [Column(track) for track in _tracks(self.people)])
        windows = whole_windows(cohort.grid, lengths)
        with create_store(path, kind) as store:
            bins, shares = cohort.create_tracks(store, len(cohort.columns)), np.zeros(len(cohort.columns))
            for row, values in enumerate(tracks):
                shares[row] = np.mean(values == 1)
                # chr22 begins with 16 Mb of nothing.
                twice, size = np.tile(np.roll(values, -100_000), 2), len(values)
                parts = (twice[window.start % size :][: window.stop - window.start] for window in windows)
                for window, packed in zip(windows, thread_map(bins.pack, parts), strict=True):
                    bins.write(row, window, packed)
            calling = {"threshold": np.ones_like(shares), "share_called": shares, "share_missing": 0 * shares}
            store.write_table("tracks", count_columns(cohort.columns) | (calling if kind == "calls" else {}))

    @generated("calls.h5")
    def calls(self, path):
        real = _whole_tracks(LCL, "calls")
        by_mark = [[values for track, values in real.items() if track.mark == mark] for mark in MARKS]
        self._write(
            path, "calls", (np.roll(own[n % 75], n // 75) for own in by_mark for n in range(self.people))
        )

    @generated("counts.h5")
    def counts(self, path):
        real = list(_whole_tracks(DATA / "stacked/lcl10-counts", "counts").values())
        self._write(path, "counts", (np.roll(real[n % 10], n // 10) for n in range(self.people * len(MARKS))))

    @generated("covariates.tsv")
    def covariates(self, path):
        """The real table, with each person's rows used again for every 75th."""
        header, *rows = [line.split() for line in (LCL / "meta_unique.txt").read_text().splitlines()]
        by_mark = {mark: [row[1:] for row in rows if row[0].upper().endswith(mark)] for mark in MARKS}
        people = list(enumerate(names(self.people)))
        made = [[f"{name}_{mark}", *own[n % len(own)]] for mark, own in by_mark.items() for n, name in people]
        write_lines(path, [["track", *header], *made])

    @generated("calls-text")
    def calls_text(self, folder):
        funtools("export", self.calls, "--format", "chromhmm", "-o", folder)

    @generated("counts-text")
    def counts_text(self, folder):
        funtools("export", self.counts, "--format", "chromhmm", "-o", folder)

    @generated("fitted.h5")
    def fitted(self, path):
        funtools("stack-hmm", "train", replace(self, megabases=5).calls, "--states", STATES, "-o", path)

    @generated("fitted-text", inside=f"model_{STATES}.txt")
    def fitted_text(self, folder):
        funtools("export", self.fitted, "--format", "chromhmm", "-o", folder)

    @generated("segments.h5")
    def segments(self, path):
        funtools("stack-hmm", "segment", self.calls, "--model", self.fitted, "-o", path)

    @generated("segments-text")
    def segments_text(self, folder):
        funtools("export", self.segments, "--format", "chromhmm", "-o", folder)


@dataclass(frozen=True)
class Study(Emissions):
    variants: int
    genes: int

    def _write_panel(self, folder, missing):
        """Only variants that are common in their people, so that every one is tested."""
        real = real_panel("geuvadis/geu358.chr22").with_suffix(".bed")
        source = np.fromfile(real, np.uint8, offset=3).reshape(-1, 90)
        rng, done, people = np.random.default_rng(0), 0, self.people
        with open(folder / "panel.bed", "wb") as bed:
            bed.write(b"\x6c\x1b\x01")
            while done < self.variants:
                packed = select_samples(source, np.resize(rng.permutation(358), people))
                rows, gone = (
                    rng.integers(n, size=int(missing * len(packed) * people)) for n in (len(packed), people)
                )
                np.bitwise_and.at(packed, (rows, gone // 4), ~(3 << gone % 4 * 2).astype(np.uint8))
                np.bitwise_or.at(packed, (rows, gone // 4), (1 << gone % 4 * 2).astype(np.uint8))
                packed = packed[centre(packed, people, 0.051, people)[0]["row"]][: self.variants - done]
                bed.write(packed.tobytes())
                done += len(packed)
        numbers, each = np.arange(done), -(-done // 22)
        zero, *alleles = (repeated(text, done) for text in "0AG")
        place = 1 + numbers // each, numbered("rs", numbers), zero, 1 + numbers % each * 150
        write_columns(folder / "panel.bim", *place, *alleles)
        write_lines(folder / "panel.fam", [(0, name, 0, 0, 0, -9) for name in names(people)])

    panel = generated("panel", inside="panel")(lambda self, folder: self._write_panel(folder, 0))
    gappy_panel = generated("gappy", inside="panel")(lambda self, folder: self._write_panel(folder, 0.02))

    @generated("panel.vcf.gz")
    def vcf(self, path):
        source = open_panel(self.panel)
        with open_output(path) as out:
            out.write(b"##fileformat=VCFv4.2\n")
            out.write(
                format_header(
                    [
                        *["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"],
                        *names(self.people),
                    ]
                )
            )
            for rows in source.blocks():
                calls = np.array([b"0|0", b"0|1", b"1|1"])[source.dosages(rows).astype(np.uint8).T]
                fixed = (repeated(text, len(rows)) for text in ("G", "A", ".", "PASS", ".", "GT"))
                out.write(
                    format_rows([*source.markers[rows].variants("").columns().values(), *fixed, *calls])
                )

    @property
    def cases(self):
        return np.random.default_rng(0).permutation(self.people) % 2 == 1

    @generated("status.tsv")
    def status(self, path):
        write_tsv(path, {"id": text_column(names(self.people)), "status": self.cases})

    @property
    def levels(self):
        return np.random.default_rng(0).normal(size=(self.people, self.genes))

    @generated("expression.tsv")
    def expression(self, path):
        genes = {"gene": numbered("ENSG", 10**10 + np.arange(self.genes))}
        write_tsv(path, genes | dict(zip(names(self.people), self.levels, strict=True)))

    @generated("associations.h5")
    def associations(self, path):
        funtools("stack-hmm", "associate", "--model", self.model, "--matrix", self.expression, "-o", path)

    @generated("gqtls.h5")
    def gqtls(self, path):
        funtools("stack-hmm", "gqtl", "--model", self.model, "--bfile", self.panel, "-o", path)
