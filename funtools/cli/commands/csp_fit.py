from typing import Annotated

import typer

from funtools.cli.csp_options import BinSize, Names, StateFiles
from funtools.cli.options import Seed, StoreOutput
from funtools.cli.registry import command
from funtools.errors import UsageError
from funtools.feedback import note


@command("csp fit")
def fit(
    states: StateFiles,
    output: StoreOutput,
    patterns: Annotated[int, typer.Option(min=1, max=512, metavar="N", help="The most patterns.")] = 50,
    groups: Annotated[
        int, typer.Option(min=1, max=16, metavar="N", help="The most groups in a pattern.")
    ] = 5,
    sample: Annotated[
        float, typer.Option(metavar="SHARE", help="The share of positions to fit, but at least 100,000.")
    ] = 0.05,
    clusters: Annotated[
        str,
        typer.Option(
            metavar="N|FILE",
            help="How many clusters of epigenomes to find, or a table of epigenome and cluster.",
        ),
    ] = "10",
    bin_size: BinSize = None,
    names: Names = None,
    seed: Seed = 0,
) -> None:
    """Find the recurring ways in which epigenomes split into groups.

    A pattern is a partition of the epigenomes such that, at the positions that have it, the epigenomes of a
    group draw their states from one distribution. Patterns that the data do not need are dropped. The model
    has the tables `patterns`, `clusters`, `states` and `rounds`.

    Progress is kept in FILE.checkpoint.h5, from which the same command resumes if it was stopped.

    Examples:
      # Fit a directory of segmentations, and list the patterns
      funtools csp fit demo/csp/states -o csp.h5
      funtools export csp.h5 --table patterns
      # Fewer patterns, and three clusters of epigenomes
      funtools csp fit demo/csp/states --patterns 10 --clusters 3 -o coarse.h5
    """
    from funtools.checkpoint import checkpoint_beside
    from funtools.csp.clusters import MAX_CLUSTERS, read_clusters
    from funtools.csp.fit import fit_patterns
    from funtools.io.files import require_format
    from funtools.io.inputs import input_format
    from funtools.io.states import open_states

    require_format(output, "h5")
    if not 0 < sample <= 1:
        raise UsageError(f"cannot use --sample {sample}; give a share above 0 and at most 1")
    if clusters.isdecimal() and not 1 <= int(clusters) <= MAX_CLUSTERS:
        raise UsageError(f"cannot use --clusters {clusters}; give 1 to {MAX_CLUSTERS}, or a file")
    if not clusters.isdecimal():
        input_format(clusters)  # a mistyped name fails before the states are read
    opened = open_states(states, bin_size, names)
    wanted = int(clusters) if clusters.isdecimal() else read_clusters(clusters, opened.epigenomes)
    with checkpoint_beside(output) as checkpoint:
        found = fit_patterns(opened, patterns, groups, sample, wanted, seed, checkpoint)
        found.save(output, states)
    model = found.model
    note(
        f"{len(model.shares)} pattern(s) and {len(model.cluster_names)} cluster(s); "
        f"{model.shares[~model.groups.any(1)].sum():.1%} of positions are constitutive; "
        f"{found.log_likelihood / found.positions:.2f} nats a position"
    )
