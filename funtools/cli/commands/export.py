from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from funtools import plugins
from funtools.cli.options import Output
from funtools.cli.registry import command
from funtools.errors import UsageError

FORMATS = plugins.module_names("funtools.export")


@command("export")
def export(
    file: Annotated[str, typer.Argument(metavar="FILE.h5", help="A file that funtools wrote.")],
    table: Annotated[str | None, typer.Option(metavar="NAME", help="Print this table as TSV.")] = None,
    track: Annotated[
        str | None, typer.Option(metavar="NAME", help="Write this track as bedGraph, or as bigWig with -o.")
    ] = None,
    format_: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="|".join(FORMATS) or "NAME",
            help="Write another tool's files into the -o directory.",
        ),
    ] = None,
    output: Output = None,
) -> None:
    """Write part of an HDF5 file in another format.

    `funtools info` lists a file's tables and tracks.

    Examples:
      # A model's class profiles and labels
      funtools export model.h5 --table classes
      # One tissue's scores for a genome browser
      funtools export scores.h5 --track E116 -o E116.bw
    """
    from funtools.io.binned import export_track
    from funtools.io.store import open_store
    from funtools.io.tsv import write_tsv

    if sum(choice is not None for choice in (table, track, format_)) != 1:
        raise UsageError(
            f"give one of --table, --track and --format; `funtools info {file}` lists what it has"
        )
    if format_ is not None and (format_ not in FORMATS or output is None):
        raise UsageError(f"--format takes {' or '.join(FORMATS)}, and needs -o DIR")
    with open_store(file) as store:
        if table is not None:
            write_tsv(output, store.table(table))
        elif track is not None:
            export_track(store, track, output)
        else:
            import_module(f"funtools.export.{format_}").export(store, Path(output or ""))
