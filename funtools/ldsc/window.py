"""Which pairs of SNPs enter an LD score."""

import re
from dataclasses import dataclass

import numpy as np

from funtools.arrays import Floats, Ints
from funtools.errors import DataError, UsageError
from funtools.io.plink import Markers

# ldsc pairs whole runs of this many SNPs, and its published scores show it.
_RUN = 50
_BASES = {"bp": 1, "kb": 1e3, "mb": 1e6}


@dataclass(frozen=True)
class Window:
    """The distance to either side, in `cm`, `bp` or `snps`."""

    size: float = 1
    unit: str = "cm"

    @classmethod
    def parse(cls, text: str) -> "Window":
        parts = re.fullmatch(r"(\d*\.?\d+)(cm|bp|kb|mb|snps)", re.sub(r"\s|,(?=\d{3})", "", text.lower()))
        if not parts or not float(parts[1]):
            raise UsageError(
                f"cannot use --window {text}; give a size and its unit, as 1cM, 1000kb or 200snps"
            )
        return cls(float(parts[1]) * _BASES.get(parts[2], 1), "bp" if parts[2] in _BASES else parts[2])

    def __str__(self) -> str:
        return f"{self.size:.10g}{'cM' if self.unit == 'cm' else self.unit}"

    def check_map(self, markers: Markers, source: str) -> None:
        """Refuse a cM window on one chromosome's sorted markers if their genetic map cannot be right."""
        if self.unit != "cm" or len(markers) < 2:
            return
        distances = markers.centimorgans
        megabases = np.ptp(markers.positions) / 1e6
        if np.isnan(distances).any() or not np.ptp(distances):
            problem = "has no genetic map (the cM column is empty or does not change)"
        elif (np.maximum.accumulate(distances) - distances).max() > self.size:
            problem = "has a genetic map that runs backwards"
        elif megabases > 10 and np.ptp(distances) < 0.05 * megabases:
            problem = (
                f"has a genetic map of only {np.ptp(distances):.3g} cM in {megabases:.0f} Mb, as "
                "if in Morgans"
            )
        else:
            return
        chrom = markers.chromosomes[markers.codes[0]]
        raise DataError(f"{source} {problem} on chromosome {chrom}; add a map, or use --window 1000kb")

    def limits(self, markers: Markers) -> tuple[Ints, Ints]:
        """For each of a chromosome's sorted markers, its first partner and one past its last."""
        index = np.arange(len(markers))
        places = {"cm": markers.centimorgans, "bp": markers.positions, "snps": index}[self.unit]
        left = self._first_within(np.maximum.accumulate(places.astype(float)))
        opening = -(-np.searchsorted(left, 1) // _RUN) * _RUN
        first = np.where(index < opening, 0, left[index - index % _RUN] // _RUN * _RUN)
        return first, np.searchsorted(first, index, "right")

    def _first_within(self, places: Floats) -> Ints:
        left = np.searchsorted(places, places - self.size * (1 + 1e-9))
        # ldsc compares the difference, which rounds otherwise at the very edge.
        while (far := places - places[left] > self.size).any():
            left[far] = np.searchsorted(places, places[left[far]], "right")
        return left
