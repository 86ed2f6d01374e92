"""Fits the built-in model to the sample data of the FUNLDA R package (Backenroth and Ionita-Laza).

python -m scripts.fit_builtin_model training.tsv tissuenew.tsv
"""

import sys
from pathlib import Path

import numpy as np

from funtools.funlda.inputs import open_inputs
from funtools.funlda.model_file import BUILT_IN, save_model
from funtools.funlda.rows import Rows
from funtools.funlda.training import train


def fit(paths):
    tables = []
    for path in paths:
        with open_inputs([path]) as inputs:
            tables.append(inputs.table.rows)
    names = tables[0].annotations
    values = np.concatenate(
        [rows.values[:, [rows.annotations.index(name) for name in names]] for rows in tables]
    )
    tissues = np.concatenate([np.array(rows.tissues)[rows.codes] for rows in tables])
    return train(Rows.from_arrays(values, names, tissues))


if __name__ == "__main__":
    save_model(fit(sys.argv[1:]), BUILT_IN, [Path(path).name for path in sys.argv[1:]])
