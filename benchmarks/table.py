"""What a row of the benchmark table is, and the table as Markdown."""

import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.harness import funtools
from benchmarks.peers import Peer

SIZES = ("small", "paper", "tenfold")


@dataclass(frozen=True)
class Row:
    command: str
    formats: str
    arguments: str | Callable
    """`{name}` stands for that property of the inputs. A function is given the inputs, and times itself."""
    peer: Peer | None = None
    sizes: tuple[str, ...] = SIZES
    simd: str = ""

    @property
    def name(self):
        return f"{self.command}: {self.formats}"

    def prepare(self, inputs):
        """Generates the inputs, and gives the function that times the row."""
        if callable(self.arguments):
            return lambda: self.arguments(inputs)
        words = self.command.split()
        for word in shlex.split(self.arguments):
            if found := re.fullmatch(r"\{(\w+)\}(.*)", word):
                value = getattr(inputs, found[1])
                words += value if isinstance(value, list) else [f"{value}{found[2]}"]
            else:
                words.append(word)
        return lambda: funtools(*words, env={"FUNTOOLS_SIMD": self.simd} if self.simd else None)


@dataclass(frozen=True)
class Family:
    name: str
    sizes: dict[object, str]
    """The inputs at each of the three sizes, and what they are in words."""
    rows: list[Row]

    def key(self, row, size):
        return f"{self.name} / {row.name} / {size}"


def _figure(value):
    return f"{value:,.0f}" if value >= 10 else f"{value:#.2g}".rstrip(".")


def format_cell(result):
    if "error" in result:
        return "failed"
    parts = [f"{_figure(result['seconds'])} s"]
    if result["megabytes"]:
        parts.append(f"{result['megabytes']:,.0f} MB")
    if "peer_seconds" in result:
        parts.append(
            f"**{'~' * result['peer_is_scaled']}{_figure(result['peer_seconds'] / result['seconds'])}x**"
        )
    elif "peer_problem" in result:
        parts.append(f"peer {result['peer_problem']}")
    return ", ".join(parts)


def format_table(families, results):
    lines = [["command", "input → output", "peer", "small", "the paper's", "ten times usual"], ["---"] * 6]
    for family in families:
        lines.append([f"**{family.name}**", "", "", *(f"*{words}*" for words in family.sizes.values())])
        for row in family.rows:
            found = [results.get(family.key(row, size)) if size in row.sizes else None for size in SIZES]
            cells = [format_cell(result) if result else "not run" for result in found]
            lines.append([f"`{row.command}`", row.formats, row.peer.name if row.peer else "none", *cells])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)
