from functools import cache

import numpy as np
import pytest

from funtools.errors import DataError
from funtools.hmm.correction import remove_covariates
from funtools.hmm.quantiles import quantile_maps
from funtools.io.covariates import read_covariates
from tests.reference import hmm as twin
from tests.reference.chromhmm import stored, write_matrix


def standardised(columns):
    return (columns - columns.mean(axis=0)) / columns.std(axis=0)


def by_statsmodels(counts, design):
    from statsmodels.genmod.families import Poisson
    from statsmodels.genmod.generalized_linear_model import GLM

    corrected = np.empty(counts.shape)
    for index, y in enumerate(counts.T.astype(float)):
        seen = ~np.isnan(y)
        fit = GLM(y[seen], np.column_stack([np.ones(len(y)), design])[seen], Poisson()).fit(tol=1e-12)
        corrected[:, index] = y * np.exp(-(design - design[seen].mean(axis=0)) @ fit.params[1:])
    return corrected


@cache
def case():
    rng = np.random.default_rng(0)
    design = standardised(
        np.column_stack([rng.integers(0, 2, 31), rng.normal(size=31), rng.lognormal(size=31)])
    )
    counts = 1 + rng.poisson(np.exp(rng.uniform(0, 6, 45) + design @ rng.normal(0, 0.5, (3, 45))))
    counts = counts.astype(np.float32)
    counts[:, 0], counts[design[:, 2].argmax(), 0] = 1, 50_000
    counts[::4, 1:5] = np.nan
    return counts, design, by_statsmodels(counts, design)


def test_the_correction_equals_a_statsmodels_glm(simd):
    counts, design, expected = case()
    np.testing.assert_allclose(remove_covariates(counts, design, rounded=False), expected, rtol=1e-6)
    np.testing.assert_array_equal(remove_covariates(counts, design), expected.round().astype(np.float32))


def test_bins_that_cannot_show_an_effect_are_unchanged(simd):
    design = standardised(np.array([[0.0], [0], [1], [1]]))
    counts = np.array([[7, 7, 7, 7], [3, 5, np.nan, np.nan], [np.nan] * 4], np.float32).T
    np.testing.assert_array_equal(remove_covariates(counts, design), counts)


def test_a_bin_that_few_people_have_is_not_extrapolated(simd):
    design = standardised(np.array([[20.0], [21], [50], [60], [70]]))
    counts = np.array([[2, 8, np.nan, np.nan, np.nan]], np.float32).T
    np.testing.assert_array_equal(remove_covariates(counts, design)[:, 0], [4, 4, np.nan, np.nan, np.nan])


@pytest.mark.parametrize("scale", [1, 0.37, 5000])
def test_quantiles_agree_with_the_twin(scale):
    counts = (np.random.default_rng(1).geometric([[0.5], [0.1], [0.02]], (3, 900)) * scale).astype(np.float32)
    maps = quantile_maps([lambda row=row: np.split(row, [100, 110]) for row in counts], 900)
    found = [normalise(row) for normalise, row in zip(maps, counts, strict=True)]
    np.testing.assert_array_equal(found, twin.quantile_normalised(counts).round())


def test_missing_values_have_no_rank():
    whole = np.repeat(np.float32([0, 2, 8, 30]), 2)
    half = np.float32([0, 1, np.nan, np.nan, 4, 14, np.nan, np.nan])
    maps = quantile_maps([lambda: [whole], lambda: [half], list], 8)
    np.testing.assert_array_equal(maps[1](half), [0, 2, np.nan, np.nan, 6, 22, np.nan, np.nan])


@pytest.fixture
def cohort(tmp_path):
    """Twenty people. The odd ones are in batch B, which multiplies the first 50 bins by 4."""
    rng = np.random.default_rng(2)
    rates = rng.lognormal(3, 1, (400, 1)) * np.where(
        (np.arange(400)[:, None] < 50) & (np.arange(20) % 2 == 1), 4, 1
    )
    counts = rng.poisson(rates)
    write_matrix(tmp_path / "c_chr1_signal.txt", "c", "chr1", [f"p{i}_m" for i in range(20)], counts)
    return counts.T


