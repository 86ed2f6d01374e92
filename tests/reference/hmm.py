"""Plain float64 twins of the stacked HMM's kernels."""

import numpy as np
from scipy.special import logsumexp, pdtr

from funtools.hmm.model import Model, Track


def forward_backward(model, calls):
    """Log-likelihood, posteriors and expected transitions of one chain, in logs, a bin at a time."""
    emit = (calls == 1) @ np.log(model.emissions.clip(1e-300)).T
    emit += (calls == 0) @ np.log((1 - model.emissions).clip(1e-16)).T
    with np.errstate(divide="ignore"):
        start, move = np.log(model.start), np.log(model.transitions)
    alpha, beta = np.zeros((2, *emit.shape))
    alpha[0] = start + emit[0]
    for t in range(1, len(calls)):
        alpha[t] = np.logaddexp.reduce(alpha[t - 1][:, None] + move, axis=0) + emit[t]
    total, moves = logsumexp(alpha[-1]), np.zeros_like(move)
    for t in range(len(calls) - 1, 0, -1):
        onward = move + emit[t] + beta[t]
        beta[t - 1] = np.logaddexp.reduce(onward, axis=1)
        moves += np.exp(alpha[t - 1][:, None] + onward - total)
    return total, np.exp(alpha + beta - total), moves


def information_start(sequences, states):
    """Start, transitions and emissions."""
    pairs = [(calls[:-1] == 1) & (calls[1:] == 1) for calls in sequences]
    both = np.vstack(pairs)
    labels, means = np.zeros(len(both), int), [np.zeros(both.shape[1])]

    def entropy(count):
        return -count / len(both) * np.log(max(count, 1) / len(both))

    for new in range(1, states):
        gains = {
            (group, mark): entropy(rows[:, mark].sum()) + entropy((~rows[:, mark]).sum()) - entropy(len(rows))
            for group, rows in enumerate(both[labels == group] for group in range(new))
            for mark in range(both.shape[1])
        }
        group, mark = max(gains, key=gains.get)
        labels[(labels == group) & both[:, mark]] = new
        means.append(both[labels == new].mean(axis=0))
    firsts, moves = np.zeros(states), np.zeros((states, states))
    for own in np.split(labels, np.cumsum([len(part) for part in pairs])[:-1]):
        firsts[own[0]] += 1 / len(pairs)
        np.add.at(moves, (own[:-1], own[1:]), 1)
    moves /= moves.sum(axis=1, keepdims=True)
    return 0.02 / states + 0.98 * firsts, 0.02 / states + 0.98 * moves, 0.01 + 0.98 * np.array(means)


def poisson_quantile(mean, p):
    return int(np.argmax(pdtr(np.arange(int(2 * mean) + 100), mean) > 1 - p))


def quantile_normalised(counts):
    """Individuals x bins. Ties take their lowest rank."""
    ordered = np.sort(counts.astype(float), axis=1)
    means = ordered.mean(axis=0)
    return np.array([means[own.searchsorted(row)] for own, row in zip(ordered, counts, strict=True)])


def random_model(rng, states, tracks, zeros=0.0, sharpness=0.5):
    """State 0 is quiet and sticky, as in real data. `zeros` is the share of impossible transitions."""
    transitions = rng.random((states, states)) * (rng.random((states, states)) >= zeros)
    transitions += np.roll(np.eye(states), 1, axis=1) / 2 + np.eye(states) * states / 2
    transitions[0, 0] *= 30
    emissions = rng.beta(sharpness, sharpness, (states, tracks))
    emissions[0] = 0.02 / tracks
    names = tuple(Track(f"p{i}_m", f"p{i}", "m") for i in range(tracks))
    return Model(
        names, rng.dirichlet(np.ones(states)), transitions / transitions.sum(axis=1)[:, None], emissions
    )


def simulate(rng, model, bins):
    """The states and the calls of one chain."""
    path, limits = [0], model.transitions.cumsum(axis=1)
    for draw in rng.random(bins - 1):
        path.append(min(limits[path[-1]].searchsorted(draw), model.states - 1))
    return np.array(path), (rng.random((bins, len(model.tracks))) < model.emissions[path]).astype(np.uint8)
