"""Forward-backward over whole chains, computed in pieces on threads.

A piece guesses the messages that enter it from a margin of its neighbours' steps. Each guess is then checked
against what the neighbour found, and the piece is done again if the difference could show.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from weakref import WeakKeyDictionary

import numpy as np

from funtools.arrays import Array, Bools, Floats, Floats32
from funtools.hmm.chain import Chain
from funtools.hmm.model import Model
from funtools.hmm.tables import Expected, Sums, Tables
from funtools.parallel import thread_map

FORWARD, BACKWARD = 0, 1
MARGIN_STEPS = 96
PIECE_CELLS = 1 << 19
LEAST_PIECE_STEPS = 4096
_SEAM_TOLERANCE = 1e-5
_BINS_PER_STEP = 16


@dataclass(frozen=True)
class Piece:
    """Steps `start` to `stop` of a chain. Messages are 2 x states: logs, forward and then backward."""

    chain: Chain
    tables: Tables
    start: int
    stop: int
    entering: Floats
    leaving: Floats
    log_likelihood: float = 0
    exact: bool = False

    def solved(self, sums: Sums | None = None) -> "Piece":
        """With the results that follow from `entering`. `sums` must be new."""
        pairs, moves, calls = (sums.pairs, sums.moves, sums.calls) if sums else (None, None, None)
        trusted, first = False, self.start == 0
        if not self.exact:
            trusted, log_likelihood, leaving = self._fast(self.start, self.stop, self.entering, pairs, calls)
        if not trusted:
            if calls is not None:
                calls[:] = 0
            rows = self.chain.unfolded(self.start, self.stop)
            log_likelihood, leaving = self.tables.kernel.exact(rows, first, self.entering, moves, calls)
        if sums and first:
            sums.start = _posterior(self.entering[FORWARD] + leaving[BACKWARD])
        return replace(self, leaving=leaving, log_likelihood=log_likelihood, exact=not trusted)

    def guessed(self) -> "Piece":
        """With `entering` taken from the margins."""
        steps, entering = len(self.chain.levels), np.zeros((2, self.tables.states))
        before, after = max(self.start - MARGIN_STEPS, 0), min(self.stop + MARGIN_STEPS, steps)
        if before == 0:
            entering[FORWARD] = self.tables.log_start
        if self.start > 0:
            entering[FORWARD] = self._fast(before, self.start, entering)[2][FORWARD]
        if self.stop < steps:
            entering[BACKWARD] = self._fast(self.stop, after, entering)[2][BACKWARD]
        return replace(self, entering=entering)

    def posteriors(self) -> Floats32:
        """Bins x states, padded with zeros. It lies in this thread's scratch, until the next piece."""
        rows, kernel = self.chain.unfolded(self.start, self.stop), self.tables.kernel
        size, first = len(rows) * self.tables.width, self.start == 0
        scratch = self.tables.scratch(len(rows), size)
        found, levels = scratch[:size].reshape(len(rows), -1), np.zeros(len(rows), np.uint8)
        if (
            self.exact
            or not kernel.fast(rows, levels, first, self.entering, scratch[size:], posteriors=found)[0]
        ):
            kernel.exact(rows, first, self.entering, posteriors=found)
        found[:, self.tables.states :] = 0
        return found

    def _fast(
        self, start: int, stop: int, entering: Floats, *sums: Array | None
    ) -> tuple[bool, float, Floats]:
        rows, levels = self.chain.rows[start:stop], self.chain.levels[start:stop]
        return self.tables.kernel.fast(
            rows, levels, start == 0, entering, self.tables.scratch(len(rows)), *sums
        )


