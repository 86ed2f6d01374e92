"""Every kind of result gives a section, from HDF5 and from text, however little it holds."""

import numpy as np
import pytest

from funtools.io.store import open_store
from funtools.io.tsv import write_tsv
from funtools.report.charts import VIEWS
from funtools.report.sections import KINDS, read_sections, tables_section
from tests.report.drawn import FIXTURES, cells, charts, tables_of

FIGURES = {
    "accuracy": "aupr auroc widths",
    "association": "associations coherence eqtls features-by-state",
    "calls": "genome locus tracks",
    "counts": "genome locus tracks",
    "csp": "convergence patterns state-shares",
    "csp-enrichment": "loci trait-patterns trait-states",
    "csp-power": "power",
    "csp-predictor": "accuracy curves patterns",
    "csp-variants": "variant-patterns",
    "eqtl-enrichment": "best-tissues rankings z-scores",
    "features": "genome locus",
    "funlda-model": "class-densities class-profiles perplexity tissue-proportions",
    "gene-enrichment": "gene-sets genes",
    "gqtl": "manhattan states",
    "gqtl-replication": "manhattan quantiles",
    "heritability": "enrichment rankings",
    "hmm": "convergence emissions transitions",
    "hmm-comparison": "matches",
    "hmm-selection": "selection",
    "hmm-subset": "confusion recovered",
    "jaccard": "jaccard mds",
    "ld-scores": "sizes",
    "motif-enrichment": "motifs",
    "overlap-enrichment": "distances labels overlaps",
    "posteriors": "genome locus",
    "scores": "genome locus",
    "segmentation": "locus state-shares",
    "status-association": "status",
    "sumstats": "manhattan quantiles",
    "table-scores": "distribution",
    "trait-correlations": "trait-correlations",
    "variant-scores": "distribution functional-share top-variants",
}
BINNED = {"features", "scores", "counts", "calls", "segmentation", "posteriors"}


def test_every_released_kind_is_known():
    kinds = set()
    for path in FIXTURES.values():
        with open_store(path) as store:
            kinds.add(store.kind)
    assert kinds - {"checkpoint", "hmm-checkpoint"} == set(KINDS) == set(FIGURES)
    assert {kind for view in VIEWS for kind in view.kinds} <= kinds


@pytest.mark.parametrize("kind", FIGURES)
def test_a_released_file_gives_a_whole_section(kind):
    sections = read_sections([FIXTURES[kind]])
    found = [chart for section in sections for chart in section.charts]
    assert sorted({chart.name for chart in found}) == FIGURES[kind].split()
    for chart in found:
        assert 1 <= chart.caption.count(". ") + 1 <= 2 and chart.caption.endswith(".")
        assert any(axes.has_data() for axes in chart.figure().axes)
    main = tables_of(FIXTURES[kind])[KINDS[kind][1]]
    assert sections[0].head.header == list(main)[:24]
    assert len(sections[0].head.rows) == min(10, len(next(iter(main.values()))))
    assert sections[0].facts["software"].startswith("funtools ")


@pytest.mark.parametrize("kind", sorted(set(FIGURES) - BINNED))
def test_the_printed_table_is_known_by_its_header(kind, tmp_path):
    name, table = next(iter(tables_of(FIXTURES[kind]).items()))
    table = (
        tables_of(FIXTURES[kind])[KINDS[kind][1]] if kind in ("hmm", "ld-scores", "variant-scores") else table
    )
    write_tsv(tmp_path / "printed.tsv", table)
    (section,) = read_sections([tmp_path / "printed.tsv"])
    names = {chart.name for chart in section.charts}
    assert names and names <= ({"transitions"} if name == "confusion" else set(FIGURES[kind].split()))
    assert section.head.shape == (len(next(iter(table.values()))), len(table))


@pytest.mark.parametrize("kind", sorted(set(FIGURES) - BINNED))
def test_no_values_one_row_and_no_rows(kind):
    def changed(change):
        tables = tables_of(FIXTURES[kind])
        return tables_section(kind, {t: {c: change(x) for c, x in own.items()} for t, own in tables.items()})

    empty = changed(lambda values: values[:0])
    assert empty.charts == [] and empty.head.rows == [] and empty.head.header
    rows = slice(None) if kind == "jaccard" else slice(1)
    for chart in changed(lambda x: (x * np.nan if x.dtype.kind == "f" else x)[rows]).charts:
        assert np.isfinite([axes.axis() for axes in chart.figure().axes]).all()


def test_a_table_without_hits_says_so(funtools, tmp_path):
    (tmp_path / "hits.tsv").write_text("chrom\tpos\tid\tstate\tmark\tbeta\tse\tp\n")
    page = funtools("report", tmp_path / "hits.tsv").out
    assert "gQTLs" in page and "nothing to draw" in page and "0 rows." in page


def test_chromhmm_files_give_the_model(funtools, tmp_path):
    funtools("export", FIXTURES["hmm"], "--format", "chromhmm", "-o", tmp_path)
    stored = charts(FIXTURES["hmm"])
    for file, name in [
        ("model", "emissions"),
        ("model", "transitions"),
        ("emissions",) * 2,
        ("transitions",) * 2,
    ]:
        ours, theirs = (each[name].figure().axes[0] for each in (stored, charts(tmp_path / f"{file}_2.txt")))
        np.testing.assert_allclose(cells(theirs), cells(ours), atol=1e-6)


@pytest.mark.parametrize(
    "text",
    [
        "name\tage\nAda\t36\n",
        "tissue\tweight\nliver\t3\nheart\t4\n",
        "state\tcount\n1\t30\n",
        "player\tscore\nAda\t36\n",
        "chrom\tpos\tid\tref\talt\nchr1\t5\trs1\tA\tG\n",
        "chrom\tpos\tid\tbeta\tp\nchr1\t5\trs1\t0.1\t0.5\n",
        "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\nchr1\t5\trs1\n",
        ">chr1\nACGT\n",
    ],
)
def test_anything_else_is_refused_before_drawing(funtools, tmp_path, monkeypatch, text):
    monkeypatch.setattr("funtools.report.canvas.drawn", None)
    (tmp_path / "other.txt").write_text(text)
    run = funtools("report", FIXTURES["hmm"], tmp_path / "other.txt", "-o", tmp_path / "page.html", code=1)
    assert "other.txt is not a result" in run.err
    assert [path.name for path in tmp_path.iterdir()] == ["other.txt"]


def test_a_checkpoint_is_no_result(funtools):
    assert "which is no result" in funtools("report", FIXTURES["hmm-checkpoint"], code=1).err


def test_a_table_as_pandas_or_a_spreadsheet_saves_it(tmp_path):
    text = "\ufeffChrom;Pos;State;Mark;P\r\n2,0;5;1;m;0,01\r\n2,0;9;1;m;1,5E-400\r\n"
    (tmp_path / "hits.csv").write_text(text, encoding="utf-8")
    axes = charts(tmp_path / "hits.csv")["manhattan"].figure().axes[0]
    np.testing.assert_allclose(axes.lines[0].get_xydata(), [[5, 2], [9, 400 - np.log10(1.5)]])
    assert axes.get_xlabel().startswith("Position on 2 (")


def test_a_bad_value_names_its_line(funtools, tmp_path):
    (tmp_path / "hits.tsv").write_text("chrom\tpos\tstate\tmark\tp\nchr1\t5\t1\tm\t0.1\nchr1\t6\t1\tm\t7\n")
    assert (
        "line 3, column p: '7' is not a probability" in funtools("report", tmp_path / "hits.tsv", code=1).err
    )
