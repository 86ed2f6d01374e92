"""Options that the `enrich` commands share, and how they write a result."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from funtools.errors import UsageError
from funtools.io.files import require_format

if TYPE_CHECKING:
    from funtools.arrays import Columns

SCORES_HELP = "An .h5 from `score`; bigWig, bedGraph or BED files, or NAME=path; or a directory of them."

Segments = Annotated[
    str,
    typer.Argument(
        metavar="SEGMENTS",
        help="A segmentation, as BED or .h5; or a plain BED or one track of scores, against the rest.",
    ),
]
States = Annotated[
    str | None,
    typer.Option(metavar="LIST", help="The states of a segmentation that count, as 1-3,EnhA1."),
]
Part = Annotated[
    str, typer.Option(metavar="NAME", help="The part of an .h5 to use: score, promoter, enhancer or a class.")
]
Threshold = Annotated[float, typer.Option(metavar="X", help="A score above this is functional.")]
Table = Annotated[
    str | None, typer.Option(metavar="NAME", help="The table to write as text. An .h5 has them all.")
]


def check_output(output: str | None, table: str | None, tables: Sequence[str]) -> bool:
    """Refuse what cannot be written, before any work. True for HDF5."""
    if table is not None and table not in tables:
        raise UsageError(f"with these options there is no table {table!r}; choose from {', '.join(tables)}")
    return require_format(output, "text", "h5") == "h5"


def write_result(
    output: str | None,
    kind: str,
    tables: "Mapping[str, Columns]",
    inputs: Sequence[str | None],
    table: str | None,
) -> None:
    from funtools.feedback import note
    from funtools.io.results import write_tables

    write_tables(output, kind, tables, inputs, table)
    if table is None and len(tables) > 1 and require_format(output, "text", "h5") == "text":
        note(f"see also --table {' and --table '.join([*tables][1:])}")
