"""Posterior decoding, and the `.h5` files of segmentations and posteriors."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import product

import numpy as np

from funtools.arrays import Array, Floats32
from funtools.bins import Window
from funtools.hmm.chain import Chain
from funtools.hmm.cohort import whole_windows
from funtools.hmm.inference import Piece, Sweep
from funtools.hmm.layout import Layout
from funtools.hmm.model import Model
from funtools.hmm.training import nearest_neighbour_paths
from funtools.io.binned import BinnedTracks
from funtools.io.chromhmm_matrix import in_windows
from funtools.io.files import StrPath
from funtools.io.store import Store, create_store
from funtools.parallel import thread_map

POSTERIOR_DECIMALS = 4


@dataclass(frozen=True)
class Decoding:
    """One chain under one model."""

    log_likelihood: float
    pieces: list[Piece]

    @classmethod
    def of(cls, model: Model, chain: Chain) -> "Decoding":
        sweep = Sweep(model, [chain])
        return cls(sweep.log_likelihood, sweep.pieces)

    def states(self) -> Array:
        """Each bin's most probable state, from 1; the lowest on ties."""
        dtype = np.min_scalar_type(self.pieces[0].tables.states)
        best = thread_map(lambda piece: piece.posteriors().argmax(axis=1).astype(dtype), self.pieces)
        return np.concatenate(list(best)) + 1

    def posteriors(self) -> Iterator[Floats32]:
        """Consecutive blocks of states x bins."""
        return thread_map(lambda piece: piece.posteriors()[:, : piece.tables.states].T.copy(), self.pieces)


def segment(layout: Layout, model: Model, output: StrPath, posteriors: StrPath | None = None) -> float:
    """Write the segmentation, and perhaps the posteriors, as `.h5`. Returns the log-likelihood."""
    grid, inputs, samples = layout.cohort.grid, layout.cohort.inputs, list(layout.samples)
    names = [f"E{state}" for state in range(1, model.states + 1)]
    total, occupancy = 0.0, np.zeros(model.states + 1, np.int64)
    with ExitStack() as stack:
        store = stack.enter_context(create_store(output, "segmentation", inputs))
        tracks = BinnedTracks.create(store, grid, len(samples), np.min_scalar_type(model.states), 0)
        if posteriors:
            extra = stack.enter_context(create_store(posteriors, "posteriors", inputs))
            posterior_tracks = _start_posteriors(extra, layout, names)
        for chain in layout.chains("decoding"):
            decoding, row = Decoding.of(model, chain), samples.index(chain.sample)
            windows, states = whole_windows(grid, [chain.chrom]), decoding.states()
            _write(tracks, row, windows, in_windows([states[None]]))
            total += decoding.log_likelihood
            occupancy += np.bincount(states, minlength=len(occupancy))
            if posteriors:
                rounded = (part.round(POSTERIOR_DECIMALS) for part in decoding.posteriors())
                _write(posterior_tracks, row * model.states, windows, in_windows(rounded))
        store.set_attributes(states=model.states, log_likelihood=total)
        store.write_table("tracks", {"name": samples})
        numbers, colors = np.arange(1, model.states + 1), state_colors(model.states)
        shares = occupancy[1:] / max(1, occupancy.sum())
        store.write_table("states", {"state": numbers, "name": names, "color": colors, "share": shares})
    return total


def _start_posteriors(store: Store, layout: Layout, names: list[str]) -> BinnedTracks:
    pairs = list(product(layout.samples, names))
    store.set_attributes(states=len(names))
    store.write_table(
        "tracks",
        {
            "name": [f"{sample}:{name}" for sample, name in pairs],
            "sample": [sample for sample, _ in pairs],
            "state": np.arange(len(pairs)) % len(names) + 1,
        },
    )
    return BinnedTracks.create(store, layout.cohort.grid, len(pairs))


def _write(tracks: BinnedTracks, first: int, windows: list[Window], blocks: Iterable[Array]) -> None:
    for window, block in zip(windows, blocks, strict=True):
        for track, packed in enumerate(thread_map(tracks.pack, block), first):
            tracks.write(track, window, packed)


def state_colors(states: int) -> list[str]:
    """Web colours that lie far apart, with like colours for neighbouring states. They repeat after 214."""
    palette = np.array(list(product(range(0, 256, 51), repeat=3)))[1:-1]
    distances = abs(palette[:, None] - palette).sum(axis=2).astype(float)
    chosen = [palette.tolist().index([0, 0, 255])]
    while len(chosen) < min(states, len(palette)):
        chosen.append(int(distances[chosen].min(axis=0).argmax()))
    order = nearest_neighbour_paths(distances[np.ix_(chosen, chosen)])[0][0]
    return [",".join(map(str, palette[chosen[i]])) for i in np.resize(order, states)]
