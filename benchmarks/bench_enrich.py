"""`enrich` beside ChromHMM, bedtools, MOODS and scikit-learn. Name jobs to run only those: overlap motif ...

Whole-genome inputs are real chr21-22 data laid end to end, or simulated. MOODS_PYTHON names a Python that has
MOODS-python, if this one does not.
"""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from itertools import combinations

import numpy as np

from benchmarks.harness import DATA, cached, run_jobs, time_funtools, time_process, work_directory
from funtools.genome import is_autosome, known_builds
from funtools.io.motifs import read_motifs
from funtools.io.segments import read_segmentation
from funtools.io.store import create_store
from funtools.io.tsv import repeated, write_tsv

WORK = work_directory("enrich")
HG19 = known_builds()["hg19"]
AUTOSOMES = {chrom: length for chrom, length in HG19.lengths.items() if is_autosome(chrom)}
NAMES = np.array(list(AUTOSOMES), bytes)
ACTIVE = sorted((DATA / "states/active").glob("*.bed.gz"))
ANNOTATIONS = DATA / "annotations"
MOODS_PYTHON = os.environ.get("MOODS_PYTHON", sys.executable)
TISSUES, VARIANTS, EQTL_TISSUES, PAIRS, MOTIFS, MEGABASES = 127, 9_000_000, 49, 10_000_000, 600, 100
AVX2 = {"FUNTOOLS_SIMD": "avx2"}

_MOODS = """
import sys
import MOODS.scan, MOODS.tools
background, matrices = [0.295, 0.205, 0.205, 0.295], []
for record in open(sys.argv[1]).read().split(">")[1:]:
    counts = [[float(value) for value in line.split()] for line in record.splitlines()[1:]]
    matrices.append(MOODS.tools.log_odds(counts, background, 0.01))
thresholds = [MOODS.tools.threshold_from_p(matrix, background, 4**-8) for matrix in matrices]
scanner = MOODS.scan.Scanner(7)
matrices += [MOODS.tools.reverse_complement(matrix) for matrix in matrices]
scanner.set_motifs(matrices, background, thresholds * 2)
for record in open(sys.argv[2]).read().split(">")[1:]:
    print(sum(map(len, scanner.scan(record.partition("\\n")[2].replace("\\n", "")))))
"""
_SKLEARN = """
import sys
import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score
table = np.genfromtxt(sys.argv[1], skip_header=1)[:, 2:]
rng = np.random.default_rng(0)
for column in table.T[1:]:
    labels, scores = table[~np.isnan(column), 0], column[~np.isnan(column)]
    for rows in rng.integers(0, len(labels), (1000, len(labels))):
        roc_auc_score(labels[rows], scores[rows]), average_precision_score(labels[rows], scores[rows])
"""


def ours(*arguments, **options):
    return time_funtools("enrich", *arguments, "-q", **options)


def available(found, name, how):
    if not found:
        print(f"skipped {name}: {how}", file=sys.stderr)
    return found


