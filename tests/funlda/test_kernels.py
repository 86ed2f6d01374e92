import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import digamma, gammaln, softmax

from funtools._native import posterior
from funtools._native.kde import Mixture
from funtools.funlda.density import Axis, Estimator, choose_estimator
from funtools.funlda.fitting import Fit, Problem
from funtools.funlda.valley import valley_scores
from funtools.funlda.variational import Evidence, estimate_alpha
from tests.reference import funlda as twin
from tests.reference.signal import valleys


@pytest.mark.parametrize("size", [0, 1, 8, 9, 41, 1023, 1025, 3000])
def test_valleys_equal_brute_force(simd, size):
    rng = np.random.default_rng(size)
    for signal in (
        rng.poisson(9, size),
        rng.normal(-2, 1, size),
        np.where(rng.random(size) < 0.7, np.nan, 1),
    ):
        np.testing.assert_array_equal(valley_scores(signal), valleys(signal.astype(np.float32)))


@pytest.mark.parametrize("unit", [1, 0.05, 0.37, 1234.5])
def test_a_bin_at_exactly_90_percent_is_no_valley_in_any_unit(simd, unit):
    signal = np.full(60, 10.0)
    signal[[20, 30]] = 9, 8.999
    assert np.flatnonzero(valley_scores(signal * unit)).tolist() == [30]


@pytest.mark.parametrize(("classes", "annotations"), [(2, 1), (9, 5), (20, 11)])
def test_paper_density_follows_the_equations(simd, classes, annotations):
    rng = np.random.default_rng(classes)
    values = rng.gamma(3, 1 + 2 * rng.integers(2, size=(400, 1)), (400, annotations))
    tissues, start = np.arange(4).repeat(100), rng.dirichlet(np.ones(classes), 400).astype(np.float32)
    estimators = [choose_estimator(column, "paper") for column in values.T]
    places = np.array([each.axis.locate(column) for each, column in zip(estimators, values.T, strict=True)])
    fit = Fit(Problem(places, tissues, estimators, classes), start).run(4)
    weights, a, bounds = twin.fit(values, tissues, start.astype(float), 4)
    np.testing.assert_allclose(fit.mixture.weights, weights, atol=5e-3)
    np.testing.assert_allclose(fit.a, a, atol=0.03)
    log_widths = sum(np.log(each.axis.widths()[0]) for each in estimators)
    assert fit.bounds[-1] - log_widths == pytest.approx(bounds[-1] / 400, rel=3e-4)


@pytest.mark.parametrize("classes", [3, 9, 17])
def test_robust_density_leaves_each_row_out(simd, classes):
    rng = np.random.default_rng(classes)
    places = np.where(rng.random((6, 300)) < 0.4, 0, rng.binomial(98, 0.3, (6, 300)) + 1).astype(np.float32)
    estimator = Estimator(Axis(np.arange(99.0), zero_cell=True))
    weights, prior = rng.dirichlet(np.ones(classes) / 3, 300).astype(np.float32), rng.random(classes)
    mixture = Mixture(places, [estimator.options] * 6, classes)
    mixture.weights[:] = weights
    mixture.estimate(0, 6)
    counts, log_sum = mixture.reweigh(np.array([0, 300]), prior[None])
    joint = prior * np.prod(
        [twin.robust_left_out(row.astype(float), weights.astype(float), estimator) for row in places], axis=0
    )
    expected = joint / joint.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(mixture.weights, expected, atol=1e-5)
    np.testing.assert_allclose(counts[0], expected.sum(axis=0), atol=1e-4)
    assert log_sum == pytest.approx(np.log(joint.sum(axis=1)).sum(), rel=1e-6)


@pytest.mark.parametrize(("classes", "annotations"), [(2, 1), (9, 5), (16, 8), (40, 19)])
def test_posteriors_and_the_variational_step_equal_numpy(simd, classes, annotations):
    rng = np.random.default_rng(classes)
    tables = rng.normal(0, 3, (annotations, 30, classes))
    places = rng.uniform(0, 29, (annotations, 333)).astype(np.float32)
    places[1:][rng.random(places[1:].shape) < 0.2] = np.nan
    places[0, :2] = 0, 29
    evidence = Evidence(places, [posterior.evidence_table(table) for table in tables])
    log_f, alpha = twin.log_likelihoods(places, tables), rng.uniform(1, 2, classes)
    np.testing.assert_allclose(
        evidence.posteriors(np.log(alpha)).T, softmax(log_f + np.log(alpha), axis=1), atol=2e-5
    )
    a = evidence.fit_proportions(alpha, np.full(classes, 1 / classes))
    np.testing.assert_allclose(a, twin.variational_step(log_f, alpha, 300), atol=0.02)
    assert evidence.bound(a, alpha) == pytest.approx(
        twin.bound(log_f, np.zeros(333, int), a[None], alpha), abs=0.01
    )


def test_a_row_with_no_values_has_no_posterior(simd):
    evidence = Evidence(np.array([[np.nan, 1]], np.float32), [posterior.evidence_table(np.zeros((3, 2)))])
    np.testing.assert_array_equal(evidence.posteriors(np.zeros(2)), [[np.nan, 0.5]] * 2)


def test_lookup_interpolates_its_table():
    with np.errstate(invalid="ignore"):
        table = np.nan_to_num(np.arcsinh(posterior.lookup_nodes()), posinf=0, neginf=0)
    values = np.append(np.random.default_rng(0).normal(0, 50, 1000), [0, np.nan]).astype(np.float32)
    out = np.empty_like(values)
    posterior.lookup(table, 0.3, values, out)
    np.testing.assert_allclose(out, np.arcsinh(values * 0.3), atol=2e-5)


@pytest.mark.parametrize("truth", [(0.2, 0.1, 0.4), (30, 5, 3)])
def test_newton_raphson_maximises_the_bound_over_alpha(truth):
    a = 0.5 + 2000 * np.random.default_rng(0).dirichlet(truth, 60)
    logs = (digamma(a) - digamma(a.sum(axis=1, keepdims=True))).mean(axis=0)
    best = minimize(
        lambda x: gammaln(np.exp(x)).sum() - gammaln(np.exp(x).sum()) - np.exp(x) @ logs,
        np.zeros(3),
        tol=1e-10,
    )
    np.testing.assert_allclose(estimate_alpha(a, np.ones(3)), np.exp(best.x), rtol=1e-3)
