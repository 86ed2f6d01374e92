"""Motifs as JASPAR, MEME and ENCODE write them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from funtools.arrays import Floats
from funtools.errors import DataError
from funtools.io.dialect import is_number
from funtools.io.files import StrPath, file_stem
from funtools.io.table import TextTable
from funtools.io.tsv import unique_names

_MOST_SITES = 1e15

Lines = list[tuple[int, str]]


@dataclass(frozen=True)
class Motif:
    name: str
    factor: str
    frequencies: Floats
    """Columns x ACGT; each column sums to 1."""


def read_motifs(path: StrPath) -> list[Motif]:
    with TextTable(path) as table:
        lines = [(number, line.strip()) for number, line in table.lines()]
    meme = any(line.startswith("MOTIF") for _, line in lines)
    motifs = []
    for (number, title), body in _records(lines, "MOTIF" if meme else ">", file_stem(path)):
        words = title.split() or [f"line{number}"]
        where = f"{table.name}, line {number}: the motif {words[0]}"
        counts = _meme_matrix(body, table.name, where) if meme else _plain_matrix(body, table.name, where)
        if counts.max() > _MOST_SITES:
            raise DataError(f"{where} has a value past the limit of 1e15; give counts or frequencies")
        if (counts < 0).any() or not (counts.sum(axis=1) > 0).all():
            raise DataError(f"{where} has a negative value or an empty column; give counts or frequencies")
        motifs.append((words[0], _factor_of(words), counts / counts.sum(axis=1, keepdims=True)))
    names = unique_names(name for name, _, _ in motifs)
    return [Motif(name, *rest) for name, (_, *rest) in zip(names, motifs, strict=True)]  # type: ignore[arg-type]


def _records(lines: Lines, mark: str, stem: str) -> Iterator[tuple[tuple[int, str], Lines]]:
    starts = [index for index, (_, line) in enumerate(lines) if line.startswith(mark)]
    if not starts:
        yield (lines[0][0], stem), lines
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        yield (lines[start][0], lines[start][1].removeprefix(mark)), lines[start + 1 : end]


def _factor_of(words: list[str]) -> str:
    """JASPAR gives it after the ID; ENCODE and HOCOMOCO begin the ID with it."""
    if len(words) > 1 and ("_" not in words[0] or re.match(r"M\d+_", words[0])):
        return re.sub(r"\(var\.\d+\)$", "", words[1])
    return words[0].partition("_")[0]


def _numbers(line: tuple[int, str], source: str) -> tuple[str, list[float]]:
    """A row's leading letter, if it has one, and its values."""
    fields = re.sub(r"[][|:]", " ", line[1]).split()
    letter = fields.pop(0).upper() if fields and len(fields[0]) == 1 and fields[0].isalpha() else ""
    for field in (field for field in fields if not is_number(field)):
        raise DataError(
            f"{source}, line {line[0]}: {field[:60]!r} is not a number; give JASPAR, MEME or ENCODE motifs"
        )
    return letter, [float(field.replace(",", ".")) for field in fields]


def _meme_matrix(body: Lines, source: str, where: str) -> Floats:
    start = next((at for at, (_, line) in enumerate(body) if line.startswith("letter-probability")), None)
    if start is None:
        raise DataError(f"{where} has no letter-probability matrix; give MEME's text format")
    rest = body[start + 1 :]
    end = next((at for at, (_, line) in enumerate(rest) if not is_number(line.split()[0])), len(rest))
    rows = [_numbers(line, source)[1] for line in rest[:end]]
    width = re.search(r"\bw=\s*(\d+)", body[start][1])
    if {len(row) for row in rows} != {4} or (width and int(width[1]) != len(rows)):
        raise DataError(
            f"{where} does not have four values for each position; check that it is whole, and DNA"
        )
    return np.array(rows)


def _plain_matrix(body: Lines, source: str, where: str) -> Floats:
    """JASPAR has a row for each base; ENCODE has one for each position, after its consensus letter."""
    parsed = [_numbers(line, source) for line in body]
    letters, rows = "".join(letter for letter, _ in parsed), [values for _, values in parsed]
    widths = {len(row) for row in rows}
    if widths == {4} and (len(rows) != 4 or np.allclose(np.sum(rows, axis=1), 1, atol=0.01)):
        return np.array(rows)
    if len(rows) == 4 and len(widths) == 1 and rows[0] and sorted(letters or "ACGT") == list("ACGT"):
        return np.array(rows)[np.argsort(list(letters or "ACGT"))].T
    raise DataError(f"{where} has neither four equal rows nor four values a row; check that it is whole")
