"""How a gene's expression goes with the states around it, by distance from its start."""

from collections.abc import Iterator

import numpy as np

from funtools.arrays import Columns, Floats, Ints, joined_ranges
from funtools.association.features import Associations
from funtools.association.patterns import state_numbers
from funtools.errors import DataError
from funtools.feedback import listing, note
from funtools.genome import chromosome_order
from funtools.io.genes import Genes, gene_key
from funtools.io.matrix import Matrix, Starts
from funtools.io.segments import Segmentation
from funtools.parallel import thread_map

_GENES_AT_ONCE = 64


def starts_of(matrix: Matrix, genes: Genes) -> Starts:
    """Each feature's start, by ID or else by symbol. Of a gene's several starts, the most upstream."""
    # Later entries win: those further upstream, and those on a chromosome rather than a scaffold.
    placed = np.array([chromosome_order(name)[0] < 2 for name in genes.chromosomes])[genes.codes]
    order = np.lexsort((-genes.tss * genes.strands, placed)).tolist()
    known = {gene_key(names[row]): row for names in (genes.names, genes.ids) for row in order if names[row]}
    rows = np.array([known.get(gene_key(name), -1) for name in matrix.features])
    if (rows < 0).all():
        raise DataError(
            f"{genes.source} ({listing(genes.names[:3].tolist())}) has no feature of {matrix.source} "
            f"({listing(matrix.features, 3)}); use the same IDs or symbols in both"
        )
    note(f"{genes.source} has {(rows >= 0).sum():,} of the {len(rows):,} features")
    positions = np.where(rows < 0, -1, genes.tss[rows])
    return Starts(genes.chromosomes, genes.codes[rows], positions, genes.strands[rows] < 0)


def correlation_by_distance(
    found: Associations, segments: Segmentation, starts: Starts, reach: int = 500_000, step: int = 100
) -> Columns:
    """`distance mark r genes`: the mean over genes of r with the state so far downstream of the start."""
    states = state_numbers(segments.labels, found.model, segments.source)[segments.states]
    reach -= reach % step
    points = 2 * reach // step + 1

    def batches() -> Iterator[tuple[slice, Ints]]:
        for code, chrom in enumerate(starts.chromosomes):
            rows = segments.rows_on(chrom)
            genes = np.flatnonzero((starts.codes == code) & (starts.positions >= 0))
            yield from (
                (rows, genes[at : at + _GENES_AT_ONCE]) for at in range(0, len(genes), _GENES_AT_ONCE)
            )

    def changes(batch: tuple[slice, Ints]) -> Floats:
        """Each segment adds its r where it begins and takes it back where it ends: 2 x marks x points."""
        rows, genes = batch
        origins = starts.positions[genes] - reach
        first = segments.ends[rows].searchsorted(origins, "right")
        counts = segments.starts[rows].searchsorted(origins + 2 * reach, "right") - first
        near = joined_ranges(rows.start + first, counts)
        genes, origins = np.repeat(genes, counts), np.repeat(origins, counts)
        edges = (-((origins - np.array([segments.starts[near], segments.ends[near]])) // step)).clip(
            0, points
        )
        begin, end = np.where(starts.minus[genes], points - edges[::-1], edges)
        r = found.r[:, genes, states[near]]
        weights = np.concatenate([np.nan_to_num(r), ~np.isnan(r)])
        steps = [np.bincount(begin, row, points + 1) - np.bincount(end, row, points + 1) for row in weights]
        return np.reshape(steps, (2, len(r), -1))

    total = sum(thread_map(changes, batches()), np.zeros((2, len(found.marks), points + 1)))
    sums, genes = total.cumsum(axis=2)[..., :points].reshape(2, -1)
    if not genes.any():
        raise DataError(f"no gene of {found.matrix.source} lies near {segments.source}; check both files")
    if not genes.all():
        note("r is NA at a distance where no gene has a segment in a tested state")
    return {
        "distance": np.tile(np.arange(-reach, reach + 1, step), len(found.marks)),
        "mark": np.repeat([each.mark.encode() for each in found.marks], points),
        "r": sums / np.where(genes > 0, genes, np.nan),
        "genes": genes.astype(np.int64),
    }
