"""Simulated ChIP-seq and DNase signal for three tissues."""

from pathlib import Path

import numpy as np

from funtools.arrays import Floats, Ints
from funtools.genome import Genome
from funtools.io.bigwig_writer import create_bigwig
from funtools.io.outputs import open_output
from funtools.io.tsv import text_column, write_tsv

GENOME = Genome({"chr1": 1_500_000, "chr2": 1_000_010}, "the simulated genome")
TISSUES = ("liver", "heart", "blood")
BIN_SIZE = 25
SPACING = 12_500

# Peak height at a promoter and at an enhancer.
_HEIGHTS = {
    "H3K4me1": (2, 12),
    "H3K4me3": (50, 1.5),
    "H3K9ac": (25, 4),
    "H3K27ac": (25, 15),
    "DNase": (30, 15),
}


def write(directory: Path, rng: np.random.Generator) -> None:
    """tracks/, tissues.tsv: five marks in three tissues, and their sample sheet.
    elements.tsv: the planted promoters (active in all tissues) and enhancers (active in one).
    variants.vcf: a variant at the centre of each element, named for it, and one between each two.
    """
    chroms = np.concatenate([[chrom] * (length // SPACING) for chrom, length in GENOME.lengths.items()])
    slots = np.concatenate([np.arange(length // SPACING) for length in GENOME.lengths.values()])
    centres = slots * SPACING + rng.integers(3000, 6000, len(slots))
    active_in = np.resize(np.array(["all", *TISSUES]), len(centres))
    kinds = np.where(active_in == "all", "promoter", "enhancer")
    write_tsv(
        directory / "elements.tsv", {"chrom": chroms, "pos": centres + 1, "kind": kinds, "tissue": active_in}
    )
    _write_variants(
        directory / "variants.vcf",
        chroms.tolist(),
        centres,
        np.char.add(kinds, np.char.add("_", active_in)).tolist(),
    )

    (directory / "tracks").mkdir(exist_ok=True)
    sheet = [(tissue, mark, f"tracks/{tissue}-{mark}.bw") for tissue in TISSUES for mark in _HEIGHTS]
    for tissue, mark, file in sheet:
        heights = np.select([active_in == "all", active_in == tissue], _HEIGHTS[mark], 0)
        heights = heights * rng.lognormal(0, 0.3, len(heights))
        with create_bigwig(directory / file, GENOME) as writer:
            for chrom, length in GENOME.lengths.items():
                starts = np.arange(0, length, BIN_SIZE)
                here = chroms == chrom
                values = _signal(len(starts), centres[here] // BIN_SIZE, heights[here], mark, rng)
                writer.add(chrom, starts, np.minimum(starts + BIN_SIZE, length), values)
    columns = map(text_column, zip(*sheet, strict=True))
    write_tsv(directory / "tissues.tsv", dict(zip(("sample", "mark", "file"), columns, strict=True)))


def _signal(bins: int, centres: Ints, heights: Floats, mark: str, rng: np.random.Generator) -> Floats:
    """DNase peaks at an element's centre; histone marks peak on the nucleosomes to either side."""
    distance = np.arange(-80, 81)
    shape = np.exp(-0.5 * (distance / 7) ** 2 if mark == "DNase" else -0.5 * ((abs(distance) - 14) / 6) ** 2)
    peaks = np.convolve(np.bincount(centres, heights, bins), shape, "same")
    noise = np.convolve(rng.normal(0, 0.1, bins), np.ones(8), "same")
    return np.round((0.35 + peaks) * np.exp(noise), 2)


def _write_variants(path: Path, chroms: list[str], centres: Ints, names: list[str]) -> None:
    lines = ["##fileformat=VCFv4.2", "##source=simulated by funtools example"]
    lines += [f"##contig=<ID={chrom},length={length}>" for chrom, length in GENOME.lengths.items()]
    lines.append("#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO")
    for number, (chrom, centre, name) in enumerate(zip(chroms, centres, names, strict=True), 1):
        for position, label in ((centre + 1, name), (centre + 5000, "background")):
            lines.append(f"{chrom}\t{position}\t{label}_{number}\tA\tG\t.\t.\t.")
    with open_output(path) as out:
        out.write("".join(f"{line}\n" for line in lines).encode())
