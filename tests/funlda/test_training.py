import json

import numpy as np
import pytest

from funtools import parallel
from funtools.funlda.inputs import open_inputs
from funtools.funlda.model_file import load_model, save_model
from funtools.funlda.rows import Rows
from funtools.funlda.scoring import score_rows
from funtools.funlda.training import train
from funtools.io.tsv import write_tsv
from scripts import fit_builtin_model
from tests.reference import funlda as twin


@pytest.fixture(scope="module")
def simulated():
    values, names, tissues, classes, shares = twin.simulate(np.random.default_rng(0))
    return Rows.from_arrays(values, names, tissues), classes, shares


@pytest.fixture(scope="module")
def authors_rows(real_data):
    with open_inputs([real_data / "funlda/training.tsv"]) as inputs:
        return inputs.table.rows


def write_table(path, rows):
    table = {
        "rs": np.char.add("rs", np.arange(len(rows)).astype(str)),
        "cat": np.array(rows.tissues)[rows.codes],
    }
    write_tsv(path, table | dict(zip(rows.annotations, rows.values.T, strict=True)))
    return path


@pytest.mark.parametrize(("density", "accuracy"), [("robust", 0.99), ("paper", 0.98)])
def test_simulated_classes_and_proportions_come_back(simulated, density, accuracy):
    rows, classes, shares = simulated
    model = train(rows, 3, density=density)
    assert model.labels == ["inactive", "enhancer", "promoter"]
    assert (score_rows(model, rows, model.class_parts).argmax(axis=0) == classes).mean() > accuracy
    a = np.array(list(model.proportions.values()))
    np.testing.assert_allclose(a / a.sum(axis=1, keepdims=True), shares, atol=0.025)


def test_classes_that_lie_below_the_median_come_back():
    rng = np.random.default_rng(1)
    classes = rng.choice(3, 3000, p=[0.2, 0.2, 0.6])
    rows = Rows.from_arrays(
        rng.normal(np.array([1001, 1003, 1005])[classes, None], 0.5, (3000, 4)), list("abcd")
    )
    model = train(rows, 3)
    assert (score_rows(model, rows, model.class_parts).argmax(axis=0) == classes).mean() > 0.99


def test_a_paper_model_is_a_fixed_point_of_the_equations():
    rng = np.random.default_rng(2)
    values = rng.normal(3 * (rng.random((600, 1)) < 0.3), 1, (600, 3))
    rows = Rows.from_arrays(values, list("abc"), np.arange(3).repeat(200))
    model = train(rows, 2, density="paper")
    weights = score_rows(model, rows, model.class_parts).T.astype(float)
    again, _, (bound,) = twin.fit(values, rows.codes, weights, 1)
    np.testing.assert_allclose(weights, again, atol=0.01)
    assert model.facts["log_likelihood"] == pytest.approx(bound, rel=1e-3)


def test_two_classes_on_peak_calls_give_the_bernoulli_mixture():
    rng = np.random.default_rng(3)
    active = rng.random(8000) < 0.1
    calls = rng.random((8000, 5)) < np.where(active, 0.8, 0.04)[:, None]
    model = train(Rows.from_arrays(calls, list("abcde")), 2)
    np.testing.assert_allclose(model.shares, [0.9, 0.1], atol=0.01)
    for annotation in model.annotations:
        np.testing.assert_allclose(np.exp(annotation.log_density[1]), [0.04, 0.8], atol=0.04)
    assert model.labels[0] == "inactive" != model.labels[1]


def test_missing_values_and_constant_columns_drop_out(simulated):
    rows, classes, _ = simulated
    values = np.where(np.random.default_rng(4).random(rows.values.shape) < 0.1, np.nan, rows.values)
    holey = Rows.from_arrays(
        np.column_stack([values, np.zeros(len(rows))]), [*rows.annotations, "flat"], rows.codes
    )
    scores = score_rows(train(holey, 3), holey)[0]
    assert ((scores > 0.5) == (classes > 0)).mean() > 0.99


