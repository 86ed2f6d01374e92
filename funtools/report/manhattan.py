"""Manhattan and quantile plots of any number of tests, which are thinned as they are read."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from funtools.arrays import Array, Columns, Floats, select_rows, stack_rows
from funtools.genome import chromosome_order
from funtools.report.canvas import BLUE, GREY, RED, SKY, guide, key, label_points, panel, short
from funtools.report.locus import position_axis
from funtools.report.numbers import MINUS_LOG_P, best_first, largest, strengths
from funtools.report.results import groups, words
from funtools.stats import LOG_10

_ACROSS, _UP = 1500, 250
_MOST_HELD = 1 << 19
_MOST_VECTORS = 2000
_NARROWEST = 0.03
# Tests are counted by level, on a log scale of 1 - log10 p. The last level is p = 0.
_LEVELS, _LEVELS_PER_UNIT = 5000, 300


@dataclass(frozen=True)
class Scan:
    """`points` has `code`, `pos`, `p`, `flag` and `id`, for the strongest test at each spot of the plot."""

    chromosomes: list[str]
    points: Columns
    counts: Array
    """How many tests there are at each level of -log10 p."""
    placed: int
    """How many have a position."""

    @property
    def tests(self) -> int:
        return int(self.counts.sum())


def read_scan(blocks: Iterable[Columns]) -> Scan:
    """Blocks have `p` as logs, and may have `chrom`, `pos`, `id` and `flag`."""
    names: dict[str, int] = {}
    held: list[Columns] = []
    counts, placed = np.zeros(_LEVELS + 1, np.int64), 0
    for block in blocks:
        size, tested = len(block["p"]), ~np.isnan(block["p"])
        levels = (_LEVELS_PER_UNIT * np.log1p(abs(block["p"][tested]) / LOG_10)).clip(max=_LEVELS)
        counts += np.bincount(levels.astype(int), minlength=len(counts))
        codes, own = groups(block.get("chrom", np.zeros(size)))
        points = {
            "code": np.array([names.setdefault(name, len(names)) for name in own])[codes],
            "pos": np.nan_to_num(block.get("pos", np.zeros(size)), posinf=0),
            "p": block["p"],
            "flag": block.get("flag", np.zeros(size)) == 1,
            "id": block.get("id", np.broadcast_to(b"NA", size)),
        }
        kept = tested & (points["pos"] > 0)
        held.append(points if kept.all() else select_rows(points, kept))
        placed += len(held[-1]["p"])
        if sum(len(each["p"]) for each in held) > _MOST_HELD:
            held = [_thinned(held)]
    return Scan(list(names), _thinned(held), counts, placed)


def _extents(points: Columns) -> tuple[Floats, Floats]:
    """Each chromosome's first position, and its span."""
    count = points["code"].max(initial=0) + 1
    low, high = np.full(count, np.inf), np.zeros(count)
    np.minimum.at(low, points["code"], points["pos"])
    np.maximum.at(high, points["code"], points["pos"])
    low = np.minimum(low, high)
    return low, high - low


def _thinned(blocks: list[Columns]) -> Columns:
    """The plot's ranges can only grow, so a point hidden now would be hidden in the end."""
    points = stack_rows(blocks)
    if len(points["p"]) <= _MOST_VECTORS:
        return points
    (low, spans), codes, heights = _extents(points), points["code"], strengths(points["p"])[0].clip(min=0)
    columns = (spans * (_ACROSS / (spans.sum() or 1))).astype(int) + 2
    x = ((points["pos"] - low[codes]) * (_ACROSS / (spans.sum() or 1)) + 1).clip(min=0).astype(int)
    x += (np.cumsum(columns) - columns)[codes]
    cells = (x * (_UP + 1) + (heights * (_UP / largest(heights, 1))).astype(int)) * 2 + points["flag"]
    best = np.full(cells.max() + 1, -1.0)
    np.maximum.at(best, cells, heights)
    rows = np.flatnonzero(heights == best[cells])
    rows = np.sort(rows[np.unique(cells[rows], return_index=True)[1]])
    return select_rows(points, rows)


