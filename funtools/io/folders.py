"""Writing many files into a directory that may hold the user's own."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from funtools.errors import DataError
from funtools.io.files import open_output

_MARKER = ".funtools-export"
_MARKER_HEADING = "# The files that match these patterns are from `funtools export`, which may replace them."


def claim(directory: Path, patterns: Sequence[str]) -> None:
    """Take the names that match for an export, unless a file that no export wrote has one."""
    lines = _claims(directory, patterns)
    with open_output(directory / _MARKER) as out:
        out.writelines(f"{line}\n".encode() for line in lines)


def _claims(directory: Path, patterns: Sequence[str]) -> list[str]:
    directory.mkdir(parents=True, exist_ok=True)
    marker = directory / _MARKER
    written = marker.read_text(errors="replace").splitlines() if marker.is_file() else [_MARKER_HEADING]
    new = sorted(set(patterns) - set(written))
    matches = re.compile("|".join(new)).fullmatch
    if taken := [path.name for path in directory.iterdir() if matches(path.name)]:
        raise DataError(
            f"{directory} already has {min(taken)}, which funtools did not write; name another directory"
        )
    return written + new


@contextmanager
def replacing_together(directory: Path, names: Sequence[str]) -> Iterator[Path]:
    """A scratch directory in which to write `names`. If the block succeeds they move in, in this order."""
    patterns = list(map(re.escape, names))
    _claims(directory, patterns)
    with tempfile.TemporaryDirectory(".partial", ".funtools-", directory) as scratch:
        try:
            yield Path(scratch)
        except OSError as error:
            if str(error.filename or scratch).startswith(scratch):
                error.filename = str(directory)
            raise
        claim(directory, patterns)
        for name in names:
            (Path(scratch) / name).replace(directory / name)
