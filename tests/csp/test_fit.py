import json

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from funtools import parallel
from funtools.csp import anneal
from funtools.csp.anneal import by_size, find_patterns
from funtools.csp.clusters import cluster_epigenomes
from funtools.csp.fit import fit_patterns
from funtools.csp.model import load_model
from funtools.io.segments import read_segmentation
from funtools.io.states import open_states
from tests.reference import csp as plain


def planted(seed, epigenomes, positions, patterns, groups, states=10):
    rng = np.random.default_rng(seed)
    partitions = rng.integers(groups, size=(patterns, epigenomes), dtype=np.uint8)
    partitions[0] = 0
    chosen = rng.integers(patterns, size=positions) * rng.integers(2, size=positions)
    rows = plain.simulate_rows(rng, partitions, chosen, states)
    return partitions, rows, np.bincount(rows.ravel()) / rows.size


@pytest.mark.parametrize("size", [(20, 3000, 4, 2), (30, 4000, 5, 3), (127, 5000, 15, 2), (400, 1000, 5, 3)])
def test_planted_patterns_are_recovered_and_spare_ones_vanish(size):
    partitions, rows, shares = planted(0, *size)
    found = find_patterns(rows, shares)
    assert sorted(found.groups.tolist()) == sorted(by_size(groups).tolist() for groups in partitions)
    assert found.occupancy.sum() == len(rows)
    settled = found.rounds["objective"][found.rounds["temperature"] == 0]
    assert found.rounds["temperature"][0] == 5
    assert len(settled) == len(found.rounds["objective"]) - 50
    assert (np.diff(settled) >= 0).all()


def test_a_few_distinct_rows_with_many_copies():
    rows = np.repeat(np.array([[0] * 16, [1] * 16, [0] * 8 + [2] * 8], np.uint8), [150, 130, 120], 0)
    for seed in range(5):
        found = find_patterns(rows, np.bincount(rows.ravel()) / rows.size, patterns=4, seed=seed)
        assert found.groups.tolist() == [[0] * 16, [0] * 8 + [1] * 8]
        assert found.occupancy.tolist() == [280, 120]


def test_the_reported_objective_is_equation_4():
    _, rows, shares = planted(1, 30, 150, 3, 2)
    rows = np.vstack([rows, rows[:40]])
    found = find_patterns(rows, shares, patterns=4, groups=3)
    chosen = (plain.log_likelihoods(rows, found.groups, shares) + np.log(found.occupancy + 0.5)).argmax(1)
    patterns = np.pad(found.groups, ((0, 4 - len(found.groups)), (0, 0)))
    assert len(found.groups) > 1
    assert np.bincount(chosen).tolist() == found.occupancy.tolist()
    assert found.rounds["objective"][-1] == pytest.approx(
        plain.log_joint(rows, chosen, patterns, 3, shares), abs=0.01
    )


def test_threads_do_not_change_a_fit(simd):
    _, rows, shares = planted(2, 24, 9000, 4, 2)
    objectives = []
    for threads in (1, 2):
        parallel.set_threads(threads)
        objectives.append(find_patterns(rows, shares, patterns=8).rounds["objective"].tolist())
    assert objectives[0] == objectives[1]


def test_a_large_sample_is_annealed_in_part_and_maximised_whole():
    partitions, rows, shares = planted(3, 20, 2000, 3, 2)
    found = find_patterns(np.tile(rows, (60, 1)), shares, patterns=3, groups=2)
    assert found.rounds["positions"][[0, anneal.ANNEALING_ROUNDS]].tolist() == [100_000, 120_000]
    assert sorted(found.groups.tolist()) == sorted(by_size(groups).tolist() for groups in partitions)


def test_clusters_are_as_many_as_asked_but_never_split_twins():
    groups = np.array([[0, 0, 1, 1, 1, 2], [0, 0, 0, 0, 0, 1], [0, 0, 1, 1, 0, 0]], np.uint8)
    assert cluster_epigenomes(groups, 10).tolist() == [0, 0, 1, 1, 2, 3]
    assert [len(set(cluster_epigenomes(groups, count))) for count in (1, 2, 3)] == [1, 2, 3]


