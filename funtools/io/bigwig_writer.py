"""Writing bigWig files, with zoom levels, through pyBigWig."""

import errno
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from funtools.arrays import Array
from funtools.errors import DataError
from funtools.genome import Genome
from funtools.io.bigwig import BigWig
from funtools.io.files import Room, StrPath, replacing

Add = Callable[[str, Array, Array, Array], None]


class BigWigWriter:
    def __init__(self, add: Add) -> None:
        self._add = add
        self.entries = 0

    def add(self, chrom: str, starts: Array, ends: Array, values: Array) -> None:
        """Append intervals, in the genome's order."""
        if len(starts):
            self._add(chrom, starts, ends, values)
            self.entries += len(starts)


@contextmanager
def create_bigwig(path: StrPath, genome: Genome, in_child: bool = False) -> Iterator[BigWigWriter]:
    """Write a bigWig, which appears when the block succeeds.

    pyBigWig holds the GIL, so only `in_child`, at the price of starting Python, can threads work meanwhile.
    """
    with replacing(path) as temporary:
        with (_child_writing if in_child else _writing)(temporary, dict(genome.lengths)) as add:
            writer = BigWigWriter(add)
            yield writer
        if not writer.entries:
            raise DataError(f"there is no data to write to {path}; check the inputs and the region")
        try:
            BigWig(temporary)  # pyBigWig does not report a failure to finish
        except DataError as error:
            raise DataError(f"cannot finish {path}; check the free space on its disk") from error


@contextmanager
def _writing(path: Path, lengths: dict[str, int]) -> Iterator[Add]:
    import pyBigWig

    room = Room(path)
    room.require(sum(len(name) + 16 for name in lengths))

    def add(chrom: str, starts: Array, ends: Array, values: Array) -> None:
        room.require(12 * len(starts))
        file.addEntries(
            [chrom] * len(starts), starts.tolist(), ends=ends.tolist(), values=values.astype(float).tolist()
        )

    with pyBigWig.open(str(path), "w") as file:
        file.addHeader(list(lengths.items()))
        yield add


@contextmanager
def _child_writing(path: Path, lengths: dict[str, int]) -> Iterator[Add]:
    """The child runs `_serve`. Its exit status is the errno of a failed write."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-P", "-m", __name__, str(path)]
    # In a process group of its own, it leaves Ctrl-C to this one.
    child = subprocess.Popen(command, stdin=subprocess.PIPE, env=environment, process_group=0)
    assert child.stdin is not None
    pipe, status = child.stdin, None
    try:
        with pipe:
            pickle.dump(lengths, pipe)
            yield lambda *intervals: pickle.dump(intervals, pipe, pickle.HIGHEST_PROTOCOL)
        status = child.wait()
    except BrokenPipeError:
        status = child.wait() or errno.EIO
    finally:
        child.kill()
        child.wait()
    if status:
        raise OSError(status if status > 0 else errno.EIO, "the bigWig writer failed")


def _serve(path: Path) -> None:
    try:
        with _writing(path, pickle.load(sys.stdin.buffer)) as add, suppress(EOFError, pickle.UnpicklingError):
            while True:
                add(*pickle.load(sys.stdin.buffer))
    except OSError as error:
        sys.exit(error.errno)


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
