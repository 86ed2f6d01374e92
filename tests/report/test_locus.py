"""Tracks along the genome, and the locus view."""

import numpy as np
import pytest

from funtools.funlda.valley import valley_scores
from funtools.io.tracks import open_signal
from funtools.io.variants import read_variants
from funtools.report import tracks
from funtools.report.sections import read_sections
from funtools.roadmap import epigenomes
from tests.report.drawn import (
    FIXTURES,
    assert_legible,
    axes_of,
    bar_lengths,
    cells,
    charts,
    points,
    row_names,
)

REGION = "chr1:100,001-120,000"


def heights(axes, name, bases):
    """A profile at these bases, as shares of its range."""
    row = row_names(axes).index(name)
    levels, edges, baseline = axes.patches[row].get_data()
    return (baseline - levels[edges.searchsorted(bases, "right") - 1]) / 0.85


@pytest.fixture(scope="module")
def scored(funtools, example, tmp_path_factory):
    folder, marks = tmp_path_factory.mktemp("locus"), sorted(example.glob("tracks/liver-*.bw"))
    for name in ("liver.bw", "liver.bedGraph", "liver.h5"):
        funtools("score", *marks, "-o", folder / name)
    funtools("valley", *marks, "-o", folder / "features.h5")
    return folder, marks


def test_marks_valleys_score_and_variants(scored, tsv):
    folder, marks = scored
    listed = tsv({"chrom": ["1"] * 4, "pos": [100_000, 100_001, 110_000, 120_001], "id": list("abcd")})
    files = [*marks, folder / "liver.bw"]
    figure = charts(*files, region=REGION, variants=read_variants(listed))["locus"].figure()
    lanes, variants = figure.axes
    assert row_names(lanes)[:3] == ["DNase", "H3K27ac", "H3K27ac valleys"] and row_names(lanes)[-1] == "score"
    assert lanes.get_xlim() == variants.get_xlim() == (100_000, 120_000)
    signal = open_signal(marks[1]).bins("chr1", 0, 8000, 25)
    score = open_signal(folder / "liver.bw").bins("chr1", 4000, 4800, 25)
    bases = np.arange(100_000, 120_000, 25)
    for name, values in [
        ("H3K27ac", signal[4000:4800]),
        ("H3K27ac valleys", valley_scores(signal)[4000:4800]),
    ]:
        np.testing.assert_allclose(heights(lanes, name, bases), values / values.max(), atol=1e-5)
    np.testing.assert_allclose(heights(lanes, "score", bases), score, atol=1e-5)
    assert points(variants)[:, 0].tolist() == [100_000.5, 109_999.5]
    assert [text.get_text() for text in variants.texts] == ["b", "c", "Variants"]
    assert_legible(figure)


def test_stored_features_take_the_place_of_computed_valleys(scored):
    folder, marks = scored
    names = row_names(
        axes_of([*marks, folder / "features.h5", folder / "liver.h5"], "locus", region=REGION)[0]
    )
    assert names.count("H3K27ac valleys") == names.count("H3K27ac") == names.count("DNase") == 1


def test_every_form_of_scores_gives_the_same_active_locus(scored):
    drawn = [axes_of(scored[0] / name, "locus")[0] for name in ("liver.bw", "liver.bedGraph", "liver.h5")]
    start, end = drawn[0].get_xlim()
    scores = [heights(axes, row_names(axes)[0], np.arange(start, end, 25)) for axes in drawn]
    assert end - start == 20_000 and all(axes.get_xlim() == (start, end) for axes in drawn)
    np.testing.assert_allclose(scores, [scores[0]] * 3, atol=1e-5)
    stretches = open_signal(scored[0] / "liver.bw").bins("chr1", 0, 50, 20_000)
    assert scores[0].mean() > np.nanquantile(stretches, 0.75)


def test_the_locus_is_at_the_highest_variant(tsv, tmp_path):
    (tmp_path / "gut.bedGraph").write_text(
        "chr1\t0\t50000\t1\nchr2\t0\t70000\t0.1\nchr2\t70000\t99000\t0.8\n"
    )
    variants = read_variants(tsv({"chrom": ["chr2"] * 2, "pos": [20_000, 75_001], "id": ["low", "high"]}))
    section = read_sections([tmp_path / "gut.bedGraph"], variants=variants)[-1]
    assert section.source == "chr2:65,001-85,000"
    assert section.head.rows == [["chr2", "75001", "high", "0.8"]]


