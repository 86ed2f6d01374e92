"""Models in HDF5, as kind `funlda-model`."""

from collections.abc import Iterable, Sequence

import numpy as np

from funtools._native.kde import MAX_CLASSES
from funtools.arrays import Columns, Floats
from funtools.funlda.density import Axis
from funtools.funlda.labels import Profiles
from funtools.funlda.model import QUANTILE_TAILS, Annotation, Model
from funtools.genome import DATA
from funtools.io.files import StrPath
from funtools.io.store import Store, create_store, open_store
from funtools.io.tsv import text_column, unique_names

KIND = "funlda-model"
BUILT_IN = DATA / "funlda.h5"
_FACTS = ("density", "rows", "rounds", "log_likelihood")


def _by_class(matrix: Floats) -> Columns:
    return {f"class{number}": column for number, column in enumerate(matrix.T, 1)}


def _matrix(store: Store, table: str, columns: Sequence[str]) -> Floats:
    return np.column_stack(list(store.table(table, columns).values()))


def _read_by_class(store: Store, table: str) -> Floats:
    return _matrix(store, table, [f"class{number + 1}" for number in range(store.attribute("classes"))])


def _rows(names: Sequence[str], rows: Iterable[Sequence[str]]) -> Columns:
    listed = list(rows)
    return {name: text_column([row[index] for row in listed]) for index, name in enumerate(names)}


def save_model(model: Model, path: StrPath, inputs: Sequence[StrPath] = ()) -> None:
    annotations, a = model.annotations, np.array(list(model.proportions.values()))
    cells = [each.axis.cells for each in annotations]
    tables: dict[str, Columns] = {
        "classes": model.class_table(),
        "class_details": {
            "alpha": model.alpha,
            "activity": model.profiles.activity,
            "promoter_like": model.profiles.promoter_like.astype(np.uint8),
        },
        "proportions": {"tissue": text_column([*model.proportions]), **_by_class(a / a.sum(axis=1)[:, None])},
        "tissues": {"tissue": text_column([*model.proportions]), "weight": a.sum(axis=1)},
        "annotations": {
            "name": text_column(model.names),
            "valley": np.array([each.valley for each in annotations], np.uint8),
            "zero_cell": np.array([each.axis.zero_cell for each in annotations], np.uint8),
            "discrete": np.array([each.axis.discrete for each in annotations], np.uint8),
            "zero_share": np.array([each.zero_share for each in annotations]),
        },
        "log_densities": {
            "annotation": text_column(model.names).repeat(cells),
            "value": np.concatenate(
                [np.append([0.0] * each.axis.zero_cell, each.axis.knots) for each in annotations]
            ),
            **_by_class(np.concatenate([each.log_density for each in annotations])),
        },
        "quantiles": dict(
            zip(
                unique_names(["tail", *model.names]),
                [QUANTILE_TAILS, *(each.quantiles for each in annotations)],
                strict=True,
            )
        ),
        "fingerprints": _rows(
            ("tissue", "mark", "fingerprint"), ((*key, value) for key, value in model.fingerprints.items())
        ),
    }
    if model.perplexity:
        tables["perplexity"] = {
            "classes": np.array([*model.perplexity]),
            "perplexity": np.array([*model.perplexity.values()]),
        }
    with create_store(path, KIND, inputs) as store:
        store.set_attributes(classes=model.classes, **model.facts)
        for name, table in tables.items():
            store.write_table(name, table)


def load_model(path: StrPath | None = None) -> Model:
    """A model from `train`, or by default the built-in one."""
    with open_store(BUILT_IN if path is None else path, KIND) as store:
        return _read_model(store)


def _read_model(store: Store) -> Model:
    store.require(2 <= store.attribute("classes") <= MAX_CLASSES, "its number of classes is out of range")
    classes, details, tissues = map(store.table, ("classes", "class_details", "tissues"))
    prints = store.table("fingerprints", ["tissue", "mark", "fingerprint"])
    a = _read_by_class(store, "proportions") * tissues["weight"][:, None]
    same_tissues = (store.table("proportions", ["tissue"])["tissue"] == tissues["tissue"]).all()
    store.require(same_tissues and a.min() > 0, "the proportions do not match the tissues")
    compared = store.table("perplexity", ["classes", "perplexity"]) if "perplexity" in store.tables else {}
    annotations = _read_annotations(store)
    means = _matrix(
        store, "classes", unique_names(["class", "label", "share", *(a.name for a in annotations)])[3:]
    )
    return Model(
        annotations,
        details["alpha"],
        Profiles(means, details["activity"], details["promoter_like"].astype(bool)),
        classes["label"].tolist(),
        dict(zip(tissues["tissue"], a, strict=True)),
        {(tissue, mark): value for tissue, mark, value in zip(*prints.values(), strict=True)},
        {name: store.attribute(name) for name in _FACTS},
        dict(zip(*(column.tolist() for column in compared.values()), strict=True)),
    )


def _read_annotations(store: Store) -> list[Annotation]:
    table, densities = store.table("annotations"), store.table("log_densities", ["annotation", "value"])
    quantiles = _matrix(store, "quantiles", unique_names(["tail", *table["name"]])[1:])
    rising = (
        len(quantiles) == len(QUANTILE_TAILS)
        and (np.diff(quantiles, axis=0) >= -1e-9 * abs(quantiles[1:])).all()
    )
    store.require(rising, "the quantiles are incomplete or out of order")
    log_densities, annotations = _read_by_class(store, "log_densities"), []
    store.require(
        set(densities["annotation"]) == set(table["name"]), "the densities do not match the annotations"
    )
    for index, name in enumerate(table["name"]):
        cells = densities["annotation"] == name
        valley, zero_cell, discrete = (
            bool(table[flag][index]) for flag in ("valley", "zero_cell", "discrete")
        )
        axis = Axis(densities["value"][cells][int(zero_cell) :], zero_cell, discrete)
        store.require(
            len(axis.knots) and (np.diff(axis.knots) >= 0).all(), f"the values of {name} are out of order"
        )
        annotations.append(
            Annotation(
                name, valley, axis, log_densities[cells], table["zero_share"][index], quantiles[:, index]
            )
        )
    return annotations
