"""Reducing lanes to a figure's columns, and drawing them one under another."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import StepPatch

from funtools.arrays import Array, Floats, Ints
from funtools.errors import DataError
from funtools.genome import Region
from funtools.io.score_sources import Steps
from funtools.io.scores import common_genome
from funtools.io.segments import split_state
from funtools.marks import standard_mark
from funtools.report.canvas import BLUE, GREEN, GREY, INK, PALE, RED, is_dark, key, panel, short
from funtools.report.heatmaps import Scale, colour_bar, paint
from funtools.report.names import Side, state_colours, state_side, tissue_order, tissue_side
from funtools.report.numbers import largest, rounded, shares
from funtools.report.tracks import Lane, Tracks

T = TypeVar("T")

WIDTH = 7.0
_MOST_PROFILES = 24
_LONGEST_READ = 1 << 22
_COLOURS = {"signal": BLUE, "valley": GREEN, "score": RED, "calls": INK, "posterior": BLUE}
_SCALES = {
    "signal": Scale("Signal / track's top"),
    "valley": Scale("Valleys / track's top", colours="Greens"),
    "calls": Scale("Share called", colours="Greys"),
    "posterior": Scale("Posterior"),
    "score": Scale("Score", colours="Oranges"),
}


def evenly(items: Sequence[T], most: int) -> list[T]:
    count = min(len(items), most)
    return [items[(2 * number + 1) * len(items) // (2 * count)] for number in range(count)]


def one_build(files: Sequence[Tracks]) -> list[list[Tracks]]:
    """The files in groups that can share an axis."""
    groups: list[list[Tracks]] = []
    for file in files:
        for group in groups:
            try:
                common_genome([group[0].genome, file.genome])
            except DataError:
                continue
            group.append(file)
            break
        else:
            groups.append([file])
    return groups


def values_at(steps: Steps, bases: Array) -> Array:
    return np.append(steps.values[0], np.nan)[steps.edges.searchsorted(bases, "right") - 1]


def reduced(lane: Lane, steps: Steps, edges: Ints) -> Floats:
    """Between each two edges, the mean where there is data; or the state in the middle."""
    if lane.role == "states":
        return values_at(steps, (edges[:-1] + edges[1:]) // 2)
    known = np.isfinite(steps.values[0])
    sums, bases = (
        np.diff(np.interp(edges, steps.edges, np.append(0, np.cumsum(values * steps.widths))))
        for values in (np.where(known, steps.values[0], 0), known)
    )
    return shares(sums, bases.round())


def column_values(lane: Lane, chrom: str, edges: Ints) -> Floats:
    """As `reduced`, a few columns at a time, so that a whole chromosome takes little memory."""
    step = max(1, _LONGEST_READ // int(np.diff(edges).max()))
    parts = [edges[start : start + step + 1] for start in range(0, len(edges) - 1, step)]
    return np.concatenate(
        [reduced(lane, lane.steps(Region(chrom, part[0], part[-1])), part) for part in parts]
    )


def lane_side(lanes: Sequence[Lane]) -> Side:
    """What all share is left out: a lone tissue of several lanes, or the word `score`."""
    tissues = tissue_side([lane.tissue for lane in lanes], brief=True)
    alone = len(lanes) > 1 and len({lane.tissue for lane in lanes}) == 1
    alike = len(lanes) > 1 and len({lane.role for lane in lanes}) == 1
    whats = [standard_mark(lane.what) + " valleys" * (lane.role == "valley") for lane in lanes]
    names = [
        (what or lane.role) if alone else f"{tissue} {'' if alike and what == 'score' else what}".strip()
        for lane, tissue, what in zip(lanes, tissues.names, whats, strict=True)
    ]
    if alone:
        return Side(names, short(tissues.names[0], 30))
    return Side(names, "", tissues.colours, tissues.key) if len(lanes) > _MOST_PROFILES else Side(names)


def draw_lanes(
    figure: Figure, lanes: Sequence[Lane], values: Array, edges: Array, zoom: bool = False
) -> list[Axes]:
    """A few lanes as profiles, and many as a heat map per role; then any states. None has an x axis yet.

    Probabilities reach to 1 or, with `zoom`, to the highest of their role: means over long stretches are low.
    """
    rows = [row for row, lane in enumerate(lanes) if lane.role != "states"]
    roles = [[row for row in rows if lanes[row].role == role] for role in _SCALES]
    blocks = [rows] if len(rows) <= _MOST_PROFILES else roles
    for states in dict.fromkeys(tuple(lane.states) for lane in lanes if lane.role == "states"):
        blocks.append([row for row, lane in enumerate(lanes) if tuple(lane.states) == states])
    drawn: list[Axes] = []
    for block in filter(None, blocks):
        if len(block) > _MOST_PROFILES:
            block = [block[row] for row in tissue_order([lanes[row].tissue for row in block])]
            whats = [*dict.fromkeys(lanes[row].what for row in block)]
            block.sort(key=lambda row, whats=whats: whats.index(lanes[row].what))  # type: ignore[misc]
        own = [lanes[row] for row in block]
        if own[0].role == "states":
            drawn.append(_states(figure, own, values[block], edges, below(drawn)))
        else:
            draw = _profiles if len(own) <= _MOST_PROFILES else _heat
            drawn.append(
                draw(figure, own, values[block], _tops(own, values[block], zoom), edges, below(drawn))
            )
    for axes in drawn:
        axes.set(xlim=(edges[0], edges[-1]), xticks=[])
    return drawn


def below(drawn: Sequence[Axes]) -> float:
    return 0.15 - drawn[-1].get_position().y0 if drawn else 0


def _tops(lanes: Sequence[Lane], values: Array, zoom: bool) -> Floats:
    """The value at which each lane is full. Signal has its own."""
    tops, roles = np.array([largest(row) for row in values]), np.array([lane.role for lane in lanes])
    for role in set(roles) - {"signal", "valley"}:
        rows = (roles == role) & (tops < 1.001)
        tops[rows] = largest(tops[rows]) if zoom else 1
    return np.where(tops > 0, tops, 1)


def _profiles(
    figure: Figure, lanes: Sequence[Lane], values: Array, tops: Floats, edges: Array, top: float
) -> Axes:
    """Lane i rises from i + 0.45 to i - 0.4, on an axis that runs downwards."""
    axes = panel(figure, WIDTH, len(lanes) * float(np.clip(4.5 / len(lanes), 0.32, 0.8)), top=top)
    for row, (lane, heights) in enumerate(zip(lanes, values, strict=True)):
        low, high = -largest(-heights), tops[row]
        levels = row + 0.45 - 0.85 * (np.append(0, heights) - low) / (high - low)
        levels = np.where(np.isnan(levels), levels[0], levels)
        changes = np.flatnonzero(np.diff(levels[1:], prepend=np.nan))
        style = {"baseline": levels[0], "color": _COLOURS[lane.role], "linewidth": 0}
        axes.add_artist(StepPatch(levels[1:][changes], edges[np.append(changes, -1)], **style))
        gaps = np.flatnonzero(np.diff(np.isnan(heights), prepend=False, append=False)).reshape(-1, 2)
        if len(gaps):
            spans = [(start, end - start) for start, end in edges[gaps]]
            axes.broken_barh(spans, (row - 0.4, 0.85), color="#ececec", linewidth=0)
        text = f"{rounded(low)} to {rounded(high)}"
        axes.text(1.01, row, text, size=6.5, c="#555555", va="center", transform=axes.get_yaxis_transform())
    axes.hlines(np.arange(len(lanes)) + 0.45, edges[0], edges[-1], color=GREY, linewidth=0.3)
    axes.set_ylim(len(lanes) - 0.45, -0.5)
    axes.spines[["left", "bottom"]].set_visible(False)
    lane_side(lanes).draw(axes, "left")
    return axes


def _block_height(rows: int) -> float:
    return float(np.clip(0.08 * rows, min(0.2 * rows, 2.5), 11))


def _heat(
    figure: Figure, lanes: Sequence[Lane], values: Array, tops: Floats, edges: Array, top: float
) -> Axes:
    axes, scale = panel(figure, WIDTH, _block_height(len(lanes)), top=top), _SCALES[lanes[0].role]
    if lanes[0].role in ("signal", "valley"):
        values = values / tops[:, None]
    else:
        scale = replace(scale, low=-largest(-values), high=tops.max())
    image, side = paint(axes, values, scale, (edges[0], edges[-1])), lane_side(lanes)
    side.draw(axes, "left")
    blank = {"No data": PALE} if np.isnan(values).any() else {}
    key(axes, blank, drop=colour_bar(figure, axes, image, scale, values), groups=side.key)
    return axes


def _states(figure: Figure, lanes: Sequence[Lane], values: Array, edges: Array, top: float) -> Axes:
    """One segmentation has a row per state. Several have a row each, with numbers on the long segments."""
    labels, codes = lanes[0].states, np.nan_to_num(values, nan=-1).astype(int)
    present = np.unique(codes[codes >= 0])
    runs = [[*pairwise(np.flatnonzero(np.diff(row, prepend=-2, append=-2)))] for row in codes]
    if len(lanes) == 1:
        axes = panel(figure, WIDTH, max(0.4, min(0.12 * len(present), 8)), top=top)
        starts, stops = np.array([run for run in runs[0] if codes[0, run[0]] >= 0], int).reshape(-1, 2).T
        rows, thickness = present.searchsorted(codes[0, starts]), min(6, 500 / max(len(present), 1))
        axes.hlines(range(len(present)), edges[0], edges[-1], color="#e4e4e4", linewidth=0.4)
        axes.hlines(rows, edges[starts], edges[stops], color=INK, linewidth=thickness)
        axes.set_ylim(max(len(present), 1) - 0.5, -0.5)
        axes.spines[["left", "bottom"]].set_visible(False)
        axes.text(1.01, 0.5, short(lanes[0].tissue, 24), size=6.5, c="#555555", transform=axes.transAxes)
        state_side(labels, "State").take(present).draw(axes, "left")
        return axes
    axes = panel(figure, WIDTH, _block_height(len(lanes)), top=top)
    extent = (edges[0], edges[-1], len(lanes) - 0.5, -0.5)
    colours = state_colours(labels)
    palette = to_rgba_array([*colours, "#f2f2f2"])
    axes.imshow(palette[codes], aspect="auto", interpolation="none", extent=extent)
    side = lane_side(lanes)
    side.draw(axes, "left")
    long = [
        (y, a, b)
        for y, own in enumerate(runs)
        for a, b in own
        if b - a > 0.015 * len(edges) and codes[y, a] >= 0
    ]
    for y, start, stop in evenly(long, 400):
        code = codes[y, start]
        number, ink = split_state(labels[code])[0], "w" if is_dark(palette[code]) else INK
        x = (edges[start] + edges[stop]) / 2
        axes.text(x, y, str(number or labels[code][:3]), size=5, c=ink, ha="center", va="center_baseline")
    key(axes, {labels[code]: colours[code] for code in present}, "State", groups=side.key)
    return axes
