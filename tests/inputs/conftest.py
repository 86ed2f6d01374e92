"""A copy of the simulated example, with a small file of each text format that it lacks."""

import contextlib
import gzip
import math
import os
import re
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from funtools.io.plink import open_panel
from tests.conftest import run_funtools
from tests.inputs.cases import EPIGENOMES


def read(path):
    return [line.split("\t") for line in Path(path).read_text().splitlines()]


def write(path, rows):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))


def run(command, code=0):
    return run_funtools(*command.split(), code=code)


def result_of(command):
    """What a command prints, its figures, or every array in its `out.h5`."""
    printed = run(command)
    if command.startswith("report"):
        return [
            ["figures"],
            *([figure] for figure in re.findall(r"data:image/[^\"]+|<svg.*?</svg>", printed.out, re.S)),
        ]
    if "out.h5" not in command:
        return printed.rows
    found = []
    with h5py.File("out.h5") as file:
        file.visititems(lambda name, item: found.append((name, item[()])) if hasattr(item, "shape") else None)
    return [[name, values] for name, values in found if "provenance" not in name]


def write_signal():
    rng = np.random.default_rng(0)
    values = rng.exponential(2, (400, 3)).round(2) * rng.choice([1, 8], (400, 1))
    write("liver-DNase.bedGraph", [("chr1", 100 * i, 100 * i + 100, v) for i, v in enumerate(values[:, 0])])
    write("sheet.tsv", [("sample", "mark", "file"), ("liver", "DNase", "liver-DNase.bedGraph")])
    write("genome.sizes", [("chr1", 1500000), ("chr2", 1000010)])
    features = [(f"rs{i}", "liver", *row) for i, row in enumerate(values)]
    write("features.tsv", [("rs", "cat", "H3K4me1", "H3K27ac", "DNase"), *features])
    for tissue in ("liver", "heart", "blood"):
        run(f"score --samples tissues.tsv --tissue {tissue} --region chr1:1-5000 -o {tissue}.h5")
    sites = [("chr1", "100000", "round"), *(row[:3] for row in read("variants.vcf")[5::8])]
    write("sites.tsv", [("chrom", "pos", "id"), *sites])
    write("sites.bed", [(chrom, int(pos) - 1, pos, name) for chrom, pos, name in sites])
    write("placed.txt", [[f"{chrom}:{pos}:A:G"] for chrom, pos, _ in sites])
    Path("shift.chain").write_text(
        "".join(
            f"chain 9 {chrom} {size} + 0 {int(size) - 10} {chrom} {size} + 0 {size} {chrom[3:]}\n"
            f"500\t0\t10\n{int(size) - 510}\n\n"
            for chrom, size in read("genome.sizes")
        )
    )


def write_cohort():
    write("reads.bed", read("cohort/reads/P01_H3K27ac.bed")[::10])
    write("cellmarks.txt", [("P01", "H3K27ac", "reads.bed"), ("P02", "H3K27ac", "reads.bed")])
    write("reads.tsv", [("sample", "mark", "file"), *read("cellmarks.txt")])
    write("peaks.bed", read("enrich/hits.bed"))
    write("peaks.tsv", [("P01", "H3K27ac", "peaks.bed")])
    signal = read("study/counts/study_chr1_signal.txt")
    write("short_chr1_signal.txt", signal[:150])
    write("short_chr1_binary.txt", [*signal[:2], *([int(int(n) > 2) for n in row] for row in signal[2:150])])
    run("stack-hmm binarize study/counts -o calls.h5")
    run("stack-hmm correct short_chr1_signal.txt --covariates study/covariates.tsv -o counts.h5")
    run("stack-hmm train calls.h5 --states 4 -o hmm.h5")
    run("export hmm.h5 --format chromhmm -o chromhmm")
    shutil.copy("chromhmm/model_4.txt", ".")
    write(
        "short.bed",
        [row for row in run("stack-hmm segment calls.h5 --model hmm.h5").rows if int(row[2]) < 79000],
    )


def write_study():
    panel = open_panel("study/genotypes")
    calls = np.array(["0/0", "0|1", "1/1"])[panel.dosages(np.arange(980, 1020)).astype(int)]
    markers = [(m[0], m[3], m[1], m[5], m[4], ".", ".", ".", "GT") for m in read("study/genotypes.bim")]
    heading = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
    head = [["##fileformat=VCFv4.2"], ["##contig=<ID=chr1>"], ["##FORMAT=<ID=GT,Number=1,Type=String>"]]
    body = [[*marker, *row] for marker, row in zip(markers[980:], calls, strict=False)]
    write("genotypes.vcf", [*head, [*heading, *panel.samples], *body])
    run("stack-hmm gqtl --model hmm.h5 --bfile study/genotypes --max-p 0.001 -o gqtls.tsv")
    expression = [row for n, row in enumerate(read("study/expression.bed")) if n < 12 or "TF" in row[3]]
    write("expression.bed", expression)
    write("matrix.tsv", [("gene" if row[3] == "pid" else row[3], *row[6:]) for row in expression])
    write("by_person.tsv", zip(["person", *panel.samples], *read("matrix.tsv")[1:], strict=True))
    write("sideways.tsv", zip(*read("study/covariates.tsv"), strict=True))
    write("subjects.tsv", [("subject", "sex", "age"), *read("study/covariates.tsv")[1:]])
    write("status.fam", [(0, who, 0, 0, 0, 1 + (it == "case")) for who, it in read("study/status.tsv")[1:]])
    write("motifs.tsv", [("state", "motif", "fold", "fdr"), *((k, "TFA", 4.5, 1e-9) for k in range(1, 5))])
    run("stack-hmm associate --model hmm.h5 --matrix matrix.tsv -o associations.tsv")
    write("short.fa", read("study/genome.fa")[:1000])
    write("tfs.pfm", read("study/motifs.jaspar")[:5])
    counts = np.array([row[0].split()[2:-1] for row in read("tfs.pfm")[1:]], float)
    head = [["MEME version 4"], [], ["MOTIF SIM1 TFA"], ["letter-probability matrix: alength= 4 w= 12"]]
    write("tfs.meme", [*head, *(counts / 100).T])

    write("gwas.tsv", read("gwas/cholesterol.tsv")[:601])
    body = [
        (chrom, pos, name, a2, a1, ".", "PASS", ".", "ES:SE:LP:SS", f"{b}:{se}:{-math.log10(float(p))}:{n}")
        for name, chrom, pos, a1, a2, _, b, se, p, n in read("gwas.tsv")[1:]
    ]
    write("gwas.vcf", [["##fileformat=VCFv4.2"], [*heading, "cholesterol"], *body])


