"""Every text input of every command, on the simulated example. `conftest.py` makes the files it lacks."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Case:
    """`{}` in the command stands for the file; without it, a prefix or a sheet names the file."""

    file: str
    shape: str
    """`headed` or `bare` for a table, and `lines` for a format that only programs write."""
    command: str
    number: int | None = None
    """A column that must hold numbers."""
    chrom: int | None = None
    ordered: bool = False
    """The order of the rows has a meaning."""
    brief: bool = False
    """The command is slow, or other cases try its reader in full: a few forms will do."""

    def __str__(self):
        words = self.command.split()
        before = words[words.index("{}") - 1] if "{}" in words else ""
        name = "-".join(word for word in words[:2] if word.replace("-", "").isalnum() and word[0] != "-")
        return f"{name}{before * before.startswith('--')}:{self.file}"


def headed(file, command, **facts):
    return Case(file, "headed", command, **facts)


def bare(file, command, **facts):
    return Case(file, "bare", command, **facts)


def bed(file, command, **facts):
    return bare(file, command, **{"number": 1, "chrom": 0} | facts)


def lines(file, command):
    return Case(file, "lines", command, ordered=True)


EPIGENOMES = [f"{tissue}{number}" for tissue in ("liver", "heart", "blood") for number in range(1, 9)]
SCORE = "score tracks/liver-DNase.bw"
ASSOCIATE = "stack-hmm associate --model hmm.h5"
MATRIX = f"{ASSOCIATE} --matrix matrix.tsv"
GQTL = "stack-hmm gqtl --model hmm.h5 --max-p 0.001 --permutations 0"
COUNT = "stack-hmm count -o out.h5"
LD = "ldsc-weight ld --bfile small -o out.h5"
H2 = "ldsc-weight h2 gwas.tsv --ld ldsc/liver --weights ldsc/weights --frq small.frq"
TISSUES = "ldsc-weight tissues gwas.tsv --baseline ldsc/weights --weights ldsc/weights --no-enrichment"
ASSIGN = "csp assign --model csp.h5"
ENRICH = "csp enrich states.tsv --model csp.h5 --permutations 20"
PRIORITIZE = "csp prioritize states.tsv --model predictor.h5 --trait cholesterol"
OVERLAP = "enrich overlap enrich/segments.bed"
GENES = "enrich genes --gene-sets enrich/sets.gmt"
NEAR = f"{GENES} enrich/hits.bed --genes enrich/tss.tsv"
MOTIF = "enrich motif short.bed --controls 2"
OTHER_BYLINES = " ".join(f"bylines/{name}.txt" for name in EPIGENOMES[1:])
AUC = "enrich auc --label label --bootstrap 0"

_CASES = [
    headed("sheet.tsv", "score --samples {} --variants sites.tsv"),
    headed("sheet.tsv", "valley --samples {} --genome genome.sizes"),
    bed("liver-DNase.bedGraph", "score {} --tissue liver"),
    bed("liver-DNase.bedGraph", "valley H3K27ac={} --tissue liver"),
    bare("genome.sizes", "valley liver-DNase.bedGraph --genome {} -o out.h5", number=1, chrom=0),
    headed("features.tsv", "score {}", number=2),
    headed("features.tsv", "train {} --classes 2 -o out.h5", number=2, ordered=True),
    lines("variants.vcf", SCORE + " --variants {}"),
    headed("sites.tsv", SCORE + " --variants {}", number=1, chrom=0),
    bed("sites.bed", SCORE + " --variants {}"),
    bare("placed.txt", SCORE + " --variants {}"),
    bare("small.bim", SCORE + " --variants {}", number=3, chrom=0),
    lines("shift.chain", SCORE + " --variants sites.tsv --chain {}"),
    headed("reads.tsv", COUNT + " --samples {} --genome cohort/chrom.sizes"),
    bare("cellmarks.txt", COUNT + " --samples {} --genome cohort/chrom.sizes"),
    bare("cohort/chrom.sizes", COUNT + " --samples reads.tsv --genome {}", number=1, chrom=0),
    bed("reads.bed", COUNT + " --samples reads.tsv --genome cohort/chrom.sizes"),
    bed("peaks.bed", "stack-hmm binarize --samples peaks.tsv --peaks --genome genome.sizes -o out.h5"),
    lines("short_chr1_signal.txt", "stack-hmm binarize {} -o out.h5"),
    headed("study/covariates.tsv", "stack-hmm correct counts.h5 --covariates {} -o out.h5", number=2),
    lines("short_chr1_binary.txt", "stack-hmm segment {} --model hmm.h5"),
    lines("short_chr1_binary.txt", "stack-hmm subset {} --model hmm.h5 --marks H3K27ac"),
    lines("short_chr1_binary.txt", "stack-hmm train {} --states 2 -o out.h5"),
    lines("model_4.txt", "stack-hmm segment short_chr1_binary.txt --model {}"),
    lines("model_4.txt", "stack-hmm compare hmm.h5 {}"),
    lines("model_4.txt", "stack-hmm select {} --calls short_chr1_binary.txt"),
    lines("genotypes.vcf", GQTL + " --vcf {}"),
    bare("study/genotypes.fam", GQTL + " --bfile study/genotypes", ordered=True),
    bare("study/genotypes.bim", GQTL + " --bfile study/genotypes", number=3, chrom=0, ordered=True),
    headed("study/covariates.tsv", GQTL + " --bfile study/genotypes --covariates {}", number=2),
    headed(
        "gqtls.tsv",
        "stack-hmm gqtl --model hmm.h5 --bfile study/genotypes --permutations 0 --replicate {}",
        number=1,
        chrom=0,
    ),
    headed("matrix.tsv", ASSOCIATE + " --matrix {}", number=2),
    headed("by_person.tsv", ASSOCIATE + " --matrix {}", number=2),
    headed("expression.bed", ASSOCIATE + " --matrix {} --segments short.bed", number=1, chrom=0),
    headed("sideways.tsv", MATRIX + " --covariates {}"),
    headed("subjects.tsv", MATRIX + " --covariates {}", number=2),
    headed("study/status.tsv", ASSOCIATE + " --status {} --permutations 50"),
    bare("status.fam", ASSOCIATE + " --status {} --permutations 50"),
    headed("study/modules.tsv", MATRIX + " --modules {}"),
    headed("motifs.tsv", MATRIX + " --motifs {}", number=2),
    headed("associations.tsv", MATRIX + " --versus {}", number=6),
    bed("short.bed", ASSOCIATE + " --matrix expression.bed --segments {}"),
    headed("gwas.tsv", "ldsc-weight munge {}", number=6, chrom=1),
    lines("gwas.vcf", "ldsc-weight munge {}"),
    bare("snps.txt", "ldsc-weight munge gwas.tsv --snps {}"),
    bed("gwas/regions/liver.bed", LD + " --annot liver={}"),
    headed("small.annot", LD + " --annot {}", number=4, chrom=0),
    bare("thin.annot", LD + " --annot thin={}", ordered=True),
    bare("keep.txt", LD + " --annot gwas/regions/liver.bed --keep {}"),
    headed("gwas.tsv", "ldsc-weight h2 {} --ld ld.h5", number=6, chrom=1),
    headed("ldsc/liver.l2.ldscore", H2, number=3, chrom=0),
    headed("ldsc/liver.annot", H2, number=4, chrom=0),
    lines("ldsc/liver.l2.M_5_50", H2),
    headed("ldsc/weights.l2.ldscore", H2, number=3, chrom=0),
    headed("small.frq", H2, number=4, chrom=0),
    bare("tissues.ldcts", TISSUES + " --ld tissues.ldcts"),
    headed("z.tsv", "ldsc-weight correlate {} --jaccard gwas/jaccard.txt", number=2, ordered=True),
    headed("gwas/jaccard.txt", "ldsc-weight correlate z.tsv --jaccard {}", number=1),
    headed("states.tsv", ASSIGN + " {}", number=1, chrom=0),
    bed("epilogos.txt", ASSIGN + " {} --names names.txt"),
    bare("names.txt", ASSIGN + " epilogos.txt --names {}", ordered=True),
    bed("segments/liver1.bed", ASSIGN + " segments"),
    lines("bylines/liver1.txt", ASSIGN + " {} " + OTHER_BYLINES),
    headed("sites.tsv", ASSIGN + " states.tsv --variants {}", number=1, chrom=0),
    headed("clusters.tsv", "csp fit states.tsv --patterns 2 --clusters {} -o out.h5"),
    headed("csp/catalog.tsv", ENRICH + " --variants {} --null gwas.tsv", number=1, chrom=0),
    headed("gwas.tsv", ENRICH + " --variants csp/catalog.tsv --null {}", number=2, chrom=1),
    bed("enrich/promoters.bed", ENRICH + " --variants csp/catalog.tsv --bfile gwas/panel --annotation {}"),
    headed("sites.tsv", "csp predict states.tsv --model predictor.h5 --variants {}", number=1, chrom=0),
    headed("csp/credible.tsv", PRIORITIZE + " --credible-set {}", number=3, chrom=0),
    headed("gwas.tsv", PRIORITIZE + " --gwas {}", number=8, chrom=1),
    lines("gwas.vcf", PRIORITIZE + " --gwas {}"),
    headed("enrich/assay.tsv", AUC + " {}", number=3),
    headed("enrich/assay.tsv", AUC + " {} --scores enrich/active", number=1, chrom=0),
    bed("enrich/segments.bed", AUC + " enrich/assay.tsv --segments {}"),
    headed(
        "enrich/eqtls/liver.egenes.txt",
        "enrich eqtl --scores enrich/active --eqtls enrich/eqtls/heart.egenes.txt --eqtls liver={}",
        number=2,
    ),
    lines("shift.chain", "enrich eqtl --scores enrich/active --eqtls enrich/eqtls --chain {}"),
    bed("enrich/active/liver.bed", "enrich jaccard enrich/active/heart.bed liver={}"),
    bed("liver-DNase.bedGraph", "enrich jaccard enrich/active/heart.bed liver={}"),
    bed("enrich/promoters.bed", "enrich jaccard enrich/active --within {}"),
    bed("enrich/segments.bed", "enrich overlap {} enrich/promoters.bed"),
    bed("enrich/reference.bed", OVERLAP + " --reference {} --table labels"),
    headed("enrich/tss.tsv", OVERLAP + " --anchors {}", number=2, chrom=1),
    lines("tfs.pfm", MOTIF + " --genome short.fa --motifs {}"),
    lines("tfs.meme", MOTIF + " --genome short.fa --motifs {}"),
    lines("short.fa", MOTIF + " --motifs tfs.pfm --genome {}"),
    bed("enrich/hits.bed", GENES + " {} --genes enrich/tss.tsv"),
    headed("enrich/tss.tsv", GENES + " enrich/hits.bed --genes {}", number=2, chrom=1),
    bed("genes.bed", GENES + " enrich/hits.bed --genes {}"),
    bare("genes.gtf", GENES + " enrich/hits.bed --genes {}", number=3, chrom=0),
    bed("enrich/active/liver.bed", NEAR + " --background {}"),
    headed("tissues.tsv", "merge heart.h5 blood.h5 liver.h5 --samples {} -o out.h5", ordered=True),
    headed("gwas/jaccard.txt", "report {}", number=1, ordered=True),
    bed("short.bed", "report {} --region chr1:1-20000"),
    bare("enrich/gene_list.txt", GENES + " {}"),
    bare("enrich/sets.gmt", "enrich genes enrich/gene_list.txt --gene-sets {}"),
]

# Each file is tried in full under its first quick command.
_SLOW = ("report", "stack-hmm correct", "train", "merge")
_FIRST = {case.file: case for case in reversed(_CASES) if not case.command.startswith(_SLOW)}
CASES = [replace(case, brief=_FIRST.get(case.file) != case) for case in _CASES]
