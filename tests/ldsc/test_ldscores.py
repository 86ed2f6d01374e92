import gzip

import numpy as np
import pytest

from funtools.io.ldstore import StoredLd
from funtools.io.store import open_store
from funtools.io.tsv import write_tsv
from funtools.ldsc import ldscores
from tests.reference import ldsc as plain
from tests.reference.genotypes import random_dosages, write_panel

RNG = np.random.default_rng(0)
DOSAGES = random_dosages(RNG, 730, 75, 0.1)
POSITIONS = np.sort(RNG.integers(1, 60_000, 730))
IDS = np.array([f"rs10{number}" for number in range(730)])
VALUES = np.column_stack([RNG.random(730), RNG.random(730) < 0.05, RNG.normal(size=730)]).round(3)
NAMES = ["a1", "a2", "signed"]
COLUMNS = dict(zip(NAMES, VALUES.T, strict=True))


@pytest.fixture
def ld(funtools, tmp_path):
    write_panel(tmp_path / "p", DOSAGES, POSITIONS, cm_position=POSITIONS // 500 / 4)
    write_tsv(tmp_path / "thin.annot", COLUMNS)
    return lambda *options, **more: funtools("ldsc-weight", "ld", "--bfile", tmp_path / "p", *options, **more)


def usable(dosages, maf=0.0):
    frequency = np.nanmean(dosages, axis=1) / 2
    return (np.minimum(frequency, 1 - frequency) > maf + 1e-12) & (np.nanstd(dosages, axis=1) > 0)


def scores_of(run):
    return np.array([row[3:] for row in run.rows[1:]], float)


@pytest.mark.parametrize(
    ("window", "places", "size"),
    [
        ("9kb", POSITIONS, 9000),
        ("1cM", POSITIONS // 500 / 4, 1),
        ("70snps", None, 70),
        ("1Mb", POSITIONS, 1e6),
    ],
)
@pytest.mark.parametrize("run_snps", [100, 8192])
def test_scores_equal_the_plain_twin(ld, tmp_path, monkeypatch, simd, window, places, size, run_snps):
    monkeypatch.setattr(ldscores, "RUN_SNPS", run_snps)
    kept = usable(DOSAGES)
    places = np.arange(kept.sum()) if places is None else places[kept]
    one, two = (ld("--annot", tmp_path / "thin.annot", "--window", window, "--threads", n) for n in (1, 2))
    assert one.out == two.out
    assert one.rows[0] == ["CHR", "SNP", "BP", "a1L2", "a2L2", "signedL2"]
    expected = plain.ld_scores(DOSAGES[kept], VALUES[kept], places, size)
    assert scores_of(one) == pytest.approx(expected, rel=1e-5, abs=2e-5)


@pytest.mark.parametrize("listed", [slice(None, None, 3), slice(700, 703), slice(0, 1)])
def test_filters_and_what_the_store_holds(ld, tmp_path, monkeypatch, listed):
    for module in ("funtools.ldsc.ldscores", "funtools.io.ldstore"):
        monkeypatch.setattr(f"{module}.RUN_SNPS", 64)
    (tmp_path / "people").write_text("".join(f"p{number}\n" for number in range(5, 70)))
    dosages = DOSAGES[:, 5:70]
    kept = usable(dosages, 0.02)
    wanted = IDS[kept][listed] if listed.start != 700 else IDS[kept][-9:-6]
    (tmp_path / "snps").write_text("\n".join(wanted))
    filters = ["--keep", tmp_path / "people", "--maf", 0.02, "--snps", tmp_path / "snps"]
    ld("--annot", tmp_path / "thin.annot", "--window", "5kb", *filters, "-o", tmp_path / "ld.h5")

    written = np.isin(IDS[kept], wanted)
    values = np.column_stack([VALUES, np.ones(730), VALUES.max(axis=1)])[kept]
    expected = plain.ld_scores(dosages[kept], np.column_stack([values, written]), POSITIONS[kept], 5000)[
        written
    ]
    with open_store(tmp_path / "ld.h5") as store:
        stored = StoredLd("ld", [store])
        assert stored.names == [*NAMES, "base", "max"]
        snps, weights = stored.weights("1")
        assert snps.ids.astype(str).tolist() == wanted.tolist()
        assert np.column_stack([store.array("ld_1").T, weights]) == pytest.approx(expected, abs=1e-4)
        assert pytest.approx(values) == store.array("values_1").T
        assert stored.counts(False) == pytest.approx(values.sum(axis=0), abs=1e-4)
        assert stored.counts(True) == pytest.approx(values[usable(dosages, 0.05)[kept]].sum(axis=0), abs=1e-4)


def test_annotations_join_by_id_or_by_position_and_alleles(ld, tmp_path):
    expected = ld("--annot", tmp_path / "thin.annot").out
    order = np.append(np.random.default_rng(1).permutation(730), 0)
    shuffled = {name: column[order] for name, column in COLUMNS.items()}
    write_tsv(tmp_path / "ids.annot", {"SNP": np.append(IDS[order[:-1]], "other"), "CM": order} | shuffled)
    assert ld("--annot", tmp_path / "ids.annot").out == expected
    write_tsv(tmp_path / "places.tsv", {"chrom": np.full(730, "chr1"), "pos": POSITIONS} | COLUMNS)
    assert ld("--annot", tmp_path / "places.tsv").out == expected

    place = POSITIONS[
        usable(DOSAGES) & (np.diff(POSITIONS, append=0) > 0) & (np.diff(POSITIONS, prepend=0) > 0)
    ][0]
    (tmp_path / "one.annot").write_text(f"CHR BP A1 A2 x\n1 {place} A C 5\n1 {place} C T 1\n")
    (tmp_path / "x.bed").write_text(f"chr1\t{place - 1}\t{place}\n")
    found = ld("--annot", tmp_path / "one.annot")
    assert found.out == ld("--annot", tmp_path / "x.bed").out
    assert "has 1 of the" in found.err


def test_a_dense_annotation_of_one_region_joins_a_sparse_panel(funtools, tmp_path):
    write_panel(tmp_path / "p", DOSAGES, POSITIONS * 1000)
    places = np.arange(500, 1_000_000, 500)
    write_tsv(tmp_path / "a.annot", {"CHR": places * 0 + 1, "BP": places, "x": places % 7})
    options = ["--bfile", tmp_path / "p", "--window", "1Mb", "--annot", tmp_path / "a.annot"]
    inside = np.count_nonzero(usable(DOSAGES) & (POSITIONS < 1000))
    assert f"has {inside} of the" in funtools("ldsc-weight", "ld", *options).err


def test_chromosomes_are_separate_in_one_file_set_or_several(funtools, tmp_path):
    chroms = np.repeat(["1", "2", "X"], [300, 400, 30])
    write_panel(tmp_path / "all", DOSAGES, POSITIONS, chromosome=chroms, sid=IDS)
    write_tsv(tmp_path / "all.annot", COLUMNS)
    for chrom in "12":
        here = chroms == chrom
        write_panel(tmp_path / f"c{chrom}", DOSAGES[here], POSITIONS[here], chrom, sid=IDS[here])
        write_tsv(
            tmp_path / f"c{chrom}.annot.gz",
            {name: COLUMNS[name][here] for name in NAMES[:: 3 - 2 * int(chrom)]},
        )
    command = ["ldsc-weight", "ld", "--window", "9kb", "--bfile"]
    whole = funtools(*command, tmp_path / "all", "--annot", tmp_path / "all.annot")
    assert set(whole.table["CHR"]) == {"1", "2"}
    assert set(funtools(*command, tmp_path / "all", "--chromosomes", 23).table["CHR"]) == {"X"}
    assert {"1", "X"} <= set(funtools(*command, tmp_path / "all", "--chromosomes", "all").table["CHR"])
    for panel in ("all", "c@"):
        split = [tmp_path / panel, "--annot", tmp_path / "c@.annot.gz", "--chromosomes", "1,2"]
        assert funtools(*command, *split).out == whole.out


@pytest.mark.parametrize(
    ("text", "option", "message"),
    [
        ("x\n" + "1\n" * 731, "--annot", "731 rows, but the panel has 730"),
        ("SNP x\nother 1\n", "--annot", "shares no SNP"),
        ("SNP x\nrs100 high\n", "--annot", "line 2, column x"),
        ("chr1 0 5\nchr1 5 x\n", "--annot", "line 2"),
        ("chr7 0 5\n", "--annot", "share no chromosome"),
        ("other\n", "--snps", "lists no SNP"),
        ("p1\np2\n", "--keep", "at least 3"),
    ],
)
def test_bad_input_is_refused_before_any_output(ld, tmp_path, text, option, message):
    (tmp_path / "bad.txt").write_text(text)
    run = ld(option, tmp_path / "bad.txt", code=1)
    assert message in run.err
    assert not run.out


def test_names_and_the_panel_are_kept(ld, tmp_path):
    assert ld("--annot", f"set={tmp_path}/thin.annot").rows[0][3] == "set:a1L2"
    assert "both an input and the output" in ld("-o", tmp_path / "p.bim", code=2).err


def test_a_cm_window_needs_a_map(funtools, tmp_path):
    write_panel(tmp_path / "p", DOSAGES)
    run = funtools("ldsc-weight", "ld", "--bfile", tmp_path / "p", code=1)
    assert "no genetic map" in run.err
    assert "--window 1000kb" in run.err
    funtools("ldsc-weight", "ld", "--bfile", tmp_path / "p", "--window", "1000", code=2)


def test_equals_ldsc_on_real_data(funtools, real_data, hapmap3):
    folder = real_data / "ldsc/l2_chr22"
    options = ["--bfile", hapmap3, "--chromosomes", 22, "--annot", folder / "s_het_w_chr22.annot.gz"]
    run = funtools("ldsc-weight", "ld", *options)
    with gzip.open(folder / "s_het_w_chr22.l2.ldscore.gz", "rt") as file:
        expected = [line.split() for line in file]
    assert [row[:3] for row in run.rows] == [row[:3] for row in expected]
    assert abs(scores_of(run) - np.array([row[3:] for row in expected[1:]], float)).max() < 0.00051
