from typing import Annotated

import typer

from funtools.cli.options import Output
from funtools.cli.registry import command


@command("info")
def info(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="An .h5 from funtools, a bigWig or a bedGraph.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    output: Output = None,
) -> None:
    """Describe a file.

    For an HDF5 file: its kind, shape, tables and arrays, and the command that wrote it; for a model, also
    its log-likelihood. For a track: its chromosomes and likely build.

    Examples:
      # The tables that `funtools export` can print
      funtools info model.h5
    """
    from funtools.describe import as_json_text, as_plain_text, describe
    from funtools.io.outputs import open_output

    facts = describe(file)
    with open_output(output) as out:
        out.write((as_json_text(facts) if as_json else as_plain_text(facts)).encode(errors="replace"))
