"""What the files hold, across the commands that can meet it: other builds, odd names and IDs, and gaps."""

import re
import shutil
import unicodedata
from functools import partial
from pathlib import Path

import pytest

from funtools.cli.registry import COMMANDS
from tests.inputs import cases
from tests.inputs.cases import ASSOCIATE, CASES, GENES, GQTL, MATRIX, SCORE
from tests.inputs.conftest import holding, read, result_of, run, write
from tests.inputs.forms import Table, from_pandas, from_r
from tests.inputs.test_saved_forms import canonical

pytestmark = pytest.mark.usefixtures("inside")


def text_of(path):
    return Path(path).read_text()


@pytest.mark.parametrize(
    ("file", "command"),
    [
        ("sites.tsv", f"{SCORE} --variants sites.tsv"),
        ("sites.tsv", "train --samples tissues.tsv --variants sites.tsv -o out.h5"),
        ("sites.tsv", "enrich jaccard tracks/liver-DNase.bw tracks/heart-DNase.bw --variants sites.tsv"),
        ("sites.tsv", "enrich eqtl --scores tracks/liver-DNase.bw --eqtls sites.tsv"),
        ("sites.tsv", f"{GENES} sites.tsv --genes enrich/tss.tsv --genome genome.sizes"),
        ("enrich/assay.tsv", "enrich auc enrich/assay.tsv --label label --scores tracks/liver-DNase.bw"),
        ("enrich/tss.tsv", f"{cases.NEAR} --genome genome.sizes"),
        ("small.bim", "ldsc-weight ld --bfile small --annot tracks/liver-DNase.bw --window 10kb"),
    ],
)
def test_a_position_past_the_chromosomes_end_is_refused(file, command):
    with holding(file, re.sub(r"\t(\d{5,})\t", r"\t9\g<1>00\t", text_of(file), count=1)):
        assert re.search(r"past the end|build", run(command, 1).err.splitlines()[-1])


@pytest.mark.parametrize(
    "command",
    [
        "ldsc-weight ld --annot small.annot",
        GQTL,
        "stack-hmm select hmm.h5",
        f"{MATRIX} --gqtls gqtls.tsv",
        f"{cases.ENRICH} --variants csp/catalog.tsv",
        "csp predict states.tsv --model csp.h5 --variants csp/catalog.tsv -o out.h5",
        "csp power states.tsv --model predictor.h5",
    ],
)
def test_a_missing_chromosome_file_is_an_error(command, tmp_path):
    for suffix in ("bed", "bim", "fam"):
        shutil.copy(f"small.{suffix}", tmp_path / f"chr1.{suffix}")
    assert "chr2.bed does not exist" in run(f"{command} --bfile {tmp_path}/chr@", 1).err


@pytest.mark.parametrize("name", COMMANDS)
def test_a_mistyped_flag_exits_2(name):
    assert "--tisue" in run(f"{name} --tisue", 2).err


@pytest.mark.parametrize(
    ("file", "old", "command"),
    [
        ("tissues.tsv", "liver\t", "score --samples tissues.tsv --variants sites.tsv"),
        ("sites.tsv", "round\n", "csp assign states.tsv --model csp.h5 --variants sites.tsv"),
        ("matrix.tsv", "TFA\t", MATRIX),
        ("small.annot", "liver\n", "ldsc-weight ld --bfile small --annot small.annot"),
        ("csp/catalog.tsv", "luck\n", f"{cases.ENRICH} --variants csp/catalog.tsv --null gwas.tsv"),
        ("enrich/assay.tsv", "good\t", "enrich auc enrich/assay.tsv --label label --bootstrap 0"),
        ("enrich/segments.bed", "5_quiet\n", f"{cases.OVERLAP} enrich/promoters.bed"),
        ("enrich/sets.gmt", "liver_genes\t", f"{GENES} enrich/gene_list.txt"),
    ],
)
def test_an_odd_name_stays_as_it_is_in_text_and_hdf5(file, old, command):
    name = "=1+1<b>a/Müller"
    with holding(file, text_of(file).replace(old, name + old[-1])):
        assert name in run(command).out
        run(f"{command} -o out.h5")
        tables = re.findall(
            r"^  (\S+): \d+ x \d+$", run("info out.h5").out.partition("shape:")[0], re.MULTILINE
        )
        assert any(name in run(f"export out.h5 --table {table}").out for table in tables)


