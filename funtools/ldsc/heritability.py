"""Heritability: of all annotations together (`partition`), or of each tissue in turn (`scan_tissues`)."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from funtools.arrays import Columns
from funtools.errors import DataError, UsageError
from funtools.feedback import listing, note, progress
from funtools.io.files import StrPath
from funtools.io.ldfiles import LdSet, covers_all_snps
from funtools.ldsc.estimable import INDEPENDENT_OF_CLASSES, Span
from funtools.ldsc.inputs import Column, RegressionData, Trait, columns_of, load_regression, open_ld_files
from funtools.ldsc.overlap import Overlap, find_overlap
from funtools.ldsc.regression import BLOCKS, Moments, Observations, PartitionedFits, fit_single, moments
from funtools.ldsc.results import Model, Row, as_table, liability_factor, trait_facts, with_fdr
from funtools.parallel import thread_map

_GIVEN = ("annotation", "class", "base")
# Bounds the memory for the jackknife's sums, at 1.4 MB a tissue beside 54 baseline columns.
_TISSUES_AT_ONCE = 128
_COVERED = 0.95


@dataclass(frozen=True)
class Options:
    weights: StrPath | None = None
    frq: StrPath | None = None
    chromosomes: Sequence[str] | None = None
    common: bool = True
    """Count only the reference SNPs with MAF above 5%."""
    intercept: float | None = None
    chisq_max: float | None = None
    keep_mhc: bool = False
    enrichment: bool = True
    n: Sequence[float | None] = ()
    """Per trait, a sample size to use in place of the file's."""
    prevalences: Sequence[tuple[float, float] | None] = ()
    """Per trait, the share of cases in the sample and in the population."""


def partition(sumstats: Sequence[StrPath], ld: Sequence[StrPath], options: Options | None = None) -> Columns:
    """Fit all annotations of `ld` together, for each trait."""
    options = options or Options()
    with threadpool_limits(1, "blas"), open_ld_files(options.chromosomes) as files:
        sets = [found for first, rest in files.lines(ld) for found in [first, *(rest or ())]]
        columns = _one_base(
            [column for found in dict.fromkeys(sets) for column in columns_of(found, *_GIVEN)]
        )
        study = _Study(sumstats, columns, len(columns), files.weights(options.weights), options)
        return as_table([row for number in range(len(sumstats)) for row in study.partition(number)])


def scan_tissues(
    sumstats: Sequence[StrPath],
    ld: Sequence[StrPath],
    baseline: Sequence[StrPath] = (),
    options: Options | None = None,
    top: int | None = None,
) -> Columns:
    """Fit each annotation of `ld` beside the baseline. A trait's `top` rows are given, best first."""
    options = options or Options()
    with threadpool_limits(1, "blas"), open_ld_files(options.chromosomes) as files:
        lines = files.lines(ld)
        fixed = _baseline([found for found, _ in files.lines(baseline)], [found for found, _ in lines])
        models: dict[Column, list[Column]] = {}
        for found, rest in lines:
            own = columns_of(found, "annotation", "class")
            if rest is None:
                models |= {column: fixed for column in own if column not in fixed}
            elif own:
                controls = [column for other in rest for column in columns_of(other, *_GIVEN)]
                models[own[0]] = _one_base(list(dict.fromkeys([*fixed, *own[1:], *controls])))
        if not models:
            raise DataError(
                f"{listing(list(map(str, ld)))} has no annotation to test; give `ld` some with --annot"
            )
        if not all(models.values()):
            raise UsageError("these LD scores have no all-SNP column to condition on; give --baseline")
        shared = list(dict.fromkeys(column for model in models.values() for column in model))
        study = _Study(sumstats, [*shared, *models], len(shared), files.weights(options.weights), options)
        groups: dict[tuple[int, ...], list[int]] = {}
        for place, model in enumerate(models.values(), len(shared)):
            groups.setdefault(tuple(map(shared.index, model)), []).append(place)
        traits = progress(range(len(sumstats)), "traits", len(sumstats))
        return as_table([row for number in traits for row in study.scan(number, groups)[:top]])


def _one_base(columns: list[Column]) -> list[Column]:
    bases = [column for column in columns if column.role == "base"]
    return [column for column in columns if column not in bases[1:]]


