"""Full disks, interrupts and kills, under each command and each format of output."""

import os
import resource
import shlex
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from funtools.cli.registry import COMMANDS
from funtools.io.kinds import SCHEMAS
from funtools.io.scratch import workspace
from funtools.io.store import open_store
from tests.conftest import ROOT
from tests.faults.study import READERS, STATES, run, succeed

_SCORE = "score features.h5 --model funlda-model.h5"
_SEGMENT = "stack-hmm segment calls.h5 --model hmm.h5"
_PEOPLE = "--model study.h5 --vcf people.vcf --pcs 0 --permutations 1"
_TRAIT = (
    "demo/csp/states --model csp.h5 --variants demo/csp/catalog.tsv --trait platelets --bfile demo/gwas/panel"
)

# Each way of writing; these also run as processes that are killed.
FORMATS = {
    "h5": "valley DNase=a.bw -o out/x.h5",
    "bigwig": f"{_SCORE} --tissue liver -o out/x.bw",
    "text through scratch": f"{_SCORE} -o out/x.tsv.gz",
    "three files": f"{_SEGMENT} -o out/x.h5 --browser out/dense.bed --posteriors out/p.tsv",
    "ldsc directory": "export ld-scores.h5 --format ldsc -o out",
    "hub": "export segmentation.h5 --format hub --genome sim -o out",
}
WRITERS = FORMATS | {
    "bedGraph": f"{_SCORE} --tissue liver -o out/x.bedGraph",
    "hub of scores": "export scores.h5 --format hub --genome hg19 -o out",
    "chromhmm directory": "export hmm.h5 --format chromhmm -o out",
    "posteriors directory": "export posteriors.h5 --format chromhmm -o out",
    "report": "report hmm.h5 -o out/x.html",
    "merge": "merge scores.h5 -o out/x.h5",
    "info": "info hmm.h5 -o out/x.txt",
    "train": "train table.tsv --classes 2 -o out/x.h5",
    "count": READERS["reads.bam"].replace("out.h5", "out/x.h5"),
    "correct": "stack-hmm correct demo/study/counts --covariates covariates.tsv -o out/x.h5",
    "binarize": "stack-hmm binarize counts.h5 -o out/x.h5",
    "stack-hmm train": "stack-hmm train calls.h5 --states 2 --max-iter 2 -o out/x.h5",
    "gqtl": f"stack-hmm gqtl {_PEOPLE} -o out/x.h5",
    "select": f"stack-hmm select {_PEOPLE} -o out/x.h5",
    "associate": f"{READERS['expression.bed']} -o out/x.tsv",
    "compare": "stack-hmm compare hmm.h5 hmm.h5 -o out/x.tsv",
    "subset": "stack-hmm subset calls.h5 --model hmm.h5 --marks H3K27ac -o out/x.tsv",
    "ld": f"{READERS['panel.bed']} -o out/x.h5",
    "munge": "ldsc-weight munge gwas.tsv -o out/x.sumstats.gz",
    "h2": "ldsc-weight h2 sumstats.h5 --ld ld-scores.h5 -o out/x.tsv",
    "tissues": "ldsc-weight tissues sumstats.h5 --ld ld-scores.h5 -o out/x.h5",
    "correlate": f"{READERS['z.tsv']} -o out/x.tsv",
    "csp fit": f"csp fit {STATES} --patterns 2 --clusters 2 -o out/x.h5",
    "csp assign": "csp assign demo/csp/states --model csp.h5 -o out/x.h5",
    "csp enrich": f"csp enrich {_TRAIT} --permutations 10 -o out/x.h5",
    "csp predict": f"csp predict {_TRAIT} --repeats 1 -o out/x.h5",
    "csp prioritize": f"{READERS['credible.tsv']} -o out/x.h5",
    "csp power": "csp power demo/csp/states --model csp-predictor.h5 --bfile demo/gwas/panel "
    "--repeats 2 -o out/x.h5",
    "auc": f"{READERS['assay.tsv']} -o out/x.tsv",
    "eqtl": f"{READERS['liver.egenes.txt']} -o out/x.tsv",
    "genes": f"{READERS['tss.tsv']} -o out/x.tsv",
    "jaccard": "enrich jaccard scores.h5 -o out/x.tsv",
    "motif": f"{READERS['tfs.pfm']} -o out/x.h5",
    "overlap": f"{READERS['regions.bed']} -o out/x.tsv",
}
SCRATCH_USERS = [
    *(
        READERS[name]
        for name in ("a.bedGraph", "genome.fa", "c_chr1_binary.txt", "panel.annot", "people.vcf", STATES)
    ),
    _SCORE,
    _SEGMENT,
    "stack-hmm binarize --samples reads.tsv --genome chrom.sizes -o x.h5",
]

# The program, made to wait once it has written its first file and before that is in place.
_PAUSING = """
import hashlib, os, signal, sys, time
from funtools.__main__ import main
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore it
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # and nohup this
def pause(*_):
    os.write(1, b"paused\\n")
    {wait}
{hook}
main()
"""
_WRITING = "os.fsync = pause"
_STARTING = "sys.addaudithook(lambda event, args: event == 'import' and args[0] == {!r} and pause())"
_SLEEP = "while True: time.sleep(0.01)"
_KERNEL = "hashlib.pbkdf2_hmac('sha512', b'', b'', 2**31 - 1, 6400)  # hours in C, without the GIL"


@pytest.fixture(autouse=True)
def folders(study, monkeypatch):
    for name in ("out", "tmp"):
        (study / name).mkdir()
    monkeypatch.setenv("TMPDIR", str(study / "tmp"))
    monkeypatch.setattr(tempfile, "tempdir", str(study / "tmp"))


