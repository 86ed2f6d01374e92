"""Gene sets near regions, by GREAT's rules, and gene sets in a list of genes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from funtools.arrays import Array, Bools, Columns, Ints, distinct, joined_ranges, select_rows
from funtools.enrich.results import SIGNIFICANT, p_columns, quotient
from funtools.enrich.tails import binomial_log_tail, hypergeometric_log_tail
from funtools.enrich.tracks import centres_of
from funtools.errors import DataError
from funtools.feedback import listing, note
from funtools.genome import Genome, known_builds
from funtools.io.bed import Intervals
from funtools.io.genes import Genes, gene_key
from funtools.io.gmt import GeneSet
from funtools.io.tsv import text_column
from funtools.io.variants import Variants
from funtools.stats import log_fdr

FEWEST_GENES = 6
"""The genes that an `enriched` set must have among those found."""


@dataclass(frozen=True)
class DomainRule:
    """In bases from the TSS: the basal domain, and how far it extends unless it meets a neighbour's."""

    upstream: int = 5000
    downstream: int = 1000
    extension: int = 1_000_000


def guess_genome(genes: Genes, regions: Variants) -> Genome:
    """The one known build that the genes fit and fill; else each chromosome up to its last gene or region."""
    reach, fitting = genes.as_variants().reach(), []
    for genome in known_builds().values():
        pairs = [(end, genome.lengths[found]) for name, end in reach.items() if (found := genome.find(name))]
        ends, lengths = np.array(pairs).reshape(-1, 2).T
        if (ends <= lengths).all() and ends.sum() > 0.9 * lengths.sum():
            fitting.append(genome)
    if len(fitting) == 1:
        note(f"{genes.source} fits {fitting[0].build}")
        return replace(fitting[0], source=genes.source)
    note("each chromosome is taken to end at its last gene or region; --genome gives the true lengths")
    ours = Genome(reach)
    for name, end in replace(regions, positions=centres_of(regions)).reach().items():
        if chrom := ours.find(name):
            reach[chrom] = max(reach[chrom], end)
    return Genome(reach, genes.source, exact=False)


def regulatory_domains(genes: Genes, genome: Genome, rule: DomainRule) -> tuple[Intervals, Ints]:
    """The basal-plus-extension domains along `genome`, and the row of `genes` that owns each."""
    genes.as_variants().check_against(genome)
    codes = np.array(genome.numbers_of(genes.chromosomes))[genes.codes]
    rows = np.lexsort((-genes.strands, genes.tss, codes))[np.count_nonzero(codes < 0) :]
    codes, tss, forward = codes[rows], genes.tss[rows], genes.strands[rows] > 0
    basal_starts = tss - np.where(forward, rule.upstream, rule.downstream)
    basal_ends = tss + np.where(forward, rule.downstream, rule.upstream)
    starts, ends, neighbours = tss - rule.extension, tss + rule.extension, codes[1:] == codes[:-1]
    np.maximum(starts[1:], basal_ends[:-1], out=starts[1:], where=neighbours)
    np.minimum(ends[:-1], basal_starts[1:], out=ends[:-1], where=neighbours)
    lengths = np.array(list(genome.lengths.values()))[codes]
    starts, ends = (
        np.minimum(starts, basal_starts).clip(min=0),
        np.maximum(ends, basal_ends).clip(max=lengths),
    )
    return Intervals(list(genome), codes, starts, ends), rows


