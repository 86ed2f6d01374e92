"""Valid files that resemble what R, pandas or a spreadsheet does to a table. Each is read as it stands."""

import pytest

from funtools.enrich.query import read_query
from funtools.errors import DataError
from funtools.hmm.cohort import open_cohort
from funtools.io.covariates import read_covariates
from funtools.io.genes import read_genes
from funtools.io.labelled import read_labelled
from funtools.io.ldfiles import read_ldcts
from funtools.io.matrix import read_matrix
from funtools.io.plink import open_panel
from funtools.io.readbed import content_of
from funtools.io.sizes import read_genome
from funtools.io.status import read_status
from funtools.io.table import TextTable
from funtools.io.variants import read_variants

NUMBERED = list(map(str, range(1, 41)))


@pytest.fixture
def saved(tmp_path):
    """Takes rows between `|`, with blanks for tabs."""

    def save(text, name="table.tsv"):
        (tmp_path / name).write_text(text.replace(" ", "\t").replace("|", "\n") + "\n")
        return tmp_path / name

    return save


def by_id(covariates, name):
    return {person: covariates.columns[name][row] for person, row in covariates.rows.items()}


@pytest.mark.parametrize(
    "text",
    [
        "X 100|1 200|2 300",
        "X 99 100|1 199 200|2 299 300",
        "X 99 100|1 199 200 a|2 299 300 b",
        "X a 0 100 A C|1 b 0 200 A C|2 c 0 300 A C",
    ],
)
def test_chromosomes_x_1_2_are_not_row_numbers(saved, text):
    variants = read_variants(saved(text))
    assert (variants.chromosomes, variants.positions.tolist()) == (["X", "1", "2"], [100, 200, 300])


def test_sizes_may_begin_with_x(saved):
    assert dict(read_genome(saved("X 100|1 200|2 300")).lengths) == {"1": 200, "2": 300, "X": 100}


def test_a_named_column_of_chromosomes_may_count(saved):
    text = "chrom ref pos|" + "|".join(f"{chrom} A 500" for chrom in NUMBERED)
    assert read_variants(saved(text)).chromosomes == NUMBERED


def test_round_positions_from_r_are_exact(saved):
    text = "chrom pos|1 1e+05|1 1.2e+07|1 1.25e+08"
    assert read_variants(saved(text)).positions.tolist() == [100_000, 12_000_000, 125_000_000]


def test_genes_named_like_months_are_genes(saved):
    names = ["MARCH1", "SEPT9", "DEC1", "OCT4", "Oct-1", "sep-1", "MAR1", "APR3"]
    text = "chrom tss strand gene|" + "|".join(f"1 500 + {name}" for name in names)
    assert read_genes(saved(text)).names.tolist() == names


@pytest.mark.parametrize("corner", ["", " "])
@pytest.mark.parametrize("stranger", ["0.5", "12"])
def test_entrez_row_names_survive_an_unknown_first_individual(saved, corner, stranger):
    matrix = read_matrix(saved(f"{corner}Z A B|7157 {stranger} 1 2|672 9 3 4"), ["A", "B"])
    assert (matrix.features, matrix.values.tolist()) == (["7157", "672"], [[1, 2], [3, 4]])


def test_row_numbers_give_way_to_a_column_of_entrez_ids(saved):
    assert read_matrix(saved(" gene A B|1 7157 1 2|2 672 3 4"), ["A", "B"]).features == ["7157", "672"]


def test_entrez_row_names_are_column_1(saved):
    assert read_query(saved("fold p|7157 2 0.1|672 3 0.2"), column="1") == ["7157", "672"]


@pytest.mark.parametrize("column", ["V1", "1"])
def test_the_first_gene_under_v1_is_kept(saved, column):
    assert read_query(saved("V1 V2|TP53 up|BRCA1 down"), column=column) == ["TP53", "BRCA1"]


def test_a_column_number_counts_the_row_numbers(saved):
    path = saved(" label a b|0 1 0.1 5|1 0 0.2 6")
    assert read_labelled(path, "label", ["3"]).scores["3"].tolist() == [0.1, 0.2]
    with pytest.raises(DataError, match=r"column 1 .* numbers the rows"):
        read_labelled(path, "label", ["1"])


@pytest.mark.parametrize(
    ("header", "name"), [("V1 V2", "V1"), ("X1 X2", "X1"), (" 0 1", "0"), ("sample X1 X2", "X1")]
)
def test_factors_with_default_names_keep_their_numbered_individuals(saved, header, name):
    covariates = read_covariates(saved(f"{header}|3 0.5 1|1 0.25 2|2 0.75 4"), individuals=NUMBERED)
    assert by_id(covariates, name) == {"3": 0.5, "1": 0.25, "2": 0.75}


