"""Keeping the fits of a long run on disk, so that the same run can go on after it was stopped."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields
from pathlib import Path

import numpy as np

from funtools.errors import FuntoolsError
from funtools.feedback import note
from funtools.hmm.em import Climb
from funtools.io.files import StrPath
from funtools.io.store import create_store, open_store

SECONDS_BETWEEN_SAVES = 30.0
_KIND = "hmm-checkpoint"
_FIELDS = [field.name for field in fields(Climb)]


def checkpoint_beside(output: StrPath) -> Path:
    return Path(output).with_suffix(".checkpoint.h5")


class Checkpoint:
    """Fits by name. `signature` stands for the data and the settings; a file with another is not used."""

    def __init__(self, path: StrPath | None, signature: str) -> None:
        self._path, self._signature = path, signature
        self._saved_at = time.monotonic()
        self.climbs: dict[str, Climb] = {}
        if path is not None and os.path.exists(path):
            self._load(path)

    def update(self, name: str, climb: Climb) -> None:
        self.climbs[name] = climb
        if time.monotonic() - self._saved_at >= SECONDS_BETWEEN_SAVES:
            self._save()

    @contextmanager
    def saved_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            with suppress(OSError, FuntoolsError):
                self._save()
            raise

    def _save(self) -> None:
        if self._path is not None and self.climbs:
            with create_store(self._path, _KIND) as store:
                store.set_attributes(signature=self._signature)
                for name, climb in self.climbs.items():
                    for field in _FIELDS:
                        store.write_array(f"{name}:{field}", np.atleast_1d(getattr(climb, field)))
        self._saved_at = time.monotonic()

    def _load(self, path: StrPath) -> None:
        with open_store(path, _KIND) as store:
            if store.attribute("signature") != self._signature:
                note(f"{path} is from other data or settings; starting afresh")
                return
            for name in {key.partition(":")[0] for key in store.arrays}:
                arrays = {field: store.array(f"{name}:{field}") for field in _FIELDS}
                streak = int(arrays.pop("streak")[0])
                self.climbs[name] = Climb(**arrays, streak=streak)
        note(f"resuming from {path}, after {sum(len(c.history) for c in self.climbs.values()):,} rounds")
