"""LD scores of different chromosomes."""

from collections.abc import Sequence

from funtools.genome import ALL_CHROMOSOMES, chromosome_key, chromosome_order
from funtools.io.files import StrPath
from funtools.io.ldstore import SETTINGS, StoredLd, create_ld_store
from funtools.io.prefixes import AUTOSOMES
from funtools.io.store import Store
from funtools.merge.checks import owners
from funtools.parallel import thread_map


def merge_ld_scores(stores: Sequence[Store], output: StrPath, chromosomes: Sequence[str] | None) -> None:
    held = [(chrom, store) for store in stores for chrom in store.table("parts")["chrom"]]
    named = [chrom for chrom, _ in held] if chromosomes == ALL_CHROMOSOMES else chromosomes or AUTOSOMES
    expected = sorted(map(chromosome_key, named), key=chromosome_order)
    shards = owners(held, expected, "chromosome", "--chromosomes")
    joined = StoredLd(stores[0].name, stores)  # refuses different annotations, inputs and settings
    with create_ld_store(output, joined.names, joined.roles, [store.name for store in stores]) as writer:
        writer.store.set_attributes(**{name: stores[0].attribute(name) for name in SETTINGS})
        writer.origins = joined.origins
        for chrom, shard in shards.items():
            for name in ("values", "ld"):
                _copy_array(shard, writer.store, f"{name}_{chrom}")
            for name in ("snps", "reference"):
                writer.store.write_table(f"{name}_{chrom}", shard.table(f"{name}_{chrom}"))
            writer.chromosomes.append(chrom)
            writer.counts.append(shard.array("counts")[shard.table("parts")["chrom"].tolist().index(chrom)])


def _copy_array(shard: Store, target: Store, name: str) -> None:
    old = shard.chunked(name)
    new = target.create_chunked(name, old.shape, old.chunks, old.dtype, old.fill)
    corners = sorted(old.stored)
    for corner, (_, packed) in zip(corners, thread_map(old.read_stored, corners), strict=True):
        new.write(corner, packed)
