"""The tally of bins that had no data."""

import numpy as np

from funtools.arrays import Floats32
from funtools.bins import Window
from funtools.feedback import note
from funtools.funlda.features import Features
from funtools.genome import Region


class Coverage:
    """Reads features, and counts the covered bins that it passes on."""

    def __init__(self, features: Features, region: Region | None = None) -> None:
        self._features, self._region = features, region
        self._covered: dict[Window, int] = {}

    def read(self, window: Window) -> Floats32:
        values = self._features.read(window)
        asked = self._features.grid.bins_of(self._region) if self._region else window
        inside = values[0, max(0, asked.start - window.start) : asked.stop - window.start]
        self._covered[window] = len(inside) - int(np.count_nonzero(np.isnan(inside)))
        return values

    def report(self) -> None:
        grid = self._features.grid
        asked = [grid.bins_of(self._region)] if self._region else grid.windows()
        total, covered = sum(window.stop - window.start for window in asked), sum(self._covered.values())
        tally = f"; the other {total - covered:,} have no data and no value" if covered < total else ""
        note(f"{self._features.tissue}: {covered:,} bins of {grid.bin_size} bp are covered{tally}")
