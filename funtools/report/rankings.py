"""Named values as dots or bars, one to a row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from funtools.arrays import Array, Bools
from funtools.report.canvas import BLUE, GREY, guide, key, panel, short
from funtools.report.names import Side
from funtools.report.numbers import largest, rounded

MOST_ROWS = 135
_ROW, _ROWS_IN_A_COLUMN, _PAGE = 0.14, 45, 11.8


@dataclass(frozen=True)
class Ranking:
    side: Side
    values: Array
    interval: Array | None = None
    """The low ends, and the high ends."""
    filled: Bools | None = None
    title: str = ""

    def take(self, rows: Array) -> "Ranking":
        return replace(
            self,
            side=self.side.take(rows),
            values=self.values[rows],
            interval=None if self.interval is None else self.interval[:, rows],
            filled=None if self.filled is None else self.filled[rows],
        )


def bars(axes: Axes, values: Array, colour: Any = BLUE, upright: bool = False, start: Any = 0) -> None:
    """Bar i at i, as one artist."""
    ends = np.broadcast_arrays(start, start + np.where(np.isfinite(values), values, 0))
    across = np.arange(len(values))[:, None] + [-0.4, -0.4, 0.4, 0.4]
    along = np.column_stack([ends[0], ends[1], ends[1], ends[0]])
    shapes: Any = np.dstack([across, along] if upright else [along, across])
    artist = PolyCollection(shapes, facecolors=colour, linewidths=0)
    getattr(artist.sticky_edges, "y" if upright else "x").append(0)
    axes.add_collection(artist)
    axes.autoscale_view()


def draw_rankings(
    figure: Figure,
    rankings: Sequence[Ranking],
    label: str,
    null: float | None = None,
    filled: str = "FDR < 0.05",
) -> None:
    """A panel each, on one scale: dots beside a line at `null`, or else bars. A lone long one is wrapped."""
    if len(rankings) == 1:
        rows = np.arange(len(rankings[0].values))
        rankings = [
            rankings[0].take(part) for part in np.array_split(rows, -(-len(rows) // _ROWS_IN_A_COLUMN))
        ]
    width = 3.0 if len(rankings) == 1 else 1.5
    room = max(each.side.room() for each in rankings) + 0.3
    across = min(len(rankings), max(2, int(_PAGE / (width + room))))
    tallest = max(_ROW * max(len(each.values) for each in rankings), 0.3)
    ends = [each.values if each.interval is None else [each.values, *each.interval] for each in rankings]
    everything = np.concatenate([[null or 0], *map(np.ravel, ends)])
    low, high = -largest(-everything, -np.inf), largest(everything, -np.inf)
    margin = 0.06 * (high - low) or 1
    limits = (low - margin * (null is not None or low < 0), high + margin * (4 if null is None else 1))
    drawn = []
    for number, ranking in enumerate(rankings):
        y, x = divmod(number, across)
        height = max(_ROW * len(ranking.values), 0.3)
        axes = panel(figure, width, height, x * (width + room), y * (tallest + 0.55))
        axes.set_title(short(ranking.title, 30 if len(rankings) > 1 else 60))
        axes.set_xlabel(label if number + across >= len(rankings) else "")
        _draw_rows(axes, ranking, null, limits)
        drawn.append(axes)
    entries: dict[str, Any] = {}
    if null is not None and rankings[0].filled is not None:
        entries = {name: Line2D([], [], **_dot(solid)) for name, solid in ((filled, True), ("Others", False))}
    groups = {name: colour for each in rankings for name, colour in each.side.key.items()}
    key(drawn[across - 1], entries, groups=groups)


def _dot(solid: bool) -> dict[str, Any]:
    return {"ls": "", "marker": "o", "color": BLUE, "mfc": BLUE if solid else "w", "mew": 0.8}


def _draw_rows(axes: Axes, ranking: Ranking, null: float | None, limits: tuple[float, float]) -> None:
    rows, values = np.arange(len(ranking.values)), ranking.values.clip(*limits)
    if ranking.interval is not None:
        axes.hlines(rows, *ranking.interval.clip(*limits), color=BLUE, linewidth=0.8)
    if null is None:
        bars(axes, values)
        for row in rows[np.isfinite(ranking.values)]:
            axes.text(max(values[row], 0), row, f"\xa0{rounded(values[row])}", size=6, va="center_baseline")
    else:
        guide(axes, x=null)
        filled = np.ones(len(rows), bool) if ranking.filled is None else ranking.filled
        for solid in (True, False):
            axes.plot(values[filled == solid], rows[filled == solid], **_dot(solid))
    for row in rows[np.isnan(values)]:
        axes.text(0.09, row, "NA", size=6, c=GREY, va="center_baseline", transform=axes.get_yaxis_transform())
    axes.set(xlim=limits, ylim=(len(rows) - 0.5, -0.5))
    ranking.side.draw(axes, "left")
