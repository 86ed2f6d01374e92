"""How the real process behaves in a shell."""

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


def test_the_example_does_not_overwrite_other_files(funtools, tmp_path):
    (tmp_path / "variants.vcf").write_text("mine")
    funtools("example", tmp_path, code=1)
    assert (tmp_path / "variants.vcf").read_text() == "mine"
