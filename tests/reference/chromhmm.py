"""ChromHMM itself, and its files read and written plainly."""

import gzip
import shutil
import subprocess

import numpy as np
import pytest

from funtools.hmm.cohort import open_cohort, whole_windows

needs_chromhmm = pytest.mark.skipif(not shutil.which("ChromHMM"), reason="ChromHMM is not installed")
QUIET = ("-noimage", "-noenrich", "-nobrowser", "-noautoopen", "-nobed")


def chromhmm(*arguments):
    done = subprocess.run(["ChromHMM", *map(str, arguments)], capture_output=True, text=True, check=True)
    assert "usage" not in done.stdout.lower()  # its answer to a bad option, with status 0
    return done.stdout


def write_matrix(path, cell, chrom, names, values):
    path.parent.mkdir(exist_ok=True)
    np.savetxt(path, values, "%g", "\t", header=f"{cell}\t{chrom}\n" + "\t".join(names), comments="")
    return path


def read_matrix(path):
    """Columns by name."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        _, names = next(file), next(file).rstrip("\n").split("\t")
        return dict(zip(names, np.loadtxt(file, ndmin=2).T, strict=True))


def stored(path, kind, chrom="chr1"):
    """One chromosome of a file of counts or calls, by track name."""
    with open_cohort([path], kind) as cohort:
        windows = whole_windows(cohort.grid, [chrom])
        return {
            column.track.name: np.concatenate([cohort.read(column, window) for window in windows])
            for column in (*cohort.columns, *cohort.controls)
        }
