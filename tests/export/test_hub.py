"""Track hubs, read back by libraries other than those that wrote them."""

import re
import resource
import struct
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pybigtools
import pyBigWig
import pytest

from funtools.bins import WINDOW_BINS, Grid
from funtools.export.hub import write_hub
from funtools.genome import Genome, known_builds
from funtools.io.bigbed_writer import write_bigbed
from funtools.io.binned import BinnedTracks
from funtools.io.store import create_store
from funtools.io.trackout import Runs
from funtools.roadmap import epigenomes

FIXTURES = Path(__file__).parent.parent / "fixtures"
HG19, HG38 = (known_builds()[build].lengths for build in ("hg19", "hg38"))
ON_HG19 = Genome({"chr22": HG19["chr22"]})


def stanzas(path):
    blocks = path.read_text(encoding="utf-8").split("\n\n")
    return [dict(line.split(" ", 1) for line in block.splitlines()) for block in blocks]


def read_hub(folder):
    """The assembly and the tracks with data, having checked the rules of UCSC's specification."""
    (hub,) = stanzas(folder / "hub.txt")
    assert {"hub", "shortLabel", "longLabel", "genomesFile", "email"} <= hub.keys()
    assert (folder / hub["descriptionUrl"]).is_file()
    (genome,) = stanzas(folder / hub["genomesFile"])
    tracks = stanzas(folder / genome["trackDb"])
    assert len({track["track"].lower() for track in tracks}) == len(tracks)
    for each in (hub, *tracks):
        assert re.fullmatch("[A-Za-z][A-Za-z0-9_]{0,99}", next(iter(each.values())))
        assert 0 < len(each["shortLabel"]) <= 17 and 0 < len(each["longLabel"]) <= 76
        assert not re.search(r'[<>"\\]|&\S', each["shortLabel"] + " " + each["longLabel"])
    parents = {track["track"]: track for track in tracks if "compositeTrack" in track}
    children = [track for track in tracks if "parent" in track]
    assert len(parents) + len(children) == len(tracks)
    for name, parent in parents.items():
        own = [child for child in children if child["parent"].split()[0] == name]
        assert own and "bigDataUrl" not in parent and (folder / f"{parent['html']}.html").is_file()
        assert {child["type"] for child in own} == {parent["type"]}
        key, _, *members = parent.get("subGroup1", "- -").split()
        declared = {f"{key}={member.split('=')[0]}" for member in members}
        assert {child.get("subGroups") for child in own} == (declared or {None})
    session = ElementTree.parse(folder / "igv.xml").getroot()
    assert session.get("genome") == genome["genome"]
    assert {each.get("path") for each in session.iter("Resource")} <= {
        each["bigDataUrl"] for each in children
    }
    return genome["genome"], [parents[child["parent"].split()[0]] | child for child in children]


def records(folder, track):
    path = str(folder / track["bigDataUrl"])
    if track["type"] == "bigBed 9":
        assert struct.unpack_from("<HH", Path(path).read_bytes(), 32) == (9, 9)
        with pyBigWig.open(path) as file:
            return [
                (chrom, start, end, *rest.split("\t"))
                for chrom, length in file.chroms().items()
                for start, end, rest in file.entries(chrom, 0, length)
            ]
    with pybigtools.open(path) as file:
        return [(chrom, *record) for chrom in file.chroms() for record in file.records(chrom)]


def write_scores(path, tissues, genome=ON_HG19, empty=()):
    """Tissue number n scores n/1000 in the first two bins of each chromosome."""
    grid = Grid(genome, 25)
    with create_store(path, "scores") as store:
        tracks = BinnedTracks.create(store, grid, len(tissues))
        store.write_table("tracks", {"name": tissues, "tissue": tissues, "part": ["score"] * len(tissues)})
        for row, tissue in enumerate(tissues):
            for chrom in genome:
                value = np.nan if tissue in empty else (row + 1) / 1000
                tracks.write(row, grid.window(chrom, 0), tracks.pack(np.full(2, value)))
    return path


