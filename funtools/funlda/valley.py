"""Valley scores: high in a dip between two peaks of a histone mark, where a factor may bind."""

import numpy as np
from numpy.typing import ArrayLike

from funtools._native import valley as native
from funtools.arrays import Floats32

BIN_SIZE = 25
FLANK = native.FLANK


def valley_scores(signal: ArrayLike) -> Floats32:
    """Score one chromosome's 25 bp bins. NaN counts as 0."""
    values = np.asarray(signal, np.float32)
    scores = np.empty(len(values), np.float32)
    score_stretch(np.pad(values, FLANK), 0, len(values), scores)
    return scores


def score_stretch(flanked: Floats32, start: int, chromosome_bins: int, scores: Floats32) -> None:
    """Fill `scores` for the bins from `start`, given their signal and `FLANK` more bins on each side."""
    native.valley(flanked, FLANK - start, FLANK - start + chromosome_bins, scores)
