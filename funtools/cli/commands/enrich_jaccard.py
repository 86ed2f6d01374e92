from contextlib import nullcontext
from typing import Annotated

import typer

from funtools.cli.enrich_options import SCORES_HELP, Part, States, Table, check_output, write_result
from funtools.cli.options import ChainFile, Output, VariantsFile, require_variants
from funtools.cli.registry import command


@command("enrich jaccard")
def jaccard(
    scores: Annotated[list[str], typer.Argument(metavar="SCORES...", help=SCORES_HELP)],
    within: Annotated[
        str | None, typer.Option(metavar="BED", help="Compare only inside these regions, such as promoters.")
    ] = None,
    variants: VariantsFile = None,
    chain: ChainFile = None,
    states: States = None,
    part: Part = "score",
    cluster: Annotated[
        bool, typer.Option("--cluster", help="Put the matrix in clustering order, not the input's.")
    ] = False,
    table: Table = None,
    output: Output = None,
) -> None:
    """Measure how far tissues share their functional regions.

    The generalised Jaccard index is the sum of two tissues' smaller scores over the sum of their larger
    ones: for BED files, the intersection over the union. It runs over all bases, or over --variants, or
    over the variants that an .h5 was scored at. A place without a score counts as 0.

    The table `jaccard` is the square matrix. The table `layout` has the tissues in clustering order, with
    two coordinates from multidimensional scaling.

    Examples:
      # All pairs, genome-wide
      funtools enrich jaccard demo/enrich/active
      # At variants
      funtools enrich jaccard demo/enrich/active --variants demo/variants.vcf
      # Within promoters
      funtools enrich jaccard demo/enrich/active --within demo/enrich/promoters.bed
      # Clustering order and coordinates
      funtools enrich jaccard demo/enrich/active --table layout
    """
    from funtools.enrich import jaccard as method
    from funtools.io.scores import open_scores
    from funtools.io.variants import read_variants

    require_variants(variants, chain)
    stored = check_output(output, table, ["jaccard", "layout"])
    with (
        open_scores(scores, states, [part]) as opened,
        open_scores([within]) if within else nullcontext() as mask,
    ):
        index = method.jaccard(opened, read_variants(variants, chain) if variants else None, mask)
    order = method.cluster_order(index) if cluster else None
    tables = {"jaccard": method.matrix_table(opened.names, index, order)}
    if stored or table == "layout":
        tables["layout"] = method.layout_table(opened.names, index)
    write_result(output, "jaccard", tables, [*scores, within, variants, chain], table)