def test_model_tables(world, funtools):
    path = world.folder / "csp.h5"
    patterns = funtools("export", path, "--table", "patterns").table
    assert list(patterns)[:3] == ["pattern", "share", "cell0"]
    assert sorted(world.model.groups.tolist()) == sorted(world.patterns.tolist())
    assert float(patterns["share"][0]) == pytest.approx(np.mean(world.chosen == 0), abs=0.02)
    assert funtools("export", path, "--table", "clusters").table["cluster"] == [
        *"1" * 12,
        *"2" * 12,
        *"3" * 12,
    ]
    scores = world.model.log_likelihoods(world.rows) + np.log(world.model.shares)
    facts = json.loads(funtools("info", path, "--json").out)
    assert facts["log_likelihood"] == pytest.approx(scores.max(1).sum())
    assert world.model.state_shares == pytest.approx(np.bincount(world.rows.ravel()) / world.rows.size)


def test_own_clusters(world, funtools, tmp_path):
    table, options = tmp_path / "organs.csv", ["--patterns", 1, "-o", tmp_path / "m.h5"]
    table.write_text("name,organ\n" + "".join(f"cell{n},{'a/b' if n % 2 else 'gut'}\n" for n in range(35)))
    assert "cell35" in funtools("csp", "fit", world.states, "--clusters", table, *options, code=1).err
    table.write_text(table.read_text() + "cell35,a/b\nother,skin\n")
    funtools("csp", "fit", world.states, "--clusters", table, *options)
    model = load_model(tmp_path / "m.h5")
    assert [model.cluster_names[cluster] for cluster in model.clusters] == ["gut", "a/b"] * 18


def test_a_sample_has_at_least_100000_positions(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.bed").write_text("chr1\t0\t200\tE1\nchr1\t200\t60000000\tE2\n")
    states = open_states(tmp_path)
    assert [fit_patterns(states, 1, sample=share).positions for share in (0.05, 0.5)] == [100_000, 150_000]


def test_assign_as_bed_and_hdf5(world, funtools, tmp_path):
    funtools("csp", "assign", *world.on, "-o", tmp_path / "a.bed")
    funtools("csp", "assign", *world.on, "-o", tmp_path / "a.h5")
    expected = (world.model.log_likelihoods(world.rows) + np.log(world.model.shares)).argmax(1)
    assert np.mean((world.model.groups[expected] == world.patterns[world.chosen]).all(1)) > 0.97
    for name in ("a.bed", "a.h5"):
        found = read_segmentation(tmp_path / name)
        assert found.labels == ["1", "2", "3", "4"]
        assert np.repeat(found.states, (found.ends - found.starts) // 200).tolist() == expected.tolist()
        assert np.diff(found.states[found.rows_on("chr1")]).all()


def test_assign_variants_in_input_order(world, funtools, tmp_path):
    (tmp_path / "v.tsv").write_text("chrom\tpos\tid\n2\t201\ta\nchrX\t5\tb\n1\t200\tc\n1\t9000000\td\n")
    run = funtools("csp", "assign", *world.on, "--variants", tmp_path / "v.tsv")
    assert run.rows[0][:5] == ["chrom", "pos", "id", "pattern", "loglik_1"]
    assert run.rows[2][2:] == ["b", *["NA"] * 5]
    assert run.rows[4][3] == "NA"
    expected = plain.log_likelihoods(world.rows[[15_001, 0]], world.model.groups, world.model.state_shares)
    np.testing.assert_allclose(np.array([run.rows[1][4:], run.rows[3][4:]], float), expected, rtol=1e-5)
    assert "2 of 4 variants" in run.err


@pytest.mark.parametrize(
    "option", [["--sample", 0], ["--sample", "nan"], ["--clusters", 0], ["--patterns", 513]]
)
def test_bad_options(world, funtools, tmp_path, option):
    funtools("csp", "fit", world.states, *option, "-o", tmp_path / "m.h5", code=2)
    assert not list(tmp_path.iterdir())


def test_roadmap(real_data):
    states = open_states(real_data / "states/roadmap127_15state.tsv.gz")
    lines = (real_data / "roadmap/epigenomes_127.tsv").read_text().splitlines()[1:]
    published = {line.split("\t")[0]: line.split("\t")[-1] for line in lines}
    for seed in range(2):
        fit = fit_patterns(states, seed=seed)
        assert fit.positions == 62_975
        assert fit.log_likelihood / fit.positions >= -109.5
        assert (
            adjusted_rand_score([published[name] for name in states.epigenomes], fit.model.clusters) >= 0.35
        )
        assert (np.diff(fit.rounds["objective"][50:]) >= 0).all()
    assert fit_patterns(states, 1, 1).log_likelihood / 62_975 == pytest.approx(-116.1, abs=0.05)
