"""Formats beside the usual ones: read as those are, or refused with the remedy."""

import csv
import gzip
import http.server
import shutil
import threading
from pathlib import Path

import numpy as np
import pysam
import pytest
from pysam import bcftools

from funtools.io.csvout import as_csv
from funtools.io.table import TextTable
from funtools.io.tsv import text_column, write_tsv
from funtools.marks import split_track_names
from tests.hmm.test_counting import write_bam
from tests.inputs.cases import GQTL, PRIORITIZE
from tests.inputs.conftest import holding, read, result_of, run, write

pytestmark = pytest.mark.usefixtures("inside")


def counts_of(reads):
    write(sheet := reads.with_name("sheet.tsv"), [("P01", "H3K27ac", reads.name)])
    found = dict(result_of(f"stack-hmm count --samples {sheet} -o out.h5"))
    return found["arrays/bins"][:, :100].tolist(), found["tables/tracks/skipped"].tolist()


@pytest.fixture
def bam(tmp_path):
    write_bam(tmp_path / "unsorted.bam", [0, 16, 99, 147, 83, 1024, 256], reads=500)
    pysam.sort("-o", str(tmp_path / "reads.bam"), str(tmp_path / "unsorted.bam"))
    return tmp_path / "reads.bam"


def write_cram(bam, address):
    """Its header says that the reference is at `address`; the file that it was packed with is gone."""
    fasta, cram = bam.with_name("genome.fa"), bam.with_suffix(".cram")
    with pysam.AlignmentFile(bam) as reads:
        fasta.write_text(
            "".join(f">{sq['SN']}\n{'ACGT' * (sq['LN'] // 4 + 1):.{sq['LN']}}\n" for sq in reads.header["SQ"])
        )
    pysam.view("-C", "-T", str(fasta), "-o", str(cram), str(bam), catch_stdout=False)
    header = pysam.view("-H", str(cram)).replace(str(fasta), address)
    bam.with_name("header.sam").write_text(header)
    pysam.reheader("-i", str(bam.with_name("header.sam")), str(cram))
    fasta.unlink()
    return cram


def test_sam_gives_the_bams_counts(bam):
    text = pysam.view("-h", str(bam)).encode()
    for name, content in (("reads.sam", text), ("reads.sam.gz", gzip.compress(text))):
        bam.with_name(name).write_bytes(content)
        assert counts_of(bam.with_name(name)) == counts_of(bam)


def test_cram_gives_the_bams_counts_and_asks_for_no_reference(bam, monkeypatch):
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("REF_PATH", str(bam.parent / "none"))
        cram = write_cram(bam, f"{address}/genome.fa")
        monkeypatch.setenv("REF_PATH", f"{address}/%s")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            assert counts_of(cram) == counts_of(bam)
        finally:
            server.shutdown()
    assert not asked
    cram.write_bytes(cram.read_bytes()[:-38])
    write(cram.with_name("sheet.tsv"), [("P01", "H3K27ac", cram.name)])
    assert "cut short" in run(f"stack-hmm count --samples {cram.with_name('sheet.tsv')} -o out.h5", 1).err


def test_bcf_gives_the_vcfs_hits(tmp_path):
    bcftools.view("-Ob", "-o", str(bcf := tmp_path / "calls.bcf"), "genotypes.vcf", catch_stdout=False)
    assert run(f"{GQTL} --vcf {bcf}").rows == run(f"{GQTL} --vcf genotypes.vcf").rows
    assert "<(bcftools view FILE)" in run(f"score liver-DNase.bedGraph --variants {bcf}", 1).err


def test_dosages_and_pgen_are_refused_with_the_remedy(tmp_path):
    with holding("genotypes.vcf", Path("genotypes.vcf").read_text().replace("\tGT\t", "\tDS\t")):
        assert "dosage=DS --make-bed" in run(f"{GQTL} --vcf genotypes.vcf", 1).err
    (tmp_path / "chr1.pgen").write_bytes(b"\x6c\x1b\x10")
    for command in (GQTL, "ldsc-weight ld --annot small.annot"):
        for prefix in ("chr1", "chr1.pgen", "chr@"):
            assert "plink2 --pfile" in run(f"{command} --bfile {tmp_path / prefix}", 1).err


