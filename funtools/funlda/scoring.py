"""Posterior probabilities for a tissue's bins, its variants, or rows of a table."""

from collections.abc import Sequence

import numpy as np

from funtools.arrays import Array, Floats, Floats32
from funtools.feedback import listing, note
from funtools.funlda import calibration
from funtools.funlda.features import Features, Mark
from funtools.funlda.model import Annotation, Model, evidence_of
from funtools.funlda.rows import Rows
from funtools.funlda.survey import Survey
from funtools.funlda.valley import BIN_SIZE
from funtools.funlda.variational import Evidence, expected_log_shares
from funtools.io.variants import Variants
from funtools.parallel import thread_map
from funtools.roadmap import find_tissue

SCORE_PARTS = ("score", "promoter", "enhancer")
_PROPORTION_ROWS = 60_000
# One or two marks cannot tell nine classes apart, and proportions then drift to fit ties in the data. So the
# prior of a calibrated tissue holds the training shares, with this part of the weight of its own sample.
_ANCHOR = 0.2


def _members(model: Model, parts: Sequence[str]) -> Floats32:
    return np.array([model.parts[part] for part in parts])


def score_rows(model: Model, rows: Rows, parts: Sequence[str] = SCORE_PARTS) -> Floats32:
    """Parts x rows, for values on the model's own scale. A training tissue keeps its stored proportions."""
    found = model.match(rows.annotations, rows.source)
    evidence = evidence_of(
        [*found.values()], rows.values[:, [rows.annotations.index(name) for name in found]]
    )
    members, scores = _members(model, parts), np.empty((len(parts), len(rows)), np.float32)

    def score_tissue(tissue_and_rows: tuple[str, Array]) -> None:
        tissue, numbers = tissue_and_rows
        own, known = evidence.rows(numbers), find_tissue(tissue, model.proportions)
        a = model.proportions[known] if known else own.fit_proportions(model.alpha, model.shares)
        scores[:, numbers] = own.posteriors(expected_log_shares(a), members)

    list(thread_map(score_tissue, rows.by_tissue()))
    if unscored := np.count_nonzero(np.isnan(scores[0])):
        note(f"{unscored:,} rows have none of the model's annotations, and no score")
    return scores


def usable_features(model: Model, features: Features) -> Features:
    """The marks that the model has, in the form that it was trained on."""
    found = model.match([mark.name for mark in features.marks], features.tissue)
    return features.subset([Mark(name, annotation.valley) for name, annotation in found.items()])


class Scorer:
    """A model made ready for one tissue: its tracks calibrated and its class proportions found.

    `features` are those of `usable_features`.
    """

    def __init__(self, model: Model, features: Features, calibrate: bool = True) -> None:
        self.model, self.features = model, features
        self._annotations = [each for mark in features.marks if (each := model.annotation(mark.name))]
        origins = self._training_tissues()
        if shared := sorted(set.intersection(*origins)):
            note(f"{features.tissue}: the model was trained on these tracks, so they are used as they are")
            self._mappings = [calibration.as_it_is(annotation) for annotation in self._annotations]
            a = model.proportions[features.tissue if features.tissue in shared else shared[0]]
            prior = model.alpha
        else:
            survey = features.survey()
            self._mappings = self._calibrate(survey, [calibrate and not origin for origin in origins])
            sample = np.nan_to_num(survey.values[:, :: -(-len(survey.covered) // _PROPORTION_ROWS)])
            prior = model.alpha + calibrate * _ANCHOR * sample.shape[1] * model.shares
            a = self._evidence(np.ascontiguousarray(sample)).fit_proportions(prior, model.shares)
        self.proportions: Floats = (a - prior) / (a - prior).sum()
        self._log_prior = expected_log_shares(a)
        note(f"{features.tissue}: {self.proportions @ model.parts['score']:.2%} is in the active classes")

    def posteriors(
        self, values: Floats32, parts: Sequence[str] = SCORE_PARTS, decimals: int | None = None
    ) -> Floats32:
        """Parts x bins, for features as `Features.read` gives them."""
        rounding = 0 if decimals is None else 10**decimals
        return self._evidence(values).posteriors(self._log_prior, _members(self.model, parts), rounding)

    def at(self, variants: Variants, parts: Sequence[str] = SCORE_PARTS) -> Floats32:
        """Parts x variants, with NaN where there is no data."""
        scores = np.full((len(parts), len(variants)), np.nan, np.float32)
        for rows, values in self.features.at(variants):
            scores[:, rows] = self.posteriors(values, parts)
        if unscored := np.count_nonzero(np.isnan(scores[0])):
            note(f"{self.features.tissue}: {unscored:,} of {len(variants):,} variants have no data")
        return scores

    def _evidence(self, values: Floats32) -> Evidence:
        places = np.empty(values.shape, np.float32)
        for mapping, row, out in zip(self._mappings, values, places, strict=True):
            mapping.apply(row, out)
        return Evidence(places, [annotation.table for annotation in self._annotations])

    def _training_tissues(self) -> list[set[str]]:
        """For each track, the tissues for which the model was trained on it."""
        stored = self.model.fingerprints
        prints = self.features.fingerprints() if stored else [""] * len(self._annotations)
        return [
            {tissue for tissue in self.model.proportions if stored.get((tissue, annotation.name)) == own}
            for annotation, own in zip(self._annotations, prints, strict=True)
        ]

    def _calibrate(self, survey: Survey, wanted: Sequence[bool]) -> list[calibration.Mapping]:
        short = []

        def mapping(job: tuple[Annotation, Floats32, bool]) -> calibration.Mapping:
            annotation, values, is_wanted = job
            sample = values[~np.isnan(values)]
            if not is_wanted:
                return calibration.as_it_is(annotation)
            if len(sample) * survey.stride * BIN_SIZE >= calibration.FEWEST_BASES:
                return calibration.by_quantile(annotation, sample)
            short.append(annotation.name)
            return calibration.by_background(annotation, sample)

        mappings = list(thread_map(mapping, zip(self._annotations, survey.values, wanted, strict=True)))
        for annotation, each in zip(self._annotations, mappings, strict=True):
            if not each.enriched:
                note(
                    f"{self.features.tissue}: {annotation.name} shows no enrichment above its noise; "
                    "is it a control, or on a log scale?"
                )
        if short:
            note(
                f"{self.features.tissue}: with under 1 Mb of {listing(sorted(short))}, calibration matches "
                "only the background level; whole-genome tracks with --region give better scores"
            )
        return mappings
