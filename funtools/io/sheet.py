"""Sample sheets: sample, mark, file and perhaps a control file."""

from dataclasses import dataclass
from pathlib import Path

from funtools.errors import DataError
from funtools.io.dialect import header_key
from funtools.io.files import StrPath
from funtools.io.table import TextTable

_HEADINGS = (
    (
        "sample",
        "tissue",
        "cell",
        "cell_type",
        "celltype",
        "individual",
        "epigenome",
        "eid",
        "sample_id",
        "id",
    ),
    ("mark", "assay", "target", "annotation"),
    ("file", "path", "filename", "file_name", "track", "bam", "bigwig"),
    ("control", "control_file", "input"),
)


@dataclass(frozen=True)
class SheetRow:
    sample: str
    mark: str
    file: Path
    control: Path | None


def read_sheet(path: StrPath) -> list[SheetRow]:
    """The distinct rows, with paths taken relative to the sheet. Every file must exist."""
    folder = Path(path).parent if Path(path).is_file() else Path()
    with TextTable(path) as table:
        names = {header_key(name) for name in table.first_row}
        columns: list[int | None] = [0, 1, 2, 3]
        if names & set(_HEADINGS[1]) and names & set(_HEADINGS[2]):
            table.read_header()
            columns = [*(table.column(*headings) for headings in _HEADINGS[:3]), table.find(*_HEADINGS[3])]
        needed = 1 + max(column or 0 for column in columns[:3])
        rows = table.read(width=max(4, len(table.header)), fewest=needed)
    fields = [[""] * len(rows) if column is None else rows.strings(column) for column in columns]
    sheet = []
    for line, sample, mark, file, control in zip(rows.lines, *fields, strict=True):
        if not (sample and mark and file):
            raise DataError(f"{table.name}, line {line}: a row needs a sample, a mark and a file; fill it in")
        row = SheetRow(sample, mark, folder / file, None if control in ("", "NA", ".") else folder / control)
        for named in filter(None, (row.file, row.control)):
            if not named.exists():
                raise DataError(
                    f"{table.name}, line {line}: {named} does not exist; paths are relative to the sheet"
                )
        sheet.append(row)
    return list(dict.fromkeys(sheet))
