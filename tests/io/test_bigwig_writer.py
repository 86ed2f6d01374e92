import resource

import numpy as np
import pytest

from funtools.genome import Genome
from funtools.io.bigwig_writer import create_bigwig

STARTS = np.arange(0, 1_000_000, 25)


def write(path, in_child, fail=False):
    with create_bigwig(path, Genome({"chr1": 1_000_000, "chr2": 1_000_000}), in_child) as writer:
        for chrom in ("chr1", "chr2"):
            writer.add(chrom, STARTS, STARTS + 25, np.sin(STARTS))
        if fail:
            raise KeyboardInterrupt


def test_a_child_writes_the_same_file(tmp_path):
    write(tmp_path / "own.bw", False)
    write(tmp_path / "child.bw", True)
    assert (tmp_path / "own.bw").read_bytes() == (tmp_path / "child.bw").read_bytes()


@pytest.mark.parametrize("in_child", [False, True])
def test_failures_leave_nothing(tmp_path, in_child):
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path / "x.bw", in_child, fail=True)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (700_000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"x\.bw"):
            write(tmp_path / "x.bw", in_child)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())
