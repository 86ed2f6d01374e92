"""A hidden Markov model of present and absent calls, and the `.h5` that holds one or a range of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import nan

import numpy as np

from funtools.arrays import Columns, Floats, Ints
from funtools.errors import DataError
from funtools.feedback import listing
from funtools.io.chromhmm_model import read_model_text
from funtools.io.files import StrPath, display_name
from funtools.io.inputs import input_format
from funtools.io.store import Store, create_store, open_store
from funtools.marks import split_track_names

MAX_STATES = 1000


@dataclass(frozen=True)
class Track:
    """One mark in one individual. The tracks of a concatenated model are marks, and have no sample."""

    name: str
    sample: str
    mark: str


def tracks_named(names: Sequence[str], sample: str = "") -> tuple[Track, ...]:
    """ChromHMM's stacked columns are all called `<individual>_<mark>`. Any others are marks of `sample`."""
    tracks = tuple(Track(name, *pair) for name, pair in zip(names, split_track_names(names), strict=True))
    stacked = all(track.sample and track.mark for track in tracks)
    return tracks if stacked else tuple(Track(name, sample, name) for name in names)


@dataclass(frozen=True, eq=False)
class Model:
    """Row k of each array is state k + 1."""

    tracks: tuple[Track, ...]
    start: Floats
    transitions: Floats
    """States x next states."""
    emissions: Floats
    """States x tracks: the probability of a call."""
    log_likelihood: float = nan
    bic: float = nan
    held_out_log_likelihood: float = nan
    iterations: int = 0
    converged: bool = False
    bin_size: int | None = None
    history: tuple[float, ...] = ()
    """The log-likelihood at each pass over the data."""
    digest: str = ""
    """Three words, if known: of the training data, of the held-out part, and of the way of fitting."""

    @property
    def states(self) -> int:
        return len(self.start)

    @property
    def names(self) -> list[str]:
        return [track.name for track in self.tracks]

    def reordered(self, order: Ints) -> "Model":
        """The same model, in which state i is this one's `order[i]`."""
        transitions = self.transitions[np.ix_(order, order)]
        return replace(
            self, start=self.start[order], transitions=transitions, emissions=self.emissions[order]
        )


def track_columns(tracks: Sequence[Track]) -> dict[str, list[str]]:
    return {field: [getattr(track, field) for track in tracks] for field in ("name", "sample", "mark")}


def read_model(path: StrPath, states: int | None = None) -> Model:
    """A model from an `.h5` or ChromHMM's `model_K.txt`. Of a range: `states`, or else the lowest BIC."""
    models = read_models(path)
    if states is None:
        return _lowest_bic(models)
    for model in models:
        if model.states == states:
            return model
    counts = listing([model.states for model in models], 30)
    raise DataError(f"{display_name(path)} has no model of {states} states; choose from {counts}")


def read_models(path: StrPath) -> list[Model]:
    """Every model in a file, by number of states."""
    if input_format(path) == "h5":
        with open_store(path, "hmm") as store:
            return stored_models(store)
    text = read_model_text(path, MAX_STATES)
    tracks = tracks_named(text.names)
    parameters = text.start, text.transitions, text.emissions
    return [Model(tracks, *parameters, text.log_likelihood, iterations=text.iterations)]


def stored_models(store: Store) -> list[Model]:
    tracks = tuple(map(Track, *store.table("tracks", ["name", "sample", "mark"]).values()))
    summary, rounds = store.table("models"), store.table("rounds")
    models = []
    for row, states in enumerate(summary["states"].tolist()):
        suffix = "" if states == store.attribute("states") else f"_{states}"
        store.require(states <= MAX_STATES, "it has too many states")
        names = ["probability"], [str(state + 1) for state in range(states)], [track.name for track in tracks]
        start, transitions, emissions = (
            np.column_stack(list(store.table(table + suffix, ["state", *columns]).values())[1:])
            for table, columns in zip(("start", "transitions", "emissions"), names, strict=True)
        )
        store.require(abs(transitions.sum(axis=1) - 1).max() <= 0.01, "the transitions do not add up to 1")
        facts = {name: summary[name][row].item() for name in _FACTS}
        facts["converged"] = bool(facts["converged"])
        history = tuple(rounds["log_likelihood"][rounds["states"] == states].tolist())
        facts |= {"bin_size": store.attributes.get("bin_size"), "digest": store.attributes.get("digest", "")}
        models.append(Model(tracks, start[:, 0], transitions, emissions, **facts, history=history))
    return models


def write_models(path: StrPath, models: Sequence[Model], inputs: Sequence[StrPath] = ()) -> None:
    """Save models of the same tracks, each with its own number of states."""
    with create_store(path, "hmm", inputs) as store:
        store_models(store, models)


def store_models(store: Store, models: Sequence[Model]) -> None:
    main = _lowest_bic(models)
    store.set_attributes(states=main.states, log_likelihood=main.log_likelihood, iterations=main.iterations)
    if main.bin_size:
        store.set_attributes(bin_size=main.bin_size)
    if main.digest:
        store.set_attributes(digest=main.digest)
    store.write_table("tracks", track_columns(main.tracks))
    store.write_table("models", summary_table(models))
    rounds = [(model.states, *item) for model in models for item in enumerate(model.history, 1)]
    layout = np.dtype([("states", np.int64), ("round", np.int64), ("log_likelihood", np.float64)])
    store.write_table("rounds", {name: np.array(rounds, layout)[name] for name in layout.names or ()})
    for model in models:
        for name, table in parameter_tables(model).items():
            store.write_table(name if model is main else f"{name}_{model.states}", table)


_FACTS = ("log_likelihood", "bic", "held_out_log_likelihood", "iterations", "converged")


def summary_table(models: Sequence[Model]) -> Columns:
    table = {name: np.array([getattr(model, name) for model in models]) for name in ("states", *_FACTS)}
    return table | {"converged": table["converged"].astype(np.int64)}


def parameter_tables(model: Model) -> dict[str, Columns]:
    state = {"state": np.arange(1, model.states + 1)}
    return {
        "emissions": state | dict(zip(model.names, model.emissions.T, strict=True)),
        "transitions": state | dict(zip(map(str, state["state"]), model.transitions.T, strict=True)),
        "start": state | {"probability": model.start},
    }


def _lowest_bic(models: Sequence[Model]) -> Model:
    return min(models, key=lambda model: model.bic)


def bic(model: Model, log_likelihood: float, bins: int) -> float:
    return float((model.states**2 - 1 + model.emissions.size) * np.log(bins) - 2 * log_likelihood)
