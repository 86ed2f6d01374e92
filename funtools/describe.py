"""What a file holds, in a few facts."""

import json
import math
from typing import Any

from funtools.feedback import listing
from funtools.genome import Genome
from funtools.io.files import StrPath
from funtools.io.inputs import input_format
from funtools.io.store import open_store
from funtools.io.tracks import open_signal

Facts = dict[str, Any]


def describe(path: StrPath) -> Facts:
    found = input_format(path)
    if found != "h5":
        signal = open_signal(path)
        return {"kind": "bigWig" if found == "bigwig" else "bedGraph", **_genome_facts(signal.genome)}
    with open_store(path) as store:
        facts = {"kind": store.kind, "format_version": store.format_version, **store.attributes}
        facts.pop("exact_lengths", None)
        if "chromosomes" in store.tables:
            facts |= _genome_facts(store.genome)
        if "tracks" in store.tables and "name" in (tracks := store.table("tracks")):
            facts["tracks"] = tracks["name"].tolist()
        return facts | {"tables": store.tables, "shape": store.arrays, "provenance": store.provenance}


def _genome_facts(genome: Genome) -> Facts:
    return {"chromosomes": len(genome.lengths), "bases": sum(genome.lengths.values()), "build": genome.build}


def as_json_text(facts: Facts) -> str:
    # JSON has no NaN.
    finite = {key: None if isinstance(v, float) and not math.isfinite(v) else v for key, v in facts.items()}
    return json.dumps(finite, indent=2, ensure_ascii=False) + "\n"


def as_plain_text(facts: Facts, indent: str = "") -> str:
    lines = []
    for key, value in facts.items():
        if isinstance(value, dict):
            lines.append(f"{indent}{key}:\n" + as_plain_text(value, indent + "  "))
        elif isinstance(value, tuple):
            lines.append(f"{indent}{key}: {' x '.join(map(str, value))}\n")
        else:
            shown = listing(value, 12) if isinstance(value, list) else "unknown" if value is None else value
            lines.append(f"{indent}{key}: {shown}\n")
    return "".join(lines)
