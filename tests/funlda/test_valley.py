import gzip

import numpy as np
import pybigtools
import pyBigWig
import pytest

from funtools.bins import WINDOW_BINS
from funtools.io.bigwig import BigWig
from tests.reference.signal import bin_means, expand, valleys, write_bigwig

BIGWIGS = [
    *(f"bbi-js/{name}.bw" for name in ("ENCFF826FLP", "cow", "fixedStep", "pvalues", "uncompressed")),
    *(f"bbi-js/{name}.bw" for name in ("variable_step", "volvox", "volvox_microarray")),
    *("bigtools/mini.bw", "bigtools/valid.bigWig", "pyBigWig/test.bw", "rtracklayer/test.bw"),
]


def expected_valleys(bins):
    return np.where(np.isnan(bins), np.nan, valleys(bins))


@pytest.fixture(scope="module")
def ragged(tmp_path_factory):
    """Intervals off the grid, with gaps and negative values, over a window's edge."""
    rng, length = np.random.default_rng(0), WINDOW_BINS * 25 + 20_013
    edges = np.unique(np.append(rng.integers(length - 60_000, length, 3000), length))
    kept = np.append(rng.random(len(edges) - 2) < 0.8, True)
    rows = [
        ("chr1", int(a), int(b), round(rng.normal(1, 1), 2))
        for a, b in zip(edges[:-1][kept], edges[1:][kept], strict=True)
    ]
    bases = np.full(length, np.nan, np.float32)
    path = tmp_path_factory.mktemp("ragged") / "x.bw"
    with pyBigWig.open(str(path), "w") as file:
        file.addHeader([("chr1", length), ("chrY", 1000)])
        for chrom, start, end, value in rows:
            file.addEntries([chrom], [start], ends=[end], values=[value])
            bases[start:end] = value
    return path, rows, expected_valleys(bin_means(bases))


def test_valleys_of_a_ragged_track_equal_brute_force(funtools, ragged, tmp_path):
    path, rows, expected = ragged
    run = funtools("valley", path)
    np.testing.assert_allclose(expand(run.rows, "chr1", len(expected)), expected, rtol=5e-4)
    assert int(run.rows[-1][2]) == rows[-1][2]
    assert f"{np.isfinite(expected).sum():,} bins of 25 bp are covered" in run.err
    funtools("valley", path, "-o", tmp_path / "v.bw")
    written = pybigtools.open(str(tmp_path / "v.bw"))
    assert written.zooms()
    records = [["chr1", start, end, str(value)] for start, end, value in written.records("chr1")]
    np.testing.assert_allclose(expand(records, "chr1", len(expected)), expected, rtol=1e-6)


@pytest.mark.parametrize("form", ["clean", "shuffled", "spreadsheet", "mixed names"])
def test_a_bedgraph_gives_the_result_of_its_bigwig(funtools, ragged, tmp_path, monkeypatch, form):
    monkeypatch.setattr("funtools.io.table.BLOCK_CHARS", 5000)
    path, rows, _ = ragged
    lines = ["\t".join(map(str, row)) for row in rows]
    if form == "shuffled":
        np.random.default_rng(0).shuffle(lines)
    if form == "spreadsheet":
        lines = ["\ufeffchrom,start,end,value\r", *(line.replace("\t", ",") + "\r" for line in lines)]
    if form == "mixed names":
        lines[1::2] = [line.removeprefix("chr") for line in lines[1::2]]
    (tmp_path / "x.bg.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    assert funtools("valley", tmp_path / "x.bg.gz").out == funtools("valley", path).out


@pytest.mark.parametrize("name", BIGWIGS)
def test_valleys_of_other_writers_files_equal_brute_force(funtools, real_data, tmp_path, name):
    path = real_data / "bigwig" / name
    funtools("valley", path, "-o", tmp_path / "v.bw")
    ours = BigWig(tmp_path / "v.bw")
    for chrom, length in pybigtools.open(str(path)).chroms().items():
        intervals = np.array(list(pybigtools.open(str(path)).records(chrom))).reshape(-1, 3)
        intervals = intervals[~np.isnan(intervals[:, 2])]
        # Around the first, middle and last data, which keeps the brute force quick.
        for centre in intervals[[0, len(intervals) // 2, -1], 0].astype(int) // 25 if len(intervals) else []:
            first, last = max(0, centre - 3000), min(-(-length // 25), centre + 3000)
            bases = np.full(min(last * 25, length) - first * 25, np.nan, np.float32)
            for start, end, value in intervals[
                (intervals[:, 1] > first * 25) & (intervals[:, 0] < last * 25)
            ]:
                bases[max(0, int(start) - first * 25) : int(end) - first * 25] = value
            inner = slice(20 * (first > 0), -20 if last * 25 < length else None)
            expected = expected_valleys(bin_means(bases))
            np.testing.assert_allclose(ours.bins(chrom, first, last, 25)[inner], expected[inner], rtol=1e-6)


def test_features_hold_valleys_of_histones_and_dnase_as_it_is(funtools, tmp_path):
    signal = np.random.default_rng(1).gamma(2, 1, 400).round(2)
    for mark in ("h3k27ac", "atac"):
        write_bigwig(tmp_path / f"gut_{mark}.bw", {"chr1": 10_000}, {"chr1": signal})
    funtools("valley", *tmp_path.glob("*.bw"), "-o", tmp_path / "f.h5")
    for name, expected in (("gut:H3K27ac", valleys(signal)), ("gut:DNase", signal)):
        rows = funtools("export", tmp_path / "f.h5", "--track", name).rows
        np.testing.assert_allclose(expand(rows, "chr1", 400), expected, rtol=1e-6)


def test_thousands_of_scaffolds(funtools, tmp_path):
    signal = np.tile([3.0, 1.0], 15)
    lengths = {f"scaffold_{number}": 750 for number in range(2000)}
    path = write_bigwig(tmp_path / "x.bw", lengths, dict.fromkeys(lengths, signal))
    rows = funtools("valley", path).rows
    assert {row[0] for row in rows} == set(lengths)
    np.testing.assert_array_equal(expand(rows, "scaffold_1234", 30), valleys(signal))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chr1 0 30 1\nchr1 25 50 2\n", "'chr1 0 30' and 'chr1 25 50' overlap"),
        ("chr1 0 25 1\nchr1 25 50\n", "line 2"),
        ("chr1 0 25 1\nchr1 25 50 high\n", "line 2, column 4: 'high'"),
        ("chr1 50 25 1\n", "lies before the start"),
        ("chr1 -5 25 1\n", "'-5' is not a whole number"),
        ("chr1 0 25 peak1 900 .\n", "give signal, not peaks"),
    ],
)
def test_bad_bedgraphs_are_refused(funtools, tmp_path, text, message):
    (tmp_path / "x.bedGraph").write_text(text)
    assert message in funtools("valley", tmp_path / "x.bedGraph", code=1).err


def test_damaged_bigwigs_give_one_error_or_a_result(funtools, ragged, tmp_path):
    whole, path = ragged[0].read_bytes(), tmp_path / "x.bw"
    for content, message in ((b"", "it is empty"), (b"<html>404", "<html>404"), (whole[:-900], "cut short")):
        path.write_bytes(content)
        assert message in funtools("valley", path, code=1).err
    path.write_bytes(whole[:3000] + bytes(50) + whole[3050:])
    assert "damaged" in funtools("valley", path, "-o", tmp_path / "v.bedGraph", code=1).err
    assert [file.name for file in tmp_path.iterdir()] == ["x.bw"]
