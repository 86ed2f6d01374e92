"""ChromHMM's `model_K.txt`."""

from dataclasses import dataclass
from math import nan

import numpy as np

from funtools.arrays import Array, Floats, distinct
from funtools.errors import DataError
from funtools.genome import is_whole_number
from funtools.io.dialect import is_number
from funtools.io.files import StrPath
from funtools.io.outputs import open_output
from funtools.io.rows import Rows
from funtools.io.table import TextTable
from funtools.io.tsv import format_rows, repeated, text_column

_LINES = ("probinit", "transitionprobs", "emissionprobs")


@dataclass(frozen=True)
class ModelText:
    names: list[str]
    start: Floats
    transitions: Floats
    emissions: Floats
    log_likelihood: float
    iterations: int


def read_model_text(path: StrPath, most_states: int) -> ModelText:
    with TextTable(path) as table:
        first = table.first_row
        if len(first) < 3 or not (is_whole_number(first[0]) and is_whole_number(first[1])):
            raise DataError(
                f"{table.name} is not a model: it begins {' '.join(first)[:60]!r}; "
                "give an .h5 from `stack-hmm train`, or ChromHMM's model_K.txt"
            )
        states, tracks = int(first[0]), int(first[1])
        if not (1 <= states <= most_states and tracks):
            raise DataError(
                f"{table.name} has {states:,} states and {tracks} marks; give 1 to {most_states:,}"
            )
        rows = table.read(width=6, fewest=3)
    head, rows = rows[:1], rows[1:]
    codes, labels = rows.labels(0)
    kinds = np.array([label.lower() for label in labels], str)[codes]
    rows.require(np.isin(kinds, _LINES), 0, f"is none of {', '.join(_LINES)}")
    starts, moves, calls = (rows[kinds == kind] for kind in _LINES)

    def state(part: Rows, column: int = 1) -> Array:
        return part.integers(column, 1, states) - 1

    start = _fill(starts, "probinit", (states,), [state(starts)], 2)
    transitions = _fill(moves, "transitionprobs", (states, states), [state(moves), state(moves, 2)], 3)
    track = calls.integers(2, 0, tracks - 1)
    both = _fill(
        calls, "emissionprobs", (states, tracks, 2), [state(calls), track, calls.integers(4, 0, 1)], 5
    )
    names = calls[np.unique(track, return_index=True)[1]].strings(3)
    if len(set(names)) < tracks:
        raise DataError(f"{table.name} has two marks of one name; rename one")
    for kind, totals in (("probinit", start.sum()), ("transitionprobs", transitions.sum(axis=1))):
        if np.any(abs(totals - 1) > 0.01):
            raise DataError(f"{table.name}: the {kind} values do not add up to 1; use the file as written")
    likelihood = head.numbers(3)[0] if len(first) > 3 and is_number(first[3]) else nan
    iterations = int(first[4]) if len(first) > 4 and is_whole_number(first[4]) else 0
    return ModelText(names, start, transitions, both[:, :, 1].copy(), float(likelihood), iterations)


def _fill(rows: Rows, kind: str, shape: tuple[int, ...], index: list[Array], column: int) -> Floats:
    """An array of probabilities, from lines that give each entry once."""
    size = np.prod(shape, dtype=object)
    if len(rows) != size or len(distinct(np.ravel_multi_index(index, shape))) != size:
        raise DataError(
            f"{rows.table.name} needs {size:,} distinct {kind} lines and has {len(rows):,} in all; "
            "copy or write it again"
        )
    values = rows.numbers(column)
    rows.require((values >= 0) & (values <= 1 + 1e-9), column, "is not a probability")
    filled = np.empty(shape)
    filled[tuple(index)] = values.clip(max=1)
    return filled


def write_model_text(path: StrPath, model: ModelText) -> None:
    states, tracks = model.emissions.shape
    source, target = np.indices((states, states)).reshape(2, -1) + 1
    state, track, call = np.indices((states, tracks, 2)).reshape(3, -1)
    both = np.stack([1 - model.emissions, model.emissions], axis=2)
    sections = (
        [np.arange(1, states + 1), model.start],
        [source, target, model.transitions.ravel()],
        [state + 1, track, text_column(model.names)[track], call, both.ravel()],
    )
    with open_output(path) as out:
        out.write(f"{states}\t{tracks}\tE\t{model.log_likelihood!r}\t{model.iterations}\n".encode())
        for kind, columns in zip(_LINES, sections, strict=True):
            out.write(format_rows([repeated(kind, len(columns[0])), *columns], ".17g"))
