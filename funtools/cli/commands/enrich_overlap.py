from typing import Annotated

import typer

from funtools.cli.enrich_options import Segments, States, Table, Threshold, check_output, write_result
from funtools.cli.options import ChainFile, Output, Seed, VariantsFile, require_variants
from funtools.cli.registry import command
from funtools.errors import UsageError


@command("enrich overlap")
def overlap(
    segments: Segments,
    annotations: Annotated[
        list[str] | None,
        typer.Argument(metavar="BED...", help="Annotations: BED files or scores, NAME=path, or a directory."),
    ] = None,
    variants: VariantsFile = None,
    chain: ChainFile = None,
    reference: Annotated[
        str | None, typer.Option(metavar="SEGMENTS", help="Label each state by this segmentation's states.")
    ] = None,
    anchors: Annotated[
        str | None, typer.Option(metavar="FILE", help="Stranded places such as TSSs: a GTF, BED or table.")
    ] = None,
    span: Annotated[
        int,
        typer.Option(min=0, max=10_000_000, metavar="BP", help="How far to look to each side of anchors."),
    ] = 2000,
    step: Annotated[int, typer.Option(min=1, metavar="BP", help="The spacing of distances.")] = 200,
    bin_size: Annotated[
        int | None,
        typer.Option(min=1, max=1_000_000, metavar="BP", help="Default: the grid that the segments lie on."),
    ] = None,
    states: States = None,
    threshold: Threshold = 0.5,
    table: Table = None,
    output: Output = None,
    seed: Seed = 0,
) -> None:
    """Find the annotations that each state is enriched in.

    The fold is a state's share of an annotation's bases over its share of all segmented bases, as in
    ChromHMM's OverlapEnrichment. Neighbouring bins are not independent, so the two-sided `p` comes from
    shifting the annotation along the genome, and the 95% interval from resampling blocks of it.
    `p_binomial` is the test over bins.

    The table `overlaps` has each state and annotation. --reference adds `labels`: each state's most
    enriched reference state. --anchors adds `distances`: each state's fold at each distance.

    Examples:
      # States in annotations
      funtools enrich overlap demo/enrich/segments.bed demo/enrich/promoters.bed demo/enrich/active
      # Label states by a reference
      funtools enrich overlap demo/enrich/segments.bed --reference demo/enrich/reference.bed --table labels
      # Around transcription start sites
      funtools enrich overlap demo/enrich/segments.bed --anchors demo/enrich/tss.tsv
    """
    from funtools.enrich.annotations import read_annotations
    from funtools.enrich.overlap import distance_enrichment, overlap_enrichment
    from funtools.enrich.states import read_states
    from funtools.io.genes import read_genes

    require_variants(variants, chain)
    given = {"overlaps": annotations or variants or reference, "labels": reference, "distances": anchors}
    if not any(given.values()):
        raise UsageError("give annotations, or --variants, --reference or --anchors")
    if span // step > 1000:
        raise UsageError("--span is past the limit of 1,000 steps; use a larger --step")
    check_output(output, table, [name for name, value in given.items() if value])
    segmentation, tables = read_states(segments, threshold), {}
    starts = read_genes(anchors, stranded=False) if anchors else None
    if given["overlaps"]:
        found, labels = read_annotations(
            segmentation.genome, annotations or (), variants, chain, reference, states, threshold
        )
        tables = overlap_enrichment(segmentation, found, bin_size, seed).tables(labels)
    if starts:
        tables["distances"] = distance_enrichment(segmentation, starts, span, step, bin_size)
    inputs = [segments, *(annotations or ()), variants, chain, reference, anchors]
    write_result(output, "overlap-enrichment", tables, inputs, table)
