"""A fit that is stopped at any point, and run again, gives the result of an unbroken run."""

from pathlib import Path

import h5py
import pytest

from funtools import checkpoint
from funtools.checkpoint import Checkpoint
from tests.faults.fuzz import contents
from tests.faults.study import run, succeed

FITS = {
    "train": "train features.h5 --classes 2-5 --positions 300",
    "stack-hmm train": "stack-hmm train calls.h5 --states 2-3 --max-iter 4",
    "csp fit": "csp fit demo/csp/states --patterns 6",
    "csp predict": "csp predict demo/csp/states --model csp.h5 --variants demo/csp/catalog.tsv "
    "--bfile demo/gwas/panel --repeats 2",
}
SAVED = Path("x.checkpoint.h5")
_update = Checkpoint.update


def counted(monkeypatch, line, stop_after=None):
    """Run it, and return the stages that it updated."""
    stages = []

    def update(self, stage, state):
        _update(self, stage, state)
        stages.append(stage)
        if len(stages) == stop_after:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "update", update)
    assert run(f"{line} -o x.h5").code == (130 if stop_after else 0)
    return stages


@pytest.mark.parametrize("line", FITS.values(), ids=FITS)
def test_a_stopped_fit_resumes_where_it_was(study, monkeypatch, line):
    stages, whole = counted(monkeypatch, line), contents("x.h5")
    for stop in (len(stages) // 2, len(stages) - 1):
        counted(monkeypatch, line, stop)
        assert SAVED.exists()
        # At most the last round of each stage is done again.
        assert len(counted(monkeypatch, line)) <= len(stages) - stop + len({*stages}) * (
            stages[0] == "annealing"
        )
        assert contents("x.h5") == whole
        assert not SAVED.exists()


def test_progress_is_saved_as_it_goes(study, monkeypatch):
    """After SIGKILL, nothing is saved on the way out."""
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(Checkpoint, "__exit__", lambda *_: None)
    counted(monkeypatch, FITS["train"], 3)
    assert counted(monkeypatch, FITS["train"]) == ["5 classes"]


def test_only_the_same_run_is_resumed(study, monkeypatch):
    line = FITS["train"]
    counted(monkeypatch, line, 1)
    saved = SAVED.read_bytes()
    assert "starting afresh" in succeed(f"{line} --seed 1 -o x.h5").err
    SAVED.write_bytes(saved)
    with h5py.File(SAVED, "r+") as file:
        file["arrays/2 classes:perplexity"][0] = 1
    assert "starting afresh" in succeed(f"{line} -o x.h5").err
    for content in (saved[:-9], Path("hmm.h5").read_bytes()):
        SAVED.write_bytes(content)
        assert "remove it to start afresh" in run(f"{line} -o x.h5").err
        assert SAVED.read_bytes() == content
