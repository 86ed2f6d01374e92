from itertools import combinations

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from funtools.association.status import compare_cases, logistic
from funtools.errors import DataError
from funtools.io.status import Status, read_status
from tests.reference.association import model_file, numbers, stacked_model, write_rows

PEOPLE = [f"p{number}" for number in range(50)]


def test_equals_scipy_and_statsmodels(funtools, tmp_path):
    rng = np.random.default_rng(0)
    cases, age = rng.random(50) < 0.4, rng.normal(50, 9, 50)
    emissions = {mark: 0.6 * rng.random((4, 50)) for mark in "AB"}
    emissions["B"][2] += 0.3 * cases
    emissions["A"][0] = emissions["A"][0].round(1)
    rows = list(zip(PEOPLE, np.where(cases, "ASD", "Control"), strict=True))
    command = [
        *("stack-hmm", "associate", "--model", model_file(tmp_path / "model.h5", emissions)),
        *("--covariates", write_rows(tmp_path / "age.tsv", ["id", "age"], zip(PEOPLE, age, strict=True))),
    ]
    run = funtools(*command, "--status", write_rows(tmp_path / "a.tsv", ["id", "diagnosis"], rows))
    assert run.rows[1][:2] == ["3", "B"] and (numbers(run.table, "p_adjusted") < 0.05).sum() == 1
    for (state, mark, *_), ours in zip(
        run.rows[1:], numbers(run.table, "u", "p", "beta", "se", "logistic_p").T, strict=True
    ):
        values = emissions[mark][int(state) - 1]
        peer = sm.Logit(cases, np.column_stack([values, np.ones(50), age])).fit(disp=0)
        expected = [*stats.mannwhitneyu(values[cases], values[~cases]), peer.params[0], peer.bse[0]]
        np.testing.assert_allclose(ours, [*expected, peer.pvalues[0]], rtol=1e-5)
    reordered = write_rows(tmp_path / "b.tsv", None, rows[::-1])
    assert funtools(*command, "--status", reordered, "--threads", 1).out == run.out


def test_adjusted_p_approaches_that_of_all_labellings():
    rng = np.random.default_rng(1)
    values, cases = rng.random((5, 10)), np.arange(10) < 4
    values[0] += 0.5 * cases
    table = compare_cases(
        stacked_model({"A": values / 2}), Status("", PEOPLE[:10], cases), permutations=40_000
    )["associations"]
    ranks = stats.rankdata(values, axis=1) - 5.5
    null = np.array([abs(ranks[:, chosen].sum(axis=1)).max() for chosen in combinations(range(10), 4)])
    expected = [(null >= abs(ranks[state - 1, cases].sum())).mean() for state in table["state"]]
    np.testing.assert_allclose(table["p_adjusted"], expected, atol=0.01)


def test_one_null_study_in_twenty_finds_something():
    rng, status = np.random.default_rng(2), Status("", PEOPLE, np.arange(50) < 20)
    models = [stacked_model({"A": rng.random((3, 50)) ** 6}) for _ in range(300)]
    best = [
        compare_cases(model, status, None, 199, seed)["associations"]["p_adjusted"].min()
        for seed, model in enumerate(models)
    ]
    assert 0.02 < np.mean(np.array(best) <= 0.05) < 0.085


def test_logistic_under_separation():
    rng, cases = np.random.default_rng(3), np.arange(50) < 20
    rows = rng.random((3, 50))
    rows[0] += 2 * cases
    rows[1] = np.arange(50) == 0
    beta, se = logistic(rows, cases, (np.arange(50) < 3)[:, None] * 1.0)
    assert np.isnan(beta[:2]).all()
    assert np.isnan(logistic(rows[:2], cases, np.empty((50, 0)))).all()
    # A batch of cases alone says nothing, and the rest still give an estimate.
    peer = sm.Logit(cases[3:], np.column_stack([rows[2, 3:], np.ones(47)])).fit(disp=0)
    assert [beta[2], se[2]] == pytest.approx([peer.params[0], peer.bse[0]], rel=1e-5)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("id,status\np0,1\np1,0\np2,NA\np3,1.0\n", {}),
        ("p0 2\np1 1\np2 0\np3 2\n", {}),
        ("f p0 0 0 1 2\nf p1 0 0 2 1\nf p2 0 0 2 -9\nf p3 0 0 1 2\n", {}),
        ("#FID IID ASD\nf p0 2\nf p1 1\nf p3 2\n", {}),
        ("sample\tage\tDiagnosis\np0\t3\tCase\np1\t4\tCONTROL\np2\t5\t\np3\t6\tcase\n", {}),
        ("id\tx\ty\np0\ta\tTRUE\np1\ta\tFALSE\np3\tb\tTRUE\n", {"column": "y"}),
        ("id\tx\np0\tleft\np1\tright\np3\tleft\n", {"case": "Left"}),
    ],
)
def test_status_files(tmp_path, text, options):
    (path := tmp_path / "status.txt").write_text(text)
    status = read_status(path, PEOPLE, **options)
    assert (status.individuals, status.cases.tolist()) == (["p0", "p1", "p3"], [True, False, True])


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("id\tx\np0\tleft\np1\tright\n", "with --case"),
        ("id\tx\np0\tcase\np1\tcontrol\np2\tunsure\n", "give two"),
        ("id\tx\ty\np0\t1\t0\np1\t0\t1\n", "--status-column"),
    ],
)
def test_unclear_status_files(tmp_path, text, problem):
    (path := tmp_path / "status.txt").write_text(text)
    with pytest.raises(DataError, match=problem):
        read_status(path, PEOPLE)
