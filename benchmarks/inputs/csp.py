"""EpiMap's states of chr1, repeated along the genome, and simulated traits on a real panel of chr1."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from benchmarks.harness import DATA, funtools, generated
from benchmarks.inputs import genome_of, numbered, real_panel
from funtools.io.outputs import open_output
from funtools.io.states import join_runs
from funtools.io.tsv import format_header, format_rows, repeated, write_tsv
from funtools.io.variants import read_variants

_BLOCK = 20_000


@cache
def _epimap():
    """For the paper's 25 states, seven of the 18 are each split in two, by runs, so segments stay as long."""
    states = np.load(DATA / "states/epimap/female342_chr1_18state.npz")["states"]
    for sample in states:
        runs = np.cumsum(np.append(0, sample[1:] != sample[:-1]))
        sample[(sample >= 5) & (sample <= 11) & (runs % 3 == 0)] += 14
    return states


@dataclass(frozen=True)
class States:
    megabases: int
    epigenomes: int
    traits: int

    @property
    def names(self):
        return [f"S{number:04}" for number in range(self.epigenomes)]

    def chromosomes(self):
        """Each one's name, and its epigenomes x positions. A sample that is used again is moved by a bin."""
        real = _epimap()
        for chrom, length in genome_of(self.megabases).items():
            copies = [
                np.roll(real[: self.epigenomes - first, : length // 200], first // len(real), axis=1)
                for first in range(0, self.epigenomes, len(real))
            ]
            yield chrom, np.concatenate(copies)

    @generated("beds")
    def beds(self, folder):
        segments = [[] for _ in self.names]
        for chrom, states in self.chromosomes():
            edges = 200 * np.arange(states.shape[1] + 1)
            for own, sample in zip(segments, states, strict=True):
                starts, ends, new = join_runs(edges[:-1], edges[1:], sample)
                own.append(format_rows([repeated(chrom, len(starts)), starts, ends, sample[new]]))
        for name, lines in zip(self.names, segments, strict=True):
            with open_output(folder / f"{name}.bed.gz") as out:
                out.writelines(lines)

    def _write_table(self, path, header, layout=lambda columns: columns):
        with open_output(path) as out:
            out.write(format_header(header) if header else b"")
            for chrom, states in self.chromosomes():
                for first in range(0, states.shape[1], _BLOCK):
                    block = states[:, first : first + _BLOCK]
                    starts = 200 * (first + np.arange(block.shape[1]))
                    out.write(
                        format_rows(layout([repeated(chrom, len(starts)), starts, starts + 200, *block]))
                    )

    @generated("states.tsv.gz")
    def table(self, path):
        self._write_table(path, ["chrom", "start", "end", *self.names])

    @generated("matrix.txt.gz")
    def epilogos(self, path):
        self._write_table(path, [])

    @generated("run.state")
    def ideas(self, path):
        header = ["#ID", "CHR", "POSst", "POSed", *self.names, "PosClass"]
        self._write_table(path, header, lambda columns: [columns[1], *columns, 0 * columns[1]])
        path.write_bytes(path.read_bytes().replace(b"\t", b" "))

    @generated("by-line")
    def by_line(self, folder):
        lines = np.array([b"%d\n" % state for state in range(26)])
        for chrom, states in self.chromosomes():
            for name, sample in zip(self.names, states, strict=True):
                with open_output(folder / f"{name}_25_{chrom}_statebyline.txt.gz") as out:
                    out.write(f"{name}\t{chrom}\nMaxState E\n".encode())
                    out.write(lines[sample].tobytes().replace(b"\0", b""))

    @generated("model.h5")
    def model(self, path):
        funtools("csp", "fit", self.beds, "-o", path)

    @property
    def panel(self):
        return real_panel("eur_hapmap3/1_filt")

    def _markers(self):
        markers = read_variants(self.panel.with_suffix(".bim"))
        return markers.select(markers.positions < self.megabases * 10**6)

    @generated("traits.tsv")
    def leads(self, path):
        """Traits of 300 down to 20 random markers."""
        markers, sizes = self._markers(), np.geomspace(300, 20, self.traits).astype(int)
        leads = markers.select(np.random.default_rng(0).integers(len(markers), size=sizes.sum()))
        write_tsv(path, leads.columns() | {"trait": numbered("trait", np.arange(self.traits).repeat(sizes))})

    @generated("gwas.tsv")
    def gwas(self, path):
        markers = self._markers()
        write_tsv(path, markers.columns() | {"p": np.random.default_rng(0).random(len(markers))})

    @generated("credible.tsv")
    def credible(self, path):
        columns = self._markers().select(np.arange(2000)).columns()
        write_tsv(path, columns | {"set": np.arange(2000) // 20, "pip": np.full(2000, 0.05)})

    @property
    def study(self):
        return [self.beds, "--model", self.model, "--variants", self.leads, "--bfile", self.panel]

    @generated("predictor.h5")
    def predictor(self, path):
        funtools("csp", "predict", *self.study, "--trait", "trait0", "-o", path)
