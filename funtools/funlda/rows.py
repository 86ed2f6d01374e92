"""Rows of annotation values, each from a tissue: what training takes, and what a feature table holds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from funtools.arrays import Array, Floats, Ints
from funtools.marks import standard_marks


@dataclass(frozen=True)
class Rows:
    values: Floats
    """Rows x annotations, with NaN where one is missing."""
    annotations: Sequence[str]
    codes: Ints
    """Row i is from `tissues[codes[i]]`."""
    tissues: Sequence[str]
    source: str = "the input"
    valley: Mapping[str, bool] = field(default_factory=dict)
    """Which annotations are valley scores. Where unstated, the histone marks are."""
    fingerprints: Mapping[tuple[str, str], str] = field(default_factory=dict)

    @classmethod
    def from_arrays(
        cls, values: ArrayLike, annotations: Sequence[str], tissues: ArrayLike = "sample"
    ) -> "Rows":
        """`values` is rows x annotations; `tissues` names each row's, or all at once."""
        matrix = np.asarray(values, np.float64)
        if matrix.ndim != 2 or matrix.shape[1] != len(annotations) or np.isinf(matrix).any():
            raise ValueError("values must be finite or NaN, with a column per annotation")
        names, codes = np.unique(np.broadcast_to(np.asarray(tissues, str), len(matrix)), return_inverse=True)
        return cls(matrix, standard_marks(annotations), codes, names.tolist())

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Array) -> "Rows":
        return replace(self, values=self.values[rows], codes=self.codes[rows])

    def by_tissue(self) -> Iterator[tuple[str, Ints]]:
        """Each tissue that has rows, and their numbers."""
        parts = np.split(np.argsort(self.codes, kind="stable"), np.cumsum(np.bincount(self.codes))[:-1])
        return ((tissue, rows) for tissue, rows in zip(self.tissues, parts, strict=False) if len(rows))
