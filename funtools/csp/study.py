"""Traits' risk variants and a pool of null variants, as LD clusters, with the states at them."""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from funtools.arrays import Array, Bools, Columns, Ints, distinct
from funtools.csp.assign import note_uncovered
from funtools.csp.linkage import Clusters, Leads, Linkage
from funtools.csp.matching import Annotation, Strata, cells_of, draw_like
from funtools.csp.model import Model
from funtools.errors import DataError
from funtools.feedback import listing, note
from funtools.io.dialect import usual_spellings
from funtools.io.files import StrPath, file_stem
from funtools.io.plink import Panel
from funtools.io.states import States
from funtools.io.tsv import text_column
from funtools.io.variants import Variants, read_variants

TRAIT_NAMES = ("trait", "DISEASE/TRAIT", "disease", "phenotype")
CLUSTER_NAMES = ("ld_cluster", "locus", "lead_snp", "index_snp", "IndexSNP_riskAllele", "credible_set")
_CANDIDATES_PER_NULL = 10
_LOCUS_PART_OF_SPACING, _WIDEST_LOCUS = 0.02, 500_000


def read_leads(
    path: StrPath,
    chain: StrPath | None = None,
    trait_column: str | None = None,
    cluster_column: str | None = None,
) -> Variants:
    """Variants with the extra columns `trait` and `cluster`, where the file has them."""
    return read_with_columns(
        path, chain, trait=trait_column or TRAIT_NAMES, cluster=cluster_column or CLUSTER_NAMES
    )


def read_with_columns(
    path: StrPath, chain: StrPath | None, numeric: Sequence[str] = (), **columns: str | Sequence[str]
) -> Variants:
    """Keep each of `columns` under its key: one that the user named, or any of its usual spellings."""
    named = {key: name for key, name in columns.items() if isinstance(name, str)}
    spellings = {key: [named[key]] if key in named else names for key, names in columns.items()}
    variants = read_variants(path, chain, optional=spellings, numeric=numeric)
    for key in named.keys() - variants.extra.keys():
        raise DataError(f"{variants.source} has no column {named[key]!r}; check its header")
    return variants


@dataclass(frozen=True)
class Loci:
    """LD clusters. Their variants are indices into a study's, in order of cluster."""

    variants: Ints
    clusters: Ints
    strata: Ints
    """For each cluster. Those of a stratum are alike in all that is matched."""

    def __len__(self) -> int:
        return len(self.strata)

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.clusters, minlength=len(self))

    def only(self, kept: Bools) -> "Loci":
        members = kept[self.clusters]
        return Loci(self.variants[members], (np.cumsum(kept) - 1)[self.clusters[members]], self.strata[kept])


@dataclass(frozen=True)
class Study:
    """Variant i is at `sites[i]`, and has the states `rows[i]`."""

    states: States
    sites: Ints
    ids: Array
    rows: Array
    traits: dict[str, Loci]
    null: Loci
    null_given: bool

    @cached_property
    def _bins(self) -> Ints:
        return np.unique(self.states.bins_of(self.sites), return_inverse=True)[1]

    def check(self, model: Model) -> None:
        if (self.states.epigenomes, self.states.labels) != (model.epigenomes, model.labels):
            raise ValueError("build the study from `model.open_states` or `model.align`")

    def null_for(self, trait: str) -> Bools:
        """The null clusters that share no bin with the trait's."""
        taken = np.zeros(len(self.sites), bool)
        taken[self._bins[self.traits[trait].variants]] = True
        free = np.ones(len(self.null), bool)
        free[self.null.clusters[taken[self._bins[self.null.variants]]]] = False
        if not free.any():
            raise DataError(f"every null variant is linked to a variant of {trait}; give other null variants")
        return free

    def columns(self, variants: Ints) -> Columns:
        sites = self.sites[variants]
        chrom = text_column([*self.states.genome])[sites >> 32]
        return {"chrom": chrom, "pos": (sites & 0xFFFFFFFF) + 1, "id": self.ids[variants]}


def trait_rng(seed: int, trait: str) -> np.random.Generator:
    """A trait's own stream, so that its result does not depend on which others are run."""
    return np.random.default_rng([seed, zlib.crc32(trait.encode(errors="replace"))])


