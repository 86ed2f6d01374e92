"""Arguments that name files: a prefix in which `@` stands for the chromosome, or `NAME=path`."""

import os
import re
from collections.abc import Sequence

from funtools.errors import DataError, UsageError
from funtools.feedback import listing
from funtools.genome import chromosome_key, chromosome_order

AUTOSOMES = tuple(map(str, range(1, 23)))
COMPRESSIONS = ("", ".gz", ".bgz", ".bz2", ".xz", ".zst")


def chromosome_list(text: str | None) -> list[str] | None:
    """The chromosomes in `22`, `chr1,chrX` or `1,20-22`, as `chromosome_key` spells them."""
    if text is None:
        return None
    names: set[str] = set()
    for part in text.replace(" ", "").split(","):
        span = re.fullmatch(r"(?:chr)?(\d{1,3})-(?:chr)?(\d{1,3})", part, re.IGNORECASE)
        if not chromosome_key(part) or (span and int(span[1]) > int(span[2])):
            raise UsageError(f"cannot use --chromosomes {text}; write them as 22, 1,2,X or 1,20-22")
        names.update(map(str, range(int(span[1]), int(span[2]) + 1)) if span else [chromosome_key(part)])
    return sorted(names, key=chromosome_order)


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
    names = {chrom: chrom.join(pattern.rsplit("@", 1)) for chrom in chromosomes or AUTOSOMES}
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
