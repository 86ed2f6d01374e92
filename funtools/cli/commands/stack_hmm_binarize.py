from typing import Annotated

import typer

from funtools.cli.hmm_options import Counts, Peaks, Sizes, TextBinSize
from funtools.cli.options import Samples, StoreOutput
from funtools.cli.registry import command
from funtools.errors import UsageError


@command("stack-hmm binarize")
def binarize(
    output: StoreOutput,
    counts: Counts = None,
    samples: Samples = None,
    peaks: Peaks = False,
    genome: Sizes = None,
    p: Annotated[
        float, typer.Option("--p", metavar="P", help="The tail probability of the Poisson test.")
    ] = 1e-4,
    strict: Annotated[
        bool,
        typer.Option(
            "--strict", help="Call only where P(X >= count) < P: one count above ChromHMM's default."
        ),
    ] = False,
    fold: Annotated[
        float,
        typer.Option("--min-fold", "--fold", min=0, metavar="X", help="Also need this fold over background."),
    ] = 0,
    min_count: Annotated[float, typer.Option(min=0, metavar="N", help="Also need this count.")] = 0,
    flank: Annotated[
        int,
        typer.Option(
            min=0, max=10**4, metavar="BINS", help="Bins of control to each side that set a bin's background."
        ),
    ] = 5,
    pseudocount: Annotated[
        int, typer.Option(min=0, max=1000, metavar="N", help="Added to each bin of control.")
    ] = 1,
    bin_size: TextBinSize = None,
) -> None:
    """Call each track present or absent in each bin.

    The background is Poisson, with the track's mean, or scaled by the local control where the track has one.
    Peaks are calls already, and missing bins stay missing. `--samples` in place of COUNTS runs `count` first.

    Examples:
      # Call, then list each track's threshold and the share of bins called
      funtools stack-hmm binarize corrected.h5 -o cohort.h5
      funtools export cohort.h5 --table tracks
      # From ChromHMM's _signal files
      funtools stack-hmm binarize demo/study/counts -o calls.h5
    """
    from funtools.hmm import binarizing, counting
    from funtools.hmm.cohort import open_cohort
    from funtools.io.files import require_format
    from funtools.io.sheet import read_sheet
    from funtools.io.sizes import read_genome

    require_format(output, "h5")
    if not (1e-200 <= p < 1 and fold + min_count < 1e30):
        raise UsageError("--p must lie between 1e-200 and 1, and --fold and --min-count must be finite")
    if bool(counts) == bool(samples) or (counts and (peaks or genome)):
        raise UsageError("give either COUNTS or --samples; --peaks and --genome go with --samples")
    if samples:
        sizes = read_genome(genome) if genome else None
        source = counting.counted(read_sheet(samples), sizes, bin_size, counting.ReadRules(peaks=peaks))
    else:
        source = open_cohort(counts or [], "counts", bin_size)
    with source as cohort:
        binarizing.binarize(
            cohort, output, binarizing.CallRules(p, strict, fold, min_count, flank, pseudocount)
        )
