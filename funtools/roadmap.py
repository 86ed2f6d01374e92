"""The names and colours of the 127 Roadmap epigenomes, and the colours of Roadmap's chromatin states."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from funtools.genome import DATA

_STATES_BY_COLOUR = {
    "#ff0000": "TssA",
    "#ff4500": "TssAFlnk TssFlnk TssFlnkU TssFlnkD PromU PromD1 PromD2",
    "#32cd32": "TxFlnk",
    "#008000": "Tx Tx5' Tx3' Tx5p Tx3p",
    "#006400": "TxWk",
    "#c2e105": "EnhG EnhG1 EnhG2 TxReg TxEnh5' TxEnh3' TxEnh5p TxEnh3p TxEnhW",
    "#ffc34d": "EnhA1 EnhA2 EnhAF",
    "#ffff00": "Enh EnhWk EnhW1 EnhW2 EnhAc",
    "#ffff66": "DNase",
    "#66cdaa": "ZNF/Rpts",
    "#8a91d0": "Het",
    "#cd5c5c": "TssBiv",
    "#e9967a": "BivFlnk",
    "#bdb76b": "EnhBiv",
    "#e6b8b7": "PromP",
    "#7030a0": "PromBiv",
    "#808080": "ReprPC",
    "#c0c0c0": "ReprPCWk",
    "#ffffff": "Quies",
}
STATE_COLOURS = {name: colour for colour, names in _STATES_BY_COLOUR.items() for name in names.split()}
"""By mnemonic, in the models of 15, 18 and 25 states."""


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
