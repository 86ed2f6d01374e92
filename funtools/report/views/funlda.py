"""A FUN-LDA model, and scores at variants or at the rows of a feature table."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from funtools.arrays import Array, Columns, select_rows, stack_rows
from funtools.enrich.tracks import FUNCTIONAL
from funtools.report.canvas import BLUE, GREY, INK, RED, panel, powers_of_ten, short, whole_numbers
from funtools.report.charts import Chart, Charts, shown, view
from funtools.report.heatmaps import Scale, heat_map
from funtools.report.names import Side, tissue_order, tissue_side
from funtools.report.numbers import best_first, best_rows, largest, shares
from funtools.report.rankings import MOST_ROWS, Ranking, draw_rankings
from funtools.report.results import Result, groups, unknown_result, words

_MOST_DENSITIES, _MOST_VARIANTS = 12, 40


def _class_names(result: Result, columns: list[str]) -> list[str]:
    """`8 enhancer` for the column `class8`, if the result has the labels."""
    if not result.has("classes", "class label"):
        return columns
    pairs = zip(*map(words, result.read("classes", "class label").values()), strict=True)
    names = {f"class{number}": f"{number} {label}" for number, label in pairs}
    return [names.get(column, column) for column in columns]


@view("funlda-model", "classes", "class label share")
def profiles(result: Result) -> Charts:
    table, names = (
        result.read("classes", "class label share", True),
        result.rest("classes", "class label share"),
    )
    if not names:
        return
    rows = zip(words(table["class"]), words(table["label"]), table["share"], strict=True)
    classes = Side([f"{number} {label} ({share:.1%})" for number, label, share in rows], "Class (share)")
    means = table["values"]
    yield Chart(
        "class-profiles",
        "Class profiles",
        "Each class's mean of each annotation, shaded against the highest class's. The score is the "
        "probability of the promoter and enhancer classes, which should be the darkest.",
        partial(
            heat_map,
            values=shares(means, np.fmax.reduce(abs(means), axis=0)),
            rows=classes,
            columns=Side(names),
            numbers=means,
            scale=Scale("Mean / highest mean", -1, 1, "RdBu_r")
            if (means < 0).any()
            else Scale("Mean / highest mean"),
        ),
    )


@view("funlda-model", "log_densities", "annotation value", wide=True)
def densities(result: Result) -> Charts:
    table = result.read("log_densities", "annotation value", rest=True)
    codes, names = groups(table["annotation"])
    classes = _class_names(result, result.rest("log_densities", "annotation value"))
    if result.has("annotations", "zero_cell discrete"):
        kinds = result.read("annotations", "zero_cell discrete")
    else:
        zero_first = table["value"][np.unique(codes, return_index=True)[1]] == 0
        kinds = {"zero_cell": zero_first, "discrete": np.bincount(codes) < 20}

    def draw(figure: Figure) -> None:
        height = float(np.clip(0.24 * len(classes), 1.2, 6))
        for number, name in enumerate(names[:_MOST_DENSITIES]):
            y, x = divmod(number, 3)
            axes = panel(figure, 2.2, height, 2.85 * x, (height + 0.6) * y, xlabel=short(name, 30))
            values, density = table["value"][codes == number], np.exp(table["values"][codes == number].T)
            if kinds["discrete"][number]:
                for row, masses in enumerate(density):
                    axes.vlines(values, row + 0.45, row + 0.45 - 0.9 * masses, color=BLUE, linewidth=4)
                axes.margins(x=0.15)
            else:
                if kinds["zero_cell"][number]:
                    for row, mass in enumerate(density[:, 0]):
                        place = axes.get_yaxis_transform()
                        axes.text(1.02, row, f"{mass:.0%}", size=6, va="center_baseline", transform=place)
                    axes.text(1.02, 1.02, "at 0", size=6, transform=axes.transAxes)
                    values, density = values[1:], density[:, 1:]
                if values[0] > 0 and values[-1] > 20 * values[0]:
                    values, density = np.log10(values), density * values
                    axes.set_xlim(values[0], values[-1])
                    powers_of_ten(axes.xaxis)
                for row, curve in enumerate(density):
                    colour = RED if classes[row].endswith(("promoter", "enhancer")) else BLUE
                    ridge = row + 0.45 - 0.9 * curve / (largest(curve) or 1)
                    step = -(-len(values) // 200)
                    axes.fill_between(values[::step], row + 0.45, ridge[::step], color=colour, linewidth=0.3)
            axes.set(ylim=(len(classes) - 0.5, -0.5), yticks=[])
            axes.spines["left"].set_visible(False)
            if not x:
                Side(classes, "Class").draw(axes, "left")

    yield Chart(
        "class-densities",
        "Class densities",
        "How each annotation is spread within each class, with every curve scaled to one height"
        f"{shown(_MOST_DENSITIES, len(names), 'annotations', 'first')}. A wide range is on a log scale, and "
        "any share of exact zeros is on the right.",
        draw,
    )


@view("funlda-model", "perplexity", "classes perplexity")
def perplexity(result: Result) -> Charts:
    table = result.read("perplexity", "classes perplexity")
    chosen = table["classes"] == len(result.rest("proportions", "tissue"))

    def draw(figure: Figure) -> None:
        axes = panel(figure, 3.2, 2.0, xlabel="Classes", ylabel="Held-out perplexity")
        axes.plot(table["classes"], table["perplexity"], "o-", color=BLUE)
        axes.plot(table["classes"][chosen], table["perplexity"][chosen], "o", ms=9, mfc="none", mec=INK)
        whole_numbers(axes.xaxis)

    caption = "Lower is a better fit to rows that training did not see."
    yield Chart(
        "perplexity", "Perplexity", caption + " The ring marks this model." * bool(chosen.any()), draw
    )


@view("funlda-model", "proportions", "tissue class1")
def proportions(result: Result) -> Charts:
    table = result.read("proportions", "tissue", rest=True)
    tissues, classes = words(table["tissue"]), _class_names(result, result.rest("proportions", "tissue"))
    order = tissue_order(tissues)
    percent = 100 * table["values"][order]
    active = [name.endswith(("promoter", "enhancer")) for name in classes]
    side, scale = (
        tissue_side(tissues, brief=True).take(order),
        Scale.up_to("Share of the tissue (%)", percent),
    )
    yield Chart(
        "tissue-proportions",
        "Tissue proportions",
        "The share of each class in each training tissue. A tissue unlike the rest may have tracks in "
        "another unit.",
        partial(heat_map, values=percent.T, rows=Side(classes, "Class"), columns=side, scale=scale),
    )
    if any(active) and len(tissues) > 1:
        total = percent[:, active].sum(axis=1)
        ranking = Ranking(side, total).take(best_first(total, MOST_ROWS))
        yield Chart(
            "functional-share",
            "Functional share by tissue",
            "The promoter and enhancer classes together, as a share of each tissue's training rows"
            f"{shown(MOST_ROWS, len(tissues), 'tissues', 'highest')}.",
            partial(draw_rankings, rankings=[ranking], label="Promoter or enhancer (%)"),
        )


def _histogram(counts: Array, label: str, things: str, figure: Figure) -> None:
    axes = panel(figure, 3.4, 1.9, xlabel=label, ylabel=things)
    heights = np.where(counts > 0, np.log10(counts.clip(min=1)), -0.3)
    axes.stairs(heights, np.linspace(0, 1, len(counts) + 1), baseline=-0.3, fill=True, color=BLUE)
    axes.axvline(FUNCTIONAL, color=GREY, linewidth=0.6)
    axes.set_ylim(-0.3, max(heights.max() + 0.1, 2))
    powers_of_ten(axes.yaxis)


def _histogram_chart(counts: Array, label: str, things: str) -> Chart:
    above = counts[len(counts) // 2 :].sum()
    caption = f"{above:,} of {counts.sum():,} reach {FUNCTIONAL}, the line. The counts are on a log scale."
    return Chart("distribution", "Spread of the scores", caption, partial(_histogram, counts, label, things))


def _tally(scores: Array) -> Array:
    return np.bincount((40 * scores[~np.isnan(scores)]).clip(0, 39).astype(int), minlength=40)


@view("table-scores", "scores", "score")
def table_scores(result: Result) -> Charts:
    counts = np.zeros(40, int)
    for block in result.blocks("scores", "score"):
        if (abs(block["score"] - 0.5) > 0.501).any():
            raise unknown_result(result.name, result.header("scores"))
        counts += _tally(block["score"])
    if counts.any():
        yield _histogram_chart(counts, "Score", "Rows")


def variant_names(table: Columns) -> list[str]:
    places = [f"{chrom}:{pos}" for chrom, pos in zip(words(table["chrom"]), words(table["pos"]), strict=True)]
    ids = words(table["id"]) if "id" in table else places
    return [place if name in ("NA", ".", "") else name for name, place in zip(ids, places, strict=True)]


def score_charts(result: Result, table: str, label: str) -> Charts:
    """Of `chrom pos id` and a column per tissue or trait. Only tallies and the best rows are kept."""
    names = result.rest(table, "chrom pos id")
    above, known, counts = np.zeros(len(names)), np.zeros(len(names)), np.zeros(40, int)
    best, rows, probabilities = [], 0, True
    for block in result.blocks(table, "chrom pos id", rest=True):
        values, highest = block["values"], np.fmax.reduce(block["values"], axis=1)
        probabilities &= not ((highest > 1).any() or (values < 0).any())
        above += np.count_nonzero(values > FUNCTIONAL, axis=0)
        known += np.count_nonzero(~np.isnan(values), axis=0)
        counts, rows = counts + _tally(highest), rows + len(values)
        block["merit"] = highest + 1e-6 * np.nansum(values, axis=1, dtype=float)
        top = best_first(block["merit"], 5 * _MOST_VARIANTS)
        best.append(select_rows(block, top))
    if not known.any():
        return
    kept = stack_rows(best)
    kept = select_rows(kept, best_first(kept["merit"], 5 * _MOST_VARIANTS))
    # A list may have a variant once for each of several traits.
    firsts = np.unique(groups(np.array(variant_names(kept), object))[0], return_index=True)[1]
    kept = select_rows(kept, firsts[:_MOST_VARIANTS])
    side, order = tissue_side(names, brief=True), best_rows(kept["values"].T, 2 * MOST_ROWS)
    order = order[tissue_order([names[column] for column in order])]
    yield Chart(
        "top-variants",
        "Highest variants",
        f"A row for each variant{shown(_MOST_VARIANTS, rows, 'variants', 'highest')}. One that is dark in "
        "few columns is specific to them.",
        partial(
            heat_map,
            values=kept["values"][:, order],
            rows=Side(variant_names(kept)),
            columns=side.take(order),
            scale=Scale(label)
            if probabilities and label == "Score"
            else Scale.up_to(label if probabilities else "Value", kept["values"]),
        ),
    )
    if probabilities:
        yield _histogram_chart(counts, label if len(names) == 1 else f"Highest {label.lower()}", "Variants")
    if probabilities and len(names) > 1 and above.any():
        percent = 100 * shares(above, known)
        ranking = Ranking(side, percent).take(best_first(percent, MOST_ROWS))
        yield Chart(
            "functional-share",
            "Functional variants by column",
            f"Of the variants that have a value, the share above {FUNCTIONAL}"
            f"{shown(MOST_ROWS, len(names), 'columns', 'highest')}.",
            partial(draw_rankings, rankings=[ranking], label=f"Variants above {FUNCTIONAL} (%)"),
        )


@view("variant-scores", "scores", "chrom pos id", wide=True)
def variant_scores(result: Result) -> Charts:
    if result.has("scores", "p"):
        raise unknown_result(result.name, result.header("scores"))
    return score_charts(result, "scores", "Probability" if result.has("scores", "probability") else "Score")
