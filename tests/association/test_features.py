from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from funtools.association.eqtls import matched_draws
from funtools.association.regulators import factors_of
from funtools.io.store import open_store
from tests.reference.association import least_squares, model_file, numbers, write_rows
from tests.reference.genotypes import write_panel

PEOPLE = [f"p{number}" for number in range(40)]
GENES = [f"G{number}" for number in range(30)]


def write_matrix(path, values, genes=GENES, people=PEOPLE):
    return write_rows(path, ["id", *people], [[gene, *row] for gene, row in zip(genes, values, strict=True)])


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """States 1 to 3 are alike, and genes 0 to 7 follow them. Gene 8 follows state 5."""
    folder, rng = tmp_path_factory.mktemp("features"), np.random.default_rng(0)
    shared = rng.random((6, 40))
    shared[1:3] = shared[0]
    emissions = {mark: 0.7 * shared + 0.3 * rng.random((6, 40)) for mark in ("A", "B")}
    values = rng.normal(size=(30, 40))
    values[:8] += 6 * shared[0]
    values[8] -= 9 * shared[4]
    values[3, :4] = values[20, 11] = np.nan
    values[29] = 0
    model, matrix = model_file(folder / "model.h5", emissions), write_matrix(folder / "genes.tsv", values)
    return SimpleNamespace(emissions=emissions, values=values, model=model, matrix=matrix)


@pytest.fixture
def associate(funtools, study):
    def run(*options, matrix=study.matrix, code=0):
        return funtools(
            "stack-hmm", "associate", "--model", study.model, "--matrix", matrix, *options, code=code
        )

    return run


@pytest.mark.parametrize("sideways", [False, True])
def test_every_row_is_plain_least_squares(associate, study, tmp_path, sideways):
    rng = np.random.default_rng(1)
    age, batch = rng.normal(size=40), rng.choice(["x", "y", "z"], 40)
    rows = [["id", "age", "batch"], *zip(PEOPLE, age, batch, strict=True)][:-1]
    path = write_rows(tmp_path / "covariates.tsv", None, list(zip(*rows, strict=True)) if sideways else rows)
    run = associate("--covariates", path)
    table, covariates = run.table, np.column_stack([age, batch == "y", batch == "z"])[:-1]
    assert run.rows[0][:7] == ["feature", "state", "mark", "beta", "se", "p", "fdr"]
    assert "lack of covariates" in run.err and "p39" in run.err and "1 features have no test" in run.err
    expected = [
        least_squares(
            study.values[int(gene[1:]), :-1], study.emissions[mark][int(state) - 1, :-1], covariates
        )
        for gene, state, mark, *_ in run.rows[1:]
    ]
    assert len(expected) == 30 * 6 * 2
    np.testing.assert_allclose(numbers(table, "beta", "se", "p").T, expected, rtol=1e-5)
    p, fdr = numbers(table, "p", "fdr")
    assert (np.diff(p[:-12]) >= 0).all()
    for mark in "AB":
        own = (np.array(table["mark"]) == mark) & ~np.isnan(p)
        np.testing.assert_allclose(fdr[own], multipletests(p[own], method="fdr_bh")[1], rtol=2e-5)
    kept = associate("--covariates", path, "--max-fdr", 0.05).rows[1:]
    assert kept == [row for row, value in zip(run.rows[1:], fdr, strict=True) if value <= 0.05]


def test_layouts_agree(associate, study, tmp_path):
    expected, named = associate().out, list(zip(GENES, study.values, strict=True))
    bed_header = ["#Chr", "start", "end", "pid", "gid", "strand"]
    layouts = [
        (["gene", "stranger", *PEOPLE[::-1]], [[gene, "x", *row[::-1]] for gene, row in named]),
        ([name.upper() for name in PEOPLE], [[gene, *row] for gene, row in named]),
        ([*bed_header, *PEOPLE], [["chr1", 9, 10, gene, ".", "+", *row] for gene, row in named]),
        ([*PEOPLE, "gene"], [[*row, gene] for gene, row in named]),
        (["id", *GENES], [[name, *row] for name, row in zip(PEOPLE, study.values.T, strict=True)]),
    ]
    for header, rows in layouts:
        assert associate(matrix=write_rows(tmp_path / "other.tsv", header, rows)).out == expected