class Sweep:
    """One pass of a model over some chains."""

    def __init__(self, model: Model, chains: Sequence[Chain], *, count: bool = False) -> None:
        self._count = count
        self._totals: dict[Tables, Sums] = {}
        self.pieces: list[Piece] = []
        for piece, sums in thread_map(lambda piece: self._solve(piece.guessed()), _cut(model, chains)):
            self.pieces.append(piece)
            self._add(piece, sums)
        self._seams = np.flatnonzero([piece.start for piece in self.pieces])
        """The pieces that follow another."""
        while self._mend(FORWARD) | self._mend(BACKWARD):
            pass

    @property
    def log_likelihood(self) -> float:
        total = sum(piece.log_likelihood for piece in self.pieces)
        if len(self._seams):
            # Each piece's value is conditional on its guess; this puts the true message in its place.
            found, guessed = self._seam_messages(self._seams)
            true, used = (side[:, FORWARD] + found[:, BACKWARD] for side in (found, guessed))
            total += (np.logaddexp.reduce(true, axis=1) - np.logaddexp.reduce(used, axis=1)).sum()
        return float(total)

    def expected(self) -> Expected:
        parts = [tables.counts(sums) for tables, sums in self._totals.items()]
        return Expected(self.log_likelihood, *(np.sum(arrays, axis=0) for arrays in zip(*parts, strict=True)))

    def _solve(self, piece: Piece) -> tuple[Piece, Sums | None]:
        sums = piece.tables.new_sums() if self._count else None
        return piece.solved(sums), sums

    def _add(self, piece: Piece, sums: Sums | None, sign: int = 1) -> None:
        if sums:
            if piece.tables not in self._totals:
                self._totals[piece.tables] = piece.tables.new_sums(np.float64)
            self._totals[piece.tables].add(sums, sign)

    def _seam_messages(self, seams: Array) -> tuple[Floats, Floats]:
        """Seams x 2 x states: the messages that pieces found there, and those that their neighbours used."""
        sides = [(self.pieces[seam - 1], self.pieces[seam]) for seam in seams]
        found = [(left.leaving[FORWARD], right.leaving[BACKWARD]) for left, right in sides]
        guessed = [(right.entering[FORWARD], left.entering[BACKWARD]) for left, right in sides]
        return np.array(found), np.array(guessed)

    def _misguessed(self, seams: Array, direction: int) -> Bools:
        found, guessed = self._seam_messages(seams)
        true, used = (_posterior(side[:, direction] + found[:, 1 - direction]) for side in (found, guessed))
        return abs(true - used).sum(axis=1) > _SEAM_TOLERANCE

    def _mend(self, direction: int) -> bool:
        """Carry the true messages across each seam that needs it, in their own direction."""
        if not len(self._seams):
            return False
        seams, onward = set(self._seams.tolist()), 1 if direction == FORWARD else -1
        faulty = self._seams[self._misguessed(self._seams, direction)].tolist()
        for seam in faulty[::onward]:
            while seam in seams and self._misguessed(np.array([seam]), direction)[0]:
                index = seam - direction
                entering = self.pieces[index].entering.copy()
                entering[direction] = self.pieces[index - onward].leaving[direction]
                self._redo(index, entering)
                seam += onward
        return bool(faulty)

    def _redo(self, index: int, entering: Floats) -> None:
        # Keeping every piece's sums would take gigabytes, so the old ones are computed again and taken back.
        old = self.pieces[index]
        results = list(thread_map(self._solve, [replace(old, entering=entering), old][: 1 + self._count]))
        self.pieces[index] = results[0][0]
        for (piece, sums), sign in zip(results, (1, -1), strict=False):
            self._add(piece, sums, sign)


def expect(model: Model, chains: Sequence[Chain]) -> Expected:
    """The E-step."""
    return Sweep(model, chains, count=True).expected()


def log_likelihood(model: Model, chains: Sequence[Chain]) -> float:
    return Sweep(model, chains).log_likelihood


def _posterior(logs: Floats) -> Floats:
    return np.exp(logs - np.logaddexp.reduce(logs, axis=-1, keepdims=True))


def _cut(model: Model, chains: Sequence[Chain]) -> Iterator[Piece]:
    shared: dict[tuple[bytes, int], Tables] = {}
    unknown = np.zeros((2, model.states))
    steps = max(LEAST_PIECE_STEPS, PIECE_CELLS // (model.states + 16))
    for chain in chains:
        if len(chain.absent) != len(model.tracks):
            raise ValueError(f"a chain has {len(chain.absent)} tracks, and the model {len(model.tracks)}")
        key = chain.absent.tobytes(), chain.rows.shape[1]
        if key not in shared:
            shared[key] = Tables(model, chain)
        cuts = _cuts.setdefault(chain, {})
        if steps not in cuts:
            cuts[steps] = _even_cuts(chain, steps)
        for start, stop in pairwise(cuts[steps]):
            yield Piece(chain, shared[key], start, stop, unknown, unknown)


_cuts: WeakKeyDictionary[Chain, dict[int, list[int]]] = WeakKeyDictionary()


def _even_cuts(chain: Chain, steps: int) -> list[int]:
    """Bounds of pieces of about equal work. Bins count a little too, so that any piece can be unfolded."""
    work = np.arange(len(chain.levels) + 1) + chain.edges // _BINS_PER_STEP
    count = -(-int(work[-1]) // steps)
    count += count % 2 * (count > 1)
    return np.unique(work.searchsorted(np.arange(count + 1) * work[-1] // count)).tolist()
