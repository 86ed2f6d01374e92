import numpy as np
import pytest
from scipy import integrate
from scipy import stats as oracle

from funtools import stats


def test_fdr_equals_scipy_and_skips_nan():
    p = np.random.default_rng(0).random(200) ** 4
    found = np.exp(stats.log_fdr(np.log(np.append(np.nan, p))))
    assert np.isnan(found[0])
    assert found[1:] == pytest.approx(oracle.false_discovery_control(p))
    assert np.exp(stats.log_fdr(np.log([1e-6, 1e-5]), tests=1000)) == pytest.approx([1e-3, 5e-3])


def test_normal_tails_invert_far_out():
    z = np.array([0, 1.5, 40, 96])
    assert stats.z_from_log_p(stats.normal_log_p(-z, two_sided=True)) == pytest.approx(z)
    assert stats.normal_log_p([-1, 2]) == pytest.approx(oracle.norm.logsf([-1, 2]))


@pytest.mark.parametrize(("t", "df"), [(2, 5), (-30, 200), (900, 200), (60, 5000), (45, 400_000), (1e9, 70)])
def test_t_tail_equals_the_integral(t, df):
    peak = oracle.t.logpdf(t, df)
    rest, _ = integrate.quad(
        lambda x: np.exp(oracle.t.logpdf(abs(t) * np.exp(x), df) - peak + x), 0, 9, points=[1e-3, 0.01, 0.1]
    )
    assert stats.t_log_p(t, df) == pytest.approx(peak + np.log(2 * abs(t) * rest), rel=1e-8)


def test_a_tiny_p_is_never_zero():
    log_p = np.array([np.log(0.25), np.nan, np.log(1.5) - 2000 * stats.LOG_10, -400 * stats.LOG_10 - 1e-9])
    assert stats.p_column(log_p).tolist() == [b"0.25", b"NA", b"1.5e-2000", b"1e-400"]
    assert stats.p_column(log_p[:1]) == pytest.approx([0.25])
