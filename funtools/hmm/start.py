"""Where training starts: ChromHMM's information rule, random values, or a given model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from funtools.arrays import Array, Floats, Ints, pack_bits, unpack_bits
from funtools.feedback import note
from funtools.hmm.chain import Chain, any_bit
from funtools.hmm.model import Model, Track

_SMOOTHING = 0.02
_BITS_OF_BYTE = unpack_bits(np.arange(256, dtype=np.uint8)[:, None]).astype(np.int64)


def random_start(tracks: Sequence[Track], states: int, rng: np.random.Generator) -> Model:
    start, transitions = 1 - rng.random(states), 1 - rng.random((states, states))
    absent, present = 1 - rng.random((2, states, len(tracks)))
    transitions /= transitions.sum(axis=1, keepdims=True)
    return Model(tuple(tracks), start / start.sum(), transitions, present / (absent + present))


def smoothed(model: Model) -> Model:
    """A given model moved off its zeros, as ChromHMM's `-init load` does."""
    transitions = 0.5 / model.states + 0.5 * model.transitions
    return replace(model, transitions=transitions, emissions=0.01 + 0.98 * model.emissions)


def information_start(
    chains: Sequence[Chain], tracks: Sequence[Track], states: int, rng: np.random.Generator
) -> Model:
    """Split the pairs of neighbouring bins into groups, each time by the track that adds the most entropy."""
    shared = [_shared_calls(chain) for chain in chains]
    pairs = max(1, sum(chain.bins - 1 for chain in chains))
    labels, means = _split(np.concatenate([rows for _, rows in shared]), pairs, len(tracks), states)
    if (found := len(means)) < states:
        note(f"the calls split into only {found} starting groups; the other {states - found} start at random")
        means = np.vstack([means, rng.random((states - found, len(tracks)))])

    firsts, moves = np.zeros(states), np.zeros((states, states))
    parts = np.split(labels, np.cumsum([len(steps) for steps, _ in shared])[:-1])
    for chain, (steps, _), part in zip(chains, shared, parts, strict=True):
        if chain.bins > 1:
            # The pair that starts at each step's last bin. Pairs inside a run are all in group 0.
            groups = np.zeros(len(chain.levels) - 1, np.int64)
            groups[steps] = part
            firsts[groups[0]] += 1
            moves += np.bincount(groups[:-1] * states + groups[1:], minlength=states**2).reshape(states, -1)
            moves[0, 0] += chain.bins - len(chain.levels)
    emissions = _SMOOTHING / 2 + (1 - _SMOOTHING) * means
    return Model(tuple(tracks), _smoothed_shares(firsts), _smoothed_shares(moves), emissions)


def _shared_calls(chain: Chain) -> tuple[Ints, Array]:
    """The steps that share a call with the next one, and those calls."""
    calls = chain.rows[:, : chain.call_words]
    both = calls[:-1] & calls[1:] & pack_bits(~chain.absent[None])
    steps = np.flatnonzero(any_bit(both))
    return steps, both[steps]


def _split(rows: Array, pairs: int, tracks: int, states: int) -> tuple[Ints, Floats]:
    """Each row's group, and each group's mean calls when it was made. Pairs beyond `rows` are empty."""
    labels = np.zeros(len(rows), np.int64)
    sizes, counts = np.zeros((states, 1), np.int64), np.zeros((states, tracks), np.int64)
    sizes[0], counts[0] = pairs, _bit_counts(rows)[:tracks]
    means = [np.zeros(tracks)]

    def information(count: Ints) -> Floats:
        return count / pairs * np.log(np.maximum(count, 1) / pairs)

    for new in range(1, states):
        gains = information(sizes[:new]) - information(sizes[:new] - counts[:new]) - information(counts[:new])
        group, track = divmod(int(gains.argmax()), tracks)
        if gains[group, track] <= 0:
            break
        members = np.flatnonzero(labels == group)
        moved = members[rows[members, track // 64] & np.uint64(1 << track % 64) != 0]
        labels[moved], sizes[new], counts[new] = new, len(moved), _bit_counts(rows[moved])[:tracks]
        sizes[group] -= sizes[new]
        counts[group] -= counts[new]
        means.append(counts[new] / len(moved))
    return labels, np.array(means)


def _bit_counts(rows: Array) -> Ints:
    return (
        np.array([np.bincount(byte, minlength=256) for byte in rows.view(np.uint8).T]) @ _BITS_OF_BYTE
    ).ravel()


def _smoothed_shares(counts: Floats) -> Floats:
    counts = counts + (counts.sum(axis=-1, keepdims=True) == 0)
    return _SMOOTHING / len(counts) + (1 - _SMOOTHING) * counts / counts.sum(axis=-1, keepdims=True)