def write_ld():
    markers = read("gwas/panel.bim")[:600]
    write("small.bim", markers)
    shutil.copy("gwas/panel.fam", "small.fam")
    Path("small.bed").write_bytes(Path("gwas/panel.bed").read_bytes()[: 3 + 50 * len(markers)])
    write("snps.txt", [[marker[1]] for marker in markers[::2]])
    write("keep.txt", [line.split()[:2] for line in Path("small.fam").read_text().splitlines()[::2]])
    write("thin.annot", [[int(n % 7 == 3)] for n in range(len(markers))])
    rows = [(m[0], m[3], m[1], m[2], 1, int(n % 7 == 3)) for n, m in enumerate(markers)]
    write("small.annot", [("CHR", "BP", "SNP", "CM", "base", "liver"), *rows])
    rows = [(m[0], m[1], m[4], m[5], 0.01 + n % 40 / 100, 400) for n, m in enumerate(markers)]
    write("small.frq", [("CHR", "SNP", "A1", "A2", "MAF", "NCHROBS"), *rows])
    run("ldsc-weight ld --bfile small --annot small.annot -o ld.h5")
    run("export ld.h5 --format ldsc -o exported")
    Path("ldsc").mkdir()
    scores = gzip.decompress(Path("exported/ld.1.l2.ldscore.gz").read_bytes())
    Path("ldsc/liver.l2.ldscore").write_bytes(scores)
    shutil.copy("small.annot", "ldsc/liver.annot")
    write("ldsc/liver.l2.M_5_50", [(525, 75)])
    table = read("ldsc/liver.l2.ldscore")
    for name, column, count in (("weights", 3, 525), ("alone", 4, 75)):
        write(f"ldsc/{name}.l2.ldscore", [(*row[:3], row[column]) for row in table])
        write(f"ldsc/{name}.l2.M_5_50", [[count]])
    write("tissues.ldcts", [("liver", "ldsc/alone"), ("again", "ldsc/alone")])
    pairs = [
        (trait, tissue) for trait in ("pulse", "mass", "height") for tissue in ("liver", "heart", "blood")
    ]
    write("z.tsv", [("trait", "annotation", "z"), *((*pair, n * n % 7 / 2) for n, pair in enumerate(pairs))])


def write_states():
    columns = []
    for name in EPIGENOMES:
        segments = [row for row in read(f"csp/states/{name}.bed") if row[0] == "chr1"]
        write(f"segments/{name}.bed", segments)
        widths = [(int(end) - int(start)) // 200 for _, start, end, _ in segments]
        columns.append(np.repeat([row[3].partition("_")[0] for row in segments], widths))
        write(f"bylines/{name}.txt", [(name, "chr1"), ["MaxState E"], *columns[-1][:, None]])
    states = np.transpose(columns)
    starts = np.flatnonzero(np.append(True, (states[1:] != states[:-1]).any(axis=1)))
    ends = np.append(starts[1:], len(states))
    write("epilogos.txt", [("chr1", 200 * a, 200 * b, *states[a]) for a, b in zip(starts, ends, strict=True)])
    write("states.tsv", [("chrom", "start", "end", *EPIGENOMES), *read("epilogos.txt")])
    write("names.txt", [[name] for name in EPIGENOMES])
    write("clusters.tsv", [("epigenome", "cluster"), *((name, name[:-1]) for name in EPIGENOMES)])
    run("csp fit csp/states -o csp.h5")
    run("csp predict csp/states --model csp.h5 --variants csp/catalog.tsv --bfile gwas/panel -o predictor.h5")


def write_genes():
    genes = read("enrich/tss.tsv")[1:]
    write("genes.bed", [(chrom, int(tss) - 1, tss, name, 0, strand) for name, chrom, tss, strand in genes])
    write(
        "genes.gtf",
        [
            (
                chrom,
                "simulated",
                "gene",
                tss,
                tss,
                ".",
                strand,
                ".",
                f'gene_id "G{name}"; gene_name "{name}";',
            )
            for name, chrom, tss, strand in genes
        ],
    )


@pytest.fixture(scope="session")
def built(example, tmp_path_factory):
    folder = shutil.copytree(example, tmp_path_factory.mktemp("inputs") / "example")
    with contextlib.chdir(folder):
        for part in (write_signal, write_cohort, write_study, write_ld, write_states, write_genes):
            part()
    return folder


@pytest.fixture
def inside(built, monkeypatch):
    monkeypatch.chdir(built)


@contextlib.contextmanager
def holding(path, content):
    """The file has this content for the length of the block."""
    clean = Path(path).read_bytes()
    Path(path).write_bytes(content if isinstance(content, bytes) else content.encode())
    try:
        yield
    finally:
        Path(path).write_bytes(clean)
        with contextlib.suppress(FileNotFoundError):
            os.remove("out.h5")
