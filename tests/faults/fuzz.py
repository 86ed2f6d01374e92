"""A seeded mutation fuzzer. The tests run a few cases of each target, and `make fuzz` runs it for long.

A case is named by its target and a number: `python -m tests.faults.fuzz --target a.bw --case 17` repeats one.
"""

import argparse
import faulthandler
import gzip
import os
import random
import shutil
import struct
import sys
import tempfile
import time
import traceback
import tracemalloc
import warnings
from collections import Counter
from contextlib import chdir, contextmanager, suppress
from functools import cache, partial
from pathlib import Path

import numpy as np

from funtools._native import keys, reads, sections, states, text, vcf
from funtools.errors import DataError
from funtools.example import write_example
from funtools.hmm.counting import ReadRules
from funtools.io.bam import Bam
from funtools.io.store import open_store
from tests.faults import edits, mutations
from tests.faults.mutations import BINARY, TEXT, mutated
from tests.faults.study import CONSUMERS, READERS, RELEASED, STATES, VIEWERS, run, write_study

MOST_SECONDS, MOST_BYTES = 120, 1 << 30


@contextmanager
def replaced(name, data):
    whole = Path(name).read_bytes()
    Path(name).write_bytes(data)
    try:
        yield
    finally:
        Path(name).write_bytes(whole)


def ends_well(line):
    """Run a command, which must succeed or else give one line that is not about memory."""
    result = run(f"{line} -q")
    assert result.code in (0, 1, 2), result
    if result.code:
        assert result.err.startswith("funtools: error:") and result.err.count("\n") == 1, result.err
        assert "allocate" not in result.err and "out of memory" not in result.err, result.err
    return result


def contents(path):
    """All that a file holds, in a form that can be compared."""
    with open_store(path) as store:
        found = {f"arrays/{name}": store.array(name) for name in store.arrays}
        found |= {
            f"{name}/{column}": values
            for name in store.tables
            for column, values in store.table(name).items()
        }
        plain = {
            name: (a.shape, a.tolist() if a.dtype.kind in "OST" else a.astype(float).tobytes())
            for name, a in found.items()
        }
        return plain, {name: repr(value) for name, value in store.attributes.items()}


def _input(name, line, rng):
    with replaced(name, mutations.mutated_file(name, Path(name).read_bytes(), rng)):
        ends_well(line)


def _released(rng):
    """Files of 0.1.0 have no checksums of strings and small columns, so their values may change."""
    name = rng.choice(sorted(os.listdir(RELEASED)))
    lines = [*(f"{command} {name}" for command in VIEWERS), *CONSUMERS.get(name.removesuffix(".h5"), ())]
    with replaced(name, mutated(Path(name).read_bytes(), rng, mutations.DAMAGE)):
        with suppress(DataError):
            contents(name)
        ends_well(rng.choice(lines))


def _current(rng):
    """A file of today is refused, or else its tables and arrays are as they were."""
    name = rng.choice(["study.h5", "study-calls.h5"][rng.random() < 0.8 :])
    whole = _whole(name, Path(name).stat().st_size)
    with replaced(name, mutated(Path(name).read_bytes(), rng, mutations.DAMAGE)), suppress(DataError):
        assert contents(name)[0] == whole


def outcome(line):
    """What a command printed and wrote, or None if it refused."""
    shutil.rmtree("out", ignore_errors=True)
    result, found = ends_well(line), []
    for path in sorted(Path("out").rglob("*.*")):
        found.append(
            (path.name, gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())
        )
    if not result.code and line.endswith("out.h5"):
        found.append(contents("out.h5"))
    return None if result.code else (result.out, found)


_unedited = cache(outcome)


