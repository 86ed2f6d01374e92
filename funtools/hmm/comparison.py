"""Matching the states of two models."""

import numpy as np

from funtools.arrays import Columns
from funtools.association.ranks import spearman
from funtools.errors import DataError
from funtools.feedback import listing, note
from funtools.hmm.model import Model


def match_states(first: Model, second: Model) -> Columns:
    """`state match spearman`, best first. The best pair of states that are both still free is taken in turn.

    A state of `first` that finds no partner has NaN.
    """
    places = {name.casefold(): column for column, name in enumerate(second.names)}
    shared = [column for column, name in enumerate(first.names) if name.casefold() in places]
    if len(shared) < 3:
        raise DataError(
            f"the models share {len(shared)} tracks ({listing(first.names, 3)} against "
            f"{listing(second.names, 3)}); a rank correlation needs three with the same names"
        )
    if len(shared) < max(len(first.names), len(second.names)):
        note(f"comparing the {len(shared):,} tracks that both models have")
    theirs = [places[first.names[column].casefold()] for column in shared]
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
