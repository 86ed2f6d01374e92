from pathlib import Path

import numpy as np
import pytest

from funtools._native.calls import parse_matrix
from funtools.hmm.model import read_model, write_models
from funtools.io.store import open_store
from tests.reference import hmm as twin
from tests.reference.chromhmm import chromhmm, needs_chromhmm, read_matrix, stored, write_matrix

FIXTURES = Path(__file__).parent.parent / "fixtures" / "stack-hmm"
RNG = np.random.default_rng(3)
MODEL = twin.random_model(RNG, 4, 6)
CALLS = twin.simulate(RNG, MODEL, 700)[1]
CALLS[300:305, 2] = 2
POSTERIORS = twin.forward_backward(MODEL, CALLS)[1]


def per_bin(rows, column=3):
    return np.repeat(
        [int(row[column][1:]) for row in rows], [(int(row[2]) - int(row[1])) // 200 for row in rows]
    )


@pytest.fixture
def segment(funtools, tmp_path):
    write_models(tmp_path / "m.h5", [MODEL])
    return lambda *arguments, code=0: funtools(
        "stack-hmm", "segment", "--model", tmp_path / "m.h5", *arguments, code=code
    )


@pytest.fixture
def binary(tmp_path):
    return write_matrix(tmp_path / "in/c_chr1_binary.txt", "c", "chr1", MODEL.names, CALLS)


def test_every_output_holds_the_twins_posteriors(segment, binary, tmp_path):
    rows = segment(binary, "--browser", tmp_path / "d.bed", "--posteriors", tmp_path / "p.tsv").rows
    np.testing.assert_array_equal(per_bin(rows), POSTERIORS.argmax(axis=1) + 1)
    np.testing.assert_allclose(
        np.loadtxt(tmp_path / "p.tsv", skiprows=1, usecols=range(3, 7)), POSTERIORS, atol=6e-5
    )
    title, *dense = (line.split("\t") for line in (tmp_path / "d.bed").read_text().splitlines())
    assert title[0].startswith('track name="c_4"')
    assert [[*row[:3], f"E{row[3]}"] for row in dense] == rows
    assert len({(row[3], row[8]) for row in dense}) == len({row[8] for row in dense}) == 4


def test_an_h5_output_may_come_with_a_browser_file_and_replace_an_older_one(segment, binary, tmp_path):
    segment(binary, "--browser", tmp_path / "plain.bed")
    for _ in range(2):
        segment(binary, "-o", tmp_path / "s.h5", "--browser", tmp_path / "d.bed")
    assert (tmp_path / "d.bed").read_text() == (tmp_path / "plain.bed").read_text()
    with open_store(tmp_path / "s.h5", "segmentation") as store:
        assert store.attribute("states") == 4


def test_columns_are_matched_by_name_and_pieces_are_joined(segment, binary, tmp_path):
    write_matrix(tmp_path / "a/x_binary.txt", "c", "chr1", MODEL.names[::-1], CALLS[:, ::-1])
    write_matrix(tmp_path / "b/x_binary.txt", "c", "chr1", MODEL.names[:2], CALLS[:, :2])
    write_matrix(
        tmp_path / "b/y_binary.txt", "c", "1", [*MODEL.names[2:], "extra"], CALLS[:, [2, 3, 4, 5, 0]]
    )
    for piece, part in enumerate(np.array_split(CALLS, 12)):
        write_matrix(tmp_path / f"c/c_chr1.{piece}_binary.txt", "c", f"chr1.{piece}", MODEL.names, part)
    assert len({segment(path).out for path in (binary, *(tmp_path / name for name in "abc"))}) == 1
    (tmp_path / "c/c_chr1.3_binary.txt").unlink()
    assert "have a gap" in segment(tmp_path / "c", code=1).err


def test_a_file_as_a_spreadsheet_saves_it_gives_the_same_states(segment, binary, tmp_path):
    saved = "\ufeff" + binary.read_text().replace("\t", ",").replace("\n", "\r\n") + "\r\n"
    (tmp_path / "saved.csv").write_bytes(saved.encode())
    assert segment(tmp_path / "saved.csv").out == segment(binary).out


@pytest.mark.parametrize("most", [2, 12, 32767])
def test_the_quick_parser_agrees_with_plain_parsing(most):
    values = np.random.default_rng(most).integers(-(most > 2), most + 1, (101, 7))
    text = "".join("\t".join(map(str, row)) + "\n" for row in values).encode()
    np.testing.assert_array_equal(parse_matrix(text, 7), values.T)
    for line in (
        b"1\t1\t1\t1\t1\t1\t32768",
        b"1\t1\t1\t1\t1\t1",
        b"1\t1\t1\t1\t1\t1\t-12",
        b"1\t1\t1\t1\t1\t1\t.",
    ):
        assert parse_matrix(line + b"\n" + text, 7) is None


def test_a_chromosome_of_several_windows(segment, funtools, tmp_path):
    calls = np.tile(CALLS, (100, 1))
    path = write_matrix(tmp_path / "c_chr1_binary.txt", "c", "chr1", MODEL.names, calls)
    np.testing.assert_array_equal(np.transpose(list(stored(path, "calls").values())), calls)
    states = per_bin(segment(path, "--posteriors", tmp_path / "p.h5").rows)
    np.testing.assert_array_equal(states[-600:], POSTERIORS[100:].argmax(axis=1) + 1)
    funtools("export", tmp_path / "p.h5", "--format", "chromhmm", "-o", tmp_path)
    posteriors = read_matrix(tmp_path / "POSTERIOR/c_4_chr1_posterior.txt.gz")
    np.testing.assert_array_equal(np.argmax(list(posteriors.values()), axis=0) + 1, states)


def test_cells_are_concatenated_and_a_lacking_mark_is_missing(segment, binary, funtools, tmp_path):
    write_matrix(binary.parent / "d_binary.txt", 'a/"b', "chr1", MODEL.names[1:], CALLS[::-1, 1:])
    header, *rows = segment(binary.parent).rows
    assert header == ["chrom", "start", "end", "c", 'a/"b']
    expected = twin.forward_backward(MODEL, np.where(np.arange(6) == 0, 2, CALLS[::-1]))[1]
    np.testing.assert_array_equal(per_bin(rows, 4), expected.argmax(axis=1) + 1)
    assert segment(binary.parent, "--sample", "c").out == segment(binary).out
    segment(binary.parent, "-o", tmp_path / "s.h5")
    funtools("export", tmp_path / "s.h5", "--format", "chromhmm", "-o", tmp_path / "out")
    assert (tmp_path / "out/c_4_segments.bed").read_text() == segment(binary).out
    assert (tmp_path / 'out/a%2F"b_4_dense.bed').read_text().startswith('track name="a/_b_4"')


def test_a_marks_letter_case_may_differ_between_cells_and_from_the_model(segment, binary):
    write_matrix(binary.parent / "d_binary.txt", "d", "chr1", MODEL.names, CALLS[::-1])
    expected = segment(binary.parent).out
    for cell, name, calls in (("d", "d_binary.txt", CALLS[::-1]), ("c", binary.name, CALLS)):
        names = [mark.swapcase() for mark in MODEL.names]
        assert names != MODEL.names
        write_matrix(binary.parent / name, cell, "chr1", names, calls)
        assert segment(binary.parent).out == expected


def test_a_stacked_model_keeps_to_autosomes_unless_told(segment, binary):
    write_matrix(binary.parent / "x_binary.txt", "c", "chrX", MODEL.names, CALLS)
    cases = {(): {"chr1"}, ("--chromosomes", "all"): {"chr1", "chrX"}, ("--chromosomes", "X"): {"chrX"}}
    for options, expected in cases.items():
        assert {row[0] for row in segment(binary.parent, *options).rows} == expected
    assert "no calls on 2, 3" in segment(binary.parent, "--chromosomes", "1-3", code=1).err


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (
            lambda lines: [*lines[:9], "0\t0\t3\t0\t0\t0", *lines[9:]],
            "line 10, column p2_m: '3' is not 0, 1 or 2",
        ),
        (lambda lines: [*lines[:9], "0\t0", *lines[9:]], "line 10"),
        (lambda lines: [*lines[:2], *(f"{line}\t0" for line in lines[2:])], "line 3"),
        (lambda lines: lines[1:], "begin with a cell and a chromosome"),
        (lambda lines: lines[:2], "no rows"),
        (lambda lines: [lines[0], *lines[2:]], "its own name"),
        (lambda lines: [lines[0], lines[1].replace("p0", "q0"), *lines[2:]], "the model needs p0_m"),
    ],
)
def test_a_damaged_matrix_is_named(segment, binary, damage, message):
    binary.write_text("\n".join(damage(binary.read_text().splitlines())))
    assert message in segment(binary, code=1).err


