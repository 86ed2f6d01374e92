"""States with a column per epigenome: a table, an epilogos matrix or IDEAS's `.state`."""

from collections import Counter
from dataclasses import dataclass
from functools import partial

import deflate
import numpy as np

from funtools._native import states as native
from funtools.arrays import Array, Ints
from funtools.errors import DataError
from funtools.feedback import listing
from funtools.genome import Genome, chromosome_key, is_whole_number, sorted_genome
from funtools.io.bed import first_column, parse_intervals, skip_bed_header
from funtools.io.dialect import header_key, is_number
from funtools.io.rows import Rows
from funtools.io.state_parts import (
    FINEST_GRID,
    USUAL_BIN_SIZE,
    Block,
    Label,
    LabelPool,
    Piece,
    Spool,
    check_epigenomes,
    parse_states,
)
from funtools.io.table import TextTable
from funtools.io.variants import CHROM_NAMES

_PLACE_NAMES = CHROM_NAMES, ("start", "chromstart"), ("end", "chromend", "stop")


def read_any_header(table: TextTable) -> None:
    """Take the column names, if there are any, even from a comment such as IDEAS's `#ID CHR POSst POSed`."""
    skip_bed_header(table)
    if not table.header and {"posst", "start", "chromstart"} & {*map(header_key, table.commented_header())}:
        table.read_header()


def is_state_table(table: TextTable) -> bool:
    """Whether the fifth column is a second epigenome, and not the score or colour of a BED."""
    first = first_column(table)
    fields, names = table.first_row[first:], [header_key(name) for name in table.header[first:]]
    if len(names or fields) < 5 or fields[5:6] in (["."], ["+"], ["-"]) or "," in "".join(fields[4:5]):
        return False
    if names:
        return names[4] not in ("score", "color", "colour", "itemrgb", "rgb")
    if len(fields) == 5 and is_number(fields[4]):
        return fields[3].isdecimal() and is_whole_number(fields[4]) and 0 < int(fields[4]) < 256
    return True


@dataclass
class _Stored:
    """Rows of one chromosome, equal neighbours joined, and what the whole table must know of them."""

    chrom: str
    source: str
    place: tuple[int, int]
    count: int
    runs: Array
    """The start, end and first line of each stretch of abutting rows."""
    grid: int
    widest: int
    numbers: Array | None = None