def tree():
    paths = [*Path("out").rglob("*"), *Path("tmp").rglob("*")]
    return {str(path): path.is_file() and path.read_bytes() for path in paths}


def older_output(line):
    """Run the command, and mark its files so that a rewrite shows. Returns the largest one's size."""
    succeed(line)
    files = [path for path in Path("out").rglob("[!.]*") if path.is_file()]
    largest = max(path.stat().st_size for path in files)
    for path in files:
        if path.suffix == ".h5":
            with open_store(path, *SCHEMAS):  # a new kind needs a schema, and so a fixture
                pass
        path.write_text("older")
    return largest


@contextmanager
def files_of_at_most(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@contextmanager
def paused(line, hook=_WRITING, wait=_SLEEP, **options):
    command = [sys.executable, "-c", _PAUSING.format(hook=hook, wait=wait), *shlex.split(line), "-q"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(ROOT)}, **pipes | options) as process:
        try:
            assert process.stdout.readline() == b"paused\n"
            yield process
        finally:
            process.kill()


def ending(process, number):
    """Its stderr closes only once every process that it started has ended."""
    process.send_signal(number)
    return process.communicate(timeout=120)[1].decode(), process.returncode


def test_every_command_is_covered():
    lines = [*WRITERS.values(), "example out"]
    assert not [name for name in COMMANDS if not any(line.startswith(f"{name} ") for line in lines)]


@pytest.mark.parametrize("line", WRITERS.values(), ids=WRITERS)
def test_a_full_disk_or_an_interrupt_leaves_the_older_output(line, monkeypatch):
    largest = older_output(line)
    before = tree()
    for size in (largest // 3, largest - 1) if line in FORMATS.values() else (largest - 1,):
        with files_of_at_most(size):
            result = run(f"{line} -q")
        assert result.code == 1
        (message,) = result.err.splitlines()
        assert message.startswith(("funtools: error: out/", "funtools: error: cannot write scratch"))
        assert "file too large" in message
        assert tree() == before

    def interrupt(_descriptor):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", interrupt)
    assert run(line).code == 130
    assert tree() == before


@pytest.mark.parametrize("line", SCRATCH_USERS)
def test_a_full_tmpdir_is_named(line, study):
    with files_of_at_most(20):
        result = run(f"{line} -q")
    assert (
        result.err
        == f"funtools: error: cannot write scratch data to {study}/tmp (file too large); set TMPDIR\n"
    )
    assert not tree()


def test_a_failed_export_leaves_no_new_directory():
    with files_of_at_most(2000):
        assert run("export ld-scores.h5 --format ldsc -o out/new").code == 1
    assert not tree()


def test_a_failed_example_leaves_only_its_readme():
    with files_of_at_most(100_000):
        assert run("example out").code == 1
    assert [name for name, content in tree().items() if content] == ["out/README.txt"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no /dev/full")
def test_a_full_device():
    assert run(f"{_SCORE} -q -o /dev/full").err == "funtools: error: /dev/full: no space left on device\n"
    with open("/dev/full", "w") as full:
        command = [sys.executable, "-m", "funtools", *_SCORE.split(), "-q"]
        done = subprocess.run(
            command, stdout=full, stderr=subprocess.PIPE, env=os.environ | {"PYTHONPATH": str(ROOT)}
        )
    assert (done.returncode, done.stderr) == (1, b"funtools: error: stdout: no space left on device\n")


@pytest.mark.parametrize("line", FORMATS.values(), ids=FORMATS)
def test_a_kill_leaves_nothing(line):
    older_output(line)
    before = tree()
    with paused(line) as process:
        assert tree().keys() > before.keys()
        assert ending(process, signal.SIGKILL) == ("", -signal.SIGKILL)
    assert tree() == before


@pytest.mark.parametrize(
    ("number", "hook", "wait"),
    [
        (signal.SIGINT, _WRITING, _SLEEP),
        (signal.SIGTERM, _WRITING, _SLEEP),
        (signal.SIGINT, _WRITING, _KERNEL),
        (signal.SIGHUP, _STARTING.format("typer"), _SLEEP),
        (signal.SIGINT, _STARTING.format("typer"), _SLEEP),
        # NumPy's extension imports this, and turns any exception into an ImportError.
        (signal.SIGINT, _STARTING.format("datetime"), _SLEEP),
    ],
    ids=["interrupt", "terminate", "in a kernel", "hang up", "at the start", "in an import"],
)
def test_a_signal_ends_it_without_a_word(number, hook, wait):
    older_output(line := FORMATS["text through scratch"])
    before = tree()
    with paused(line, hook, wait) as process:
        assert ending(process, number) == ("", 128 + number)
    assert tree() == before


def test_the_next_run_clears_up_after_a_killed_job():
    """A scheduler kills the watchers too."""
    line = FORMATS["text through scratch"]
    hook = f"""{_WRITING}
import subprocess
start, watchers = subprocess.Popen, []
subprocess.Popen = lambda *command, **options: watchers.append(start(*command, **options)) or watchers[-1]
"""
    with paused(
        line, hook, "[(each.kill(), each.wait()) for each in watchers]; os.kill(os.getpid(), 9)"
    ) as process:
        process.wait()
    assert len([name for name in tree() if name.count("/") == 1]) == 2
    succeed(line)
    assert list(tree()) == ["out/x.tsv.gz"]


def test_a_running_job_keeps_its_files():
    with workspace(Path("out"), "x.h5") as folder:
        succeed(FORMATS["h5"])
        assert folder.exists()
