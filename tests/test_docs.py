"""Every command in the docs and man pages runs as written, and finds what the text says."""

import csv
import inspect
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from funtools.io.store import open_store
from tests.conftest import COMMANDS, ROOT

PAGES = sorted(str(path.relative_to(ROOT)) for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
FENCE = re.compile(r"(?ms)^```(\w*)\n(.*?)^```")


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def script_of(page):
    """A page's shell and Python blocks, in order, as one shell script."""
    forms = {"sh": "{}", "python": "python - <<'EOF'\n{}EOF\n"}
    return "".join(forms[kind].format(code) for kind, code in FENCE.findall(text_of(page)) if kind in forms)


@pytest.fixture
def shell(tmp_path_factory, tmp_path):
    """Runs a script in `tmp_path`, with this checkout as `funtools` and `python`."""
    programs = tmp_path_factory.mktemp("bin")
    for name, arguments in {"funtools": "-m funtools", "python": ""}.items():
        (programs / name).write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} {arguments} "$@"\n')
        (programs / name).chmod(0o755)
    environment = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}", "PYTHONPATH": str(ROOT)}

    def run(script, **variables):
        options = {"cwd": tmp_path, "env": environment | variables, "capture_output": True, "text": True}
        done = subprocess.run(["bash", "-euxo", "pipefail", "-c", script], **options)
        assert done.returncode == 0, done.stderr[-3000:]
        assert "Warning" not in done.stderr
        return done

    return run


def rows_of(path):
    with open(path, encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def table_of(path, name):
    with open_store(path) as store:
        return store.table(name)


def guide_findings(folder):
    results = table_of(folder / "demo/tissues.h5", "results")
    best = dict(zip(results["trait"][::-1], results["annotation"][::-1], strict=True))
    assert best == {"cholesterol": "liver", "bilirubin": "liver", "pulse": "heart", "platelets": "blood"}
    credible = table_of(folder / "demo/credible.h5", "variants")
    assert credible["posterior"].argmax() != credible["pip"].argmax()
    assert set(table_of(folder / "demo/gqtls.h5", "hits")["id"]) == {b"rs1000"}


def funlda_findings(folder):
    assert [*table_of(folder / "model.h5", "classes")["label"][-3:]] == ["inactive", "enhancer", "promoter"]
    best = {row["eqtl_tissue"]: row["tissue"] for row in rows_of(folder / "best.tsv")}
    tissues = "Whole_Blood", "Cells_EBV-transformed_lymphocytes", "Artery_Aorta"
    assert [best[name] for name in tissues] == ["E035", "E032", "E065"]
    assert [row["annotation"] for row in rows_of(folder / "height.tsv") if float(row["fdr"]) < 0.05] == [
        "E065"
    ]
    assert sum(round(float(row["enrichment"])) == 54 for row in rows_of(folder / "rbc.tsv")) == 2


def csp_findings(folder):
    assert len({row["cluster"] for row in rows_of(folder / "clusters.tsv")}) == 10
    assert table_of(folder / "catalog.h5", "enrichment")["fdr"].min() > 0.05
    accuracy = table_of(folder / "predictor.h5", "accuracy")
    assert accuracy["clusters"] == 65 and accuracy["aupr"] > accuracy["base_rate"]


def hmm_findings(folder):
    assert [row["states"] for row in rows_of(folder / "selection.tsv") if row["chosen"] == "1"] == ["50"]
    assert sorted(float(row["spearman"]) for row in rows_of(folder / "matches.tsv"))[25] > 0.9
    assert sum(bool(re.search("Prom|Tss|Enh", row["label"])) for row in rows_of(folder / "labels.tsv")) > 35
    assert table_of(folder / "sex.h5", "associations")["p_adjusted"][0] > 0.05


FINDINGS = {
    "docs/guide.md": guide_findings,
    "docs/recipes/fun-lda.md": funlda_findings,
    "docs/recipes/csp.md": csp_findings,
    "docs/recipes/stacked-hmm.md": hmm_findings,
}


@pytest.mark.parametrize("page", [page for page in PAGES if script_of(page)])
def test_a_page_runs(page, shell, tmp_path, request):
    # The checkout's workflow is only planned here; tests/workflow runs it on the same example.
    script = re.sub(r"(?m)^workflow=.*", f"workflow={shlex.quote(str(ROOT / 'workflow'))}", script_of(page))
    script = re.sub(r"(?m)^snakemake ", "python -m snakemake --dry-run ", script)
    shell(script, DATA=str(request.getfixturevalue("real_data").resolve()) if "$DATA" in script else "")
    if page in FINDINGS:
        FINDINGS[page](tmp_path)


def test_the_examples_of_the_man_pages_run_in_the_order_of_help(shell):
    examples = [COMMANDS[name].epilog.partition("Examples:\n")[2] for name in ("example", *COMMANDS)]
    done = shell("\n".join(dict.fromkeys(map(inspect.cleandoc, examples))))
    assert [name for name in COMMANDS if f"+ funtools {name} " not in done.stderr] == []


def test_make_demo(shell):
    makefile = shlex.quote(str(ROOT / "Makefile"))
    done = shell(f'make -f {makefile} demo INSTALLED=. -o . BIN="$(dirname "$(command -v funtools)")"')
    assert "chrom\tpos\tid\t" in done.stdout


@pytest.mark.parametrize("page", PAGES)
def test_no_command_hides_in_a_block_that_is_not_run(page):
    others = [code for kind, code in FENCE.findall(text_of(page)) if kind not in ("sh", "python")]
    assert re.findall(r"(?m)^(?:funtools|snakemake) .*", "\n".join(others)) == []


@pytest.mark.parametrize("page", PAGES)
def test_commands_named_in_prose_have_their_options(page):
    for words in re.findall(r"`funtools ([a-z][^`]*)`", FENCE.sub("", text_of(page))):
        names = [name for name in COMMANDS if f"{words} ".startswith(f"{name} ")]
        assert names or any(name.startswith(f"{words} ") for name in COMMANDS), words
        known = {flag for name in names for each in COMMANDS[name].params for flag in each.opts}
        assert set(re.findall(r"--[\w-]+", words)) <= known, words


def test_each_analysis_command_has_a_row_in_the_table_of_papers():
    utilities = {"example", "info", "merge", "ldsc-weight munge"}
    table = text_of("docs/papers.md")
    assert [name for name in COMMANDS if name not in utilities and f"`funtools {name}" not in table] == []


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", text_of(page)):
        path = ROOT / (Path(page).parent / target if target else page)
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
