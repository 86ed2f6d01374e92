"""Simulated inputs for `enrich`, around the elements that `tissues` plants."""

from pathlib import Path

import numpy as np

from funtools.arrays import Array, Bools
from funtools.example.tissues import GENOME, TISSUES
from funtools.io.outputs import open_output
from funtools.io.tsv import write_tsv
from funtools.io.variants import Variants, read_variants

BIN_SIZE, ELEMENT_BINS = 200, 5
KINDS = ("all", *TISSUES)
WORDS = {"liver": "CAAAGTCCAGGT", "heart": "CTATTTATAGCG", "blood": "AGAGGAAGTGAC", "decoy": "GTCACGATTCCA"}


def write(directory: Path, rng: np.random.Generator) -> None:
    """enrich/active/, enrich/promoters.bed: each tissue's planted elements, and the promoters alone.
    enrich/segments.bed, enrich/reference.bed: segmentations by each element's tissue, and by its kind.
    enrich/eqtls/: eGenes in GTEx's layout, whose variants favour their tissue's enhancers.
    enrich/assay.tsv: variants labelled mostly 1 in liver's elements, with a good and a useless score.
    genome.fa, enrich/tfs.pfm: random DNA, and JASPAR motifs. Each tissue's is planted in its enhancers.
    enrich/tss.tsv, enrich/sets.gmt: a gene beside each element; a set for each tissue, and random ones.
    enrich/hits.bed, enrich/gene_list.txt: the liver enhancers, and their genes.
    """
    folder = directory / "enrich"
    for name in ("active", "eqtls"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    elements = read_variants(directory / "elements.tsv", extra=["tissue"])
    chroms, tissues = elements.columns()["chrom"], elements.extra["tissue"]
    starts = (elements.positions // BIN_SIZE - ELEMENT_BINS // 2) * BIN_SIZE

    def write_bed(name: str, rows: Bools) -> None:
        place = {"chrom": chroms[rows], "start": starts[rows], "end": starts[rows] + ELEMENT_BINS * BIN_SIZE}
        write_tsv(folder / name, place, header=False)

    write_bed("promoters.bed", tissues == "all")
    write_bed("hits.bed", tissues == "liver")
    for tissue in TISSUES:
        write_bed(f"active/{tissue}.bed", (tissues == tissue) | (tissues == "all"))
        _write_egenes(folder / f"eqtls/{tissue}.egenes.txt", elements, tissue, rng)
    states = np.array([f"{KINDS.index(tissue) + 1}_{tissue}" for tissue in tissues])
    _write_segments(folder / "segments.bed", elements, starts, states, "5_quiet")
    kinds = np.where(tissues == "all", "1_TssA", "2_Enh")
    _write_segments(folder / "reference.bed", elements, starts, kinds, "3_Quies")
    _write_assay(folder / "assay.tsv", elements, rng)
    _write_sequence(folder, elements, starts, rng)
    _write_genes(folder, elements, rng)


def _write_lines(path: Path, lines: list[str]) -> None:
    with open_output(path) as out:
        out.write("".join(f"{line}\n" for line in lines).encode())


def _write_segments(path: Path, elements: Variants, starts: Array, states: Array, rest: str) -> None:
    lines = []
    for chrom, rows in elements.by_chromosome(GENOME):
        end = 0
        for start, state in zip(starts[rows], states[rows], strict=True):
            lines.append(f"{chrom}\t{end}\t{start}\t{rest}")
            lines.append(f"{chrom}\t{start}\t{(end := start + ELEMENT_BINS * BIN_SIZE)}\t{state}")
        lines.append(f"{chrom}\t{end}\t{GENOME.lengths[chrom]}\t{rest}")
    _write_lines(path, lines)


def _write_egenes(path: Path, elements: Variants, tissue: str, rng: np.random.Generator) -> None:
    count = len(elements)
    inside = rng.random(count) < np.where(elements.extra["tissue"] == tissue, 0.9, 0.2)
    positions = elements.positions + rng.integers(-300, 300, count) + np.where(inside, 0, 4000)
    ids = [
        f"{elements.chromosomes[code]}_{at}_A_G" for code, at in zip(elements.codes, positions, strict=True)
    ]
    q = rng.uniform(0, 0.06, count)
    table = {"gene_id": _gene_names(count), "variant_id": np.array(ids), "pval_nominal": q / 1000, "qval": q}
    write_tsv(path, table)


def _write_assay(path: Path, elements: Variants, rng: np.random.Generator) -> None:
    count = len(elements)
    active = np.append(np.isin(elements.extra["tissue"], ["all", "liver"]), np.zeros(count, bool))
    labels = rng.random(2 * count) < np.where(active, 0.85, 0.05)
    table = {
        "chrom": np.tile(elements.columns()["chrom"], 2),
        "pos": np.append(elements.positions, elements.positions + 5000),
        "label": labels.astype(int),
        "good": rng.normal(1.5 * labels).round(3),
        "useless": rng.normal(size=2 * count).round(3),
    }
    write_tsv(path, table)


def _write_sequence(folder: Path, elements: Variants, starts: Array, rng: np.random.Generator) -> None:
    lines = []
    for chrom, rows in elements.by_chromosome(GENOME):
        bases = bytearray(np.frombuffer(b"ACGT", np.uint8)[rng.integers(0, 4, GENOME.lengths[chrom])])
        for start, tissue in zip(starts[rows], elements.extra["tissue"][rows], strict=True):
            word = WORDS.get(tissue, "").encode()
            for at, strand in ((300, word), (600, word[::-1].translate(bytes.maketrans(b"ACGT", b"TGCA")))):
                bases[start + at : start + at + len(word)] = strand
        text = bases.decode()
        lines += [f">{chrom} simulated", *(text[at : at + 80] for at in range(0, len(text), 80))]
    _write_lines(folder.parent / "genome.fa", lines)
    lines = []
    for number, (name, consensus) in enumerate(WORDS.items(), 1):
        lines.append(f">SIM{number}.1\t{name.upper()}_FACTOR")
        for base in "ACGT":
            counts = [rng.integers(0, 6) + 60 * (letter == base) for letter in consensus]
            lines.append(f"{base} [ {' '.join(f'{count:3}' for count in counts)} ]")
    _write_lines(folder / "tfs.pfm", lines)


def _gene_names(count: int) -> Array:
    return np.array([f"GENE{number}" for number in range(1, count + 1)])


def _write_genes(folder: Path, elements: Variants, rng: np.random.Generator) -> None:
    names, tissues, forward = (
        _gene_names(len(elements)),
        elements.extra["tissue"],
        rng.random(len(elements)) < 0.5,
    )
    tss = elements.positions + np.where(tissues == "all", 0, np.where(forward, 2000, -2000))
    place = {"chrom": elements.columns()["chrom"], "tss": tss, "strand": np.where(forward, "+", "-")}
    write_tsv(folder / "tss.tsv", {"gene": names} | place)
    sets = {f"{tissue}_genes": rng.choice(names[tissues == tissue], 35, replace=False) for tissue in TISSUES}
    sets |= {f"random_{number}": rng.choice(names, 30, replace=False) for number in range(1, 11)}
    _write_lines(
        folder / "sets.gmt", ["\t".join([name, "simulated", *genes]) for name, genes in sets.items()]
    )
    _write_lines(folder / "gene_list.txt", names[tissues == "liver"].tolist())
