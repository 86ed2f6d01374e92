"""Which tissues matter: eQTL enrichment and heritability, and the inputs of LD score regression."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from funtools.arrays import Array, Columns
from funtools.report.charts import Chart, Charts, shown, view
from funtools.report.heatmaps import Scale, heat_map
from funtools.report.manhattan import draw_manhattan, draw_quantiles, read_scan
from funtools.report.names import Side, tissue_order, tissue_side
from funtools.report.numbers import Pivot, best_first, best_rows, shares, significant
from funtools.report.rankings import MOST_ROWS, Ranking, draw_rankings
from funtools.report.results import Result, words
from funtools.stats import normal_log_p

_MOST_PANELS, _ROWS_IN_A_PANEL = 9, 10


def _rankings(
    pivot: Pivot, values: Array, passed: Array, errors: Array | None = None
) -> tuple[list[Ranking], str]:
    """A panel for each of the strongest rows, and the end of their caption."""
    z, rankings = pivot["z"], []
    side = tissue_side(pivot.columns, brief=len(pivot.rows) > 1 or None)
    most = MOST_ROWS if len(pivot.rows) == 1 else _ROWS_IN_A_PANEL
    for row in best_first(np.fmax.reduce(z, axis=1), _MOST_PANELS):
        interval = None if errors is None else values[row] + np.outer([-1.96, 1.96], errors[row])
        order = best_first(np.where(np.isnan(values[row]), np.nan, z[row]), most)
        order = order[best_first(values[row, order])]
        order = order[~np.isnan(values[row, order])] if len(pivot.rows) > 1 else order
        if len(order):
            rankings.append(Ranking(side, values[row], interval, passed[row], pivot.rows[row]).take(order))
    return rankings, shown(most, len(pivot.columns), "by z") + shown(
        len(rankings), len(z), "panels", "strongest"
    )


def _z_chart(pivot: Pivot, passed: Array, caption: str) -> Charts:
    """Rows with the same best tissue are put together."""
    z = pivot["z"]
    if min(z.shape) < 2:
        return
    columns = best_rows(z.T, 2 * MOST_ROWS)
    columns = columns[tissue_order([pivot.columns[column] for column in columns])]
    rows = best_rows(z, MOST_ROWS)
    rows = rows[
        np.argsort(np.nan_to_num(z[np.ix_(rows, columns)], nan=-np.inf).argmax(axis=1), kind="stable")
    ]
    cells = np.ix_(rows, columns)
    yield Chart(
        "z-scores",
        "Every pair",
        f"{caption}{shown(len(rows), len(z), 'rows')}{shown(len(columns), z.shape[1], 'columns')}. "
        "Rows with the same best column are put together.",
        partial(
            heat_map,
            values=z[cells],
            rows=Side(pivot.rows).take(rows),
            columns=tissue_side(pivot.columns, brief=True).take(columns),
            scale=Scale.around_zero("z", z),
            dots=passed[cells],
        ),
    )


@view("eqtl-enrichment", "pairs", "eqtl_tissue tissue ratio z fdr")
def eqtls(result: Result) -> Charts:
    pivot = Pivot(result.read("pairs", "eqtl_tissue tissue ratio z fdr"), "eqtl_tissue", "tissue")
    z, ratio, passed = pivot["z"], pivot["ratio"], significant(pivot["fdr"])
    best = np.nan_to_num(z, nan=-np.inf).argmax(axis=1)
    cells = np.arange(len(best)), best
    side = tissue_side(pivot.columns, brief=True).take(best)
    names = [
        f"{ours}: {theirs}"
        for ours, theirs in zip(Side(pivot.rows, longest=32).labels, side.labels, strict=True)
    ]
    ranking = Ranking(replace(side, names=names, longest=76), ratio[cells], filled=passed[cells])
    yield Chart(
        "best-tissues",
        "Best tissue for each set of eQTLs",
        "Each eQTL tissue with the tissue whose functional regions suit it best, from the highest z down. "
        "A ratio above 1 means that its eQTLs lie there more often than other tissues' do.",
        partial(
            draw_rankings, rankings=[ranking.take(best_first(z[cells], MOST_ROWS))], label="Ratio", null=1
        ),
    )
    # A table of each one's best tissue alone has nothing more to show.
    if np.count_nonzero(~np.isnan(z)) > len(z):
        rankings, which = _rankings(pivot, z, passed)
        caption = f"For each eQTL tissue, the tissues in order of enrichment{which}."
        yield Chart(
            "rankings", "Rankings", caption, partial(draw_rankings, rankings=rankings, label="z", null=0)
        )
        yield from _z_chart(
            pivot, passed, "How enriched each row's eQTLs are in each column's functional regions"
        )


@view("heritability", "results", "trait annotation z fdr")
def heritability(result: Result) -> Charts:
    table = result.read("results", "trait annotation z fdr enrichment enrichment_se")
    pivot = Pivot(table, "trait", "annotation")
    passed = significant(pivot["fdr"])
    rankings, which = _rankings(pivot, pivot["z"], passed)
    if rankings:
        yield Chart(
            "rankings",
            "Rankings",
            f"For each trait, the annotations in order of the evidence that they add heritability{which}.",
            partial(draw_rankings, rankings=rankings, label="z of the coefficient", null=0),
        )
    if {"enrichment", "enrichment_se"} <= table.keys() and np.isfinite(table["enrichment"]).any():
        rankings, which = _rankings(pivot, pivot["enrichment"], passed, pivot["enrichment_se"])
        yield Chart(
            "enrichment",
            "Enrichment of heritability",
            f"Each annotation's share of heritability over its share of SNPs, with a 95% interval{which}. "
            "Unlike z, it does not allow for overlap with the other annotations.",
            partial(
                draw_rankings,
                rankings=rankings,
                label="Enrichment",
                null=1,
                filled="Coefficient's FDR < 0.05",
            ),
        )
    yield from _z_chart(pivot, passed, "The evidence that each column adds to each trait's heritability")


def _bar_chart(name: str, title: str, caption: str, side: Side, values: Array, label: str) -> Chart:
    ranking = Ranking(side, values).take(best_first(values, MOST_ROWS))
    caption += f"{shown(MOST_ROWS, len(values), 'rows', 'highest')}."
    return Chart(name, title, caption, partial(draw_rankings, rankings=[ranking], label=label))


@view("ld-scores", "annotations", "name role m")
def annotation_sizes(result: Result) -> Charts:
    table = result.read("annotations", "name m")
    caption = "Each annotation's sum over the reference SNPs. A very small one gives a noisy estimate"
    side = tissue_side(words(table["name"]))
    yield _bar_chart("sizes", "Sizes of the annotations", caption, side, table["m"], "Sum over SNPs")


@view("ld-scores", "scores", "chr snp bp", wide=True)
def mean_ld_scores(result: Result) -> Charts:
    names = [name.removesuffix("L2") or name for name in result.rest("scores", "chr snp bp")]
    sums, counts = np.zeros((2, len(names)))
    for block in result.blocks("scores", "", rest=True, texts="chr snp bp"):
        sums += np.nansum(block["values"], axis=0)
        counts += np.count_nonzero(~np.isnan(block["values"]), axis=0)
    caption = "How much of each annotation the average SNP tags"
    yield _bar_chart(
        "means", "Mean LD scores", caption, tissue_side(names), shares(sums, counts), "Mean LD score"
    )


@view("sumstats", "sumstats", "snp z n")
def sumstats(result: Result) -> Charts:
    def blocks() -> Iterator[Columns]:
        for block in result.blocks("sumstats", "z bp", texts="snp chr"):
            place = {"chrom": block["chr"], "pos": block["bp"]} if {"chr", "bp"} <= block.keys() else {}
            yield place | {"id": block["snp"], "p": normal_log_p(block["z"], two_sided=True)}

    scan = read_scan(blocks())
    # Some files have positions only where an ID happens to spell one.
    if scan.placed > scan.tests / 2:
        caption = (
            f"The evidence of association at {scan.placed:,} SNPs, by position. Hidden points are left out."
        )
        yield Chart(
            "manhattan", "Manhattan plot", caption, partial(draw_manhattan, scan=scan, threshold=5e-8)
        )
    if scan.tests:
        caption = (
            "Points on the line are what chance gives. An early rise means many small effects, or "
            "confounding."
        )
        yield Chart("quantiles", "Quantile plot", caption, partial(draw_quantiles, scan=scan))


@view("sumstats", "dropped", "reason rows")
def dropped(result: Result) -> Charts:
    table = result.read("dropped", "reason rows")
    side = Side(words(table["reason"]), longest=60)
    yield _bar_chart(
        "dropped", "Dropped rows", "The rows that each filter removed", side, table["rows"], "Rows"
    )
