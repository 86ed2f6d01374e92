import numpy as np
import pytest

from funtools.hmm.binarizing import CallRules, call_track, control_sums
from tests.reference import hmm as twin
from tests.reference.chromhmm import chromhmm, needs_chromhmm, read_matrix, stored, write_matrix


def test_chromhmms_thresholds():
    means = np.array([0, 0.1, 0.5, 1, 2, 5, 10])
    assert CallRules().thresholds(means).tolist() == [1, 3, 5, 6, 9, 15, 24]
    assert CallRules(strict=True).thresholds(means[1:]).tolist() == [4, 6, 7, 10, 16, 25]
    assert CallRules(fold=4, min_count=5.5).thresholds(means).tolist() == [6, 6, 6, 6, 9, 20, 40]


@pytest.mark.parametrize("p", [0.9, 0.05, 1e-4, 1e-9])
def test_thresholds_agree_with_the_twin(p):
    means = 10 ** np.random.default_rng(0).uniform(-6, 3.5, 200)
    assert CallRules(p).thresholds(means).tolist() == [
        max(1, twin.poisson_quantile(mean, p)) for mean in means
    ]


def test_missing_bins_stay_missing_and_out_of_the_mean():
    parts = [
        np.array([0, 0, 0, 0, np.nan, 0], np.float32),
        np.array([0, 0, 0, 4, 6, *[np.nan] * 90], np.float32),
    ]
    calls, threshold = call_track(parts, CallRules())
    assert threshold == 6
    assert (calls[0].tolist(), calls[1][:6].tolist()) == ([0, 0, 0, 0, 2, 0], [0, 0, 0, 0, 1, 2])


def test_a_control_sets_each_bins_background():
    rng = np.random.default_rng(1)
    control, counts = rng.poisson(np.repeat([1, 9, 2], 100), (2, 300)).astype(np.float32)
    counts[rng.integers(300, size=40)] += 9
    sums = np.array([(control[max(t - 5, 0) : t + 6] + 1).sum() for t in range(300)], float)
    limits = [twin.poisson_quantile(mean, 1e-4) for mean in sums * counts.sum() / sums.sum()]
    (calls,), _ = call_track([counts], CallRules(), [control_sums(control, CallRules())])
    np.testing.assert_array_equal(calls, counts >= limits)
    assert calls.any()


def test_a_chromosome_without_control_reads_is_missing(funtools, tmp_path):
    for chrom, control in (("chr1", 5), ("chr2", 0)):
        write_matrix(tmp_path / f"c_{chrom}_signal.txt", "c", chrom, ["m"], [9] * 20)
        write_matrix(tmp_path / f"c_{chrom}_controlsignal.txt", "c", chrom, ["Control"], [control] * 20)
    funtools("stack-hmm", "binarize", tmp_path, "-o", tmp_path / "b.h5")
    assert [set(stored(tmp_path / "b.h5", "calls", chrom)["m"]) for chrom in ("chr1", "chr2")] == [{0}, {2}]


def test_the_share_called_is_listed(funtools, tmp_path):
    signal = write_matrix(
        tmp_path / "c_chr1_signal.txt", "c", "chr1", ["a_m"], [0] * 18 + [9.5, 0, *[-1] * 5]
    )
    assert "5.00% in a_m" in funtools("stack-hmm", "binarize", signal, "-o", tmp_path / "b.h5").err
    assert funtools("export", tmp_path / "b.h5", "--table", "tracks").rows[1] == [
        "a_m",
        "a",
        "m",
        "5",
        "0.05",
        "0.2",
    ]


@needs_chromhmm
@pytest.mark.parametrize("controls", [["Control"], ["m1", "m2"]])
def test_calls_with_controls_equal_chromhmms_both_ways(funtools, tmp_path, controls):
    rng, folder = np.random.default_rng(2), tmp_path / "in"
    for chrom in ("chr1", "chr2"):
        write_matrix(folder / f"c_{chrom}_signal.txt", "c", chrom, ["m1", "m2"], rng.geometric(0.2, (900, 2)))
        values = rng.geometric(0.3, (900, len(controls)))
        write_matrix(folder / f"c_{chrom}_controlsignal.txt", "c", chrom, controls, values)
    chromhmm("BinarizeSignal", "-c", folder, folder, tmp_path / "out")
    funtools("stack-hmm", "binarize", folder, "-o", tmp_path / "b.h5")
    np.testing.assert_equal(
        stored(tmp_path / "b.h5", "calls", "chr2"), read_matrix(tmp_path / "out/c_chr2_binary.txt")
    )

    funtools("stack-hmm", "correct", folder, "-o", tmp_path / "k.h5")
    funtools("stack-hmm", "binarize", tmp_path / "k.h5", "-o", tmp_path / "b.h5")
    funtools("export", tmp_path / "k.h5", "--format", "chromhmm", "-o", tmp_path / "ours")
    chromhmm("BinarizeSignal", "-c", tmp_path / "ours", tmp_path / "ours", tmp_path / "again")
    np.testing.assert_equal(
        stored(tmp_path / "b.h5", "calls"), read_matrix(tmp_path / "again/c_chr1_binary.txt")
    )


@needs_chromhmm
def test_calls_of_real_counts_equal_chromhmms(funtools, real_data, tmp_path):
    counts = real_data / "stacked/lcl10-counts"
    chromhmm("BinarizeSignal", counts, tmp_path)
    funtools("stack-hmm", "binarize", counts, "-o", tmp_path / "b.h5")
    np.testing.assert_equal(
        stored(tmp_path / "b.h5", "calls", "chr22"), read_matrix(tmp_path / "cell1_chr22_binary.txt")
    )
