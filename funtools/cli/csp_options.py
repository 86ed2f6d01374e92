"""Options that the `csp` commands share."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from funtools.cli.options import ChainFile, Seed
from funtools.errors import UsageError
from funtools.genome import chromosome_list

if TYPE_CHECKING:
    from funtools.csp.model import Model
    from funtools.csp.study import Study
    from funtools.io.plink import Panel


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
        "--annot",
        "--annotation",
        metavar="BED",
        help="Match the drawn null variants on this too. A fourth column of up to 30 values gives classes. "
        "Repeatable.",
    ),
]
Traits = Annotated[
    list[str] | None, typer.Option("--trait", metavar="NAME", help="Only this trait. Repeatable.")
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
Alpha = Annotated[float, typer.Option(min=1e-12, max=1, metavar="P", help="The family-wise error rate.")]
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
    typer.Option("--r2", min=0.1, max=1, metavar="R2", help="A proxy's r^2 exceeds this."),
]
Distance = Annotated[
    int, typer.Option("--window-kb", min=1, max=10_000, metavar="KB", help="A proxy lies this near its lead.")
]


@dataclass(frozen=True)
class StudyOptions:
    """What `enrich` and `predict` both ask for."""

    states: StateFiles
    variants: Leads
    bfile: Bfile = None
    null: Null = None
    annotations: Annotations = None
    traits: Traits = None
    trait_column: TraitColumn = None
    cluster_column: ClusterColumn = None
    min_leads: MinLeads = 5
    null_size: NullSize = 20_000
    min_r2: MinR2 = 0.95
    window_kb: Distance = 500
    locus_kb: Locus = None
    chromosomes: Chromosomes = None
    chain: ChainFile = None
    bin_size: BinSize = None
    names: Names = None
    seed: Seed = 0

    def inputs(self, model: str) -> list[str]:
        named = [model, self.variants, self.bfile, self.null, *(self.annotations or [])]
        return [*self.states, *filter(None, named)]

    def load(self, model_path: str) -> "tuple[Model, Study]":
        """Read the small inputs first, so that a fault in one comes before the states are read."""
        from funtools.csp.model import load_model
        from funtools.csp.study import build_study, read_leads
        from funtools.io.inputs import input_format

        if self.null and self.annotations:
            raise UsageError("--annotation guides the drawing of null variants; leave out it or --null")
        for path in self.annotations or ():
            input_format(path)
        model = load_model(model_path)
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

    return open_panel(prefix, chromosome_list(chromosomes))
