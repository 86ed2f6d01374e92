"""Chromosome names, lengths, builds and regions."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from funtools.errors import DataError, UsageError
from funtools.feedback import listing

DATA = Path(__file__).parent / "data"
MAX_POSITION = 2**32 - 1
ALL_CHROMOSOMES = ["ALL"]
"""What `chromosome_list` makes of `all`."""

# PLINK's numbers. They are a second choice, because other species do have a chromosome 23.
_NUMBERED = {"23": "X", "24": "Y", "25": "X", "26": "M", "XY": "X", "X": "23", "Y": "24"}
_BUILD_NAMES = {"hg18": "hg18|ncbi36|b36", "hg19": "hg19|grch37|b37|hs37d5", "hg38": "hg38|grch38|b38"}


def is_whole_number(text: str) -> bool:
    """Digits that fit an int64. `int` refuses some thousands of them."""
    return text.isdecimal() and len(text) < 19


def chromosome_key(name: str) -> str:
    """One spelling for `1`, `chr1` and `Chr1`, and for `MT` and `chrM`."""
    key = name.upper().removeprefix("CHR")
    return "M" if key == "MT" else key


def chromosome_order(name: str) -> tuple[int, int, str]:
    """Sort key: numbers, then X, Y and M, then scaffolds."""
    key = chromosome_key(name)
    if is_whole_number(key):
        return 0, int(key), ""
    return (1, "XYM".index(key), "") if key in ("X", "Y", "M") else (2, 0, key)


def chromosome_list(text: str | None) -> list[str] | None:
    """The chromosomes in `22`, `chr1,chrX` or `1,20-22`, in order and as `chromosome_key` spells them."""
    if text is None:
        return None
    problem = UsageError(f"cannot use --chromosomes {text!r}; write them as 22, 1,20-22,X or all")
    names: set[str] = set()
    for part in re.sub(r"\s*-\s*", "-", text).replace(",", " ").split():
        span = re.fullmatch(r"(?:chr)?(\d{1,3})-(?:chr)?(\d{1,3})", part, re.IGNORECASE)
        if not chromosome_key(part) or (span and int(span[1]) > int(span[2])):
            raise problem
        names.update(map(str, range(int(span[1]), int(span[2]) + 1)) if span else [chromosome_key(part)])
    if not names:
        raise problem
    return ALL_CHROMOSOMES if names >= {*ALL_CHROMOSOMES} else sorted(names, key=chromosome_order)


def autosomes(chromosomes: Iterable[str]) -> list[str]:
    """The numbered chromosomes or arms; where there are none, all but the sex chromosomes and organelles."""
    keys = {chrom: chromosome_key(chrom) for chrom in chromosomes}
    # With no X by name and nothing above 26, 23 to 26 are PLINK's codes.
    coded = set() if {"X", "Z", "27"} & set(keys.values()) else {"23", "24", "25", "26"}
    numbered = [chrom for chrom, key in keys.items() if re.fullmatch(r"\d+[A-Z]?", key) and key not in coded]
    return numbered or [chrom for chrom, key in keys.items() if key not in {*coded, *"XYWZM", "XY"}]


def build_named_in(text: str) -> str | None:
    """The build that `text` mentions, if it mentions exactly one."""
    named = [
        build
        for build, pattern in _BUILD_NAMES.items()
        if re.search(rf"(?<![a-z0-9])({pattern})(?![a-z0-9])", text, re.IGNORECASE)
    ]
    return named[0] if len(named) == 1 else None


@dataclass(frozen=True)
class Region:
    """0-based and half-open."""

    chrom: str
    start: int
    end: int


@dataclass(frozen=True)
class Genome:
    """Chromosomes in order, with their lengths."""

    lengths: Mapping[str, int]
    source: str = field(default="the genome", compare=False)
    exact: bool = True
    """False where a length is only the last position seen, as in a bedGraph."""

    def __iter__(self) -> Iterator[str]:
        return iter(self.lengths)

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {chromosome_key(name): name for name in self.lengths}

    def find(self, name: str) -> str | None:
        """This genome's spelling of a chromosome, or None if it has no such one."""
        if name in self.lengths:
            return name
        key = chromosome_key(name)
        if key in self._by_key:
            return self._by_key[key]
        return None if self._has_many_autosomes else self._by_key.get(_NUMBERED.get(key, ""))

    def numbers_of(self, names: Iterable[str]) -> list[int]:
        """Each chromosome's place in this genome, or -1."""
        places = {chrom: place for place, chrom in enumerate(self)}
        return [places.get(self.find(name) or "", -1) for name in names]

    @cached_property
    def _has_many_autosomes(self) -> bool:
        return "27" in self._by_key or {"23", "X"} <= self._by_key.keys()

    @cached_property
    def build(self) -> str | None:
        """The known build with these lengths, if any."""
        if not self.exact:
            return None
        for build, known in known_builds().items():
            shared = [(length, known.find(name)) for name, length in self.lengths.items()]
            agree = [length == known.lengths[name] for length, name in shared if name]
            if agree and all(agree):
                return build
        return None

    def describe(self) -> str:
        return f"{self.source} (likely {self.build})" if self.build else self.source

    def region(self, text: str) -> Region:
        """Parse `chr1` or `chr1:1,001-2,000` (1-based, inclusive), and clip it to the chromosome."""
        if whole := self.find(text):
            return Region(whole, 0, self.lengths[whole])
        parts = re.fullmatch(r"([^:]+)(?::(\d+)(?:-(\d+))?)?", re.sub(r"[,\s]", "", text))
        first, last = (int(parts[2] or 1), int(parts[3] or parts[2] or 1)) if parts else (0, 0)
        if not parts or not 1 <= first <= last:
            raise UsageError(f"cannot read the region {text!r}; write it as chr1:1,001-2,000 (from 1)")
        chrom = self.find(parts[1])
        if chrom is None:
            raise DataError(f"{self.source} has no {parts[1]}; choose one of {listing(list(self))}")
        length = self.lengths[chrom]
        if first > length and self.exact:
            raise DataError(
                f"the region {text} starts past the end of {chrom} ({length:,} bp) in {self.describe()}; "
                "check the build"
            )
        return Region(chrom, min(first - 1, length), min(last, length))


