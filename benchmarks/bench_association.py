"""`stack-hmm gqtl`, `associate` and `subset` beside their peers. Name jobs to run only those: gqtl status ...

Genotypes are real chr22 calls of changing sets of people, end to end. Expression and status are simulated.
"""

import lzma
import os
import shutil
import sys
from dataclasses import replace
from importlib.util import find_spec

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

from benchmarks.harness import (
    DATA,
    Timing,
    run_jobs,
    time_call,
    time_funtools,
    time_process,
    work_directory,
)
from funtools._native.genotypes import select_samples
from funtools._native.scan import centre
from funtools.association.patterns import individuals
from funtools.hmm.model import Model, Track, read_model, write_models
from funtools.io.plink import open_panel
from funtools.io.store import open_store
from funtools.io.tsv import format_rows, repeated, text_column, write_tsv
from funtools.parallel import thread_count

WORK = work_directory("association")
LCL = DATA / "stacked/lcl75"
STATES, MARKS = 85, ("H3K27AC", "H3K4ME1", "H3K4ME3")
THRESHOLD = 5e-8 / (STATES * len(MARKS))
HAS_PLINK = bool(shutil.which("plink2"))
AVX2 = {"FUNTOOLS_SIMD": "avx2", "OPENBLAS_CORETYPE": "Haswell"}


def ours(*arguments, **options):
    return time_funtools("stack-hmm", *arguments, "-q", **options)


def names(people):
    return [f"S{number:04}" for number in range(people)]


def model_file(people, states=STATES):
    """The real model's states, given to new individuals in new orders."""
    path = WORK / f"model_{people}_{states}.h5"
    if not path.exists():
        real, rng = read_model(LCL / "model_50.txt"), np.random.default_rng(0)
        place = {track.name: column for column, track in enumerate(real.tracks)}
        columns = np.array([[place[f"{name}_{mark}"] for name in individuals(real)] for mark in MARKS])
        orders = [np.resize(rng.permutation(columns.shape[1]), people) for _ in range(states)]
        emissions = [
            real.emissions[state % 50, columns[:, order]].ravel() for state, order in enumerate(orders)
        ]
        tracks = tuple(Track(f"{name}_{mark}", name, mark) for mark in MARKS for name in names(people))
        even = np.full((states, states), 1 / states)
        write_models(path, [Model(tracks, even[0], even, np.array(emissions), bic=0)])
    return path


