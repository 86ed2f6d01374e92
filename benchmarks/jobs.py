"""The rows of the benchmark table."""

# A row to a line.
# ruff: noqa: E501

from benchmarks import calls, peers
from benchmarks.inputs.csp import States
from benchmarks.inputs.enrich import Regions, Scores
from benchmarks.inputs.funlda import Table, Tracks
from benchmarks.inputs.hmm import Reads, Stack, Study
from benchmarks.inputs.ldsc import Gwas, Reference
from benchmarks.table import Family, Row

NOT_PAPER = ("small", "tenfold")

# fmt: off
TRACKS = Family("tracks", {
    Tracks(25, 1, 1000): "25 Mb, 1,000 variants",
    Tracks(3100, 1, 9_000_000): "one tissue on hg19, 9M variants",
    Tracks(249, 10, 1_000_000): "ten tissues on chr1, or one track as long as them all; 1M variants",
}, [
    Row("valley", "bigWig → bedGraph", "{track} -o out.bedGraph", peers.read_track),
    Row("valley", "bigWig → bigWig", "{track} -o out.bw", peers.read_track),
    Row("valley", "bedGraph → .h5", "{bedgraph} -o out.h5"),
    Row("valley", "five bigWigs → .h5", "--samples {sheet} -o out.h5", peers.read_marks),
    Row("train", "five bigWigs → .h5", "--samples {sheet} -o out.h5"),
    Row("train", "features → .h5", "{features} -o out.h5"),
    Row("score", "five bigWigs → .h5", "--samples {sheet} -o out.h5", peers.read_marks),
    Row("score", "five bigWigs → bigWig", "--samples {sheet} --max -o out.bw", peers.read_marks),
    Row("score", "bigWig → bedGraph", "{track} -o out.bedGraph", peers.read_track),
    Row("score", "bigWig → BED of classes", "{track} --segments -o out.bed", peers.read_track),
    Row("score", "features → .h5", "{features} -o out.h5"),
    Row("score", "features → gzipped table", "{features} --parts -o out.tsv.gz"),
    Row("score", "five bigWigs, 1 Mb → table", "--samples {sheet} --region chr1:1-1000000 -o out.tsv"),
    Row("score", "five bigWigs, gzipped VCF → table", "--samples {sheet} --variants {vcf} -o out.tsv"),
    Row("score", "features, BED → .h5", "{features} --variants {bed} -o out.h5"),
    Row("score", "features, unsorted table → table", "{features} --variants {shuffled} -o out.tsv"),
    Row("score", "features, variants to lift → table", "{features} --variants {hg38} --chain {chain} -o out.tsv", sizes=("paper",)),
    Row("enrich jaccard", "genome scores → table", "{merged} -o out.tsv"),
    Row("export", "scores → bigWig", "{track_scores} --track T0 -o out.bw", peers.write_scores),
    Row("export", "scores → bedGraph", "{track_scores} --track T0 -o out.bedGraph"),
    Row("export", "scores → track hub", "{merged} --format hub --genome hg19 -o out"),
    Row("merge", "scores of tissues → .h5", "{shards} -o out.h5"),
    Row("report", "scores → HTML", "{merged} -o out.html"),
    Row("report", "five bigWigs, VCF → HTML, PDF", "{bigwigs} --variants {vcf} -o out.html --figures out --format pdf"),
    Row("info", ".h5 → text", "{scores}"),
    Row("info", "bigWig → JSON", "{track} --json"),
    Row("example", "→ directory", "out", sizes=("small",)),
])

TABLES = Family("feature tables", {
    Table(40): "5,080 rows", Table(4000): "508,000 rows", Table(40_000): "5.08M rows",
}, [
    Row("train", "table → .h5", "{table} -o out.h5", peers.twin_training),
    Row("train", "the same with AVX2", "{table} -o out.h5", peers.twin_training, ("small", "paper"), "avx2"),
    Row("train", "Python API", calls.funlda_training, peers.twin_training, ("small", "paper")),
    Row("train", "one round", calls.funlda_round, peers.twin_round, ("small", "paper")),
    Row("score", "table → table", "{table} -o out.tsv"),
    Row("score", "table → .h5", "{table} -o out.h5"),
    Row("score", "Python API", calls.funlda_scoring),
])

