import re
from pathlib import Path

import numpy as np
import pytest

from funtools import checkpoint
from funtools.hmm import em
from funtools.hmm.chain import Chain
from funtools.hmm.em import Schedule
from funtools.hmm.model import read_model, read_models
from funtools.hmm.start import information_start
from funtools.hmm.training import split_chains, train
from tests.reference import hmm as twin
from tests.reference.chromhmm import QUIET, chromhmm, needs_chromhmm, write_matrix

SAMPLE = Path("/usr/share/doc/chromhmm/examples/SAMPLEDATA_HG18")
RNG = np.random.default_rng(5)
TRUTH = twin.random_model(RNG, 5, 12)
SEQUENCES = [twin.simulate(RNG, TRUTH, bins)[1] for bins in (9000, 6000)]
SEQUENCES[1][RNG.random(SEQUENCES[1].shape) < 0.01] = 2
CHAINS = [Chain.from_calls(calls, "cell", f"chr{i}") for i, calls in enumerate(SEQUENCES, 1)]


@pytest.fixture(scope="module")
def binary(tmp_path_factory):
    folder = tmp_path_factory.mktemp("binary")
    for i, calls in enumerate(SEQUENCES, 1):
        write_matrix(folder / f"cell_chr{i}_binary.txt", "cell", f"chr{i}", TRUTH.names, calls)
    return folder


def matched(model, other):
    """`model` with its states in the order of `other`'s."""
    return model.reordered(abs(other.emissions[:, None] - model.emissions).sum(axis=2).argmin(axis=1))


def test_the_information_start_agrees_with_the_twin():
    found = information_start(CHAINS, TRUTH.tracks, 7, RNG)
    expected = twin.information_start(SEQUENCES, 7)
    for ours, theirs in zip((found.start, found.transitions, found.emissions), expected, strict=True):
        np.testing.assert_allclose(ours, theirs)


def test_training_recovers_a_planted_model_and_reports_its_own_likelihood():
    (model,) = train(CHAINS, TRUTH.tracks, [5])
    assert model.converged
    assert (np.diff(model.history) >= -0.01).all()
    exact = sum(twin.forward_backward(model, calls)[0] for calls in SEQUENCES)
    assert model.log_likelihood == pytest.approx(exact, rel=1e-6)
    assert model.bic == pytest.approx((4 + 20 + 60) * np.log(15000) - 2 * exact, rel=1e-6)
    np.testing.assert_allclose(matched(model, TRUTH).emissions, TRUTH.emissions, atol=0.08)


def test_momentum_is_ahead_of_plain_rounds():
    fast, plain = (train(CHAINS, TRUTH.tracks, [12], schedule=Schedule(30, on))[0] for on in (True, False))
    assert fast.log_likelihood > plain.log_likelihood
    assert fast.transitions.min() > 0


@pytest.mark.parametrize("accelerate", [True, False])
def test_more_states_than_patterns_still_train(accelerate):
    calls = np.repeat([[0], [1], [0], [1]], 50, axis=0)
    chains = [Chain.from_calls(calls), Chain.from_calls(calls[:1])]
    (model,) = train(chains, TRUTH.tracks[:1], [6], schedule=Schedule(accelerate=accelerate))
    assert -20 < model.log_likelihood < 0
    np.testing.assert_allclose(model.transitions.sum(axis=1), 1)


def test_a_random_start_follows_the_seed():
    one, same, other = (
        train(CHAINS, TRUTH.tracks, [3], start="random", schedule=Schedule(2), seed=seed)[0]
        for seed in (1, 1, 2)
    )
    assert one.history == same.history != other.history


def test_held_out_blocks_are_the_rest_of_the_bins():
    kept, held = (sum(chain.bins for chain in part) for part in split_chains(CHAINS, 0.2, RNG))
    assert kept + held == 15000
    assert held == pytest.approx(3000, rel=0.15)


def test_a_range_is_compared_and_the_true_size_wins(funtools, binary, tmp_path):
    funtools("stack-hmm", "train", binary, "--states", "3-7:2", "-o", tmp_path / "m.h5")
    table = funtools("export", tmp_path / "m.h5", "--table", "models").table
    assert table["states"] == ["3", "5", "7"]
    assert float(table["held_out_log_likelihood"][1]) > float(table["held_out_log_likelihood"][0])
    assert read_model(tmp_path / "m.h5").states == 5
    assert [*funtools("export", tmp_path / "m.h5", "--table", "emissions").table] == ["state", *TRUTH.names]
    assert "log_likelihood" in funtools("info", tmp_path / "m.h5", "--json").out


