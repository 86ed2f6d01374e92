"""Options that the `stack-hmm` commands share."""

from typing import Annotated

import typer

Counts = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="COUNTS...",
        help="Files from `count` or `correct`, or ChromHMM's _signal files or their directory.",
    ),
]
Calls = Annotated[
    list[str],
    typer.Argument(
        metavar="CALLS...", help="Files from `binarize`, or ChromHMM's _binary files or their directory."
    ),
]
TextBinSize = Annotated[
    int | None,
    typer.Option(
        "--bin-size",
        min=1,
        max=10**9,
        metavar="BP",
        help="The bin size of ChromHMM's files, which do not record it. Default: 200.",
    ),
]
Sizes = Annotated[
    str | None,
    typer.Option(
        "--genome",
        metavar="BUILD|FILE",
        help="hg19, hg38 or a file of chromosome sizes. Default: the BAM and bigWig headers.",
    ),
]
Peaks = Annotated[bool, typer.Option("--peaks", help="Every BED file in the sheet holds peaks.")]
Chromosomes = Annotated[
    str | None,
    typer.Option(metavar="LIST", help="Such as 22, 1-22,X or all. Default: autosomes if stacked, else all."),
]
ModelFile = Annotated[
    str,
    typer.Option(
        "--model", metavar="MODEL", help="An .h5 from `stack-hmm train`, or ChromHMM's model_K.txt."
    ),
]
ModelStates = Annotated[
    int | None,
    typer.Option(
        "--states", min=1, metavar="K", help="Which model of a range. Default: the one with the lowest BIC."
    ),
]
