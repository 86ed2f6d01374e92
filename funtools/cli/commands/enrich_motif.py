from typing import Annotated

import typer

from funtools.cli.enrich_options import Segments, Threshold, check_output, write_result
from funtools.cli.options import Output, Seed
from funtools.cli.registry import command
from funtools.errors import DataError, UsageError


@command("enrich motif")
def motif(
    segments: Segments,
    motifs: Annotated[str, typer.Option(metavar="FILE", help="Motifs in JASPAR, MEME or ENCODE format.")],
    genome: Annotated[str, typer.Option(metavar="FASTA", help="The sequence, plain or compressed.")],
    known: Annotated[
        bool, typer.Option("--known", help="Leave out ENCODE's discovered motifs (NAME_disc1).")
    ] = False,
    match_p: Annotated[
        float | None,
        typer.Option(max=0.01, metavar="P", help="A match is rarer than this by chance. Default: 4^-8."),
    ] = None,
    controls: Annotated[
        int, typer.Option(min=1, max=100, metavar="N", help="The most shuffled controls for a motif.")
    ] = 10,
    threshold: Threshold = 0.5,
    output: Output = None,
    seed: Seed = 0,
) -> None:
    """Find the transcription-factor motifs that each state is enriched in.

    Both strands of the segmented sequence are scanned for each motif, and for controls made by shuffling
    its columns. The fold is the state's share of the motif's sites over its share of the controls', shrunk
    towards 1 where counts are small. `p` is from Fisher's one-sided test. `enriched` is 1 where the FDR is
    under 5% and the log2 fold is at least 1.5. Rows are best first within each state.

    Examples:
      # Every state and motif
      funtools enrich motif demo/enrich/segments.bed --motifs demo/enrich/tfs.pfm --genome demo/genome.fa
    """
    import re

    from funtools.enrich.motif import MATCH_P, motif_enrichment
    from funtools.enrich.states import read_states
    from funtools.io.motifs import read_motifs

    if match_p is not None and not match_p > 0:
        raise UsageError("--match-p must be above 0")
    check_output(output, None, [])
    found = [each for each in read_motifs(motifs) if not (known and re.search(r"_disc\d+$", each.name))]
    if not found:
        raise DataError(f"{motifs} has only discovered motifs; leave out --known")
    table = motif_enrichment(
        read_states(segments, threshold), found, genome, match_p or MATCH_P, controls, seed
    )
    write_result(output, "motif-enrichment", {"motifs": table}, [segments, motifs, genome], None)
