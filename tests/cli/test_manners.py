"""How the real process behaves in a shell."""

import os
import resource
import signal
import subprocess
import sys

import pytest

from tests.conftest import ROOT

PROGRAM = [sys.executable, "-m", "funtools"]


def start(*arguments, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*PROGRAM, *map(str, arguments)], cwd=ROOT, text=True, **pipes | options)


def finish(process, text=None):
    out, err = process.communicate(text, timeout=60)
    return process.returncode, out, err


@pytest.fixture
def track(example):
    return example / "tracks/liver-DNase.bw"


def test_help_imports_nothing_heavy():
    code = "import sys; from funtools.cli.app import build_app; build_app(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert not {"numpy", "scipy", "h5py", "rich", "pysam", "matplotlib"} & set(loaded)


def test_a_closed_pipe_ends_quietly(track):
    process = start("score", track, "-q")
    assert process.stdout.readline().startswith("chr1\t0\t")
    process.stdout.close()
    assert finish(process)[::2] == (0, "")


def test_stdin_is_read_and_stdout_holds_only_data(funtools, track):
    signal_text = funtools("valley", track).out
    code, out, err = finish(start("score", "H3K9ac=-", "--tissue", "E116"), signal_text)
    assert code == 0
    assert {len(line.split("\t")) for line in out.splitlines()} == {4}
    assert "E116: using H3K9ac" in err


def test_bad_usage_exits_2(funtools, track, tmp_path):
    assert "--tissue" in funtools("score", "--tisue", "E116", track, code=2).err
    funtools("score", code=2)
    funtools("train", track, code=2)
    funtools("train", track, "-o", tmp_path / "model.txt", code=2)


def test_missing_files_and_folders_are_one_line(funtools, track, tmp_path):
    assert "absent.bw: no such file" in funtools("score", tmp_path / "absent.bw", code=1).err
    assert "not a writable directory" in funtools("score", track, "-o", tmp_path / "no/x.bw", code=1).err


def test_an_input_is_never_overwritten(funtools, track, tmp_path):
    copy = tmp_path / "a.bw"
    copy.write_bytes(track.read_bytes())
    (tmp_path / "sheet.tsv").write_text("gut\tDNase\ta.bw\n")
    for arguments in ([copy], [f"DNase={copy}"], ["--samples", tmp_path / "sheet.tsv"]):
        assert "both an input and the output" in funtools("score", *arguments, "-o", copy, code=2).err
    assert copy.read_bytes() == track.read_bytes()


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_an_interrupt_keeps_the_older_output(tmp_path, stop, code):
    os.mkfifo(tmp_path / "input")
    (tmp_path / "out.h5").write_text("older")
    # A shell starts background jobs with SIGINT ignored.
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    process = start("score", tmp_path / "input", "-o", tmp_path / "out.h5", preexec_fn=restore)
    with open(tmp_path / "input", "w"):  # returns once the command is reading
        process.send_signal(stop)
    assert finish(process) == (code, "", "")
    assert (tmp_path / "out.h5").read_text() == "older"


@pytest.mark.parametrize("name", ["out.h5", "out.bw", "out.bedGraph", "out.bedGraph.gz"])
@pytest.mark.parametrize("room", [0.02, 0.999])
def test_a_failed_write_keeps_the_older_output(funtools, track, tmp_path, name, room):
    path = tmp_path / name
    funtools("valley", track, "-o", path)
    older = path.read_bytes()
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (int(room * len(older)),) * 2)  # noqa: E731
    code, _, err = finish(start("valley", track, "-o", path, "-q", preexec_fn=limit))
    assert code == 1
    assert err == f"funtools: error: {path}: file too large\n"
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [(name, older)]


def test_the_example_does_not_overwrite_other_files(funtools, tmp_path):
    (tmp_path / "variants.vcf").write_text("mine")
    funtools("example", tmp_path, code=1)
    assert (tmp_path / "variants.vcf").read_text() == "mine"