def test_inputs_at_odds_are_refused(segment, binary, tmp_path):
    short = write_matrix(tmp_path / "d_binary.txt", "d", "chr1", MODEL.names, CALLS[:-1])
    assert "699 bins" in segment(binary, short, code=1).err
    again = write_matrix(tmp_path / "e_binary.txt", "c", "chr1", MODEL.names, CALLS)
    assert "repeats p0_m on chr1" in segment(binary, again, code=1).err
    assert "binarize" in segment(again.rename(tmp_path / "c_signal.txt"), code=1).err
    assert "both an input and the output" in segment(binary.parent, "--browser", binary, code=2).err


def test_the_authors_segmentation_is_reproduced(funtools, real_data, simd):
    data = real_data / "stacked/lcl75"
    run = funtools("stack-hmm", "segment", data, "--model", data / "model_50.txt")
    expected = per_bin([line.split() for line in (data / "cell1_50_segments.bed").read_text().splitlines()])
    assert np.count_nonzero(per_bin(run.rows) != expected) <= 2
    assert float(run.err.split()[-1].replace(",", "")) == pytest.approx(-1_910_552.06, rel=1e-6)


@pytest.fixture(scope="module")
def study(funtools, example, tmp_path_factory):
    """The example cohort's calls, with and without the correction."""
    folder, cohort = tmp_path_factory.mktemp("study"), example / "cohort"
    sheet = ("--samples", cohort / "samples.tsv", "--genome", cohort / "chrom.sizes")
    funtools("stack-hmm", "count", *sheet, "-o", folder / "counts.h5")
    covariates = ("--covariates", cohort / "covariates.tsv")
    funtools("stack-hmm", "correct", folder / "counts.h5", *covariates, "-o", folder / "corrected.h5")
    for name in ("counts", "corrected"):
        funtools("stack-hmm", "binarize", folder / f"{name}.h5", "-o", folder / f"{name}.calls.h5")
    return folder


