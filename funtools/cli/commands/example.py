from typing import Annotated

import typer

from funtools.cli.options import Seed
from funtools.cli.registry import command
from funtools.feedback import note


@command("example")
def example(
    directory: Annotated[str, typer.Argument(metavar="DIR", help="A new or empty directory.")], seed: Seed = 0
) -> None:
    """Write a small simulated data set to try the commands on.

    DIR/README.txt describes the files and what was planted in them.

    Examples:
      # Score a simulated tissue
      funtools example demo
      funtools score demo/tracks/liver-*.bw
    """
    from funtools.example import write_example

    write_example(directory, seed)
    note(f"wrote simulated data to {directory}; its README.txt describes the files")