class StateTables:
    """One or more tables with the same epigenomes, such as a file per chromosome."""

    def __init__(self, pool: LabelPool) -> None:
        self.epigenomes: list[str] = []
        self.named = True
        self.genome, self.bin_size = Genome({}), 0
        self._pool, self._spool, self._first = pool, Spool(), ""
        self._stored: dict[str, list[_Stored]] = {}

    def add(self, table: TextTable) -> None:
        place, columns = self._columns_of(table)
        for parts, labels in table.map_blocks(partial(self._store, place, columns)):
            numbers = self._pool.numbers(labels)
            for part in parts:
                part.numbers = numbers
                self._stored.setdefault(chromosome_key(part.chrom), []).append(part)

    def finish(self, source: str, bin_size: int | None) -> None:
        reach = [(parts[0].chrom, _last_end(parts)) for parts in self._stored.values()]
        self.genome = sorted_genome(reach, source, exact=False)
        parts = [part for parts in self._stored.values() for part in parts]
        grid, widest = int(np.gcd.reduce([part.grid for part in parts])), max(part.widest for part in parts)
        self.bin_size = bin_size or (grid if FINEST_GRID <= grid <= widest else min(widest, USUAL_BIN_SIZE))

    def pieces(self, chrom: str, columns: Ints, codes: Array) -> list[Piece]:
        def load(part: _Stored) -> Block:
            data = deflate.deflate_decompress(
                self._spool.get(part.place), part.count * (8 + len(self.epigenomes))
            )
            gaps, widths = np.frombuffer(data, np.uint32, 2 * part.count).reshape(2, -1).astype(np.int64)
            rows = np.frombuffer(data, np.uint8, offset=8 * part.count).reshape(part.count, -1)
            ends = np.cumsum(gaps + widths)
            return Block(ends - widths, ends, native.recode(rows, columns, codes[part.numbers]))

        parts = self._stored[chromosome_key(chrom)]
        return [Piece(part.runs[0, 0], part.runs[-1, 1], partial(load, part)) for part in parts]

    def _columns_of(self, table: TextTable) -> tuple[tuple[int, int, int], list[int]]:
        """The columns of the interval, and those of the epigenomes in the first table's order."""
        keys = [header_key(name) for name in table.header]
        ideas = keys[2:4] == ["posst", "posed"]
        first = 1 if ideas else first_column(table)
        stop = len(keys or table.first_row) - (ideas and keys[-1] == "posclass")
        chrom, start, end = (table.find(*spellings) for spellings in _PLACE_NAMES)
        place = (
            (first, first + 1, first + 2)
            if chrom is None or start is None or end is None
            else (chrom, start, end)
        )
        others = [column for column in range(first, stop) if column not in place]
        names = [table.header[column] if keys else f"epigenome{column - 2}" for column in others]
        if keys and keys[first + 1] in ("pos", "position", "bp"):
            raise DataError(f"{table.name} has positions; begin a table of states with chrom, start and end")
        check_epigenomes(len(names), table.name)
        for name, count in Counter(names).items():
            if count > 1 or not name:
                raise DataError(
                    f"{table.name} has {count} column(s) named {name!r}; name each epigenome once"
                )
        if not self._first:
            self.epigenomes, self.named, self._first = names, bool(keys), table.name
        if odd := sorted({*names} ^ {*self.epigenomes}):
            raise DataError(
                f"only one of {self._first} and {table.name} has {listing(odd, 3)}; "
                "give tables with the same epigenomes"
            )
        columns = dict(zip(names, others, strict=True))
        return place, [columns[name] for name in self.epigenomes]

    def _store(
        self, place: tuple[int, int, int], columns: list[int], rows: Rows
    ) -> tuple[list[_Stored], list[Label]]:
        found = parse_intervals(rows, place)
        rows.require(found.ends > found.starts, place[2], "equals the start, which counts from 0")
        states, labels = parse_states(rows, columns)
        order = np.argsort(found.codes << 32 | found.starts, kind="stable")
        parts = []
        for here in np.split(order, np.flatnonzero(np.diff(found.codes[order])) + 1):
            starts, ends, values = found.starts[here], found.ends[here], states[here]
            apart = np.append(True, starts[1:] != ends[:-1])
            runs = np.stack([starts[apart], ends[np.roll(apart, -1)], rows.lines[here][apart]], 1)
            whole = values.view(f"V{len(columns)}")[:, 0]
            new = apart | np.append(True, whole[1:] != whole[:-1])
            firsts, lasts = starts[new], ends[np.roll(new, -1)]
            # Gaps and widths repeat, so they compress where coordinates would not.
            spans = np.array([firsts - np.append(0, lasts[:-1]), lasts - firsts]).astype(np.uint32)
            packed = deflate.deflate_compress(spans.tobytes() + values[new].tobytes(), 1)
            # The last row may be cut short by its chromosome's end.
            grid = int(np.gcd.reduce(np.append(starts, ends[:-1])))
            chrom, widest = found.chromosomes[found.codes[here[0]]], int((ends - starts).max())
            parts.append(
                _Stored(chrom, rows.table.name, self._spool.put(packed), len(firsts), runs, grid, widest)
            )
        return parts, labels


def _last_end(parts: list[_Stored]) -> int:
    """Where a chromosome's rows end. They may not overlap."""
    runs = np.concatenate([part.runs for part in parts])
    order = np.argsort(runs[:, 0], kind="stable")
    for clash in order[1:][runs[order[1:], 0] < runs[order[:-1], 1]][:1]:
        part = parts[np.searchsorted(np.cumsum([len(part.runs) for part in parts]), clash, "right")]
        raise DataError(
            f"{part.source}, line {runs[clash, 2]}: {part.chrom}:{runs[clash, 0] + 1:,} is in another row "
            "too; give each position once"
        )
    return int(runs[:, 1].max())
