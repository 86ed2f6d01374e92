from pathlib import Path

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression

from funtools.csp.model import load_model
from funtools.csp.power import Design, rank_limits
from funtools.csp.predictor import load_predictor
from funtools.csp.regression import fit_logistic, fit_on_components, leading_axes
from funtools.io.store import open_store

FIXTURES = Path(__file__).parent.parent / "fixtures" / "csp"


def numbers(run, *names):
    return [np.array([value.replace("NA", "nan") for value in run.table[name]], float) for name in names]


@pytest.fixture
def labelled():
    rng = np.random.default_rng(0)
    features = (rng.normal(size=(900, 12)) * np.arange(1, 13) / 6 + 2).astype(np.float32)
    return features, rng.logistic(size=900) < features[:, 0] + features[:, -1] - 8, rng.uniform(0.2, 1, 900)


def test_logistic_regression_equals_scikit_learn(labelled):
    model, penalty = fit_logistic(*labelled)
    peer = LogisticRegression(C=1 / penalty, tol=1e-10, max_iter=1000).fit(
        labelled[0].astype(float), *labelled[1:]
    )
    np.testing.assert_allclose(model.coefficients, peer.coef_[0], atol=1e-3)
    assert model.intercept == pytest.approx(peer.intercept_[0], abs=5e-3)
    features, labels, weights = labelled
    assert fit_logistic(features, labels[::-1], weights)[1] > 10 * penalty


def test_components_equal_scikit_learn(labelled):
    features, labels, weights = labelled
    direct, components = features[:, :2], PCA(3).fit_transform(features[:, 2:])
    design = np.hstack(
        [(direct - direct.mean(0)) / direct.std(0), components / np.sqrt(components.var(0).mean())]
    )
    expected = fit_logistic(design, labels, weights)[0].logits(design)
    np.testing.assert_allclose(
        fit_on_components(features, 2, 3, labels, weights).logits(features), expected, atol=1e-3
    )


def test_leading_axes_keep_a_low_rank_matrix():
    rng = np.random.default_rng(0)
    sample = (rng.normal(size=(100, 5)) @ rng.normal(size=(5, 60))).astype(np.float32)
    axes = leading_axes(sample, 8, rng)
    np.testing.assert_allclose(sample @ axes @ axes.T, sample, atol=1e-3)


def test_a_planted_signal_is_found(trained, funtools):
    run = funtools("export", trained[2], "--table", "accuracy")
    base, *measures = numbers(run, "base_rate", "aupr", "aupr_single", "aupr_linear")
    assert (np.array(measures) > 3 * base).all()
    assert int(run.table["single_epigenome"][0].removeprefix("cell")) < 12


def test_random_sets_score_at_the_base_rate(world, random_traits, funtools):
    traits = [word for number in range(25) for word in ("--trait", f"t{number}")]
    run = funtools(
        "csp",
        "predict",
        *world.on,
        "--variants",
        random_traits,
        "--bfile",
        world.panel,
        "--repeats",
        2,
        *traits,
    )
    base, auroc, *measures = numbers(run, "base_rate", "auroc", "aupr", "aupr_single", "aupr_linear")
    assert auroc.mean() == pytest.approx(0.5, abs=0.02)
    assert np.mean(measures, 1) / base.mean() == pytest.approx(1, abs=0.2)


def test_threads_do_not_change_the_accuracy(world, funtools, tmp_path):
    null = world.variants(tmp_path / "null.tsv", slice(None, None, 12))
    options = ["csp", "predict", *world.on, "--variants", world.risk, "--null", null, "--repeats", 2]
    assert funtools(*options, "--threads", 1).out == funtools(*options, "--threads", 2).out


def test_new_variants_are_scored(world, trained, funtools):
    (probability,) = numbers(
        funtools("csp", "predict", *trained, "--variants", f"{world.panel}.bim"), "probability"
    )
    planted = world.marker_patterns == 1
    assert np.quantile(probability[planted], 0.05) > np.quantile(probability[~planted], 0.95)
    funtools("csp", "predict", *trained, "--variants", world.risk, "--bfile", world.panel, code=2)


