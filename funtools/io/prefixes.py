"""Arguments that name files: a prefix in which `@` stands for the chromosome, or `NAME=path`."""

import os
from collections.abc import Sequence

from funtools.errors import DataError
from funtools.feedback import listing
from funtools.genome import ALL_CHROMOSOMES

AUTOSOMES = tuple(map(str, range(1, 23)))
COMPRESSIONS = ("", ".gz", ".bgz", ".bz2", ".xz", ".zst")


def split_name(argument: object) -> tuple[str | None, str]:
    """The two sides of `NAME=path`. A file whose own name has a `=` is not split."""
    name, marked, path = str(argument).partition("=")
    return (name, path) if marked and name and not os.path.exists(str(argument)) else (None, str(argument))


def existing(path: str) -> str | None:
    """`path`, or a compressed file of that name."""
    return next((path + suffix for suffix in COMPRESSIONS if os.path.isfile(path + suffix)), None)


def expand_prefix(
    prefix: str, suffix: str, chromosomes: Sequence[str] | None = None
) -> dict[str | None, str]:
    """The prefix of each chromosome's file, or {None: prefix} if one file holds them all.

    The chromosome takes the place of `@`, or else follows the prefix. Each of `chromosomes` (default:
    1 to 22) needs its file with `suffix`, which may be compressed.
    """
    if existing(prefix + suffix):
        return {None: prefix}
    pattern = prefix if "@" in prefix else prefix + "@"
    expected = chromosomes if chromosomes and chromosomes != ALL_CHROMOSOMES else AUTOSOMES
    names = {chrom: chrom.join(pattern.rsplit("@", 1)) for chrom in expected}
    absent = [chrom for chrom, name in names.items() if not existing(name + suffix)]
    if len(absent) == len(names):
        first = names[absent[0]] if "@" in prefix else prefix
        raise DataError(f"{first}{suffix} does not exist; check the prefix")
    if absent:
        raise DataError(
            f"{names[absent[0]]}{suffix} does not exist (no file for chromosome {listing(absent, 4)}); "
            "supply it, or name the chromosomes to use with --chromosomes"
        )
    return dict(names.items())
