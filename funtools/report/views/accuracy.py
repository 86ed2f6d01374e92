"""How well scores pick out validated variants."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from funtools.arrays import Array, Columns
from funtools.report.canvas import GREY, guide, key, line_style, panel, short
from funtools.report.charts import Chart, Charts, shown, view
from funtools.report.names import tissue_name, tissue_side
from funtools.report.numbers import best_first, largest, shares
from funtools.report.rankings import MOST_ROWS, Ranking, draw_rankings
from funtools.report.results import Result, groups, words

_MOST_CURVES = 7


def curve_chart(table: Columns, by: str, areas: Mapping[str, float], base_rate: float) -> Chart:
    """From `recall`, `precision` and `false_positive_rate`, for each name in the column `by`."""
    codes, names = groups(table[by])
    best = best_first(np.array([areas.get(name, np.nan) for name in names]), _MOST_CURVES)

    def draw(figure: Figure) -> None:
        roc = panel(figure, 2.7, 2.7, xlabel="False positive rate", ylabel="True positive rate", title="ROC")
        pr = panel(figure, 2.7, 2.7, 3.4, xlabel="Recall", ylabel="Precision", title="Precision and recall")
        entries = {}
        for place, code in enumerate(best):
            recall, precision, rate = (
                table[x][codes == code] for x in ("recall", "precision", "false_positive_rate")
            )
            roc.plot(np.r_[0, rate, 1], np.r_[0, recall, 1], **line_style(place))
            area = f" (AUROC {areas[names[code]]:.3f})" if names[code] in areas else ""
            # Precision holds over the recall that each step gains, as in the area.
            (line,) = pr.step(np.r_[0, recall], np.r_[precision[0], precision], **line_style(place))
            entries[short(tissue_name(names[code], brief=True)) + area] = line
        roc.plot([0, 1], [0, 1], color=GREY, linewidth=0.6, zorder=0.5)
        guide(pr, y=base_rate)
        roc.set(xlim=(0, 1), ylim=(0, 1.01))
        pr.set(xlim=(0, 1), ylim=(0, 1.02 * largest(table["precision"][np.isin(codes, best)], 0.01)))
        key(pr, entries)

    caption = (
        "Each curve follows a falling threshold"
        f"{shown(len(best), len(names), 'curves', 'best' if areas else 'first')}. "
        "Higher is better, and a thin grey line is chance."
    )
    return Chart("curves", "ROC and precision-recall curves", caption, draw)


def _base_rate(table: Columns) -> float:
    if not {"positives", "negatives"} <= table.keys():
        return np.nan
    return common_rate(shares(table["positives"], table["positives"] + table["negatives"]))


def common_rate(rates: Array) -> float:
    """Traits, and scores that miss some rows, have rates of their own, and then there is no one line."""
    high, low = largest(rates), -largest(-rates, -1)
    return high if 0 <= high - low < 0.005 else np.nan


@view("accuracy", "curves", "score recall precision false_positive_rate")
def curves(result: Result) -> Charts:
    areas, base_rate = {}, np.nan
    if result.has("accuracy", "score auroc"):
        table = result.read("accuracy", "auroc positives negatives", texts="score")
        areas, base_rate = dict(zip(words(table["score"]), table["auroc"], strict=True)), _base_rate(table)
    points = result.read("curves", "recall precision false_positive_rate", texts="score")
    yield curve_chart(points, "score", areas, base_rate)


@view("accuracy", "accuracy", "score auroc aupr")
def accuracy(result: Result) -> Charts:
    wanted = "auroc aupr auroc_low auroc_high aupr_low aupr_high positives negatives median_width"
    table = result.read("accuracy", wanted, texts="score")
    side, base_rate = tissue_side(words(table["score"])), _base_rate(table)
    which = shown(MOST_ROWS, len(side.names), "scores")
    areas = (("auroc", "ROC", 0.5), ("aupr", "precision-recall", np.nan_to_num(base_rate)))
    for area, curve, chance in areas:
        ends = [table[name] for name in (f"{area}_low", f"{area}_high") if name in table]
        ranking = Ranking(side, table[area], np.array(ends) if len(ends) == 2 else None)
        yield Chart(
            area,
            f"Area under the {curve} curve",
            f"Higher is better{which}{f', and the line at {chance:.3g} is chance' * bool(chance)}."
            + " Bars are 95% bootstrap intervals." * bool(ends),
            partial(
                draw_rankings,
                rankings=[ranking.take(best_first(table[area], MOST_ROWS))],
                label=area.upper(),
                null=chance,
            ),
        )
    if np.isfinite(widths := table.get("median_width", np.empty(0))).any():
        ranking = Ranking(side, widths).take(best_first(-widths, MOST_ROWS))
        yield Chart(
            "widths",
            "Resolution",
            "The median width of the functional region around a positive variant. Narrower is more precise.",
            partial(draw_rankings, rankings=[ranking], label="Median width (bp)"),
        )
