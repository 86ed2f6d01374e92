"""Options that the `ldsc-weight` commands share."""

import math
from typing import Annotated

import typer

from funtools.errors import UsageError

Chromosomes = Annotated[
    str | None,
    typer.Option(
        metavar="LIST",
        help="Use these alone, as 22 or 1,20-22. With @ in a name, 1 to 22 are expected otherwise.",
    ),
]
SumstatsFiles = Annotated[
    list[str],
    typer.Argument(
        metavar="SUMSTATS...", help="A GWAS file per trait, raw or munged. NAME=FILE names the trait."
    ),
]
LdFiles = Annotated[
    list[str],
    typer.Option(
        "--ld", metavar="LD", help="An .h5 from `ld`, an ldsc prefix or an .ldcts list. Repeatable."
    ),
]
WeightsFile = Annotated[
    str | None,
    typer.Option("--weights", metavar="LD", help="Regression weights. Default: those of the first .h5."),
]
FrqPrefix = Annotated[
    str | None,
    typer.Option(
        "--frq", metavar="PREFIX", help="The .frq files that tell which SNPs of an .annot are common."
    ),
]
AllSnps = Annotated[
    bool,
    typer.Option(
        "--not-m-5-50", "--not-M-5-50", help="Count all reference SNPs, not only those with MAF above 5%."
    ),
]
SampleSizes = Annotated[
    str | None,
    typer.Option("--n", metavar="N[,N...]", help="The sample size, or one per trait; NA keeps a file's own."),
]
Intercept = Annotated[float | None, typer.Option(metavar="X", help="Fix the intercept, usually at 1.")]
ChisqMax = Annotated[
    float | None,
    typer.Option(
        metavar="X",
        help="Drop SNPs with a larger chi-square. Default, with two or more columns: max(80, N/1000).",
    ),
]
KeepMhc = Annotated[
    bool, typer.Option("--keep-mhc", help="Keep chr6:25-34 Mb when the weights come from an .h5.")
]
NoEnrichment = Annotated[
    bool,
    typer.Option(
        "--no-enrichment", help="Skip shares, enrichment and tau*, and so the reading of .annot files."
    ),
]
SamplePrevalence = Annotated[
    str | None,
    typer.Option(
        "--samp-prev", metavar="P[,P...]", help="The share of cases in the GWAS, for the liability scale."
    ),
]
PopulationPrevalence = Annotated[
    str | None,
    typer.Option(
        "--pop-prev",
        metavar="K[,K...]",
        help="The prevalence in the population; NA for a quantitative trait.",
    ),
]


def per_trait(text: str | None, option: str, traits: int, below: float = math.inf) -> list[float | None]:
    """Positive numbers, given once for all traits or once for each; None for `NA`."""
    problem = UsageError(
        f"cannot use {option} {text}; give one positive number{' below 1' * (below == 1)}, "
        f"or one for each trait ({traits}), without separators for thousands"
    )
    try:
        values = [None if item.strip().upper() == "NA" else float(item) for item in (text or "NA").split(",")]
    except ValueError:
        raise problem from None
    if len(values) not in (1, traits) or not all(value is None or 0 < value < below for value in values):
        raise problem
    return values * (traits // len(values))
