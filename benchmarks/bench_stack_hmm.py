"""`stack-hmm` beside ChromHMM and statsmodels. Name jobs to run only those: round train sample ...

Large inputs are real chr22 data laid end to end, or simulated reads.
"""

import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from pathlib import Path

import numpy as np

from benchmarks.harness import (
    DATA,
    Timing,
    cached,
    run_jobs,
    time_call,
    time_funtools,
    time_process,
    work_directory,
)
from funtools.bins import Grid
from funtools.genome import Genome, is_autosome, known_builds
from funtools.hmm.cohort import Cohort, Column, count_columns, open_cohort, whole_windows
from funtools.hmm.correction import remove_covariates
from funtools.hmm.em import Schedule
from funtools.hmm.layout import Layout
from funtools.hmm.model import read_model
from funtools.hmm.training import train
from funtools.io.covariates import read_covariates
from funtools.io.store import create_store
from funtools.parallel import thread_count, thread_map

WORK = work_directory("stack-hmm")
LCL = DATA / "stacked/lcl75"
SAMPLE = Path("/usr/share/doc/chromhmm/examples/SAMPLEDATA_HG18")
AUTOSOMES = {chrom: length for chrom, length in known_builds()["hg19"].lengths.items() if is_autosome(chrom)}
CHR1 = {"chr1": AUTOSOMES["chr1"]}
HAS_CHROMHMM = bool(shutil.which("ChromHMM"))
LEARN = ["LearnModel", "-p", thread_count(), "-noimage", "-noenrich", "-nobrowser", "-noautoopen", "-nobed"]
AVX2 = {"FUNTOOLS_SIMD": "avx2"}
BAM_READS = 20_000_000
OUT = WORK / "out.h5"


def ours(*arguments, **options):
    return time_funtools("stack-hmm", *arguments, "-q", **options)


def chromhmm(*arguments):
    if HAS_CHROMHMM:
        return time_process("ChromHMM", *arguments, env={"JAVA_TOOL_OPTIONS": "-Xmx8g"})


def whole_tracks(path, kind):
    with open_cohort([path], kind) as cohort:
        windows = whole_windows(cohort.grid, cohort.chromosomes)
        return {
            c.track: np.concatenate([cohort.read(c, window) for window in windows]) for c in cohort.columns
        }


