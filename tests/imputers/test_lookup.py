import numpy as np
import pytest

from surveyimpute.imputation.kernels.lookup import interpolated, positions


@pytest.mark.parametrize("size", [1, 2, 3, 7, 64, 1000])
def test_lookups_agree_with_numpy(size):
    rng = np.random.default_rng(size)
    table, heights = np.sort(rng.normal(size=size)), rng.normal(size=size)
    values = np.r_[3 * rng.normal(size=500), table, -np.inf, np.inf]
    np.testing.assert_allclose(interpolated(values, table, heights), np.interp(values, table, heights), atol=1e-13)
    values = np.r_[values, np.nan]
    np.testing.assert_array_equal(positions(values, table), np.searchsorted(table[:-1], values))
    assert np.isnan(interpolated(values, table, heights)[-1])