def write_states(path, genome, bins):
    grid = Grid(genome, 200)
    with create_store(path, "segmentation") as store:
        tracks = BinnedTracks.create(store, grid, 1, np.uint8, 0)
        tracks.write_windows(0, grid.windows(), lambda window: bins[None, window.start : window.stop])
        store.write_table("tracks", {"name": ["E003"]})
        store.write_table("states", {"name": ["E1", "E2"], "color": ["255,0,0", "0,0,255"]})
    return path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_one_hub_holds_scores_and_patterns_with_their_values(funtools, example, tmp_path):
    scores, model, patterns, hub = (tmp_path / name for name in ("scores.h5", "csp.h5", "patterns.h5", "hub"))
    funtools("score", "--samples", example / "tissues.tsv", "--parts", "-o", scores)
    funtools("csp", "fit", example / "csp/states", "-o", model)
    assign = "csp", "assign", example / "csp/states", "--model", model
    funtools(*assign, "-o", patterns)
    arguments = "export", scores, patterns, "--format", "hub", "-o", hub
    assert "--genome" in funtools(*arguments, code=1).err
    assert not hub.exists()
    assert "are not hg19's" in funtools(*arguments, "--genome", "GRCh37", "--email", "a@b.org").err
    assembly, tracks = read_hub(hub)
    assert (assembly, len(tracks), stanzas(hub / "hub.txt")[0]["email"]) == ("hg19", 11, "a@b.org")
    by_label = {track["longLabel"]: track for track in tracks}
    for label, name in (
        ("heart: score", "heart"),
        ("liver: enhancer", "liver:enhancer"),
        ("max: score", "max"),
    ):
        track = by_label[label]
        assert (track["viewLimits"], track["autoScale"]) == ("0:1", "off")
        assert track["visibility"] == ("full" if label.endswith("score") else "hide")
        found, expected = records(hub, track), funtools("export", scores, "--track", name).rows
        assert np.array_equal(per_bin(found), per_bin(expected))
    assert by_label["pattern: patterns"]["itemRgb"] == "on"
    segments = records(hub, by_label["pattern: patterns"])
    assert [list(map(str, row[:4])) for row in segments] == funtools(*assign).rows
    states = funtools("export", patterns, "--table", "states").table
    assert {(row[3], row[8]) for row in segments} <= set(zip(states["name"], states["color"], strict=True))


