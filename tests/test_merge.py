"""Merged shards are the single run's file."""

import shutil

import numpy as np
import pyBigWig
import pytest

from funtools.errors import DataError
from funtools.merge import merge
from tests.conftest import ROOT
from tests.stores import assert_same_store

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


def test_models_merge_by_state_count(run, refusal, example):
    calls = run("calls", "stack-hmm", "binarize", example / "study/counts")
    train = "stack-hmm", "train", "--max-iter", 8, "--states"
    two, three = (run(f"k{states}", *train, states, calls, "--holdout", 0.1) for states in (2, 3))
    assert_same_store(run("merged", "merge", three, two, "--states", "2-3"), run("one", *train, "2-3", calls))
    assert "no shard has the state count 4" in refusal(two, three, "--states", "2-4")
    assert "both have the state count 2" in refusal(two, two)
    assert "held-out parts" in refusal(two, run("whole", *train, 3, calls))
    strict = run("strict", "stack-hmm", "binarize", example / "study/counts", "--p", 1e-6)
    assert "training data" in refusal(two, run("other", *train, 3, strict, "--holdout", 0.1))


@pytest.mark.parametrize("name", ["features", "scores", "variant-scores", "ld-scores", "stack-hmm/hmm"])
def test_files_of_the_first_release_come_through_whole(run, name, tmp_path):
    old = shutil.copy(ROOT / f"tests/fixtures/{name}.h5", tmp_path)
    assert_same_store(run("merged", "merge", old, *["--chromosomes", "all"] * (name == "ld-scores")), old)
