"""The stacked HMM: a job per number of states, then the analyses of the model that `select` chooses.

Where a study starts from counts or calls, they are among the options of the step that reads them.
"""

MODEL = "results/stack-hmm/model.h5"


def model_shards(wildcards):
    return expand("results/stack-hmm/shards/train/{states}.h5", states=hmm.states)


def linked(step):
    """Options that take another step's result, with that result."""
    return {key: hmm.result(other) for key, other in hmm.steps[step].links.items()}


rule hmm_count:
    output:
        hmm.result("count"),
    params:
        **hmm.params("count"),
    log:
        "logs/hmm_count.log",
    threads: 2
    resources:
        **needs(mem_mb=1000, minutes=120),
    shell:
        "funtools stack-hmm count" + REST


rule hmm_correct:
    input:
        hmm.results("count"),
    output:
        hmm.result("correct"),
    params:
        **hmm.params("correct"),
    log:
        "logs/hmm_correct.log",
    threads: 2
    resources:
        **needs(mem_mb=1000, minutes=10),
    shell:
        "funtools stack-hmm correct {input}" + REST


rule hmm_binarize:
    input:
        hmm.results("count", "correct")[-1:],
    output:
        hmm.result("binarize"),
    params:
        **hmm.params("binarize"),
    log:
        "logs/hmm_binarize.log",
    threads: 2
    resources:
        **needs(mem_mb=1000, minutes=10),
    shell:
        "funtools stack-hmm binarize {input}" + REST


rule hmm_train:
    input:
        hmm.results("binarize"),
    output:
        "results/stack-hmm/shards/train/{states}.h5",
    params:
        **hmm.params("train", without="states"),
    log:
        "logs/hmm_train/{states}.log",
    threads: 2
    resources:
        **needs(mem_mb=1500, minutes=60),
    shell:
        "funtools stack-hmm train {input} --states {wildcards.states}" + REST


rule hmm_merge:
    input:
        model_shards,
    output:
        hmm.result("train"),
    params:
        shards=lambda _: hmm.settings("train"),
        options=lambda _: hmm.steps["train"].values["states"],
    log:
        "logs/hmm_merge.log",
    threads: 1
    resources:
        **needs(mem_mb=1000, minutes=10),
    shell:
        "funtools merge {input}" + REST


rule hmm_select:
    input:
        hmm.result("train"),
    output:
        hmm.result("select"),
    params:
        **hmm.params("select"),
    log:
        "logs/hmm_select.log",
    threads: 2
    resources:
        **needs(mem_mb=1000, minutes=20),
    shell:
        "funtools stack-hmm select {input}" + REST


rule hmm_choose:
    input:
        selection=hmm.result("select"),
        models=model_shards,
    output:
        MODEL,
    params:
        states=lambda _, input: chosen_states(input.selection),
    localrule: True
    shell:
        "cp results/stack-hmm/shards/train/{params.states}.h5 {output}"


rule hmm_segment:
    input:
        calls=hmm.results("binarize"),
        model=MODEL,
    output:
        hmm.result("segment"),
    params:
        **hmm.params("segment"),
    log:
        "logs/hmm_segment.log",
    threads: 2
    resources:
        **needs(mem_mb=1000, minutes=10),
    shell:
        "funtools stack-hmm segment {input.calls} --model {input.model}" + REST


rule hmm_gqtl:
    input:
        MODEL,
    output:
        hmm.result("gqtl"),
    params:
        **hmm.params("gqtl"),
    log:
        "logs/hmm_gqtl.log",
    threads: 2
    resources:
        **needs(mem_mb=1000, minutes=10),
    shell:
        "funtools stack-hmm gqtl --model {input}" + REST


rule hmm_overlap:
    input:
        hmm.result("segment"),
    output:
        hmm.result("overlap"),
    params:
        **hmm.params("overlap"),
    log:
        "logs/hmm_overlap.log",
    threads: 2
    resources:
        **needs(mem_mb=1500, minutes=10),
    shell:
        "funtools enrich overlap {input}" + REST


rule hmm_motif:
    input:
        hmm.result("segment"),
    output:
        hmm.result("motif"),
    params:
        **hmm.params("motif"),
    log:
        "logs/hmm_motif.log",
    threads: 2
    resources:
        **needs(mem_mb=1500, minutes=30),
    shell:
        "funtools enrich motif {input}" + REST


rule hmm_associate:
    input:
        model=MODEL,
        links=lambda _: list(linked("associate").values()),
    output:
        hmm.result("associate"),
    params:
        links=lambda _: [f"--{key}={path}" for key, path in linked("associate").items()],
        **hmm.params("associate"),
    log:
        "logs/hmm_associate.log",
    threads: 2
    resources:
        **needs(mem_mb=2000, minutes=20),
    shell:
        "funtools stack-hmm associate --model {input.model} {params.links}" + REST


rule hmm_status:
    input:
        MODEL,
    output:
        hmm.result("status"),
    params:
        **hmm.params("status"),
    log:
        "logs/hmm_status.log",
    threads: 1
    resources:
        **needs(mem_mb=1000, minutes=10),
    shell:
        "funtools stack-hmm associate --model {input}" + REST


rule hmm_report:
    input:
        MODEL,
        hmm.results(*hmm.reported),
    output:
        "results/stack-hmm/report.html",
    params:
        **hmm.params("report"),
    log:
        "logs/hmm_report.log",
    threads: 1
    resources:
        **needs(mem_mb=2000, minutes=10),
    shell:
        "funtools report {input}" + REST


rule hmm_hub:
    input:
        hmm.result("segment"),
    output:
        "results/stack-hmm/hub/hub.txt",
    params:
        **hmm.params("hub"),
    log:
        "logs/hmm_hub.log",
    threads: 1
    resources:
        **needs(mem_mb=1000, minutes=10),
    shell:
        "funtools export {input} --format hub --threads {threads} -o results/stack-hmm/hub {params.options:q} 2> {log}"
