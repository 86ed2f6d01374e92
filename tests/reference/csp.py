"""Plain twins of the pattern kernels. Probabilities come from urns, not from gamma functions."""

import numpy as np


def log_urn(draws, prior):
    """The chance of this sequence from a Polya urn that starts with `prior`."""
    urn, total = np.array(prior, float), 0.0
    for draw in draws:
        total += np.log(urn[draw] / urn.sum())
        urn[draw] += 1
    return total


def log_likelihood(row, groups, shares):
    return sum(log_urn(row[groups == group], 5 * shares) for group in set(groups))


def log_likelihoods(rows, patterns, shares):
    return np.array([[log_likelihood(row, groups, shares) for groups in patterns] for row in rows])


def log_joint(rows, chosen, patterns, group_count, shares):
    likelihood = sum(log_likelihood(row, patterns[c], shares) for row, c in zip(rows, chosen, strict=True))
    priors = sum(log_urn(groups, np.ones(group_count)) for groups in patterns)
    return likelihood + priors + log_urn(chosen, np.ones(len(patterns)))


def log_two_groups(likelihoods, shares, b, chosen, enriched):
    return (
        likelihoods[np.arange(len(chosen)), chosen].sum()
        + log_urn(enriched.astype(int), [b, 1])
        + log_urn(chosen[enriched], np.ones(len(shares)))
        + np.log(shares[chosen[~enriched]]).sum()
    )


def regroup(rows, weights, groups, noise, shares):
    """In turn, each epigenome that wanted to move at the start takes the group that is now best for it."""

    def best(groups, i):
        values = []
        for group, extra in enumerate(noise[i]):
            trial = np.where(np.arange(len(groups)) == i, group, groups)
            fit = weights @ log_likelihoods(rows, [trial], shares)[:, 0]
            values.append(fit + log_urn(trial, np.ones(noise.shape[1])) + extra)
        return np.argmax(values)

    moved = groups.copy()
    for i in [i for i in range(len(groups)) if best(groups, i) != groups[i]]:
        moved[i] = best(moved, i)
    return moved


def z_scores(rows, states, clusters):
    z = np.zeros((len(rows), states, clusters.max() + 1))
    for j, s, g in np.ndindex(z.shape):
        n, p = np.sum(rows[j] == s), np.mean(clusters == g)
        if n and p < 1:
            z[j, s, g] = (np.sum(rows[j, clusters == g] == s) - n * p) / np.sqrt(n * p * (1 - p))
    return z


def simulate_rows(rng, patterns, chosen, states, concentration=2):
    """Each group at each position draws its states from a distribution of its own."""
    own = rng.dirichlet(np.full(states, concentration / states), (len(chosen), patterns.max() + 1)).cumsum(2)
    edges = own[np.arange(len(chosen))[:, None], patterns[chosen], :-1]
    return (edges < rng.random((*edges.shape[:2], 1))).sum(2).astype(np.uint8)


def write_table(path, names, rows, chroms="chr1", starts=None):
    from funtools.io.tsv import write_tsv

    starts = 200 * np.arange(len(rows)) if starts is None else starts
    place = {"chrom": np.resize(np.array(chroms), len(rows)), "start": starts, "end": starts + 200}
    write_tsv(path, place | dict(zip(names, rows.T + 1, strict=True)))
    return path
