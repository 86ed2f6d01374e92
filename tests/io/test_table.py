import gzip

import numpy as np
import pytest

from funtools.errors import DataError
from funtools.io import table as table_module
from funtools.io.table import TextTable
from funtools.io.tsv import format_rows, text_column, write_tsv

CLEAN = "name\tsize\tvalue\nMüller\t100000\t0.5\nb\t2\t-0.001\n"
SAVED_AS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": "\ufeff" + CLEAN,
    "no last newline": CLEAN[:-1],
    "filler": "# made by hand\n\ntrack name=x\nbrowser hide all\n"
    + CLEAN.replace("\nb", "\n\t\t\n#\nb")
    + " \n",
    "spaces": CLEAN.replace("\t", "   "),
    "one row with spaces": CLEAN.replace("b\t2\t", "b 2 "),
    "commas": CLEAN.replace("\t", ","),
    "commas and blanks": CLEAN.replace("\t", " , "),
    "semicolons": CLEAN.replace("\t", ";").replace(".", ","),
    "stray blanks": CLEAN.replace("\t", " \t "),
    "trailing tabs": CLEAN.replace("\n", "\t\t\n"),
    "upper case": CLEAN.replace("name\tsize", "NAME\tSize"),
    "commented header": "##note\n#" + CLEAN,
    "write.table": '"name" "size" "value"\n"1" "Müller" 1e+05 0.5\n"2" "b" 2 -1e-03\n',
    "write.csv": '"","name","size","value"\n"1","Müller",1e+05,0.5\n"2","b",2,-0.001\n',
}


def read(path):
    with TextTable(path) as table:
        table.read_header()
        rows = table.read()
        name, size, value = map(table.column, ("name", "size", "value"))
        return rows.strings(name), rows.integers(size).tolist(), rows.numbers(value).tolist()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("form", SAVED_AS)
def test_every_saved_form_gives_the_clean_values(tmp_path, form, pack):
    (tmp_path / "t").write_bytes(pack(SAVED_AS[form].encode()))
    assert read(tmp_path / "t") == (["Müller", "b"], [100000, 2], [0.5, -0.001])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "has no rows"),
        (b"name\tsize\tvalue\n", "a header but no rows"),
        (b"<!DOCTYPE html><title>404</title>", "web page"),
        (CLEAN.encode() + b"c\t3\n", r"line 4: 'c\\t3' has 2 fields where 3"),
        (CLEAN.encode() + b"c\t3\t4\t5\n", "line 4: .* has 4 fields where 3"),
        (CLEAN.encode() + b"\nc\t3\thigh\n", "line 5, column value: 'high' is not a number"),
        (CLEAN.encode() + b"c\t3\t0,5\n", "line 4, column value: '0,5' is not a number"),
        (CLEAN.encode() + b"c\t3\tNA\n", "line 4, column value: 'NA' is not a finite number"),
        (CLEAN.encode() + b"c\t3.5\t1\n", "line 4, column size: '3.5' is not a whole number"),
        (CLEAN.replace("value", "Size").encode(), "two columns named size"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
        pytest.param(b"x" * 2**24 + b"\n", "limit of 16 MB", id="long line"),
    ],
)
def test_faults_are_named(tmp_path, content, message):
    (tmp_path / "t").write_bytes(content)
    with pytest.raises(DataError, match=message):
        read(tmp_path / "t")


def test_line_numbers_run_on_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(table_module, "BLOCK_CHARS", 50)
    (tmp_path / "t").write_text("a b\n" + "1 2\n\n" * 200 + "1 x\n")
    with TextTable(tmp_path / "t") as table, pytest.raises(DataError, match="line 402, column b"):
        table.read_header()
        list(table.map_blocks(lambda rows: rows.numbers(1)))


def test_quoted_fields_keep_separators_and_quotes(tmp_path):
    (tmp_path / "t").write_text('name,size,value\n"a, ""b""",1,2\n')
    assert read(tmp_path / "t")[0] == ['a, "b"']


def random_numbers(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=20_000) * 10.0 ** rng.integers(-25, 25, 20_000)
    edges = [0.9999996, 9.999996e-5, 999999.6, 0.0005, 0.0015, 1e5, 1e-5, 1e-300, 1e300, np.inf, -np.inf]
    return np.concatenate([values, rng.integers(1, 10**5, 5000) / 10.0 ** rng.integers(0, 7, 5000), edges])


@pytest.mark.parametrize("spec", [".6g", ".4g", ".17g", ".3f", ".0f"])
def test_numbers_print_as_python_prints_them(spec):
    values = random_numbers(1)
    if spec.endswith("f"):
        values = values[((values > 0) | (values < -1)) & (abs(values) < 1e17)]
    assert format_rows([values], spec).decode().split() == [format(value, spec) for value in values]


@pytest.mark.parametrize("spec", [".6g", ".15g", ".17g", ".3f", ".5e"])
def test_numbers_parse_as_python_parses_them(tmp_path, spec):
    fields = [format(value, spec) for value in random_numbers(2) if abs(value) < 1e30]
    (tmp_path / "t").write_text("\n".join(fields))
    with TextTable(tmp_path / "t") as table:
        assert table.read().numbers(0).tolist() == list(map(float, fields))


def test_written_tables_mark_missing_values_and_keep_their_columns(tmp_path):
    table = {
        "name": text_column(["a\tb", "=1+1"]),
        "n": np.ma.array([-12345678901, 0], mask=[False, True]),
        "x": np.array([np.nan, 1 / 3]),
    }
    write_tsv(tmp_path / "t.tsv.gz", table)
    expected = "name\tn\tx\na b\t-12345678901\tNA\n=1+1\tNA\t0.333333\n"
    assert gzip.decompress((tmp_path / "t.tsv.gz").read_bytes()).decode() == expected
