import cvxpy as cp
import numpy as np
import pytest
from polyarm.core.families import FAMILIES
from scipy import stats

LAWS = {
    "gaussian": stats.norm,
    "bernoulli": stats.bernoulli,
    "poisson": stats.poisson,
    "exponential": lambda mean: stats.expon(scale=mean),
}


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize(("mean", "shift"), [(0.4, 0.3), (0.4, -0.3), (0.9, 0.01)])
def test_a_family_agrees_with_its_distributions(name, mean, shift):
    family, first, second = FAMILIES[name], LAWS[name](mean), LAWS[name](mean + shift)
    log = "logpmf" if hasattr(first.dist, "pmf") else "logpdf"
    divergence = first.expect(lambda x: getattr(first, log)(x) - getattr(second, log)(x))
    assert family.divergence(mean, shift) == pytest.approx(divergence, rel=1e-6)
    assert family.variance(mean) == pytest.approx(first.var())
    below, at, above = (family.divergence(mean, shift + step) for step in (-1e-5, 0, 1e-5))
    assert family.shift_at(mean, (above - below) / 2e-5) == pytest.approx(shift, rel=1e-5)
    assert family.curvature(mean, shift) == pytest.approx((above - 2 * at + below) / 1e-10, rel=1e-3)
    if name != "exponential":
        expression = family.expression(np.array([mean]), cp.Constant([3 * shift]), cp.Constant([3.0]))
        assert expression.value == pytest.approx([3 * at])
