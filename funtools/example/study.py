"""A simulated study, with a trans-regulator, the variant that sets its level, and a case effect."""

from pathlib import Path

import numpy as np

from funtools.arrays import Bools, Floats, Ints
from funtools.io.outputs import open_output
from funtools.io.tsv import format_header, format_rows, repeated, text_column, write_tsv

PEOPLE = [f"S{number:02}" for number in range(1, 73)]
MARKS = ("H3K27ac", "H3K4me1")
KINDS = ("shared", "regulator", "case")
REGULATOR, VARIANT = "TFA", "rs1000"
MOTIFS = {REGULATOR: "TGACGCATCCAG", "TFB": "CCTAGGTTACAG", "TFC": "GATTCGGCATTC"}
BINS, BIN_SIZE, SPACING, REGION_BINS = 4000, 200, 32, 5
VARIANTS, GENES, TARGETS = 2000, 120, 12

_BACKGROUND, _PEAK = 0.5, 14


def write(directory: Path, rng: np.random.Generator) -> None:
    """study/counts/: read counts of two marks in 72 people, as ChromHMM's _signal file.
    study/regions.bed: the planted regions. The factor TFA marks the `regulator` ones, which hold its motif,
      and the variant rs1000 sets its level. The `case` ones are marked mostly in cases.
    study/genotypes.bed, .bim, .fam, study/status.tsv, study/covariates.tsv: the same people.
    study/expression.bed, study/modules.tsv: 120 genes. TFA and its targets are the module `blue`.
    study/genome.fa, study/motifs.jaspar: the sequence, and the motifs of TFA, TFB and TFC.
    """
    simulate(directory / "study", rng)


