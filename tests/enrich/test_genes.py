import numpy as np
import pytest
from scipy import stats

from funtools.enrich.genes import DomainRule, regulatory_domains
from funtools.genome import Genome
from funtools.io.genes import read_genes
from tests.reference.enrich import numbers, write_rows


def test_domains_follow_greats_rule(tmp_path):
    rows = [
        ("chr1", 3000, "+"),
        ("chr1", 50_000, "-"),
        ("chr1", 52_000, "+"),
        ("chr1", 2_500_000, "+"),
        ("chr2", 9000, "-"),
    ]
    genes = read_genes(write_rows(tmp_path / "g.txt", rows[::-1]))
    domains, _ = regulatory_domains(genes, Genome({"chr1": 3_000_000, "chr2": 12_000}), DomainRule())
    assert domains.starts.tolist() == [0, 4000, 47_000, 1_500_000, 0]
    assert domains.ends.tolist() == [49_000, 55_000, 1_052_000, 3_000_000, 12_000]


GTF = 'chr1\tx\t{}\t{}\t{}\t.\t-\t.\tgene_id "ENSG1.2"; gene_name "A"; gene_type "protein_coding";\n'


@pytest.mark.parametrize(
    "text",
    [
        "chr1\t50\t100\tA\t0\t-\n",
        "gene,chrom,tss,strand\nA,chr1,100,-1\n",
        "ENSG1\tchr1\t99\t-\tA\n",
        "geneid chr left right strand\nA chr1 50 100 -\n",
        "#Gene_IDs\tCHROM\tPOS\tSTRAND\tSymbol\nENSG1\tchr1\t99\t-\tA\n",
        GTF.format("exon", 10, 20) + GTF.format("exon", 90, 100),
        GTF.format("gene", 10, 100)
        + GTF.format("exon", 10, 20)
        + 'chr1\tx\tgene\t5\t9\t.\t+\t.\tgene_id "B";\n',
        "##gff-version 3\nchr1\tx\tgene\t10\t100\t.\t-\t.\tID=gene:ENSG1;Name=A\n",
    ],
)
def test_gene_formats_agree(tmp_path, text):
    (tmp_path / "genes").write_text(text)
    genes = read_genes(tmp_path / "genes")
    assert (genes.names.tolist(), genes.tss.tolist(), genes.strands.tolist()) == (["A"], [99], [-1])


@pytest.mark.parametrize("restricted", [False, True])
def test_random_regions_equal_a_plain_count_and_are_calibrated(funtools, tmp_path, restricted):
    rng, length = np.random.default_rng(0), 300_000
    # Some genes have two starts.
    genes = [
        ("chr1", at, rng.choice(["+", "-"]), f"G{i % 280}")
        for i, at in enumerate(rng.integers(0, length, 300))
    ]
    sets = [[f"G{i}" for i in rng.choice(280, 40, replace=False)] for _ in range(200)]
    allowed = np.arange(length) % 100_000 < (60_000 if restricted else length)
    middles = rng.choice(np.arange(10, length - 10), 300, replace=False)
    arguments = [
        *("enrich", "genes", write_rows(tmp_path / "r.bed", [("1", at - 10, at + 10) for at in middles])),
        *(
            "--genes",
            write_rows(tmp_path / "g.txt", genes),
            "--genome",
            write_rows(tmp_path / "sizes", [("chr1", length)]),
        ),
        *(
            "--gene-sets",
            write_rows(tmp_path / "s.gmt", [(i, "", "unknown", *names) for i, names in enumerate(sets)]),
        ),
        *("--upstream", 500, "--downstream", 100, "--extension", 900),
    ]
    if restricted:
        arguments += [
            "--background",
            write_rows(tmp_path / "b.bed", [("chr1", at, at + 60_000) for at in range(0, length, 100_000)]),
        ]
    table, middles, owned = funtools(*arguments).table, middles[allowed[middles]], {}
    for _, start, end, gene, _ in funtools(*arguments, "--table", "domains").rows[1:]:
        owned.setdefault(gene, np.zeros(length, bool))[int(start) : int(end)] = True
    owned = {gene: bases & allowed for gene, bases in owned.items() if (bases & allowed).any()}
    found = {gene for gene, bases in owned.items() if bases[middles].any()}
    for row in range(0, 200, 10):
        members = set(sets[int(table["gene_set"][row])]) & owned.keys()
        union = np.any([owned[gene] for gene in members], axis=0)
        binomial = stats.binom.sf(union[middles].sum() - 1, len(middles), union.sum() / allowed.sum())
        hyper = stats.hypergeom.sf(len(members & found) - 1, len(owned), len(members), len(found))
        assert numbers([table["p"][row], table["hyper_p"][row]]) == pytest.approx([binomial, hyper], rel=1e-5)
    assert np.mean(numbers(table["p"]) < 0.05) < 0.08 and np.mean(numbers(table["hyper_p"]) < 0.05) < 0.08


@pytest.mark.parametrize("query", [["hits.bed"], ["gene_list.txt"], ["segments.bed", "--states", "liver"]])
def test_the_planted_set_is_found(funtools, example, query):
    folder = example / "enrich"
    options = "--genes", folder / "tss.tsv", "--gene-sets", folder / "sets.gmt"
    table = funtools("enrich", "genes", folder / query[0], *query[1:], *options).table
    assert table["gene_set"][0] == "liver_genes" and table["enriched"] == ["1"] + ["0"] * 12


def test_a_list_is_tested_among_its_background(funtools, tmp_path):
    listed = write_rows(tmp_path / "list.txt", [["Gene"], ["a"], ["B"], ["b"], ["Z"]])
    sets = write_rows(tmp_path / "s.gmt", [("one, two", "x", "A", "B", "C", "Y")])
    background = write_rows(tmp_path / "all.txt", "ABCDEFGHIJ")
    run = funtools("enrich", "genes", listed, "--gene-sets", sets, "--background", background)
    assert float(run.table["p"][0]) == pytest.approx(stats.hypergeom.sf(1, 10, 3, 2), rel=1e-5)
    assert run.table["gene_set"] == ["one, two"] and "Z" in run.err


def test_b_cell_regions_are_near_immune_genes(funtools, real_data):
    folder = real_data / "annotations"
    options = (
        "--genes",
        folder / "GREATv4.genes.hg19.tsv.gz",
        "--gene-sets",
        folder / "ReactomePathways.gmt.gz",
    )
    table = funtools("enrich", "genes", real_data / "states/active/E032.bed.gz", *options).table
    assert table["gene_set"][0] == "Immune System"
    assert (
        "hg38" in funtools("enrich", "genes", real_data / "eqtl/Liver.v8.egenes.txt.gz", *options, code=1).err
    )
