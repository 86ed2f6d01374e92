"""Edits that leave a valid HDF5 file, as a user makes with h5py or rhdf5."""

import h5py
import numpy as np


def _rewrite(change, **options):
    def edit(group, name):
        values = group[name].asstr()[()] if group[name].dtype == object else group[name][()]
        if (values := change(values)) is None:
            return False
        del group[name]
        dtype = h5py.string_dtype() if values.dtype == object else None
        group.create_dataset(name, data=values, dtype=dtype, **options if values.size else {})
        return True

    return edit


def set_first(value):
    """Sets a number in place if its type can hold it, so that the dataset keeps its chunks."""

    def edit(group, name):
        dataset = group[name]
        if not dataset.size or (dataset.dtype.kind in "OS") != isinstance(value, str):
            return False
        with np.errstate(all="ignore"):
            fits = (
                isinstance(value, str)
                or dataset.dtype.kind == "f"
                or np.array(value).astype(dataset.dtype) == value
            )
        if not fits:
            wider = dataset[()].astype(float)
            _rewrite(lambda _: wider)(group, name)
        group[name][(0,) * group[name].ndim] = value.encode() if isinstance(value, str) else value
        return True

    return edit


def _as_r_would(values):
    if values.dtype.kind == "O":
        return np.array([text.encode() for text in values], bytes)
    return values.astype(object) if values.dtype.kind == "S" else values.astype(float)


def _other_type(values):
    return np.arange(len(values)) if values.dtype.kind in "OS" else np.full(values.shape, "x", object)


def _delete(group, name):
    del group[name]
    return True


def _link(group, name):
    del group[name]
    group[name] = h5py.SoftLink("/nowhere")
    return True


def _group(group, name):
    del group[name]
    group.create_group(name)
    return True


def _unwritten(group, name):
    dtype = group[name].dtype
    del group[name]
    group.create_dataset(name, (1 << 40,), dtype, chunks=(16,), compression="gzip")
    return True


def _each_column(edit):
    return lambda group, name: all([edit(group[name], column) for column in list(group[name])])  # noqa: C419


def _attribute(change):
    def edit(file, name):
        file.attrs[name] = change(file.attrs[name])
        return True

    return edit


# By what is edited. A neutral edit keeps the meaning, and a breaking one keeps the values that are left.
NEUTRAL = {
    "dataset": {
        "moved last": _rewrite(lambda values: values),
        "retyped": _rewrite(_as_r_would, compression="gzip", shuffle=True),
        "big-endian": _rewrite(
            lambda a: a.astype(a.dtype.newbyteorder(">")) if a.dtype.kind in "iuf" else None
        ),
    },
    "attribute": {
        "in an array": _attribute(
            lambda value: np.array([value.encode() if isinstance(value, str) else float(value)])
        )
    },
}
BREAKING = {
    "dataset": {
        "deleted": _delete,
        "a dead link": _link,
        "a group": _group,
        "never written": _unwritten,
        "shorter": _rewrite(lambda values: values[1:] if len(values) else None),
        "narrower": _rewrite(lambda values: values[..., 1:] if values.ndim > 1 else None),
        "one value": _rewrite(lambda values: np.array(1)),
        "one more dimension": _rewrite(lambda values: values[..., None]),
        "records": _rewrite(lambda values: np.zeros(values.shape, "i4,f4")),
    },
    "table": {
        "deleted": _delete,
        "a dataset": lambda group, name: _delete(group, name) and group.create_dataset(name, data=[1]),
    },
    "attribute": {
        "deleted": lambda file, name: file.attrs.__delitem__(name) or True,
        "two values": _attribute(lambda value: [value, value]),
    },
}
CHANGING = {
    "dataset": {
        "of another type": _rewrite(_other_type),
        **{
            f"starts with {value!r}": set_first(value)
            for value in (-1, 0, 200, 1e15, 1e300, np.nan, np.inf, "", "é/")
        },
    },
    "table": {
        "emptied": _each_column(_rewrite(lambda values: values[:0])),
        "shorter": _each_column(_rewrite(lambda values: values[:-1])),
        "reversed": _each_column(_rewrite(lambda values: values[::-1])),
        "doubled": _each_column(_rewrite(lambda values: np.tile(values, 2))),
    },
    "attribute": {
        f"set to {value!r}": _attribute(lambda _, value=value: value) for value in (-1, 0, 7, 0.5, 2**40, "x")
    },
}


def items(path):
    """What there is to edit, as (sort, parent's path, name). Of a wide table, a few columns stand for all."""
    with h5py.File(path) as file:
        found = [("attribute", "/", name) for name in file.attrs]
        found += [("dataset", "arrays", name) for name in file["arrays"]]
        for table, group in list(file["tables"].items()):
            found += [
                ("table", "tables", table),
                *(("dataset", group.name, name) for name in list(group)[:12]),
            ]
    return found


def apply(edit, path, parent, name):
    """Whether the edit suits this item, and so was made."""
    with h5py.File(path, "r+") as file, np.errstate(all="ignore"):
        return bool(edit(file[parent], name))
