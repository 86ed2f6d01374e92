import shutil

import h5py
import numpy as np
import pybigtools
import pysam
import pytest

from funtools.funlda.inputs import open_inputs
from funtools.funlda.model_file import load_model
from funtools.funlda.rows import Rows
from funtools.funlda.scoring import Scorer, score_rows, usable_features
from funtools.io.bigwig import BigWig
from tests.reference.signal import expand, write_bigwig

LENGTHS = {"chr1": 1_500_000}
BINS = 60_000


def whole_scores(*tracks, model=None, calibrate=True):
    """The chromosome, position and score of every covered bin."""
    model = model or load_model()
    with open_inputs(tracks, marks=model.names) as inputs:
        features = usable_features(model, inputs.tissues[0])
        scorer, parts = Scorer(model, features, calibrate), []
        for window in features.windows():
            scores = scorer.posteriors(features.read(window))[0]
            bins = np.flatnonzero(~np.isnan(scores))
            parts.append((np.full(len(bins), window.chrom), (window.start + bins) * 25, scores[bins]))
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


@pytest.fixture(scope="module")
def liver(example):
    return sorted(example.glob("tracks/liver-*.bw"))


@pytest.fixture(scope="module")
def liver_run(funtools, liver):
    return funtools("score", *liver)


def signal_of(example, mark):
    return BigWig(example / f"tracks/liver-{mark}.bw").bins("chr1", 0, BINS, 25).astype(float)


def test_planted_elements_score_in_their_own_tissue(funtools, example):
    table = funtools(
        "score", "--samples", example / "tissues.tsv", "--variants", example / "variants.vcf"
    ).table
    assert list(table) == ["chrom", "pos", "id", "liver", "heart", "blood", "max"]
    scores = np.array([table[name] for name in ("liver", "heart", "blood")], float)
    for tissue, own in zip(("liver", "heart", "blood"), scores, strict=True):
        active = np.array([f"_{tissue}_" in name or "_all_" in name for name in table["id"]])
        assert (own[active] > 0.5).mean() > 0.9
        assert own[~active].max() < 0.5
        assert np.quantile(own[~active], 0.99) < 0.05
    np.testing.assert_array_equal(np.array(table["max"], float), scores.max(axis=0))


