"""How annotations overlap among the reference SNPs: what turns coefficients into shares of heritability."""

import functools
import operator
import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from funtools.arrays import Bools, Floats, Floats32, Ints
from funtools.feedback import note, progress
from funtools.io.files import StrPath
from funtools.io.ldfiles import COMMON_MAF, RUN_SNPS, LdSet, Part, SnpValues, read_frequencies
from funtools.io.prefixes import existing, expand_prefix
from funtools.io.snps import Snps, match_snps
from funtools.ldsc.inputs import Column, by_owner
from funtools.parallel import thread_map


@dataclass
class Overlap:
    """Sums over `snps` reference SNPs, for each column; NaN for a column whose annotation is unknown."""

    snps: int
    sums: Floats
    squares: Floats
    products: Floats
    """Columns x the shared columns, which come first."""
    signed: Bools

    def __add__(self, other: "Overlap") -> "Overlap":
        return Overlap(*map(operator.add, vars(self).values(), vars(other).values()))


class _Unavailable(Exception):
    """Why the overlap cannot be had."""


class _Joined:
    """The reference SNPs of one or more files, end to end."""

    def __init__(self, parts: Sequence[SnpValues]) -> None:
        self._parts, self.source = parts, parts[0].source
        self._starts = np.cumsum([0, *(part.count for part in parts)])
        self.count = int(self._starts[-1])
        listed = [part.snps for part in parts if part.snps is not None]
        self.snps = Snps.join(listed) if len(listed) == len(parts) else None
        frequencies = [part.frequencies for part in parts if part.frequencies is not None]
        self.frequencies = np.concatenate(frequencies) if frequencies else None

    def take(self, columns: Sequence[int], rows: Ints) -> Floats32:
        if len(self._parts) == 1:
            return self._parts[0].take(columns, rows)
        values = np.zeros((len(columns), len(rows)), np.float32)
        for part, start in zip(self._parts, self._starts, strict=False):
            if (here := (rows >= start) & (rows < start + part.count)).any():
                values[:, here] = part.take(columns, rows[here] - start)
        return values


def _rows_in(files: _Joined, guide: _Joined, chosen: Ints, others: Sequence[_Joined]) -> Ints:
    """Where the chosen SNPs of `guide` are in `files`."""
    if files is guide or (files.count == guide.count and (files.snps is None or guide.snps is None)):
        return chosen
    # Bare columns borrow their IDs from a file with as many rows.
    listed = (
        other.snps for other in [files, *others] if other.snps is not None and other.count == files.count
    )
    snps = next(listed, None)
    if snps is None or guide.snps is None:
        raise _Unavailable(
            f"{files.source} has {files.count:,} rows but {guide.source} {guide.count:,}, and no IDs "
            "join them"
        )
    return match_snps(guide.snps, snps)[chosen]


def _sum_unit(
    columns: Sequence[Column], shared: int, unit: Part, frequency_files: Sequence[str], common: bool
) -> Overlap:
    """The sums over one chromosome, or with None over all."""

    def reference(owner: LdSet) -> _Joined:
        return _Joined([owner.reference(part) for part in ([unit] if unit else owner.parts)])

    owners = {owner: found for owner, found in by_owner(columns).items() if owner.has_reference}
    # Other sets are opened one at a time, since a list may name hundreds.
    first_tested = next((owner for owner, (places, _) in owners.items() if places[0] >= shared), None)
    held = {
        owner: reference(owner)
        for owner, (places, _) in owners.items()
        if places[0] < shared or owner is first_tested
    }
    listings = [_Joined(list(map(read_frequencies, frequency_files)))] if frequency_files else []
    listings += held.values()
    guide = next((files for files in listings if files.frequencies is not None), listings[0])
    if common and guide.frequencies is None:
        raise _Unavailable("the .annot files do not tell which SNPs are common; give --frq or --not-m-5-50")
    chosen = (
        np.flatnonzero(guide.frequencies > COMMON_MAF)
        if common and guide.frequencies is not None
        else np.arange(guide.count)
    )
    chosen = chosen[_rows_in(next(iter(held.values())), guide, chosen, listings) >= 0]

    runs = [slice(start, start + 4 * RUN_SNPS) for start in range(0, len(chosen), 4 * RUN_SNPS)]
    sums, squares = np.zeros((2, len(columns)))
    total = Overlap(
        len(chosen), sums, squares, np.zeros((len(columns), shared)), np.zeros(len(columns), bool)
    )
    rows = {owner: _rows_in(files, guide, chosen, listings) for owner, files in held.items()}
    values = np.ones((shared, len(chosen)), np.float32)
    for owner, files in held.items():
        pairs = [(place, number) for place, number in zip(*owners[owner], strict=True) if place < shared]
        for run in runs if pairs else ():
            values[[place for place, _ in pairs], run] = files.take(
                [number for _, number in pairs], rows[owner][run]
            )

    def add(places: Sequence[int], block: Floats32, run: slice) -> None:
        total.sums[places] += block.sum(axis=1)
        total.squares[places] += np.einsum("ij,ij->i", block, block)
        total.products[places] += block @ values[:, run].T
        total.signed[places] |= block.min(axis=1) < 0

    for run in runs:
        add(list(range(shared)), values[:, run], run)
    for owner, found in owners.items():
        if pairs := [(place, number) for place, number in zip(*found, strict=True) if place >= shared]:
            files = held.get(owner) or reference(owner)
            theirs = rows[owner] if owner in rows else _rows_in(files, guide, chosen, listings)
            for run in runs:
                add(
                    [place for place, _ in pairs],
                    files.take([number for _, number in pairs], theirs[run]),
                    run,
                )
    return total


def find_overlap(columns: Sequence[Column], shared: int, frq: StrPath | None, common: bool) -> Overlap | None:
    """Each column against the first `shared`. None, with a note, where the annotations are not at hand."""
    owners = list(by_owner(columns))
    unknown = np.array([not column.owner.has_reference and column.role != "base" for column in columns])
    frequencies: dict[Part, str] = {}
    if frq is not None:
        prefixes = expand_prefix(
            os.fspath(frq).removesuffix(".gz").removesuffix(".frq"), ".frq", owners[0].chromosomes
        )
        frequencies = {part: existing(prefix + ".frq") or "" for part, prefix in prefixes.items()}
    split = all(None not in parts for parts in [frequencies, *(o.parts for o in owners if o.has_reference)])
    units: Sequence[Part] = owners[0].chromosomes if split else [None]

    def work(unit: Part) -> Overlap:
        files = [path for part, path in frequencies.items() if unit in (None, part)]
        return _sum_unit(columns, shared, unit, files, common)

    try:
        if unknown[:shared].any() or not any(owner.has_reference for owner in owners):
            raise _Unavailable(f"{columns[int(unknown.argmax())].owner.name} has no .annot files beside it")
        parts = list(progress((thread_map if len(units) > 1 else map)(work, units), "overlaps", len(units)))
        total = functools.reduce(operator.add, parts)
        if not total.snps:
            raise _Unavailable("the annotations share no reference SNP")
    except _Unavailable as reason:
        note(f"shares, enrichment and tau* are NA: {reason}")
        return None
    total.sums[unknown] = total.squares[unknown] = total.products[unknown] = np.nan
    return total
