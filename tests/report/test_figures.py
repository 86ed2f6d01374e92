"""The papers' figures show the results' own numbers, under the right names."""

import numpy as np
import pytest
from matplotlib.colors import to_hex
from sklearn.metrics import precision_recall_curve, roc_auc_score, roc_curve

from funtools.errors import DataError
from funtools.metrics import Ranking
from funtools.report.results import words
from funtools.report.sections import read_sections, tables_section
from funtools.roadmap import epigenomes
from tests.report.drawn import (
    FIXTURES,
    assert_legible,
    axes_of,
    bar_lengths,
    cells,
    charts,
    column_names,
    columns,
    dots,
    legend,
    points,
    row_names,
    tables_of,
)

ROADMAP = list(epigenomes())


def ids(names):
    return [name.split()[0] for name in names]


def test_funlda_model():
    path, tables = FIXTURES["funlda-model"], tables_of(FIXTURES["funlda-model"])
    profiles = axes_of(path, "class-profiles")[0]
    means = np.column_stack([tables["classes"][name] for name in column_names(profiles)])
    np.testing.assert_allclose(cells(profiles), means / means.max(axis=0))
    assert row_names(profiles)[0] == f"1 inactive ({tables['classes']['share'][0]:.1%})"
    assert f"{means[0, 0]:.2f}" in [text.get_text() for text in profiles.texts]
    shares = [100 * tables["proportions"][f"class{number}"] for number in (1, 2, 3)]
    np.testing.assert_allclose(cells(axes_of(path, "tissue-proportions")[0]), shares)
    curve, ring = axes_of(path, "perplexity")[0].lines
    np.testing.assert_allclose(curve.get_ydata(), tables["perplexity"]["perplexity"])
    assert list(ring.get_xdata()) == [3]
    # Classes are numbered by rising activity, so their peaks move right.
    ridges = [each.get_paths()[0].vertices for each in axes_of(path, "class-densities")[0].collections]
    peaks = [ridge[ridge[:, 1].argmin(), 0] for ridge in ridges]
    assert len(peaks) == 3 and peaks[0] < peaks[2]


def test_jaccard_of_127_tissues_is_clustered_and_legible(tsv):
    family = np.random.default_rng(0).integers(0, 4, 127)
    index = np.where(family[:, None] == family, 0.6, 0.2) + 0.4 * np.eye(127)
    found = charts(tsv({"tissue": ROADMAP, **dict(zip(ROADMAP, index, strict=True))}))
    figure = found["jaccard"].figure()
    axes, bar = figure.axes
    order = [ROADMAP.index(name) for name in ids(row_names(axes))]
    assert sorted(order) == list(range(127)) and column_names(axes) == row_names(axes)
    assert np.count_nonzero(np.diff(family[order])) == 3
    np.testing.assert_allclose(cells(axes), index[np.ix_(order, order)].clip(max=0.6))
    assert "E116 BLD.GM12878" in row_names(axes) and bar.get_ylabel() == "Jaccard index"
    strip = [to_hex(colour) for colour in axes.collections[0].get_facecolor()]
    assert strip == [epigenomes()[ROADMAP[row]].colour.lower() for row in order]
    assert set(legend(axes)) == {each.group for each in epigenomes().values()}
    assert_legible(figure)
    assert len(points(found["mds"].figure().axes[0])) == 127


def test_mds_and_a_matrix_whose_rows_were_sorted(tsv):
    layout = tables_of(FIXTURES["jaccard"])["layout"]
    drawn = points(axes_of(FIXTURES["jaccard"], "mds")[0])
    np.testing.assert_allclose(drawn, np.column_stack([layout["mds1"], layout["mds2"]]))
    table = {"tissue": ["c", "a", "b"], "a": [0.1, 1, 0.5], "b": [0.3, 0.5, 1], "c": [1, 0.1, 0.3]}
    axes = axes_of(tsv(table), "jaccard")[0]
    assert cells(axes)[row_names(axes).index("b"), column_names(axes).index("c")] == 0.3
    assert cells(axes_of(tsv({"tissue": ["liver"], "liver": [1]}), "jaccard")[0]).tolist() == [[1]]


