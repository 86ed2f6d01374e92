import json

import h5py
import numpy as np
import pytest

from funtools.errors import DataError
from funtools.io.store import create_store, open_store

NAMES = ["<b>", "=1+1", "a/b", "Müller", ".", "", "%2F"]


@pytest.fixture
def path(tmp_path):
    with create_store(tmp_path / "x.h5", "test", ["input.bw"]) as store:
        store.write_table("a/b", {name: np.arange(2) + index for index, name in enumerate(NAMES)})
        store.write_table("names", {"name": NAMES})
        store.write_array("large", np.arange(300_001.0).reshape(-1, 1))
    return tmp_path / "x.h5"


def test_names_and_values_come_back(path):
    with open_store(path, "test") as store:
        assert [(name, column[0]) for name, column in store.table("a/b").items()] == list(
            zip(NAMES, range(7), strict=True)
        )
        assert store.table("names")["name"].tolist() == NAMES
        np.testing.assert_array_equal(store.array("large")[:, 0], np.arange(300_001))


def test_stock_h5py_reads_it(path):
    with h5py.File(path) as file:
        assert (file.attrs["format"], file.attrs["format_version"]) == ("funtools", "1.0")
        assert json.loads(file.attrs["provenance"])["inputs"] == ["input.bw"]
        np.testing.assert_array_equal(file["arrays/large"][:, 0], np.arange(300_001))


def test_other_kinds_and_versions(funtools, path):
    assert "of kind test; give a file of kind features" in funtools("score", path, code=1).err
    assert "choose from a/b, names" in funtools("export", path, "--table", "x", code=1).err
    for version, code in (("1.7", 0), ("2.0", 1)):
        with h5py.File(path, "r+") as file:
            file.attrs["format_version"] = version
        run = funtools("info", path, code=code)
    assert "too new" in run.err
    h5py.File(path, "w").close()
    assert "not in the funtools format" in funtools("info", path, code=1).err


def test_damage_is_one_error(path):
    whole = path.read_bytes()
    for content in (whole[:-100], whole[:-5000] + bytes(100) + whole[-4900:]):
        path.write_bytes(content)
        with pytest.raises(DataError, match="damaged"), open_store(path) as store:
            store.array("large")


def test_a_damaged_header_is_noticed(funtools, path):
    path.write_bytes(path.read_bytes().replace(b"large", b"lArge"))
    assert "damaged" in funtools("info", path, code=1).err
