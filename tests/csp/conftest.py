from types import SimpleNamespace

import numpy as np
import pytest

from funtools.csp.model import load_model
from funtools.io.tsv import write_tsv
from tests.reference.csp import simulate_rows, write_table
from tests.reference.genotypes import write_panel

BINS, BLOCK = 15_000, 10


@pytest.fixture(scope="session")
def world(tmp_path_factory, funtools):
    """Simulated: 36 epigenomes on two chromosomes, and a panel with 1 to 5 identical markers a block.

    A block of ten bins has one pattern. Pattern k sets the k-th dozen apart, and there they are in state 8.
    """
    folder, rng = tmp_path_factory.mktemp("world"), np.random.default_rng(1)
    patterns = (np.arange(36) // 12 == np.arange(-1, 3)[:, None]).astype(np.uint8)
    block_patterns = rng.choice(4, 2 * BINS // BLOCK, p=[0.7, 0.1, 0.1, 0.1])
    chosen = np.repeat(block_patterns, BLOCK)
    rows = simulate_rows(rng, patterns, chosen, 7)
    rows[(patterns[chosen] == 1) & (rng.random(rows.shape) < 0.8)] = 7
    names = [f"cell{number}" for number in range(36)]
    chroms, starts = np.repeat(["chr1", "chr2"], BINS), np.tile(200 * np.arange(BINS), 2)
    states = write_table(folder / "states.tsv", names, rows, chroms, starts)
    funtools("csp", "fit", states, "--patterns", 12, "-o", folder / "csp.h5")

    blocks = np.repeat(np.arange(len(block_patterns)), rng.integers(1, 6, len(block_patterns)))
    bins = blocks * BLOCK + 2 + np.arange(len(blocks)) - np.searchsorted(blocks, blocks)
    dosages = rng.binomial(2, rng.uniform(0.1, 0.5, (len(block_patterns), 1)), (len(block_patterns), 80))
    markers = {"chrom": chroms[bins], "pos": starts[bins] + 50}
    write_panel(folder / "panel", dosages[blocks].astype(float), markers["pos"], chromosome=markers["chrom"])

    def variants(path, picked, **columns):
        write_tsv(path, {name: column[picked] for name, column in markers.items()} | columns)
        return path

    # Three in four risk variants have the first dozen's pattern.
    odds = np.where(block_patterns[blocks] == 1, 27, 1)
    risk = rng.choice(len(blocks), 80, replace=False, p=odds / odds.sum())
    model = load_model(folder / "csp.h5")
    return SimpleNamespace(
        folder=folder,
        states=states,
        rows=rows,
        patterns=patterns,
        chosen=chosen,
        model=model,
        planted=1 + [groups.tolist() for groups in model.groups].index(patterns[1].tolist()),
        panel=folder / "panel",
        blocks=blocks,
        marker_patterns=block_patterns[blocks],
        variants=variants,
        risk=variants(folder / "risk.tsv", risk),
        on=[states, "--model", folder / "csp.h5"],
    )


@pytest.fixture(scope="session")
def trained(world, funtools):
    """The arguments that name the states and a predictor of the planted trait."""
    path = world.folder / "predictor.h5"
    funtools("csp", "predict", *world.on, "--variants", world.risk, "--bfile", world.panel, "-o", path)
    return [world.states, "--model", path]


@pytest.fixture(scope="session")
def random_traits(world):
    rng = np.random.default_rng(2)
    picked = np.concatenate([rng.choice(len(world.blocks), 60, replace=False) for _ in range(200)])
    names = np.repeat([f"t{number}" for number in range(200)], 60)
    return world.variants(world.folder / "random.tsv", picked, trait=names)
