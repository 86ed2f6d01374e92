"""Writing many files into a directory that may hold the user's own."""

import re
from collections.abc import Sequence
from pathlib import Path

from funtools.errors import DataError
from funtools.io.outputs import open_output

_MARKER = ".funtools-export"
_MARKER_HEADING = "# The files that match these patterns are from `funtools export`, which may replace them."


def claim(directory: Path, patterns: Sequence[str]) -> None:
    """Take the names that match for an export, unless a file that no export wrote has one."""
    directory.mkdir(parents=True, exist_ok=True)
    marker = directory / _MARKER
    written = marker.read_text(errors="replace").splitlines() if marker.is_file() else [_MARKER_HEADING]
    new = sorted(set(patterns) - set(written))
    matches = re.compile("|".join(new)).fullmatch
    if taken := [path.name for path in directory.iterdir() if matches(path.name)]:
        raise DataError(
            f"{directory} already has {min(taken)}, which funtools did not write; name another directory"
        )
    with open_output(marker) as out:
        out.writelines(f"{line}\n".encode() for line in written + new)