def test_credible_sets_are_reweighted_by_the_odds(world, trained, funtools, tmp_path):
    picked = [
        np.flatnonzero(world.marker_patterns == kind)[at]
        for kind, at in [(0, 0), (1, 0), (0, 9), (0, 20), (2, 0)]
    ]
    path = world.variants(
        tmp_path / "cs.tsv", picked, PIP=np.array([0.6, 0.3, 0.05, 0.5, 0.5]), CS=np.array([1, 1, 1, 2, 2])
    )
    pip, prior, posterior = numbers(
        funtools("csp", "prioritize", *trained, "--credible-set", path), "pip", "prior", "posterior"
    )
    weights = pip * prior / (1 - prior)
    assert posterior == pytest.approx(
        weights / np.repeat([weights[:3].sum(), weights[3:].sum()], [3, 2]), rel=1e-4
    )
    assert posterior[1] > 0.8


def test_variants_of_no_set_get_no_posterior(world, trained, funtools, tmp_path):
    path = world.variants(tmp_path / "cs.tsv", [0, 20, 40], pip=np.full(3, 0.01), cs=np.array([-1, 1, -1]))
    assert funtools("csp", "prioritize", *trained, "--credible-set", path).table["posterior"] == [
        "NA",
        "1",
        "NA",
    ]
    funtools("csp", "prioritize", *trained, "--gwas", path, "--alpha", "nan", code=2)


@pytest.mark.parametrize("column", ["locus", "region", "Disease"])
def test_set_numbers_start_again_for_each_locus_and_trait(world, trained, funtools, tmp_path, column):
    columns = {"pip": np.full(3, 0.95), "cs": np.array([b"1", b"1", b"-1.0"]), column: np.array([7, 8, 8])}
    path = world.variants(tmp_path / "cs.tsv", [0, 20, 40], **columns)
    table = funtools("csp", "prioritize", *trained, "--credible-set", path).table
    assert (table["set"], table["posterior"]) == (["7:1", "8:1", "-1.0"], ["1", "1", "NA"])


def test_a_locus_for_each_variant_does_not_split_a_set(world, trained, funtools, tmp_path):
    path = world.variants(
        tmp_path / "cs.tsv", [0, 20], pip=np.full(2, 0.5), cs=np.ones(2, int), locus=np.arange(2)
    )
    assert numbers(funtools("csp", "prioritize", *trained, "--credible-set", path), "posterior")[
        0
    ].sum() == pytest.approx(1, rel=1e-4)


@pytest.mark.parametrize(
    ("column", "value"), [("p_wald", 0.01), ("Pvalue", 0.01), ("LP", 2.0), ("log10(P)", -2.0)]
)
def test_p_values_have_the_spellings_of_munge(world, trained, funtools, tmp_path, column, value):
    path = world.variants(tmp_path / "g.tsv", [0], **{column: np.array([value])})
    assert funtools("csp", "prioritize", *trained, "--gwas", path).table["p"] == ["0.01"]


def test_a_covariates_p_value_is_not_the_variants(world, trained, funtools, tmp_path):
    path = world.variants(
        tmp_path / "g.tsv", [0, 0], TEST=np.array([b"ADD", b"AGE"]), P=np.array([0.5, 1e-30])
    )
    table = funtools("csp", "prioritize", *trained, "--gwas", path).table
    assert (table["p"], table["threshold"], table["significant"]) == (["0.5"], ["0.05"], ["0"])


def test_thresholds_share_alpha_among_all_tested_variants(world, trained, funtools, tmp_path):
    path = world.variants(tmp_path / "gwas.tsv", slice(None), P=np.full(len(world.blocks), 1e-5))
    path.write_text(path.read_text() + "chrX\t5\t1e-2000\nchr1\t5\tNA\n")
    run = funtools("csp", "prioritize", *trained, "--gwas", path)
    prior, threshold, significant = numbers(run, "prior", "threshold", "significant")
    assert threshold[:-1] == pytest.approx(0.05 * prior[:-1] / prior[:-1].sum(), rel=1e-4)
    assert np.isnan(threshold[-1])
    assert significant[-2:].tolist() == [1, 0]
    assert run.table["p"][-2] == "1e-2000"
    assert np.mean(significant[:-2] == (world.marker_patterns == 1)) > 0.95


