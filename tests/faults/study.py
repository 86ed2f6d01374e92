"""A directory of small simulated inputs in every format, and the commands that read each."""

import gzip
import shlex
import shutil
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pyBigWig
import pysam
import typer.testing

from tests.conftest import APP, ROOT, Run

RELEASED = ROOT / "tests/fixtures/0.1.0"
STATES = "states.tsv"
_MATRIX = "--model study.h5 --matrix demo/study/expression.bed"

VIEWERS = ["info --json", "report -o out.html"]
# The commands that compute from each kind.
CONSUMERS = {
    "features": [
        "score features.h5 --model funlda-model.h5",
        "train features.h5 --classes 2 --positions 200 -o out.h5",
    ],
    "funlda-model": [
        "score table.tsv --model funlda-model.h5",
        "score features.h5 --model funlda-model.h5 --tissue liver",
    ],
    "scores": [
        "enrich jaccard scores.h5",
        "export scores.h5 --track liver",
        "enrich jaccard scores.h5 --variants few.vcf",
    ],
    "variant-scores": ["enrich jaccard variant-scores.h5"],
    "counts": ["stack-hmm binarize counts.h5 -o out.h5", "export counts.h5 --format chromhmm -o out"],
    "calls": [
        "stack-hmm segment calls.h5 --model hmm.h5",
        "stack-hmm train calls.h5 --states 2 --max-iter 2 -o out.h5",
        "export calls.h5 --format chromhmm -o out",
    ],
    "hmm": ["stack-hmm segment calls.h5 --model hmm.h5", "export hmm.h5 --format chromhmm -o out"],
    "segmentation": [
        "enrich overlap segmentation.h5 regions.bed",
        "export segmentation.h5 --format chromhmm -o out",
        "export segmentation.h5 --format hub --genome sim -o out",
    ],
    "posteriors": ["export posteriors.h5 --format chromhmm -o out"],
    "ld-scores": ["ldsc-weight h2 sumstats.h5 --ld ld-scores.h5", "export ld-scores.h5 --format ldsc -o out"],
    "sumstats": [
        "ldsc-weight tissues sumstats.h5 --ld ld-scores.h5",
        "export sumstats.h5 --format ldsc -o out",
    ],
    "heritability": ["ldsc-weight correlate heritability.h5 --jaccard jaccard.h5"],
    "jaccard": ["ldsc-weight correlate heritability.h5 --jaccard jaccard.h5"],
    "csp": [f"csp assign {STATES} --model csp.h5 --variants few.vcf", f"csp assign {STATES} --model csp.h5"],
    "csp-predictor": [f"csp predict {STATES} --model csp-predictor.h5 --variants few.vcf"],
    "gqtl": [
        "stack-hmm gqtl --model study.h5 --bfile demo/study/genotypes --replicate gqtl.h5 --permutations 10"
    ],
    "association": [f"stack-hmm associate {_MATRIX} --versus association.h5"],
    "motif-enrichment": [f"stack-hmm associate {_MATRIX} --motifs motif-enrichment.h5"],
}
for _kind in ("features", "scores", "variant-scores", "hmm"):
    CONSUMERS[_kind].append(f"merge {_kind}.h5 -o out.h5")
CONSUMERS["ld-scores"].append("merge ld-scores.h5 --chromosomes 2 -o out.h5")

_GENES = "enrich genes regions.bed --gene-sets sets.gmt --genes"
_MOTIFS = "enrich motif segments.bed --genome genome.fa --controls 1 --motifs"
_COUNT = "stack-hmm count --genome chrom.sizes --bin-size 1000 -o out.h5 --samples"
_PANEL = "ldsc-weight ld --bfile panel --window 10kb"
_GQTL = "stack-hmm gqtl --model study.h5 --permutations 0 --pcs 0"
_H2 = "ldsc-weight h2 gwas.sumstats --ld ld. --weights ld. --chromosomes 2"