def test_curves_match_scikit_learn(funtools, tsv, tmp_path):
    rng = np.random.default_rng(1)
    labels = rng.random(5000) < 0.2
    scores = {
        "weak": (rng.normal(size=5000) + 0.3 * labels).round(1),
        "good": rng.normal(size=5000) + 2 * labels,
    }
    table = tsv({"label": labels, **scores})
    funtools("enrich", "auc", table, "--label", "label", "--bootstrap", 20, "-o", tmp_path / "auc.h5")
    roc, precision = axes_of(tmp_path / "auc.h5", "curves")
    for number, name in enumerate(["good", "weak"]):
        area, (x, y) = roc_auc_score(labels, scores[name]), roc.lines[number].get_data()
        assert legend(precision)[number] == f"{name} (AUROC {area:.3f})"
        assert np.trapezoid(y, x) == pytest.approx(area, abs=1e-3) and len(x) < 810
        assert dots(axes_of(tmp_path / "auc.h5", "auroc")[0])[name] == pytest.approx(area, abs=1e-5)
        ours = Ranking(labels, scores[name]).curve().round(9)
        rate, recall, _ = roc_curve(labels, scores[name], drop_intermediate=False)
        assert {*zip(ours[0], ours[2], strict=True)} <= {*zip(recall.round(9), rate.round(9), strict=True)}
        assert set(ours[1]) <= set(precision_recall_curve(labels, scores[name])[0].round(9))
    assert precision.lines[-1].get_ydata()[0] == pytest.approx(labels.mean())
    assert roc.lines[0].get_linestyle() != roc.lines[1].get_linestyle()


def test_eqtl_rankings():
    path, tables = FIXTURES["eqtl-enrichment"], tables_of(FIXTURES["eqtl-enrichment"])
    best, pairs = tables["best"], tables["pairs"]
    names = [f"{ours}: {theirs}" for ours, theirs in zip(best["eqtl_tissue"], best["tissue"], strict=True)]
    assert dots(axes_of(path, "best-tissues")[0]) == dict(zip(names, best["ratio"], strict=True))
    for axes in axes_of(path, "rankings"):
        rows = pairs["eqtl_tissue"] == axes.get_title("left")
        assert [*dots(axes).items()] == [*zip(pairs["tissue"][rows], pairs["z"][rows], strict=True)]


def test_heritability_of_127_tissues_with_a_missing_one(tsv):
    z = np.append(np.linspace(-2, 6, 126), np.nan)
    table = {"trait": ["height"] * 127, "annotation": ROADMAP, "z": z, "fdr": np.where(z > 5, 0.01, 0.5)}
    found = charts(tsv(table | {"enrichment": 2 * z, "enrichment_se": np.ones(127)}))
    figure = found["rankings"].figure()
    assert ids([name for axes in figure.axes for name in row_names(axes)]) == [*ROADMAP[-2::-1], ROADMAP[-1]]
    np.testing.assert_allclose([*dots(figure.axes[0], filled=True).values()], z[z > 5][::-1], rtol=1e-5)
    assert "NA" in [text.get_text() for text in figure.axes[-1].texts]
    assert_legible(figure)
    interval = found["enrichment"].figure().axes[0].collections[0].get_segments()[0]
    np.testing.assert_allclose(interval[:, 0], [12 - 1.96, 12 + 1.96])


def test_trait_correlations():
    table = tables_of(FIXTURES["trait-correlations"])["results"]
    axes = axes_of(FIXTURES["trait-correlations"], "trait-correlations")[0]
    place = row_names(axes).index
    for first, second, r in zip(table["trait1"], table["trait2"], table["r"], strict=True):
        assert cells(axes)[place(first), place(second)] == cells(axes)[place(second), place(first)] == r


