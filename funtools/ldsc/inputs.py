"""Opening the LD scores of a regression, and lining them up with the traits."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from funtools.arrays import Array, Bools, Floats, Floats32, Ints
from funtools.errors import DataError, UsageError
from funtools.feedback import listing, note, progress
from funtools.io.files import StrPath, display_name, file_stem
from funtools.io.inputs import input_format
from funtools.io.ldfiles import LdscFiles, LdSet, Part, read_ldcts
from funtools.io.ldstore import StoredLd
from funtools.io.prefixes import split_name
from funtools.io.snps import Snps, chromosome_number, match_snps
from funtools.ldsc.munge import read_sumstats
from funtools.parallel import thread_map

MHC = (6 << 32 | 25_000_000, 6 << 32 | 34_000_000)
_FEWEST_SNPS = 20
_USUAL_SNPS = 200_000


class Column(NamedTuple):
    owner: LdSet
    number: int

    @property
    def name(self) -> str:
        return self.owner.names[self.number]

    @property
    def role(self) -> str:
        return self.owner.roles[self.number]


def columns_of(owner: LdSet, *roles: str) -> list[Column]:
    return [Column(owner, number) for number, role in enumerate(owner.roles) if role in roles]


def by_owner(columns: Sequence[Column]) -> dict[LdSet, tuple[list[int], list[int]]]:
    """For each set, its columns' places in `columns`, and their own numbers."""
    owners: dict[LdSet, tuple[list[int], list[int]]] = {}
    for place, column in enumerate(columns):
        places, numbers = owners.setdefault(column.owner, ([], []))
        places.append(place)
        numbers.append(column.number)
    return owners


def in_mhc(snps: Snps) -> Bools:
    return (snps.sites >= MHC[0]) & (snps.sites <= MHC[1])


class LdFiles:
    """Opens each LD argument once."""

    def __init__(self, chromosomes: Sequence[str] | None, stack: ExitStack) -> None:
        self._chromosomes, self._stack = chromosomes, stack
        self._sets: dict[tuple[str, str | None], LdSet] = {}

    def one(self, path: StrPath, label: str | None = None) -> LdSet:
        name = os.fspath(path)
        if (name, label) not in self._sets:
            stored = name.lower().endswith((".h5", ".hdf5")) or (
                os.path.isfile(name) and input_format(name) == "h5"
            )
            if os.path.isfile(name) and not stored and ".l2.ldscore" not in name:
                raise DataError(f"{name} is not a set of LD scores; give an .h5 from `ld`, or an ldsc prefix")
            self._sets[name, label] = (
                StoredLd.open(name, self._chromosomes, self._stack)
                if stored
                else LdscFiles(name, self._chromosomes, label)
            )
        return self._sets[name, label]

    def lines(self, paths: Sequence[StrPath]) -> list[tuple[LdSet, list[LdSet] | None]]:
        """Each set, and for a line of an `.ldcts` list the sets that follow it there."""
        found: list[tuple[LdSet, list[LdSet] | None]] = []
        for path in map(str, paths):
            if re.search(r"\.ldcts(\.\w+)?$", path):
                found += [
                    (self.one(first, name), list(map(self.one, rest)))
                    for name, (first, *rest) in read_ldcts(path)
                ]
            else:
                # ldsc joins prefixes with commas.
                found += [
                    (self.one(name), None) for name in ([path] if os.path.exists(path) else path.split(","))
                ]
        return list({id(line[0]): line for line in found}.values())

    def weights(self, path: StrPath | None) -> LdSet:
        stored = [found for found in self._sets.values() if isinstance(found, StoredLd)]
        if path is None and not stored:
            raise UsageError(
                "LD scores in ldsc's files bring no regression weights; give them with --weights"
            )
        return stored[0] if path is None else self.one(path)


@contextmanager
def open_ld_files(chromosomes: Sequence[str] | None) -> Iterator[LdFiles]:
    with ExitStack() as stack:
        yield LdFiles(chromosomes, stack)


@dataclass(frozen=True)
class Trait:
    """Values at every regression SNP; Z is NaN where the GWAS has none."""

    name: str
    z: Floats32
    n: Floats32


@dataclass(frozen=True)
class RegressionData:
    columns: list[Column]
    scores: Floats32
    """Columns x SNPs, in order of position."""
    counts: Floats
    weights: Floats32
    traits: list[Trait]


def _named_traits(paths: Sequence[StrPath]) -> dict[str, str]:
    """A trait is named by NAME=FILE, or by as much of its file's name as tells it from the others."""
    given = list(map(split_name, paths))
    for naming in (
        file_stem,
        lambda file: re.sub(r"(\.(sumstats|txt|tsv|gz|h5))+$", "", os.path.basename(file)),
        display_name,
    ):
        traits = {name or naming(file): file for name, file in given}
        if len(traits) == len(given):
            return traits
    raise UsageError("a trait is given twice; give each once, or name them as NAME=FILE")


