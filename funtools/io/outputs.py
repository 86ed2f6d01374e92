"""The one way to write a file: whole or not at all."""

import os
import secrets
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from itertools import chain
from pathlib import Path
from typing import BinaryIO, cast

from funtools.errors import DataError, UsageError
from funtools.io.csvout import CsvStream
from funtools.io.files import StrPath, require_format, text_suffix
from funtools.io.scratch import is_workspace, workspace
from funtools.stopping import undisturbed


def check_writable(path: StrPath) -> None:
    """Fail now, not after long work, if `path` cannot be written."""
    target = Path(os.path.realpath(path))
    if text_suffix(path) in (".xlsx", ".xlsm", ".xls", ".ods"):
        raise UsageError(f"cannot write a workbook such as {path}; spreadsheets open -o NAME.csv")
    if target.is_dir():
        raise DataError(f"{path} is a directory; name a file to write")
    if not _is_stream(path) and not (target.parent.is_dir() and os.access(target.parent, os.W_OK)):
        raise DataError(f"cannot write {path}: {target.parent} is not a writable directory")


def _is_stream(path: StrPath) -> bool:
    """Pipes, devices and the shell's own descriptors cannot be replaced."""
    named_descriptor = os.fspath(path).startswith(("/dev/std", "/dev/fd/"))
    return named_descriptor or (os.path.exists(path) and not os.path.isfile(path))


class _Batch:
    """Files at or under `roots`, each written in a workspace beside its place."""

    def __init__(self, roots: Iterable[StrPath], stack: ExitStack) -> None:
        self.roots = [Path(os.path.realpath(root)) for root in roots]
        self.finished: dict[Path, Path] = {}
        self._stack, self._lock = stack, threading.Lock()
        self._workspaces: dict[Path, Path] = {}

    def stage(self, target: Path) -> Path:
        with self._lock:
            if target.parent not in self._workspaces:
                folder = self._stack.enter_context(workspace(target.parent, self.roots[0].name))
                self._workspaces[target.parent] = folder
        temporary = self._workspaces[target.parent] / f"{secrets.token_hex(6)}.partial"
        temporary.touch(exist_ok=False)
        if target.exists():
            temporary.chmod(target.stat().st_mode | 0o600)
        return temporary

    def commit(self) -> None:
        with undisturbed():
            for target, temporary in self.finished.items():
                with blaming(target):
                    temporary.replace(target)


_batches: list[_Batch] = []


def _batch_of(target: Path) -> _Batch | None:
    return next((batch for batch in _batches.copy() if any(map(target.is_relative_to, batch.roots))), None)


@contextmanager
def together(*paths: StrPath | None) -> Iterator[None]:
    """These files, and any written under these directories, appear only once the whole block has succeeded.

    Until then, `written` and `open_input` find them. A failure leaves no new directory behind.
    """
    with ExitStack() as stack:
        batch = _Batch(filter(None, paths), stack)
        new = [root for root in batch.roots if not root.exists()]
        _batches.append(batch)
        try:
            yield
            batch.commit()
        except BaseException:
            stack.close()
            for folder, _, _ in chain.from_iterable(os.walk(root, topdown=False) for root in new):
                with suppress(OSError):
                    os.rmdir(folder)
            raise
        finally:
            _batches.remove(batch)


def written(path: StrPath) -> StrPath:
    """Where to read a file back, if it may be waiting for the end of `together`."""
    target = Path(os.path.realpath(path))
    batch = _batch_of(target)
    return batch.finished.get(target, path) if batch else path


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """A temporary file to write, which takes the place of `path` if the block succeeds."""
    check_writable(path)
    target = Path(os.path.realpath(path))
    if _is_stream(path) or is_workspace(target.parent):
        with blaming(path, Path(path)):
            if not os.path.exists(path):
                target.touch()
            yield Path(path)
        return
    with nullcontext() if _batch_of(target) else together(target):
        batch = _batch_of(target)
        assert batch is not None
        with blaming(path):
            temporary = batch.stage(target)
        with blaming(path, temporary):
            yield temporary
            with open(temporary, "rb") as file:
                os.fsync(file.fileno())
        batch.finished[target] = temporary


@contextmanager
def blaming(path: StrPath, temporary: Path | None = None) -> Iterator[None]:
    """Report a failure under `path`. Given its `temporary`, spare those that name some other file."""
    try:
        yield
    except OSError as error:
        if temporary is None or error.filename in (None, str(temporary)):
            error.filename = os.fspath(path)
        raise


class Room:
    """Tries the disk ahead of a writer: HDF5 and pyBigWig crash or hang when a write of theirs fails."""

    SLACK = 1 << 18

    def __init__(self, path: Path) -> None:
        self._path, self._proven = path, 0

    def require(self, size: int) -> None:
        """Raise OSError unless `size` more bytes fit."""
        end = self._path.stat().st_size
        if end + size + self.SLACK > self._proven:
            with blaming(self._path), tempfile.TemporaryFile(dir=self._path.parent) as probe:
                probe.seek(end)  # a limit on file sizes counts too
                probe.write(bytes(size + 2 * self.SLACK))
            self._proven = end + size + 2 * self.SLACK


def open_output(path: StrPath | None) -> AbstractContextManager[BinaryIO]:
    """Where text goes: stdout for None or `-`, else a file, as CSV or gzipped if its name says so."""
    require_format(path, "text")
    return _stdout() if path is None or os.fspath(path) == "-" else _text_file(path)


@contextmanager
def _stdout() -> Iterator[BinaryIO]:
    yield sys.stdout.buffer
    sys.stdout.buffer.flush()


@contextmanager
def _text_file(path: StrPath) -> Iterator[BinaryIO]:
    from xopen import xopen

    with replacing(path) as temporary, open(temporary, "ab") as file, ExitStack() as stack:
        out: BinaryIO = file
        if os.fspath(path).lower().endswith(".gz"):
            out = stack.enter_context(xopen(file, "wb", compresslevel=1, threads=0, format="gz"))
        yield cast(BinaryIO, CsvStream(out)) if text_suffix(path) == ".csv" else out
