"""What `enrich genes` is asked about: places, or a list of genes."""

import re
import sys

import numpy as np

from funtools.enrich.tracks import FUNCTIONAL, functional_regions
from funtools.errors import DataError
from funtools.io.bed import Intervals
from funtools.io.dialect import header_key, refuse_dates
from funtools.io.files import BEDGRAPH_SUFFIXES, StrPath, input_suffix
from funtools.io.inputs import input_format
from funtools.io.score_sources import Regions
from funtools.io.scores import Scores, Track, open_scores
from funtools.io.segments import read_segmentation
from funtools.io.table import TextTable
from funtools.io.variants import Variants, parse_variants

_LIST_HEADINGS = ("gene", "genes", "symbol", "gene_symbol", "gene_name", "gene_id", "name", "id", "x")
_PLACE = re.compile(r"(chr)?(\d+|[XYM]|MT)[:_]\d+([:_].*)?", re.IGNORECASE)


def read_regions(path: StrPath, threshold: float = FUNCTIONAL) -> tuple[Intervals, Scores]:
    """The merged regions of a BED, or those where a single track exceeds `threshold`."""
    with open_scores([path]) as scores:
        if len(scores.names) > 1:
            raise DataError(f"{path} has several tissues; write one with `funtools export --track`")
        return functional_regions(scores, threshold)[0], scores


def read_query(
    path: StrPath, column: str | None = None, states: str | None = None, threshold: float = FUNCTIONAL
) -> Variants | list[str]:
    """Genes from a file of one column, or from `column`; else variants, intervals or functional regions."""
    if states is not None:
        segmentation = read_segmentation(path)
        scores = Scores([Regions(segmentation.select(states), segmentation.source)], [Track("", "")])
        return _as_variants(functional_regions(scores)[0], scores)
    if input_format(path) != "text" or input_suffix(path) in BEDGRAPH_SUFFIXES:
        return _as_variants(*read_regions(path, threshold))
    if column is not None:
        # Row names stay, since they may be Entrez IDs.
        with TextTable(path, fewest=sys.maxsize, headed=True) as table:
            table.read_header()
            return _genes_in(table, table.column(column))
    with TextTable(path) as table:
        if len(table.first_row) > 1 or _PLACE.fullmatch(table.first_row[0]):
            return parse_variants(table)
        if header_key(table.first_row[0]) in (*_LIST_HEADINGS, "variant_id", "snp"):
            heading = table.first_row
            table.read_header()
            if _PLACE.fullmatch(table.first_row[0]):
                table.header = []
                return parse_variants(table)
            return _genes_in(table, table.column(heading[0]))
        return _genes_in(table, 0)


def _genes_in(table: TextTable, column: int) -> list[str]:
    genes = table.read().strings(column)
    refuse_dates(genes, table.name)
    return genes


def _as_variants(regions: Intervals, scores: Scores) -> Variants:
    source, ids = scores.genome.source, np.broadcast_to(np.array("NA", object), len(regions.starts))
    if not len(ids):
        raise DataError(f"{source} has no functional region; lower --threshold")
    genome = scores.genome if scores.genome.exact else None
    lengths = regions.ends - regions.starts
    return Variants(source, regions.chromosomes, regions.codes, regions.starts + 1, ids, genome, {}, lengths)
