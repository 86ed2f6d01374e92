"""Overviews of tracks, from an even sample of the genome's windows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from funtools.arrays import Array, Floats
from funtools.enrich.tracks import FUNCTIONAL
from funtools.feedback import listing
from funtools.genome import Region, chromosome_key, chromosome_order
from funtools.parallel import thread_map
from funtools.report.charts import Chart, Charts, Section
from funtools.report.heatmaps import Scale, heat_map
from funtools.report.lanes import draw_lanes, evenly, lane_side, one_build, reduced
from funtools.report.names import Side, state_side, tissue_order, tissue_side
from funtools.report.numbers import best_first, largest, shares
from funtools.report.rankings import MOST_ROWS, Ranking, draw_rankings
from funtools.report.results import HEAD_ROWS, Head
from funtools.report.tracks import Lane, Tracks

_READS, _MOST_WINDOWS, _MOST_LANES = 600, 120, 256
_PIECES, _COLUMNS = 4000, 500


def _windows(files: Sequence[Tracks]) -> list[Region]:
    found = sorted((window for file in files for window in file.windows), key=lambda window: window.end)
    distinct = {(chromosome_key(window.chrom), window.start): window for window in found}
    return sorted(distinct.values(), key=lambda window: (chromosome_order(window.chrom), window.start))


def overview(files: Sequence[Tracks]) -> Charts:
    """The files share a build and a bin size."""
    everything = [lane for file in files for lane in file.lanes if not lane.derived]
    lanes, windows = evenly(everything, _MOST_LANES), _windows(files)
    sample = evenly(windows, int(np.clip(_READS // len(lanes), 4, _MOST_WINDOWS)))
    if not sample:
        return
    bases = sum(window.end - window.start for window in sample)
    basis = ""
    if len(sample) < len(windows) or files[0].thinned:
        basis = f", in {len(sample)} evenly spread windows ({bases / 1e6:,.0f} Mb)"
    if len(lanes) < len(everything):
        basis += f", for {len(lanes)} of {len(everything):,} tracks"
    if lanes[0].role == "states":
        yield from _state_shares(lanes, sample, basis)
        return
    piece = files[0].bin_size * -(-bases // (_PIECES * files[0].bin_size))
    edges = [np.append(np.arange(window.start, window.end, piece), window.end) for window in sample]

    def survey(lane: Lane) -> tuple[Floats, Floats]:
        means, tallies = [], np.zeros(3)
        for window, own in zip(sample, edges, strict=True):
            steps = lane.steps(window)
            values = steps.values[0]
            means.append(reduced(lane, steps, own))
            if lane.role == "score":
                tests = (values > FUNCTIONAL, ~np.isnan(values), (values < 0) | (values > 1))
                tallies += [steps.widths[test].sum() for test in tests]
        return np.concatenate(means), tallies

    means, tallies = map(np.array, zip(*thread_map(survey, lanes), strict=True))
    filled = np.flatnonzero(~np.isnan(means).all(axis=0))
    if not len(filled):
        return
    firsts = np.arange(0, len(filled), -(-len(filled) // _COLUMNS))
    known = ~np.isnan(means[:, filled])
    sums, counts = (
        np.add.reduceat(x, firsts, axis=1) for x in (np.where(known, means[:, filled], 0), 1 * known)
    )
    places = [(window.chrom, start) for window, own in zip(sample, edges, strict=True) for start in own[:-1]]
    yield Chart(
        "genome",
        "Along the genome",
        f"Each track's mean over stretches of {piece * -(-len(filled) // _COLUMNS) / 1e3:,g} kb{basis}. "
        "Stretches where no track has data are left out, so the axis may jump.",
        partial(_draw_genome, lanes, shares(sums, counts), [places[row] for row in filled[firsts]]),
    )
    scored = np.flatnonzero((tallies[:, 1] > 0) & (tallies[:, 2] == 0))
    if len(scored) > 1:
        share = 100 * tallies[scored, 0] / tallies[scored, 1]
        side = lane_side([lanes[row] for row in scored])
        ranking = Ranking(replace(side, title=""), share, title=side.title).take(best_first(share, MOST_ROWS))
        yield Chart(
            "functional-share",
            "Functional share of the genome",
            f"The share of each track's bases with data that score above {FUNCTIONAL}{basis}.",
            partial(draw_rankings, rankings=[ranking], label=f"Bases above {FUNCTIONAL} (%)"),
        )


def _draw_genome(lanes: Sequence[Lane], means: Array, places: list[tuple[str, int]], figure: Figure) -> None:
    axes = draw_lanes(figure, lanes, means, np.arange(len(places) + 1), zoom=True)[-1]
    ticks = evenly(range(len(places)), 7)
    digits = 1 if largest(np.array([start for _, start in places])) > 2e7 else 3
    labels = Side([places[tick][0] for tick in ticks], longest=12).labels
    texts = [
        f"{chrom}\n{places[tick][1] / 1e6:.{digits}f} Mb" for chrom, tick in zip(labels, ticks, strict=True)
    ]
    axes.set_xticks(ticks, texts)


def _state_shares(lanes: Sequence[Lane], windows: Sequence[Region], basis: str) -> Charts:
    labels = lanes[0].states

    def bases(lane: Lane) -> Floats:
        totals = np.zeros(len(labels))
        for steps in map(lane.steps, windows):
            known = steps.values[0] < len(labels)
            totals += np.bincount(steps.values[0, known].astype(int), steps.widths[known], len(labels))
        return totals

    totals = np.array(list(thread_map(bases, lanes)))
    percent, side = 100 * shares(totals, totals.sum(axis=1, keepdims=True)), state_side(labels)
    label = "Share of the bases (%)"
    draw: Callable[[Figure], object]
    if len(lanes) == 1:
        rows = np.sort(best_first(percent[0], MOST_ROWS))
        ranking = Ranking(state_side(labels, ""), percent[0]).take(rows)
        draw = partial(draw_rankings, rankings=[ranking], label=label)
    else:
        order = tissue_order([lane.tissue for lane in lanes])
        samples, scale = tissue_side([lane.tissue for lane in lanes]).take(order), Scale.up_to(label, percent)
        draw = partial(heat_map, values=percent[order].T, rows=side, columns=samples, scale=scale)
    caption = f"How much of the segmented genome each state takes{basis}."
    yield Chart("state-shares", "Shares of the states", caption, draw)


def plain_sections(files: Sequence[Tracks]) -> list[Section]:
    """A table has its own section. Tracks of one build share one, and so do segmentations of one model."""
    alike: dict[object, list[Tracks]] = {}
    for file in files:
        if file.form != "h5":
            shared = tuple(file.lanes[0].states), file.bin_size
            alike.setdefault(shared if file.form in ("bigWig", "bedGraph", "BED") else file.name, []).append(
                file
            )
    sections = []
    for group in (group for same in alike.values() for group in one_build(same)):
        first, names = group[0], [file.name for file in group]
        title = (
            "Segmentation" if first.lanes[0].states else "Scores along the genome" if first.head else "Tracks"
        )
        source = (
            names[0] if len(group) == 1 else f"{len(group):,} {'segmentations' if first.head else 'tracks'}"
        )
        head = first.head if first.head and len(group) == 1 else _file_list(group)
        facts = {"kind": listing([*dict.fromkeys(file.form for file in group)]), "inputs": listing(names, 30)}
        sections.append(Section(title, source, list(overview(group)), head, facts))
    return sections


def _file_list(files: Sequence[Tracks]) -> Head:
    header, rows = ["file", "format", "tissue", "mark", "chromosomes", "build"], []
    for file in files[:HEAD_ROWS]:
        lane, genome = file.lanes[0], file.genome
        rows.append(
            [file.name, file.form, lane.tissue, lane.what, str(len(genome.lengths)), genome.build or "NA"]
        )
    return Head("files", header, rows, (len(files), len(header)))
