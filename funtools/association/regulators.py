"""Candidate trans-regulators: factors whose motif and whose expression both go with some state."""

import re
from collections.abc import Iterable

import numpy as np

from funtools.arrays import Columns, select_rows
from funtools.association.features import FDR, Associations, rows_by_key
from funtools.association.patterns import state_numbers
from funtools.errors import DataError
from funtools.feedback import listing, note
from funtools.io.genes import gene_key
from funtools.io.tsv import text_column
from funtools.stats import p_column

LEAST_FOLD = 2**1.5


def factors_of(motif: str) -> list[str]:
    """The gene symbols that a name such as `TP73_known1`, `MA0099.3 FOS::JUN` or `NKX2-1(var.2)` may hold."""
    words = [motif, *re.split(r"[\s_:/,+()|]+", motif), motif.partition(".")[0]]
    return list(dict.fromkeys(gene_key(word) for word in words if word and not word.isdecimal()))


def find_regulators(
    found: Associations,
    motifs: Columns,
    source: str,
    symbols: Iterable[tuple[str, str]] = (),
    least_fold: float = LEAST_FOLD,
) -> Columns:
    """A row per factor, motif and enriched state. Those where both point at the same state come first.

    `motifs` has the columns `state motif fold fdr`, and perhaps `factor`. `symbols` pairs features with
    their gene symbols.
    """
    features = rows_by_key(found.matrix.features)
    rows = dict(features)
    for feature, symbol in symbols:
        rows[gene_key(symbol)] = rows.get(gene_key(symbol), []) + features.get(gene_key(feature), [])
    genes = {
        motif: sorted({row for name in factors_of(factor) for row in rows.get(name, ())})
        for motif, factor in dict(
            zip(motifs["motif"], motifs.get("factor", motifs["motif"]), strict=True)
        ).items()
    }
    if not any(genes.values()):
        raise DataError(
            f"no motif of {source} ({listing([*genes], 3)}) is named for a feature of {found.matrix.source} "
            f"({listing(found.matrix.features, 3)}); give the features' gene symbols with --symbols"
        )
    labels, codes = np.unique(motifs["state"], return_inverse=True)
    states = state_numbers(labels.tolist(), found.model, source)[codes]
    enriched = np.flatnonzero((motifs["fdr"] < FDR) & (motifs["fold"] > least_fold))
    if lacking := sorted({motif for motif in motifs["motif"][enriched] if not genes[motif]}):
        note(f"{len(lacking):,} enriched motifs have no gene in {found.matrix.source}: {listing(lacking, 4)}")
    candidates = [
        (row, gene, *_best_evidence(found, gene, states[row]))
        for row in enriched
        for gene in genes[motifs["motif"][row]]
        if found.significant[:, gene].any()
    ]
    row, gene, mark, state = np.array(candidates, np.int64).reshape(-1, 4).T
    same, cells = state == states[row], (mark, gene, state)
    order = np.lexsort((-motifs["fold"][row], found.log_p[cells], ~same))
    table = {
        "feature": text_column(found.matrix.features)[gene],
        "motif": motifs["motif"][row],
        "state": states[row] + 1,
        "same_state": same.astype(np.int8),
        "fold": motifs["fold"][row],
        "motif_fdr": motifs["fdr"][row],
        "expression_state": state + 1,
        "mark": text_column([each.mark for each in found.marks])[mark],
        "beta": found.beta[cells],
        "p": p_column(found.log_p[cells]),
        "fdr": p_column(found.log_fdr[cells]),
    }
    note(f"{len(set(gene))} candidate regulators, {len(set(gene[same]))} with one state for both")
    return select_rows(table, order)


def _best_evidence(found: Associations, gene: int, state: int) -> tuple[int, int]:
    """The mark and state of a gene's best significant association: in `state`, if it has one there."""
    log_p = np.where(found.significant[:, gene], found.log_p[:, gene], np.inf)
    if not found.significant[:, gene, state].any():
        state = int(log_p.min(axis=0).argmin())
    return int(log_p[:, state].argmin()), state
