from pathlib import Path

import pytest

from funtools.io.tsv import write_tsv
from tests.report.drawn import columns


@pytest.fixture
def tsv(tmp_path):
    """Writes columns as a command would print them."""

    def write(table, name="result.tsv") -> Path:
        write_tsv(tmp_path / name, columns(table))
        return tmp_path / name

    return write
