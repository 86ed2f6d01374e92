"""The benchmarks' inputs. A dataclass holds a family's sizes, and each of its properties is one input."""

import lzma

import numpy as np

from benchmarks.harness import DATA, WORK, cached
from funtools.genome import known_builds
from funtools.io.tsv import write_tsv

HG19 = dict(known_builds()["hg19"].lengths)
AUTOSOMES = {f"chr{number}": HG19[f"chr{number}"] for number in range(1, 23)}
LCL = DATA / "stacked/lcl75"


def genome_of(megabases):
    """The first megabases of hg19's chromosomes, or all of them if there are not so many."""
    room, lengths = megabases * 10**6, {}
    for chrom, length in HG19.items():
        if room > 0:
            lengths[chrom] = min(length, room)
        room -= length
    return lengths


def random_places(lengths, count):
    """Chromosomes and positions, sorted."""
    edges = np.cumsum([0, *lengths.values()])
    places = np.sort(np.random.default_rng(0).integers(0, edges[-1], count))
    codes = edges.searchsorted(places, "right") - 1
    return np.array(list(lengths), bytes)[codes], places - edges[codes] + 1


def numbered(prefix, numbers):
    return np.strings.add(prefix.encode(), numbers.astype(f"S{len(str(numbers.max()))}"))


def write_columns(path, *columns):
    write_tsv(path, dict(enumerate(columns)), header=False)


def write_lines(path, rows):
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))


def real_panel(name):
    """The prefix of a PLINK panel of the test data, unpacked."""

    def unpack(folder):
        for ending in ("bed", "bim", "fam"):
            packed = (DATA / f"genotypes/{name}.{ending}.xz").read_bytes()
            (folder / f"panel.{ending}").write_bytes(lzma.decompress(packed))

    return cached(WORK / "panels" / name.replace("/", "-").replace(".", "-"), unpack) / "panel"
