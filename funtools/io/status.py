"""Who is a case and who a control: a table of IDs and labels, or a PLINK `.fam`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from funtools.arrays import Bools
from funtools.errors import DataError
from funtools.feedback import listing, note
from funtools.io.covariates import ID_HEADINGS
from funtools.io.dialect import MISSING, KnownNames, is_number
from funtools.io.files import StrPath
from funtools.io.table import TextTable

_HEADINGS = ("status", "diagnosis", "case", "affected", "disease", "phenotype", "pheno", "pheno1", "group")
_CONTROLS = {"control", "controls", "ctl", "ctrl", "unaffected", "healthy", "normal", "no", "false"}
_FAM_COLUMNS = 6


@dataclass(frozen=True)
class Status:
    source: str
    individuals: list[str]
    cases: Bools


def read_status(
    path: StrPath, individuals: Sequence[str], column: str | None = None, case: str | None = None
) -> Status:
    """A first row that names one of `individuals` is data. `case` is the label of the cases."""
    known = KnownNames(individuals)
    with TextTable(path, known, fewest=2) as table:
        width = len(table.first_row)
        if not any(name in known for name in table.first_row[:2]) and not is_number(table.first_row[-1]):
            width = len(table.read_header())
        else:
            table.header = table.commented_header()
        named = table.find(*ID_HEADINGS)
        id_column = int(not table.header and width in (3, _FAM_COLUMNS)) if named is None else named
        found = table.column(column) if column else table.find(*_HEADINGS)
        if found is None and (width == id_column + 2 or (not table.header and width == _FAM_COLUMNS)):
            found = width - 1
        if found is None:
            raise DataError(
                f"cannot tell which column of {table.name} ({listing(table.header or table.first_row)}) "
                "is the status; call it status, or name it with --status-column"
            )
        rows = table.read()
    labels = np.array([_label(field) for field in rows.strings(found)])
    # PLINK writes 1 for a control, 2 for a case and 0 for neither.
    if set(labels) <= {"", "0", "1", "2"} and {"1", "2"} <= set(labels):
        labels[labels == "0"] = ""
    given = labels != ""
    if not given.all():
        note(f"{table.name} gives no status for {listing(rows[~given].strings(id_column))}")
    case = _case_label(sorted(set(labels[given].tolist())), case, table.name)
    return Status(table.name, known.restore(rows[given].strings(id_column)), labels[given] == case)


def _label(field: str) -> str:
    text = f"{float(field.replace(',', '.')):g}" if is_number(field) else field.casefold()
    return "" if text in MISSING or text == "-9" else text


def _case_label(labels: list[str], case: str | None, source: str) -> str:
    if len(labels) != 2:
        raise DataError(f"{source} has the statuses {listing(labels)}; give two, and NA for anyone else")
    if case is not None:
        cases = [label for label in labels if label == _label(case)]
    elif labels in (["0", "1"], ["1", "2"]):
        cases = labels[1:]
    else:
        cases = [label for label in labels if label not in _CONTROLS]
    if len(cases) != 1:
        raise DataError(f"{source} has the statuses {listing(labels)}; say which are the cases with --case")
    return cases[0]