def test_patterns_of_127_epigenomes():
    rng = np.random.default_rng(2)
    matrix, clusters, share = rng.integers(1, 6, (50, 127)), rng.integers(1, 11, 127), rng.dirichlet([1] * 50)
    tables = {
        "patterns": {
            "pattern": np.arange(1, 51),
            "share": share,
            **dict(zip(ROADMAP, matrix.T, strict=True)),
        },
        "clusters": columns({"epigenome": ROADMAP, "cluster": clusters}),
    }
    figure = tables_section("csp", tables).charts[0].figure()
    axes, shares = figure.axes
    order = [ROADMAP.index(name) for name in ids(column_names(axes))]
    assert clusters[order].tolist() == sorted(clusters)
    lines = [segment[0, 0] for segment in axes.collections[-1].get_segments()]
    assert lines == (np.flatnonzero(np.diff(clusters[order])) + 0.5).tolist()
    # Each group is darker than the last, so hue is not needed.
    lightness = cells(axes)[..., :3] @ [0.3, 0.59, 0.11]
    assert (np.unique(-lightness, return_inverse=True)[1].reshape(50, 127) + 1 == matrix[:, order]).all()
    np.testing.assert_allclose(bar_lengths(shares), 100 * share)
    assert_legible(figure)


def test_traits_by_patterns_are_signed_and_take_p_of_0(tsv):
    table = {"trait": ["a"] * 4, "pattern": [10, 2, 1, 3], "observed": [9, 0, 9, 1], "expected": [1, 5, 2, 1]}
    axes, bar = axes_of(
        tsv(table | {"p": ["0", "0.001", "1e-400", "NA"], "fdr": [0, 0.2, 0, 1]}), "trait-patterns"
    )
    assert column_names(axes) == ["1", "2", "3", "10"]
    np.testing.assert_allclose(cells(axes), [[400, -3, np.nan, 441]], atol=1)
    assert "p = 0 at 44" in bar.get_ylabel() and legend(axes) == ["FDR < 0.05", "No value"]
    assert [text.get_text() for text in axes.texts].count("400*") == 1


def test_a_credible_set_before_and_after(tsv):
    place = {"chrom": ["chr1"] * 3 + ["chr2"], "pos": [100, 300, 200, 5], "id": list("abcd"), "set": [1] * 4}
    found = tsv(place | {"pip": [0.6, 0.3, 0.1, 1], "posterior": [0.1, 0.1, 0.8, np.nan]})
    before, after = axes_of(found, "credible-set")
    assert points(before).round(9).tolist() == [[100, 0.6], [300, 0.3], [200, 0.1]]
    assert points(after)[0].tolist() == [200, 0.8] and before.axis() == after.axis()


def test_a_credible_set_shows_the_priors_effect_and_not_that_of_summing_to_one(tsv):
    # Sets 1 to 4 list a tenth of their probability, and their priors are flat. Set 5's prior moves it.
    sets = np.repeat([1, 2, 3, 4, 5], 2)
    table = {"chrom": ["chr1"] * 10, "pos": 100 * np.arange(1, 11), "id": list("abcdefghij"), "set": sets}
    found = tsv(table | {"pip": [0.075, 0.025] * 4 + [0.5, 0.5], "posterior": [0.75, 0.25] * 4 + [0.7, 0.3]})
    first, *_, last = read_sections([found])[0].charts
    for axes in first.figure().axes:
        np.testing.assert_allclose(points(axes), [[100, 0.75], [200, 0.25]])
    assert "sum to 0.1," in first.caption and "sum to" not in last.caption
    assert last.figure().axes[0].get_title("right") == "Set 5"


def test_a_few_hits_stand_over_their_own_chromosomes(tsv):
    hits = [(1, 2), (1, 240), (2, 50), (3, 180), (6, 32), (7, 5), (11, 120), (17, 44), (21, 1), (22, 24)]
    chroms, megabases = np.array(hits).T
    table = {"chrom": chroms, "pos": megabases * 10**6, "state": chroms, "mark": ["m"] * 10}
    (axes,) = axes_of(tsv(table | {"p": 10.0 ** -(10 + chroms)}), "manhattan")
    names = [int(label.get_text()) for label in axes.get_xticklabels()]
    assert names == sorted(set(chroms))
    borders = [x for path in axes.collections[0].get_paths() for x in np.unique(path.vertices[:, 0])]
    assert np.searchsorted(borders, axes.get_xticks()).tolist() == list(range(9))
    x, y = points(axes).T
    assert [names[band] for band in np.searchsorted(borders, x)] == (y - 10).round().tolist()


def test_a_predictors_curve_has_its_line_of_chance():
    curves = {"trait": ["t"] * 2, "recall": [0.5, 1], "precision": [0.4, 0.02], "false_positive_rate": [0, 1]}
    accuracy = {"trait": ["t"], "auroc": [0.7], "base_rate": [0.02]}
    (chart,) = tables_section("csp-predictor", {"curves": curves, "accuracy": accuracy}).charts
    assert list(chart.figure().axes[1].lines[-1].get_ydata()) == [0.02, 0.02]


