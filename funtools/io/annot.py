"""ldsc's `.annot`: a row per SNP and a column per annotation, with or without columns that name the SNPs."""

import mmap
import os
import re
import weakref
from collections.abc import Sequence

import numpy as np

from funtools.arrays import Floats32, Ints
from funtools.errors import DataError
from funtools.feedback import note
from funtools.io.dialect import header_key, is_value
from funtools.io.files import StrPath, file_stem
from funtools.io.inputs import input_format
from funtools.io.rows import Rows
from funtools.io.scratch import scratch_file
from funtools.io.snps import SnpColumns, Snps
from funtools.io.table import TextTable

_LARGEST = 1e12


def is_annot(path: str) -> bool:
    """Whether a file is a table of SNPs, and not intervals or stored scores."""
    if re.search(r"\.annot(\.\w+)?$", path, re.IGNORECASE) or ("@" in path and not os.path.exists(path)):
        return True
    if not os.path.isfile(path) or input_format(path) != "text":
        return False
    with TextTable(path) as table:
        if any(map(is_value, table.first_row)):
            return len(table.first_row) < 3 and all(map(is_value, table.first_row))
        return not {"start", "chromstart"} & set(map(header_key, table.first_row))


class Annot:
    """The values are spooled to disk, so that memory does not follow their size. Thread-safe."""

    def __init__(self, path: StrPath, name: str | None = None) -> None:
        """`name` is for a lone column that has none of its own."""
        self._spool = scratch_file()
        weakref.finalize(self, self._spool.close)
        with TextTable(path) as table:
            self.source = table.name
            keys, columns = self._read_names(table, name or file_stem(path))

            def parse(rows: Rows) -> tuple[Snps, Floats32, int]:
                values = rows.matrix(columns, missing=True)
                absent = 0
                if not -_LARGEST < values.min() <= values.max() < _LARGEST:
                    absent = int(np.isnan(values).sum())
                    for row, index in np.argwhere(abs(np.nan_to_num(values, copy=False)) >= _LARGEST)[:1]:
                        rows.fail(row, columns[index], "is past the limit of 1e12")
                return keys.parse(rows), values.astype(np.float32), absent

            parts, absent, self.all_ones = [], 0, np.ones(len(columns), bool)
            for snps, values, gaps in table.map_blocks(parse):
                self._spool.write(values.data)
                parts.append(snps)
                absent += gaps
                self.all_ones[self.all_ones] = (values[:, self.all_ones] == 1).all(axis=0)
        self.count = sum(map(len, parts))
        self.snps = Snps.join(parts) if keys.used else None
        """None for a file of bare columns, whose rows go by number."""
        if absent:
            note(f"{self.source}: {absent:,} missing values count as 0")

    def _read_names(self, table: TextTable, lone_name: str) -> tuple[SnpColumns, list[int]]:
        if all(map(is_value, table.first_row)) and not table.commented_header():
            keys, header = SnpColumns(), [f"{lone_name}{n}" for n in range(1, len(table.first_row) + 1)]
        else:
            header = table.read_header()
            keys = SnpColumns.find(table)
        skipped = {*keys.used, table.find("cm") if keys.used else None}
        # The last column of a table from `score` is the maximum of the others.
        if header[:3] == ["chrom", "pos", "id"] and header[-1] == "max":
            skipped.add(len(header) - 1)
        columns = [column for column, name in enumerate(header) if name and column not in skipped]
        if not columns:
            raise DataError(f"{table.name} has no annotation; add a column of numbers")
        self.names = [header[column] for column in columns]
        if len(columns) == 1 and (not table.header or self.names[0].upper() == "ANNOT"):
            self.names = [lone_name]
        return keys, columns

    def take(self, columns: Sequence[int], rows: Ints) -> Floats32:
        """Columns x rows; 0 where a row is -1."""
        # Mapped afresh each time, so that pages already read do not stay in the process.
        with mmap.mmap(self._spool.fileno(), 0, access=mmap.ACCESS_READ) as data:
            values = np.frombuffer(data, np.float32).reshape(self.count, -1).take(rows, axis=0)
        values[rows < 0] = 0
        return values.T[list(columns)]
