import shutil
from contextlib import chdir

import pytest

from tests.faults.study import write_study


@pytest.fixture(scope="session")
def pristine_study(example, tmp_path_factory):
    directory = tmp_path_factory.mktemp("study")
    with chdir(directory):
        write_study(example)
    return directory


@pytest.fixture
def study(pristine_study, tmp_path, monkeypatch):
    """A copy of the study as the working directory."""
    monkeypatch.chdir(shutil.copytree(pristine_study, tmp_path / "study", symlinks=True))
    return tmp_path / "study"
