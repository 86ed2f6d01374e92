"""Fingerprints of input files, by which results of different chromosomes are known to belong together."""

import hashlib
import os

from funtools.io.prefixes import AUTOSOMES, existing

_PIECES, _PIECE_BYTES = 16, 1 << 16


def fingerprint_file(path: str) -> str:
    """Of the size, and of 1 MB spread evenly from the first byte to the last. The name plays no part."""
    size = os.path.getsize(path)
    digest = hashlib.sha256(str(size).encode())
    pieces = min(_PIECES, size // _PIECE_BYTES + 1)
    with open(path, "rb") as file:
        for piece in range(pieces):
            file.seek(max(size - _PIECE_BYTES, 0) * piece // max(pieces - 1, 1))
            digest.update(file.read(_PIECE_BYTES))
    return digest.hexdigest()[:16]


def fingerprints_by_chromosome(what: str, pattern: str) -> dict[str, str]:
    """Of each autosome's file that exists, with `@` for the chromosome, whether or not this run reads it."""
    paths = {chrom: existing(chrom.join(pattern.rsplit("@", 1))) for chrom in AUTOSOMES}
    return {f"{what} on chromosome {chrom}": fingerprint_file(path) for chrom, path in paths.items() if path}
