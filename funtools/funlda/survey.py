"""A fixed sample of a tissue's whole genome, from which calibration, proportions and training learn.

It depends on the data alone: not on the file format, the seed, or the region that is being scored.
"""

import hashlib
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from funtools.arrays import Bools, Floats32
from funtools.bins import Grid, Window
from funtools.funlda.valley import BIN_SIZE
from funtools.genome import chromosome_key
from funtools.io.signal import Signal

TILE_BINS = 1024
TILES = 1500
MOST_ROWS = 400_000
LONG_GAP_BINS = 100_000 // BIN_SIZE
_FINGERPRINT_TILES = 64


@dataclass(frozen=True)
class Survey:
    values: Floats32
    """Marks x rows. NaN lies outside that track's domain: its covered bins and the gaps under 100 kb."""
    covered: Bools
    """Whether any track covers the row's bin."""
    stride: int
    """Each row stands for so many sampled bins."""


def shuffled_tiles(grid: Grid, signals: Sequence[Signal]) -> Iterator[Window]:
    """Every tile that may lie in a track's domain, in an order that is the same for all files."""
    margin, places, keys = LONG_GAP_BINS * BIN_SIZE, [], [np.empty(0, np.uint64)]
    for number, chrom in enumerate(grid.genome):
        starts, ends = map(np.concatenate, zip(*(signal.extents(chrom) for signal in signals), strict=True))
        tiles = grid.touched(chrom, starts, ends + margin, TILE_BINS) if len(starts) else starts
        places.append(np.column_stack([np.full(len(tiles), number), tiles]))
        name = {"23": "X", "24": "Y"}.get(chromosome_key(chrom), chromosome_key(chrom))
        keys.append(tiles.astype(np.uint64) | np.uint64(zlib.crc32(name.encode()) << 32))
    names, table = list(grid.genome), np.concatenate(places)
    for row in np.argsort(_scramble(np.concatenate(keys))):
        yield grid.window(names[table[row, 0]], int(table[row, 1]), TILE_BINS)


def _scramble(keys: np.ndarray) -> np.ndarray:
    """SplitMix64's mixing step."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys = (keys ^ (keys >> np.uint64(shift))) * np.uint64(factor)
    return keys ^ (keys >> np.uint64(31))


def domain_of(signal: Signal, tile: Window, covered: Bools, length: int) -> Bools:
    """Which of a tile's bins are covered, or lie in a short gap between covered ones."""
    if covered.all():
        return covered
    bins = np.arange(tile.start, tile.stop)
    anchors = bins[covered]
    if not (covered[0] and covered[-1]):
        start = tile.start - LONG_GAP_BINS
        around = signal.bins(tile.chrom, start, tile.stop + LONG_GAP_BINS, BIN_SIZE, length)
        anchors = start + np.flatnonzero(~np.isnan(around))
    anchors = np.concatenate([[-(2**40)], anchors, [2**40]])
    following = np.searchsorted(anchors, bins)
    return covered | (anchors[following] - anchors[following - 1] <= LONG_GAP_BINS)


def fingerprint(signal: Signal) -> str:
    """A digest of a track's values in a fixed sample of places. Its name and format play no part."""
    digest, found = hashlib.blake2b(digest_size=16), 0
    for tile in shuffled_tiles(Grid(signal.genome, BIN_SIZE), [signal]):
        values = signal.bins(tile.chrom, tile.start, tile.start + TILE_BINS, BIN_SIZE)
        if not np.isnan(values).all():
            digest.update(tile.start.to_bytes(8) + values.tobytes())
            if (found := found + 1) == _FINGERPRINT_TILES:
                break
    return digest.hexdigest()