def test_eigengenes_and_coherence(associate, study, tmp_path):
    labels = ["blue"] * 3 + ["grey"] * 7 + ["red"] * 5
    modules = write_rows(tmp_path / "modules.tsv", ["gene", "module"], zip(GENES, labels, strict=False))
    associate("--modules", modules, "--coherence", "-o", tmp_path / "out.h5")
    with open_store(tmp_path / "out.h5", "association") as store:
        eigengenes, coherence = store.table("eigengenes"), store.table("coherence")
    assert eigengenes["module"].tolist() == ["blue", "red"]
    scaled, blue = stats.zscore(study.values[:3], axis=1), np.array([eigengenes[name][0] for name in PEOPLE])
    assert abs(blue @ np.linalg.eigh(scaled.T @ scaled)[1][:, -1]) == pytest.approx(1)
    assert blue @ scaled.mean(axis=0) > 0
    first, second = np.triu_indices(6, 1)
    r = np.corrcoef(study.emissions["B"])[first, second]
    assert coherence["shared_pairs"].tolist() == [3, 3]
    assert coherence["p"][1] == pytest.approx(stats.mannwhitneyu(r[second < 3], r[second >= 3]).pvalue)


def test_correlation_by_distance(associate, study, tmp_path):
    rng = np.random.default_rng(2)
    edges, states = np.sort(rng.choice(2_000_000, 300, replace=False)), rng.integers(1, 7, 299)
    segments = [("1", *edges[i : i + 2], f"E{states[i]}") for i in range(299) if i % 10]
    starts, signs = rng.integers(0, 2_500_000, 3), [1, -1, 1]
    starts[0] = edges[100] + 300
    rows = [
        ["chr1", starts[i], starts[i] + 1, GENES[i], "+-"[signs[i] < 0], *study.values[i]] for i in range(3)
    ]
    matrix = write_rows(tmp_path / "genes.bed", ["#chr", "start", "end", "gene", "strand", *PEOPLE], rows)
    table = associate("--segments", write_rows(tmp_path / "states.bed", None, segments), matrix=matrix).table
    painted = np.zeros(3_500_000, int)
    for _, start, end, label in segments:
        painted[start:end] = int(label[1:])
    offsets, found = np.arange(-500_000, 500_001, 100), []
    for gene in range(3):
        r = np.corrcoef(study.values[gene], study.emissions["A"])[0]
        found.append(np.append(np.nan, r[1:])[painted[starts[gene] + signs[gene] * offsets]])
    genes = (~np.isnan(found)).sum(axis=0)
    expected = [offsets, np.nansum(found, axis=0) / np.where(genes, genes, np.nan), genes]
    np.testing.assert_allclose(numbers(table, "distance", "r", "genes")[:, :10_001], expected, atol=1e-6)
    sites = [["1", starts[i] + 1, "+-"[signs[i] < 0], GENES[i]] for i in range(3)]
    sites.append(["1", starts[1] - 900, "-", GENES[1]])
    listed = write_rows(tmp_path / "tss.tsv", ["chrom", "tss", "strand", "gene"], sites)
    assert associate("--segments", tmp_path / "states.bed", "--genes", listed).table == table
    assert "give --genes" in associate("--segments", tmp_path / "states.bed", code=2).err
    wrong = write_rows(tmp_path / "wrong.bed", None, [["1", 0, 200, "E7"]])
    assert "made from this model" in associate("--segments", wrong, matrix=matrix, code=1).err


