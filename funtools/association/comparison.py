"""Matching the states of two models."""

import numpy as np

from funtools.arrays import Columns, stack_rows
from funtools.association.ranks import median, spearman
from funtools.errors import DataError
from funtools.feedback import listing, note
from funtools.hmm.model import Model, read_model, read_models
from funtools.io.files import StrPath


def compare_files(first: StrPath, second: StrPath, states: int | None = None) -> Columns:
    """`match_states` at each number of states that both files have, or else for one model of each."""
    paths = first, second
    by_size = [{each.states: each for each in read_models(path)} for path in paths]
    shared = [count for count in by_size[0] if count in by_size[1] and states in (None, count)]
    # `states` picks from a range; a lone model is compared whatever its size.
    pairs = [[models[count] for models in by_size] for count in shared] or [
        [
            read_model(path, states) if len(models) > 1 else next(iter(models.values()))
            for path, models in zip(paths, by_size, strict=True)
        ]
    ]
    parts = []
    for ours, theirs in pairs:
        part = match_states(ours, theirs) | {"states": np.full(ours.states, ours.states)}
        note(
            f"{ours.states} against {theirs.states} states: {np.isfinite(part['match']).sum()} pairs, "
            f"median Spearman correlation {median(part['spearman']):.3f}"
        )
        parts.append(part)
    return stack_rows(parts)


def match_states(first: Model, second: Model) -> Columns:
    """`state match spearman`, best first. The best pair of states that are both still free is taken in turn.

    A state of `first` that finds no partner has NaN.
    """
    places = {name.casefold(): column for column, name in enumerate(second.names)}
    keys = [name.casefold() for name in first.names]
    shared = [column for column, key in enumerate(keys) if key in places]
    if len(shared) < 3:
        raise DataError(
            f"the models share {len(shared)} tracks ({listing(first.names, 3)} against "
            f"{listing(second.names, 3)}); a rank correlation needs three with the same names"
        )
    if len(shared) < max(len(first.names), len(second.names)):
        note(f"comparing the {len(shared):,} tracks that both models have")
    theirs = [places[keys[column]] for column in shared]
    correlations = spearman(first.emissions[:, shared], second.emissions[:, theirs])
    # Rank correlations tie often, and rounding must not decide between them.
    free = np.nan_to_num(correlations.round(12), nan=-np.inf)
    matches, values = np.full((2, first.states), np.nan)
    while free.max() > -np.inf:
        state, match = np.unravel_index(free.argmax(), free.shape)
        matches[state], values[state] = match + 1, free[state, match]
        free[state] = free[:, match] = -np.inf
    if (alone := np.flatnonzero(np.isnan(matches)) + 1).size:
        note(f"no match for state {listing(alone.tolist())}: it is constant, or no other state is left")
    order = np.argsort(-values, kind="stable")
    return {"state": order + 1, "match": matches[order], "spearman": values[order]}
