"""Damaged, edited and mistaken inputs get one line of error, or the right result."""

import shutil
import struct
from contextlib import chdir
from pathlib import Path

import h5py
import numpy as np
import pytest

from funtools.errors import DataError
from funtools.io.store import create_store, open_store
from funtools.io.tsv import format_rows
from tests.faults import edits, fuzz
from tests.faults.fuzz import ends_well, outcome, replaced
from tests.faults.study import CONSUMERS, READERS, succeed

_CASES = dict.fromkeys(fuzz.KERNELS, 200) | {"edited.h5": 40, "released.h5": 20, "current.h5": 40}


@pytest.fixture(scope="module", autouse=True)
def in_a_study(pristine_study, tmp_path_factory):
    """One copy for all, since whatever changes an input here puts it back."""
    with chdir(shutil.copytree(pristine_study, tmp_path_factory.mktemp("damage") / "study", symlinks=True)):
        yield


@pytest.mark.parametrize("target", fuzz.TARGETS)
def test_a_few_cases_of_the_fuzzer(target):
    if target in READERS:
        succeed(READERS[target])
    for number in range(_CASES.get(target, 5)):
        fuzz.try_case(target, number)


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("lift.chain", b"chain", b"#", "lift.chain"),
        ("tfs.meme", b"0.7", b"1e999", "past the limit"),
        ("model_2.txt", b"2", b"9" * 5000, "model_2.txt"),
        ("chrom.sizes", b"chr2", b"9" * 5000, ""),
        ("z.tsv", b"\nb\tliver\t", b"\nb\tliver\t1e308\n#", ""),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_the_fuzzer_has_found(name, old, new, words):
    with replaced(name, Path(name).read_bytes().replace(old, new, 1)):
        result = ends_well(READERS[name])
    assert words in result.err and bool(result.code) == bool(words)


def test_a_tiny_number_keeps_its_digits():
    assert format_rows([np.array([9.99996e-18])], ".6g") == b"9.99996e-18\n"


@pytest.mark.parametrize("kind", CONSUMERS)
def test_a_file_of_another_sort_is_refused(kind):
    with h5py.File("foreign.h5", "w") as file:
        file["X"] = np.eye(2)
    others = [Path(name).read_bytes() for name in ("csp-power.h5", "foreign.h5")]
    for content in [*others, b"", Path(f"{kind}.h5").read_bytes()[:-1], b"<html>\n"]:
        with replaced(f"{kind}.h5", content):
            assert f"{kind}.h5" in ends_well(CONSUMERS[kind][0]).err