def test_a_row_of_totals_is_refused_but_a_score_may_be_called_mean(tsv):
    areas = {"auroc": [0.6, 0.7], "aupr": [0.2, 0.3]}
    assert dots(axes_of(tsv({"score": ["a", "mean"], **areas}), "auroc")[0]) == {"mean": 0.7, "a": 0.6}
    for table in ({"score": ["a", "Total"], **areas}, {"state": ["1", "Mean"], "x_m": [0.1, 0.1]}):
        with pytest.raises(DataError, match=r"line 3, column .* begins a row of totals"):
            charts(tsv(table))


def test_emissions_of_225_tracks_and_100_states_are_grouped_by_mark(tsv):
    rng = np.random.default_rng(3)
    people, marks = rng.random((100, 75)).round(3), {"H3K27ac": 1, "H3K4me1": 0.5, "H3K4me3": 0.25}
    tracks = {f"P{n}_{mark}": factor * people[:, n] for n in range(75) for mark, factor in marks.items()}
    figure = charts(tsv({"state": np.arange(1, 101), **tracks}))["emissions"].figure()
    first = figure.axes[0]
    assert sorted(map(tuple, cells(first).T)) == sorted(map(tuple, people.T))
    for axes, (mark, factor) in zip(figure.axes, marks.items(), strict=False):
        assert axes.get_title() == mark
        np.testing.assert_allclose(cells(axes), factor * cells(first), atol=1e-6)
    assert row_names(first) == [str(state) for state in range(1, 101)]
    assert_legible(figure)


def test_transitions_convergence_selection_and_one_state(tsv):
    tables = tables_of(FIXTURES["hmm"])
    drawn = cells(axes_of(FIXTURES["hmm"], "transitions")[0])
    np.testing.assert_allclose(drawn.T, [tables["transitions"][name] for name in "12"])
    fit = axes_of(FIXTURES["hmm"], "convergence")[0]
    np.testing.assert_allclose(fit.lines[0].get_ydata(), tables["rounds"]["log_likelihood"])
    table = {"states": [10, 5, 15], "chosen": [1, 0, 0], "gqtls": [9, 2, 7], "log_likelihood": [-2, -3, -1]}
    gqtls, bic, _ = axes_of(tsv(table | {"bic": [5, 7, 6]}), "selection")
    assert gqtls.lines[0].get_xydata().tolist() == [[5, 2], [10, 9], [15, 7]]
    assert points(bic).tolist() == [[10, 5]]
    assert cells(axes_of(tsv({"state": [1], "H3K27ac": [0.25]}), "emissions")[0]).tolist() == [[0.25]]


def test_enrichment_has_roadmaps_colours_and_marks_significance(tsv):
    table = {"state": ["15_Quies", "1_TssA", "7_Enh"], "annotation": ["CpG"] * 3, "fold": [0.25, 8, 0]}
    axes = axes_of(tsv(table | {"p": [1, 0, 1], "fdr": [1, 0, 1]}), "overlaps")[0]
    assert row_names(axes) == ["1_TssA", "7_Enh", "15_Quies"]
    np.testing.assert_equal(cells(axes)[:, 0], [3, np.nan, -2])
    assert [to_hex(each) for each in axes.collections[0].get_facecolor()] == ["#ff0000", "#ffff00", "#ffffff"]
    assert "3.00*" in [text.get_text() for text in axes.texts]


def test_cases_against_controls(funtools, example, tmp_path):
    model, result = tmp_path / "model.h5", tmp_path / "cases.h5"
    funtools("stack-hmm", "binarize", example / "study/counts", "-o", tmp_path / "calls.h5")
    funtools("stack-hmm", "train", tmp_path / "calls.h5", "--states", 4, "-o", model)
    funtools(
        "stack-hmm", "associate", "--model", model, "--status", example / "study/status.tsv", "-o", result
    )
    tests, panels = tables_of(result)["associations"], axes_of(result, "cases-controls")
    assert len(panels) == 6
    for row, axes in enumerate(panels):
        controls, cases = (line.get_ydata() for line in axes.lines)
        assert axes.get_title("left") == f"State {tests['state'][row]}\n{words(tests['mark'])[row]}"
        assert (len(cases), len(controls)) == (tests["cases"][row], tests["controls"][row])
        assert np.mean(np.sign(cases[:, None] - controls) + 1) / 2 == pytest.approx(tests["auroc"][row])
    assert next(iter(dots(axes_of(result, "status")[0]).values())) == tests["auroc"][0]


