from typing import Annotated, Literal

import typer

from funtools.cli.options import (
    Active,
    ChainFile,
    FeatureInputs,
    NoValley,
    Samples,
    Seed,
    StoreOutput,
    VariantsFile,
    parse_counts,
    require_variants,
)
from funtools.cli.registry import command
from funtools.errors import UsageError
from funtools.feedback import note, note_table


@command("train")
def train(
    output: StoreOutput,
    inputs: FeatureInputs = None,
    samples: Samples = None,
    classes: Annotated[
        str,
        typer.Option(metavar="K", help="Classes, 2 to 64. A range such as 3-12 is compared by perplexity."),
    ] = "9",
    active: Active = None,
    annotations: Annotated[
        str | None,
        typer.Option(
            "--marks", "--annotations", metavar="LIST", help="Use only these marks or columns. Default: all."
        ),
    ] = None,
    variants: VariantsFile = None,
    chain: ChainFile = None,
    positions: Annotated[
        int, typer.Option(min=1, metavar="N", help="Random positions per tissue of tracks.")
    ] = 4000,
    no_valley: NoValley = False,
    density: Annotated[
        Literal["robust", "paper"],
        typer.Option(metavar="robust|paper", help="The density estimate; `paper` is the literal one."),
    ] = "robust",
    estimate_alpha: Annotated[
        bool,
        typer.Option("--estimate-alpha", help="Fit the Dirichlet prior by Newton-Raphson; else it is 1."),
    ] = False,
    max_iter: Annotated[
        int, typer.Option(min=1, metavar="N", help="Stop after this many rounds at the latest.")
    ] = 500,
    seed: Seed = 0,
) -> None:
    """Fit a FUN-LDA model.

    From tracks or features, it trains on random positions of each tissue, taken from --variants if given.
    From a feature table (`rs`, `cat` and a column per annotation, real or binary) it takes every row.

    Classes are numbered by activity. Their profiles are printed on stderr with their labels: promoter,
    enhancer or inactive. Look at them before you rely on the model; --active overrides the labels.

    A comparison of class counts is kept in FILE.checkpoint.h5, from which the same command resumes.

    Examples:
      # Train on the tissues of a sheet
      funtools train --samples demo/tissues.tsv -o model.h5
      # Keep the class count with the lowest held-out perplexity
      funtools train features.h5 --classes 3-6 -o model.h5
    """
    from funtools.checkpoint import checkpoint_beside
    from funtools.funlda import training
    from funtools.funlda.inputs import open_inputs
    from funtools.funlda.model_file import save_model
    from funtools.funlda.sampling import training_rows
    from funtools.io.files import require_format
    from funtools.io.variants import read_variants

    require_format(output, "h5")
    require_variants(variants, chain)
    counts = parse_counts(classes, "--classes", 2, training.MAX_CLASSES)
    chosen = None if active is None else parse_counts(active, "--active", 1, counts[-1])
    marks = None if annotations is None else [name.strip() for name in annotations.split(",")]
    with open_inputs(inputs or (), samples, marks=marks, valley=not no_valley) as opened:
        if opened.table and variants:
            raise UsageError("--variants picks positions of tracks; a feature table is used whole")
        places = None if variants is None else read_variants(variants, chain)
        rows = training_rows(opened, marks, positions, places, seed)
    with checkpoint_beside(output) as checkpoint:
        model = training.train(
            rows,
            counts,
            density=density,
            estimate_alpha=estimate_alpha,
            active=chosen,
            most_rounds=max_iter,
            seed=seed,
            checkpoint=checkpoint,
        )
        save_model(model, output, opened.files)
    if model.perplexity:
        note_table({"classes": [*model.perplexity], "perplexity": [*model.perplexity.values()]})
    note(f"fitted {model.classes} classes to {model.facts['rows']:,} rows; their mean values:")
    note_table(model.class_table())