def test_alpha_is_estimated():
    values, names, tissues, _, _ = twin.simulate(
        np.random.default_rng(5), tissues=80, rows=400, alpha=(12, 3, 2)
    )
    model = train(Rows.from_arrays(values, names, tissues), 3, estimate_alpha=True)
    np.testing.assert_allclose(model.alpha, [12, 3, 2], rtol=0.3)


def test_neither_threads_nor_row_order_change_a_large_fit():
    values, names, tissues, _, _ = twin.simulate(np.random.default_rng(6), rows=12_000)
    models = []
    for threads, order in ((1, slice(None)), (3, slice(None, None, -1))):
        parallel.set_threads(threads)
        models.append(train(Rows.from_arrays(values[order], names, tissues[order]), 3))
    for first, second in zip(models[0].annotations, models[1].annotations, strict=True):
        np.testing.assert_array_equal(first.log_density, second.log_density)


def test_a_saved_model_scores_the_same(simulated, tmp_path):
    rows = Rows.from_arrays(
        simulated[0].values, ["a/b", "class", "=1+1", "Müller", "<b>"], simulated[0].codes
    )
    model = train(rows, 3)
    save_model(model, tmp_path / "m.h5")
    np.testing.assert_allclose(
        score_rows(load_model(tmp_path / "m.h5"), rows), score_rows(model, rows), atol=1e-6
    )


def test_perplexity_finds_the_class_count(funtools, simulated, tmp_path):
    run = funtools(
        "train", write_table(tmp_path / "t.tsv", simulated[0]), "--classes", "2-5", "-o", tmp_path / "m.h5"
    )
    assert run.out == ""
    assert "promoter" in run.err
    table = funtools("export", tmp_path / "m.h5", "--table", "perplexity").table
    assert table["classes"] == ["2", "3", "4", "5"]
    facts = json.loads(funtools("info", tmp_path / "m.h5", "--json").out)
    assert (facts["kind"], facts["classes"]) == ("funlda-model", 3)
    assert facts["log_likelihood"] < 0


def test_active_overrides_the_labels(funtools, simulated, tmp_path):
    table, model = write_table(tmp_path / "t.tsv", simulated[0]), tmp_path / "m.h5"
    funtools("train", table, "--classes", 3, "--active", 3, "-o", model)
    assert funtools("export", model, "--table", "classes").table["label"] == [
        "inactive",
        "inactive",
        "promoter",
    ]
    scored = funtools("score", table, "--model", model, "--active", 2).table
    assert list(scored) == ["rs", "cat", *simulated[0].annotations, "score", "promoter", "enhancer"]
    assert set(scored["promoter"]) == {"0"}
    assert np.mean(np.array(scored["score"], float)) == pytest.approx((simulated[1] == 1).mean(), abs=0.005)
    funtools("train", table, "--classes", 3, "--active", 4, "-o", model, code=2)


def test_tracks_and_their_features_train_the_same_model(funtools, example, tmp_path):
    sheet = ("--samples", example / "tissues.tsv")
    funtools("valley", *sheet, "-o", tmp_path / "f.h5")
    tables = []
    for source in (sheet, [tmp_path / "f.h5"]):
        funtools("train", *source, "--classes", 5, "-o", tmp_path / "m.h5")
        tables.append(funtools("export", tmp_path / "m.h5", "--table", "classes").table)
    assert tables[0] == tables[1]
    assert {"promoter", "enhancer"} <= set(tables[0]["label"])
    assert load_model(tmp_path / "m.h5").facts["rows"] == 12_000