def test_follow_ups_of_associations(tsv):
    table = {"distance": [-50_000, 0, 200, 50_000], "mark": ["m"] * 4, "r": [0.1, 0.2, 0.6, np.nan]}
    line = axes_of(tsv(table | {"genes": [5, 3, 1, 0]}), "distance")[0].lines[0]
    np.testing.assert_allclose(line.get_xydata(), [[-50, 0.1], [0.05, 0.3]])
    table = {
        "feature": ["A", "B"],
        "motif": ["M1", "M2"],
        "state": [1, 2],
        "same_state": [0, 1],
        "mark": ["m"] * 2,
    }
    axes = axes_of(tsv(table | {"motif_fdr": [0, 0], "p": [0.1, 0.001], "fdr": [1, 1]}), "regulators")[0]
    assert dots(axes, filled=True) == {"B, M2, state 2": pytest.approx(3)}


def test_a_long_manhattan_plot_keeps_its_peaks_in_few_points():
    rng, count = np.random.default_rng(4), 1_200_000
    p, singleton = rng.random(count), np.zeros(count)
    p[[10, 700_000, 900_000, 11]], singleton[700_000] = [1e-30, 1e-20, 1e-12, np.nan], 1
    table = {
        "chrom": np.repeat([b"chr10", b"chr2"], count // 2),
        "pos": np.tile(np.arange(1, count // 2 + 1) * 100, 2),
        "id": np.where(p == 1e-30, b"rs1", b"NA"),
        "state": np.ones(count, int),
        "mark": np.full(count, b"m"),
    }
    manhattan, quantiles = tables_section(
        "gqtl-replication", {"hits": table | {"p": p, "singleton": singleton}}
    ).charts
    axes = manhattan.figure().axes[0]
    x, y = points(axes).T
    assert len(x) < 60_000 and "1,199,999" in manhattan.caption
    np.testing.assert_allclose(np.sort(y)[-3:], [12, 20, 30])
    assert [label.get_text() for label in axes.get_xticklabels()] == ["2", "10"]
    assert 60e6 < x[y.argmax()] == pytest.approx(x.max() - 60e6, rel=0.002)  # it begins the second chromosome
    np.testing.assert_allclose(axes.lines[2].get_ydata(), [20])
    assert [text.get_text() for text in axes.texts] == ["rs1"] and legend(axes) == ["Singleton state"]
    expected, observed = points(quantiles.figure().axes[0]).T
    np.testing.assert_allclose(observed[expected < 3], expected[expected < 3], atol=0.05)


def test_scores_at_variants_keep_the_highest(tsv):
    values = np.random.default_rng(5).permutation(1000).reshape(2, 500) / 1000
    table = {"chrom": ["chr1"] * 500, "pos": np.arange(1, 501), "id": ["NA"] * 500, "E116": values[0]}
    found = charts(tsv(table | {"gut": values[1], "absent": np.full(500, np.nan)}))
    axes, best = found["top-variants"].figure().axes[0], np.argsort(-values.max(axis=0))[:40]
    assert row_names(axes) == [f"chr1:{row + 1}" for row in best]
    np.testing.assert_allclose(cells(axes)[:, :2], values.T[best], atol=1e-6)
    shares = bar_lengths(found["functional-share"].figure().axes[0])
    np.testing.assert_allclose(shares[:2], np.sort(100 * (values > 0.5).mean(axis=1))[::-1])


def test_the_stacked_papers_model(real_data):
    figure = charts(real_data / "stacked/lcl75/model_50.txt")["emissions"].figure()
    assert [(axes.get_title(), cells(axes).shape) for axes in figure.axes[:3]] == [
        (mark, (50, 75)) for mark in ("H3K27ac", "H3K4me1", "H3K4me3")
    ]
    assert_legible(figure)
