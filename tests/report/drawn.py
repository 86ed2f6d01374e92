"""Reading back what a figure shows."""

import numpy as np
from matplotlib.text import Text

from funtools.io.store import open_store
from funtools.report.sections import read_sections
from tests.conftest import ROOT

FIXTURES = {path.stem: path for path in sorted((ROOT / "tests/fixtures").rglob("*.h5"))}
HOSTILE = ["<b>&amp;", "=1+1", "a/b", "../up", "Müller", "$x^2$", "$\\bad$", "_lead", "肝臓", "long" * 80]


def columns(table):
    return {name: np.asarray(values) for name, values in table.items()}


def tables_of(path):
    with open_store(path) as store:
        return {name: store.table(name) for name in store.tables}


def charts(*paths, **options):
    """The first chart of each name."""
    found = [chart for section in read_sections(paths, **options) for chart in section.charts]
    return {chart.name: chart for chart in reversed(found)}


def axes_of(path, name, **options):
    paths = path if isinstance(path, list) else [path]
    return charts(*paths, **options)[name].figure().axes


def cells(axes):
    return np.ma.filled(axes.images[0].get_array().astype(float), np.nan)


def _side(axes, coordinate):
    labels = [text for text in axes.texts if text.get_rotation_mode() == "anchor" and text.get_size() < 8]
    outside = [text.get_transform().transform(text.get_position()) < axes.bbox.p0 for text in labels]
    return [text.get_text() for text, beyond in zip(labels, outside, strict=True) if beyond[coordinate]]


def row_names(axes):
    return _side(axes, 0)


def column_names(axes):
    return _side(axes, 1)


def points(axes, filled=None):
    """Those of every series of markers, as rows of x and y."""
    lines = [line for line in axes.lines if line.get_linestyle() == "None"]
    chosen = [line for line in lines if filled is None or filled == (line.get_mfc() != "w")]
    return np.concatenate([line.get_xydata() for line in chosen])


def dots(axes, filled=None):
    """A ranking's values, by name from the top."""
    return {row_names(axes)[int(y)]: x for x, y in sorted(points(axes, filled), key=lambda point: point[1])}


def bar_lengths(axes):
    return [path.vertices[:, 0].max() for path in axes.collections[0].get_paths()]


def legend(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def texts(figure):
    return [text for text in figure.findobj(Text) if text.get_visible() and text.get_text()]


def assert_legible(figure):
    """No name is cut off, touches another, or is smaller than print allows."""
    own = [text for axes in figure.axes for text in axes.texts]
    boxes = np.array([text.get_window_extent().extents for text in own])
    assert (boxes[:, :2] >= 0).all() and (boxes[:, 2:] <= figure.bbox.size).all()
    assert min(text.get_size() for text in own) >= 4.5
    low, high = boxes[:, :2] + 0.6, boxes[:, 2:] - 0.6
    overlaps = ((low[:, None] < high) & (low < high[:, None])).all(axis=2)
    assert [(own[a], own[b]) for a, b in np.argwhere(np.triu(overlaps, 1))] == []
    assert max(figure.get_size_inches()) < 15
