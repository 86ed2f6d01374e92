import gzip
import shutil
import subprocess
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from funtools.association.genotypes import open_genotypes
from funtools.hmm.model import write_models
from funtools.io.store import open_store
from funtools.io.vcf import open_vcf
from tests.reference.association import least_squares, model_file, numbers, stacked_model, write_rows
from tests.reference.genotypes import random_dosages, write_panel

PEOPLE = [f"p{number}" for number in range(60)]
CAUSAL = 150
VCF_HEAD = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t"
needs_plink = pytest.mark.skipif(not shutil.which("plink2"), reason="plink2 is not installed")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """State 2 follows a variant, and state 3 is high in one person. The panel is in another order."""
    folder, rng = tmp_path_factory.mktemp("gqtl"), np.random.default_rng(0)
    dosages = random_dosages(rng, 400, 60, 0.03)
    dosages[CAUSAL] = rng.binomial(2, 0.4, 60)
    emissions = {mark: 0.4 * rng.random((4, 60)) for mark in ("A", "B")}
    for values in emissions.values():
        values[1] = 0.3 * (values[1] + dosages[CAUSAL])
        values[2] = 0.01 * values[2] + 0.9 * (np.arange(60) == 7)
    order, age = rng.permutation(60), rng.normal(50, 9, 60)
    iid = [PEOPLE[i] for i in order]
    return SimpleNamespace(
        dosages=dosages,
        emissions=emissions,
        age=age,
        model=model_file(folder / "model.h5", emissions),
        prefix=write_panel(folder / "panel", dosages[:, order], 50_000 * np.arange(1, 401), iid=iid),
        covariates=write_rows(folder / "age.tsv", ["IID", "age"], zip(PEOPLE[::-1], age[::-1], strict=True)),
    )


@pytest.fixture
def gqtl(funtools, study):
    def run(*options, code=0, model=study.model, genotypes=("--bfile", study.prefix)):
        return funtools("stack-hmm", "gqtl", "--model", model, *genotypes, *options, code=code)

    return run


def test_finds_the_planted_variant(gqtl, tmp_path):
    run = gqtl("--pcs", 2)
    assert run.rows[0][:8] == ["chrom", "pos", "id", "state", "mark", "beta", "se", "p"]
    assert [row[2:5] for row in run.rows[1:]] == [["rs10150", "2", "A"], ["rs10150", "2", "B"]]
    assert "p <= 6.25e-09" in run.err
    assert "1 gQTLs, 1 of them outside the 1 singleton states; with individuals permuted, 0.0" in run.err
    gqtl("-o", tmp_path / "out.h5")
    with open_store(tmp_path / "out.h5", "gqtl") as store:
        assert store.table("states")["singleton"].tolist() == [0, 0, 1, 0]
        assert store.table("summary")["pcs"] == 20


