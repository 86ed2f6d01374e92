import numpy as np
import pytest

from funtools.bins import Grid
from funtools.errors import DataError
from funtools.genome import Genome, Region
from funtools.io.bigwig_writer import create_bigwig
from funtools.io.binned import BinnedTracks
from funtools.io.scores import open_scores
from funtools.io.store import create_store
from funtools.io.variants import Variants

GENOME = Genome({"chr1": 1010, "chr2": 300})
TRACKS = {"name": ["a", "a:class1", "max"], "tissue": ["a", "a", ""], "part": ["score", "class1", "max"]}


def variants_at(chroms, positions):
    names, codes = np.unique(chroms, return_inverse=True)
    return Variants("variants", names.tolist(), codes, np.array(positions), np.array(["x"] * len(codes)))


@pytest.fixture
def files(tmp_path):
    """A directory with a file of each kind, and their values at each base of chr1."""
    bins = np.random.default_rng(0).random((3, 41)).astype(np.float32)
    with create_store(tmp_path / "a.h5", "scores") as store:
        tracks = BinnedTracks.create(store, Grid(GENOME, 25), 3)
        store.write_table("tracks", TRACKS)
        for track in range(3):
            tracks.write(track, tracks.grid.window("chr1", 0), tracks.pack(bins[track]))
    with create_bigwig(tmp_path / "b.bw", GENOME) as writer:
        writer.add("chr1", np.array([5, 10]), np.array([10, 33]), np.array([0.5, 0.25]))
    (tmp_path / "c.x.bed").write_text("1 50 60 one\n1 0 7 two\n1 55 90 three\n1 90 91 four\n2 3 4 five\n")
    (tmp_path / "d.bedGraph").write_text("chr1\t100\t200\t2\n")
    (tmp_path / "e.bed").write_text("chr1\t0\t9\t0.000\nchr1\t9\t20\t0.750\n")
    (tmp_path / "notes.txt").write_text("not scores")
    expected = np.full((5, 1010), np.nan, np.float32)
    expected[0], expected[2] = bins[0].repeat(25)[:1010], 0
    expected[1, 5:10], expected[1, 10:33], expected[2, :7], expected[2, 50:91] = 0.5, 0.25, 1, 1
    expected[3, 100:200], expected[4, :9], expected[4, 9:20] = 2, 0, 0.75
    return tmp_path, expected


def test_every_kind_gives_its_value_at_each_base(files):
    directory, expected = files
    with open_scores([directory]) as scores:
        assert scores.names == ["a", "b", "c", "d", "e"]
        order = np.random.default_rng(1).permutation(1010)
        np.testing.assert_array_equal(scores.at(variants_at(["1"] * 1010, order + 1)), expected[:, order])
        np.testing.assert_array_equal(
            scores.at_positions("2", np.array([4]))[:, 0], [np.nan, np.nan, 1, np.nan, np.nan]
        )
        assert scores.windows() == [Region("chr1", 0, 1010), Region("chr2", 0, 300)]
        for start, end in [(0, 1010), (7, 50), (6, 91), (1001, 1002)]:
            steps = scores.steps(Region("chr1", start, end))
            np.testing.assert_array_equal(steps.values.repeat(steps.widths, axis=1), expected[:, start:end])


def test_parts_names_and_tissues(files):
    directory, _ = files
    with open_scores([f"x={directory}/a.h5", directory / "b.bw"], parts=["score", "classes"]) as scores:
        assert scores.names == ["x", "x:class1", "b"]
    with open_scores([directory], tissues=["c"]) as scores:
        assert scores.names == ["c"]
    with (
        pytest.raises(DataError, match="two inputs are named b"),
        open_scores([directory, directory / "b.bw"]),
    ):
        pass


def test_scores_at_variants(tmp_path):
    with create_store(tmp_path / "v.h5", "variant-scores") as store:
        store.write_genome(GENOME)
        store.write_table("tracks", TRACKS)
        places = {"chrom": np.array([b"2", b"1", b"1"]), "pos": np.array([9, 30, 9]), "id": ["x", "y", "z"]}
        store.write_table("scores", places | {name: np.float32([0.5, 0.25, 1]) for name in TRACKS["name"]})
    with open_scores([tmp_path / "v.h5"]) as scores:
        np.testing.assert_array_equal(scores.at(variants_at(["chr1"] * 3, [9, 10, 30])), [[1, np.nan, 0.25]])
        np.testing.assert_array_equal(scores.at(scores.variants), [[0.5, 0.25, 1]])


def test_a_segmentation_needs_its_states(tmp_path):
    path = tmp_path / "s.bed"
    path.write_text("".join(f"chr1\t{200 * n}\t{200 * n + 200}\tE{n % 3 + 1}\n" for n in range(6)))
    with open_scores([path], states="2") as scores:
        assert scores.at_positions("1", np.array([200, 201, 400, 401])).tolist() == [[0, 1, 1, 0]]
    with pytest.raises(DataError, match="--states"), open_scores([path]):
        pass


def test_beds_of_two_builds_are_refused(tmp_path):
    (tmp_path / "old.bed").write_text("chr1\t249200000\t249200100\n")
    (tmp_path / "new.bed").write_text("chr17\t83000000\t83000100\n")
    with pytest.raises(DataError, match="fits hg38"), open_scores([tmp_path]):
        pass