def _edited(viewing, rng):
    """An edit that changes no value is refused or changes no result; any other must still end well."""
    name = rng.choice(sorted(os.listdir(RELEASED))) if viewing else f"{rng.choice([*CONSUMERS])}.h5"
    line = f"{rng.choice(VIEWERS)} {name}" if viewing else rng.choice(CONSUMERS[name.removesuffix(".h5")])
    sort, parent, item = rng.choice(edits.items(name))
    family = rng.choice([edits.NEUTRAL, edits.BREAKING, edits.CHANGING, edits.CHANGING])
    label, edit = rng.choice(list((family.get(sort) or edits.BREAKING[sort]).items()))
    expected = _unedited(line) if not viewing and family is not edits.CHANGING else None
    with replaced(name, Path(name).read_bytes()):
        if edits.apply(edit, name, parent, item):
            try:
                found = outcome(line)
                assert None in (expected, found) or found == expected, "the result changed"
            except Exception as error:
                error.add_note(f"{line}, with {parent}/{item} {label}")
                raise


def _bigwig(rng):
    """Damage to the data or their index is refused, or changes nothing. Names and lengths have no check."""
    data, line = Path("a.bw").read_bytes(), READERS["a.bw"]
    expected, start = _unedited(line), struct.unpack_from("<Q", data, 16)[0]
    damaged = bytearray(data[start:])
    rng.choice(mutations.DAMAGE)(damaged, rng)
    with replaced("a.bw", data[:start] + damaged):
        assert outcome(line) in (None, expected), "the result changed"


@cache
def _whole(name, _size):
    return contents(name)[0]


def _fields(rng):
    data = (
        mutated(Path(rng.choice(["gwas.tsv", "table.csv", STATES, "ids.txt"])).read_bytes(), rng, TEXT)
        + b"\n"
    )
    width = rng.choice([1, 4, 10, 27])
    fewest = rng.randint(1, width)
    text.is_filler(data[: rng.randrange(12)])
    bounds, _, _ = text.split_rows(data, rng.choice("\t\t,; "), width, fewest, rng.choice([width, 2**31 - 1]))
    assert ((bounds[..., 0] >= 0) & (bounds[..., 0] <= bounds[..., 1]) & (bounds[..., 1] < len(data))).all()
    column = rng.randrange(width)
    fields = [data[start:end] for start, end in bounds[:, column].tolist()]
    values, fault = text.parse_numbers(data, bounds[1:], np.array([column]), ".")
    for field, value in zip(fields[1:], values[: fault[0] if fault else None, 0].tolist(), strict=False):
        with suppress(ValueError):
            assert float(field) == value or value != value, field
    if len(bounds):
        codes, firsts = states.code_fields(data, bounds, np.array([column]))
        assert firsts is None or [fields[first] for first in firsts[codes[:, 0]]] == fields
        ids = text.gather_bytes(data, bounds[:, column], rng.choice([1, 3, 8, 20]))
        assert keys.first_rows(ids).tolist() == [ids.tolist().index(each) for each in ids.tolist()]
        assert keys.sites_in(ids).min() >= 0


def _numbers(rng):
    values = (
        np.frombuffer(rng.randbytes(8 * 20)) if rng.random() < 0.5 else np.array([rng.lognormvariate(0, 20)])
    )
    style, digits = rng.choice("fg"), rng.randint(1, 17)
    for value, printed in zip(
        values.tolist(), text.format_rows([values], [(style, digits)]).split(), strict=True
    ):
        assert printed == b"NA" if value != value else float(printed) == float(f"{value:.{digits}{style}}")


def _genotypes(rng):
    data = (
        mutated(Path("people.vcf").read_bytes().split(b"GT")[rng.randint(1, 2)].split(b"\n")[0], rng, TEXT)
        + b"\n"
    )
    vcf.pack_genotypes(
        data,
        np.array([0, rng.randrange(len(data))]),
        np.array([rng.randint(1, 2), 1]),
        rng.choice([72, 72, 4, 500]),
    )


def _records(rng):
    data = mutated(b"".join(Bam("reads.bam").records()), rng, BINARY)
    flags = {name: rng.random() < 0.5 for name in ("center", "keep_flagged", "each_mate")}
    counter, cut = reads.Counter(10, 1000, ReadRules(**flags)), rng.randrange(len(data) + 1)
    with suppress(ValueError):
        counter.add_records(np.array([[0, 10]]), filter(None, [data[:cut], data[cut:]]))
    assert counter.counts.sum() <= counter.tally.sum()


