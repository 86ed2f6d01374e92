"""The search for the patterns that maximise equation (4)."""

import copy
import json
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import digamma

from funtools._native import csp as native
from funtools.arrays import Array, Columns, Floats, Ints
from funtools.checkpoint import Checkpoint
from funtools.csp.equations import likelihood_terms, log_gamma, log_joint, log_pattern_prior
from funtools.feedback import progress
from funtools.io.files import StrPath
from funtools.parallel import thread_map

START_TEMPERATURE = 5.0
ANNEALING_ROUNDS = 50
_CHUNK_ROWS = 4096
_FIRST_BATCH = 120
_ANNEALED_PER_PATTERN = 2000
_BIRTH_ATTEMPTS, _CANDIDATES, _JUDGING_ROWS = 5, 256, 16_384
_NEWBORN_SHARE = 0.01
_LEAST_GAIN = 1.0


@dataclass(frozen=True)
class Partitions:
    """Distinct patterns, commonest first. In each, group 0 is the largest."""

    groups: Array
    occupancy: Ints
    log_likelihood: float
    """The sum of (2) over positions."""
    rounds: Columns
    """`round`, `temperature`, `positions` and `patterns` in use, and `objective`: the logarithm of (4)."""


class _Round(NamedTuple):
    temperature: float
    positions: int
    patterns: int
    objective: float


def temperatures() -> Floats:
    return np.linspace(START_TEMPERATURE, 0, ANNEALING_ROUNDS, endpoint=False)


def find_patterns(
    rows: Array,
    state_shares: Floats,
    patterns: int = 50,
    groups: int = 5,
    seed: int = 0,
    checkpoint: StrPath | None = None,
) -> Partitions:
    """Anneal, then maximise. `rows` is positions x epigenomes, with states as bytes from 0."""
    rng = np.random.default_rng(seed)
    terms = likelihood_terms(state_shares, rows.shape[1], groups)
    start = rng.integers(groups, size=(patterns, rows.shape[1]), dtype=np.uint8)
    start[0] = 0
    with Checkpoint(checkpoint, [rows, state_shares, patterns, groups, seed]) as saved:
        search = _Search(terms, start, groups, rng, saved)
        annealed = max(_ANNEALED_PER_PATTERN * patterns, 100_000)
        search.use(rows if len(rows) <= annealed else rows[rng.choice(len(rows), annealed, replace=False)])
        search.anneal()
        if len(rows) > annealed:
            search.use(rows)
        search.settle("settling")
        for attempt in range(_BIRTH_ATTEMPTS):
            trial = search.with_births(f"births {attempt}")
            if trial is None or trial.trace[-1].objective < search.trace[-1].objective + _LEAST_GAIN:
                break
            trial.trace = [*search.trace, trial.trace[-1]]
            search = trial
    used = np.argsort(-search.occupancy, kind="stable")[: np.count_nonzero(search.occupancy)]
    rounds = dict(zip(_Round._fields, map(np.array, zip(*search.trace, strict=True)), strict=True))
    return Partitions(
        np.array([by_size(pattern) for pattern in search.groups[used]]),
        search.occupancy[used],
        search.log_likelihood,
        {"round": np.arange(1, len(search.trace) + 1), **rounds},
    )


def by_size(labels: Array) -> Array:
    """The one numbering of a partition: from 0, by falling size and then by first member."""
    _, firsts, places, sizes = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    return np.argsort(np.lexsort((firsts, -sizes))).astype(labels.dtype)[places]


def _distinct(rows: Array) -> tuple[Array, Ints]:
    copies = Counter(np.ascontiguousarray(rows, np.uint8).view(f"V{rows.shape[1]}")[:, 0].tolist())
    distinct = np.frombuffer(b"".join(copies), np.uint8).reshape(len(copies), -1)
    return distinct, np.fromiter(copies.values(), np.int64)


