"""The names of marks, and how a file's name gives its tissue and mark."""

import re
from collections.abc import Iterable
from pathlib import Path

DNASE, ATAC = "DNase", "ATAC"

_HISTONE = r"H(?:2A|2B|3|4)(?:[KRST]\d{1,3})+(?:me[123]|ac|ub|cr|ph)|H2A[._]?Z|H2AFZ"
_OTHERS = {
    DNASE: r"DNase(?:[-_]?I)?(?:[-_]?seq)?|DHS",
    ATAC: r"ATAC(?:[-_]?seq)?",
    **{name: name for name in ("CTCF", "POLR2A", "Pol2", "EP300", "p300", "RAD21", "WGBS", "RRBS")},
}
# Histone marks stand out even inside names such as wgEncodeGm12878H3k27acSig; the others need a boundary.
_IN_NAME = re.compile(
    rf"{_HISTONE}|DNase(?:[-_]?seq)?|(?<![a-z])(?:{'|'.join(_OTHERS.values())})(?![a-z])", re.I
)
_ACCESSION = re.compile(r"ENC(?:FF|SR)\d{3}[A-Z]{3}|(?:GSM|[SED]R[RX])\d{3,}")
_NO_TISSUE = re.compile(
    r"(?:bw|bigwig|bedgraph|bdg|bg|txt|tsv|gz|pval|fc|signal|imputed|counts|cpm|rpkm|macs2|hg\d\d|[-_.])*",
    re.I,
)


def is_histone(mark: str) -> bool:
    return re.fullmatch(_HISTONE, mark, re.I) is not None


def standard_mark(mark: str) -> str:
    """The usual spelling of a known mark; any other name as it is."""
    if is_histone(mark):
        return (
            "H2A.Z" if mark[-1] in "zZ" else re.sub(r"\d\D\D\d?$", lambda end: end[0].lower(), mark.upper())
        )
    return next((name for name, pattern in _OTHERS.items() if re.fullmatch(pattern, mark, re.I)), mark)


def standard_marks(marks: Iterable[str]) -> list[str]:
    """One tissue's marks in their usual spelling, with ATAC standing in for DNase where that is absent."""
    names = [standard_mark(mark) for mark in marks]
    return [DNASE if name == ATAC and DNASE not in names else name for name in names]


def parse_track_name(path: str) -> tuple[str | None, str | None]:
    """The tissue and the known mark that a name such as `E116-H3K27ac.pval.bigwig` shows, if any."""
    name = Path(path).name
    found = _IN_NAME.search(name)
    if not found:
        return None, None
    before, after = _ACCESSION.sub("", name[: found.start()]), _ACCESSION.sub("", name[found.end() :])
    tissue = before.strip("-_. ") or after.lstrip(".").split(".")[0].strip("-_ ")
    return None if _NO_TISSUE.fullmatch(tissue) else tissue, standard_mark(found[0])
