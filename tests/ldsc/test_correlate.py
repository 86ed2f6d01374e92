import numpy as np
import pytest
from scipy import stats

from funtools.ldsc.correlate import correlation_of, effective_number

Z = np.random.default_rng(0).normal(0.5, 1, (3, 12))


def test_the_papers_perturbation_converges_to_it():
    replicates = np.random.default_rng(1).normal(size=(100_000, 12)) @ Z.T / np.sqrt(12)
    assert correlation_of(Z) == pytest.approx(np.corrcoef(replicates.T), abs=0.01)


def test_copies_of_a_tissue_count_once():
    assert effective_number(np.eye(7)) == 7
    assert effective_number(np.kron(np.eye(4), np.ones((3, 3)))) == 4


@pytest.fixture
def files(tmp_path):
    rows = [f"T{trait}\te{tissue}\t{z}\n" for (trait, tissue), z in np.ndenumerate(Z)]
    (tmp_path / "z.tsv").write_text("trait\tannotation\tz\n" + "".join(rows[::-1]) + "T0\tunfit\tNA\n")
    matrix, names = np.kron(np.eye(7), np.ones((2, 2))), [f"e{number}" for number in range(14)]
    lines = [["tissue", *names], *([name, *map(str, row)] for name, row in zip(names, matrix, strict=True))]
    (tmp_path / "j.tsv").write_text("".join("\t".join(line) + "\n" for line in lines))
    return ["ldsc-weight", "correlate", tmp_path / "z.tsv", "--jaccard", tmp_path / "j.tsv"]


def test_p_values_use_the_effective_number(funtools, numbers, files):
    table, r = funtools(*files).table, correlation_of(Z[::-1])[np.triu_indices(3, 1)]
    assert (table["tissues"][0], table["effective_tissues"][0]) == ("12", "6")
    assert numbers(table, "r") == pytest.approx(r, rel=1e-5)
    assert numbers(table, "p") == pytest.approx(2 * stats.t.sf(abs(r) * np.sqrt(4 / (1 - r**2)), 4), rel=1e-5)
    assert funtools(*files, "--matrix").rows[1] == ["T2", "1", *table["r"][:2]]


def test_a_tissue_without_a_jaccard_index_is_named(funtools, files):
    files[-1].write_text(files[-1].read_text().replace("e3", "other"))
    assert "has no tissue e3" in funtools(*files, code=1).err


@pytest.mark.parametrize("name", ["j.tsv", "j.h5"])
def test_the_output_of_enrich_jaccard_is_read_in_any_order(funtools, files, tmp_path, name):
    (tmp_path / "beds").mkdir()
    for tissue in range(14):
        start = 100 * (tissue % 7 if tissue < 12 else tissue)
        (tmp_path / f"beds/e{tissue}.bed").write_text(f"chr1\t{start}\t{start + 50}\n")
    funtools("enrich", "jaccard", tmp_path / "beds", "--cluster", "-o", tmp_path / name)
    table = funtools(*files[:-1], tmp_path / name).table
    assert (table["tissues"][0], table["effective_tissues"][0]) == ("12", "7")