def _check_chromosomes(owners: Sequence[LdSet], weights: LdSet) -> None:
    every = {chrom: owner for owner in owners for chrom in owner.chromosomes}
    for owner in [*owners, weights]:
        if absent := [chrom for chrom in every if chrom not in owner.chromosomes]:
            raise DataError(
                f"{owner.name} lacks chromosome {listing(absent, 4)}, which {every[absent[0]].name} "
                "has; supply it (@ in a name stands for the chromosome), "
                "or name those to use with --chromosomes"
            )


def _regression_snps(weights: LdSet, chromosomes: Sequence[str], keep_mhc: bool) -> tuple[Snps, Floats32]:
    parts, values = zip(*thread_map(weights.weights, weights.parts), strict=True)
    snps = Snps.join(parts)
    usable = np.isin(snps.chromosomes, [chromosome_number(chrom) for chrom in chromosomes])
    if isinstance(weights, StoredLd) and not keep_mhc and (inside := in_mhc(snps)).any():
        note(f"left out {inside.sum():,} SNPs in the MHC (chr6:25-34 Mb)")
        usable &= ~inside
    rows = np.flatnonzero(usable)
    rows = rows[np.argsort(snps.sites[rows], kind="stable")]
    rows = rows[snps[rows].first_of_each_id()]
    return snps[rows], np.concatenate(values)[rows]


def _read_trait(name: str, path: str, n: float | None, snps: Snps, source: str) -> Trait:
    sumstats = read_sumstats(path, n)
    rows = match_snps(snps, sumstats.snps)
    found = np.flatnonzero(rows >= 0)
    # Where alleles are unknown, two regression SNPs at one position may have taken the same row.
    found = found[np.unique(rows[found], return_index=True)[1]]
    if len(found) < _FEWEST_SNPS:
        examples = " and ".join(repr(b"".join(side.ids[:1]).decode()) for side in (sumstats.snps, snps))
        raise DataError(
            f"{sumstats.source} and {source} share {len(found)} SNPs, by ID or by position (their "
            f"first IDs are {examples}); use files with the same IDs, or with positions of one build"
        )
    z, sizes = np.full((2, len(snps)), np.nan, np.float32)
    z[found], sizes[found] = sumstats.z[rows[found]], sumstats.n[rows[found]]
    few = "; ldsc's authors advise 200,000 or more" * (len(found) < _USUAL_SNPS)
    note(
        f"{name}: {len(found):,} of the {len(snps):,} regression SNPs are in the GWAS "
        f"({len(found) / len(snps):.1%}){few}"
    )
    return Trait(name, z, sizes)


def _read_scores(columns: Sequence[Column], snps: Snps) -> tuple[Floats32, Bools]:
    """The scores at these SNPs, and which SNPs every set has."""
    scores = np.zeros((len(columns), len(snps)), np.float32)
    owners = by_owner(columns)

    def read(task: tuple[LdSet, Part]) -> tuple[LdSet, Ints]:
        owner, part = task
        theirs, values = owner.scores(part)
        numbers = theirs.chromosomes if len(theirs) else np.zeros(1, np.int64)
        start, stop = snps.sites.searchsorted([numbers.min() << 32, numbers.max() + 1 << 32])
        rows = match_snps(snps[start:stop], theirs)
        scores[owners[owner][0], start:stop] = values.take(owners[owner][1], rows)
        return owner, start + np.flatnonzero(rows >= 0)

    tasks = [(owner, part) for owner in owners for part in owner.parts]
    present = {owner: np.zeros(len(snps), bool) for owner in owners}
    # A lone task keeps the threads for itself.
    for owner, found in progress(
        (thread_map if len(tasks) > 1 else map)(read, tasks), "reading LD scores", len(tasks)
    ):
        present[owner][found] = True
    for owner, has in present.items():
        if has.mean() < 0.5:
            raise DataError(
                f"{owner.name} has only {has.sum():,} of the {len(has):,} regression SNPs; "
                "compute all LD scores and weights for one list of SNPs"
            )
        if not has.all():
            note(f"left out {(~has).sum():,} SNPs that {owner.name} lacks")
    return scores, np.logical_and.reduce(list(present.values()))


def load_regression(
    sumstats: Sequence[StrPath],
    sizes: Sequence[float | None],
    columns: Sequence[Column],
    weights: LdSet,
    common: bool,
    keep_mhc: bool,
) -> RegressionData:
    """Read the columns once, at the SNPs that have a weight and are in some trait's GWAS."""
    owners = list(by_owner(columns))
    _check_chromosomes(owners, weights)
    counts: dict[LdSet, Array] = {owner: owner.counts(common) for owner in owners}
    snps, snp_weights = _regression_snps(weights, owners[0].chromosomes, keep_mhc)
    named = _named_traits(sumstats).items()
    traits = [
        _read_trait(name, path, n, snps, weights.name) for (name, path), n in zip(named, sizes, strict=True)
    ]
    used = np.flatnonzero(np.logical_or.reduce([~np.isnan(trait.z) for trait in traits]))
    scores, complete = _read_scores(columns, snps[used])
    for number, trait in enumerate(traits):
        traits[number] = Trait(trait.name, np.where(complete, trait.z[used], np.nan), trait.n[used])
    totals = np.array([counts[column.owner][column.number] for column in columns])
    return RegressionData(list(columns), scores, totals, snp_weights[used], traits)
