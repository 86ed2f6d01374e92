"""From fitted coefficients to the table that `h2` and `tissues` print."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from funtools.arrays import Columns, Floats
from funtools.io.tsv import text_column
from funtools.ldsc.overlap import Overlap
from funtools.ldsc.regression import Fit, Observations, standard_error
from funtools.stats import log_fdr, normal_log_p, p_column, t_log_p

Row = dict[str, Any]
"""Values by column. p-values are logs, and what is absent is NA."""

_NUMBERS = (
    *("tau", "tau_se", "z", "p", "tau_star", "prop_snps", "prop_h2", "prop_h2_se"),
    *("enrichment", "enrichment_se", "enrichment_p", "fdr", "h2", "h2_se", "intercept", "intercept_se"),
    *("ratio", "ratio_se", "mean_chi2", "lambda_gc"),
)
_MEDIAN_CHISQ = 0.4549
# The files' SNP counts and their annotations' sums may differ by this share.
_COUNT_MISMATCH = 0.05


def liability_factor(in_sample: float, in_population: float) -> float:
    """What turns heritability on the observed scale into that of liability."""
    density = NormalDist().pdf(NormalDist().inv_cdf(in_population))
    return (in_population * (1 - in_population)) ** 2 / (in_sample * (1 - in_sample) * density**2)


def trait_facts(seen: Observations) -> Row:
    return {
        "snps": len(seen.rows),
        "mean_chi2": seen.chisq.mean(),
        "lambda_gc": np.median(seen.chisq) / _MEDIAN_CHISQ,
    }


@dataclass(frozen=True)
class Model:
    """A fit of some columns, with what is needed to describe it."""

    fit: Fit
    columns: list[int]
    counts: Floats
    """Of all columns."""
    overlap: Overlap | None
    scale: float = 1

    @property
    def h2(self) -> Floats:
        return self.fit.tau @ self.counts[self.columns]

    def totals(self, mean_chi2: float, free_intercept: bool) -> Row:
        intercept, error = (
            self.fit.intercept[0],
            standard_error(self.fit.intercept) if free_intercept else np.nan,
        )
        row = {"h2": self.h2[0] * self.scale, "h2_se": standard_error(self.h2) * self.scale}
        row |= {"intercept": intercept, "intercept_se": error}
        if free_intercept and mean_chi2 > 1:
            row |= {"ratio": (intercept - 1) / (mean_chi2 - 1), "ratio_se": error / (mean_chi2 - 1)}
        return row

    def describe(self, column: int, is_base: bool) -> Row:
        tau = self.fit.tau[:, self.columns.index(column)]
        error = standard_error(tau)
        z = tau[0] / error if error else np.nan
        row = {"tau": tau[0], "tau_se": error, "z": z, "p": normal_log_p(z)}
        if is_base and len(self.columns) == 1:
            whole = dict.fromkeys(("prop_snps", "prop_h2", "enrichment"), 1.0)
            return row | whole | dict.fromkeys(("tau_star", "prop_h2_se", "enrichment_se"), 0.0)
        return row if self.overlap is None else row | self._shares(self.overlap, column, tau[0])

    def _shares(self, overlap: Overlap, column: int, tau: float) -> Row:
        snps, size, h2 = overlap.snps, self.counts[column], self.h2
        if np.isnan(overlap.sums[column]):
            return {"note": "no .annot files, so no enrichment"}
        if h2[0] <= 0:
            return {
                "prop_snps": np.nan if overlap.signed[column] else size / snps,
                "note": "h2 is not positive, so it has no shares",
            }
        spread = np.sqrt(max(overlap.squares[column] / snps - (overlap.sums[column] / snps) ** 2, 0))
        row: Row = {"tau_star": tau * spread * snps / h2[0]}
        if overlap.signed[column]:
            return row | {"note": "a signed annotation has no share"}
        if not size > 0:
            return row | {"note": "it holds none of the SNPs that are counted"}
        if abs(overlap.sums[column] - size) > _COUNT_MISMATCH * size:
            return {"note": "its reference SNPs differ from the other files', so no enrichment"}
        shared = overlap.products.shape[1]
        within = np.array(
            [overlap.products[column, c] if c < shared else overlap.squares[c] for c in self.columns]
        )
        share = self.fit.tau @ within / h2
        error = standard_error(share) if size < snps or spread else 0.0
        row |= {"prop_snps": size / snps, "prop_h2": share[0], "prop_h2_se": error}
        row |= {"enrichment": share[0] * snps / size, "enrichment_se": error * snps / size}
        if size != snps and spread:
            # Heritability per SNP inside, less that outside.
            excess = self.fit.tau @ (within / size - (self.counts[self.columns] - within) / (snps - size))
            row["enrichment_p"] = t_log_p(excess[0] / standard_error(excess), len(excess) - 1)
        return row


def with_fdr(rows: Sequence[Row]) -> list[Row]:
    """The rows of one trait, each with its FDR among them."""
    rates = log_fdr([row.get("p", np.nan) for row in rows])
    return [row | {"fdr": rate} for row, rate in zip(rows, rates, strict=True)]


def as_table(rows: Sequence[Row]) -> Columns:
    table = {name: text_column([row[name] for row in rows]) for name in ("trait", "annotation")}
    for name in _NUMBERS:
        values = np.array([row.get(name, np.nan) for row in rows], float)
        table[name] = p_column(values) if name in ("p", "enrichment_p", "fdr") else values
    table["snps"] = np.array([row["snps"] for row in rows])
    return table | {"note": text_column([row.get("note", "NA") for row in rows])}
