"""Options that the `csp` commands share."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Annotated, Any

import typer

from funtools.errors import UsageError

if TYPE_CHECKING:
    from funtools.csp.model import Model
    from funtools.csp.study import Study
    from funtools.io.plink import Panel


def a_number(value: float) -> float:
    """NaN passes any check of range."""
    if math.isnan(value):
        raise typer.BadParameter("give a number")
    return value


StateFiles = Annotated[
    list[str],
    typer.Argument(
        metavar="STATES...",
        help="A segmentation BED per epigenome, a table of chrom, start, end and a column per epigenome, an "
        "IDEAS .state, an epilogos matrix, statebyline files, a segmentation .h5, or a directory of these.",
    ),
]
BinSize = Annotated[
    int | None,
    typer.Option(
        min=1,
        max=10**7,
        metavar="BP",
        help="Bases per position. Default: from the coordinates; for statebyline files, the model's or 200.",
    ),
]
Names = Annotated[
    str | None, typer.Option(metavar="FILE", help="The epigenomes of a matrix with no header, one per line.")
]
PatternModel = Annotated[str, typer.Option("--model", metavar="FILE.h5", help="Patterns from `csp fit`.")]
Predictor = Annotated[
    str, typer.Option("--model", metavar="FILE.h5", help="A predictor from `csp predict -o`.")
]
Leads = Annotated[
    str,
    typer.Option(
        "--variants",
        metavar="VARIANTS",
        help="One trait's variants, or a table of many, such as the GWAS Catalog.",
    ),
]
Bfile = Annotated[
    str | None, typer.Option(metavar="PREFIX", help="A PLINK panel, for LD; @ stands for the chromosome.")
]
Chromosomes = Annotated[
    str | None, typer.Option(metavar="LIST", help="What @ stands for, as 1,20-22. Default: 1 to 22.")
]
Null = Annotated[
    str | None,
    typer.Option(
        metavar="VARIANTS", help="Null variants. Default: drawn from the panel, or from all positions."
    ),
]
NullSize = Annotated[
    int, typer.Option(min=10, max=10**6, metavar="N", help="How many null variants to draw.")
]
Annotations = Annotated[
    list[str] | None,
    typer.Option(
        "--annotation",
        metavar="BED",
        help="Match the drawn null variants on this too. A fourth column of up to 30 values gives classes. "
        "May be repeated.",
    ),
]
Traits = Annotated[
    list[str] | None, typer.Option("--trait", metavar="NAME", help="Only this trait. May be repeated.")
]
TraitColumn = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="The traits' column. Default: trait, DISEASE/TRAIT, disease or phenotype."
    ),
]
ClusterColumn = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="A column whose equal values mark one LD cluster. Default: ld_cluster, locus or their kin.",
    ),
]
MinLeads = Annotated[
    int, typer.Option(min=1, metavar="N", help="Of several traits, leave out those with fewer LD clusters.")
]
Alpha = Annotated[
    float, typer.Option(min=1e-12, max=1, callback=a_number, metavar="P", help="The family-wise error rate.")
]
Locus = Annotated[
    int | None,
    typer.Option(
        min=0,
        max=10**6,
        metavar="KB",
        help="A trait's leads this near are one cluster. Default: 2% of their mean spacing, up to 500.",
    ),
]
MinR2 = Annotated[
    float,
    typer.Option("--r2", min=0.1, max=1, callback=a_number, metavar="R2", help="A proxy's r^2 exceeds this."),
]
Distance = Annotated[
    int, typer.Option("--window-kb", min=1, max=10_000, metavar="KB", help="A proxy lies this near its lead.")
]


@dataclass(frozen=True)
class StudyOptions:
    """What `enrich` and `predict` both ask for, under the names of their options."""

    states: list[str]
    model: str
    variants: str
    bfile: str | None
    null: str | None
    annotations: list[str] | None
    traits: list[str] | None
    trait_column: str | None
    cluster_column: str | None
    min_leads: int
    null_size: int
    min_r2: float
    window_kb: int
    locus_kb: int | None
    chromosomes: str | None
    chain: str | None
    bin_size: int | None
    names: str | None
    seed: int

    @classmethod
    def among(cls, options: Mapping[str, Any]) -> "StudyOptions":
        return cls(**{field.name: options[field.name] for field in fields(cls)})

    @property
    def inputs(self) -> list[str]:
        named = [self.model, self.variants, self.bfile, self.null, *(self.annotations or [])]
        return [*self.states, *filter(None, named)]

    def load(self) -> "tuple[Model, Study]":
        """Read the small inputs first, so that a fault in one comes before the states are read."""
        from funtools.csp.model import load_model
        from funtools.csp.study import build_study, read_leads
        from funtools.io.files import input_format

        if self.null and self.annotations:
            raise UsageError("--annotation guides the drawing of null variants; leave out it or --null")
        for path in self.annotations or ():
            input_format(path)
        model = load_model(self.model)
        leads = read_leads(self.variants, self.chain, self.trait_column, self.cluster_column)
        null = read_leads(self.null, self.chain) if self.null else None
        panel = open_bfile(self.bfile, self.chromosomes) if self.bfile else None
        return model, build_study(
            model.open_states(self.states, self.bin_size, self.names),
            leads,
            panel,
            null,
            traits=self.traits or (),
            annotations=self.annotations or (),
            min_leads=self.min_leads,
            null_size=self.null_size,
            min_r2=self.min_r2,
            distance=1000 * self.window_kb,
            locus=None if self.locus_kb is None else 1000 * self.locus_kb,
            seed=self.seed,
        )


def open_bfile(prefix: str, chromosomes: str | None) -> "Panel":
    from funtools.io.plink import open_panel
    from funtools.io.prefixes import chromosome_list

    return open_panel(prefix, chromosome_list(chromosomes))
