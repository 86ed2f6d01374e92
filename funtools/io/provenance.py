"""The command line that HDF5 files record as their origin."""

import shlex
from collections.abc import Sequence

_command = "(Python API)"


def set_command(arguments: Sequence[str]) -> None:
    global _command
    _command = shlex.join(["funtools", *arguments])


def current_command() -> str:
    return _command