def test_a_wide_region_shows_means(scored):
    axes = axes_of(scored[0] / "liver.h5", "locus", region="chr1")[0]
    levels, edges, baseline = axes.patches[0].get_data()
    whole = open_signal(scored[0] / "liver.bw").bins("chr1", 0, int(edges[-1]) // 25, 25)
    assert len(levels) <= 1000
    assert (baseline - levels) @ np.diff(edges) / 0.85 == pytest.approx(25 * np.nansum(whole), rel=1e-3)


def test_a_long_table_of_127_tissues_is_thinned_but_keeps_the_region(tsv, monkeypatch):
    monkeypatch.setattr(tracks, "_MOST_CELLS", 20_000)
    starts, names = np.arange(2000) * 50_000, list(epigenomes())
    values = np.random.default_rng(0).random((127, 2000)).round(3)
    place = {"chrom": ["chr1"] * 2000, "start": starts, "end": starts + 50_000}
    found = charts(tsv(place | dict(zip(names, values, strict=True))), region="chr1:5,050,001-5,060,000")
    figure = found["locus"].figure()
    order = [names.index(name.split()[0]) for name in row_names(figure.axes[0])]
    np.testing.assert_allclose(cells(figure.axes[0])[:, 0], values[order, 101], atol=1e-6)
    assert len(order) == 127 and "evenly spread windows" in found["genome"].caption
    assert_legible(figure)


@pytest.mark.parametrize("labels", [["E1", "E2", "E10"], ["1", "2", "10"], ["Active", "Poised", "Quiet"]])
def test_a_segmentation_gives_shares_and_a_row_per_state(tmp_path, labels):
    edges = np.cumsum([0, *[200, 600, 1200] * 10])
    rows = [f"chr1\t{edges[n]}\t{edges[n + 1]}\t{labels[n % 3]}\n" for n in range(30)]
    (tmp_path / "cell.bed").write_text("".join(rows))
    shares, locus = (axes_of(tmp_path / "cell.bed", name)[0] for name in ("state-shares", "locus"))
    assert row_names(shares) == row_names(locus) == labels
    np.testing.assert_allclose(bar_lengths(shares), [10, 30, 60])
    assert locus.collections[1].get_segments()[1].tolist() == [[200, 1], [800, 1]]


def test_roadmaps_segmentations_share_a_figure_and_its_colours(tmp_path):
    states = {"E003": ["1_TssA", "15_Quies"], "E116": ["7_Enh", "15_Quies"]}
    for tissue, labels in states.items():
        rows = [f"chr1\t{200 * n}\t{200 * n + 200}\t{labels[n % 2]}\n" for n in range(8)]
        (tmp_path / f"{tissue}_15_coreMarks_mnemonics.bed").write_text("".join(rows))
    shares, locus = (axes_of(sorted(tmp_path.iterdir()), name)[0] for name in ("state-shares", "locus"))
    assert row_names(shares) == ["1_TssA", "7_Enh", "15_Quies"]
    assert cells(shares).tolist() == [[50, 0], [0, 50], [50, 50]]
    assert row_names(locus) == ["E003 ESC.H1", "E116 BLD.GM12878"]
    assert cells(locus)[:, 0, :3].tolist() == [[1, 0, 0], [1, 1, 0]]


def test_a_column_of_remarks_does_not_turn_scores_into_states(funtools, tsv):
    table = tsv({"chrom": ["chr1"], "start": [0], "end": [25], "E003": [0.5], "remark": ["check"]})
    assert "column remark: 'check' is not a number" in funtools("report", table, code=1).err


def test_several_samples_states_and_plain_regions(tsv, tmp_path):
    place = {"chrom": ["chr1"] * 2, "start": [0, 200], "end": [200, 800]}
    axes = axes_of(tsv(place | {"a": ["E10", "E2"], "b": ["E2", "NA"]}), "state-shares")[0]
    assert row_names(axes) == ["E2", "E10"] and cells(axes).tolist() == [[75, 100], [25, 0]]
    (tmp_path / "peaks.bed").write_text("chr1\t100\t200\nchr1\t400\t500\n")
    axes = axes_of(tmp_path / "peaks.bed", "locus")[0]
    np.testing.assert_allclose(heights(axes, "peaks regions", [99, 100, 199, 200]), [0, 1, 1, 0], atol=1e-9)


def test_files_of_two_builds_get_a_locus_each(funtools):
    files = [FIXTURES["scores"], FIXTURES["calls"]]
    assert [section.title for section in read_sections(files)].count("Locus") == 2
    assert "one build" in funtools("report", *files, "--region", "chr1", code=1).err


def test_tissues_are_picked_and_bad_options_refused(funtools, example, scored):
    marks = sorted(example.glob("tracks/*-DNase.bw"))
    assert row_names(axes_of(marks, "locus", tissues=["HEART"])[0]) == ["heart DNase"]
    assert "no tissue 'gut'" in funtools("report", *marks, "--tissue", "gut", code=1).err
    assert "has no chr9" in funtools("report", *marks, "--region", "chr9:1-5", code=1).err
    assert (
        "no track has data"
        in funtools("report", scored[0] / "liver.bedGraph", "--region", "1:9,000,000", code=1).err
    )
    assert "locus view" in funtools("report", FIXTURES["jaccard"], "--region", "chr1", code=2).err
