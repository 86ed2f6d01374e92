"""Opening inputs, none of which may be the output."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import BinaryIO

from funtools.errors import DataError, FuntoolsError, UsageError
from funtools.io.files import Format, StrPath, file_stem, output_format
from funtools.io.outputs import blaming, written
from funtools.io.scratch import scratch_directory

_MAGIC: dict[bytes, Format] = {b"\x89HDF": "h5", b"\x26\xfc\x8f\x88": "bigwig", b"\x88\x8f\xfc\x26": "bigwig"}
_guarded: list[tuple[StrPath, tuple[int, int] | None]] = []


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
    with open("/dev/stdin" if path == "-" else path, "rb") as pipe, blaming(copy), open(copy, "wb") as file:
        shutil.copyfileobj(pipe, file)
    return copy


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
