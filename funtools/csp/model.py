"""A fitted set of patterns: what it says of a row of states, and its file."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from funtools._native import csp as native
from funtools.arrays import Array, Columns, Floats, Floats32, Ints, pack_bits
from funtools.csp.equations import likelihood_terms
from funtools.io.files import StrPath
from funtools.io.state_parts import MAX_STATES
from funtools.io.states import States, open_states
from funtools.io.store import Store, open_store
from funtools.io.tsv import text_column

KIND = "csp"
PREDICTOR_KIND = "csp-predictor"
PATTERN_COLUMNS = ("pattern", "share")


@dataclass(frozen=True)
class Model:
    """Rows are positions x epigenomes, as bytes that index `labels`. Files count from 1, arrays from 0."""

    epigenomes: list[str]
    labels: list[str]
    state_shares: Floats
    groups: Array
    """Patterns x epigenomes, as bytes. Patterns go by falling share, and groups by falling size."""
    shares: Floats
    clusters: Ints
    """Each epigenome's index into `cluster_names`."""
    cluster_names: list[str]
    bin_size: int
    source: str = "the model"

    @cached_property
    def _patterns(self) -> native.Patterns:
        terms = likelihood_terms(self.state_shares, len(self.epigenomes), int(self.groups.max()) + 1)
        return native.Patterns(terms, self.groups)

    @cached_property
    def _cluster_masks(self) -> Array:
        return pack_bits(np.arange(len(self.cluster_names))[:, None] == self.clusters)

    def log_likelihoods(self, rows: Array) -> Floats:
        """Equation (2): rows x patterns."""
        return self._patterns.score(native.Rows(rows))

    def assign(self, rows: Array) -> Array:
        """Each row's most probable pattern."""
        return self._patterns.choose(native.Rows(rows), np.log(self.shares))[0]

    def z_scores(self, rows: Array) -> Floats32:
        """Rows x states x clusters: how far each state's count in each cluster exceeds an even spread."""
        return native.Rows(rows).z_scores(len(self.labels), self._cluster_masks)

    def open_states(
        self, paths: StrPath | Sequence[StrPath], bin_size: int | None = None, names: StrPath | None = None
    ) -> States:
        """Read STATES, and match their epigenomes and states to the model's by name."""
        return self.align(open_states(paths, bin_size, names, self.bin_size))

    def align(self, states: States) -> States:
        if (states.epigenomes, states.labels) == (self.epigenomes, self.labels):
            return states
        return states.aligned(self.epigenomes, self.labels, self.source)

    def tables(self) -> dict[str, Columns]:
        numbers = np.arange(1, len(self.shares) + 1)
        groups = dict(zip(self.epigenomes, self.groups.T + 1, strict=True))
        clusters = text_column(self.cluster_names)[self.clusters]
        if self.cluster_names == [str(number + 1) for number in range(len(self.cluster_names))]:
            clusters = self.clusters + 1
        return {
            "patterns": {"pattern": numbers, "share": self.shares, **groups},
            "clusters": {"epigenome": text_column(self.epigenomes), "cluster": clusters},
            "states": {"state": text_column(self.labels), "share": self.state_shares},
        }

    def write(self, store: Store) -> None:
        store.set_attributes(
            bin_size=self.bin_size,
            epigenomes=len(self.epigenomes),
            states=len(self.labels),
            patterns=len(self.shares),
        )
        for name, table in self.tables().items():
            store.write_table(name, table)

    @classmethod
    def read(cls, store: Store) -> "Model":
        members, states = (
            store.table("clusters", ["epigenome", "cluster"]),
            store.table("states", ["state", "share"]),
        )
        epigenomes = members["epigenome"].tolist()
        shares, *columns = store.table("patterns", ["share", *epigenomes]).values()
        groups = np.array(columns).T - 1
        store.require(len(states["state"]) <= MAX_STATES, "it has too many states")
        names, clusters = np.unique(members["cluster"], return_inverse=True)
        return cls(
            epigenomes,
            states["state"].tolist(),
            states["share"],
            np.ascontiguousarray(groups, np.uint8),
            shares,
            clusters,
            [str(name) for name in names],
            store.attribute("bin_size"),
            store.name,
        )


def load_model(path: StrPath) -> Model:
    """Read what `csp fit` wrote, or the patterns inside a predictor."""
    with open_store(path, KIND, PREDICTOR_KIND) as store:
        return Model.read(store)