READS = Family("reads", {
    Reads(200_000, 1): "200,000 reads",
    Reads(20_000_000, 1): "one library of 20M reads",
    Reads(4_000_000, 10): "ten libraries of 4M reads",
}, [
    Row("stack-hmm count", "BAM → .h5", "--samples {bam_sheet} -o out.h5", peers.binarize_bam),
    Row("stack-hmm count", "CRAM → .h5", "--samples {cram_sheet} -o out.h5", sizes=("small", "paper")),
    Row("stack-hmm count", "SAM → .h5", "--samples {sam_sheet} -o out.h5", sizes=("small",)),
    Row("stack-hmm count", "gzipped BED → .h5", "--samples {bed_sheet} --genome {sizes} -o out.h5", peers.binarize_bed),
    Row("stack-hmm count", "peaks → .h5", "--samples {peak_sheet} --genome {sizes} -o out.h5", peers.binarize_peaks),
    Row("stack-hmm binarize", "BAM → .h5", "--samples {bam_sheet} -o out.h5", peers.binarize_bam),
])

STACKS = Family("stacked tracks", {
    Stack(75, 5): "225 tracks on 5 Mb",
    Stack(75, 2881): "225 tracks on the autosomes",
    Stack(750, 50): "2,250 tracks on 50 Mb, the length of chr22",
}, [
    Row("stack-hmm correct", ".h5 → .h5", "{counts} --covariates {covariates} -o out.h5", peers.correction),
    Row("stack-hmm correct", "10,000 regressions, one thread", calls.regression, peers.regression, NOT_PAPER),
    Row("stack-hmm binarize", ".h5 → .h5", "{counts} -o out.h5", peers.binarize_signal),
    Row("stack-hmm binarize", "ChromHMM's text → .h5", "{counts_text} -o out.h5", peers.binarize_signal),
    Row("stack-hmm train", ".h5 → .h5, five rounds", "{calls} --states 85 --max-iter 5 -o out.h5", peers.learn_5_rounds),
    Row("stack-hmm train", "ChromHMM's text → .h5, 200 rounds", "{calls_text} --states 85 --tolerance -1 -o out.h5", peers.learn_200_rounds, ("small",)),
    Row("stack-hmm train", "one round", calls.hmm_round, peers.learn_round),
    Row("stack-hmm segment", ".h5 → .h5", "{calls} --model {fitted} -o out.h5", peers.segmentation),
    Row("stack-hmm segment", "the same with AVX2", "{calls} --model {fitted} -o out.h5", peers.segmentation, NOT_PAPER, "avx2"),
    Row("stack-hmm segment", "ChromHMM's text → BED, browser BED", "{calls_text} --model {fitted_text} -o out.bed --browser dense.bed", peers.segmentation),
    Row("stack-hmm segment", ".h5 → posteriors as .h5", "{calls} --model {fitted} --posteriors out.h5", peers.posteriors, NOT_PAPER),
    Row("stack-hmm segment", ".h5 → posteriors as a table", "{calls} --model {fitted} --posteriors out.tsv", peers.posteriors, NOT_PAPER),
    Row("stack-hmm subset", ".h5 → table", "{calls} --model {fitted} --marks H3K27AC -o out.tsv", peers.subset),
    Row("export", "calls → ChromHMM's text", "{calls} --format chromhmm -o out"),
    Row("export", "segments → ChromHMM's BEDs", "{segments} --format chromhmm -o out"),
    Row("export", "segments → track hub", "{segments} --format hub --genome hg19 -o out"),
    Row("report", "model, segments → HTML", "{fitted} {segments} -o out.html"),
])

