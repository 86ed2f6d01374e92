"""Temporary files, which do not outlast the process even if it is killed."""

import fcntl
import io
import os
import secrets
import shutil
import subprocess
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from funtools.errors import DataError

_NAME = ".funtools-{host}-{purpose}-{random}.partial"
_LOCK = ".lock"


@contextmanager
def workspace(parent: Path, purpose: str = "") -> Iterator[Path]:
    """A private directory in `parent`, for the length of the block.

    If this process is killed, a watcher removes it. If both are, as a scheduler or a power cut will do, the
    next workspace in `parent` does.
    """
    host, task = (f"{zlib.crc32(os.fsencode(text)):08x}" for text in (os.uname().nodename, purpose))
    # Some cluster file systems keep locks per host, so another host's is only taken for the same purpose.
    _sweep(parent, _NAME.format(host=host, purpose="*", random="*"))
    if purpose:
        _sweep(parent, _NAME.format(host="*", purpose=task, random="*"))
    folder = parent / _NAME.format(host=host, purpose=task, random=secrets.token_hex(4))
    with _removed_at_exit(folder):
        folder.mkdir(0o700)
        with open(folder / f"{_LOCK}.new", "wb") as lock:
            with suppress(OSError):  # without locks, nobody can tell that it is abandoned
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                os.rename(lock.name, folder / _LOCK)
            yield folder


def is_workspace(folder: Path) -> bool:
    return folder.match(_NAME.format(host="*", purpose="*", random="*"))


def _sweep(parent: Path, pattern: str) -> None:
    for folder in parent.glob(pattern):
        with suppress(OSError):
            with open(folder / _LOCK, "r+b") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(folder)


@contextmanager
def _removed_at_exit(folder: Path) -> Iterator[None]:
    """The watcher's input ends when this process does. It keeps stderr open, so a pipeline waits for it."""
    command = ["/bin/sh", "-c", 'read -r _; rm -rf -- "$0" 2>/dev/null', str(folder.absolute())]
    options: dict[str, Any] = {"env": {"PATH": os.environ.get("PATH", os.defpath)}, "start_new_session": True}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, **options) as watcher:
        try:
            yield
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            watcher.kill()


@contextmanager
def scratch_directory() -> Iterator[Path]:
    """A workspace in TMPDIR. Write in it as outputs are written, so that a failure names its file."""
    parent = Path(os.path.realpath(tempfile.gettempdir()))
    try:
        with workspace(parent) as folder:
            yield folder
    except OSError as error:
        failed = Path(str(error.filename))
        if any(place.parent == parent and is_workspace(place) for place in (failed, *failed.parents)):
            raise _no_room(error) from error
        raise


def scratch_file() -> BinaryIO:
    """A file without a name in TMPDIR. Writes are whole and unbuffered, so `os.pread` sees them at once."""
    try:
        with tempfile.TemporaryFile() as file:
            return _ScratchFile(os.dup(file.fileno()), "r+")
    except OSError as error:
        raise _no_room(error) from error


class _ScratchFile(io.FileIO):
    def write(self, data: Any) -> int:
        view = memoryview(data)
        rest = view.cast("B") if view.nbytes else view[:0]
        try:
            while rest.nbytes:
                rest = rest[super().write(rest) :]
        except OSError as error:
            raise _no_room(error) from error
        return view.nbytes


def _no_room(error: OSError) -> DataError:
    reason = os.strerror(error.errno or 0).lower()
    return DataError(f"cannot write scratch data to {tempfile.gettempdir()} ({reason}); set TMPDIR")
