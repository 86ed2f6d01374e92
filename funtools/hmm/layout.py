"""How a cohort's tracks meet a model: side by side (stacked), or a sample at a time (concatenated)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from funtools._native.calls import set_bits
from funtools.arrays import word_count
from funtools.bins import Window
from funtools.errors import DataError
from funtools.feedback import listing, note, progress
from funtools.genome import ALL_CHROMOSOMES, autosomes, chromosome_key
from funtools.hmm.chain import Chain
from funtools.hmm.cohort import Cohort, Column, whole_bins, whole_windows
from funtools.hmm.model import Model, Track
from funtools.parallel import thread_map


@dataclass(frozen=True)
class Layout:
    cohort: Cohort
    tracks: list[Track]
    """The model's."""
    samples: dict[str, list[Column | None]]
    """Each segmentation's column for each of `tracks`."""
    chromosomes: list[str]

    @classmethod
    def of(cls, cohort: Cohort, concatenated: bool | None = None) -> "Layout":
        """By default, as the cohort's files are laid out."""
        if not (cohort.concatenated if concatenated is None else concatenated):
            tracks = [column.track for column in cohort.columns]
            return cls(cohort, tracks, {cohort.cell: [*cohort.columns]}, cohort.chromosomes)
        by_sample: dict[str, dict[str, Column]] = {}
        for column in cohort.columns:
            by_sample.setdefault(column.track.sample, {})[column.track.mark] = column
        fullest_first = sorted(by_sample.values(), key=len, reverse=True)
        marks = list(dict.fromkeys(mark for columns in fullest_first for mark in columns))
        samples = {sample: [columns.get(mark) for mark in marks] for sample, columns in by_sample.items()}
        return cls(cohort, [Track(mark, "", mark) for mark in marks], samples, cohort.chromosomes)

    @classmethod
    def for_model(cls, cohort: Cohort, model: Model) -> "Layout":
        """Whichever layout has the model's tracks, with those in the model's order."""
        choices = [cls.of(cohort, joined) for joined in (cohort.concatenated, not cohort.concatenated)]
        places = [_places(choice.tracks, model) for choice in choices]
        lacking = [[name for name in model.names if name not in place] for place in places]
        best = int(len(lacking[1]) < len(lacking[0]))
        layout, place = choices[best], places[best]
        if lacking[best]:
            raise DataError(
                f"the model needs {listing(lacking[best], 4)}, but {cohort.grid.genome.source} has "
                f"{listing([*place], 4)}; give calls of the tracks that it was trained on"
            )
        if model.bin_size not in (None, cohort.grid.bin_size):
            raise DataError(
                f"the model has {model.bin_size} bp bins, but {cohort.grid.genome.source} has "
                f"{cohort.grid.bin_size} bp; use one size"
            )
        if unused := sorted(place.keys() - set(model.names)):
            note(f"not in the model, and so left out: {listing(unused)}")
        order = [place[name] for name in model.names]
        samples = {sample: [columns[i] for i in order] for sample, columns in layout.samples.items()}
        return replace(layout, tracks=[layout.tracks[i] for i in order], samples=samples)

    def on(self, chromosomes: Sequence[str] | None = None) -> "Layout":
        """On these chromosomes, or `all`. By default, a stack of several individuals keeps to autosomes."""
        if not chromosomes:
            stacked = len({track.sample for track in self.tracks}) > 1
            chosen = (stacked and autosomes(self.chromosomes)) or self.chromosomes
            if others := [chrom for chrom in self.chromosomes if chrom not in chosen]:
                note(f"a stacked model keeps to autosomes; `--chromosomes all` adds {listing(others, 4)}")
            return replace(self, chromosomes=chosen)
        if [*map(chromosome_key, chromosomes)] == ALL_CHROMOSOMES:
            return self
        found = {self.cohort.grid.genome.find(name) or name: name for name in chromosomes}
        if lacking := [name for chrom, name in found.items() if chrom not in self.chromosomes]:
            raise DataError(
                f"there are no calls on {listing(lacking)}; choose from {listing(self.chromosomes)}"
            )
        return replace(self, chromosomes=[chrom for chrom in self.chromosomes if chrom in found])

    def only(self, sample: str) -> "Layout":
        if sample not in self.samples:
            raise DataError(
                f"there is no sample {sample!r} to decode; choose from {listing([*self.samples])}"
            )
        return replace(self, samples={sample: self.samples[sample]})

    @property
    def sequences(self) -> list[tuple[str, str]]:
        """Each sample and chromosome that has data."""
        return [
            (sample, chrom)
            for sample, columns in self.samples.items()
            for chrom in self.chromosomes
            if any(column and chrom in column.parts for column in columns)
        ]

    def chains(self, description: str = "reading calls") -> Iterator[Chain]:
        sequences = self.sequences
        return (self._chain(*sequence) for sequence in progress(sequences, description, len(sequences)))

    def _chain(self, sample: str, chrom: str) -> Chain:
        grid = self.cohort.grid
        called, missing = (
            np.zeros((whole_bins(grid, chrom), word_count(len(self.tracks))), np.uint64) for _ in "cm"
        )

        def pack(window: Window) -> None:
            rows = slice(window.start, window.stop)
            for bit, column in enumerate(self.samples[sample]):
                set_bits(self.cohort.read(column, window), bit, called[rows], missing[rows])

        list(thread_map(pack, whole_windows(grid, [chrom])))
        return Chain.from_bits(called, missing, len(self.tracks), sample, chrom)


def _places(tracks: list[Track], model: Model) -> dict[str, int]:
    """Each track's index by name, in the model's spelling if the two differ only in letter case."""
    spellings = {name.casefold(): name for name in model.names}
    places = {track.name: index for index, track in enumerate(tracks)}
    for name in sorted(places.keys() - set(model.names)):
        if (theirs := spellings.get(name.casefold(), name)) not in places:
            places[theirs] = places.pop(name)
    return places
