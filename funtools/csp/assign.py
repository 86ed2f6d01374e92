"""The pattern of every position, or of variants."""

import colorsys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from funtools.arrays import Array, Columns, Ints
from funtools.bins import Grid
from funtools.csp.model import Model
from funtools.errors import DataError
from funtools.feedback import note, progress
from funtools.io.binned import BinnedTracks
from funtools.io.files import StrPath
from funtools.io.outputs import open_output
from funtools.io.state_parts import Block
from funtools.io.states import States, join_runs
from funtools.io.store import create_store
from funtools.io.tsv import format_rows, repeated
from funtools.io.variants import Variants
from funtools.parallel import thread_map

_LINES_AT_ONCE = 1 << 16


class Runs(NamedTuple):
    """Stretches of one pattern, which counts from 1."""

    starts: Ints
    ends: Ints
    patterns: Array


def _joined(runs: Runs) -> Runs:
    starts, ends, new = join_runs(*runs)
    return Runs(starts, ends, runs.patterns[new])


def assign_positions(model: Model, states: States) -> Iterator[tuple[str, Runs]]:
    """Each chromosome's runs, in order."""
    states = model.align(states)
    note(f"assigning {states.position_count:,} positions of {states.bin_size:,} bp")

    def assign(block: Block) -> Runs:
        return _joined(Runs(block.starts, block.ends, model.assign(block.rows) + 1))

    for chrom in progress(states.genome, "assigning", len(states.genome.lengths)):
        runs = Runs(*map(np.concatenate, zip(*states.map_blocks(assign, chrom), strict=True)))
        order = np.argsort(runs.starts, kind="stable")
        yield chrom, _joined(Runs(*(column[order] for column in runs)))


def write_bed(path: StrPath | None, model: Model, states: States) -> None:
    with open_output(path) as out:
        for chrom, runs in assign_positions(model, states):
            columns = [repeated(chrom, len(runs.starts)), *runs]
            firsts = range(0, len(runs.starts), _LINES_AT_ONCE)
            parts = ([column[at : at + _LINES_AT_ONCE] for column in columns] for at in firsts)
            out.writelines(thread_map(format_rows, parts))


def write_segmentation(path: StrPath, model: Model, states: States, inputs: Sequence[StrPath] = ()) -> None:
    """Write an `.h5` of kind `segmentation`, whose states are the patterns."""
    grid, count = Grid(states.genome, states.bin_size), len(model.shares)
    totals = np.zeros(count + 1)
    with create_store(path, "segmentation", inputs) as store:
        tracks = BinnedTracks.create(store, grid, 1, np.min_scalar_type(count), 0)
        for chrom, runs in assign_positions(model, states):
            if (runs.starts % grid.bin_size).any():
                raise DataError(
                    f"{states.source} is on no grid of {grid.bin_size} bp; write the patterns as BED"
                )
            firsts, sizes = runs.starts // grid.bin_size, states.positions_in(runs.starts, runs.ends)
            totals += np.bincount(runs.patterns, sizes, count + 1)
            for window in grid.windows_over(chrom, runs.starts, runs.ends):
                bins = np.arange(window.start, window.stop)
                run = np.searchsorted(firsts, bins, "right") - 1
                inside = (run >= 0) & (bins < firsts[run] + sizes[run])
                tracks.write(0, window, tracks.pack(np.where(inside, runs.patterns[run], 0)))
        numbers = np.arange(1, count + 1)
        colours = [_colour(number, groups) for number, groups in enumerate(model.groups)]
        store.set_attributes(states=count)
        store.write_table("tracks", {"name": ["pattern"]})
        store.write_table(
            "states",
            {
                "state": numbers,
                "name": numbers.astype(str),
                "color": colours,
                "share": totals[1:] / totals.sum(),
            },
        )


def _colour(number: int, groups: Array) -> str:
    """Grey for the constitutive pattern; steps of the golden angle keep the others apart."""
    shades = colorsys.hsv_to_rgb(number * 0.381966 % 1, 0.75 * groups.any(), 0.85)
    return ",".join(str(round(255 * shade)) for shade in shades)


def assign_variants(model: Model, states: States, variants: Variants) -> Columns:
    """`chrom pos id pattern`, then the log-likelihood of each pattern; NaN where there are no states."""
    states = model.align(states)
    values = np.full((1 + len(model.shares), len(variants)), np.nan, np.float32)

    def judge(rows: Array) -> Array:
        return np.vstack([model.assign(rows) + 1, model.log_likelihoods(rows).T])

    for places, found in states.map_sites(judge, states.sites_of(variants)):
        values[:, places] = found
    note_uncovered(np.isnan(values[0]), variants, states, "get NA")
    names = ["pattern", *(f"loglik_{number}" for number in range(1, len(values)))]
    return variants.columns() | dict(zip(names, values, strict=True))


def note_uncovered(uncovered: Array, variants: Variants, states: States, fate: str) -> None:
    """Tally the variants at which there are no states, and refuse a file that has no others."""
    if uncovered.all():
        raise DataError(
            f"no variant of {variants.source} lies where {states.source} has states; check the build"
        )
    if count := uncovered.sum():
        note(f"{count:,} of {len(uncovered):,} variants in {variants.source} lack states and {fate}")
