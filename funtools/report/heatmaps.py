"""Heat maps, with their labelled colour scales."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from funtools.arrays import Array
from funtools.report.canvas import INK, PALE, is_dark, key, panel, short
from funtools.report.names import Side
from funtools.report.numbers import MINUS, largest

_MOST_PRINTED = 150
_BAR_ROOM = 0.3


@dataclass(frozen=True)
class Scale:
    """All of its colour maps change steadily in lightness, from an end or from the middle."""

    label: str
    low: float = 0
    high: float = 1
    colours: str = "Blues"

    @classmethod
    def up_to(cls, label: str, values: Array, colours: str = "Blues") -> "Scale":
        return cls(label, min(0, -largest(-values)), largest(values) or 1, colours)

    @classmethod
    def around_zero(cls, label: str, values: Array, most: float = np.inf) -> "Scale":
        reach = min(largest(abs(values)), most) or 1
        return cls(label, -reach, reach, "RdBu_r")


def cell_size(count: int, span: float = 6.5) -> float:
    """In inches: large enough for a name until 130 or so, and never more than a page in all."""
    return min(float(np.clip(span / count, 0.08, 0.26)), 11 / count)


def paint(axes: Axes, values: Array, scale: Scale, span: tuple[float, float] | None = None) -> AxesImage:
    """Cell (i, j) lies at x = j and y = i, unless the columns cover `span`."""
    rows, columns = values.shape
    left, right = span or (-0.5, columns - 0.5)
    for spine in axes.spines.values():
        spine.set(visible=True, linewidth=0.4)
    return axes.imshow(
        np.clip(values, scale.low, scale.high),
        colormaps[scale.colours].with_extremes(bad=PALE),
        vmin=scale.low,
        vmax=scale.high,
        aspect="auto",
        interpolation="none",
        extent=(left, right, rows - 0.5, -0.5),
    )


def colour_bar(figure: Figure, beside: Axes, image: AxesImage, scale: Scale, values: Array) -> float:
    """Returns the inches that it takes, from the top of `beside`."""
    box = beside.get_position()
    height = max(1.1, 0.062 * max(map(len, scale.label.splitlines())))
    past = bool((values < scale.low - 1e-9).any()), bool((values > scale.high + 1e-9).any())
    ends: Any = {(False, False): "neither", (True, False): "min", (False, True): "max"}.get(past, "both")
    axes = panel(figure, 0.11, height, box.x1 + 0.12, -box.y1)
    ticks = MaxNLocator(4, steps=[1, 2, 5, 10])
    bar = figure.colorbar(image, axes, label=scale.label, extend=ends, ticks=ticks)
    bar.ax.spines["outline"].set_linewidth(0.4)
    axes.set_axes_locator(None)  # type: ignore[arg-type]
    return height + _BAR_ROOM


def heat_map(
    figure: Figure,
    values: Array,
    rows: Side,
    columns: Side,
    scale: Scale,
    dots: Array | None = None,
    blank: str = "No value",
    numbers: Array | None = None,
    title: str = "",
) -> Axes:
    """A small one has its values, or else `numbers`, written in, and a star in place of a dot."""
    printed = values.size <= _MOST_PRINTED and values.shape[1] <= 15
    width, height = (cell_size(count) for count in values.shape[::-1])
    if values.shape[0] != values.shape[1] or printed:
        width, height = (0.46, height) if printed else (width, min(height, 0.18))
    axes = panel(figure, width * values.shape[1], height * values.shape[0], title=short(title, 60))
    image = paint(axes, values, scale)
    rows.draw(axes, "left")
    columns.draw(axes, "bottom")
    dark = is_dark(image.to_rgba(values.clip(scale.low, scale.high)))
    entries: dict[str, Any] = {}
    if printed:
        numbers = values if numbers is None else numbers
        whole = numbers.dtype.kind == "i"
        for y, x in np.argwhere(~np.isnan(values)):
            text = _brief(numbers[y, x], whole) + "*" * bool(dots is not None and dots[y, x])
            axes.text(x, y, text, size=6.5, ha="center", va="center_baseline", c="w" if dark[y, x] else INK)
    if dots is not None and dots.any():
        marker: Any = (6, 2, 0) if printed else "o"
        entries["FDR < 0.05"] = Line2D(
            [], [], ls="", marker=marker, color=INK, ms=4 if printed else 2, mew=0.6
        )
        for colour, cells in () if printed else (("w", dots & dark), (INK, dots & ~dark)):
            size = min(2.4, 24 * min(width, height))
            axes.plot(*np.nonzero(cells)[::-1], "o", color=colour, ms=size, mew=0, scalex=False, scaley=False)
    entries |= {blank: PALE} if np.isnan(values).any() else {}
    drop = colour_bar(figure, axes, image, scale, values)
    key(axes, entries, drop=drop, groups={**rows.key, **columns.key})
    return axes


def _brief(value: float, whole: bool) -> str:
    text = format(value, ".0e" if abs(value) >= 1e5 else ".0f" if whole or abs(value) >= 10 else ".2f")
    return text.replace("-", MINUS).replace("inf", "∞")
