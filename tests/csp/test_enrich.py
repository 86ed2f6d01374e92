import numpy as np
import pytest

from funtools.csp.matching import Annotation
from funtools.csp.predict import matched_null
from funtools.csp.study import build_study, read_leads
from funtools.io.plink import open_panel
from funtools.io.store import open_store
from tests.reference import csp as plain


def tables_of(funtools, path, *arguments):
    funtools("csp", "enrich", *arguments, "-o", path)
    with open_store(path, "csp-enrichment") as store:
        return {name: store.table(name) for name in store.tables}


def study_of(world, path, **options):
    return build_study(
        world.model.open_states(world.states), read_leads(path), open_panel(world.panel), **options
    )


@pytest.mark.parametrize("null", ["panel", "positions", "given"])
def test_a_planted_signal_is_found(world, funtools, tmp_path, null):
    given = ["--null", world.variants(tmp_path / "null.tsv", slice(None, None, 9)), "--bfile", world.panel]
    options = {"panel": given[2:], "positions": [], "given": given}[null]
    tables = tables_of(funtools, tmp_path / "e.h5", *world.on, "--variants", world.risk, *options)
    found, planted = tables["enrichment"], world.planted - 1
    assert found["fold"][planted] > 5
    assert found["fold"][0] < 0.5
    assert found["p"][[0, planted]] == pytest.approx(2 / 10_001)
    assert found["observed"].sum() == pytest.approx(tables["traits"]["clusters"][0], abs=0.01)
    assert found["expected"].sum() == pytest.approx(tables["traits"]["clusters"][0], abs=0.01)
    variants, states = tables["variants"], tables["states"]
    assert variants["enriched"][variants["pattern"] == world.planted].all()
    assert variants["enriched"][variants["pattern"] == 1].mean() < 0.1
    assert 1 not in variants["enriched_pattern"]
    assert (states["state"][states["z"].argmax()], states["cluster"][states["z"].argmax()]) == ("8", "1")


