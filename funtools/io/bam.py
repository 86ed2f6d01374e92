"""BAM files. pysam reads the header; the records stay bytes, because a Python object for each is slow."""

import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager

import deflate

from funtools.errors import DataError
from funtools.genome import sorted_genome
from funtools.io.files import StrPath
from funtools.io.scratch import scratch_directory
from funtools.parallel import thread_count, thread_map

_BATCH_BYTES = 1 << 18
# A gzip header whose one extra field holds the block's size less 1.
_BLOCK = struct.Struct("<4s8x2s2xH")
_MARKS = b"\x1f\x8b\x08\x04", b"BC"


# Flags, places, mapping quality and CIGAR. Without the bases, htslib looks for no reference.
_CRAM_FIELDS = "required_fields=0x1fe"


class Bam:
    """Needs no index, and any sort order will do. CRAM and SAM pass through a temporary BAM."""

    def __init__(self, path: StrPath) -> None:
        import pysam

        self.name = os.fspath(path)
        verbosity = pysam.set_verbosity(0)
        try:
            with self.reading(), pysam.AlignmentFile(os.path.abspath(path), check_sq=False) as file:
                self.chromosomes, lengths, self._is_cram = file.references, file.lengths, file.is_cram
                self._first_record = file.tell() if file.is_bam else None
        finally:
            pysam.set_verbosity(verbosity)
        if self._is_cram and not _ends_as_cram(path):
            raise DataError(f"{path} is cut short; get it again")
        if not lengths:
            raise DataError(f"{path} names no chromosomes; align its reads first")
        self.genome = sorted_genome(zip(self.chromosomes, lengths, strict=True), self.name)

    def records(self) -> Iterator[bytes]:
        """All that follows the header, decompressed on threads and cut anywhere."""
        if self._first_record is None:
            yield from self._converted()
            return
        offset, skip = divmod(self._first_record, 1 << 16)
        for data in thread_map(_inflate, self._batches(offset)):
            yield data[skip:]
            skip = 0

    def _converted(self) -> Iterator[bytes]:
        from pysam import samtools
        from pysam.utils import SamtoolsError

        with scratch_directory() as folder:
            options = [
                "-1",
                "-@",
                str(thread_count() - 1),
                *["--input-fmt-option", _CRAM_FIELDS] * self._is_cram,
            ]
            try:
                samtools.view(
                    *options, "-o", f"{folder}/reads.bam", os.path.abspath(self.name), catch_stdout=False
                )
            except SamtoolsError as error:
                raise DataError(
                    f"cannot turn {self.name} into a BAM; check that it is whole, and that TMPDIR has room"
                ) from error
            yield from Bam(f"{folder}/reads.bam").records()

    def _batches(self, offset: int) -> Iterator[list[memoryview]]:
        with open(self.name, "rb") as file:
            while data := memoryview(os.pread(file.fileno(), _BATCH_BYTES, offset)):
                blocks, at = [], 0
                while at + _BLOCK.size <= len(data):
                    *marks, last = _BLOCK.unpack_from(data, at)
                    if tuple(marks) != _MARKS or at + last >= len(data):
                        break
                    blocks.append(data[at : at + last + 1])
                    at += last + 1
                if not blocks:
                    raise ValueError(f"no whole block at byte {offset:,}")
                yield blocks
                offset += at

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, OSError, deflate.DeflateError) as error:
            raise DataError(f"{self.name} is cut short or damaged ({error}); get it again") from error


def _ends_as_cram(path: StrPath) -> bool:
    """htslib only warns if the last container, whose position spells EOF, is absent."""
    with open(path, "rb") as file:
        file.seek(max(0, os.path.getsize(path) - 38))
        return b"EOF" in file.read()


def _inflate(blocks: list[memoryview]) -> bytes:
    sizes = [int.from_bytes(block[-4:], "little") for block in blocks]
    if max(sizes) > 1 << 16:
        raise ValueError("a block is too large")
    return b"".join(deflate.gzip_decompress(block) for block, size in zip(blocks, sizes, strict=True) if size)
