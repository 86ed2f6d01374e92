import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

from funtools.enrich.tails import binomial_log_p, binomial_log_tail, gamma_log_tails, hypergeometric_log_tail


def test_binomial_tests_equal_scipy():
    rng = np.random.default_rng(0)
    n = np.append(rng.integers(1, 12, 150), rng.integers(1, 5000, 150))
    p = np.where(rng.random(300) < 0.2, 0.5, rng.random(300))
    k = rng.binomial(n, np.clip(p * rng.uniform(0.8, 1.2, 300), 0, 1))
    expected = [stats.binomtest(*case).pvalue for case in zip(k, n, p, strict=True)]
    np.testing.assert_allclose(np.exp(binomial_log_p(k, n, p)), expected, rtol=1e-7, atol=1e-290)
    np.testing.assert_allclose(
        np.exp(binomial_log_tail(k, n, p)), stats.binom.sf(k - 1, n, p), rtol=1e-7, atol=1e-290
    )
    assert binomial_log_p([0, 5, 0], [5, 5, 0], [0, 1, 0.3]).tolist() == [0, 0, 0]


def test_hypergeometric_tail_equals_scipy_and_fisher():
    rng = np.random.default_rng(1)
    total = np.append(rng.integers(1, 15, 200), rng.integers(1, 30_000, 200))
    marked, drawn = rng.integers(0, total + 1, (2, 400))
    k = (rng.hypergeometric(marked, total - marked, drawn) + rng.integers(0, 20, 400)).clip(
        max=np.minimum(marked, drawn)
    )
    expected = stats.hypergeom.sf(k - 1, total, marked, drawn)
    np.testing.assert_allclose(np.exp(hypergeometric_log_tail(k, total, marked, drawn)), expected, rtol=1e-7)
    fisher = stats.fisher_exact([[30, 970], [100, 9900]], "greater").pvalue
    assert np.exp(hypergeometric_log_tail(30, 11_000, 1000, 130)[0]) == pytest.approx(fisher)


def test_far_tails_do_not_underflow():
    ks = np.arange(3000, 5001)
    assert binomial_log_tail(3000, 5000, 0.01)[0] == pytest.approx(
        logsumexp(stats.binom.logpmf(ks, 5000, 0.01))
    )
    expected = logsumexp(stats.hypergeom.logpmf(ks, 10**6, 5000, 5000))
    assert hypergeometric_log_tail(3000, 10**6, 5000, 5000)[0] == pytest.approx(expected)
    assert gamma_log_tails(3000, 50)[0][0] == pytest.approx(logsumexp(stats.poisson.logpmf(ks, 50)))
    assert gamma_log_tails(41, 5000)[1][0] == pytest.approx(logsumexp(stats.poisson.logpmf(range(41), 5000)))