@pytest.mark.parametrize(
    ("file", "command"),
    [
        ("enrich/gene_list.txt", f"{GENES} enrich/gene_list.txt"),
        ("enrich/sets.gmt", f"{GENES} enrich/gene_list.txt"),
        ("enrich/tss.tsv", cases.NEAR),
        ("genes.bed", f"{GENES} enrich/hits.bed --genes genes.bed"),
        ("matrix.tsv", MATRIX),
        ("by_person.tsv", f"{ASSOCIATE} --matrix by_person.tsv"),
        ("study/modules.tsv", f"{MATRIX} --modules study/modules.tsv"),
    ],
)
@pytest.mark.parametrize("date", ["1-Mar", "Sep-02", "2024-09-02"])
def test_a_gene_turned_into_a_date_is_refused(file, command, date):
    with holding(file, re.sub(r"GENE\d+", date, text_of(file), count=1)):
        assert re.search(f"{file} has the gene '{date}'.* date", run(command, 1).err)


@pytest.mark.parametrize(
    "case", [case for case in CASES if case.file in ("sites.tsv", "sites.bed", "genes.bed")], ids=str
)
def test_rounded_positions_and_bare_row_numbers_are_refused(case):
    table, command = Table(text_of(case.file), case), case.command.replace("{}", case.file)
    with holding(case.file, table.saved(rows=table.mapped(lambda pos: f"{int(pos):.2E}", 1))):
        assert "lost digits" in run(command, 1).err
    numbered = [[str(n), row[0][3:], *row[1:]] for n, row in enumerate(table.rows * 2, 1)]
    with holding(case.file, table.saved([], numbered)):
        assert re.search("row number|is not BED|is not \\+ or -", run(command, 1).err)


def test_one_round_position_may_be_in_a_spreadsheets_notation():
    expected = run(command := f"{SCORE} --variants sites.tsv").out
    with holding("sites.tsv", text_of("sites.tsv").replace("100000\t", "1.00E+05\t")):
        assert run(command).out == expected


def test_the_ids_of_covariates_may_be_in_any_column():
    expected = run(command := f"{MATRIX} --covariates subjects.tsv").out
    with holding(
        "subjects.tsv", "".join("\t".join([*row[1:], row[0]]) + "\n" for row in read("subjects.tsv"))
    ):
        assert run(command).out == expected


def test_a_hub_takes_odd_names(tmp_path):
    with holding("tissues.tsv", text_of("tissues.tsv").replace("liver\t", "../<b>=Müller\t")):
        run("score --samples tissues.tsv --region chr1:1-5000 -o out.h5")
        assert "<b>=M" not in run("report out.h5").out
        run(f"export out.h5 --format hub --genome simulated -o {tmp_path}/hub")
    assert [path.name for path in tmp_path.iterdir()] == ["hub"]
    assert all(re.fullmatch(r"[\w.-]+", path.name, re.ASCII) for path in tmp_path.rglob("*"))
    assert not any(b"<b>=M" in path.read_bytes() for path in tmp_path.rglob("*.html"))


