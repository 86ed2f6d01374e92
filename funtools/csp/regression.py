"""Logistic regression on principal components, for few cases among many features."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh
from scipy.special import expit

from funtools.arrays import Array, Bools, Floats, Floats32

_PENALTIES = 2.0 ** np.arange(-1, 18)
_TUNING_STEPS, _MOST_STEPS = 5, 50


@dataclass(frozen=True)
class Linear:
    coefficients: Floats
    intercept: float

    def logits(self, features: Array) -> Floats:
        return features @ self.coefficients + self.intercept


def fit_logistic(features: Array, labels: Bools, weights: Floats) -> tuple[Linear, float]:
    """Ridge regression by Newton's method, and its penalty: the one with the best marginal likelihood."""

    def loss(model: Linear) -> float:
        logits = model.logits(features)
        misfit = weights @ (np.logaddexp(0, logits) - labels * logits)
        return float(misfit + penalty / 2 * model.coefficients @ model.coefficients)

    features, rate = features.astype(np.float64), np.average(labels, weights=weights)
    model, penalty = Linear(np.zeros(features.shape[1]), float(np.log(rate / (1 - rate)))), 0.0
    for step in range(_MOST_STEPS):
        fitted = expit(model.logits(features))
        curvature, residuals = weights * fitted * (1 - fitted), weights * (labels - fitted)
        # Centring takes the intercept, which has no penalty, out of the problem.
        centre = curvature @ features / curvature.sum()
        scaled = (features - centre) * np.sqrt(curvature)[:, None]
        spread, axes = np.linalg.eigh(scaled.T @ scaled)
        pull = (
            residuals @ features - residuals.sum() * centre + spread * (model.coefficients @ axes) @ axes.T
        ) @ axes
        if step < _TUNING_STEPS:
            ridges = _PENALTIES[:, None]
            penalty = _PENALTIES[(pull**2 / (spread + ridges) - np.log1p(spread / ridges)).sum(1).argmax()]
        change = axes @ (pull / (spread + penalty)) - model.coefficients
        shift, before = residuals.sum() / curvature.sum() - centre @ change, loss(model)
        for length in 0.5 ** np.arange(30):
            trial = Linear(model.coefficients + length * change, model.intercept + length * shift)
            if (after := loss(trial)) <= before:
                break
        model = trial
        if before - after < 1e-4:
            break
    return model, float(penalty)


def fit_on_components(
    features: Floats32, direct: int, components: int, labels: Bools, weights: Floats
) -> Linear:
    """A logistic model on the first `direct` features, standardised, and on components of the others."""
    means = features.mean(0, dtype=np.float64)
    centred = features - means.astype(np.float32)
    rest, width = centred[:, direct:], features.shape[1] - direct
    variances, axes = eigh(rest.T @ rest / len(rest), driver="evd", check_finite=False)
    count = min(components, width)
    projection = np.zeros((features.shape[1], direct + count), np.float32)
    # A feature that varies by rounding alone is not blown up.
    projection[range(direct), range(direct)] = 1 / centred[:, :direct].std(0).clip(min=1e-3)
    projection[direct:, direct:] = axes[:, -count:] / np.sqrt(max(variances[-count:].mean(), 1e-6))
    model, _ = fit_logistic(centred @ projection, labels, weights)
    coefficients = projection @ model.coefficients
    return Linear(coefficients, model.intercept - float(means @ coefficients))


def leading_axes(sample: Floats32, count: int, rng: np.random.Generator) -> Floats32:
    """Orthonormal columns that span about the `count` directions in which the rows vary most."""
    if sample.shape[1] <= count:
        return np.eye(sample.shape[1], dtype=np.float32)
    centred = sample - sample.mean(0)
    axes = rng.standard_normal((sample.shape[1], count), np.float32)
    for _ in range(2):
        axes = np.linalg.qr(centred.T @ (centred @ axes))[0]
    return axes
