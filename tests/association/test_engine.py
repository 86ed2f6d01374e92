import lzma

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from funtools import parallel
from funtools._native.scan import centre
from funtools.association.features import stable_order
from funtools.association.linear import LinearModel
from funtools.association.ranks import mann_whitney_log_p, spearman
from funtools.association.scan import scan
from funtools.errors import DataError
from funtools.io.covariates import read_covariates
from funtools.io.matrix import read_matrix
from funtools.io.plink import open_panel
from tests.reference.association import least_squares
from tests.reference.genotypes import random_dosages, write_panel


def test_equals_statsmodels_in_both_directions():
    rng = np.random.default_rng(0)
    x, y, covariates = rng.normal(5, 2, (4, 30)), rng.normal(size=(3, 30)), rng.normal(size=(30, 4))
    x[1, :3] = x[2, 7] = np.nan
    fit = LinearModel(y, covariates).fit(x)
    for i, j in np.ndindex(4, 3):
        for of_x, (response, term) in enumerate([(y[j], x[i]), (x[i], y[j])]):
            peer = sm.OLS(response, np.column_stack([term, np.ones(30), covariates]), missing="drop").fit()
            ours = [*(values[i, j] for values in fit.slope(of_x=of_x)), np.exp(fit.log_p[i, j])]
            assert ours == pytest.approx([peer.params[0], peer.bse[0], peer.pvalues[0]], rel=1e-9)


def test_awkward_rows_match_plain_least_squares():
    rng = np.random.default_rng(1)
    x, y, covariates = rng.normal(size=(12, 20)), rng.normal(size=(4, 20)), rng.normal(size=(20, 4))
    covariates[:, 2], covariates[:, 3] = np.arange(20) < 2, 2 * covariates[:, 0]
    y[1], y[2] = 0.1, np.arange(20) == 5
    x[0], x[1], x[2] = 0.1, covariates[:, 1] + 1, np.nan
    x[3, :2] = x[4, 5] = x[5, 3:] = x[6, 6:17] = np.nan
    x[7] = np.where(np.arange(20) == 9, np.nan, 0.3)
    fit = LinearModel(y, covariates).fit(x)
    expected = np.array([[least_squares(column, row, covariates) for column in y] for row in x])
    np.testing.assert_allclose(np.stack([*fit.slope(), np.exp(fit.log_p)], 2), expected, rtol=1e-7)
    assert fit.df[3, 0] == fit.df[11, 0] - 1  # two people fewer, but also one covariate


@pytest.mark.parametrize("people", [7, 16, 33, 75])
def test_centred_calls(simd, tmp_path, people):
    dosages = random_dosages(np.random.default_rng(people), 300, people, 0.2)
    dosages[0], dosages[1] = 1, np.nan
    panel = open_panel(write_panel(tmp_path / "panel", dosages))
    variants, calls = centre(panel.packed(np.arange(300)), people, 0.1, people // 4)
    called, copies = (~np.isnan(dosages)).sum(axis=1), np.nansum(dosages, axis=1)
    common = 10 * np.minimum(copies, 2 * called - copies) > 2 * called
    rows = np.flatnonzero(common & (people - called <= people // 4) & ((dosages == 1).sum(axis=1) < called))
    assert variants["row"].tolist() == rows.tolist()
    expected = np.nan_to_num(dosages[rows] - (copies[rows] / called[rows])[:, None])
    np.testing.assert_allclose(calls, expected, atol=1e-6)
    np.testing.assert_allclose(variants["squares"], (expected**2).sum(axis=1), rtol=1e-6)


@pytest.mark.parametrize(("people", "terms", "threads"), [(23, 0, 1), (40, 20, 2), (130, 5, 2)])
def test_the_screen_loses_nothing(simd, tmp_path, monkeypatch, people, terms, threads):
    monkeypatch.setattr("funtools.association.scan._BLOCK_CALLS", 1)
    parallel.set_threads(threads)
    rng = np.random.default_rng(people)
    dosages = random_dosages(rng, 1200, people, 0.1)
    y, covariates = rng.random((19, people)) ** 4, rng.normal(size=(people, terms))
    y[0], y[1] = 0, (np.arange(people) == 3) + 1e-3 * y[1]
    covariates[:, :1] = (np.arange(people) == 1)[:, None]
    model = LinearModel(y, covariates)
    hits, _ = scan(open_panel(write_panel(tmp_path / "panel", dosages)), model, 0.003, maf=0, max_missing=1)
    log_p = model.fit(dosages).log_p
    rows, columns = np.nonzero(log_p <= np.log(0.003))
    assert len(rows) > 20
    assert (hits.rows.tolist(), hits.phenotypes.tolist()) == (rows.tolist(), columns.tolist())
    np.testing.assert_allclose(hits.log_p, log_p[rows, columns], rtol=1e-6)


def test_too_many_rows_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("funtools.association.scan.MAX_HITS", 10)
    rng = np.random.default_rng(0)
    panel = open_panel(write_panel(tmp_path / "panel", random_dosages(rng, 20, 9)))
    with pytest.raises(DataError, match="lower --max-p"):
        scan(panel, LinearModel(rng.random((2, 9))), 1)


@pytest.mark.parametrize("cases", [5, 15])
def test_rank_statistics_equal_scipy(cases):
    rng = np.random.default_rng(cases)
    rows, members = np.vstack([rng.random((3, 30)), rng.integers(0, 4, (3, 30))]), np.arange(30) < cases
    expected = [stats.mannwhitneyu(row[members], row[~members]).pvalue for row in rows]
    np.testing.assert_allclose(np.exp(mann_whitney_log_p(rows, members)), expected, rtol=1e-10)
    np.testing.assert_allclose(spearman(rows, rows), stats.spearmanr(rows.T).statistic, atol=1e-12)


def test_stable_order():
    values = np.random.default_rng(0).choice([-3, -1, 0, np.nan, *np.linspace(-9, -4, 500)], 900)
    assert stable_order(values).tolist() == np.argsort(values, kind="stable").tolist()


def test_finds_the_cis_eqtl_of_gstt1(real_data, tmp_path):
    folder = real_data / "genotypes/geuvadis"
    for part in ("bed", "bim", "fam"):
        (tmp_path / f"geu.{part}").write_bytes(
            lzma.decompress((folder / f"geu358.chr22.{part}.xz").read_bytes())
        )
    panel = open_panel(tmp_path / "geu")
    genes = read_matrix(folder / "genes.50percent.chr22.bed.gz", panel.samples)
    table = read_covariates(folder / "genes.covariates.pc50.txt.gz", individuals=panel.samples)
    panel, row = panel.select(genes.individuals), genes.features.index("ENSG00000184674.8")
    for covariates in (np.empty((358, 0)), table.design(genes.individuals, "test").matrix):
        hits, _ = scan(panel, LinearModel(genes.values[[row]], covariates), 1e-50)
        best = hits[hits.log_p.argmin()]
        assert panel.markers.ids[best.rows] == b"22_24334948" and np.exp(best.log_p) < 2e-83
        assert abs(panel.markers.positions[best.rows] - genes.starts.positions[row]) < 200_000
        expected = least_squares(genes.values[row], panel.dosages(best.rows[None])[0], covariates)
        assert [best.beta, best.se, np.exp(best.log_p)] == pytest.approx(expected, rel=1e-7, abs=0)
