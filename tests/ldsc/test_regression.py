import gzip
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from funtools import parallel
from funtools.bins import Grid
from funtools.example.tissues import GENOME
from funtools.io.binned import BinnedTracks
from funtools.io.store import create_store
from funtools.ldsc import regression
from funtools.ldsc.results import liability_factor
from tests.reference import ldsc as plain

COLUMNS = (
    "trait annotation tau tau_se z p tau_star prop_snps prop_h2 prop_h2_se enrichment enrichment_se "
    "enrichment_p fdr h2 h2_se intercept intercept_se"
)
FIXTURES = Path(__file__).parent.parent / "fixtures"


@pytest.fixture
def same(numbers):
    def check(found, expected, names=COLUMNS.split()[2:], rel=1e-3):  # noqa: B008
        assert found["annotation"] == expected["annotation"]
        for name in names:
            assert numbers(found, name) == pytest.approx(numbers(expected, name), rel=rel, nan_ok=True), name

    return check


@pytest.mark.parametrize("intercept", [None, 1.1])
@pytest.mark.parametrize("tissues", [0, 2, 70])
def test_fits_equal_the_plain_twin(monkeypatch, simd, tissues, intercept):
    monkeypatch.setattr(regression, "_PIECE_SNPS", 150)
    rng = np.random.default_rng(tissues)
    scores, counts = (
        rng.gamma(1, 2, (3 + tissues, 2000)).astype(np.float32),
        rng.uniform(1e3, 1e4, 3 + tissues),
    )
    scores[2] = scores[0] + scores[1] + scores[2] / 100  # nearly collinear, as real baselines are
    rows = np.flatnonzero(rng.random(2000) < 0.8)
    n, weights = rng.uniform(5e3, 1e4, len(rows)), rng.gamma(2, 2, len(rows))
    chisq = rng.chisquare(1, len(rows)) * (1 + 2e-5 * n * scores[0, rows])
    seen = regression.Observations(rows, chisq, n, weights, 8)
    sums, tested, found = regression.moments(scores, 3, seen), list(range(3, 3 + tissues)), []
    for threads in (1, 2):
        parallel.set_threads(threads)
        fits = regression.PartitionedFits(scores, [0, 1, 2], tested, counts, sums, seen, intercept)
        found.append(fits.fit(max(tissues - 1, 0)))
    model = [0, 1, 2, *tested[-1:]]
    design = scores[model][:, rows].T.astype(float)
    tau, error, level = plain.partitioned_fit(design, counts[model], chisq, n, weights, intercept, 8)
    assert np.array_equal(found[0].tau, found[1].tau)
    assert found[0].tau[0] == pytest.approx(tau, rel=1e-6, abs=0)
    assert regression.standard_error(found[0].tau) == pytest.approx(error, rel=1e-6, abs=0)
    assert found[0].intercept[0] == pytest.approx(level)


def test_the_example_finds_each_planted_tissue(funtools, numbers, gwas, example_ld, tmp_path):
    traits = sorted(gwas.glob("*.tsv"))
    run = funtools("ldsc-weight", "tissues", *traits, "--ld", example_ld, "--top", 1)
    assert run.rows[0][:18] == COLUMNS.split()
    assert run.table["annotation"] == ["liver", "liver", "blood", "heart"]
    assert (numbers(run.table, "fdr") < 1e-4).all()
    assert (numbers(run.table, "enrichment") > 5).all()
    assert "on the maximum score" in run.err

    for name in ("z.h5", "z.tsv"):
        funtools("ldsc-weight", "tissues", *traits, "--ld", example_ld, "-o", tmp_path / name)
        pairs = funtools("ldsc-weight", "correlate", tmp_path / name, "--jaccard", gwas / "jaccard.txt").table
        assert (pairs["trait1"][0], pairs["trait2"][0]) == ("bilirubin", "cholesterol")
        assert (numbers(pairs, "r") > 0.9).tolist() == [True] + [False] * 5


def test_one_column_finds_the_planted_heritability(funtools, numbers, gwas, tmp_path):
    funtools("ldsc-weight", "ld", "--bfile", gwas / "panel", "-o", tmp_path / "base.h5")
    command = ["ldsc-weight", "h2", gwas / "pulse.tsv", gwas / "platelets.tsv", "--ld", tmp_path / "base.h5"]
    observed = funtools(*command, "--intercept", 1).table
    assert (abs(numbers(observed, "h2") - 0.2) < 2.5 * numbers(observed, "h2_se")).all()
    assert (observed["enrichment"], observed["intercept_se"]) == (["1", "1"], ["NA", "NA"])
    scaled = funtools(*command, "--intercept", 1, "--samp-prev", "0.5,NA", "--pop-prev", "0.01,NA").table
    assert liability_factor(0.5, 0.01) == pytest.approx(0.551907, rel=1e-5)
    assert numbers(scaled, "h2") / numbers(observed, "h2") == pytest.approx([0.551907, 1], rel=1e-4)
    funtools(*command, "--samp-prev", "0.5", code=2)


