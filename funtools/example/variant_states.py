"""Simulated segmentations around the elements of `tissues`, and risk variants from the panel of `traits`.

Parts are written in order of name, so the files of both are there to be read.
"""

from pathlib import Path

import numpy as np

from funtools.arrays import Array, Ints, select_rows
from funtools.example.tissues import GENOME, TISSUES
from funtools.io.states import join_runs
from funtools.io.tsv import write_tsv
from funtools.io.variants import Variants, read_variants

SAMPLES_PER_TISSUE = 8
BIN_SIZE = 200
STATES = np.array(["1_TssA", "2_Enh", "3_Tx", "4_ReprPC", "5_Quies"])
_PROMOTER, _ENHANCER, _QUIESCENT = 0, 1, 4
_ELEMENT_BINS, _DOMAIN_BINS = 4, 25


def write(directory: Path, rng: np.random.Generator) -> None:
    """csp/states/: segmentations of 24 epigenomes, eight from each tissue. A tissue's enhancers set its eight
      apart, so three patterns are planted beside the constitutive one.
    csp/catalog.tsv: lead variants of three traits: mostly in liver enhancers for cholesterol, mostly in
      blood enhancers for platelets, and anywhere for luck. All are markers of gwas/panel.
    csp/credible.tsv: a credible set that spans a liver enhancer, with its best variant outside it.
    """
    folder = directory / "csp"
    (folder / "states").mkdir(parents=True, exist_ok=True)
    chroms = np.concatenate([[chrom] * (length // BIN_SIZE) for chrom, length in GENOME.lengths.items()])
    starts = np.concatenate([np.arange(length // BIN_SIZE) * BIN_SIZE for length in GENOME.lengths.values()])
    elements = read_variants(directory / "elements.tsv", extra=["tissue"])
    homes = np.full(len(starts), "", object)
    reach = np.arange(-_ELEMENT_BINS, _ELEMENT_BINS + 1)
    homes[_bins_of(elements, chroms)[:, None] + reach] = elements.extra["tissue"][:, None]

    domains = rng.choice([2, 3, _QUIESCENT], len(starts), p=[0.25, 0.15, 0.6])
    shared = np.where(homes == "all", _PROMOTER, domains[np.arange(len(starts)) // _DOMAIN_BINS])
    for tissue in TISSUES:
        for number in range(1, SAMPLES_PER_TISSUE + 1):
            states = np.where(homes == tissue, _ENHANCER, shared)
            states[rng.random(len(states)) < 0.04] = _QUIESCENT
            firsts, ends, new = join_runs(starts, starts + BIN_SIZE, states)
            segments = {"chrom": chroms[new], "start": firsts, "end": ends, "state": STATES[states[new]]}
            write_tsv(folder / "states" / f"{tissue}{number}.bed", segments, header=False)

    markers = read_variants(directory / "gwas" / "panel.bim")
    _write_variants(folder, markers, homes[_bins_of(markers, chroms)], rng)


def _bins_of(variants: Variants, chroms: Array) -> Ints:
    offsets = np.array([np.argmax(chroms == name) for name in variants.chromosomes])
    return np.minimum(offsets[variants.codes] + (variants.positions - 1) // BIN_SIZE, len(chroms) - 1)


def _write_variants(folder: Path, markers: Variants, homes: Array, rng: np.random.Generator) -> None:
    traits = {"cholesterol": "liver", "platelets": "blood", "luck": None}
    # Even steps through markers sorted by home give each home its due, so that `luck` has no luck.
    order = np.lexsort((rng.random(len(homes)), homes.astype(str)))
    odds = [np.cumsum(np.where(homes[order] == tissue, 30, 1)) for tissue in traits.values()]
    steps = (np.arange(50) + 0.5) / 50
    leads = np.concatenate([np.sort(order[np.searchsorted(part, steps * part[-1])]) for part in odds])
    catalog = select_rows(markers.columns(), leads)
    write_tsv(folder / "catalog.tsv", catalog | {"trait": np.repeat([*traits], 50)})

    first = np.flatnonzero(homes == "liver")[0]
    credible = {name: column[first - 4 : first + 2] for name, column in markers.columns().items()}
    write_tsv(folder / "credible.tsv", credible | {"pip": np.array([0.15, 0.4, 0.15, 0.1, 0.1, 0.1])})
