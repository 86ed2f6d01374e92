"""The analyses that build on a matrix's associations, from the files that each needs."""

from dataclasses import dataclass

from funtools.arrays import Columns
from funtools.association.distance import correlation_by_distance, starts_of
from funtools.association.features import Associations, overlap
from funtools.association.modules import coherence
from funtools.association.regulators import LEAST_FOLD, find_regulators
from funtools.errors import UsageError
from funtools.io.files import StrPath, display_name
from funtools.io.findings import read_pairs, read_result
from funtools.io.genes import read_genes
from funtools.io.segments import read_segmentation


@dataclass(frozen=True)
class Followups:
    coherence: bool = False
    motifs: StrPath | None = None
    least_fold: float = LEAST_FOLD
    segments: StrPath | None = None
    genes: StrPath | None = None
    symbols: StrPath | None = None
    versus: StrPath | None = None


def run_followups(found: Associations, wanted: Followups) -> dict[str, Columns]:
    """A table for each that is wanted."""
    tables = {}
    starts, symbols = found.matrix.starts, read_pairs(wanted.symbols) if wanted.symbols else []
    if wanted.genes:
        genes = read_genes(wanted.genes, coding_only=False, stranded=False)
        symbols += zip(genes.ids, genes.names, strict=True)
        starts = starts_of(found.matrix, genes) if wanted.segments else None
    if wanted.coherence:
        tables["coherence"] = coherence(found)
    if wanted.motifs:
        motifs = read_result(wanted.motifs, ["state", "motif"], ["fold", "fdr"], ["factor"])
        tables["regulators"] = find_regulators(
            found, motifs, display_name(wanted.motifs), symbols, wanted.least_fold
        )
    if wanted.segments:
        if starts is None:
            raise UsageError(f"{found.matrix.source} does not say where its genes start; give --genes")
        tables["distance"] = correlation_by_distance(found, read_segmentation(wanted.segments), starts)
    if wanted.versus:
        other = read_result(wanted.versus, ["feature", "state"], ["fdr"])
        tables["overlap"] = overlap(found, other, display_name(wanted.versus))
    return tables
