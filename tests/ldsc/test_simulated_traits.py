"""GWAS results simulated on the real panel, with the real annotations of 17 tissues."""

import numpy as np
import pytest
from scipy import stats

from funtools.io.plink import open_panel
from funtools.io.scores import open_scores
from funtools.io.tsv import write_tsv
from funtools.ldsc.heritability import scan_tissues
from funtools.ldsc.ldscores import write_ld_scores

SAMPLE_SIZE, BLOCK_SNPS = 50_000, 400


def simulate(panel, variances, rng):
    """Traits x SNPs. Within blocks, z = sqrt(N) R beta + noise with covariance R."""
    z, people = np.empty(variances.shape), len(panel.samples)
    effects = np.sqrt(SAMPLE_SIZE * variances) * rng.normal(size=variances.shape)
    for rows in panel.blocks(calls=BLOCK_SNPS * people):
        standard = panel.dosages(rows)
        standard -= standard.mean(axis=1, keepdims=True)
        standard /= np.linalg.norm(standard, axis=1, keepdims=True)
        z[:, rows] = (effects[:, rows] @ standard + rng.normal(size=(len(z), people))) @ standard.T
    return z


@pytest.fixture(scope="module")
def scan(real_data, hapmap3, tmp_path_factory):
    directory = tmp_path_factory.mktemp("simulated")
    panel, active = open_panel(hapmap3, ["1", "20", "21", "22"]), real_data / "states/active"
    write_ld_scores(directory / "ld.h5", panel, [active])
    with open_scores([active]) as scores:
        annotations = dict(zip(scores.names, scores.at(panel.markers.variants("panel")), strict=True))

    def run(tissues, seed=0):
        """Half of a trait's heritability of 0.1 lies in its tissue; with None, none does."""
        everywhere = np.ones(len(panel))
        planted = np.array([annotations.get(tissue, everywhere) for tissue in tissues])
        variances = 0.05 * (planted / planted.sum(axis=1, keepdims=True) + 1 / len(panel))
        paths = [directory / f"trait{number}.sumstats" for number in range(len(tissues))]
        for path, z in zip(paths, simulate(panel, variances, np.random.default_rng(seed)), strict=True):
            write_tsv(path, {"SNP": panel.markers.ids, "Z": z, "N": everywhere * SAMPLE_SIZE})
        table = scan_tissues(paths, [directory / "ld.h5"])
        return {name: column.reshape(len(tissues), -1) for name, column in table.items()}

    return run


def test_the_planted_tissue_ranks_first(scan):
    tissues = ["E021", "E032", "E046", "E065"]
    table = scan(tissues)
    assert table["annotation"][:, 0].tolist() == tissues
    assert (table["fdr"][:, 0] < 0.05).all()


def test_p_values_are_calibrated_with_nothing_planted(scan):
    table = scan([None] * 30)
    assert 0.01 < np.mean(table["p"] < 0.05) < 0.09
    # One trait's tissues are correlated, so a test of uniformity may take only one of each.
    by_name = np.take_along_axis(table["p"], table["annotation"].argsort(axis=1), axis=1)
    assert stats.kstest(by_name[np.arange(30), np.arange(30) % 17], "uniform").pvalue > 0.01
    assert np.mean(table["fdr"][:, 0] < 0.05) <= 0.1