@cache
def known_builds() -> dict[str, Genome]:
    header, *rows = (line.split("\t") for line in (DATA / "chromosomes.tsv").read_text().splitlines())
    return {
        build: Genome({row[0]: int(row[column]) for row in rows}, build)
        for column, build in enumerate(header[1:], 1)
    }


def sorted_genome(lengths: Iterable[tuple[str, int]], source: str, exact: bool = True) -> Genome:
    return Genome(dict(sorted(lengths, key=lambda item: chromosome_order(item[0]))), source, exact)


def merge_genomes(genomes: Sequence[Genome]) -> Genome:
    """The chromosomes of all, spelled as in the first that has each. Refuses a mix of builds."""
    ordered = sorted(genomes, key=lambda genome: not genome.exact)
    _refuse_mixed_builds([genome for genome in ordered if genome.build])
    merged = ordered[0]
    owners = dict.fromkeys(merged, merged)
    for genome in ordered[1:]:
        if genome.lengths == merged.lengths:
            continue
        lengths = dict(merged.lengths)
        for name, length in genome.lengths.items():
            ours = merged.find(name)
            if ours is None or genome.find(ours) != name:
                lengths[name], owners[name] = length, genome
                continue
            # hg19 and GRCh37 differ in the mitochondrion alone.
            if owners[ours].exact and chromosome_key(ours) != "M":
                _check_length(ours, lengths[ours], owners[ours], length, genome)
            lengths[ours] = max(length, lengths[ours])
        merged = Genome(lengths, merged.source, merged.exact)
    return sorted_genome(merged.lengths.items(), merged.source, merged.exact)


def _refuse_mixed_builds(genomes: Sequence[Genome]) -> None:
    for genome in genomes[1:]:
        if genome.build != genomes[0].build:
            raise DataError(
                f"{genomes[0].describe()} and {genome.describe()} have different chromosome lengths; "
                "use files of one build"
            )


def _check_length(chrom: str, length: int, owner: Genome, other_length: int, other: Genome) -> None:
    if other_length > length or (other.exact and other_length != length):
        raise DataError(
            f"{chrom} ends at {length:,} in {owner.describe()} but at {other_length:,} in "
            f"{other.describe()}; use files of one build"
        )
