"""The locus view: marks, valleys, scores, states and variants over one stretch of the genome."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from funtools.arrays import Array, Bools, Floats, Ints
from funtools.errors import DataError
from funtools.feedback import listing, note
from funtools.genome import MAX_POSITION, Genome, Region, chromosome_key
from funtools.io.bed import Intervals
from funtools.io.scores import check_variants, common_genome
from funtools.io.variants import Variants
from funtools.parallel import thread_map
from funtools.report.canvas import INK, panel, short
from funtools.report.charts import Chart, Section
from funtools.report.lanes import WIDTH, below, column_values, draw_lanes, evenly, one_build, values_at
from funtools.report.names import Side
from funtools.report.numbers import best_first, largest
from funtools.report.results import HEAD_ROWS, Head, words
from funtools.report.tracks import Lane, Tracks
from funtools.roadmap import find_tissue

_COLUMNS, _STEPS = 800, 8
_READS, _MOST_LEADS = 128, 8
_MOST_NAMED = 30
_PRECEDENCE = ("score", "states", "calls", "posterior", "signal", "valley")


@dataclass(frozen=True)
class Wanted:
    region: str | None = None
    variants: Variants | None = None
    tissues: Sequence[str] = ()

    def overlaps(self, intervals: Intervals) -> Bools:
        """Which intervals touch the region."""
        chrom = (self.region or "").partition(":")[0].strip()
        if not chrom:
            return np.zeros(len(intervals.starts), bool)
        region = Genome({chrom: MAX_POSITION}).region(self.region or "")
        here = np.array([chromosome_key(name) == chromosome_key(chrom) for name in intervals.chromosomes])
        return here[intervals.codes] & (intervals.starts < region.end) & (intervals.ends > region.start)


def locus_sections(files: Sequence[Tracks], wanted: Wanted) -> list[Section]:
    """One view of the region. Without one, as many as it takes to show every file."""
    files = _of_tissues(files, wanted.tissues)
    if files and (wanted.region or wanted.variants is not None):
        genome = common_genome([file.genome for file in files])
        if wanted.variants is not None:
            check_variants(wanted.variants, genome)
        if wanted.region:
            region = genome.region(wanted.region)
            section = _section(files, region, wanted.variants)[0] if region.end > region.start else None
            if section is None:
                raise DataError(f"no track has data in {wanted.region}; check the region and its build")
            return [section]
    sections = []
    for group in one_build(files):
        while group:
            lead = min(group, key=lambda file: min(_PRECEDENCE.index(lane.role) for lane in file.lanes))
            chosen = _choose(lead, wanted.variants)
            section, absent = _section(group, chosen, wanted.variants) if chosen else (None, group)
            sections += [section] if section else []
            group = [file for file in absent if file is not lead]
    return sections


def _of_tissues(files: Sequence[Tracks], tissues: Sequence[str]) -> Sequence[Tracks]:
    if not tissues:
        return files
    known = [*dict.fromkeys(lane.tissue for file in files for lane in file.lanes if lane.tissue)]
    for name in tissues:
        if not find_tissue(name, known):
            raise DataError(f"the tracks have no tissue {name!r}; choose from {listing(known)}")
    picked = {name for name in known if find_tissue(name, tissues)}
    kept = [replace(file, lanes=[lane for lane in file.lanes if lane.tissue in picked]) for file in files]
    return [file for file in kept if file.lanes]


def _activity(lanes: Sequence[Lane], values: Array) -> Floats:
    """Changes of state, or distance from the median. One outlier, such as a repeat's, counts for little."""
    total = np.where(np.isnan(values).all(axis=0), -1.0, 0.0)
    for lane, row in zip(lanes, values, strict=True):
        if len(known := row[~np.isnan(row)]):
            usual = np.roll(row, 1) if lane.states else np.median(known)
            away = np.nan_to_num(abs(row - usual))
            reach = 0.5 if lane.states else np.quantile(away, 0.99) or largest(away) or 1
            total += np.minimum(away / reach, 1) / len(lanes)
    return total


