import os
import subprocess
import sys

import pytest

from tests.conftest import ROOT

pytest.importorskip("snakemake")


@pytest.fixture(scope="session")
def snakemake():
    """Starts the workflow in a directory that has study.yaml, as the leader of a process group."""

    def start(folder, *arguments):
        command = [sys.executable, "-m", "snakemake", "-s", ROOT / "workflow/Snakefile", *arguments]
        return subprocess.Popen(
            [*command, "--cores", "2", "--configfile", "study.yaml"],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": str(ROOT), "XDG_CACHE_HOME": str(folder / "cache")},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            process_group=0,
        )

    return start
