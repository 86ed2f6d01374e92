from typing import Annotated

import typer

from funtools.cli.options import (
    Active,
    ChainFile,
    FeatureInputs,
    Output,
    Samples,
    TrackGenome,
    VariantsFile,
    parse_counts,
    require_variants,
)
from funtools.cli.registry import command
from funtools.errors import UsageError


@command("score")
def score(
    inputs: FeatureInputs = None,
    samples: Samples = None,
    tissue: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Pick one tissue of the input, by name or Roadmap ID, or name the only one."
        ),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="FILE.h5", help="A model from `train`. Default: the built-in one.")
    ] = None,
    active: Active = None,
    calibrate: Annotated[
        bool, typer.Option(help="Map tracks onto the scale of the training data, or use them as they are.")
    ] = True,
    region: Annotated[
        str | None, typer.Option(metavar="CHR:START-END", help="Score only this region (from 1, inclusive).")
    ] = None,
    genome: TrackGenome = None,
    variants: VariantsFile = None,
    chain: ChainFile = None,
    parts: Annotated[
        bool, typer.Option("--parts", help="Add the promoter and enhancer parts of the score.")
    ] = False,
    posteriors: Annotated[
        bool, typer.Option("--posteriors", help="Add the posterior of every class.")
    ] = False,
    part: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Write only this: promoter, enhancer, or a class such as class9."),
    ] = None,
    only_max: Annotated[
        bool, typer.Option("--max", help="Along the genome, write only the maximum over tissues.")
    ] = False,
    segments: Annotated[
        bool, typer.Option("--segments", help="Write the most probable class as BED.")
    ] = False,
    output: Output = None,
) -> None:
    """Give each position its probability of being functional in a tissue.

    The score is the posterior probability of the active promoter and enhancer classes. Any subset of the
    model's marks will do, in any unit; a lone track whose name shows no mark is taken as DNase. Tracks are
    calibrated on a fixed sample of the whole file, so --region and --variants give the scores of a full run.

    One tissue gives a bedGraph, bigWig or HDF5; several give a column or track each, and their maximum.
    With --variants the result is a table in input order. A feature table comes back with `score`,
    `promoter` and `enhancer` added.

    The built-in model takes H3K4me1, H3K4me3, H3K9ac, H3K27ac and DNase. It was fitted to 5,000 rows, mostly
    from stem cells, where the paper used 508,000 from all of Roadmap; `train` fits such a model.

    Examples:
      # One track, to stdout
      funtools score --tissue liver demo/tracks/liver-DNase.bw > liver.bedGraph
      # Five marks, for a genome browser
      funtools score demo/tracks/liver-*.bw -o liver.bw
      # Every tissue of a sheet, for the commands that follow
      funtools score --samples demo/tissues.tsv -o scores.h5
      # Variants in every tissue of a sheet
      funtools score --samples demo/tissues.tsv --variants demo/variants.vcf
    """
    from funtools.funlda import output as writing
    from funtools.funlda.inputs import open_inputs
    from funtools.funlda.model_file import load_model
    from funtools.funlda.scoring import SCORE_PARTS
    from funtools.io.sizes import read_genome
    from funtools.io.variants import read_variants

    require_variants(variants, chain)
    if variants and (region or segments or only_max):
        raise UsageError("--variants does not go with --region, --segments or --max")
    if bool(parts or posteriors) + bool(part) + segments > 1 or (
        only_max and (parts or posteriors or segments)
    ):
        raise UsageError("choose one of --parts or --posteriors, --part or --max, and --segments")
    fitted = load_model(model)
    if active is not None:
        fitted = fitted.with_active(parse_counts(active, "--active", 1, fitted.classes))

    lengths = read_genome(genome) if genome else None
    with open_inputs(
        inputs or (), samples, tissue=tissue, marks=fitted.names, keep_columns=True, genome=lengths
    ) as opened:
        with_parts = parts or opened.table or (variants and len(opened.tissues) == 1)
        wanted = [*(SCORE_PARTS if with_parts else ["score"]), *(fitted.class_parts if posteriors else [])]
        job = writing.ScoreJob(fitted, opened.tissues, [part] if part else wanted, calibrate, opened.files)
        if opened.table:
            if variants or region or segments or only_max:
                raise UsageError("a feature table has no positions, so it is scored whole")
            writing.write_table_scores(job, opened.table, output)
        elif variants:
            writing.write_variant_scores(job, read_variants(variants, chain), output)
        elif segments:
            writing.write_segments(job, output, opened.genome.region(region) if region else None)
        else:
            writing.write_genome_scores(
                job, output, opened.genome.region(region) if region else None, only_max
            )
