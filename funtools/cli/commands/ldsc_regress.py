from typing import TYPE_CHECKING, Annotated, Any

import typer

from funtools.cli import ldsc_options as shared
from funtools.cli.options import Output
from funtools.cli.registry import command
from funtools.errors import UsageError
from funtools.io.files import require_format

if TYPE_CHECKING:
    from funtools.ldsc.heritability import Options


def _options(given: dict[str, Any]) -> "Options":
    """From the arguments that both commands have."""
    from funtools.io.prefixes import chromosome_list
    from funtools.ldsc.heritability import Options

    require_format(given["output"], "text", "h5")
    traits = len(given["sumstats"])
    in_sample = shared.per_trait(given["samp_prev"], "--samp-prev", traits, below=1)
    in_population = shared.per_trait(given["pop_prev"], "--pop-prev", traits, below=1)
    pairs = list(zip(in_sample, in_population, strict=True))
    if any((first is None) != (second is None) for first, second in pairs):
        raise UsageError(
            "the liability scale needs both --samp-prev and --pop-prev; give both, for the same traits"
        )
    for name in ("intercept", "chisq_max"):
        if given[name] is not None and not 0 < given[name] < 1e300:
            raise UsageError(f"cannot use --{name.replace('_', '-')} {given[name]:g}; give a positive number")
    return Options(
        weights=given["weights"],
        frq=given["frq"],
        chromosomes=chromosome_list(given["chromosomes"]),
        common=not given["all_snps"],
        intercept=given["intercept"],
        chisq_max=given["chisq_max"],
        keep_mhc=given["keep_mhc"],
        enrichment=not given["no_enrichment"],
        n=shared.per_trait(given["n"], "--n", traits),
        prevalences=[(first, second) if first and second else None for first, second in pairs],
    )


@command("ldsc-weight h2")
def h2(
    sumstats: shared.SumstatsFiles,
    ld: shared.LdFiles,
    weights: shared.WeightsFile = None,
    frq: shared.FrqPrefix = None,
    all_snps: shared.AllSnps = False,
    chromosomes: shared.Chromosomes = None,
    n: shared.SampleSizes = None,
    intercept: shared.Intercept = None,
    chisq_max: shared.ChisqMax = None,
    samp_prev: shared.SamplePrevalence = None,
    pop_prev: shared.PopulationPrevalence = None,
    keep_mhc: shared.KeepMhc = False,
    no_enrichment: shared.NoEnrichment = False,
    output: Output = None,
) -> None:
    """Estimate heritability, and split it among annotations.

    All annotations of every --ld are fitted together. There is a row per trait and annotation: its
    coefficient tau with a one-sided p-value, its shares of SNPs and of heritability, its enrichment, and the
    trait's total h2 and intercept. Standard errors come from a jackknife over 200 blocks. The last column
    says why a value is NA.

    Examples:
      # Total heritability, on the liability scale
      funtools ldsc-weight ld --bfile panel -o base.h5
      funtools ldsc-weight h2 scz.txt.gz --ld base.h5 --samp-prev 0.43 --pop-prev 0.01
      # ldsc's published baseline, as it is
      funtools ldsc-weight h2 height.sumstats.gz --ld baseline. --weights weights. --frq 1000G.EUR.QC.
    """
    options = _options(locals())
    from funtools.io.results import write_tables
    from funtools.ldsc.heritability import partition

    write_tables(output, "heritability", {"results": partition(sumstats, ld, options)}, [*sumstats, *ld])


@command("ldsc-weight tissues")
def tissues(
    sumstats: shared.SumstatsFiles,
    ld: shared.LdFiles,
    baseline: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LD",
            help="What every fit is conditioned on. Default: all SNPs, and the maximum over tissues. "
            "Repeatable.",
        ),
    ] = None,
    weights: shared.WeightsFile = None,
    frq: shared.FrqPrefix = None,
    all_snps: shared.AllSnps = False,
    top: Annotated[
        int | None, typer.Option(min=1, metavar="K", help="Print only each trait's best K tissues.")
    ] = None,
    chromosomes: shared.Chromosomes = None,
    n: shared.SampleSizes = None,
    intercept: shared.Intercept = None,
    chisq_max: shared.ChisqMax = None,
    samp_prev: shared.SamplePrevalence = None,
    pop_prev: shared.PopulationPrevalence = None,
    keep_mhc: shared.KeepMhc = False,
    no_enrichment: shared.NoEnrichment = False,
    output: Output = None,
) -> None:
    """Rank tissues by their part in each trait's heritability.

    Each annotation of --ld is fitted on its own beside the baseline, as by ldsc --h2-cts. The columns are
    those of `h2`. Each trait's rows come best first, and the FDR is over that trait's tissues.

    Examples:
      # From raw GWAS files
      funtools ldsc-weight tissues ldl.txt.gz crohns.tsv.gz --ld ld.h5 -o tissues.tsv
      # The top tissue of each trait, beside ldsc's baseline
      funtools ldsc-weight tissues *.sumstats.gz --ld ld.h5 --baseline baseline. --top 1
    """
    options = _options(locals())
    from funtools.io.results import write_tables
    from funtools.ldsc.heritability import scan_tissues

    table = scan_tissues(sumstats, ld, baseline or (), options, top)
    write_tables(output, "heritability", {"results": table}, [*sumstats, *ld, *(baseline or ())])
