"""UCSC chain files."""

import os
import re

import numpy as np

from funtools.arrays import Ints
from funtools.errors import DataError
from funtools.genome import Genome
from funtools.io.outputs import open_output
from funtools.io.scratch import scratch_directory
from funtools.io.table import TextTable


class Chain:
    """Maps positions from the build `source` to the build `target`."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        from liftover import ChainFile

        with TextTable(path) as table:
            if table.first_row[:1] != ["chain"]:
                raise DataError(
                    f"{table.name} is not a chain file; give one such as hg38ToHg19.over.chain.gz"
                )
            text = table.read(width=1).text.decode()
        self.name = table.name
        heads = re.findall(
            r"^chain\s+\S+\s+(\S+)\s+(\d+)\s+\S+\s+\d+\s+\d+\s+(\S+)\s+(\d+)", text, re.MULTILINE
        )
        self.source = Genome({head[0]: int(head[1]) for head in heads}, f"the start of {table.name}")
        self.target = Genome({head[2]: int(head[3]) for head in heads}, f"the target of {table.name}")
        try:
            # The library takes only a plain or gzipped file, and a pipe cannot be read again.
            with scratch_directory() as folder:
                with open_output(f"{folder}/clean.chain") as copy:
                    copy.write(re.sub(r"\n[ \t]+(?=\n)", "\n", text).encode())
                self._lifter = ChainFile(f"{folder}/clean.chain", one_based=True)
        except (ValueError, RuntimeError, IndexError) as error:
            raise DataError(f"{table.name} is damaged ({error}); download it again") from error

    def lift(self, chrom: str, positions: Ints) -> tuple[Ints, Ints]:
        """Indices into `target` and new positions (from 1); position 0 where there is no single match."""
        numbers = {name: number for number, name in enumerate(self.target)}
        targets, lifted = np.zeros((2, len(positions)), np.int64)
        lookup = self._lifter[chrom]
        for row, position in enumerate(positions.tolist()):
            if len(matches := lookup[position]) == 1:
                targets[row], lifted[row] = numbers[matches[0][0]], matches[0][1]
        return targets, lifted
