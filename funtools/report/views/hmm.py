"""A hidden Markov model: its tracks, its parameters, its training, and its likeness to others."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from funtools.arrays import Array, Columns
from funtools.enrich.jaccard import cluster_order
from funtools.hmm.model import tracks_named
from funtools.io.dialect import header_key
from funtools.marks import standard_mark
from funtools.report.canvas import (
    INK,
    key,
    line_style,
    panel,
    panels,
    point_style,
    powers_of_ten,
    short,
    whole_numbers,
)
from funtools.report.charts import Chart, Charts, shown, view
from funtools.report.heatmaps import Scale, cell_size, colour_bar, heat_map, paint
from funtools.report.lanes import evenly
from funtools.report.names import Side
from funtools.report.numbers import largest
from funtools.report.rankings import MOST_ROWS, Ranking, draw_rankings
from funtools.report.results import Result, groups, unknown_result, words

_MOST_NAMED, _MOST_CLUSTERED = 100, 500
_CHROMHMM_EMISSIONS = header_key("State (Emission order)")
_CHROMHMM_TRANSITIONS = header_key("State (from\\to) (Emission order)")


def _probabilities(result: Result, table: str, first: str = "state") -> tuple[Side, list[str], Array]:
    found, names = result.read(table, "", rest=True, texts=first), result.rest(table, first)
    if names == ["probability"] or largest(found["values"]) > 1.001 or (found["values"] < 0).any():
        raise unknown_result(result.name, result.header(table))
    return Side(words(found[first]), "State"), names, found["values"]


def _emission_chart(result: Result, first: str) -> Chart:
    states, names, values = _probabilities(result, "emissions", first)
    samples, marks = zip(*((track.sample, track.mark) for track in tracks_named(names)), strict=True)
    if result.has("tracks", "sample mark"):
        samples, marks = (tuple(words(column)) for column in result.read("tracks", "sample mark").values())
    scale, caption = (
        Scale("Emission probability"),
        "The probability that each track has a call, in each state.",
    )
    if len(set(samples)) < 2:
        draw = partial(heat_map, values=values, rows=states, columns=Side(names), scale=scale)
        return Chart("emissions", "Emissions", caption, draw)
    people, everyone = groups(np.array(samples, object))
    kinds, kind_names = groups(np.array(marks, object))
    ranks = np.arange(len(everyone))
    if len(everyone) <= _MOST_CLUSTERED:
        profiles = np.zeros((len(everyone), len(kind_names), len(values)))
        profiles[people, kinds] = np.nan_to_num(values.T)
        flat = profiles.reshape(len(everyone), -1)
        squares = (flat**2).sum(axis=1)
        distances = np.sqrt((squares[:, None] + squares - 2 * flat @ flat.T).clip(min=0))
        ranks = np.argsort(cluster_order(1 - distances / largest(distances, 1)))
    order = np.lexsort([ranks[people], kinds])
    blocks = {name: order[kinds[order] == kind] for kind, name in enumerate(kind_names)}
    caption += (
        " Individuals are in one order under every mark, with alike ones side by side, so a row that varies "
        "within a mark is a pattern across individuals."
    )
    return Chart(
        "emissions",
        "Emissions by mark",
        caption,
        partial(_draw_emissions, values, states, Side(samples), blocks, scale),
    )


def _draw_emissions(
    values: Array, states: Side, samples: Side, blocks: Mapping[str, Array], scale: Scale, figure: Figure
) -> None:
    rows, tracks = values.shape
    named = tracks <= _MOST_NAMED
    cell, height = min(cell_size(tracks), 0.2) if named else 8 / tracks, rows * min(cell_size(rows, 5), 0.22)
    left = 0.0
    for mark, columns in blocks.items():
        width = cell * len(columns)
        axes = panel(figure, width, height, left)
        image = paint(axes, values[:, columns], scale)
        name = short(standard_mark(mark), 20)
        axes.set_title(name, loc="center", rotation=90 * (width < 0.075 * len(name)))
        axes.set(xticks=[], yticks=[])
        if named:
            samples.take(columns).draw(axes, "bottom")
        elif width > 1:
            axes.set_xlabel(f"{len(columns):,} individuals")
        if not left:
            states.draw(axes, "left")
        left += width + 0.08
    colour_bar(figure, axes, image, scale, values)


@view("hmm", "emissions", "state", wide=True)
@view("hmm", "emissions", _CHROMHMM_EMISSIONS, wide=True)
def emissions(result: Result) -> Charts:
    yield _emission_chart(result, "state" if result.has("emissions", "state") else _CHROMHMM_EMISSIONS)


def _matrix_chart(
    result: Result, table: str, title: str, caption: str, sides: Sequence[str], first: str = "state"
) -> Chart:
    states, names, values = _probabilities(result, table, first)
    rows, columns = Side(states.names, sides[0]), Side(names, sides[1])
    return Chart(
        table,
        title,
        caption,
        partial(heat_map, values=values, rows=rows, columns=columns, scale=Scale("Probability")),
    )


@view("hmm", "transitions", "state 1")
@view("hmm", "transitions", f"{_CHROMHMM_TRANSITIONS} 1")
def transitions(result: Result) -> Charts:
    first = "state" if result.has("transitions", "state") else _CHROMHMM_TRANSITIONS
    if result.has("emissions", "state") or first != "state":
        caption = (
            "The probability of each next bin's state. A dark diagonal cell is a state with long segments."
        )
        yield _matrix_chart(result, "transitions", "Transitions", caption, ["From state", "To state"], first)
    else:
        caption = (
            "Each row is spread over the columns: the next bin's state, or that which a subset of "
            "tracks gives."
        )
        yield _matrix_chart(
            result, "transitions", "Transitions or confusion", caption, ["From state", "To state"]
        )


@view("hmm", "rounds", "states round log_likelihood")
def convergence(result: Result) -> Charts:
    table = result.read("rounds", "states round log_likelihood")
    codes, counts = groups(table["states"])
    picked = sorted({*evenly(range(len(counts)), 5), 0, len(counts) - 1})

    def draw(figure: Figure) -> None:
        fit = panel(figure, 2.8, 2.1, xlabel="Pass over the data", ylabel="Log-likelihood")
        gain = panel(figure, 2.8, 2.1, 3.6, xlabel="Pass over the data", ylabel="Gain in log-likelihood")
        entries = {}
        for number, code in enumerate(picked):
            x, y = (table[name][codes == code] for name in ("round", "log_likelihood"))
            (entries[counts[code]],) = fit.plot(x, y, marker="." * (len(x) == 1), **line_style(number))
            gains = np.diff(np.fmax.accumulate(y))
            gain.plot(x[1:][gains > 0], np.log10(gains[gains > 0]), **line_style(number))
        for axis in (fit.xaxis, gain.xaxis, *[fit.yaxis] * bool(np.ptp(fit.get_ylim()) > 5)):
            whole_numbers(axis)
        powers_of_ten(gain.yaxis)
        key(gain, entries, "States")

    caption = (
        f"The fit at each pass, and what it gained over the best before it"
        f"{shown(len(picked), len(counts), 'models', 'most spread')}. Gains that have fallen far mean "
        "that training has converged."
    )
    yield Chart("convergence", "Convergence", caption, draw)


def _selection_chart(table: Columns, chosen: Array, caption: str) -> Chart:
    plots = {
        "gQTLs": {
            "gqtls": "All",
            "nonsingleton_gqtls": "Not singleton",
            "permuted": "All, permuted",
            "nonsingleton_permuted": "Not singleton, permuted",
        },
        "Median Spearman correlation": {
            name: name.removeprefix("spearman_").replace("_", ", ")
            for name in table
            if name.startswith("spearman_")
        },
        "BIC (lower is better)": {"bic": ""},
        "Held-out log-likelihood": {"held_out_log_likelihood": ""},
        "Log-likelihood": {"log_likelihood": ""},
    }
    known = {name for name, values in table.items() if np.isfinite(values).any()}
    plots = {
        label: own for label, series in plots.items() if (own := {x: series[x] for x in series if x in known})
    }
    order = np.argsort(table["states"])

    def draw(figure: Figure) -> None:
        keyed = any(any(series.values()) for series in plots.values())
        grid = panels(figure, len(plots), 2 if keyed else 3, 2.4, 1.7, 2.5 if keyed else 1.0)
        for axes, (label, series) in zip(grid, plots.items(), strict=True):
            entries = {}
            for number, (column, name) in enumerate([*series.items()][:7]):
                style = point_style(number) | line_style(number)
                (entries[name],) = axes.plot(table["states"][order], table[column][order], **style)
            axes.plot(
                table["states"][chosen], table[next(iter(series))][chosen], "o", ms=9, mfc="none", mec=INK
            )
            axes.set(xlabel="States", ylabel=label)
            whole_numbers(axes.xaxis)
            if label == "gQTLs":
                top = max(axes.get_ylim()[1], 1.2)
                axes.set_ylim(-0.05 * top, top)
            if label == "gQTLs" or np.ptp(axes.get_ylim()) > 5:
                whole_numbers(axes.yaxis)
            key(axes, {name: line for name, line in entries.items() if name})

    return Chart("selection", "Model selection", caption, draw)


@view("hmm", "models", "states log_likelihood bic")
def models(result: Result) -> Charts:
    table = result.read("models", "states log_likelihood bic held_out_log_likelihood")
    if len(table["states"]) > 1:
        caption = (
            "The fit at each number of states. The ring marks the lowest BIC, whose model later commands use."
        )
        yield _selection_chart(table, table["bic"] == -largest(-table["bic"], -np.inf), caption)


@view("hmm-selection", "models", "states chosen log_likelihood bic")
def selection(result: Result) -> Charts:
    names = result.rest("models", "")
    found = result.read("models", "", rest=True, texts="model")
    table = dict(zip([name for name in names if name != "model"], found["values"].T, strict=True))
    caption = (
        "Each measure at each number of states; the ring marks the chosen model. gQTLs mean little where "
        "permuted individuals give as many."
    )
    yield _selection_chart(table, table["chosen"] == 1, caption)


@view("hmm-comparison", "matches", "state match spearman")
def matches(result: Result) -> Charts:
    table = result.read("matches", "state match spearman states")
    codes, counts = groups(table.get("states", np.zeros(len(table["match"]))))

    def draw(figure: Figure) -> None:
        if len(counts) > 1:
            _draw_strips(Side(counts, "States"), codes, table["spearman"], "Spearman correlation", figure)
            return
        pairs = zip(words(table["state"]), words(table["match"]), strict=True)
        ranking = Ranking(Side([f"{ours} → {theirs}" for ours, theirs in pairs]), table["spearman"])
        draw_rankings(figure, [ranking.take(np.arange(len(codes))[:MOST_ROWS])], "Spearman correlation", 0)

    caption = (
        "The correlation of each state's emissions with those of its match in the other model. Near 1, both "
        "models found that state."
    )
    yield Chart("matches", "Matched states", caption, draw)


def draw_strip(axes: Axes, place: float, values: Array, number: int = 0) -> None:
    """Points spread around `place`, with a line at their median."""
    values = values[np.isfinite(values)]
    spread = (np.arange(len(values)) * 0.618034 + 0.5) % 1 - 0.5
    axes.plot(place + 0.55 * spread, values, ms=3, mew=0, alpha=0.75, **point_style(number))
    if len(values):
        axes.hlines(np.median(values), place - 0.36, place + 0.36, color=INK, linewidth=1.2, zorder=3)


def _draw_strips(side: Side, codes: Array, values: Array, label: str, figure: Figure) -> None:
    axes = panel(figure, float(np.clip(0.7 * len(side.names), 1.5, 9)), 2.2, ylabel=label)
    for code in range(len(side.names)):
        draw_strip(axes, code, values[codes == code])
    axes.set_xlim(-0.6, len(side.names) - 0.4)
    side.draw(axes, "bottom")


@view("hmm-subset", "confusion", "state", as_text=False)
def confusion(result: Result) -> Charts:
    caption = (
        "Where each state's bins go when only the subset of tracks is used. The diagonal is what is "
        "recovered."
    )
    sides = ["State from all tracks", "State from the subset"]
    yield _matrix_chart(result, "confusion", "Confusion", caption, sides)


@view("hmm-subset", "states", "state recovered")
def recovered(result: Result) -> Charts:
    table = result.read("states", "state recovered")
    ranking = Ranking(Side(words(table["state"]), "State"), 100 * table["recovered"])
    yield Chart(
        "recovered",
        "Recovered bins",
        "The share of each state's bins that keep their state"
        f"{shown(MOST_ROWS, len(ranking.values), 'states', 'first')}.",
        partial(
            draw_rankings,
            rankings=[ranking.take(np.arange(len(ranking.values))[:MOST_ROWS])],
            label="Recovered (%)",
        ),
    )


def _track_chart(result: Result, column: str, factor: float, title: str, label: str) -> Chart:
    table = result.read("tracks", f"mark role {column}")
    marks = words(table["mark"])
    if "role" in table:
        marks = [
            f"{mark} control" if role == "control" else mark
            for mark, role in zip(marks, words(table["role"]), strict=True)
        ]
    codes, names = groups(np.array(marks, object))
    caption = (
        "A dot for each track, and a line at each mark's median. A track far from the rest may have failed."
    )
    return Chart(
        "tracks", title, caption, partial(_draw_strips, Side(names), codes, factor * table[column], label)
    )


@view("counts", "tracks", "sample mark reads")
def reads(result: Result) -> Charts:
    yield _track_chart(result, "reads", 1e-6, "Reads by track", "Reads (millions)")


@view("calls", "tracks", "sample mark share_called")
def calls(result: Result) -> Charts:
    yield _track_chart(result, "share_called", 100, "Calls by track", "Bins called (%)")