def panel(variants, people, missing=0.0):
    """Only variants that are common in their people, so that every one is tested."""
    prefix = WORK / f"panel_{variants}_{people}_{round(100 * missing)}"
    if prefix.with_suffix(".fam").exists():
        return prefix
    with lzma.open(DATA / "genotypes/geuvadis/geu358.chr22.bed.xz") as file:
        source = np.frombuffer(file.read(), np.uint8, offset=3).reshape(-1, 90)
    rng, done = np.random.default_rng(0), 0
    with open(f"{prefix}.bed", "wb") as bed, open(f"{prefix}.bim", "wb") as bim:
        bed.write(b"\x6c\x1b\x01")
        while done < variants:
            packed = select_samples(source, np.resize(rng.permutation(358), people))
            if missing:
                rows, gone = np.nonzero(rng.random((len(packed), people), np.float32) < missing)
                np.bitwise_and.at(packed, (rows, gone // 4), ~(3 << gone % 4 * 2).astype(np.uint8))
                np.bitwise_or.at(packed, (rows, gone // 4), (1 << gone % 4 * 2).astype(np.uint8))
            packed = packed[centre(packed, people, 0.051, people)[0]["row"]][: variants - done]
            numbers, each = np.arange(done, done := done + len(packed)), -(-variants // 22)
            zero, first, second = (repeated(text, len(packed)) for text in "0AG")
            ids = np.char.add(b"rs", numbers.astype("S8"))
            bim.write(format_rows([1 + numbers // each, ids, zero, 1 + numbers % each * 450, first, second]))
            bed.write(packed.tobytes())
    prefix.with_suffix(".fam").write_text("".join(f"0 {name} 0 0 0 -9\n" for name in names(people)))
    return prefix


def plink_scan(result, people, *genotypes):
    """The same phenotypes and threshold, with funtools' principal components given and no permutations."""
    if not HAS_PLINK:
        return None
    emissions = read_model(model_file(people)).emissions.reshape(-1, people)
    ids = {"#IID": text_column(names(people))}
    # plink2 refuses emissions as small as some are, and takes 0 and 1 for a status.
    scaled = 10 * emissions / emissions.max(axis=1, keepdims=True)
    write_tsv(WORK / "pheno.tsv", ids | {f"y{number}": row for number, row in enumerate(scaled)})
    with open_store(result) as store:
        write_tsv(WORK / "covar.tsv", ids | dict(list(store.table("components").items())[1:]))
    (WORK / "plink").mkdir(exist_ok=True)
    tables = ["--pheno", WORK / "pheno.tsv", "--covar", WORK / "covar.tsv", "--out", WORK / "plink/scan"]
    settings = ["--glm", "hide-covar", "--maf", 0.05, "--pfilter", THRESHOLD, "--threads", thread_count()]
    return time_process("plink2", *genotypes, *tables, *settings, "--memory", 2000)


def scan_job(report, variants, people, part, missing=0.0, variations=()):
    result = WORK / "gqtl.h5"
    scan = ["gqtl", "--model", model_file(people), "--bfile", panel(variants, people, missing), "-o", result]
    timing = ours(*scan)
    peer = plink_scan(result, people, "--bfile", panel(part, people, missing))
    peer = peer and Timing(peer.seconds * variants / part)
    job = f"gqtl: {variants:,} variants x 255 x {people:,} people" + f", {missing:.0%} missing" * bool(
        missing
    )
    note = f"plink2 scaled from {part:,} variants" if part < variants else ""
    report.add(job, timing, "plink2 --glm", peer, note)
    for name, options, env in variations:
        report.add(f"the same, {name}", ours(*scan, *options, env=env), "plink2 --glm", peer, note)


def job_gqtl(report):
    variations = [("no permutations", ["--permutations", 0], None), ("AVX2", [], AVX2)]
    scan_job(report, 6_000_000, 75, 200_000, variations=variations)


def job_missing(report):
    scan_job(report, 1_000_000, 75, 20_000, 0.02)


def job_people(report):
    scan_job(report, 500_000, 1000, 30_000)


def job_vcf(report):
    variants, path, result = 200_000, WORK / "panel.vcf", WORK / "gqtl.h5"
    if not path.exists():
        source = open_panel(panel(variants, 75))
        with open(partial := WORK / "partial.vcf", "wb") as out:
            header = ["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *names(75)]
            out.write(b"##fileformat=VCFv4.2\n" + "\t".join(header).encode() + b"\n")
            for rows in source.blocks():
                calls = np.array([b"0|0", b"0|1", b"1|1"])[np.nan_to_num(source.dosages(rows)).astype(int).T]
                fixed = (repeated(text, len(rows)) for text in ("G", "A", ".", "PASS", ".", "GT"))
                out.write(
                    format_rows([*source.markers[rows].variants("").columns().values(), *fixed, *calls])
                )
        partial.rename(path)
    timing = ours("gqtl", "--model", model_file(75), "--vcf", path, "-o", result, repeat=2)
    report.add(
        f"gqtl: a VCF of {variants:,} variants", timing, "plink2 --glm", plink_scan(result, 75, "--vcf", path)
    )


def job_select(report):
    if not (path := WORK / "range.h5").exists():
        write_models(path, [replace(read_model(model_file(75, k)), bic=k) for k in range(5, 101, 5)])
    timing = ours("select", path, "--bfile", panel(1_000_000, 75))
    report.add("select: 20 models, 1,000,000 variants", timing)


def job_status(report):
    from scipy.stats import mannwhitneyu

    rng, path = np.random.default_rng(0), WORK / "status.tsv"
    cases = rng.permutation(75) % 2 == 1
    write_tsv(path, {"id": text_column(names(75)), "status": cases})
    timing = ours("associate", "--model", model_file(75), "--status", path, repeat=3)
    emissions = read_model(model_file(75)).emissions.reshape(-1, 75)
    labels = [rng.permutation(cases) for _ in range(200)]
    peer = time_call(
        lambda: [mannwhitneyu(emissions[:, each], emissions[:, ~each], axis=1) for each in labels]
    )
    note = "SciPy scaled from 200 permutations, all phenotypes in one call"
    report.add("associate --status: 10,000 permutations", timing, "SciPy", Timing(peer.seconds * 50), note)


def job_matrix(report):
    genes, path = 15_000, WORK / "expression.tsv"
    values = np.random.default_rng(0).normal(size=(75, genes))
    ids = {"gene": text_column([f"ENSG{number:011}" for number in range(genes)])}
    write_tsv(path, ids | dict(zip(names(75), values, strict=True)))
    peer = None
    if find_spec("statsmodels"):
        import statsmodels.api as sm

        design = sm.add_constant(read_model(model_file(75)).emissions[0, :75])
        peer = time_call(lambda: [sm.OLS(gene, design).fit().pvalues for gene in values.T[:2000]])
        peer = Timing(peer.seconds * genes * 255 / 2000)
    else:
        print("skipped statsmodels: pip install statsmodels", file=sys.stderr)
    command = ["associate", "--model", model_file(75), "--matrix", path]
    for name, options in (("all 3.8M rows", []), ("FDR up to 0.05", ["--max-fdr", 0.05])):
        job, note = f"associate --matrix: {genes:,} genes, {name}", "statsmodels scaled from 2,000 fits"
        report.add(job, ours(*command, *options, repeat=2), "statsmodels", peer, note)


def job_subset(report):
    model, peer = LCL / "model_50.txt", None
    for folder, name in (("calls", "cell1_chr22_binary.txt.gz"), ("segments", "cell1_50_segments.bed")):
        (WORK / folder).mkdir(exist_ok=True)
        shutil.copyfile(LCL / name, WORK / folder / name)
    kept = "".join(str(int(track.mark == MARKS[0])) for track in read_model(model).tracks)
    if shutil.which("ChromHMM"):
        files = [model, WORK / "calls", WORK / "segments", WORK / "confusion"]
        peer = time_process("ChromHMM", "EvalSubset", "-noimage", *files, kept)
    else:
        print("skipped ChromHMM: apt install chromhmm", file=sys.stderr)
    timing = ours("subset", WORK / "calls", "--model", model, "--marks", MARKS[0], repeat=3)
    report.add("subset: lcl75, chr22, one mark of three", timing, "ChromHMM EvalSubset", peer)


JOBS = {
    "gqtl": job_gqtl,
    "missing": job_missing,
    "people": job_people,
    "vcf": job_vcf,
    "select": job_select,
    "status": job_status,
    "matrix": job_matrix,
    "subset": job_subset,
}


if __name__ == "__main__":
    if not HAS_PLINK:
        print("skipped plink2: apt install plink2", file=sys.stderr)
    run_jobs("Association", JOBS)
