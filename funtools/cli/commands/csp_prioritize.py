from typing import Annotated

import typer

from funtools.cli import csp_options as csp
from funtools.cli.options import ChainFile, Output
from funtools.cli.registry import command
from funtools.errors import UsageError


@command("csp prioritize")
def prioritize(
    states: csp.StateFiles,
    model: csp.Predictor,
    credible_set: Annotated[
        str | None, typer.Option(metavar="VARIANTS", help="Fine-mapped variants, with a column such as pip.")
    ] = None,
    gwas: Annotated[
        str | None,
        typer.Option(metavar="VARIANTS", help="All tested variants, with a column such as p or LOG10P."),
    ] = None,
    trait: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which of the predictor's traits.")
    ] = None,
    column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column of pips or of p-values.")
    ] = None,
    set_column: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The column that tells sets apart. Default: set, cs or locus."),
    ] = None,
    alpha: csp.Alpha = 0.05,
    in_sample: Annotated[
        bool,
        typer.Option(
            "--in-sample",
            help="Use the model of all chromosomes. Safe only if these results had no part in it.",
        ),
    ] = False,
    chain: ChainFile = None,
    bin_size: csp.BinSize = None,
    names: csp.Names = None,
    output: Output = None,
) -> None:
    """Reweight credible sets by the predictions, or give each variant of a GWAS its own threshold.

    For credible sets it prints `chrom pos id set pip prior posterior`: each pip times the predicted odds,
    summing to 1 in each set. For a GWAS it prints `chrom pos id p prior threshold significant`: the
    thresholds follow the priors and sum to --alpha. A variant's prior comes from a model trained without
    its chromosome.

    Examples:
      # Which variants of a locus gain?
      funtools csp prioritize demo/csp/states --model predictor.h5 --credible-set demo/csp/credible.tsv
      # Thresholds for a whole GWAS
      funtools csp prioritize demo/csp/states --model predictor.h5 --gwas demo/gwas/cholesterol.tsv \\
          -o thresholds.tsv.gz
    """
    from funtools.csp.predictor import load_predictor
    from funtools.csp.prioritize import one_trait, read_credible_sets, read_gwas, reweight, thresholds
    from funtools.io.files import require_format
    from funtools.io.results import write_tables

    require_format(output, "text", "h5")
    if (credible_set is None) == (gwas is None):
        raise UsageError("give either --credible-set or --gwas")
    predictor = load_predictor(model).only([trait] if trait else [])
    one_trait(predictor)
    variants = (
        read_gwas(gwas, chain, column)
        if gwas
        else read_credible_sets(credible_set or "", chain, column, set_column)
    )
    opened = predictor.patterns.open_states(states, bin_size, names)
    if gwas:
        table = thresholds(predictor, opened, variants, alpha, not in_sample)
    else:
        table = reweight(predictor, opened, variants, not in_sample)
    write_tables(output, "csp-variants", {"variants": table}, [*states, model, variants.source])
