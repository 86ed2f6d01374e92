"""FUN-LDA: features and scores by tissue, LD scores by chromosome."""


def model_option(wildcards):
    return ["--model", funlda.result("train")] if "train" in funlda else []


rule funlda_valley:
    output:
        "results/funlda/shards/valley/{tissue}.h5",
    params:
        **funlda.tissue_params(),
    log:
        "logs/funlda_valley/{tissue}.log",
    threads: 2
    resources:
        **needs(mem_mb=1000, minutes=10),
    shell:
        "funtools valley" + REST


rule funlda_train:
    input:
        funlda.shards("valley"),
    output:
        funlda.result("train"),
    params:
        tracks=funlda.every_track,
        **funlda.params("train"),
    log:
        "logs/funlda_train.log",
    threads: 2
    resources:
        **needs(mem_mb=3000, minutes=20),
    shell:
        "funtools train {input}" + REST


rule funlda_score:
    input:
        features="results/funlda/shards/valley/{tissue}.h5",
        model=funlda.results("train"),
    output:
        "results/funlda/shards/score/{tissue}.h5",
    params:
        model=model_option,
        **funlda.params("score"),
    log:
        "logs/funlda_score/{tissue}.log",
    threads: 2
    resources:
        **needs(mem_mb=1000, minutes=10),
    shell:
        "funtools score {input.features} {params.model}" + REST


rule funlda_variants:
    input:
        features="results/funlda/shards/valley/{tissue}.h5",
        model=funlda.results("train"),
    output:
        "results/funlda/shards/variants/{tissue}.h5",
    params:
        model=model_option,
        **funlda.params("variants"),
    log:
        "logs/funlda_variants/{tissue}.log",
    threads: 2
    resources:
        **needs(mem_mb=4500, minutes=10),
    shell:
        "funtools score {input.features} {params.model}" + REST


rule funlda_merge:
    input:
        lambda wildcards: funlda.shards(wildcards.step)(wildcards),
    output:
        "results/funlda/{step,score|variants}.h5",
    params:
        tracks=funlda.every_track,
        model=model_option,
        shards=lambda wildcards: funlda.settings(wildcards.step),
        options=lambda _: [f"--samples={funlda.paths[0]}"],
    log:
        "logs/funlda_merge/{step}.log",
    threads: 2
    resources:
        **needs(mem_mb=4000, minutes=30),
    shell:
        "funtools merge {input}" + REST


rule funlda_jaccard:
    input:
        funlda.result("score"),
    output:
        funlda.result("jaccard"),
    params:
        **funlda.params("jaccard"),
    log:
        "logs/funlda_jaccard.log",
    threads: 2
    resources:
        **needs(mem_mb=1000, minutes=60),
    shell:
        "funtools enrich jaccard {input}" + REST


rule funlda_eqtl:
    input:
        funlda.result("score"),
    output:
        funlda.result("eqtl"),
    params:
        **funlda.params("eqtl"),
    log:
        "logs/funlda_eqtl.log",
    threads: 2
    resources:
        **needs(mem_mb=2500, minutes=30),
    shell:
        "funtools enrich eqtl --scores {input}" + REST


rule funlda_auc:
    input:
        funlda.result("score"),
    output:
        funlda.result("auc"),
    params:
        **funlda.params("auc"),
    log:
        "logs/funlda_auc.log",
    threads: 1
    resources:
        **needs(mem_mb=1000, minutes=20),
    shell:
        "funtools enrich auc --scores {input}" + REST


rule funlda_ld:
    input:
        funlda.result("score"),
    output:
        "results/funlda/shards/ld/{chrom}.h5",
    params:
        **funlda.params("ld", without="chromosomes"),
    log:
        "logs/funlda_ld/{chrom}.log",
    threads: 2
    resources:
        **needs(mem_mb=1000, minutes=10),
    shell:
        "funtools ldsc-weight ld --annot {input} --chromosomes {wildcards.chrom:q}" + REST


rule funlda_merge_ld:
    input:
        lambda _: expand("results/funlda/shards/ld/{chrom}.h5", chrom=funlda.chromosomes),
    output:
        funlda.result("ld"),
    params:
        shards=lambda _: funlda.settings("ld"),
        options=lambda _: funlda.steps["ld"].values["chromosomes"],
    log:
        "logs/funlda_merge_ld.log",
    threads: 2
    resources:
        **needs(mem_mb=1000, minutes=10),
    shell:
        "funtools merge {input}" + REST


rule funlda_h2:
    input:
        funlda.result("ld"),
    output:
        funlda.result("h2"),
    params:
        **funlda.params("h2"),
    log:
        "logs/funlda_h2.log",
    threads: 2
    resources:
        **needs(mem_mb=3000, minutes=20),
    shell:
        "funtools ldsc-weight h2 --ld {input}" + REST


rule funlda_tissues:
    input:
        funlda.result("ld"),
    output:
        funlda.result("tissues"),
    params:
        **funlda.params("tissues"),
    log:
        "logs/funlda_tissues.log",
    threads: 2
    resources:
        **needs(mem_mb=3000, minutes=30),
    shell:
        "funtools ldsc-weight tissues --ld {input}" + REST


rule funlda_correlate:
    input:
        tissues=funlda.result("tissues"),
        jaccard=funlda.result("jaccard"),
    output:
        funlda.result("correlate"),
    params:
        **funlda.params("correlate"),
    log:
        "logs/funlda_correlate.log",
    threads: 1
    resources:
        **needs(mem_mb=1000, minutes=10),
    shell:
        "funtools ldsc-weight correlate {input.tissues} --jaccard {input.jaccard}" + REST


rule funlda_report:
    input:
        funlda.results(*funlda.reported),
    output:
        "results/funlda/report.html",
    params:
        **funlda.params("report"),
    log:
        "logs/funlda_report.log",
    threads: 1
    resources:
        **needs(mem_mb=3000, minutes=60),
    shell:
        "funtools report {input}" + REST


rule funlda_hub:
    input:
        funlda.result("score"),
    output:
        "results/funlda/hub/hub.txt",
    params:
        **funlda.params("hub"),
    log:
        "logs/funlda_hub.log",
    threads: 2
    resources:
        **needs(mem_mb=1000, minutes=120),
    shell:
        "funtools export {input} --format hub --threads {threads} -o results/funlda/hub {params.options:q} 2> {log}"
