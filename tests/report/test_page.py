"""The page and the figures' files."""

import base64
import json
import os
import re
import shutil
import subprocess
import sys
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pytest

from funtools.report import build
from funtools.report.canvas import short
from funtools.report.charts import Chart, Section
from funtools.report.sections import tables_section
from tests.conftest import ROOT
from tests.report.drawn import FIXTURES, HOSTILE, columns, legend

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


def svgs(page):
    return [base64.b64decode(text) for text in re.findall(r'src="data:image/svg\+xml;base64,([^"]*)"', page)]


@pytest.fixture
def named(tsv):
    """A matrix with awkward names, in a file with one."""
    names = [*HOSTILE, "<script>alert(1)</script>", "bell\a"]
    index = 0.5 + 0.5 * np.eye(len(names))
    return tsv({"tissue": names, **dict(zip(names, index, strict=True))}, '<img src=x> "$&.tsv')


@pytest.mark.parametrize("form", ["png", "pdf", "svg"])
def test_names_stay_text(funtools, named, tmp_path, form):
    run = funtools("report", named, "--figures", tmp_path / "out", "--format", form)
    assert not re.search("<b>|<script|<img src=x|\a", run.out)
    assert set(HOSTILE) <= {unescape(cell) for cell in re.findall("<th[^>]*>(.*?)</th>", run.out)}
    shown = {element.text for element in ElementTree.fromstring(svgs(run.out)[0]).iter()}
    assert {*map(short, HOSTILE), "<script>alert(1)</script>"} <= shown
    files = sorted((tmp_path / "out").iterdir())
    assert [file.name for file in files] == [f"img_src_x-{name}.{form}" for name in ("jaccard", "mds")]
    assert files[0].read_bytes().startswith({"png": b"\x89PNG", "pdf": b"%PDF", "svg": b"<?xml"}[form])
    assert all("no installed font" in line for line in run.err.splitlines())


def test_no_legend_entry_is_dropped():
    names = ["_lead", "$x^2$", "_nolegend_"]
    table = columns(
        {"score": names, "recall": [1] * 3, "precision": [0.5] * 3, "false_positive_rate": [1] * 3}
    )
    assert legend(tables_section("accuracy", {"curves": table}).charts[0].figure().axes[1]) == names


def test_figure_names_are_safe_and_distinct():
    sources = [*HOSTILE, "..", "-rf", "肝" * 300, "x/Model.h5", "y/model.h5", "model.tsv.gz", "Mu\u0308ller"]
    names = build.figure_names([Section("", source, [Chart("map", "", "", print)] * 2) for source in sources])
    assert len({name.casefold() for name in names}) == 2 * len(sources)
    assert all(re.fullmatch(r"\w[\w-]*", name) and len(name.encode()) < 240 for name in names)
    assert {"Model-map", "model-map-3", "Müller-map-4"} <= set(names)


def test_a_rerun_gives_the_same_bytes_whatever_the_settings(tmp_path):
    (tmp_path / "matplotlibrc").write_text("text.usetex: True\nfont.size: 30\nsvg.image_inline: False\n")
    program = (
        "import sys; from funtools.report.build import *; from funtools.report.sections import *\n"
        "sections = read_sections([sys.argv[1], '-'])\n"
        "for form in ('png', 'pdf'): write_report(sections, sys.argv[2] + '.html', sys.argv[2], form)\n"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    odd = {"MATPLOTLIBRC": str(tmp_path), "SOURCE_DATE_EPOCH": "5", "PYTHONHASHSEED": "7"}
    for name, settings in (("a", {}), ("b", odd)):
        command = [sys.executable, "-c", program, FIXTURES["trait-correlations"], tmp_path / name]
        subprocess.run(command, input=b"chr1\t5\t90\n", cwd=ROOT, env=os.environ | settings, check=True)
    first, second = ({file.name: file.read_bytes() for file in (tmp_path / name).iterdir()} for name in "ab")
    assert len(first) == 6 and first == second and "stdin-genome.pdf" in first
    assert (tmp_path / "a.html").read_bytes() == (tmp_path / "b.html").read_bytes()


def test_a_failure_leaves_the_older_files(funtools, tmp_path):
    page, figures = tmp_path / "page.html", tmp_path / "figures"
    page.write_text("older")
    (figures / "jaccard-mds.svg").mkdir(parents=True)
    funtools("report", FIXTURES["jaccard"], "-o", page, "--figures", figures, "--format", "svg", code=1)
    assert page.read_text() == "older"
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["figures", "jaccard-mds.svg", "page.html"]


def test_bad_outputs_are_refused_before_reading(funtools, tmp_path):
    (tmp_path / "file").touch()
    assert "NAME.html" in funtools("report", "absent.h5", "-o", tmp_path / "figure.png", code=2).err
    assert "--figures" in funtools("report", "absent.h5", "--format", "pdf", code=2).err
    assert (
        "png, svg, pdf"
        in funtools("report", "absent.h5", "--figures", tmp_path, "--format", "gif", code=2).err
    )
    assert "not a writable" in funtools("report", "absent.h5", "--figures", tmp_path / "file/in", code=1).err


PROBE = """<!doctype html><link rel="icon" href="data:,"><pre></pre>
<iframe src="page.html" width="375" onload="probe(this.contentDocument)"></iframe>
<script>function probe(page) {
  const decoded = [...page.images].map(image => {
    const pen = new OffscreenCanvas(64, 64).getContext("2d");
    pen.drawImage(image, 0, 0, 64, 64);
    return image.naturalWidth > 0 && pen.getImageData(0, 0, 64, 64).data.some(x => x > 0 && x < 250);
  });
  document.querySelector("pre").textContent = JSON.stringify({
    decoded,
    requests: page.defaultView.performance.getEntriesByType("resource").map(entry => entry.name),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    elements: page.querySelectorAll("script, b, iframe").length,
    links: [...page.links].map(link => page.querySelector(link.getAttribute("href")) !== null),
  });
}</script>"""


@pytest.mark.skipif(CHROMIUM is None, reason="no Chromium")
def test_the_page_in_chromium(funtools, named, tmp_path, monkeypatch):
    monkeypatch.delenv("LD_PRELOAD", raising=False)  # Chromium hangs under AddressSanitizer's runtime
    funtools("report", named, FIXTURES["scores"], FIXTURES["gqtl"], "-o", tmp_path / "page.html")
    (tmp_path / "probe.html").write_text(PROBE)
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--allow-file-access-from-files", "--dump-dom"]
    options += [
        "--disable-background-networking",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ]
    options += ["--enable-logging=stderr", f"--user-data-dir={tmp_path / 'profile'}"]
    url = (tmp_path / "probe.html").as_uri()
    run = subprocess.run([CHROMIUM, *options, url], capture_output=True, text=True, timeout=120, check=True)
    # A request that the page's policy blocks is a console error too.
    assert [line for line in run.stderr.splitlines() if "CONSOLE" in line] == []
    found = json.loads(unescape(re.search("<pre>(.*)</pre>", run.stdout)[1]))
    assert found == {"decoded": [True] * 6, "requests": [], "overflow": 0, "elements": 0, "links": [True] * 4}
    for svg in svgs((tmp_path / "page.html").read_text()):
        assert all(link.startswith((b"#", b"data:")) for link in re.findall(rb'href="([^"]*)', svg))
