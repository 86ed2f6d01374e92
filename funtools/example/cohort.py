"""Simulated ChIP-seq reads for a cohort, with patterns across individuals and a batch effect."""

from pathlib import Path

import numpy as np

from funtools.arrays import Array, Floats, Ints
from funtools.io.tsv import repeated, text_column, write_tsv

LENGTHS = {"chr1": 400_000, "chr2": 200_050, "chrX": 40_000}
PEOPLE = [f"P{number:02}" for number in range(1, 25)]
MARKS = ("H3K27ac", "H3K4me1")
KINDS = ("shared", "pattern1", "pattern2", "batch")
BIN_SIZE, SPACING, REGION_BINS, READ_LENGTH = 200, 8000, 5, 50

_BACKGROUND, _PEAK = 0.5, 14


def write(directory: Path, rng: np.random.Generator) -> None:
    """cohort/reads/, cohort/samples.tsv: reads of two marks in 24 people, and their sample sheet.
    cohort/chrom.sizes, cohort/covariates.tsv: the genome, and each person's batch and age.
    cohort/regions.bed: the planted regions. `shared` ones are marked in everyone, `pattern1` and `pattern2`
      in the people that cohort/patterns.tsv lists, and `batch` ones are an artefact of batch B.
    """
    folder = directory / "cohort"
    (folder / "reads").mkdir(parents=True, exist_ok=True)
    names, lengths = np.array(list(LENGTHS), bytes), np.array(list(LENGTHS.values()))
    write_tsv(folder / "chrom.sizes", {"chrom": names, "length": lengths}, header=False)
    chroms = np.repeat(names, lengths // BIN_SIZE)
    starts = np.concatenate([np.arange(length // BIN_SIZE) * BIN_SIZE for length in lengths])
    firsts = np.flatnonzero(starts % SPACING == SPACING // 2)
    kinds = rng.permutation(np.resize(np.arange(len(KINDS)), len(firsts)))
    regions = {"chrom": chroms[firsts], "start": starts[firsts], "end": starts[firsts + REGION_BINS]}
    write_tsv(folder / "regions.bed", regions | {"kind": np.array(KINDS)[kinds]}, header=False)

    # Every combination of the two patterns and the batch is equally common.
    pattern1, pattern2, batch = rng.permutation(len(PEOPLE)) >> np.arange(3)[:, None] & 1
    people = {"sample": text_column(PEOPLE)}
    write_tsv(folder / "patterns.tsv", people | {"pattern1": pattern1, "pattern2": pattern2})
    ages = rng.integers(20, 70, len(PEOPLE))
    write_tsv(folder / "covariates.tsv", people | {"batch": np.array(["A", "B"])[batch], "age": ages})

    sheet = [(person, mark, f"reads/{person}_{mark}.bed") for person in PEOPLE for mark in MARKS]
    marked = np.array([np.ones(len(PEOPLE)), pattern1, pattern2, batch])
    for person, _, file in sheet:
        rates = np.full(len(starts), _BACKGROUND)
        rates[firsts[:, None] + np.arange(REGION_BINS)] += _PEAK * marked[kinds, PEOPLE.index(person), None]
        _write_reads(folder / file, chroms, starts, rates * rng.uniform(0.8, 1.25), rng)
    columns = map(text_column, zip(*sheet, strict=True))
    write_tsv(folder / "samples.tsv", dict(zip(("sample", "mark", "file"), columns, strict=True)))


def _write_reads(
    path: Path, chroms: Array, bin_starts: Ints, rates: Floats, rng: np.random.Generator
) -> None:
    """One end of each 200 bp fragment. The bins at the ends of a chromosome get none."""
    inner = (bin_starts > 0) & (np.roll(bin_starts, -1) > 0)
    bins = np.repeat(np.arange(len(rates)), rng.poisson(rates * inner))
    minus = rng.integers(0, 2, len(bins))
    starts = bin_starts[bins] + rng.integers(0, BIN_SIZE, len(bins)) - 100 + minus * (201 - READ_LENGTH)
    place = {"chrom": chroms[bins], "start": starts, "end": starts + READ_LENGTH}
    rest = {"name": repeated(".", len(bins)), "score": repeated("0", len(bins))}
    write_tsv(path, place | rest | {"strand": np.array([b"+", b"-"])[minus]}, header=False)
