import numpy as np
import pytest
from scipy import stats

import howsure as hs


@pytest.mark.parametrize("distance", ["abs(mean(x))", "mean(x) ** 2", lambda x: abs(x.mean())])
def test_the_bootstrap_refuses_to_test_whether_a_distance_is_zero(distance):
    x = stats.norm.ppf(np.linspace(0.02, 0.98, 40)) + 0.1
    with pytest.raises(hs.HowsureError, match="never below 0"):
        hs.bootstrap_test(x, distance, seed=1, resamples=999)
    assert hs.bootstrap_test(x + 2, distance, seed=1, resamples=999).p_value < 0.01


def test_a_signed_function_of_positive_data_is_no_distance():
    assert hs.bootstrap_test([1, 1, 2, 1, 3, 40], lambda x: x.mean(), seed=1).estimate == 8
