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
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE.h5...", help="A file that funtools wrote; for a hub, several."),
    ],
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
    genome: Annotated[
        str | None,
        typer.Option(
            metavar="BUILD", help="A hub's UCSC assembly. Default: hg19 or hg38, by the chromosome lengths."
        ),
    ] = None,
    email: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="A hub's contact, which its visitors see. Default: none."),
    ] = None,
    output: Output = None,
) -> None:
    """Write part of an HDF5 file in another format.

    `funtools info` lists a file's tables and tracks.

    --format hub writes a UCSC track hub of scores, segmentations and posteriors. Put the directory on a web
    server and give the browser the URL of hub.txt, or open igv.xml in IGV.

    Examples:
      # A model's class profiles and labels
      funtools export model.h5 --table classes
      # One tissue's scores for a genome browser
      funtools export scores.h5 --track liver -o liver.bw
      # Every tissue's scores as a track hub. The simulated genome has to be given a name.
      funtools export scores.h5 --format hub --genome simulated -o hub
    """
    from funtools.io.binned import export_track
    from funtools.io.outputs import together
    from funtools.io.store import open_store
    from funtools.io.tsv import write_tsv

    if sum(choice is not None for choice in (table, track, format_)) != 1:
        raise UsageError(
            f"give one of --table, --track and --format; `funtools info {files[0]}` lists what it has"
        )
    if format_ is not None and (format_ not in FORMATS or output is None):
        raise UsageError(f"--format takes {' or '.join(FORMATS)}, and needs -o DIR")
    if format_ == "hub":
        from funtools.export.hub import write_hub

        write_hub(files, output or "", genome, email)
        return
    if len(files) > 1 or genome or email:
        raise UsageError("several files, --genome and --email go with --format hub")
    with open_store(files[0]) as store:
        if table is not None:
            write_tsv(output, store.table(table))
        elif track is not None:
            export_track(store, track, output)
        else:
            with together(output):
                import_module(f"funtools.export.{format_}").export(store, Path(output or ""))