def test_raw_munged_and_renamed_files_agree(funtools, same, gwas, example_ld, tmp_path):
    def h2(path, **more):
        return funtools("ldsc-weight", "h2", path, "--ld", example_ld, **more)

    expected = h2(gwas / "pulse.tsv").table
    for name in ("pulse.sumstats.gz", "pulse.h5"):
        funtools("ldsc-weight", "munge", gwas / "pulse.tsv", "-o", tmp_path / name)
        same(h2(tmp_path / name).table, expected)
    funtools("export", tmp_path / "pulse.h5", "--format", "ldsc", "-o", tmp_path / "out")
    assert len({gzip.decompress(path.read_bytes()) for path in tmp_path.rglob("*.sumstats.gz")}) == 1

    header, *lines = (gwas / "pulse.tsv").read_text().replace("snp", "rs").splitlines(keepends=True)
    (tmp_path / "renamed.tsv").write_text(header + "".join(lines[::-1]))
    same(h2(tmp_path / "renamed.tsv").table, expected)
    (tmp_path / "moved.tsv").write_text(
        header
        + re.sub(r"\t(\d+)\tA", lambda at: f"\t{int(at[1]) + 40}\tA", "".join(lines[::3])).replace(
            "0\tA", "1\tA"
        )
    )
    assert "positions of one build" in h2(tmp_path / "moved.tsv", code=1).err


def test_exported_files_give_the_stores_results(funtools, same, gwas, example_ld, exported):
    trait = gwas / "pulse.tsv"
    files = ["--weights", exported / "weights.", "--frq", exported / "frq.", "--chromosomes", "1-2"]
    expected = funtools("ldsc-weight", "tissues", trait, "--ld", example_ld).table
    for ld in (exported / "tissues.ldcts", example_ld):
        same(
            funtools(
                "ldsc-weight", "tissues", trait, "--ld", ld, "--baseline", exported / "baseline.@", *files
            ).table,
            expected,
        )
    joint = funtools("ldsc-weight", "h2", trait, "--ld", exported / "ld.", *files).table
    expected = funtools("ldsc-weight", "h2", trait, "--ld", example_ld).table
    same({name: values[1:] + values[:1] for name, values in joint.items()}, expected)

    blind = funtools("ldsc-weight", "h2", trait, "--ld", exported / "ld.", *files[:2], *files[4:])
    assert set(blind.table["enrichment"]) == {"NA"}
    assert "--frq" in blind.err
    assert (
        "ld.3.l2.ldscore does not exist"
        in funtools("ldsc-weight", "h2", trait, "--ld", exported / "ld.", code=1).err
    )
    alone = funtools("ldsc-weight", "h2", trait, "--ld", exported / "tissues/heart.", *files, code=1)
    assert "no all-SNP column" in alone.err


def test_export_replaces_only_its_own_files(funtools, example_ld, tmp_path):
    for _ in range(2):
        funtools("export", example_ld, "--format", "ldsc", "-o", tmp_path / "ours")
    (tmp_path / "baseline.1.l2.M").write_text("published")
    assert "baseline.1.l2.M" in funtools("export", example_ld, "--format", "ldsc", "-o", tmp_path, code=1).err
    assert (tmp_path / "baseline.1.l2.M").read_text() == "published"


def test_faulty_annotations_get_na_and_leave_the_rest_alone(funtools, same, gwas, example_ld, tmp_path):
    signed = np.random.default_rng(0).normal(size=len((gwas / "panel.bim").read_text().splitlines()))
    lines = [f"0\t2\t{int(row == 4)}\t{value:.3f}\n" for row, value in enumerate(signed)]
    (tmp_path / "odd.annot").write_text("empty\tconstant\tsingle\tsigned\n" + "".join(lines))
    panel = ["ldsc-weight", "ld", "--bfile", gwas / "panel", "--window", "1kb"]
    funtools(*panel, "-o", tmp_path / "base.h5")
    funtools(*panel, "--annot", gwas / "regions", "-o", tmp_path / "clean.h5")
    funtools(*panel, "--annot", tmp_path / "odd.annot", "-o", tmp_path / "odd.h5")
    scan = [
        "ldsc-weight",
        "tissues",
        gwas / "pulse.tsv",
        "--baseline",
        tmp_path / "base.h5",
        "--ld",
        tmp_path / "clean.h5",
    ]
    clean, mixed = funtools(*scan).table, funtools(*scan, "--ld", tmp_path / "odd.h5").table
    rows = {name: row for row, name in enumerate(mixed["annotation"])}
    same(
        {name: [values[rows[t]] for t in clean["annotation"]] for name, values in mixed.items()},
        clean,
        ["tau", "p"],
    )
    for name, reason in (("empty", "empty"), ("constant", "collinear")):
        assert (mixed["tau"][rows[name]], reason in mixed["note"][rows[name]]) == ("NA", True)
    assert [mixed[name][rows["signed"]] == "NA" for name in ("tau_star", "enrichment")] == [False, True]

    joint = funtools("ldsc-weight", "h2", gwas / "pulse.tsv", "--ld", tmp_path / "odd.h5").table
    assert [tau == "NA" for tau in joint["tau"]] == [True, True, False, False, False]


