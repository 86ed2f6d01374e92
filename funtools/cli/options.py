"""Options that several commands share. Paths stay strings, because `-` and `MARK=path` are not paths."""

import re
from typing import Annotated

import typer

from funtools.errors import UsageError

Output = Annotated[
    str | None,
    typer.Option(
        "--output", "-o", metavar="FILE", help="Write here; the extension picks the format. Default: stdout."
    ),
]
StoreOutput = Annotated[
    str, typer.Option("--output", "-o", metavar="FILE.h5", help="The HDF5 file to write.")
]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="Seed for any random choices.")]
Samples = Annotated[
    str | None,
    typer.Option(metavar="SHEET", help="A sheet of sample, mark and file; paths are relative to the sheet."),
]
VariantsFile = Annotated[
    str | None,
    typer.Option(
        "--variants", metavar="VARIANTS", help="A VCF, BED, .bim or table with chrom and pos columns."
    ),
]
ChainFile = Annotated[
    str | None,
    typer.Option("--chain", metavar="FILE", help="Lift the variants through this UCSC chain file."),
]
FeatureInputs = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="INPUT...", help="Tracks (or MARK=path), files from `valley`, or a feature table."
    ),
]
TrackGenome = Annotated[
    str | None,
    typer.Option(
        "--genome",
        metavar="BUILD|FILE",
        help="Chromosome lengths for bedGraph input: hg19, hg38 or a sizes file.",
    ),
]
Active = Annotated[
    str | None,
    typer.Option(metavar="K,K", help="The functional classes, such as 8,9. Default: by their profiles."),
]
Categorical = Annotated[
    list[str] | None,
    typer.Option(
        "--categorical", metavar="NAME", help="A covariate whose numbers are categories. Repeatable."
    ),
]
NoValley = Annotated[
    bool, typer.Option("--no-valley", help="Use histone tracks as they are, as peak calls need.")
]


def require_variants(variants: str | None, chain: str | None) -> None:
    if chain and not variants:
        raise UsageError("--chain lifts variants; give them with --variants")


def parse_counts(text: str, option: str, low: int, high: int) -> list[int]:
    """Whole numbers given as `9`, `8,9`, `3-12` or `5-100:5`, in increasing order."""
    counts: set[int] = set()
    for part in text.replace(" ", "").split(","):
        found = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9})(?::([1-9]\d{0,8}))?)?", part)
        if not found or not low <= int(found[1]) <= int(found[2] or found[1]) <= high:
            raise UsageError(
                f"cannot use {option} {text}; give numbers from {low} to {high}, as 9, 8,9, 3-12 or 4-12:2"
            )
        counts.update(range(int(found[1]), int(found[2] or found[1]) + 1, int(found[3] or 1)))
    return sorted(counts)
