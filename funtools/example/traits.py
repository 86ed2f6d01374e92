"""A simulated reference panel, and GWAS results whose heritability lies in one tissue's enhancers.

Parts are written in order of name, so the elements of `tissues` are there to be read.
"""

from pathlib import Path

import numpy as np

from funtools.arrays import Array, Columns, Floats, Ints
from funtools.example.tissues import GENOME, TISSUES
from funtools.io.outputs import open_output
from funtools.io.table import TextTable
from funtools.io.tsv import repeated, write_tsv
from funtools.stats import normal_log_p

PEOPLE = 200
SAMPLE_SIZE = 20_000
HERITABILITY = 0.2
TRAITS = {"cholesterol": "liver", "bilirubin": "liver", "pulse": "heart", "platelets": "blood"}
_BLOCK_SNPS = 8
_REGION = 200


def write(directory: Path, rng: np.random.Generator) -> None:
    """gwas/panel.bed, .bim, .fam: 200 people on that genome, with short blocks of LD and a genetic map.
    gwas/regions/: each tissue's planted promoters and enhancers, as BED; gwas/jaccard.txt: their overlaps.
    gwas/*.tsv: four GWAS. Each has a heritability of about 0.2, most of it in one tissue's enhancers:
    liver for cholesterol and bilirubin, heart for pulse, blood for platelets.
    """
    folder = directory / "gwas"
    (folder / "regions").mkdir(parents=True, exist_ok=True)
    with TextTable(directory / "elements.tsv") as table:
        table.read_header()
        rows = table.read()
    chroms, centres, active_in = np.array(rows.strings(0)), rows.integers(1), np.array(rows.strings(3))
    active = np.array([np.isin(active_in, [tissue, "all"]) for tissue in TISSUES])
    jaccard = (active[:, None] & active).sum(axis=2) / (active[:, None] | active).sum(axis=2)
    write_tsv(
        folder / "jaccard.txt", {"tissue": np.array(TISSUES)} | dict(zip(TISSUES, jaccard, strict=True))
    )
    for tissue, here in zip(TISSUES, active, strict=True):
        regions = {"chrom": chroms[here], "start": centres[here] - _REGION, "end": centres[here] + _REGION}
        write_tsv(folder / "regions" / f"{tissue}.bed", regions, header=False)

    snps, homes = _place_snps(chroms, centres, active_in, rng)
    dosages = _genotypes(len(homes), rng)
    _write_panel(folder / "panel", snps, dosages)
    standard = (dosages - dosages.mean(axis=1, keepdims=True)) / dosages.std(axis=1, keepdims=True)
    for trait, tissue in TRAITS.items():
        shares = 0.7 * (homes == tissue) / np.sum(homes == tissue) + 0.3 / len(homes)
        z = _z_scores(standard, HERITABILITY * shares, rng)
        frequency = dosages.mean(axis=1) / 2
        error = 1 / np.sqrt(2 * frequency * (1 - frequency) * SAMPLE_SIZE)
        results = {
            "EAF": frequency,
            "BETA": z * error,
            "SE": error,
            "P": np.exp(normal_log_p(z, two_sided=True)),
        }
        write_tsv(folder / f"{trait}.tsv", snps | results | {"N": np.full(len(z), SAMPLE_SIZE)})


def _place_snps(
    chroms: Array, centres: Ints, active_in: Array, rng: np.random.Generator
) -> tuple[Columns, Array]:
    """SNPs every 500 bp or so and four in each element, and the tissue of the element that each is in."""
    parts = []
    for chrom, length in GENOME.lengths.items():
        ours = centres[chroms == chrom]
        positions = np.union1d(rng.integers(1, length, length // 500), ours[:, None] + [-60, -20, 20, 60])
        nearest = abs(positions[:, None] - ours).argmin(axis=1)
        homes = np.where(abs(positions - ours[nearest]) < _REGION, active_in[chroms == chrom][nearest], "")
        parts.append((np.full(len(positions), chrom), positions, homes))
    names, positions, homes = map(np.concatenate, zip(*parts, strict=True))
    ids = np.char.add("snp", np.arange(1, len(homes) + 1).astype(str))
    alleles = {"A1": repeated("A", len(ids)), "A2": repeated("G", len(ids))}
    return {"SNP": ids, "CHR": names, "POS": positions} | alleles, homes


def _genotypes(count: int, rng: np.random.Generator) -> Ints:
    """SNPs of one block share a part of their haplotypes, which is larger in some blocks than in others."""
    blocks = np.arange(count) // _BLOCK_SNPS
    shared = rng.standard_normal((blocks[-1] + 1, 2, PEOPLE), np.float32)[blocks]
    strength = rng.uniform(0, 1, blocks[-1] + 1).astype(np.float32)[blocks, None, None] ** 0.3
    latent = strength * shared + np.sqrt(1 - strength**2) * rng.standard_normal(shared.shape, np.float32)
    return (latent > rng.uniform(0, 0.8, (count, 1, 1))).sum(axis=1)


def _z_scores(standard: Floats, variances: Floats, rng: np.random.Generator) -> Floats:
    """Each block's effects as its LD spreads them, and noise with the same correlations."""
    starts = np.arange(0, len(standard), _BLOCK_SNPS)
    effects = np.sqrt(SAMPLE_SIZE * variances) * rng.standard_normal(len(standard))
    traits = np.add.reduceat(standard * effects[:, None], starts) / PEOPLE
    traits += rng.standard_normal(traits.shape) / np.sqrt(PEOPLE)
    return np.einsum("ij,ij->i", standard, traits[np.arange(len(standard)) // _BLOCK_SNPS])


def _write_panel(prefix: Path, snps: Columns, dosages: Ints) -> None:
    codes = np.array([3, 2, 0], np.uint8)[dosages].reshape(len(dosages), -1, 4)
    with open_output(prefix.with_suffix(".bed")) as out:
        out.write(b"\x6c\x1b\x01" + (codes @ np.array([1, 4, 16, 64], np.uint8)).tobytes())
    # 1 cM is 10 kb here, so that the usual window suits so small a genome.
    markers = {name: snps.get(name, snps["POS"] / 1e4) for name in ("CHR", "SNP", "CM", "POS", "A1", "A2")}
    write_tsv(prefix.with_suffix(".bim"), markers, header=False)
    with open_output(prefix.with_suffix(".fam")) as out:
        out.writelines(f"ref{n} ref{n} 0 0 0 -9\n".encode() for n in range(1, PEOPLE + 1))
