"""The one reader of text tables: TSV, CSV, BED and their kin, as users really save them."""

import io
import re
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from typing import Self, TypeVar

import numpy as np

from funtools._native import text as native
from funtools.errors import DataError
from funtools.feedback import listing
from funtools.io import dialect
from funtools.io.dialect import header_key, is_number
from funtools.io.files import StrPath, display_name
from funtools.io.inputs import open_input
from funtools.io.rows import Rows, unquoted
from funtools.parallel import thread_map

T = TypeVar("T")

BLOCK_CHARS = 1 << 21
MAX_LINE_CHARS = 1 << 24
MAX_PREAMBLE_CHARS = 1 << 26
_SAMPLE = 20


class TextTable:
    """A table opened for one pass. Look at `first_row`, call `read_header` if it has one, then read rows.

    Handles compression, a BOM, any line ending, quotes, stray blanks, and blank, `#`, `track` and
    `browser` lines. The first row decides between tabs, commas, semicolons and runs of blanks.
    The row numbers that R and pandas add are dropped, and so is their header for a table that had none.
    """

    def __init__(
        self, path: StrPath, ids: Container[str] = (), fewest: int = 1, headed: bool = False
    ) -> None:
        """Numbers as row names are kept if they go with `ids`, or if the table needs them for `fewest`.

        A `headed` table begins with its own header, even if that reads `V1 V2`.
        """
        self.name = display_name(path)
        self.header: list[str] = []
        self.preamble: list[str] = []
        """The lines before the first row, such as a VCF's header."""
        self._stream = io.TextIOWrapper(open_input(path), encoding="utf-8-sig")
        self._lines_passed = self._dropped = 0
        self._peeked: list[str] = []
        self._placeholders: list[str] = []
        try:
            self._next_line = self._skip_filler(self.preamble)
            if not self._next_line:
                raise DataError(f"{self.name} has no rows; check the step that wrote it")
            if re.match(r"\s*<(!doctype|html|\?xml)", self._next_line, re.IGNORECASE):
                raise DataError(f"{self.name} is a web page, not a table; download it again")
            if "\0" in self._next_line:
                raise self._not_text(self._next_line.encode(), self._next_line.encode().index(0))
            self.separator = dialect.separator_of(self._next_line)
            self.first_row = self.split(self._next_line)
            self._drop_additions(ids, fewest, headed)
        except BaseException:
            self._stream.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stream.close()

    def split(self, line: str) -> list[str]:
        """The fields of one line, less any empty ones at its end."""
        text = line.lstrip("#").encode().rstrip(b"\n") + b"\n"
        room = sum(map(line.count, " \t,;")) + 1
        bounds, _, _ = native.split_rows(text, self.separator, room, 0, room)
        fields = native.gather_strings(text, bounds[0]) if len(bounds) else []
        while fields and not fields[-1]:
            fields.pop()
        return [unquoted(field).strip() for field in fields]

    def commented_header(self) -> list[str]:
        """The names in a last comment such as `#CHROM POS ID`, if it has one per field of the first row."""
        comments = [line for line in self.preamble if line.startswith("#")]
        names = self.split(comments[-1]) if comments else []
        return names if len(names) >= max(2, len(self.first_row)) else []

    def read_header(self, may_be_empty: bool = False) -> list[str]:
        """Take the column names. R's unnamed column of row names is called ``."""
        # A row with numbers in it is data if a comment above it names the columns.
        if any(map(is_number, self.first_row)) and self.commented_header():
            self.header = self.commented_header()
            return self.header
        if any(map(is_number, self.first_row)) and self._placeholders:
            self.header = self._placeholders
            return self.header
        self.header = self.first_row
        self._pass_row()
        if not self._next_line and not may_be_empty:
            raise DataError(f"{self.name} has a header but no rows; check the step that wrote it")
        if len(self.first_row) == len(self.header) + 1:
            self.header = ["", *self.header]
        return self.header

    def find(self, *names: str) -> int | None:
        """The column with the first of `names` that the header has, in any letter case."""
        keys = [header_key(name) for name in self.header]
        for name, key in zip(names, map(header_key, names), strict=True):
            found = [at for at, other in enumerate(keys) if other == key]
            # R makes `X.mapped` of `%mapped`, which may stand beside `mapped`.
            found = [at for at in found if self.header[at].startswith("X.") == name.startswith("X.")] or found
            if len(found) > 1:
                raise DataError(f"{self.name} has two columns named {key}; rename or remove one")
            if found:
                return found[0]
        return None

    def column(self, *names: str) -> int:
        """As `find`, but it must exist. A number that is no column's name counts the file's, from 1."""
        found = self.find(*names)
        if found is None and names[0].isdecimal():
            at = int(names[0]) - 1 - self._dropped
            if 0 <= at < len(self.header or self.first_row):
                return at
            if -self._dropped <= at < 0:
                raise DataError(
                    f"column {names[0]} of {self.name} numbers the rows; give another, or name it"
                )
        if found is None and not self.header:
            raise DataError(f"{self.name} has no header; add one, or give {names[0]!r} as a column's number")
        if found is None:
            raise DataError(
                f"{self.name} has no column {names[0]!r}, only {listing(self.header)}; add or rename one"
            )
        return found

    def map_blocks(
        self,
        parse: Callable[[Rows], T],
        width: int | None = None,
        fewest: int | None = None,
        shortcut: Callable[[bytes], T | None] | None = None,
    ) -> Iterator[T]:
        """Split and parse the rows a block at a time, on threads, and yield the results in order.

        By default every row has as many fields as the header, or else the first row. With `width`, only the
        first so many are read, and a row needs `fewest` of them (default: all). `shortcut` sees each
        block's text first; where it gives None, the block is split and parsed as usual.
        """

        def work(block: tuple[bytes, int]) -> list[T]:
            if shortcut and not self._dropped and (quick := shortcut(block[0])) is not None:
                return [quick]
            rows = self._split_block(*block, width, fewest)
            return [parse(rows)] if len(rows) else []

        for results in thread_map(work, self._blocks()):
            yield from results

    def read(self, width: int | None = None, fewest: int | None = None) -> Rows:
        """All rows at once, for tables that are small."""
        texts, size, first_line = [], 0, self._lines_passed + 1
        for text, _ in self._blocks():
            texts.append(text)
            if (size := size + len(text)) >= 2**31:
                raise DataError(f"{self.name} is past the limit of 2 GB for this kind of table; split it")
        return self._split_block(b"".join(texts), first_line, width, fewest)

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line that holds a row, and its number, for formats whose rows differ in kind."""
        for text, first_line in self._blocks():
            for number, line in enumerate(text.split(b"\n"), first_line):
                if not native.is_filler(line):
                    yield number, line.decode()

    def _drop_additions(self, ids: Container[str], fewest: int, headed: bool) -> None:
        header, rows = self.first_row, [self.split(line) for line in self._peek(_SAMPLE if ids else 2)]
        while header and all(rows) and dialect.numbers_rows(header, rows):
            names = header if len(rows[0]) > len(header) else header[1:]
            if len(names) < fewest or (ids and dialect.holds_ids(names, rows, ids)):
                break
            header, rows, self._dropped = names, [row[1:] for row in rows], self._dropped + 1
        self.first_row = header
        is_an_id = len(header) == 1 and header[0] in ids
        if rows and not (headed or is_an_id) and dialect.is_placeholder(header, rows[0], bool(self._dropped)):
            self._placeholders = header
            self._pass_row()

    def _peek(self, count: int) -> list[str]:
        """The next rows, which will be read again."""
        rows: list[str] = []
        with self._reading():
            while len(rows) < count and len(self._peeked) < 100 and (line := self._line_from_stream()):
                self._peeked.append(line)
                rows += [] if native.is_filler(line.rstrip("\n").encode()) else [line]
        return rows

    def _pass_row(self) -> None:
        self._lines_passed += 1
        self._next_line = self._skip_filler([])
        self.first_row = self.split(self._next_line)[self._dropped :]

    def _split_block(self, text: bytes, first_line: int, width: int | None, fewest: int | None) -> Rows:
        exact, width = not width, width or len(self.header or self.first_row)
        kept, fewest = width + self._dropped, (fewest or width) + self._dropped
        bounds, lines, fault = native.split_rows(
            text, self.separator, kept, fewest, kept if exact else 2**31 - 1
        )
        if fault:
            line, fields = fault
            content = text.split(b"\n", line + 1)[line].decode()
            raise DataError(
                f"{self.name}, line {first_line + line}: {content[:60]!r} has {fields} "
                f"field{'s' * (fields != 1)} where {fewest} are expected; correct or remove that row"
            )
        return Rows(
            self, text, np.ascontiguousarray(bounds[:, self._dropped :]), lines.astype(np.int64) + first_line
        )

    def _blocks(self) -> Iterator[tuple[bytes, int]]:
        """Whole lines, and the number of the first."""
        while True:
            with self._reading():
                pieces = self._stream.read(BLOCK_CHARS), self._line_from_stream()
            block = "".join([self._next_line, *self._peeked, *pieces])
            self._next_line, self._peeked = "", []
            if not block:
                return
            text = (block if block.endswith("\n") else block + "\n").encode()
            first_line = self._lines_passed + 1
            self._lines_passed += native.count_lines(text)
            yield text, first_line

    def _skip_filler(self, skipped: list[str]) -> str:
        size = 0
        with self._reading():
            while (line := self._read_line()) and native.is_filler(line.rstrip("\n").encode()):
                skipped.append(line.strip().strip('"' * line.startswith('"')))
                self._lines_passed += 1
                # Each line costs memory, however short.
                if (size := size + len(line) + 64) > MAX_PREAMBLE_CHARS:
                    raise DataError(f"{self.name} begins with over 64 MB of comments, the limit; remove them")
        return line

    def _read_line(self) -> str:
        return self._peeked.pop(0) if self._peeked else self._line_from_stream()

    def _line_from_stream(self) -> str:
        line = self._stream.readline(MAX_LINE_CHARS)
        if len(line) == MAX_LINE_CHARS:
            raise DataError(f"{self.name} has a line past the limit of 16 MB; check that it is a table")
        return line

    def _not_text(self, data: bytes, at: int) -> DataError:
        before = data[max(0, at - 20) : at].rpartition(b"\n")[2].decode(errors="ignore")
        place = f"byte {data[at]:#04x}" + f" after {before!r}" * bool(before)
        unknown = f"not UTF-8 text ({place}); if it is a table, save it as UTF-8"
        return DataError(f"{self.name} is {dialect.kind_of_binary(data) or unknown}")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except UnicodeDecodeError as error:
            raise self._not_text(error.object, error.start) from error
        except DataError:
            raise
        except Exception as error:  # each decompressor has its own kind
            raise DataError(f"{self.name} is cut short or damaged ({error}); get it again") from error
