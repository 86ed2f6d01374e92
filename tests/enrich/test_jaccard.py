import shutil
import subprocess

import numpy as np
import pytest

from funtools._native.minima import pair_minima, shared_bases
from funtools.enrich.jaccard import cluster_order, scaling_coordinates
from funtools.genome import Genome
from funtools.io.store import create_store
from funtools.io.tsv import repeated
from tests.reference import enrich as plain
from tests.reference.enrich import numbers, write_rows


def matrix(run):
    return np.array([numbers(row[1:]) for row in run.rows[1:]])


@pytest.mark.parametrize("shape", [(1, 1), (5, 1031), (14, 2100)])
def test_kernel_equals_its_twin(simd, shape):
    rng = np.random.default_rng(0)
    values, weights = rng.random(shape, np.float32), rng.integers(1, 99, shape[1]).astype(np.float32)
    values[:, 1::7] = np.nan
    sums = pair_minima(values, weights)
    index = sums / (sums.diagonal() + sums.diagonal()[:, None] - sums)
    np.testing.assert_allclose(index, plain.jaccard(values, weights), rtol=1e-6)


def test_regions_share_what_their_bases_do(simd):
    inside = np.random.default_rng(0).random((11, 500)) < np.linspace(0, 1, 11)[:, None]
    edges = [np.flatnonzero(np.diff(row, prepend=False, append=False)) for row in inside]
    np.testing.assert_array_equal(shared_bases(edges), inside.astype(int) @ inside.T)


def test_tracks_of_any_kind_are_compared_base_by_base(funtools, tmp_path):
    bases = np.zeros((2, 100))
    bases[0, 10:50], bases[1, 0:20], bases[1, 33:90] = 1, 0.25, 0.75
    files = [
        write_rows(tmp_path / "a.bed", [("chr1", 30, 50), ("chr1", 10, 40)]),
        write_rows(tmp_path / "b.bedGraph", [("1", 0, 20, 0.25), ("1", 33, 90, 0.75)]),
    ]
    within = "--within", write_rows(tmp_path / "w.bed", [("chr1", 15, 60)])
    variants = "--variants", write_rows(tmp_path / "v.tsv", [("chr1", pos) for pos in (10, 11, 34, 51, 95)])
    inside, at = np.isin(range(100), range(15, 60)), np.isin(range(100), [9, 10, 33, 50, 94])
    for options, weights in [((), 1), (within, inside), (variants, at), (within + variants, inside & at)]:
        found = matrix(funtools("enrich", "jaccard", *files, *options))
        np.testing.assert_allclose(found, plain.jaccard(bases, weights), rtol=1e-5)


def test_unsorted_variant_scores_on_any_threads(funtools, tmp_path):
    rng, names = np.random.default_rng(1), ["a", "b", "tissue"]
    values, positions = rng.random((3, 140_000), np.float32), rng.permutation(140_000) + 1
    with create_store(tmp_path / "s.h5", "variant-scores") as store:
        store.write_genome(Genome({"chr1": 200_000}))
        store.write_table("tracks", {"name": names, "tissue": names, "part": ["score"] * 3})
        store.write_table(
            "scores",
            {"chrom": repeated("chr1", 140_000), "pos": positions} | dict(zip(names, values, strict=True)),
        )
    one, two = (funtools("enrich", "jaccard", tmp_path / "s.h5", "--threads", n) for n in (1, 2))
    assert one.out == two.out
    np.testing.assert_allclose(matrix(one), plain.jaccard(values), rtol=1e-5)
    some = write_rows(tmp_path / "v.tsv", [("chr1", pos) for pos in [*positions[::1000], 150_000]])
    found = matrix(funtools("enrich", "jaccard", tmp_path / "s.h5", "--variants", some))
    np.testing.assert_allclose(found, plain.jaccard(values[:, ::1000]), rtol=1e-5)


def test_negative_scores_are_refused(funtools, tmp_path):
    track = write_rows(tmp_path / "b.bedGraph", [("chr1", 0, 20, -0.25)])
    assert "b has negative" in funtools("enrich", "jaccard", track, code=1).err


def test_layout_recovers_points_of_a_plane():
    points = np.array([[0, 0], [0.6, 0.1], [0.05, 0.1], [0.65, 0], [0.3, 0.5]])
    distances = np.linalg.norm(points - points[:, None], axis=2)
    found = scaling_coordinates(1 - distances).T
    np.testing.assert_allclose(np.linalg.norm(found - found[:, None], axis=2), distances, atol=1e-9)
    places = np.argsort(cluster_order(1 - distances))
    assert abs(places[0] - places[2]) == abs(places[1] - places[3]) == 1


def test_known_indices(funtools, real_data):
    table = funtools("enrich", "jaccard", real_data / "states/active", "--cluster").table
    assert table["E032"][table["tissue"].index("E034")] == "0.600945"
    assert table["E021"][table["tissue"].index("E065")] == "0.411588"


@pytest.mark.skipif(not shutil.which("bedtools"), reason="bedtools is not installed")
def test_equals_bedtools(funtools, tmp_path):
    rng = np.random.default_rng(2)
    files = [
        write_rows(
            tmp_path / name,
            [("chr1", at, at + rng.integers(1, 300)) for at in sorted(rng.integers(0, 10**5, 300))],
        )
        for name in ("a.bed", "b.bed")
    ]
    words = subprocess.check_output(["bedtools", "jaccard", "-a", files[0], "-b", files[1]]).split()
    assert matrix(funtools("enrich", "jaccard", *files))[0, 1] == pytest.approx(float(words[-2]), rel=1e-5)
