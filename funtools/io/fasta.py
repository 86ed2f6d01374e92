"""FASTA, read a block at a time. It needs no index, and may be compressed."""

import codecs
from collections.abc import Iterator

import numpy as np

from funtools.arrays import Array
from funtools.errors import DataError
from funtools.io.dialect import kind_of_binary
from funtools.io.files import StrPath, display_name
from funtools.io.inputs import open_input

UNKNOWN = 4
_BLOCK = 1 << 22
_FOREIGN = 5
_CODES = dict(zip("ACGTU", (0, 1, 2, 3, 3), strict=True)) | dict.fromkeys("NRYSWKMBDHVX-.*", UNKNOWN)
_TRANSLATION = bytes(_CODES.get(chr(byte).upper(), _FOREIGN) for byte in range(256))


def read_fasta(path: StrPath) -> Iterator[tuple[str, int, Array]]:
    """Each record's name, and the offset and bases of each piece: 0 to 3 for ACGT, and `UNKNOWN`."""
    source, name, offset = display_name(path), None, 0
    for block in _blocks(path):
        for title, text in _records(block):
            if title is not None:
                name, offset = "".join(title.decode(errors="replace").split()[:1]), 0
            codes = text.translate(_TRANSLATION, b" \t\n")
            if codes and name is None:
                raise DataError(f"{source} does not begin with '>'; give a FASTA file")
            if _FOREIGN in codes:
                at = codes.index(_FOREIGN)
                raise DataError(
                    f"{source} has {b''.join(text.split())[at : at + 1].decode('latin-1')!r} at "
                    f"{name}:{offset + at + 1:,}, which is no base; give a FASTA file of DNA"
                )
            if codes and name is not None:
                yield name, offset, np.frombuffer(codes, np.uint8)
                offset += len(codes)
    if name is None:
        raise DataError(f"{source} has no sequence; check the step that wrote it")


def _records(block: bytes) -> Iterator[tuple[bytes | None, bytes]]:
    """Each title and the text after it. What comes before the first has none."""
    title, start = None, 0
    while (mark := block.find(b">", start)) >= 0:
        yield title, block[start:mark]
        start = block.find(b"\n", mark) + 1 or len(block)
        title = block[mark + 1 : start]
    yield title, block[start:]


def _blocks(path: StrPath) -> Iterator[bytes]:
    """No title is cut between two blocks."""
    with open_input(path) as stream:
        try:
            block = stream.read(_BLOCK).removeprefix(codecs.BOM_UTF8)
            if kind := kind_of_binary(block):
                raise DataError(f"{display_name(path)} is {kind}")
            while block:
                if block.rfind(b">") > block.rfind(b"\n"):
                    block += stream.readline(_BLOCK)
                yield block.replace(b"\r", b"\n")
                block = stream.read(_BLOCK)
        except DataError:
            raise
        except Exception as error:  # each decompressor has its own kind
            raise DataError(
                f"{display_name(path)} is cut short or damaged ({error}); get it again"
            ) from error
