"""Fitting a model for each of some numbers of states."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np

from funtools.arrays import Floats, Ints
from funtools.checkpoint import Checkpoint, digest_of
from funtools.errors import DataError, UsageError
from funtools.feedback import note, progress
from funtools.hmm.chain import Chain
from funtools.hmm.em import Climb, Schedule
from funtools.hmm.inference import log_likelihood
from funtools.hmm.model import MAX_STATES, Model, Track, bic
from funtools.hmm.start import information_start, random_start
from funtools.io.files import StrPath

Start = Literal["information", "random"] | Model

HOLDOUT = 0.1
"""The usual share to hold out, where state counts are compared."""
_HELD_OUT_BLOCK_BINS = 5000


def train(
    chains: Sequence[Chain],
    tracks: Sequence[Track],
    states: Sequence[int],
    *,
    start: Start = "information",
    schedule: Schedule | None = None,
    holdout: float = 0,
    seed: int = 0,
    checkpoint: StrPath | None = None,
) -> list[Model]:
    """A model of all the data per state count, each with its states ordered by their emissions.

    With `holdout`, each is first fitted without that share of the genome and scored on it. The file
    `checkpoint` is kept up to date and resumed from; the caller removes it once the models are safe.
    """
    from threadpoolctl import threadpool_limits

    if not all(1 <= count <= MAX_STATES for count in states):
        raise UsageError(f"a model has 1 to {MAX_STATES:,} states")
    if isinstance(start, Model) and list(states) != [start.states]:
        raise UsageError(f"the starting model has {start.states} states; give --states {start.states}")
    if any(track.name == "state" for track in tracks):
        raise DataError(
            "a track is called 'state', which names the first column of a model's tables; rename it"
        )
    if not any(chain.rows[:, : chain.call_words].any() for chain in chains):
        raise DataError("no track has any call, so there is nothing to learn; check `stack-hmm binarize`")
    schedule = schedule or Schedule()
    run = _Run(
        tracks,
        start,
        schedule,
        seed,
        Checkpoint(checkpoint, [tracks, schedule, holdout, seed, *_data(chains, start)]),
    )
    calls, way = _calls(chains), "model" if isinstance(start, Model) else start
    facts: list[list[object]] = [calls, [float(holdout), seed if holdout else 0], [schedule, way, seed]]
    digest = " ".join(map(digest_of, facts))
    split = split_chains(chains, holdout, np.random.default_rng(seed)) if holdout else None
    with threadpool_limits(1, "blas"), run.checkpoint:
        return [replace(run.model(chains, count, split), digest=digest) for count in states]


@dataclass(frozen=True)
class _Run:
    tracks: Sequence[Track]
    start: Start
    schedule: Schedule
    seed: int
    checkpoint: Checkpoint

    def model(
        self, chains: Sequence[Chain], states: int, split: tuple[list[Chain], list[Chain]] | None
    ) -> Model:
        held_out, start = np.nan, None
        if split:
            partial = self._fit(f"{states} states, less the held-out part", split[0], states)
            held_out = log_likelihood(partial, split[1])
            start = partial if self.schedule.accelerate else None
        model = self._fit(f"{states} states", chains, states, start)
        criterion = bic(model, model.log_likelihood, sum(chain.bins for chain in chains))
        note(
            f"{states} states: log-likelihood {model.log_likelihood:,.2f}, BIC {criterion:,.0f}, "
            + (f"held-out log-likelihood {held_out:,.2f}, " if split else "")
            + f"{'converged after' if model.converged else 'stopped at'} {model.iterations} rounds"
        )
        model = replace(model, bic=criterion, held_out_log_likelihood=held_out)
        return model.reordered(emission_order(model.emissions))

    def _fit(self, name: str, chains: Sequence[Chain], states: int, start: Model | None = None) -> Model:
        start = replace(start or self._first_model(chains, states), tracks=tuple(self.tracks))
        climb = Climb.starting_at(start)
        if saved := self.checkpoint.get(name):
            streak = int(saved.pop("streak")[0])
            climb = Climb(**saved, streak=streak)
        passes = range(len(climb.history), self.schedule.max_iter + 1)
        for _ in progress(passes, name, len(passes)):
            if climb.finished(self.schedule):
                break
            climb = climb.advanced(start, chains, self.schedule)
            self.checkpoint.update(name, vars(climb))
        return climb.result(start, self.schedule)

    def _first_model(self, chains: Sequence[Chain], states: int) -> Model:
        rng = np.random.default_rng([self.seed, states])
        if isinstance(self.start, Model):
            return self.start
        if self.start == "random":
            return random_start(self.tracks, states, rng)
        return information_start(chains, self.tracks, states, rng)


def split_chains(
    chains: Sequence[Chain], share: float, rng: np.random.Generator
) -> tuple[list[Chain], list[Chain]]:
    """Chains to train on and chains to hold out: evenly spaced blocks, the same ones in every sample."""
    block = int(np.clip(max(chain.bins for chain in chains) // 50, 1, _HELD_OUT_BLOCK_BINS))
    phases = {chrom: rng.random() for chrom in dict.fromkeys(chain.chrom for chain in chains)}
    parts: tuple[list[Chain], list[Chain]] = [], []
    for chain in chains:
        held = (chain.edges[:-1] // block * share + phases[chain.chrom]) % 1 < share
        for start, stop in pairwise([0, *(np.flatnonzero(np.diff(held)) + 1).tolist(), len(held)]):
            parts[int(held[start])].append(chain.part(start, stop))
    if not all(parts):
        raise DataError(f"there are too few bins to hold out {share:g} of them; give --holdout 0")
    return parts


def emission_order(emissions: Floats) -> Ints:
    """ChromHMM's order of states: the shortest nearest-neighbour path, by correlation of emissions."""
    centred = emissions - emissions.mean(axis=1, keepdims=True)
    unit = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-150)
    paths, lengths = nearest_neighbour_paths(np.sqrt((1 - unit @ unit.T).clip(0)))
    # A path and its reverse differ by rounding alone.
    return paths[lengths.round(9).argmin()]


def nearest_neighbour_paths(distances: Floats) -> tuple[Ints, Floats]:
    """From each item, the path that always goes on to the nearest unused one; and each path's length."""
    items = np.arange(len(distances))
    paths, lengths, barred = [items], np.zeros(len(items)), np.zeros(distances.shape)
    for _ in items[1:]:
        barred[items, paths[-1]] = np.inf
        paths.append((distances[paths[-1]] + barred).argmin(axis=1))
        lengths += distances[paths[-2], paths[-1]]
    return np.column_stack(paths), lengths


def _data(chains: Sequence[Chain], start: Start) -> list[object]:
    first = [start.start, start.transitions, start.emissions] if isinstance(start, Model) else [start]
    return [*first, *_calls(chains)]


def _calls(chains: Sequence[Chain]) -> list[object]:
    return [array for chain in chains for array in (chain.rows, chain.levels, chain.absent)]
