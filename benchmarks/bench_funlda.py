"""valley, train and score. Run `python -m benchmarks.bench_funlda [JOB...]`.

The genome-sized tracks repeat real Roadmap signal, so that they compress as real ones do.
"""

import os
from concurrent.futures import ProcessPoolExecutor
from functools import cache

import numpy as np
import pyBigWig

from benchmarks.harness import DATA, Timing, run_jobs, time_call, time_funtools, work_directory
from funtools.funlda.density import choose_estimator
from funtools.funlda.fitting import TOLERANCE, Fit, Problem
from funtools.funlda.inputs import open_inputs
from funtools.funlda.model_file import load_model
from funtools.funlda.rows import Rows
from funtools.funlda.scoring import score_rows
from funtools.funlda.starts import cluster, views
from funtools.funlda.training import train
from funtools.genome import known_builds
from funtools.io.bigwig import BigWig
from funtools.io.tsv import write_tsv
from tests.reference import funlda as twin

HG19 = known_builds()["hg19"].lengths
BINS = sum(-(-length // 25) for length in HG19.values())
# The pilot data has two of the five marks; other epigenomes' tracks stand in for the rest.
SOURCES = {
    "H3K4me1": "E116-H3K4me1",
    "H3K4me3": "E116-H3K4me3",
    "H3K27ac": "E003-H3K4me1",
    "H3K9ac": "E003-H3K4me3",
    "DNase": "E017-H3K4me3",
}
WORK = work_directory("funlda")
TRAINING = DATA / "funlda/training.tsv"


def tile_genome(mark):
    path = WORK / f"E116-{mark}.bw"
    if not path.exists():
        source = BigWig(DATA / f"signal/pilot/{SOURCES[mark]}.pval.signal.bigwig")
        regions = [line.split() for line in (DATA / "signal/pilot/regions.bed").read_text().splitlines()]
        values = np.concatenate(
            [source.bins(row[0], int(row[1]) // 25, int(row[2]) // 25, 25) for row in regions]
        )
        with pyBigWig.open(f"{path}.partial", "w") as file:
            file.addHeader(list(HG19.items()), maxZooms=0)
            for chrom, length in HG19.items():
                file.addEntries(
                    chrom, 0, values=np.resize(np.nan_to_num(values), length // 25), span=25, step=25
                )
        os.rename(f"{path}.partial", path)
    return path


@cache
def tracks():
    with ProcessPoolExecutor() as pool:
        return list(pool.map(tile_genome, SOURCES))


def read_chromosome(job):
    path, chrom = job
    with pyBigWig.open(str(path)) as file:
        for start in range(0, HG19[chrom], 1_000_000):
            file.values(chrom, start, min(start + 1_000_000, HG19[chrom]), numpy=True)


@cache
def bare_read(count):
    """pyBigWig reading every base of `count` tracks, in one process per CPU."""
    jobs = [(path, chrom) for chrom in HG19 for path in tracks()[:count]]
    with ProcessPoolExecutor() as pool:
        return time_call(lambda: list(pool.map(read_chromosome, jobs)))


def resampled_rows(per_tissue):
    """The authors' sample, drawn again with 10% noise for each of 127 tissues."""
    with open_inputs([TRAINING]) as inputs:
        sample = inputs.table.rows
    rng = np.random.default_rng(0)
    values = sample.values[rng.integers(len(sample), size=127 * per_tissue)]
    values = np.round(values * rng.lognormal(0, 0.1, values.shape), 2)
    return Rows(values, sample.annotations, np.arange(127).repeat(per_tissue), [f"T{n}" for n in range(127)])


def table_of(per_tissue):
    path = WORK / f"table{per_tissue}.tsv"
    if not path.exists():
        rows = resampled_rows(per_tissue)
        columns = {"rs": np.arange(len(rows)), "cat": np.array(rows.tissues, "S")[rows.codes]}
        write_tsv(path, columns | dict(zip(rows.annotations, rows.values.T, strict=True)))
    return path


def variants_file(count):
    path = WORK / f"variants{count}.tsv"
    if not path.exists():
        rng, lengths = np.random.default_rng(0), np.array(list(HG19.values()))
        chroms = np.sort(rng.choice(len(lengths), count, p=lengths / lengths.sum()))
        write_tsv(
            path,
            {
                "chrom": np.array(list(HG19), "S")[chroms],
                "pos": rng.integers(lengths[chroms]) + 1,
                "id": np.arange(count),
            },
        )
    return path


def start_up(report):
    report.add("`funtools --help`", time_funtools("--help", repeat=5))


def training(report):
    model = WORK / "model.h5"
    report.add("`train`, 4,800 rows", time_funtools("train", TRAINING, "-o", model, repeat=3))
    report.add(
        "`train --classes 3-12`, 4,800 rows",
        time_funtools("train", TRAINING, "--classes", "3-12", "-o", model),
    )
    ours, rows = time_funtools("train", table_of(4000), "-o", model, repeat=2), resampled_rows(4000)
    estimators = [choose_estimator(column, "robust") for column in rows.values.T]
    start = np.eye(9, dtype=np.float32)[cluster(views(rows.values, [each.axis for each in estimators])[0], 9)]
    bounds = []
    peer = time_call(
        lambda: bounds.extend(
            twin.fit(rows.values, rows.codes, start, 250, twin.binned_density, TOLERANCE)[2]
        )
    )
    note = f"{load_model(model).facts['rounds']} rounds after the pilot; the twin's loop alone: {len(bounds)}"
    report.add("`train`, 508,000 rows", ours, "NumPy twin", peer, note)
    report.add("the same through the Python API", time_call(lambda: train(rows)), "NumPy twin", peer)
    places = np.array(
        [each.axis.locate(column) for each, column in zip(estimators, rows.values.T, strict=True)]
    )
    one_round = time_call(Fit(Problem(places, rows.codes, estimators, 9), start).advance, repeat=10)
    report.add("one round of it", one_round, "NumPy twin", Timing(peer.seconds / len(bounds)))
    for level in ("avx2", "baseline"):
        report.add(
            f"the same command, {level}",
            time_funtools("train", table_of(4000), "-o", model, env={"FUNTOOLS_SIMD": level}),
        )
    report.add("`train`, 5,080,000 rows", time_funtools("train", table_of(40_000), "-o", model))
    report.add("`train`, five whole-genome tracks", time_funtools("train", *tracks(), "-o", model))


def tables(report):
    report.add("`score`, table of 4,800 rows", time_funtools("score", TRAINING, repeat=3))
    report.add("`score`, table of 508,000 rows", time_funtools("score", table_of(4000)))
    model, rows = load_model(), resampled_rows(4000)
    report.add("the same through the Python API", time_call(lambda: score_rows(model, rows)))


def genome(report):
    for output in ("scores.h5", "scores.bw", "scores.bedGraph"):
        ours = time_funtools("score", *tracks(), "-o", WORK / output)
        report.add(
            f"`score`, five tracks to {output.partition('.')[2]}",
            ours,
            "pyBigWig, reading only",
            bare_read(5),
        )
        (WORK / output).unlink()


def valleys(report):
    for output in ("valleys.bedGraph", "valleys.bw"):
        ours = time_funtools("valley", tracks()[0], "-o", WORK / output)
        report.add(
            f"`valley`, one track to {output.partition('.')[2]}", ours, "pyBigWig, reading only", bare_read(1)
        )
    size = (WORK / "valleys.bedGraph").stat().st_size / 1e9
    ours = time_funtools("valley", WORK / "valleys.bedGraph", "-o", WORK / "valleys.h5")
    report.add(f"`valley`, a bedGraph of {size:.1f} GB to h5", ours)
    for output in WORK.glob("valleys.*"):
        output.unlink()


def features(report):
    ours = time_funtools("valley", *tracks(), "-o", WORK / "features.h5")
    report.add("`valley`, five tracks to h5", ours, "pyBigWig, reading only", bare_read(5))
    for level in ("avx512", "avx2", "baseline"):
        ours = time_funtools(
            "score", WORK / "features.h5", "-o", WORK / "scores.h5", env={"FUNTOOLS_SIMD": level}
        )
        report.add(
            f"`score` from those features, up to {level}",
            ours,
            note=f"{BINS / ours.seconds / 1e6:.0f}M bins a second",
        )


def variants(report):
    for count in (1000, 10_000, 9_000_000):
        ours = time_funtools(
            "score", *tracks(), "--variants", variants_file(count), repeat=1 + (count < 10**6)
        )
        report.add(f"`score --variants`, {count:,} in five tracks", ours)
    report.add("`score --region`, 1 Mb", time_funtools("score", *tracks(), "--region", "chr1:1-1,000,000"))


JOBS = {job.__name__: job for job in (start_up, training, tables, genome, features, variants, valleys)}

if __name__ == "__main__":
    run_jobs("FUN-LDA", JOBS)
