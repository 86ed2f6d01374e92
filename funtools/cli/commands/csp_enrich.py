from typing import Annotated, Literal

import typer

from funtools.cli import csp_options as csp
from funtools.cli.options import Output
from funtools.cli.registry import command


@command("csp enrich")
def enrich(
    study: csp.StudyOptions,
    model: csp.PatternModel,
    permutations: Annotated[
        int, typer.Option(min=1, max=10**9, metavar="N", help="Permutations per trait.")
    ] = 10_000,
    table: Annotated[
        Literal["enrichment", "traits", "variants", "states"],
        typer.Option(metavar="NAME", help="The table to print: enrichment, traits, variants or states."),
    ] = "enrichment",
    output: Output = None,
) -> None:
    """Test which patterns a trait's variants fall in, more or less often than null variants do.

    With a panel, each lead brings its proxies. Leads that share one, or a locus, form an LD cluster, which
    counts once. Prints `trait pattern observed expected fold p fdr`; p is two-sided.

    An .h5 output also has the tables `traits`, `variants` (which ones the two-group model calls enriched)
    and `states` (the mean z-score of each state in each cluster of epigenomes, less that of the null
    variants).

    Examples:
      # Every trait of a catalogue
      funtools csp enrich demo/csp/states --model csp.h5 --variants demo/csp/catalog.tsv \\
          --bfile demo/gwas/panel -o traits.h5
      # The states and clusters behind one trait
      funtools csp enrich demo/csp/states --model csp.h5 --variants demo/csp/catalog.tsv \\
          --trait platelets --table states
    """
    from funtools.csp.enrich import KIND, enrich_traits
    from funtools.io.files import require_format
    from funtools.io.results import write_tables

    require_format(output, "text", "h5")
    tables = enrich_traits(*study.load(model), permutations, study.seed)
    write_tables(output, KIND, tables, study.inputs(model), table)
