"""The DNA under a segmentation, laid end to end in a temporary file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import IO

import numpy as np

from funtools.arrays import Array, Floats, Ints
from funtools.errors import DataError
from funtools.feedback import listing, note
from funtools.genome import Genome, merge_genomes
from funtools.io.fasta import UNKNOWN, read_fasta
from funtools.io.files import StrPath, display_name
from funtools.io.scratch import scratch_file
from funtools.io.segments import Segmentation

# A segmentation's last segment may end a bin past its chromosome.
_OVERHANG = 1000


@dataclass(frozen=True)
class SegmentedSequence:
    """Segment i runs from `edges[i]` to the next. An unknown base stands for each gap between segments."""

    file: IO[bytes]
    edges: Ints
    states: Array
    background: Floats
    """The shares of A, C, G and T on both strands."""

    def __len__(self) -> int:
        return int(self.edges[-1])

    def read(self, start: int, end: int) -> tuple[Array, Array]:
        """Bases, and the state of each."""
        first, last = self.edges.searchsorted(start, "right") - 1, self.edges.searchsorted(end)
        widths = np.diff(self.edges[first : last + 1].clip(start, end))
        bases = np.frombuffer(os.pread(self.file.fileno(), end - start, start), np.uint8)
        return bases, np.repeat(self.states[first:last], widths)


def _covered(bases: Array, offset: int, edges: Ints) -> Array:
    """The bases inside runs (start, end, ...), with an unknown one after each run."""
    first, last = edges.searchsorted([offset, offset + len(bases)])
    inner = edges[first:last] - offset
    inside = np.arange(first, last + 1) % 2 == 1
    if not len(inner):
        return bases if inside[0] else bases[:0]
    kept, ends, bases = (
        np.repeat(inside, np.diff(inner, prepend=0, append=len(bases))),
        inner[inside[:-1]],
        bases.copy(),
    )
    kept[ends], bases[ends] = True, UNKNOWN
    return bases[kept]


@contextmanager
def segmented_sequence(segmentation: Segmentation, fasta: StrPath) -> Iterator[SegmentedSequence]:
    """Read the FASTA once. Chromosomes that it lacks are left out."""
    source, lengths, widths, states = display_name(fasta), {}, [], []
    known = strong = 0
    with scratch_file() as file:
        for name, pieces in groupby(read_fasta(fasta), lambda piece: piece[0]):
            chrom, rows = segmentation.genome.find(name) or name, segmentation.rows_on(name)
            starts, ends = segmentation.starts[rows], segmentation.ends[rows]
            before_gap = np.append(starts[1:] > ends[:-1], True)[: len(ends)]
            edges = np.column_stack([starts[np.roll(before_gap, 1)], ends[before_gap]]).ravel()
            for _, offset, bases in pieces:
                if not offset and chrom in lengths:
                    raise DataError(f"{source} has {name} twice; remove one")
                lengths[chrom] = offset + len(bases)
                bases = _covered(bases, offset, edges)
                known += int(np.count_nonzero(bases != UNKNOWN))
                strong += int(np.count_nonzero(bases - np.uint8(1) < 2))
                file.write(bases.data)
            if len(ends):
                beyond = int(ends[-1]) - lengths[chrom]
                if beyond > _OVERHANG:
                    raise DataError(
                        f"{segmentation.source} reaches {chrom}:{ends[-1]:,}, but it has {lengths[chrom]:,} "
                        f"bases in {source}; use files of one build"
                    )
                padding = np.full(max(0, beyond + 1), UNKNOWN, np.uint8)
                file.write(_covered(padding, lengths[chrom], edges).data)
                widths.append(ends - starts + before_gap)
                states.append(segmentation.states[rows].astype(np.int16))
        if not known:
            raise DataError(
                f"{source} ({listing([*lengths], 3)}) has no known base in {segmentation.source} "
                f"({listing(segmentation.chromosomes, 3)}); check both files"
            )
        if segmentation.genome.exact:
            merge_genomes([segmentation.genome, Genome(lengths, source)])
        if absent := [chrom for chrom, _ in segmentation.by_chromosome() if chrom not in lengths]:
            note(f"left out {listing(absent)}, which {source} does not have")
        gc = (strong + 1) / (known + 2)
        edges = np.append(0, np.cumsum(np.concatenate(widths)))
        yield SegmentedSequence(file, edges, np.concatenate(states), np.array([1 - gc, gc, gc, 1 - gc]) / 2)
