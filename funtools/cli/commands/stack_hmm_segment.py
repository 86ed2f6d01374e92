import os
from typing import Annotated

import typer

from funtools.cli.hmm_options import Calls, Chromosomes, ModelFile, ModelStates, TextBinSize
from funtools.cli.options import Output
from funtools.cli.registry import command
from funtools.errors import UsageError
from funtools.feedback import note
from funtools.genome import chromosome_list


@command("stack-hmm segment")
def segment(
    calls: Calls,
    model: ModelFile,
    output: Output = None,
    browser: Annotated[
        str | None, typer.Option(metavar="FILE.bed", help="Also write a coloured BED for a genome browser.")
    ] = None,
    posteriors: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Also write every state's posterior, as .h5 or a table."),
    ] = None,
    states: ModelStates = None,
    sample: Annotated[
        str | None, typer.Option(metavar="NAME", help="With a concatenated model, decode only this sample.")
    ] = None,
    chromosomes: Chromosomes = None,
    bin_size: TextBinSize = None,
) -> None:
    """Give each bin its most probable state.

    Prints BED: chrom, start, end and a state such as E12. A concatenated model of several samples gives a
    table with a column for each instead. `-o FILE.h5` writes either kind for `csp` and `export`. Tracks are
    matched to the model by name.

    Examples:
      # The annotation, and a copy for the browser
      funtools stack-hmm segment calls.h5 --model hmm.h5 -o states.bed --browser dense.bed
      # ChromHMM's own files
      funtools export calls.h5 --format chromhmm -o binary
      funtools export hmm.h5 --format chromhmm -o learned
      funtools stack-hmm segment binary --model learned/model_4.txt -o states.h5
    """
    from funtools.hmm import decoding
    from funtools.hmm.cohort import open_cohort
    from funtools.hmm.layout import Layout
    from funtools.hmm.model import read_model
    from funtools.io.files import require_format
    from funtools.io.inputs import refuse_overwriting_inputs
    from funtools.io.outputs import check_writable, together, written
    from funtools.io.scratch import scratch_directory
    from funtools.io.segmentout import write_browser_bed, write_posterior_table, write_segments
    from funtools.io.store import open_store

    as_text = require_format(output, "text", "h5") == "text"
    posterior_text = require_format(posteriors, "text", "h5") == "text" and posteriors
    require_format(browser, "text")
    extras = [path for path in (browser, posteriors) if path]
    if len({os.path.realpath(path) for path in (output or "-", *extras)}) <= len(extras):
        raise UsageError("-o, --browser and --posteriors need different files")
    for path in extras:
        check_writable(path)
    fitted = read_model(model, states)
    with (
        open_cohort(calls, "calls", bin_size, fitted.bin_size) as cohort,
        scratch_directory() as scratch,
        together(output, *extras),
    ):
        for path in filter(None, (output, *extras)):
            refuse_overwriting_inputs(path, [model, *cohort.inputs])
        layout = Layout.for_model(cohort, fitted).on(chromosome_list(chromosomes))
        stored = output if output and not as_text else f"{scratch}/states.h5"
        stored_posteriors = f"{scratch}/posteriors.h5" if posterior_text else posteriors
        total = decoding.segment(layout.only(sample) if sample else layout, fitted, stored, stored_posteriors)
        note(f"decoded with {fitted.states} states; log-likelihood {total:,.2f}")
        if posterior_text and stored_posteriors:
            with open_store(stored_posteriors) as store:
                write_posterior_table(posterior_text, store)
        with open_store(written(stored)) as store:
            if browser:
                write_browser_bed(browser, store)
            if as_text:
                write_segments(output, store)