def _sections(rng):
    layout, size = rng.randint(1, 3), rng.choice([1, 25, 200])
    items = [(25 * i, 25 * i + 25, i / 2) for i in range(30)]
    body = b"".join(
        struct.pack(*[("<IIf", *item), ("<If", *item[::2]), ("<f", item[2])][layout - 1]) for item in items
    )
    head = struct.pack("<5IBxH", 0, 0, 750, 25, 25, layout, len(items))
    data = mutated(head, rng, BINARY) + body if rng.random() < 0.5 else mutated(head + body, rng, BINARY)
    start, length = size * rng.choice([-4, 0, 3, (2**32 - 99) // size]), rng.choice([0, 333, 2**32 - 1])
    with suppress(ValueError):
        sections.intervals(data)
        sections.bin_means([data], start, length, size, rng.choice([1, 7, 64]))


KERNELS = {
    "text.c": _fields,
    "numbers": _numbers,
    "vcf.c": _genotypes,
    "reads.c": _records,
    "sections.c": _sections,
}
TARGETS = {
    **KERNELS,
    **{name: partial(_input, name, line) for name, line in READERS.items()},
    "released.h5": _released,
    "current.h5": _current,
    "damaged.bw": _bigwig,
    "edited.h5": partial(_edited, False),
    "viewed.h5": partial(_edited, True),
}


def try_case(target, number):
    """Run it in the study's directory. A hang ends the process, with a traceback."""
    faulthandler.dump_traceback_later(MOST_SECONDS, exit=True, file=sys.__stderr__)
    try:
        TARGETS[target](random.Random(f"{target} {number}"))
    except Exception as error:
        error.add_note(f"repeat it with: python -m tests.faults.fuzz --target {target} --case {number}")
        raise
    finally:
        faulthandler.cancel_dump_traceback_later()


def _fuzz(targets, first, minutes, log):
    """Each target gets the same time. A failure is shown once for each place that raises it."""
    spent, cases, failures = dict.fromkeys(targets, 0.0), Counter(), set()
    while sum(spent.values()) < 60 * minutes:
        target = min(spent, key=spent.get)
        number, began = first + cases[target], time.monotonic()
        os.pwrite(log.fileno(), f"--target {target} --case {number}".ljust(80).encode(), 0)
        if weighed := number % 4 == 0:
            tracemalloc.start()
        try:
            try_case(target, number)
            assert not weighed or tracemalloc.get_traced_memory()[1] < MOST_BYTES, (
                f"{target} {number} takes over 1 GB"
            )
        except Exception as error:
            frames = [
                frame
                for frame in traceback.extract_tb(error.__traceback__)
                if "site-packages" not in frame.filename
            ]
            place = (
                frames[-1].filename,
                frames[-1].lineno,
                isinstance(error, AssertionError) and (target, str(error)[:18]),
            )
            if place not in failures:
                failures.add(place)
                traceback.print_exception(error)
        tracemalloc.stop()
        cases[target] += 1
        spent[target] += time.monotonic() - began
    print(f"{cases.total():,} cases of {len(cases)} targets, at least {min(cases.values()):,} each")
    return failures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--target", nargs="+", choices=TARGETS, default=TARGETS)
    parser.add_argument("--case", type=int)
    options = parser.parse_args()
    warnings.simplefilter("error", RuntimeWarning)
    faulthandler.enable()
    with tempfile.TemporaryDirectory() as folder, chdir(folder), open("case", "wb") as log:
        print(f"after a crash, {folder}/case names the case", flush=True)
        write_example("example")
        write_study(Path("example"))
        if options.case is not None:
            try_case(options.target[0], options.case)
        elif failures := _fuzz(options.target, options.seed * 10**9, options.minutes, log):
            sys.exit(f"{len(failures)} failure(s)")


if __name__ == "__main__":
    main()
