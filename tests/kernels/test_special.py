import numba
import numpy as np
from scipy import special, stats

from electorate.kernels.special import exp, log, normal_tails


@numba.njit
def evaluated(exponents, positives, z):
    values = np.empty((6, len(z)))
    for at in range(len(z)):
        values[0, at], values[1, at] = exp(exponents[at]), log(positives[at])
        values[2, at], values[3, at], values[4, at], values[5, at] = normal_tails(z[at])
    return values


def test_special_functions_match_scipy_far_into_the_tails():
    far = np.geomspace(1e-9, 1e6, 1000)
    z = np.concatenate([-far, [0], far, np.linspace(-37, 37, 2000)])
    exponents = np.linspace(-700, 700, len(z))
    positives = np.concatenate([np.geomspace(1e-300, 1e300, 2001), np.linspace(0.5, 2, 2000)])
    exps, logs, log_left, log_right, left_hazard, right_hazard = evaluated(exponents, positives, z)
    np.testing.assert_allclose(exps, np.exp(exponents), rtol=2e-13)
    np.testing.assert_allclose(logs, np.log(positives), rtol=1e-15)
    np.testing.assert_allclose(log_left, special.log_ndtr(z), rtol=1e-12, atol=1e-300)
    np.testing.assert_allclose(log_right, special.log_ndtr(-z), rtol=1e-12, atol=1e-300)
    near = np.abs(z) < 37
    for hazard, side in ((left_hazard, z), (right_hazard, -z)):
        expected = np.exp(stats.norm.logpdf(side) - stats.norm.logcdf(side))
        np.testing.assert_allclose(hazard[near], expected[near], rtol=1e-11)


def test_exp_underflows_to_zero():
    assert (evaluated(np.array([-800, -np.inf]), np.ones(2), np.ones(2))[0] == 0).all()
