"""The Poisson fit: alternating Newton sweeps, sped up by Anderson mixing."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from electorate.jobs.blocs.cells import Cells
from electorate.jobs.blocs.factors import Factors
from electorate.kernels.arrays import Floats
from electorate.kernels.blocs import Regressions, saturated_loss
from electorate.kernels.blocs_sweep import Trends, mix, pose_candidates, pose_precincts

# The ridge is on what the scores do to log shares, so no rotation or rescaling changes it. It amounts to
# a prior sd of 1 on a precinct's effect along each dimension, and of 0.32 on its drift per decade.
SCORE_RIDGE, TREND_RIDGE = 1.0, 10.0
TOLERANCE = 1e-9
MOST_SWEEPS = 1000
SWEEPS_MIXED = 12


@dataclass(frozen=True)
class Sweep:
    """One sweep. The deviances are those of the point that it began from, so `factors` is no worse.

    `decrement` sums its steps' squared Newton decrements: the fall in penalised deviance that they expected.
    """

    factors: Factors
    number: int
    deviance: float
    penalised: float
    decrement: float
    converged: bool


class _Half:
    """The regressions of the precincts, or of the candidates, with room for their design and penalty."""

    def __init__(self, regressions: Regressions, terms: int, rows: int) -> None:
        self.design, self.penalty = np.zeros((terms + 1, rows)), np.zeros((terms, terms))
        self._regressions, self._workspace = regressions, regressions.workspace(terms)

    def step(self, coefficients: Floats) -> tuple[float, float]:
        return self._regressions.step(self.design, self.penalty, coefficients, self._workspace)


class _Alternation:
    """A sweep as a map from one flat vector of parameters to the next, which is what mixing needs."""

    def __init__(self, cells: Cells, dimensions: int, dynamic: bool) -> None:
        self.cells, self.dimensions = cells, dimensions
        ridges = np.array([SCORE_RIDGE, TREND_RIDGE] if dynamic else [SCORE_RIDGE]) / cells.candidates
        self.trends = Trends(np.vander(cells.decades, len(ridges), increasing=True), cells.period, ridges)
        by_precinct, by_candidate = cells.regressions
        self.precincts = _Half(by_precinct, len(ridges) * dimensions, cells.candidates)
        # A candidate's regressors for each year and precinct: the scores, a 1 for the mean, and no offset.
        self.candidates = _Half(by_candidate, dimensions + 1, len(cells.years) * cells.precincts)
        self.candidates.design[dimensions] = 1
        self.least_loss = saturated_loss(cells.votes, cells.totals)

    def pack(self, factors: Factors) -> Floats:
        precincts = np.hstack([factors.score, factors.trend][: len(self.trends.ridges)])
        return np.concatenate([precincts, np.column_stack([factors.loading, factors.mean])], axis=None)

    def _views(self, point: Floats) -> tuple[Floats, Floats]:
        """A row of scores and trends for each precinct, and one of loadings and mean for each candidate."""
        cells = self.cells
        cut = -cells.candidates * (self.dimensions + 1)
        return point[:cut].reshape(cells.precincts, -1), point[cut:].reshape(cells.candidates, -1)

    def unpack(self, point: Floats) -> Factors:
        precincts, candidates = self._views(point)
        score, trend = precincts[:, : self.dimensions], precincts[:, self.dimensions :]
        return Factors(score, trend if trend.size else 0 * score, candidates[:, :-1], candidates[:, -1])

    def sweep(self, point: Floats) -> tuple[Floats, float, float, float]:
        """The next point; the deviance and the ridge at this one; and the steps' decrement."""
        point = point.copy()
        precincts, candidates = self._views(point)
        ridge = pose_precincts(
            self.trends, precincts, candidates, self.precincts.design, self.precincts.penalty
        )
        loss, decrement = self.precincts.step(precincts)
        pose_candidates(self.trends, precincts, candidates, self.candidates.design, self.candidates.penalty)
        decrement += self.candidates.step(candidates)[1]
        return point, loss - self.least_loss, ridge, decrement


def sweeps(cells: Cells, start: Factors, dynamic: bool, tolerance: float = TOLERANCE) -> Iterator[Sweep]:
    """Sweeps of falling penalised deviance, until their decrement is under `tolerance` of it."""
    alternation = _Alternation(cells, start.score.shape[1], dynamic)
    point = safe = alternation.pack(start)
    results, moves = np.empty((2, SWEEPS_MIXED, len(point)))
    history, seen, ceiling = (results, moves, np.empty((SWEEPS_MIXED, SWEEPS_MIXED))), 0, np.inf
    for number in range(1, MOST_SWEEPS + 1):
        result, deviance, ridge, decrement = alternation.sweep(point)
        penalised = deviance + ridge
        if point is not safe and not penalised <= ceiling:
            # The blend went too far. A plain sweep never does.
            point, seen = safe, 0
            continue
        converged = decrement <= tolerance * max(penalised, len(cells.votes))
        yield Sweep(alternation.unpack(result), number, deviance, penalised, decrement, converged)
        if converged:
            return
        ceiling = penalised + 1e-12 * alternation.least_loss  # Room for rounding.
        blend = np.empty(len(point))
        mix(history, seen, point, result, blend)
        point, safe, seen = blend, result, seen + 1


def fit_poisson(start: Factors, cells: Cells, dynamic: bool, tolerance: float = TOLERANCE) -> Sweep:
    """The last of `sweeps`."""
    return deque(sweeps(cells, start, dynamic, tolerance), maxlen=1)[0]
