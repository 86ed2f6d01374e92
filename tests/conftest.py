import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from funtools import parallel
from funtools.cli.app import build_app
from funtools.example import write_example

ROOT = Path(__file__).parent.parent
APP = build_app()


def commands_of(group, path=()):
    for name in group.list_commands(None):
        command = group.commands[name]
        if hasattr(command, "commands"):
            yield from commands_of(command, (*path, name))
        else:
            yield " ".join((*path, name)), command


COMMANDS = dict(commands_of(get_command(APP)))
"""As typer sees them, by name and in the order of `--help`."""


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def rows(self):
        return [line.split("\t") for line in self.out.splitlines()]

    @property
    def table(self):
        """Columns of strings, by header."""
        return {name: list(values) for name, *values in zip(*self.rows, strict=True)}


def run_funtools(*arguments, code=0):
    words = list(map(str, arguments))
    result = CliRunner().invoke(build_app(words), words, catch_exceptions=False)
    assert code in (None, result.exit_code), result.stderr
    if result.exit_code == 1:
        assert result.stderr.count("funtools: error:") == 1
        assert result.stderr.splitlines()[-1].startswith("funtools: error:")
    return Run(result.exit_code, result.stdout, result.stderr)


@pytest.fixture(scope="session")
def funtools():
    """Runs a command in this process and checks its exit code."""
    return run_funtools


@pytest.fixture(scope="session")
def real_data():
    """Public data kept outside the repository."""
    path = Path(os.environ.get("FUNTOOLS_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not path.is_dir():
        pytest.skip("no real data; set FUNTOOLS_TEST_DATA")
    return path


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """The simulated example. Tests must not write into it."""
    directory = tmp_path_factory.mktemp("example")
    write_example(directory)
    return directory


@pytest.fixture(params=["baseline", "avx2", "avx512"])
def simd(request, monkeypatch):
    """Runs a test under each instruction set, up to the widest that the CPU has."""
    monkeypatch.setenv("FUNTOOLS_SIMD", request.param)


@pytest.fixture(autouse=True)
def default_threads():
    yield
    parallel.set_threads(None)
