"""The names of the 127 Roadmap epigenomes."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from funtools.genome import DATA


@dataclass(frozen=True)
class Epigenome:
    id: str
    mnemonic: str
    name: str
    group: str
    colour: str


@cache
def epigenomes() -> dict[str, Epigenome]:
    rows = [line.split("\t") for line in (DATA / "roadmap.tsv").read_text(encoding="utf-8").splitlines()[1:]]
    return {row[0]: Epigenome(*row) for row in rows}


def _squeeze(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


@cache
def _aliases() -> dict[str, Epigenome]:
    """IDs, mnemonics and names, and cell lines such as `GM12878`, where they point to one epigenome."""
    pairs = set()
    for epigenome in epigenomes().values():
        line = re.match(r"\S*[\dA-Z]\S*[\dA-Z]\S*", epigenome.name)
        names = [epigenome.id, epigenome.mnemonic, epigenome.name, *([line[0]] if line else [])]
        pairs |= {(_squeeze(name), epigenome) for name in names}
    uses = Counter(alias for alias, _ in pairs)
    return {alias: epigenome for alias, epigenome in pairs if uses[alias] == 1}


def find_epigenome(name: str) -> Epigenome | None:
    return _aliases().get(_squeeze(name))


def find_tissue(name: str, tissues: Iterable[str]) -> str | None:
    """The one of `tissues` that `name` means: itself in any letter case, or the same Roadmap epigenome."""
    known, epigenome = list(tissues), find_epigenome(name)
    matches = [tissue for tissue in known if tissue == name]
    matches += [tissue for tissue in known if tissue.casefold() == name.casefold()]
    matches += [tissue for tissue in known if epigenome and find_epigenome(tissue) == epigenome]
    return matches[0] if matches else None
