"""The HTML page. It has no scripts and names nothing outside itself."""

import base64
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape

from funtools import __version__
from funtools.feedback import listing
from funtools.report.canvas import printable
from funtools.report.charts import Chart, Section
from funtools.report.results import Head

_PIXELS_PER_INCH = 116
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 78rem;
  margin: 0 auto; padding: 1rem 1.25rem 3rem; overflow-wrap: anywhere; }
h1 { font-size: 1.6rem; }
h2 { font-size: 1.3rem; margin: 2.5rem 0 0; padding-top: 1rem; border-top: 2px solid #222; }
h3 { font-size: 1rem; margin: 1.75rem 0 .25rem; }
a { color: #00609a; }
p { margin: .25rem 0 .75rem; max-width: 46rem; }
figure { margin: 0; break-inside: avoid; }
img { display: block; max-width: 100%; height: auto; }
.quiet, dt { color: #595959; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-size: .85rem; font-variant-numeric: tabular-nums; }
th, td { padding: .15rem .9rem .15rem 0; text-align: left; white-space: nowrap;
  border-bottom: 1px solid #e2e2e2; }
.long { white-space: normal; min-width: 20rem; }
th { border-color: #222; }
dl { display: grid; grid-template-columns: fit-content(40%) 1fr; gap: .1rem 1rem; font-size: .85rem;
  margin: 0; }
dd { margin: 0; }
@media print { img { min-width: 0 !important; } nav { display: none; } }
"""


@dataclass(frozen=True)
class Picture:
    chart: Chart
    svg: bytes
    inches: tuple[float, float]


def _text(value: str) -> str:
    return escape(printable(value))


def page(sections: Sequence[Section], pictures: Sequence[Sequence[Picture]]) -> bytes:
    """`pictures` has those of each section."""
    title = f"funtools report: {listing([*dict.fromkeys(section.source for section in sections)], 3)}"
    lines = [
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<link rel="icon" href="data:,">\n<title>{_text(title)}</title>\n<style>{_STYLE}</style>\n</head>',
        "<body>\n<h1>funtools report</h1>",
    ]
    if len(sections) > 1:
        links = [
            f'<li><a href="#section{number}">{_text(section.title)}</a> '
            f'<span class="quiet">{_text(section.source)}</span></li>'
            for number, section in enumerate(sections, 1)
        ]
        lines += ["<nav><ol>", *links, "</ol></nav>"]
    for number, (section, own) in enumerate(zip(sections, pictures, strict=True), 1):
        lines += [f'<section id="section{number}">', *_section(section, own), "</section>"]
    lines.append(
        f'<footer><p class="quiet"><br>Drawn by funtools {__version__}.</p></footer>\n</body>\n</html>\n'
    )
    return "\n".join(lines).encode()


def _section(section: Section, pictures: Sequence[Picture]) -> Iterator[str]:
    yield f'<h2>{_text(section.title)}</h2>\n<p class="quiet">{_text(section.source)}</p>'
    for picture in pictures:
        title, (width, height) = _text(picture.chart.title), (_PIXELS_PER_INCH * x for x in picture.inches)
        # On a narrow screen a figure shrinks while it can be read, and then scrolls.
        yield (
            f"<figure>\n<figcaption><h3>{title}</h3><p>{_text(picture.chart.caption)}</p></figcaption>\n"
            f'<div class="scroll"><img alt="{title}" width="{width:.0f}" height="{height:.0f}" '
            f'style="min-width: {0.62 * width:.0f}px" '
            f'src="data:image/svg+xml;base64,{base64.b64encode(picture.svg).decode()}"></div>\n</figure>'
        )
    if not pictures:
        yield "<p>There is nothing to draw: the result has too few rows or values.</p>"
    if section.head:
        yield from _table(section.head)
    if section.facts:
        yield "<h3>Provenance</h3>\n<dl>"
        yield from (f"<dt>{_text(name)}</dt><dd>{_text(fact)}</dd>" for name, fact in section.facts.items())
        yield "</dl>"


def _table(head: Head) -> Iterator[str]:
    sizes = [
        f"{f'The first {shown} of ' * (shown < count)}{count:,} {noun}{'s' * (count != 1)}."
        for shown, count, noun in zip(
            (len(head.rows), len(head.header)), head.shape, ("row", "column"), strict=True
        )
    ]
    yield f'<h3>Table: {_text(head.table)}</h3>\n<p class="quiet">{" ".join(sizes)}</p>'
    yield '<div class="scroll"><table>'
    for tag, row in [("th", head.header), *(("td", row) for row in head.rows)]:
        cells = (f"<{tag}{' class=long' * (len(cell) > 60)}>{_text(cell)}</{tag}>" for cell in row)
        yield f"<tr>{''.join(cells)}</tr>"
    yield "</table></div>"