class _Search:
    """Equal rows are one row with a weight, and move together."""

    def __init__(
        self,
        terms: native.Terms,
        groups: Array,
        group_count: int,
        rng: np.random.Generator,
        checkpoint: Checkpoint,
    ) -> None:
        self.terms, self.groups, self.group_count, self.rng = terms, groups, group_count, rng
        self.occupancy = np.ones(len(groups), np.int64)
        self.trace: list[_Round] = []
        self.checkpoint = checkpoint

    def use(self, rows: Array) -> None:
        """Work on these positions from now on."""
        self.rows, self.weights = _distinct(rows)
        self.whole = native.Rows(self.rows)
        spans = [slice(start, start + _CHUNK_ROWS) for start in range(0, len(self.rows), _CHUNK_ROWS)]
        self.chunks = [(span, native.Rows(self.rows[span])) for span in spans]
        self.chosen, self.scores = np.zeros((2, len(self.rows)), np.int32)

    @property
    def log_likelihood(self) -> float:
        return int(self.weights @ self.scores) / self.terms.scale

    def log_weights(self, temperature: float) -> Floats:
        """The slope of log G(o + 1). It is convex, so rows that all move by its tangent cannot lower (4)."""
        slopes = digamma(self.occupancy + 1)
        return slopes if temperature else np.where(self.occupancy > 0, slopes, -np.inf)

    def assign(self, temperature: float) -> None:
        patterns, log_weights = native.Patterns(self.terms, self.groups), self.log_weights(temperature)
        draws = self.rng.random(len(self.rows), np.float32) if temperature else None

        def choose(chunk: tuple[slice, native.Rows]) -> None:
            span, rows = chunk
            heat = (
                () if draws is None else ((self.weights[span] / temperature).astype(np.float32), draws[span])
            )
            self.chosen[span], self.scores[span] = patterns.choose(rows, log_weights, *heat)

        list(thread_map(choose, self.chunks))
        self.occupancy = self._count(self.chosen, self.weights)
        if not temperature:
            self.groups[self.occupancy == 0] = 0
        objective = log_joint(self.log_likelihood, self.groups, self.group_count, self.occupancy)
        positions, used = int(self.occupancy.sum()), int(np.count_nonzero(self.occupancy))
        self.trace.append(_Round(float(temperature), positions, used, objective))

    def regroup(self, temperature: float) -> None:
        weights = self._batch(temperature) if temperature else self.weights
        rows = np.flatnonzero(weights)
        rows = rows[np.argsort(self.chosen[rows].astype(np.uint16), kind="stable")]
        members = np.split(rows, np.searchsorted(self.chosen[rows], np.arange(1, len(self.groups))))
        shape = (*self.groups.shape, self.group_count)
        noise = self.rng.gumbel(0, temperature, shape) if temperature else np.zeros(shape)

        def sweep(c: int) -> int:
            return self.terms.regroup(self.whole, weights, members[c], noise[c], self.groups[c])

        list(thread_map(sweep, np.argsort([-len(rows) for rows in members]).tolist()))

    def anneal(self) -> None:
        self._resume("annealing")
        left = temperatures()[len(self.trace) :]
        for temperature in progress(left, "annealing", len(left)):
            self._keep("annealing")
            self.assign(temperature)
            self.regroup(temperature)

    def settle(self, stage: str) -> None:
        """Maximise, and again after each dropping of spare patterns."""
        regrouped = self._resume(stage)
        while True:
            self._keep(stage, regrouped)
            self.assign(0)
            regrouped = not regrouped or self.trace[-1].objective > self.trace[-2].objective
            if regrouped:
                self.regroup(0)
            elif not self.drop_spare():
                return

    def _keep(self, stage: str, regrouped: bool = False) -> None:
        """Before `assign`, these few values are the whole state. A resumed stage repeats its last round."""
        rest = json.dumps([self.trace, self.rng.bit_generator.state, regrouped])
        self.checkpoint.update(stage, {"groups": self.groups, "occupancy": self.occupancy, "rest": rest})

    def _resume(self, stage: str) -> bool:
        if not (saved := self.checkpoint.get(stage)):
            return False
        trace, self.rng.bit_generator.state, regrouped = json.loads(saved["rest"][0])
        self.groups, self.occupancy = saved["groups"], saved["occupancy"]
        self.trace = [_Round(*each) for each in trace]
        return regrouped

    def with_births(self, stage: str) -> "_Search | None":
        """A settled copy, in which empty patterns started again as the partitions of single rows.

        Among hundreds of epigenomes, a random partition fits so badly that it never gets a row to learn from.
        """
        empty = np.flatnonzero(self.occupancy == 0)
        newborn = self._best_candidates(len(empty)) if len(empty) else []
        if not newborn:
            return None
        trial = copy.copy(self)
        trial.groups, trial.occupancy = self.groups.copy(), self.occupancy.copy()
        trial.chosen, trial.scores, trial.trace = self.chosen.copy(), self.scores.copy(), []
        trial.groups[empty[: len(newborn)]] = newborn
        trial.occupancy[empty[: len(newborn)]] = 1 + _NEWBORN_SHARE * self.weights.sum()
        trial.settle(stage)
        return trial

    def _best_candidates(self, count: int) -> list[Array]:
        """Partitions by state of rows that fit badly, picked in turn for what they add to other rows."""
        misfit = (1.0 - self.scores) * np.sqrt(self.weights)
        seeds = self.rng.choice(len(self.rows), _CANDIDATES, p=misfit / misfit.sum())
        candidates = np.array([by_size(row).clip(max=self.group_count - 1) for row in self.rows[seeds]])
        judges = self.rng.permutation(len(self.rows))[:_JUDGING_ROWS]
        handicap = np.log(self.occupancy[self.chosen[judges]] / (_NEWBORN_SHARE * self.weights.sum()))
        gains = native.Patterns(self.terms, candidates).score(native.Rows(self.rows[judges]))
        gains -= (self.scores[judges] / self.terms.scale + handicap.clip(min=0))[:, None]
        # A row always fits its own partition, so only its copies count.
        gains *= self.weights[judges, None] - (judges[:, None] == seeds)
        gains = gains[gains.max(1, initial=0) > 0].clip(min=0)
        picked: list[np.intp] = []
        while len(picked) < count and gains.any():
            picked.append(best := gains.sum(0).argmax())
            gains = (gains - gains[:, [best]]).clip(min=0)
        return list(candidates[picked])

    def drop_spare(self) -> bool:
        """Empty each pattern whose rows do better in others, as (4) judges it. Single rows never would."""
        dropped = False
        for c in np.argsort(self.occupancy, kind="stable").tolist():
            if not 0 < self.occupancy[c] < self.occupancy.sum():
                continue
            rows = np.flatnonzero(self.chosen == c)
            log_weights = self.log_weights(0)
            log_weights[c] = -np.inf
            chosen, scores = native.Patterns(self.terms, self.groups).choose(
                native.Rows(self.rows[rows]), log_weights
            )
            occupancy = self.occupancy + self._count(chosen, self.weights[rows])
            occupancy[c] = 0
            gain = int(self.weights[rows] @ (scores - self.scores[rows])) / self.terms.scale
            gain += log_gamma(occupancy + 1).sum() - log_gamma(self.occupancy + 1).sum()
            gain += log_pattern_prior(0 * self.groups[c], self.group_count)
            if gain > log_pattern_prior(self.groups[c], self.group_count):
                self.chosen[rows], self.scores[rows], self.occupancy = chosen, scores, occupancy
                self.groups[c], dropped = 0, True
        return dropped

    def _batch(self, temperature: float) -> Ints:
        """Weights for a random few positions of each pattern.

        The evidence of thousands would outweigh any temperature, and freeze the groups in the first rounds.
        """
        wanted = _FIRST_BATCH * START_TEMPERATURE / temperature
        chances = np.minimum(wanted / np.maximum(self.occupancy, 1), 1)
        return (self.weights * chances[self.chosen] + self.rng.random(len(self.rows))).astype(np.int64)

    def _count(self, chosen: Array, weights: Ints) -> Ints:
        return np.bincount(chosen, weights, len(self.groups)).astype(np.int64)
