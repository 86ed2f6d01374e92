"""The example's three studies, run once: killed midway, then resumed."""

import os
import re
import shutil
import signal
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from tests.stores import assert_same_store

TISSUES = {"liver": "a/b {x} $HOME", "heart": "-Müller's `id`; <b>", "blood": "blood"}
ODD = """it's {a} "$dir" *"""


@dataclass
class Study:
    folder: Path
    finished: dict
    """The time of each output whose job had finished before the kill."""
    resumed: str


def finish(process):
    log = process.communicate(timeout=600)[0]
    assert process.returncode == 0, log
    return log


def jobs(log):
    """Each started job's output, by its number."""
    return {number: output for output, number in re.findall(r"output: (\S+)\n(?:.*\n)?? +jobid: (\d+)", log)}


def use_odd_names(folder):
    (folder / "tracks").rename(folder / ODD)
    shutil.copytree(folder / "gwas", folder / ODD, dirs_exist_ok=True)
    sheet = (folder / "tissues.tsv").read_text().replace("tracks/", "")
    (folder / ODD / "sheet.tsv").write_text(
        re.sub(r"(?m)^\w+", lambda old: TISSUES.get(old[0], old[0]), sheet)
    )
    config = yaml.safe_load((folder / "study.yaml").read_text())
    config["funlda"] |= {"samples": f"{ODD}/sheet.tsv", "ld": {"bfile": f"{ODD}/panel"}}
    config["funlda"]["tissues"]["sumstats"][0] = f"my $trait={ODD}/bilirubin.tsv"
    (folder / "study.yaml").write_text(yaml.safe_dump(config))


@pytest.fixture(scope="module")
def study(snakemake, example, tmp_path_factory):
    folder = shutil.copytree(example, tmp_path_factory.mktemp("workflow") / "my study")
    use_odd_names(folder)
    log = ""
    with snakemake(folder) as first:
        for line in first.stdout:
            log += line
            if log.count("Finished jobid") >= 8 and line.strip().startswith("resources:"):
                os.killpg(first.pid, signal.SIGKILL)
                break
    assert first.returncode == -signal.SIGKILL, log
    outputs = [jobs(log)[number] for number in re.findall(r"Finished jobid: (\d+)", log)]
    finished = {output: (folder / output).stat().st_mtime_ns for output in outputs}
    finish(snakemake(folder, "--unlock"))
    return Study(folder, finished, finish(snakemake(folder)))


def test_a_killed_run_resumes_without_redoing_finished_jobs(study):
    assert len(study.finished) >= 8 and len(jobs(study.resumed)) > 20
    assert not study.finished.keys() & set(jobs(study.resumed).values())
    assert {name: (study.folder / name).stat().st_mtime_ns for name in study.finished} == study.finished


def test_the_results_are_those_of_single_runs(study, funtools, monkeypatch):
    monkeypatch.chdir(study.folder)

    def same(result, command, *more, ignoring=()):
        single = Path(f"{result.split('/')[1]}.h5")
        funtools(*command.split(), *more, "-o", single)
        assert_same_store(f"results/{result}.h5", single, ignoring)

    sheet = "--samples", f"{ODD}/sheet.tsv"
    same("funlda/train", "train --classes 5", *sheet)
    same("funlda/score", "score --model train.h5", *sheet)
    same("funlda/variants", "score --model train.h5 --variants variants.vcf", *sheet)
    same("funlda/jaccard", "enrich jaccard score.h5")
    same("funlda/eqtl", "enrich eqtl --scores score.h5 --eqtls enrich/eqtls")
    same("funlda/auc", "enrich auc enrich/assay.tsv --label label --score good --scores score.h5")
    same("funlda/ld", "ldsc-weight ld --bfile gwas/panel --annot results/funlda/score.h5")
    traits = "my $trait=gwas/bilirubin.tsv", "gwas/cholesterol.tsv", "gwas/platelets.tsv", "gwas/pulse.tsv"
    same("funlda/tissues", "ldsc-weight tissues --ld ld.h5", *traits)
    same("funlda/correlate", "ldsc-weight correlate tissues.h5 --jaccard jaccard.h5")
    assert funtools("export", "score.h5", "--table", "tracks").table["name"] == [*TISSUES.values(), "max"]

    leads = "csp/states --model fit.h5 --variants csp/catalog.tsv --bfile gwas/panel"
    same("csp/fit", "csp fit csp/states")
    same("csp/assign", "csp assign csp/states --model fit.h5")
    same("csp/enrich", f"csp enrich {leads}")
    same("csp/predict", f"csp predict {leads}")
    trained = "csp/states --model predict.h5"
    same("csp/prioritize", f"csp prioritize {trained} --credible-set csp/credible.tsv --trait cholesterol")
    same("csp/power", f"csp power {trained} --bfile gwas/panel")

    same("stack-hmm/binarize", "stack-hmm binarize study/counts")
    same("stack-hmm/train", "stack-hmm train binarize.h5 --states 3-5")
    file_names = ["/tables/models/model"]
    same("stack-hmm/select", "stack-hmm select train.h5 --bfile study/genotypes", ignoring=file_names)
    table = funtools("export", "select.h5", "--table", "models").table
    model = f"--model train.h5 --states {table['states'][table['chosen'].index('1')]}"
    same("stack-hmm/segment", f"stack-hmm segment binarize.h5 {model}")
    same("stack-hmm/gqtl", f"stack-hmm gqtl {model} --bfile study/genotypes")
    same("stack-hmm/motif", "enrich motif segment.h5 --motifs study/motifs.jaspar --genome study/genome.fa")
    associate = f"stack-hmm associate {model}"
    same("stack-hmm/associate", f"{associate} --matrix study/expression.bed --motifs motif.h5")
    same("stack-hmm/status", f"{associate} --status study/status.tsv --covariates study/covariates.tsv")


def test_each_study_has_its_report(study):
    for name in ("funlda", "csp", "stack-hmm"):
        assert "</html>" in (study.folder / f"results/{name}/report.html").read_text()
    assert len(list(study.folder.glob("results/funlda/hub/*.bw"))) == 4


def test_a_change_redoes_what_depends_on_it_and_no_more(study, snakemake):
    os.utime(study.folder / ODD / "blood-DNase.bw")
    config = yaml.safe_load((study.folder / "study.yaml").read_text())
    config["stack-hmm"]["train"]["states"] = "3-6"
    (study.folder / "study.yaml").write_text(yaml.safe_dump(config))
    planned = set(jobs(finish(snakemake(study.folder, "--dry-run"))).values())
    first_shards = {name for name in planned if re.search("shards/(valley|train)|results/csp", name)}
    assert first_shards == {"results/funlda/shards/valley/blood.h5", "results/stack-hmm/shards/train/6.h5"}
    assert {"results/funlda/tissues.h5", "results/stack-hmm/gqtl.h5"} <= planned
