"""How much of a segmentation some of its tracks recover, without retraining."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from funtools.arrays import Bools, Columns, Floats
from funtools.errors import DataError
from funtools.feedback import listing, note
from funtools.hmm.chain import Chain
from funtools.hmm.decoding import Decoding
from funtools.hmm.model import Model


def pick_tracks(model: Model, names: Sequence[str]) -> Bools:
    """The tracks of these marks, individuals or track names; or ChromHMM's string of a 0 or 1 per track."""
    if len(names) == 1 and len(names[0]) == len(model.tracks) and set(names[0]) <= {"0", "1"}:
        return np.array(list(names[0])) == "1"
    labels = np.array([[text.casefold() for text in vars(track).values()] for track in model.tracks])
    kept = np.zeros(len(labels), bool)
    for name in names:
        if not (hits := (labels == name.casefold()).any(axis=1)).any():
            marks = list(dict.fromkeys(track.mark for track in model.tracks))
            raise DataError(
                f"the model has no mark, individual or track {name!r}; its marks are {listing(marks)}"
            )
        kept |= hits
    return kept


def confusion(model: Model, chains: Iterable[Chain], kept: Bools) -> Floats:
    """States x states: the bins decoded as the row with every track, and as the column with those `kept`."""
    counts = np.zeros(model.states**2)
    for chain in chains:
        reduced = replace(chain, absent=chain.absent | ~kept)
        full, partial = (Decoding.of(model, each).states() - 1 for each in (chain, reduced))
        counts += np.bincount(full.astype(np.int32) * model.states + partial, minlength=len(counts))
    return counts.reshape(model.states, -1)


def recovery_tables(model: Model, counts: Floats, kept: Bools) -> dict[str, Columns]:
    """The tables of kind `hmm-subset`, from the counts of `confusion`."""
    bins, state = counts.sum(axis=1), np.arange(1, model.states + 1)
    note(f"{kept.sum():,} of {len(kept):,} tracks recover {counts.trace() / bins.sum():.1%} of the bins")
    if not bins.all():
        note(f"no bin is in state {listing(state[bins == 0].tolist())}, so those rows are NA")
    shares = counts / np.where(bins > 0, bins, np.nan)[:, None]
    return {
        "confusion": {"state": state} | dict(zip(map(str, state), shares.T, strict=True)),
        "states": {"state": state, "bins": bins.astype(np.int64), "recovered": shares.diagonal().copy()},
        "tracks": {"name": np.array(model.names), "kept": kept.astype(np.int8)},
    }
