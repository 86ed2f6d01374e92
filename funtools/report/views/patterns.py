"""Cell-type-specificity patterns, and the traits that are enriched in them."""

from collections import Counter
from functools import partial
from itertools import pairwise

import numpy as np
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from funtools.arrays import Array, select_rows
from funtools.report.canvas import BLUE, INK, RED, guide, key, panel, short, whole_numbers
from funtools.report.charts import Chart, Charts, shown, view
from funtools.report.heatmaps import Scale, cell_size, heat_map
from funtools.report.names import Side, natural_order, state_side, tissue_order, tissue_side
from funtools.report.numbers import Pivot, best_first, best_rows, largest, significant, strengths
from funtools.report.rankings import MOST_ROWS, Ranking, bars, draw_rankings
from funtools.report.results import Result, groups, words

# Each is darker than the last, so that the groups stay apart in grey too.
_GROUP_COLOURS = ("#ffffff", "#f0e442", "#56b4e9", "#d55e00", "#003a6b", "#000000")
_MOST_TRAITS = 60


@view("csp csp-predictor", "patterns", "pattern share", wide=True)
def patterns(result: Result) -> Charts:
    table, names = result.read("patterns", "pattern share", True), result.rest("patterns", "pattern share")
    order, clusters = tissue_order(names), []
    if result.has("clusters", "epigenome cluster"):
        known = dict(zip(*map(words, result.read("clusters", "epigenome cluster").values()), strict=True))
        order = order[natural_order([known.get(names[column], "NA") for column in order])]
        clusters = [known.get(names[column], "NA") for column in order]
    matrix, side = (
        np.nan_to_num(table["values"][:, order], nan=1).astype(int),
        tissue_side(names, brief=True).take(order),
    )
    yield Chart(
        "patterns",
        "Patterns",
        "Each row splits the epigenomes into groups whose chromatin states go together, and its bar is its "
        "share of the positions."
        + " Lines part the clusters, which most patterns keep together."
        * bool(clusters),
        partial(_draw_patterns, matrix, words(table["pattern"]), side, 100 * table["share"], clusters),
    )


def _draw_patterns(
    matrix: Array, numbers: list[str], side: Side, percent: Array, clusters: list[str], figure: Figure
) -> None:
    rows, columns = matrix.shape
    width, height = columns * min(cell_size(columns), 0.2), rows * min(cell_size(rows, 5), 0.2)
    axes = panel(figure, width, height)
    matrix = matrix.clip(1, len(_GROUP_COLOURS))
    axes.imshow(to_rgba_array(_GROUP_COLOURS)[matrix - 1], aspect="auto", interpolation="none")
    axes.spines[:].set(visible=True, linewidth=0.4)
    Side(numbers, "Pattern").draw(axes, "left")
    side.draw(axes, "bottom")
    edges = [place for place in range(len(clusters)) if not place or clusters[place] != clusters[place - 1]]
    axes.vlines(np.array(edges[1:]) - 0.5, -0.5, rows - 0.5, color=INK, linewidth=0.7)
    for start, stop in pairwise([*edges, columns]) if clusters else ():
        name = short(clusters[start], max(3, int((stop - start) * width / columns / 0.065)))
        axes.annotate(
            name, ((start + stop - 1) / 2, -0.5), (0, 3), textcoords="offset points", ha="center", size=7
        )
    axes.set_title("Cluster" if clusters else "", pad=14, size=8, loc="center")
    beside = panel(figure, 1.1, height, width + 0.08, xlabel="Share (%)")
    bars(beside, percent)
    for row in range(rows) if rows <= MOST_ROWS else ():
        size = min(6.5, 65 * height / rows)
        beside.text(percent[row], row, f"\xa0{percent[row]:.1f}", size=size, va="center_baseline")
    beside.set(ylim=(rows - 0.5, -0.5), xlim=(0, 1.35 * largest(percent, 1)), yticks=[])
    names = ["Group 1 (largest)", "Group 2", "Group 3", "Group 4", "Group 5", "Group 6 and on"]
    key(beside, dict(zip(names[: matrix.max()], _GROUP_COLOURS, strict=False)), groups=side.key)


@view("csp", "states", "state share")
def state_shares(result: Result) -> Charts:
    table = result.read("states", "state share")
    ranking = Ranking(state_side(words(table["state"]), ""), 100 * table["share"])
    yield Chart(
        "state-shares",
        "Shares of the states",
        "How common each state is, over all positions"
        f"{shown(MOST_ROWS, len(table['share']), 'states', 'commonest')}.",
        partial(
            draw_rankings,
            rankings=[ranking.take(best_rows(table["share"][:, None], MOST_ROWS))],
            label="Share (%)",
        ),
    )