STUDIES = Family("associations", {
    Study(75, 5000, 1000): "75 people, 5,000 variants, 1,000 genes",
    Study(75, 6_000_000, 15_000): "75 people, 6M variants, 15,000 genes",
    Study(750, 500_000, 15_000): "750 people, 500,000 variants, 15,000 genes",
}, [
    Row("stack-hmm gqtl", "PLINK → .h5", "--model {model} --bfile {panel} -o out.h5", peers.plink),
    Row("stack-hmm gqtl", "PLINK, 2% missing → table", "--model {model} --bfile {gappy_panel} -o out.tsv", peers.plink_gappy),
    Row("stack-hmm gqtl", "gzipped VCF → table", "--model {model} --vcf {vcf} -o out.tsv", peers.plink_vcf),
    Row("stack-hmm select", "five models, PLINK → table", "{models} --bfile {panel} -o out.tsv"),
    Row("stack-hmm compare", "ChromHMM's text, .h5 → table", "{model_text} {model} -o out.tsv", peers.compare),
    Row("stack-hmm associate", "status → table", "--model {model} --status {status} -o out.tsv", peers.status),
    Row("stack-hmm associate", "matrix → table", "--model {model} --matrix {expression} -o out.tsv", peers.expression),
    Row("stack-hmm associate", "matrix → .h5", "--model {model} --matrix {expression} -o out.h5", peers.expression),
    Row("export", "associations → table", "{associations} --table associations -o out.tsv"),
    Row("export", "associations → CSV", "{associations} --table associations -o out.csv"),
    Row("report", "gQTLs, associations → HTML, SVG", "{gqtls} {associations} -o out.html --figures out --format svg"),
])

REFERENCES = Family("LD scores", {
    Reference(1, 1, 10): "85,485 SNPs, 10 tissues",
    Reference(22, 5, 127): "9.4M SNPs, 127 tissues",
    Reference(1, 1, 1270): "85,485 SNPs, 1,270 tissues",
}, [
    Row("ldsc-weight ld", "PLINK, BEDs → .h5", "{panel} --annot {beds} --snps {snps} -o out.h5", peers.ld_scores),
    Row("ldsc-weight ld", "PLINK, .annot → gzipped table", "{panel} --annot {annot} --snps {snps} -o out.l2.ldscore.gz", peers.ld_scores),
    Row("ldsc-weight h2", ".h5 → .h5", "{trait} --ld {baseline} {only} -o out.h5"),
    Row("ldsc-weight h2", "ldsc's files → table, no enrichment", "{trait} --ld {baseline_text}/ld. --weights {baseline_text}/weights. {only} --no-enrichment -o out.tsv", peers.heritability),
    Row("ldsc-weight tissues", ".h5 → table", "{trait} --ld {ld} --baseline {baseline} {only} -o out.tsv", peers.tissue_ranking),
    Row("ldsc-weight tissues", "ldsc's files → .h5, no enrichment", "{trait} --ld {ld_text}/tissues.ldcts --baseline {baseline_text}/ld. --weights {baseline_text}/weights. {only} --no-enrichment -o out.h5", peers.tissue_ranking),
    Row("export", "baseline → ldsc's files", "{baseline} --format ldsc -o out"),
    Row("report", "tissue ranking → HTML", "{ranking} -o out.html"),
])

GWAS = Family("GWAS results", {
    Gwas(20_000, 3): "20,000 rows, 3 traits",
    Gwas(2_500_000, 21): "2.5M rows, 21 traits",
    Gwas(25_000_000, 210): "25M rows, 210 traits",
}, [
    Row("ldsc-weight munge", "gzipped table → gzipped table", "{raw} -o out.sumstats.gz", peers.munge),
    Row("ldsc-weight munge", "GWAS-VCF → .h5", "{vcf} -o out.h5"),
    Row("ldsc-weight correlate", "tables → table", "{rankings} --jaccard {jaccard} -o out.tsv"),
])

