"""Comparing HDF5 files, through h5py alone."""

import h5py
import numpy as np


def contents(path):
    """Every attribute but the provenance, every dataset, and the order of each table's columns."""
    with h5py.File(path) as file:
        found = {key: value for key, value in file.attrs.items() if key != "provenance"}
        for name, table in file["tables"].items():
            found[f"columns of {name}"] = list(table)
            found |= {column.name: column[()] for column in table.values()}
        return found | {array.name: array[()] for array in file["arrays"].values()}


def assert_same_store(path, other, ignoring=()):
    ours, theirs = contents(path), contents(other)
    assert ours.keys() == theirs.keys()
    for key in ours.keys() - set(ignoring):
        np.testing.assert_array_equal(ours[key], theirs[key], f"{key} of {path}", strict=True)
