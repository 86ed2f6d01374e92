import gzip
from itertools import product

import numpy as np
import pytest
from scipy import stats

from funtools.enrich.motif import control_orders, count_sites, motif_enrichment, shrunken_fold
from funtools.enrich.scanner import Scanner, weight_matrix
from funtools.enrich.sequence import segmented_sequence
from funtools.errors import DataError
from funtools.io import fasta
from funtools.io.motifs import Motif, read_motifs
from funtools.io.segments import read_segmentation
from tests.reference import enrich as plain
from tests.reference.enrich import numbers, random_segments, write_rows

BACKGROUND = np.array([0.3, 0.2, 0.2, 0.3])


def random_matrices(rng, lengths, p):
    found = [weight_matrix(rng.dirichlet([rng.choice([0.1, 0.5, 5])] * 4, n), BACKGROUND, p) for n in lengths]
    return [matrix for matrix in found if matrix]


def letters(bases):
    return np.frombuffer(b"ACGTN", np.uint8)[bases].tobytes().decode()


@pytest.mark.parametrize("size", [5, 40, 30_000])
def test_scan_equals_its_twin(simd, size):
    rng = np.random.default_rng(size)
    matrices = random_matrices(rng, [*range(4, 34), 41, 64, *range(4, 12)], 0.005)
    bases = rng.choice(5, size, p=[0.29, 0.2, 0.2, 0.3, 0.01]).astype(np.uint8)
    # A repeat that fills several tiles of one key.
    bases[1000:21_000] = np.resize(np.append(matrices[3].penalties.argmin(axis=1), 0), 20_000)[
        : max(0, size - 1000)
    ]
    found = Scanner(matrices).matches(bases)
    assert list(zip(*(each.tolist() for each in found), strict=True)) == plain.matches(matrices, bases)


def test_the_budget_is_the_widest_under_p():
    matrix = weight_matrix(np.random.default_rng(0).dirichlet([0.5] * 4, 7), BACKGROUND, 0.002)
    words = np.array(list(product(range(4), repeat=7)))
    costs, chances = matrix.penalties[range(7), words].sum(axis=1), BACKGROUND[words].prod(axis=1)
    assert (
        chances[costs <= matrix.budget].sum()
        < 0.002
        <= chances[costs <= costs[costs > matrix.budget].min()].sum()
    )
    assert weight_matrix(np.eye(4), BACKGROUND, 4**-8) is None


def test_controls_are_distinct_and_unlike_the_motif():
    word = np.array([0, 0, 1, 2, 3, 3, 1, 0, 2, 2])
    shuffled = word[control_orders(np.eye(4)[word], 10, np.random.default_rng(0))]
    assert len({tuple(row) for row in shuffled}) == 10 and (np.sort(shuffled) == np.sort(word)).all()
    assert (shuffled == word).sum(axis=1).max() < 9
    assert not len(control_orders(np.eye(4)[[0] * 10], 10, np.random.default_rng(0)))


