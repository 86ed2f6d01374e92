"""Co-expression modules: their eigengenes, and whether the states tied to one are alike."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from funtools.arrays import Columns, Floats
from funtools.association.features import Associations, rows_by_key
from funtools.association.linear import LinearModel
from funtools.association.ranks import mann_whitney_log_p, median
from funtools.errors import DataError
from funtools.feedback import listing, note
from funtools.io.dialect import MISSING, usual_spellings
from funtools.io.genes import gene_key
from funtools.io.matrix import Matrix
from funtools.io.tsv import text_column
from funtools.stats import p_column

_UNASSIGNED = {"grey", "gray", *MISSING}


def eigengenes(matrix: Matrix, memberships: Iterable[tuple[str, str]]) -> Matrix:
    """Each module's first principal component, from (gene, module) pairs. WGCNA's grey is no module."""
    rows, modules = rows_by_key(matrix.features), dict[str, set[int]]()
    varies = np.fmax.reduce(matrix.values, axis=1) > np.fmin.reduce(matrix.values, axis=1)
    pairs = list(memberships)
    usual = usual_spellings(Counter(module for _, module in pairs))
    for gene, module in pairs:
        members = [row for row in rows.get(gene_key(gene), ()) if varies[row]]
        if members and module.casefold() not in _UNASSIGNED:
            modules.setdefault(usual[module], set()).update(members)
    if not modules:
        raise DataError(
            f"no module has a gene of {matrix.source} ({listing(matrix.features, 3)}); "
            "give those names in the first column, and the module in the second"
        )
    names = sorted(modules)
    note(f"{len(names):,} modules, with {len(set().union(*modules.values())):,} of {len(varies):,} genes")
    values = np.array([_eigengene(matrix.values[sorted(modules[name])]) for name in names])
    return Matrix(matrix.source, names, matrix.individuals, values)


def _eigengene(genes: Floats) -> Floats:
    """Of unit length, and rising with the mean. A missing value counts as its gene's mean."""
    centred = genes - np.nanmean(genes, axis=1, keepdims=True)
    scaled = np.nan_to_num(centred / np.nanstd(centred, axis=1, ddof=1, keepdims=True))
    leading = np.linalg.svd(scaled, full_matrices=False)[2][0]
    leading *= np.copysign(1, leading @ scaled.mean(axis=0))
    return np.where(np.isnan(genes).all(axis=0), np.nan, leading)


def coherence(found: Associations) -> Columns:
    """Per mark: the correlations of pairs of states that share a module, against those of the other pairs."""
    rows = []
    pairs = np.triu_indices(found.model.states, 1)
    for each, significant in zip(found.marks, found.significant.astype(float), strict=True):
        r, tied = LinearModel(each.values).fit(each.values).r[pairs], (significant.T @ significant)[pairs] > 0
        r, tied = r[~np.isnan(r)], tied[~np.isnan(r)]
        comparable = tied.any() and not tied.all()
        if not comparable:
            note(f"{each.mark}: {'all' if tied.any() else 'no'} pairs of states share a module, so p is NA")
        log_p = mann_whitney_log_p(r[None], tied)[0] if comparable else np.nan
        rows.append((tied.sum(), (~tied).sum(), median(r[tied]), median(r[~tied]), log_p))
    names = "shared_pairs", "other_pairs", "shared_r", "other_r", "p"
    table = dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))
    return {"mark": text_column([each.mark for each in found.marks])} | table | {"p": p_column(table["p"])}