def test_variants_keep_their_order_and_get_the_genome_runs_scores(funtools, liver, liver_run, tmp_path):
    positions = np.append(np.random.default_rng(0).integers(1, 1_500_001, 3000), [1, 25, 26, 1_500_000])
    lines = [f"1\t{position}\tv{row}" for row, position in enumerate(positions)]
    (tmp_path / "v.tsv").write_text("\n".join(["CHR\tBP\tSNP", *lines, "7\t5\telsewhere"]))
    table = funtools("score", *liver, "--variants", tmp_path / "v.tsv").table
    assert list(table) == ["chrom", "pos", "id", "score", "promoter", "enhancer"]
    assert [column.pop() for column in table.values()] == ["7", "5", "elsewhere", "NA", "NA", "NA"]
    score, promoter, enhancer = (np.array(table[name], float) for name in ("score", "promoter", "enhancer"))
    np.testing.assert_allclose(
        score, expand(liver_run.rows, "chr1", BINS)[(positions - 1) // 25], atol=5.1e-4
    )
    np.testing.assert_allclose(score, promoter + enhancer, atol=1e-5)


def test_a_region_gets_the_genome_runs_scores(funtools, liver, liver_run):
    rows = funtools("score", *liver, "--region", "1:1,011-20,010").rows
    assert (rows[0][1], rows[-1][2]) == ("1010", "20010")
    np.testing.assert_array_equal(
        expand(rows, "chr1", 801)[40:], expand(liver_run.rows, "chr1", BINS)[40:801]
    )
    assert "past the end" in funtools("score", *liver, "--region", "chr1:2,000,000-2,000,100", code=1).err
    funtools("score", *liver, "--region", "chr1:9-1", code=2)


def test_every_route_and_format_gives_the_same_scores(funtools, liver, liver_run, tmp_path):
    assert funtools("score", *liver[::-1], "--threads", 1).out == liver_run.out
    funtools("valley", *liver, "-o", tmp_path / "f.h5")
    assert funtools("score", tmp_path / "f.h5").out == liver_run.out
    funtools("score", *liver, "-o", tmp_path / "s.h5")
    assert funtools("export", tmp_path / "s.h5", "--track", "liver").out == liver_run.out
    expected = expand(liver_run.rows, "chr2", 40_001)
    with h5py.File(tmp_path / "s.h5") as file:
        offset = file["tables/chromosomes/offset"][1]
        np.testing.assert_allclose(file["arrays/bins"][0, offset : offset + 40_001], expected, atol=1e-7)
    funtools("score", *liver, "-o", tmp_path / "s.bw")
    written = pybigtools.open(str(tmp_path / "s.bw"))
    assert written.zooms()
    np.testing.assert_allclose(written.values("chr2", 0, 1_000_010, fillna=None)[::25], expected, atol=1e-7)


def test_parts_posteriors_and_segments_agree(funtools, liver):
    region = "--region", "chr1:1-100000"
    table = funtools("score", *liver, *region, "--parts", "--posteriors")
    assert table.rows[0][3:] == ["score", "promoter", "enhancer", *(f"class{k}" for k in range(1, 10))]
    score, promoter, _, *classes = (expand(table.rows[1:], "chr1", 4000, column) for column in range(3, 15))
    np.testing.assert_allclose(np.sum(classes, axis=0), 1, atol=0.005)
    np.testing.assert_allclose(score, classes[7] + classes[8], atol=0.0011)
    np.testing.assert_array_equal(
        expand(funtools("score", *liver, *region, "--part", "promoter").rows, "chr1", 4000), promoter
    )
    segments = funtools("score", *liver, *region, "--segments").rows
    assert {"8_enhancer", "9_promoter"} <= {row[3] for row in segments}
    chosen = expand([[*row[:3], row[3][0]] for row in segments], "chr1", 4000).astype(int)
    np.testing.assert_array_equal(np.array(classes)[chosen - 1, np.arange(4000)], np.max(classes, axis=0))


def test_several_tissues_give_a_column_each_and_their_maximum(funtools, example, liver_run, tmp_path):
    sheet = "--samples", example / "tissues.tsv"
    header, *rows = funtools("score", *sheet).rows
    assert header == ["chrom", "start", "end", "liver", "heart", "blood", "max"]
    *tissues, highest = (expand(rows, "chr1", BINS, column) for column in range(3, 7))
    np.testing.assert_array_equal(tissues[0], expand(liver_run.rows, "chr1", BINS))
    np.testing.assert_array_equal(highest, np.max(tissues, axis=0))
    np.testing.assert_array_equal(expand(funtools("score", *sheet, "--max").rows, "chr1", BINS), highest)
    assert funtools("score", *sheet, "--tissue", "LIVER").out == liver_run.out
    assert "choose from liver, heart, blood" in funtools("score", *sheet, "--tissue", "E116", code=1).err
    funtools("score", *sheet, "-o", tmp_path / "s.bw", code=2)


def test_variant_scores_are_stored_as_printed(funtools, example, tmp_path):
    arguments = "--samples", example / "tissues.tsv", "--variants", example / "variants.vcf"
    funtools("score", *arguments, "-o", tmp_path / "v.h5")
    assert funtools("export", tmp_path / "v.h5", "--table", "scores").out == funtools("score", *arguments).out


def test_a_lone_track_is_dnase_and_other_marks_are_skipped(funtools, example, tmp_path):
    dnase = example / "tracks/liver-DNase.bw"
    for name in ("in.bw", "liver-H3K27me3.bw", "liver-Nanog.bw"):
        shutil.copy(dnase, tmp_path / name)
    lone = funtools("score", "--tissue", "E116", tmp_path / "in.bw")
    assert "taken as DNase" in lone.err
    mixed = funtools("score", dnase, *tmp_path.glob("liver-*"))
    assert "skipped" in mixed.err
    assert lone.out == mixed.out == funtools("score", f"atac={tmp_path / 'in.bw'}", "-q").out
    assert "knows only" in funtools("score", tmp_path / "liver-H3K27me3.bw", code=1).err
    assert "MARK=" in funtools("score", dnase, tmp_path / "in.bw", code=2).err
    assert "both DNase" in funtools("score", dnase, f"DNase={tmp_path / 'in.bw'}", code=1).err


@pytest.mark.parametrize("bins", [BINS, 8000])
@pytest.mark.parametrize("mark", ["H3K27ac", "DNase"])
def test_the_unit_of_a_track_changes_nothing(example, tmp_path, mark, bins):
    counts = np.random.default_rng(0).poisson(4 * signal_of(example, mark)[:bins]).astype(float)
    first, *others = (
        whole_scores(write_bigwig(tmp_path / f"{mark}.bw", LENGTHS, {"chr1": counts * unit}))[2]
        for unit in (1, 0.0137, 7e4)
    )
    assert first.max() > 0.5
    for scores in others:
        np.testing.assert_allclose(scores, first, atol=1e-3)


@pytest.mark.parametrize("mark", ["H3K4me3", "DNase"])
@pytest.mark.parametrize("noise", ["deep", "shallow", "p-values", "zeros", "constant"])
def test_noise_alone_is_not_called_functional(tmp_path, mark, noise):
    rng = np.random.default_rng(0)
    signal = {
        "deep": np.convolve(rng.poisson(2, BINS), np.ones(8), "same"),
        "shallow": rng.poisson(0.04, BINS) * 1.0,
        "p-values": rng.exponential(0.43, BINS),
        "zeros": np.zeros(BINS),
        "constant": np.ones(BINS),
    }[noise]
    assert whole_scores(write_bigwig(tmp_path / f"{mark}.bw", LENGTHS, {"chr1": signal}))[2].mean() < 0.003


def test_short_gaps_count_as_zero(example, tmp_path):
    signal = signal_of(example, "DNase")
    peaks = signal > 6
    peaks[[0, -1]] = True
    sparse, filled = (
        whole_scores(write_bigwig(tmp_path / "DNase.bw", LENGTHS, {"chr1": np.where(peaks, signal, gap)}))[2]
        for gap in (np.nan, 0)
    )
    np.testing.assert_array_equal(sparse, filled[peaks])
    assert (sparse > 0.5).mean() > 0.3


def test_one_locus_only_matches_the_background(funtools, example, tmp_path):
    signal = signal_of(example, "DNase")[:2000]
    run = funtools("score", write_bigwig(tmp_path / "DNase.bw", LENGTHS, {"chr1": signal * 100}))
    assert "only the background level" in run.err
    scores = expand(run.rows, "chr1", 2000)
    assert scores[signal.argmax()] > 0.9
    assert np.median(scores) < 0.05


def test_without_calibration_a_track_scores_as_a_table_would(example, tmp_path):
    signal = signal_of(example, "DNase")
    _, _, scores = whole_scores(
        write_bigwig(tmp_path / "DNase.bw", LENGTHS, {"chr1": signal}), calibrate=False
    )
    as_table = score_rows(load_model(), Rows.from_arrays(signal[:, None], ["DNase"]))[0]
    np.testing.assert_allclose(scores, as_table, atol=0.005)


def test_training_tracks_are_known_by_content_not_by_name(funtools, example, liver, tmp_path):
    funtools("train", *liver, "--classes", 4, "-o", tmp_path / "m.h5")
    shutil.copy(example / "tracks/liver-DNase.bw", tmp_path / "renamed-DNase.bw")
    shutil.copy(example / "tracks/heart-DNase.bw", tmp_path / "liver-DNase.bw")
    renamed, impostor = (
        funtools("score", tmp_path / name, "--model", tmp_path / "m.h5")
        for name in ("renamed-DNase.bw", "liver-DNase.bw")
    )
    assert "used as they are" in renamed.err
    assert "used as they are" not in impostor.err
    stored = score_rows(
        load_model(tmp_path / "m.h5"),
        Rows.from_arrays(signal_of(example, "DNase")[:, None], ["DNase"], "liver"),
    )
    np.testing.assert_allclose(expand(renamed.rows, "chr1", BINS), stored[0], atol=0.01)


def test_mixed_builds_are_refused(funtools, tmp_path):
    old = write_bigwig(tmp_path / "a-DNase.bw", {"chr1": 249250621}, {"chr1": np.ones(9)})
    new = write_bigwig(tmp_path / "a-H3K9ac.bw", {"2": 242193529}, {"2": np.ones(9)})
    error = funtools("score", old, new, code=1).err
    assert all(part in error for part in ("a-DNase.bw (likely hg19)", "a-H3K9ac.bw (likely hg38)"))


def tss_fold(real_data, chroms, positions, scores):
    tss = np.loadtxt(real_data / "annotations/RefSeqTSS.hg19.bed.gz", str, usecols=(0, 1))
    near = np.zeros(len(scores), bool)
    for chrom in np.unique(chroms):
        sites, here = np.sort(tss[tss[:, 0] == chrom, 1].astype(int)), chroms == chrom
        near[here] = sites.searchsorted(positions[here] + 1012) > sites.searchsorted(positions[here] - 988)
    return scores[near].mean() / scores.mean()


@pytest.mark.parametrize(
    ("pattern", "prototype_fold"),
    [
        *((f"pilot/{name}-*", 6.5) for name in ("E003", "E017", "E116")),
        ("counts/*", 8.0),
        ("counts/*DNase*", 6.5),
    ],
)
def test_real_tracks_score_near_transcription_starts(real_data, pattern, prototype_fold):
    chroms, positions, scores = whole_scores(*(real_data / "signal").glob(pattern))
    assert 0.01 <= scores.mean() <= 0.04
    assert tss_fold(real_data, chroms, positions, scores) >= 0.9 * prototype_fold


def test_every_real_mark_alone_gives_a_plausible_share(real_data):
    tracks = [*real_data.glob("signal/counts/*"), *real_data.glob("signal/pilot/*H3K4*")]
    assert len(tracks) == 11
    assert all(0.01 <= whole_scores(track)[2].mean() <= 0.04 for track in tracks)


@pytest.mark.parametrize("bin_size", [25, 200])
def test_a_real_control_library_gives_no_signal(real_data, tmp_path, bin_size):
    coverage = np.zeros(2_500_000)
    for read in pysam.AlignmentFile(real_data / "bam/K562_Input.bam"):
        if not read.is_unmapped:
            coverage[max(0, read.reference_start - 22_500_000) : max(0, read.reference_end - 22_500_000)] += 1
    binned = {"chr1": coverage.reshape(-1, bin_size).mean(axis=1)}
    path = write_bigwig(tmp_path / "input.bw", {"chr1": 249250621}, binned, bin_size, 22_500_000)
    for mark in load_model().names:
        assert whole_scores(f"{mark}={path}")[2].mean() < 0.003


@pytest.mark.parametrize("mark", ["H3K4me3", "DNase"])
def test_a_log_scaled_track_keeps_its_peaks(example, tmp_path, mark):
    signal = np.log2(1 + np.random.default_rng(0).poisson(10 * signal_of(example, mark)))
    scores = whole_scores(write_bigwig(tmp_path / f"{mark}.bw", LENGTHS, {"chr1": signal}))[2]
    assert (scores > 0.5).mean() > 0.003


def test_a_track_that_shares_no_place_with_the_others_is_refused(funtools, liver, tmp_path):
    (tmp_path / "x.bg").write_text("NC_000001.10 0 100000 1\n")
    assert (
        "x.bg has next to no data where"
        in funtools("score", *liver[1:], f"DNase={tmp_path / 'x.bg'}", code=1).err
    )


def test_a_mistyped_tissue_does_not_merge_two(funtools, example):
    tracks = example / "tracks/liver-DNase.bw", example / "tracks/heart-H3K27ac.bw"
    assert "no tissue livr" in funtools("score", "--tissue", "livr", *tracks, code=1).err


def test_a_bedgraph_takes_its_lengths_from_the_genome(funtools, tmp_path):
    (tmp_path / "x.bg").write_text("1 0 100 1\n1 100 110 9\n")
    funtools("score", tmp_path / "x.bg", "--genome", "hg38", "-o", tmp_path / "x.bw")
    assert BigWig(tmp_path / "x.bw").genome.build == "hg38"


def test_the_extension_decides_on_a_header(funtools, example, liver, tmp_path):
    for name, options, start in (
        ("s.tsv", (), "chrom\tstart\tend\tscore\n"),
        ("s.bed", ["--parts"], "chr1\t0\t"),
    ):
        funtools("score", liver[0], "--region", "chr1:1-99", *options, "-o", tmp_path / name)
        assert (tmp_path / name).read_text().startswith(start)
    funtools("score", liver[0], "--variants", example / "variants.vcf", "-o", tmp_path / "v.bed", code=2)


def test_a_table_may_have_a_commented_header(funtools, tmp_path):
    (tmp_path / "t.tsv").write_text("#chrom\tpos\tDNase\tH3K27ac\nchr1\t5\t30\t20\n")
    assert float(funtools("score", tmp_path / "t.tsv").table["score"][0]) > 0.9


def test_a_track_without_enrichment_is_named(funtools, liver_run, tmp_path):
    noise = np.random.default_rng(0).poisson(5, BINS).astype(float)
    run = funtools("score", write_bigwig(tmp_path / "DNase.bw", LENGTHS, {"chr1": noise}))
    assert "DNase shows no enrichment" in run.err
    assert "no enrichment" not in liver_run.err
