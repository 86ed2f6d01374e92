"""What R, pandas and spreadsheets do to a table when they save it, and how to tell."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence

from funtools.errors import DataError

Fields = Sequence[str]

MISSING = {"", ".", "na", "nan", "n/a", "#n/a", "null"}
"""The spellings of no value, in lower case."""
_TOTALS = {"total", "totals", "subtotal", "grand total", "sum", "count", "mean", "average"}
_NOT_TEXT = {
    b"PK\3\4": "an Excel workbook or a zip archive; save the sheet as CSV UTF-8, or unpack it",
    b"\xd0\xcf\x11\xe0": "an Excel workbook; save the sheet as CSV UTF-8",
    b"\xff\xfe": 'not UTF-8 but UTF-16 (a spreadsheet\'s "Unicode text"); save it as UTF-8',
    b"\xfe\xff": "not UTF-8 but UTF-16; save it as UTF-8",
    b"\x89HDF": "an HDF5 file, but text is needed here; write its table with `funtools export`",
    b"BCF\2": "BCF, but text is needed here; give it as <(bcftools view FILE)",
    b"\x6c\x1b": "PLINK's binary genotypes, not text; give its prefix to --bfile, or its .bim as variants",
    b"PAR1": "Parquet; save it as tab-separated text",
}
_MONTH = "(jan|feb|mar|mär|mrz|apr|may|jun|jul|aug|sept?|oct|okt|nov|dec|dez)"
_DATE = re.compile(
    rf"\d\d?[-./ ] ?{_MONTH}([-./ ]\d\d(\d\d)?)?|(mar|mrz|sep)-\d\d|\d{{4}}-\d\d-\d\d( 00:00:00)?"
    r"|\d\d?[./]\d\d?[./]\d{4}|\d\d?/\d\d?/\d\d",
    re.IGNORECASE,
)
_NAMING = re.compile(
    r"(.*_)?(gene|entrez|feature|chr|chrom|name|[fi]?id|sample|individual|person|subject)(_?id)?|[vx]1|0"
)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,]\d{3})+")


def header_key(name: str) -> str:
    """One spelling for `P-value`, `p_value` and `#P.VALUE`, and for R's `X.P.VALUE`."""
    return re.sub(r"[-. /()]", "_", re.sub(r"^(#+|X\.(?=[A-Za-z]))", "", name).strip().lower())


def is_number(field: str) -> bool:
    return re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", field) is not None


def is_value(field: str) -> bool:
    """Whether a column of numbers could hold it."""
    return is_number(field) or field.upper() in ("TRUE", "FALSE", "NA")


def whole_label(label: str) -> str:
    """`7` for the `7.0` that pandas makes of it in a column with a gap."""
    written = re.fullmatch(r"\d{1,9}[.,]0|\d([.,]\d{1,15})?[eE]\+0\d", label)
    value = float(label.replace(",", ".")) if written else 0.5
    return label if value % 1 else str(int(value))


def is_total(label: str) -> bool:
    return label.lower().rstrip(":") in _TOTALS


def kind_of_binary(head: bytes) -> str | None:
    """What a file that begins so is in place of text, with the remedy."""
    return next((kind for magic, kind in _NOT_TEXT.items() if head.startswith(magic)), None)


def separator_of(line: str) -> str:
    bare = re.sub(r'"[^"]*"', "x", line).strip(" \n")
    if "\t" in bare.rstrip("\t") or (bare.endswith("\t") and not re.search("[ ,;]", bare)):
        return "\t"
    words = bare.split() or [""]
    for mark in ";,":
        # A blank-separated row may hold a list, such as a BED colour.
        if mark in words[0] or (mark in bare and bare.count(mark) + 1 >= len(words) - words.count(mark)):
            return mark
    return " "


def has_decimal_commas(fields: Fields) -> bool:
    """Whether some number has a comma that cannot stand between thousands."""
    return any("," in field and is_number(field) and not _GROUPED.fullmatch(field) for field in fields)


def is_grouped_by_points(field: str) -> bool:
    return "," not in field and _GROUPED.fullmatch(field) is not None


def is_rounded(field: str) -> bool:
    """Whether a whole number may have lost digits, as in `1.23E+08`. R's `1.23e+08` is exact."""
    parts = re.fullmatch(r"\d(?:[.,](\d+))?([eE])\+(\d\d)", field)
    if not parts or len(parts[1] or "") >= int(parts[3]):
        return False
    # R uses an exponent only where that is shorter.
    return parts[2] == "E" or len(field) > int(parts[3]) + 1


