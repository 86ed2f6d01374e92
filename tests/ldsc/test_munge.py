import gzip
import shutil
import subprocess

import numpy as np
import pytest

from funtools._native.keys import first_rows, sites_in
from funtools.io.tsv import write_tsv


@pytest.fixture
def munge(funtools, tmp_path):
    def run(text, *options, **more):
        (tmp_path / "raw.txt").write_text(text)
        return funtools("ldsc-weight", "munge", tmp_path / "raw.txt", *options, **more)

    return run


VCF = "##fileformat=VCFv4.2\n##SAMPLE=<ID=s,TotalCases=400,TotalControls=600>\n"
VCF += "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT s\n"


@pytest.mark.parametrize(
    "text",
    [
        "SNP A1 A2 BETA P N\nrs1 A G -0.2 0.0455003 1000\n",
        "MarkerName,Allele1,Allele2,Effect,StdErr,Weight\nrs1,a,g,-20,10,1000\n",
        "rsid other_allele effect_allele odds_ratio neg_log_10_p_value n\nrs1 G A 0.8 1.341986 1000\n",
        "#ID REF ALT A1 TEST OBS_CT OR LOG(OR)_SE\nrs1 A G A SEX 1000 2 1\nrs1 A G A ADD 1000 "
        "0.367879441 0.5\n",
        "ID ALLELE0 ALLELE1 A1FREQ MAF N BETA CHISQ\nrs1 G A 0.7 0.3 1000 -1 4\n",
        "MarkerID Allele1 Allele2 AF_Allele2 BETA SE Tstat N\nrs1 G A 0.5 -1 0.5 -77 1000\n",
        "SNP A1 A2 FRQ_A_400 FRQ_U_600 OR P INFO\nrs1 A G 0.001 0.3 0.9 0.0455003 NA\n",
        "SNP EA NEA BETA Z P N_CASES N_CONTROLS\nrs1 1 3 0 -2.1 0.0455003 400 600\n",
        "SNP reference_allele other_allele beta se p n\nrs1 A G -2 1 0 1000\n",
        VCF + "1 5 rs1 G A . PASS AF=0.2 SE:ES:AF 0.5:-1:0.2\n1 6 rs2 G A . PASS . ES:SE .\n",
    ],
)
def test_each_layout_gives_the_same_snp(munge, text):
    _, (snp, a1, a2, z, n, *_) = munge(text).rows
    assert (snp, a1, a2, n) == ("rs1", "A", "G", "1000")
    assert float(z) == pytest.approx(-2, abs=1e-5)


def test_each_filter_has_its_tally(munge):
    faults = {
        "rs2 A G 1 2 0.3 1 900": "p outside 0 to 1",
        "rs3 A G 1 0 0.3 1 900": "p = 0",
        "rs4 A G NA 0.5 0.3 1 900": "a missing ID or statistic",
        "rs5 A G 1 0.5 0.3 0.8 900": "INFO below 0.9",
        "rs6 A G 1 0.5 0.3 NA 900": "no INFO",
        "rs7 A G 1 0.5 0.995 1 900": "MAF of 0.01",
        "rs8 A GT 1 0.5 0.3 1 900": "alleles that are not two bases",
        "rs9 C G 1 0.5 0.3 1 900": "ambiguous strand",
        "rs1 A C 1 0.5 0.3 1 900": "a repeated ID",
        "rs10 A G 1 0.5 0.3 1 500": "N below",
    }
    run = munge("\n".join(["SNP A1 A2 B P EAF INFO N", "rs1 A G 1 1e-2000 0.3 1 900", *faults]))
    assert run.rows == [["SNP", "A1", "A2", "Z", "N"], ["rs1", "A", "G", "95.9206", "900"]]
    assert all(f"dropped 1 for {reason}" in run.err for reason in faults.values())


def test_positions_and_ids_stand_in_for_each_other(munge):
    assert munge("ID A1 A2 Z N\nchrX:55:A:G A G 1 9\nrs1 A G 1 9\n").rows[1:] == [
        ["chrX:55:A:G", "A", "G", "1", "9", "X", "55"],
        ["rs1", "A", "G", "1", "9", "NA", "NA"],
    ]
    assert munge("CHR POS A1 A2 Z\nchr2 1e+08 A G 1\n", "--n", 2_500_000).rows[1] == (
        ["2:100000000", "A", "G", "1", "2500000", "2", "100000000"]
    )


def test_a_list_keeps_snps_whose_alleles_agree(munge, tmp_path):
    (tmp_path / "list").write_text("SNP A1 A2\nrs1 C T\nrs2 A C\n")
    text = "SNP A1 A2 Z N\nrs1 A G 1 9\nrs2 A G 1 9\nrs3 A G 1 9\n"
    assert munge(text, "--merge-alleles", tmp_path / "list").table["SNP"] == ["rs1"]


