"""Imports run one way, and each library stays behind the package that owns it."""

import ast
from graphlib import TopologicalSorter

import pytest

from tests.conftest import ROOT

METHODS = {"funlda", "hmm", "association", "ldsc", "csp", "enrich"}
GROUND = {"_native", "arrays", "bins", "errors", "feedback", "genome", "parallel", "stopping", "__version__"}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.fixture(scope="module")
def modules():
    """What each module imports; all as lists of names."""
    paths = (ROOT / "funtools").rglob("*.py")
    return {path.relative_to(ROOT).with_suffix("").parts: list(imports(path)) for path in paths}


def test_packages_form_no_cycle(modules):
    uses = {}
    for (_, package, *_), imported in modules.items():
        uses.setdefault(package, set()).update({name[1] for name in imported if name[0] == "funtools"})
        uses[package].discard(package)
    assert len([*TopologicalSorter(uses).static_order()]) >= len(uses)
    assert uses["io"] <= GROUND
    assert {package for package, used in uses.items() if "cli" in used} == {"__main__"}
    assert [package for package in METHODS if uses[package] & {"report", "export", "example"}] == []


def test_modules_form_no_cycle(modules):
    uses = {
        module: {tuple(name[:end]) for name in imported for end in (-1, None)} & modules.keys()
        for module, imported in modules.items()
    }
    assert len([*TopologicalSorter(uses).static_order()]) == len(modules)


@pytest.mark.parametrize(
    ("libraries", "owner"), [({"h5py", "pyBigWig", "pybigtools", "pysam", "xopen"}, "io"), ({"typer"}, "cli")]
)
def test_libraries_stay_in_their_package(modules, libraries, owner):
    users = {module[1] for module, imported in modules.items() if libraries & {name[0] for name in imported}}
    assert users == {owner}
