"""The generalised Jaccard index between tissues: the sum of minima over the sum of maxima."""

from collections.abc import Iterable

import numpy as np

from funtools._native.minima import pair_minima, shared_bases
from funtools.arrays import Array, Columns, Floats, Floats32, Ints
from funtools.enrich.results import quotient
from funtools.enrich.tracks import FUNCTIONAL, map_variants
from funtools.errors import DataError
from funtools.feedback import listing, note, progress
from funtools.genome import Region
from funtools.io.score_sources import Regions
from funtools.io.scores import Scores, Track
from funtools.io.tsv import text_column, unique_names
from funtools.io.variants import Variants
from funtools.parallel import thread_map


def jaccard(scores: Scores, variants: Variants | None = None, within: Scores | None = None) -> Floats:
    """Tracks x tracks, over all bases or at `variants`, and only where a track of `within` is functional.

    A file that was scored at variants is compared at those. A place without a score counts as 0.
    """
    count = len(scores.names)

    def minima(values: Floats32, weights: Array) -> Floats:
        sums = pair_minima(np.ascontiguousarray(values), weights.astype(np.float32))
        if sums is None:
            name = scores.names[int(((values < 0) | np.isinf(values)).any(axis=1).argmax())]
            raise DataError(f"{name} has negative or infinite scores; the Jaccard index needs them 0 or more")
        return sums

    joined = scores
    if within is not None:
        masks = [Track(f"{name} (--within)", name) for name in within.names]
        joined = Scores([*scores.sources, *within.sources], [*scores.tracks, *masks])
    if variants is not None:
        joined.check_variants(variants)
    variants = variants or scores.variants

    def in_window(window: Region) -> Floats:
        steps = joined.steps(window)
        counted = True if within is None else (steps.values[count:] > FUNCTIONAL).any(axis=0)
        return minima(steps.values[:count], steps.widths * counted)

    beds = [source for source in scores.sources if isinstance(source, Regions)]
    parts: Iterable[Array]
    if variants is None and within is None and len(beds) == count:
        parts = thread_map(lambda chrom: shared_bases([bed.edges(chrom) for bed in beds]), scores.genome)
    elif variants is None:
        windows = joined.windows()
        parts = progress(thread_map(in_window, windows), "genome", len(windows))
    else:
        counted: Array = np.ones(len(variants), bool)
        if within is not None:
            counted = np.asarray((within.at(variants) > FUNCTIONAL).any(axis=0))
        parts = map_variants(scores, variants, lambda rows, values: minima(values, counted[rows]))
    shared = sum(parts, np.zeros((count, count)))
    totals = shared.diagonal()
    if not totals.any():
        raise DataError("no tissue scores above 0 at the places compared; check that the inputs overlap")
    if empty := [name for name, total in zip(scores.names, totals, strict=True) if not total]:
        note(f"{listing(empty)}: no score above 0, so NA against any such tissue")
    return quotient(shared, totals[:, None] + totals - shared)


def matrix_table(names: list[str], index: Floats, order: Ints | None = None) -> Columns:
    """The square matrix, with its rows and columns in `order`."""
    if order is not None:
        names, index = [names[row] for row in order], index[np.ix_(order, order)]
    return dict(zip(unique_names(["tissue", *names]), [text_column(names), *index], strict=True))


def _distances(index: Floats) -> Floats:
    return (1 - np.nan_to_num(index, nan=1.0)).clip(min=0)


def cluster_order(index: Floats) -> Ints:
    """The leaves of the average-linkage tree on 1 - index, turned so that neighbours are most alike."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    if len(index) < 3:
        return np.arange(len(index))
    pairs = _distances(index)[np.triu_indices(len(index), 1)]
    return leaves_list(linkage(pairs, "average", optimal_ordering=True)).astype(np.int64)


def scaling_coordinates(index: Floats, dimensions: int = 2) -> Floats:
    """Classical multidimensional scaling of 1 - index: dimensions x tissues."""
    centring = np.eye(len(index)) - 1 / len(index)
    values, vectors = np.linalg.eigh(-0.5 * centring @ _distances(index) ** 2 @ centring)
    axes = (vectors * np.sqrt(np.where(values > 1e-12, values, 0))).T[::-1][:dimensions]
    # An eigenvector's sign is arbitrary.
    axes *= np.sign(np.take_along_axis(axes, abs(axes).argmax(axis=1)[:, None], axis=1))
    return np.pad(axes, [(0, dimensions - len(axes)), (0, 0)]) + 0.0


def layout_table(names: list[str], index: Floats) -> Columns:
    """`tissue order mds1 mds2`, in clustering order."""
    order = cluster_order(index)
    first, second = scaling_coordinates(index)[:, order]
    places = np.arange(1, len(order) + 1)
    return {"tissue": text_column(names)[order], "order": places, "mds1": first, "mds2": second}
