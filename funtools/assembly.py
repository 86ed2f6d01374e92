"""Placing results on a genome browser's assembly."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from funtools.bins import Grid
from funtools.errors import DataError, UsageError
from funtools.feedback import note
from funtools.genome import Genome, build_named_in, chromosome_key, known_builds, merge_genomes

_REVISED_MITOCHONDRION = 16_569


@dataclass(frozen=True)
class Placement:
    """A file's chromosomes under UCSC's names and lengths."""

    genome: Genome
    names: dict[str, str]
    """UCSC's name, by the file's."""


def choose_assembly(genomes: Sequence[Genome], asked: str | None) -> str:
    """UCSC's name for the one assembly of these files. `asked` may be an alias, such as GRCh37."""
    merge_genomes(genomes)  # refuses a mix of builds
    told = next((genome for genome in genomes if genome.build), None)
    if asked is None:
        if told is None or told.build is None:
            reason = "are not those of hg19 or hg38" if genomes[0].exact else "are unknown"
            raise DataError(
                f"the chromosome lengths of {genomes[0].source} {reason}; "
                "name its UCSC assembly with --genome, such as hg19 or mm10"
            )
        return told.build
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*(\.p?\d+)?", asked):
        raise UsageError(f"cannot use --genome {asked}; give a UCSC assembly's name, such as hg19 or mm10")
    assembly = build_named_in(asked) or asked
    if told and told.build != assembly:
        raise DataError(
            f"{told.source} has the chromosome lengths of {told.build}; leave out --genome {asked}"
        )
    return assembly


def place(grid: Grid, assembly: str) -> Placement:
    """Refuses a file whose chromosomes reach past those of hg19 or hg38."""
    genome, known = grid.genome, known_builds().get(assembly, Genome({}))
    names, lengths = {}, {}
    for chrom, length in genome.lengths.items():
        name = known.find(chrom) or _ucsc_spelling(chrom, length, assembly)
        names[chrom], lengths[name] = name, known.lengths.get(name, length)
        # Without true lengths, a chromosome ends with its last bin, which may overhang.
        if length - lengths[name] > (0 if genome.exact else grid.bin_size - 1):
            raise DataError(
                f"{chrom} reaches {length:,} in {genome.source} but ends at {lengths[name]:,} in {assembly}; "
                "check --genome"
            )
        if genome.exact:
            lengths[name] = length
    if len(lengths) < len(names):
        raise DataError(f"{genome.source} has one chromosome under two names; make it from one naming scheme")
    if genome.exact and known.lengths and genome.build != assembly:
        note(f"the chromosome lengths of {genome.source} are not {assembly}'s; it is shown there as asked")
    return Placement(Genome(lengths, genome.source), names)


def _ucsc_spelling(chrom: str, length: int, assembly: str) -> str:
    """Scaffolds keep their names, as does everything on an assembly that goes by its accession."""
    key = chromosome_key(chrom)
    if assembly.startswith(("GCA_", "GCF_")) or not re.fullmatch(r"\d{1,2}[ABLR]?|[MWYZ]|[IVX]+", key):
        return chrom
    # hg19's chrM is an older sequence than GRCh37's.
    return "chrMT" if (assembly, key, length) == ("hg19", "M", _REVISED_MITOCHONDRION) else f"chr{key}"
