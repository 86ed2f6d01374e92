"""What a kind of HDF5 file holds, as rules that are applied whenever it is read.

Users edit these files with h5py and R, and the kernels do not check bounds. A value that was only stored in
another type is converted. One that breaks its rule raises `Mismatch`.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from math import inf
from typing import Any, Literal

import numpy as np

from funtools.arrays import Array
from funtools.genome import MAX_POSITION


class Mismatch(Exception):
    """The message goes on from the item's name: `holds text, not numbers`."""


@dataclass(frozen=True)
class Rule:
    """`text` is read as strings and `bytes` at a fixed width; `p` is a number, or the text of one."""

    form: Literal["any", "text", "bytes", "whole", "real", "number", "p"]
    low: float = -inf
    high: float = inf
    missing: bool = False
    """Whether NaN is allowed."""
    order: Literal["", "unique", "sorted", "counting"] = ""
    pattern: str = ""
    total: float | None = None
    storage: str = ".*"
    """For an array that is read in chunks, a pattern of its type and its fill value."""
    most: str = ""
    """A table whose number of rows is `high`."""

    def check_type(self, dtype: np.dtype[Any]) -> None:
        if dtype.kind not in "OSiufb":
            raise Mismatch("holds neither numbers nor text")
        if self.form in ("text", "bytes") and dtype.kind not in "OS":
            raise Mismatch("holds numbers, not text")
        if self.form in ("whole", "real", "number") and dtype.kind in "OS":
            raise Mismatch("holds text, not numbers")

    def stored_as(self, dtype: np.dtype[Any]) -> bool:
        """Whether `apply` would leave the type alone."""
        kinds = {"text": "O", "bytes": "S", "whole": "iu", "real": "f"}.get(self.form, "OSiuf")
        return dtype.kind in kinds and dtype.isnative and (dtype.kind != "f" or dtype.itemsize in (4, 8))

    def apply(self, values: Array) -> Array:
        self.check_type(values.dtype)
        values = self._texts(values) if values.dtype.kind in "OS" else self._numbers(values)
        if self.order == "unique" and len(set(values.tolist())) < len(values):
            raise Mismatch("has a value twice")
        if self.order == "sorted" and (values[1:] < values[:-1]).any():
            raise Mismatch("is out of order")
        if self.order == "counting" and (values != np.arange(1, len(values) + 1)).any():
            raise Mismatch("does not count 1, 2, 3 and so on")
        if self.total is not None and abs(values.sum() - self.total) > 0.01:
            raise Mismatch(f"adds up to {values.sum():g}, not {self.total:g}")
        return values

    def _texts(self, values: Array) -> Array:
        try:
            if self.form == "p":
                self._numbers(np.where(values.astype("S") == b"NA", b"nan", values.astype("S")).astype(float))
            if self.form == "text" and values.dtype.kind == "S":
                values = np.strings.decode(values).astype(object)
        except ValueError as error:
            raise Mismatch("has text that cannot be read") from error
        if self.form == "bytes" and values.dtype.kind == "O":
            values = np.array([text.encode() for text in values.tolist()], bytes)
        for text in values.tolist() if self.pattern else ():
            if not re.fullmatch(self.pattern, text):
                raise Mismatch(f"has the unknown value {text[:40]!r}")
        return values

    def _numbers(self, values: Array) -> Array:
        if values.size and (self.low > -inf or self.high < inf):
            least, most = (np.fmin, np.fmax) if self.missing else (np.minimum, np.maximum)
            for value in (float(least.reduce(values, None)), float(most.reduce(values, None))):
                if not (self.low <= value <= self.high or (self.missing and value != value)):
                    raise Mismatch(f"has the value {value:g}, which is out of range")
        if self.stored_as(values.dtype):
            return values
        whole = self.form == "whole" or (self.form != "real" and values.dtype.kind != "f")
        if whole and (values % 1).any():
            raise Mismatch("has a fraction where a whole number belongs")
        return values.astype(np.int64 if whole else np.float64)


_LARGE = float(np.finfo(np.float32).max)
_ROUNDING = 1e-4
RULES = {
    "any": Rule("any"),
    "text": Rule("text"),
    "name": Rule("text", order="unique"),
    "bytes": Rule("bytes"),
    "number": Rule("number"),
    "p": Rule("p", 0, 1 + _ROUNDING, missing=True),
    "flag": Rule("whole", 0, 1),
    "count": Rule("whole", 0, 2**62),
    "size": Rule("whole", 1, MAX_POSITION),
    "position": Rule("whole", 0, MAX_POSITION),
    "place": Rule("number", 0, MAX_POSITION, missing=True),
    "counting": Rule("whole", 1, MAX_POSITION, order="counting"),
    "finite": Rule("real", -_LARGE, _LARGE),
    "signal": Rule("real", -_LARGE, _LARGE, missing=True),
    "amount": Rule("real", 0, _LARGE),
    "positive": Rule("real", 1e-300, _LARGE),
    "share": Rule("real", 0, 1 + _ROUNDING),
    "score": Rule("real", 0, 1 + _ROUNDING, missing=True),
}
_ANY = RULES["any"]


@dataclass(frozen=True)
class Item:
    """A table's columns, or an array's values under `*`, with the names of its dimensions."""

    rules: Mapping[str, Rule] = field(default_factory=dict)
    required: tuple[str, ...] = ()
    dimensions: tuple[str, ...] = ()
    may_be_empty: bool = False
    sparse: bool = False

    def rule(self, name: str = "*") -> Rule:
        return self.rules.get(name) or self.rules.get("*", _ANY)


@dataclass(frozen=True, eq=False)
class Schema:
    """Attributes and columns are written `NAME:RULE`; `NAME` alone is a number, and `*` stands for the rest.

    Tables and arrays are written `NAME[DIMENSION,...]`, where `@` matches any text. Dimensions of one name
    have one size, which is also the value of an attribute of that name; `-` is any size. A leading `?`
    marks what may be absent. In a `loose` kind, any table or column may be. A leading `~` marks an array
    whose chunks need not all be stored.
    """

    attributes: str = ""
    tables: Mapping[str, str] = field(default_factory=dict)
    arrays: Mapping[str, str] = field(default_factory=dict)
    rules: Mapping[str, Rule] = field(default_factory=dict)
    """Beyond `RULES`."""
    loose: bool = False

    @cached_property
    def root(self) -> Item:
        return self._item(self.attributes)

    def required(self, group: str) -> list[str]:
        names = [key.lstrip("~").partition("[")[0] for key in getattr(self, group)]
        return [name for name in names if not (self.loose or {"?", "@"} & set(name))]

    @cache  # noqa: B019 (schemas last as long as the program)
    def item(self, group: str, name: str) -> Item:
        for key, columns in getattr(self, group).items():
            pattern, _, dimensions = key.strip("?~]").partition("[")
            if found := re.fullmatch(pattern.replace("@", "(.+)"), name):
                named = dimensions.replace("@", "".join(found.groups()))
                sizes = tuple(named.split(",")) if named else ()
                return replace(
                    self._item(columns), dimensions=sizes, may_be_empty="@" in pattern, sparse=key[0] == "~"
                )
        return Item()

    def _item(self, text: str) -> Item:
        known, words = RULES | dict(self.rules), [word.partition(":")[::2] for word in text.split()]
        required = tuple(name for name, _ in words if not (self.loose or name[0] in "?*"))
        return Item({name.lstrip("?"): known[rule or "number"] for name, rule in words}, required)
