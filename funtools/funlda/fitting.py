"""The training loop: densities and class weights, each updated from the other until the bound settles."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from funtools._native.kde import Mixture
from funtools._native.posterior import dirichlet_terms
from funtools.arrays import Floats, Floats32, Ints
from funtools.funlda.density import Estimator
from funtools.funlda.variational import estimate_alpha
from funtools.parallel import thread_count, thread_map

TOLERANCE = 1e-5
"""In nats a row and round."""
_CALM_ROUNDS = 3
_BLOCK_ROWS = 1 << 15


@dataclass(frozen=True)
class Problem:
    """Training rows, sorted by tissue."""

    places: Floats32
    """Annotations x rows."""
    tissues: Ints
    estimators: Sequence[Estimator]
    classes: int
    learn_alpha: bool = False


class Fit:
    """One run of the algorithm, from given class weights (rows x classes)."""

    def __init__(self, problem: Problem, weights: Floats32) -> None:
        self.problem = problem
        self.mixture = Mixture(problem.places, [each.options for each in problem.estimators], problem.classes)
        self.mixture.weights[:] = weights
        self.alpha = np.ones(problem.classes)
        self.bounds: list[float] = []
        """Per row, by round. With leave-one-out densities they need not rise in every round."""

        # A block lies within one tissue, and a task is the blocks of one stretch of rows.
        rows = len(problem.tissues)
        starts = np.union1d(
            np.flatnonzero(np.diff(problem.tissues, prepend=-1)), np.arange(0, rows, _BLOCK_ROWS)
        )
        new_tissue = np.diff(problem.tissues[starts], prepend=-1) != 0
        self._edges = np.append(starts, rows)
        self._owners, self._first_blocks = np.cumsum(new_tissue) - 1, np.flatnonzero(new_tissue)
        self._tasks = list(pairwise([*np.flatnonzero(starts % _BLOCK_ROWS == 0).tolist(), len(starts)]))
        self._map = thread_map if len(self._tasks) > 1 else map
        self._update_proportions(np.add.reduceat(weights, starts, dtype=np.float64))

    @property
    def settled(self) -> bool:
        recent = self.bounds[-_CALM_ROUNDS - 1 :]
        return len(recent) > _CALM_ROUNDS and max(recent) - min(recent) < _CALM_ROUNDS * TOLERANCE

    def run(self, most_rounds: int) -> "Fit":
        while len(self.bounds) < most_rounds and not self.settled:
            self.advance()
        return self

    def advance(self) -> None:
        """One round: step 1, a pass of step 2, and step 3 if asked."""
        self.estimate_densities()
        expected, divergence = dirichlet_terms(self.a, self.alpha)
        priors = np.exp(np.maximum(expected, -60))[self._owners]

        def reweigh(task: tuple[int, int]) -> tuple[Floats, float]:
            first, last = task
            return self.mixture.reweigh(self._edges[first : last + 1], priors[first:last])

        counts, log_sums = zip(*self._map(reweigh, self._tasks), strict=True)
        self.bounds.append((sum(log_sums) - divergence) / len(self.problem.tissues))
        self._update_proportions(np.concatenate(counts))
        if self.problem.learn_alpha:
            self.alpha = estimate_alpha(self.a, self.alpha)

    def estimate_densities(self) -> None:
        count = len(self.problem.estimators)
        groups = min(count, thread_count(), len(self._tasks))
        edges = [count * group // groups for group in range(groups + 1)]
        list(self._map(lambda span: self.mixture.estimate(*span), pairwise(edges)))

    def _update_proportions(self, block_sums: Floats) -> None:
        self.a = self.alpha + np.add.reduceat(block_sums, self._first_blocks)
