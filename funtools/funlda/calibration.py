"""Bringing a track in any unit onto the scale that a model was trained on."""

from dataclasses import dataclass

import numpy as np

from funtools._native.posterior import lookup, lookup_nodes
from funtools.arrays import Array, Floats, Floats32
from funtools.funlda.density import typical_size
from funtools.funlda.model import QUANTILE_TAILS, Annotation

FEWEST_BASES = 1_000_000

# Values this close count as tied. It is wider than a step of the lookup table, so that a tie has one
# rank wherever it falls within a step.
_TIE_WIDTH = 0.0083
# The noise is read off between these shares of the highest values.
_NOISE_TAILS = (0.25, 0.1)
_PEAKS_ONLY_SHARE = 0.05
_SIGNAL_TAIL = 0.03


@dataclass(frozen=True)
class Mapping:
    """A track's values to places on an annotation's grid, as a lookup table."""

    table: Floats32
    scale: float = 1.0
    enriched: bool = True
    """False if even the track's highest values pass for background."""

    def apply(self, values: Floats32, places: Floats32) -> None:
        lookup(self.table, self.scale, values, places)


def _nodes() -> Floats:
    with np.errstate(invalid="ignore"):
        nodes = lookup_nodes().astype(np.float64)
    # The NaN nodes follow the infinite ones, and are their neighbours in interpolation.
    return np.where(np.isnan(nodes), np.copysign(np.inf, nodes), nodes).clip(-1e39, 1e39)


def as_it_is(annotation: Annotation) -> Mapping:
    return Mapping(annotation.axis.locate(_nodes()))


def by_background(annotation: Annotation, sample: Array) -> Mapping:
    """Match only the typical size of the values: for tracks too short to have a distribution of their own."""
    background = abs(annotation.quantile(0.5))
    return Mapping(annotation.axis.locate(_nodes() * background), 1 / typical_size(sample))


def by_quantile(annotation: Annotation, sample: Array) -> Mapping:
    """Give each value the training value of the same rank, unless noise alone would explain it."""
    nonzero = sample[sample != 0].astype(np.float64)
    scale = float(np.exp(-np.log(abs(nonzero)).mean())) if len(nonzero) else 1.0
    ordered, nodes = np.sort(sample).astype(np.float64) * scale, _nodes()
    tails = _tail_shares(ordered, nodes)
    ours, theirs = max(len(nonzero), 1) / len(sample), max(1 - annotation.zero_share, 1e-9)
    if not (annotation.axis.discrete or _holds_only_peaks(sample)):
        tails = _discount_noise(ordered, nodes, tails)
    is_calls = len(nonzero) and nonzero.min() == nonzero.max()
    if ours > theirs and (is_calls or not annotation.axis.discrete):
        # More values than in training are not 0. Squeeze the weak ones, and leave the strong in place.
        tails = tails / (1 + tails * (1 / theirs - 1 / ours))
    targets = np.interp(-np.log(tails / theirs), -np.log(QUANTILE_TAILS), annotation.quantiles)
    if annotation.zero_share:
        targets[(nodes == 0) | (annotation.axis.discrete & (tails > theirs))] = 0
    return Mapping(
        annotation.axis.locate(targets), scale, bool(tails[nodes <= ordered[-1]].min() < _SIGNAL_TAIL)
    )


def _holds_only_peaks(sample: Array) -> bool:
    """Such a track has had its noise removed. Its few values come in runs, where sparse reads stand alone."""
    present = sample != 0
    return bool(
        present.mean() < _PEAKS_ONLY_SHARE and (present[1:] & present[:-1]).sum() >= present.sum() / 4
    )


def _tail_shares(ordered: Floats, values: Floats) -> Floats:
    """The share of the sample above each value, with ties counting half."""
    margin = _TIE_WIDTH * abs(values)
    ranks = np.searchsorted(ordered, values - margin) + np.searchsorted(ordered, values + margin, "right")
    return np.maximum(1 - ranks / (2 * len(ordered)), 0.5 / len(ordered))


def _discount_noise(ordered: Floats, nodes: Floats, tails: Floats) -> Floats:
    """Push values back towards the background by the share of them that noise would produce.

    Noise is given an exponential tail. That is exact for -log10 p, and heavier than that of counts.
    """
    levels, counts = np.unique(ordered[:: -max(1, len(ordered) // 4000)], return_counts=True)
    depths = -np.log(_tail_shares(ordered, levels))
    inner, outer = np.interp(-np.log(_NOISE_TAILS), depths, levels)
    # In a shallow library both may fall on "one read"; noise then falls off over about that step.
    is_shallow = np.mean(ordered == 0) > _NOISE_TAILS[0]
    step = is_shallow * (levels * counts).max() / max(1, counts[levels != 0].sum())
    fall = max((outer - inner) / np.log(_NOISE_TAILS[0] / _NOISE_TAILS[1]), step, 1e-9)
    background, rising = _NOISE_TAILS[1], np.argsort(nodes, kind="stable")
    noise_share = np.minimum(background * np.exp(-np.maximum(nodes - outer, 0) / fall) / tails, 1)
    # As with q-values, no value is more in doubt than a lower one. Log-scaled tracks need this at their top.
    noise_share[rising] = np.minimum.accumulate(np.where(nodes > outer, noise_share, 1)[rising])
    return tails + noise_share * np.maximum(background - tails, 0)
