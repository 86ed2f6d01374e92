import gzip

import numpy as np
import pysam
import pytest

from funtools.errors import DataError
from funtools.genome import Genome
from funtools.io.bigwig_writer import create_bigwig
from funtools.io.sizes import read_genome
from tests.reference.chromhmm import chromhmm, needs_chromhmm, read_matrix, stored

LENGTHS = {"chr1": 20_150, "chr2": 4000}
SINGLE_FLAGS = [0, 0, 16, 16, 4, 256, 512, 1024, 2048 + 16]
PAIRED_FLAGS = [99, 147, 83, 163, 65, 129, 99 + 1024]


def write_bam(path, flags, seed=0, lengths=LENGTHS, reads=6000):
    """Random reads on chr1. Returns their flag, first base, last base, template length and quality."""
    rng, rows = np.random.default_rng(seed), []
    with pysam.AlignmentFile(
        path, "wb", reference_names=[*lengths], reference_lengths=[*lengths.values()]
    ) as out:
        for number in range(reads):
            read = pysam.AlignedSegment(out.header)
            read.query_name, read.flag, read.reference_id = f"r{number}", rng.choice(flags), 0
            read.reference_start = rng.integers(20_000) if number % 4 else rng.integers(5000, 5600)
            read.cigarstring = rng.choice(["36M", "5S20M40D11M", "10M2I24M", "16=1X90N19M"])
            read.query_sequence, read.mapping_quality = "ACGT" * 9, rng.integers(60) * (not read.is_unmapped)
            if read.is_paired:
                read.next_reference_id, read.next_reference_start = 0, 0
                read.template_length = rng.integers(100, 500) * (-1 if read.is_reverse else 1)
            out.write(read)
            last = (read.reference_end or 0) - 1
            rows.append((read.flag, read.reference_start, last, read.template_length, read.mapping_quality))
    return np.array(rows).T


def in_bins(positions):
    bins = np.trunc(positions / 200).astype(int)
    return np.bincount(bins[(bins >= 0) & (bins < 100)], minlength=100)


@pytest.fixture
def count(funtools, tmp_path):
    def run(sheet, *options, code=0):
        (tmp_path / "sheet.tsv").write_text("".join("\t".join(row.split()) + "\n" for row in sheet))
        command = ("stack-hmm", "count", "--samples", tmp_path / "sheet.tsv", "-o", tmp_path / "c.h5")
        done = funtools(*command, *options, code=code)
        assert (tmp_path / "c.h5").exists() == (code == 0)
        return done.err if code else stored(tmp_path / "c.h5", "counts")

    return run


