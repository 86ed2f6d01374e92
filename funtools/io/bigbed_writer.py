"""Writing coloured bigBed files, through pybigtools."""

import errno
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from funtools.genome import Genome
from funtools.io.files import Room
from funtools.io.trackout import Runs

_BED9 = """table states
"Segments, coloured by state"
(
string chrom; "Chromosome"
uint chromStart; "Start"
uint chromEnd; "End"
string name; "State"
uint score; "Always 0"
char[1] strand; "Always ."
uint thickStart; "As chromStart"
uint thickEnd; "As chromEnd"
uint reserved; "Colour of the state"
)
"""
_MAGIC = b"\xeb\xf2\x89\x87"
_MOST_BYTES_A_ROW = 24
_ROWS_AT_ONCE = 1 << 16


def write_bigbed(
    path: Path, genome: Genome, segments: Sequence[Runs], names: Sequence[str], colours: Sequence[str]
) -> None:
    """Write BED9. There is one `Runs` per chromosome, and its values are states, from 1.

    pybigtools insists on the extension `.bb`, so this writes in place: give it a scratch path.
    """
    import pybigtools

    failures: list[BaseException] = []

    def rows() -> Iterator[tuple[str, int, int, str]]:
        try:
            for runs in sorted(segments, key=lambda runs: runs.chrom):
                for first in range(0, len(runs), _ROWS_AT_ONCE):
                    part = runs[first : first + _ROWS_AT_ONCE]
                    states = (part.values[0].astype(int) - 1).tolist()
                    for start, end, state in zip(
                        part.starts.tolist(), part.ends.tolist(), states, strict=True
                    ):
                        yield (
                            runs.chrom,
                            start,
                            end,
                            f"{names[state]}\t0\t.\t{start}\t{end}\t{colours[state]}",
                        )
        except (Exception, KeyboardInterrupt, SystemExit) as error:
            # pybigtools would print it, and return as if all were well.
            failures.append(error)

    path.touch()
    Room(path).require(_MOST_BYTES_A_ROW * sum(map(len, segments)))
    pybigtools.open(str(path), "w").write(dict(genome.lengths), rows(), autosql=_BED9)
    if failures:
        raise failures[0]
    with open(path, "rb") as file:
        file.seek(max(0, path.stat().st_size - len(_MAGIC)))
        if file.read() != _MAGIC:
            raise OSError(errno.EIO, "the bigBed writer failed", str(path))
        os.fsync(file.fileno())