@pytest.mark.parametrize("chunk", [97, 10**6])
def test_counts_do_not_depend_on_chunks_or_blocks(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(fasta, "_BLOCK", 53)
    rng = np.random.default_rng(1)
    matrices, bases = random_matrices(rng, [6, 9, 20], 0.01), rng.integers(0, 4, 2000).astype(np.uint8)
    rows = [(0, 300, "A"), (300, 500, "B"), (501, 900, "A"), (1200, 2100, "B")]
    segments = write_rows(
        tmp_path / "s.bed", [(chrom, *row) for chrom in ("chr1", "chr2", "chr3") for row in rows]
    )
    text = letters(bases)
    path = tmp_path / "g.fa.gz"
    path.write_bytes(
        gzip.compress(f">2 a > b\r\n{text[:70]}\r\n{text[70:].lower()}\r\n>Un\rACGT\n>1\n{text}".encode())
    )
    states = np.full(2000, -1)
    for start, end, state in rows:
        states[start:end] = state == "B"
    expected, previous = np.zeros((3, 2), int), None
    for number, start in plain.matches(matrices, np.where(states < 0, 4, bases)):
        length = len(matrices[number].penalties)
        if previous is None or previous[0] != number or start - previous[1] >= length:
            expected[number, states[start + length // 2]] += 2
        previous = number, start
    with segmented_sequence(read_segmentation(segments), path) as sequence:
        np.testing.assert_array_equal(
            count_sites(sequence, Scanner(matrices), np.arange(3), 2, chunk), expected
        )


def test_small_counts_shrink_by_wilson_intervals():
    fold = shrunken_fold(np.array([[60, 1], [140, 9]]), np.array([[50, 5], [950, 95]]))
    level = 1 - 2 * stats.norm.sf(1.5)
    ours, control = (stats.binomtest(k, n).proportion_ci(level, "wilson") for k, n in [(60, 200), (50, 1000)])
    assert fold[0].tolist() == pytest.approx([ours.low / control.high, 1])


def test_planted_motifs_are_found(funtools, example):
    arguments = (
        "enrich",
        "motif",
        example / "enrich/segments.bed",
        "--motifs",
        example / "enrich/tfs.pfm",
        "--genome",
        example / "genome.fa",
    )
    one, two = (funtools(*arguments, "--threads", n) for n in (1, 2))
    table = one.table
    assert one.out == two.out and list(table)[:5] == ["state", "motif", "fold", "p", "fdr"]
    found = {
        (table["state"][row], table["factor"][row]) for row in np.flatnonzero(numbers(table["enriched"]))
    }
    assert found == {("2_liver", "LIVER_FACTOR"), ("3_heart", "HEART_FACTOR"), ("4_blood", "BLOOD_FACTOR")}
    counts = [numbers(table[name]) for name in ("sites", "all_sites", "control_sites", "all_control_sites")]
    expected = [
        stats.fisher_exact([[a, m - a], [b, n - b]], "greater").pvalue
        for a, m, b, n in zip(*counts, strict=True)
    ]
    np.testing.assert_allclose(numbers(table["p"]), expected, rtol=1e-5)


def test_random_sequence_is_calibrated_even_for_palindromes(tmp_path):
    rng = np.random.default_rng(2)
    rows = random_segments(rng, 1000, [1] * 10)
    (tmp_path / "g.fa").write_text(">chr1\n" + letters(rng.choice(4, rows[-1][2], p=BACKGROUND)))
    halves = rng.dirichlet([0.3] * 4, (150, 6))
    motifs = [Motif(str(i), "", np.vstack([half, half[::-1, ::-1]])) for i, half in enumerate(halves)]
    segmentation = read_segmentation(write_rows(tmp_path / "s.bed", rows))
    p = motif_enrichment(segmentation, motifs, tmp_path / "g.fa", 3e-4)["p"]
    assert 0.025 < np.mean(p < 0.05) < 0.065 and np.mean(p < 0.005) < 0.01


@pytest.mark.parametrize(
    "text, factor",
    [
        (">M1 TF\nA [ 1 0 ]\nC [1 0]\nG [ 0 4 ]\nT [ 2 0 ]\n", "TF"),
        (">M1\n1 0\n1 0\n0 4\n2 0\n", "M1"),
        ("# note\n>TF_known1 TF_1 x\nH 0.25 0.25 0 0.5\nG 0 0 1 0\n", "TF"),
        (
            "MEME version 4\n\nMOTIF M1 TF\nletter-probability matrix: alength= 4 w= 2\n"
            " .25 .25 0 .5\n0 0 1 0\nURL x\n",
            "TF",
        ),
    ],
)
def test_formats_agree(tmp_path, text, factor):
    (tmp_path / "m").write_text(text)
    (motif,) = read_motifs(tmp_path / "m")
    assert motif.factor == factor and motif.frequencies.tolist() == [[0.25, 0.25, 0, 0.5], [0, 0, 1, 0]]


@pytest.mark.parametrize(
    "text",
    [
        ">M\nA [1 2]\nC [1 2]\nG [1]\n",
        ">M\nA 1 x 1 1\n",
        "MOTIF M\nletter-probability w= 2\n1 0 0 0\n",
        ">M\n1 -1 1 0\n",
    ],
)
def test_damaged_motifs_name_their_line(tmp_path, text):
    (tmp_path / "m").write_text(text)
    with pytest.raises(DataError, match=r"line \d"):
        read_motifs(tmp_path / "m")


@pytest.mark.parametrize(
    "text, message",
    [
        (">chr1\nACGT\n", "one build"),
        (">other\nACGT\n", "no known base"),
        ("ACGT\n", "FASTA"),
        (">chr1\nMKLE\n", "chr1:3"),
    ],
)
def test_the_wrong_sequence_is_refused(funtools, example, tmp_path, text, message):
    (tmp_path / "g.fa").write_text(text)
    options = "--motifs", example / "enrich/tfs.pfm", "--genome", tmp_path / "g.fa"
    assert message in funtools("enrich", "motif", example / "enrich/segments.bed", *options, code=1).err


def test_published_collections(real_data):
    folder = real_data / "annotations"
    encode = read_motifs(folder / "encode_kheradpour_motifs.txt.gz")
    jaspar = read_motifs(folder / "JASPAR2020_CORE_vertebrates_redundant.jaspar.gz")
    assert (len(encode), encode[0].factor, len(jaspar), jaspar[0].factor) == (2065, "SIX5", 1011, "RUNX1")
    assert read_motifs(folder / "small.meme")[0].frequencies.shape == (10, 4)
