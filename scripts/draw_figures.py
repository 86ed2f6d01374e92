"""Redraws docs/figures/ from the public data that FUNTOOLS_TEST_DATA names. docs/report.md credits it.

python -m scripts.draw_figures
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from funtools.io.variants import read_variants
from funtools.report.sections import read_sections

FIGURES = Path(__file__).parent.parent / "docs" / "figures"


def funtools(*arguments):
    subprocess.run([sys.executable, "-m", "funtools", *map(str, arguments), "--quiet"], check=True)


def draw(data, scratch):
    marks = sorted(data.glob("signal/counts/E116-*.bigwig"))
    funtools("score", *marks, "-o", scratch / "E116.bw")
    funtools("csp", "fit", data / "states/roadmap127_15state.tsv.gz", "-o", scratch / "csp.h5")
    variants = read_variants(data / "gwas/masterfile9.tsv.gz")
    locus = read_sections([*marks, scratch / "E116.bw"], "chr11:1,869,001-1,882,000", variants)[-1]
    (patterns,) = read_sections([scratch / "csp.h5"])
    FIGURES.mkdir(exist_ok=True)
    for section in (locus, patterns):
        chart = section.charts[0]
        chart.figure().savefig(FIGURES / f"{chart.name}.png", dpi=130)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        draw(Path(os.environ["FUNTOOLS_TEST_DATA"]), Path(directory))
