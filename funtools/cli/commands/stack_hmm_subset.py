from typing import Annotated

import typer

from funtools.cli.hmm_options import Calls, Chromosomes, ModelFile, ModelStates, TextBinSize
from funtools.cli.options import Output
from funtools.cli.registry import command
from funtools.errors import UsageError
from funtools.genome import chromosome_list


@command("stack-hmm subset")
def subset(
    calls: Calls,
    model: ModelFile,
    marks: Annotated[
        list[str],
        typer.Option(
            metavar="LIST", help="The marks, individuals or tracks to keep, or a 0 or 1 for each track."
        ),
    ],
    output: Output = None,
    states: ModelStates = None,
    chromosomes: Chromosomes = None,
    bin_size: TextBinSize = None,
) -> None:
    """Measure how much of the segmentation some of the marks recover.

    Decodes the calls with every track, and again with the other tracks taken as missing. Prints a square
    matrix, as ChromHMM's EvalSubset does: of the bins in each row's state, the share that lands in each
    column's state.

    Examples:
      # Would one mark have been enough?
      funtools stack-hmm subset calls.h5 --model hmm.h5 --marks H3K27ac
    """
    from funtools.hmm.cohort import open_cohort
    from funtools.hmm.layout import Layout
    from funtools.hmm.model import read_model
    from funtools.hmm.subset import confusion, pick_tracks, recovery_tables
    from funtools.io.files import require_format
    from funtools.io.results import write_tables

    require_format(output, "text", "h5")
    fitted = read_model(model, states)
    kept = pick_tracks(fitted, [name.strip() for each in marks for name in each.split(",") if name.strip()])
    if not kept.any():
        raise UsageError("--marks keeps no track; name at least one")
    with open_cohort(calls, "calls", bin_size, fitted.bin_size) as cohort:
        layout = Layout.for_model(cohort, fitted).on(chromosome_list(chromosomes))
        counts = confusion(fitted, layout.chains("decoding"), kept)
    write_tables(output, "hmm-subset", recovery_tables(fitted, counts, kept), [model, *cohort.inputs])
