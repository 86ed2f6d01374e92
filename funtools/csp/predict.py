"""Learning to tell a trait's risk variants from null ones, and judging that on held-out LD clusters."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.special import betaln, logit
from threadpoolctl import threadpool_limits

from funtools.arrays import Array, Bools, Columns, Floats, Floats32, Ints, distinct
from funtools.checkpoint import Checkpoint
from funtools.csp.enrich import stack_traits
from funtools.csp.model import Model
from funtools.csp.predictor import Predictor, likelihood_features, state_features
from funtools.csp.regression import Linear, fit_on_components, leading_axes
from funtools.csp.study import Loci, Study, trait_rng
from funtools.errors import DataError
from funtools.feedback import listing, note, progress
from funtools.io.files import StrPath
from funtools.io.tsv import text_column
from funtools.metrics import Ranking, average_precision
from funtools.parallel import thread_map

RECALLS = np.arange(1, 101) / 100
_FEWEST_TO_TRAIN = 2
_NULLS_PER_CLUSTER = 5, 50
_SAMPLE_ROWS, _MOST_INDICATORS, _FEWEST_AXES = 2048, 4096, 256


@dataclass(frozen=True)
class _Cases:
    """A trait's variants and its null ones. Risk clusters come first."""

    variants: Ints
    clusters: Ints
    risk_clusters: int

    @property
    def labels(self) -> Bools:
        return self.clusters < self.risk_clusters

    @property
    def weights(self) -> Floats:
        """Proxies are nearly one observation, so each cluster weighs 1."""
        return 1 / np.bincount(self.clusters)[self.clusters]

    def half(self, rng: np.random.Generator) -> Bools:
        """The variants of a random half of the risk clusters, and of the null ones."""
        counts = self.risk_clusters, self.clusters[-1] + 1 - self.risk_clusters
        return np.concatenate([rng.permutation(count) % 2 == 0 for count in counts])[self.clusters]

    def enough(self, kept: Bools) -> bool:
        return all(
            len(np.unique(self.clusters[kept & side])) >= _FEWEST_TO_TRAIN
            for side in (self.labels, ~self.labels)
        )


