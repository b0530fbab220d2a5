"""The Poisson fit: alternating Newton sweeps, sped up by Anderson mixing."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from electorate.jobs.blocs.cells import Cells
from electorate.jobs.blocs.factors import Factors
from electorate.kernels.arrays import Floats
from electorate.kernels.blocs import saturated_loss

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


class _Alternation:
    """A sweep as a map from one flat vector of parameters to the next, which is what mixing needs."""

    def __init__(self, cells: Cells, dimensions: int, dynamic: bool) -> None:
        self.cells, self.dimensions = cells, dimensions
        self.ridges = np.array([SCORE_RIDGE, TREND_RIDGE] if dynamic else [SCORE_RIDGE]) / cells.candidates
        # (years, powers): what the score and the trend are multiplied by in each year.
        self.time = np.vander(cells.decades, len(self.ridges), increasing=True)
        # A candidate's regressors for each year and precinct: the scores, a 1 for the mean, and no offset.
        self.design = np.zeros((dimensions + 2, len(cells.years), cells.precincts))
        self.design[dimensions] = 1
        self.by_precinct, self.by_candidate = cells.regressions
        self.least_loss = saturated_loss(cells.votes, cells.totals)

    def pack(self, factors: Factors) -> Floats:
        precincts = np.hstack([factors.score, factors.trend][: len(self.ridges)])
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
        cells, dimensions = self.cells, self.dimensions
        point = point.copy()
        precincts, candidates = self._views(point)
        loading, mean = candidates[:, :-1], candidates[:, -1]

        regressors = (self.time[cells.period, :, None] * loading[:, None]).reshape(cells.candidates, -1)
        penalty = np.kron(np.diag(self.ridges), loading.T @ loading)
        ridge = float(np.vdot(precincts @ penalty, precincts))
        design = np.column_stack([regressors, mean]).T.copy()
        loss, decrement = self.by_precinct.step(design, penalty, precincts)

        # What all precincts share belongs in the means: the fit is the same, and the ridge is less.
        shared = np.ones(cells.precincts) @ precincts / cells.precincts
        precincts -= shared
        mean += regressors @ shared

        terms = precincts.T.copy().reshape(-1, dimensions, cells.precincts)
        np.matmul(self.time, terms.swapaxes(0, 1), out=self.design[:dimensions])
        penalty = np.zeros((dimensions + 1, dimensions + 1))
        for term, weight in zip(terms, self.ridges, strict=True):
            penalty[:-1, :-1] += weight * (term @ term.T)
        decrement += self.by_candidate.step(self.design.reshape(dimensions + 2, -1), penalty, candidates)[1]
        return point, loss - self.least_loss, ridge, decrement


class _Mixer:
    """Anderson (1965): of the recent sweeps' results, the blend whose moves most nearly cancel."""

    def __init__(self, size: int) -> None:
        self.results, self.moves = np.empty((2, SWEEPS_MIXED, size))
        self.overlap = np.empty((SWEEPS_MIXED, SWEEPS_MIXED))
        self.seen = 0

    def next_point(self, point: Floats, result: Floats) -> Floats:
        slot, count = self.seen % SWEEPS_MIXED, min(self.seen + 1, SWEEPS_MIXED)
        self.seen += 1
        self.results[slot], self.moves[slot] = result, result - point
        self.overlap[slot, :count] = self.overlap[:count, slot] = self.moves[:count] @ self.moves[slot]
        overlap = self.overlap[:count, :count]
        blend = np.linalg.solve(overlap + np.diag(1e-10 * overlap.diagonal() + 1e-300), np.ones(count))
        return np.asarray(blend / blend.sum() @ self.results[:count])


def sweeps(cells: Cells, start: Factors, dynamic: bool, tolerance: float = TOLERANCE) -> Iterator[Sweep]:
    """Sweeps of falling penalised deviance, until their decrement is under `tolerance` of it."""
    alternation = _Alternation(cells, start.score.shape[1], dynamic)
    point = safe = alternation.pack(start)
    mixer = _Mixer(len(point))
    ceiling = np.inf
    for number in range(1, MOST_SWEEPS + 1):
        with np.errstate(all="ignore"):
            result, deviance, ridge, decrement = alternation.sweep(point)
        penalised = deviance + ridge
        if point is not safe and not penalised <= ceiling:
            # The blend went too far. A plain sweep never does.
            point, mixer.seen = safe, 0
            continue
        converged = decrement <= tolerance * max(penalised, len(cells.votes))
        yield Sweep(alternation.unpack(result), number, deviance, penalised, decrement, converged)
        if converged:
            return
        ceiling = penalised + 1e-12 * alternation.least_loss  # Room for rounding.
        point, safe = mixer.next_point(point, result), result


def fit_poisson(start: Factors, cells: Cells, dynamic: bool, tolerance: float = TOLERANCE) -> Sweep:
    """The last of `sweeps`."""
    return deque(sweeps(cells, start, dynamic, tolerance), maxlen=1)[0]
