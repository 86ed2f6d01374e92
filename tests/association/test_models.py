import shutil
from dataclasses import replace

import numpy as np
from scipy import stats

from funtools.association.comparison import match_states
from funtools.hmm.chain import Chain
from funtools.hmm.decoding import Decoding
from funtools.hmm.model import read_model, write_models
from funtools.hmm.subset import confusion, pick_tracks
from tests.reference.association import model_file, numbers, stacked_model
from tests.reference.chromhmm import chromhmm, needs_chromhmm, write_matrix
from tests.reference.genotypes import write_panel


def test_select_takes_the_model_with_most_gqtls(funtools, tmp_path):
    rng = np.random.default_rng(0)
    dosages = rng.binomial(2, 0.4, (50, 40)).astype(float)
    emissions = [{mark: 0.2 * rng.random((states, 40)) for mark in "AB"} for states in (2, 3, 4)]
    for values, planted in zip(emissions, (1, 2, 0), strict=True):
        values["A"][:planted] += 0.4 * dosages[:planted]
    write_models(path := tmp_path / "range.h5", [stacked_model(e, bic=-len(e["A"])) for e in emissions])
    table = funtools("stack-hmm", "select", path, "--bfile", write_panel(tmp_path / "panel", dosages)).table
    assert (table["gqtls"], table["chosen"]) == (["1", "2", "0"], ["0", "1", "0"])
    medians = [
        np.median([stats.spearmanr(*pair)[0] for pair in zip(*e.values(), strict=True)]) for e in emissions
    ]
    np.testing.assert_allclose(numbers(table, "spearman_A_B")[0], medians, atol=1e-6)
    run = funtools("stack-hmm", "select", "--model", path)
    assert run.table["chosen"] == ["0", "0", "1"] and "the lowest BIC" in run.err


def test_select_scores_models_on_calls(funtools, tmp_path):
    rng = np.random.default_rng(1)
    models = [stacked_model({"A": rng.uniform(0.1, 0.9, (states, 4))}) for states in (2, 3)]
    calls = rng.integers(0, 2, (50, 4))
    binary = write_matrix(tmp_path / "c_chr1_binary.txt", "c", "chr1", models[0].names, calls)
    turned = replace(models[1], tracks=models[1].tracks[::-1], emissions=models[1].emissions[:, ::-1])
    for name, model in (("a.h5", models[0]), ("b.h5", turned)):
        write_models(tmp_path / name, [model])
    files = tmp_path / "b.h5", tmp_path / "a.h5"
    table = funtools("stack-hmm", "select", *files, "--calls", binary, "--held-out", binary).table
    # With even transitions, the bins are independent.
    chances = [stats.bernoulli.pmf(calls[:, None], m.emissions).prod(axis=2).mean(axis=1) for m in models]
    expected = np.log(chances).sum(axis=1)
    ours = numbers(table, "held_out_log_likelihood", "bic")
    np.testing.assert_allclose(ours, [expected, np.array([11, 20]) * np.log(50) - 2 * expected], rtol=1e-5)
    assert "none is chosen" in funtools("stack-hmm", "select", *files).err


def test_matching_is_greedy_and_by_name(funtools, tmp_path):
    rng = np.random.default_rng(2)
    first, second = rng.random((7, 30)), rng.random((5, 30))
    r, expected = stats.spearmanr(first.T, second.T).statistic[:7, 7:], []
    for state, match in sorted(np.ndindex(7, 5), key=lambda pair: -r[pair]):
        if all(state + 1 != row[0] and match + 1 != row[1] for row in expected):
            expected.append([state + 1, match + 1, r[state, match]])
    other = model_file(tmp_path / "b.h5", {"A": second[:, ::-1]}, [f"p{29 - n}" for n in range(30)])
    run = funtools("stack-hmm", "compare", model_file(tmp_path / "a.h5", {"A": first}), other)
    np.testing.assert_allclose(numbers(run.table, "state", "match", "spearman").T[:5], expected, atol=1e-6)
    assert run.table["match"][5:] == ["NA", "NA"]
    unlike = model_file(tmp_path / "c.h5", {"B": first})
    assert "share 0 tracks" in funtools("stack-hmm", "compare", other, unlike, code=1).err


def test_a_model_matches_itself_reordered():
    model = stacked_model({"A": np.random.default_rng(3).random((6, 12))})
    table = match_states(model.reordered(np.array([3, 0, 5, 1, 2, 4])), model)
    assert table["match"].tolist() == [4, 1, 6, 2, 3, 5] and (table["spearman"] == 1).all()


def test_a_subset_is_decoded_as_if_the_rest_were_missing():
    rng = np.random.default_rng(4)
    model = stacked_model({mark: rng.uniform(0.05, 0.6, (4, 40)) for mark in "AB"})
    model = replace(model, transitions=0.8 * np.eye(4) + 0.05)
    calls = (rng.random((900, 80)) < model.emissions[rng.integers(0, 4, 900)]) * (np.arange(900) > 99)[
        :, None
    ]
    calls = np.where(rng.random(calls.shape) < 0.01, 2, calls)
    kept = pick_tracks(model, ["p3", "P4_b", "p5_A"])
    assert np.flatnonzero(kept).tolist() == [3, 5, 43, 44]
    states = [
        Decoding.of(model, Chain.from_calls(each)).states() for each in (calls, np.where(kept, calls, 2))
    ]
    expected = np.histogram2d(*states, bins=np.arange(1, 6))[0]
    assert confusion(model, [Chain.from_calls(calls)], kept).tolist() == expected.tolist()
    assert expected.trace() < 800


@needs_chromhmm
def test_subset_equals_chromhmm(funtools, real_data, tmp_path):
    folder, calls = real_data / "stacked/lcl75", tmp_path / "calls"
    model = folder / "model_50.txt"
    calls.mkdir()
    shutil.copy(folder / "cell1_chr22_binary.txt.gz", calls)
    kept = "".join(str(int(track.mark != "H3K4ME1")) for track in read_model(model).tracks)
    chromhmm("EvalSubset", "-noimage", model, calls, folder, tmp_path / "peer", kept)
    peer = np.genfromtxt(tmp_path / "peer.txt", delimiter="\t", skip_header=2)[:, 1:]
    run = funtools("stack-hmm", "subset", calls, "--model", model, "--marks", "H3K27ac,H3K4me3")
    np.testing.assert_allclose(numbers(run.table, *run.rows[0][1:]).T, peer, atol=5.1e-5)


def test_correlations_of_real_marks(funtools, real_data):
    table = funtools("stack-hmm", "select", real_data / "stacked/lcl75").table
    model = read_model(real_data / "stacked/lcl75/model_50.txt")
    by_mark = model.emissions[:, np.argsort(model.names)].reshape(50, 75, 3)
    expected = np.median([stats.spearmanr(state).statistic[0, 1:] for state in by_mark], axis=0)
    found = numbers(table, "spearman_H3K27AC_H3K4ME1", "spearman_H3K27AC_H3K4ME3")[:, 0]
    np.testing.assert_allclose(found, expected, atol=1e-6)
