"""FUN-LDA in plain NumPy, straight from the equations."""

import numpy as np
from scipy.special import digamma, gammaln, logsumexp, softmax
from scipy.stats import norm


def silverman(x):
    low, high = np.percentile(x, [25, 75])
    return 0.9 * min(x.std(ddof=1), (high - low) / 1.34) * len(x) ** -0.2


def paper_density(x, weights, at):
    """Step 1, summing over every row."""
    return norm.pdf(at[:, None], x, silverman(x)) @ weights / weights.sum(axis=0)


def binned_density(x, weights, at, knots=4096):
    """Step 1 on a grid, which is the only way to run it at the paper's size."""
    from scipy.signal import fftconvolve

    grid, step = np.linspace(x.min(), x.max(), knots, retstep=True)
    cells = np.rint((x - grid[0]) / step).astype(int)
    histogram = np.column_stack([np.bincount(cells, column, knots) for column in weights.T])
    kernel = norm.pdf(np.arange(-knots + 1, knots) * step, 0, max(step, silverman(x)))
    smooth = fftconvolve(histogram, kernel[:, None], "same").clip(0) / weights.sum(axis=0)
    return smooth[np.rint((at - grid[0]) / step).astype(int)]


def expected_logs(a):
    return digamma(a) - digamma(a.sum(axis=-1, keepdims=True))


def bound(log_f, tissues, a, alpha):
    logs = expected_logs(a)
    prior = gammaln(alpha.sum()) - gammaln(alpha).sum() + (logs * (alpha - 1)).sum(axis=1)
    entropy = gammaln(a).sum(axis=1) - gammaln(a.sum(axis=1)) - (logs * (a - 1)).sum(axis=1)
    return logsumexp(log_f + logs[tissues], axis=1).sum() + (prior + entropy).sum()


def proportions(weights, tissues, alpha):
    return alpha + np.column_stack([np.bincount(tissues, column) for column in weights.T])


def fit(values, tissues, weights, rounds, density=paper_density, tolerance=0):
    """Returns the weights, each tissue's `a` and the bound of every round."""
    alpha, bounds = np.ones(weights.shape[1]), []
    for _ in range(rounds):
        a = proportions(weights, tissues, alpha)
        log_f = sum(np.log(density(x, weights, x) + 1e-300) for x in values.T)
        weights = softmax(log_f + digamma(a)[tissues], axis=1)
        bounds.append(bound(log_f, tissues, a, alpha))
        if len(bounds) > 3 and np.ptp(bounds[-4:]) < 3 * tolerance * len(values):
            break
    return weights, proportions(weights, tissues, alpha), bounds


def robust_left_out(places, weights, estimator):
    """Each row's density under each class, per cell, with that row left out. `places` are whole numbers."""
    cells, points, least, prior = estimator.options
    densities = np.zeros(weights.shape)
    smooth = places >= points
    t = places[smooth]
    shared_mean = t.sum() / (len(t) + 1e-3)
    shared_variance = ((t - shared_mean) ** 2).sum() / (len(t) + 1)
    for k, w in enumerate(weights.T):
        own = w[smooth]
        mean = (own @ t + 1e-3 * shared_mean) / (own.sum() + 1e-3)
        spread = max(least, np.sqrt((own @ (t - mean) ** 2 + shared_variance) / (own.sum() + 1)))
        bandwidth = max(least, 0.8 * spread * (own.sum() + 1) ** -0.2)
        same = places[:, None] == places
        kernel = np.where(smooth[:, None] & smooth, norm.pdf(places[:, None], places, bandwidth), same)
        np.fill_diagonal(kernel, 0)
        prior_density = np.where(smooth, smooth.mean() * norm.pdf(places, mean, spread), same.mean(axis=1))
        densities[:, k] = (kernel @ w + prior * prior_density) / (w.sum() - w + prior)
    assert places.max() < cells
    return densities


def log_likelihoods(places, log_densities):
    """Rows x classes. A missing place adds nothing."""
    return sum(
        np.nan_to_num(np.column_stack([np.interp(row, np.arange(len(table)), column) for column in table.T]))
        for row, table in zip(places, log_densities, strict=True)
    )


def variational_step(log_f, alpha, rounds=3000):
    a = alpha + len(log_f) / len(alpha)
    for _ in range(rounds):
        a = alpha + softmax(log_f + digamma(a), axis=1).sum(axis=0)
    return a


def simulate(rng, tissues=6, rows=1500, alpha=(30, 5, 3)):
    """Rows drawn from the model: background, enhancer and promoter classes over five marks."""
    means = np.log([[0.4, 0.4, 0.4, 0.4, 0.4], [6, 1, 2, 6, 6], [1.5, 50, 20, 20, 30]])
    shares = rng.dirichlet(alpha, tissues)
    classes = np.concatenate([rng.choice(3, rows, p=share) for share in shares])
    values = rng.lognormal(means[classes], 0.45)
    values[:, :4] *= rng.random((len(values), 4)) > np.array([0.5, 0.15, 0.15])[classes, None]
    names = ["H3K4me1", "H3K4me3", "H3K9ac", "H3K27ac", "DNase"]
    return values, names, np.arange(tissues).repeat(rows), classes, shares
