"""Expectation-maximisation: ChromHMM's batch rounds, or the same with momentum."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from funtools.arrays import Floats
from funtools.hmm.chain import Chain
from funtools.hmm.inference import expect
from funtools.hmm.model import Model
from funtools.hmm.tables import Expected

_PRUNED_BELOW = 1e-8
_LEAST_MOVE, _LEAST_CALL, _LEAST_NO_CALL = 1e-10, 1e-12, 1e-9
_MOST_MOMENTUM, _OVERSHOOT, _CAUTIOUS_PASSES = 0.95, 0.3, 4
_PATIENCE = 10
_CHROMHMM_TOLERANCE, _RELATIVE_TOLERANCE = 1e-3, 1e-7


@dataclass(frozen=True)
class Schedule:
    max_iter: int = 200
    accelerate: bool = True
    tolerance: float | None = None
    """Stop once a round gains less log-likelihood than this. A negative value never stops early."""


@dataclass(frozen=True)
class Climb:
    """All that a fit carries from one pass over the data to the next. Models are flat, to be easy to save."""

    proposed: Floats
    best: Floats
    """The last proposal that was accepted. `history` ends with its log-likelihood."""
    successor: Floats
    """The plain EM step from `best`."""
    anchor: Floats = field(default_factory=lambda: np.empty(0))
    """Where momentum is measured from, on the scale of `_roots`; empty after a restart."""
    history: Floats = field(default_factory=lambda: np.empty(0))
    streak: int = 0

    @classmethod
    def starting_at(cls, model: Model) -> "Climb":
        flat = _flat(model)
        return cls(flat, flat, flat)

    def converged(self, schedule: Schedule) -> bool:
        span = _PATIENCE if schedule.accelerate else 1
        if len(self.history) <= span:
            return False
        tolerance = schedule.tolerance
        if tolerance is None:
            tolerance = max(
                _CHROMHMM_TOLERANCE, schedule.accelerate * _RELATIVE_TOLERANCE * -self.history[-1]
            )
        return bool(tolerance >= 0 and self.history[-1] - self.history[-1 - span] < span * tolerance)

    def finished(self, schedule: Schedule) -> bool:
        return len(self.history) > schedule.max_iter or self.converged(schedule)

    def result(self, like: Model, schedule: Schedule) -> Model:
        return replace(
            _shaped(self.best, like),
            log_likelihood=float(self.history[-1]),
            iterations=len(self.history) - 1,
            converged=self.converged(schedule),
            history=tuple(self.history.tolist()),
        )

    def advanced(self, like: Model, chains: Sequence[Chain], schedule: Schedule) -> "Climb":
        """After one more pass over the data."""
        model = _shaped(self.proposed, like)
        expected = expect(model, chains)
        if not np.array_equal(self.proposed, self.successor) and expected.log_likelihood < self.history[-1]:
            history = np.append(self.history, self.history[-1])
            return Climb(self.successor, self.best, self.successor, history=history, streak=self.streak // 3)

        history = np.append(self.history, expected.log_likelihood)
        successor = (_floored if schedule.accelerate else _pruned)(_maximise(expected, model))
        if not schedule.accelerate:
            return Climb(_flat(successor), self.proposed, _flat(successor), history=history)
        anchor, proposed = _roots(successor), successor
        if len(history) > _CAUTIOUS_PASSES:
            anchor += _OVERSHOOT * (anchor - _roots(model))
        if len(self.anchor):
            momentum = min(_MOST_MOMENTUM, self.streak / (self.streak + 3))
            proposed = _from_roots(anchor + momentum * (anchor - self.anchor), successor)
        return Climb(_flat(proposed), self.proposed, _flat(successor), anchor, history, self.streak + 1)


def _maximise(expected: Expected, old: Model) -> Model:
    """The M-step. A parameter that no bin bears on keeps its value."""

    def ratio(counts: Floats, totals: Floats, otherwise: Floats) -> Floats:
        return np.divide(counts, totals, out=otherwise.copy(), where=totals > 1e-20)

    return replace(
        old,
        start=_shares(expected.start),
        transitions=ratio(expected.moves, expected.moves.sum(axis=1, keepdims=True), old.transitions),
        emissions=ratio(expected.called, expected.observed, old.emissions).clip(max=1 - _LEAST_NO_CALL),
    )


def _pruned(model: Model) -> Model:
    """ChromHMM's rule: a rare transition to another state is ruled out for good."""
    kept = (model.transitions >= _PRUNED_BELOW) | np.eye(model.states, dtype=bool)
    return replace(model, transitions=_shares(model.transitions * kept))


def _floored(model: Model) -> Model:
    """Nothing is ruled out, so that a later round, or new data, can still use it."""
    return replace(
        model,
        start=_shares(model.start.clip(_LEAST_MOVE)),
        transitions=_shares(model.transitions.clip(_LEAST_MOVE)),
        emissions=model.emissions.clip(_LEAST_CALL, 1 - _LEAST_NO_CALL),
    )


def _shares(weights: Floats) -> Floats:
    return weights / weights.sum(axis=-1, keepdims=True)


def _roots(model: Model) -> Floats:
    """Square roots of probabilities: every point on this scale is a model, and 0 is no barrier."""
    return np.sqrt(np.hstack([model.transitions, model.emissions, 1 - model.emissions])).ravel()


def _from_roots(roots: Floats, like: Model) -> Model:
    weights = roots.reshape(like.states, -1) ** 2 + 1e-300
    called, not_called = np.hsplit(weights[:, like.states :], 2)
    transitions = _shares(weights[:, : like.states])
    return _floored(replace(like, transitions=transitions, emissions=called / (called + not_called)))


def _flat(model: Model) -> Floats:
    return np.concatenate([model.start, model.transitions.ravel(), model.emissions.ravel()])


def _shaped(flat: Floats, like: Model) -> Model:
    states = like.states
    start, transitions, emissions = np.split(flat, [states, states * (states + 1)])
    return Model(like.tracks, start, transitions.reshape(states, -1), emissions.reshape(states, -1))
