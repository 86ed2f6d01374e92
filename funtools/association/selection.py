"""Choosing among models with different numbers of states."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from funtools.arrays import Array, Columns
from funtools.association.gqtl import SCAN_PERMUTATIONS, Study, find_gqtls
from funtools.association.patterns import tracks_by_mark
from funtools.association.ranks import median, spearman
from funtools.errors import DataError
from funtools.feedback import note, notes_once
from funtools.hmm.cohort import Cohort
from funtools.hmm.inference import log_likelihood
from funtools.hmm.layout import Layout
from funtools.hmm.model import Model, summary_table

_COUNTS = ("gqtls", "permuted", "nonsingleton_gqtls", "nonsingleton_permuted")


def mark_correlations(model: Model) -> dict[tuple[str, str], float]:
    """For each pair of marks: the median over states of their Spearman correlation across individuals."""
    marks, medians = tracks_by_mark(model.tracks), {}
    for pair in combinations(sorted(marks), 2):
        if len(shared := sorted(marks[pair[0]].keys() & marks[pair[1]].keys())) >= 3:
            first, second = (model.emissions[:, [marks[mark][name] for name in shared]] for mark in pair)
            medians[pair] = median(spearman(first, second).diagonal())
    return medians


def comparable(models: Sequence[Model]) -> list[Model]:
    """Without the BICs and held-out likelihoods that training measured on different data."""
    digests = [model.digest.split() for model in models if model.digest]
    lost: dict[str, Any] = {}
    if len({tuple(each[:1]) for each in digests}) > 1:
        note("the models were trained on different calls, so their own likelihoods do not compare")
        lost = {"bic": np.nan, "held_out_log_likelihood": np.nan}
    elif len({tuple(each[:2]) for each in digests}) > 1:
        note("the models held out different parts, so their held-out likelihoods do not compare")
        lost = {"held_out_log_likelihood": np.nan}
    return [replace(model, digest="", **lost) for model in models]


def select(
    models: Sequence[Model], study: Study | None = None, permutations: int = SCAN_PERMUTATIONS
) -> Columns:
    """A row per model. The one with most gQTLs is `chosen`; ties go by held-out likelihood, then BIC."""
    models = comparable(models)
    table = {name: np.full(len(models), np.nan) for name in _COUNTS}
    if study:
        with notes_once():
            summaries = [find_gqtls(model, study, None, permutations).tables["summary"] for model in models]
        table = {name: np.concatenate([summary[name] for summary in summaries]) for name in _COUNTS}
    correlations = [mark_correlations(model) for model in models]
    for pair in sorted({pair for found in correlations for pair in found}):
        table["spearman_{}_{}".format(*pair)] = np.array([found.get(pair, np.nan) for found in correlations])
    facts = summary_table(models)
    table |= {name: facts[name] for name in ("log_likelihood", "bic", "held_out_log_likelihood")}
    _explain_gaps(table)
    return {"states": facts["states"], "chosen": _choose(table, facts["states"].tolist())} | table


def _explain_gaps(table: Columns) -> None:
    needs = {
        "gqtls": "genotypes",
        "permuted": "genotypes and --permutations",
        "spearman": "three individuals who differ in both marks",
        "bic": "--calls",
        "held_out": "--held-out",
    }
    gaps = [name for name, values in table.items() if np.isnan(values).any()]
    reasons = [
        f"{key} needs {what}" for key, what in needs.items() if any(gap.startswith(key) for gap in gaps)
    ]
    if reasons:
        note(f"some values are NA: {'; '.join(reasons)}")


def _choose(table: Columns, states: list[int]) -> Array:
    criteria = {
        "the most gQTLs": table["gqtls"],
        "the best held-out likelihood": table["held_out_log_likelihood"],
        "the lowest BIC": -table["bic"],
    }
    best, reasons = np.ones(len(states), bool), []
    for reason, values in criteria.items():
        if not np.isnan(values).any() and np.ptp(values[best]) > 0:
            best &= values == values[best].max()
            reasons.append(reason)
    if not reasons and len(states) > 1:
        note("nothing tells the models apart, so none is chosen; give genotypes, --calls or --held-out")
        return np.zeros(len(states), np.int8)
    chosen = int(np.where(best, states, np.inf).argmin())
    if reasons:
        note(f"chose {states[chosen]} states, for {' and then '.join(reasons)}")
    return (np.arange(len(states)) == chosen).astype(np.int8)


def log_likelihoods(models: Sequence[Model], cohort: Cohort) -> tuple[list[float], int]:
    """Of the calls under each model, and the number of bins. The models need the same tracks."""
    names = models[0].names
    if any(sorted(model.names) != sorted(names) for model in models):
        raise DataError(
            "the models have different tracks, so their likelihoods do not compare; give like ones"
        )
    aligned = [
        replace(
            model, tracks=models[0].tracks, emissions=model.emissions[:, [*map(model.names.index, names)]]
        )
        for model in models
    ]
    totals, bins = np.zeros(len(models)), 0
    for chain in Layout.for_model(cohort, models[0]).on().chains():
        totals += [log_likelihood(model, [chain]) for model in aligned]
        bins += chain.bins
    return totals.tolist(), bins
