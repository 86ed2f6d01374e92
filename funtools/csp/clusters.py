"""Clusters of epigenomes: those that the patterns imply, or the user's own."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from funtools.arrays import Array, Ints
from funtools.csp.anneal import by_size
from funtools.errors import DataError
from funtools.feedback import listing
from funtools.io.dialect import usual_spellings
from funtools.io.files import StrPath
from funtools.io.table import TextTable

MAX_CLUSTERS = 100


def cluster_epigenomes(groups: Array, count: int = 10) -> Ints:
    """Cut Ward's tree into at most `count` clusters. Epigenomes that no pattern separates stay together."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import pdist

    tree = linkage(pdist(groups.T, "hamming"), "ward")
    # Cut by the order of merges, as equal heights would leave too few clusters.
    merges = max(len(tree) + 1 - count, np.count_nonzero(tree[:, 2] == 0))
    tree[:, 2] = np.arange(1, len(tree) + 1)
    return by_size(fcluster(tree, merges, "distance").astype(np.int64))


def read_clusters(path: StrPath, epigenomes: Sequence[str]) -> dict[str, str]:
    """Each epigenome's cluster, from the columns `epigenome` and `cluster`, or else the first two."""
    with TextTable(path, epigenomes, fewest=2) as table:
        columns = 0, 1
        if table.first_row[0] not in epigenomes and table.first_row[1:]:
            first = int(table.read_header()[0] == "" and len(table.header) > 2)
            named = table.find("epigenome"), table.find("cluster")
            columns = first if named[0] is None else named[0], first + 1 if named[1] is None else named[1]
        rows = table.read(width=max(columns) + 1)
    clusters: dict[str, str] = {}
    names, spellings = map(rows.strings, columns)
    usual = usual_spellings(Counter(spellings))
    for row, (name, cluster) in enumerate(zip(names, map(usual.get, spellings), strict=True)):
        if not cluster or clusters.setdefault(name, cluster) != cluster:
            rows.fail(row, columns[1], f"is empty, or is a second cluster for {name}")
    if absent := [name for name in epigenomes if name not in clusters]:
        raise DataError(f"{table.name} gives no cluster for {listing(absent, 3)}; list every epigenome")
    if len({clusters[name] for name in epigenomes}) > MAX_CLUSTERS:
        raise DataError(f"{table.name} has over {MAX_CLUSTERS} clusters, the limit; merge some")
    return clusters
