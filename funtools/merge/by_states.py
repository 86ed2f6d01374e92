"""Hidden Markov models with different numbers of states."""

from collections.abc import Sequence
from dataclasses import replace

from funtools.hmm.model import stored_models, write_models
from funtools.io.files import StrPath
from funtools.io.store import Store
from funtools.merge.checks import owners, require_alike, shared_digest


def merge_models(stores: Sequence[Store], output: StrPath, states: Sequence[int] | None) -> None:
    """Their likelihoods get compared, so they must be of the same data and the same held-out part."""
    ranges = [stored_models(store) for store in stores]
    held = [(model.states, store) for store, models in zip(stores, ranges, strict=True) for model in models]
    owners(held, states, "the state count", "--states")
    require_alike(stores, [models[0].tracks for models in ranges], "tracks")
    require_alike(stores, [models[0].bin_size for models in ranges], "bin sizes")
    digest = shared_digest(stores, "training data, held-out parts, seeds, starts or stopping rules")
    merged = [replace(model, digest=digest) for models in ranges for model in models]
    write_models(output, sorted(merged, key=lambda model: model.states), [store.name for store in stores])
