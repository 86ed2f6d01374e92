"""LD scores: each SNP's r^2 with its neighbours, weighted by any number of annotations at once."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
from threadpoolctl import threadpool_limits

from funtools._native.genotypes import Weights
from funtools.arrays import Bools, Floats, Floats32, Ints
from funtools.checkpoint import digest_of
from funtools.errors import DataError
from funtools.feedback import listing, note, progress
from funtools.genome import ALL_CHROMOSOMES, autosomes
from funtools.io.files import StrPath, require_format
from funtools.io.inputs import refuse_overwriting_inputs
from funtools.io.ldfiles import COMMON_MAF, RUN_SNPS, format_ld_header, format_ld_rows
from funtools.io.outputs import open_output
from funtools.io.plink import Panel
from funtools.io.snps import Snps, chromosome_number, match_snps, read_snp_list
from funtools.io.variants import Variants
from funtools.ld import minor_allele_frequencies, read_genotypes
from funtools.ldsc.annotations import Annotations, Stretch, open_annotations
from funtools.ldsc.window import Window
from funtools.parallel import thread_map

# A --snps list with this much on one chromosome is that chromosome's own, as ldsc's are.
_OWN_LIST_SHARE = 0.75


@dataclass(frozen=True)
class LdOptions:
    window: Window = field(default_factory=Window)
    snps: StrPath | None = None
    """A list of the regression SNPs, which alone get rows. Default: all."""
    min_maf: float = 0
    chromosomes: Sequence[str] | None = None
    """Default: the autosomes."""
    states: str | None = None
    parts: Sequence[str] = ("score",)
    tissues: Sequence[str] | None = None


class Chromosome:
    """One chromosome's reference SNPs, and the computation of their LD scores."""

    def __init__(self, run: "LdRun", stretch: Stretch, frequencies: Floats) -> None:
        self._run, self._stretch = run, stretch
        self.name, self.frequencies = stretch.chrom, frequencies
        self.markers = stretch.panel.markers[stretch.rows]
        self.reference = Snps.of_markers(self.markers)
        self._is_written = run.listed(self.reference)
        self.written = np.flatnonzero(self._is_written)
        """The regression SNPs, as rows of `reference`."""
        self._first, self._last = (edge[self.written] for edge in run.options.window.limits(self.markers))
        self._readers = run.annotations.readers(stretch)
        self.counts = np.zeros((2, len(run.names)))
        """Each annotation's sum over all SNPs and over the common ones, once `scores` has run."""

    def scores(self, keep: Callable[[int, Floats32], None] | None = None) -> Iterator[tuple[int, Floats32]]:
        """Runs of regression SNPs: the first one's number, and their (annotations + 1) x SNPs scores.

        The extra row sums over the regression SNPs alone. `keep` is shown each run of reference SNPs' values.
        """
        starts = range(0, len(self.reference), RUN_SNPS)
        parts = thread_map(lambda start: self._contribute(start, keep), starts)
        sums, done = np.zeros((len(self._run.names) + 1, 0), np.float32), 0
        for start, (first, added, counts, gaps) in zip(
            starts, progress(parts, f"chromosome {self.name}", len(starts)), strict=True
        ):
            self.counts += counts
            self._run.gaps += gaps
            reached = first - done + added.shape[1]
            sums = np.pad(sums, ((0, 0), (0, reached - sums.shape[1])))
            sums[:, first - done :] += added
            finished = int(self._last.searchsorted(start + RUN_SNPS, "right"))
            while finished - done >= RUN_SNPS or done < finished == len(self.written):
                yield done, sums[:, :RUN_SNPS]
                sums, done = sums[:, RUN_SNPS:], min(done + RUN_SNPS, finished)

    def _contribute(
        self, start: int, keep: Callable[[int, Floats32], None] | None
    ) -> tuple[int, Floats32, Floats, Ints]:
        """What a run of reference SNPs adds to the regression SNPs whose windows reach it."""
        run, panel, rows = slice(start, start + RUN_SNPS), self._stretch.panel, self._stretch.rows
        values, gaps = self._values(run)
        if keep:
            keep(start, values[:-1])
        among = np.array([np.ones(values.shape[1]), self.frequencies[run] > COMMON_MAF])
        counts = among @ values[:-1].astype(float).T
        near = slice(int(self._last.searchsorted(start, "right")), int(self._first.searchsorted(run.stop)))
        regression = rows[self.written[near]]
        added = read_genotypes(panel, regression).ld_scores(
            np.arange(len(regression)),
            read_genotypes(panel, rows[run]),
            Weights(values),
            self._first[near] - start,
            self._last[near] - start,
        )
        return near.start, added, counts, gaps

    def _values(self, run: slice) -> tuple[Floats32, Ints]:
        roles, given = np.array(self._run.roles), len(self._run.annotations.names)
        values = np.empty((len(roles) + 1, len(self._is_written[run])), np.float32)
        gaps = np.zeros(given, np.int64)
        if given:
            np.concatenate([read(run) for read in self._readers], out=values[:given])
            absent = ~np.isfinite(values[:given])
            if absent.any():
                gaps = np.count_nonzero(absent, axis=1)
                np.copyto(values[:given], 0, where=absent)
        values[:-1][roles == "base"] = 1
        if "max" in roles:
            values[-2] = values[:-1][roles == "annotation"].max(axis=0)
        values[-1] = self._is_written[run]
        return values, gaps


