"""How well scores separate two classes. Tied scores are one step of either curve."""

import numpy as np

from funtools.arrays import Array, Floats


class Ranking:
    """Labels sorted once by score, so that many weightings (a bootstrap's counts) are cheap to judge.

    Both measures are NaN where the class that they need has no weight.
    """

    def __init__(self, labels: Array, scores: Array) -> None:
        if labels.shape != scores.shape or scores.ndim != 1 or np.isnan(scores).any():
            raise ValueError("need one score, not NaN, for each label")
        distinct, rank = np.unique(scores, return_inverse=True)
        self._steps = len(distinct)
        self._cells = 2 * (self._steps - 1 - rank) + labels.astype(bool)

    def steps(self, weights: Array | None = None) -> tuple[Floats, Floats]:
        """The weight of positives and of negatives at each distinct score, best first."""
        counts = np.bincount(self._cells, weights, 2 * self._steps).astype(np.float64, copy=False)
        return counts[1::2], counts[::2]

    def auroc(self, weights: Array | None = None) -> float:
        positives, negatives = self.steps(weights)
        pairs = positives.sum() * negatives.sum()
        return float(negatives @ (np.cumsum(positives) - positives / 2) / pairs) if pairs else np.nan

    def average_precision(self, weights: Array | None = None) -> float:
        positives, negatives = self.steps(weights)
        gains = positives > 0
        precision = np.cumsum(positives)[gains] / np.cumsum(positives + negatives)[gains]
        return float(positives[gains] @ precision / positives.sum()) if gains.any() else np.nan

    def curve(self, levels: int = 200) -> Floats:
        """Recall, precision and false positive rate as the threshold falls; no points without both classes.

        A point is kept where either rate passes one of `levels` even steps, and so is the point before it.
        """
        found, false = map(np.cumsum, self.steps())
        if not (found.any() and false.any()):
            return np.empty((3, 0))
        points = np.array([found / found[-1], found / (found + false), false / false[-1]])
        passes = np.diff(np.floor(levels * points[::2]).sum(axis=0)) > 0
        return points[:, np.append(True, passes) | np.append(passes, True)]


def auroc(labels: Array, scores: Array) -> float:
    """The chance that a positive outscores a negative, with half credit for a tie."""
    return Ranking(labels, scores).auroc()


def average_precision(labels: Array, scores: Array) -> float:
    """The area under the precision-recall curve, without interpolation."""
    return Ranking(labels, scores).average_precision()
