"""Drawing sections, and writing the page and the figures."""

import os
import re
import unicodedata
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from funtools.errors import DataError, UsageError
from funtools.feedback import note, progress
from funtools.io.files import StrPath, text_suffix
from funtools.io.outputs import check_writable, open_output, replacing, together
from funtools.report.canvas import FORMATS, rendered
from funtools.report.charts import Section
from funtools.report.page import Picture, page


def check_outputs(output: StrPath | None, figures: StrPath | None, form: str) -> None:
    """Refuse what cannot be written, before any work."""
    if text_suffix(output) not in ("", ".html", ".htm"):
        raise UsageError(f"a report is an HTML page, so name it NAME.html, not {output}; see also --figures")
    if form not in FORMATS:
        raise UsageError(f"cannot write figures as {form!r}; choose from {', '.join(FORMATS)}")
    if output is not None:
        check_writable(output)
    if figures is not None:
        place = Path(os.path.abspath(figures))
        nearest = next(each for each in (place, *place.parents) if os.path.lexists(each))
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise DataError(f"cannot write figures in {figures}: {nearest} is not a writable directory")
        if output is not None and os.path.realpath(output) == os.path.realpath(figures):
            raise UsageError(f"{output} is both the page and the figures' directory; choose another name")


def figure_names(sections: Sequence[Section]) -> list[str]:
    """`SOURCE-FIGURE` for each chart: safe in any directory, and distinct even where case is ignored."""
    taken: dict[str, str] = {}
    for section in sections:
        source = re.sub(r"(\.\w{1,8})?(\.gz)?$", "", os.path.basename(section.source), count=1)
        source = re.sub(r"(?<=\d),(?=\d{3})", "", source)
        stem = re.sub(r"\W+", "_", unicodedata.normalize("NFC", source))[:50].strip("_") or "result"
        for chart in section.charts:
            names = (f"{stem}-{chart.name}" + f"-{number}" * (number > 1) for number in count(1))
            name = next(name for name in names if name.casefold() not in taken)
            taken[name.casefold()] = name
    return list(taken.values())


def write_report(
    sections: Sequence[Section], output: StrPath | None, figures: StrPath | None = None, form: str = "png"
) -> list[Path]:
    """Write the page, and each figure into the directory `figures` if one is given. Returns their paths.

    No file takes its place until all have been written.
    """
    check_outputs(output, figures, form)
    charts = [chart for section in sections for chart in section.charts]
    pictures, files, lacks_letters = [], [], False
    for chart in progress(charts, "drawing", len(charts)):
        figure = chart.figure()
        svg, _ = rendered(figure, "svg")
        pictures.append(Picture(chart, svg, (figure.get_figwidth(), figure.get_figheight())))
        if figures is not None:
            content, lacking = (svg, False) if form == "svg" else rendered(figure, form)
            files.append(content)
            lacks_letters |= lacking
    if lacks_letters:
        note(
            f"no installed font has every letter of the names, so the {form} files show boxes; svg keeps them"
        )
    remaining = iter(pictures)
    html = page(sections, [[next(remaining) for _ in section.charts] for section in sections])
    paths = [] if figures is None else [Path(figures) / f"{name}.{form}" for name in figure_names(sections)]
    with together(output, figures):
        for path, content in zip(paths, files, strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as temporary:
                temporary.write_bytes(content)
        with open_output(output) as out:
            out.write(html)
    return paths
