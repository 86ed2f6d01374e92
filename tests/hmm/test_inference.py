from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from funtools import parallel
from funtools.hmm import inference
from funtools.hmm.chain import Chain
from funtools.hmm.decoding import Decoding
from funtools.hmm.inference import Sweep
from tests.reference import hmm as twin


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(inference, "PIECE_CELLS", 0)
    monkeypatch.setattr(inference, "LEAST_PIECE_STEPS", 150)
    monkeypatch.setattr(inference, "MARGIN_STEPS", 8)


@cache
def case(name):
    rng = np.random.default_rng(list(name.encode()))
    states, tracks, bins = SHAPES[name]
    model = twin.random_model(rng, states, tracks, zeros=0.8 * ("zeros" in name))
    calls = twin.simulate(rng, model, bins)[1]
    if "foreign" in name:  # data that needs the transitions which the model rules out
        calls = twin.simulate(rng, replace(model, transitions=np.full((states, states), 1 / states)), bins)[1]
    if "missing" in name:
        calls[rng.random(calls.shape) < 0.002] = 2
        calls[:, 1], calls[100:400] = 2, 2
    if "absent" in name:
        calls[:, ::3] = 2
    if "gaps" in name:
        calls[:700], calls[900:2300], calls[-300:] = 0, 0, 0
    if "certain" in name:
        model = replace(
            model,
            emissions=np.where(rng.random((states, tracks)) < 0.3, model.emissions.round(), model.emissions),
        )
    if "long memory" in name:  # two nearly equal states that never change, so no margin can guess a message
        emissions = np.array([[0.5] * tracks, [0.503] * tracks])
        model = replace(model, transitions=np.eye(2), emissions=emissions)
        calls = rng.integers(0, 2, (bins, tracks))
    return model, calls, twin.forward_backward(model, calls)


SHAPES = {
    "one bin": (3, 5, 1),
    "one state": (1, 3, 300),
    "one track": (2, 1, 900),
    "gaps": (15, 10, 3000),
    "zeros": (50, 225, 900),
    "zeros and gaps": (50, 225, 3000),
    "missing": (21, 70, 1200),
    "absent": (7, 64, 1200),
    "zeros, missing, wide": (37, 1000, 900),
    "zeros, foreign, wide": (12, 1000, 700),
    "zeros, foreign, missing and gaps": (30, 225, 3000),
    "certain": (9, 130, 800),
    "long memory": (2, 4, 2000),
    "many states": (200, 40, 200),
    "odd width": (101, 20, 300),
}


@pytest.mark.parametrize("name", SHAPES)
def test_the_kernels_agree_with_the_twin(simd, name):
    model, calls, (total, posteriors, moves) = case(name)
    chain = Chain.from_calls(calls)
    found = inference.expect(model, [chain])
    assert found.log_likelihood == pytest.approx(total, rel=1e-6, abs=1e-4)
    close = {"rtol": 2e-4, "atol": 2e-4}
    np.testing.assert_allclose(found.start, posteriors[0], **close)
    np.testing.assert_allclose(found.moves, moves, **close)
    np.testing.assert_allclose(found.called, posteriors.T @ (calls == 1), **close)
    np.testing.assert_allclose(found.observed, posteriors.T @ (calls != 2), **close)
    assert not found.moves[model.transitions == 0].any()

    decoding = Decoding.of(model, chain)
    np.testing.assert_allclose(np.hstack(list(decoding.posteriors())).T, posteriors, atol=1e-4)
    chosen = posteriors[np.arange(len(calls)), decoding.states() - 1]
    np.testing.assert_allclose(chosen, posteriors.max(axis=1), atol=1e-4)


@pytest.mark.parametrize(("name", "exact"), [("zeros", False), ("zeros, foreign, wide", True)])
def test_only_data_beyond_float32_takes_the_exact_kernel(name, exact):
    model, calls, _ = case(name)
    assert any(piece.exact for piece in Sweep(model, [Chain.from_calls(calls)]).pieces) == exact


@pytest.mark.parametrize("name", ["zeros and gaps", "zeros, foreign, missing and gaps", "long memory"])
def test_threads_change_no_bit(name):
    model, calls, _ = case(name)
    results = []
    for threads in (1, 2):
        parallel.set_threads(threads)
        results.append(vars(inference.expect(model, [Chain.from_calls(calls)])))
    np.testing.assert_equal(*results)


def test_chains_with_different_absent_tracks_add_up():
    model, calls, (whole, _, _) = case("gaps")
    partial = np.where(np.arange(10) < 4, 2, calls[500:1200])
    found = inference.expect(model, [Chain.from_calls(calls), Chain.from_calls(partial)])
    assert found.log_likelihood == pytest.approx(whole + twin.forward_backward(model, partial)[0], rel=1e-6)
    np.testing.assert_allclose(found.observed.sum(axis=0), [3000] * 4 + [3700] * 6, rtol=1e-5)


@pytest.mark.parametrize("seed", range(10))
def test_folding_keeps_every_bin(seed):
    rng = np.random.default_rng(seed)
    calls = rng.random((rng.integers(2, 5000), 3)) < 10.0 ** -rng.uniform(0, 4)
    chain = Chain.from_calls(calls)
    np.testing.assert_array_equal(chain.unfolded(0, len(chain.levels))[:, 0], calls @ [1, 2, 4])
    start = rng.integers(len(chain.levels))
    part = chain.part(start, len(chain.levels))
    assert part.levels[0] == 0
    np.testing.assert_array_equal(
        part.unfolded(0, len(part.levels)), chain.unfolded(start, len(chain.levels))
    )
