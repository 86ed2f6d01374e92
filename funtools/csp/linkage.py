"""From lead variants to LD clusters: the units that are permuted, and split between training and test."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from funtools.arrays import Array, Floats, Ints, joined_ranges
from funtools.io.plink import Panel
from funtools.io.states import States
from funtools.ld import find_proxies, minor_allele_frequencies


@dataclass(frozen=True)
class Leads:
    """Lead variants, each paired with itself and with its proxies. Pairs are in order of lead."""

    sites: Ints
    rows: Ints
    """Each lead's row of the panel, or -1."""
    pair_leads: Ints
    pair_sites: Ints
    pair_rows: Ints

    @cached_property
    def _firsts(self) -> Ints:
        return np.searchsorted(self.pair_leads, np.arange(len(self.sites) + 1))

    def pairs_of(self, leads: Ints) -> Ints:
        return joined_ranges(self._firsts[leads], self._firsts[leads + 1] - self._firsts[leads])


@dataclass(frozen=True)
class Clusters:
    """Distinct sites that have states, in order of cluster and then of site."""

    sites: Ints
    clusters: Ints
    leads: Ints
    """For each cluster, the index of the lead that stands for it."""

    def __len__(self) -> int:
        return len(self.leads)

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.clusters, minlength=len(self))


class Linkage:
    """A panel's markers as sites of the states. Without a panel, no variant has proxies."""

    def __init__(
        self, states: States, panel: Panel | None, min_r2: float = 0.95, distance: int = 500_000
    ) -> None:
        self.states, self.panel, self._min_r2, self._distance = states, panel, min_r2, distance
        self.sites = states.sites_of(panel.markers.variants(panel.name)) if panel else np.empty(0, np.int64)

    def rows_of(self, sites: Ints, ids: Array) -> Ints:
        """The panel's rows at these sites, or -1. Of several at one site, the one with the same ID."""
        if self.panel is None:
            return np.full(len(sites), -1)
        order = np.argsort(self.sites, kind="stable")
        first, last = (np.searchsorted(self.sites[order], sites, side) for side in ("left", "right"))
        rows = np.where((first < last) & (sites >= 0), order[first.clip(max=len(order) - 1)], -1)
        for lead in np.flatnonzero((last - first > 1) & (sites >= 0)):
            here = order[first[lead] : last[lead]]
            rows[lead] = here[np.argmax(self.panel.markers.ids[here] == ids[lead].encode())]
        return rows

    def frequencies(self, rows: Ints) -> Floats:
        """Minor allele frequencies; NaN outside the panel."""
        found = np.full(len(rows), np.nan)
        if self.panel is not None:
            distinct, places = np.unique(rows[rows >= 0], return_inverse=True)
            found[rows >= 0] = minor_allele_frequencies(self.panel, distinct)[places]
        return found

    def with_proxies(self, sites: Ints, rows: Ints) -> Leads:
        alone, known = np.flatnonzero((rows < 0) & (sites >= 0)), np.flatnonzero(rows >= 0)
        leads, pair_rows = alone, rows[alone]
        if self.panel is not None and len(known):
            found = find_proxies(self.panel, rows[known], self._min_r2, self._distance)
            leads, pair_rows = np.append(alone, known[found.leads]), np.append(pair_rows, found.rows)
        pair_sites = np.append(sites[alone], self.sites[pair_rows[len(alone) :]])
        order = np.argsort(leads, kind="stable")
        return Leads(sites, rows, leads[order], pair_sites[order], pair_rows[order])

    def cluster(
        self, leads: Leads, chosen: Ints, labels: Ints | None = None, reach: int | None = None
    ) -> Clusters:
        """Join the `chosen` leads that share a proxy or a label (-1 for none).

        With `reach`, also those that share a bin or lie that near. Null leads are many, and joining them so
        would thin out the places where markers are dense.
        """
        pairs = leads.pairs_of(chosen)
        owners, sites = leads.pair_leads[pairs], leads.pair_sites[pairs]
        placed = chosen[np.argsort(leads.sites[chosen])]
        placed = placed[leads.sites[placed] >= 0]
        runs = np.cumsum(np.diff(leads.sites[placed], prepend=0) > (reach or 0))
        labelled = placed[:0] if labels is None else placed[labels[placed] >= 0]
        # Leads are linked to spots, runs and labels, which are numbered apart.
        owners = np.concatenate([owners, placed, labelled])
        tags = labelled if labels is None else labels[labelled]
        spots = sites if reach is None else self.states.bins_of(sites)
        links = np.concatenate([spots, ~(2 * runs), ~(2 * tags + 1)])
        distinct, starts = np.unique(owners, return_inverse=True)
        ends = np.unique(links, return_inverse=True)[1] + len(distinct)
        nodes = ends.max(initial=0) + 1
        graph = coo_array((np.ones(len(ends), bool), (starts, ends)), (nodes, nodes))
        parts = connected_components(graph, directed=False)[1][starts[: len(pairs)]]

        # Everything is numbered by site, so that the order of the input does not matter.
        kept = np.flatnonzero(self.states.covers(sites))
        kept = kept[np.lexsort((leads.sites[owners[kept]], sites[kept]))]
        kept = kept[np.unique(sites[kept], return_index=True)[1]]
        _, firsts, places = np.unique(parts[kept], return_index=True, return_inverse=True)
        clusters = np.argsort(np.argsort(firsts))[places]
        order = np.argsort(clusters, kind="stable")
        return Clusters(sites[kept][order], clusters[order], owners[kept][np.sort(firsts)])
