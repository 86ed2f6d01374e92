from typing import Annotated

import typer

from funtools.cli.hmm_options import Peaks, Sizes
from funtools.cli.options import StoreOutput
from funtools.cli.registry import command


@command("stack-hmm count")
def count(
    samples: Annotated[
        str,
        typer.Option(
            metavar="SHEET",
            help="Rows of sample, mark, file and perhaps a control file; paths are relative to the sheet.",
        ),
    ],
    output: StoreOutput,
    genome: Sizes = None,
    bin_size: Annotated[int, typer.Option(min=1, max=10**9, metavar="BP", help="Bases per bin.")] = 200,
    concatenated: Annotated[
        bool,
        typer.Option(
            "--concatenated",
            help="Lay the tracks out for one model of marks, with a segmentation per sample.",
        ),
    ] = False,
    shift: Annotated[
        int,
        typer.Option(
            min=-(10**6), max=10**6, metavar="BP", help="Count single reads this far from their 5' end."
        ),
    ] = 100,
    center: Annotated[
        bool, typer.Option("--center", help="Count single reads and BED fragments at their middle.")
    ] = False,
    peaks: Peaks = False,
    min_mapq: Annotated[
        int, typer.Option(min=0, max=255, metavar="Q", help="Skip reads of lower mapping quality.")
    ] = 0,
    keep_flagged: Annotated[
        bool,
        typer.Option(
            "--keep-flagged", help="Count duplicate, secondary, supplementary and QC-failed records too."
        ),
    ] = False,
    each_mate: Annotated[
        bool, typer.Option("--each-mate", help="Count the mates of a pair as two single reads.")
    ] = False,
) -> None:
    """Count reads in bins, for each sample and mark.

    A file may be a BAM, a BED of reads, a bigWig or bedGraph (a bin gets its mean), or peaks, which become
    calls as they are. Rows with the same sample and mark are replicates and are summed. A paired-end fragment
    counts once, at its middle. ChromHMM's cell-mark-file table is a valid sheet.

    Examples:
      # BED files state no chromosome lengths; BAM files would need no --genome
      funtools stack-hmm count --samples demo/cohort/samples.tsv --genome demo/cohort/chrom.sizes -o counts.h5
    """
    from funtools.hmm import counting
    from funtools.io.files import require_format
    from funtools.io.sheet import read_sheet
    from funtools.io.sizes import read_genome

    require_format(output, "h5")
    counting.count(
        read_sheet(samples),
        output,
        genome=read_genome(genome) if genome else None,
        bin_size=bin_size,
        rules=counting.ReadRules(shift, center, keep_flagged, each_mate, min_mapq, peaks),
        concatenated=concatenated,
    )
