import numpy as np
import pytest

from funtools import ld, parallel
from funtools.io.plink import open_panel
from tests.reference import genotypes as plain


@pytest.mark.parametrize(("people", "missing"), [(5, 0), (32, 0.2), (97, 0), (1100, 0.05)])
def test_r2_equals_the_plain_twin(tmp_path, simd, people, missing):
    dosages = plain.random_dosages(np.random.default_rng(people), 230, people, missing)
    dosages[3], dosages[4], dosages[5] = 1, np.nan, 2
    panel = open_panel(plain.write_panel(tmp_path / "p", dosages))
    assert ld.squared_correlations(panel, np.arange(230)) == pytest.approx(plain.r2(dosages), abs=3e-6)
    frequency = np.nanmean(dosages[6:], axis=1) / 2
    expected = np.minimum(frequency, 1 - frequency) * (np.nanstd(dosages[6:], axis=1) > 0)
    assert ld.minor_allele_frequencies(panel)[3:] == pytest.approx([0, 0, 0, *expected])


@pytest.mark.parametrize("threads", [1, 2])
def test_proxies_equal_brute_force_in_an_unsorted_panel(tmp_path, monkeypatch, threads):
    rng = np.random.default_rng(0)
    dosages = plain.random_dosages(rng, 600, 80, 0.02)
    chroms, positions = np.repeat(["1", "2"], 300), np.tile(np.sort(rng.integers(1, 9000, 300)), 2)
    order = rng.permutation(600)
    dosages, chroms, positions = dosages[order], chroms[order], positions[order]
    panel = open_panel(plain.write_panel(tmp_path / "p", dosages, positions, chromosome=chroms))
    leads = rng.integers(0, 600, 400)
    monkeypatch.setattr(ld, "_LEAD_SPAN", 200)
    parallel.set_threads(threads)
    found = ld.find_proxies(panel, leads, 0.4567, 150)

    r2 = plain.r2(dosages)
    np.fill_diagonal(r2, 1)
    close = (abs(positions[:, None] - positions) <= 150) & (chroms[:, None] == chroms)
    expected = np.argwhere(((r2 > 0.4567) & close)[leads]).tolist()
    assert len(expected) > 600
    assert sorted(np.column_stack([found.leads, found.rows]).tolist()) == expected
    assert found.r2 == pytest.approx(r2[leads[found.leads], found.rows], abs=1e-5)
    assert len(ld.find_proxies(panel, leads[:0]).rows) == 0