class _Universe:
    """Genes, numbered from 0, and known by name or ID."""

    def __init__(self, names: Iterable[str], ids: Iterable[str] = ()) -> None:
        self._numbers: dict[str, int] = {}
        self.owners = np.array(
            [self._numbers.setdefault(gene_key(name), len(self._numbers)) for name in names]
        )
        self.size = len(self._numbers)
        for id_, owner in zip(ids, self.owners.tolist(), strict=False):
            self._numbers.setdefault(gene_key(id_), owner)
        self._numbers.pop("", None)
        if not self._numbers:
            raise DataError("the genes have no names; give them a column `gene`")

    def find(self, names: Sequence[str]) -> Ints:
        """-1 for a gene that is not among them."""
        found = {name: self._numbers.get(gene_key(name), -1) for name in set(names)}
        return np.fromiter(map(found.__getitem__, names), np.int64, len(names))

    def mask(self, names: Sequence[str], what: str) -> Bools:
        found = self.find(names)
        unknown = text_column(names)[found < 0].tolist()
        if len(unknown) == len(names):
            raise DataError(
                f"no gene of the {what} ({listing(names, 3)}) is known; use the same kind of names"
            )
        if unknown:
            note(f"left out {len(unknown):,} unknown genes of the {what}: {listing(unknown, 3)}")
        return np.bincount(found[found >= 0], minlength=self.size) > 0

    def members(self, sets: Sequence[GeneSet], counted: Bools) -> tuple[list[GeneSet], Ints, Ints]:
        """The sets that have a counted gene, and their distinct (set, gene) pairs."""
        names = [gene for each in sets for gene in each.genes]
        genes = self.find(names)
        keys = np.repeat(np.arange(len(sets)), [len(each.genes) for each in sets]) << 32 | genes
        keys = np.sort(keys[(genes >= 0) & counted[genes]])
        if not len(keys):
            raise DataError(
                f"no gene of the sets ({listing(names, 3)}) is among the genes "
                f"({listing([*self._numbers], 3)}); use the same kind of names"
            )
        keys = keys[np.diff(keys, prepend=-1) != 0]
        kept, numbers = np.unique(keys >> 32, return_inverse=True)
        if len(kept) < len(sets):
            note(f"left out {len(sets) - len(kept):,} sets that have no known gene")
        return [sets[number] for number in kept], numbers, keys & (2**32 - 1)


def _hypergeometric(numbers: Ints, genes: Ints, found: Bools, counted: Bools) -> tuple[Array, Array, Columns]:
    sizes, hits = np.bincount(numbers), np.bincount(numbers, found[genes]).astype(np.int64)
    fold = quotient(hits * counted.sum(), sizes * found.sum())
    log_p = hypergeometric_log_tail(hits, counted.sum(), sizes, found.sum())
    return fold, log_p, {"genes": hits, "set_size": sizes}


def _table(sets: list[GeneSet], fold: Array, tests: Sequence[Array], columns: Columns) -> Columns:
    """Best first by the first test."""
    enriched = (log_fdr(tests[0]) < SIGNIFICANT) & (log_fdr(tests[-1]) < SIGNIFICANT)
    table = (
        {"gene_set": text_column([each.name for each in sets]), "fold": fold} | p_columns(tests[0]) | columns
    )
    table["enriched"] = (enriched & (columns["genes"] >= FEWEST_GENES)).astype(int)
    table["description"] = text_column([each.description or "NA" for each in sets])
    return select_rows(table, np.argsort(tests[0], kind="stable"))


def list_enrichment(
    listed: Sequence[str],
    sets: Sequence[GeneSet],
    genes: Genes | None = None,
    background: Sequence[str] | None = None,
) -> Columns:
    """The hypergeometric test, among `background`, else `genes`, else the genes of all sets."""
    if genes is not None:
        universe = _Universe(genes.names, genes.ids)
    else:
        universe = _Universe(background or (gene for each in sets for gene in each.genes))
    counted = universe.mask(background, "background") if background else np.ones(universe.size, bool)
    found = universe.mask(listed, "list") & counted
    if not found.any():
        raise DataError("no gene of the list is in the background; give one that includes the list")
    kept, numbers, members = universe.members(sets, counted)
    note(f"testing {found.sum():,} of {counted.sum():,} genes against {len(kept):,} sets")
    fold, log_p, counts = _hypergeometric(numbers, members, found, counted)
    return _table(kept, fold, [log_p], counts)


def _keys(chromosomes: Sequence[str], codes: Ints, positions: Ints, genome: Genome) -> Ints:
    """One number for a chromosome of `genome` and a position; negative on any other chromosome."""
    return np.array(genome.numbers_of(chromosomes))[codes] << 33 | positions


