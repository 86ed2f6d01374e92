"""Merged shards are the single run's file."""

import shutil

import numpy as np
import pyBigWig
import pytest

from funtools.errors import DataError
from funtools.io.origins import fingerprint_file
from funtools.merge import merge
from tests.conftest import ROOT
from tests.stores import assert_same_store, contents

TISSUES = ("liver", "heart", "blood")


@pytest.fixture
def run(funtools, tmp_path):
    def run(name, *arguments):
        funtools(*arguments, "-o", tmp_path / f"{name}.h5")
        return tmp_path / f"{name}.h5"

    return run


@pytest.fixture
def refusal(funtools, tmp_path):
    def refusal(*arguments):
        message = funtools("merge", *arguments, "-o", tmp_path / "refused.h5", code=1).err
        assert not (tmp_path / "refused.h5").exists()
        return message

    return refusal


@pytest.mark.parametrize(
    "command", ["valley", "score", "score --parts", "score --region chr2:1-9000", "score --parts --variants"]
)
def test_tissues_merge_in_the_order_of_the_sheet(run, example, command):
    sheet = "--samples", example / "tissues.tsv"
    words = [*command.split(), *[example / "variants.vcf"] * command.endswith("variants"), *sheet]
    liver, heart, blood = (run(name, *words, "--tissue", name) for name in TISSUES)
    # A merged file is a shard like any other.
    assert_same_store(
        run("all", "merge", run("two", "merge", blood, liver), heart, *sheet), run("one", *words)
    )


def test_tissues_may_differ_in_their_chromosomes(run, example, tmp_path):
    with (
        pyBigWig.open(str(example / "tracks/heart-DNase.bw")) as whole,
        pyBigWig.open(str(tmp_path / "heart-DNase.bw"), "w") as part,
    ):
        part.addHeader([("2", whole.chroms("chr2"))])
        starts, ends, values = map(list, zip(*whole.intervals("chr2"), strict=True))
        part.addEntries(["2"] * len(starts), starts, ends=ends, values=values)
    tracks = example / "tracks/liver-DNase.bw", tmp_path / "heart-DNase.bw"
    shards = [run(track.stem, "score", track) for track in tracks]
    assert_same_store(run("merged", "merge", *shards), run("one", "score", *tracks))


def test_scores_that_do_not_fit_are_refused(funtools, run, refusal, example, tmp_path):
    def score(name, *options, tissue="heart"):
        return run(name, "score", example / f"tracks/{tissue}-DNase.bw", *options)

    liver, heart, sheet = score("liver", tissue="liver"), score("heart"), example / "tissues.tsv"
    assert "both have the tissue liver" in refusal(liver, heart, liver)
    assert "both have the tissue" in refusal(
        score("a", "--tissue", "E116"), score("b", "--tissue", "GM12878")
    )
    assert "no shard has the tissue blood" in refusal(liver, heart, "--samples", sheet)
    assert "has the tissue gut" in refusal(score("gut", "--tissue", "gut"), "--samples", sheet)
    assert "different parts" in refusal(liver, score("other", "--parts"))
    model = run("model", "train", "--samples", sheet, "--classes", 3, "--positions", 500)
    for options in (["--model", model], ["--active", 9], ["--no-calibrate"], ["--region", "chr1"]):
        assert "different models, calibration or regions" in refusal(liver, score("other", *options))
    variants = score("variants", "--variants", example / "variants.vcf", tissue="liver")
    assert "different variants" in refusal(
        variants, score("other", "--variants", example / "enrich/hits.bed")
    )
    assert "different kinds" in refusal(liver, variants)
    assert "takes --samples, not --states" in refusal(liver, "--states", 3)
    assert "is of kind funlda-model" in refusal(model)
    assert "both an input and the output" in funtools("merge", liver, heart, "-o", liver, code=2).err
    plain = run("plain", "valley", example / "tracks/liver-H3K9ac.bw", "--no-valley")
    assert "--no-valley" in refusal(plain, run("valleys", "valley", example / "tracks/heart-H3K9ac.bw"))