def draw_manhattan(figure: Figure, scan: Scan, threshold: float = np.nan, flagged: str = "") -> Axes:
    """Flagged tests are crosses, named by `flagged`."""
    points = scan.points
    codes, (heights, label), (low, spans) = points["code"], strengths(points["p"]), _extents(points)
    order = sorted(np.unique(codes).tolist(), key=lambda code: chromosome_order(scan.chromosomes[code]))
    if len(order) > 1:
        # A few hits may be all there is, so each chromosome starts at 0 and has room for its name.
        low, spans = np.zeros(len(low)), low + spans
        spans = np.maximum(spans + 0.005 * spans.sum(), min(_NARROWEST, 1 / len(order)) * spans.sum())
    gap = 0.008 * spans[order].sum() or 1
    starts, ranks = low.copy(), np.zeros(len(low), int)
    ranks[order] = range(len(order))
    if len(order) > 1:
        starts[order] = np.cumsum(spans[order] + gap) - spans[order]
    x = points["pos"] - low[codes] + starts[codes]
    axes = panel(figure, 7.5, 2.6, ylabel=label)
    many = len(x) > _MOST_VECTORS
    style: dict[str, Any] = {
        "ls": "",
        "ms": 2.2 if many else 3.5,
        "rasterized": many,
        "mew": 0,
        "marker": "o",
    }
    for parity, colour in enumerate((BLUE, SKY)):
        rows = ~points["flag"] & (ranks[codes] % 2 == parity)
        axes.plot(x[rows], heights[rows], color=colour, **style)
    entries = {}
    if points["flag"].any():
        style |= {"marker": "x", "mew": 0.6, "ms": 3, "color": RED}
        entries[flagged] = axes.plot(x[points["flag"]], heights[points["flag"]], **style)[0]
    line = -np.log10(threshold) if threshold > 0 else np.nan
    if np.isfinite(line):
        guide(axes, y=line)
        entries[f"p = {threshold:.2g}"] = axes.lines[-1]
    left, right = starts[order[0]], starts[order[-1]] + spans[order[-1]]
    margin = 0.015 * (right - left) or 1000
    axes.set(ylim=(0, 1.1 * largest(np.append(heights, line), 1)), xlim=(left - margin, right + margin))
    if len(order) == 1:
        position_axis(axes, scan.chromosomes[order[0]])
    else:
        ticks: dict[float, str] = {}
        reached = -np.inf
        for code in order:
            name = short(scan.chromosomes[code].removeprefix("chr"), 10)
            middle, half = starts[code] + spans[code] / 2, (0.0045 * len(name) + 0.002) * (right - left)
            if middle - half > reached:
                ticks[middle], reached = name, middle + half
        bands = [(starts[code] - gap / 2, spans[code] + gap) for code in order[1::2]]
        axes.broken_barh(bands, (0, 1), transform=axes.get_xaxis_transform(), color="#f3f3f3", linewidth=0)
        axes.set_xticks(list(ticks), list(ticks.values()))
        axes.set_xlabel("Chromosome")
    key(axes, entries)
    peaks: list[int] = []
    for row in best_first(heights, 500):
        if len(peaks) < 6 and not heights[row] < line and (abs(x[peaks] - x[row]) > 2 * margin).all():
            peaks.append(row)
    named = [
        (row, name)
        for row, name in zip(peaks, words(points["id"][peaks]), strict=True)
        if name not in ("NA", ".")
    ]
    rows = np.array([row for row, _ in named], int)
    label_points(axes, x[rows], heights[rows], [name for _, name in named])
    return axes


def draw_quantiles(figure: Figure, scan: Scan) -> None:
    """A point for each level that has any test."""
    levels = np.flatnonzero(scan.counts)
    ranks = np.cumsum(scan.counts[::-1])[::-1][levels]
    observed, label = strengths(
        -LOG_10 * np.where(levels < _LEVELS, np.expm1(levels / _LEVELS_PER_UNIT), np.inf)
    )
    expected = -np.log10(ranks / (scan.tests + 1))
    axes = panel(figure, 2.8, 2.8, xlabel=f"Expected {MINUS_LOG_P}", ylabel=f"Observed {label}")
    axes.plot(expected, observed, "o", color=BLUE, ms=2.5, mew=0, rasterized=len(levels) > 500)
    axes.add_line(Line2D([0, expected.max()], [0, expected.max()], color=GREY, linewidth=0.6))
    axes.autoscale_view()