def _union_sizes(numbers: Ints, starts: Ints, ends: Ints) -> Array:
    """The length of the union of each set's intervals, which are sorted by set and start."""
    offsets = numbers * (ends.max() + 1)
    reached = np.append(0, np.maximum.accumulate(ends + offsets)[:-1]) - offsets
    return np.bincount(numbers, (ends - np.maximum(starts, reached)).clip(min=0))


def region_enrichment(
    regions: Variants,
    genes: Genes,
    sets: Sequence[GeneSet],
    genome: Genome | None = None,
    background: Intervals | None = None,
    rule: DomainRule | None = None,
) -> dict[str, Columns]:
    """`gene_sets`, with the binomial test over regions and the hypergeometric over genes; and `domains`.

    A region counts at its middle base. `background` is where regions could lie: intervals that do not
    overlap. By default it is every chromosome that has a gene.
    """
    genome = genome or guess_genome(genes, regions)
    regions.check_against(genome)
    domains, rows = regulatory_domains(genes, genome, rule or DomainRule())
    starts, ends = domains.codes << 33 | domains.starts, domains.codes << 33 | domains.ends
    if background is None:
        codes = np.unique(domains.codes)
        background = Intervals(list(genome), codes, 0 * codes, np.array([*genome.lengths.values()])[codes])
    lows, highs = (
        np.sort(_keys(background.chromosomes, background.codes, edge, genome))
        for edge in (background.starts, background.ends)
    )
    lows, highs = lows[lows >= 0], highs[highs >= 0]
    before = np.append(0, np.cumsum(highs - lows))

    def bases_before(keys: Ints) -> Ints:
        passed = lows.searchsorted(keys)
        return before[passed] - (np.append(0, highs)[passed] - keys).clip(min=0)

    points = _keys(regions.chromosomes, regions.codes, (centres_of(regions) - 1).clip(min=0), genome)
    points = distinct(points[(regions.positions > 0) & (points >= 0)])
    points = points[bases_before(points + 1) > bases_before(points)]
    firsts, lasts = points.searchsorted(starts), points.searchsorted(ends)
    if not (lasts > firsts).any():
        raise DataError(
            f"no region of {regions.source} lies in a gene's domain; check the builds and background"
        )
    if len(points) < len(regions):
        note(f"left out {len(regions) - len(points):,} regions: repeats, or outside the background")

    universe = _Universe(genes.names[rows], genes.ids[rows])
    opens, closes = bases_before(starts), bases_before(ends)
    counted = np.bincount(universe.owners, closes > opens) > 0
    found = np.bincount(universe.owners, lasts > firsts) > 0
    kept, numbers, members = universe.members(sets, counted)
    note(f"{len(points):,} regions lie near {found.sum():,} of {counted.sum():,} genes")

    # A pair for each domain of each member.
    by_gene, counts = np.argsort(universe.owners, kind="stable"), np.bincount(universe.owners)
    repeats = counts[members]
    pairs = by_gene[joined_ranges(np.cumsum(counts)[members] - repeats, repeats)]
    owners = np.repeat(numbers, repeats)
    pairs = pairs[np.lexsort((starts[pairs], owners))]
    shares = _union_sizes(owners, opens[pairs], closes[pairs]) / before[-1]
    hits = _union_sizes(owners, firsts[pairs], lasts[pairs]).astype(np.int64)
    log_p = binomial_log_tail(hits, len(points), shares)

    gene_fold, gene_log_p, gene_counts = _hypergeometric(numbers, members, found, counted)
    columns = {"regions": hits, "genome_share": shares, "hyper_fold": gene_fold} | p_columns(
        gene_log_p, "hyper_"
    )
    places = {
        "chrom": text_column(domains.chromosomes)[domains.codes],
        "start": domains.starts,
        "end": domains.ends,
    }
    return {
        "gene_sets": _table(kept, hits / (len(points) * shares), [log_p, gene_log_p], columns | gene_counts),
        "domains": places | {"gene": genes.names[rows], "regions": lasts - firsts},
    }
