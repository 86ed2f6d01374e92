"""Opening a TRACK, whichever format it has."""

from funtools.errors import DataError
from funtools.io.bedgraph import BedGraph
from funtools.io.bigwig import BigWig
from funtools.io.files import StrPath
from funtools.io.inputs import input_format
from funtools.io.signal import Signal
from funtools.io.table import TextTable


def open_signal(path: StrPath) -> Signal:
    found = input_format(path)
    if found == "h5":
        raise DataError(f"{path} is an HDF5 file; give a bigWig or bedGraph here")
    if found == "bigwig":
        return BigWig(path)
    with TextTable(path) as table:
        return BedGraph(table)
