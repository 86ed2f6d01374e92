"""The names of marks, and how a file's name gives its tissue and mark."""

import re
from collections.abc import Iterable, Sequence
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


def split_track_names(names: Sequence[str]) -> list[tuple[str, str]]:
    """The two sides of each `<individual>_<mark>`, either of which may hold `_`. One may come out empty."""
    pairs = [_split_at_mark(name.split("_")) for name in names]
    known = set(pairs)
    individuals = {individual for individual, _ in pairs}

    def shortened(individual: str, mark: str) -> tuple[str, str]:
        # Beside P1_H3K27ac, P1_my_factor is a mark of P1; P1_2_H3K27ac is not.
        for cut in re.finditer("_", individual):
            if (first := individual[: cut.start()]) in individuals and (first, mark) not in known:
                return first, f"{individual[cut.end() :]}_{mark}"
        return individual, mark

    return [pair if _is_known(pair[1].partition("_")[0]) else shortened(*pair) for pair in pairs]


def _split_at_mark(words: list[str]) -> tuple[str, str]:
    """Before the last word that is a known mark, or else before the last word."""
    start = max((at for at, word in enumerate(words) if _is_known(word)), default=len(words) - 1)
    return "_".join(words[:start]), "_".join(words[start:])


def _is_known(mark: str) -> bool:
    return _IN_NAME.fullmatch(mark) is not None


def parse_track_name(path: str) -> tuple[str | None, str | None]:
    """The tissue and the known mark that a name such as `E116-H3K27ac.pval.bigwig` shows, if any."""
    name = Path(path).name
    found = _IN_NAME.search(name)
    if not found:
        return None, None
    before, after = _ACCESSION.sub("", name[: found.start()]), _ACCESSION.sub("", name[found.end() :])
    tissue = before.strip("-_. ") or after.lstrip(".").split(".")[0].strip("-_ ")
    return None if _NO_TISSUE.fullmatch(tissue) else tissue, standard_mark(found[0])
