"""The look of every figure, and its layout.

matplotlib's layout engines and ticks are slow with hundreds of labels. So panels are placed in inches from
the top left, names are plain text, and the figure is cut to fit once, at the end.
"""

import io
import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FuncFormatter, MaxNLocator

from funtools.arrays import Array

FONT = 8.0
# Okabe and Ito's colours, which stay apart under every common colour blindness.
BLUE, RED, GREEN, ORANGE, PURPLE, SKY = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9"
INK, GREY, PALE = "#222222", "#8a8a8a", "#cfcfcf"
COLOURS = (BLUE, RED, GREEN, ORANGE, PURPLE, SKY, INK)
_DASHES = ("-", (0, (5, 1.5)), (0, (1, 1)), (0, (5, 1, 1, 1)))
MARKERS = "os^Dv<>PX"

_MARGIN = 0.08
_FALLBACK_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Source Han Sans SC", "WenQuanYi Micro Hei"),
    *("Droid Sans Fallback", "Hiragino Sans GB", "Arial Unicode MS"),
)
_STYLE = {
    "font.size": FONT,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "text.parse_math": False,
    "text.hinting": "no_hinting",
    "axes.titlesize": FONT + 0.5,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.titlepad": 4,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 8),
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "legend.frameon": False,
    "legend.fontsize": FONT - 1,
    "legend.title_fontsize": FONT - 1,
    "legend.labelspacing": 0.3,
    **{f"{axis}tick.{key}": value for axis in "xy" for key, value in (("labelsize", 7), ("major.size", 2.5))},
    "svg.fonttype": "none",
    "svg.hashsalt": "funtools",
    "pdf.fonttype": 42,
}
_NO_DATE: dict[str, dict[str, None]] = {
    "png": {},
    "svg": {"Date": None, "Creator": None, "Format": None, "Type": None},
    "pdf": {"CreationDate": None},
}
FORMATS = tuple(_NO_DATE)


@cache
def _style() -> Any:
    """Whole, so that a user's matplotlibrc changes nothing."""
    installed = {font.name for font in fontManager.ttflist}
    fonts = ["sans-serif", *[name for name in _FALLBACK_FONTS if name in installed][:1]]
    defaults = {key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"}
    return {**defaults, **_STYLE, "font.family": fonts}


@contextmanager
def _styled() -> Iterator[list[warnings.WarningMessage]]:
    """Yields the warnings about letters that no font has."""
    with matplotlib.rc_context(_style()), warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph .* missing")
        yield caught


def drawn(draw: Callable[[Figure], object]) -> Figure:
    with _styled(), np.errstate(all="ignore"):
        # On a figure of one inch, fractions are inches.
        figure = Figure(figsize=(1, 1), dpi=72)
        canvas = FigureCanvasAgg(figure)
        draw(figure)
        box = figure.get_tightbbox(canvas.get_renderer()).padded(_MARGIN)  # type: ignore[no-untyped-call]
        figure.set_size_inches(box.width, box.height)
        for axes in figure.axes:
            left, bottom, width, height = axes.get_position().bounds
            place = np.array([left - box.x0, bottom - box.y0, width, height]) / np.tile(box.size, 2)
            axes.set_position(tuple(place))
    return figure


def rendered(figure: Figure, form: str) -> tuple[bytes, bool]:
    """The figure's file, the same on every run; and whether the fonts lack a letter of it."""
    file = io.BytesIO()
    with _styled() as caught:
        figure.savefig(file, format=form, dpi=200, metadata=_NO_DATE[form])
    return file.getvalue(), any("Glyph" in str(warning.message) for warning in caught)


def printable(text: str) -> str:
    """Without the characters that XML forbids, or that would turn the text around."""
    return re.sub("[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]", " ", text)


def short(name: str, most: int = 40) -> str:
    """A name for a label. A long one keeps both ends, where names tend to differ."""
    tail = most // 3
    return printable(name if len(name) <= most else f"{name[: most - tail - 1]}…{name[-tail:]}")


def text_width(texts: Sequence[str], size: float) -> float:
    """Of the widest, in inches. Only the likeliest few are measured."""
    font = FontProperties(size=size)
    likeliest = sorted(texts, key=lambda text: len(text.encode()) + sum(map(str.isupper, text)) / 3)[-3:]
    widths = [text_to_path.get_text_width_height_descent(text, font, False)[0] for text in likeliest]
    return max(widths, default=0) / 72


def panel(
    figure: Figure, width: float = 3.6, height: float = 2.6, left: float = 0, top: float = 0, **labels: str
) -> Axes:
    """New axes, in inches. `labels` are `xlabel`, `ylabel` and `title`."""
    axes = figure.add_axes((left, -top - height, width, height))
    for axis, inches in ((axes.xaxis, width / 0.6), (axes.yaxis, height / 0.4)):
        axis.set_major_locator(MaxNLocator(int(np.clip(inches, 2, 7)), steps=[1, 2, 5, 10]))
    if labels:
        axes.set(**labels)
    return axes


def panels(
    figure: Figure, count: int, across: int = 3, width: float = 2.6, height: float = 2.0, gap: float = 0.8
) -> list[Axes]:
    places = [divmod(number, across) for number in range(count)]
    return [panel(figure, width, height, x * (width + gap), y * (height + 0.75)) for y, x in places]


def whole_numbers(axis: Any) -> None:
    axis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}".replace("-", "\N{MINUS SIGN}")))