def choose_traits(names: Sequence[str], wanted: Sequence[str], source: str) -> list[str]:
    """All of `names`, or those `wanted`, in any letter case."""
    found = [[name for name in names if name.lower() == asked.strip().lower()] for asked in wanted]
    for asked, matches in zip(wanted, found, strict=True):
        if not matches:
            near = [name for name in names if asked.lower() in name.lower()]
            raise DataError(f"{source} has no trait {asked!r}; choose from {listing(near or names)}")
    exact = [[asked] if asked in matches else matches for asked, matches in zip(wanted, found, strict=True)]
    return list(dict.fromkeys(name for matches in exact for name in matches)) if wanted else list(names)


def build_study(
    states: States,
    variants: Variants,
    panel: Panel | None = None,
    null: Variants | None = None,
    *,
    traits: Sequence[str] = (),
    annotations: Sequence[StrPath] = (),
    min_leads: int = 5,
    null_size: int = 20_000,
    min_r2: float = 0.95,
    distance: int = 500_000,
    locus: int | None = None,
    seed: int = 0,
) -> Study:
    """`variants` come from `read_leads`, and `states` are aligned to the model.

    Without `null`, `null_size` leads are drawn from the panel, or else from all positions. Of several traits,
    those with fewer than `min_leads` LD clusters are left out. A trait's leads within `locus` bases are one
    cluster; see `locus_reach` for the default.
    """
    linkage, annotation = Linkage(states, panel, min_r2, distance), Annotation(annotations, states.genome)
    leads = _leads_of(variants, linkage)
    clustered = _cluster_traits(variants, leads, linkage, traits, min_leads, locus)
    frequencies, bits = linkage.frequencies(leads.rows), annotation.at(leads.sites)
    rng = np.random.default_rng([seed, 2])
    if null is not None:
        pool, labels = _leads_of(null, linkage), _cluster_labels(null)
    else:
        like = cells_of(bits, frequencies)[leads.rows >= 0 if panel else states.covers(leads.sites)]
        pool, labels = _draw_pool(linkage, annotation, like, null_size, rng), None
    background = linkage.cluster(pool, np.arange(len(pool.sites)), labels)

    null_frequencies = linkage.frequencies(pool.rows[background.leads])
    null_cells = cells_of(annotation.at(pool.sites[background.leads]), null_frequencies, background.sizes)
    strata = Strata(null_cells * (null is None))
    sites = distinct(np.concatenate([found.sites for found in [background, *clustered.values()]]))

    def loci(found: Clusters, cells: Ints) -> Loci:
        return Loci(np.searchsorted(sites, found.sites), found.clusters, strata.of(cells))

    def trait_loci(name: str, found: Clusters) -> Loci:
        # A lead that the panel lacks is matched to any frequency.
        own, borrowed = frequencies[found.leads], trait_rng(seed, name).choice(null_frequencies, len(found))
        return loci(found, cells_of(bits[found.leads], np.where(np.isnan(own), borrowed, own), found.sizes))

    origin = null.source if null else panel.name if panel else "all positions"
    note(f"null: {len(background):,} LD clusters of {len(background.sites):,} variants, from {origin}")
    return Study(
        states,
        sites,
        _ids_at(sites, variants, leads, panel),
        states.rows_at(sites),
        {name: trait_loci(name, found) for name, found in clustered.items()},
        loci(background, null_cells),
        null is not None,
    )


def _leads_of(variants: Variants, linkage: Linkage) -> Leads:
    sites = linkage.states.sites_of(variants)
    leads = linkage.with_proxies(sites, linkage.rows_of(sites, variants.ids))
    covered = np.zeros(len(sites), bool)
    covered[leads.pair_leads[linkage.states.covers(leads.pair_sites)]] = True
    note_uncovered(~covered, variants, linkage.states, "are left out")
    if linkage.panel is not None:
        known = np.count_nonzero(leads.rows[covered] >= 0)
        # Another build still meets a dense panel's positions here and there.
        if known <= 0.02 * covered.sum():
            raise DataError(
                f"{linkage.panel.name} has only {known:,} of the {covered.sum():,} variants of "
                f"{variants.source}; check that both are of one build, or use --chain"
            )
        note(f"{linkage.panel.name} has {known:,} of {covered.sum():,} variants in {variants.source}")
    return leads