# Every other format, and a command that reads it.
READERS = {
    **{name: f"valley DNase={name}" for name in ("a.bw", "b.bw", "a.bedGraph", "a.bedGraph.gz")},
    "tracks.tsv": "valley --samples tracks.tsv -o out.h5",
    "table.tsv": "score table.tsv --model funlda-model.h5",
    "table.csv": "score table.csv --model funlda-model.h5",
    **{
        name: f"score features.h5 --model funlda-model.h5 --variants {name}"
        for name in ("few.vcf", "ids.txt")
    },
    "lift.chain": "score features.h5 --model funlda-model.h5 --variants few.vcf --chain lift.chain",
    "regions.bed": "enrich overlap segments.bed regions.bed",
    "segments.bed": "enrich overlap segments.bed regions.bed",
    "assay.tsv": "enrich auc assay.tsv --label label --score good --scores regions.bed --bootstrap 0",
    "liver.egenes.txt": "enrich eqtl --scores scores.h5 --eqtls liver.egenes.txt --eqtls heart.egenes.txt",
    **{name: f"{_GENES} {name}" for name in ("tss.tsv", "genes.gtf")},
    "sets.gmt": f"{_GENES} tss.tsv",
    **{name: f"{_MOTIFS} {name}" for name in ("tfs.pfm", "tfs.meme")},
    "genome.fa": f"{_MOTIFS} tfs.pfm",
    **dict.fromkeys(("chrom.sizes", "reads.bed", "reads.tsv"), f"{_COUNT} reads.tsv"),
    "reads.bam": f"{_COUNT} bam.tsv",
    "c_chr1_signal.txt": "stack-hmm binarize c_chr1_signal.txt -o out.h5",
    **dict.fromkeys(
        ("c_chr1_binary.txt", "model_2.txt"), "stack-hmm segment c_chr1_binary.txt --model model_2.txt"
    ),
    **dict.fromkeys(("panel.bed", "panel.bim", "panel.fam"), _PANEL),
    "snps.txt": f"{_PANEL} --snps snps.txt",
    "panel.annot": f"{_PANEL} --annot panel.annot",
    "people.vcf": f"{_GQTL} --vcf people.vcf",
    "covariates.tsv": f"{_GQTL} --vcf people.vcf --covariates covariates.tsv",
    "status.tsv": "stack-hmm associate --model study.h5 --status status.tsv --permutations 10",
    "expression.bed": "stack-hmm associate --model study.h5 --matrix expression.bed",
    "gwas.tsv": "ldsc-weight munge gwas.tsv",
    **dict.fromkeys(("gwas.sumstats", "ld.2.l2.ldscore", "ld.2.l2.M_5_50"), _H2),
    **dict.fromkeys(("z.tsv", "jaccard.txt"), "ldsc-weight correlate z.tsv --jaccard jaccard.txt"),
    STATES: f"csp assign {STATES} --model csp.h5",
    "epigenomes/a.bed": "csp fit epigenomes --patterns 2 --clusters 1 -o out.h5",
    "credible.tsv": f"csp prioritize {STATES} --model csp-predictor.h5 --trait platelets "
    "--credible-set credible.tsv",
}


@cache
def _program():
    return typer.main.get_command(APP)


def run(line):
    """Run a command in this process, more quickly than the `funtools` fixture, whatever its exit status."""
    with typer.testing.CliRunner().isolation() as (out, err, _):
        try:
            _program().main(shlex.split(line), "funtools")
        except SystemExit as end:
            sys.stderr.flush()
            return Run(end.code, out.getvalue().decode(errors="replace"), err.getvalue().decode())


def succeed(line):
    result = run(line)
    assert result.code == 0, result.err
    return result


def write_study(example):
    """Fill the working directory."""
    Path("demo").symlink_to(example)
    for fixture in RELEASED.iterdir():
        shutil.copy(fixture, ".")
    succeed("stack-hmm binarize demo/study/counts -o study-calls.h5")
    succeed("stack-hmm train study-calls.h5 --states 4 -o study.h5")
    rng = np.random.default_rng(0)
    for name, text in (_excerpts() | _tables(rng) | _ldsc_files()).items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    Path("a.bedGraph.gz").write_bytes(gzip.compress(Path("a.bedGraph").read_bytes(), mtime=0))
    Path("panel.bed").write_bytes(
        b"\x6c\x1b\x01" + rng.choice([0xE8, 0x2F, 0x8B], 12 * 3).astype(np.uint8).tobytes()
    )
    _write_bigwigs(rng)
    _write_bam(rng)


