import shutil

import numpy as np
import pytest
from scipy import stats

from funtools._native.overlaps import Circle
from funtools.enrich.overlap import overlap_enrichment
from funtools.io.bed import Intervals
from funtools.io.segments import read_segmentation
from tests.reference import enrich as plain
from tests.reference.chromhmm import chromhmm, needs_chromhmm
from tests.reference.enrich import numbers, random_segments, write_rows


@pytest.mark.parametrize("segments", [1, 7, 500])
def test_kernel_equals_its_twin(segments):
    rng = np.random.default_rng(segments)
    edges, cells = np.append(0, np.cumsum(rng.integers(2, 60, segments))), rng.integers(0, 9, segments)
    intervals = np.sort([rng.choice(edges[-1] + 1, 2, replace=False) for _ in range(70)])
    shifts = np.array([0, 1, edges[-1] // 2, edges[-1] - 1])
    expected = [plain.circle_overlaps(edges, cells, 9, intervals, shift) for shift in shifts]
    np.testing.assert_array_equal(Circle(edges, cells, 9).overlaps(intervals, shifts), expected)


def test_folds_and_binomial_equal_a_count_of_bases(funtools, tmp_path):
    rng = np.random.default_rng(0)
    rows = [row for row in random_segments(rng, 300, [1, 2, 6]) if rng.random() < 0.8]
    states, covered = np.zeros(400_000, int), np.zeros(400_000, bool)
    for _, start, end, state in rows:
        states[start:end] = int(state[1:])
    peaks = [("1", at, at + rng.integers(0, 3000)) for at in rng.integers(0, 390_000, 80)]
    for _, start, end in peaks:
        covered[start:end] = True
    files = (
        write_rows(tmp_path / "s.bed", rows[::-1]),
        write_rows(tmp_path / "a.bed", [*peaks, ("chr9", 0, 900)]),
    )
    one, two = (funtools("enrich", "overlap", *files, "--threads", n) for n in (1, 2))
    table, sizes, bases = one.table, np.bincount(states)[1:], np.bincount(states[covered])[1:]
    assert one.out == two.out
    fold = numbers(table["fold"])
    np.testing.assert_allclose(fold, bases / bases.sum() / (sizes / sizes.sum()), rtol=1e-5)
    assert (numbers(table["fold_low"]) < fold).all() and (fold < numbers(table["fold_high"])).all()
    bins = np.bincount(states[::200][covered.reshape(-1, 200).any(axis=1)])[1:]
    expected = [
        stats.binomtest(k, bins.sum(), size / sizes.sum()).pvalue for k, size in zip(bins, sizes, strict=True)
    ]
    np.testing.assert_allclose(numbers(table["p_binomial"]), expected, rtol=1e-5)


@pytest.mark.parametrize("count, width", [(10, 1), (500, 1), (30, 3000), (400, 3000), (4000, 3000)])
def test_p_is_calibrated_where_the_binomial_is_not(tmp_path, count, width):
    rng = np.random.default_rng(count)
    rows = random_segments(rng, 5000, [0.05, 0.3, 1, 2, 4, 8, 15, 70], mean_bins=10)
    annotations = {}
    for name in range(100):
        starts = rng.integers(0, rows[-1][2], count)
        annotations[str(name)] = Intervals(
            ["chr1"], 0 * starts, starts, starts + rng.geometric(1 / width, count)
        )
    table = overlap_enrichment(read_segmentation(write_rows(tmp_path / "s.bed", rows)), annotations).tables()[
        "overlaps"
    ]
    assert np.mean(table["p"] < 0.05) < 0.07 and np.mean(table["p"] < 0.005) < 0.012
    if count >= 400:
        assert np.mean(table["p"] < 0.05) > 0.015
    if width > 1:
        assert np.mean(table["p_binomial"].astype(float) < 0.05) > 0.2


def test_states_get_their_planted_labels(funtools, example):
    folder = example / "enrich"
    table = funtools(
        "enrich",
        "overlap",
        folder / "segments.bed",
        "--reference",
        folder / "reference.bed",
        "--table",
        "labels",
    ).table
    assert table["label"] == ["1_TssA", "2_Enh", "2_Enh", "2_Enh", "3_Quies"]
    assert (
        "--reference"
        in funtools("enrich", "overlap", folder / "segments.bed", folder / "reference.bed", code=1).err
    )


def test_distances_follow_the_strand(funtools, tmp_path):
    segments = write_rows(
        tmp_path / "s.bed", [("chr1", 0, 400, "A"), ("chr1", 400, 600, "B"), ("chr1", 600, 1000, "A")]
    )
    anchors = write_rows(tmp_path / "a.bed", [("chr1", 200, 900, "g", 0, "+"), ("chr1", 0, 800, "h", 0, "-")])
    table = funtools("enrich", "overlap", segments, "--anchors", anchors, "--span", 200).table
    assert table["distance"][3:] == ["-200", "0", "200"] and table["fold"][3:] == ["0", "0", "5"]


def test_tracks_serve_on_either_side(funtools, tmp_path):
    track = write_rows(tmp_path / "t.bedGraph", [("chr1", 0, 200, 0.9), ("chr1", 200, 1000, 0.5)])
    outside = write_rows(tmp_path / "x.bed", [("chr2", 0, 200)])
    variants = write_rows(tmp_path / "v.tsv", [("chr1", 200), ("chr1", 201)])
    run = funtools("enrich", "overlap", track, track, outside, "--variants", variants)
    assert run.table["state"][::3] == ["t", "other"] and run.table["fold"] == [
        "5",
        "NA",
        "2.5",
        "0",
        "NA",
        "0.625",
    ]
    assert "x: NA" in run.err


def test_scores_are_not_taken_for_states(funtools, tmp_path):
    track = write_rows(tmp_path / "t.bed", [("chr1", 0, 200, 0.9), ("chr1", 200, 1000, 0.5)])
    assert ".bedGraph" in funtools("enrich", "overlap", track, track, code=1).err


def read_chromhmm(path):
    header, *rows = (line.split("\t") for line in path.read_text().splitlines())
    return header, np.array([row[1:] for row in rows if row[0] != "Base"], float)


@needs_chromhmm
@pytest.mark.parametrize("off_grid", [False, True])
def test_equals_chromhmm(funtools, real_data, tmp_path, off_grid):
    segments = real_data / "stacked/lcl75/cell1_50_segments.bed"
    if off_grid:
        rows = [("chr22", *row[1:]) for row in random_segments(np.random.default_rng(0), 50, [1, 1, 1], 4000)]
        segments = write_rows(tmp_path / "s.bed", [*rows, ("chr22", rows[-1][2], rows[-1][2] + 10, "E4")])
    (tmp_path / "beds").mkdir()
    for path in (real_data / "annotations").glob("*.bed.gz"):
        shutil.copy(path, tmp_path / "beds")
    chromhmm("OverlapEnrichment", "-noimage", segments, tmp_path / "beds", tmp_path / "peer")
    _, expected = read_chromhmm(tmp_path / "peer.txt")
    table = funtools("enrich", "overlap", segments, tmp_path / "beds").table
    np.testing.assert_allclose(numbers(table["fold"]), expected[:, 1:].ravel(), rtol=6e-6, atol=6e-6)
    np.testing.assert_allclose(100 * numbers(table["state_share"][::2]), expected[:, 0], rtol=6e-6, atol=6e-6)


@needs_chromhmm
def test_distances_equal_chromhmm(funtools, real_data, tmp_path):
    segments, rng = real_data / "stacked/lcl75/cell1_50_segments.bed", np.random.default_rng(0)
    anchors = write_rows(
        tmp_path / "a.txt", [("chr22", at, rng.choice(["+", "-"])) for at in rng.integers(0, 5 * 10**7, 3000)]
    )
    chromhmm("NeighborhoodEnrichment", "-noimage", segments, anchors, tmp_path / "peer")
    table = funtools("enrich", "overlap", segments, "--anchors", anchors).table
    np.testing.assert_allclose(
        numbers(table["fold"]), read_chromhmm(tmp_path / "peer.txt")[1].ravel(), rtol=6e-6, atol=6e-6
    )
