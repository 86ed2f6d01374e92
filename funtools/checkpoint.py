"""Keeping the progress of a long fit on disk, so that the same run can go on after it was stopped."""

import hashlib
import os
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from funtools import __version__
from funtools.arrays import Array
from funtools.errors import DataError, FuntoolsError
from funtools.feedback import note
from funtools.io.files import StrPath
from funtools.io.store import create_store, open_store

SECONDS_BETWEEN_SAVES = 30.0
_KINDS = ("checkpoint", "hmm-checkpoint")


@contextmanager
def checkpoint_beside(output: StrPath) -> Iterator[Path]:
    """Where a fit of `output` keeps its progress. The file is removed once the block has succeeded."""
    path = Path(output).with_suffix(".checkpoint.h5")
    yield path
    path.unlink(missing_ok=True)


class Checkpoint:
    """The state of each stage of a fit, as named arrays. Leaving its `with` block by an error saves it.

    `inputs` are the arrays and settings that decide the result; a file made from others is not used.
    """

    def __init__(self, path: StrPath | None = None, inputs: Sequence[object] = ()) -> None:
        self._path, self._inputs = path, inputs
        self._saved_at = time.monotonic()
        self._stages: dict[str, dict[str, Array]] = {}
        if path is not None and os.path.exists(path):
            try:
                self._load(path)
            except DataError as error:
                raise DataError(f"cannot resume from {path}; remove it to start afresh ({error})") from error

    def __enter__(self) -> "Checkpoint":
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure:
            with suppress(OSError, FuntoolsError):
                self._save()

    def get(self, stage: str) -> dict[str, Array]:
        """Copies of the stage's arrays; empty if it has not begun."""
        return {name: values.copy() for name, values in self._stages.get(stage, {}).items()}

    def update(self, stage: str, state: Mapping[str, ArrayLike]) -> None:
        """Keep copies of these, with a lone value as an array of one."""
        self._stages[stage] = {name: np.array(values, ndmin=1) for name, values in state.items()}
        if time.monotonic() - self._saved_at >= SECONDS_BETWEEN_SAVES:
            self._save()

    def _signature(self, arrays: Mapping[str, Array]) -> str:
        """It covers the saved arrays too, so that an edited file is not resumed from."""
        parts = [__version__, *self._inputs, *(part for item in sorted(arrays.items()) for part in item)]
        return digest_of(parts)

    def _save(self) -> None:
        if self._path is not None and self._stages:
            arrays = {
                f"{stage}:{name}": values
                for stage, state in self._stages.items()
                for name, values in state.items()
            }
            with create_store(self._path, _KINDS[0]) as store:
                store.set_attributes(signature=self._signature(arrays))
                for name, values in arrays.items():
                    store.write_array(name, values)
        self._saved_at = time.monotonic()

    def _load(self, path: StrPath) -> None:
        with open_store(path, *_KINDS) as store:
            arrays = {name: store.array(name) for name in store.arrays}
            if store.attribute("signature") != self._signature(arrays):
                note(f"{path} is from other data or settings; starting afresh")
                return
        for key, values in arrays.items():
            stage, _, name = key.rpartition(":")
            self._stages.setdefault(stage, {})[name] = values
        note(f"resuming from {path}")


def digest_of(parts: Sequence[object]) -> str:
    """Of arrays and plain values."""
    return hashlib.sha256(repr(list(_summaries(parts))).encode()).hexdigest()


def _summaries(parts: Iterable[object]) -> Iterator[object]:
    for part in parts:
        if not isinstance(part, np.ndarray):
            yield part
        elif part.dtype.kind in "OU":
            yield part.tolist()
        else:
            yield part.shape, zlib.crc32(np.ascontiguousarray(part).data)
