import os
import platform
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import optimize, special, stats

from electorate.jobs.spatial.mixture import from_powell, from_sampler, to_parameters, to_powell, to_sampler
from electorate.kernels.powell import maximise
from electorate.kernels.spatial_chains import anchored_target
from electorate.kernels.spatial_density import log_posterior, memberships
from electorate.kernels.spatial_em import polish
from electorate.kernels.spatial_layout import pack, reweighted
from electorate.kernels.spatial_powell import PowellTarget, single_votes
from electorate.kernels.target import log_densities
from tests.conftest import ROOT
from tests.jobs.spatial import reference


class Case:
    """Random votes, some zero and some fractional, and a random mixture."""

    def __init__(self, seed, sizes=(60, 45, 200, 1, 70), clusters=3, reach=1.0, most_votes=300):
        random = np.random.default_rng(seed)
        sizes, count = np.array(sizes), sum(sizes)
        left, right = random.uniform(0, most_votes, (2, count)) * (random.random((2, count)) > 0.15)
        midpoints = random.normal(0, 0.5, len(sizes))
        self.columns = (left.round(), right, np.repeat(midpoints, sizes))
        self.sizes, self.midpoints = sizes, midpoints
        self.votes, self.cells, self.column_races = pack(*self.columns[:2], sizes, midpoints)
        self.parameters = (
            random.dirichlet(np.ones(clusters)),
            random.normal(0, reach, clusters),
            random.lognormal(0, 1, clusters),
        )
        self.mixture = reference.as_mixture(*self.parameters)


cases = st.builds(
    Case,
    seed=st.integers(0, 2**32),
    sizes=st.lists(st.integers(1, 3) | st.integers(1, 400), min_size=1, max_size=40),
    clusters=st.sampled_from([1, 2, 3, 4, 8, 32]),
    reach=st.sampled_from([0.1, 1.0, 30.0, 1000.0]),
    most_votes=st.sampled_from([0.0, 2.0, 500.0, 1e6]),
)


def test_the_reference_prior_is_scipys():
    mean, sd = np.array([-3.0, 0.4]), np.array([0.2, 7.0])
    expected = stats.norm.logpdf(mean, 0, 10).sum() + stats.invgamma.logpdf(sd**2, 1, scale=1).sum()
    assert reference.log_prior(mean, sd) == pytest.approx(expected, rel=1e-14)


@given(cases)
@example(Case(0, sizes=[192] * 16, clusters=32, most_votes=0.0))
def test_log_posterior_matches_scipy(case):
    expected = reference.log_posterior(*case.columns, *case.parameters)
    assert log_posterior(case.votes, case.mixture) == pytest.approx(expected, rel=1e-11)


@given(cases)
def test_memberships_match_scipy(case):
    scores = reference.scores(*case.columns, *case.parameters)
    chances = memberships(case.votes, case.mixture).reshape(len(scores), -1)[:, case.cells]
    np.testing.assert_allclose(chances, special.softmax(scores, axis=0), atol=1e-6)


@given(cases)
def test_polishing_never_loses(case):
    before = log_posterior(case.votes, case.mixture)
    assert polish(case.votes, case.mixture, 100.0)[1] >= before - 1e-6 * abs(before)


@pytest.mark.parametrize("most_votes", [2.0, 500.0, 1e6])
@pytest.mark.parametrize("clusters", [1, 3, 32])
def test_the_chains_see_scipys_posterior_however_large_the_precincts(clusters, most_votes):
    case = Case(4, clusters=clusters, most_votes=most_votes)
    mode = polish(case.votes, case.mixture, 1e-3)[0]
    noise = np.random.default_rng(0).normal(size=(10, 3 * clusters - 1))
    points = to_sampler(mode) * (1 + 0.2 * noise / np.sqrt(most_votes))
    expected = [
        reference.log_posterior(*case.columns, weight, mean, sd) + np.log(weight * sd**4).sum()
        for weight, mean, sd in to_parameters(from_sampler(points))
    ]
    target = anchored_target(*case.columns[:2], case.sizes, case.midpoints, mode)
    np.testing.assert_allclose(log_densities(target._replace(likely=target.every), points), expected, 0, 0.01)
    np.testing.assert_allclose(
        log_densities(target, to_sampler(mode)[None] * 1.0),
        log_densities(target._replace(likely=target.every), to_sampler(mode)[None] * 1.0),
        0,
        0.1,
    )