def matched_null(null: Loci, risk: Loci, rng: np.random.Generator) -> Loci:
    """The same number of null clusters from its stratum for each risk cluster, as far as there are any."""
    size = max(null.strata.max(), risk.strata.max()) + 1
    supply, demand = np.bincount(null.strata, minlength=size), np.bincount(risk.strata, minlength=size)
    ratio = np.clip((supply[demand > 0] // demand[demand > 0]).min(), *_NULLS_PER_CLUSTER)
    order = np.lexsort((rng.random(len(null)), null.strata))
    rank = np.argsort(order) - (np.cumsum(supply) - supply)[null.strata]
    return null.only(rank < ratio * demand[null.strata])


def _cases_of(study: Study, trait: str, seed: int) -> _Cases:
    risk, null = study.traits[trait], study.null.only(study.null_for(trait))
    if not study.null_given:
        null = matched_null(null, risk, trait_rng(seed, trait))
    return _Cases(
        np.append(risk.variants, null.variants),
        np.append(risk.clusters, null.clusters + len(risk)),
        len(risk),
    )


class _Features:
    """The features of the variants that are used. Wide ones are first cut down once, without any labels."""

    def __init__(self, model: Model, study: Study, used: Ints, rng: np.random.Generator) -> None:
        self.model, self._used, self._rows = model, used, study.rows[used]
        self.patterns = len(model.shares)
        sample = self._rows[rng.permutation(len(used))[:_SAMPLE_ROWS]]
        width = max(_FEWEST_AXES, 5 * self.patterns // 2)
        self.state_axes = leading_axes(state_features(model, sample), width, rng)
        self._own = self._of_all(
            lambda rows: np.hstack(
                [likelihood_features(model, rows), state_features(model, rows) @ self.state_axes]
            )
        )
        shares = _state_counts(sample, np.ones(len(sample)), len(model.labels)).ravel() / len(sample)
        varying = np.argsort(abs(shares - 0.5), kind="stable")[
            : min(_MOST_INDICATORS, np.count_nonzero(shares))
        ]
        epigenomes, states = np.divmod(np.sort(varying), len(model.labels))

        def indicators(rows: Array) -> Floats32:
            return (rows.take(epigenomes, 1) == states.astype(np.uint8)).astype(np.float32)

        axes = leading_axes(indicators(sample), width, rng)
        self._linear = self._of_all(lambda rows: indicators(rows) @ axes)

    def _of_all(self, function: Callable[[Array], Floats32]) -> Floats32:
        return np.concatenate(
            list(thread_map(function, np.array_split(self._rows, 1 + len(self._rows) // 1024)))
        )

    def of(self, cases: _Cases) -> tuple[Floats32, Floats32, Array]:
        """For the pattern model, for the linear baseline, and the states themselves."""
        places = np.searchsorted(self._used, cases.variants)
        return self._own[places], self._linear[places], self._rows[places]

    def fit(self, own: Floats32, cases: _Cases, kept: Bools) -> Linear:
        return fit_on_components(
            own[kept], self.patterns + 1, self.patterns, cases.labels[kept], cases.weights[kept]
        )


def _state_counts(rows: Array, weights: Floats, states: int) -> Floats:
    """Epigenomes x states."""
    return np.array([np.bincount(column, weights, states) for column in np.ascontiguousarray(rows.T)])


def best_single(rows: Array, labels: Bools, weights: Floats, states: int) -> tuple[int, Floats]:
    """The epigenome whose states best explain the labels, and the rate of risk variants in each state."""
    risk, null = (_state_counts(rows[side], weights[side], states) for side in (labels, ~labels))
    # Each state starts with one risk cluster and its due of null ones.
    due = null.sum() / risk.sum()
    best = int(betaln(risk + 1, null + due).sum(1).argmax())
    return best, (risk[best] + 1) / (risk[best] + 1 + null[best] + due)


def _judge(features: _Features, cases: _Cases, rng: np.random.Generator) -> Columns:
    """Train on half of the clusters, and test on the others."""
    (own, linear, rows), labels, train = features.of(cases), cases.labels, cases.half(rng)
    test, seen = ~train, (labels[train], cases.weights[train])
    scores = features.fit(own, cases, train).logits(own[test])
    additive = fit_on_components(linear[train], 0, 2 * features.patterns, *seen).logits(linear[test])
    epigenome, rates = best_single(rows[train], *seen, len(features.model.labels))
    ranking = Ranking(labels[test], scores)
    # Ties are broken at random, as a simulation's ranks will be.
    hits = np.flatnonzero(labels[test][np.lexsort((rng.random(len(scores)), -scores))])
    found = np.ceil(RECALLS * len(hits) - 1e-9).astype(int)
    passed = hits[found - 1] + 1
    measures = {
        "base_rate": labels[test].mean(),
        "aupr": ranking.average_precision(),
        "aupr_single": average_precision(labels[test], rates[rows[test, epigenome]]),
        "aupr_linear": average_precision(labels[test], additive),
        "auroc": ranking.auroc(),
        "epigenome": epigenome,
        "precision": found / passed,
        "false_positive_rate": (passed - found) / (len(scores) - len(hits)),
    }
    return {name: np.asarray(value) for name, value in measures.items()}


def _summarise(model: Model, cases: _Cases, found: Columns) -> tuple[Columns, Columns]:
    """`found` has a row for each split."""
    means = ("base_rate", "aupr", "aupr_single", "aupr_linear")
    accuracy = {
        "clusters": cases.risk_clusters,
        "variants": cases.labels.sum(),
        "null_variants": (~cases.labels).sum(),
        **{name: found[name].mean() for name in means},
        "aupr_sd": found["aupr"].std(ddof=int(len(found["aupr"]) > 1)),
        "auroc": found["auroc"].mean(),
        "single_epigenome": text_column(model.epigenomes)[np.bincount(found["epigenome"]).argmax()],
    }
    curve = {
        "recall": RECALLS,
        "precision": found["precision"].mean(0),
        "false_positive_rate": np.quantile(found["false_positive_rate"], RECALLS, method="inverted_cdf"),
    }
    return {name: np.array([value]) for name, value in accuracy.items()}, curve


def _final_models(features: _Features, study: Study, cases: _Cases) -> Columns:
    own, codes = features.of(cases)[0], study.sites[cases.variants] >> 32
    left_out = [-1, *np.unique(codes).tolist()]
    direct = features.patterns + 1

    def rate(kept: Bools) -> float:
        return float(np.average(cases.labels[kept], weights=cases.weights[kept]))

    def fit(code: int) -> Floats:
        kept = codes != code
        if not cases.enough(kept):
            return np.full(1 + direct + len(features.state_axes), np.nan)
        found = features.fit(own, cases, kept)
        # Leaving out a chromosome rich in risk variants must not lower its priors.
        intercept = found.intercept + logit(rate(codes >= 0)) - logit(rate(kept))
        return np.hstack(
            [intercept, found.coefficients[:direct], features.state_axes @ found.coefficients[direct:]]
        )

    fitted = np.array(list(thread_map(fit, left_out)))
    return {
        "left_out": text_column([*study.states.genome, ""])[left_out],
        "intercept": fitted[:, 0],
        "base_rate": np.full(len(fitted), rate(codes >= 0)),
        "coefficients": fitted[:, 1:],
    }


class Training:
    """The traits of a study that have enough clusters to split, with their features."""

    def __init__(self, model: Model, study: Study, seed: int = 0) -> None:
        study.check(model)
        self._model, self._study, self._seed = model, study, seed
        fewest = 2 * _FEWEST_TO_TRAIN
        every = {trait: _cases_of(study, trait, seed) for trait in study.traits}
        self._cases = {
            trait: cases
            for trait, cases in every.items()
            if fewest <= cases.risk_clusters <= cases.clusters[-1] + 1 - fewest
        }
        if small := [trait for trait in every if trait not in self._cases]:
            problem = (
                f"{listing(small, 3)}: under {fewest} risk or null LD clusters, too few to train and test"
            )
            if not self._cases:
                raise DataError(f"{problem}; give more variants")
            note(f"leaving out {problem}")
        used = distinct(np.concatenate([cases.variants for cases in self._cases.values()]))
        with threadpool_limits(1):
            self._features = _Features(model, study, used, np.random.default_rng([seed, 3]))

    def evaluate(self, repeats: int = 10, saved: Checkpoint | None = None) -> tuple[Columns, Columns]:
        """The tables `accuracy` and `curves`, over `repeats` half splits."""
        saved = saved or Checkpoint()
        stages = {trait: f"splits {number}" for number, trait in enumerate(self._cases)}
        left = [trait for trait, stage in stages.items() if not saved.get(stage)]
        tasks = [(trait, rng) for trait in left for rng in trait_rng(self._seed, trait).spawn(repeats)]
        with threadpool_limits(1):
            judged = thread_map(lambda task: _judge(self._features, self._cases[task[0]], task[1]), tasks)
            for trait in progress(left, "training and testing", len(left)):
                splits = list(islice(judged, repeats))
                saved.update(stages[trait], {name: [split[name] for split in splits] for name in splits[0]})
        summaries = [
            _summarise(self._model, cases, saved.get(stages[trait])) for trait, cases in self._cases.items()
        ]
        accuracy, curves = (stack_traits(self._cases, list(part)) for part in zip(*summaries, strict=True))
        return accuracy, curves

    def predictor(self, repeats: int = 10, checkpoint: StrPath | None = None) -> Predictor:
        """Evaluate, then train on all variants, and without each chromosome.

        The file `checkpoint` keeps the traits that are done, and is resumed from; the caller removes it.
        """
        stages = {f"models {number}": cases for number, cases in enumerate(self._cases.values())}
        with Checkpoint(checkpoint, [repeats, *self._inputs()]) as saved, threadpool_limits(1):
            accuracy, curves = self.evaluate(repeats, saved)
            for stage, cases in progress(stages.items(), "training", len(stages)):
                if not saved.get(stage):
                    saved.update(stage, _final_models(self._features, self._study, cases))
        models = stack_traits(self._cases, list(map(saved.get, stages)))
        coefficients = models.pop("coefficients")
        return Predictor(self._model, accuracy, curves, models, coefficients)

    def _inputs(self) -> list[object]:
        model, study = self._model, self._study
        cases = [part for trait, each in self._cases.items() for part in (trait, *vars(each).values())]
        patterns = [model.groups, model.state_shares, model.clusters]
        return [self._seed, study.rows, study.sites, [*study.states.genome], *patterns, *cases]
