"""Plain twins of the association engine, and small models and files for its tests."""

import numpy as np
from scipy import stats

from funtools.hmm.model import Model, Track, write_models


def least_squares(y, x, covariates):
    """beta, se and p of x, among the people who have both. NaN where there is no test."""
    kept = ~np.isnan(x + y)
    base = np.column_stack([np.ones(len(y)), covariates])[kept]
    design = np.column_stack([x[kept], base])
    if kept.sum() < 3:
        return np.nan, np.nan, np.nan
    rank, without = np.linalg.matrix_rank(design), np.linalg.matrix_rank(base)
    if rank in (without, kept.sum()) or np.linalg.matrix_rank(np.column_stack([y[kept], base])) == without:
        return np.nan, np.nan, np.nan
    inverse, df = np.linalg.pinv(design), kept.sum() - rank
    beta = inverse @ y[kept]
    se = np.sqrt(((y[kept] - design @ beta) ** 2).sum() / df * (inverse[0] ** 2).sum())
    return beta[0], se, 2 * stats.t.sf(abs(beta[0] / se), df)


def stacked_model(emissions, people=None, **facts):
    """From states x people for each mark, by name."""
    states, count = next(iter(emissions.values())).shape
    people = people or [f"p{number}" for number in range(count)]
    tracks = tuple(Track(f"{person}_{mark}", person, mark) for mark in emissions for person in people)
    even = np.full((states, states), 1 / states)
    return Model(tracks, even[0], even, np.hstack(list(emissions.values())), **facts)


def model_file(path, emissions, people=None):
    write_models(path, [stacked_model(emissions, people)])
    return path


def write_rows(path, header, rows):
    lines = [header, *rows] if header else rows
    path.write_text("".join("\t".join(map(str, line)).replace("nan", "NA") + "\n" for line in lines))
    return path


def numbers(table, *names):
    return np.array([[np.nan if text == "NA" else float(text) for text in table[name]] for name in names])
