from collections.abc import Iterable
from typing import Any

from funtools.arrays import Array, Ints

class Counter:
    counts: Array
    tally: Ints
    def __init__(self, bins: int, bin_size: int, rules: Any) -> None: ...
    def add_reads(self, spans: Ints, codes: Ints, starts: Ints, ends: Ints, minus: Array) -> None: ...
    def add_records(self, spans: Ints, blocks: Iterable[bytes]) -> None: ...
