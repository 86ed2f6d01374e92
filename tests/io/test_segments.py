import numpy as np
import pytest

from funtools.errors import DataError
from funtools.io.segments import pick_states, read_segmentation

ROADMAP = ["1_TssA", "2_TssAFlnk", "7_Enh", "8_ZNF/Rpts", "15_Quies"]


def read(tmp_path, text):
    (tmp_path / "a.bed").write_text(text)
    return read_segmentation(tmp_path / "a.bed")


def test_rows_and_states_are_put_in_order(tmp_path):
    found = read(tmp_path, "chr10\t0\t400\tE10\nchr2\t600\t800\tE2\n2\t0\t200\tE10\nchr2\t50\t50\tE2\n")
    assert (found.chromosomes, found.labels) == (["chr2", "chr10"], ["E2", "E10"])
    assert found.starts.tolist() == [0, 600, 0]
    assert found.genome.lengths == {"chr2": 800, "chr10": 400}
    assert found.states_at("2", np.array([0, 199, 200, 600, 800])).tolist() == [1, 1, -1, 0, -1]
    assert found.states_at("chrX", np.array([5])).tolist() == [-1]
    assert found.select("10").ends.tolist() == [200, 400]


@pytest.mark.parametrize(
    "text",
    [
        'track name="a" itemRgb="On"\nchr1\t0\t200\t7_Enh\t0\t.\t0\t200\t255,255,0\n',
        "chrom,start,end,state\r\nchr1,0,200,7_Enh\r\n",
        '"chrom" "start" "end" "state"\n"1" "chr1" 0 200 "7_Enh"\n',
    ],
)
def test_dense_and_spreadsheet_forms(tmp_path, text):
    found = read(tmp_path, text)
    assert (found.chromosomes, found.ends.tolist(), found.labels) == (["chr1"], [200], ["7_Enh"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chr1\t0\t200\n", "fourth column"),
        ("chr1\t0\t400\tE1\nchr1\t200\t600\tE2\n", "line 2: overlaps line 1"),
    ],
)
def test_faults_are_named(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("labels", "wanted", "expected"),
    [
        (ROADMAP, "1-2, enh", [0, 1, 2]),
        (ROADMAP, "E15,znf/rpts,3", [3, 4]),
        (ROADMAP, ["TssA"], [0]),
        (["E1", "E7"], "7_Enh", [1]),
        (["Enh", "Quies"], "7_Enh", [0]),
    ],
)
def test_states_are_picked_by_number_or_name(labels, wanted, expected):
    assert np.flatnonzero(pick_states(labels, wanted, "a.bed")).tolist() == expected


@pytest.mark.parametrize("wanted", ["1,Enhancer", "99", "7_Tx", ""])
def test_unknown_states_are_refused(wanted):
    with pytest.raises(DataError, match="choose from 1_TssA"):
        pick_states(ROADMAP, wanted, "a.bed")