def _lines(*rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def _excerpts():
    heads = {
        "variants.vcf": ("few.vcf", 14),
        "enrich/segments.bed": ("segments.bed", 6),
        "enrich/active/liver.bed": ("regions.bed", 4),
        "enrich/assay.tsv": ("assay.tsv", 12),
        "enrich/eqtls/liver.egenes.txt": ("liver.egenes.txt", 8),
        "enrich/eqtls/heart.egenes.txt": ("heart.egenes.txt", 8),
        "enrich/tss.tsv": ("tss.tsv", 12),
        "enrich/sets.gmt": ("sets.gmt", 3),
        "enrich/tfs.pfm": ("tfs.pfm", 5),
        "genome.fa": ("genome.fa", 1000),
        "cohort/chrom.sizes": ("chrom.sizes", 3),
        "cohort/reads/P01_H3K4me1.bed": ("reads.bed", 12),
        "gwas/pulse.tsv": ("gwas.tsv", 20),
        "gwas/panel.bim": ("panel.bim", 12),
        "gwas/panel.fam": ("panel.fam", 10),
        "gwas/jaccard.txt": ("jaccard.txt", 4),
        "csp/credible.tsv": ("credible.tsv", 6),
        "csp/states/liver1.bed": ("epigenomes/a.bed", 8),
        "csp/states/heart1.bed": ("epigenomes/b.bed", 8),
        "study/covariates.tsv": ("covariates.tsv", 99),
        "study/status.tsv": ("status.tsv", 99),
        "study/expression.bed": ("expression.bed", 3),
    }
    return {
        name: "".join(Path("demo", source).read_text().splitlines(True)[:count])
        for source, (name, count) in heads.items()
    }


def _tables(rng):
    epigenomes = [f"{tissue}{number}" for tissue in ("blood", "heart", "liver") for number in range(1, 9)]
    labels = succeed("export csp.h5 --table states").table["state"]
    people = [f"S{number:02}" for number in range(1, 73)]
    features = _lines(
        ["rs", "cat", "DNase", "H3K4me3"], *([f"rs{i}", "liver", i * i % 17 / 4, i % 5] for i in range(9))
    )
    gene = 'gene_id "G{0}"; gene_type "protein_coding"; gene_name "GENE{0}";'
    return {
        "a.bedGraph": _lines(*(["chr1", 40 * i, 40 * i + 30, i % 7 / 2] for i in range(12))),
        "tracks.tsv": _lines(
            ["sample", "mark", "file"], ["gut", "DNase", "a.bw"], ["gut", "H3K4me3", "a.bedGraph"]
        ),
        "reads.tsv": _lines(["A", "H3K4me1", "reads.bed"], ["B", "H3K4me1", "reads.bed", "reads.bed"]),
        "bam.tsv": _lines(["A", "H3K4me1", "reads.bam"]),
        "table.tsv": features,
        "table.csv": features.replace("\t", ";").replace(".", ",").replace("liver", '"liver"'),
        "ids.txt": "variant_id\nchr1:4026:A:G\n1_17490_C_T\nchrX:5\n",
        "snps.txt": _lines(["SNP", "A1", "A2"], *([f"snp{i}", "A", "G"] for i in range(2, 8))),
        "lift.chain": "chain 9 chr1 1500000 + 0 50000 chr1 1500000 + 10 50020 1\n20000 100 110\n29900\n\n",
        "genes.gtf": _lines(
            *(
                ["chr1", ".", "gene", 7000 * i, 7000 * i + 900, ".", "+-"[i % 2], ".", gene.format(i)]
                for i in range(1, 9)
            )
        ),
        "tfs.meme": "MEME version 4\n\nMOTIF M1 TFA\nletter-probability matrix: alength= 4 w= 8\n"
        + "0.7 0.1 0.1 0.1\n0 0.9 0.1 0\n" * 4,
        "c_chr1_signal.txt": _lines(["c", "chr1"], "ab", *rng.poisson(2, (12, 2)) ** 2),
        "c_chr1_binary.txt": _lines(["c", "chr1"], "ab", *rng.integers(3, size=(12, 2))),
        "model_2.txt": _lines(
            [2, 2, "E", -9.5, 3],
            *(["probinit", state, 0.5] for state in (1, 2)),
            *(["transitionprobs", a, b, 0.9 if a == b else 0.1] for a in (1, 2) for b in (1, 2)),
            *(
                ["emissionprobs", state, mark, "ab"[mark], call, 0.8 if call == state - 1 else 0.2]
                for state in (1, 2)
                for mark in (0, 1)
                for call in (0, 1)
            ),
        ),
        "panel.annot": _lines(["SNP", "base", "coding"], *([f"snp{i}", 1, i % 2] for i in range(1, 13))),
        "people.vcf": _lines(
            ["##fileformat=VCFv4.2"],
            ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *people],
            *(
                ["chr1", 100 * i + 1, f"v{i}", "A", alt, ".", ".", ".", "GT", *rng.choice(calls, len(people))]
                for i, (alt, calls) in enumerate(
                    [("G", ["0|0", "0|1", "1|1"]), ("G,T", ["0/2", "1/1:9", "0"])]
                )
            ),
        ),
        "z.tsv": _lines(
            ["trait", "annotation", "z"],
            *([trait, tissue, rng.normal()] for trait in "ab" for tissue in ("liver", "heart", "blood")),
        ),
        STATES: _lines(
            ["chrom", "start", "end", *epigenomes],
            *(["chr1", 10_000 * i, 10_000 * (i + 1), *rng.choice(labels, len(epigenomes))] for i in range(6)),
        ),
    }


