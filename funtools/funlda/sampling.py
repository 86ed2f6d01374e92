"""Drawing training rows from tissues' features."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from funtools.arrays import Floats32
from funtools.errors import DataError
from funtools.feedback import listing, note, progress
from funtools.funlda.features import Features
from funtools.funlda.inputs import Inputs
from funtools.funlda.rows import Rows
from funtools.io.variants import Variants
from funtools.marks import standard_marks

POSITIONS = 4000


def training_rows(
    inputs: Inputs,
    marks: Sequence[str] | None = None,
    positions: int = POSITIONS,
    variants: Variants | None = None,
    seed: int = 0,
) -> Rows:
    """A feature table's rows or a sample of each tissue, with all annotations or only `marks`."""
    if variants is not None:
        variants.check_against(inputs.genome)
    rows = inputs.table.rows if inputs.table else sample_rows(inputs.tissues, positions, variants, seed)
    if marks is None:
        return rows
    known = {name.casefold(): index for index, name in enumerate(rows.annotations)}
    for mark in standard_marks(marks):
        if mark.casefold() not in known:
            raise DataError(f"{rows.source} has no annotation {mark}; check --marks")
    kept = sorted({known[mark.casefold()] for mark in standard_marks(marks)})
    return replace(rows, values=rows.values[:, kept], annotations=[rows.annotations[index] for index in kept])


def sample_rows(
    tissues: Sequence[Features], positions: int = POSITIONS, variants: Variants | None = None, seed: int = 0
) -> Rows:
    """Random covered positions of each tissue: from `variants` if given, else from the tissue's survey."""
    valley = {mark.name: mark.valley for features in tissues for mark in features.marks}
    names = sorted(valley)
    tissues = sorted(tissues, key=lambda features: features.tissue)
    blocks, fingerprints, short = [], {}, []
    for number, features in enumerate(progress(tissues, "sampling", len(tissues))):
        if any(mark.valley != valley[mark.name] for mark in features.marks):
            raise DataError("only some inputs were made with --no-valley; make them all the same way")
        rng = np.random.default_rng([seed, number])
        values = (
            _from_survey(features, positions, rng)
            if variants is None
            else _at_variants(features, variants, positions, rng)
        )
        if values.shape[1] < positions:
            short.append(f"{features.tissue} ({values.shape[1]:,})")
        block = np.full((values.shape[1], len(names)), np.nan)
        block[:, [names.index(mark.name) for mark in features.marks]] = values.T
        blocks.append(block)
        for mark, fingerprint in zip(features.marks, features.fingerprints(), strict=True):
            fingerprints[features.tissue, mark.name] = fingerprint
        features.release()
    if short:
        note(f"fewer than {positions:,} positions were available for {listing(short)}")
    codes = np.arange(len(blocks)).repeat([len(block) for block in blocks])
    return Rows(
        np.concatenate(blocks),
        names,
        codes,
        [each.tissue for each in tissues],
        "the input",
        valley,
        fingerprints,
    )


def _from_survey(features: Features, positions: int, rng: np.random.Generator) -> Floats32:
    survey = features.survey()
    return np.nan_to_num(survey.values[:, rng.permutation(np.flatnonzero(survey.covered))[:positions]])


def _at_variants(
    features: Features, variants: Variants, positions: int, rng: np.random.Generator
) -> Floats32:
    """Read ever larger random batches, since any number of the variants may lie where there is no data."""
    order = np.concatenate(
        [np.empty(0, int), *(rows for _, rows in variants.by_chromosome(features.grid.genome))]
    )
    order, taken, found = rng.permutation(order), 0, np.empty((len(features.marks), 0), np.float32)
    while found.shape[1] < positions and taken < len(order):
        batch = order[taken : 4 * taken + positions + positions // 8]
        values = np.empty((len(features.marks), len(batch)), np.float32)
        for rows, part in features.at(
            replace(variants, codes=variants.codes[batch], positions=variants.positions[batch])
        ):
            values[:, rows] = part
        found, taken = np.hstack([found, values[:, ~np.isnan(values[0])]]), taken + len(batch)
    if not found.shape[1]:
        raise DataError(
            f"no variant of {variants.source} lies where {features.tissue} has data; check the build"
        )
    return found[:, :positions]
