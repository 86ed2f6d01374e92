"""The benchmark table is complete, and its rows are commands that exist. Nothing is timed."""

import re
from pathlib import Path

import pytest
import typer

from benchmarks.jobs import FAMILIES
from benchmarks.table import format_cell
from funtools import plugins
from funtools.cli.app import build_app
from funtools.cli.registry import COMMANDS

ROWS = [(family, row) for family in FAMILIES for row in family.rows]
TYPED = [(family, row) for family, row in ROWS if isinstance(row.arguments, str)]


def test_every_command_and_export_format_has_a_row():
    build_app()
    assert {row.command for _, row in TYPED} == set(COMMANDS)
    exports = " ".join(row.arguments for _, row in TYPED if row.command == "export")
    assert set(re.findall(r"--format (\w+)", exports)) == set(plugins.module_names("funtools.export"))


def test_rows_use_options_and_inputs_that_exist():
    root = typer.main.get_command(build_app())
    for family, row in TYPED:
        command = root
        for word in row.command.split():
            command = command.commands[word]
        known = {name for parameter in command.params for name in parameter.opts + parameter.secondary_opts}
        assert set(re.findall(r"(?<!\S)--?[a-z][\w-]*", row.arguments)) <= known, row.name
        inputs = type(next(iter(family.sizes)))
        assert all(hasattr(inputs, name) for name in re.findall(r"\{(\w+)\}", row.arguments)), row.name


def test_the_page_lists_the_rows():
    page = (Path(__file__).parent.parent / "docs/performance.md").read_text()
    listed = re.findall(r"^\| `([\w -]+)` \| (.*?) \|", page, re.MULTILINE)
    assert listed == [(row.command, row.formats) for _, row in ROWS], "run python -m benchmarks"
    assert len({family.key(row, "") for family, row in ROWS}) == len(ROWS)


@pytest.mark.parametrize(
    ("peer", "ending"),
    [
        ({}, ""),
        ({"peer_seconds": 5.0, "peer_is_scaled": False}, ", **2.5x**"),
        ({"peer_seconds": 5000.0, "peer_is_scaled": True}, ", **~2,500x**"),
        ({"peer_problem": "not installed"}, ", peer not installed"),
    ],
)
def test_a_cell_says_how_the_peer_was_timed(peer, ending):
    assert format_cell({"seconds": 2.0, "megabytes": 1234.4} | peer) == "2.0 s, 1,234 MB" + ending
