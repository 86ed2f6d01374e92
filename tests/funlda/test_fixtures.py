"""Simulated files of format 1.0, which every later version must read."""

import numpy as np

from tests.conftest import ROOT
from tests.reference.signal import expand

FIXTURES = ROOT / "tests/fixtures"


def test_a_stored_model_gives_its_stored_scores_from_stored_features(funtools):
    scored = funtools("score", FIXTURES / "features.h5", "--model", FIXTURES / "funlda-model.h5")
    assert "used as they are" in scored.err
    stored = expand(funtools("export", FIXTURES / "scores.h5", "--track", "liver").rows, "chr1", 800)
    assert stored.max() > 0.9
    np.testing.assert_allclose(expand(scored.rows, "chr1", 800), stored, atol=0.002)
