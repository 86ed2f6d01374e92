"""Gathering the annotations that a segmentation is compared with."""

from collections.abc import Sequence

import numpy as np

from funtools.enrich.states import read_states
from funtools.enrich.tracks import FUNCTIONAL, functional_regions
from funtools.errors import DataError
from funtools.feedback import listing, note
from funtools.genome import Genome
from funtools.io.bed import Intervals
from funtools.io.files import StrPath, file_stem
from funtools.io.score_sources import Regions
from funtools.io.scores import check_variants, common_genome, open_scores
from funtools.io.segments import Segmentation
from funtools.io.tsv import unique_names
from funtools.io.variants import read_variants


def state_intervals(segmentation: Segmentation) -> dict[str, Intervals]:
    """A segmentation's states as annotations."""
    order = np.argsort(segmentation.states.astype(np.int16), kind="stable")
    parts = np.split(order, np.cumsum(np.bincount(segmentation.states))[:-1])
    codes, starts, ends = segmentation.codes, segmentation.starts, segmentation.ends
    return {
        label: Intervals(segmentation.chromosomes, codes[rows], starts[rows], ends[rows])
        for label, rows in zip(segmentation.labels, parts, strict=False)
        if len(rows)
    }


def read_annotations(
    genome: Genome,
    paths: Sequence[StrPath] = (),
    variants: StrPath | None = None,
    chain: StrPath | None = None,
    reference: StrPath | None = None,
    states: str | None = None,
    threshold: float = FUNCTIONAL,
) -> tuple[dict[str, Intervals], int]:
    """Annotations of the same build as `genome`, and how many at their end are the states of `reference`."""
    found: list[tuple[str, Intervals]] = []
    if paths:
        try:
            with open_scores(paths, states) as scores:
                common_genome([genome, *(source.genome for source in scores.sources)])
                found += zip(scores.names, functional_regions(scores, threshold), strict=True)
        except DataError as error:
            if str(error).endswith("--states"):
                raise DataError(f"{error}, or give it as --reference") from error
            raise
        if tracks := [each.genome.source for each in scores.sources if not isinstance(each, Regions)]:
            note(f"{listing(tracks, 3)}: took the bases that score above {threshold:g}")
    if variants is not None:
        points = read_variants(variants, chain)
        check_variants(points, genome)
        starts = (points.positions - 1).clip(min=0)
        found.append(
            (file_stem(variants), Intervals(points.chromosomes, points.codes, starts, points.positions))
        )
    others = len(found)
    if reference is not None:
        segmentation = read_states(reference, threshold)
        common_genome([genome, segmentation.genome])
        found += state_intervals(segmentation).items()
    names = unique_names(name for name, _ in found)
    return {name: intervals for name, (_, intervals) in zip(names, found, strict=True)}, len(found) - others
