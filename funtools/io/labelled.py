"""A table of positives and negatives, with columns of scores or with places to look scores up at."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from funtools.arrays import Array, Bools, Floats, select_rows
from funtools.errors import DataError
from funtools.feedback import listing, note
from funtools.io.dialect import MISSING, header_key, is_number
from funtools.io.files import StrPath
from funtools.io.rows import Rows
from funtools.io.table import TextTable
from funtools.io.tsv import text_column, unique_names
from funtools.io.variants import CHROM_NAMES, ID_NAMES, POS_NAMES, Variants, lift_intervals, parse_variants

_POSITIVE = ("1", "true", "t", "yes", "y", "positive", "pos", "case", "+")
_NEGATIVE = ("0", "-1", "false", "f", "no", "n", "negative", "neg", "control", "-")
_NOT_SCORES = {"", *CHROM_NAMES, *POS_NAMES, *ID_NAMES, "start", "end", "stop", "chromstart", "chromend"}


@dataclass(frozen=True)
class Labelled:
    labels: Bools
    scores: dict[str, Floats]
    variants: Variants | None = None


def read_labelled(
    path: StrPath,
    label: str,
    scores: Sequence[str] = (),
    positive: str | None = None,
    places: bool = False,
    chain: StrPath | None = None,
) -> Labelled:
    """The rows that have a label. Columns go by name or number.

    With `places`, the rows are also read as variants or intervals. Without, `scores` defaults to every
    numeric column that is no position or ID.
    """
    variants = None
    with TextTable(path) as table:
        if places:
            variants = parse_variants(table, [label, *scores], numeric=set(scores) - {label})
            texts, columns = variants.extra[label], {name: variants.extra[name] for name in scores}
        else:
            texts, columns = _read_columns(table, label, scores)
    labels, known = _parse_labels(texts, positive, f"{table.name}, column {label}")
    if variants is not None:
        variants = variants.select(known) if chain is None else lift_intervals(variants.select(known), chain)
    return Labelled(labels[known], select_rows(columns, known), variants)


def _read_columns(table: TextTable, label: str, scores: Sequence[str]) -> tuple[Array, dict[str, Floats]]:
    if not label.isdecimal() or table.commented_header() or not any(map(is_number, table.first_row)):
        table.read_header()
    labelled, rows = table.column(label), table.read()
    if scores:
        found = {name: rows.numbers(table.column(name), missing=True, infinite=True) for name in scores}
    elif not table.header:
        raise DataError(f"{table.name} has no header; give the numbers of its score columns with --score")
    else:
        found = {
            name: rows.numbers(column, missing=True, infinite=True)
            for column, name in enumerate(unique_names(table.header))
            if column != labelled and header_key(name) not in _NOT_SCORES and _holds_numbers(rows, column)
        }
        if not found:
            raise DataError(f"{table.name} has no numeric column beside {label}; give tracks with --scores")
    return text_column(rows.strings(labelled)), found


def _holds_numbers(rows: Rows, column: int) -> bool:
    """By a majority of a sample, so that a stray word among numbers is an error and not a skipped column."""
    sample = rows[:: 1 + len(rows) // 1000].strings(column)
    kinds = [is_number(value) for value in sample if value.lower() not in MISSING]
    return 2 * sum(kinds) > len(kinds)


def _spelling(value: str) -> str:
    return f"{float(value.replace(',', '.')):.15g}" if is_number(value) else value.strip().lower()


def _parse_labels(texts: Array, positive: str | None, source: str) -> tuple[Bools, Bools]:
    """Which rows are positive, and which have a label."""
    seen: dict[str, int] = {}
    codes = np.array([seen.setdefault(text, len(seen)) for text in texts.tolist()])
    spellings = list(map(_spelling, seen))
    classes = sorted(set(spellings) - MISSING)
    positives = _POSITIVE if positive is None else (_spelling(positive),)
    if positive is None and (set(classes) - {*_POSITIVE, *_NEGATIVE} or {"0", "-1"} <= set(classes)):
        raise DataError(f"{source} holds {listing(classes, 5)}; use 1 and 0, or name one with --positive")
    if len({value in positives for value in classes}) < 2:
        raise DataError(
            f"{source} holds {listing(classes, 5) or 'no label'}; it needs positives and negatives"
        )
    known = np.array([value not in MISSING for value in spellings])[codes]
    if not known.all():
        note(f"left out {np.count_nonzero(~known):,} rows without a label")
    return np.array([value in positives for value in spellings])[codes], known