@pytest.mark.parametrize("name", ["proteins.tsv", "proteins.h5"])
def test_overlap_of_two_results(associate, study, tmp_path, name):
    values = study.values.copy()
    values[5:8] = np.random.default_rng(3).normal(size=(3, 40))
    proteins = write_matrix(tmp_path / "levels.tsv", values[2:], GENES[2:])
    associate("-o", tmp_path / name, matrix=proteins)
    first, second = (
        set(associate("--max-fdr", 0.05, matrix=m).table["feature"]) for m in (study.matrix, proteins)
    )
    counts = np.histogram2d(
        *([int(gene in hits) for gene in GENES[2:29]] for hits in (first, second)), bins=2
    )[0]
    table = associate("--versus", tmp_path / name).table
    expected = [27, counts[1, 1], stats.fisher_exact(counts).pvalue]
    np.testing.assert_allclose(numbers(table, "features", "both", "p")[:, 0], expected, rtol=1e-5)
    associate("-o", tmp_path / name, "--max-fdr", 0.05, matrix=proteins)
    assert "without --max-fdr" in associate("--versus", tmp_path / name, code=1).err


def test_regulators(associate, tmp_path):
    rows = [
        ["E1", "g8_known2", 9, 1e-9, 1e-8],
        ["E2", "MA1.1 G0::OTHER", 4, 1e-9, 1e-8],
        ["E2", "G1_1", 2, 1e-9, 1e-8],
        ["E2", "G2_1", 4, 0.1, 0.2],
        ["E2", "G29_1", 4, 1e-9, 1e-8],
        ["E5", "TP73_1", 5, 1e-9, 1e-8],
    ]
    motifs = write_rows(tmp_path / "motifs.tsv", ["state", "motif", "fold", "p", "fdr"], rows)
    table = associate("--motifs", motifs).table
    found = [table[name] for name in ("feature", "state", "same_state", "expression_state")]
    assert found == [["G0", "G8"], ["2", "1"], ["1", "0"], ["2", "5"]]
    symbols = write_rows(tmp_path / "symbols.tsv", None, [["G8", "TP73"]])
    assert associate("--motifs", motifs, "--symbols", symbols).rows[1][:4] == ["G8", "TP73_1", "5", "1"]
    write_rows(motifs, ["state", "motif", "fold", "p", "fdr"], rows[-1:])
    assert "gene symbols" in associate("--motifs", motifs, code=1).err
    assert "NKX2-1" in factors_of("Nkx2-1(var.2)")


def test_gqtls_that_are_eqtls(associate, tmp_path):
    rng = np.random.default_rng(4)
    dosages = rng.binomial(2, rng.uniform(0.2, 0.5, (900, 1)), (900, 40)).astype(float)
    dosages[4] = np.arange(40) < 2
    values = rng.normal(size=(30, 40))
    values[:4] += 4 * dosages[[0, 0, 1, 2]]
    values[0, 3] = np.nan
    hits = write_rows(tmp_path / "hits.tsv", ["chrom", "pos"], [[1, 1000 * row] for row in range(1, 6)])
    options = ("--gqtls", hits, "--bfile", write_panel(tmp_path / "panel", dosages))
    table = associate(*options, matrix=write_matrix(tmp_path / "genes.tsv", values)).table
    assert numbers(table, "variants", "eqtls", "genes", "passing").T.tolist() == [[5, 3, 4, 3], [4, 3, 4, 3]]
    assert numbers(table, "p").max() < 0.02


def test_random_variants_match_in_frequency():
    rng = np.random.default_rng(5)
    pool, wanted = rng.uniform(0, 0.3, 5000), np.array([0.01, 0.2, 0.5])
    drawn = pool[matched_draws(wanted, pool, 50, rng)]
    assert abs(drawn - wanted)[:, :2].max() <= 0.005 and drawn[:, 2].min() > 0.295
    assert len(set(drawn[:, 1])) > 30


def test_refusals(associate, study, tmp_path):
    strangers = write_matrix(tmp_path / "strangers.tsv", study.values, people=[f"X{n}" for n in range(40)])
    assert "use the same IDs" in associate(matrix=strangers, code=1).err
    twice = write_matrix(tmp_path / "twice.tsv", study.values, people=[*PEOPLE[:-1], "p0"])
    assert "has p0 twice" in associate(matrix=twice, code=1).err
    assert "one follow-up" in associate("--coherence", "--versus", study.matrix, code=2).err
    assert "either --matrix or --status" in associate("--status", study.matrix, code=2).err
