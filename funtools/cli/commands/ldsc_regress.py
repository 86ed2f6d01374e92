from typing import Annotated

import typer

from funtools.cli.ldsc_options import LdFiles, Regression, SumstatsFiles
from funtools.cli.options import Output
from funtools.cli.registry import command
from funtools.io.files import require_format


@command("ldsc-weight h2")
def h2(
    sumstats: SumstatsFiles,
    ld: LdFiles,
    regression: Regression,
    output: Output = None,
) -> None:
    """Estimate heritability, and split it among annotations.

    All annotations of every --ld are fitted together. There is a row per trait and annotation: its
    coefficient tau with a one-sided p-value, its shares of SNPs and of heritability, its enrichment, and the
    trait's total h2 and intercept. Standard errors come from a jackknife over 200 blocks. The last column
    says why a value is NA.

    Examples:
      # Total heritability, on the liability scale
      funtools ldsc-weight ld --bfile demo/gwas/panel -o base.h5
      funtools ldsc-weight h2 pulse.sumstats.gz --ld base.h5 --samp-prev 0.43 --pop-prev 0.01
      # LD scores in ldsc's own files, as its published baseline is
      funtools export ld.h5 --format ldsc -o ldsc
      funtools ldsc-weight h2 pulse.sumstats.gz --ld ldsc/ld. --weights ldsc/weights. --frq ldsc/frq. \\
          --chromosomes 1-2
    """
    from funtools.io.results import write_tables
    from funtools.ldsc.heritability import partition

    require_format(output, "text", "h5")
    options = regression.for_traits(len(sumstats))
    write_tables(output, "heritability", {"results": partition(sumstats, ld, options)}, [*sumstats, *ld])


@command("ldsc-weight tissues")
def tissues(
    sumstats: SumstatsFiles,
    ld: LdFiles,
    regression: Regression,
    baseline: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LD",
            help="What every fit is conditioned on. Default: all SNPs, and the maximum over tissues. "
            "Repeatable.",
        ),
    ] = None,
    top: Annotated[
        int | None, typer.Option(min=1, metavar="K", help="Print only each trait's best K tissues.")
    ] = None,
    output: Output = None,
) -> None:
    """Rank tissues by their part in each trait's heritability.

    Each annotation of --ld is fitted on its own beside the baseline, as by ldsc --h2-cts. The columns are
    those of `h2`. Each trait's rows come best first, and the FDR is over that trait's tissues.

    Examples:
      # From raw GWAS files
      funtools ldsc-weight tissues demo/gwas/*.tsv --ld ld.h5 -o tissues.tsv
      # The top tissue of each trait, beside a baseline of your own
      funtools ldsc-weight tissues demo/gwas/*.tsv --ld ld.h5 --baseline base.h5 --top 1
    """
    from funtools.io.results import write_tables
    from funtools.ldsc.heritability import scan_tissues

    require_format(output, "text", "h5")
    options = regression.for_traits(len(sumstats))
    table = scan_tissues(sumstats, ld, baseline or (), options, top)
    write_tables(output, "heritability", {"results": table}, [*sumstats, *ld, *(baseline or ())])
