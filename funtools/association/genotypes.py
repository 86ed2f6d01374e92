"""The variants of a panel that take part in a scan, and their principal components."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from funtools._native.scan import centre
from funtools.arrays import Floats, Ints, distinct, is_among
from funtools.errors import DataError, UsageError
from funtools.feedback import listing, note
from funtools.genome import ALL_CHROMOSOMES, autosomes, chromosome_key
from funtools.io.files import StrPath, display_name
from funtools.io.findings import read_result
from funtools.io.inputs import input_format
from funtools.io.plink import Panel, open_panel
from funtools.io.variants import Variants, lift, read_variants
from funtools.io.vcf import open_vcf
from funtools.parallel import thread_map

_ALLELE_COLUMNS = {"allele": ("allele", "alt", "a1"), "other_allele": ("other_allele", "ref", "a2")}
PAPER_COMPONENTS = 20
MOST_PCA_VARIANTS = 200_000
_WINDOW, _LEAST_WINDOWS = 50_000, 100
_POSITION_BITS = 32
_COMPLEMENT = str.maketrans("ACGT", "TGCA")


@dataclass(frozen=True)
class Genotypes:
    panel: Panel
    rows: Ints
    """The panel's rows on the chosen chromosomes."""
    places: Ints
    """For each of `rows`: its chromosome's number, and the position in the low 32 bits."""
    chromosomes: dict[str, int]

    @classmethod
    def of(cls, panel: Panel, chromosomes: Sequence[str] | None = None) -> "Genotypes":
        """On these chromosomes, or `all`. Default: the autosomes, if there are any."""
        numbers: dict[str, int] = {}
        blocks = []
        for block in panel.marker_blocks():
            codes = [numbers.setdefault(chromosome_key(name), len(numbers)) for name in block.chromosomes]
            blocks.append(np.array(codes)[block.codes] << _POSITION_BITS | block.positions)
        places = np.concatenate(blocks)
        keys = [chromosome_key(name) for name in chromosomes or ()]
        chosen = [*numbers] if keys == ALL_CHROMOSOMES else keys or autosomes(numbers) or [*numbers]
        if not numbers.keys() & chosen:
            raise DataError(f"{panel.name} has nothing on {listing(chosen)}, only on {listing([*numbers])}")
        if not (others := [key for key in numbers if key not in chosen]):
            return cls(panel, np.arange(len(places)), places, numbers)
        if not keys:
            note(f"only autosomes are tested; `--chromosomes all` adds {listing(others, 4)}")
        rows = np.flatnonzero(np.array([key in chosen for key in numbers])[places >> _POSITION_BITS])
        return cls(panel, rows, places[rows], numbers)

    def people(self, columns: Ints) -> Panel:
        """The panel of these of its samples."""
        return self.panel.select([self.panel.samples[column] for column in columns])

    def find(self, variants: Variants) -> Ints:
        """The distinct rows at the variants' positions; with their alleles too, where they state those."""
        numbers = np.array([self.chromosomes.get(chromosome_key(name), -1) for name in variants.chromosomes])
        wanted = numbers[variants.codes] << _POSITION_BITS | variants.positions
        found = np.flatnonzero(is_among(self.places, wanted[variants.positions > 0]))
        if len(found) and _ALLELE_COLUMNS.keys() <= variants.extra.keys():
            theirs = zip(wanted, *(variants.extra[key] for key in _ALLELE_COLUMNS), strict=True)
            listed = {(at, _alleles(one, other)) for at, ones, other in theirs for one in ones.split(",")}
            markers = self.panel.markers_at(self.rows[found])
            ours, names = zip(self.places[found], markers.a1, markers.a2, strict=True), markers.alleles
            found = found[[(at, _alleles(names[a1], names[a2])) in listed for at, a1, a2 in ours]]
        if not len(found):
            raise DataError(
                f"{self.panel.name} has none of the variants of {variants.source}; "
                "check that both are of one build, or lift the list with --chain"
            )
        matched, asked = len(distinct(self.places[found])), len(distinct(wanted))
        note(f"{self.panel.name} has {matched:,} of the {asked:,} positions in {variants.source}")
        return self.rows[found]

    def components(self, columns: Ints, count: int | None = None, maf: float = 0.05) -> Floats:
        """These people x principal components. Default: the paper's 20, where the data can bear them."""
        if count is None:
            count = min(PAPER_COMPONENTS, len(columns) // 3)
            if len(np.unique(self.places[:: 1 + len(self.places) // 50_000] // _WINDOW)) < _LEAST_WINDOWS:
                note("no principal components: variants within 5 Mb show local haplotypes, not ancestry")
                count = 0
        if not count:
            return np.empty((len(columns), 0))
        rows = self.rows[:: -(-len(self.rows) // MOST_PCA_VARIANTS)]
        return principal_components(self.people(columns), rows, count, maf)


def _alleles(first: str, second: str) -> tuple[str, ...]:
    """One spelling for a pair in either order and on either strand."""
    pair = first.upper(), second.upper()
    return min(tuple(sorted(pair)), tuple(sorted(each.translate(_COMPLEMENT)[::-1] for each in pair)))


def principal_components(panel: Panel, rows: Ints, count: int, maf: float = 0.05) -> Floats:
    """The leading eigenvectors of the relationship matrix, from the `rows` that are above `maf`."""
    from threadpoolctl import threadpool_limits

    people = len(panel.samples)

    def relationships(block: Ints) -> tuple[int, Floats]:
        variants, calls = centre(panel.packed(block), people, maf, people // 2)
        frequencies = variants["copies"] / (2 * (people - variants["missing"]))
        scaled = calls / np.sqrt(2 * frequencies * (1 - frequencies))[:, None]
        return len(variants), scaled.T @ scaled

    total, used = np.zeros((people, people)), 0
    with threadpool_limits(1, "blas"):
        for variants, part in thread_map(relationships, panel.blocks(rows, max(1 << 19, 512 * people))):
            total += part
            used += variants
        sizes, vectors = np.linalg.eigh(total)
    if count > (sizes > 1e-8 * sizes[-1]).sum():
        raise DataError(
            f"{used:,} common variants in {people:,} individuals cannot give {count} principal components; "
            "lower --pcs"
        )
    note(f"{count} principal components from {used:,} common variants")
    leading = vectors[:, ::-1][:, :count]
    return leading * np.sign(leading[abs(leading).argmax(axis=0), np.arange(count)])


def read_hits(path: StrPath, chain: StrPath | None = None) -> Variants:
    """A result of `gqtl`, as text or `.h5`, or any list of variants."""
    if input_format(path) != "h5":
        return read_variants(path, chain, optional=_ALLELE_COLUMNS)
    found = read_result(path, ["chrom", "id", *_ALLELE_COLUMNS], ["pos"])
    if not len(found["pos"]):
        raise DataError(f"{path} has no hits; there is nothing to look up")
    names, codes = np.unique(found["chrom"], return_inverse=True)
    positions, alleles = (
        np.nan_to_num(found["pos"]).astype(np.int64),
        {key: found[key] for key in _ALLELE_COLUMNS},
    )
    variants = Variants(display_name(path), names.tolist(), codes, positions, found["id"], extra=alleles)
    return variants if chain is None else lift(variants, chain)


@contextmanager
def open_genotypes(
    bfile: StrPath | None = None, vcf: Sequence[StrPath] = (), chromosomes: Sequence[str] | None = None
) -> Iterator[Genotypes]:
    """A PLINK prefix (with `@` for the chromosome) or VCF files."""
    if bool(bfile) == bool(vcf):
        raise UsageError("give the genotypes with either --bfile PREFIX or --vcf FILE")
    if bfile:
        keys = [chromosome_key(name) for name in chromosomes or ()]
        yield Genotypes.of(open_panel(bfile, keys), chromosomes)
    else:
        with open_vcf(vcf) as panel:
            yield Genotypes.of(panel, chromosomes)