def test_a_race_with_copies_counts_as_repeated_rows():
    case, copies = Case(1, sizes=[60, 45, 200, 1, 70] * 6), np.tile([2, 0, 3, 1, 1, 0], 5)
    votes = reweighted(case.votes, copies[case.column_races].astype(float))
    assert len(votes.left) < len(case.votes.left)
    repeated = [np.repeat(column, np.repeat(copies, case.sizes)) for column in case.columns]
    mode, value = polish(votes, case.mixture, 1e-9)
    assert value == pytest.approx(reference.log_posterior(*repeated, *to_parameters(mode)), rel=1e-12)
    assert gain_left(repeated, mode) < 1e-4


def gain_left(columns, mixture):
    def cost(point):
        return -reference.log_posterior(*columns, *to_parameters(from_powell(point)))

    return cost(to_powell(mixture)) - optimize.minimize(cost, to_powell(mixture)).fun


@pytest.mark.parametrize(("clusters", "most_votes"), [(1, 300), (3, 300), (3, 1e6)])
def test_polishing_leaves_scipy_nothing_to_gain(clusters, most_votes):
    case = Case(2, clusters=clusters, most_votes=most_votes)
    assert gain_left(case.columns, case.mixture) > 100
    assert gain_left(case.columns, polish(case.votes, case.mixture, 1e-9)[0]) < max(1e-4, 1e-8 * most_votes)


def test_powell_goes_as_far_as_scipys_with_its_defaults():
    gaps = []
    for seed in range(12):
        case = Case(seed, clusters=2)
        point = to_powell(case.mixture)
        with np.errstate(all="ignore"):
            theirs = optimize.minimize(
                lambda x, case=case: -reference.log_posterior(*case.columns, *to_parameters(from_powell(x))),
                point,
                method="Powell",
            )
        value, _ = maximise(PowellTarget(single_votes(case.votes)), point, np.eye(len(point)))
        assert value == pytest.approx(
            reference.log_posterior(*case.columns, *to_parameters(from_powell(point)))
        )
        gaps.append(value / theirs.fun + 1)
    # Rounding sends the two along different paths. Each stops when a sweep gains under 1e-4 of the value.
    assert np.median(np.abs(gaps)) < 2e-5
    assert np.sum(np.array(gaps) > -1e-4) >= 9


CHILD = """
import re
from electorate.kernels.spatial_density import _log_likelihood as kernel, log_posterior
from tests.kernels.test_spatial import Case
case = Case(3, clusters=4, reach=30.0)
print(log_posterior(case.votes, case.mixture))
print(*re.findall(r"mul[ps]d.*|fmadd.*", kernel.inspect_asm(kernel.signatures[0])), sep="\\n")
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the instruction names are x86's")
@pytest.mark.parametrize(
    ("cpu", "register", "absent"), [("haswell", "ymm", "zmm"), ("x86-64", "xmm", "ymm")], ids=["AVX2", "SSE2"]
)
def test_older_cpus_get_simd_and_the_same_answer(cpu, register, absent, tmp_path):
    settings = {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    value, *products = subprocess.check_output(
        [sys.executable, "-c", CHILD], env=os.environ | settings, cwd=ROOT, text=True
    ).splitlines()
    case = Case(3, clusters=4, reach=30.0)
    assert float(value) == pytest.approx(reference.log_posterior(*case.columns, *case.parameters), rel=1e-12)
    packed = [line for line in products if "pd" in line and register in line]
    assert len(packed) > 0.8 * len(products)
    assert not any(absent in line for line in products)
