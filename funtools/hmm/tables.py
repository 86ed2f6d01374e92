"""A model laid out for the kernels, and the kernels' sums turned back into expected counts."""

import threading
from dataclasses import dataclass
from typing import Self

import numpy as np

from funtools._native import hmm as native
from funtools.arrays import Array, Floats, Floats32, aligned_zeros
from funtools.hmm.chain import Chain
from funtools.hmm.model import Model

# Emissions of exactly 0 and 1 count as these, so that every bin is possible in every state.
_LEAST_CALL, _LEAST_NO_CALL = 1e-300, 1e-16
_PADDING = -1e30

_local = threading.local()


@dataclass
class Sums:
    """What the kernels add up over steps."""

    pairs: Array
    """Levels x width x width, from the fast kernel: the log-likelihood's derivative by each step matrix."""
    moves: Floats
    """Expected transitions, from the exact kernel."""
    calls: Floats
    """Bits x width: the expected occupancy of the bins that have each bit."""
    start: Floats

    def add(self, other: Self, sign: int = 1) -> None:
        for name, total in vars(self).items():
            (np.add if sign > 0 else np.subtract)(total, getattr(other, name), out=total)


@dataclass(frozen=True)
class Expected:
    """The statistics of one E-step."""

    log_likelihood: float
    start: Floats
    moves: Floats
    called: Floats
    """States x tracks: the expected number of bins with a call."""
    observed: Floats
    """States x tracks: the expected number of bins that are not missing."""


class Tables:
    """Serves every chain that has the same absent tracks and as many words as `like`."""

    def __init__(self, model: Model, like: Chain) -> None:
        self.states, self.width = model.states, native.row_width(model.states)
        self._transitions = np.ascontiguousarray(model.transitions)
        self._present, self._words = ~like.absent, like.rows.shape[1]
        self._first_missing_bit = 64 * like.call_words
        self.log_start = np.log(model.start, out=np.full(self.states, -np.inf), where=model.start > 0)

        weights, bases = self._log_emissions(model.emissions)
        base = bases.sum(axis=0)
        self._powers, self._divisors, log_scales = _run_powers(self._transitions, base)
        steps = np.concatenate([self._transitions[None], self._powers[1:]])
        padded_bases = _padded(bases, (len(bases) + 1, self.width))
        padded_bases[-1, self.states :] = _PADDING
        square = (native.LEVELS, self.width, self.width)
        self.kernel = native.Kernel(
            _padded(steps, square),
            _padded(steps.transpose(0, 2, 1), square),
            log_scales,
            _padded(weights, (len(weights), self.width)),
            padded_bases,
            self._transitions,
            weights,
            base,
        )

    def _log_emissions(self, emissions: Floats) -> tuple[Floats, Floats]:
        """What each set bit adds to a bin's log emission, and what each word adds with none set."""
        tracks = len(self._present)
        call = np.log(np.maximum(emissions.T, _LEAST_CALL)) * self._present[:, None]
        no_call = np.log(np.maximum(1 - emissions.T, _LEAST_NO_CALL)) * self._present[:, None]
        weights, bases = (
            np.zeros((bits, self.states)) for bits in (64 * self._words, self._first_missing_bit)
        )
        weights[:tracks], bases[:tracks] = call - no_call, no_call
        if len(weights) > self._first_missing_bit:
            weights[self._first_missing_bit :][:tracks] = -no_call
        return weights, bases.reshape(-1, 64, self.states).sum(axis=1)

    def scratch(self, steps: int, extra: int = 0) -> Floats32:
        """This thread's working memory, kept because fresh pages cost as much as the arithmetic."""
        size = native.scratch_size(steps, self._words, self.width) + extra
        if len(getattr(_local, "scratch", ())) < size:
            _local.scratch = aligned_zeros((size + size // 8,), np.float32)
        return _local.scratch

    def new_sums(self, pair_type: type = np.float32) -> Sums:
        return Sums(
            np.zeros((native.LEVELS, self.width, self.width), pair_type),
            np.zeros((self.states, self.states)),
            np.zeros((64 * self._words, self.width)),
            np.zeros(self.states),
        )

    def counts(self, sums: Sums) -> tuple[Floats, Floats, Floats, Floats]:
        """The arrays of `Expected`."""
        pairs = sums.pairs[:, : self.states, : self.states]
        # Each power is the square of the last, so the chain rule carries its derivative down to one bin.
        derivative = np.zeros_like(self._transitions)
        for level in range(native.LEVELS - 1, 0, -1):
            above, below = (derivative + pairs[level]) / self._divisors[level], self._powers[level - 1].T
            derivative = above @ below + below @ above
        moves = np.maximum(sums.moves + pairs[0] * self._transitions + derivative * self._powers[0], 0)
        start, calls = np.maximum(sums.start, 0), sums.calls[:, : self.states].T
        tracks = len(self._present)
        observed = (start + moves.sum(axis=0))[:, None] * np.ones(tracks)
        if calls.shape[1] > self._first_missing_bit:
            observed -= calls[:, self._first_missing_bit :][:, :tracks]
        called = np.maximum(calls[:, :tracks], 0)
        return start, moves, called * self._present, np.maximum(observed, called) * self._present


def _run_powers(transitions: Floats, log_empty: Floats) -> tuple[Floats, Floats, Floats]:
    """The matrices that cross 1, 2, 4... empty bins, what each was divided by, and the log of its scale."""
    powers = np.empty((native.LEVELS, *transitions.shape))
    divisors, log_scales = np.ones(native.LEVELS), np.zeros(native.LEVELS)
    power, log_scale = transitions * np.exp(log_empty - log_empty.max()), log_empty.max()
    for level in range(native.LEVELS):
        # A matrix that has all but underflowed stays small, so the fast kernel will not trust it.
        divisors[level] = max(power.sum(axis=1).max(), 1e-100)
        powers[level] = np.where(power > 1e-150, power / divisors[level], 0)
        log_scales[level] = log_scale + np.log(divisors[level])
        power, log_scale = powers[level] @ powers[level], 2 * log_scales[level]
    log_scales[0] = 0  # single bins use the transitions themselves
    return powers, divisors, log_scales


def _padded(values: Floats, shape: tuple[int, ...]) -> Floats32:
    padded = aligned_zeros(shape, np.float32)
    padded[tuple(map(slice, values.shape))] = values
    return padded
