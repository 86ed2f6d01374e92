"""How well scores pick out labelled variants: AUROC and AUPR, with bootstrap intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from funtools._native.curves import RESAMPLES, resampled_areas
from funtools.arrays import Array, Bools, Columns, Floats, Ints
from funtools.enrich.results import Tables, central_interval
from funtools.enrich.tracks import mean_scores, region_widths
from funtools.errors import DataError
from funtools.feedback import listing, note, progress
from funtools.io.labelled import Labelled
from funtools.io.score_sources import Regions
from funtools.io.scores import Scores, Track
from funtools.io.segments import Segmentation, pick_states
from funtools.io.tsv import text_column, unique_names
from funtools.io.variants import Variants
from funtools.metrics import Ranking, auroc
from funtools.parallel import thread_map


def rank_rows(labels: Bools, values: Array) -> Ints:
    """The rows that have a value, as the kernel takes them."""
    rows = np.flatnonzero(~np.isnan(values))
    rows = rows[np.argsort(-values[rows])]
    last = np.ones(len(rows), bool)
    last[:-1] = values[rows[1:]] != values[rows[:-1]]
    return 4 * rows + 2 * last + labels[rows]


def bootstrap(labels: Bools, columns: Sequence[Array], resamples: int, seed: int = 0) -> Floats:
    """Columns x (AUROC, AUPR) x resamples. Each class keeps its size, and all columns share the resamples."""
    order = np.argsort(labels, kind="stable")
    negatives = len(labels) - int(np.count_nonzero(labels))
    rankings = list(thread_map(lambda values: rank_rows(labels[order], values[order]), columns))

    def batch(number: int) -> Floats:
        rng, counts = np.random.default_rng([seed, number]), np.empty((RESAMPLES, len(labels)), np.uint8)
        for row in counts:
            for part in (row[:negatives], row[negatives:]):
                part[:] = np.bincount(rng.integers(0, len(part), len(part)), minlength=len(part))
        counts = np.ascontiguousarray(counts.T)
        return np.array([resampled_areas(ranked, counts) for ranked in rankings])

    batches = range(-(-resamples // RESAMPLES))
    parts = progress(thread_map(batch, batches), "bootstrap", len(batches))
    return np.concatenate(list(parts), axis=2)[..., :resamples]


def accuracy_table(
    labels: Bools, scores: Mapping[str, Array], resamples: int = 1000, seed: int = 0
) -> Columns:
    """A row for each score, judged on the rows where it is not NaN."""

    def judge(values: Array) -> tuple[float, float, int, int]:
        scored = ~np.isnan(values)
        ranking, positives = Ranking(labels[scored], values[scored]), int(np.count_nonzero(labels[scored]))
        area = ranking.auroc()
        precision = np.nan if np.isnan(area) else ranking.average_precision()
        return area, precision, positives, int(np.count_nonzero(scored)) - positives

    roc, precision, positives, negatives = map(
        np.array, zip(*thread_map(judge, scores.values()), strict=True)
    )
    names = text_column(list(scores))
    if np.isnan(roc).all():
        raise DataError("no score has values at both positives and negatives; check that the inputs overlap")
    lacking = len(labels) - positives - negatives
    if gaps := [f"{name} ({count:,})" for name, count in zip(names, lacking, strict=True) if count]:
        note(f"rows without a score are left out (see --missing): {listing(gaps, 5)}")
    if np.isnan(roc).any():
        note(f"{listing(names[np.isnan(roc)].tolist())}: NA, since a class has no scores")
    table = {"score": names, "auroc": roc, "aupr": precision}
    if resamples:
        low, high = central_interval(bootstrap(labels, list(scores.values()), resamples, seed))
        low[np.isnan(roc)] = high[np.isnan(roc)] = np.nan
        table |= {"auroc_low": low[:, 0], "auroc_high": high[:, 0]}
        table |= {"aupr_low": low[:, 1], "aupr_high": high[:, 1]}
    return table | {"positives": positives, "negatives": negatives}


def curve_table(labels: Bools, scores: Mapping[str, Array]) -> Columns:
    """Points on each score's ROC and precision-recall curves, from the rows where it is not NaN."""

    def curve(values: Array) -> Floats:
        return Ranking(labels[~np.isnan(values)], values[~np.isnan(values)]).curve()

    curves = list(thread_map(curve, scores.values()))
    names = text_column(list(scores)).repeat([each.shape[1] for each in curves])
    recall, precision, rate = np.concatenate(curves, axis=1)
    return {"score": names, "recall": recall, "precision": precision, "false_positive_rate": rate}


def _as_scores(segmentation: Segmentation, groups: Sequence[Bools]) -> Scores:
    """A track for each group of states."""
    sources = []
    for group in groups:
        rows = group[segmentation.states]
        place = {edge: getattr(segmentation, edge)[rows] for edge in ("codes", "starts", "ends")}
        sources.append(Regions(replace(segmentation, **place), segmentation.source))
    return Scores(sources, [Track(str(number), "") for number in range(len(groups))])


