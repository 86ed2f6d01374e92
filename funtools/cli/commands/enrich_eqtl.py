from typing import Annotated

import typer

from funtools.cli.enrich_options import (
    SCORES_HELP,
    Part,
    States,
    Table,
    Threshold,
    check_output,
    write_result,
)
from funtools.cli.options import ChainFile, Output
from funtools.cli.registry import command


@command("enrich eqtl")
def eqtl(
    scores: Annotated[
        list[str], typer.Option("--scores", metavar="SCORES", help=SCORES_HELP + " Repeatable.")
    ],
    eqtls: Annotated[
        list[str],
        typer.Option(
            metavar="FILE",
            help="One tissue's GTEx file or variants, or NAME=path; or a directory of them. Repeatable.",
        ),
    ],
    chain: ChainFile = None,
    qvalue: Annotated[
        float, typer.Option(min=0, max=1, metavar="Q", help="Keep eGenes with a q-value up to this.")
    ] = 0.05,
    all_pairs: Annotated[
        bool, typer.Option("--all-pairs", help="Keep every significant pair, not only each gene's lead.")
    ] = False,
    states: States = None,
    part: Part = "score",
    threshold: Threshold = 0.5,
    table: Table = None,
    output: Output = None,
) -> None:
    """Find the tissue whose functional regions are richest in each tissue's eQTLs.

    For each pair, the eQTL tissue's share of the eQTLs that are functional in a tissue is compared with its
    share of those functional only in others. An eQTL weighs one over the number of tissues that have it, so
    give all eQTL tissues at once. The table `pairs` has every pair, best first within each eQTL tissue, and
    `best` has the first of each.

    GTEx's eGenes and significant pairs (v6 to v8) are read as they come. v8 is hg38: against hg19 scores it
    is refused unless --chain lifts it.

    Examples:
      # The best tissue for each set of eQTLs
      funtools enrich eqtl --scores demo/enrich/active --eqtls demo/enrich/eqtls --table best
    """
    from funtools.enrich.eqtl import eqtl_enrichment, lift_eqtls
    from funtools.io.gtex import read_eqtls
    from funtools.io.scores import open_scores

    check_output(output, table, ["pairs", "best"])
    with open_scores(scores, states, [part]) as opened:
        found = read_eqtls(eqtls, qvalue, all_pairs)
        tables = eqtl_enrichment(opened, lift_eqtls(found, chain) if chain else found, threshold)
    write_result(output, "eqtl-enrichment", tables, [*scores, *eqtls, chain], table)