@pytest.mark.parametrize("threads", [1, 2])
def test_single_and_paired_records_follow_their_own_rules(count, tmp_path, threads):
    flag, first, last, length, quality = write_bam(tmp_path / "a.bam", SINGLE_FLAGS + PAIRED_FLAGS)
    minus, paired, clean = flag & 16 > 0, flag & 1 > 0, flag & 0xF04 == 0
    shifted = np.where(minus, last - 100, first + 100)
    middles = np.where(paired, np.where(minus, last, first) + np.trunc(length / 2), shifted)
    leads = ~paired | (flag & 66 == 66)
    cases = {
        (): middles[clean & leads],
        ("--min-mapq", 30): middles[clean & leads & (quality >= 30)],
        ("--keep-flagged",): middles[(flag != 4) & leads],
        ("--each-mate",): shifted[clean],
        ("--each-mate", "--center"): ((first + last) // 2)[clean],
    }
    for options, positions in cases.items():
        found = count(["s m a.bam"], *options, "--threads", threads)
        np.testing.assert_array_equal(found["s_m"], in_bins(positions))


def test_records_may_cross_blocks_and_batches(count, tmp_path, monkeypatch):
    write_bam(tmp_path / "a.bam", [0, 16], reads=20_000)
    with pysam.BGZFile(str(tmp_path / "b.bam"), "wb") as out:
        out.write(gzip.decompress((tmp_path / "a.bam").read_bytes()))
    monkeypatch.setattr("funtools.io.bam._BATCH_BYTES", 20_000)
    found = count(["s a a.bam", "s b b.bam"])
    np.testing.assert_array_equal(found["s_a"], found["s_b"])
    assert found["s_a"].sum() > 19_800


def test_replicates_pool_and_a_repeated_file_counts_once(count, tmp_path):
    for seed, name in enumerate("abc"):
        write_bam(tmp_path / f"{name}.bam", [0, 16], seed, reads=500)
    found = count(
        ["s m a.bam c.bam", "s M b.bam c.bam", "s m a.bam", "t m a.bam c.bam", "u m b.bam", "v m c.bam"]
    )
    np.testing.assert_array_equal(found["s_m"], found["t_m"] + found["u_m"])
    np.testing.assert_array_equal(found["control:1"], found["v_m"])
    assert len(found) == 5


def test_a_chromosome_that_a_file_does_not_know_is_missing_not_zero(count, funtools, tmp_path):
    write_bam(tmp_path / "both.bam", [0], reads=50)
    write_bam(tmp_path / "one.bam", [0], lengths={"1": 20_150}, reads=50)
    with create_bigwig(tmp_path / "c.bw", Genome(LENGTHS)) as writer:
        writer.add("chr2", np.array([100]), np.array([400]), np.array([6.0]))
    count(["a m both.bam", "b m one.bam", "c m c.bw"])
    found = stored(tmp_path / "c.h5", "counts", "chr2")
    assert not found["a_m"].any()
    assert np.isnan(found["b_m"]).all()
    assert found["c_m"][:3].tolist() == [3, 6, 0]
    funtools("stack-hmm", "binarize", tmp_path / "c.h5", "-o", tmp_path / "b.h5")
    assert [calls[1] for calls in stored(tmp_path / "b.h5", "calls", "chr2").values()] == [0, 2, 1]


def test_read_bed_fragments_and_peaks(count, funtools, tmp_path):
    (tmp_path / "r.bed").write_text("chr1\t99\t135\tn\t0\t+\n1\t100\t136\tn\t0\t+\nchr1\t465\t501\tn\t0\t-\n")
    (tmp_path / "p.narrowPeak").write_text("chr1\t199\t400\nchr1\t600\t601\n")
    (tmp_path / "p.bed").write_text("chr1\t199\t400\nchr1\t600\t601\n")
    found = count(["s r r.bed", "s p p.narrowPeak"])
    assert (found["s_r"].tolist(), found["s_p"].tolist()) == ([1, 1, 1, 0], [1, 1, 0, 1])
    funtools("stack-hmm", "binarize", tmp_path / "c.h5", "-o", tmp_path / "b.h5")
    assert stored(tmp_path / "b.h5", "calls")["s_p"].tolist() == [1, 1, 0, 1]
    assert count(["s p p.bed"], "--peaks")["s_p"].tolist() == [1, 1, 0, 1]
    funtools("stack-hmm", "binarize", "--samples", tmp_path / "sheet.tsv", "--peaks", "-o", tmp_path / "d.h5")
    assert stored(tmp_path / "d.h5", "calls")["s_p"].tolist() == [1, 1, 0, 1]
    assert count(["s p p.bed"], "--center")["s_p"].tolist() == [0, 1, 0, 1]
    assert len(count(["s r r.bed"], "--genome", "hg19", "--bin-size", 10**6)["s_r"]) == 249


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        (["s m plain.bed"], "give --peaks"),
        (["s m a.bam", "s m p.broadPeak"], "both peaks and reads"),
        (["s m a.bam", "t m other.bam"], "one build"),
        (["s m a.bam", "t m far.bed"], "line 1, column 2: '90000' is past the chromosome's end"),
        (["s m a.bam", "t m alien.bed"], "no read to count"),
        (["s m unmapped.bam"], "50 unmapped"),
        (["s m cut.bam"], "cut.bam is cut short"),
        (["s m flipped.bam"], "flipped.bam"),
        (["s m page.bam"], "web page"),
        (["s m a.sam"], "names no chromosomes"),
        (["a_b c a.bam", "a b_c a.bam"], "both be called a_b_c"),
    ],
)
def test_bad_input_is_named(count, tmp_path, sheet, message):
    write_bam(tmp_path / "a.bam", [0], reads=50)
    write_bam(tmp_path / "unmapped.bam", [4], reads=50)
    write_bam(tmp_path / "other.bam", [0], lengths={"chr1": 30_000}, reads=50)
    whole = (tmp_path / "a.bam").read_bytes()
    files = {
        "plain.bed": b"chr1\t0\t900\n",
        "p.broadPeak": b"chr1\t0\t900\n",
        "far.bed": b"chr1\t90000\t90036\tn\t0\t+\n",
        "alien.bed": b"2L\t0\t36\tn\t0\t+\n",
        "cut.bam": whole[:-100],
        "flipped.bam": whole[:-100] + bytes(10) + whole[-90:],
        "page.bam": b"<html>Not found</html>",
        "a.sam": b"@HD\tVN:1.6\n",
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    assert message in count(sheet, code=1)


def test_a_sizes_file_may_have_a_header_but_not_a_bad_first_row(tmp_path):
    (tmp_path / "sizes").write_text("chrom,size\nchr2,40\nchr1,90\n")
    assert read_genome(tmp_path / "sizes").lengths == {"chr1": 90, "chr2": 40}
    (tmp_path / "sizes").write_text("chr2\tNA\nchr1\t90\n")
    with pytest.raises(DataError, match="line 1"):
        read_genome(tmp_path / "sizes")


def assert_calls_equal_chromhmms(funtools, folder, chrom, *options):
    chromhmm("BinarizeBam", *options, folder / "sizes", folder, folder / "sheet.tsv", folder / "out")
    funtools("stack-hmm", "binarize", folder / "c.h5", "-o", folder / "b.h5")
    ours = stored(folder / "b.h5", "calls", chrom)
    for mark, calls in read_matrix(folder / "out" / f"s_{chrom}_binary.txt").items():
        np.testing.assert_array_equal(ours.pop(f"s_{mark}"), calls)
        assert calls.any()
    assert not ours


@needs_chromhmm
def test_single_end_calls_equal_chromhmms(count, funtools, tmp_path):
    write_bam(tmp_path / "a.bam", SINGLE_FLAGS)
    (tmp_path / "sizes").write_text("chr1\t20150\nchr2\t4000\n")
    found = count(["s m a.bam"], "--keep-flagged", "--genome", tmp_path / "sizes")
    assert_calls_equal_chromhmms(funtools, tmp_path, "chr1", "-t", tmp_path / "signal")
    np.testing.assert_array_equal(found["s_m"], read_matrix(tmp_path / "signal/s_chr1_signal.txt")["m"])


@needs_chromhmm
@pytest.mark.parametrize("control", ["", "K562_Input.bam"])
def test_paired_calls_equal_chromhmms(count, funtools, real_data, tmp_path, control):
    for file in (real_data / "bam").glob("*.bam"):
        (tmp_path / file.name).symlink_to(file)
    with pysam.AlignmentFile(tmp_path / "K562_Input.bam") as bam:
        (tmp_path / "sizes").write_text(f"chr1\t{bam.get_reference_length('chr1')}\n")
    count([f"s {mark} K562_{mark}.bam {control}" for mark in ("H3K4me3", "H3K36me3")])
    assert_calls_equal_chromhmms(funtools, tmp_path, "chr1", "-paired")


def test_reads_sorted_by_strand_are_reads_but_one_strand_alone_is_not(count, tmp_path):
    plus, minus = (f"chr1\t{start}\t{start + 36}\tn\t0\t{way}\n" for start, way in ((0, "+"), (465, "-")))
    (tmp_path / "plus.bed").write_text(plus * 2000)
    assert "give --peaks" in count(["s m plus.bed"], code=1)
    (tmp_path / "both.bed").write_text(plus * 2000 + minus * 7)
    assert count(["s m both.bed"])["s_m"].tolist() == [2000, 0, 7]


def test_peaks_outside_the_genome_are_tallied(funtools, tmp_path):
    (tmp_path / "p.narrowPeak").write_text("chr1\t100\t500\nchr5\t100\t500\nchr1\t1010\t1040\n")
    (tmp_path / "sizes").write_text("chr1\t1050\n")
    (tmp_path / "sheet").write_text("s\tm\tp.narrowPeak\n")
    options = ("--samples", tmp_path / "sheet", "--genome", tmp_path / "sizes", "-o", tmp_path / "c.h5")
    assert "skipped 2 peaks" in funtools("stack-hmm", "count", *options).err
