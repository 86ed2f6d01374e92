"""Enrichment of states in annotations, around anchors and in motifs, and of regions in gene sets."""

from functools import partial

import numpy as np

from funtools.arrays import Columns
from funtools.report.charts import Chart, Charts, shown, view
from funtools.report.heatmaps import Scale, heat_map
from funtools.report.names import Side, state_side, tissue_side
from funtools.report.numbers import MINUS, Pivot, best_first, best_rows, log2_folds, significant, strengths
from funtools.report.rankings import MOST_ROWS, Ranking, draw_rankings
from funtools.report.results import Result, words

_MOST_MOTIFS, _MOST_SETS = 60, 25


def _fold_chart(name: str, title: str, caption: str, table: Columns, column: str, most: int) -> Chart:
    """States against the values of `column` that are most enriched in any."""
    pivot = Pivot(table, "state", column)
    folds = log2_folds(pivot["fold"])
    passed = significant(pivot["fdr"])
    kept = best_rows((np.nan_to_num(folds, nan=-99).clip(-99, 99) + 200 * (passed & (folds > 0))).T, most)
    return Chart(
        name,
        title,
        f"{caption}{shown(len(kept), len(pivot.columns), column + 's', 'most enriched')}. Red is more than "
        "chance gives, and blue is less.",
        partial(
            heat_map,
            values=folds[:, kept],
            rows=state_side(pivot.rows),
            columns=tissue_side(pivot.columns, brief=True).take(kept),
            scale=Scale.around_zero("log₂ fold", folds[:, kept], 7),
            dots=passed[:, kept],
            blank="None, or no value",
        ),
    )


@view("overlap-enrichment", "overlaps", "state annotation fold p fdr")
def overlaps(result: Result) -> Charts:
    table = result.read("overlaps", "state annotation fold fdr")
    caption = "How many of each state's bases lie in each annotation"
    yield _fold_chart("overlaps", "States and annotations", caption, table, "annotation", MOST_ROWS)


@view("overlap-enrichment", "labels", "state label fold fdr")
def labels(result: Result) -> Charts:
    table = result.read("labels", "state label fold fdr")
    names = [
        f"{state}: {label}" for state, label in zip(words(table["state"]), words(table["label"]), strict=True)
    ]
    ranking = Ranking(Side(names), table["fold"], filled=significant(table["fdr"]))
    yield Chart(
        "labels",
        "Labels of the states",
        "Each state with the reference state that it is most enriched in"
        f"{shown(MOST_ROWS, len(names), 'states', 'first')}.",
        partial(
            draw_rankings, rankings=[ranking.take(np.arange(len(names))[:MOST_ROWS])], label="Fold", null=1
        ),
    )


@view("overlap-enrichment", "distances", "state distance fold")
def distances(result: Result) -> Charts:
    pivot = Pivot(result.read("distances", "state distance fold"), "state", "distance")
    order = np.argsort([float(name.replace("NA", "nan")) for name in pivot.columns])
    folds = log2_folds(pivot["fold"])[:, order]
    side = Side([name.replace("-", MINUS) for name in pivot.columns], "Distance from the anchor (bp)")
    yield Chart(
        "distances",
        "States around the anchors",
        "How enriched each state is at each distance from an anchor, such as a TSS. Upstream is on the left.",
        partial(
            heat_map,
            values=folds,
            rows=state_side(pivot.rows),
            columns=side.take(order),
            scale=Scale.around_zero("log₂ fold", folds, 7),
            blank="Never seen",
        ),
    )


@view("motif-enrichment", "motifs", "state motif fold fdr")
def motifs(result: Result) -> Charts:
    table = result.read("motifs", "state motif fold fdr factor")
    pairs = zip(words(table.get("factor", table["motif"])), words(table["motif"]), strict=True)
    table["motif"] = np.array(
        [motif if factor in motif else f"{factor} {motif}" for factor, motif in pairs], object
    )
    caption = "Each motif's matches in each state, against those of shuffled motifs"
    yield _fold_chart("motifs", "States and motifs", caption, table, "motif", _MOST_MOTIFS)


@view("gene-enrichment", "gene_sets", "gene_set fold p fdr")
def gene_sets(result: Result) -> Charts:
    table = result.read("gene_sets", "gene_set fold p fdr")
    (values, label), passed = strengths(table["p"]), significant(table["fdr"])
    rows = best_first(values, _MOST_SETS)
    names = Side(words(table["gene_set"][rows]), longest=60).labels
    side = Side(
        [
            f"{name} ({fold:.1f}\N{MULTIPLICATION SIGN})"
            for name, fold in zip(names, table["fold"][rows], strict=True)
        ],
        longest=72,
    )
    yield Chart(
        "gene-sets",
        "Gene sets",
        f"The sets in order of evidence, with their fold enrichment{shown(len(rows), len(values), 'sets')}.",
        partial(
            draw_rankings, rankings=[Ranking(side, values[rows], filled=passed[rows])], label=label, null=0
        ),
    )


@view("gene-enrichment", "domains", "gene regions")
def domains(result: Result) -> Charts:
    table = result.read("domains", "gene regions")
    rows = best_first(table["regions"], _MOST_SETS)
    ranking = Ranking(Side(words(table["gene"][rows])), table["regions"][rows])
    yield Chart(
        "genes",
        "Genes with the most regions",
        "The regions in each gene's regulatory domain. A set's enrichment may rest on one such gene.",
        partial(draw_rankings, rankings=[ranking], label="Regions"),
    )
