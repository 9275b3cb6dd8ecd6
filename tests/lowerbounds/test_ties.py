import polyarm as pa
import pytest


@pytest.mark.parametrize(("means", "expected"), [([0.1 + 0.2 - 0.3, 0, -1], 2), ([1, 0.9, -1e13], 20)])
@pytest.mark.parametrize(
    "make",
    [
        pa.Bandit,
        lambda rewards: pa.GraphBandit([], rewards),
        lambda rewards: pa.SemiBandit(pa.Listed(3, [[0], [1], [2]]), rewards),
    ],
)
def test_rounding_near_zero_ties_but_one_very_poor_arm_ties_nothing(make, means, expected):
    bound = pa.lower_bound(make(pa.Gaussian(means, sd=1)))
    assert bound.value == pytest.approx(expected, rel=1e-4)
    assert bound.verify()