@pytest.mark.parametrize("saved", ["TRUE FALSE", "True False", "1.0 0.0"])
@pytest.mark.parametrize(
    ("file", "one", "zero", "command"),
    [
        ("thin.annot", "1\n", "0\n", "ldsc-weight ld --bfile small --annot thin.annot"),
        ("small.annot", "\t1\n", "\t0\n", "ldsc-weight ld --bfile small --annot small.annot"),
        ("enrich/assay.tsv", "\t1\t", "\t0\t", "enrich auc enrich/assay.tsv --label label --bootstrap 0"),
        ("study/status.tsv", "\tcase\n", "\tcontrol\n", f"{ASSOCIATE} --status study/status.tsv"),
    ],
)
def test_truth_values_are_ones_and_zeros(file, one, zero, command, saved):
    expected, text = run(command).out, text_of(file)
    for old, new in zip((zero, one), saved.split()[::-1], strict=True):
        text = text.replace(old, old.replace(old.strip(), new))
    with holding(file, text):
        assert run(command).out == expected


def as_row_names(table):
    return from_r(table, " ", numbered=False).partition(" ")[2]


@pytest.mark.parametrize(
    "save", [as_row_names, lambda t: from_r(t, ",", ['""']), lambda t: from_pandas(t, ",")]
)
@pytest.mark.parametrize("rename", [r"\1", r"10\1", r"NA-\1"])
@pytest.mark.parametrize(
    "file", ["matrix.tsv", "by_person.tsv", "sideways.tsv", "subjects.tsv", "study/status.tsv"]
)
def test_individuals_are_found_under_the_ids_that_r_and_pandas_give_them(file, rename, save, tmp_path):
    """Numbers as IDs lose their zeros, gain an X in a header, and look like row numbers."""
    case = next(case for case in CASES if case.file == file)
    expected = run(case.command.replace("{}", file)).table
    for name in {"model_4.txt", "matrix.tsv", file}:
        write(
            tmp_path / Path(name).name, [[re.sub(r"^S(\d\d)", rename, v) for v in row] for row in read(name)]
        )
    path = tmp_path / Path(file).name
    header, *rows = read(path)
    write(path, [header, *([row[0].lstrip("0"), *row[1:]] for row in rows[::-1])])
    path.write_text(save(Table(path.read_text(), case)))
    command = case.command.replace("hmm.h5", f"{tmp_path}/model_4.txt").replace(
        "matrix.tsv", f"{tmp_path}/matrix.tsv"
    )
    assert run(command.replace("{}", str(path))).table["p"] == expected["p"]


@pytest.mark.parametrize(
    "case",
    [case for case in CASES if case.number is not None and not re.search("out.h5|report", case.command)],
    ids=str,
)
def test_a_gap_is_refused_or_gives_no_unexplained_na(case):
    table, command = Table(text_of(case.file), case), case.command.replace("{}", case.file)
    clean = run(command)
    with holding(case.file, table.with_row(lambda row: [*row[: case.number], "NA", *row[case.number + 1 :]])):
        found = run(command, None)
    assert found.code in (0, 1)
    assert not re.search(r"\bnan\b", found.out, re.IGNORECASE)
    echoed = case.file == "features.tsv"
    if found.out.count("NA") > clean.out.count("NA") + echoed:
        assert set(found.err.splitlines()) - set(clean.err.splitlines())


@pytest.mark.parametrize(
    "respell", [str.upper, partial(unicodedata.normalize, "NFD")], ids=["case", "accent"]
)
@pytest.mark.parametrize(
    ("file", "group"),
    [
        ("features.tsv", "liver"),
        ("clusters.tsv", "liver"),
        ("csp/catalog.tsv", "cholesterol"),
        ("study/modules.tsv", "blue"),
    ],
)
def test_a_group_spelled_two_ways_is_one(file, group, respell):
    command = [case.command for case in CASES if case.file == file][-1].replace("{}", file)
    clean = re.sub(rf"(?<=\t){group}\b", "bébé", text_of(file))
    with holding(file, clean):
        expected = canonical(result_of(command), any_order=False)
    assert "bébé" in str(expected)
    with holding(file, clean.replace("bébé", respell("bébé"), 1)):
        assert canonical(result_of(command), any_order=False) == expected
