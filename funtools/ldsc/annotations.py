"""Annotations from any mix of files, read at a panel's SNPs."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from funtools.arrays import Floats32, Ints
from funtools.checkpoint import digest_of
from funtools.errors import DataError
from funtools.feedback import listing, note
from funtools.genome import chromosome_key
from funtools.io.annot import Annot, is_annot
from funtools.io.files import StrPath, file_stem
from funtools.io.inputs import save_if_piped
from funtools.io.origins import fingerprint_file, fingerprints_by_chromosome
from funtools.io.plink import Panel
from funtools.io.prefixes import existing, expand_prefix, split_name
from funtools.io.snps import Snps, match_snps
from funtools.io.variants import Variants

if TYPE_CHECKING:
    from funtools.io.scores import Scores

Reader = Callable[[slice], Floats32]
"""Gives annotations x SNPs for a run of one chromosome's SNPs, with NaN for no data."""


@dataclass(frozen=True)
class Stretch:
    """Some rows of one chromosome, in order of position."""

    panel: Panel
    offset: int
    """How many rows of the whole panel come before this file set."""
    chrom: str
    rows: Ints


class _ScoreColumns:
    def __init__(self, scores: "Scores", reach: Variants) -> None:
        try:
            scores.check_variants(reach)
        except DataError as error:
            raise DataError(
                f"{str(error).rpartition(';')[0]}; use a panel and scores of one build"
            ) from error
        self._scores, self.names = scores, scores.names
        self.roles = ["class" if track.part.startswith("class") else "annotation" for track in scores.tracks]

    def reader(self, stretch: Stretch) -> Reader:
        positions = stretch.panel.markers.positions[stretch.rows]
        return lambda run: self._scores.at_positions(stretch.chrom, positions[run])

    def origins(self) -> dict[str, str]:
        found, row = {}, 0
        for source, path in zip(self._scores.sources, self._scores.paths, strict=True):
            if len(source.genome.lengths) > 1:
                parts = [track.part for track in self._scores.tracks[row : row + source.count]]
                found[f"files or parts for {self.names[row]}"] = digest_of([fingerprint_file(path), *parts])
            row += source.count
        return found


