"""Steps 2 and 3 of the paper's algorithm: a tissue's class proportions, and their Dirichlet prior."""

from dataclasses import dataclass

import numpy as np

from funtools._native import posterior as native
from funtools.arrays import Array, Floats, Floats32

_SHARE_TOLERANCE = 1e-6
_MOST_ROUNDS = 2000
_ALPHA_RANGE = (1e-3, 1e6)


@dataclass(frozen=True)
class Evidence:
    """Rows of annotation values, placed on the grids of their density tables."""

    places: Floats32
    """Annotations x rows."""
    tables: list[Floats32]

    def rows(self, chosen: slice | Array) -> "Evidence":
        return Evidence(np.ascontiguousarray(self.places[:, chosen]), self.tables)

    def posteriors(self, log_prior: Floats, members: Floats32 | None = None, rounding: float = 0) -> Floats32:
        """Per row of `members` (default: per class), the summed posterior of the classes that it marks."""
        members = np.eye(len(log_prior), dtype=np.float32) if members is None else members
        return native.posteriors(self.places, self.tables, log_prior.astype(np.float32), members, rounding)[0]

    def fit_proportions(self, alpha: Floats, start: Floats) -> Floats:
        """Step 2: the parameters `a` of the Dirichlet posterior, from the class shares `start`."""
        likelihood = self.posteriors(np.zeros(len(alpha)))
        likelihood = np.ascontiguousarray(likelihood[:, ~np.isnan(likelihood[0])])
        first = alpha + start * likelihood.shape[1]
        return native.fit_proportions(likelihood, alpha, first, _SHARE_TOLERANCE, _MOST_ROUNDS)

    def bound(self, a: Floats, alpha: Floats) -> float:
        """The variational lower bound on the log-likelihood of these rows, as one tissue."""
        expected, divergence = native.dirichlet_terms(a[None], alpha)
        log_prior, nothing = expected[0].astype(np.float32), np.zeros((1, len(a)), np.float32)
        return native.posteriors(self.places, self.tables, log_prior, nothing, 0, True)[1] - divergence


def expected_log_shares(a: Floats) -> Floats:
    return native.dirichlet_terms(a[None], a)[0][0]


def estimate_alpha(a: Floats, alpha: Floats) -> Floats:
    """Step 3: Newton-Raphson on the bound, from `alpha`, given each tissue's row of `a`."""
    from scipy.special import digamma, polygamma

    observed = native.dirichlet_terms(a, alpha)[0].mean(axis=0)
    for _ in range(100):
        gradient = digamma(alpha.sum()) - digamma(alpha) + observed
        # The Hessian is a diagonal plus a constant, so its inverse has a closed form.
        diagonal, constant = -polygamma(1, alpha), polygamma(1, alpha.sum())
        shift = (gradient / diagonal).sum() / (1 / constant + (1 / diagonal).sum())
        step = (gradient - shift) / diagonal
        while (step >= alpha).any():
            step /= 2
        alpha, previous = (alpha - step).clip(*_ALPHA_RANGE), alpha
        if np.allclose(alpha, previous, rtol=1e-7, atol=0):
            break
    return alpha
