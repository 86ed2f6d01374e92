"""Opening inputs, and the one way to write a file: whole or not at all."""

import os
import re
import secrets
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from itertools import chain
from pathlib import Path
from typing import BinaryIO, Literal, cast

from funtools.errors import DataError, FuntoolsError, UsageError
from funtools.io.csvout import CsvStream
from funtools.io.scratch import is_workspace, scratch_directory, workspace
from funtools.stopping import undisturbed

StrPath = str | os.PathLike[str]
Format = Literal["h5", "bigwig", "text"]

_MAGIC: dict[bytes, Format] = {b"\x89HDF": "h5", b"\x26\xfc\x8f\x88": "bigwig", b"\x88\x8f\xfc\x26": "bigwig"}
_SUFFIXES: dict[str, Format] = {".h5": "h5", ".hdf5": "h5", ".bw": "bigwig", ".bigwig": "bigwig"}
BEDGRAPH_SUFFIXES = (".bedgraph", ".bdg", ".bg")
BED_SUFFIXES = (".bed", *BEDGRAPH_SUFFIXES)
_guarded: list[tuple[StrPath, tuple[int, int] | None]] = []


def display_name(path: StrPath) -> str:
    return "stdin" if os.fspath(path) == "-" else os.fspath(path)


def file_stem(path: StrPath) -> str:
    """A file's name up to its first dot."""
    return Path(display_name(path)).name.split(".")[0]


def input_format(path: StrPath) -> Format:
    """What a file holds, by its first bytes. A pipe is text, and is left unread."""
    if os.fspath(path) == "-" or (os.path.exists(path) and not os.path.isfile(path)):
        return "text"
    _refuse_if_guarded(path)
    with open(path, "rb") as file:
        head = file.read(24)
    found, promised = _MAGIC.get(head[:4], "text"), output_format(path)
    if found == "text" and promised != "text":
        kind = "an HDF5" if promised == "h5" else "a bigWig"
        begins = f"it begins {head.decode('ascii', 'replace')!r}" if head else "it is empty"
        raise DataError(f"{path} is not {kind} file: {begins}; download or write it again")
    return found


def output_format(path: StrPath | None) -> Format:
    """What an output's extension asks for."""
    return "text" if path is None else _SUFFIXES.get(Path(path).suffix.lower(), "text")


def text_suffix(path: StrPath | None) -> str:
    """An output's extension in lower case, less any `.gz`."""
    return Path(os.fspath(path or "").lower().removesuffix(".gz")).suffix


def input_suffix(path: StrPath) -> str:
    """An input's extension in lower case, less any `.txt` and that of any compression."""
    return Path(re.sub(r"(\.txt)?(\.(gz|bgz|bz2|xz|zst))?$", "", os.fspath(path).lower())).suffix


def is_peak_file(path: StrPath) -> bool:
    """By its extension, such as `.narrowPeak`."""
    return re.fullmatch(r"\.[a-z]+peak", input_suffix(path)) is not None


def require_format(path: StrPath | None, *allowed: Format) -> Format:
    """The output's format, if this result can take it."""
    found = output_format(path)
    inner = output_format(os.fspath(path or "").removesuffix(".gz"))
    if found not in allowed or inner != found:
        examples = {"h5": "-o NAME.h5", "bigwig": "-o NAME.bw", "text": "text (stdout, or -o NAME.tsv)"}
        choices = " or ".join(examples[name] for name in allowed)
        raise UsageError(f"cannot write this result to {path or 'stdout'}; use {choices}")
    return found


def open_input(path: StrPath) -> BinaryIO:
    """A file or `-` for reading, decompressed if need be."""
    from xopen import xopen

    _refuse_if_guarded(path)
    return xopen("/dev/stdin" if os.fspath(path) == "-" else written(path), "rb", threads=0)


def first_bytes(path: StrPath, count: int) -> bytes:
    """The start of a regular file, decompressed if need be."""
    try:
        with open_input(path) as file:
            return file.read(count)
    except FuntoolsError:
        raise
    except Exception as error:  # each decompressor has its own kind
        raise DataError(f"{path} is cut short or damaged ({error}); get it again") from error


def save_if_piped(path: str, stack: ExitStack) -> str:
    """A file of the same name and content, for a reader that must open it twice."""
    if path != "-" and (os.path.isfile(path) or os.path.isdir(path) or not os.path.exists(path)):
        return path
    copy = os.path.join(stack.enter_context(scratch_directory()), file_stem(path))
    with open("/dev/stdin" if path == "-" else path, "rb") as pipe, _blaming(copy), open(copy, "wb") as file:
        shutil.copyfileobj(pipe, file)
    return copy


def check_writable(path: StrPath) -> None:
    """Fail now, not after long work, if `path` cannot be written."""
    target = Path(os.path.realpath(path))
    if text_suffix(path) in (".xlsx", ".xlsm", ".xls", ".ods"):
        raise UsageError(f"cannot write a workbook such as {path}; spreadsheets open -o NAME.csv")
    if target.is_dir():
        raise DataError(f"{path} is a directory; name a file to write")
    if not _is_stream(path) and not (target.parent.is_dir() and os.access(target.parent, os.W_OK)):
        raise DataError(f"cannot write {path}: {target.parent} is not a writable directory")


@contextmanager
def guarding(output: StrPath) -> Iterator[None]:
    """For the length of the block, refuse to read the file now at `output`, by whatever name or sheet."""
    _guarded.append((output, _identity(output)))
    try:
        yield
    finally:
        _guarded.pop()


def refuse_overwriting_inputs(output: StrPath, inputs: Iterable[StrPath]) -> None:
    for path in inputs:
        if os.path.isfile(output) and os.path.isfile(path) and os.path.samefile(path, output):
            raise UsageError(f"{output} is both an input and the output; choose another output")


def _identity(path: StrPath) -> tuple[int, int] | None:
    return (os.stat(path).st_ino, os.stat(path).st_mtime_ns) if os.path.isfile(path) else None


def _refuse_if_guarded(path: StrPath) -> None:
    for output, older in _guarded:
        # Once the output has been replaced, a command may read back what it wrote.
        if older == _identity(output):
            refuse_overwriting_inputs(output, [path])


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
                with _blaming(target):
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
        with _blaming(path, Path(path)):
            if not os.path.exists(path):
                target.touch()
            yield Path(path)
        return
    with nullcontext() if _batch_of(target) else together(target):
        batch = _batch_of(target)
        assert batch is not None
        with _blaming(path):
            temporary = batch.stage(target)
        with _blaming(path, temporary):
            yield temporary
            with open(temporary, "rb") as file:
                os.fsync(file.fileno())
        batch.finished[target] = temporary


@contextmanager
def _blaming(path: StrPath, temporary: Path | None = None) -> Iterator[None]:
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
            with _blaming(self._path), tempfile.TemporaryFile(dir=self._path.parent) as probe:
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
