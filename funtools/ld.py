"""Linkage disequilibrium in a PLINK panel. A missing call takes its SNP's mean."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from funtools._native.genotypes import GROUP, Genotypes
from funtools.arrays import Floats, Floats32, Ints
from funtools.io.plink import Panel
from funtools.parallel import thread_map

_LEAD_SPAN = 1 << 13
_ROUNDING = 1e-6


def read_genotypes(panel: Panel, rows: Ints) -> Genotypes:
    return Genotypes(panel.packed(rows), len(panel.samples))


def minor_allele_frequencies(panel: Panel, rows: Ints | None = None) -> Floats:
    """Among the called genotypes of `rows` (default: all). 0 where the calls do not vary."""

    def block(part: Ints) -> Floats:
        snps = read_genotypes(panel, part).snps
        called = (len(panel.samples) - snps["missing"]).clip(min=1)
        return np.where(snps["scale"] > 0, snps["copies"] / (2 * called), 0)

    return np.concatenate([np.empty(0), *thread_map(block, panel.blocks(rows, 1 << 23))])


def squared_correlations(panel: Panel, rows: Ints) -> Floats32:
    """r^2 between every two of `rows`; 0 where either does not vary."""
    genotypes, count = read_genotypes(panel, rows), len(rows)
    groups = [np.arange(start, min(start + GROUP, count)) for start in range(0, count, GROUP)]
    return np.hstack(list(thread_map(lambda group: genotypes.r2(group, 0, count), groups))).clip(max=1)


@dataclass(frozen=True)
class Proxies:
    """Pairs of a lead and a proxy, in order of lead and then of the proxy's position."""

    leads: Ints
    """Indices into the leads that were asked for."""
    rows: Ints
    """The proxies' rows of the panel."""
    r2: Floats32


def find_proxies(panel: Panel, leads: Ints, min_r2: float = 0.95, distance: int = 500_000) -> Proxies:
    """The markers with r^2 above `min_r2` within `distance` bases of each lead, which is a row of the panel.

    A placed lead is its own proxy, even if it does not vary.
    """
    markers = panel.markers

    def pieces() -> Iterator[tuple[Ints, Ints, Ints, Ints]]:
        for _, rows in markers.by_chromosome():
            asked = np.flatnonzero(
                (markers.codes[leads] == markers.codes[rows[0]]) & (markers.positions[leads] > 0)
            )
            by_row = np.argsort(rows, kind="stable")
            places = by_row[np.searchsorted(rows[by_row], leads[asked])]
            order = np.argsort(places, kind="stable")
            positions = markers.positions[rows]
            for part in np.split(order, np.flatnonzero(np.diff(places[order] // _LEAD_SPAN)) + 1):
                if len(part):
                    yield rows, positions, asked[part], places[part]

    def search(piece: tuple[Ints, Ints, Ints, Ints]) -> Proxies:
        rows, positions, asked, places = piece
        first = np.searchsorted(positions, positions[places] - distance)
        last = np.searchsorted(positions, positions[places] + distance, "right")
        offset = first[0]
        genotypes = read_genotypes(panel, rows[offset : last[-1]])
        found = _search(genotypes, places - offset, first - offset, last - offset, min_r2)
        return Proxies(asked[found.leads], rows[found.rows + offset], found.r2)

    joined = _join(list(thread_map(search, pieces())))
    order = np.argsort(joined.leads, kind="stable")
    return Proxies(joined.leads[order], joined.rows[order], joined.r2[order])


def _search(genotypes: Genotypes, places: Ints, first: Ints, last: Ints, min_r2: float) -> Proxies:
    parts = []
    for at in range(0, len(places), GROUP):
        group = places[at : at + GROUP]
        start, stop = first[at], last[at + len(group) - 1]
        r2 = genotypes.r2(group, start, stop)
        r2[group - start, np.arange(len(group))] = 1
        # A threshold of 1 asks for perfect proxies.
        near, lanes = np.divmod(np.flatnonzero(r2 > min(min_r2, 1 - _ROUNDING)), len(group))
        inside = (near + start >= first[at + lanes]) & (near + start < last[at + lanes])
        near, lanes = near[inside], lanes[inside]
        parts.append(Proxies(at + lanes, near + start, r2[near, lanes].clip(max=1)))
    return _join(parts)


def _join(parts: list[Proxies]) -> Proxies:
    parts = [Proxies(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float32)), *parts]
    return Proxies(
        *(np.concatenate(column) for column in zip(*(vars(p).values() for p in parts), strict=True))
    )
