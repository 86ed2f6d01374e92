"""Equations (2) to (5) and their kernels, against enumeration and plain twins."""

from itertools import combinations, product

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from funtools._native import csp as native
from funtools._native.csp_traits import select
from funtools.csp.enrich import permutation_p, select_enriched
from funtools.csp.equations import likelihood_terms, log_joint, log_pattern_prior, log_two_groups
from funtools.csp.model import Model
from tests.reference import csp as plain

SHARES = np.array([0.6, 0.3, 0.1])


def every(values, length):
    return np.array(list(product(range(values), repeat=length)), np.uint8)


def scorer(patterns, shares):
    return native.Patterns(likelihood_terms(shares, patterns.shape[1], patterns.max() + 1), patterns)


def test_2_is_the_urn_and_sums_to_one(simd):
    rows, patterns = every(3, 4), every(3, 4)
    found = scorer(patterns, SHARES).score(native.Rows(rows))
    np.testing.assert_allclose(found, plain.log_likelihoods(rows, patterns, SHARES), atol=1e-6)
    np.testing.assert_allclose(logsumexp(found, 0), 0, atol=1e-6)


def test_3_is_the_urn_and_sums_to_one():
    found = [log_pattern_prior(groups, 3) for groups in every(3, 5)]
    assert found == pytest.approx([plain.log_urn(groups, np.ones(3)) for groups in every(3, 5)])
    assert logsumexp(found) == pytest.approx(0, abs=1e-12)


def test_4_is_the_urn_and_sums_to_one():
    shares, found = np.array([0.7, 0.3]), []
    for rows, patterns in product(every(2, 4).reshape(-1, 2, 2), repeat=2):
        scores = scorer(patterns, shares).score(native.Rows(rows))
        for chosen in every(2, 2):
            found.append(
                log_joint(scores[[0, 1], chosen].sum(), patterns, 2, np.bincount(chosen, minlength=2))
            )
            assert found[-1] == pytest.approx(plain.log_joint(rows, chosen, patterns, 2, shares), abs=1e-6)
    assert logsumexp(found) == pytest.approx(0, abs=1e-6)


def test_5_is_the_urn_and_sums_to_one():
    likelihoods = np.random.default_rng(0).normal(size=(3, 3))
    cases = list(product(every(3, 3), every(2, 3).astype(bool)))
    found = [log_two_groups(likelihoods, np.log(SHARES), 10, *case) for case in cases]
    assert found == pytest.approx([plain.log_two_groups(likelihoods, SHARES, 10, *case) for case in cases])
    priors = [log_two_groups(0 * likelihoods, np.log(SHARES), 10, *case) for case in cases]
    assert logsumexp(priors) == pytest.approx(0, abs=1e-12)


def test_selection_reaches_the_enumerated_maximum_of_5(simd):
    log_shares, enriched = np.log([0.97, 0.02, 0.01]), []
    cases = list(product(every(3, 4), every(2, 4).astype(bool)))
    for seed in range(12):
        rng = np.random.default_rng(seed)
        likelihoods = rng.normal([0, -6, seed - 6], 3, (4, 3))
        found = select_enriched(likelihoods, log_shares, 10, rng)
        best = max(log_two_groups(likelihoods, log_shares, 10, *case) for case in cases)
        assert log_two_groups(likelihoods, log_shares, 10, *found) == pytest.approx(best, abs=1e-3)
        enriched.append(found[1].any())
    assert 0 < sum(enriched) < len(enriched)


def test_no_single_variant_can_improve_a_selection(simd):
    rng = np.random.default_rng(0)
    likelihoods, shares = rng.normal(0, 4, (25, 70)), rng.dirichlet(np.ones(70))
    likelihoods[:15, 66] += 15
    start = rng.integers(70, size=25), rng.random(25) < 0.5
    chosen, enriched = select(likelihoods, np.log(shares), 10, np.array([2.0, 1.0]), 1, *start)
    reached = plain.log_two_groups(likelihoods, shares, 10, chosen, enriched)
    assert enriched.any()
    for j, pattern, group in product(range(0, 25, 3), range(70), [False, True]):
        here = np.arange(25) == j
        trial = np.where(here, pattern, chosen), np.where(here, group, enriched)
        assert plain.log_two_groups(likelihoods, shares, 10, *trial) <= reached + 2e-3


