from itertools import product

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from funtools._native.curves import RESAMPLES, resampled_areas
from funtools.enrich.auc import best_states, rank_rows
from funtools.enrich.tracks import mean_scores, region_widths
from funtools.io.scores import open_scores
from funtools.io.variants import read_variants
from funtools.metrics import Ranking
from tests.reference.enrich import numbers, write_rows


def test_kernel_equals_its_twin(simd):
    rng = np.random.default_rng(0)
    labels = rng.random(300) < 0.3
    values = np.where(rng.random(300) < 0.1, np.nan, rng.normal(labels).round(1))
    counts, scored = rng.poisson(1, (300, RESAMPLES)).astype(np.uint8), ~np.isnan(values)
    twin = Ranking(labels[scored], values[scored])
    expected = [[twin.auroc(weights), twin.average_precision(weights)] for weights in counts[scored].T]
    np.testing.assert_allclose(resampled_areas(rank_rows(labels, values), counts).T, expected)


def test_columns_equal_scikit_learn(funtools, tmp_path):
    rng = np.random.default_rng(1)
    labels = rng.random(500) < 0.3
    a, b = rng.normal(labels, size=(2, 500)).round(1)
    rows = [(f"rs{i}", i, labels[i], a[i], "NA" if i < 50 else b[i]) for i in range(500)]
    path = write_rows(tmp_path / "t.tsv", [("id", "pos", "Label", "a", "b"), *rows, ("rs", 1, "NA", 9, 9)])
    one, two = (funtools("enrich", "auc", path, "--label", "label", "--max", "--threads", n) for n in (1, 2))
    table = one.table
    assert one.out == two.out and table["score"] == ["a", "b", "max"]
    cases = [(labels, a), (labels[50:], b[50:]), (labels, np.where(np.arange(500) < 50, a, np.maximum(a, b)))]
    assert numbers(table["auroc"]) == pytest.approx([roc_auc_score(*case) for case in cases], rel=1e-5)
    assert numbers(table["aupr"]) == pytest.approx(
        [average_precision_score(*case) for case in cases], rel=1e-5
    )
    # DeLong's standard error.
    wins = (a[labels, None] > a[~labels]) + 0.5 * (a[labels, None] == a[~labels])
    error = np.sqrt(sum(means.var() / len(means) for means in (wins.mean(axis=0), wins.mean(axis=1))))
    assert float(table["auroc_high"][0]) - float(table["auroc_low"][0]) == pytest.approx(
        3.92 * error, rel=0.1
    )


@pytest.mark.parametrize(
    "labels, message", [((1, 1), "needs positives"), ((1, 2), "--positive"), ((0, -1, 1), "--positive")]
)
def test_unclear_labels_are_refused(funtools, tmp_path, labels, message):
    path = write_rows(tmp_path / "t.tsv", [("y", "x"), *((label, 0.5) for label in labels)])
    assert message in funtools("enrich", "auc", path, "--label", "y", code=1).err


def test_interval_means_and_widths(tmp_path):
    steps = [(0, 100, 0.2), (100, 150, 0.9), (150, 400, 0.6), (400, 500, 0.5), (1000, 90_000, 0.7)]
    track = write_rows(tmp_path / "t.bedGraph", [("chr1", *step) for step in steps])
    places = [(50, 150), (399, 400), (400, 401), (450, 550), (600, 700), (1000, 1001)]
    variants = read_variants(write_rows(tmp_path / "v.bed", [("chr1", *place) for place in places]))
    with open_scores([track]) as scores:
        np.testing.assert_allclose(
            mean_scores(scores, variants)[0], [0.55, 0.6, 0.5, 0.25, np.nan, 0.7], rtol=1e-6
        )
        assert region_widths(scores, variants)[0].tolist() == [300, 300, 0, 0, 0, 20_000]


def test_a_bed_without_a_header_takes_column_numbers(funtools, tmp_path):
    track = write_rows(tmp_path / "t.bed", [("chr1", 0, 15)])
    path = write_rows(
        tmp_path / "v.bed", [("chr1", 0, 10, "a"), ("chr1", 10, 20, "a"), ("chr1", 14, 24, "b")]
    )
    table = funtools("enrich", "auc", path, "--label", 4, "--positive", "a", "--scores", track).table
    assert table["auroc"] == ["1"]


def test_best_states_beat_every_other_group():
    rng = np.random.default_rng(2)
    states = rng.integers(0, 6, 400)
    labels = rng.random(400) < rng.random(6)[states]
    best = max(roc_auc_score(labels, np.array(group)[states]) for group in product([0, 1], repeat=6))
    assert roc_auc_score(labels, best_states(labels, np.eye(6)[states].T)[states]) == pytest.approx(best)


def test_the_planted_tissue_and_states_are_best(funtools, example):
    folder = example / "enrich"
    start = "enrich", "auc", folder / "assay.tsv", "--label", "label"
    tracks = funtools(*start, "--scores", folder / "active", "--widths").table
    liver = tracks["rank"].index("1")
    assert (tracks["score"][liver], tracks["median_width"][liver], tracks["score"][-1]) == (
        "liver",
        "1000",
        "max",
    )
    best = funtools(*start, "--segments", folder / "segments.bed").table
    given = funtools(*start, "--scores", folder / "segments.bed", "--states", "1,liver").table
    assert best["states"] == ["1_all,2_liver"] and best["auroc"] == given["auroc"] == [tracks["auroc"][liver]]


def test_known_answers(funtools, real_data):
    table = funtools("enrich", "auc", real_data / "mpra/E116.tsv.gz", "--label", "label").table
    assert table["score"][:3] == ["Valley.c89", "GenoSkyline", "DNase"]
    assert numbers(table["auroc"][:3]).round(3).tolist() == [0.707, 0.673, 0.718]
