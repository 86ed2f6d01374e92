"""Stored segmentations and posteriors as text."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from funtools.arrays import Array
from funtools.bins import Window
from funtools.io.binned import BinnedTracks
from funtools.io.files import StrPath
from funtools.io.outputs import open_output
from funtools.io.store import Store
from funtools.io.trackout import TrackSource, write_intervals
from funtools.io.tsv import format_header, format_rows, repeated
from funtools.parallel import thread_map

_POSTERIOR_ROWS = 8192


def write_segments(path: StrPath | None, store: Store, samples: Sequence[int] | None = None) -> None:
    """One sample as BED; several as a table with a column for each. By default, every sample."""
    names = store.table("tracks")["name"]
    samples = range(len(names)) if samples is None else samples
    labels = np.strings.encode(["NA", *store.table("states")["name"]])
    write_intervals(
        path,
        _source(store, samples),
        header=names[list(samples)].tolist() if len(samples) > 1 else None,
        describe=lambda runs: list(labels[np.nan_to_num(runs.values).astype(np.int64)]),
    )


def write_browser_bed(path: StrPath, store: Store, samples: Sequence[int] | None = None) -> None:
    """ChromHMM's dense BED: a coloured track per sample."""
    names, colors = (
        store.table("tracks")["name"],
        np.array(["", *store.table("states", ["color"])["color"]], bytes),
    )
    with open_output(path) as out:
        for sample in range(len(names)) if samples is None else samples:
            title = re.sub(r'["\\\x00-\x1f]', "_", f"{names[sample]}_{len(colors) - 1}")
            heading = (
                f'track name="{title}" description="{title} (Emission ordered)" visibility=1 itemRgb="On"'
            )
            out.write(f"{heading}\n".encode())
            source = _source(store, [sample])
            for chrom in dict.fromkeys(window.chrom for window in source.windows):
                runs = source.runs(Window(chrom, 0, source.grid.bin_count(chrom)))
                states, span = runs.values[0].astype(np.int64), (runs.starts, runs.ends)
                name, score, strand = (repeated(text, len(runs)) for text in (chrom, "0", "."))
                out.write(format_rows([name, *span, states, score, strand, *span, colors[states]]))


def _source(store: Store, samples: Sequence[int]) -> TrackSource:
    tracks = BinnedTracks.open(store)

    def states(window: Window) -> Array:
        values = np.array([tracks.read(sample, window) for sample in samples], np.float32)
        values[values == 0] = np.nan
        return values

    return TrackSource(tracks.grid, tracks.stored_windows(samples), states)


def write_posterior_table(path: StrPath, store: Store) -> None:
    """A row per bin: `chrom start end`, the sample if there are several, and a column per state."""
    samples = posterior_samples(store)
    states = [f"E{state + 1}" for state in range(store.attribute("states"))]
    several = len(samples) > 1
    tracks = BinnedTracks.open(store)
    with open_output(path) as out:
        out.write(format_header(["chrom", "start", "end", *["sample"] * several, *states]))
        for sample, rows in samples.items():
            for window in tracks.stored_windows(rows[:1]):
                edges = np.arange(window.start, window.stop + 1) * tracks.grid.bin_size
                count = len(edges) - 1
                place = [
                    repeated(window.chrom, count),
                    edges[:-1],
                    edges[1:],
                    *[repeated(sample, count)] * several,
                ]
                out.writelines(posterior_lines(tracks, rows, window, place))


def posterior_samples(store: Store) -> dict[str, range]:
    """Each sample's tracks."""
    states, samples = store.attribute("states"), store.table("tracks")["sample"]
    return {samples[first]: range(first, first + states) for first in range(0, len(samples), states)}


def posterior_lines(
    tracks: BinnedTracks, rows: range, window: Window, leading: Sequence[Array] = ()
) -> Iterator[bytes]:
    values = list(thread_map(lambda row: tracks.read(row, window), rows))
    bins = np.count_nonzero(~np.isnan(values[0]))  # a short last bin has none

    def lines(start: int) -> bytes:
        part = slice(start, min(start + _POSTERIOR_ROWS, bins))
        return format_rows([column[part] for column in (*leading, *values)], ".4g")

    return thread_map(lines, range(0, bins, _POSTERIOR_ROWS))
