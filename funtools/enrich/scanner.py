"""Weight matrices, their thresholds, and the scan of both strands. `csrc/motifs.h` describes the search."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from funtools._native import motifs as native
from funtools.arrays import Array, Floats, Ints

UNITS_PER_BIT = 100
PSEUDO_FREQUENCY = 0.01
_UNKNOWN_PENALTY = 1 << 24


@dataclass(frozen=True)
class Matrix:
    """A site matches if the penalties of its bases (columns x ACGT) sum to no more than the budget."""

    penalties: Ints
    budget: int


def weight_matrix(frequencies: Floats, background: Floats, p: float) -> Matrix | None:
    """Log-odds, with the widest budget that a random site meets with a chance under `p`, if there is one."""
    odds = (frequencies / background + PSEUDO_FREQUENCY) / (1 + PSEUDO_FREQUENCY)
    scores = np.rint(UNITS_PER_BIT * np.log2(odds)).astype(np.int64)
    penalties = scores.max(axis=1, keepdims=True) - scores
    chances = np.ones(1)
    for column in sorted(penalties.tolist(), key=max):
        grown = np.zeros(len(chances) + max(column))
        for penalty, share in zip(column, background.tolist(), strict=True):
            grown[penalty : penalty + len(chances)] += share * chances
        chances = grown
    affordable = np.flatnonzero(chances[: np.cumsum(chances).searchsorted(p)])
    return Matrix(penalties, int(affordable[-1])) if len(affordable) else None


def _word_costs(columns: Array) -> Array:
    """From ... x positions x ACGT, the cost of every word; the first base counts highest."""
    costs = columns[..., 0, :]
    for position in range(1, columns.shape[-2]):
        costs = (costs[..., None] + columns[..., position, None, :]).reshape(*costs.shape[:-1], -1)
    return costs


class Scanner:
    """Finds the matches of many matrices at once. Thread-safe."""

    def __init__(self, matrices: Sequence[Matrix]) -> None:
        strands = [each for matrix in matrices for each in (matrix.penalties, matrix.penalties[::-1, ::-1])]
        records = np.zeros(len(strands), native.MATRIX)
        lengths = np.array([len(each) for each in strands])
        if lengths.max() > native.LONGEST:
            raise ValueError(f"a matrix has over {native.LONGEST} columns")
        records["length"], records["first_column"] = lengths, np.cumsum(lengths) - lengths
        records["budget"] = np.repeat([matrix.budget for matrix in matrices], 2)
        records["tag"] = np.arange(len(strands)) // 2
        self.lengths = lengths[::2]
        columns = np.concatenate(strands).astype(np.int32)
        self._penalties = np.pad(columns, [(0, 0), (0, 1)], constant_values=_UNKNOWN_PENALTY)

        # Each penalty as a share of what the filter allows; a little less, so that rounding loses no match.
        shares = (
            columns * (native.REFUSED - 0.01) / np.repeat(records["budget"] + 1, lengths)[:, None]
        ).clip(max=native.REFUSED)
        padded = np.zeros((len(strands), lengths.max() + native.KEY + 2 * native.FLANK, 4), np.float32)
        padded[:, native.FLANK :][np.arange(padded.shape[1] - native.FLANK) < lengths[:, None]] = shares
        tables = self._lay_out(records, padded)

        # Matrices that read as many pairs go together, for the branch predictor.
        order = np.argsort(records["pairs"], kind="stable")
        order = np.append(order, order[:1].repeat(-len(order) % native.LANES))
        high, low, self._tables = (table[order].clip(max=native.REFUSED).astype(np.uint8) for table in tables)
        high[len(strands) :] = native.REFUSED
        self._records, self._high, self._low = records[order], high.T.copy(), low.T.copy()

    @staticmethod
    def _lay_out(records: Array, padded: Array) -> tuple[Array, Array, Array]:
        """Put each matrix's key on its most selective columns, and pick the pairs of flanking columns."""
        key, flank, rows = native.KEY, native.FLANK, np.arange(len(records))[:, None]
        selectivity = -np.log(np.exp(padded * (-4 / native.REFUSED)).sum(axis=2) / 4)
        windows = np.lib.stride_tricks.sliding_window_view(selectivity[:, flank:], key, axis=1).sum(axis=2)
        windows[np.arange(windows.shape[1]) > (records["length"][:, None] - key).clip(min=0)] = -1
        records["key_offset"] = windows.argmax(axis=1)
        offsets = records["key_offset"][:, None]

        lefts = offsets + np.r_[0:flank:2, flank + key : 2 * flank + key : 2]
        gains = selectivity[rows, lefts] + selectivity[rows, lefts + 1]
        records["planes"] = planes = np.argsort(-gains, axis=1)[:, : native.MOST_PAIRS]
        records["pairs"] = (gains > 1e-6).sum(axis=1).clip(max=native.MOST_PAIRS)
        pairs = padded[rows[..., None], lefts[rows, planes, None] + [0, 1]]
        under_key, split = padded[rows, offsets + flank + np.arange(key)], key - native.KEY_LOW
        return _word_costs(under_key[:, :split]), _word_costs(under_key[:, split:]), _word_costs(pairs)

    def matches(self, bases: Array) -> tuple[Ints, Ints]:
        """The matrix and first base of each match on either strand, sorted. Bases are as in `io.fasta`."""
        keys = native.scan(self._records, self._penalties, self._tables, self._high, self._low, bases)
        keys.sort()
        return keys >> 32, keys & (2**32 - 1)

    def sites(self, bases: Array) -> tuple[Ints, Ints]:
        """The matrix and the middle base of each match that overlaps no earlier one of that matrix."""
        numbers, starts = self.matches(bases)
        lengths, first = self.lengths[numbers], np.ones(len(starts), bool)
        first[1:] = (starts[1:] - starts[:-1] >= lengths[1:]) | (numbers[1:] != numbers[:-1])
        return numbers[first], (starts + lengths // 2)[first]