def _choose(file: Tracks, variants: Variants | None) -> Region | None:
    """Around a high-scoring variant, or else the most active stretch, in an even sample of the windows."""
    role = min((lane.role for lane in file.lanes), key=_PRECEDENCE.index)
    lanes = [lane for lane in file.lanes if lane.role == role]
    lanes = evenly([lane for lane in lanes if lane.what == "score"] or lanes, _MOST_LEADS)
    span, most = _COLUMNS * file.bin_size, _READS // len(lanes)
    found = _best_variant(file, lanes, variants, most) if variants is not None else None
    windows = evenly(file.windows, most)
    if found is None and windows:
        edges = [np.append(np.arange(each.start, each.end, span // _STEPS), each.end) for each in windows]

        def profile(lane: Lane) -> Floats:
            return np.concatenate(
                [column_values(lane, w.chrom, e) for w, e in zip(windows, edges, strict=True)]
            )

        activity = _activity(lanes, np.array(list(thread_map(profile, lanes))))
        # The middle counts most, so that the best part is not at an edge.
        weights = np.bartlett(_STEPS + 3)[1:-1]
        best = np.convolve(activity, weights)[_STEPS // 2 :][: len(activity)].argmax()
        chroms = np.repeat([each.chrom for each in windows], [len(own) - 1 for own in edges])
        found = str(chroms[best]), int(np.concatenate([own[:-1] for own in edges])[best])
    if found is None:
        return None
    chrom, length = found[0], file.genome.lengths[found[0]]
    start = max(0, min(found[1] - span // 2, length - span)) // file.bin_size * file.bin_size
    return Region(chrom, start, min(start + span, length))


def _best_variant(
    file: Tracks, lanes: Sequence[Lane], variants: Variants, most: int
) -> tuple[str, int] | None:
    bases = {chrom: variants.positions[rows] - 1 for chrom, rows in variants.by_chromosome(file.genome)}
    inside = [
        (window, own[slice(*own.searchsorted([window.start, window.end]))])
        for window in file.windows
        if (own := bases.get(window.chrom)) is not None
    ]
    inside = evenly([item for item in inside if len(item[1])], most)
    if inside:
        values = np.array(
            [np.concatenate([values_at(lane.steps(w), at) for w, at in inside]) for lane in lanes]
        )
        merit = _activity(lanes, values) if lanes[0].role != "score" else np.nan_to_num(values).sum(axis=0)
        merit[np.isnan(values).all(axis=0)] = -1
        if merit.max() >= 0:
            chroms = np.repeat([window.chrom for window, _ in inside], [len(at) for _, at in inside])
            return str(chroms[merit.argmax()]), int(np.concatenate([at for _, at in inside])[merit.argmax()])
    note(f"found no variant of {variants.source} where {file.name} has data; showing an active stretch")
    return None


def _section(
    files: Sequence[Tracks], region: Region, variants: Variants | None
) -> tuple[Section | None, list[Tracks]]:
    """The view of the files that have data here, and the other files."""
    size = min(file.bin_size for file in files)
    size *= -((region.start - region.end) // (_COLUMNS * size * 5 // 4))
    edges = np.arange(region.start // size * size, region.end + size, size)
    read = partial(column_values, chrom=region.chrom, edges=edges)
    profiles = [np.array(list(thread_map(read, file.lanes))) for file in files]
    present = [not np.isnan(values).all() for values in profiles]
    absent = [file for file, here in zip(files, present, strict=True) if not here]
    if not any(present):
        return None, absent
    stored = {
        (lane.tissue, lane.what, lane.role) for file in files for lane in file.lanes if not lane.derived
    }
    pairs = [
        (lane, row)
        for file, values, here in zip(files, profiles, present, strict=True)
        for lane, row in zip(file.lanes, values, strict=True)
        if here and not (lane.derived and (lane.tissue, lane.what, lane.role) in stored)
    ]
    pairs = _in_order(pairs)
    lanes, values = [lane for lane, _ in pairs], np.array([row for _, row in pairs])
    positions, ids = _variants_in(variants, region)
    place = f"{region.chrom}:{region.start + 1:,}-{region.end:,}"
    caption = (
        f"Each row is a track in steps of {size:,} bp, with its range on the right or in the colour scale; "
        "grey means no data."
    )
    if any(lane.role == "valley" for lane in lanes):
        caption += " Valleys are high between two peaks of a histone mark, where a factor may bind."
    chart = Chart("locus", place, caption, partial(_draw, lanes, values, edges, region, positions, ids))
    facts = {"inputs": listing([file.name for file, here in zip(files, present, strict=True) if here], 30)}
    facts |= {"no data here": listing([file.name for file in absent], 30)} if absent else {}
    head = None
    if variants is not None:
        facts["variants"] = f"{len(positions):,} of the {len(variants):,} in {variants.source}"
        head = _variant_head(lanes, region, positions, ids)
    return Section("Locus", place, [chart], head, facts), absent


def _in_order(pairs: list[tuple[Lane, Array]]) -> list[tuple[Lane, Array]]:
    """By tissue: each mark with its valleys, and then the scores. A track given twice is shown once."""
    first: dict[tuple[str, ...], int] = {}
    distinct = {(lane.tissue, lane.what, lane.role, row.tobytes()): (lane, row) for lane, row in pairs}
    for lane, _ in pairs:
        first.setdefault((lane.tissue,), len(first))
        first.setdefault((lane.tissue, lane.what), len(first))

    def place(pair: tuple[Lane, Array]) -> tuple[int, ...]:
        lane = pair[0]
        return first[lane.tissue,], lane.role == "score", first[lane.tissue, lane.what], lane.role == "valley"

    return sorted(distinct.values(), key=place)


def _variants_in(variants: Variants | None, region: Region) -> tuple[Ints, Array]:
    """Positions and IDs, in order. A list may have a variant once for each of several traits."""
    if variants is None:
        return np.empty(0, np.int64), np.empty(0, object)
    chromosome = Genome({region.chrom: region.end})
    here = np.array([chromosome.find(name) is not None for name in variants.chromosomes])[variants.codes]
    rows = np.flatnonzero(here & (variants.positions > region.start) & (variants.positions <= region.end))
    rows = rows[np.argsort(variants.positions[rows], kind="stable")]
    positions, ids = variants.positions[rows], variants.ids[rows]
    new = np.append(len(rows) > 0, (positions[1:] != positions[:-1]) | (ids[1:] != ids[:-1]))[: len(rows)]
    return positions[new], ids[new]


def _variant_head(lanes: Sequence[Lane], region: Region, positions: Ints, ids: Array) -> Head:
    """The variants with the highest scores."""
    scores = [lane for lane in lanes if lane.role == "score"][:12]
    values = np.array([values_at(lane.steps(region), positions - 1) for lane in scores]).reshape(
        len(scores), len(ids)
    )
    rows = best_first(np.fmax.reduce(values, axis=0, initial=0), HEAD_ROWS)
    header = ["chrom", "pos", "id", *(f"{lane.tissue} {lane.what}".strip() for lane in scores)]
    cells = [
        [region.chrom, str(positions[row]), name, *words(values[:, row].astype(float).round(3))]
        for row, name in zip(rows, words(ids[rows]), strict=True)
    ]
    return Head("variants here", header, cells, (len(positions), len(header)))


def _draw(
    lanes: Sequence[Lane],
    values: Array,
    edges: Ints,
    region: Region,
    positions: Ints,
    ids: Array,
    figure: Figure,
) -> None:
    drawn = draw_lanes(figure, lanes, values, edges)
    if len(positions):
        for axes in drawn if len(positions) <= _MOST_NAMED else ():
            line = {"color": INK, "linewidth": 0.4, "linestyle": (0, (2, 2))}
            axes.vlines(positions - 0.5, 0, 1, transform=axes.get_xaxis_transform(), **line)  # type: ignore[arg-type]
        drawn.append(_draw_variants(figure, region, positions, ids, below(drawn) - 0.1))
    for axes in drawn:
        axes.set_xlim(region.start, region.end)
    position_axis(drawn[-1], region.chrom)


def position_axis(axes: Axes, chrom: str) -> None:
    span = np.ptp(axes.get_xlim())
    unit, name = (1e6, "Mb") if span > 1e6 else (1e3, "kb") if span > 2e3 else (1, "bp")
    axes.spines["bottom"].set_visible(True)
    axes.xaxis.set_major_locator(
        MaxNLocator(int(axes.get_position().width / 0.9), steps=[1, 2, 5, 10], integer=True)
    )
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x / unit:,.10g}"))
    axes.set_xlabel(f"Position on {short(chrom)} ({name})")


def _draw_variants(figure: Figure, region: Region, positions: Ints, ids: Array, top: float) -> Axes:
    """A mark for each, under which a few are named, in up to three tiers."""
    span = region.end - region.start
    names = [short(name, 24) for name in words(ids)] if len(ids) <= _MOST_NAMED else []
    reached, placed = [-np.inf] * 3, []
    for position, name in zip(positions, names, strict=False):
        half = (0.03 * len(name) + 0.04) / WIDTH * span
        x = np.clip(position, region.start + half, region.end - half)
        tier = next((tier for tier, end in enumerate(reached) if x - half > end), None)
        if tier is not None and name not in ("NA", "."):
            reached[tier] = x + half
            placed.append((x, tier + 1, name))
    tiers = max((tier for _, tier, _ in placed), default=0)
    axes = panel(figure, WIDTH, 0.13 * (tiers + 1.4), top=top)
    marked = positions[np.unique((positions - region.start) * 2 * _COLUMNS // span, return_index=True)[1]]
    axes.plot(marked - 0.5, np.zeros(len(marked)), "^" if names else "|", color=INK, ms=4, mew=0.4)
    for x, tier, name in placed:
        axes.text(x, tier, name, size=6.5, ha="center", va="center_baseline")
    axes.set_ylim(tiers + 0.8, -0.6)
    axes.spines["left"].set_visible(False)
    Side(["Variants"]).draw(axes, "left")
    return axes