@pytest.mark.parametrize("seconds", [0, 1000])
def test_a_stopped_run_resumes_to_the_same_model(funtools, binary, tmp_path, monkeypatch, seconds):
    command = ("stack-hmm", "train", binary, "--states", "4,8", "--max-iter", 8, "-o")
    funtools(*command, tmp_path / "whole.h5", "--threads", 1)
    passes, expect = [], em.expect

    def interrupted(*arguments):
        passes.append(1)
        if len(passes) == 25:
            assert (tmp_path / "m.checkpoint.h5").exists() == (seconds == 0)
            raise KeyboardInterrupt
        return expect(*arguments)

    monkeypatch.setattr(em, "expect", interrupted)
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", seconds)
    funtools(*command, tmp_path / "m.h5", code=130)
    assert not (tmp_path / "m.h5").exists()
    stale = (tmp_path / "m.checkpoint.h5").read_bytes()
    assert "resuming from" in funtools(*command, tmp_path / "m.h5", "--threads", 2).err
    assert len(passes) == 4 * 9 + 1
    assert not (tmp_path / "m.checkpoint.h5").exists()
    for resumed, whole in zip(
        read_models(tmp_path / "m.h5"), read_models(tmp_path / "whole.h5"), strict=True
    ):
        np.testing.assert_equal(vars(resumed), vars(whole))
    (tmp_path / "m.checkpoint.h5").write_bytes(stale)
    assert "starting afresh" in funtools(*command, tmp_path / "m.h5", "--chromosomes", "1").err


@needs_chromhmm
@pytest.mark.parametrize("given", [False, True])
def test_plain_rounds_follow_chromhmm(funtools, binary, tmp_path, given):
    ours, theirs = (), ()
    if given:
        funtools("stack-hmm", "train", binary, "--states", 6, "--max-iter", 1, "-o", tmp_path / "first.h5")
        funtools("export", tmp_path / "first.h5", "--format", "chromhmm", "-o", tmp_path / "first")
        first = tmp_path / "first/model_6.txt"
        ours, theirs = ("--init", first), ("-init", "load", "-m", first)
    log = chromhmm("LearnModel", "-p", 2, "-r", 25, "-d", -1, *theirs, *QUIET, binary, tmp_path, 6, "hg19")
    rounds = [float(value) for value in re.findall(r"^\s+\d+\s+(-[\d.]+)", log, re.MULTILINE)]
    options = ("--states", 6, "--max-iter", 25, "--no-accelerate", "--tolerance", -1, *ours)
    funtools("stack-hmm", "train", binary, *options, "-o", tmp_path / "m.h5")
    model, expected = read_model(tmp_path / "m.h5"), read_model(tmp_path / "model_6.txt")
    np.testing.assert_allclose(model.history[:-1], rounds, rtol=1e-6)
    for name in ("start", "transitions", "emissions"):
        np.testing.assert_allclose(
            getattr(matched(model, expected), name), getattr(expected, name), atol=1e-4
        )
    assert min(abs(model.emissions[::way] - expected.emissions).max() for way in (1, -1)) < 1e-4


def test_the_authors_model_is_beaten(funtools, real_data, tmp_path):
    data = real_data / "stacked/lcl75"
    funtools("stack-hmm", "train", data, "--states", 50, "--max-iter", 50, "-o", tmp_path / "m.h5")
    assert read_model(tmp_path / "m.h5").log_likelihood > -1_910_552.06


@pytest.mark.skipif(not SAMPLE.is_dir(), reason="ChromHMM's sample is not installed")
def test_chromhmms_model_of_its_sample_is_beaten(funtools, tmp_path):
    funtools("stack-hmm", "train", SAMPLE, "--states", 15, "-o", tmp_path / "m.h5")
    assert read_model(tmp_path / "m.h5").log_likelihood > -715_244


def test_a_starting_model_must_have_the_layout_that_is_asked_for(funtools, binary, tmp_path):
    command = ("stack-hmm", "train", binary, "--states", 2, "--max-iter", 1, "-o")
    funtools(*command, tmp_path / "first.h5")
    again = (*command, tmp_path / "m.h5", "--init", tmp_path / "first.h5")
    assert "not a concatenated model" in funtools(*again, "--concatenated", code=2).err
    funtools(*again, "--stacked")
