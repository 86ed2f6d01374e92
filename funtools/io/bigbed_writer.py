"""Writing coloured bigBed files, through pybigtools."""

import errno
from collections.abc import Iterator, Sequence

from funtools.genome import Genome
from funtools.io.files import StrPath
from funtools.io.outputs import Room, replacing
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
    path: StrPath, genome: Genome, segments: Sequence[Runs], names: Sequence[str], colours: Sequence[str]
) -> None:
    """Write BED9. There is one `Runs` per chromosome, and its values are states, from 1."""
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

    with replacing(path) as temporary:
        Room(temporary).require(_MOST_BYTES_A_ROW * sum(map(len, segments)))
        named = temporary.with_suffix(".bb")  # pybigtools goes by the extension
        pybigtools.open(str(named), "w").write(dict(genome.lengths), rows(), autosql=_BED9)
        if failures:
            raise failures[0]
        with open(named, "rb") as file:
            file.seek(max(0, named.stat().st_size - len(_MAGIC)))
            if file.read() != _MAGIC:  # nor does it raise when it fails to finish
                raise OSError(errno.EIO, "the bigBed writer failed")
        named.replace(temporary)