class LdRun:
    """The columns are the annotations as given, then `base` and their `max` where those apply."""

    def __init__(
        self, panel: Panel, annotations: Annotations, options: LdOptions, listed: Snps | None
    ) -> None:
        self.panel, self.annotations, self.options, self._listed = panel, annotations, options, listed
        self.names, self.roles = list(annotations.names), list(annotations.roles)
        for role, wanted in (("base", "base" not in self.roles), ("max", self.roles.count("annotation") > 1)):
            if wanted:
                self.names.append(
                    next(n for k in range(len(self.names) + 1) if (n := role + "_" * k) not in self.names)
                )
                self.roles.append(role)
        self.gaps = np.zeros(len(annotations.names), np.int64)

    def listed(self, snps: Snps) -> Bools:
        return np.ones(len(snps), bool) if self._listed is None else match_snps(snps, self._listed) >= 0

    def origins(self, most_written: int) -> dict[str, str]:
        """What other chromosomes' runs must share. `most_written` is the most rows on one chromosome."""
        found = self.panel.origins() | self.annotations.origins()
        found["--states"] = self.options.states or ""
        found["uses of --snps"] = str(self._listed is not None)
        if self._listed is not None and most_written < _OWN_LIST_SHARE * len(self._listed):
            found["--snps lists"] = digest_of([np.sort(self._listed.sites), np.sort(self._listed.ids)])
        return found

    def chromosomes(self) -> Iterator[Chromosome]:
        """Each in turn. Take its scores before asking for the next."""
        total = kept = written = 0
        for stretch in _stretches(self.panel, self.options.chromosomes):
            frequencies = minor_allele_frequencies(stretch.panel, stretch.rows)
            usable = frequencies > self.options.min_maf
            total, kept = total + len(usable), kept + int(usable.sum())
            if usable.any():
                rows = stretch.rows[usable]
                chromosome = Chromosome(
                    self, Stretch(stretch.panel, stretch.offset, stretch.chrom, rows), frequencies[usable]
                )
                written += len(chromosome.written)
                yield chromosome
        if not written:
            raise DataError(
                f"no SNP of {self.panel.name} is left with MAF above {self.options.min_maf:g}; lower --maf"
            )
        note(
            f"{len(self.panel.samples):,} people; {kept:,} of {total:,} SNPs have MAF above "
            f"{self.options.min_maf:g}; {written:,} have rows"
        )
        if self.gaps.any():
            names = [name for name, gaps in zip(self.names, self.gaps, strict=False) if gaps]
            note(
                f"up to {self.gaps.max():,} of {kept:,} SNPs have no value in {listing(names, 4)}, and "
                "count as 0"
            )


def _stretches(
    panel: Panel, chromosomes: Sequence[str] | None, skipped: list[str] | None = None
) -> Iterator[Stretch]:
    offset, numbers = 0, set(map(chromosome_number, chromosomes or ()))
    for part in panel.parts():
        usual = autosomes(part.markers.chromosomes)
        for chrom, rows in part.markers.by_chromosome():
            named = chromosomes == ALL_CHROMOSOMES or chromosome_number(chrom) in numbers
            if chrom in usual if chromosomes is None else named:
                yield Stretch(part, offset, chrom, rows)
            elif skipped is not None and chromosomes is None:
                skipped.append(chrom)
        offset += len(part)