@pytest.mark.parametrize(
    ("epigenomes", "states", "patterns", "groups"),
    [(2, 2, 1, 1), (64, 5, 65, 2), (127, 15, 50, 5), (129, 25, 3, 16), (1000, 100, 4, 2), (1000, 3, 3, 7)],
)
def test_kernels_equal_their_twins_at_any_size(simd, epigenomes, states, patterns, groups):
    rng = np.random.default_rng(epigenomes)
    partitions = rng.integers(groups, size=(patterns, epigenomes), dtype=np.uint8)
    partitions[-1] = 0
    rows = plain.simulate_rows(rng, partitions, rng.integers(patterns, size=6), states)
    rows[0], rows[1] = 0, np.arange(epigenomes) % states
    shares, weights = rng.dirichlet(np.ones(states)), rng.dirichlet(np.ones(patterns))
    clusters = np.arange(epigenomes) % min(groups, 3)
    names = [str(g) for g in range(clusters.max() + 1)]
    model = Model([""] * epigenomes, [""] * states, shares, partitions, weights, clusters, names, 200)
    expected = plain.log_likelihoods(rows, partitions, shares)
    np.testing.assert_allclose(model.log_likelihoods(rows), expected, rtol=1e-6, atol=1e-4)
    assert model.assign(rows).tolist() == (expected + np.log(weights)).argmax(1).tolist()
    np.testing.assert_allclose(model.z_scores(rows), plain.z_scores(rows, states, clusters), atol=1e-4)
    counts = native.Rows(rows).count_states(np.arange(6))
    assert counts.tolist() == np.bincount(rows.ravel(), np.repeat(np.arange(6), epigenomes), 256).tolist()


def test_sampling_follows_the_tempered_posterior(simd):
    rng, count = np.random.default_rng(0), 20_000
    patterns, row = rng.integers(3, size=(70, 12), dtype=np.uint8), rng.integers(3, size=12, dtype=np.uint8)
    log_weights = np.where(np.arange(70) == 5, -np.inf, rng.normal(size=70))
    draws = ((np.arange(count) + 0.5) / count).astype(np.float32)
    rows, coldness = native.Rows(np.tile(row, (count, 1))), np.full(count, 0.5, np.float32)
    chosen, _ = scorer(patterns, SHARES).choose(rows, log_weights, coldness, draws)
    expected = softmax(0.5 * (plain.log_likelihoods([row], patterns, SHARES)[0] + log_weights))
    np.testing.assert_allclose(np.bincount(chosen, minlength=70) / count, expected, atol=1e-4)
    assert 5 not in chosen


@pytest.mark.parametrize(("epigenomes", "groups"), [(9, 3), (20, 10), (70, 2)])
def test_regrouping_equals_its_twin(simd, epigenomes, groups):
    rng = np.random.default_rng(epigenomes)
    rows, weights = rng.choice(3, (7, epigenomes), p=SHARES).astype(np.uint8), rng.integers(1, 4, 7)
    start = rng.integers(groups, size=epigenomes, dtype=np.uint8)
    noise, members, moved = rng.gumbel(size=(epigenomes, groups)), np.array([0, 2, 3, 6]), start.copy()
    moves = likelihood_terms(SHARES, epigenomes, groups).regroup(
        native.Rows(rows), weights, members, noise, moved
    )
    assert moved.tolist() == plain.regroup(rows[members], weights[members], start, noise, SHARES).tolist()
    assert moves == np.sum(moved != start) > 1


def test_permutation_p_equals_the_enumerated_one(simd):
    rng = np.random.default_rng(0)
    profiles = rng.integers(0, 4, (14, 128)).astype(np.uint16) * 18_000
    strata = np.array([0, 0, 2, 0, 0, 0, 0, 1, 1, 2, 2, 2, 2, 2])
    found = permutation_p(profiles[3:], np.arange(11), strata[3:], profiles[:3], strata[:3], 200_000, rng)
    picks = product(combinations(np.flatnonzero(strata == 0), 2), np.flatnonzero(strata == 2))
    sums, observed = np.array([profiles[[*pair, last]].sum(0) for pair, last in picks]), profiles[:3].sum(0)
    exact = np.minimum(2 * np.minimum((sums >= observed).mean(0), (sums <= observed).mean(0)), 1)
    np.testing.assert_allclose(found, exact, atol=0.01)


def test_permuting_many_clusters_sums_them_all(simd):
    profiles = np.zeros((2000, 64), np.uint16)
    profiles[:, 0], profiles[:700, 1] = 55_440, 55_440
    strata, rng = np.arange(2000) % 2, np.random.default_rng(0)
    found = permutation_p(
        profiles[700:], np.arange(1300), strata[700:], profiles[:700], strata[:700], 99, rng
    )
    assert found[:2].tolist() == [1, 0.02]


def test_kernels_refuse_states_that_the_model_lacks():
    with pytest.raises(ValueError, match="other epigenomes or states"):
        scorer(every(2, 2), SHARES).score(native.Rows(np.array([[0, 3]], np.uint8)))
