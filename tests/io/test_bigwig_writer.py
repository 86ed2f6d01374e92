import resource
import struct

import numpy as np
import pyBigWig
import pytest

from funtools.genome import Genome
from funtools.io import bigwig_writer
from funtools.io.bigwig import BigWig
from funtools.io.bigwig_writer import create_bigwig

GENOME = Genome({"chr1": 4_096_000, "empty": 500, "chr2": 4_096_000})
both_ways = pytest.mark.parametrize("is_long", [False, True])


def intervals(seed):
    """With gaps, and one interval that is wider than many zoom records."""
    rng = np.random.default_rng(seed)
    edges = np.unique(np.append(rng.integers(100_000, 4_096_000, 50_000), [0, 4_096_000]))
    kept = np.append(True, rng.random(len(edges) - 2) < 0.9)
    return edges[:-1][kept], edges[1:][kept], rng.normal(1, 2, kept.sum()).astype(np.float32)


WRITTEN = {"chr1": intervals(1), "chr2": intervals(2)}


def write(path, is_long, fail=False):
    with create_bigwig(path, GENOME, is_long) as writer:
        for chrom, columns in WRITTEN.items():
            for part in (slice(0), slice(777), slice(777, None)):
                writer.add(chrom, *(column[part] for column in columns))
        if fail:
            raise KeyboardInterrupt
    return str(path)


@both_ways
@pytest.mark.parametrize("children", [3, 256])
def test_every_reader_finds_the_intervals(tmp_path, monkeypatch, is_long, children):
    monkeypatch.setattr(bigwig_writer, "_CHILDREN", children)
    path = write(tmp_path / "x.bw", is_long)
    for chrom, columns in WRITTEN.items():
        expected = list(zip(*(column.tolist() for column in columns), strict=True))
        assert BigWig(path).intervals(chrom, 0, 10**7).tolist() == expected
        with pyBigWig.open(path) as file:
            assert list(file.intervals(chrom)) == expected
            assert file.intervals(chrom, *expected[30_000][:2]) == (expected[30_000],)
        assert list(pytest.importorskip("pybigtools").open(path).records(chrom)) == expected


@both_ways
def test_zoom_levels_and_the_header_summarise_the_bases(tmp_path, is_long):
    path = write(tmp_path / "x.bw", is_long)
    zoomed = pytest.importorskip("pybigtools").open(path)
    assert zoomed.zooms() == [3200 * 4**level for level in range(7)]
    with pyBigWig.open(path) as file:
        bases = {chrom: file.values(chrom, 0, 4_096_000, numpy=True).astype(float) for chrom in WRITTEN}
        assert file.stats("chr2")[0] == pytest.approx(np.nanmean(bases["chr2"]), rel=1e-5)
    for width in zoomed.zooms():
        for chrom, values in bases.items():
            records = list(zoomed.zoom_records(width, chrom))
            assert len(records) == -(-len(values) // width)
            for number, (start, end, found) in enumerate(records):
                covered = number * width + np.flatnonzero(~np.isnan(values[number * width :][:width]))
                own = values[covered]
                assert (start, end, found["bases_covered"]) == (covered[0], covered[-1] + 1, len(own))
                assert (found["min_val"], found["max_val"]) == (own.min(), own.max())
                assert found["sum"] == pytest.approx(own.sum(), rel=1e-5, abs=1e-2)
                assert found["sum_squares"] == pytest.approx(own @ own, rel=1e-5)
    data, every = (tmp_path / "x.bw").read_bytes(), np.concatenate([*bases.values()])
    every = every[~np.isnan(every)]
    summary = struct.unpack_from("<Q4d", data, *struct.unpack_from("<Q", data, 44))
    assert summary == pytest.approx((len(every), every.min(), every.max(), every.sum(), every @ every))


@both_ways
@pytest.mark.parametrize(("end", "value"), [(1, 0.5), (2**31 - 1, 0.5), (100, 3e38)])
def test_a_single_interval(tmp_path, is_long, end, value):
    with create_bigwig(tmp_path / "x.bw", Genome({"chr1": end}), is_long) as writer:
        writer.add("chr1", np.array([0]), np.array([end]), np.array([value]))
    with pyBigWig.open(str(tmp_path / "x.bw")) as file:
        assert file.intervals("chr1", 0, 1) == ((0, end, np.float32(value)),)
    assert struct.unpack_from("<H", (tmp_path / "x.bw").read_bytes(), 6) == (1,)


@both_ways
def test_failures_leave_nothing(tmp_path, is_long):
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path / "x.bw", is_long, fail=True)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"x\.bw"):
            write(tmp_path / "x.bw", is_long)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())
