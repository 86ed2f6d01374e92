"""Features and scores of different tissues."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from funtools.bins import Grid, Window
from funtools.checkpoint import digest_of
from funtools.errors import DataError
from funtools.feedback import progress
from funtools.funlda.feature_file import stored_tissues
from funtools.funlda.output import score_tracks
from funtools.genome import merge_genomes
from funtools.io.binned import BinnedTracks
from funtools.io.files import StrPath
from funtools.io.store import Store, create_store
from funtools.io.tsv import unique_names
from funtools.merge.checks import owners, require_alike, shared_digest
from funtools.parallel import thread_map
from funtools.roadmap import find_tissue


class _Tissue(NamedTuple):
    name: str
    shard: Store
    rows: list[int]
    """Of the shard's table `tracks`."""

    def column(self, name: str) -> list[str]:
        return self.shard.table("tracks", [name])[name][self.rows].tolist()


def merge_features(stores: Sequence[Store], output: StrPath, expected: Sequence[str] | None) -> None:
    for shard in stores:
        stored_tissues(shard)  # checks that its tables agree
    tissues = _tissues(stores, expected)
    table = {
        name: [value for tissue in tissues for value in tissue.column(name)]
        for name in ("tissue", "mark", "valley", "fingerprint")
    }
    if len(set(zip(table["mark"], table["valley"], strict=True))) > len(set(table["mark"])):
        raise DataError("only some shards were made with --no-valley; compute every shard alike")
    with create_store(output, "features", [store.name for store in stores]) as store:
        _copy_tracks(stores, tissues, store, with_maximum=False)
        strides = []
        for number, tissue in enumerate(tissues):
            own = tissue.shard.table("tissues")
            row = own["tissue"].tolist().index(tissue.name)
            strides.append(own["survey_stride"][row])
            for suffix in ("", "_covered"):
                store.write_array(f"survey{number}{suffix}", tissue.shard.array(f"survey{row}{suffix}"))
        store.write_table(
            "tissues", {"tissue": [each.name for each in tissues], "survey_stride": np.array(strides)}
        )
        names = unique_names(map("{}:{}".format, table["tissue"], table["mark"]))
        store.write_table("tracks", {"name": names, **table, "valley": np.array(table["valley"], np.uint8)})


def merge_scores(stores: Sequence[Store], output: StrPath, expected: Sequence[str] | None) -> None:
    tissues = _tissues(stores, expected)
    with _score_store(stores, tissues, output) as store:
        _copy_tracks(stores, tissues, store, with_maximum=len(tissues) > 1)


def merge_variant_scores(stores: Sequence[Store], output: StrPath, expected: Sequence[str] | None) -> None:
    """The variants must have the same places in the same order. The first shard's IDs are kept."""
    tissues = _tissues(stores, expected)
    places = [digest_of([*store.table("scores", ["chrom", "pos"]).values()]) for store in stores]
    require_alike(stores, places, "variants")
    with _score_store(stores, tissues, output) as store:
        store.write_genome(merge_genomes([shard.genome for shard in stores]))
        store.write_table("scores", stores[0].table("scores", ["chrom", "pos", "id"]))
        names = iter(store.table("tracks")["name"])
        highest = np.full(stores[0].tables["scores"][0], np.nan, np.float32)
        for tissue in progress(tissues, "tissues", len(tissues)):
            columns = list(tissue.shard.table("scores", tissue.column("name")).values())
            np.fmax(highest, columns[0], out=highest)
            for column in columns:
                store.add_column("scores", next(names), column)
        if len(tissues) > 1:
            store.add_column("scores", next(names), highest)


def _tissues(stores: Sequence[Store], expected: Sequence[str] | None) -> list[_Tissue]:
    """As in one run, `E116`, `e116` and `GM12878` are one tissue. A shard's own maximum is dropped."""
    found: dict[str, _Tissue] = {}
    held = []
    for store in stores:
        names = store.table("tracks", ["tissue"])["tissue"]
        for name in filter(None, dict.fromkeys(names)):
            key = find_tissue(name, expected or found) or name
            found[key] = _Tissue(name, store, np.flatnonzero(names == name).tolist())
            held.append((key, store))
    return [found[key] for key in owners(held, expected, "the tissue", "--samples")]


@contextmanager
def _score_store(stores: Sequence[Store], tissues: Sequence[_Tissue], output: StrPath) -> Iterator[Store]:
    parts = [tissue.column("part") for tissue in tissues]
    require_alike([tissue.shard for tissue in tissues], parts, "parts")
    digest = shared_digest(stores, "models, calibration or regions")
    with create_store(output, stores[0].kind, [store.name for store in stores]) as store:
        if digest:
            store.set_attributes(digest=digest)
        store.write_table("tracks", score_tracks([tissue.name for tissue in tissues], parts[0]))
        yield store


def _copy_tracks(
    stores: Sequence[Store], tissues: Sequence[_Tissue], store: Store, with_maximum: bool
) -> None:
    """Windows are copied as they were compressed, and unpacked once: to check them, and for the maximum."""
    opened = {shard: BinnedTracks.open(shard) for shard in stores}
    grid = Grid(merge_genomes([shard.genome for shard in stores]), opened[stores[0]].grid.bin_size)
    sources = [(opened[each.shard], row, row == each.rows[0]) for each in tissues for row in each.rows]
    merged = BinnedTracks.create(store, grid, len(sources) + with_maximum)

    def gather(window: Window) -> dict[int, bytes]:
        chunks, highest = {}, None
        for number, (tracks, row, is_first_part) in enumerate(sources):
            if stored := tracks.read_stored(row, window):
                values, chunks[number] = stored
                if with_maximum and is_first_part:
                    highest = values if highest is None else np.fmax(highest, values)
        return chunks if highest is None else chunks | {len(sources): merged.pack(highest)}

    windows = grid.windows()
    for window, chunks in zip(
        windows, progress(thread_map(gather, windows), "merging", len(windows)), strict=True
    ):
        for number, packed in chunks.items():
            merged.write(number, window, packed)