class _AnnotColumns:
    """One `.annot`, or with `@` one per chromosome."""

    def __init__(self, label: str | None, path: str, panel: Panel, chromosomes: Sequence[str]) -> None:
        keys = [chromosome_key(chrom) for chrom in chromosomes]
        found = expand_prefix(path, "", keys) if "@" in path else {None: path}
        self._paths = {chrom: existing(name) or name for chrom, name in found.items()}
        self._name = file_stem(path.replace("@", "")) or "annotation"
        self._given, self._panel = path, panel
        self._open = self._paths.get(keys[0]) or self._paths[None]
        self._annot = Annot(self._open, self._name)
        self.names = self._own_names = self._annot.names
        if label:
            self.names = [f"{label}:{name}" for name in self.names] if len(self.names) > 1 else [label]
        ones = zip(self.names, self._annot.all_ones, strict=True)
        self.roles = ["base" if name.lower() == "base" and whole else "annotation" for name, whole in ones]
        if repeats := [name for name, count in Counter(self.names).items() if count > 1]:
            raise DataError(f"{path} has two columns named {repeats[0]}; rename or remove one")

    def reader(self, stretch: Stretch) -> Reader:
        path = self._paths.get(chromosome_key(stretch.chrom)) or self._paths[None]
        if path != self._open:
            self._annot, self._open = Annot(path, self._name), path
        annot = self._annot
        if sorted(annot.names) != sorted(self._own_names):
            raise DataError(
                f"{path} has the columns {listing(annot.names)}, unlike the other chromosomes' files; "
                "write them alike"
            )
        columns = [annot.names.index(name) for name in self._own_names]
        rows = (
            self._rows_by_number(stretch) if annot.snps is None else self._rows_by_name(stretch, annot.snps)
        )
        return lambda run: annot.take(columns, rows[run])

    def origins(self) -> dict[str, str]:
        what, snps = f"files for {self.names[0]}", self._annot.snps
        if None not in self._paths:
            return fingerprints_by_chromosome(what, self._given)
        if snps is not None and snps.sites.any():
            spans_several = bool(np.ptp(snps.chromosomes[snps.sites > 0]))
        else:
            spans_several = self._panel.has_several_chromosomes
        return {what: fingerprint_file(self._open)} if spans_several else {}

    def _rows_by_number(self, stretch: Stretch) -> Ints:
        rows, expected = stretch.offset + stretch.rows, len(self._panel)
        if None not in self._paths:
            codes = stretch.panel.markers.codes
            here = np.flatnonzero(codes == codes[stretch.rows[0]])
            rows, expected = here.searchsorted(stretch.rows), len(here)
        if self._annot.count != expected:
            raise DataError(
                f"{self._annot.source} has {self._annot.count:,} rows, but the panel has {expected:,}; "
                "a file of bare columns needs exactly the panel's rows, so add a SNP column to join by ID"
            )
        return rows

    def _rows_by_name(self, stretch: Stretch, snps: Snps) -> Ints:
        markers, source = stretch.panel.markers, self._annot.source
        # All of the chromosome's rows take part, so that repeated IDs pair off where the files are alike.
        here = np.flatnonzero(markers.codes == markers.codes[stretch.rows[0]])
        ours = Snps.of_markers(markers[here])
        near = np.flatnonzero((snps.chromosomes == ours.chromosomes.max()) | (snps.sites == 0))
        rows = np.append(near, -1)[match_snps(ours, snps[near])][here.searchsorted(stretch.rows)]
        matched = np.count_nonzero(rows >= 0)
        if not matched and (snps.sites[near].any() or len(self._panel) == len(here)):
            raise DataError(
                f"{source} shares no SNP with chromosome {stretch.chrom} of {stretch.panel.name}, by "
                "ID or by position; check the build"
            )
        if matched < len(rows):
            note(
                f"{source} has {matched:,} of the {len(rows):,} SNPs on chromosome {stretch.chrom} "
                f"({matched / len(rows):.1%}); the others count as 0"
            )
        return rows


class Annotations:
    """Named columns. A role is `annotation`, `class` (a FUN-LDA class) or `base` (1 at every SNP)."""

    def __init__(self, groups: Sequence[_ScoreColumns | _AnnotColumns]) -> None:
        self._groups = groups
        self.names = [name for group in groups for name in group.names]
        self.roles = [role for group in groups for role in group.roles]
        if repeats := [name for name, count in Counter(self.names).items() if count > 1]:
            raise DataError(f"two annotations are named {repeats[0]}; rename one")

    def readers(self, stretch: Stretch) -> list[Reader]:
        return [group.reader(stretch) for group in self._groups]

    def origins(self) -> dict[str, str]:
        """Files of one chromosome are left out: they must differ from another chromosome's."""
        return {what: found for group in self._groups for what, found in group.origins().items()}


@contextmanager
def open_annotations(
    paths: Sequence[StrPath],
    panel: Panel,
    reach: Variants,
    states: str | None,
    parts: Sequence[str],
    tissues: Sequence[str] | None,
) -> Iterator[Annotations]:
    """Open SCORES and `.annot` files. `reach` has the last SNP of each chromosome that will be read."""
    groups: list[_ScoreColumns | _AnnotColumns] = []
    with ExitStack() as stack:
        files = [
            f"{name}=" * bool(name) + save_if_piped(path, stack) for name, path in map(split_name, paths)
        ]
        for by_snp, run in groupby(files, lambda path: is_annot(split_name(path)[1])):
            if by_snp:
                groups += [_AnnotColumns(*split_name(path), panel, reach.chromosomes) for path in run]
            else:
                from funtools.io.scores import open_scores

                groups.append(
                    _ScoreColumns(stack.enter_context(open_scores(list(run), states, parts, tissues)), reach)
                )
        yield Annotations(groups)
