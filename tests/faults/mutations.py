"""Seeded changes to a file's bytes. Each takes a bytearray and a `random.Random`."""

import gzip
import re
import struct
import zlib

_WORDS = [
    *b"0 -1 1 2 0.5 -0 255 256 65536 2147483647 2147483648 4294967295 4294967296 9223372036854775808".split(),
    *b'1e308 -1e308 1e-400 1e38 1e39 1e999 1e15 nan inf -inf NA . , ; " "" # % @ * | / : > [ ( \\'.split(),
    *b"+ - chr1 chrX chrM 23 1:1 1/2 0|1|1 TRUE 0x10 1_0 1,5 track browser MOTIF chain".split(),
    *(
        text.encode()
        for text in ("", " ", "\t", "\n", "\r", "\0", "\x0c", "\x1c", "\xa0", "\ufeff", "²", "٣")
    ),
    b"\xff",
    b"9" * 5000,
    b"A" * 70_000,
]
_NUMBERS = [
    0,
    1,
    2,
    127,
    128,
    255,
    256,
    2**15,
    2**16 - 1,
    2**24,
    2**31 - 1,
    2**31,
    2**32 - 1,
    2**63 - 1,
    2**64 - 1,
]


def flip(data, rng):
    data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)


def truncate(data, rng):
    del data[rng.randrange(len(data)) :]


def blank(data, rng):
    """As a lost disk block reads."""
    part = _stretch(data, rng)
    data[part] = bytes(len(data[part]))


def _stretch(data, rng):
    start = rng.randrange(len(data))
    return slice(start, start + rng.choice([1, 2, 4, 16, 512]))


def _cut(data, rng):
    del data[_stretch(data, rng)]


def _number(data, rng):
    start, size = rng.randrange(len(data)), rng.choice([1, 2, 4, 4, 8])
    data[start : start + size] = rng.choice(_NUMBERS).to_bytes(8, "little")[:size]


def _insert(data, rng):
    start = rng.randrange(len(data))
    data[start:start] = rng.choice(_WORDS)


def _field(data, rng):
    fields = list(re.finditer(rb"[^\s,;]+", bytes(data[: rng.choice([200, 100_000])])))
    if fields:
        data[slice(*rng.choice(fields).span())] = rng.choice(
            [rng.choice(_WORDS)] * 3 + [rng.choice(fields)[0]]
        )


def _column(data, rng):
    rows, word = [line.split(b"\t") for line in data.split(b"\n")], rng.choice(_WORDS[:-2])
    column = rng.randrange(max(map(len, rows)))
    for row in rows[rng.randrange(2) :]:
        row[column : column + 1] = [word] * (len(row) > column and any(row))
    data[:] = b"\n".join(map(b"\t".join, rows))


def _rows(data, rng):
    rows = data.splitlines(True)
    at, other = rng.randrange(len(rows)), rng.choice(rows)
    data[:] = b"".join(
        rng.choice([rows[:at], rows[at:], rows[:at] + rows[at + 1 :], [*rows[:at], other, *rows[at:]]])
    )


DAMAGE = [flip] * 6 + [truncate, blank]
BINARY = [flip, _number] * 3 + [truncate, blank, _cut]
TEXT = [_field] * 6 + [_column, _rows, _insert] * 2 + [flip, truncate, _cut]


def mutated(data, rng, changes):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        if data:
            rng.choice(changes)(data, rng)
    return bytes(data)


def mutated_file(name, data, rng):
    """Compressed formats are mostly changed inside, where their checksums would not let a change reach."""
    if name.endswith(".bam") and rng.random() < 0.8:
        return _bgzf(mutated(gzip.decompress(data), rng, BINARY)) + _bgzf(b"")
    if name.endswith(".bw") and rng.random() < 0.5:
        return _with_mutated_section(data, rng)
    binary = name.endswith((".bam", ".bw", ".gz", ".h5", "panel.bed"))
    return mutated(data, rng, BINARY if binary else TEXT)


def _bgzf(data):
    body = zlib.compress(data, wbits=-15) + struct.pack("<II", zlib.crc32(data), len(data))
    return b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0" + struct.pack("<H", len(body) + 17) + body


def _with_mutated_section(data, rng):
    """Put a changed copy of a section at the end, and point the index's one node to that."""
    node = struct.unpack_from("<Q", data, 24)[0] + 48
    entry = node + 4 + 32 * rng.randrange(struct.unpack_from("<H", data, node + 2)[0]) + 16
    offset, size = struct.unpack_from("<QQ", data, entry)
    section = zlib.decompress(data[offset : offset + size])
    cut = rng.choice([24, len(section)])
    packed = zlib.compress(mutated(section[:cut], rng, BINARY) + section[cut:])
    return data[:entry] + struct.pack("<QQ", len(data), len(packed)) + data[entry + 16 :] + packed + data[-4:]
