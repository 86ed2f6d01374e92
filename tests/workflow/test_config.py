"""Configs are checked, and planned, before any job runs."""

import importlib
import re
import shutil
import tomllib

import pytest
import yaml

from funtools.errors import UsageError
from funtools.io.sheet import read_sheet
from funtools.roadmap import epigenomes
from tests.conftest import ROOT

FUNLDA = "funlda: {samples: tissues.tsv, %s}"
HMM = "stack-hmm: {counts: study/counts, train: {states: 3}, %s}"


@pytest.fixture
def read(example, monkeypatch):
    monkeypatch.chdir(example)
    monkeypatch.syspath_prepend(ROOT / "workflow")
    return lambda text: importlib.import_module("study").read_config(yaml.safe_load(text))


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("{}", "give --configfile"),
        ("fun-lda:", "there is no key fun-lda; did you mean funlda?"),
        ("funlda: tissues.tsv", "funlda: expected lines of `key: value`"),
        ("funlda: {train: }", "funlda: give samples"),
        ("funlda: {samples: absent.tsv}", "funlda.samples: there is no file at absent.tsv"),
        ("funlda: {samples: variants.vcf}", "funlda.samples: variants.vcf, line"),
        (FUNLDA % "train: {clases: 9}", "funlda.train: there is no key clases; did you mean classes?"),
        (FUNLDA % "train: {output: a.h5}", "there is no key output"),
        (FUNLDA % "train: {classes: 1}", "funlda.train.classes: cannot use classes 1"),
        (FUNLDA % "train: {positions: many}", "funlda.train.positions: cannot use many"),
        (FUNLDA % "train: {estimate_alpha: 3}", "estimate-alpha: expected true or false"),
        (FUNLDA % "train: , model: genome.fa", "either model or train"),
        (FUNLDA % "score: false", "cannot be left out"),
        (FUNLDA % "variants: ", "funlda.variants: add the key variants"),
        (FUNLDA % "auc: {file: enrich/assay.tsv, label: yes}", "put text in quotes"),
        (FUNLDA % "tissues: {sumstats: gwas/pulse.tsv}", "funlda.tissues: this needs the step ld"),
        (FUNLDA % "ld: {bfile: gwas/absent.@}", "funlda.ld.bfile: there is no file"),
        (FUNLDA % "ld: {bfile: gwas/panel, window: wide}", "funlda.ld: "),
        (FUNLDA % "ld: {bfile: [gwas/panel, gwas/panel]}", "expected one file"),
        (
            "csp: {states: csp/states, enrich: {variants: variants.vcf, null: absent}}",
            "csp.enrich.null: there",
        ),
        ("stack-hmm: {counts: study/counts}", "stack-hmm.train: add the key states"),
        (HMM % "samples: cohort/samples.tsv", "give one of samples, counts, calls"),
        (HMM % "count: ", "starts from counts has no such step"),
        (HMM % "associate: {matrix: study/expression.bed, motifs: true}", "needs the step motif"),
    ],
)
def test_a_fault_is_named_with_its_place(read, config, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        read(config)


def test_a_fault_is_one_line_and_starts_no_job(snakemake, tmp_path):
    (tmp_path / "study.yaml").write_text("csp: {states: absent}")
    process = snakemake(tmp_path)
    last = process.communicate(timeout=120)[0].splitlines()[-1]
    assert process.returncode == 1 and last.startswith("funtools: error: config, csp.states: there is no")
    assert not (tmp_path / "results").exists()


def test_ld_scores_are_made_though_no_regression_needs_them(read):
    assert "results/funlda/ld.h5" in read(FUNLDA % "ld: {bfile: gwas/panel}")[0].targets


def test_marks_that_trade_files_are_a_change_even_without_shards(read, example, tmp_path):
    first, second = (example / f"tracks/liver-{mark}.bw" for mark in ("H3K4me1", "H3K4me3"))
    seen = []
    for marks in (("H3K4me1", "H3K4me3"), ("H3K4me3", "H3K4me1")):
        (tmp_path / "sheet.tsv").write_text(f"liver\t{marks[0]}\t{first}\nliver\t{marks[1]}\t{second}\n")
        seen.append(read(f"funlda: {{samples: {tmp_path}/sheet.tsv}}")[0].every_track(None))
    assert seen[0] != seen[1]


def test_keys_become_the_options_of_their_commands(read):
    steps = "train: {classes: [3, 5], max_iter: 9}, score: {calibrate: false, active: 5}, report: false"
    funlda, csp, _ = read(FUNLDA % f"{steps}, variants: {{variants: variants.vcf}}")
    assert funlda.steps["train"].arguments() == ["--classes=3,5", "--max-iter=9"]
    assert {"--no-calibrate", "--active=5"} < set(funlda.steps["variants"].arguments())
    assert funlda.targets == [f"results/funlda/{step}.h5" for step in ("train", "score", "variants")]
    assert csp.targets == []


def test_the_steps_name_options_that_their_commands_have(read):
    read(FUNLDA % "")
    options, steps = map(importlib.import_module, ("options", "steps"))
    every = set()
    for step in (step for study in steps.STUDIES.values() for step in study.values()):
        keys = set(options.parameters_of(step.command))
        assert {*step.wired.split(), *step.required.split(), *step.links} <= keys, step
        every |= keys
        for key, parameter in options.parameters_of(step.command).items():
            names_file = re.search("FILE|TABLE|VARIANTS|RESULT|PREFIX|SEGMENTS|BED", parameter.metavar or "")
            if names_file and parameter.param_type_name == "option" and key not in step.wired.split():
                # Or else a change to that file would redo nothing.
                assert key in {"output"} | steps.FILE_KEYS | steps.PREFIX_KEYS | steps.FILE_OR_WORD_KEYS
    assert every >= steps.FILE_KEYS | steps.PREFIX_KEYS | steps.FILE_OR_WORD_KEYS


def test_roadmap_and_a_study_of_reads_are_planned_for_slurm(snakemake, example, tmp_path):
    pytest.importorskip("snakemake_executor_plugin_slurm")
    sheet = shutil.copy(ROOT / "workflow/config/roadmap.tsv", tmp_path)
    for line in (tmp_path / "roadmap.tsv").read_text().splitlines()[1:]:
        stand_in = tmp_path / line.split("\t")[2]
        stand_in.parent.mkdir(parents=True, exist_ok=True)
        stand_in.touch()
    rows = read_sheet(sheet)
    assert len(rows) == 635 and {row.sample for row in rows} == set(epigenomes())
    config = yaml.safe_load((ROOT / "workflow/config/roadmap.yaml").read_text())
    config["stack-hmm"] = {
        "samples": str(example / "cohort/samples.tsv"),
        "correct": {"covariates": str(example / "cohort/covariates.tsv")},
        "train": {"states": "5-100:5"},
    }
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(config))
    process = snakemake(tmp_path, "--profile", ROOT / "workflow/profiles/slurm", "--dry-run", "-p")
    log = process.communicate(timeout=120)[0]
    assert process.returncode == 0, log
    for rule, count in (("funlda_valley", 127), ("funlda_score", 127), ("hmm_train", 20), ("hmm_count", 1)):
        assert re.search(rf"\n{rule} +{count}\n", log)
    assert "funtools stack-hmm binarize results/stack-hmm/correct.h5" in log


def test_every_file_of_the_workflow_is_installed():
    installed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["data-files"]
    shipped = {
        f"{folder}/{path.name}"
        for folder, patterns in installed.items()
        for pattern in patterns
        for path in ROOT.glob(pattern)
    }
    files = [path for path in (ROOT / "workflow").rglob("*") if path.is_file() and path.suffix != ".pyc"]
    assert {f"share/funtools/{path.relative_to(ROOT)}" for path in files} <= shipped
