from typing import Annotated

import typer

from funtools.cli.ldsc_options import Chromosomes
from funtools.cli.options import Output
from funtools.cli.registry import command
from funtools.genome import chromosome_list


@command("ldsc-weight ld")
def ld(
    bfile: Annotated[
        str, typer.Option(metavar="PREFIX", help="The PLINK panel; @ stands for the chromosome.")
    ],
    annot: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SCORES_OR_ANNOT",
            help="An .h5 from `score`, bigWig, bedGraph, BED, .annot or a directory. Repeatable.",
        ),
    ] = None,
    window: Annotated[
        str, typer.Option(metavar="SIZE", help="To either side: 1cM, 1000kb or 200snps.")
    ] = "1cM",
    snps: Annotated[
        str | None,
        typer.Option(
            metavar="LIST", help="Write rows for these SNPs alone, usually HapMap3. Sums still run over all."
        ),
    ] = None,
    maf: Annotated[
        float, typer.Option(min=0, max=0.5, metavar="X", help="Use SNPs with MAF above this.")
    ] = 0,
    keep: Annotated[str | None, typer.Option(metavar="FILE", help="Use only the people listed.")] = None,
    remove: Annotated[str | None, typer.Option(metavar="FILE", help="Leave out the people listed.")] = None,
    chromosomes: Chromosomes = None,
    states: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="The states of a segmentation that score 1, as 1-3,EnhA1."),
    ] = None,
    parts: Annotated[
        str,
        typer.Option(
            "--part",
            "--parts",
            metavar="LIST",
            help="What to take from an .h5 of scores: score, promoter, enhancer, classes.",
        ),
    ] = "score",
    tissue: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Take only this tissue of the scores. Repeatable."),
    ] = None,
    output: Output = None,
) -> None:
    """Compute LD scores, weighted by any number of annotations.

    An annotation is any number per SNP, such as a FUN-LDA score. With -o FILE.h5 the file also holds the
    all-SNP column, the regression weights, the SNP counts and the annotations themselves, so that `h2` and
    `tissues` need nothing else. As text, the output is ldsc's: CHR SNP BP and a column per annotation.

    Examples:
      # Every tissue's scores at once
      funtools ldsc-weight ld --bfile demo/gwas/panel --annot scores.h5 -o ld.h5
      # A BED file per tissue, and a window that needs no genetic map
      funtools ldsc-weight ld --bfile demo/gwas/panel --window 1000kb --annot demo/gwas/regions -o regions.h5
      # The FUN-LDA classes of one tissue
      funtools score demo/tracks/liver-*.bw --posteriors -o liver.h5
      funtools ldsc-weight ld --bfile demo/gwas/panel --annot liver.h5 --part classes -o classes.h5
    """
    from funtools.io.plink import open_panel
    from funtools.ldsc.ldscores import LdOptions, write_ld_scores
    from funtools.ldsc.window import Window

    wanted = chromosome_list(chromosomes)
    options = LdOptions(Window.parse(window), snps, maf, wanted, states, parts.split(","), tissue or None)
    write_ld_scores(output, open_panel(bfile, wanted, keep, remove), annot or (), options)