def simulate(folder: Path, rng: np.random.Generator, planted: bool = True) -> None:
    """Unless `planted`, the regions still vary between people, but with nothing else in the study."""
    (folder / "counts").mkdir(parents=True, exist_ok=True)
    count, people = len(PEOPLE), {"sample": text_column(PEOPLE)}
    dosages = rng.binomial(2, rng.uniform(0.1, 0.5, (VARIANTS, 1)), (VARIANTS, count))
    causal = dosages[int(VARIANT[2:]) - 1] = rng.permutation(np.resize([0, 1, 1, 2], count))
    _write_genotypes(folder / "genotypes", dosages)
    cases = rng.permutation(count) % 2
    write_tsv(folder / "status.tsv", people | {"status": np.array(["control", "case"])[cases]})
    covariates = {"sex": rng.choice(["F", "M"], count), "age": rng.integers(20, 70, count)}
    write_tsv(folder / "covariates.tsv", people | covariates)

    level = 1.4 * (causal - 1) + rng.normal(0, 0.4, count)
    liability = 1.8 * (cases - 0.5) + rng.normal(0, 0.7, count)
    drivers = np.array([level, liability]) if planted else rng.normal(size=(2, count))
    firsts = np.arange(SPACING // 2, BINS, SPACING)
    kinds = rng.permutation(np.resize(np.arange(len(KINDS)), len(firsts)))
    chances = np.vstack([np.ones(count), 1 / (1 + np.exp(-drivers))])
    marked = rng.random((len(kinds), count)) < chances[kinds]
    _write_counts(folder / "counts" / "study_chr1_signal.txt", firsts, marked, rng)
    starts = firsts * BIN_SIZE
    regions = {
        "chrom": repeated("chr1", len(starts)),
        "start": starts,
        "end": starts + REGION_BINS * BIN_SIZE,
    }
    write_tsv(folder / "regions.bed", regions | {"kind": np.array(KINDS)[kinds]}, header=False)

    targets = starts[kinds == KINDS.index("regulator")]
    _write_sequences(folder, targets if planted else targets[:0], rng)
    _write_expression(folder, level, targets[:TARGETS], rng)


def _write_genotypes(prefix: Path, dosages: Ints) -> None:
    numbers, people = np.arange(1, VARIANTS + 1), text_column(PEOPLE)
    codes = np.array([3, 2, 0])[dosages].reshape(VARIANTS, -1, 4)
    with open_output(f"{prefix}.bed") as out:
        out.write(b"\x6c\x1b\x01" + (codes @ [1, 4, 16, 64]).astype(np.uint8).tobytes())
    chrom, zero, first, second = (repeated(text, VARIANTS) for text in ("chr1", "0", "A", "G"))
    ids, positions = (
        text_column([f"rs{number}" for number in numbers]),
        numbers * (BINS * BIN_SIZE // VARIANTS),
    )
    with open_output(f"{prefix}.bim") as out:
        out.write(format_rows([chrom, ids, zero, positions, first, second]))
    with open_output(f"{prefix}.fam") as out:
        out.write(
            format_rows([people, people, *(repeated(text, len(people)) for text in ("0", "0", "0", "-9"))])
        )


def _write_counts(path: Path, firsts: Ints, marked: Bools, rng: np.random.Generator) -> None:
    rates = np.full((len(PEOPLE), BINS), _BACKGROUND)
    rates[:, firsts[:, None] + np.arange(REGION_BINS)] += _PEAK * marked.T[:, :, None]
    names = [f"{person}_{mark}" for mark in MARKS for person in PEOPLE]
    with open_output(path) as out:
        out.write(format_header(["study", "chr1"]) + format_header(names))
        out.write(format_rows(list(rng.poisson(np.tile(rates, (len(MARKS), 1))))))


def _write_sequences(folder: Path, targets: Ints, rng: np.random.Generator) -> None:
    bases = np.frombuffer(b"ACGT", np.uint8)
    sequence = bases[rng.integers(0, 4, BINS * BIN_SIZE)]
    for factor, word in MOTIFS.items():
        sites = rng.integers(0, len(sequence) - len(word), 60)
        if factor == REGULATOR:
            sites = np.append(sites, targets[:, None] + np.arange(100, 1000, 200))
        sequence[sites[:, None] + np.arange(len(word))] = np.frombuffer(word.encode(), np.uint8)
    with open_output(folder / "genome.fa") as out:
        out.write(b">chr1\n" + format_rows([sequence.view("S80")]))
    with open_output(folder / "motifs.jaspar") as out:
        for number, (factor, word) in enumerate(MOTIFS.items(), 1):
            rows = [
                f"{base} [ {' '.join('97' if base == own else '1' for own in word)} ]\n" for base in "ACGT"
            ]
            out.write(f">SIM{number} {factor}\n{''.join(rows)}".encode())


def _write_expression(folder: Path, level: Floats, targets: Ints, rng: np.random.Generator) -> None:
    """The regulator's gene starts at its variant, and each target at a region that it marks."""
    names = [*MOTIFS, *(f"GENE{number}" for number in range(1, GENES - len(MOTIFS) + 1))]
    starts, values = rng.integers(0, BINS * BIN_SIZE, GENES), rng.normal(size=(GENES, len(PEOPLE)))
    followers = np.arange(len(targets)) + len(MOTIFS)
    starts[0], starts[followers] = int(VARIANT[2:]) * (BINS * BIN_SIZE // VARIANTS), targets
    values[0] = level + 0.2 * values[0]
    values[followers] += 0.8 * level
    values[-TARGETS:] += rng.normal(size=len(PEOPLE))
    modules = np.full(GENES, "grey", object)
    modules[[0, *followers]], modules[-TARGETS:] = "blue", "brown"
    write_tsv(folder / "modules.tsv", {"gene": text_column(names), "module": modules})
    table = {"#chr": repeated("chr1", GENES), "start": starts, "end": starts + 1}
    table |= {"pid": text_column(names), "gid": text_column(names), "strand": rng.choice(["+", "-"], GENES)}
    table |= dict(zip(PEOPLE, (8 + values.T).round(3), strict=True))
    write_tsv(folder / "expression.bed", {name: column[starts.argsort()] for name, column in table.items()})