def powers_of_ten(axis: Any) -> None:
    """For values that are logs. matplotlib's own log axes write their numbers as mathtext."""
    low, high = axis.get_view_interval()
    axis.set_view_interval(*((low, high) if high - low > 2 else (np.floor(low), np.ceil(high))))
    whole_numbers(axis)
    axis.set_major_formatter(FuncFormatter(lambda power, _: f"{10.0**power:,.8g}"))


def key(
    axes: Axes,
    entries: Mapping[str, Artist | str],
    title: str | None = None,
    drop: float = 0,
    groups: Mapping[str, Artist | str] | None = None,
) -> None:
    """A legend to the right of the axes, `drop` inches below their top. A string is a patch's colour.

    Roadmap's `groups` follow under a heading of their own.
    """
    items = list(entries.items())
    if groups and items:
        items += [("", Patch(visible=False)), ("Roadmap group:", Patch(visible=False))]
    elif groups:
        title = "Roadmap group"
    items += (groups or {}).items()
    handles = [
        Patch(facecolor=entry, edgecolor=GREY, linewidth=0.3) if isinstance(entry, str) else entry
        for _, entry in items
    ]
    if not handles:
        return
    dashed = any(isinstance(each, Line2D) and each.get_linestyle() != "None" for each in handles)
    box = axes.get_position()
    legend = axes.legend(
        handles,
        ["name"] * len(handles),
        title=title,
        loc="upper left",
        bbox_to_anchor=(1 + 0.12 / box.width, 1 - drop / box.height),
        borderaxespad=0,
        borderpad=0,
        alignment="left",
        handlelength=2.6 if dashed else 1,
        ncols=-(-len(handles) // 48),
    )
    # Given at once, a name that begins with _ would be dropped.
    for text, (name, _) in zip(legend.get_texts(), items, strict=True):
        text.set_text(short(name, 60))


def is_dark(colours: Array) -> Array:
    """Whether text on these RGB or RGBA colours should be white."""
    return colours[..., :3] @ [0.3, 0.59, 0.11] < 0.5


def line_style(number: int) -> dict[str, Any]:
    """Neighbours differ in both colour and dashes."""
    return {"color": COLOURS[number % len(COLOURS)], "linestyle": _DASHES[number % len(_DASHES)]}


def point_style(number: int) -> dict[str, Any]:
    return {
        "color": COLOURS[number % len(COLOURS)],
        "marker": MARKERS[number % len(MARKERS)],
        "linestyle": "",
    }


def guide(axes: Axes, x: float | None = None, y: float | None = None) -> None:
    """A faint line at the value of no effect."""
    for line, value in ((axes.axvline, x), (axes.axhline, y)):
        if value is not None and np.isfinite(value):
            line(value, color=GREY, linewidth=0.6, linestyle=(0, (4, 2)), zorder=0.5)


def label_points(axes: Axes, x: Array, y: Array, names: Sequence[str], size: float = 6.5) -> None:
    """Name each point in turn, on a side where no point or name is in the way. Set the limits first."""
    axes.autoscale_view()
    drawn = [np.asarray(line.get_xydata()) for line in axes.lines if line.get_linestyle() == "None"]
    spots = axes.transData.transform(np.concatenate([np.column_stack([x, y]), *drawn]))
    taken, frame = np.hstack([spots - 2.5, spots + 2.5]), axes.bbox.padded(6)
    for row, name in enumerate(map(short, names)):
        half = np.array([36 * text_width([name], size), size / 2])
        for side, align in (((1, 0), "left"), ((-1, 0), "right"), ((0, 1), "center"), ((0, -1), "center")):
            middle = spots[row] + (half + 3.5) * side
            low, high = middle - half, middle + half
            hit = ((low < taken[:, 2:]) & (taken[:, :2] < high)).all(axis=1).any()
            if not hit and frame.contains(*low) and frame.contains(*high):
                taken = np.vstack([taken, np.append(low, high)])
                style: Any = {"textcoords": "offset points", "ha": align, "va": "center_baseline"}
                offset = (3.5 * side[0], (3.5 + size / 2) * side[1])
                axes.annotate(name, (x[row], y[row]), offset, size=size, **style)
                break