@pytest.fixture
def correct(funtools, cohort, tmp_path):
    def run(rows, *options, code=0):
        (tmp_path / "cov.txt").write_text("\n".join(rows))
        files = (
            tmp_path / "c_chr1_signal.txt",
            "--covariates",
            tmp_path / "cov.txt",
            "-o",
            tmp_path / "k.h5",
        )
        err = funtools("stack-hmm", "correct", *files, *options, code=code).err
        return err, code or np.array(list(stored(tmp_path / "k.h5", "counts").values()))

    return run


def test_a_planted_batch_effect_is_removed(correct, cohort):
    _, corrected = correct(["id batch", *(f"p{i} {'AB'[i % 2]}" for i in range(20))])
    assert cohort[1::2, :50].sum() / cohort[::2, :50].sum() == pytest.approx(4, rel=0.05)
    assert corrected[1::2, :50].sum() / corrected[::2, :50].sum() == pytest.approx(1, rel=0.01)
    normalised = twin.quantile_normalised(cohort).round()[:, :30] + 1
    expected = by_statsmodels(normalised, standardised(np.arange(20)[:, None] % 2))
    assert abs(corrected[:, :30] - expected).max() < 0.5 + 1e-6


def test_coding_order_and_threads_make_no_difference(correct):
    _, plain = correct(["id,site,age", *(f"p{i},{'abc'[i % 3]},{i * i}" for i in range(20))], "--threads", 1)
    per_track = [
        "age site twice",
        *(f"p{i}_m {i * i} {(9, 2, 5)[i % 3]} {2 * i * i}" for i in range(25)[::-1]),
    ]
    err, other = correct(per_track, "--categorical", "site", "--threads", 2)
    np.testing.assert_array_equal(plain, other)
    assert "collinear with earlier columns: twice" in err


def test_covariates_may_have_a_column_per_individual(correct):
    _, plain = correct(["id age", *(f"p{i} {i * i}" for i in range(20))])
    rows = [["id", *(f"p{i}" for i in range(20))], ["age", *(str(i * i) for i in range(20))]]
    np.testing.assert_array_equal(correct(map(" ".join, rows))[1], plain)


def test_a_marks_letter_case_does_not_split_it(correct, cohort, tmp_path):
    table = ["id age", *(f"p{i} {i * i}" for i in range(20))]
    _, plain = correct(table)
    names = [f"p{i}_{'mM'[i > 11]}" for i in range(20)]
    write_matrix(tmp_path / "c_chr1_signal.txt", "c", "chr1", names, cohort.T)
    np.testing.assert_array_equal(correct(table)[1], plain)


def test_people_without_covariates_are_left_out_and_named(correct):
    err, corrected = correct(["id\tage", "p0\tNA", *(f"p{i}\t{i}" for i in range(1, 19))])
    assert len(corrected) == 18
    assert "p0, p19" in err


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["id age", "x 1", "y 2"], "no complete row"),
        (["id age", "p1 1", "p2 2", "p3 old"], "line 4, column age: 'old'"),
        (["id age", "p1 1", "p1 2"], "repeated ID"),
        (["id name", *(f"p{i} n{i}" for i in range(20))], "too few"),
    ],
)
def test_bad_covariates_are_named(correct, rows, message):
    assert message in correct(rows, code=1)[0]


def test_the_authors_covariates_are_read(real_data):
    covariates = read_covariates(real_data / "stacked/lcl75/meta_unique.txt")
    assert (len(covariates.rows), list(covariates.columns)) == (225, ["sex", "genotype", "numReads", "RSC"])
    with pytest.raises(DataError):
        covariates.design(["NA18489"], "H3K27AC")
