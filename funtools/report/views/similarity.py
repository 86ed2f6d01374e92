"""How alike tissues are, and how alike traits are."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from funtools.arrays import Array, Floats
from funtools.enrich.jaccard import cluster_order, scaling_coordinates
from funtools.report.canvas import BLUE, INK, MARKERS, key, label_points, panel
from funtools.report.charts import Chart, Charts, view
from funtools.report.heatmaps import Scale, heat_map
from funtools.report.names import Side, epigenome_of, tissue_side
from funtools.report.numbers import largest, significant
from funtools.report.results import Result, groups, unknown_result, words


def _square(result: Result, table: str, first: str) -> tuple[list[str], Floats]:
    """A matrix whose rows may have been sorted since it was written."""
    found, columns = result.read(table, first, rest=True), result.rest(table, first)
    names = words(found[first])
    if len(names) != len(columns):
        raise unknown_result(result.name, [first, *columns])
    if sorted(names) == sorted(columns):
        return columns, found["values"][[names.index(name) for name in columns]]
    return names, found["values"]


@view("jaccard", "jaccard", "tissue", wide=True)
def jaccard(result: Result) -> Charts:
    names, index = _square(result, "jaccard", "tissue")
    if largest(abs(index - index.T)) > 1e-3 or largest(abs(index)) > 1.001:
        raise unknown_result(result.name, result.header("jaccard"))
    stored = words(result.read("layout", "tissue")["tissue"]) if result.has("layout", "tissue") else []
    order = (
        np.array([names.index(name) for name in stored])
        if sorted(stored) == sorted(names)
        else cluster_order(index)
    )
    side, others = tissue_side(names).take(order), index[~np.eye(len(names), dtype=bool)]
    low, high = -largest(-others, -1), largest(others)
    scale = Scale("Jaccard index", low if low < high else 0, high if low < high else 1, "viridis")
    yield Chart(
        "jaccard",
        "Jaccard index, clustered",
        "The share of two tissues' functional regions that both have. Alike tissues are put side by side, "
        "so bright blocks are families of tissues.",
        partial(
            heat_map,
            values=index[np.ix_(order, order)],
            rows=side,
            columns=tissue_side(names, brief=True).take(order),
            scale=scale,
        ),
    )
    if len(names) > 2 and not stored:
        yield _map_chart(names, *scaling_coordinates(index))


@view("jaccard", "layout", "tissue mds1 mds2")
def layout(result: Result) -> Charts:
    table = result.read("layout", "tissue mds1 mds2")
    yield _map_chart(words(table["tissue"]), table["mds1"], table["mds2"])


def _map_chart(names: list[str], x: Array, y: Array) -> Chart:
    def draw(figure: Figure) -> None:
        size = 3.4 if len(names) <= 30 else 6
        axes = panel(figure, size, size, xlabel="First axis", ylabel="Second axis")
        found = np.array([each.group if each else "" for each in map(epigenome_of, names)])
        entries: dict[str, Line2D] = {}
        for number, (group, colour) in enumerate((dict(tissue_side(names).key) | {"": BLUE}).items()):
            style = {"marker": MARKERS[number % len(MARKERS)], "mfc": colour, "mec": INK, "mew": 0.3, "ms": 5}
            (entries[group],) = axes.plot(x[found == group], y[found == group], ls="", **style)  # type: ignore[arg-type]
        half = 0.58 * max(largest(z, -np.inf) + largest(-z, -np.inf) for z in (x, y))
        for limit, z in ((axes.set_xlim, x), (axes.set_ylim, y)) if half > 0 else ():
            middle = (largest(z, -np.inf) - largest(-z, -np.inf)) / 2
            limit(middle - half, middle + half)
        del entries[""]
        key(axes, {}, groups=entries)
        label_points(axes, x, y, names, 6)

    caption = (
        "Tissues that share more of their functional regions lie closer (classical scaling of 1 - Jaccard). "
        "Points are named where there is room."
    )
    return Chart("mds", "Map of the tissues (MDS)", caption, draw)


def _correlation_chart(names: list[str], r: Floats, dots: Array | None) -> Chart:
    order = cluster_order(np.nan_to_num(r))
    side, cells = Side(names).take(order), np.ix_(order, order)
    scale, dots = Scale("Correlation", -1, 1, "RdBu_r"), None if dots is None else dots[cells]
    return Chart(
        "trait-correlations",
        "Trait correlations",
        "The correlation of two traits' z scores across tissues: high where the same tissues carry their "
        "heritability. Alike traits are put side by side.",
        partial(heat_map, values=r[cells], rows=side, columns=side, scale=scale, dots=dots),
    )


@view("trait-correlations", "results", "trait1 trait2 r")
def trait_pairs(result: Result) -> Charts:
    table = result.read("results", "trait1 trait2 r fdr")
    codes, names = groups(np.concatenate([table["trait1"], table["trait2"]]))
    pairs = codes.reshape(2, -1)
    r, dots = np.where(np.eye(len(names)), 1.0, np.nan), np.zeros((len(names),) * 2, bool)
    for first, second in (pairs, pairs[::-1]):
        r[first, second] = table["r"]
        dots[first, second] = "fdr" in table and significant(table["fdr"])
    yield _correlation_chart(names, r, dots)


@view("trait-correlations", "results", "trait", wide=True)
def trait_matrix(result: Result) -> Charts:
    yield _correlation_chart(*_square(result, "results", "trait"), None)
