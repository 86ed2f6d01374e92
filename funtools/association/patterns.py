"""A stacked model's emissions as phenotypes, and how their individuals meet those of other files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from funtools.arrays import Array, Bools, Columns, Floats, Ints
from funtools.association.linear import LinearModel
from funtools.errors import DataError
from funtools.feedback import listing, note
from funtools.hmm.correction import track_design
from funtools.hmm.model import Model, Track
from funtools.io.covariates import Covariates
from funtools.io.segments import split_state

HIGH_EMISSION = 0.5
LEAST_RANGE = 1e-9
"""Emissions that differ by less show only how far training had gone."""


@dataclass(frozen=True)
class Phenotypes:
    """One mark's emissions, in the individuals who can be tested."""

    mark: str
    tracks: list[Track]
    values: Floats
    """States x individuals."""
    columns: Ints
    """Where the other file has each individual."""
    covariates: Floats
    """Individuals x terms."""

    def with_covariates(self, terms: Floats) -> "Phenotypes":
        return replace(self, covariates=np.column_stack([self.covariates, terms]))

    def linear_model(self, values: Floats | None = None) -> LinearModel:
        """Of the emissions, or of other `values` in the same individuals."""
        model = LinearModel(self.values if values is None else values, self.covariates)
        if model.df < 1:
            raise DataError(
                f"{self.mark} has {model.people} individuals, too few for a test with "
                f"{self.covariates.shape[1]} covariates and principal components; use fewer of those"
            )
        return model


def individuals(model: Model) -> list[str]:
    """The model must be stacked."""
    names = list(dict.fromkeys(track.sample for track in model.tracks))
    if len(names) < 3 or "" in names:
        raise DataError(
            f"the model's tracks are {listing(model.names, 4)}; give a stacked model of three or more "
            "individuals, with tracks named <individual>_<mark>"
        )
    return names


def tracks_by_mark(tracks: Sequence[Track]) -> dict[str, dict[str, int]]:
    """For each mark, each individual's track number. Individuals are in lower case."""
    marks: dict[str, dict[str, int]] = {}
    for number, track in enumerate(tracks):
        if marks.setdefault(track.mark, {}).setdefault(track.sample.casefold(), number) != number:
            raise DataError(f"there are two tracks for {track.sample} and {track.mark}; rename one")
    return marks


def singleton_states(model: Model) -> Bools:
    """The states in which exactly one individual has an emission above 0.5."""
    samples = np.array([track.sample for track in model.tracks])
    return np.array([len(set(samples[high])) == 1 for high in model.emissions > HIGH_EMISSION])


def top_shares(values: Floats) -> Floats:
    """The share of each row's variance that goes with its most extreme individual."""
    squares = (values - values.mean(axis=1, keepdims=True)) ** 2
    total = squares.sum(axis=1) * (1 - 1 / values.shape[1])
    return squares.max(axis=1) / np.where(total > 0, total, np.nan)


def phenotype_columns(model: Model, marks: Sequence[Phenotypes], numbers: Ints) -> tuple[Columns, Columns]:
    """`state mark` and `singleton top_share` for phenotypes numbered by mark and then state."""
    states = np.tile(np.arange(model.states), len(marks))
    names = np.repeat([each.mark.encode() for each in marks], model.states)
    shares = np.concatenate([top_shares(each.values) for each in marks])
    flags = singleton_states(model).astype(np.int8)[states]
    return (
        {"state": (states + 1)[numbers], "mark": names[numbers]},
        {"singleton": flags[numbers], "top_share": shares[numbers]},
    )


def join(
    model: Model, ids: Sequence[str], source: str, covariates: Covariates | None = None
) -> list[Phenotypes]:
    """Each mark's emissions in those who are among `ids` and have every covariate. Notes who is not."""
    individuals(model)
    marks = join_tracks(model.tracks, model.emissions, ids, source, covariates)
    for each in marks:
        if (flat := np.ptp(each.values, axis=1) < LEAST_RANGE).any():
            each.values[flat] = 0
            note(
                f"{each.mark} does not vary, and has no test, in state {listing([*np.flatnonzero(flat) + 1])}"
            )
        if (explained := np.isnan(LinearModel(each.values, each.covariates).squares) & ~flat).any():
            states = listing([*np.flatnonzero(explained) + 1])
            note(f"{each.mark} follows from the covariates, and has no linear test, in state {states}")
    return marks


def join_tracks(
    tracks: Sequence[Track], values: Floats, ids: Sequence[str], source: str, covariates: Covariates | None
) -> list[Phenotypes]:
    """The same for any `values` with a column per track."""
    everyone = list(dict.fromkeys(track.sample for track in tracks))
    places = _places(everyone, ids, source)
    if left_out := [name for name in everyone if name.casefold() not in places]:
        note(f"{len(left_out):,} of the model's individuals are not in {source}: {listing(left_out)}")
    if unused := [ids[place] for place in sorted(set(range(len(ids))) - set(places.values()))]:
        note(f"{len(unused):,} individuals of {source} are not in the model: {listing(unused, 4)}")
    joined = []
    for mark, members in tracks_by_mark(tracks).items():
        # In order of ID, so that the order of no file shows in a permutation.
        names = sorted(members.keys() & places.keys())
        if len(names) < 3:
            note(f"{mark} is left out: {source} has only {len(names)} of its individuals")
            continue
        numbers, terms = np.array([members[name] for name in names]), np.empty((len(names), 0))
        if covariates:
            design = track_design([tracks[number] for number in numbers], covariates)
            numbers, terms = numbers[design.kept], design.matrix
        own = [tracks[number] for number in numbers]
        columns = np.array([places[track.sample.casefold()] for track in own])
        joined.append(Phenotypes(mark, own, values[:, numbers], columns, terms))
    if not joined:
        raise DataError(
            f"the model ({listing(everyone, 3)}) and {source} ({listing(ids, 3)}) share "
            f"{len(places)} individuals, and a mark needs three; use the same IDs in both"
        )
    return joined


def shuffles(marks: Sequence[Phenotypes], count: int, rng: np.random.Generator) -> list[Array]:
    """For each mark, `count` orders of its individuals. Marks with the same individuals share them."""
    everyone = sorted({track.sample.casefold() for each in marks for track in each.tracks})
    keys, place = rng.random((count, len(everyone))), {name: i for i, name in enumerate(everyone)}
    return [keys[:, [place[track.sample.casefold()] for track in each.tracks]].argsort() for each in marks]


def _places(wanted: Sequence[str], ids: Sequence[str], source: str) -> dict[str, int]:
    keys, places = {name.casefold() for name in wanted}, dict[str, int]()
    for place, name in enumerate(ids):
        if name.casefold() in keys and places.setdefault(name.casefold(), place) != place:
            raise DataError(f"{source} has {name} twice; rename or remove one")
    return places


def state_numbers(labels: Sequence[str], model: Model, source: str) -> Ints:
    """The model's row for each label, such as `E7`, `7` or `7_Enh`."""
    numbers = [split_state(label)[0] or 0 for label in labels]
    for label, number in zip(labels, numbers, strict=True):
        if not 1 <= number <= model.states:
            raise DataError(
                f"{source} has the state {label!r}, but the model has states 1 to {model.states}; "
                "give a file made from this model"
            )
    return np.array(numbers, np.int64) - 1