def numbers_rows(header: Fields, rows: Sequence[Fields]) -> bool:
    """Whether the rows begin with R's or pandas' row number, under no name or one that those gave it."""
    firsts = [row[0] for row in rows]
    if not (rows and all(map(str.isdecimal, firsts)) and len(set(firsts)) == len(firsts)):
        return False
    # A table without a header may begin on chromosome X, and go on to 1 and 2.
    is_place = any(map(is_number, header[1:4]))
    if len(rows[0]) == len(header) + 1:
        return not (is_number(header[0]) or (is_place and header[0].upper() in ("X", "Y", "M", "MT")))
    counted = header[0] == "X" and firsts[:2] in (["1", "2"], ["0", "1"]) and not is_place
    return len(header) > 1 and (counted or header[0] in ("", "Unnamed: 0", "...1"))


def is_placeholder(header: Fields, row: Fields, numbered: bool) -> bool:
    """Whether this is the header that R (`V1 V2`) or pandas (`0 1`) gives to a table that had none."""
    worded, columns = not all(map(is_value, row)), range(len(header))
    if not 0 < len(row) <= len(header):
        return False
    if list(header) == [str(column) for column in columns]:
        return worded or numbered or len(header) > 2
    # Over numbers alone, such names serve as well as any.
    named = any(list(header) == [f"{word}{n + 1}" for n in columns] for word in ("V", "X", "Column"))
    return (named and (worded or len(header) == 1)) or (list(header) == ["x"] and (worded or numbered))


def holds_ids(header: Fields, rows: Sequence[Fields], ids: Container[str]) -> bool:
    """Whether row names that are numbers are needed: as `ids`, or to name the rows under a header of them."""
    following = [row[1] for row in rows if row[1:]]
    worded, named = not all(map(is_value, following)), _NAMING.fullmatch(header_key(header[0]))
    whole = all(map(str.isdecimal, following))
    if sum(name in ids for name in header) > 1:
        # The first column of values may be that of somebody unknown.
        return header[0] in ids or not (worded or (named and whole))
    first, second, third = (len({row[at] for row in rows if row[at:] and row[at] in ids}) for at in range(3))
    if named and (worded or whole):  # PLINK's files have the family first
        second = max(second, third)
    if second and (worded or named):
        return first > second
    # Ages and batches can pass for IDs that are numbers, but they repeat.
    return len(set(following)) < len(following) or first >= max(second, worded)


def refuse_dates(names: Iterable[str], source: str) -> None:
    """`1-Mar` may have been MARCH1 or MARC1, so it cannot be put back."""
    for name in filter(_DATE.fullmatch, names):
        raise DataError(
            f"{source} has the gene {name!r}, which a spreadsheet has turned into a date; restore its symbol "
            "(such as MARCHF1 or SEPTIN2) or remove it, and import that column as text"
        )


class KnownNames:
    """Names in any letter case, and as a saved table has them: `X123`, `NA.1`, `7` for `007`, `7.0`."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact = {_folded(name): name for name in names}
        meant: dict[str, set[str]] = defaultdict(set)
        for name in self._exact.values():
            legal = name if re.match(r"[^\W\d_]|\.(?!\d)", name) else "X" + name
            numbers = [name.lstrip("0") + ending for ending in ("", ".0")] if name.isdecimal() else []
            for form in (re.sub(r"[^\w.]", ".", legal), *numbers):
                meant[_folded(form)].add(name)
        self._names = {form: min(names) for form, names in meant.items() if len(names) == 1} | self._exact

    def __contains__(self, name: object) -> bool:
        return _folded(str(name)) in self._names

    def restore(self, names: Sequence[str]) -> list[str]:
        """Any that are unknown or differ in letter case alone stay as they are, as does `7` beside `007`."""
        given = set(map(str.casefold, names))
        pairs = ((name, self._names.get(_folded(name), name)) for name in names)
        return [name if known.casefold() in given else known for name, known in pairs]

    def is_exact(self, name: str) -> bool:
        return _folded(name) in self._exact


def usual_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """Names that differ only in letter case, or in how an accent is encoded, go by the commonest."""
    usual: dict[str, str] = {}
    for name in sorted(counts, key=lambda name: (-counts[name], name)):
        usual.setdefault(_folded(name), name)
    return {name: usual[_folded(name)] for name in counts}


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()
