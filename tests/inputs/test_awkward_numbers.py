"""The association and enrichment commands against NumPy and SciPy, on shuffled, gappy and tied inputs."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

from tests.inputs.conftest import run, write
from tests.reference.association import least_squares, model_file, numbers, write_rows

PEOPLE = [f"p{number}" for number in range(40)]
LENGTH = 6000
SPELLINGS = (["chr1", "1", "Chr1"], ["chrX", "X"], ["chrM", "MT"])


@pytest.fixture
def rng(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return np.random.default_rng(5)


def close(found, expected):
    return found == pytest.approx(np.array(expected, float), rel=2e-5, abs=1e-9, nan_ok=True)


def with_gaps(values, rng, share=0.1):
    return np.where(rng.random(values.shape) < share, np.nan, values)


@pytest.fixture
def cohort(rng, tmp_path):
    """Tied emissions, one constant state and one that is the batch; covariates lack three people."""
    batch, age = rng.integers(3, size=40), rng.integers(20, 60, 40).astype(float)
    emissions = {mark: rng.random((5, 40)).round(1) for mark in "AB"}
    emissions["A"][3], emissions["B"][4] = 0.3, 0.5 * (batch == 1)
    age[7] = np.nan
    model_file("model.h5", emissions)
    rows = [(PEOPLE[i].upper(), "xyz"[batch[i]], age[i], 2 * age[i], 1) for i in rng.permutation(38)]
    write_rows(tmp_path / "covariates.tsv", ["id", "batch", "age", "twice", "same"], rows)
    kept = np.where((np.arange(40) < 38) & ~np.isnan(age), 0, np.nan)
    return emissions, kept, np.column_stack([batch == 1, batch == 2, np.nan_to_num(age)])


def test_gqtl(cohort, rng):
    emissions, kept, covariates = cohort
    dosages, order = with_gaps(rng.binomial(2, 0.4, (12, 40)), rng), rng.permutation(40)[:-1]
    dosages[0] = 1
    dosages[:, np.setdiff1d(range(40), order)] = np.nan
    calls = np.array(["0/0", "1|0", "1/1", "./."])[np.nan_to_num(dosages, nan=3).astype(int)][:, order]
    heading = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", "other"]
    rows = [
        [rng.choice(SPELLINGS[0]), 100 + n, n, "A", "G", ".", ".", ".", "GT", "1/1", *calls[n]]
        for n in rng.permutation(12)
    ]
    write("calls.vcf", [heading + [PEOPLE[i] for i in order], *rows])
    table = run("stack-hmm gqtl --model model.h5 --vcf calls.vcf --covariates covariates.tsv --max-p 1").table
    expected = {
        (str(n), str(state + 1), mark): least_squares(emissions[mark][state] + kept, dosages[n], covariates)
        for n, state, mark in product(range(12), range(5), "AB")
    }
    keys = list(zip(table["id"], table["state"], table["mark"], strict=True))
    assert set(keys) == {key for key, fit in expected.items() if not np.isnan(fit[0])}
    assert close(numbers(table, "beta", "se", "p").T, [expected[key] for key in keys])


def test_associate(cohort, rng, tmp_path):
    emissions, kept, covariates = cohort
    values, order = with_gaps(rng.poisson(2, (8, 40)), rng), rng.permutation(40)
    values[0], values[1, 3:], values[2, covariates[:, 1] == 1] = 4, np.nan, np.nan
    write_rows(
        tmp_path / "m.tsv",
        ["gene", *np.array(PEOPLE)[order]],
        [[f"g{n}", *values[n, order]] for n in range(8)],
    )
    found = run("stack-hmm associate --model model.h5 --matrix m.tsv --covariates covariates.tsv")
    table = found.table
    keys = zip(table["feature"], table["state"], table["mark"], strict=True)
    fits = np.array(
        [least_squares(values[int(g[1:])] + kept, emissions[m][int(s) - 1], covariates) for g, s, m in keys]
    )
    assert close(numbers(table, "beta", "se", "p").T, fits)
    for mark in "AB":
        tested = (np.array(table["mark"]) == mark) & ~np.isnan(fits[:, 2])
        assert close(numbers(table, "fdr")[0, tested], stats.false_discovery_control(fits[tested, 2]))
    assert "A does not vary, and has no test, in state 4" in found.err
    assert "B follows from the covariates, and has no linear test, in state 5" in found.err


def test_cases_against_controls(cohort, rng, tmp_path):
    emissions, status = cohort[0], with_gaps(rng.integers(2, size=40), rng)
    write_rows(tmp_path / "s.tsv", ["id", "status"], [(PEOPLE[i], status[i]) for i in rng.permutation(40)])
    table = run("stack-hmm associate --model model.h5 --status s.tsv --permutations 10").table
    for state, mark, u, p in zip(table["state"], table["mark"], *numbers(table, "u", "p"), strict=True):
        values = emissions[mark][int(state) - 1]
        test = stats.mannwhitneyu(values[status == 1], values[status == 0]) if np.ptp(values) else None
        assert close([u, p], test) if test else np.isnan(p)


def test_compare_and_select(cohort, rng):
    emissions, order = cohort[0], rng.permutation(40)[:30]
    noisy = {
        mark: (0.5 * values + rng.random((5, 40)) / 2).round(1)[::-1] for mark, values in emissions.items()
    }
    model_file("other.h5", {mark: noisy[mark][:, order] for mark in "BA"}, [PEOPLE[i] for i in order])
    ours, theirs = (np.hstack([each[mark][:, order] for mark in "AB"]) for each in (emissions, noisy))
    states, matches, found = numbers(
        run("stack-hmm compare model.h5 other.h5").table, "state", "match", "spearman"
    )
    expected = stats.spearmanr(ours, theirs, axis=1).statistic[:5, 5:]
    assert close(found, expected[states.astype(int) - 1, matches.astype(int) - 1])
    assert close(found[0], expected.max()) and len(set(matches)) == 5
    pairs = [stats.spearmanr(a, b).statistic for a, b in zip(*emissions.values(), strict=True) if np.ptp(a)]
    chosen = run("stack-hmm select model.h5")
    assert close(numbers(chosen.table, "spearman_A_B")[0], [np.median(pairs)])
    assert "NA" in chosen.err


def write_bed(path, rng, count=60):
    """Unsorted, overlapping and repeated rows, in mixed spellings. Returns the bases that they cover."""
    mask, rows = np.zeros((3, LENGTH), bool), []
    for chrom, start, size in rng.integers([3, LENGTH - 300, 300], size=(count, 3)):
        mask[chrom, start : start + size] = True
        rows.append((rng.choice(SPELLINGS[chrom]), start, start + size))
    write(path, rows + rows[:5])
    return mask


def test_overlap_and_jaccard(rng):
    states = rng.integers(4, size=(3, LENGTH // 200))
    states[:, -1], states[2] = 1, 0
    rows = [
        (rng.choice(SPELLINGS[c]), 200 * b, 200 * b + 200, f"E{k}")
        for (c, b), k in np.ndenumerate(states)
        if k
    ]
    write("states.bed", rng.permutation(rows))
    masks, bases = [write_bed(f"{name}.bed", rng) for name in "abc"], states.repeat(200, axis=1)
    table = run("enrich overlap states.bed a.bed b.bed").table
    expected = [
        (bases[mask & (bases > 0)] == k).mean() / (bases[bases > 0] == k).mean()
        for k in (1, 2, 3)
        for mask in masks[:2]
    ]
    assert close(numbers(table, "fold")[0], expected)
    for within, option in ((True, ""), (masks[2], "--within c.bed")):
        table = run(f"enrich jaccard a.bed b.bed {option}").table
        assert close(
            numbers(table, "b")[0],
            [(masks[0] & masks[1] & within).sum() / ((masks[0] | masks[1]) & within).sum(), 1],
        )


def test_auc(rng, tmp_path):
    mask, places = write_bed("a.bed", rng), rng.integers([3, LENGTH], size=(200, 2))
    labels, tied = with_gaps(rng.integers(2, size=200), rng), with_gaps(rng.integers(4, size=200), rng)
    rows = [
        (rng.choice(SPELLINGS[c]), at + 1, *rest, 7)
        for (c, at), *rest in zip(places, labels, tied, strict=True)
    ]
    write_rows(tmp_path / "t.tsv", ["chrom", "pos", "label", "tied", "same"], rows)
    table = run("enrich auc t.tsv --label label --score tied --score same --scores a.bed --bootstrap 0").table
    expected = []
    for scores in (tied, np.full(200, 7.0), mask[tuple(places.T)] * 1.0):
        positives, negatives = (scores[(labels == label) & ~np.isnan(scores)] for label in (1, 0))
        both = np.append(positives, negatives)
        precision = np.mean([(positives >= value).sum() / (both >= value).sum() for value in positives])
        ahead = np.sign(positives[:, None] - negatives).mean() / 2 + 0.5
        expected.append((ahead, precision, len(positives), len(negatives)))
    assert close(numbers(table, "auroc", "aupr", "positives", "negatives").T, expected)


def test_eqtl(rng):
    masks, listed = np.array([write_bed(f"{name}.bed", rng) for name in "abc"]), np.zeros((2, 3, LENGTH))
    for number, name in enumerate("xy"):
        places = rng.integers([3, 400], size=(500, 2)) * [1, 15]
        listed[number, *places.T] = 1
        write(f"{name}.tsv", [("chrom", "pos"), *((rng.choice(SPELLINGS[c]), at + 1) for c, at in places)])
    table = run("enrich eqtl --scores a.bed --scores b.bed --scores c.bed --eqtls x.tsv --eqtls y.tsv").table
    weights = listed / listed.sum(axis=0).clip(1)
    inside, outside = (np.einsum("ecb,tcb->et", weights, m) for m in (masks, masks.any(axis=0) & ~masks))
    ratios = (inside / inside.sum(axis=0)) / (outside / outside.sum(axis=0))
    cells = (
        ["xy".index(name) for name in table["eqtl_tissue"]],
        ["abc".index(name) for name in table["tissue"]],
    )
    assert close(numbers(table, "eqtls", "ratio"), [inside[cells], ratios[cells]])


def test_gene_list(rng):
    listed, sets = rng.integers(120, size=60), rng.integers(120, size=(5, 40))
    write("list.txt", [[f"g{n}"] for n in listed])
    write("all.txt", [[f"G{n}"] for n in rng.permutation(200) % 100])
    write("sets.gmt", [(f"s{k}", "", *(f"G{n}" for n in genes)) for k, genes in enumerate(sets)])
    table = run("enrich genes list.txt --gene-sets sets.gmt --background all.txt").table
    ours, members = (
        set(listed[listed < 100]),
        [{n for n in sets[int(s[1])] if n < 100} for s in table["gene_set"]],
    )
    expected = [stats.hypergeom.sf(len(ours & each) - 1, 100, len(each), len(ours)) for each in members]
    assert close(numbers(table, "p", "fdr"), [expected, stats.false_discovery_control(expected)])