def test_the_example_gives_its_patterns_and_only_the_raw_counts_give_the_batch(
    funtools, example, study, tmp_path
):
    patterns = np.loadtxt(example / "cohort/patterns.tsv", skiprows=1, usecols=(1, 2)).T
    batch = np.loadtxt(example / "cohort/covariates.tsv", str, skiprows=1, usecols=1) == "B"
    planted = np.repeat([*patterns, batch], 2, axis=1)
    for name, found in (("counts", [True, True, True]), ("corrected", [True, True, False])):
        funtools("stack-hmm", "train", study / f"{name}.calls.h5", "--states", 5, "-o", tmp_path / "m.h5")
        emissions = read_model(tmp_path / "m.h5").emissions
        assert (abs(planted[:, None] - emissions).mean(axis=2).min(axis=1) < 0.2).tolist() == found


def test_the_same_calls_give_a_concatenated_model(funtools, study, tmp_path):
    calls = study / "counts.calls.h5"
    funtools("stack-hmm", "train", calls, "--states", 2, "--concatenated", "-o", tmp_path / "m.h5")
    assert read_model(tmp_path / "m.h5").names == ["H3K27ac", "H3K4me1"]
    table = funtools("stack-hmm", "segment", calls, "--model", tmp_path / "m.h5").table
    assert (len(table), set(table["chrom"]), set(table["P24"])) == (
        27,
        {"chr1", "chr2", "chrX"},
        {"E1", "E2"},
    )
    assert (
        "200 bp"
        in funtools("stack-hmm", "segment", calls, "--model", tmp_path / "m.h5", "--bin-size", 50, code=1).err
    )


@needs_chromhmm
@pytest.mark.parametrize("layout", ["--stacked", "--concatenated"])
def test_chromhmm_takes_over_at_each_step(funtools, example, tmp_path, layout):
    options = ("--samples", example / "cohort/samples.tsv", *[layout] * (layout != "--stacked"))
    funtools("stack-hmm", "count", *options, "-o", tmp_path / "signal.h5")
    funtools("stack-hmm", "binarize", tmp_path / "signal.h5", "-o", tmp_path / "binary.h5")
    funtools("stack-hmm", "train", tmp_path / "binary.h5", "--states", 4, "-o", tmp_path / "model.h5")
    model = ("--model", tmp_path / "model.h5", "--chromosomes", "all")
    funtools("stack-hmm", "segment", tmp_path / "binary.h5", *model, "-o", tmp_path / "segments.h5")
    for name in ("signal", "binary", "model", "segments"):
        funtools("export", tmp_path / f"{name}.h5", "--format", "chromhmm", "-o", tmp_path / name)
    chromhmm("BinarizeSignal", tmp_path / "signal", tmp_path / "their_binary")
    for file in (tmp_path / "binary").iterdir():
        np.testing.assert_equal(read_matrix(file), read_matrix(tmp_path / "their_binary" / file.stem))
    chromhmm("MakeSegmentation", tmp_path / "model/model_4.txt", tmp_path / "binary", tmp_path / "theirs")
    files = list((tmp_path / "theirs").iterdir())
    assert len(files) == (1 if layout == "--stacked" else 24)
    for file in files:
        assert file.read_text() == (tmp_path / "segments" / file.name).read_text()


def test_files_of_the_first_release_still_open(funtools, tmp_path):
    """The fixtures are simulated: two people, with reads piled up in bins 3 and 4 of ten."""
    assert stored(FIXTURES / "counts.h5", "counts")["a_m"].tolist() == [0, 0, 0, 20, 20, 0, 0, 0, 0, 0]
    assert stored(FIXTURES / "calls.h5", "calls")["b_m"].tolist() == [0, 0, 0, 1, 1, 0, 0, 0, 0, 0]
    expected = "chr1\t0\t600\tE1\nchr1\t600\t1000\tE2\nchr1\t1000\t2000\tE1\n"
    assert (
        funtools("stack-hmm", "segment", FIXTURES / "calls.h5", "--model", FIXTURES / "hmm.h5").out
        == expected
    )
    for kind in ("segmentation", "posteriors"):
        with open_store(FIXTURES / f"{kind}.h5", kind) as store:
            assert store.attribute("states") == 2
        funtools("export", FIXTURES / f"{kind}.h5", "--format", "chromhmm", "-o", tmp_path)
    assert (tmp_path / "genome_2_segments.bed").read_text() == expected
    assert read_matrix(tmp_path / "POSTERIOR/genome_2_chr1_posterior.txt.gz")["E2"][2:5].tolist() == [0, 1, 1]