def test_z_is_the_mean_less_the_background(world, funtools, tmp_path):
    null = tmp_path / "null.tsv"
    null.write_text("".join(f"chr2\t{200 * row + 1}\n" for row in range(0, 900, 30)))
    tables = tables_of(funtools, tmp_path / "e.h5", *world.on, "--variants", world.risk, "--null", null)
    variants = tables["variants"]
    rows = world.rows[(variants["pos"] - 1) // 200 + 15_000 * (variants["chrom"] == "chr2")]
    z = plain.z_scores(rows, 8, world.model.clusters)
    background = plain.z_scores(world.rows[15_000:15_900:30], 8, world.model.clusters).mean(0)
    for name, kept in (("z", variants["enriched"] == 1), ("z_all", slice(None))):
        np.testing.assert_allclose(tables["states"][name], (z[kept].mean(0) - background).ravel(), atol=1e-5)


def test_random_sets_with_their_proxies_are_calibrated(world, random_traits, funtools, tmp_path):
    options = ["--variants", random_traits, "--bfile", world.panel, "--permutations", 1000]
    tables = tables_of(funtools, tmp_path / "e.h5", *world.on, *options)
    p = tables["enrichment"]["p"]
    assert tables["traits"]["variants"].mean() > 3 * tables["traits"]["clusters"].mean()
    assert len(p) == 800
    assert 0.02 < np.mean(p <= 0.05) < 0.07
    assert 0.4 < np.mean(p <= 0.5) < 0.56
    assert np.mean(tables["traits"]["enriched"] > 0) <= 0.05


def test_a_trait_does_not_depend_on_threads_order_or_company(world, random_traits, funtools, tmp_path):
    header, *lines = random_traits.read_text().splitlines(keepends=True)
    (tmp_path / "reversed.tsv").write_text(header + "".join(lines[::-1]))
    options = [*world.on, "--bfile", world.panel, "--permutations", 200, "--trait", "T7"]
    alone = funtools("csp", "enrich", *options, "--variants", random_traits, "--threads", 1)
    among = funtools("csp", "enrich", *options, "--trait", "t3", "--variants", tmp_path / "reversed.tsv")
    assert alone.rows[0] == ["trait", "pattern", "observed", "expected", "fold", "p", "fdr"]
    assert [row[:6] for row in alone.rows] == [row[:6] for row in among.rows[:5]]


def test_clusters_join_proxies_labels_and_loci(world, tmp_path):
    first = np.searchsorted(world.blocks, [10, 11, 400, 800])
    picked = [*first, np.flatnonzero(world.blocks == 10)[-1]]
    sizes = np.bincount(world.blocks)[[10, 11, 400, 800]].tolist()
    path = world.variants(tmp_path / "v.tsv", picked)
    assert study_of(world, path, locus=0).traits["v"].sizes.tolist() == sizes
    assert study_of(world, path).traits["v"].sizes.tolist() == [sum(sizes[:2]), *sizes[2:]]
    path = world.variants(tmp_path / "v.tsv", picked, locus=np.array(["NA", "NA", "a", "a", ""]))
    assert study_of(world, path, locus=0).traits["v"].sizes.tolist() == [*sizes[:2], sum(sizes[2:])]


def test_null_variants_match_in_size_and_annotation(world, tmp_path):
    (tmp_path / "genes.bed").write_text("1\t0\t2000000\texon\n1\t2000000\t3000000\tintron\n")
    sizes = np.bincount(world.blocks)[world.blocks]
    picked = np.flatnonzero((sizes == 1) & (world.blocks < 1000))[::12]
    study = study_of(
        world, world.variants(tmp_path / "v.tsv", picked), annotations=[tmp_path / "genes.bed"], locus=0
    )
    null = matched_null(study.null.only(study.null_for("v")), study.traits["v"], np.random.default_rng(0))
    assert len(null) >= 50
    # A cell with too few null clusters joins its neighbour. Unmatched, a fifth would be single.
    assert np.mean(null.sizes == 1) > 0.9
    assert study.sites[null.variants].max() < 2_000_000
    assert not set(null.variants) & set(study.traits["v"].variants)
    annotation = Annotation([tmp_path / "genes.bed"], study.states.genome)
    assert annotation.at(np.array([0, 1_999_999, 2_000_000, 3_000_000, 1 << 32])).tolist() == [1, 1, 2, 0, 0]


def test_null_variants_match_in_frequency(world, tmp_path):
    panel = open_panel(world.panel)
    frequencies = panel.dosages(np.arange(len(panel))).mean(1) / 2
    study = study_of(
        world, world.variants(tmp_path / "v.tsv", np.flatnonzero(frequencies < 0.18)[::60]), locus=0
    )
    null = matched_null(study.null.only(study.null_for("v")), study.traits["v"], np.random.default_rng(0))
    rows = np.searchsorted(study.states.sites_of(panel.markers.variants("")), study.sites[null.variants])
    assert frequencies[rows].max() < 0.2


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("chrom\tpos\n1\t7\n", ["--bfile"], "only 0 of the 1 variants"),
        ("chrom\tpos\n1\t9000000\n", [], "no variant of"),
        ("chrom\tpos\n7\t100\n", [], "share no chromosome"),
        ("chrom\tpos\ttrait\n1\t7\tAsthma\n", ["--trait", "asth"], "choose from Asthma"),
        ("chrom\tpos\ttrait\n1\t7\ta\n1\t900\tb\n", [], "lower --min-leads"),
        ("chrom\tpos\n1\t7\n", ["--trait-column", "illness"], "no column 'illness'"),
    ],
)
def test_faults_are_named(world, funtools, tmp_path, text, options, message):
    (tmp_path / "v.tsv").write_text(text)
    options = [*options, world.panel] if options == ["--bfile"] else options
    assert (
        message
        in funtools("csp", "enrich", *world.on, "--variants", tmp_path / "v.tsv", *options, code=1).err
    )


def test_the_catalog_on_hg38_is_lifted(real_data, funtools, tmp_path):
    states = real_data / "states/roadmap_25state"
    funtools("csp", "fit", states, "--patterns", 2, "-o", tmp_path / "m.h5")
    lines = ["DISEASE/TRAIT\tCHR_ID\tCHR_POS", "x\t22\t30000000", "x\t\t", "x\t21;21\t5;6", "x\t21\t40000000"]
    (tmp_path / "catalog.tsv").write_text("\n".join(lines))
    options = ["csp", "enrich", states, "--model", tmp_path / "m.h5", "--variants", tmp_path / "catalog.tsv"]
    assert "--chain" in funtools(*options, code=1).err
    chain = real_data / "annotations/hg38ToHg19.over.chain.gz"
    assert funtools(*options, "--chain", chain, "--table", "variants").table["chrom"] == ["chr21", "chr22"]
