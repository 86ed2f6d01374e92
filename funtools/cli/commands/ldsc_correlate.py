from typing import Annotated

import typer

from funtools.cli.options import Output
from funtools.cli.registry import command


@command("ldsc-weight correlate")
def correlate(
    results: Annotated[
        list[str],
        typer.Argument(metavar="RESULTS...", help="The output of `tissues`, for two or more traits."),
    ],
    jaccard: Annotated[
        str, typer.Option(metavar="MATRIX", help="The tissues' Jaccard indices, from `enrich jaccard`.")
    ],
    share: Annotated[
        float,
        typer.Option(
            min=0, max=1, metavar="C", help="The share of the eigenvalues that the effective tissues make up."
        ),
    ] = 0.995,
    matrix: Annotated[
        bool, typer.Option("--matrix", help="Print the correlations as a square matrix.")
    ] = False,
    output: Output = None,
) -> None:
    """Correlate traits by their z scores across tissues.

    There is a row for each two traits: trait1 trait2 r p fdr tissues effective_tissues. Tissues resemble each
    other, so the two-sided p-value counts only their effective number.

    Examples:
      # Which traits act in the same tissues
      funtools enrich jaccard scores.h5 -o jaccard.tsv
      funtools ldsc-weight correlate tissues.tsv --jaccard jaccard.tsv
    """
    from funtools.io.results import write_tables
    from funtools.ldsc.correlate import correlate

    found = correlate(results, jaccard, share)
    write_tables(
        output,
        "trait-correlations",
        {"results": found.matrix() if matrix else found.pairs()},
        [*results, jaccard],
    )
