"""Quantile normalisation across tracks that are too large to hold together."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from funtools.arrays import Array, Floats32, Ints
from funtools.feedback import progress
from funtools.parallel import thread_map

TrackReader = Callable[[], Iterable[Floats32]]

_SMALL = 1 << 16


@dataclass(frozen=True)
class QuantileMap:
    """One track's values to whole normalised counts: from `breaks[i]` on, a value becomes `levels[i]`."""

    breaks: Floats32
    levels: Floats32

    def __call__(self, values: Floats32) -> Floats32:
        small = _small_integers(values)
        return self._search(values) if small is None else self._table.take(small)

    @cached_property
    def _table(self) -> Floats32:
        return self._search(np.arange(_SMALL, dtype=np.float32))

    def _search(self, values: Floats32) -> Floats32:
        return np.where(np.isnan(values), values, self.levels[self.breaks[1:].searchsorted(values, "right")])


def quantile_maps(tracks: Sequence[TrackReader], bins: int) -> list[QuantileMap]:
    """Map each track to the rounded mean of the sorted tracks; ties take their lowest rank.

    Missing values have no rank. The other ranks are stretched to `bins`, the length of a whole track.
    """

    def ranked(track: TrackReader) -> tuple[Floats32, Ints]:
        values, counts = _distribution(track())
        return values, -(-(np.cumsum(counts) - counts) * bins // max(1, counts.sum()))

    rises, filled = np.zeros(bins), 0
    kept: dict[TrackReader, tuple[Floats32, Ints]] = {}
    for track, (values, ranks) in zip(
        tracks, progress(thread_map(ranked, tracks), "ranking", len(tracks)), strict=True
    ):
        rises[ranks] += np.diff(values.astype(np.float64), prepend=0)
        filled += len(values) > 0
        if len(values) <= _SMALL:
            kept[track] = values, ranks
    totals = np.cumsum(rises, out=rises)

    def mapping(track: TrackReader) -> QuantileMap:
        values, ranks = kept.get(track) or ranked(track)
        if not len(values):
            return QuantileMap(*np.zeros((2, 1), np.float32))
        levels = np.rint(totals[ranks].clip(0) / filled)
        changes = np.diff(levels, prepend=-1) != 0
        return QuantileMap(values[changes], levels[changes].astype(np.float32))

    return list(thread_map(mapping, tracks))


def _distribution(parts: Iterable[Floats32]) -> tuple[Floats32, Ints]:
    """The distinct values in order, and how often each occurs."""
    tally, others = np.zeros(_SMALL, np.int64), [np.empty(0, np.float32)]
    for part in parts:
        small = _small_integers(part)
        if small is None:
            others.append(part[~np.isnan(part)])
        else:
            counts = np.bincount(small)
            tally[: len(counts)] += counts
    values, counts = np.unique(np.concatenate(others), return_counts=True)
    whole = np.flatnonzero(tally)
    merged = np.union1d(values, whole.astype(np.float32))
    totals = np.zeros(len(merged), np.int64)
    totals[merged.searchsorted(values)] += counts
    totals[merged.searchsorted(whole.astype(np.float32))] += tally[whole]
    return merged, totals


def _small_integers(values: Floats32) -> Array | None:
    """Counts are mostly these, and can then index a table."""
    with np.errstate(invalid="ignore"):
        small = values.astype(np.uint16)
    return small if (small == values).all() else None