def _ldsc_files():
    rows = succeed("ldsc-weight ld --bfile demo/gwas/panel --chromosomes 2").out.splitlines(True)[:301]
    scores = [row.split() for row in rows[1:]]
    return {
        "ld.2.l2.ldscore": "".join(rows),
        "ld.2.l2.M_5_50": "300\n",
        "gwas.sumstats": _lines(
            ["SNP", "A1", "A2", "Z", "N"], *([row[1], "A", "G", float(row[3]) ** 0.5, 1000] for row in scores)
        ),
    }


def _write_bigwigs(rng):
    """Between them, the three layouts of a section."""
    values = rng.gamma(2, 1, 40).round(1).tolist()
    with pyBigWig.open("a.bw", "w") as file:
        file.addHeader([("chr1", 3000), ("chr2", 2000)], maxZooms=0)
        file.addEntries("chr1", 0, values=values, span=25, step=25)
        file.addEntries("chr1", list(range(1200, 2800, 40)), values=values, span=30)
        file.addEntries(
            ["chr2"] * 40, list(range(0, 1600, 40)), ends=list(range(33, 1633, 40)), values=values
        )
    with pyBigWig.open("b.bw", "w") as file:
        file.addHeader([("chr1", 9_000_000)], maxZooms=0)
        for start in range(0, 9_000_000, 2_000_000):
            file.addEntries("chr1", start, values=values[:9], span=20, step=20)


def _write_bam(rng):
    header = {"SQ": [{"SN": "chr1", "LN": int(Path("chrom.sizes").read_text().split()[1])}]}
    with pysam.AlignmentFile("reads.bam", "wb", header=header) as file:
        for number, flag in enumerate([0, 16, 99, 147, 83, 4, 1024, 256]):
            read = pysam.AlignedSegment()
            read.query_name, read.flag, read.reference_id = f"r{number}", flag, 0
            read.reference_start, read.cigarstring, read.template_length = (
                int(rng.integers(9000)),
                "5S20M3D9M",
                200,
            )
            file.write(read)