def test_a_damaged_shard_is_not_copied(run, example, tmp_path):
    liver = run("liver", "score", example / "tracks/liver-DNase.bw")
    data = np.fromfile(liver, np.uint8)
    data[len(data) // 2 :][:64] ^= 0xFF
    data.tofile(liver)
    with pytest.raises(DataError, match="damaged"):
        merge([liver], tmp_path / "merged.h5")


def test_ld_scores_merge_by_chromosome(run, refusal, example):
    panel = "ldsc-weight", "ld", "--bfile", example / "gwas/panel"
    ld = *panel, "--annot", example / "gwas/regions"
    first, second = (run(f"chr{chrom}", *ld, "--chromosomes", chrom) for chrom in (1, 2))
    for named in ("1-2", "all"):
        assert_same_store(run("merged", "merge", second, first, "--chromosomes", named), run("one", *ld))
    assert "no shard has chromosome 3, 4" in refusal(first, second)
    assert "both have chromosome 1" in refusal(first, first, second)
    for words, problem in (((*ld, "--window", "9kb"), "windows"), (panel, "annotations")):
        other = run("other", *words, "--chromosomes", 2)
        assert f"different {problem}" in refusal(first, other, "--chromosomes", "1,2")


@pytest.fixture
def ld_shards(run, example):
    """Chromosomes 1 and 2, each with options of its own."""

    def shards(*options):
        command = "ldsc-weight", "ld", "--bfile", example / "gwas/panel", "--chromosomes"
        return [run(f"ld.{chrom}", *command, chrom, *own) for chrom, own in enumerate(options, 1)]

    return shards


def test_ld_scores_of_different_inputs_are_refused(funtools, run, ld_shards, refusal, example, tmp_path):
    def file(name, lines):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("".join(f"{line}\n" for line in lines))
        return tmp_path / name

    bim, fam = (
        [line.split() for line in (example / f"gwas/panel.{kind}").read_text().splitlines()]
        for kind in ("bim", "fam")
    )
    ids, people = [row[1] for row in bim], [row[1] for row in fam]
    beds = [file(f"v{n}/a.bed", [f"chr{c}\t0\t{n}0000\tS{c}" for c in (1, 2)]) for n in (3, 4)]
    annots = [file(f"v{n}/b.annot", ["b", *(row % n for row in range(len(bim)))]) for n in (3, 4)]
    for n, chrom in ((3, "1"), (3, "2"), (4, "1"), (4, "2")):
        file(f"v{n}/c.{chrom}.annot", ["c", *(int(row[3]) % n for row in bim if row[0][-1] == chrom)])
    scores = run("liver", "score", example / "tracks/liver-DNase.bw", "--parts")
    copy = tmp_path / "v3/panel"
    for suffix in (".bed", ".fam"):
        shutil.copy(example / f"gwas/panel{suffix}", copy.with_suffix(suffix))
    file("v3/panel.bim", [" ".join([*row[:2], str(2 * float(row[2])), *row[3:]]) for row in bim])
    for problem, option, first, second in (
        ("files or parts for a", ["--annot"], *beds),
        ("files for b", ["--annot"], *annots),
        ("files for c on chromosome 1", ["--annot"], *(tmp_path / f"v{n}/c.@.annot" for n in (3, 4))),
        ("--states", ["--annot", beds[0], "--states"], "S1", "S1,S2"),
        ("", ["--annot", scores, "--part"], "promoter", "enhancer"),
        ("--snps lists", ["--snps"], file("even", ids[::2]), file("odd", ids[1::2])),
        ("people", ["--keep"], file("early", people[:50]), file("late", people[-50:])),
        ("panels (.bim)", ["--bfile"], example / "gwas/panel", copy),
    ):
        shards = ld_shards([*option, first], [*option, second])
        assert f"different {problem}" in refusal(*shards, "--chromosomes", "1,2")
    shards = ld_shards([], ["--snps", tmp_path / "odd"])
    assert "different uses of --snps" in refusal(*shards, "--chromosomes", "1,2")
    h2 = "ldsc-weight", "h2", example / "gwas/pulse.tsv", "--chromosomes", "1,2", "--ld", tmp_path / "ld.@.h5"
    assert "different uses of --snps" in funtools(*h2, code=1).err


def test_each_chromosome_may_have_files_of_its_own(run, ld_shards, example, tmp_path):
    bim = [line.split() for line in (example / "gwas/panel.bim").read_text().splitlines()]
    options = []
    for chrom in "12":
        (tmp_path / f"a.{chrom}.bed").write_text(f"chr{chrom}\t0\t{chrom}0000\n")
        (tmp_path / f"{chrom}.snp").write_text(
            "".join(f"{row[1]}\n" for row in bim[::2] if row[0][-1] == chrom)
        )
        options.append(["--annot", tmp_path / f"a.{chrom}.bed", "--snps", tmp_path / f"{chrom}.snp"])
    merged = run("merged", "merge", *ld_shards(*options), "--chromosomes", "1,2")
    inside = sum(int(row[3]) <= 10000 * int(row[0][-1]) for row in bim)
    assert contents(merged)["/tables/annotations/m"][0] == inside


def test_models_merge_by_state_count(run, refusal, example):
    calls = run("calls", "stack-hmm", "binarize", example / "study/counts")
    train = "stack-hmm", "train", "--max-iter", 8, "--states"
    two, three = (run(f"k{states}", *train, states, calls, "--holdout", 0.1) for states in (2, 3))
    assert_same_store(run("merged", "merge", three, two, "--states", "2-3"), run("one", *train, "2-3", calls))
    assert "no shard has the state count 4" in refusal(two, three, "--states", "2-4")
    assert "both have the state count 2" in refusal(two, two)
    assert "held-out parts" in refusal(two, run("whole", *train, 3, calls))
    for options in (["--max-iter", 3], ["--seed", 1], ["--init", "random"], ["--tolerance", 50]):
        assert "stopping rules" in refusal(two, run("other", *train, 3, calls, "--holdout", 0.1, *options))
    strict = run("strict", "stack-hmm", "binarize", example / "study/counts", "--p", 1e-6)
    assert "training data" in refusal(two, run("other", *train, 3, strict, "--holdout", 0.1))


def test_select_compares_likelihoods_of_the_same_bins_alone(run, example):
    def select(*arguments):
        found = contents(run("selection", "stack-hmm", "select", *arguments))
        return [found[f"/tables/models/{name}"] for name in ("chosen", "bic", "held_out_log_likelihood")]

    calls = run("calls", "stack-hmm", "binarize", example / "study/counts")
    strict = run("strict", "stack-hmm", "binarize", example / "study/counts", "--p", 1e-9)
    train = "stack-hmm", "train", "--max-iter", 8, "--states"
    # Fewer bins, or fewer calls, give the poorer model the higher likelihood.
    three = run("three", *train, 3, calls, "--holdout", 0.3)
    chosen, bic, held_out = select(run("one", *train, 1, calls, "--holdout", 0.05), three)
    assert chosen.tolist() == [0, 1] and bic[1] < bic[0] and np.isnan(held_out).all()
    other = run("other", *train, 1, strict, "--holdout", 0.3)
    assert select(other, three)[0].tolist() == [0, 0]
    assert select(other, three, "--calls", calls)[0].tolist() == [0, 1]


@pytest.mark.parametrize("name", ["features", "scores", "variant-scores", "ld-scores", "stack-hmm/hmm"])
def test_files_of_the_first_release_come_through_whole(run, name, tmp_path):
    old = shutil.copy(ROOT / f"tests/fixtures/{name}.h5", tmp_path)
    assert_same_store(run("merged", "merge", old, *["--chromosomes", "all"] * (name == "ld-scores")), old)


@pytest.mark.parametrize(("size", "changed"), [(1, 0), (900_000, 456_789), (5_000_000, 0), (5_000_000, -1)])
def test_a_fingerprint_follows_the_content_alone(tmp_path, size, changed):
    data = np.zeros(size, np.uint8)
    for name in "abc":
        data[changed] = name == "c"
        data.tofile(tmp_path / name)
    same, copy, other = (fingerprint_file(tmp_path / name) for name in "abc")
    assert same == copy != other
