"""Where training starts: k-means clusters of the rows, found without random choices."""

from collections.abc import Sequence

import numpy as np

from funtools.arrays import Floats, Ints
from funtools.funlda.density import Axis, typical_size

_LLOYD_ROUNDS = 30


def views(values: Floats, axes: Sequence[Axis]) -> list[Floats]:
    """Three ways to see the rows (rows x annotations) as points, the preferred one first.

    It levels all background, so that the clusters, and the classes after them, are spent on signal.
    """
    relative = values / [typical_size(column) for column in values.T]
    relative = np.where(np.isnan(relative), np.nanmedian(relative, axis=0), relative)
    background = [-np.inf if axis.discrete or axis.knots[0] < 0 else 1.0 for axis in axes]
    logs, levelled = (np.sign(each) * np.log1p(abs(each)) for each in (relative, relative.clip(background)))
    return [levelled, logs, logs / logs.std(axis=0).clip(1e-12)]


def cluster(points: Floats, classes: int) -> Ints:
    """Grow k-means a cluster at a time: make the best cut along a principal axis, then run Lloyd's rounds."""
    labels = np.zeros(len(points), np.int64)
    for new in range(1, classes):
        cuts = [_best_cut(points, np.flatnonzero(labels == old)) for old in range(new)]
        labels[max(cuts, key=lambda cut: cut[0])[1]] = new
        labels = _settle(points, labels, new + 1)
    return labels


def _best_cut(points: Floats, members: Ints) -> tuple[float, Ints]:
    """The fall in the sum of squares, and the members on the far side."""
    if len(members) < 2:
        return 0.0, members[:0]
    centred = points[members] - points[members].mean(axis=0)
    along = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
    ordered, below = np.sort(along), np.arange(1, len(members))
    gains = np.cumsum(ordered)[:-1] ** 2 * len(members) / (below * (len(members) - below))
    return float(gains.max()), members[along > ordered[gains.argmax()]]


def _settle(points: Floats, labels: Ints, classes: int) -> Ints:
    for _ in range(_LLOYD_ROUNDS):
        sizes = np.bincount(labels, minlength=classes)
        centres = np.array([np.bincount(labels, column, classes) for column in points.T]) / sizes.clip(1)
        offsets = np.where(sizes > 0, (centres**2).sum(axis=0) / 2, np.inf)
        labels, previous = (points @ centres - offsets).argmax(axis=1), labels
        if (labels == previous).all():
            break
    return labels