@pytest.mark.parametrize(
    ("kind", "item", "edit", "words"),
    [
        ("hmm", "tables/emissions/P01_H3K27ac", edits.set_first(1.5), "has the value 1.5"),
        ("hmm", "tables/transitions/1", edits.set_first(0.5), "do not add up to 1"),
        ("hmm", "tables/emissions", edits.CHANGING["table"]["reversed"], "does not count 1, 2, 3"),
        ("hmm", "tables/tracks/name", edits.set_first("other"), "has no column other"),
        ("calls", "arrays/bins", edits.set_first(3), "has the value 3"),
        ("calls", "tables/tracks", edits.CHANGING["table"]["shorter"], "calls for"),
        ("calls", "tables/chromosomes", edits.CHANGING["table"]["reversed"], "do not match the chromosomes"),
        ("counts", "arrays/bins", edits.set_first(np.inf), "has the value inf"),
        ("segmentation", "arrays/bins", edits.set_first(4), "has the value 4"),
        ("scores", "arrays/bins", edits.set_first(-1), "has the value -1"),
        ("scores", "arrays/bins", edits.NEUTRAL["dataset"]["retyped"], "repacked"),
        ("variant-scores", "tables/scores/liver", edits.BREAKING["dataset"]["shorter"], "one length"),
        ("features", "tables/tracks/tissue", edits.set_first("gut"), "do not match the tracks"),
        ("funlda-model", "tables/log_densities/class2", edits.set_first(np.nan), "has the value nan"),
        ("funlda-model", "tables/log_densities/class3", edits.BREAKING["dataset"]["deleted"], "no column"),
        ("funlda-model", "tables/classes/label", edits.set_first("Promotor"), "unknown value"),
        ("csp", "tables/patterns/blood1", edits.set_first(0), "has the value 0"),
        ("csp", "tables/patterns/blood1", edits.set_first(1.5), "has a fraction"),
        ("csp-predictor", "arrays/coefficients", edits.BREAKING["dataset"]["narrower"], "do not match"),
        ("ld-scores", "tables/snps_2", edits.CHANGING["table"]["reversed"], "out of order"),
        ("sumstats", "tables/sumstats/N", edits.set_first(-1), "has the value -1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_edit_that_breaks_a_file_is_named(kind, item, edit, words):
    name = f"{kind}.h5"
    with replaced(name, Path(name).read_bytes()):
        assert edits.apply(edit, name, *item.rsplit("/", 1))
        assert words in ends_well(CONSUMERS[kind][0]).err


@pytest.mark.parametrize("kind", ["hmm", "funlda-model", "csp-predictor", "sumstats", "variant-scores"])
def test_a_file_whose_tables_r_rewrote_gives_the_same_result(kind):
    """Numbers become doubles, text gets a fixed width, attributes are arrays and the order changes."""
    name, line = f"{kind}.h5", CONSUMERS[kind][0]
    expected = outcome(line)
    with replaced(name, Path(name).read_bytes()):
        for sort, parent, item in edits.items(name)[::-1]:
            if sort != "table":
                edit = edits.NEUTRAL[sort]["retyped" if sort == "dataset" else "in an array"]
                edits.apply(edit, name, parent, item)
        assert outcome(line) == expected is not None


@pytest.fixture
def small(tmp_path):
    with create_store(tmp_path / "x.h5", "test") as store:
        store.write_table("t", {"name": ["liver", "heart"], "value": np.array([0.25, 1234.5])})
        bins = store.create_chunked("bins", (1 << 20,), (1 << 10,), np.float32)
        bins.write((77 << 10,), bins.pack(np.ones(1 << 10)))
    return tmp_path / "x.h5"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"liver", b"lives"),
        (struct.pack("<d", 1234.5), struct.pack("<d", 1234.25)),
        (struct.pack("<Q", 77 << 10), struct.pack("<Q", 76 << 10)),
        # HDF5 itself would walk this heap for ever.
        (struct.pack("<Q", 5) + b"liver", struct.pack("<Q", 517) + b"liver"),
    ],
    ids=["text", "a small column", "the index of chunks", "the size of a string"],
)
def test_damage_that_hdf5_misses_is_noticed(small, old, new):
    assert old in small.read_bytes()
    small.write_bytes(small.read_bytes().replace(old, new))
    with pytest.raises(DataError, match="damaged"), open_store(small) as store:
        store.table("t"), store.chunked("bins").read_all()


def test_an_edit_is_not_taken_for_damage(small):
    with h5py.File(small, "r+") as file:
        file["tables/t/name"][0], file["tables/t/value"][0], file["arrays/bins"][0] = "lives", 2, 3
    with open_store(small) as store:
        assert [column[0] for column in store.table("t").values()] == ["lives", 2]
        assert store.chunked("bins").read_all().sum() == 1027


@pytest.mark.parametrize(("at", "change"), [(2, -1), (8, 50), (16, -50)], ids=["a leaf", "a start", "an end"])
def test_a_bigwig_whose_index_has_lost_something_is_refused(at, change):
    data = bytearray(Path("a.bw").read_bytes())
    at += struct.unpack_from("<Q", data, 24)[0] + 48
    struct.pack_into("<H", data, at, struct.unpack_from("<H", data, at)[0] + change)
    with replaced("a.bw", data):
        assert "a.bw is cut short or damaged (the index" in ends_well(READERS["a.bw"]).err
