import numpy as np
import pytest

from funtools.arrays import distinct, is_among


@pytest.mark.parametrize("seed", range(30))
def test_set_operations_equal_numpys(seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(-20, 20, (seed % 4, 9)) << 40
    others = rng.integers(-10, 10, seed % 7) << 40
    np.testing.assert_array_equal(distinct(values), np.unique(values), strict=True)
    np.testing.assert_array_equal(is_among(values, others), np.isin(values, others), strict=True)