def test_training_at_variants_uses_those_positions(funtools, example, tmp_path):
    arguments = "--samples", example / "tissues.tsv", "--variants", example / "variants.vcf"
    funtools("train", *arguments, "--classes", 3, "--annotations", "h3k4me1,H3K4me3", "-o", tmp_path / "m.h5")
    model = load_model(tmp_path / "m.h5")
    assert (model.facts["rows"], model.names) == (1200, ["H3K4me1", "H3K4me3"])
    np.testing.assert_allclose(model.shares, [0.75, 0.125, 0.125], atol=0.01)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rs cat a\n" + "x t 1\n" * 40, "same values"),
        ("rs cat a\nx t 1\ny t 2\n", "too few"),
        ("rs cat a b\n" + "x t 1 NA\n" * 40, "b has no values"),
        ("rs cat a\nx t Inf\n", "line 2, column a: 'Inf'"),
        ("rs cat dnase DNase\nx t 1 1\n", "two columns for DNase"),
    ],
)
def test_bad_tables_are_refused(funtools, tmp_path, text, message):
    (tmp_path / "t.tsv").write_text(text)
    assert message in funtools("train", tmp_path / "t.tsv", "-o", tmp_path / "m.h5", code=1).err
    assert not (tmp_path / "m.h5").exists()


def test_the_authors_sample_gives_sound_and_stable_scores(simd, authors_rows):
    rows, models = authors_rows, [train(authors_rows, seed=seed) for seed in (0, 1)]
    first, second = (score_rows(model, rows)[0] for model in models)
    strong = (rows.values[:, 4] > 5) & (rows.values[:, :4].max(axis=1) > 2)
    assert ((first > 0.5) & (second > 0.5)).sum() / ((first > 0.5) | (second > 0.5)).sum() >= 0.9
    assert (first[strong] > 0.5).mean() >= 0.8
    assert 0.01 <= first.mean() <= 0.035
    probes = Rows.from_arrays([[1000] * 5, [0, 0, 0, 0, 0.4], [0.35] * 5, [0] * 5], rows.annotations, "E003")
    beyond, *background = score_rows(models[0], probes)[0]
    assert beyond > 0.9
    assert max(background) < 0.05


def test_stronger_signal_leaves_an_active_site_on(authors_rows):
    model, rows = load_model(), authors_rows
    active = rows[score_rows(model, rows)[0] > 0.9]
    for marks in [*np.eye(5, dtype=bool), np.ones(5, bool)]:
        for factor in (2, 5, 20, 1000):
            stronger = Rows(
                active.values * np.where(marks, factor, 1), rows.annotations, active.codes, rows.tissues
            )
            assert score_rows(model, stronger)[0].min() > 0.5


def test_weak_signal_is_not_functional_under_the_built_in_model():
    model = load_model()
    for mark in model.names:
        assert score_rows(model, Rows.from_arrays(np.linspace(0, 0.4, 41)[:, None], [mark]))[0].max() < 0.05


def test_the_built_in_model_is_what_its_script_fits(real_data):
    fitted = fit_builtin_model.fit([real_data / "funlda/training.tsv", real_data / "funlda/tissuenew.tsv"])
    assert fitted.labels == load_model().labels
    np.testing.assert_allclose(fitted.profiles.means, load_model().profiles.means, rtol=0.02)


def test_row_numbers_are_no_annotation(tmp_path):
    (tmp_path / "t.csv").write_text("X,DNase\n1,0.4\n2,9\n3,0.5\n")
    with open_inputs([tmp_path / "t.csv"]) as inputs:
        assert inputs.table.rows.annotations == ["DNase"]


def test_the_paper_density_gives_a_gap_to_the_nearest_class():
    rng = np.random.default_rng(0)
    rows = Rows.from_arrays(np.append(rng.normal(1, 0.1, 900), rng.normal(50, 0.1, 100))[:, None], ["a"])
    scores = score_rows(train(rows, 2, density="paper"), Rows.from_arrays([[15], [35]], ["a"]))[0]
    np.testing.assert_allclose(scores, [0, 1], atol=0.01)