def test_a_prior_never_comes_from_its_own_chromosome(world, funtools, tmp_path):
    first = world.blocks < 1500
    # The trait favours one pattern on chr1 and another on chr2, so each teaches the other the wrong lesson.
    picked = np.flatnonzero(world.marker_patterns == np.where(first, 1, 2))[::9]
    options = [world.states, "--model", tmp_path / "p.h5"]
    gwas = world.variants(tmp_path / "gwas.tsv", slice(None), LOG10P=np.ones(len(first)))
    funtools(
        "csp",
        "predict",
        *world.on,
        "--variants",
        world.variants(tmp_path / "r.tsv", picked),
        "--repeats",
        1,
        "-o",
        options[2],
    )
    (prior,) = numbers(funtools("csp", "prioritize", *options, "--gwas", gwas), "prior")
    one, two = (prior[first & (world.marker_patterns == kind)].mean() for kind in (1, 2))
    assert two > 10 * one

    risk = world.variants(tmp_path / "r.tsv", picked[first[picked]])
    funtools("csp", "predict", *world.on, "--variants", risk, "--repeats", 1, "-o", options[2])
    assert "--in-sample" in funtools("csp", "prioritize", *options, "--gwas", gwas, code=1).err
    (prior,) = numbers(funtools("csp", "prioritize", *options, "--gwas", gwas, "--in-sample"), "prior")
    assert prior[world.marker_patterns == 1].mean() > 10 * prior[world.marker_patterns == 2].mean()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chrom pos beta\n1 5 1\n", "--column"),
        ("chrom pos p\n1 5 7\n", "7 at 1:5"),
        ("chrom pos p\n1 5 x\n", "line 2"),
    ],
)
def test_bad_p_values_are_named(trained, funtools, tmp_path, text, message):
    (tmp_path / "g.txt").write_text(text)
    assert message in funtools("csp", "prioritize", *trained, "--gwas", tmp_path / "g.txt", code=1).err


def test_power_has_its_closed_form_without_ld_and_gains_from_priors_and_ld(world, trained, funtools):
    alone = funtools("csp", "power", *trained, "--variants", f"{world.panel}.bim", "--distance", 0)
    flat, gain, error = numbers(alone, "power_flat", "gain", "gain_se")
    cutoff = norm.isf(0.025 / len(world.blocks))
    assert flat == pytest.approx(norm.sf(cutoff, 0.1 * 2000**0.5, (1 + 2000 * 0.05**2) ** 0.5), abs=0.02)
    assert alone.table["placement"] == ["held-out", "paper"]
    assert (gain > 5 * error).all()

    # Perfect proxies copy the causal statistic: no gain at one threshold, but a second chance at their own.
    linked = funtools("csp", "power", *trained, "--bfile", world.panel, "--causal", 10, "--repeats", 400)
    assert numbers(linked, "power_flat")[0] == pytest.approx(flat, abs=0.04)
    (nothing,) = numbers(
        funtools("csp", "power", *trained, "--bfile", world.panel, "--effect", 0, "--effect-sd", 0),
        "power_prior",
    )
    assert (nothing < 0.002).all()


def test_causal_variants_follow_the_curves():
    recall = np.arange(1, 101) / 100
    curve = {"recall": recall, "precision": np.full(100, 0.1), "false_positive_rate": recall}
    limits = rank_limits(curve, Design(), 10**6)
    assert limits["paper"].tolist() == list(range(10, 1001, 10))
    assert limits["held-out"].tolist() == list(range(10**4, 10**6 + 1, 10**4))


def test_files_of_the_first_release_still_open():
    model, predictor = load_model(FIXTURES / "csp.h5"), load_predictor(FIXTURES / "csp-predictor.h5")
    assert model.groups.tolist() == predictor.patterns.groups.tolist() == [[0] * 16, [0] * 8 + [1] * 8]
    assert model.assign(np.array([[0] * 16, [0] * 8 + [2] * 8], np.uint8)).tolist() == [0, 1]
    assert predictor.traits == ["risk"]
    assert predictor.coefficients.shape == (3, 1 + 2 + 3 * 2)
    for kind, table, column in [
        ("csp-enrichment", "enrichment", "fdr"),
        ("csp-variants", "variants", "loglik_2"),
        ("csp-power", "power", "power_prior"),
    ]:
        with open_store(FIXTURES / f"{kind}.h5", kind) as store:
            assert np.isfinite(store.table(table)[column]).all()
