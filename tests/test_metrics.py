import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from funtools.metrics import Ranking, auroc, average_precision


@pytest.mark.parametrize("distinct", [1, 3, 1000])
def test_measures_equal_scikit_learn_with_ties_and_weights(distinct):
    rng = np.random.default_rng(distinct)
    scores = rng.integers(distinct, size=300) / 7
    labels = rng.random(300) < 0.2 + scores / (scores.max() + 1) / 2
    weights = rng.poisson(1, 300)
    assert auroc(labels, scores) == pytest.approx(roc_auc_score(labels, scores))
    assert average_precision(labels, scores) == pytest.approx(average_precision_score(labels, scores))
    ranking = Ranking(labels, scores)
    assert ranking.auroc(weights) == pytest.approx(roc_auc_score(labels, scores, sample_weight=weights))
    expected = average_precision_score(labels, scores, sample_weight=weights)
    assert ranking.average_precision(weights) == pytest.approx(expected)


def test_an_absent_class_gives_nan():
    scores = np.arange(3.0)
    assert np.isnan(auroc(np.ones(3), scores))
    assert np.isnan(average_precision(np.zeros(3), scores))


def test_nan_scores_are_refused():
    with pytest.raises(ValueError, match="NaN"):
        auroc(np.array([0, 1]), np.array([0.5, np.nan]))
