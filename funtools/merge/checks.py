"""Refusing shards that overlap, leave a gap, or come from different runs."""

from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

from funtools.errors import DataError
from funtools.feedback import listing, note
from funtools.io.store import Store

Key = TypeVar("Key", bound=Hashable)


def owners(
    held: Iterable[tuple[Key, Store]], expected: Sequence[Key] | None, noun: str, option: str
) -> dict[Key, Store]:
    """The one shard that has each tissue, chromosome or state count, in the order of `expected`."""
    found: dict[Key, Store] = {}
    for key, store in held:
        if key in found:
            raise DataError(f"{found[key].name} and {store.name} both have {noun} {key}; give it once")
        if expected is not None and key not in expected:
            raise DataError(f"{store.name} has {noun} {key}; leave the shard out, or add it to {option}")
        found[key] = store
    if missing := [key for key in expected or () if key not in found]:
        raise DataError(f"no shard has {noun} {listing(missing)}; supply it, or name fewer with {option}")
    return {key: found[key] for key in expected or found}


def require_alike(stores: Sequence[Store], values: Sequence[object], what: str) -> None:
    for store, value in zip(stores, values, strict=True):
        if value != values[0]:
            raise DataError(
                f"{stores[0].name} and {store.name} have different {what}; compute every shard alike"
            )


def shared_digest(stores: Sequence[Store], what: str) -> str:
    """The digest of how the shards were made; empty if any is from a release that recorded none."""
    recorded = [store for store in stores if "digest" in store.attributes]
    require_alike(recorded, [store.attribute("digest") for store in recorded], what)
    if unknown := [store.name for store in stores if store not in recorded]:
        note(f"cannot compare the {what} of {listing(unknown, 3)}, which an older funtools wrote")
        return ""
    return stores[0].attribute("digest")
