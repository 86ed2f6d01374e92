"""One chromosome's calls in the form that the kernels read: a bit per track, and empty runs folded up."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from funtools._native.hmm import LEVELS
from funtools.arrays import Array, Bools, Ints, pack_bits, unpack_bits, word_count

MISSING = 2


@dataclass(frozen=True, eq=False)
class Chain:
    """A step of level 0 is one bin. A step of level j is 2^j bins in which no bit is set."""

    rows: Array
    """Steps x words of uint64: a bit per call and then, if any are missing, words with a bit for those."""
    levels: Array
    absent: Bools
    """The tracks that are missing throughout. Their bits are ignored."""
    sample: str = ""
    chrom: str = ""

    @classmethod
    def from_calls(cls, calls: Array, sample: str = "", chrom: str = "") -> "Chain":
        """From bins x tracks of 0, 1 and 2 (missing)."""
        return cls.from_bits(
            pack_bits(calls == 1), pack_bits(calls == MISSING), calls.shape[1], sample, chrom
        )

    @classmethod
    def from_bits(cls, called: Array, missing: Array, tracks: int, sample: str, chrom: str) -> "Chain":
        """From two arrays of bins x words."""
        always = np.array([np.bitwise_and.reduce(word) for word in missing.T])
        ever = np.array([np.bitwise_or.reduce(word) for word in missing.T])
        rows = np.hstack([called, missing & ~always]) if (ever != always).any() else called
        return cls(*_fold_runs(rows), unpack_bits(always)[:tracks], sample, chrom)

    @property
    def call_words(self) -> int:
        return word_count(len(self.absent))

    @property
    def edges(self) -> Ints:
        """The bin at which each step starts, and then the number of bins."""
        return np.append(0, np.cumsum(1 << self.levels.astype(np.int64)))

    @cached_property
    def bins(self) -> int:
        return int(self.edges[-1])

    def unfolded(self, start: int, stop: int) -> Array:
        """The rows of these steps, one per bin."""
        return np.repeat(self.rows[start:stop], 1 << self.levels[start:stop].astype(np.int64), axis=0)

    def part(self, start: int, stop: int) -> "Chain":
        """These steps as a chain of their own."""
        # A chain opens with a single bin, and 2^j = 1 + (1 + 2 + ... + 2^(j-1)).
        level = self.levels[start]
        levels = np.concatenate([[0], np.arange(level), self.levels[start + 1 : stop]]).astype(np.uint8)
        rows = np.concatenate([np.zeros((level, self.rows.shape[1]), np.uint64), self.rows[start:stop]])
        return replace(self, rows=rows, levels=levels)


def any_bit(rows: Array) -> Bools:
    """Which rows have a bit set. A column at a time, which is several times quicker than `any`."""
    found = np.zeros(len(rows), np.uint64)
    for word in rows.T:
        found |= word
    return found != 0


def _fold_runs(rows: Array) -> tuple[Array, Array]:
    """Write each empty run as powers of two: the bits of its length, and the longest step repeated."""
    kept = any_bit(rows)
    kept[0] = True
    singles = np.flatnonzero(kept)
    gaps = np.diff(singles, append=len(rows)) - 1
    longest = LEVELS - 1
    low, repeats = gaps & ((1 << longest) - 1), gaps >> longest
    sizes = 1 + np.bitwise_count(low) + repeats
    starts = np.cumsum(sizes) - sizes
    levels = np.full(sizes.sum(), longest, np.uint8)
    levels[starts] = 0
    for level in range(longest):
        runs = np.flatnonzero(low >> level & 1)
        levels[starts[runs] + 1 + np.bitwise_count(low[runs] & ((1 << level) - 1))] = level
    folded = np.zeros((len(levels), rows.shape[1]), np.uint64)
    folded[starts] = rows[singles]
    return folded, levels
