import gzip
import zlib

import h5py
import numpy as np
import pytest

from funtools.errors import DataError
from funtools.genome import Genome, known_builds
from funtools.io import datasets
from funtools.io.store import create_store
from funtools.io.tsv import write_tsv
from funtools.io.variants import read_variants

HG19 = known_builds()["hg19"]
VCF_HEAD = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\n"
FORMS = {
    "v.vcf": VCF_HEAD + "chr2\t100000\ta\tA\tC,G\nchrX\t7\tb\tA\tC\n",
    "bare.vcf": "2\t100000\ta\tA\tC\nX\t7\tb\tA\tC\n",
    "v.bed": "track name=v\nchr2\t99999\t100000\ta\nchrX\t6\t7\tb\n",
    "header.bed": "chrom start end name\nchr2 99999 100000 a\nchrX 6 7 b\n",
    "comment.bed": "# some variants of mine\nchr2 99999 100000 a\nchrX 6 7 b\n",
    "v.bim": "2\ta\t0\t100000\tA\tC\n23\tb\t0.5\t7\tA\tC\n",
    "piped": "2\ta\t0\t100000\tA\tC\n23\tb\t0.5\t7\tA\tC\n",
    "v.csv": '"","SNP","BP","CHR"\n"1","a",1e+05,"Chr2"\n"2","b",7,"x"\n',
}


def read(tmp_path, text, name="v.tsv", **options):
    (tmp_path / name).write_text(text)
    return read_variants(tmp_path / name, **options)


def places(variants, genome=HG19):
    return [
        (genome.find(variants.chromosomes[c]), p)
        for c, p in zip(variants.codes, variants.positions, strict=True)
    ]


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_variants(tmp_path, name):
    variants = read(tmp_path, FORMS[name], name)
    assert places(variants) == [("chr2", 100000), ("chrX", 7)]
    assert variants.ids.tolist() == ["a", "b"]


def test_ids_alone_give_places_and_build(tmp_path):
    variants = read(tmp_path, "gene\tvariant_id\ng\tchr1_500_A_G_b38\n")
    assert places(variants) == [("chr1", 500)]
    with pytest.raises(DataError, match=r"likely hg19.*likely hg38.*--chain"):
        variants.check_against(HG19)


@pytest.mark.parametrize(
    "text",
    [
        "##reference=file:///GRCh38.fa\n" + VCF_HEAD + "1\t5\t.\tA\tC\n",
        "##contig=<ID=1,length=248956422>\n" + VCF_HEAD + "1\t5\t.\tA\tC\n",
        "chrom\tpos_hg38\n1\t5\n",
        "DISEASE/TRAIT\tCHR_ID\tCHR_POS\nHeight\t1\t5\n",
        "chrom\tpos\n17\t83000000\n",
    ],
)
def test_another_build_is_refused(tmp_path, text):
    with pytest.raises(DataError, match="hg38"):
        read(tmp_path, text).check_against(HG19)


def test_rows_without_one_place_are_unplaced(tmp_path):
    text = "chr\tpos\tbeta\n\t\t1\n6;6\t5;9\tNA\n1 x 2\t5 x 9\t3\n1\tNA\t4\n1\t8\t5\n"
    variants = read(tmp_path, text, optional={"b": ["effect", "beta"], "n": ["n"]}, numeric=["b"])
    assert variants.positions.tolist() == [0, 0, 0, 0, 8]
    np.testing.assert_equal(variants.extra, {"b": [1, np.nan, 3, 4, 5]})
    assert [(chrom, rows.tolist()) for chrom, rows in variants.by_chromosome(HG19)] == [("chr1", [4])]


def test_a_chain_lifts_both_strands_and_unplaces_the_rest(tmp_path):
    chain = (
        "chain 9 chr1 1000 + 100 300 chr1 2000 + 500 650 1\n50\t50\t0\n100\n\n"
        "chain 9 chr1 1000 + 400 500 chr2 800 - 0 100 2\n100\n\n"
    )
    (tmp_path / "c.chain.gz").write_bytes(gzip.compress(chain.encode()))
    text = "chrom pos\n" + "".join(f"1 {pos}\n" for pos in (101, 150, 151, 201, 401))
    lifted = read(tmp_path, text, chain=tmp_path / "c.chain.gz")
    target = Genome({"chr1": 2000, "chr2": 800})
    assert places(lifted, target) == [("chr1", 501), ("chr1", 550), ("chr1", 0), ("chr1", 551), ("chr2", 800)]
    assert lifted.genome == target


def test_gtex_variants_lift_to_their_known_places(real_data):
    chain = real_data / "annotations/hg38ToHg19.over.chain.gz"
    lifted = read_variants(real_data / "eqtl/Liver.v8.egenes.txt.gz", chain)
    lifted.check_against(HG19)
    known = set(places(read_variants(real_data / "eqtl/gtex_v8_leads_hg19/Liver.tsv.gz")))
    assert len(known & set(places(lifted))) > 0.995 * len(known)


@pytest.mark.parametrize("text", ["1 500 500 A G\n1 700 700 C T\n", "chr1 500 0.03\n"])
def test_headerless_tables_that_only_look_like_bed_are_refused(tmp_path, text):
    with pytest.raises(DataError, match=r"chrom(,| and) pos"):
        read(tmp_path, text)


@pytest.mark.parametrize("odd", ["rs2", "é→", "A" * 5000])
def test_ids_come_back_as_they_were_written(tmp_path, monkeypatch, odd):
    monkeypatch.setattr(datasets, "_CHUNK_BYTES", 48)
    ids = ["rs1", odd, "", *(f"1:{number}:ACGTACGTACGT:A" for number in range(7))]
    (tmp_path / "in.tsv").write_text("id\tchrom\tpos\n" + "".join(f"{name}\t1\t5\n" for name in ids), "utf-8")
    expected, columns = [name or "NA" for name in ids], read_variants(tmp_path / "in.tsv").columns()
    write_tsv(tmp_path / "out.tsv", {"id": columns["id"]}, header=False)
    assert (tmp_path / "out.tsv").read_text("utf-8").splitlines() == expected
    with create_store(tmp_path / "out.h5", "variant-scores") as store:
        store.write_table("scores", columns)
    with h5py.File(tmp_path / "out.h5") as file:
        stored = file["tables/scores/id"]
        assert stored.asstr()[()].tolist() == expected
        assert stored.attrs["checksums"][0] == zlib.crc32("\0".join(expected).encode())
