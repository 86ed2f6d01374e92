"""Gene sets in GMT: a line per set, with its name, a description and its genes."""

from dataclasses import dataclass
from itertools import chain

from funtools.errors import DataError
from funtools.io.dialect import refuse_dates
from funtools.io.files import StrPath
from funtools.io.table import TextTable


@dataclass(frozen=True)
class GeneSet:
    name: str
    description: str
    genes: list[str]


def read_gene_sets(path: StrPath) -> list[GeneSet]:
    with TextTable(path) as table:
        lines = list(table.lines())
    sets = []
    for number, line in lines:
        # Names and descriptions may hold commas and blanks, so a tab decides wherever there is one.
        fields = line.split("\t") if "\t" in line and '"' not in line else table.split(line)
        fields = [field.strip() for field in fields]
        if len(fields) < 2 or not fields[0]:
            raise DataError(
                f"{table.name}, line {number}: {line[:60]!r} is not a gene set; "
                "give a name, a description and genes, between tabs"
            )
        # Enrichr adds a weight to each gene, after a comma.
        sets.append(GeneSet(fields[0], fields[1], [gene.partition(",")[0] for gene in fields[2:] if gene]))
    refuse_dates(dict.fromkeys(chain.from_iterable(each.genes for each in sets)), table.name)
    return sets
