from dataclasses import replace
from typing import Annotated

import typer

from funtools.cli.hmm_options import Calls, Chromosomes, TextBinSize
from funtools.cli.options import Seed, StoreOutput, parse_counts
from funtools.cli.registry import command
from funtools.errors import UsageError
from funtools.feedback import note
from funtools.genome import chromosome_list


@command("stack-hmm train")
def train(
    calls: Calls,
    output: StoreOutput,
    states: Annotated[
        str | None, typer.Option(metavar="K", help="The number of states, or several: 85, 10,20 or 5-100:5.")
    ] = None,
    concatenated: Annotated[
        bool | None,
        typer.Option(
            "--concatenated/--stacked",
            show_default=False,
            help="One model of marks for all samples, or one of all tracks. "
            "Default: stacked, unless the calls were laid out by sample.",
        ),
    ] = None,
    chromosomes: Chromosomes = None,
    init: Annotated[
        str, typer.Option(metavar="information|random|MODEL", help="Where to start.")
    ] = "information",
    smooth: Annotated[bool, typer.Option(help="Smooth a starting MODEL first, as ChromHMM does.")] = True,
    max_iter: Annotated[
        int, typer.Option(min=0, metavar="N", help="The most rounds, each one pass over the data.")
    ] = 200,
    tolerance: Annotated[
        float | None,
        typer.Option(
            metavar="GAIN",
            help="Stop once a round gains less log-likelihood; negative: never. "
            "Default: 1e-7 of it, or 0.001 without acceleration.",
        ),
    ] = None,
    accelerate: Annotated[
        bool, typer.Option(help="Add momentum. Without it, rounds are those of `ChromHMM LearnModel -p`.")
    ] = True,
    holdout: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=0.5,
            metavar="SHARE",
            help="Also score each model on this share of the genome, fitted without it. "
            "Default: 0.1 for several K, else 0.",
        ),
    ] = None,
    bin_size: TextBinSize = None,
    seed: Seed = 0,
) -> None:
    """Learn a hidden Markov model of the calls.

    Stacked, each individual's marks are separate tracks, and a state is a pattern across individuals.
    Concatenated, the tracks are the marks, and each sample gets a segmentation of its own. Several numbers
    of states go into one file, whose table `models` compares them.

    Progress is kept in FILE.checkpoint.h5, from which the same command resumes if it was stopped.

    Examples:
      # One model; the paper's had 85 states
      funtools stack-hmm train calls.h5 --states 4 -o hmm.h5
      # Compare sizes by BIC and held-out likelihood
      funtools stack-hmm train calls.h5 --states 2-8:2 -o range.h5
      funtools export range.h5 --table models
    """
    from funtools.checkpoint import checkpoint_beside
    from funtools.hmm import training
    from funtools.hmm.cohort import open_cohort
    from funtools.hmm.em import Schedule
    from funtools.hmm.layout import Layout
    from funtools.hmm.model import MAX_STATES, read_model, write_models
    from funtools.hmm.start import smoothed
    from funtools.io.files import require_format

    require_format(output, "h5")
    counts = parse_counts(states, "--states", 1, MAX_STATES) if states else []
    given = None if init in ("information", "random") else read_model(init, counts[0] if counts else None)
    if not (counts or given):
        raise UsageError("give the number of states, as --states 85 or --states 5-100:5")
    with open_cohort(calls, "calls", bin_size, given.bin_size if given else None) as cohort:
        layout = Layout.for_model(cohort, given) if given else Layout.of(cohort, concatenated)
        if given and concatenated is not None:
            asked = {track.name for track in Layout.of(cohort, concatenated).tracks}
            if not asked >= {track.name for track in layout.tracks}:
                wanted = "concatenated" if concatenated else "stacked"
                raise UsageError(f"{init} is not a {wanted} model; leave out --{wanted} or --init")
        layout = layout.on(chromosome_list(chromosomes))
        chains = list(layout.chains())
    samples = f"{len(layout.samples)} concatenated samples of " * (len(layout.samples) > 1)
    note(
        f"training on {samples}{len(layout.tracks):,} tracks, in {sum(chain.bins for chain in chains):,} bins"
    )
    start: training.Start = "random" if init == "random" else "information"
    if given:
        start, counts = smoothed(given) if smooth else given, counts or [given.states]
    with checkpoint_beside(output) as checkpoint:
        models = training.train(
            chains,
            layout.tracks,
            counts,
            start=start,
            schedule=Schedule(max_iter, accelerate, tolerance),
            holdout=training.HOLDOUT * (len(counts) > 1) if holdout is None else holdout,
            seed=seed,
            checkpoint=checkpoint,
        )
        size = cohort.grid.bin_size if cohort.bin_size_known else given.bin_size if given else None
        write_models(output, [replace(model, bin_size=size) for model in models], cohort.inputs)
