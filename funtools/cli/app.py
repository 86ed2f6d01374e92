"""The `funtools` program: gathers the commands into one tree."""

import inspect
import os
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from funtools import __version__, plugins
from funtools.cli.registry import COMMANDS
from funtools.io.provenance import set_command

SUMMARY = "Find which noncoding variants matter, and in which tissue."
GROUPS = {
    "enrich": "Test scores and segmentations for enrichment.",
    "ldsc-weight": "Find the tissues that carry a trait's heritability.",
    "csp": "Learn cell-type-specificity patterns of chromatin states.",
    "stack-hmm": "Learn chromatin patterns across individuals with a stacked HMM.",
}
# Help lists commands in the order of a study; any other comes before the utilities.
_FIRST = ("valley", "train", "score", *GROUPS)
_STEPS = (
    *("ld", "munge", "h2", "tissues"),
    *("fit", "assign", "enrich", "predict", "prioritize"),
    *("count", "correct", "binarize", "train", "segment", "gqtl", "associate", "select"),
)
_PLAIN: dict[str, Any] = {
    "rich_markup_mode": None,
    "pretty_exceptions_enable": False,
    "no_args_is_help": True,
    "add_completion": False,
    "context_settings": {"help_option_names": ["-h", "--help"], "max_content_width": 110},
}


class _OrderedGroup(typer.core.TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        order = _STEPS if self.name in GROUPS else _FIRST
        return sorted(
            self.commands, key=lambda name: (order.index(name) if name in order else len(order), name)
        )


def _print_version(asked: bool) -> None:
    if asked:
        print(f"funtools {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def build_app(arguments: Sequence[str] = ()) -> typer.Typer:
    """The tree of commands. If `arguments` begin with one, that one alone, which is quicker to build."""
    plugins.load_all("funtools.cli.commands")
    named = {
        path: COMMANDS[path]
        for path in (" ".join(arguments[:1]), " ".join(arguments[:2]))
        if path in COMMANDS
    }
    app = typer.Typer(name="funtools", help=SUMMARY, callback=_root, cls=_OrderedGroup, **_PLAIN)
    groups = {"": app}
    for path, function in (named or COMMANDS).items():
        group, _, name = path.rpartition(" ")
        if group not in groups:
            groups[group] = typer.Typer(name=group, help=GROUPS[group], cls=_OrderedGroup, **_PLAIN)
            app.add_typer(groups[group])
        description, _, examples = (inspect.getdoc(function) or "").partition("\n\nExamples:\n")
        # \b keeps a paragraph's line breaks.
        epilog = f"\b\nExamples:\n{examples}" if examples else None
        groups[group].command(name, help=description, epilog=epilog)(function)
    return app


def main() -> None:
    # funtools runs its own threads; idle BLAS pools only slow the start and compete with them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    set_command(sys.argv[1:])
    build_app(sys.argv[1:])(prog_name="funtools")
