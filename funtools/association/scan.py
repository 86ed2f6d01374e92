"""Many variants against many phenotypes: a screen in single precision, then the engine on what passes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from funtools._native.scan import PAD, screen
from funtools.arrays import Floats, Floats32, Ints
from funtools.association.linear import LinearModel, least_r2
from funtools.errors import DataError
from funtools.feedback import progress
from funtools.io.plink import Panel
from funtools.parallel import thread_map

MAX_HITS = 50_000_000
_BLOCK_CALLS = 1 << 20
_CACHED_CELLS = 1 << 17


@dataclass(frozen=True)
class Hits:
    """Pairs of a variant and a phenotype."""

    rows: Ints
    """Of the panel."""
    phenotypes: Ints
    beta: Floats
    """Per copy of A1."""
    se: Floats
    log_p: Floats
    frequency: Floats
    """Of A1."""
    people: Ints

    def __getitem__(self, pairs: Ints) -> "Hits":
        return Hits(*(values[pairs] for values in vars(self).values()))

    @classmethod
    def joined(cls, parts: Sequence["Hits"]) -> "Hits":
        none = [np.empty(0, kind) for kind in (int, int, float, float, float, float, int)]
        return cls(*map(np.concatenate, zip(none, *(vars(part).values() for part in parts), strict=True)))


def scan(
    panel: Panel,
    model: LinearModel,
    max_p: float,
    rows: Ints | None = None,
    maf: float = 0.05,
    max_missing: float = 0.5,
) -> tuple[Hits, int]:
    """The pairs with p up to `max_p`, in the order of `rows`, and the number of variants tested.

    The panel has the model's people, in its order. A variant needs a minor allele frequency above `maf`.
    """
    from threadpoolctl import threadpool_limits

    if len(panel.samples) != model.people or model.df < 1:
        raise ValueError("the panel needs the model's people, and more of them than there are covariates")
    if (len(panel) if rows is None else len(rows)) * len(model.squares) * max_p > MAX_HITS:
        raise DataError(f"p up to {max_p:g} would give over {MAX_HITS:,} rows, the limit; lower --max-p")
    # A little low, so that the p-values decide.
    by_df = least_r2(max_p, np.arange(model.df + 1).clip(1)) * (1 - 1e-9)
    most_missing = int(max_missing * model.people + 1e-9)
    by_missing = by_df[(model.df - np.arange(most_missing + 1)).clip(1)].astype(np.float32)
    weights = _weights(model)
    step = max(128, _CACHED_CELLS // weights.shape[1])

    def exact(part: Ints) -> Hits:
        dosages = panel.dosages(part)
        fit = model.fit(dosages)
        pairs = np.nonzero(fit.xy**2 >= by_df[fit.df[:, :1]] * fit.xx[:, :1] * fit.yy)
        fit = fit[pairs]
        frequencies = np.nanmean(dosages, axis=1, dtype=float)[pairs[0]] / 2
        hits = Hits(part[pairs[0]], pairs[1], *fit.slope(), fit.log_p, frequencies, fit.people)
        return hits[np.flatnonzero(hits.log_p <= np.log(max_p))]

    def block(part: Ints) -> tuple[list[Hits], int]:
        tested, passed = screen(panel.packed(part), maf, weights, model.basis.shape[1], by_missing, step)
        return [exact(part[passed[at : at + step]]) for at in range(0, len(passed), step)], tested

    blocks = panel.blocks(rows, max(_BLOCK_CALLS, 256 * model.people))
    with threadpool_limits(1, "blas"):
        results = list(progress(thread_map(block, blocks), "testing variants", len(blocks)))
    return Hits.joined([hits for found, _ in results for hits in found]), sum(count for _, count in results)


def _weights(model: LinearModel) -> Floats32:
    units = np.nan_to_num(model.residuals.T / np.sqrt(model.squares))
    weights = np.hstack([units, np.zeros((model.people, -units.shape[1] % PAD)), model.basis])
    # Products of smaller numbers could be denormal, which is slow.
    return np.ascontiguousarray(np.where(abs(weights) < 1e-15, 0, weights), np.float32)
