import pytest

from funtools.errors import DataError
from funtools.genome import Genome, autosomes, merge_genomes
from funtools.io.sheet import read_sheet
from funtools.marks import parse_track_name
from funtools.roadmap import find_epigenome


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("E116-H3K27ac.imputed.pval.signal.bigwig", ("E116", "H3K27ac")),
        ("dir.H3K9ac/gm12878_h3k27ac.bw", ("gm12878", "H3K27ac")),
        ("H3K4ME3_liver.bedGraph.gz", ("liver", "H3K4me3")),
        ("E003-DNase.macs2.pval.bw", ("E003", "DNase")),
        ("t_cell.atac-seq.bw", ("t_cell", "ATAC")),
        ("E003-H2A.Z.pval.bw", ("E003", "H2A.Z")),
        ("E003-H2BK120ac.bw", ("E003", "H2BK120ac")),
        ("wgEncodeGm12878H3k4me1StdSig.bigWig", ("wgEncodeGm12878", "H3K4me1")),
        ("H3K9ac.bw", (None, "H3K9ac")),
        ("DNase.liver.bw", ("liver", "DNase")),
        ("DNase.pval.signal.bw", (None, "DNase")),
        ("ENCFF001ABC_H3K4me1.bw", (None, "H3K4me1")),
        ("GSM12345_liver_H3T11ph.bw", ("liver", "H3T11ph")),
        ("datachunk.bw", (None, None)),
    ],
)
def test_track_names(name, expected):
    assert parse_track_name(name) == expected


@pytest.mark.parametrize("name", ["E116", "e116", "GM12878", "BLD.GM12878", "GM12878 Lymphoblastoid Cells"])
def test_roadmap_names(name):
    assert find_epigenome(name).id == "E116"


def test_chromosome_spellings_merge():
    merged = merge_genomes(
        [Genome({"chrX": 7, "chr1": 9, "chrM": 5}), Genome({"1": 9, "23": 7, "MT": 4, "2": 8})]
    )
    assert list(merged.lengths.items()) == [("chr1", 9), ("2", 8), ("chrX", 7), ("chrM", 5)]


def test_a_real_chromosome_23_is_not_x():
    assert merge_genomes([Genome({"chrX": 7}), Genome({"23": 5, "X": 7})]).lengths == {"23": 5, "chrX": 7}


def test_a_bedgraph_may_be_shorter_than_a_bigwig_but_not_longer():
    exact = Genome({"1": 9}, "a.bw")
    assert merge_genomes([Genome({"1": 5}, exact=False), exact]) == exact
    with pytest.raises(DataError, match=r"9 in a\.bw but at 10 in b\.bg"):
        merge_genomes([Genome({"1": 10}, "b.bg", exact=False), exact])


@pytest.mark.parametrize(
    "text",
    [
        "gut\tDNase\tmy a.bw\ngut\tH3K9ac\tb.bw\tmy a.bw\ngut\tDNase\tmy a.bw\n",
        "Sample,Mark,File,Control\r\ngut,DNase,my a.bw,\r\n gut ,H3K9ac,b.bw,my a.bw\r\n",
        '"mark" "cell" "file" "control"\n"1" DNase gut "my a.bw" NA\n"2" "H3K9ac" "gut" "b.bw" "my a.bw"\n',
    ],
)
def test_sheets(tmp_path, text):
    (tmp_path / "my a.bw").touch()
    (tmp_path / "s.tsv").write_text(text)
    with pytest.raises(DataError, match=r"line \d: .*b\.bw does not exist"):
        read_sheet(tmp_path / "s.tsv")
    (tmp_path / "b.bw").touch()
    assert [tuple(vars(row).values()) for row in read_sheet(tmp_path / "s.tsv")] == [
        ("gut", "DNase", tmp_path / "my a.bw", None),
        ("gut", "H3K9ac", tmp_path / "b.bw", tmp_path / "my a.bw"),
    ]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("chr1 chr22 chrX chrM chrUn_1", "chr1 chr22"),
        ("1 22 23 25 26", "1 22"),  # PLINK's codes
        ("1 23 26 29 X", "1 23 26 29"),  # cattle
        ("2L 2R X", "2L 2R"),
        ("I II X M", "I II"),
        ("23", ""),
    ],
)
def test_autosomes(names, expected):
    assert autosomes(names.split()) == expected.split()
