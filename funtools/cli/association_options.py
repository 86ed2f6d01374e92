"""Options of the commands that relate a stacked model to genotypes and other data."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from funtools.cli.options import Categorical, Seed
from funtools.genome import chromosome_list
from funtools.io.inputs import refuse_overwriting_inputs

if TYPE_CHECKING:
    from funtools.association.genotypes import Genotypes
    from funtools.association.gqtl import Study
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


@dataclass(frozen=True)
class CovariateOptions:
    covariates: CovariateTable = None
    categorical: Categorical = None

    def read(self, model: "Model") -> "Covariates | None":
        from funtools.association.patterns import individuals
        from funtools.io.covariates import read_covariates

        if not self.covariates:
            return None
        return read_covariates(self.covariates, self.categorical or (), individuals(model))


@dataclass(frozen=True)
class GenotypeOptions:
    bfile: Bfile = None
    vcf: Vcf = None
    chromosomes: VariantChromosomes = None

    @property
    def inputs(self) -> list[str]:
        return [*filter(None, [self.bfile]), *(self.vcf or ())]

    @contextmanager
    def open(self, output: str | None) -> Iterator["Genotypes"]:
        from funtools.association.genotypes import open_genotypes

        with open_genotypes(self.bfile, self.vcf or (), chromosome_list(self.chromosomes)) as genotypes:
            refuse_overwriting_inputs(output or "", genotypes.panel.files)
            yield genotypes


@dataclass(frozen=True)
class ScanOptions:
    """What `gqtl` and `select` both ask for."""

    genotypes: GenotypeOptions
    adjustment: CovariateOptions
    pcs: Pcs = None
    maf: Maf = 0.05
    max_missing: MaxMissing = 0.5
    seed: Seed = 0

    @property
    def inputs(self) -> list[str | None]:
        return [*self.genotypes.inputs, self.adjustment.covariates]

    @contextmanager
    def open(self, model: "Model", output: str | None) -> Iterator["Study"]:
        from funtools.association.gqtl import Study

        covariates = self.adjustment.read(model)
        with self.genotypes.open(output) as genotypes:
            yield Study(genotypes, covariates, self.pcs, self.maf, self.max_missing, self.seed)