def test_every_row_is_plain_least_squares(gqtl, study):
    table = gqtl("--pcs", 0, "--covariates", study.covariates, "--max-p", 0.05).table
    keys = list(zip(table["pos"], table["state"], table["mark"], strict=True))
    expected = [
        least_squares(study.emissions[mark][int(state) - 1], study.dosages[int(pos) // 50_000 - 1], study.age)
        for pos, state, mark in keys
    ]
    assert len(keys) > 20
    np.testing.assert_allclose(numbers(table, "beta", "se", "p").T, expected, rtol=1e-5)
    assert table["singleton"] == [str(int(state == "3")) for state in table["state"]]


def test_singletons_give_as_many_hits_when_permuted(gqtl, tmp_path):
    rng = np.random.default_rng(0)
    prefix = write_panel(tmp_path / "rare", rng.binomial(2, 0.07, (3000, 60)).astype(float))
    model = model_file(tmp_path / "model.h5", {"A": 0.9 * np.eye(60)[:12] + 0.001 * rng.random((12, 60))})
    gqtl("--max-p", 1e-5, "-o", tmp_path / "out.h5", model=model, genotypes=("--bfile", prefix))
    with open_store(tmp_path / "out.h5") as store:
        summary = store.table("summary")
        assert store.table("hits")["top_share"].min() > 0.99
    assert summary["gqtls"] > 50 and summary["nonsingleton_gqtls"] == 0
    assert summary["permuted"] == pytest.approx(summary["gqtls"], rel=0.3)


@needs_plink
def test_equals_plink2(gqtl, study, tmp_path):
    def plink(*options):
        command = ["plink2", "--bfile", study.prefix, "--maf", 0.05001, "--out", tmp_path / "peer", *options]
        subprocess.run([*map(str, command), "--memory", "1000"], check=True, capture_output=True)

    plink("--pca", 3, "meanimpute")
    gqtl("--pcs", 3, "--max-p", 1, "-o", tmp_path / "out.h5")
    with open_store(tmp_path / "out.h5") as store:
        hits, components = store.table("hits"), np.column_stack([*store.table("components").values()][1:])
    peer = np.loadtxt(tmp_path / "peer.eigenvec", skiprows=1, usecols=(-3, -2, -1))
    np.testing.assert_allclose(abs(components), abs(peer), atol=1e-5)

    write_rows(tmp_path / "y.tsv", ["#IID", "y"], zip(PEOPLE, study.emissions["B"][1], strict=True))
    plink(
        "--pheno",
        tmp_path / "y.tsv",
        "--covar",
        tmp_path / "peer.eigenvec",
        "--glm",
        "hide-covar",
        "omit-ref",
    )
    peer = np.genfromtxt(tmp_path / "peer.y.glm.linear", names=True, dtype=None, encoding="utf-8")
    ours = {name: values[(hits["state"] == 2) & (hits["mark"] == b"B")] for name, values in hits.items()}
    assert ours["pos"].tolist() == peer["POS"].tolist() and ours["n"].tolist() == peer["OBS_CT"].tolist()
    assert ours["n"].min() < 60
    np.testing.assert_allclose(ours["beta"], peer["BETA"], rtol=1e-4, atol=1e-6)
    np.testing.assert_allclose([ours["se"], ours["p"]], [peer["SE"], peer["P"]], rtol=2e-4)


def test_a_vcf_gives_the_same(gqtl, study, tmp_path):
    calls = np.array(["0|0", "1|0", "1|1", "./."])[np.nan_to_num(study.dosages, nan=3).astype(int)]
    lines = [f"1\t{50_000 * (i + 1)}\trs10{i}\tG\tA\t.\t.\t.\tGT\t" + "\t".join(calls[i]) for i in range(400)]
    for name, part in (("a.vcf.gz", lines[:90]), ("b.vcf.gz", lines[90:])):
        (tmp_path / name).write_bytes(
            gzip.compress("\r\n".join([VCF_HEAD + "\t".join(PEOPLE), *part]).encode())
        )
    files = ("--vcf", tmp_path / "a.vcf.gz", "--vcf", tmp_path / "b.vcf.gz")
    assert gqtl("--max-p", 0.01, genotypes=files).out == gqtl("--max-p", 0.01, "--threads", 1).out


def test_vcf_calls(tmp_path):
    rows = [
        "1\t5\t.\tA\tC,GT\t.\t.\t.\tGT:DP\t0/2:9\t1|2:3\t2/2\t.:4\t./1",
        "X\t9\t.\tA\tC\t.\t.\t.\tGT\t1\t0\t0/1\t|1|1\t.",
        "X\t9\t.\tA\tG\t.\t.\t.\tGT\t0/0\t0/1\t1/1\t0/10\t1/0",
    ]
    (path := tmp_path / "calls.vcf").write_text("\n".join([VCF_HEAD + "a\tb\tc\td\te", *rows]))
    with open_vcf([path]) as panel:
        assert [panel.markers.alleles[code] for code in panel.markers.a1] == ["C", "GT", "C", "G"]
        expected = [[0, 1, 0, 9, 9], [1, 1, 2, 9, 9], [2, 0, 1, 2, 9], [0, 1, 2, 0, 1]]
        assert np.nan_to_num(panel.dosages(np.arange(4)), nan=9).tolist() == expected
    with open_genotypes(vcf=[path]) as autosomes, open_genotypes(None, [path], ["all"]) as everything:
        assert (len(autosomes.rows), len(everything.rows)) == (2, 4)


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ("GT\t0/0\t0/1", "line 3: c has no genotype"),
        ("GT\t0/0\t0/x\t0/0", "line 3: b has no genotype"),
        ("GT\t0/0\t0/1/1\t0/0", "line 3: b has no genotype"),
        ("GT\t0/0\t0/1\t0/0\t0/0", "more fields than the 3 samples"),
        ("DS\t0.1\t1\t2", "does not begin with GT"),
    ],
)
def test_bad_vcf(gqtl, tmp_path, fields, problem):
    (path := tmp_path / "bad.vcf").write_text(f"{VCF_HEAD}a\tb\tc\n1\t5\t.\tA\tC\t.\t.\t.\t{fields}\n")
    assert problem in gqtl(genotypes=("--vcf", path), code=1).err