def tiled(kind, lengths):
    """225 tracks: lcl75's calls, or ten people's counts, each used many times at another offset."""

    def make(path):
        tracks = whole_tracks(LCL, "calls")
        if kind == "counts":
            real = list(whole_tracks(DATA / "stacked/lcl10-counts", "counts").values())
            tracks = {track: np.roll(real[i % 10], i // 10) for i, track in enumerate(tracks)}
        cohort = Cohort(kind, Grid(Genome(lengths), 200), [Column(track) for track in tracks])
        windows = whole_windows(cohort.grid, lengths)
        with create_store(path, kind) as store:
            store.write_table("tracks", count_columns(cohort.columns))
            bins = cohort.create_tracks(store, len(tracks))
            for row, values in enumerate(tracks.values()):
                twice, size = np.tile(values, 2), len(values)
                parts = (twice[window.start % size :][: window.stop - window.start] for window in windows)
                for window, packed in zip(windows, thread_map(bins.pack, parts), strict=True):
                    bins.write(row, window, packed)

    return cached(WORK / f"{kind}-{len(lengths)}.h5", make)


def as_text(path):
    return cached(
        WORK / f"{path.stem}-text",
        lambda out: time_funtools("export", path, "--format", "chromhmm", "-o", out),
    )


def chromhmm_round(states):
    """Seconds for one of rounds 2 to 5, by ChromHMM's own clock."""
    if HAS_CHROMHMM:
        command = ["ChromHMM", *LEARN, "-r", 5, LCL, WORK / "peer", states, "hg19"]
        log = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout
        clock = [float(value) for value in re.findall(r"^\s+\d+\s+-.*\s([\d.]+)$", log, re.MULTILINE)]
        return Timing((clock[-1] - clock[0]) / (len(clock) - 1))


def job_round(report):
    with open_cohort([LCL], "calls") as cohort:
        layout = Layout.of(cohort)
        chains = list(layout.chains())
    for states in (50, 85):
        peer = chromhmm_round(states)
        start = train(chains, layout.tracks, [states], schedule=Schedule(1, accelerate=False))[0]

        def rounds(states=states, start=start):
            train(chains, layout.tracks, [states], start=start, schedule=Schedule(3, False, -1))

        for simd in ("", "avx2"):
            os.environ["FUNTOOLS_SIMD"] = simd
            one = Timing(time_call(rounds, repeat=5).seconds / 4)
            name = f"one EM round, lcl75 (one chromosome), {states} states" + ", AVX2" * bool(simd)
            report.add(name, one, "ChromHMM", peer, "mean of rounds 2 to 5")
        del os.environ["FUNTOOLS_SIMD"]


def whole_training(report, name, data, states, build):
    peer = chromhmm(*LEARN, data, WORK / "peer", states, build)
    theirs = (
        f", ChromHMM's {read_model(WORK / f'peer/model_{states}.txt').log_likelihood:,.0f}" if peer else ""
    )
    for env in (None, AVX2):
        timing = ours("train", data, "--states", states, "-o", OUT, repeat=3, env=env)
        model = read_model(OUT)
        note = f"{model.iterations} rounds; log-likelihood {model.log_likelihood:,.0f}{theirs}"
        report.add(f"train, {name}, {states} states" + ", AVX2" * bool(env), timing, "ChromHMM", peer, note)


def job_train(report):
    whole_training(report, "lcl75", LCL, 50, "hg19")


def job_sample(report):
    if not SAMPLE.is_dir():
        print("skipped the sample: apt install chromhmm-example", file=sys.stderr)
        return
    whole_training(report, "ChromHMM's sample", SAMPLE, 15, "hg18")


def job_segment(report):
    calls, model = tiled("calls", CHR1), LCL / "model_50.txt"
    peer = chromhmm("MakeSegmentation", model, as_text(calls), WORK / "peer")
    for name, data, env in (("text", as_text(calls), None), (".h5", calls, None), (".h5, AVX2", calls, AVX2)):
        timing = ours("segment", data, "--model", model, "-o", WORK / "out.bed", repeat=3, env=env)
        report.add(f"segment, chr1 x 225 tracks, 50 states, from {name}", timing, "ChromHMM", peer)


def job_binarize(report):
    counts = tiled("counts", CHR1)
    peer = chromhmm("BinarizeSignal", as_text(counts), WORK / "peer")
    for name, data in (("text", as_text(counts)), (".h5", counts)):
        timing = ours("binarize", data, "-o", OUT, repeat=3)
        report.add(f"binarize, chr1 x 225 tracks, from {name}", timing, "ChromHMM", peer)


def write_bam(path):
    """Sorted single reads of 50 bases, with random bases and qualities."""
    import pysam

    rng = np.random.default_rng(0)
    fixed = [
        ("size", "<i4"),
        ("chrom", "<i4"),
        ("pos", "<i4"),
        ("name_size", "u1"),
        ("mapq", "u1"),
        ("bin", "<u2"),
    ]
    fixed += [
        ("operations", "<u2"),
        ("flag", "<u2"),
        ("bases", "<i4"),
        ("mate", "<i4", 2),
        ("template", "<i4"),
    ]
    record = np.dtype(
        [*fixed, ("name", "S16"), ("cigar", "<u4"), ("sequence", "u1", 25), ("quality", "u1", 50)]
    )
    constants = {"size": record.itemsize - 4, "name_size": 16, "mapq": 37, "operations": 1, "bases": 50}
    pairs = np.array([16 * one + other for one in (1, 2, 4, 8) for other in (1, 2, 4, 8)], np.uint8)
    with pysam.AlignmentFile(
        path, "wb", reference_names=[*AUTOSOMES], reference_lengths=[*AUTOSOMES.values()]
    ):
        pass
    with pysam.BGZFile(str(path), "rb") as file:
        header = file.read()
    with pysam.BGZFile(str(path), "wb") as out:
        out.write(header)
        for chrom, length in enumerate(AUTOSOMES.values()):
            reads = np.zeros(round(BAM_READS * length / sum(AUTOSOMES.values())), record)
            for name, value in (constants | {"chrom": chrom, "mate": -1, "cigar": 50 << 4}).items():
                reads[name] = value
            reads["pos"] = np.sort(rng.integers(length - 50, size=len(reads)))
            reads["bin"], reads["flag"] = 4681 + (reads["pos"] >> 14), 16 * rng.integers(2, size=len(reads))
            reads["name"] = np.char.add(b"sim.", rng.integers(10**8, size=len(reads)).astype("S8"))
            reads["sequence"] = pairs[rng.integers(16, size=(len(reads), 25), dtype=np.uint8)]
            reads["quality"] = np.uint8([37] * 13 + [25, 11, 2])[
                rng.integers(16, size=(len(reads), 50), dtype=np.uint8)
            ]
            out.write(reads.tobytes())


def job_count(report):
    cached(WORK / "reads.bam", write_bam)
    sheet, sizes = WORK / "sheet.tsv", WORK / "sizes.txt"
    sheet.write_text("cell\tmark\treads.bam\n")
    sizes.write_text("".join(f"{chrom}\t{length}\n" for chrom, length in AUTOSOMES.items()))
    peer = chromhmm("BinarizeBam", sizes, WORK, sheet, WORK / "peer")
    counting = ours("count", "--samples", sheet, "-o", WORK / "counts.h5", repeat=3)
    calling = ours("binarize", WORK / "counts.h5", "-o", OUT, repeat=3)
    both = Timing(counting.seconds + calling.seconds, max(counting.megabytes, calling.megabytes))
    report.add("count and binarize, a simulated BAM of 20M reads", both, "BinarizeBam", peer)


def job_correct(report):
    counts, table, fitted = tiled("counts", CHR1), LCL / "meta_unique.txt", 1000
    with open_cohort([counts], "counts") as cohort:
        columns = [column for column in cohort.columns if column.track.mark == "H3K27AC"]
        window = whole_windows(cohort.grid, CHR1)[2]
        values = np.array([cohort.read(column, window) + 1 for column in columns])
    design = read_covariates(table).design([column.track.name for column in columns], "H3K27AC").matrix
    per_bin = None
    if find_spec("statsmodels"):
        from statsmodels.api import GLM, add_constant, families

        terms, varied = add_constant(design), values[:, values.std(axis=0) > 0][:, :fitted].T
        per_bin = (
            time_call(lambda: [GLM(y, terms, families.Poisson()).fit() for y in varied]).seconds / fitted
        )
    else:
        print("skipped statsmodels: pip install statsmodels", file=sys.stderr)

    def add(name, timing, bins):
        peer = Timing(per_bin * bins) if per_bin else None
        report.add(name, timing, "statsmodels", peer, f"peer scaled from {fitted:,} bins; it only fits")

    add(
        "correct, chr1 x 225 tracks",
        ours("correct", counts, "--covariates", table, "-o", OUT),
        3 * (CHR1["chr1"] // 200),
    )
    timing = time_call(lambda: remove_covariates(values, design), repeat=3)
    add("the regression alone, 65,536 bins x 75 people, one thread", timing, values.shape[1])


def job_genome(report):
    calls, model = tiled("calls", AUTOSOMES), WORK / "genome-model.h5"
    timing = ours("train", calls, "--states", 85, "-o", model)
    size = f"{sum(AUTOSOMES.values()) / 200e6:.1f}M bins x 225 tracks"
    report.add(f"train, {size}, 85 states", timing, note=f"{read_model(model).iterations} rounds")
    report.add(
        f"segment, {size}, 85 states", ours("segment", calls, "--model", model, "-o", WORK / "out.bed")
    )


def job_genome_counts(report):
    counts, size = tiled("counts", AUTOSOMES), f"{sum(AUTOSOMES.values()) / 200e6:.1f}M bins x 225 tracks"
    report.add(
        f"correct, {size}", ours("correct", counts, "--covariates", LCL / "meta_unique.txt", "-o", OUT)
    )
    report.add(f"binarize, {size}", ours("binarize", counts, "-o", OUT))


JOBS = {
    "round": job_round,
    "sample": job_sample,
    "segment": job_segment,
    "binarize": job_binarize,
    "count": job_count,
    "correct": job_correct,
    "train": job_train,
    "genome": job_genome,
    "genome-counts": job_genome_counts,
}


if __name__ == "__main__":
    if not HAS_CHROMHMM:
        print("skipped ChromHMM: apt install chromhmm chromhmm-example", file=sys.stderr)
    run_jobs("stack-hmm", JOBS)
