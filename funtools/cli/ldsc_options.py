"""Options that the `ldsc-weight` commands share."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from funtools.errors import UsageError
from funtools.genome import ALL_CHROMOSOMES, chromosome_list

if TYPE_CHECKING:
    from funtools.ldsc.heritability import Options

Chromosomes = Annotated[
    str | None,
    typer.Option(
        metavar="LIST",
        help="Such as 22, 1-22,X or all. Default: the autosomes; with @ in a name, all 22.",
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


@dataclass(frozen=True)
class Regression:
    """What `h2` and `tissues` both ask for."""

    weights: WeightsFile = None
    frq: FrqPrefix = None
    all_snps: AllSnps = False
    chromosomes: Chromosomes = None
    n: SampleSizes = None
    intercept: Intercept = None
    chisq_max: ChisqMax = None
    samp_prev: SamplePrevalence = None
    pop_prev: PopulationPrevalence = None
    keep_mhc: KeepMhc = False
    no_enrichment: NoEnrichment = False

    def for_traits(self, traits: int) -> "Options":
        from funtools.ldsc.heritability import Options

        in_sample = per_trait(self.samp_prev, "--samp-prev", traits, below=1)
        in_population = per_trait(self.pop_prev, "--pop-prev", traits, below=1)
        pairs = list(zip(in_sample, in_population, strict=True))
        if any((first is None) != (second is None) for first, second in pairs):
            raise UsageError(
                "the liability scale needs both --samp-prev and --pop-prev; give both, for the same traits"
            )
        for option, value in ("--intercept", self.intercept), ("--chisq-max", self.chisq_max):
            if value is not None and not 0 < value < 1e300:
                raise UsageError(f"cannot use {option} {value:g}; give a positive number")
        chromosomes = chromosome_list(self.chromosomes)
        return Options(
            weights=self.weights,
            frq=self.frq,
            chromosomes=None if chromosomes == ALL_CHROMOSOMES else chromosomes,
            common=not self.all_snps,
            intercept=self.intercept,
            chisq_max=self.chisq_max,
            keep_mhc=self.keep_mhc,
            enrichment=not self.no_enrichment,
            n=per_trait(self.n, "--n", traits),
            prevalences=[(first, second) if first and second else None for first, second in pairs],
        )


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