@view("csp", "rounds", "round temperature patterns objective")
def annealing(result: Result) -> Charts:
    table = result.read("rounds", "round temperature patterns objective positions")

    def draw(figure: Figure) -> None:
        objective = table["objective"] / table.get("positions", 1)
        label = "Objective per position" if "positions" in table else "Objective"
        for left, values, name in ((0, objective, label), (3.7, table["patterns"], "Patterns in use")):
            axes = panel(figure, 2.9, 1.8, left, xlabel="Round", ylabel=name)
            axes.plot(table["round"], values, color=BLUE)
            guide(axes, x=largest(table["round"][table["temperature"] > 0]))
            whole_numbers(axes.xaxis)
        whole_numbers(axes.yaxis)
        axes.set_ylim(0, 1.08 * largest(table["patterns"], 1))

    caption = "Annealing ends at the dashed line. After it, the objective should level off."
    yield Chart("convergence", "Convergence", caption, draw)


@view("csp-enrichment", "enrichment", "trait pattern observed expected p fdr")
def enrichment(result: Result) -> Charts:
    table = result.read("enrichment", "trait pattern observed expected p fdr")
    pivot, (values, label) = Pivot(table, "trait", "pattern"), strengths(table["p"])
    signed = pivot.of(values * np.sign(table["observed"] - table["expected"]))
    rows = best_rows(signed, _MOST_TRAITS)
    rows = rows[np.argsort(np.nan_to_num(signed[rows]).argmax(axis=1), kind="stable")]
    yield Chart(
        "trait-patterns",
        "Traits and patterns",
        "Red where a trait's loci fall in a pattern more often than matched null variants do, and blue where "
        f"less often{shown(len(rows), len(signed), 'traits', 'most enriched')}.",
        partial(
            heat_map,
            values=signed[rows],
            rows=Side(pivot.rows).take(rows),
            columns=Side(pivot.columns, "Pattern"),
            scale=Scale.around_zero(f"Signed {label}", signed[rows]),
            dots=significant(pivot["fdr"])[rows],
        ),
    )


@view("csp-enrichment", "states", "trait state cluster z_all")
def state_scores(result: Result) -> Charts:
    table = result.read("states", "trait state cluster z_all")
    codes, traits = groups(table["trait"])
    highest = np.full(len(traits), -np.inf)
    np.fmax.at(highest, codes, table["z_all"])
    for code in best_first(highest, 2):
        own = select_rows(table, codes == code)
        pivot = Pivot(own, "state", "cluster", "state cluster")
        yield Chart(
            "trait-states",
            f"States by cluster: {short(traits[code], 80)}",
            "Red where a state is commoner at the trait's variants than at null variants, in that cluster of "
            f"epigenomes{shown(2, len(traits), 'traits are shown', 'strongest')}.",
            partial(
                heat_map,
                values=pivot["z_all"],
                rows=state_side(pivot.rows),
                columns=Side(pivot.columns, "Cluster"),
                scale=Scale.around_zero("Excess of the mean z", own["z_all"]),
                title=traits[code],
            ),
        )


@view("csp-enrichment", "traits", "trait clusters variants enriched")
def loci(result: Result) -> Charts:
    table = result.read("traits", "trait clusters")
    ranking = Ranking(Side(words(table["trait"])), table["clusters"]).take(best_first(table["clusters"], 30))
    yield Chart(
        "loci",
        "Loci by trait",
        "Each LD cluster counts once, so a trait with few has little power"
        f"{shown(30, len(table['trait']), 'traits', 'largest')}.",
        partial(draw_rankings, rankings=[ranking], label="LD clusters"),
    )


@view("csp-variants", "variants", "chrom pos pattern")
def variant_patterns(result: Result) -> Charts:
    counts: Counter[str] = Counter()
    for block in result.blocks("variants", "pattern"):
        codes, names = groups(block["pattern"])
        counts.update(dict(zip(names, np.bincount(codes).tolist(), strict=True)))
    names, values = list(counts), np.array(list(counts.values()))
    order = natural_order(names)

    def draw(figure: Figure) -> None:
        axes = panel(figure, float(np.clip(0.17 * len(names), 1.5, 10)), 1.9, ylabel="Variants")
        bars(axes, values[order], [RED if names[row] == "NA" else BLUE for row in order], upright=True)
        axes.set_xlim(-0.6, len(names) - 0.4)
        whole_numbers(axes.yaxis)
        Side(names, "Pattern").take(order).draw(axes, "bottom")

    caption = "The variants whose position has each pattern. NA counts those without chromatin states."
    yield Chart("variant-patterns", "Variants by pattern", caption, draw)
