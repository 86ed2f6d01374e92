"""A clean tab-separated file as Windows, R, pandas and spreadsheets save it, or with one fault in it."""

import csv
import gzip
import io
import random
import re
import zipfile

from funtools.io.dialect import is_number


class Table:
    def __init__(self, text, case):
        self.text, self.case = text, case
        self.rows = [line.split("\t" if "\t" in line else " ") for line in text.splitlines()]
        self.header = self.rows.pop(0) if case.shape == "headed" else []
        self.width = len(self.rows[0])

    def saved(self, header=None, rows=None, separator="\t", ending="\n"):
        lines = [self.header if header is None else header, *(self.rows if rows is None else rows)]
        return "".join(separator.join(line) + ending for line in lines if line)

    def mapped(self, change, column=None):
        return [[change(v) if column in (None, at) else v for at, v in enumerate(row)] for row in self.rows]

    def with_row(self, change):
        """The second row is changed."""
        return self.saved(rows=[self.rows[0], change(self.rows[1]), *self.rows[2:]])


def quoted(value):
    return '"{}"'.format(value.replace('"', '""'))


def r_name(name):
    return re.sub(r"[^\w.]", ".", name if name[0].isalpha() else "X" + name)


def r_value(value):
    if not is_number(value):
        return quoted(value)
    return f"{value[0]}e+{len(value) - 1:02}" if re.fullmatch("[1-9]0{5,}", value) else value


def from_r(table, separator, corner=(), numbered=True):
    names = map(r_name, table.header) if table.header else [f"V{n + 1}" for n in range(table.width)]
    rows = [[quoted(str(n))] * numbered + row for n, row in enumerate(table.mapped(r_value), 1)]
    return table.saved([*corner, *map(quoted, names)], rows, separator)


def from_csv_module(header, rows, separator):
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows(filter(None, [header, *rows]))
    return out.getvalue()


def from_pandas(table, separator, index=True):
    header = table.header or list(map(str, range(table.width)))
    rows = [[str(n)] * index + row for n, row in enumerate(table.rows)]
    return from_csv_module([""] * index + header, rows, separator)


def as_floats(table):
    """A column of whole numbers with one gap becomes real numbers in pandas."""
    rows = table.mapped(lambda value: value.removeprefix("chr"), table.case.chrom or 0)
    rows = table.rows if table.case.chrom is None else rows
    chosen = table.case.chrom, table.case.number
    return table.saved(
        rows=[[v + ".0" * (v.isdecimal() and at in chosen) for at, v in enumerate(row)] for row in rows]
    )


def decimal_commas(table, separator):
    rows = table.mapped(lambda value: value.replace(".", ",") if is_number(value) else value)
    return from_csv_module(table.header, rows, separator)


def untidy(table):
    rows = table.saved(separator=" \t ", ending=" \t\t\r\n") + "\t" * table.width
    return f"# note\ntrack name=x\nbrowser hide all\n\n{rows}\n# end\n"


def shuffled(table):
    return table.saved(rows=random.Random(0).sample(table.rows, len(table.rows)))


def respelled(table):
    return table.saved(rows=table.mapped(lambda name: name.replace("chr", "Chr"), table.case.chrom))


def workbook(text):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo("xl/worksheets/sheet1.xml"), text)
    return out.getvalue()


def with_number(table, value):
    at = table.case.number
    return table.with_row(lambda row: [*row[:at], value, *row[at + 1 :]])


def always(case):
    return True


def is_table(case):
    return case.shape != "lines"


def has_header(case):
    return case.shape == "headed"


def is_rectangular(case):
    return is_table(case) and not case.file.endswith(".gmt")


def has_numbers(case):
    return case.number is not None


def has_chromosomes(case):
    return case.chrom is not None


# Each form: the cases that can meet it, and how it is made.
SAME_RESULT = {
    "windows": (
        always,
        lambda t: gzip.compress(("\ufeff" + t.text.replace("\n", "\r\n").rstrip()).encode(), 1),
    ),
    "filler and blanks": (is_table, untidy),
    "spaces": (
        is_table,
        lambda t: t.saved(rows=t.mapped(lambda v: quoted(v) if " " in v else v), separator="  "),
    ),
    "unsorted": (lambda case: not case.ordered, shuffled),
    "chromosome names": (has_chromosomes, respelled),
    "write.table": (is_rectangular, lambda t: from_r(t, " ")),
    "write.csv": (is_rectangular, lambda t: from_r(t, ",", ['""'])),
    "write.csv twice": (has_header, lambda t: from_r(t, ",", ['"X"'])),
    "no row names": (is_rectangular, lambda t: from_r(t, "\t", numbered=False)),
    "pandas": (is_rectangular, lambda t: from_pandas(t, ",")),
    "pandas without index": (
        lambda case: case.shape == "bare" and case.file != "thin.annot" and is_rectangular(case),
        lambda t: from_pandas(t, "\t", False),
    ),
    "pandas floats": (has_numbers, as_floats),
    "semicolons": (is_table, lambda t: decimal_commas(t, ";")),
    "decimal commas": (has_numbers, lambda t: decimal_commas(t, "\t")),
    "empty cells in CSV": (
        is_table,
        lambda t: from_csv_module(
            t.header and [*t.header, ""], [*([*row, ""] for row in t.rows), ["", ""]], ","
        ),
    ),
}

# The same, and what the one message must say.
REFUSED = {
    "Unicode text": (always, lambda t: t.text.encode("utf-16"), "UTF-16"),
    "xlsx": (always, lambda t: workbook(t.text), "Excel workbook"),
    "empty": (always, lambda t: "", "has no (rows|sequence)"),
    "web page": (always, lambda t: "<!DOCTYPE html>\n<title>404</title>\n", "web page|is not|does not begin"),
    "cut gzip": (always, lambda t: gzip.compress(t.text.encode(), 1)[:-12], "cut short"),
    "Latin-1": (is_table, lambda t: t.text.encode() + "Müller\n".encode("latin-1"), "not UTF-8"),
    "thousands points": (
        lambda case: case.file == "gwas.tsv",
        lambda t: decimal_commas(t, "\t").replace("\t1256\t", "\t1.256\t"),
        "'1.256'",
    ),
    "totals": (
        lambda case: case.file in ("genome.sizes", "sites.tsv", "enrich/hits.bed"),
        lambda t: t.saved(rows=[*t.rows, ["Total", *t.rows[-1][1:]]]),
        "row of totals",
    ),
    "word for a number": (has_numbers, lambda t: with_number(t, "high"), r"line [23], column \S+: 'high'"),
    "short row": (
        has_numbers,
        lambda t: t.with_row(lambda row: row[:1]),
        "line [23]: .* has 1 field where",
    ),
}
