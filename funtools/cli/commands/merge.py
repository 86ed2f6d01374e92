from typing import Annotated

import typer

from funtools.cli.options import StoreOutput, parse_counts
from funtools.cli.registry import command


@command("merge")
def merge(
    shards: Annotated[list[str], typer.Argument(metavar="SHARD.h5...", help="Files of one kind.")],
    output: StoreOutput,
    samples: Annotated[
        str | None, typer.Option(metavar="SHEET", help="Expect this sheet's tissues, and keep its order.")
    ] = None,
    chromosomes: Annotated[
        str | None, typer.Option(metavar="LIST", help="Expect LD scores of these, as 1,20-22. Default: 1-22.")
    ] = None,
    states: Annotated[
        str | None, typer.Option(metavar="K", help="Expect models with these numbers of states, as 5-100:5.")
    ] = None,
) -> None:
    """Join shards into the file that one run would have written.

    Features and scores are split by tissue (--tissue), LD scores by chromosome (--chromosomes), and hidden
    Markov models by their number of states (--states, with the same --holdout). Shards that overlap or were
    computed differently are refused. So is a set that lacks any shard that the options here expect.

    A Snakemake workflow does the splitting and merging for a whole study, on one machine or with Slurm. It
    is installed in share/funtools/workflow, beside the directory bin that holds funtools, and is workflow/
    in the source. It needs the extra `workflow`; `funtools example` writes a config for it, study.yaml.

    Examples:
      # Scores of two tissues, with their maximum
      funtools score --samples demo/tissues.tsv --tissue liver -o liver.h5
      funtools score --samples demo/tissues.tsv --tissue heart -o heart.h5
      funtools merge liver.h5 heart.h5 -o both.h5
      # LD scores from a job for each chromosome
      for c in 1 2; do funtools ldsc-weight ld --bfile demo/gwas/panel --chromosomes $c -o ld.$c.h5; done
      funtools merge ld.*.h5 --chromosomes 1-2 -o merged.h5
    """
    from funtools import merge as merging
    from funtools.funlda.inputs import sheet_tissues
    from funtools.genome import chromosome_list
    from funtools.hmm.model import MAX_STATES

    merging.merge(
        shards,
        output,
        tissues=None if samples is None else list(sheet_tissues(samples)),
        chromosomes=chromosome_list(chromosomes),
        states=None if states is None else parse_counts(states, "--states", 1, MAX_STATES),
    )