def _cluster_labels(variants: Variants) -> Ints | None:
    if "cluster" not in variants.extra:
        return None
    names, labels = np.unique(variants.extra["cluster"], return_inverse=True)
    # Labels such as 1 or L1 start again on each chromosome.
    return np.where(
        np.isin(names, ["", ".", "NA"])[labels], -1, labels * len(variants.chromosomes) + variants.codes
    )


def locus_reach(states: States, sites: Ints) -> int:
    """How near two leads must be to count as one locus: far nearer than chance would put them.

    A catalogue lists many leads at a strong locus. They share its chromatin even where their r^2 is modest.
    """
    spacing = states.position_count * states.bin_size / max(len(distinct(sites[states.covers(sites)])), 1)
    return int(min(_LOCUS_PART_OF_SPACING * spacing, _WIDEST_LOCUS))


def _cluster_traits(
    variants: Variants,
    leads: Leads,
    linkage: Linkage,
    wanted: Sequence[str],
    min_leads: int,
    locus: int | None,
) -> dict[str, Clusters]:
    members: dict[str, list[int]] = {}
    spellings = variants.extra.get("trait", [file_stem(variants.source)] * len(variants))
    usual = usual_spellings(Counter(spellings))
    for row, name in enumerate(spellings):
        members.setdefault(usual[name] or "NA", []).append(row)
    names, labels = choose_traits(sorted(members), wanted, variants.source), _cluster_labels(variants)
    fewest = min_leads if len(names) > 1 else 1
    usable = [name for name in names if np.count_nonzero(leads.sites[members[name]] >= 0) >= fewest]
    clustered = {}
    for name in usable:
        chosen = np.array(members[name])
        reach = locus_reach(linkage.states, leads.sites[chosen]) if locus is None else locus
        clustered[name] = linkage.cluster(leads, chosen, labels, reach)
    kept = {name: found for name, found in clustered.items() if len(found) >= fewest}
    if not kept:
        raise DataError(
            f"no chosen trait of {variants.source} has {fewest} or more LD clusters with states; "
            "lower --min-leads, or give the states of more chromosomes"
        )
    if small := [name for name in names if name not in kept]:
        note(
            f"leaving out {len(small):,} of {len(names):,} traits with under {fewest} LD clusters "
            f"({listing(small, 2)})"
        )
    return kept


def _draw_pool(
    linkage: Linkage, annotation: Annotation, like: Ints, count: int, rng: np.random.Generator
) -> Leads:
    if linkage.panel is None:
        sites = linkage.states.draw_sites(_CANDIDATES_PER_NULL * count, rng)
        rows = np.full(len(sites), -1)
    else:
        rows = np.flatnonzero(linkage.states.covers(linkage.sites))
        rows = np.sort(rng.permutation(rows)[: _CANDIDATES_PER_NULL * count])
        sites = linkage.sites[rows]
    frequencies = linkage.frequencies(rows)
    varying = np.flatnonzero(frequencies != 0)
    if not len(varying):
        raise DataError(f"no marker of the panel varies where {linkage.states.source} has states; use --null")
    drawn = varying[draw_like(cells_of(annotation.at(sites), frequencies)[varying], like, count, rng)]
    return linkage.with_proxies(sites[drawn], rows[drawn])


def _ids_at(sites: Ints, variants: Variants, leads: Leads, panel: Panel | None) -> Array:
    """The IDs of risk variants: the user's own for leads, and the panel's for proxies."""
    ids: dict[int, str] = {}
    if panel is not None:
        proxies = leads.pair_rows >= 0
        names = np.char.decode(panel.markers.ids[leads.pair_rows[proxies]], errors="replace")
        ids.update(zip(leads.pair_sites[proxies].tolist(), names.tolist(), strict=True))
    named = variants.ids != "NA"
    ids.update(zip(leads.sites[named].tolist(), variants.ids[named], strict=True))
    return text_column([ids.get(site, "NA") for site in sites.tolist()])
