"""A fitted FUN-LDA model."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from funtools._native.posterior import evidence_table
from funtools.arrays import Bools, Columns, Floats, Floats32
from funtools.checkpoint import digest_of
from funtools.errors import DataError
from funtools.feedback import listing, note
from funtools.funlda.density import Axis
from funtools.funlda.labels import ACTIVATING, ENHANCER, INACTIVE, PROMOTER, Profiles, label_classes
from funtools.funlda.variational import Evidence
from funtools.io.tsv import text_column, unique_names

QUANTILE_TAILS = np.concatenate([np.linspace(1, 0.1, 90, endpoint=False), np.geomspace(0.1, 1e-5, 110)])
_HIGH_TAIL = 0.02


@dataclass(frozen=True)
class Annotation:
    name: str
    valley: bool
    """Whether a track of this mark enters as valley scores."""
    axis: Axis
    log_density: Floats
    """Cells x classes: log probability at a point mass, else log density per unit."""
    zero_share: float
    quantiles: Floats
    """The values other than 0 in training that the shares `QUANTILE_TAILS` of them exceed."""

    @cached_property
    def table(self) -> Floats32:
        return evidence_table(self.log_density)

    def quantile(self, tail: float) -> float:
        return float(np.interp(-tail, -QUANTILE_TAILS, self.quantiles))

    def with_steady_tails(self, active: Bools, shares: Floats) -> "Annotation":
        """Trim the tails, where a few rows decide, so that more of an activating mark never counts against.

        Below the median, no active class gains on the inactive ones as the signal falls. Among the highest
        values, no inactive class gains on any active one as it rises.
        """
        middle, high = self.axis.locate(np.array([self.quantile(0.5), self.quantile(_HIGH_TAIL)])).astype(int)
        log_density = self.log_density.copy()
        low = log_density[self.axis.points : middle + 1][::-1]
        inactive = np.logaddexp.reduce(low[:, ~active] + np.log(shares[~active].clip(1e-30)), axis=1)[:, None]
        low[:, active] = inactive + np.minimum.accumulate(low[:, active] - inactive)
        rises = np.diff(log_density[high:], axis=0)
        allowed = np.minimum(rises[:, ~active], rises[:, active].min(axis=1, keepdims=True))
        log_density[high + 1 :, ~active] = log_density[high, ~active] + allowed.cumsum(axis=0)
        return replace(self, log_density=log_density)


@dataclass(frozen=True)
class Model:
    annotations: Sequence[Annotation]
    alpha: Floats
    profiles: Profiles
    labels: Sequence[str]
    proportions: Mapping[str, Floats]
    """By training tissue, the Dirichlet parameters `a` of its class proportions."""
    fingerprints: Mapping[tuple[str, str], str] = field(default_factory=dict)
    """Of the training tracks, by tissue and mark."""
    facts: Mapping[str, float | str] = field(default_factory=dict)
    """`density`, `rows`, `rounds` and `log_likelihood` (the variational bound)."""
    perplexity: Mapping[int, float] = field(default_factory=dict)
    """On held-out rows, by number of classes, if several were compared."""

    @property
    def classes(self) -> int:
        return len(self.alpha)

    @property
    def names(self) -> list[str]:
        return [annotation.name for annotation in self.annotations]

    @property
    def shares(self) -> Floats:
        """Of the classes, over all training rows."""
        counts = sum(a - self.alpha for a in self.proportions.values())
        return np.asarray(counts / np.sum(counts))

    @property
    def class_parts(self) -> list[str]:
        return [f"class{number}" for number in range(1, self.classes + 1)]

    @cached_property
    def parts(self) -> dict[str, Floats32]:
        """The classes that each output sums."""
        labels = np.array(self.labels)
        marked = {"score": labels != INACTIVE, PROMOTER: labels == PROMOTER, ENHANCER: labels == ENHANCER}
        marked |= dict(zip(self.class_parts, np.eye(self.classes, dtype=bool), strict=True))
        return {name: classes.astype(np.float32) for name, classes in marked.items()}

    @property
    def digest(self) -> str:
        """Equal for models that score alike, wherever their files lie."""
        arrays = [
            self.alpha,
            *(array for each in self.annotations for array in (each.log_density, each.quantiles)),
        ]
        return digest_of([*self.names, *self.labels, *arrays])

    def with_active(self, active: Collection[int]) -> "Model":
        """The same model with these classes (from 1) as the functional ones."""
        return replace(self, labels=label_classes(self.profiles, self.names, active))

    def annotation(self, name: str) -> Annotation | None:
        """The annotation of this name in any letter case, ready for scoring."""
        return self._for_scoring.get(name.casefold())

    @cached_property
    def _for_scoring(self) -> dict[str, Annotation]:
        active = self.parts["score"] > 0
        steadied = self.facts.get("density") == "robust" and not active.all()
        return {
            each.name.casefold(): each.with_steady_tails(active, self.shares)
            if steadied and each.name in ACTIVATING and not each.axis.discrete
            else each
            for each in self.annotations
        }

    def match(self, marks: Sequence[str], source: str) -> dict[str, Annotation]:
        """The annotation for each of `marks` that the model has, in its order. Says which are used."""
        found = {mark: annotation for mark in marks if (annotation := self.annotation(mark))}
        if not found:
            raise DataError(
                f"{source} has {listing(marks)}, but the model knows only {listing(self.names)}; "
                "give one of those, or train a model"
            )
        skipped = [mark for mark in marks if mark not in found]
        found = dict(sorted(found.items(), key=lambda item: self.names.index(item[1].name)))
        note(
            f"{source}: using {listing([*found])}"
            + (f"; skipped {listing(skipped)} (not in the model)" if skipped else "")
        )
        return found

    def class_table(self) -> Columns:
        """Each class's label, share and mean of every annotation."""
        names = unique_names(["class", "label", "share", *self.names])
        columns = [
            np.arange(1, self.classes + 1),
            text_column(self.labels),
            self.shares,
            *self.profiles.means.T,
        ]
        return dict(zip(names, columns, strict=True))


def evidence_of(annotations: Sequence[Annotation], values: Floats) -> Evidence:
    """`values` is rows x annotations, on the scale of the training data."""
    places = [each.axis.locate(column) for each, column in zip(annotations, values.T, strict=True)]
    return Evidence(np.array(places), [each.table for each in annotations])
