"""Ordering classes by activity, and naming the active ones from their profiles."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from funtools.arrays import Floats, Floats32, Ints
from funtools.errors import UsageError
from funtools.funlda.density import typical_size
from funtools.marks import DNASE

PROMOTER, ENHANCER, INACTIVE = "promoter", "enhancer", "inactive"

ACTIVATING = {"H3K4me1", "H3K4me2", "H3K4me3", "H3K9ac", "H3K27ac", DNASE}
_NOT_ACTIVATING = {"H3K27me3", "H3K9me3", "H3K9me2", "H3K36me3", "H3K79me2", "H4K20me1"}
_HIGH_QUANTILE = 0.97
_HIGH_FOLD = 8


@dataclass(frozen=True)
class Profiles:
    """What each class looks like."""

    means: Floats
    """Classes x annotations."""
    activity: Floats
    """The share of a class's rows that are high in an activating mark, averaged over those marks."""
    promoter_like: np.ndarray
    """Whether H3K4me3 stands out more than H3K4me1."""

    def reordered(self, order: Ints) -> "Profiles":
        return Profiles(self.means[order], self.activity[order], self.promoter_like[order])


def _activating(names: Sequence[str]) -> list[int]:
    known = [index for index, name in enumerate(names) if name in ACTIVATING]
    others = [index for index, name in enumerate(names) if name not in _NOT_ACTIVATING]
    return known or others or list(range(len(names)))


def profile_classes(values: Floats, names: Sequence[str], weights: Floats32) -> Profiles:
    """`values` is rows x annotations and `weights` rows x classes."""
    means, high, heights = np.zeros((3, weights.shape[1], len(names)))
    for index, column in enumerate(values.T):
        known = ~np.isnan(column)
        column, background = np.where(known, column, 0), typical_size(column)
        cut = min(np.quantile(column[known], _HIGH_QUANTILE), _HIGH_FOLD * background)
        is_high = known & (column >= cut) & (column > column[known].min())
        measures = np.array([known, column, is_high, np.log1p(column.clip(0) / background)])
        totals = np.einsum("mr,rk->mk", measures, weights)
        means[:, index], high[:, index], heights[:, index] = totals[1:] / totals[0].clip(1e-30)
    promoter_like = np.zeros(weights.shape[1], bool)
    if "H3K4me3" in names:
        promoter_mark = names.index("H3K4me3")
        rival = next((names.index(name) for name in ("H3K4me1", "H3K27ac") if name in names), None)
        promoter_like = (
            high[:, promoter_mark] >= 0.5 if rival is None else heights[:, promoter_mark] > heights[:, rival]
        )
    return Profiles(means, high[:, _activating(names)].mean(axis=1), promoter_like)


def label_classes(
    profiles: Profiles, names: Sequence[str], active: Collection[int] | None = None
) -> list[str]:
    """`active` numbers classes from 1. By default they are those with enough activity, or else the most."""
    classes = len(profiles.activity)
    if active is None:
        # Marks share the work: no class is high in all five, so the more there are, the lower the bar.
        enough = min(0.25 + 0.25 / len(_activating(names)), profiles.activity.max())
        active = (np.flatnonzero(profiles.activity >= enough) + 1).tolist()
    if max(active) > classes:
        raise UsageError(
            f"--active names class {max(active)}, but the model has {classes}; choose among those"
        )
    kinds = [PROMOTER if promoter else ENHANCER for promoter in profiles.promoter_like]
    return [kind if number in active else INACTIVE for number, kind in enumerate(kinds, 1)]
