"""Files that earlier versions wrote still open, whole.

`digests.tsv` was made with h5py alone. To list a new fixture: `python -m tests.faults.test_fixtures FILE`.
"""

import hashlib
import json
import re
import sys
from pathlib import Path
from urllib.parse import unquote

import h5py
import numpy as np
import pytest

from funtools.io.kinds import SCHEMAS
from funtools.io.store import open_store
from tests.conftest import ROOT
from tests.faults.study import CONSUMERS, RELEASED, succeed

FIXTURES = ROOT / "tests/fixtures"
NAMES = sorted(str(path.relative_to(FIXTURES)) for path in FIXTURES.rglob("*.h5"))


def digest(attributes, tables, arrays):
    def plain(values):
        if values.dtype.kind in "OS":
            return [each.decode() if isinstance(each, bytes) else each for each in values.tolist()]
        return values.shape, hashlib.sha256(values.astype("<f8").tobytes()).hexdigest()

    columns = [
        (name, [(key, plain(values)) for key, values in table.items()]) for name, table in tables.items()
    ]
    parts = sorted(attributes.items()), columns, [(name, plain(values)) for name, values in arrays.items()]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]


def digest_by_h5py(path):
    def members(group):
        return {unquote(name): dataset[()] for name, dataset in group.items()}

    with h5py.File(path) as file:
        attributes = {
            name: np.asarray(value).tolist() for name, value in file.attrs.items() if name != "format"
        }
        attributes["provenance"] = json.loads(attributes["provenance"])
        tables = {unquote(name): members(group) for name, group in file["tables"].items()}
        return digest(attributes, tables, members(file["arrays"]))


def test_every_kind_is_documented_and_has_a_fixture():
    pages = "".join(page.read_text() for page in (ROOT / "docs/formats").iterdir())
    assert set(re.findall(r"^## Kind `(.+)`", pages, re.MULTILINE)) | {"hmm-checkpoint"} == set(SCHEMAS)
    assert {path.stem for path in [*RELEASED.iterdir(), *FIXTURES.glob("*.h5")]} == set(SCHEMAS)


@pytest.mark.parametrize("name", NAMES)
def test_a_fixture_opens_whole(name):
    digests = dict(line.split() for line in (FIXTURES / "digests.tsv").read_text().splitlines())
    with open_store(FIXTURES / name, Path(name).stem) as store:
        envelope = {key: getattr(store, key) for key in ("format_version", "kind", "provenance")}
        tables = {table: store.table(table) for table in store.tables}
        arrays = {array: store.array(array) for array in store.arrays}
        assert digest(store.attributes | envelope, tables, arrays) == digests[name]
    facts = json.loads(succeed(f"info --json '{FIXTURES / name}'").out)
    for table, (rows, _) in facts["tables"].items():
        assert len(succeed(f"export '{FIXTURES / name}' --table {table}").rows) == 1 + rows


@pytest.mark.parametrize("kind", sorted(path.stem for path in RELEASED.iterdir()))
def test_the_commands_take_a_released_file(study, kind):
    for line in CONSUMERS.get(kind, ()):
        assert succeed(line).out or list(Path().glob("out*"))
    if kind == "hmm-checkpoint":
        Path("hmm-checkpoint.h5").rename("x.checkpoint.h5")
        assert "starting afresh" in succeed("stack-hmm train calls.h5 --states 2 -o x.h5").err
    else:
        succeed(f"report {kind}.h5 -o out.html")
        assert f"{kind}.h5" in Path("out.html").read_text()


if __name__ == "__main__":
    with open(FIXTURES / "digests.tsv", "a") as listing:
        for path in map(Path, sys.argv[1:]):
            print(path.resolve().relative_to(FIXTURES), digest_by_h5py(path), sep="\t", file=listing)
