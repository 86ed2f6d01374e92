"""Trained predictions of risk variants: the features, the scoring of new variants, and the file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import expit

from funtools.arrays import Array, Columns, Floats, Floats32, select_rows
from funtools.csp.assign import note_uncovered
from funtools.csp.model import PREDICTOR_KIND, Model
from funtools.csp.study import choose_traits
from funtools.errors import DataError
from funtools.genome import chromosome_key
from funtools.io.files import StrPath
from funtools.io.states import States
from funtools.io.store import create_store, open_store
from funtools.io.variants import Variants


def likelihood_features(model: Model, rows: Array) -> Floats32:
    """The mean log-likelihood over patterns, then each pattern's excess over it."""
    values = model.log_likelihoods(rows)
    mean = values.mean(1, keepdims=True)
    return np.hstack([mean, values - mean], dtype=np.float32)


def state_features(model: Model, rows: Array) -> Floats32:
    """sign(z) log(|z| + 1), for each state and, within it, each cluster."""
    z = model.z_scores(rows).reshape(len(rows), -1)
    return np.copysign(np.log1p(np.abs(z)), z)


@dataclass(frozen=True)
class Predictor:
    """For each trait, a model of all its variants, and one without each chromosome that has any."""

    patterns: Model
    accuracy: Columns
    curves: Columns
    """`trait`, `recall`, `precision` and `false_positive_rate`, on held-out variants."""
    models: Columns
    """`trait`, `left_out` (a chromosome or empty), `intercept` (NaN if too few were left) and `base_rate`."""
    coefficients: Floats
    """A row per model: for `likelihood_features`, then for `state_features`."""

    @property
    def traits(self) -> list[str]:
        return self.accuracy["trait"].tolist()

    def only(self, wanted: Sequence[str]) -> "Predictor":
        """With these traits alone; all if none are named."""
        kept = np.isin(self.accuracy["trait"], choose_traits(self.traits, wanted, self.patterns.source))
        return replace(self, accuracy=select_rows(self.accuracy, kept))

    def logits(self, states: States, variants: Variants, leave_out: bool = False) -> Floats32:
        """Traits x variants; NaN where there are no states.

        With `leave_out`, no variant is judged by a model that was trained on its chromosome.
        """
        states = self.patterns.align(states)
        sites = states.sites_of(variants)
        logits = np.full((len(self.traits), len(sites)), np.nan, np.float32)
        covered = np.flatnonzero(states.covers(sites))
        codes = sites[covered] >> 32
        for code in np.flatnonzero(np.bincount(codes)).tolist():
            here, chrom = covered[codes == code], [*states.genome][code]
            models = [self.model_of(trait, chrom if leave_out else "") for trait in self.traits]
            for places, found in states.map_sites(partial(self._logits, models), sites[here]):
                logits[:, here[places]] = found.T
        return logits

    def _logits(self, models: list[int], rows: Array) -> Floats:
        first, second = likelihood_features(self.patterns, rows), state_features(self.patterns, rows)
        weights = self.coefficients[models].T.astype(np.float32)
        return (
            first @ weights[: first.shape[1]]
            + second @ weights[first.shape[1] :]
            + self.models["intercept"][models]
        )

    def model_of(self, trait: str, left_out: str = "") -> int:
        """The row of the trait's model that has not seen this chromosome."""
        rows = {
            chromosome_key(self.models["left_out"][row]): int(row)
            for row in np.flatnonzero(self.models["trait"] == trait)
        }
        row = rows.get(chromosome_key(left_out), rows[""])
        if np.isnan(self.models["intercept"][row]):
            raise DataError(
                f"{self.patterns.source} learnt {trait} almost wholly from {left_out}, so that cannot be "
                "left out; train on more chromosomes, or use --in-sample if these results had no part in it"
            )
        return row

    def score(self, states: States, variants: Variants) -> Columns:
        """`chrom pos id`, then `probability`, or `probability_TRAIT` for each of several traits."""
        probabilities = expit(self.logits(states, variants))
        note_uncovered(np.isnan(probabilities[0]), variants, states, "get NA")
        names = (
            [f"probability_{trait}" for trait in self.traits] if len(probabilities) > 1 else ["probability"]
        )
        return variants.columns() | dict(zip(names, probabilities, strict=True))

    def save(self, path: StrPath, inputs: Sequence[StrPath] = ()) -> None:
        with create_store(path, PREDICTOR_KIND, inputs) as store:
            for name, table in {
                "accuracy": self.accuracy,
                "curves": self.curves,
                "models": self.models,
            }.items():
                store.write_table(name, table)
            store.write_array("coefficients", self.coefficients)
            self.patterns.write(store)


def load_predictor(path: StrPath) -> Predictor:
    with open_store(path, PREDICTOR_KIND) as store:
        tables = [store.table(name) for name in ("accuracy", "curves", "models")]
        found = Predictor(Model.read(store), tables[0], tables[1], tables[2], store.array("coefficients"))
        model, trained = found.patterns, ~np.isnan(found.models["intercept"])
        features = 1 + len(model.shares) + len(model.labels) * len(model.cluster_names)
        store.require(found.coefficients.shape[1] == features, "the coefficients do not match the patterns")
        store.require(not np.isnan(found.coefficients[trained]).any(), "a coefficient is missing")
        whole = set(found.models["trait"][found.models["left_out"] == ""])
        store.require(whole >= set(found.traits), "a trait has no model")
        return found
