"""From a raw GWAS file to a Z score and a sample size for each usable SNP."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from funtools.arrays import Array, Bools, Floats, select_rows
from funtools.errors import DataError
from funtools.feedback import note
from funtools.io.files import StrPath
from funtools.io.gwas import GwasFile, GwasRows
from funtools.io.inputs import input_format
from funtools.io.snps import AMBIGUOUS_PAIRS, NOT_A_BASE, Snps, allele_pairs, chromosome_names, match_snps
from funtools.io.sumstats import Sumstats, read_stored_sumstats
from funtools.io.table import TextTable
from funtools.stats import LOG_10, z_from_log_p

_SIGN_CHECK_ROWS = 1000
_BAD_P = "p outside 0 to 1"
_FROM_DIGITS = np.arange(256, dtype=np.uint8).view("S1")
_FROM_DIGITS[list(b"1234")] = list("ACGT")


@dataclass(frozen=True)
class MungeOptions:
    n: float | None = None
    """The sample size of every SNP, whatever the file says."""
    min_info: float = 0.9
    min_maf: float = 0.01
    min_n: float | None = None
    """Default: the 90th percentile of N, over 1.5."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """Column names by role, where the header is not understood."""
    snps: Snps | None = None
    """Keep only these, and only where their alleles agree."""
    a1_increases: bool = False
    check_sign: bool = True


@dataclass(frozen=True)
class _Kept:
    """The rows that are left, and how many each filter took."""

    snps: Snps
    values: dict[str, Array]
    tally: Counter[str]

    def without(self, faults: Mapping[str, Bools]) -> "_Kept":
        """A row counts under the first fault that it has."""
        kept, tally = np.ones(len(self.snps), bool), self.tally.copy()
        for reason, faulty in faults.items():
            tally[reason] += int(np.count_nonzero(faulty & kept))
            kept &= ~faulty
        if kept.all():
            return replace(self, tally=tally)
        rows = np.flatnonzero(kept)
        return _Kept(self.snps[rows], select_rows(self.values, rows), tally)


def munge(path: StrPath, options: MungeOptions | None = None) -> Sumstats:
    """Filter a GWAS file. Z is positive where A1, the effect allele, raises the trait."""
    options = options or MungeOptions()
    with TextTable(path) as table:
        gwas = GwasFile(table, options.columns)
        columns = gwas.columns
        signed = any(map(columns.has, ("beta", "or", "z"))) or options.a1_increases
        columns.require(
            signed,
            "signed statistic",
            "name it with --column beta=NAME, or give --a1-inc if A1 always raises the trait "
            "(h2 and tissues need no sign, and take the file as it is)",
        )
        columns.require(
            columns.has("a1"),
            "pair of alleles",
            "name them with --column a1=NAME and --column a2=NAME (h2 and tissues take the file as it is)",
        )
        return _munge(gwas, options)


def read_sumstats(path: StrPath, n: float | None = None) -> Sumstats:
    """For a regression: a munged file as it is, or a raw one through the default filters."""
    if input_format(path) == "h5":
        stored = read_stored_sumstats(path)
        return stored if n is None else replace(stored, n=np.full(len(stored.z), n))
    with TextTable(path) as table:
        gwas = GwasFile(table, {})
        # Only Z squared is used, so the sign matters only where its column also gives the size.
        options = MungeOptions(n, check_sign=not any(map(gwas.columns.has, ("p", "log10p", "z", "chisq"))))
        if not gwas.columns.munged:
            return _munge(gwas, options)
        rows = _join(list(gwas.map_blocks(lambda rows: _Kept(rows.snps, rows.values, Counter()))))
    z, sizes = rows.values["z"], np.full(len(rows.snps), n) if n else rows.values["n"]
    usable = np.flatnonzero(np.isfinite(z) & np.isfinite(sizes) & (sizes > 0))
    return Sumstats(gwas.name, rows.snps[usable], z[usable], sizes[usable])


def _munge(gwas: GwasFile, options: MungeOptions) -> Sumstats:
    columns = gwas.columns
    columns.require(
        columns.has("snp") or columns.has("chr"), "SNP ID or position", "name it with --column snp=NAME"
    )
    with_error = columns.has("beta", "se") or columns.has("or", "se")
    columns.require(
        with_error or any(map(columns.has, ("p", "log10p", "z", "chisq"))),
        "p-value, Z or standard error",
        "name one with --column p=NAME",
    )
    sized = options.n or gwas.study_size or columns.has("n") or columns.has("cases")
    columns.require(bool(sized), "sample size", "give it with --n")
    note(f"{gwas.name}: read as {columns.describe()}")

    rows = _join(list(gwas.map_blocks(partial(_filter_block, options))))
    total = len(rows.snps) + rows.tally.total()
    if rows.tally[_BAD_P] > total / 4:
        raise DataError(
            f"{gwas.name}: {rows.tally[_BAD_P]:,} of {total:,} p-values lie outside 0 to 1; "
            "if they are -log10 p, say so with --column log10p=NAME"
        )
    rows = _filter_alleles(_filter_gaps(rows), options.snps) if columns.has("a1") else _filter_gaps(rows)
    rows = rows.without({"a repeated ID": ~rows.snps.first_of_each_id()})
    rows = _filter_sizes(rows, gwas, options) if len(rows.snps) else rows
    tally = {reason: count for reason, count in rows.tally.items() if count}
    if not len(rows.snps):
        reasons = ", ".join(f"{count:,} for {reason}" for reason, count in tally.items())
        raise DataError(
            f"{gwas.name} has no usable SNP (dropped {reasons}); "
            "check its columns, or name them with --column"
        )
    for reason, count in tally.items():
        note(f"{gwas.name}: dropped {count:,} for {reason}")
    z = rows.values["z"]
    if options.check_sign and not options.a1_increases:
        _check_sign(z, gwas.name)
    note(f"{gwas.name}: kept {len(z):,} of {total:,} rows; mean chi-square {z @ z / len(z):.4g}")
    return Sumstats(gwas.name, rows.snps, z, rows.values["n"], tally)


def _join(blocks: list[_Kept]) -> _Kept:
    tally: Counter[str] = Counter()
    for block in blocks:
        tally.update(block.tally)
    values = {role: np.concatenate([b.values.pop(role) for b in blocks]) for role in list(blocks[0].values)}
    return _Kept(Snps.join([block.snps for block in blocks]), values, tally)


def _z_scores(values: Mapping[str, Floats], count: int, a1_increases: bool) -> Floats:
    """The size comes from p, as in ldsc; where p is missing or 0, from the next statistic with a value."""
    nothing = np.full(count, np.nan)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        effect = values["beta"] if "beta" in values else np.log(values.get("or", nothing))
        if "beta" in values and "or" in values:
            effect = np.where(np.isnan(effect), np.log(values["or"]), effect)
        log_p = values.get("p", nothing)
        if "log10p" in values:
            log_p = np.where(np.isfinite(log_p), log_p, -LOG_10 * abs(values["log10p"]))
        size = z_from_log_p(log_p)
        stated = values.get("z", nothing)
        for other in (stated, np.sqrt(values.get("chisq", nothing)), effect / values.get("se", nothing)):
            size = np.where(np.isfinite(size), size, abs(other))
    if a1_increases or not values.keys() & {"beta", "or", "z"}:
        return size
    # An effect that was rounded to 0 has lost its sign.
    sign = np.where((np.isnan(effect) | (effect == 0)) & ~np.isnan(stated), stated, effect)
    return np.where(sign < 0, -size, np.where(np.isnan(sign), np.nan, size))


def _filter_block(options: MungeOptions, rows: GwasRows) -> _Kept:
    snps, values = _with_ids(rows.snps), rows.values
    nothing = np.full(len(snps), np.nan)
    z = _z_scores(values, len(snps), options.a1_increases)
    log_p, info, frequency = (values.get(role, nothing) for role in ("p", "info", "frq"))
    faults = {
        "a test other than ADD": ~rows.additive,
        _BAD_P: log_p > 0,
        "p = 0 with no other statistic": (log_p == -np.inf) & ~np.isfinite(z),
        "a missing ID or statistic": ~np.isfinite(z) | ~snps.named,
        f"INFO below {options.min_info:g}": info < options.min_info,
        "a frequency outside 0 to 1": (frequency < 0) | (frequency > 1),
        f"MAF of {options.min_maf:g} or less": np.minimum(frequency, 1 - frequency) <= options.min_maf,
        "alleles that are not two bases": (snps.a1 == NOT_A_BASE)
        | (snps.a2 == NOT_A_BASE)
        | ((snps.a1 == snps.a2) & (snps.a1 != b"")),
    }
    kept: dict[str, Array] = {
        role: values[role] for role in values.keys() & {"n", "cases", "controls", "nstudy"}
    }
    kept |= {"z": z} | {f"has {role}": ~np.isnan(values[role]) for role in values.keys() & {"info", "frq"}}
    return _Kept(snps, kept, Counter()).without(faults)


def _with_ids(snps: Snps) -> Snps:
    """Name by position the SNPs that have no ID."""
    unnamed = np.flatnonzero(~snps.named & (snps.sites > 0))
    if not len(unnamed):
        return snps
    placed = snps[unnamed]
    names = np.strings.add(
        np.strings.add(chromosome_names(placed.chromosomes), b":"), placed.positions.astype("S10")
    )
    ids = snps.ids.astype(np.result_type(snps.ids, names))
    ids[unnamed] = names
    return replace(snps, ids=ids)


def _filter_gaps(rows: _Kept) -> _Kept:
    """A row without INFO or a frequency goes, unless the column is empty throughout."""
    present = {"no INFO": rows.values.get("has info"), "no frequency": rows.values.get("has frq")}
    return rows.without({reason: ~has for reason, has in present.items() if has is not None and has.any()})


def _filter_alleles(rows: _Kept, listed: Snps | None) -> _Kept:
    snps = rows.snps
    # 1 to 4 stand for A, C, G and T, but 1 and 2 alone are PLINK's codes for any two alleles.
    if any((alleles == digit).any() for alleles in (snps.a1, snps.a2) for digit in (b"3", b"4")):
        snps = replace(snps, a1=_FROM_DIGITS[snps.a1.view(np.uint8)], a2=_FROM_DIGITS[snps.a2.view(np.uint8)])
    pairs = allele_pairs(snps.a1, snps.a2)
    faults = {"ambiguous strand (A/T, C/G)": (pairs == AMBIGUOUS_PAIRS[0]) | (pairs == AMBIGUOUS_PAIRS[1])}
    if listed is not None:
        places = match_snps(snps, listed)
        expected = allele_pairs(listed.a1, listed.a2)[places]
        faults["not being listed"] = places < 0
        faults["other alleles than listed"] = (expected > 0) & (expected != pairs)
    return replace(rows, snps=snps).without(faults)


def _filter_sizes(rows: _Kept, gwas: GwasFile, options: MungeOptions) -> _Kept:
    values = {role: column for role, column in rows.values.items() if np.isfinite(column).any()}
    faults = {}
    if not options.n and values.keys() >= {"cases", "controls"}:
        # As in ldsc: the size at which the fullest rows' share of cases would give these cases.
        totals = values["cases"] + values["controls"]
        fullest = totals == np.nanmax(totals)
        with np.errstate(divide="ignore", invalid="ignore"):
            n = (
                np.where(totals > 0, values["cases"], np.nan)
                / (values["cases"][fullest] / totals[fullest]).mean()
            )
    elif not options.n and "n" in values:
        n = values["n"]
    else:
        if not (size := options.n or gwas.study_size):
            raise DataError(f"{gwas.name} has no sample size in any row; give it with --n")
        n = np.full(len(rows.snps), size, float)
        if "nstudy" in values:
            faults["missing from some studies"] = values["nstudy"] < np.nanmax(values["nstudy"])
    usable = np.isfinite(n) & (n > 0)
    faults["no sample size"] = ~usable
    if usable.any():
        least = np.quantile(n[usable], 0.9) / 1.5 if options.min_n is None else options.min_n
        faults[f"N below {least:,.0f}"] = n < least
    return replace(rows, values={"z": rows.values["z"], "n": n}).without(faults)


def _check_sign(z: Floats, name: str) -> None:
    signed = np.count_nonzero(z)
    if signed < _SIGN_CHECK_ROWS:
        return
    positive = np.count_nonzero(z > 0) / signed
    # What ldsc's margin of 0.1 on the median comes to, and room for chance among correlated SNPs.
    if abs(positive - 0.5) > 0.04 + 4 / np.sqrt(signed):
        raise DataError(
            f"{name}: the signs are lopsided ({positive:.0%} of Z are positive); if the effect is an odds "
            "ratio, name it with munge --column or=NAME, and if the signs are right give --no-sign-check"
        )
