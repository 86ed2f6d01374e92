"""Each text input, in each saved form, gives the clean file's result or one message with the cause."""

import contextlib
import os
import re
import threading
import zlib
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pytest

from funtools.io.dialect import is_number
from funtools.io.files import file_stem
from tests.inputs.cases import CASES
from tests.inputs.conftest import holding, result_of, run
from tests.inputs.forms import REFUSED, SAME_RESULT, Table

pytestmark = pytest.mark.usefixtures("inside")
BRIEF = ("windows", "write.csv", "semicolons", "xlsx", "word for a number")
_clean_results = {}


def command_of(case, file=None):
    return case.command.replace("{}", file or case.file)


def clean_result(case):
    if case not in _clean_results:
        _clean_results[case] = result_of(command_of(case))
        assert len(_clean_results[case]) > 1
    return _clean_results[case]


class Near:
    """Sums in another order may differ in their last digit. Rounding would fail on a value at a boundary."""

    def __init__(self, values, rtol=0.0, atol=0.0):
        self.values, self.tolerances = values, {"rtol": rtol, "atol": atol}

    def __eq__(self, other):
        alike = isinstance(other, Near) and np.shape(self.values) == np.shape(other.values)
        if alike and isinstance(self.values, float) and self.values == other.values:
            return True
        return alike and np.allclose(self.values, other.values, equal_nan=True, **self.tolerances)

    def __repr__(self):
        return f"{self.values:.5g}" if isinstance(self.values, float) else repr(self.values)


def canonical(rows, any_order):
    """Outputs keep an input's spelling of a chromosome, and may keep its order."""

    def cell(value):
        if isinstance(value, str):
            is_real = is_number(value) and "." in value
            return Near(float(value), rtol=1e-5) if is_real else re.sub("^[Cc]hr", "", value)
        values = np.ravel(value)
        if values.dtype.kind == "f":
            return Near(values.astype(float), atol=5e-5)
        return (
            [cell(each.decode()) for each in values]
            if values.dtype.kind in "SO"
            else zlib.crc32(values.tobytes())
        )

    cells = [list(map(cell, row)) for row in rows]
    return sorted(cells, key=repr) if any_order else cells


def first_difference(found, expected):
    return next((pair for pair in zip_longest(found, expected) if pair[0] != pair[1]), None)


def crossed(forms):
    pairs = [(case, name) for case in CASES for name, (meets, *_) in forms.items() if meets(case)]
    pairs = [(case, name) for case, name in pairs if name in BRIEF or not case.brief]
    return pytest.mark.parametrize(("case", "form"), pairs, ids=str)


@crossed(SAME_RESULT)
def test_a_saved_form_gives_the_clean_result(case, form):
    expected, any_order = clean_result(case), form == "unsorted"
    with holding(case.file, SAME_RESULT[form][1](Table(Path(case.file).read_text(), case))):
        found = result_of(command_of(case))
    assert first_difference(canonical(found, any_order), canonical(expected, any_order)) is None


@crossed(REFUSED)
def test_a_fault_is_named(case, form):
    _, make, message = REFUSED[form]
    Path("out.h5").unlink(missing_ok=True)
    with holding(case.file, make(Table(Path(case.file).read_text(), case))):
        refusal = run(command_of(case), code=1)
        assert not refusal.out and not os.path.exists("out.h5")
    assert re.search(f"{re.escape(case.file)}.*({message})", refusal.err.splitlines()[-1])


@contextlib.contextmanager
def piped(content, descriptor):
    """As the shell does for `cat file |` or `<(cat file)`."""

    def feed():
        with contextlib.suppress(BrokenPipeError), open(writing, "wb") as pipe:
            pipe.write(content)

    reading, writing = os.pipe()
    stdin, feeder = os.dup(0), threading.Thread(target=feed)
    os.dup2(reading, descriptor)
    os.close(reading)
    feeder.start()
    try:
        yield
    finally:
        os.close(descriptor)
        os.dup2(stdin, 0)
        os.close(stdin)
        feeder.join()


@pytest.mark.parametrize(("argument", "descriptor"), [("-", 0), ("/dev/fd/187", 187)])
@pytest.mark.parametrize("case", [case for case in CASES if "{}" in case.command], ids=str)
def test_a_pipe_gives_the_files_result(case, argument, descriptor):
    expected = clean_result(case)
    with piped(Path(case.file).read_bytes(), descriptor):
        found = result_of(command_of(case, argument))
    if case.command.startswith("report"):  # its figures show the file's name
        found, expected = [[len(found)]], [[len(expected)]]
    # Some results are named for their file.
    names = {argument: case.file, file_stem(argument): file_stem(case.file)}
    for row, clean_row in zip(canonical(found, False), canonical(expected, False), strict=True):
        assert all(a == b or names.get(str(a)) == b for a, b in zip(row, clean_row, strict=True)), (
            row,
            clean_row,
        )
