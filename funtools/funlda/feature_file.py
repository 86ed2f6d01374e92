"""Features in HDF5, as kind `features`."""

from collections.abc import Sequence

import numpy as np

from funtools.arrays import Floats32
from funtools.bins import Window
from funtools.errors import DataError
from funtools.feedback import progress
from funtools.funlda.coverage import Coverage
from funtools.funlda.features import Features, Mark
from funtools.funlda.survey import Survey
from funtools.io.binned import BinnedTracks
from funtools.io.files import StrPath
from funtools.io.store import Store, create_store
from funtools.io.tsv import unique_names

KIND = "features"


def write_features(tissues: Sequence[Features], path: StrPath, inputs: Sequence[StrPath] = ()) -> None:
    """Store the features, with the survey and fingerprints that make them score as their tracks do."""
    marks = [(features.tissue, mark) for features in tissues for mark in features.marks]
    with create_store(path, KIND, inputs) as store:
        tracks = BinnedTracks.create(store, tissues[0].grid, len(marks))
        fingerprints: list[str] = []
        strides = []
        for number, features in enumerate(progress(tissues, "tissues", len(tissues))):
            survey, coverage = features.survey(), Coverage(features)
            store.write_array(f"survey{number}", survey.values)
            store.write_array(f"survey{number}_covered", survey.covered.astype(np.uint8))
            tracks.write_windows(len(fingerprints), features.windows(), coverage.read)
            fingerprints += features.fingerprints()
            strides.append(survey.stride)
            coverage.report()
            features.release()
        store.write_table(
            "tissues", {"tissue": [each.tissue for each in tissues], "survey_stride": np.array(strides)}
        )
        store.write_table(
            "tracks",
            {
                "name": unique_names(f"{tissue}:{mark.name}" for tissue, mark in marks),
                "tissue": [tissue for tissue, _ in marks],
                "mark": [mark.name for _, mark in marks],
                "valley": np.array([mark.valley for _, mark in marks], np.uint8),
                "fingerprint": fingerprints,
            },
        )


class StoredFeatures(Features):
    near_bins = 1 << 30

    def __init__(
        self, store: Store, tracks: BinnedTracks, number: int, rows: Sequence[int] | None = None
    ) -> None:
        self._store, self._tracks, self._number = store, tracks, number
        self._table = store.table("tracks", ["tissue", "mark", "valley", "fingerprint"])
        self.tissue, self.grid = store.table("tissues", ["tissue"])["tissue"][number], tracks.grid
        self._all_rows = np.flatnonzero(self._table["tissue"] == self.tissue).tolist()
        self._rows = self._all_rows if rows is None else list(rows)
        self.marks = [Mark(self._table["mark"][row], bool(self._table["valley"][row])) for row in self._rows]

    def subset(self, marks: Sequence[Mark]) -> "StoredFeatures":
        for mark in marks:
            if mark not in self.marks:
                needed, remedy = ("valley scores", "without") if mark.valley else ("plain signal", "with")
                raise DataError(
                    f"{self._store.name} does not hold {mark.name} as {needed}, which the model needs; "
                    f"run `valley` {remedy} --no-valley, or give the tracks"
                )
        part = StoredFeatures(
            self._store, self._tracks, self._number, [self._rows[self.marks.index(mark)] for mark in marks]
        )
        part.tissue = self.tissue
        return part

    def windows(self) -> list[Window]:
        return self._tracks.stored_windows(self._rows)

    def read(self, window: Window) -> Floats32:
        return np.array([self._tracks.read(row, window) for row in self._rows])

    def survey(self) -> Survey:
        values = self._store.array(f"survey{self._number}")
        self._store.require(len(values) == len(self._all_rows), "a survey does not match its tracks")
        values = values[[self._all_rows.index(row) for row in self._rows]]
        covered = self._store.array(f"survey{self._number}_covered").astype(bool)
        stride = int(self._store.table("tissues", ["survey_stride"])["survey_stride"][self._number])
        inside = ~np.isnan(values).all(axis=0)
        return Survey(values[:, inside], covered[inside], stride)

    def fingerprints(self) -> list[str]:
        return self._table["fingerprint"][self._rows].tolist()


def stored_tissues(store: Store) -> list[StoredFeatures]:
    """They can be read for as long as the store is open."""
    tracks = BinnedTracks.open(store)
    tissues, listed = (store.table(name, ["tissue"])["tissue"] for name in ("tissues", "tracks"))
    store.require(set(tissues) == set(listed), "the tissues do not match the tracks")
    return [StoredFeatures(store, tracks, number) for number in range(len(tissues))]