def test_marks_may_have_different_individuals(gqtl, study, tmp_path):
    whole = stacked_model(study.emissions)
    write_models(
        tmp_path / "m.h5", [replace(whole, tracks=whole.tracks[5:], emissions=whole.emissions[:, 5:])]
    )
    table = gqtl("--pcs", 0, model=tmp_path / "m.h5").table
    assert (table["mark"], table["n"]) == (["A", "B"], ["55", "60"])
    expected = least_squares(study.emissions["A"][1, 5:], study.dosages[CAUSAL, 5:], np.empty((55, 0)))
    np.testing.assert_allclose(numbers(table, "beta", "se", "p")[:, 0], expected, rtol=1e-5)


@pytest.mark.parametrize("name", ["hits.tsv", "hits.h5"])
def test_replication(gqtl, tmp_path, name):
    gqtl("--pcs", 0, "-o", tmp_path / name)
    gqtl("--pcs", 0, "--replicate", tmp_path / name, "-o", tmp_path / "out.h5")
    with open_store(tmp_path / "out.h5", "gqtl-replication") as store:
        hits, summary = store.table("hits"), store.table("summary")
    assert hits["state"].tolist() == [1, 2, 4] * 2
    assert summary["p"] == pytest.approx(stats.mannwhitneyu(hits["p"], (np.arange(6) + 0.5) / 6).pvalue)
    assert summary["permutation_p"] == 1 / 200


def test_replication_minds_alleles(gqtl, tmp_path):
    header, place = ["chrom", "pos", "ref", "alt"], ["chr1", 50_000 * (CAUSAL + 1)]
    other_strand = write_rows(tmp_path / "flipped.tsv", header, [[*place, "T", "C"]])
    assert set(gqtl("--replicate", other_strand).table["id"]) == {"rs10150"}
    other_variant = write_rows(tmp_path / "other.tsv", header, [[*place, "A", "C"]])
    assert "none of the variants" in gqtl("--replicate", other_variant, code=1).err


def test_refusals(gqtl, study, tmp_path):
    strangers = model_file(tmp_path / "strangers.h5", study.emissions, [f"x{name}" for name in PEOPLE])
    assert "share 0 individuals" in gqtl(model=strangers, code=1).err
    assert "too few for a test" in gqtl("--pcs", 58, code=1).err
    assert "lower --maf" in gqtl("--maf", 0.5, "--pcs", 0, code=1).err
    assert "--bfile PREFIX or --vcf" in gqtl(genotypes=(), code=2).err
    assert "both an input and the output" in gqtl("-o", f"{study.prefix}.bim", code=2).err
