"""What a file's name says: its stem, and the format that its extension asks for."""

import os
import re
from pathlib import Path
from typing import Literal

from funtools.errors import UsageError

StrPath = str | os.PathLike[str]
Format = Literal["h5", "bigwig", "text"]

_SUFFIXES: dict[str, Format] = {".h5": "h5", ".hdf5": "h5", ".bw": "bigwig", ".bigwig": "bigwig"}
BEDGRAPH_SUFFIXES = (".bedgraph", ".bdg", ".bg")
BED_SUFFIXES = (".bed", *BEDGRAPH_SUFFIXES)


def display_name(path: StrPath) -> str:
    return "stdin" if os.fspath(path) == "-" else os.fspath(path)


def file_stem(path: StrPath) -> str:
    """A file's name up to its first dot."""
    return Path(display_name(path)).name.split(".")[0]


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
