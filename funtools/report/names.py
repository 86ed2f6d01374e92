"""The names along a side of a figure, with Roadmap's names and colours where they apply."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_hex, to_rgba_array
from matplotlib.transforms import ScaledTranslation

from funtools.arrays import Ints
from funtools.io.segments import split_state, state_order
from funtools.report.canvas import COLOURS, FONT, GREY, short, text_width
from funtools.roadmap import STATE_COLOURS, Epigenome, epigenomes, find_epigenome

_SMALLEST_FONT = 4.5
_STRIP = 0.08


@dataclass(frozen=True)
class Side:
    """Rows or columns. `colours` make a strip beside the names, which `key` explains."""

    names: Sequence[str]
    title: str = ""
    colours: Sequence[str] = ()
    key: Mapping[str, str] = field(default_factory=dict)
    longest: int = 40

    def take(self, rows: Iterable[int]) -> "Side":
        rows = list(rows)
        colours = [self.colours[row] for row in rows] if self.colours else []
        key = {name: colour for name, colour in self.key.items() if colour in colours}
        return replace(self, names=[self.names[row] for row in rows], colours=colours, key=key)

    @property
    def labels(self) -> list[str]:
        return [short(name, self.longest) for name in self.names]

    def room(self, size: float = FONT - 1) -> float:
        """The inches that the names take."""
        return text_width(self.labels, size) + 0.05 + 1.3 * _STRIP * bool(self.colours)

    def draw(self, axes: Axes, edge: str) -> None:
        """Along the `left` or the `bottom`, with name i at i. If they cannot all be read, every so many."""
        box, left, count = axes.get_position(), edge == "left", len(self.names)
        pitch = 72 * (box.height if left else box.width) / max(count, 1)
        size = float(np.clip(0.9 * pitch, _SMALLEST_FONT, FONT - 1))
        step, labels = int(np.ceil(0.95 * size / pitch)), self.labels
        fitting = size if left else (pitch * step - 2) / (72 * text_width(labels, 10) / 10 or 1)
        upright = fitting >= min(size, 5.5)
        size = min(size, fitting) if upright else size
        (axes.set_yticks if left else axes.set_xticks)([])
        gap = 0.04 + 1.3 * _STRIP * bool(self.colours)
        base = axes.get_yaxis_transform() if left else axes.get_xaxis_transform()

        def beyond(inches: float) -> Any:
            return base + ScaledTranslation(-inches * left, -inches * (not left), axes.figure.dpi_scale_trans)

        def at(along: float, across: float = 0) -> tuple[float, float]:
            return (across, along) if left else (along, across)

        style: dict[str, Any] = {"size": size, "transform": beyond(gap), "rotation_mode": "anchor"}
        style |= {"ha": "right", "va": "center_baseline", "rotation": 0 if upright else 90}
        style |= {"ha": "center", "va": "top"} if upright and not left else {}
        for place in range(0, count, step):
            axes.text(*at(place), labels[place], **style)
        if self.colours:
            depth = _STRIP / (box.width if left else box.height)
            corners = [(-0.5, 0), (0.5, 0), (0.5, -depth), (-0.5, -depth)]
            shapes = [[at(place + along, across) for along, across in corners] for place in range(count)]
            edges = [GREY if colour == "#ffffff" else "none" for colour in self.colours]
            strip = PolyCollection(shapes, fc=self.colours, ec=edges, lw=0.3, transform=beyond(0.02))
            axes.add_collection(strip, autolim=False).set_clip_on(False)
        if self.title:
            room = self.room(size) if left or not upright else gap + size / 72
            style = {"ha": "center", "va": "bottom" if left else "top", "rotation": 90 * left}
            middle = at((count - 1) / 2)
            axes.text(*middle, self.title, transform=beyond(room + 0.07), rotation_mode="anchor", **style)


def epigenome_of(name: str) -> Epigenome | None:
    """A plain word such as `liver` may be anyone's sample, so only IDs, mnemonics and cell lines count."""
    return find_epigenome(name) if re.search(r"[\d.]", name) else None


def tissue_name(name: str, brief: bool = False) -> str:
    found = epigenome_of(name)
    return f"{name} {found.mnemonic if brief else found.name}" if found and found.id == name else name


def tissue_side(names: Sequence[str], title: str = "", brief: bool | None = None) -> Side:
    """Many tissues get Roadmap's mnemonics, and a few its full names."""
    found = [epigenome_of(name) for name in names]
    labels = [tissue_name(name, len(names) > 30 if brief is None else brief) for name in names]
    colours = [each.colour if each else "none" for each in found] if any(found) else []
    key = {each.group: each.colour for each in epigenomes().values() if each in found}
    return Side(labels, title, colours, key, longest=62 if any(found) else 40)


def tissue_order(names: Sequence[str]) -> Ints:
    """Roadmap's groups together; any other names as they come."""
    groups = [*dict.fromkeys(each.group for each in epigenomes().values())]
    places = [groups.index(each.group) if each else len(groups) for each in map(epigenome_of, names)]
    return np.argsort(places, kind="stable")


def state_side(names: Sequence[str], title: str = "State") -> Side:
    """With Roadmap's colours, if the states have its mnemonics."""
    colours = [STATE_COLOURS.get(split_state(name)[1], "") for name in names]
    return Side(names, title, colours if all(colours) else ())


def state_colours(names: Sequence[str]) -> list[str]:
    """Roadmap's; or seven safe hues in three shades; or, for more states than that, a ramp."""
    hues = to_rgba_array(COLOURS)[:, :3]
    palette = np.vstack([hues, 0.6 + 0.4 * hues, 0.55 * hues[:-1], [[1, 1, 1]]])
    if len(names) > len(palette):
        palette = colormaps["viridis_r"](np.linspace(0, 1, len(names)))
    return list(state_side(names).colours) or [to_hex(colour) for colour in palette[: len(names)]]


def natural_order(names: Sequence[str]) -> Ints:
    """E2 before E10."""
    return np.array(sorted(range(len(names)), key=lambda row: state_order(names[row])), np.int64)
