"""TABLE RESAMPLES: scikit-learn's AUROC and average precision of each score, in each resample."""

import sys

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

labels, *columns = np.genfromtxt(sys.argv[1], skip_header=1)[:, 2:].T
for scores in columns:
    for rows in np.random.default_rng(0).integers(0, len(labels), (int(sys.argv[2]), len(labels))):
        roc_auc_score(labels[rows], scores[rows]), average_precision_score(labels[rows], scores[rows])
