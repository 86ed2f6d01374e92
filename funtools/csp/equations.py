"""The model's probabilities, as logarithms. The numbers are the paper's; docs/methods/csp.md has them."""

import math

import numpy as np

from funtools._native import csp as native
from funtools.arrays import Array, Floats, Ints

CONCENTRATION = 5.0
# Room for the log share of a pattern beside its likelihood.
_PRIOR_NATS = 40


def log_gamma(values: Array) -> Floats:
    """For a few values. Importing scipy for them would take longer than a small `assign`."""
    return np.array([math.lgamma(value) for value in values.ravel().tolist()]).reshape(values.shape)


def likelihood_terms(state_shares: Floats, epigenomes: int, groups: int) -> native.Terms:
    """The terms of (2), at the finest fixed-point scale that no row can overflow."""
    counts = np.arange(epigenomes)
    priors = CONCENTRATION * state_shares
    by_state = np.pad(np.cumsum(np.log(priors[:, None] + counts), axis=1), ((0, 0), (1, 0)))
    by_size = np.pad(-np.cumsum(np.log(CONCENTRATION + counts)), (1, 0))
    # Each epigenome costs at most log(N + 5), and a state's first use in a group at most -log a_s more.
    first_uses = np.sort(np.repeat(np.maximum(-np.log(priors), 0), groups))[-epigenomes:].sum()
    worst = epigenomes * math.log(epigenomes + CONCENTRATION) + first_uses + _PRIOR_NATS
    return native.Terms(by_state, by_size, 2**30 // worst)


def log_dirichlet_multinomial(counts: Ints) -> float:
    """One labelling with these counts, under a flat Dirichlet prior on the labels' shares."""
    labels = len(counts)
    return math.lgamma(labels) - math.lgamma(counts.sum() + labels) + float(log_gamma(counts + 1).sum())


def log_pattern_prior(groups: Array, group_count: int) -> float:
    """(3), for one pattern."""
    return log_dirichlet_multinomial(np.bincount(groups, minlength=group_count))


def log_joint(log_likelihood: float, groups: Array, group_count: int, occupancy: Ints) -> float:
    """(4), from the sum of (2) over positions and the number of positions with each pattern."""
    priors = sum(log_pattern_prior(pattern, group_count) for pattern in groups)
    return log_likelihood + priors + log_dirichlet_multinomial(occupancy)


def log_two_groups(
    log_likelihoods: Floats, log_shares: Floats, b: float, patterns: Array, enriched: Array
) -> float:
    """(5), for variants with these `patterns`, of which the `enriched` ones are the first group."""
    first, second = int(enriched.sum()), int((~enriched).sum())
    split = (
        math.lgamma(first + 1) + math.lgamma(second + b) - math.lgamma(first + second + b + 1) + math.log(b)
    )
    own_shares = log_dirichlet_multinomial(np.bincount(patterns[enriched], minlength=len(log_shares)))
    likelihood = log_likelihoods[np.arange(len(patterns)), patterns].sum()
    return float(likelihood + split + own_shares + log_shares[patterns[~enriched]].sum())
