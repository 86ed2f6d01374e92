"""Rows that are timed inside this process: the Python API, and single kernels."""

import numpy as np

from benchmarks.harness import time_call
from benchmarks.inputs.hmm import MARKS, STATES
from funtools.funlda import training
from funtools.funlda.density import choose_estimator
from funtools.funlda.fitting import Fit, Problem
from funtools.funlda.model_file import load_model
from funtools.funlda.scoring import score_rows
from funtools.funlda.starts import cluster, views
from funtools.hmm.cohort import open_cohort, whole_windows
from funtools.hmm.correction import remove_covariates
from funtools.hmm.em import Schedule
from funtools.hmm.layout import Layout
from funtools.hmm.model import read_model
from funtools.hmm.training import train
from funtools.io.covariates import read_covariates

REGRESSION_BINS = 10_000


def funlda_start(rows):
    """The density estimators, and nine classes from k-means."""
    estimators = [choose_estimator(column, "robust") for column in rows.values.T]
    classes = cluster(views(rows.values, [each.axis for each in estimators])[0], 9)
    return estimators, np.eye(9, dtype=np.float32)[classes]


def funlda_training(table):
    rows = table.rows
    return time_call(lambda: training.train(rows))


def funlda_round(table):
    rows = table.rows
    estimators, start = funlda_start(rows)
    places = np.array(
        [each.axis.locate(column) for each, column in zip(estimators, rows.values.T, strict=True)]
    )
    fit = Fit(Problem(places, rows.codes, estimators, 9), start)
    return time_call(lambda: [fit.advance() for _ in range(10)]).scaled(0.1)


def funlda_scoring(table):
    model, rows = load_model(), table.rows
    return time_call(lambda: score_rows(model, rows))


def hmm_round(stack):
    with open_cohort([stack.calls], "calls") as cohort:
        layout = Layout.of(cohort)
        chains = list(layout.chains())
    start, schedule = read_model(stack.fitted), Schedule(1, False, -1)
    # A round, and the pass that gives the last likelihood.
    return time_call(lambda: train(chains, layout.tracks, [STATES], start=start, schedule=schedule)).scaled(
        0.5
    )


def regression_problem(stack):
    """One mark's counts in one window, as people x bins, and their covariates."""
    with open_cohort([stack.counts], "counts") as cohort:
        columns = [column for column in cohort.columns if column.track.mark == MARKS[0]]
        window = whole_windows(cohort.grid, ["chr1"])[0]
        values = np.array([cohort.read(column, window) + 1 for column in columns])
    design = read_covariates(stack.covariates).design([column.track.name for column in columns], MARKS[0])
    return values[:, :REGRESSION_BINS].copy(), design.matrix


def regression(stack):
    problem = regression_problem(stack)
    return time_call(lambda: remove_covariates(*problem))
