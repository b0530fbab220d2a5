import numpy as np
import pandas as pd
import pytest
from scipy import stats

from electorate.jobs.spatial.election import ElectionArrays
from electorate.jobs.spatial.load import RACE
from electorate.jobs.spatial.polarization import consolidation, count_modes, moments, of_candidates
from electorate.jobs.spatial.simulate import simulated_precincts

HALVES, POLES = np.array([0.5, 0.5]), np.array([-1.0, 1.0])


def test_moments_of_two_camps():
    assert moments(HALVES, POLES, HALVES) == pytest.approx(
        {"mean": 0, "variance": 1.25, "excess_kurtosis": -1.28}
    )


def test_moments_match_scipys_mixture():
    weight, mean, sd = np.array([[0.2, 0.5, 0.3], [-4, 0.3, 1], [3, 0.5, 1]])
    mixture = stats.Mixture(
        [stats.Normal(mu=m, sigma=s) for m, s in zip(mean, sd, strict=True)], weights=weight
    )
    expected = [mixture.mean(), mixture.variance(), mixture.kurtosis() - 3]
    assert list(moments(weight, mean, sd).values()) == pytest.approx(expected)


@pytest.mark.parametrize(("sd", "modes"), [(0.01, 2), (0.97, 2), (1.03, 1), (50, 1)])
def test_equal_normals_split_when_over_two_sds_apart(sd, modes):
    assert count_modes(HALVES, POLES, np.full(2, sd)) == modes


def test_consolidation_is_the_share_of_variance_between_groups():
    chances = np.array([[1.0, 1, 0, 0], [0, 0, 1, 1]])
    for groups, share in (([0, 0, 1, 1], 1 / 1.25), ([0, 1, 0, 1], 0)):
        assert consolidation(np.array(groups), np.full(4, 10), chances, POLES, HALVES) == pytest.approx(share)


def test_consolidation_is_among_the_voters_with_a_group():
    group, voters, mean, sd = map(np.array, ([0, 1, -1], [2, 2, 96], [-1, 1, 0], [0.5, 0.5, 0.5]))
    assert consolidation(group, voters, np.eye(3), mean, sd) == pytest.approx(1 / 1.25)


def test_a_candidate_with_two_opponents_counts_once():
    races = pd.DataFrame(
        {"district": list("112"), "left_position": [-2, -1, -1], "right_position": [3, 3, 1]}
    )
    metrics = of_candidates(
        ElectionArrays.of(races.assign(left_votes=5, right_votes=5)), np.ones((1, 2), int)
    )
    assert metrics["variance"] == pytest.approx(np.var([-2, -1, -1, 3, 1]))
    assert metrics["within_variance"] == pytest.approx((3 * np.var([-2, -1, -1]) + 2 * np.var([3, 1])) / 5)


def test_each_candidate_counts_as_often_as_their_district():
    precincts = simulated_precincts(0, precincts=1000).sort_values(RACE)
    districts = precincts.drop_duplicates("district")[["left_position", "right_position"]].to_numpy()
    copies = np.array([np.ones(24, int), np.arange(24) % 3])
    metrics = pd.DataFrame(of_candidates(ElectionArrays.of(precincts), copies))
    for counts, row in zip(copies, metrics.to_dict("records"), strict=True):
        sides = np.repeat(districts, counts, axis=0)
        assert row == pytest.approx(
            {
                "mean": sides.mean(),
                "variance": sides.var(),
                "excess_kurtosis": stats.kurtosis(sides, axis=None),
                "modes": 2,
                "within_variance": sides.var(axis=0).mean(),
            }
        )
