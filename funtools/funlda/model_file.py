"""Models in HDF5, as kind `funlda-model`."""

from collections.abc import Iterable, Sequence

import numpy as np

from funtools.arrays import Columns, Floats
from funtools.errors import DataError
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


def _columns_after(table: Columns, skipped: int) -> Floats:
    return np.column_stack(list(table.values())[skipped:])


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
        try:
            return _read_model(store)
        except (KeyError, ValueError, IndexError) as error:
            raise DataError(f"{store.name} is damaged ({error!r}); train it again") from error


def _read_model(store: Store) -> Model:
    classes, details, tissues, prints = map(
        store.table, ("classes", "class_details", "tissues", "fingerprints")
    )
    a = _columns_after(store.table("proportions"), 1) * tissues["weight"][:, None]
    compared = store.table("perplexity") if "perplexity" in store.tables else {}
    return Model(
        _read_annotations(store),
        details["alpha"],
        Profiles(_columns_after(classes, 3), details["activity"], details["promoter_like"].astype(bool)),
        classes["label"].tolist(),
        dict(zip(tissues["tissue"], a, strict=True)),
        {(tissue, mark): value for tissue, mark, value in zip(*prints.values(), strict=True)},
        {name: store.attribute(name) for name in _FACTS},
        dict(zip(*(column.tolist() for column in compared.values()), strict=True)),
    )


def _read_annotations(store: Store) -> list[Annotation]:
    table, densities = store.table("annotations"), store.table("log_densities")
    quantiles, log_densities = _columns_after(store.table("quantiles"), 1), _columns_after(densities, 2)
    annotations = []
    for index, name in enumerate(table["name"]):
        cells = densities["annotation"] == name
        valley, zero_cell, discrete = (
            bool(table[flag][index]) for flag in ("valley", "zero_cell", "discrete")
        )
        axis = Axis(densities["value"][cells][int(zero_cell) :], zero_cell, discrete)
        annotations.append(
            Annotation(
                name, valley, axis, log_densities[cells], table["zero_share"][index], quantiles[:, index]
            )
        )
    return annotations
