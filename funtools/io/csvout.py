"""CSV for spreadsheets, made from tab-separated lines."""

import io
import re
from typing import Any, BinaryIO

# A field that begins as a formula does, unless it is a number or that one sign.
_FORMULA = re.compile(rb"[-+=@](?<![^\t\n].)(?!(?<=[-+])(?:[\d.]+(?:e[-+]?\d+)?|inf)[\t\n])[^\t\n]+")
_NEEDS_QUOTES = re.compile(rb"""(?<![^\t\n])[^\t\n,"']*[,"'][^\t\n]*""")


def as_csv(lines: bytes) -> bytes:
    """A name such as `=1+1` gains an apostrophe, so that a spreadsheet shows it and does not run it."""
    lines = _FORMULA.sub(rb"'\g<0>", lines)
    if any(mark in lines for mark in (b",", b'"', b"'")):
        lines = _NEEDS_QUOTES.sub(lambda field: b'"%s"' % field[0].replace(b'"', b'""'), lines)
    return lines.replace(b"\t", b",")


class CsvStream(io.BufferedIOBase):
    """Takes whole lines at each write."""

    def __init__(self, out: BinaryIO) -> None:
        self._out = out

    def write(self, lines: Any, /) -> int:
        self._out.write(as_csv(bytes(lines)))
        return len(lines)
