import re
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from funtools.example.study import REGULATOR, VARIANT, simulate
from funtools.io.segments import read_segmentation
from funtools.io.store import open_store
from tests.conftest import ROOT, Run

GUIDE = (ROOT / "docs/association.md").read_text()


def follow_recipe(funtools):
    for line in re.search(r"```sh\n(.*?)```", GUIDE, re.DOTALL)[1].splitlines()[1:]:
        funtools(*line.split()[1:])
    return (Run(0, Path(f"{name}.tsv").read_text(), "").table for name in ("gqtls", "regulators", "cases"))


def state_of(kind):
    segments = read_segmentation("states.bed")
    starts = [int(line.split()[1]) for line in Path("regions.bed").read_text().splitlines() if kind in line]
    state, count = Counter(segments.states_at("chr1", np.array(starts) + 500)).most_common(1)[0]
    assert count > 0.9 * len(starts)  # each region is a random draw, and one may look like the other kind
    return segments.labels[state][1:]


def test_the_guide_finds_what_was_planted(funtools, example, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(example / "study", tmp_path / "study"))
    gqtls, regulators, cases = follow_recipe(funtools)
    assert set(zip(gqtls["id"], gqtls["state"], strict=True)) == {(VARIANT, state_of("regulator"))}
    found = [regulators[name] for name in ("feature", "state", "same_state")]
    assert found == [[REGULATOR], [state_of("regulator")], ["1"]]
    assert cases["state"][:2] == [state_of("case")] * 2 and float(cases["p_adjusted"][0]) < 0.001
    api = {}
    exec(re.search(r"```python\n(.*?)```", GUIDE, re.DOTALL)[1], api)
    assert api["hits"]["id"][0].decode() == VARIANT and api["genes"]["feature"][0].decode() == REGULATOR


def test_nothing_planted_nothing_found(funtools, tmp_path, monkeypatch):
    simulate(tmp_path, np.random.default_rng(0), planted=False)
    monkeypatch.chdir(tmp_path)
    gqtls, regulators, cases = follow_recipe(funtools)
    assert gqtls["id"] == regulators["feature"] == []
    assert float(cases["p_adjusted"][0]) > 0.05


@pytest.mark.parametrize(
    ("kind", "table", "column", "value"),
    [
        ("gqtl", "hits", "id", b"rs1000"),
        ("gqtl-replication", "summary", "tests", 6),
        ("association", "associations", "feature", b"blue"),
        ("status-association", "associations", "cases", 36),
        ("hmm-selection", "models", "gqtls", 1),
        ("hmm-comparison", "matches", "spearman", 1),
        ("hmm-subset", "states", "state", 1),
    ],
)
def test_files_of_the_first_release_open(kind, table, column, value):
    with open_store(ROOT / f"tests/fixtures/association/{kind}.h5", kind) as store:
        assert store.table(table)[column][0] == value
