"""`python -m benchmarks.bench_csp [JOB...]`, with the jobs roadmap, paper, assign, enrich and predict.

No other implementation is public, so the baseline is csp_plain.c. Inputs of 127 epigenomes are the first 127
EpiMap samples on chr1; for the paper's 25 states, seven of the 18 are each split in two.
"""

import lzma
import shutil
import subprocess
from functools import cache

import numpy as np

from benchmarks.harness import DATA, ROOT, run_jobs, time_call, time_funtools, work_directory
from funtools.io.files import replacing
from funtools.io.states import join_runs, open_states
from funtools.io.store import open_store
from funtools.io.tsv import repeated, text_column, write_tsv
from funtools.io.variants import read_variants

WORK = work_directory("csp")
ROADMAP = DATA / "states/roadmap127_15state.tsv.gz"
EPIGENOMES, PAPER_POSITIONS, TRAITS = 127, 692_000, 500
CHROMOSOME_COPIES = 4


@cache
def epimap():
    stored = np.load(DATA / "states/epimap/female342_chr1_18state.npz")
    states = stored["states"][:EPIGENOMES].copy()
    # Splitting by runs keeps the segments as long as they are.
    for sample in states:
        runs = np.cumsum(np.append(0, sample[1:] != sample[:-1]))
        sample[(sample >= 5) & (sample <= 11) & (runs % 3 == 0)] += 14
    return stored["sample"][:EPIGENOMES], states


def table(name, positions=None):
    if not (WORK / name).exists():
        samples, states = epimap()
        bins = np.arange(states.shape[1])
        bins = np.sort(np.random.default_rng(0).permutation(bins)[:positions])
        place = {"chrom": repeated("chr1", len(bins)), "start": 200 * bins, "end": 200 * bins + 200}
        write_tsv(WORK / name, place | dict(zip(samples, states[:, bins], strict=True)))
    return WORK / name


def beds():
    """A segmentation per epigenome, with chr1 repeated under other names."""
    folder = WORK / "beds"
    if len(list(folder.glob("*.gz"))) < EPIGENOMES:
        folder.mkdir(exist_ok=True)
        for sample, states in zip(*epimap(), strict=True):
            edges = 200 * np.arange(len(states) + 1)
            starts, ends, new = join_runs(edges[:-1], edges[1:], states)
            chroms = np.repeat([b"copy%d" % copy for copy in range(CHROMOSOME_COPIES)], len(starts))
            columns = [np.tile(column, CHROMOSOME_COPIES) for column in (starts, ends, states[new])]
            write_tsv(
                folder / f"{sample}.bed.gz", dict(zip("csel", [chroms, *columns], strict=True)), header=False
            )
    return folder


def model():
    if not (WORK / "chr1.h5").exists():
        time_funtools("csp", "fit", table("chr1.tsv.gz"), "-o", WORK / "chr1.h5")
    return WORK / "chr1.h5"


def study():
    """Simulated traits of 5 to 300 random markers of the real chr1 panel."""
    for ending in ("bed", "bim", "fam"):
        with replacing(WORK / f"eur1.{ending}") as path:
            path.write_bytes(
                lzma.decompress((DATA / f"genotypes/eur_hapmap3/1_filt.{ending}.xz").read_bytes())
            )
    markers, sizes = read_variants(WORK / "eur1.bim"), np.geomspace(5, 300, TRAITS).astype(int)
    leads = np.random.default_rng(0).integers(len(markers), size=sizes.sum())
    traits = np.repeat(text_column([f"trait{number}" for number in range(TRAITS)]), sizes)
    write_tsv(
        WORK / "traits.tsv",
        {name: column[leads] for name, column in markers.columns().items()} | {"trait": traits},
    )
    return [
        table("chr1.tsv.gz"),
        "--model",
        model(),
        "--variants",
        WORK / "traits.tsv",
        "--bfile",
        WORK / "eur1",
    ]


def nats(path):
    with open_store(path) as store:
        return f"{store.attribute('log_likelihood_per_position'):.2f} nats a position"


def roadmap(report):
    ours = time_funtools("csp", "fit", ROADMAP, "-o", WORK / "roadmap.h5", repeat=3)
    job, found = "fit, Roadmap: 62,975 x 127, 15 states", [nats(WORK / "roadmap.h5")]
    if not shutil.which("cc"):
        report.add(job, ours, note=f"{found[0]}; install a C compiler (cc) for the baseline")
        return
    subprocess.run(["cc", "-O3", ROOT / "benchmarks/csp_plain.c", "-lm", "-o", WORK / "plain"], check=True)
    states = open_states(ROADMAP)
    rows = states.rows_at(states.draw_sites(states.position_count, np.random.default_rng(0)))
    command = [WORK / "plain", *map(str, (*rows.shape, len(states.labels)))]
    peer = time_call(
        lambda: found.append(subprocess.check_output(command, input=rows.tobytes()).decode().strip())
    )
    report.add(job, ours, "plain C, one thread, no parsing", peer, " against ".join(found))


def paper(report):
    states = table("paper.tsv.gz", PAPER_POSITIONS)
    ours = time_funtools("csp", "fit", states, "--sample", 1, "-o", WORK / "paper.h5")
    report.add("fit, 692,000 x 127, 25 states, 50 patterns", ours, note=nats(WORK / "paper.h5"))


def assign(report):
    positions = epimap()[1].shape[1]
    for form, states, count in [
        ("a gzipped table", table("chr1.tsv.gz"), positions),
        ("127 gzipped BEDs", beds(), CHROMOSOME_COPIES * positions),
    ]:
        ours = time_funtools("csp", "assign", states, "--model", model(), "-o", WORK / "patterns.bed")
        report.add(
            f"assign, {count:,} x 127, from {form}",
            ours,
            note=f"{count / ours.seconds:,.0f} positions a second",
        )


def enrich(report):
    ours = time_funtools("csp", "enrich", *study(), "--min-leads", 1, "-o", WORK / "enrich.h5")
    with open_store(WORK / "enrich.h5") as store:
        p, enriched = store.table("enrichment")["p"], store.table("traits")["enriched"]
    calibration = f"{np.mean(p <= 0.05):.1%} of p <= 0.05, {np.mean(p <= 0.01):.2%} <= 0.01"
    note = f"random traits: {calibration}; {np.count_nonzero(enriched)} have enriched variants"
    report.add(f"enrich, {len(enriched)} traits x 10,000 permutations", ours, note=note)


def predict(report):
    traits = [word for number in range(TRAITS - 200, TRAITS, 10) for word in ("--trait", f"trait{number}")]
    ours = time_funtools("csp", "predict", *study(), *traits, "-o", WORK / "predictor.h5")
    with open_store(WORK / "predictor.h5") as store:
        found = store.table("accuracy")
    note = f"random traits: AUPR {found['aupr'].mean():.4f}, base rate {found['base_rate'].mean():.4f}"
    report.add(
        "predict, 20 traits of 58 to 278 leads x 10 splits",
        ours,
        note=f"{note}, AUROC {found['auroc'].mean():.3f}",
    )
    trained = [table("chr1.tsv.gz"), "--model", WORK / "predictor.h5", *traits[:2]]
    report.add(
        "power, chr1 panel, 100 studies", time_funtools("csp", "power", *trained, "--bfile", WORK / "eur1")
    )


if __name__ == "__main__":
    run_jobs("csp", {job.__name__: job for job in (roadmap, paper, assign, enrich, predict)})
