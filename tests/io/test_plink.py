import numpy as np
import pytest

from funtools.errors import DataError
from funtools.genome import chromosome_list
from funtools.io.plink import open_panel
from tests.reference.genotypes import random_dosages, write_panel

DOSAGES = random_dosages(np.random.default_rng(0), 250, 13, 0.2)


def test_rows_and_people_come_in_the_order_asked(tmp_path):
    write_panel(tmp_path / "c1", DOSAGES[:150])
    write_panel(tmp_path / "c2", DOSAGES[150:, ::-1], chrom="2", iid=[f"p{n}" for n in range(12, -1, -1)])
    panel = open_panel(tmp_path / "c@", chromosome_list("chr1-2"))
    rows = np.array([200, 3, 149, 150, 3])
    np.testing.assert_array_equal(panel.dosages(rows), DOSAGES[rows])
    np.testing.assert_array_equal(panel.select(["p7", "p0"]).dosages(rows), DOSAGES[rows][:, [7, 0]])
    np.testing.assert_array_equal(
        np.vstack([panel.dosages(part) for part in panel.blocks(calls=500)]), DOSAGES
    )
    markers = panel.markers[rows[:2]]
    assert markers.ids.tolist() == [b"rs2050", b"rs103"]
    assert (markers.codes.tolist(), markers.positions.tolist()) == ([1, 0], [51000, 4000])
    assert [markers.alleles[markers.a1[0]], markers.alleles[markers.a2[0]]] == ["A", "G"]


@pytest.mark.parametrize(
    "text", ["p2\np5\np9\n", "FID IID\n0 p9\n0 p5\n0 p2\n", "p2\tCEU\np5\tCEU\np9\tFIN\n"]
)
def test_lists_of_people(tmp_path, text):
    (tmp_path / "keep").write_text(text)
    (tmp_path / "remove").write_text("p5\n")
    write_panel(tmp_path / "p", DOSAGES)
    assert open_panel(tmp_path / "p.bed", None, tmp_path / "keep", tmp_path / "remove").samples == [
        "p2",
        "p9",
    ]


def test_long_ids_stay_distinct_and_narrow(tmp_path):
    names = ["rs1", "1:5:" + "A" * 2000, "1:5:" + "A" * 2001]
    ids = open_panel(write_panel(tmp_path / "p", DOSAGES[:3], sid=names)).markers.ids
    assert (ids[0], len(set(ids)), ids.itemsize) == (b"rs1", 3, 48)


@pytest.mark.parametrize(
    ("suffix", "damage", "message"),
    [
        ("bed", lambda data: data[:-1], "cut short"),
        ("bed", lambda data: data[:-4], "written together"),
        ("bed", lambda data: b"chr1\t0\t9\n", "not a SNP-major"),
        ("bim", lambda data: data.replace(b"2000", b"x", 1), "line 2"),
        ("fam", lambda data: b"p1\n", "not 6"),
    ],
)
def test_damage_is_named(tmp_path, suffix, damage, message):
    write_panel(tmp_path / "p", DOSAGES)
    path = tmp_path / f"p.{suffix}"
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(DataError, match=message):
        len(open_panel(tmp_path / "p").markers)


def test_a_missing_chromosome_is_an_error(tmp_path):
    write_panel(tmp_path / "c1", DOSAGES)
    with pytest.raises(DataError, match=r"c2\.bed does not exist.*--chromosomes"):
        open_panel(tmp_path / "c@")
