"""Cell-type-specificity patterns. Each step is one job."""


rule csp_fit:
    output:
        csp.result("fit"),
    params:
        **csp.params("fit"),
    log:
        "logs/csp_fit.log",
    threads: 2
    resources:
        **needs(mem_mb=1500, minutes=10),
    shell:
        "funtools csp fit" + REST


rule csp_assign:
    input:
        csp.result("fit"),
    output:
        csp.result("assign"),
    params:
        **csp.params("assign"),
    log:
        "logs/csp_assign.log",
    threads: 2
    resources:
        **needs(mem_mb=1000, minutes=10),
    shell:
        "funtools csp assign --model {input}" + REST


rule csp_enrich:
    input:
        csp.result("fit"),
    output:
        csp.result("enrich"),
    params:
        **csp.params("enrich"),
    log:
        "logs/csp_enrich.log",
    threads: 2
    resources:
        **needs(mem_mb=1000, minutes=20),
    shell:
        "funtools csp enrich --model {input}" + REST


rule csp_predict:
    input:
        csp.result("fit"),
    output:
        csp.result("predict"),
    params:
        **csp.params("predict"),
    log:
        "logs/csp_predict.log",
    threads: 2
    resources:
        **needs(mem_mb=1500, minutes=60),
    shell:
        "funtools csp predict --model {input}" + REST


rule csp_prioritize:
    input:
        csp.result("predict"),
    output:
        csp.result("prioritize"),
    params:
        **csp.params("prioritize"),
    log:
        "logs/csp_prioritize.log",
    threads: 2
    resources:
        **needs(mem_mb=3000, minutes=10),
    shell:
        "funtools csp prioritize --model {input}" + REST


rule csp_power:
    input:
        csp.result("predict"),
    output:
        csp.result("power"),
    params:
        **csp.params("power"),
    log:
        "logs/csp_power.log",
    threads: 2
    resources:
        **needs(mem_mb=1500, minutes=20),
    shell:
        "funtools csp power --model {input}" + REST


rule csp_report:
    input:
        csp.results(*csp.reported),
    output:
        "results/csp/report.html",
    params:
        **csp.params("report"),
    log:
        "logs/csp_report.log",
    threads: 1
    resources:
        **needs(mem_mb=1500, minutes=10),
    shell:
        "funtools report {input}" + REST


rule csp_hub:
    input:
        csp.result("assign"),
    output:
        "results/csp/hub/hub.txt",
    params:
        **csp.params("hub"),
    log:
        "logs/csp_hub.log",
    threads: 1
    resources:
        **needs(mem_mb=1000, minutes=10),
    shell:
        "funtools export {input} --format hub --threads {threads} -o results/csp/hub {params.options:q} 2> {log}"
