"""How alike traits are in the tissues that carry their heritability."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from funtools.arrays import Columns, Floats
from funtools.errors import DataError
from funtools.feedback import listing, note
from funtools.io.files import StrPath
from funtools.io.ldresults import read_similarities, read_z_scores
from funtools.io.tsv import text_column
from funtools.stats import log_fdr, p_column, t_log_p


@dataclass(frozen=True)
class TraitCorrelations:
    traits: list[str]
    r: Floats
    tissues: int
    effective_tissues: int

    def pairs(self) -> Columns:
        """A row for each two traits, with a two-sided p-value."""
        first, second = np.triu_indices(len(self.traits), 1)
        r, degrees = self.r[first, second], self.effective_tissues - 2
        log_p = np.full(len(r), np.nan)
        if degrees > 0:
            log_p = t_log_p(r * np.sqrt(degrees / np.maximum(1 - r**2, np.finfo(float).eps)), degrees)
        names = text_column(self.traits)
        return {
            "trait1": names[first],
            "trait2": names[second],
            "r": r,
            "p": p_column(log_p),
            "fdr": p_column(log_fdr(log_p)),
            "tissues": np.full(len(r), self.tissues),
            "effective_tissues": np.full(len(r), self.effective_tissues),
        }

    def matrix(self) -> Columns:
        if "trait" in self.traits:
            raise DataError(
                "a trait is named trait, like the matrix's first column; rename it, or leave out --matrix"
            )
        return {"trait": text_column(self.traits)} | dict(zip(self.traits, self.r, strict=True))


def effective_number(similarity: Floats, share: float = 0.995) -> int:
    """The fewest eigenvalues that make up more than `share` of their sum."""
    values = np.linalg.eigvalsh(similarity)[::-1]
    return min(int(np.count_nonzero(np.cumsum(values) <= share * values.sum())) + 1, len(values))


def correlation_of(z: Floats) -> Floats:
    """From traits x tissues. Z scores have mean 0 under the null, so they are not centred."""
    unit = z / np.hypot.reduce(abs(z), axis=1, keepdims=True)  # squares may overflow
    return (unit @ unit.T).clip(-1, 1)


def correlate(results: Sequence[StrPath], jaccard: StrPath, share: float = 0.995) -> TraitCorrelations:
    """From the output of `tissues`, and the Jaccard matrix of the same tissues."""
    traits, tissues, z = read_z_scores(results)
    if len(traits) < 2:
        raise DataError(f"{results[0]} has one trait; give `tissues` two or more")
    complete = np.isnan(z).sum(axis=0) == 0
    kept = [tissue for tissue, whole in zip(tissues, complete, strict=True) if whole]
    if len(kept) < 2 or not z[:, complete].any(axis=1).all():
        raise DataError(
            f"{len(kept)} tissues have a z for every trait; "
            "run `tissues` on the same LD scores, without --top"
        )
    if not complete.all():
        note(f"left out {listing(sorted(set(tissues) - set(kept)), 4)}, for lack of a z in some trait")
    similarity = read_similarities(jaccard, kept)
    if np.isnan(similarity).any() or not np.allclose(similarity, similarity.T, atol=1e-3):
        raise DataError(f"{jaccard} has NA or is not symmetric; give the output of `enrich jaccard`")
    effective = effective_number(similarity, share)
    note(f"{len(kept)} tissues count as {effective}{'; p-values need 3, and are NA' * (effective < 3)}")
    return TraitCorrelations(traits, correlation_of(z[:, complete]), len(kept), effective)