def _baseline(given: Sequence[LdSet], tested: Sequence[LdSet]) -> list[Column]:
    bases = [column for found in tested for column in columns_of(found, "base")]
    if given:
        return _one_base([column for found in given for column in columns_of(found, *_GIVEN)] + bases)
    maxima = [column for found in tested for column in columns_of(found, "max")]
    if bases:
        note(
            "no --baseline: each tissue is conditioned on the all-SNP "
            f"column{' and on the maximum score over tissues' * bool(maxima)}"
        )
    return bases[:1] + maxima


class _Study:
    """LD scores and overlaps, read once for all traits. The first `shared` columns are not tissues."""

    def __init__(
        self,
        sumstats: Sequence[StrPath],
        columns: list[Column],
        shared: int,
        weights: LdSet,
        options: Options,
    ) -> None:
        self._options, self._shared = options, shared
        sizes = options.n or [None] * len(sumstats)
        self._data = load_regression(sumstats, sizes, columns, weights, options.common, options.keep_mhc)
        lone_base = len(columns) == 1 and columns[0].role == "base"
        wanted = options.enrichment and not lone_base
        self._overlap = find_overlap(columns, shared, options.frq, options.common) if wanted else None
        _require_all_snps(self._data, shared, self._overlap)

    def partition(self, number: int) -> list[Row]:
        data, free = self._data, self._options.intercept is None
        trait, every = data.traits[number], list(range(self._shared))
        seen = self._observe(trait, capped=len(every) > 1)
        sums = moments(data.scores, self._shared, seen)
        span, faults = self._admit(sums, every, trait)
        kept = sorted(span.columns)
        with _solvable(trait):
            if len(kept) == 1:
                seen = self._observe(trait, capped=False)
                fit = fit_single(data.scores[kept[0]], data.counts[kept[0]], seen, self._options.intercept)
            else:
                fit = PartitionedFits(
                    data.scores, kept, [], data.counts, sums, seen, self._options.intercept
                ).fit()
        model, facts = Model(fit, kept, data.counts, self._overlap, self._scale(number)), trait_facts(seen)
        facts |= model.totals(facts["mean_chi2"], free)
        described = {column: model.describe(column, data.columns[column].role == "base") for column in kept}
        described |= {column: {"note": fault} for column, fault in faults.items()}
        return self._rows(trait, {column: facts | described[column] for column in every})

    def scan(self, number: int, groups: dict[tuple[int, ...], list[int]]) -> list[Row]:
        data, trait = self._data, self._data.traits[number]
        seen = self._observe(trait, capped=True)
        sums, facts = moments(data.scores, self._shared, seen), trait_facts(seen)
        described: dict[int, Row] = {}
        for shared, tested in groups.items():
            described |= self._scan_group(number, shared, tested, sums, seen)
        rows = self._rows(trait, {column: facts | described[column] for column in sorted(described)})
        return sorted(rows, key=lambda row: np.nan_to_num(row.get("p", np.nan), nan=np.inf))

    def _scan_group(
        self, number: int, shared: Sequence[int], tested: list[int], sums: Moments, seen: Observations
    ) -> dict[int, Row]:
        trait, columns = self._data.traits[number], self._data.columns
        span, faults = self._admit(sums, shared, trait)
        for column, reason in faults.items():
            note(f"{trait.name}: left {columns[column].name} out of the baseline ({reason})")
        described = {column: {"note": fault} for column in tested if (fault := span.fault(column))}
        usable = [column for column in tested if column not in described]
        for start in range(0, len(usable), _TISSUES_AT_ONCE):
            described |= self._scan_batch(
                number, span.columns, usable[start : start + _TISSUES_AT_ONCE], sums, seen
            )

        # A tissue that is nowhere below another is the maximum, so it cannot be conditioned on that.
        rest = [column for column in span.columns if columns[column].role != "max"]
        if len(rest) < len(span.columns):
            narrower, _ = self._admit(sums, rest, trait)
            if highest := [c for c in tested if c not in usable and not narrower.fault(c)]:
                note(
                    f"{trait.name}: fitted {listing([columns[c].name for c in highest])} without the "
                    "maximum, which it equals"
                )
                described |= self._scan_group(number, rest, highest, sums, seen)
        return described

    def _scan_batch(
        self, number: int, shared: list[int], tested: list[int], sums: Moments, seen: Observations
    ) -> dict[int, Row]:
        data, intercept, mean_chi2 = self._data, self._options.intercept, seen.chisq.mean()
        fits = PartitionedFits(data.scores, shared, tested, data.counts, sums, seen, intercept)

        def describe(place: int) -> Row:
            try:
                fit = fits.fit(place)
            except np.linalg.LinAlgError:
                return {"note": "collinear with the other columns once a jackknife block is left out"}
            model = Model(fit, [*shared, tested[place]], data.counts, self._overlap, self._scale(number))
            return model.totals(mean_chi2, intercept is None) | model.describe(tested[place], False)

        return dict(zip(tested, thread_map(describe, range(len(tested))), strict=True))

    def _observe(self, trait: Trait, capped: bool) -> Observations:
        rows = np.flatnonzero(~np.isnan(trait.z))
        chisq, n, blocks = (
            trait.z[rows].astype(float) ** 2,
            trait.n[rows].astype(float),
            min(BLOCKS, len(rows)),
        )
        limit = self._options.chisq_max or (max(80, 0.001 * n.max(initial=0)) if capped else np.inf)
        kept = chisq < limit
        if not kept.all():
            note(
                f"{trait.name}: left out {np.count_nonzero(~kept):,} SNPs with chi-square of {limit:g} "
                "or more"
            )
        if kept.sum() < 2 * (self._shared + 3):
            raise DataError(
                f"{trait.name} has only {kept.sum()} usable SNPs, too few for this regression; use more"
            )
        weights = self._data.weights[rows[kept]].astype(float)
        return Observations(rows[kept], chisq[kept], n[kept], weights, min(blocks, kept.sum()))

    def _admit(self, sums: Moments, shared: Sequence[int], trait: Trait) -> tuple[Span, dict[int, str]]:
        """Of collinear columns the later goes. The all-SNP column is first, unless classes replace it."""
        roles = {column: self._data.columns[column].role for column in shared}
        bases, others = ([c for c in shared if (roles[c] == "base") == wanted] for wanted in (True, False))
        span = Span(sums)
        if "class" in roles.values():
            faults = span.admit(others)
            faults |= dict.fromkeys(span.admit(bases, INDEPENDENT_OF_CLASSES), "the classes add up to it")
        else:
            faults = span.admit(bases + others)
        if not span.columns:
            raise DataError(
                f"the LD scores do not vary among the SNPs of {trait.name}; "
                f"check {self._data.columns[0].owner.name}"
            )
        return span, faults

    def _scale(self, number: int) -> float:
        prevalences = self._options.prevalences[number] if self._options.prevalences else None
        return liability_factor(*prevalences) if prevalences else 1

    def _rows(self, trait: Trait, described: dict[int, Row]) -> list[Row]:
        rows = [
            {"trait": trait.name, "annotation": self._data.columns[c].name} | row
            for c, row in described.items()
        ]
        for reason in dict.fromkeys(row["note"] for row in rows if "note" in row):
            note(
                f"{trait.name}: NA for "
                f"{listing([r['annotation'] for r in rows if r.get('note') == reason], 4)} ({reason})"
            )
        return with_fdr(rows)


@contextmanager
def _solvable(trait: Trait) -> Iterator[None]:
    try:
        yield
    except np.linalg.LinAlgError as error:
        raise DataError(
            f"the regression for {trait.name} is singular once a jackknife block is left out; "
            "use more SNPs or fewer annotations"
        ) from error


def _require_all_snps(data: RegressionData, shared: int, overlap: Overlap | None) -> None:
    """Without a column for the rest of the genome, its heritability would be put down to the annotations."""
    if any(column.role == "base" for column in data.columns[:shared]):
        return
    if overlap is None:
        covered = covers_all_snps(data.scores[:shared].sum(axis=0))
    else:
        sums = overlap.sums[:shared]
        # How much of a column of ones lies in the span of the annotations.
        spanned = float(sums @ np.linalg.lstsq(overlap.products[:shared], sums)[0])
        covered = spanned > _COVERED * overlap.snps
    if not covered:
        raise DataError(
            f"{data.columns[0].owner.name} has no all-SNP column, and its annotations do not cover the "
            "genome; add the baseline, or an .h5 that `ld` wrote for the same panel"
        )
