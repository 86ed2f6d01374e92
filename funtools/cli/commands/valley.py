from typing import Annotated

import typer

from funtools.cli.options import NoValley, Output, Samples, TrackGenome
from funtools.cli.registry import command
from funtools.errors import UsageError


@command("valley")
def valley(
    tracks: Annotated[
        list[str] | None, typer.Argument(metavar="TRACK...", help="bigWig or bedGraph files, or MARK=path.")
    ] = None,
    samples: Samples = None,
    tissue: Annotated[
        str | None, typer.Option(metavar="NAME", help="Pick one tissue, or name the only one.")
    ] = None,
    no_valley: NoValley = False,
    genome: TrackGenome = None,
    output: Output = None,
) -> None:
    """Compute valley scores, or store a tissue's features.

    A 25 bp bin is a valley if its signal is under 90% of the lower of the two highest values found 100 to
    500 bp to either side. Its score is that lower peak; any other bin scores 0.

    With text or bigWig output, one track is scored, whatever its mark. With -o FILE.h5, any number of
    tracks and tissues become the features that `train` and `score` take: valley scores of the histone
    marks, and other signal, such as DNase, as it is.

    Examples:
      # One track, as bedGraph
      funtools valley demo/tracks/liver-H3K27ac.bw > valleys.bedGraph
      # Features of every tissue in a sheet
      funtools valley --samples demo/tissues.tsv -o features.h5
    """
    from funtools.funlda.coverage import Coverage
    from funtools.funlda.feature_file import write_features
    from funtools.funlda.features import Mark, TrackFeatures
    from funtools.funlda.inputs import open_inputs
    from funtools.io.files import require_format
    from funtools.io.sizes import read_genome
    from funtools.io.trackout import TrackSource, write_track

    as_features = require_format(output, "h5", "bigwig", "text") == "h5"
    one_track = UsageError("bedGraph and bigWig hold the valleys of one track; for more, use -o FILE.h5")
    if not as_features and (len(tracks or ()) > 1 or no_valley):
        raise one_track
    lengths = read_genome(genome) if genome else None
    lone_mark = None if as_features else "signal"
    with open_inputs(
        tracks or (), samples, tissue=tissue, valley=not no_valley, lone_mark=lone_mark, genome=lengths
    ) as inputs:
        if not inputs.tissues or not all(isinstance(each, TrackFeatures) for each in inputs.tissues):
            raise UsageError("valley takes bigWig or bedGraph tracks, not features or tables")
        if as_features and output is not None:
            write_features(inputs.tissues, output, inputs.files)
            return
        if len(inputs.tissues) > 1 or len(inputs.tissues[0].marks) > 1:
            raise one_track
        features = inputs.tissues[0].subset([Mark(inputs.tissues[0].marks[0].name, valley=True)])
        coverage = Coverage(features)
        write_track(output, TrackSource(features.grid, features.windows(), coverage.read))
        coverage.report()
