import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportions_ztest

from funtools.io.gtex import read_eqtls
from tests.reference.enrich import numbers, write_rows


def simulate(folder, rng, tissues, eqtl_tissues, size):
    """Which of `size` places are functional in each tissue, and are eQTLs in each."""
    functional, members = (
        rng.random((tissues, size)) < 0.3,
        rng.random((eqtl_tissues, size)) < 1 / eqtl_tissues,
    )
    for name in ("scores", "eqtls"):
        (folder / name).mkdir()
    for number, row in enumerate(functional):
        levels = np.where(row, 0.51, 0.5)
        write_rows(folder / f"scores/R{number}.bg", [("chr1", at, at + 1, x) for at, x in enumerate(levels)])
    for number, row in enumerate(members):
        write_rows(folder / f"eqtls/G{number}.tsv", [("1", at + 1) for at in np.flatnonzero(row)] * 2)
    return functional, members, ("--scores", folder / "scores", "--eqtls", folder / "eqtls")


def test_statistics_equal_a_plain_count(funtools, tmp_path):
    functional, members, options = simulate(tmp_path, np.random.default_rng(0), 3, 10, 600)
    table = funtools("enrich", "eqtl", *options).table
    weights = members / members.sum(axis=0).clip(min=1)
    for row, (eqtls, tissue) in enumerate(zip(table["eqtl_tissue"], table["tissue"], strict=True)):
        inside = functional[int(tissue[1:])]
        samples = [weights[:, inside], weights[:, functional.any(axis=0) & ~inside]]
        counts, sizes = np.array([[each[int(eqtls[1:])].sum(), each.sum()] for each in samples]).T
        expected = [
            counts[0] / sizes[0] / (counts[1] / sizes[1]),
            *proportions_ztest(counts, sizes, alternative="larger"),
        ]
        assert [float(table[name][row]) for name in ("ratio", "z", "p")] == pytest.approx(expected, rel=1e-5)
    np.testing.assert_allclose(
        numbers(table["fdr"]), multipletests(numbers(table["p"]), method="fdr_bh")[1], rtol=1e-4
    )
    assert (np.diff(numbers(table["z"]).reshape(10, 3)) <= 0).all()


def test_unrelated_eqtls_are_not_significant(funtools, tmp_path):
    *_, options = simulate(tmp_path, np.random.default_rng(1), 20, 30, 3000)
    assert np.mean(numbers(funtools("enrich", "eqtl", *options).table["p"]) < 0.05) < 0.06


def test_planted_tissues_are_best(funtools, example):
    folder = example / "enrich"
    table = funtools(
        "enrich", "eqtl", "--scores", folder / "active", "--eqtls", folder / "eqtls", "--table", "best"
    ).table
    assert table["eqtl_tissue"] == table["tissue"] and numbers(table["fdr"]).max() < 1e-4


@pytest.mark.parametrize(
    "name, header, id_, build",
    [
        ("Liver_Analysis.snpgenes", ("snp", "gene", "p_value"), "1_{}_A_G_b37", "hg19"),
        (
            "Liver.v7.signif_variant_gene_pairs.txt",
            ("variant_id", "gene_id", "pval_nominal"),
            "1_{}_A_G_b37",
            "hg19",
        ),
        (
            "Liver.v8.signif_variant_gene_pairs.txt",
            ("variant_id", "gene_id", "pval_nominal"),
            "chr1_{}_AT_A_b38",
            "hg38",
        ),
    ],
)
def test_pairs_are_cut_to_leads(tmp_path, name, header, id_, build):
    rows = [(30, "g1", 1e-9), (40, "g2", 1e-5), (20, "g1", 1e-9), (10, "g1", 1e-4), (50, "g2", 1e-6)]
    path = write_rows(tmp_path / name, [header, *((id_.format(at), *rest) for at, *rest in rows)])
    leads = read_eqtls([path])["Liver"]
    assert leads.positions.tolist() == [20, 50] and leads.genome.build == build
    assert len(read_eqtls([path], all_pairs=True)["Liver"]) == 5


def test_rows_of_no_gene_are_all_kept(tmp_path):
    path = write_rows(tmp_path / "A.tsv", [("snp", "gene", "p"), ("1:5", "NA", 0.01), ("1:6", "NA", 0.02)])
    assert read_eqtls([path])["A"].positions.tolist() == [5, 6]


def test_a_directory_with_both_kinds_gives_each_tissue_once(tmp_path):
    write_rows(
        tmp_path / "A.egenes.txt",
        [("variant_id", "qval"), ("1_5_A_G", 0.05), ("1_6_A_G", 0.051), ("1_7_A_G", "NA")],
    )
    write_rows(tmp_path / "A.signif_variant_gene_pairs.txt", [("variant_id", "gene_id"), ("1_9_A_G", "g")])
    assert read_eqtls([tmp_path])["A"].positions.tolist() == [5]
    assert read_eqtls([tmp_path], all_pairs=True)["A"].positions.tolist() == [9]


def test_known_answers(funtools, real_data):
    options = "--scores", real_data / "states/active", "--eqtls", real_data / "eqtl/gtex_v8_leads_hg19"
    best = {row[0]: row[1:4] for row in funtools("enrich", "eqtl", *options, "--table", "best").rows}
    assert best["Artery_Aorta"][0] == "E065"
    for name, tissue, ratio, z in [
        ("Whole_Blood", "E035", 1.3867, 6.7776),
        ("Cells_EBV-transformed_lymphocytes", "E032", 1.4843, 4.1832),
    ]:
        assert best[name][0] == tissue and numbers(best[name][1:]) == pytest.approx([ratio, z], abs=5e-5)


def test_hg38_is_refused_unless_lifted(funtools, real_data):
    leads = real_data / "eqtl/gtex_v8_leads_hg19"
    start = "enrich", "eqtl", "--scores", real_data / "states/active", "--eqtls", leads / "Whole_Blood.tsv.gz"
    native = "--eqtls", real_data / "eqtl/Liver.v8.egenes.txt.gz"
    refusal = funtools(*start, *native, code=1).err
    assert "hg38" in refusal and "--chain" in refusal
    lifted = funtools(*start, *native, "--chain", real_data / "annotations/hg38ToHg19.over.chain.gz").table
    expected = funtools(*start, "--eqtls", leads / "Liver.tsv.gz").table
    np.testing.assert_allclose(numbers(lifted["z"]), numbers(expected["z"]), atol=0.05)
