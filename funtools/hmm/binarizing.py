"""Present and absent calls against a Poisson background, by ChromHMM's rule."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import nan

import numpy as np

from funtools._native.calls import poisson_quantiles
from funtools.arrays import Array, Columns, Floats, Floats32
from funtools.bins import Window
from funtools.errors import DataError
from funtools.feedback import listing, note, progress
from funtools.hmm.chain import MISSING
from funtools.hmm.cohort import Cohort, Column, whole_bins, whole_windows
from funtools.hmm.model import track_columns
from funtools.io.binned import BinnedTracks
from funtools.io.files import StrPath
from funtools.io.store import create_store
from funtools.parallel import thread_map

_MOST_CONTROL = 1 << 26


@dataclass(frozen=True)
class CallRules:
    p: float = 1e-4
    strict: bool = False
    """Call only where P(X >= x) < p. ChromHMM's default calls one count lower."""
    fold: float = 0
    min_count: float = 0
    flank: int = 5
    """Bins of control to each side."""
    pseudocount: int = 1

    def thresholds(self, means: Floats) -> Floats:
        """The least count that is called, for each background mean."""
        least = np.maximum(poisson_quantiles(means, self.p) + self.strict, np.ceil(self.fold * means))
        return np.maximum(least, max(1, np.ceil(self.min_count)))


def call_track(
    counts: Sequence[Floats32], rules: CallRules, backgrounds: Sequence[Array] | None = None
) -> tuple[list[Array], float]:
    """Calls for the parts of one track, and its threshold (NaN with `backgrounds`, from `control_sums`)."""
    sums = [part.sum(dtype=np.float64) for part in counts]
    gaps = [np.isnan(part) if np.isnan(total) else None for part, total in zip(counts, sums, strict=True)]

    def total(parts: Sequence[Array]) -> float:
        known = (part if gap is None else part[~gap] for part, gap in zip(parts, gaps, strict=True))
        return sum(float(part.sum(dtype=np.float64)) for part in known)

    signal = sum(sums) if all(gap is None for gap in gaps) else total(counts)
    if backgrounds is None:
        bins = sum(map(len, counts)) - sum(np.count_nonzero(gap) for gap in gaps if gap is not None)
        threshold = float(rules.thresholds(np.array([signal / max(bins, 1)]))[0])
        return _compare(counts, [threshold] * len(counts), gaps), threshold
    used = np.zeros(max(int(part.max()) for part in backgrounds) + 1, bool)
    for part in backgrounds:
        used[part] = True
    table = np.zeros(len(used), np.float32)
    table[used] = rules.thresholds(np.flatnonzero(used) * (signal / max(total(backgrounds), 1)))
    return _compare(counts, [table[part] for part in backgrounds], gaps), nan


def _compare(
    counts: Sequence[Array], limits: Sequence[Array | float], gaps: Sequence[Array | None]
) -> list[Array]:
    calls = [(part >= limit).view(np.uint8) for part, limit in zip(counts, limits, strict=True)]
    for part, gap in zip(calls, gaps, strict=True):
        if gap is not None:
            part[gap] = MISSING
    return calls


def control_sums(control: Floats32, rules: CallRules) -> Array:
    """Each bin's sum of control and pseudocount over its flanks, along one chromosome."""
    edges = np.pad(
        np.fmax(control, 0) + np.float64(rules.pseudocount), (rules.flank + 1, rules.flank)
    ).cumsum()
    sums = np.rint(edges[2 * rules.flank + 1 :] - edges[: len(control)])
    if sums.max() > _MOST_CONTROL:
        raise DataError(
            f"a control has over {_MOST_CONTROL:,} reads around one bin; check that it holds counts"
        )
    return sums.astype(np.int32)


def binarize(cohort: Cohort, output: StrPath, rules: CallRules | None = None) -> Columns:
    """Write a file of calls, and return its table `tracks`."""
    chosen = rules or CallRules()
    with create_store(output, "calls", cohort.inputs) as store:
        tracks = cohort.create_tracks(store, len(cohort.columns))
        results = thread_map(lambda column: _call_column(cohort, column, chosen, tracks), cohort.columns)
        facts = []
        for index, (chunks, row) in enumerate(progress(results, "calling", len(cohort.columns))):
            for window, packed in chunks.items():
                tracks.write(index, window, packed)
            facts.append(row)
        thresholds, called, known = np.array(facts).T
        bins = sum(whole_bins(cohort.grid, chrom) for chrom in cohort.chromosomes)
        names = track_columns([column.track for column in cohort.columns])
        table = {key: np.array(values, object) for key, values in names.items()}
        table |= {
            "threshold": thresholds,
            "share_called": called / known.clip(1),
            "share_missing": 1 - known / bins,
        }
        store.write_table("tracks", table)
    _report(table)
    return table


def _call_column(
    cohort: Cohort, column: Column, rules: CallRules, tracks: BinnedTracks
) -> tuple[dict[Window, bytes], tuple[float, int, int]]:
    """The packed calls, and the threshold with the numbers of bins called and not missing."""
    sums = _backgrounds(cohort, column.control, list(column.parts), rules) if column.control else None
    windows = whole_windows(cohort.grid, sums or column.parts)
    counts = [cohort.read(column, window) for window in windows]
    if column.role == "peaks":
        calls, threshold = _compare(counts, [1] * len(counts), [np.isnan(part) for part in counts]), 1.0
    else:
        backgrounds = [sums[chrom][start:stop] for chrom, start, stop in windows] if sums else None
        calls, threshold = call_track(counts, rules, backgrounds)
    called = sum(np.count_nonzero(part == 1) for part in calls)
    known = sum(np.count_nonzero(part != MISSING) for part in calls)
    return dict(zip(windows, map(tracks.pack, calls), strict=True)), (threshold, int(called), int(known))


def _backgrounds(
    cohort: Cohort, control: Column, chromosomes: list[str], rules: CallRules
) -> dict[str, Array]:
    """Control sums by chromosome, less any that the control misses: those would seem free of background."""
    sums, covered = {}, set()
    for chrom in chromosomes:
        values = np.concatenate(
            [cohort.read(control, window) for window in whole_windows(cohort.grid, [chrom])]
        )
        sums[chrom] = control_sums(values, rules)
        if (values > 0).any():
            covered.add(chrom)
    return {chrom: part for chrom, part in sums.items() if chrom in covered or not covered}


def _report(table: Columns) -> None:
    shares, names = table["share_called"], table["name"]
    for mark in dict.fromkeys(table["mark"]):
        own = np.flatnonzero(table["mark"] == mark)
        low, high = (
            f"{shares[i]:.2%} in {names[i]}" for i in own[[shares[own].argmin(), shares[own].argmax()]]
        )
        note(
            f"{mark}: called {low}"
            + (f" to {high}; median {np.median(shares[own]):.2%}" if len(own) > 1 else "")
        )
    if partial := names[table["share_missing"] > 0].tolist():
        note(f"some bins are missing, for lack of signal or control, in {listing(partial)}")
    if silent := names[shares == 0].tolist():
        note(f"no bin is called in {listing(silent)}; the test needs signal on the scale of read counts")