def test_a_tissue_that_is_the_maximum_is_still_tested(funtools, numbers, gwas, tmp_path):
    (tmp_path / "nowhere.bed").write_text("chr1\t0\t1\n")
    annotations = ["--annot", gwas / "regions/heart.bed", "--annot", tmp_path / "nowhere.bed"]
    funtools("ldsc-weight", "ld", "--bfile", gwas / "panel", *annotations, "-o", tmp_path / "ld.h5")
    run = funtools("ldsc-weight", "tissues", gwas / "pulse.tsv", "--ld", tmp_path / "ld.h5")
    assert numbers(run.table, "z")[0] > 4
    assert run.table["z"][1] == "NA"
    assert "fitted heart without the maximum" in run.err


def test_classes_take_the_place_of_the_base(funtools, numbers, gwas, tmp_path):
    grid, parts = Grid(GENOME, 25), ["class1", "class2", "class3"]
    regions = [line.split() for line in (gwas / "regions/heart.bed").read_text().splitlines()]
    with create_store(tmp_path / "s.h5", "scores") as store:
        tracks = BinnedTracks.create(store, grid, 3)
        store.write_table(
            "tracks", {"name": [f"heart:{p}" for p in parts], "tissue": ["heart"] * 3, "part": parts}
        )
        for window in grid.windows():
            posteriors = np.random.default_rng(0).dirichlet([1, 1, 0.01], window.stop)
            for _, start, end in (region for region in regions if region[0] == window.chrom):
                posteriors[int(start) // 25 : int(end) // 25] = 0, 0, 1
            for track, values in enumerate(posteriors.T.round(3).astype(np.float32)):
                tracks.write(track, window, tracks.pack(values))
    options = ["--annot", tmp_path / "s.h5", "--parts", "classes", "-o", tmp_path / "ld.h5"]
    funtools("ldsc-weight", "ld", "--bfile", gwas / "panel", *options)
    table = funtools("ldsc-weight", "h2", gwas / "pulse.tsv", "--ld", tmp_path / "ld.h5").table
    assert table["note"] == ["NA", "NA", "NA", "the classes add up to it"]
    assert numbers(table, "prop_h2")[:3].sum() == pytest.approx(1, abs=1e-3)
    assert numbers(table, "enrichment")[2] > 5


def test_the_mhc_is_left_out_and_chromosomes_may_come_apart(funtools, same, gwas, tmp_path):
    for suffix in ("bed", "fam"):
        shutil.copy(gwas / f"panel.{suffix}", tmp_path)
    rows = [line.split() for line in (gwas / "panel.bim").read_text().splitlines()]
    moved = [
        ["6", *row[1:3], str(int(row[3]) + 24_500_000), *row[4:]] if row[0] == "chr2" else row for row in rows
    ]
    (tmp_path / "panel.bim").write_text("".join("\t".join(row) + "\n" for row in moved))
    for name, chromosomes in (("all", "1,6"), ("1", "1"), ("6", "6")):
        funtools(
            "ldsc-weight",
            "ld",
            "--bfile",
            tmp_path / "panel",
            "--chromosomes",
            chromosomes,
            "-o",
            tmp_path / f"{name}.h5",
        )
    h2 = ["ldsc-weight", "h2", gwas / "pulse.tsv", "--ld"]
    outside = sum(row[0] != "6" or int(row[3]) < 25_000_000 for row in moved)
    whole = funtools(*h2, tmp_path / "all.h5").table
    assert whole["snps"] == [str(outside)]
    assert funtools(*h2, tmp_path / "all.h5", "--keep-mhc").table["snps"] == [str(len(rows))]
    same(funtools(*h2, tmp_path / "@.h5", "--chromosomes", "1,6").table, whole, rel=0)
    assert (
        "lacks chromosome 6" in funtools(*h2, tmp_path / "all.h5", "--weights", tmp_path / "1.h5", code=1).err
    )


def test_files_of_the_first_release_still_open(funtools, numbers):
    table = funtools("ldsc-weight", "h2", FIXTURES / "sumstats.h5", "--ld", FIXTURES / "ld-scores.h5").table
    stored = funtools("export", FIXTURES / "heritability.h5", "--table", "results").table
    assert table["annotation"] == stored["annotation"] == ["heart", "base"]
    assert numbers(table, "enrichment") == pytest.approx(numbers(stored, "enrichment"), rel=1e-4)
    assert funtools("export", FIXTURES / "trait-correlations.h5", "--table", "results").rows[0][:3] == [
        "trait1",
        "trait2",
        "r",
    ]


def test_partitioned_equals_ldsc_on_real_data(funtools, numbers, real_data):
    folder = real_data / "ldsc/partitioned"
    files = ["--ld", folder / "annotations.", "--weights", folder / "weights.", "--not-m-5-50"]
    found = funtools("ldsc-weight", "h2", folder / "RBC.sumstats.gz", *files).table
    lines = (folder / "expected_ldsc2.0.1.results").read_text().splitlines()
    expected = {name: values for name, *values in zip(*map(str.split, lines), strict=True)}
    assert [f"{name}_0" for name in found["annotation"]] == expected.pop("Category")
    ours = "prop_snps prop_h2 prop_h2_se enrichment enrichment_se enrichment_p tau tau_se z"
    for name, theirs in zip(ours.split(), expected, strict=True):
        assert numbers(found, name) == pytest.approx(numbers(expected, theirs), rel=1e-5, abs=0, nan_ok=True)


@pytest.mark.skipif(not shutil.which("ldsc.py"), reason="ldsc is not installed")
class TestAgainstLdsc:
    @pytest.fixture
    def ldsc(self, funtools, gwas, exported, tmp_path):
        funtools("ldsc-weight", "munge", gwas / "pulse.tsv", "-o", tmp_path / "pulse.sumstats.gz")

        def run(mode, *options):
            files = [
                tmp_path / "pulse.sumstats.gz",
                "--w-ld-chr",
                exported / "weights.",
                "--out",
                tmp_path / "x",
            ]
            subprocess.run(["ldsc.py", mode, *files, *options], check=True, capture_output=True)
            return {path.name[2:]: path.read_text() for path in tmp_path.glob("x.*")}

        return run

    def test_tissues(self, funtools, numbers, ldsc, gwas, example_ld, exported):
        written = ldsc(
            "--h2-cts", "--ref-ld-chr", exported / "baseline.", "--ref-ld-chr-cts", exported / "tissues.ldcts"
        )
        names, *expected = zip(
            *map(str.split, written["cell_type_results.txt"].splitlines()[1:]), strict=True
        )
        found = funtools("ldsc-weight", "tissues", gwas / "pulse.tsv", "--ld", example_ld).table
        assert found["annotation"] == list(names)
        for name, values in zip(("tau", "tau_se", "p"), expected, strict=True):
            assert numbers(found, name) == pytest.approx(np.array(values, float), rel=1e-4, abs=0)

    def test_overlapping_annotations(self, funtools, numbers, ldsc, gwas, example_ld, exported):
        written = ldsc(
            "--h2", "--ref-ld-chr", exported / "ld.", "--overlap-annot", "--frqfile-chr", exported / "frq."
        )
        expected = np.array([line.split()[1:] for line in written["results"].splitlines()[2:]], float)
        found = funtools("ldsc-weight", "h2", gwas / "pulse.tsv", "--ld", example_ld).table
        for name, values in zip(COLUMNS.split()[7:13], expected.T, strict=True):
            assert numbers(found, name)[:3] == pytest.approx(values, rel=1e-4, abs=0)

    @pytest.mark.parametrize("fixed", [[], ["1.05"]])
    def test_one_column(self, funtools, numbers, ldsc, gwas, tmp_path, fixed):
        funtools("ldsc-weight", "ld", "--bfile", gwas / "panel", "-o", tmp_path / "base.h5")
        funtools("export", tmp_path / "base.h5", "--format", "ldsc", "-o", tmp_path)
        written = ldsc(
            "--h2",
            "--ref-ld-chr",
            tmp_path / "ld.",
            "--print-delete-vals",
            *["--intercept-h2"] * len(fixed),
            *fixed,
        )
        options = ["--ld", tmp_path / "base.h5", *["--intercept"] * len(fixed), *fixed]
        found = funtools("ldsc-weight", "h2", gwas / "pulse.tsv", *options).table
        left_out = np.array(written["delete"].split(), float)
        assert numbers(found, "h2_se") == pytest.approx(np.sqrt(199 * left_out.var()), rel=1e-5)
        for name, label in (("h2", "h2"), ("intercept", "Intercept")):
            expected = float(re.search(rf"{label}: \D*([\d.]+\d)", written["log"].partition("Total")[2])[1])
            assert numbers(found, name) == pytest.approx(expected, abs=6e-5)