def _survey(panel: Panel, options: LdOptions, listed: Snps | None) -> Variants:
    """Check every chromosome before the long work, and return the last position of each."""
    if len(panel.samples) < 3:
        raise DataError(f"{panel.name} has {len(panel.samples)} people; LD scores need at least 3")
    reach: dict[str, int] = {}
    any_listed = listed is None
    skipped: list[str] = []
    for stretch in _stretches(panel, options.chromosomes, skipped):
        if stretch.chrom in reach:
            raise DataError(
                f"chromosome {stretch.chrom} is in two file sets of {panel.name}; give each its own"
            )
        markers = stretch.panel.markers[stretch.rows]
        options.window.check_map(markers, f"{stretch.panel.name}.bim")
        reach[stretch.chrom] = markers.positions[-1]
        if not any_listed and listed is not None:
            any_listed = bool((match_snps(Snps.of_markers(markers), listed) >= 0).any())
    absent = [
        chrom
        for chrom in options.chromosomes or ()
        if chrom not in ALL_CHROMOSOMES and chromosome_number(chrom) not in map(chromosome_number, reach)
    ]
    if absent or not reach:
        what = f"chromosome {listing(absent)}" if absent else "autosome"
        raise DataError(f"{panel.name} has no SNP on any {what}; name those that it has with --chromosomes")
    if not any_listed:
        raise DataError(
            f"{options.snps} lists no SNP of {panel.name}, by ID or by position; check the IDs and the build"
        )
    if skipped:
        note(f"left out chromosome {listing(skipped, 4)}; only autosomes count without `--chromosomes all`")
    ends = np.array(list(reach.values()))
    return Variants(f"{panel.name}.bim", list(reach), np.arange(len(ends)), ends, ends.astype(str))


@contextmanager
def start_ld(
    panel: Panel, annotations: Sequence[StrPath] = (), options: LdOptions | None = None
) -> Iterator[LdRun]:
    """Check the inputs, and make ready to compute LD scores for SCORES and `.annot` files."""
    options = options or LdOptions()
    listed = None if options.snps is None else read_snp_list(options.snps)
    reach = _survey(panel, options, listed)
    with open_annotations(
        annotations, panel, reach, options.states, options.parts, options.tissues
    ) as opened:
        yield LdRun(panel, opened, options, listed)


def write_ld_scores(
    path: StrPath | None, panel: Panel, annotations: Sequence[StrPath] = (), options: LdOptions | None = None
) -> None:
    """Write an `.h5` that the regressions take, or ldsc's table of the given annotations' scores."""
    as_text = require_format(path, "text", "h5") == "text"
    refuse_overwriting_inputs(path or "", panel.files)
    with threadpool_limits(1, "blas"), start_ld(panel, annotations, options) as run:
        if as_text or path is None:
            _write_text(path, run)
        else:
            _write_store(path, run, [panel.name, *annotations])


def _write_text(path: StrPath | None, run: LdRun) -> None:
    names = run.annotations.names or [""]
    with open_output(path) as out:
        for number, chromosome in enumerate(run.chromosomes()):

            def lines(block: tuple[int, Floats32], chromosome: Chromosome = chromosome) -> bytes:
                snps = chromosome.reference[chromosome.written[block[0] : block[0] + RUN_SNPS]]
                return format_ld_rows(chromosome.name, snps, block[1][: len(names)])

            out.write(b"" if number else format_ld_header(names))
            out.writelines(thread_map(lines, chromosome.scores()))


def _write_store(path: StrPath, run: LdRun, inputs: Sequence[StrPath]) -> None:
    from funtools.io.ldstore import create_ld_store

    with create_ld_store(path, run.names, run.roles, inputs) as writer:
        writer.store.set_attributes(
            window=str(run.options.window), people=len(run.panel.samples), min_maf=run.options.min_maf
        )
        most_written = 0
        for chromosome in run.chromosomes():
            most_written = max(most_written, len(chromosome.written))
            writer.add(
                chromosome.name,
                chromosome.reference,
                chromosome.markers.centimorgans,
                chromosome.frequencies,
                chromosome.written,
                chromosome.scores,
            )
            writer.counts.append(chromosome.counts)
        writer.origins = run.origins(most_written)
