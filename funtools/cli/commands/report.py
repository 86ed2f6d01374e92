from typing import Annotated

import typer

from funtools.cli.options import ChainFile, VariantsFile, require_variants
from funtools.cli.registry import command
from funtools.errors import UsageError


@command("report")
def report(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...",
            help="Results: .h5 files, printed tables, bigWig, bedGraph, BED, or ChromHMM's model_K.txt.",
        ),
    ],
    figures: Annotated[
        str | None, typer.Option(metavar="DIR", help="Also write each figure as a file in this directory.")
    ] = None,
    format_: Annotated[
        str | None,
        typer.Option("--format", metavar="png|svg|pdf", help="The format of those files. Default: png."),
    ] = None,
    region: Annotated[
        str | None,
        typer.Option(metavar="CHR:START-END", help="The locus to show (from 1). Default: an active one."),
    ] = None,
    variants: VariantsFile = None,
    chain: ChainFile = None,
    tissue: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Show only this tissue or sample at the locus. Repeatable."),
    ] = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE.html", help="The page. Default: stdout.")
    ] = None,
) -> None:
    """Draw any results as one HTML page that opens offline.

    Each file gets its figures with a note on how to read them, the head of its main table, and its
    provenance. A printed table is known by its header.

    Tracks, features, scores and segmentations also share a locus view, on which --variants are marked.
    Without --region it shows an active stretch: with --variants, one around a high-scoring variant.

    Examples:
      # A model and its scores
      funtools report model.h5 scores.h5 -o report.html
      # Marks, valleys, score and variants at a locus
      funtools report demo/tracks/liver-*.bw liver.bw --variants demo/variants.vcf -o locus.html
      # Figures for a paper
      funtools report jaccard.tsv tissues.tsv -o report.html --figures figures --format pdf
    """
    from funtools.io.variants import read_variants
    from funtools.report.build import check_outputs, write_report
    from funtools.report.sections import read_sections

    require_variants(variants, chain)
    if format_ and figures is None:
        raise UsageError("--format is that of the figures' files; give their directory with --figures")
    form = (format_ or "png").lower()
    check_outputs(output, figures, form)
    marked = read_variants(variants, chain) if variants else None
    write_report(read_sections(files, region, marked, tissue or ()), output, figures, form)
