"""Options of the commands that relate a stacked model to genotypes and other data."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from funtools.cli.hmm_options import parse_chromosomes

if TYPE_CHECKING:
    from funtools.association.genotypes import Genotypes
    from funtools.hmm.model import Model
    from funtools.io.covariates import Covariates

ModelFiles = Annotated[
    list[str] | None,
    typer.Argument(metavar="MODEL...", help="Files from `stack-hmm train`, or ChromHMM's model_K.txt files."),
]
ModelOptions = Annotated[
    list[str] | None, typer.Option("--model", metavar="MODEL", help="The same as naming it. Repeat it.")
]
Bfile = Annotated[
    str | None,
    typer.Option(metavar="PREFIX", help="Genotypes as PLINK .bed, .bim and .fam; @ is the chromosome."),
]
Vcf = Annotated[
    list[str] | None, typer.Option(metavar="FILE", help="Genotypes as a VCF. Repeat it for several files.")
]
VariantChromosomes = Annotated[
    str | None,
    typer.Option("--chromosomes", metavar="LIST", help="Such as 22, 1-22,X or all. Default: the autosomes."),
]
CovariateTable = Annotated[
    str | None,
    typer.Option(
        "--covariates", metavar="TABLE", help="A row per individual or track, or a column per individual."
    ),
]
Categorical = Annotated[
    list[str] | None,
    typer.Option("--categorical", metavar="NAME", help="A covariate whose numbers are categories."),
]
Pcs = Annotated[
    int | None,
    typer.Option(
        min=0,
        max=1000,
        metavar="N",
        help="Genotype principal components to adjust for. Default: 20, but at most a third of the "
        "individuals, and none if the variants cover under 5 Mb.",
    ),
]
Maf = Annotated[
    float, typer.Option(min=0, max=0.5, metavar="F", help="Test variants whose minor allele is commoner.")
]
MaxMissing = Annotated[
    float, typer.Option(min=0, max=1, metavar="F", help="Skip variants that lack a larger share of calls.")
]


def covariates_for(model: "Model", path: str | None, categorical: list[str] | None) -> "Covariates | None":
    from funtools.association.patterns import individuals
    from funtools.io.covariates import read_covariates

    return read_covariates(path, categorical or (), individuals(model)) if path else None


@contextmanager
def genotypes_for(
    bfile: str | None, vcf: list[str] | None, chromosomes: str | None, output: str | None
) -> Iterator["Genotypes"]:
    from funtools.association.genotypes import open_genotypes
    from funtools.io.files import refuse_overwriting_inputs

    with open_genotypes(bfile, vcf or (), parse_chromosomes(chromosomes)) as genotypes:
        refuse_overwriting_inputs(output or "", genotypes.panel.files)
        yield genotypes