PATTERNS = Family("chromatin states", {
    States(10, 127, 5): "127 epigenomes on 10 Mb, 5 traits",
    States(2768, 127, 500): "127 epigenomes at 13.8M positions, 500 traits",
    States(50, 1270, 50): "1,270 epigenomes on 50 Mb, 50 traits",
}, [
    Row("csp fit", "gzipped BEDs → .h5", "{beds} -o out.h5", peers.csp_fit),
    Row("csp assign", "gzipped BEDs → .h5", "{beds} --model {model} -o out.h5"),
    Row("csp assign", "gzipped table → BED", "{table} --model {model} -o out.bed"),
    Row("csp assign", "epilogos matrix → BED", "{epilogos} --model {model} -o out.bed", sizes=NOT_PAPER),
    Row("csp assign", "IDEAS .state → BED", "{ideas} --model {model} -o out.bed", sizes=NOT_PAPER),
    Row("csp assign", "statebyline, variants → table", "{by_line} --model {model} --variants {gwas} -o out.tsv"),
    Row("csp enrich", "BEDs, PLINK → table", "{study} -o out.tsv"),
    Row("csp predict", "BEDs, PLINK, one trait → .h5", "{study} --trait trait0 -o out.h5"),
    Row("csp prioritize", "BEDs, GWAS → table", "{beds} --model {predictor} --gwas {gwas} --in-sample -o out.tsv"),
    Row("csp prioritize", "BEDs, credible sets → .h5", "{beds} --model {predictor} --credible-set {credible} --in-sample -o out.h5"),
    Row("csp power", "BEDs, PLINK → table", "{beds} --model {predictor} --bfile {panel} -o out.tsv"),
    Row("report", "patterns → HTML, PNG", "{model} -o out.html --figures out"),
])

REGIONS = Family("segmentations", {
    Regions(5, 2, 10): "5 Mb, 2 annotations, 10 motifs",
    Regions(2881, 25, 100): "the autosomes, 25 annotations, 100 motifs",
    Regions(500, 250, 600): "500 Mb, ten times chr22; 250 annotations, 600 motifs",
}, [
    Row("enrich overlap", "BEDs → table", "{segments} {beds} -o out.tsv", peers.overlap),
    Row("enrich overlap", "BED, TSSs → .h5", "{segments} --anchors {genes} -o out.h5"),
    Row("enrich motif", "BED, FASTA → table", "{segments} --motifs {motifs} --genome {fasta} -o out.tsv", peers.motifs),
    Row("enrich motif", "the same with MEME → .h5", "{segments} --motifs {meme} --genome {fasta} -o out.h5", peers.motifs, ("small",)),
    Row("enrich genes", "BED, GMT → table", "{state} --genes {genes} --gene-sets {gene_sets} -o out.tsv"),
    Row("enrich genes", "BED, GTF, GMT → .h5", "{state} --genes {gtf} --gene-sets {gene_sets} -o out.h5"),
])

SCORES = Family("scores of tissues", {
    Scores(20_000, 2, 3, 500): "2 tissues, 20,000 variants and eQTLs, 500 labels",
    Scores(9_000_000, 127, 44, 3000): "127 tissues, 9M variants and eQTLs, 3,000 labels",
    Scores(200_000, 1270, 44, 30_000): "1,270 tissues, 200,000 variants and eQTLs, 30,000 labels",
}, [
    Row("enrich jaccard", "BEDs → table", "{beds} -o out.tsv", peers.jaccard),
    Row("enrich jaccard", "variant scores → .h5", "{scores} -o out.h5"),
    Row("enrich eqtl", "variant scores, GTEx pairs → table", "--scores {scores} --eqtls {eqtls} -o out.tsv"),
    Row("enrich eqtl", "BEDs, all GTEx pairs → .h5", "--scores {beds} --eqtls {eqtls} --all-pairs -o out.h5"),
    Row("enrich auc", "table of six scores → table", "{labels} --label label -o out.tsv", peers.areas),
    Row("enrich auc", "BEDs → .h5, no resampling", "{labels} --label label --scores {beds} --bootstrap 0 -o out.h5"),
])
# fmt: on

FAMILIES = [TRACKS, TABLES, READS, STACKS, STUDIES, REFERENCES, GWAS, PATTERNS, REGIONS, SCORES]