def per_bin(rows):
    sizes = [(int(end) - int(start)) // 25 for _, start, end, _ in rows]
    return np.repeat(np.array([row[3] for row in rows], np.float32), sizes)


@pytest.mark.parametrize("name", ["scores.h5", "stack-hmm/segmentation.h5", "stack-hmm/posteriors.h5"])
def test_files_of_the_first_release_make_a_hub(name, tmp_path):
    write_hub([FIXTURES / name], tmp_path, "mm10")
    assembly, tracks = read_hub(tmp_path)
    assert assembly == "mm10" and all(records(tmp_path, track) for track in tracks)


def test_all_of_roadmap_has_its_names_colours_and_groups(tmp_path):
    write_hub([write_scores(tmp_path / "roadmap.h5", list(epigenomes()))], tmp_path / "hub")
    assembly, tracks = read_hub(tmp_path / "hub")
    assert assembly == "hg19" and len({track["shortLabel"] for track in tracks}) == 127
    assert {track["visibility"] for track in tracks} == {"dense"}
    assert len({track["subGroups"] for track in tracks}) == 19
    assert (tracks[0]["longLabel"], tracks[0]["color"]) == ("E001 ES-I3 Cells: score", "146,73,101")
    assert records(tmp_path / "hub", tracks[-1]) == [("chr22", 0, 50, pytest.approx(0.127))]


def test_names_stay_text(tmp_path):
    names = ["<b>", "a/b", "a_b", "A_B", "Müller", "x\n\ntrack y\\", "../up", "肝", "&lt;$db", "9", "z" * 300]
    hub = tmp_path / '<i> "hub"'
    write_hub([write_scores(tmp_path / "<s>\n.h5", names)], hub)
    _, tracks = read_hub(hub)
    labels = ["[b]", "a/b", "a_b", "A_B", "Müller", "x track y/", "../up", "肝", "& lt;$db", "9"]
    assert [track["shortLabel"] for track in tracks[:-1]] == labels
    assert [round(1000 * records(hub, track)[0][3]) for track in tracks] == list(range(1, 12))
    assert all(re.fullmatch(r"[\w.-]+", name, re.ASCII) for name in contents(hub))
    pages = "".join(path.read_text("ascii") for path in hub.glob("*.html"))
    assert "&lt;b&gt;" in pages and "M&#252;ller" in pages and not re.search(r"<[bis]>|\$", pages)


@pytest.mark.parametrize(
    ("lengths", "asked", "assembly", "names"),
    [
        ({"1": HG38["chr1"], "23": HG38["chrX"], "MT": 16569}, None, "hg38", ["chr1", "chrX", "chrM"]),
        ({"Chr2": HG19["chr2"], "MT": 16569, "GL0.1": 99}, None, "hg19", ["chr2", "chrMT", "GL0.1"]),
        ({"2L": 1000, "x": 1000}, "dm6", "dm6", ["chr2L", "chrX"]),
    ],
)
def test_chromosomes_are_spelled_as_ucsc_does(lengths, asked, assembly, names, tmp_path):
    write_hub([write_scores(tmp_path / "a.h5", ["gut"], Genome(lengths))], tmp_path, asked)
    found, (track,) = read_hub(tmp_path)
    assert (found, {row[0] for row in records(tmp_path, track)}) == (assembly, set(names))


def test_segments_cross_windows_skip_gaps_and_end_with_the_chromosome(tmp_path):
    count = -(-HG19["chr21"] // 200)
    bins = np.full(count, 2, np.uint8)
    bins[: WINDOW_BINS + 5], bins[WINDOW_BINS + 5 : WINDOW_BINS + 7] = 1, 0
    write_hub(
        [write_states(tmp_path / "a.h5", Genome({"21": 200 * count}, exact=False), bins)], tmp_path, "hg19"
    )
    edge, end = 200 * (WINDOW_BINS + 5), HG19["chr21"]
    assert records(tmp_path, read_hub(tmp_path)[1][0]) == [
        ("chr21", 0, edge, "E1", "0", ".", "0", str(edge), "255,0,0"),
        ("chr21", edge + 400, end, "E2", "0", ".", str(edge + 400), str(end), "0,0,255"),
    ]


def test_a_track_without_data_is_left_out(funtools, tmp_path):
    scores = write_scores(tmp_path / "a.h5", ["gut", "eye"], empty=["gut"])
    assert "left out gut" in funtools("export", scores, "--format", "hub", "-o", tmp_path).err
    assert [track["shortLabel"] for track in read_hub(tmp_path)[1]] == ["eye"]


def test_bad_input_is_refused_before_anything_is_written(funtools, tmp_path):
    def refusal(*arguments, code=1):
        return funtools("export", *arguments, "--format", "hub", "-o", tmp_path / "hub", code=code).err

    old = write_scores(tmp_path / "old.h5", ["gut"])
    new = write_scores(tmp_path / "new.h5", ["gut"], Genome({"chr22": HG38["chr22"]}))
    vague = write_scores(tmp_path / "vague.h5", ["gut"], Genome({"chr22": HG19["chr22"]}, exact=False))
    assert "one build" in refusal(old, new)
    assert "lengths of hg19" in refusal(old, "--genome", "hg38")
    assert "are unknown" in refusal(vague)
    assert "ends at 50,818,468 in hg38" in refusal(vague, "--genome", "hg38")
    assert "scores or segmentation" in refusal(FIXTURES / "sumstats.h5")
    assert "no data" in refusal(write_scores(tmp_path / "none.h5", ["gut"], empty=["gut"]))
    assert "--genome" in refusal(vague, "--genome", "mm10\ntrackDb x", code=2)
    assert "--email" in refusal(old, "--email", "a@b\nhub x", code=2)
    assert not (tmp_path / "hub").exists()
    assert "--format hub" in funtools("export", old, new, "--table", "tracks", code=2).err


def test_only_an_earlier_export_is_replaced(funtools, tmp_path):
    hub = tmp_path / "hub"
    write_hub([write_scores(tmp_path / "a.h5", ["gut"])], hub)
    (hub / "a_eye.bw").write_text("mine")
    write_hub([write_scores(tmp_path / "a.h5", ["ear", "gut"])], hub)
    assert [records(hub, track)[0][3] for track in read_hub(hub)[1]] == pytest.approx([0.001, 0.002])
    before = contents(hub)
    refused = funtools(
        "export", write_scores(tmp_path / "a.h5", ["eye"]), "--format", "hub", "-o", hub, code=1
    )
    assert "a_eye.bw, which funtools did not write" in refused.err
    assert contents(hub) == before and before["a_eye.bw"] == b"mine"


def test_an_older_hub_survives_a_full_disk(funtools, tmp_path):
    hub = tmp_path / "hub"
    write_hub([write_scores(tmp_path / "a.h5", ["gut"])], hub)
    before, limits = contents(hub), resource.getrlimit(resource.RLIMIT_FSIZE)
    scores = write_scores(tmp_path / "a.h5", ["eye", "gut"])
    states = write_states(tmp_path / "b.h5", ON_HG19, np.resize(np.uint8([1, 2]), HG19["chr22"] // 200 + 1))
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
    try:
        refused = funtools("export", scores, states, "--format", "hub", "-o", hub, code=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "file too large" in refused.err and contents(hub) == before


def test_an_interrupt_is_not_lost_in_the_bigbed_writer(tmp_path):
    class Interrupting(list):
        def __getitem__(self, state):
            if state:
                raise KeyboardInterrupt
            return "E1"

    runs = Runs("chr22", np.array([0, 200]), np.array([200, 400]), np.array([[1, 2]]))
    with pytest.raises(KeyboardInterrupt):
        write_bigbed(tmp_path / "a.bb", ON_HG19, [runs], Interrupting(), ["0,0,0"] * 2)
    assert contents(tmp_path) == {}