def best_states(labels: Bools, shares: Array) -> Bools:
    """The group of states with the highest AUROC, from each state's share of each row.

    At single bases the gains add up, so this is exact. For intervals, no one change improves the group.
    """

    def area(group: Bools) -> float:
        return auroc(labels, group_score(shares, group))

    singles = np.eye(len(shares), dtype=bool)
    areas = np.array([area(single) for single in singles])
    group = (areas > 0.5) | singles[areas.argmax()]
    while True:
        best = max([group, *filter(np.any, group ^ singles)], key=area)
        if area(best) <= area(group) + 1e-12:
            return group
        group = best


def group_score(shares: Array, group: Bools) -> Floats:
    """Rounded, so that equal shares stay tied however they were summed."""
    return shares[group].sum(axis=0, dtype=float).round(6)


@dataclass(frozen=True)
class _Entry:
    name: str
    values: Array
    widths: Array | None = None
    states: str = "NA"


def _segmentation_entry(
    name: str,
    segmentation: Segmentation,
    data: Labelled,
    variants: Variants,
    states: str | None,
    widths: bool,
) -> _Entry:
    present = np.flatnonzero(np.bincount(segmentation.states))
    singles = np.eye(len(segmentation.labels), dtype=bool)[present]
    shares = np.zeros((len(segmentation.labels), len(variants)), np.float32)
    shares[present] = mean_scores(_as_scores(segmentation, list(singles)), variants)
    covered = shares.sum(axis=0) > 0
    if states is not None:
        group = pick_states(segmentation.labels, states, segmentation.source)
    elif len(set(data.labels[covered].tolist())) < 2:
        raise DataError(
            f"{segmentation.source} does not cover both positives and negatives; check the inputs"
        )
    else:
        group = best_states(data.labels[covered], shares[:, covered])
        note(f"{name}: its states were picked on these labels, so its AUROC is optimistic")
    return _Entry(
        name,
        np.where(covered, group_score(shares, group), np.nan),
        region_widths(_as_scores(segmentation, [group]), variants)[0] if widths else None,
        ",".join(text_column(segmentation.labels)[group]),
    )


def evaluate(
    data: Labelled,
    scores: Scores | None = None,
    segmentations: Mapping[str, Segmentation] | None = None,
    *,
    states: str | None = None,
    maximum: bool = False,
    missing: float | None = None,
    widths: bool = False,
    curves: bool = False,
    resamples: int = 1000,
    seed: int = 0,
) -> Tables:
    """`accuracy` of the table's columns, the tracks and the segmentations; if asked, `curves` and `widths`.

    Several tracks gain a row for their maximum; `maximum` adds one for the columns. A segmentation scores 1
    in `states`, or else in its best group of states. `missing` stands in for absent scores.
    """
    entries = [_Entry(name, values) for name, values in data.scores.items()]
    maxima = [np.fmax.reduce(list(data.scores.values()))] if maximum and entries else []
    variants = data.variants
    if variants is None and (scores or segmentations):
        raise ValueError("tracks need labelled places")
    if variants is not None and scores is not None:
        values = mean_scores(scores, variants)
        spans = list(region_widths(scores, variants)) if widths else [None] * len(values)
        entries += map(_Entry, scores.names, values, spans)
        maxima += [np.fmax.reduce(values)] if len(values) > 1 else []
    if variants is not None and segmentations:
        entries += [
            _segmentation_entry(*item, data, variants, states, widths) for item in segmentations.items()
        ]
    singles = len(entries)
    entries += [_Entry("max", values) for values in maxima]

    names = unique_names(entry.name for entry in entries)
    columns = [
        e.values if missing is None else np.where(np.isnan(e.values), missing, e.values) for e in entries
    ]
    named = dict(zip(names, columns, strict=True))
    table = accuracy_table(data.labels, named, resamples, seed)
    tables = {"accuracy": table} | ({"curves": curve_table(data.labels, named)} if curves else {})
    areas = table["auroc"][:singles]
    table["rank"] = np.full(len(entries), np.nan)
    table["rank"][:singles] = np.where(np.isnan(areas), np.nan, 1 + (areas > areas[:, None]).sum(axis=1))
    if singles > 1 and not np.isnan(areas).all():
        note(f"best: {names[np.nanargmax(areas)]}, with AUROC {np.nanmax(areas):.3f}")
    if segmentations:
        table["states"] = text_column([entry.states for entry in entries])
    if not widths or variants is None:
        return tables

    found = {
        name: e.widths[data.labels] for name, e in zip(names, entries, strict=True) if e.widths is not None
    }
    inside = [found[name][found[name] > 0] if name in found else np.empty(0) for name in names]
    table["median_width"] = np.array([np.median(each) if len(each) else np.nan for each in inside])
    places = {name: column[data.labels] for name, column in variants.columns().items()}
    headings = unique_names([*places, *found])
    return tables | {"widths": dict(zip(headings, [*places.values(), *found.values()], strict=True))}
