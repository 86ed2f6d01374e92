"""A bigWig's zoom levels: summaries of its intervals over ever wider stretches."""

from collections.abc import Iterator

import numpy as np

from funtools.arrays import Array, joined_ranges

ZOOM = np.dtype(
    [(name, "<u4") for name in ("chrom", "start", "end", "bases")]
    + [(name, "<f4") for name in ("min", "max", "sum", "squares")]
)
MOST_LEVELS = 10
_FINEST, _STEP = 3200, 4
_COMBINERS = {"bases": np.add, "min": np.minimum, "max": np.maximum, "sum": np.add, "squares": np.add}


def summarise(chrom: int, items: Array) -> Array:
    """The finest level's records for some sorted intervals."""
    starts, ends, values = items["start"].astype(np.int64), items["end"].astype(np.int64), items["value"]
    stretches = starts // _FINEST
    counts = (ends - 1) // _FINEST - stretches + 1
    stretches = joined_ranges(stretches, counts)
    starts = np.maximum(starts.repeat(counts), stretches * _FINEST)
    ends = np.minimum(ends.repeat(counts), (stretches + 1) * _FINEST)
    values, bases = values.repeat(counts).astype(np.float64), ends - starts
    pieces = {"chrom": np.broadcast_to(chrom, len(starts)), "start": starts, "end": ends, "bases": bases}
    pieces |= {"min": values, "max": values, "sum": bases * values, "squares": bases * values * values}
    return _combine(pieces, stretches)


def levels(records: Array, intervals: int) -> Iterator[tuple[int, Array]]:
    """Each level's width in bases, and its records. One that would save a browser little is left out."""
    finer = intervals
    for level in range(MOST_LEVELS):
        width = _FINEST * _STEP**level
        records = _combine(records, records["chrom"].astype(np.int64) << 32 | records["start"] // width)
        # IGV wants at least one.
        if 2 * len(records) <= finer or (level == MOST_LEVELS - 1 and finer == intervals):
            finer = len(records)
            yield width, records


def _combine(pieces: Array | dict[str, Array], groups: Array) -> Array:
    firsts = np.flatnonzero(np.append(True, groups[1:] != groups[:-1]))
    records = np.empty(len(firsts), ZOOM)
    records["chrom"], records["start"] = pieces["chrom"][firsts], pieces["start"][firsts]
    records["end"] = pieces["end"][np.append(firsts[1:], 0) - 1]
    with np.errstate(over="ignore", invalid="ignore"):
        for name, combiner in _COMBINERS.items():
            records[name] = combiner.reduceat(pieces[name], firsts)
    return records
