"""Fitting patterns to STATES."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from funtools._native import csp as native
from funtools.arrays import Columns, Ints
from funtools.csp.anneal import find_patterns
from funtools.csp.clusters import cluster_epigenomes
from funtools.csp.model import KIND, PATTERN_COLUMNS, Model
from funtools.errors import DataError
from funtools.feedback import note
from funtools.io.files import StrPath
from funtools.io.state_parts import Block
from funtools.io.states import States
from funtools.io.store import create_store

FEWEST_POSITIONS = 100_000


@dataclass(frozen=True)
class Fit:
    model: Model
    positions: int
    log_likelihood: float
    """The sum over the fitted positions of log P(states | pattern) + log of the pattern's share."""
    rounds: Columns

    def save(self, path: StrPath, inputs: Sequence[StrPath] = ()) -> None:
        with create_store(path, KIND, inputs) as store:
            self.model.write(store)
            store.write_table("rounds", self.rounds)
            store.set_attributes(
                positions=self.positions,
                log_likelihood=self.log_likelihood,
                log_likelihood_per_position=self.log_likelihood / self.positions,
            )


def fit_patterns(
    states: States,
    patterns: int = 50,
    groups: int = 5,
    sample: float = 0.05,
    clusters: int | Mapping[str, str] = 10,
    seed: int = 0,
    checkpoint: StrPath | None = None,
) -> Fit:
    """Fit to a `sample` of the positions. `clusters` is how many to find, or each epigenome's own.

    The file `checkpoint` is kept up to date and resumed from; the caller removes it.
    """
    for name in {*PATTERN_COLUMNS} & {*states.epigenomes}:
        raise DataError(f"{states.source} has an epigenome called {name}, as a model's column is; rename it")
    wanted = max(round(sample * states.position_count), FEWEST_POSITIONS)
    rows = states.rows_at(states.draw_sites(wanted, np.random.default_rng([seed, 1])))
    note(
        f"fitting {len(rows):,} of {states.position_count:,} positions of {states.bin_size:,} bp, "
        f"in {len(states.epigenomes):,} epigenomes with {len(states.labels)} states"
    )
    # A state seen only where some epigenome has none counts once, so that the model still knows it.
    counts = count_states(states).clip(min=1)
    found = find_patterns(rows, counts / counts.sum(), patterns, groups, seed, checkpoint)
    if isinstance(clusters, int):
        members = cluster_epigenomes(found.groups, clusters)
        names = np.arange(1, members.max() + 2)
    else:
        names, members = np.unique([clusters[name] for name in states.epigenomes], return_inverse=True)
    shares = found.occupancy / len(rows)
    model = Model(
        states.epigenomes,
        states.labels,
        counts / counts.sum(),
        found.groups,
        shares,
        members,
        [str(name) for name in names],
        states.bin_size,
    )
    return Fit(model, len(rows), found.log_likelihood + float(found.occupancy @ np.log(shares)), found.rounds)


def count_states(states: States) -> Ints:
    """How often each state occurs, over all positions and epigenomes."""

    def count(block: Block) -> Ints:
        return native.Rows(block.rows).count_states(states.positions_in(block.starts, block.ends))

    counts = [found for chrom in states.genome for found in states.map_blocks(count, chrom)]
    return np.sum(counts, axis=0)[: len(states.labels)]