def test_signs_are_judged_on_z(munge):
    effects = np.random.default_rng(0).normal(size=1500)

    def table(values):
        return "SNP A1 A2 EFFECT P N\n" + "".join(
            f"rs{n} A G {value} 0.3 9\n" for n, value in enumerate(values)
        )

    assert len(munge(table(900 * effects)).rows) == 1501
    assert "lopsided" in munge(table(np.exp(effects)), code=1).err
    assert munge(table(np.exp(effects)), "--column", "or=EFFECT").out == munge(table(effects)).out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("SNP A1 A2 P N\nrs1 A G 0.5 9\n", "--a1-inc"),
        ("SNP A1 A2 Z\nrs1 A G 1\n", "--n"),
        ("SNP A1 A2 Z N\nrs1 A G 1 NA\n", "--n"),
        ("SNP A1 A2 B P N\nrs1 A G 1 7.3 9\n", "log10p"),
        ("SNP A1 A2 Z N\nrs1 A T 1 9\n", "1 for ambiguous strand"),
        ("SNP A1 A2 Z N\nrs1 A G high 9\n", "line 2, column Z"),
        (VCF.replace(" s\n", " s t\n") + "1 5 rs1 G A . . . ES 1 1\n", "2 sample columns"),
    ],
)
def test_what_cannot_be_munged_is_named(munge, text, message):
    assert message in munge(text, code=1).err


def test_keys_join_like_a_dictionary():
    rng = np.random.default_rng(0)
    keys, wanted = rng.integers(0, 3000, 2000).astype("S4"), rng.integers(0, 3000, 900).astype("S19")
    first = {key: row for row, key in reversed(list(enumerate(keys.tolist())))}
    assert first_rows(keys).tolist() == [first[key] for key in keys.tolist()]
    assert first_rows(keys, wanted).tolist() == [first.get(key, -1) for key in wanted.tolist()]
    ids = np.array([b"1:5", b"CHR22_7_A_G", b"rs1", b"12", b"1:5x", b"1:99999999999", b"Y:3"])
    assert sites_in(ids).tolist() == [1 << 32 | 5, 22 << 32 | 7, 0, 0, 0, 0, 24 << 32 | 3]


@pytest.mark.parametrize(
    ("name", "first", "sign"),
    [
        ("ALSvcf.vcf.gz", "rs58108140 A G", 1),
        ("bolt_lmm.head.txt.gz", "rs142556222 C T", 1),
        ("daner_ldsc_test.txt", "rs11250701 A G", 1),
        ("eduAttainOkbay.txt", "rs12987662 A C", 1),
        ("example_binary.SAIGE.vcf.genotype.chrX.txt", "rs12 C A", -1),
        ("metal_DGI_three_regions.txt", "rs2954939 C T", 1),
        ("new_format_GCST90293086.h.tsv.gz", "rs3128126 G A", 1),
        ("plink2_geuvadis_GSTT1.glm.linear.gz", "22_24200260 A G", -1),
        ("ssgac_chic2014.head.txt", "rs6439928 T C", -1),
        ("test_bin_out_firth_Y1.regenie", "1 1 2", 1),
        ("ukb460k_price_format.txt.gz", "rs12184267 C T", 1),
        ("ukb_height_chr22.fastGWA.gz", "rs131538 A G", -1),
    ],
)
def test_real_formats(funtools, real_data, name, first, sign):
    row = funtools("ldsc-weight", "munge", real_data / "sumstats" / name, "--n", 5000).rows[1]
    assert (" ".join(row[:3]), np.sign(float(row[3]))) == (first, sign)


@pytest.mark.skipif(not shutil.which("munge_sumstats.py"), reason="ldsc is not installed")
def test_equals_ldsc(funtools, numbers, tmp_path):
    rng = np.random.default_rng(0)
    alleles = {name: rng.choice(list("ACGT"), 3000) for name in ("A1", "A2")}
    columns = {name: rng.random(3000) ** power for name, power in (("P", 3), ("FRQ", 1), ("INFO", 0.1))}
    sizes = {name: rng.integers(400, 1000, 3000) for name in ("N_CAS", "N_CON")}
    names = {"SNP": np.char.add("rs", rng.integers(0, 9000, 3000).astype(str))}
    write_tsv(tmp_path / "raw", names | alleles | columns | sizes | {"OR": rng.lognormal(0, 0.1, 3000)})
    subprocess.run(
        ["munge_sumstats.py", "--sumstats", "raw", "--out", "x"],
        cwd=tmp_path,
        check=True,
        capture_output=True,
    )
    with gzip.open(tmp_path / "x.sumstats.gz", "rt") as file:
        expected = {name: values for name, *values in zip(*map(str.split, file), strict=True)}
    found = funtools("ldsc-weight", "munge", tmp_path / "raw").table
    assert [found[name] for name in ("SNP", "A1", "A2")] == [expected[name] for name in ("SNP", "A1", "A2")]
    for name in ("Z", "N"):
        assert numbers(found, name) == pytest.approx(numbers(expected, name), abs=0.0011)