def test_numbered_factors_may_be_the_columns_or_the_rows(saved):
    rows = "|1 0.1 0.2 0.3|2 0.4 0.5 0.6|3 0.7 0.8 0.9|4 1 2 3"
    assert by_id(read_covariates(saved(" 0 1 2" + rows), (), NUMBERED), "1")["2"] == 0.5
    assert by_id(read_covariates(saved("id 7 8 9" + rows), (), NUMBERED), "1")["9"] == 0.3


def test_ages_do_not_pass_for_ids(saved):
    covariates = read_covariates(saved("age sex|1 30 F|77 31 M|78 30 F|79 32 M"), (), NUMBERED)
    assert by_id(covariates, "age") == {"1": 30, "77": 31, "78": 30, "79": 32}


def test_row_names_stay_if_the_known_individuals_come_late(saved):
    rows = "|".join(f"{person} F 0.{person}" for person in NUMBERED)
    assert by_id(read_covariates(saved(f"sex pc|{rows}"), (), ["39", "40"]), "pc")["39"] == 0.39


def test_the_first_individual_under_v1_is_kept(saved):
    assert by_id(read_covariates(saved("V1 V2|A F|B M"), (), ["A", "B"]), "V2") == {"a": "F", "b": "M"}


def test_a_percentage_from_r_may_stand_beside_its_count(saved):
    covariates = read_covariates(saved("id mapped X.mapped|A 10 0.5|B 20 0.25"), (), ["A", "B"])
    assert [by_id(covariates, name)["b"] for name in ("mapped", "X.mapped")] == [20, 0.25]


def test_7_beside_007_is_somebody_else(saved):
    people = ["007", "008"]
    assert by_id(read_covariates(saved("id age|7 70|007 30|008 40"), (), people), "age")["007"] == 30
    for text in ("gene 7 007 008|G 1 2 3", "id G|7 1|007 2|008 3"):
        matrix = read_matrix(saved(text), people)
        assert (matrix.individuals, matrix.values.tolist()) == (people, [[2, 3]])


def test_x1_and_x2_may_be_features_or_individuals(saved):
    body = " X1 X2|1 5 6|2 7 8"
    assert read_matrix(saved("sample" + body), NUMBERED).values.tolist() == [[5, 7], [6, 8]]
    assert read_matrix(saved("gene" + body), NUMBERED).values.tolist() == [[5, 6], [7, 8]]
    with pytest.raises(DataError, match=r"rows .* or its columns"):
        read_matrix(saved(body), NUMBERED)


def test_individual_0_may_be_a_case(saved):
    status = read_status(saved("0 1|1 NA|2 0"), ["0", "1", "2"])
    assert (status.individuals, status.cases.tolist()) == (["0", "2"], [True, False])


def test_a_feature_called_total_is_refused_only_if_it_is_one(saved):
    head = "gene Total Mean|a 1 2|b 3 6|"
    assert read_matrix(saved(head + "count 9 1"), ["Total", "Mean"]).features == ["a", "b", "count"]
    for last in ("Total 4 8", "Mean 2 4", "Count 2 2"):
        with pytest.raises(DataError, match="row of totals"):
            read_matrix(saved(head + last), ["Total", "Mean"])


@pytest.mark.parametrize("letter", "VX")
def test_the_first_person_in_a_list_may_be_called_v1(saved, letter):
    people = [f"{letter}{n}" for n in (1, 2, 3)]
    saved("|".join(f"{person} {person} 0 0 0 -9" for person in people), "panel.fam")
    prefix = saved("1 rs1 0 100 A C", "panel.bim").with_suffix("")
    prefix.with_suffix(".bed").write_bytes(b"\x6c\x1b\x01\x38")
    assert list(open_panel(prefix, keep=saved("|".join(people[:2]))).samples) == people[:2]


def test_cell_0_may_have_a_chromosome_1(saved):
    with open_cohort([saved("0 1|H3K4me1 H3K27ac|0 1|1 1", "0_1_binary.txt")], "calls") as cohort:
        assert cohort.chromosomes == ["1"]


def test_a_commented_header_may_end_in_a_quote(saved):
    with TextTable(saved('#"chrom" "pos"|1 5')) as table:
        assert table.commented_header() == ["chrom", "pos"]


@pytest.mark.parametrize(("name", "content"), [("a.narrowPeak.bed", "peaks"), ("a.bedGraph.tsv", "signal")])
def test_a_second_extension_does_not_hide_the_first(saved, name, content):
    assert content_of(saved("chr1 0 200 5", name)) == content


def test_a_list_of_tissues_may_mix_tabs_and_blanks(tmp_path):
    (path := tmp_path / "list.ldcts").write_text("left lobe\t/a.,/all.\nheart  /b.,/all.\n")
    assert read_ldcts(str(path)) == [("left lobe", ["/a.", "/all."]), ("heart", ["/b.", "/all."])]