def test_a_gwas_vcf_gives_the_tables_thresholds():
    assert run(f"{PRIORITIZE} --gwas gwas.vcf").rows == run(f"{PRIORITIZE} --gwas gwas.tsv").rows


NAMES = ["=1+1", "+SUM(A1)", "-2+3", "@x", "-", 'a,"b"', "<b>", "a/b", "Müller", "5'UTR", "a-b"]


def test_csv_keeps_names_as_text_and_reads_back(tmp_path):
    values = -np.arange(len(NAMES)) * 1e-7
    write_tsv(path := tmp_path / "t.csv", {"=name": text_column(NAMES), "x": values})
    header, *rows = csv.reader(path.read_text().splitlines())
    assert header == ["'=name", "x"]
    assert [name for name, _ in rows] == ["'" + name for name in NAMES[:4]] + NAMES[4:]
    assert [float(value) for _, value in rows] == pytest.approx(values)
    with TextTable(path) as table:
        assert (table.read_header(), table.read().strings(0)) == (["=name", "x"], NAMES)
    assert as_csv(b"-inf\t-5\t+\t=5\n") == b'-inf,-5,+,"\'=5"\n'


@pytest.mark.parametrize(
    "command",
    [
        "score liver-DNase.bedGraph --variants sites.tsv",
        "enrich jaccard enrich/active",
        "valley liver-DNase.bedGraph",
    ],
)
def test_the_extension_picks_csv_and_a_workbook_is_refused(command, tmp_path):
    run(f"{command} -o {tmp_path}/x.CSV.gz")
    assert (
        list(csv.reader(gzip.decompress((tmp_path / "x.CSV.gz").read_bytes()).decode().splitlines()))
        == run(command).rows
    )
    assert "NAME.csv" in run(f"{command} -o {tmp_path}/x.xlsx", 2).err


@pytest.mark.parametrize(
    "tracks",
    [
        ["P1 H3K27ac", "P1 Pol2_S5P", "P2 H3K27ac", "P2 Pol2_S5P"],
        ["P1 H3K27ac_rep1", "P2 H3K27ac_rep1"],
        ["P1 H3K27ac", "P1 my_factor", "P_2 H3K27ac", "P_2 my_factor"],
        ["P1 FOXA1", "P1_2 FOXA1", "P1_2 H3K27ac"],
        ["CTCF_KO H3K27ac", "wild_type H3K27ac"],
        ["LCL_1 FOXA1", "LCL_2 FOXA1", "LCL_1 GATA1"],
    ],
)
def test_individuals_and_marks_may_hold_underscores(tracks):
    names = [track.replace(" ", "_") for track in tracks]
    assert split_track_names(names) == [tuple(track.split()) for track in tracks]


@pytest.mark.parametrize(("chrom", "code"), [("chr2", 1), ("chrY", 0)])
def test_a_track_that_one_chromosome_lacks_is_named(tmp_path, chrom, code):
    _, *rows = read(shutil.copy("short_chr1_binary.txt", tmp_path))
    write(tmp_path / "other_binary.txt", [("study", chrom), *(row[1:] for row in rows)])
    said = run(f"stack-hmm segment {tmp_path} --model hmm.h5", code).err
    assert any(rows[0][0] in line and chrom in line for line in said.splitlines())


def test_a_mark_with_an_underscore_keeps_its_individuals():
    command = "stack-hmm associate --model model_4.txt --matrix matrix.tsv"
    expected = run(command).out
    with holding("model_4.txt", Path("model_4.txt").read_text().replace("H3K4me1", "my_factor")):
        assert run(command).out.replace("my_factor", "H3K4me1") == expected
