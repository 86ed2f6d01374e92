from contextlib import nullcontext
from typing import Annotated

import typer

from funtools.cli.enrich_options import SCORES_HELP, Part, States, Table, check_output, write_result
from funtools.cli.options import ChainFile, Output, Seed
from funtools.cli.registry import command
from funtools.errors import UsageError


@command("enrich auc")
def auc(
    file: Annotated[
        str,
        typer.Argument(metavar="TABLE", help="Labelled rows. For tracks, they are variants or intervals."),
    ],
    label: Annotated[str, typer.Option(metavar="COLUMN", help="The column of 1 and 0, by name or number.")],
    score: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="A column of scores. Repeatable. Default: every numeric one."),
    ] = None,
    scores: Annotated[
        list[str] | None, typer.Option("--scores", metavar="SCORES", help=SCORES_HELP + " Repeatable.")
    ] = None,
    segments: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE", help="A segmentation, scored by --states or else by its best states. Repeatable."
        ),
    ] = None,
    states: States = None,
    part: Part = "score",
    chain: ChainFile = None,
    positive: Annotated[
        str | None, typer.Option(metavar="VALUE", help="The label of positives; any other is a negative.")
    ] = None,
    missing: Annotated[
        float | None, typer.Option(metavar="X", help="The score of a row without one. Default: leave it out.")
    ] = None,
    maximum: Annotated[bool, typer.Option("--max", help="Add the maximum over the score columns.")] = False,
    widths: Annotated[
        bool, typer.Option("--widths", help="Measure the functional region around each positive.")
    ] = False,
    bootstrap: Annotated[
        int, typer.Option(min=0, max=100_000, metavar="N", help="Resamples for the 95% intervals.")
    ] = 1000,
    table: Table = None,
    output: Output = None,
    seed: Seed = 0,
) -> None:
    """Measure how well scores pick out validated variants.

    Gives the areas under the ROC and precision-recall curves, for columns of the table, or for tracks and
    segmentations at its rows. An interval gets its mean score. Several tracks gain a row `max` for their
    maximum, and `rank` is 1 for the best tissue.

    The table `accuracy` has a row for each score. With --widths it gains `median_width`, and the table
    `widths` has the run of scores above 0.5 around each positive, cut at 20 kb. The table `curves` has
    points on both curves, which `report` draws from an .h5.

    Examples:
      # Every numeric column of a table
      funtools enrich auc demo/enrich/assay.tsv --label label
      # Tracks at the same variants, and the widths of their regions
      funtools enrich auc demo/enrich/assay.tsv --label label --scores demo/enrich/active --widths
      # The best group of a segmentation's states
      funtools enrich auc demo/enrich/assay.tsv --label label --segments demo/enrich/segments.bed
    """
    from funtools.enrich.auc import evaluate
    from funtools.io.files import file_stem
    from funtools.io.labelled import read_labelled
    from funtools.io.scores import open_scores
    from funtools.io.segments import read_segmentation
    from funtools.io.tsv import unique_names

    scores, segments, widths = scores or [], segments or [], widths or table == "widths"
    if not (scores or segments) and (widths or chain or states):
        raise UsageError("--widths, --chain and --states need tracks; give --scores or --segments")
    if label in (score or ()):
        raise UsageError(f"{label} is both the label and a score; choose another column")
    stored = check_output(output, table, ["accuracy", "curves", "widths"])
    data = read_labelled(file, label, score or (), positive, bool(scores or segments), chain)
    named = dict(zip(unique_names(map(file_stem, segments)), map(read_segmentation, segments), strict=True))
    with open_scores(scores, states, [part]) if scores else nullcontext() as opened:
        tables = evaluate(
            data,
            opened,
            named,
            states=states,
            maximum=maximum,
            missing=missing,
            widths=widths,
            curves=stored or table == "curves",
            resamples=bootstrap,
            seed=seed,
        )
    write_result(output, "accuracy", tables, [file, *scores, *segments, chain], table)
