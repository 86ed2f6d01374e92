"""States against genotypes, expression and disease."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from funtools.arrays import Array, Columns, select_rows, stack_rows
from funtools.report.canvas import (
    BLUE,
    guide,
    key,
    line_style,
    panel,
    panels,
    point_style,
    short,
    whole_numbers,
)
from funtools.report.charts import Chart, Charts, shown, view
from funtools.report.heatmaps import Scale, heat_map
from funtools.report.manhattan import draw_manhattan, draw_quantiles, read_scan
from funtools.report.names import Side
from funtools.report.numbers import Pivot, best_first, largest, significant, strengths
from funtools.report.rankings import Ranking, bars, draw_rankings
from funtools.report.results import Result, groups, words
from funtools.report.views.hmm import draw_strip

_MOST_FEATURES, _STEPS_TO_A_SIDE = 30, 50


@view("gqtl gqtl-replication", "hits", "chrom pos state mark p")
def gqtls(result: Result) -> Charts:
    blocks = result.blocks("hits", "chrom pos id p singleton")
    scan = read_scan(block | {"flag": block.get("singleton", 0 * block["pos"])} for block in blocks)
    threshold = (
        result.read("summary", "threshold")["threshold"][0] if result.has("summary", "threshold") else np.nan
    )
    if scan.placed:
        yield Chart(
            "manhattan",
            "Manhattan plot",
            f"The {scan.placed:,} reported tests of a variant against a state and mark, by position. "
            "Doubt any crosses: their states rest on one individual.",
            partial(draw_manhattan, scan=scan, threshold=threshold, flagged="Singleton state"),
        )
    if result.kind == "gqtl-replication" and scan.tests:
        caption = "Points above the line are stronger than chance gives, as they are if the gQTLs replicate."
        yield Chart("quantiles", "Quantile plot", caption, partial(draw_quantiles, scan=scan))


@view("gqtl", "states", "state gqtls permuted")
def gqtls_by_state(result: Result) -> Charts:
    table = result.read("states", "state gqtls permuted")
    side = Side(words(table["state"]), "State")

    def draw(figure: Figure) -> None:
        axes = panel(figure, float(np.clip(0.17 * len(side.names), 1.5, 9)), 1.9, ylabel="gQTLs")
        bars(axes, table["gqtls"], upright=True)
        (permuted,) = axes.plot(table["permuted"], ms=3, clip_on=False, **point_style(1))
        axes.set(xlim=(-0.6, len(side.names) - 0.4), ylim=(0, max(1, axes.get_ylim()[1])))
        whole_numbers(axes.yaxis)
        side.draw(axes, "bottom")
        key(axes, {"Found": BLUE, "Permuted": permuted})

    caption = (
        "Trust a state's gQTLs only as far as its bar rises above the number found with the "
        "individuals shuffled."
    )
    yield Chart("states", "gQTLs by state", caption, draw)


def _test_names(table: Columns, *columns: str) -> list[str]:
    parts = [Side(words(table[name]), longest=28).labels for name in columns]
    return [
        ", ".join(f"state {x}" if name == "state" else x for name, x in zip(columns, row, strict=True))
        for row in zip(*parts, strict=True)
    ]


@view("association", "associations", "feature state mark p fdr")
def associations(result: Result) -> Charts:
    best, tests = [], 0
    found: dict[tuple[str, str], int] = {}
    for block in result.blocks("associations", "feature state mark p fdr"):
        rows, passed = best_first(-block["p"], _MOST_FEATURES), significant(block["fdr"])
        best.append(select_rows(block, rows))
        (states, state_names), (marks, mark_names) = groups(block["state"]), groups(block["mark"])
        counts = np.bincount(states * len(mark_names) + marks, passed, len(state_names) * len(mark_names))
        for pair, count in zip(((x, y) for x in state_names for y in mark_names), counts, strict=True):
            found[pair] = found.get(pair, 0) + count
        tests += len(passed)
    table = stack_rows(best)
    table = select_rows(table, best_first(-table["p"], _MOST_FEATURES))
    values, label = strengths(table["p"])
    side = Side(_test_names(table, "feature", "state", "mark"), longest=70)
    yield Chart(
        "associations",
        "Strongest associations",
        "Features whose level goes with a state's emissions across individuals"
        f"{shown(len(values), tests, 'tests')}.",
        partial(
            draw_rankings,
            rankings=[Ranking(side, values, filled=significant(table["fdr"]))],
            label=label,
            null=0,
        ),
    )
    if any(found.values()):
        pairs = np.array(list(found), object)
        pivot = Pivot({"state": pairs[:, 0], "mark": pairs[:, 1]}, "mark", "state")
        features = np.nan_to_num(pivot.of(np.array(list(found.values())))).astype(int)
        marks_side, states_side = Side(pivot.rows), Side(pivot.columns, "State")
        yield Chart(
            "features-by-state",
            "Associated features by state",
            "How many features pass an FDR of 0.05 with each state and mark.",
            partial(
                heat_map,
                values=features,
                rows=marks_side,
                columns=states_side,
                scale=Scale.up_to("Features", features),
            ),
        )


@view("association", "distance", "distance mark r")
def distance(result: Result) -> Charts:
    table = result.read("distance", "distance mark r genes")
    codes, marks = groups(table["mark"])
    distances = np.nan_to_num(table["distance"], posinf=0, neginf=0)
    step = max(largest(abs(distances)) / _STEPS_TO_A_SIDE, 1)
    steps = np.rint(distances / step).astype(int) + _STEPS_TO_A_SIDE
    weights = np.where(np.isnan(table["r"]), 0, np.nan_to_num(table.get("genes", np.ones(len(steps)))))

    def means(values: Array, rows: Array) -> Array:
        totals = np.bincount(steps[rows], weights[rows])
        return (np.bincount(steps[rows], (weights * np.nan_to_num(values))[rows]) / totals)[totals > 0]

    def draw(figure: Figure) -> None:
        axes = panel(figure, 4.2, 2.2, xlabel="Distance from the TSS (kb)", ylabel="Mean correlation")
        entries = {}
        for code, mark in enumerate(marks[:14]):
            x, y = (means(values, codes == code) for values in (distances / 1000, table["r"]))
            (entries[mark],) = axes.plot(x, y, **line_style(code))
        guide(axes, 0, 0)
        key(axes, entries)

    caption = (
        "How a gene's expression goes with the emissions of the state at each distance from its start, "
        f"averaged over steps of {step / 1000:.3g} kb. Upstream is on the left."
    )
    yield Chart("distance", "Expression and nearby states", caption, draw)


@view("association", "regulators", "feature motif state p same_state motif_fdr")
def regulators(result: Result) -> Charts:
    table = result.read("regulators", "feature motif state p same_state")
    table = select_rows(table, best_first(-table["p"], _MOST_FEATURES))
    values, label = strengths(table["p"])
    side = Side(_test_names(table, "feature", "motif", "state"), longest=70)
    ranking = Ranking(side, values, filled=table["same_state"] == 1)
    yield Chart(
        "regulators",
        "Candidate regulators",
        "Factors whose motif is enriched in a state, by the evidence that their expression goes with a "
        "state. The best candidates have the same state in both.",
        partial(draw_rankings, rankings=[ranking], label=label, null=0, filled="Same state"),
    )


def _pair_chart(
    name: str, title: str, caption: str, table: Columns, by: str, series: dict[str, str], label: str
) -> Chart:
    """Two columns side by side, for each row."""
    names = [f"{row}: {what}" for row in words(table[by]) for what in series.values()]
    values = np.column_stack([table[column] for column in series]).ravel()
    return Chart(
        name, title, caption, partial(draw_rankings, rankings=[Ranking(Side(names), values)], label=label)
    )


@view("association", "coherence", "mark shared_r other_r")
def coherence(result: Result) -> Charts:
    table, series = (
        result.read("coherence", "mark shared_r other_r"),
        {"shared_r": "one module", "other_r": "others"},
    )
    caption = "How alike the emissions of two states are, if both are tied to one module and if not."
    yield _pair_chart(
        "coherence", "Coherence of modules", caption, table, "mark", series, "Median correlation"
    )


@view("association", "eqtls", "set eqtls random_eqtls")
def eqtls(result: Result) -> Charts:
    table, series = (
        result.read("eqtls", "set eqtls random_eqtls"),
        {"eqtls": "gQTLs", "random_eqtls": "random"},
    )
    caption = "How many gQTLs are eQTLs, against random variants of the same frequencies."
    yield _pair_chart("eqtls", "gQTLs as eQTLs", caption, table, "set", series, "eQTLs")


@view("association", "overlap", "associated associated_other both same_state")
def overlap(result: Result) -> Charts:
    table = result.read("overlap", "associated associated_other both same_state")
    side = Side(["In this result", "In the other", "In both", "In both, with one state"])
    ranking = Ranking(side, np.array([column[0] for column in table.values()]))
    caption = "The features that go with a state in each of the two results."
    yield Chart(
        "overlap",
        "Overlap with another result",
        caption,
        partial(draw_rankings, rankings=[ranking], label="Features"),
    )


@view("status-association", "emissions", "state mark case emission")
def cases_and_controls(result: Result) -> Charts:
    table = result.read("emissions", "state mark case emission")
    codes, names = groups(np.array(_test_names(table, "state", "mark"), object))

    def draw(figure: Figure) -> None:
        for code, axes in enumerate(panels(figure, min(len(names), 6), 6, 1.15, 1.9, 0.5)):
            for case in (0, 1):
                draw_strip(axes, case, table["emission"][(codes == code) & (table["case"] == case)], case)
            title = short(names[code], 30).replace(", ", "\n", 1)
            axes.set(xlim=(-0.6, 1.6), title="S" + title[1:], ylabel="" if code else "Emission probability")
            Side(["Controls", "Cases"]).draw(axes, "bottom")

    caption = (
        "Each individual's emission in the states and marks that differ most, with a line at each median."
    )
    yield Chart("cases-controls", "Cases against controls", caption, draw)


@view("status-association", "associations", "state mark p p_adjusted auroc")
def status(result: Result) -> Charts:
    table = result.read("associations", "state mark p p_adjusted auroc")
    best = select_rows(table, best_first(-table["p"], _MOST_FEATURES))
    side = Side(_test_names(best, "state", "mark"))
    ranking = Ranking(side, best["auroc"], filled=significant(best["p_adjusted"]))
    label = "Chance that a case's emission exceeds a control's"
    yield Chart(
        "status",
        "States that differ",
        f"States and marks from the smallest p down{shown(len(side.names), len(table['p']), 'tests')}. Those "
        "on the right are higher in cases.",
        partial(draw_rankings, rankings=[ranking], label=label, null=0.5, filled="Adjusted p < 0.05"),
    )
