import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.sparse import csr_array

from electorate.kernels.blocs import OVERSHOOT, Groups, Regressions

# Empty, shorter than a block, exactly one, and longer; the fourth repeats the third's rows.
LENGTHS = (0, 5, 16, 16, 16, 53, 1)


class Problem:
    def __init__(self, terms, seed=0):
        random = np.random.default_rng(seed)
        self.rows = [random.choice(60, length, replace=False) for length in LENGTHS]
        self.rows[3] = self.rows[2]
        self.design = random.normal(0, 0.5, (terms + 1, 60))
        self.totals = [random.uniform(5, 50, length) for length in LENGTHS]
        self.votes = [random.poisson(totals) * 0.75 for totals in self.totals]
        root = random.normal(size=(terms, terms))
        self.penalty = root @ root.T + np.eye(terms)
        rows, votes, totals = map(np.concatenate, (self.rows, self.votes, self.totals))
        self.regressions = Regressions(Groups.of(np.cumsum((0, *LENGTHS)), rows), votes, totals)

    def parts(self, group, coefficients):
        """Half the loss, and the penalised half-loss with its gradient and Hessian."""
        design, offset = self.design[:-1, self.rows[group]], self.design[-1, self.rows[group]]
        log_share, votes = coefficients @ design + offset, self.votes[group]
        mean, pull = self.totals[group] * np.exp(log_share), self.penalty @ coefficients
        loss = mean.sum() - votes @ log_share
        hessian = design * mean @ design.T + self.penalty
        return loss, loss + pull @ coefficients / 2, design @ (mean - votes) + pull, hessian

    def optimum(self, group):
        start = np.zeros(len(self.penalty))
        return minimize(lambda point: self.parts(group, point)[1:3], start, jac=True, tol=1e-10).x

    def step(self, coefficients):
        return self.regressions.step(
            self.design, self.penalty, coefficients, self.regressions.workspace(len(self.penalty))
        )


@pytest.mark.parametrize("terms", [1, 2, 3, 6, 7])
def test_a_step_near_the_optimum_is_newtons(terms):
    problem = Problem(terms)
    start = np.array([problem.optimum(group) for group in range(len(LENGTHS))]) + 0.02
    losses, _, gradients, hessians = map(
        np.array, zip(*map(problem.parts, range(len(start)), start), strict=True)
    )
    steps = -np.linalg.solve(hessians, gradients[..., None])[..., 0]
    moved = start.copy()
    loss, decrement = problem.step(moved)
    assert loss == pytest.approx(2 * losses.sum(), rel=1e-12)
    assert decrement == pytest.approx(-np.vdot(gradients, steps), rel=1e-8)
    np.testing.assert_allclose(moved, start + OVERSHOOT * steps, atol=1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_steps_from_far_away_only_descend_and_reach_scipys_optimum(seed):
    problem, groups = Problem(4, seed), range(len(LENGTHS))
    coefficients = np.random.default_rng(seed).normal(0, 4, (len(LENGTHS), 4))
    history = []
    for _ in range(80):
        history.append([problem.parts(group, coefficients[group])[1] for group in groups])
        problem.step(coefficients)
    assert np.diff(history, axis=0).max() < 1e-9
    np.testing.assert_allclose(coefficients, [problem.optimum(group) for group in groups], atol=1e-6)


def test_a_step_from_far_below_the_votes_is_cut_short():
    regressions = Regressions(
        Groups.of(np.array([0, 1]), np.array([0])), np.array([1000.0]), np.array([1000.0])
    )
    mean = np.array([[-20.0]])
    regressions.step(np.array([[1.0], [0.0]]), np.zeros((1, 1)), mean, regressions.workspace(1))
    assert -20 < mean[0, 0] < -18


def test_transposing_agrees_with_scipy():
    given = Problem(1).regressions
    found = given.transposed(61)
    for own, theirs in ((given.votes, found.votes), (given.totals, found.totals)):
        expected = csr_array((own, given.groups.rows, given.groups.starts), (len(LENGTHS), 61)).tocsc()
        np.testing.assert_array_equal(found.groups.starts, expected.indptr)
        np.testing.assert_array_equal(found.groups.rows, expected.indices)
        np.testing.assert_array_equal(theirs, expected.data)