def tiled(source, lengths):
    """Writes the segments of `source`, over and over, along chromosomes of these lengths."""

    def make(path):
        real, parts = read_segmentation(source), []
        widths = (real.ends - real.starts).clip(200, 200_000) // 200 * 200
        labels = np.array([f"E{number + 1}" for number in range(len(real.labels))], bytes)
        for chrom, length in lengths.items():
            rows = np.resize(
                np.roll(np.arange(len(widths)), length), len(widths) * (length // widths.sum() + 1)
            )
            ends = np.cumsum(widths[rows])
            rows, ends = rows[ends <= length], ends[ends <= length]
            parts.append([repeated(chrom, len(rows)), ends - widths[rows], ends, labels[real.states[rows]]])
        write_tsv(
            path, dict(zip("abcd", map(np.concatenate, zip(*parts, strict=True)), strict=True)), header=False
        )

    return make


def random_places(count, rng):
    """Chromosome numbers and positions, sorted."""
    edges = np.cumsum([0, *AUTOSOMES.values()])
    places = np.sort(rng.integers(0, edges[-1], count))
    codes = edges.searchsorted(places, "right") - 1
    return codes, places - edges[codes] + 1


def make_annotations(folder):
    """17 sets of active regions, CpG islands, TSSs, and six windows around the TSSs."""
    folder.mkdir(exist_ok=True)
    for path in [*ACTIVE, *ANNOTATIONS.glob("*.bed.gz")]:
        shutil.copyfile(path, folder / path.name)
    rows = np.loadtxt(ANNOTATIONS / "RefSeqTSS.hg19.bed.gz", str)
    rows = rows[np.isin(rows[:, 0], list(AUTOSOMES))]
    for reach in (100, 250, 500, 1000, 2000, 5000):
        tss = rows[:, 1].astype(int)
        table = {"chrom": rows[:, 0], "start": (tss - reach).clip(min=0), "end": tss + reach}
        write_tsv(folder / f"TSS{reach}.bed.gz", table, header=False)


def job_overlap(report):
    annotations = cached(WORK / "annotations", make_annotations)
    has_peer = available(shutil.which("ChromHMM"), "ChromHMM", "apt install chromhmm")
    sources = {
        25: next((DATA / "states/roadmap_25state").glob("E032*")),
        50: DATA / "stacked/lcl75/cell1_50_segments.bed",
    }
    for states, source in sources.items():
        segments = cached(WORK / f"segments{states}.bed", tiled(source, AUTOSOMES))
        peer = has_peer and time_process(
            *("ChromHMM", "OverlapEnrichment", "-noimage", segments, annotations, WORK / "chromhmm"),
            env={"JAVA_TOOL_OPTIONS": "-Xmx8g"},
        )
        count = len(read_segmentation(segments).starts)
        job = f"overlap, {states} states in {count:,} segments, 25 annotations"
        report.add(
            job,
            ours("overlap", segments, annotations, repeat=3),
            "ChromHMM",
            peer,
            "the peer gives folds only",
        )


def job_jaccard(report):
    peer = None
    if available(shutil.which("bedtools"), "bedtools", "apt install bedtools"):
        pairs = [f"bedtools jaccard -a '{a}' -b '{b}'" for a, b in combinations(ACTIVE, 2)]
        peer = time_process("sh", "-ec", "\n".join(pairs))
    report.add("jaccard, 17 BED files", ours("jaccard", *ACTIVE, repeat=5), "bedtools, 136 pairs", peer)


def make_scores(path):
    """Posteriors are never exactly 0, so they hardly compress. About 2% are functional."""
    rng = np.random.default_rng(0)
    codes, positions = random_places(VARIANTS, rng)
    names = [f"T{number:03}" for number in range(TISSUES)]
    shared = rng.standard_normal(VARIANTS, np.float32) * 4 - 10
    with create_store(path, "variant-scores") as store:
        store.write_genome(HG19)
        store.write_table("tracks", {"name": names, "tissue": names, "part": ["score"] * TISSUES})
        store.write_table("scores", {"chrom": NAMES[codes], "pos": positions, "id": repeated(".", VARIANTS)})
        for name in names:
            store.add_column(
                "scores", name, 1 / (1 + np.exp(5 - shared - 10 * rng.random(VARIANTS, np.float32)))
            )


def job_variants(report):
    scores = cached(WORK / "scores.h5", make_scores)
    job = f"jaccard, {TISSUES} tissues x {VARIANTS:,} variants"
    report.add(job, ours("jaccard", scores), note="simulated")
    report.add(job + ", AVX2", ours("jaccard", scores, env=AVX2), note="simulated")


def make_pairs(folder):
    """In the layout of GTEx's significant pairs: runs of 25 neighbouring variants for each gene."""
    folder.mkdir(exist_ok=True)
    codes, positions = random_places(VARIANTS, np.random.default_rng(0))
    rng, count = np.random.default_rng(1), PAIRS // EQTL_TISSUES // 25 + 1
    for tissue in range(EQTL_TISSUES):
        genes = np.sort(rng.choice(VARIANTS // 75, count, replace=False)).repeat(25)
        rows = genes * 75 + np.tile(np.arange(25), count)
        ids = np.char.add(
            np.char.add(np.char.add(NAMES[codes[rows]], b"_"), positions[rows].astype("S9")), b"_A_G_b37"
        )
        table = {"variant_id": ids, "gene_id": np.char.add(b"ENSG00000", (genes + 100_000).astype("S6"))}
        table |= {
            name: rng.integers(0, 999, len(rows)) for name in ("tss_distance", "ma_samples", "ma_count")
        }
        reals = (
            "maf",
            "pval_nominal",
            "slope",
            "slope_se",
            "pval_nominal_threshold",
            "min_pval_nominal",
            "pval_beta",
        )
        table |= {name: rng.random(len(rows)) * 1e-4 for name in reals}
        write_tsv(folder / f"G{tissue:02}.v7.signif_variant_gene_pairs.txt.gz", table)


def job_eqtl(report):
    inputs = (
        "--scores",
        cached(WORK / "scores.h5", make_scores),
        "--eqtls",
        cached(WORK / "pairs", make_pairs),
    )
    job = f"eqtl, {TISSUES} x {EQTL_TISSUES} tissues, {PAIRS:,} pairs"
    report.add(job, ours("eqtl", *inputs), note="simulated")
    report.add(job + ", --all-pairs", ours("eqtl", *inputs, "--all-pairs"), note="simulated")
    leads = "--scores", DATA / "states/active", "--eqtls", DATA / "eqtl/gtex_v8_leads_hg19"
    report.add("eqtl, 17 BED files x GTEx's lead eQTLs", ours("eqtl", *leads, repeat=3))


def make_motifs(path):
    """JASPAR's first motifs of nine or more positions; shorter ones seldom have any match at 4^-8."""
    motifs = read_motifs(ANNOTATIONS / "JASPAR2020_CORE_vertebrates_redundant.jaspar.gz")
    with open(path, "w") as out:
        for motif in [motif for motif in motifs if len(motif.frequencies) >= 9][:MOTIFS]:
            np.savetxt(out, motif.frequencies.T, "%.5f", header=motif.name, comments=">")


def make_fasta(path):
    rng = np.random.default_rng(0)
    letters = np.frombuffer(b"A" * 59 + b"C" * 41 + b"G" * 41 + b"T" * 59, np.uint8)
    with open(path, "wb") as out:
        for number in range(1, 11):
            lines = letters[rng.integers(0, 200, (MEGABASES * 2000, 51), np.uint8)]
            lines[:, -1] = ord("\n")
            out.write(b">chr%d\n" % number + lines.tobytes())


def job_motif(report):
    lengths = {f"chr{number}": MEGABASES * 100_000 for number in range(1, 11)}
    segments = cached(
        WORK / "segments100Mb.bed", tiled(DATA / "stacked/lcl75/cell1_50_segments.bed", lengths)
    )
    motifs, fasta = cached(WORK / "motifs.pfm", make_motifs), cached(WORK / "genome.fa", make_fasta)
    has_peer = not subprocess.run([MOODS_PYTHON, "-c", "import MOODS.scan"], capture_output=True).returncode
    peer = None
    if available(
        has_peer, "MOODS", "pip install MOODS-python, and set MOODS_PYTHON if that is in another venv"
    ):
        peer = time_process(MOODS_PYTHON, "-c", _MOODS, motifs, fasta)
    job, inputs = (
        f"motif, {MOTIFS} motifs x {MEGABASES} Mb",
        (segments, "--motifs", motifs, "--genome", fasta),
    )
    remark = "simulated; the peer scans no controls, on its one thread"
    report.add(job + ", 10 controls each", ours("motif", *inputs), "MOODS", peer, remark)
    report.add(job + ", 10 controls each, AVX2", ours("motif", *inputs, env=AVX2), "MOODS", peer, remark)
    report.add(
        job + ", 1 control each, 1 thread",
        ours("motif", *inputs, "--controls", 1, "--threads", 1),
        "MOODS",
        peer,
        remark,
    )


def job_auc(report):
    table, peer = DATA / "mpra/E116.tsv.gz", None
    if available(find_spec("sklearn"), "scikit-learn", "pip install scikit-learn"):
        peer = time_process(sys.executable, "-c", _SKLEARN, table)
    report.add(
        "auc, 6 MPRA scores, 1,000 resamples",
        ours("auc", table, "--label", "label", repeat=3),
        "scikit-learn",
        peer,
    )


def job_genes(report):
    inputs = (
        "--genes",
        ANNOTATIONS / "GREATv4.genes.hg19.tsv.gz",
        "--gene-sets",
        ANNOTATIONS / "ReactomePathways.gmt.gz",
    )
    report.add("genes, one tissue's active regions x Reactome", ours("genes", ACTIVE[1], *inputs, repeat=3))


JOBS = {
    "overlap": job_overlap,
    "jaccard": job_jaccard,
    "variants": job_variants,
    "eqtl": job_eqtl,
    "motif": job_motif,
    "auc": job_auc,
    "genes": job_genes,
}


if __name__ == "__main__":
    run_jobs("enrich", JOBS)
