"""Predicting a trait's variants from patterns, and what the predictions add as priors."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from funtools.arrays import Array, Columns, select_rows
from funtools.report.canvas import BLUE, GREY, RED, key, label_points, panel, point_style, short
from funtools.report.charts import Chart, Charts, shown, view
from funtools.report.locus import position_axis
from funtools.report.manhattan import draw_manhattan, read_scan
from funtools.report.names import Side
from funtools.report.numbers import Pivot, best_first, best_rows, largest, shares
from funtools.report.results import Result, groups, words
from funtools.report.views.accuracy import common_rate, curve_chart
from funtools.report.views.funlda import score_charts, variant_names

_MOST_TRAITS, _MOST_SETS = 70, 4


def _compare(side: Side, series: Mapping[str, Array], label: str, figure: Figure, title: str = "") -> None:
    """A row per name, with a mark for each series."""
    rows, values = np.arange(len(side.names)), np.array(list(series.values()))
    axes = panel(figure, 3.2, max(0.15 * len(rows), 0.6), xlabel=label, title=title)
    axes.hlines(rows, np.fmin.reduce(values), np.fmax.reduce(values), color=GREY, linewidth=0.5, zorder=1)
    entries = {}
    for number, (name, own) in enumerate(series.items()):
        style = point_style(number) | ({"mfc": "none", "mew": 0.8, "ms": 5} if number else {"zorder": 3})
        (entries[name],) = axes.plot(own, rows, **style)
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlim=(0, 1.08 * largest(values) or 1))
    side.draw(axes, "left")
    key(axes, entries)


@view("csp-predictor", "accuracy", "trait base_rate aupr aupr_single aupr_linear")
def accuracy(result: Result) -> Charts:
    table = result.read("accuracy", "trait base_rate aupr aupr_single aupr_linear")
    rows = best_first(table["aupr"], _MOST_TRAITS)
    names = {"aupr": "Patterns", "aupr_single": "Best single epigenome", "aupr_linear": "All, linearly"}
    series = {name: table[column][rows] for column, name in (names | {"base_rate": "Chance"}).items()}
    yield Chart(
        "accuracy",
        "Patterns against simpler models",
        "The area under the precision-recall curve on held-out variants; further right is better"
        f"{shown(len(rows), len(table['aupr']), 'traits')}.",
        partial(_compare, Side(words(table["trait"][rows])), series, "AUPR"),
    )


@view("csp-predictor", "curves", "trait recall precision false_positive_rate")
def curves(result: Result) -> Charts:
    areas, base_rate = {}, np.nan
    if result.has("accuracy", "trait auroc"):
        table = result.read("accuracy", "trait auroc base_rate")
        base_rate = common_rate(table.get("base_rate", np.empty(0)))
        areas = dict(zip(words(table["trait"]), table["auroc"], strict=True))
    yield curve_chart(
        result.read("curves", "trait recall precision false_positive_rate"), "trait", areas, base_rate
    )


@view("csp-power", "power", "trait placement power_flat power_prior")
def power(result: Result) -> Charts:
    pivot = Pivot(result.read("power", "trait placement power_flat power_prior"), "placement", "trait")
    for placement, flat, prior in zip(
        pivot.rows[:4], pivot["power_flat"], pivot["power_prior"], strict=False
    ):
        rows = best_first(prior - flat, _MOST_TRAITS)
        series = {"With priors": 100 * prior[rows], "One threshold": 100 * flat[rows]}
        yield Chart(
            "power",
            f"Power, with the placement {short(placement)}",
            "The share of simulated causal variants that are found, with and without the predictions as "
            f"priors, from the largest gain down{shown(len(rows), len(flat), 'traits')}.",
            partial(
                _compare,
                Side(pivot.columns).take(rows),
                series,
                "Power (%)",
                title=f"Placement: {short(placement)}",
            ),
        )


@view("csp-variants", "variants", "chrom pos pip posterior")
def credible_sets(result: Result) -> Charts:
    table = result.read("variants", "chrom pos id set pip posterior")
    chroms, _ = groups(table["chrom"])
    sets, names = groups(table.get("set", np.ones(len(chroms), int)))
    codes = groups(sets * (chroms.max() + 1) + chroms)[0]
    # Pips may sum to well under 1, as posteriors do not. That difference is no effect of the prior.
    both = ~np.isnan(table["pip"] + table["posterior"])
    before, after = (np.bincount(codes, np.where(both, table[name], 0)) for name in ("pip", "posterior"))
    table["pip"] = table["pip"] * np.nan_to_num(shares(after, before), nan=1)[codes]
    change = np.full(codes.max() + 1, np.nan)
    np.fmax.at(change, codes, np.where(table["pos"] > 0, abs(table["posterior"] - table["pip"]), np.nan))
    for code in best_rows(change[:, None], _MOST_SETS):
        if not np.isnan(change[code]):
            own = select_rows(table, (codes == code) & (table["pos"] > 0))
            name = short(names[sets[codes == code][0]], 60)
            scaled = f" Its pips sum to {before[code]:.2g}, and are scaled to the total of its posteriors."
            yield Chart(
                "credible-set",
                f"Credible set {name}, before and after",
                "Each variant's probability of being causal, from the genetic data alone and with the "
                f"functional prior{shown(_MOST_SETS, len(change), 'sets are shown', 'most changed')}."
                + scaled
                * bool(abs(before[code] - after[code]) > 0.005),
                partial(_draw_set, own, name),
            )


def _draw_set(table: Columns, name: str, figure: Figure) -> None:
    x, top = table["pos"], 1.18 * largest(np.append(table["pip"], table["posterior"])) or 1
    margin = 0.06 * np.ptp(x) or 500
    parts = (
        ("pip", "Before: genetic data alone", BLUE),
        ("posterior", "After: with the functional prior", RED),
    )
    for number, (column, title, colour) in enumerate(parts):
        axes = panel(figure, 6, 1.4, top=1.75 * number, ylabel="Probability", title=title)
        axes.set_title("" if number else f"Set {short(name, 45)}", loc="right", size=7)
        rows = best_first(table[column], 2000)
        axes.vlines(x[rows], 0, table[column][rows], color=colour, linewidth=0.8)
        axes.plot(x[rows], table[column][rows], "o", color=colour, ms=3)
        axes.set(xlim=(x.min() - margin, x.max() + margin), ylim=(0, top), xticks=[])
        best = select_rows(table, rows[:3])
        label_points(axes, best["pos"], best[column], variant_names(best))
    position_axis(axes, words(table["chrom"][:1])[0])


@view("csp-variants", "variants", "chrom pos p threshold significant")
def thresholds(result: Result) -> Charts:
    alpha = 0.0

    def blocks() -> Iterator[Columns]:
        nonlocal alpha
        for block in result.blocks("variants", "chrom pos id p threshold significant"):
            alpha += np.nansum(block["threshold"])
            yield block | {"flag": block["significant"]}

    scan = read_scan(blocks())
    if scan.placed:
        yield Chart(
            "manhattan",
            "GWAS with a threshold for each variant",
            f"The line is the threshold that all {scan.tests:,} variants would share without priors. Crosses "
            "pass their own, so one under the line is a gain and a dot above it is a loss.",
            partial(
                draw_manhattan, scan=scan, threshold=alpha / scan.tests, flagged="Passes its own threshold"
            ),
        )


@view("csp-variants", "variants", "chrom pos id", as_text=False)
def probabilities(result: Result) -> Charts:
    if not any(result.has("variants", others) for others in ("pattern", "pip posterior", "p threshold")):
        yield from score_charts(result, "variants", "Probability")
