"""What the chains hold fixed: the noise variances, by stochastic EM, and the mixture, by Powell's method.

Thousands of precincts settle these far more closely than any result needs. Some of them trade off against
each other without changing a result, and chains would wander along those ridges for ever.
"""

from dataclasses import dataclass, replace

import numpy as np

from electorate.jobs.core.context import Context
from electorate.jobs.positions.panel import Panel
from electorate.kernels.arrays import Floats
from electorate.kernels.gaussian import Indices
from electorate.kernels.positions import DEGREES, Cells, Prior, State, averaged, refitted, sweep, variances
from electorate.kernels.positions_mixture import MEAN, SD, MixtureTarget, as_mixture
from electorate.kernels.powell import maximise

_SWEEPS = 90
# Typical of American general elections, and kept where the data cannot tell, as with a single contest.
_EXCESS_SD, _OWN, _DRIFT_SD = 0.03, 0.25, 0.08
# A cell this many scales from its fit may be in conflict with its precinct's others.
_CONFLICT = 5.0
# The noise scale above which a contest is taken not to be fought on the same lines as the others.
STRAY_SD = 0.25
_BINS_PER_SD, _FURTHEST = 8, 5.0
_RESTARTS_PER_TASK = 20
# Log-posteriors closer than this count as one optimum.
_SAME_OPTIMUM = 1.0


@dataclass(frozen=True)
class Pilot:
    """Where one state's chains start.

    Attributes:
        positions: The mean of `kernels.positions.averaged`.
        conflicted: The precincts whose cells disagree.
        offsets: Each precinct's position from its region's, as its own votes measure it, with variance
            `error`.
    """

    cells: Cells
    prior: Prior
    state: State
    positions: Floats
    conflicted: Indices
    offsets: Floats
    error: Floats


def _first_state(cells: Cells, ballot: Indices) -> State:
    ballots, years = len(cells.shared_binomial), len(cells.year_weight)
    implied = cells.level_mean[cells.level] - cells.probit
    voted = np.bincount(ballot, implied, ballots) / np.bincount(ballot, None, ballots).clip(min=1)
    return State(
        loadings=np.ones(len(cells.contest_year)),
        levels=cells.level_mean.copy(),
        voted=voted,
        positions=voted.reshape(-1, years).mean(axis=1),
        cluster=np.zeros(ballots // years, np.uint32),
        precision=np.ones(len(ballot)),
        residual=voted[ballot] - implied,
    )


def _fitting_degrees(squares: Floats) -> int:
    """Of the kernel's choices, the one whose variance, at its own scale, is nearest the residuals'."""

    def mismatch(degrees: int) -> float:
        scale = 1.0
        for _ in range(10):
            scale = float(np.mean(squares * (degrees + 1) / (degrees + squares / scale)))
        return float(abs(np.log(squares.mean() * (degrees - 2) / (degrees * scale))))

    return min(DEGREES, key=mismatch)


def _without_stray_contests(cells: Cells, excess: Floats) -> Cells:
    """A contest that does not follow the others must not set the origin or the unit."""
    year, follows = cells.contest_year, excess < STRAY_SD**2
    kept = np.bincount(year, cells.contest_weight * follows)[year]
    factor = np.where(kept > 0, follows / kept.clip(min=1e-12), 1.0)
    return cells._replace(
        contest_weight=cells.contest_weight * factor,
        level_weight=cells.level_weight * np.append(factor, 0)[cells.level_contest],
    )


def _normalise(cells: Cells, state: State) -> None:
    """Give the average contest a loading of 1, which the priors' sds assume. No fitted value changes."""
    unit = (cells.year_weight[cells.contest_year] * cells.contest_weight) @ state.loadings
    state.loadings[:] /= unit
    state.voted[:] *= unit
    state.positions[:] *= unit
    state.levels[cells.level_contest == len(state.loadings)] *= unit


def _piloted(task: tuple[np.random.Generator, Cells]) -> Pilot:
    random, cells = task
    cells = cells._replace(level_mean=cells.level_mean.copy())
    contests, years, levels = len(cells.contest_year), len(cells.year_weight), len(cells.level_mean)
    ballot = np.repeat(np.arange(len(cells.starts) - 1, dtype=np.uint32), np.diff(cells.starts))
    state, room = _first_state(cells, ballot), np.zeros((levels, levels))
    normal = np.array([[1.0], [0.0], [0.5]])
    start = prior = Prior(
        np.full(contests, _EXCESS_SD**2), _OWN, _DRIFT_SD**2 * (years > 1), DEGREES[0], normal
    )
    races = cells.level_contest < contests
    contest, weight = cells.level_contest[races], cells.level_weight[races] + 1e-12
    positions, squares = np.zeros((years + 1, len(state.positions))), np.zeros(len(ballot))
    for turn in range(_SWEEPS):
        spreads = variances(cells, prior)
        sweep(cells, prior, state, spreads, ballot[:0], room, 0, random)
        prior = refitted(cells, prior, state, spreads, start)
        _normalise(cells, state)
        offsets = state.positions - state.levels[cells.region]
        normal[SD] = np.sqrt((offsets @ offsets + 0.3**2) / (len(offsets) + 1))
        typical = np.bincount(contest, weight * state.levels[races]) / np.bincount(contest, weight)
        cells.level_mean[races] = typical[contest]
        if turn == _SWEEPS // 3:
            prior = prior._replace(degrees=_fitting_degrees(state.residual**2 / spreads[0]))
            cells = _without_stray_contests(cells, prior.excess)
        if turn >= _SWEEPS // 2:
            positions += averaged(cells, state) / (_SWEEPS // 2)
            squares += state.residual**2 / spreads[0] / (_SWEEPS // 2)
    conflicted = np.unique(ballot[squares > _CONFLICT**2] // years)
    return Pilot(cells, prior, state, positions, conflicted, *_measured(cells, prior, state, ballot))


def _measured(cells: Cells, prior: Prior, state: State, ballot: Indices) -> tuple[Floats, Floats]:
    """By weighted least squares, with no help from the prior. Precincts without votes are left out."""
    loading, closeness = state.loadings[cells.contest], variances(cells, prior)[1]
    evidence = np.bincount(ballot, state.precision * loading**2, len(closeness))
    lean = np.bincount(
        ballot, state.precision * loading * (state.levels[cells.level] - cells.probit), len(closeness)
    )
    passed = closeness / (evidence + closeness)
    evidence, lean = (
        (part * passed).reshape(len(state.positions), -1).sum(axis=1) for part in (evidence, lean)
    )
    seen = evidence > 0
    return lean[seen] / evidence[seen] - state.levels[cells.region[seen]], 1 / evidence[seen]


def _binned(pilots: list[Pilot]) -> MixtureTarget:
    """All states' precincts, each state's in its own sds. The search's cost then does not grow with them."""
    position = np.concatenate([one.offsets / one.prior.mixture[SD, 0] for one in pilots])
    error = np.concatenate([one.error / one.prior.mixture[SD, 0] ** 2 for one in pilots])
    position = position.clip(-_FURTHEST, _FURTHEST)
    keys = np.round(position * _BINS_PER_SD) * 4 + np.digitize(error, [0.03, 0.3])
    _, place, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return MixtureTarget(
        np.bincount(place, position) / counts, np.bincount(place, error) / counts, counts.astype(float)
    )


def _restart(random: np.random.Generator, target: MixtureTarget, clusters: int) -> tuple[float, Floats]:
    point = np.concatenate(
        [np.zeros(clusters), random.normal(size=clusters), random.normal(-1, 0.5, clusters)]
    )
    value, _ = maximise(target, point, np.eye(len(point)))
    mixture = as_mixture(point)
    return value, np.ascontiguousarray(mixture[:, mixture[MEAN].argsort()])


def run_pilots(
    context: Context, panels: list[Panel], clusters: int, restarts: int
) -> tuple[list[Pilot], int]:
    """Each state's pilot, and how many of the restarts reached the best mixture, whose shape they share."""
    with context.stage("pilot"):
        starts = [(context.random("pilot", place), panel.cells) for place, panel in enumerate(panels)]
        pilots = context.tasks.map(_piloted, starts)
    with context.stage("search"):
        found = context.repeat(
            "restart", restarts, _restart, _binned(pilots), clusters, batch=_RESTARTS_PER_TASK
        )
    best, shape = max(found, key=lambda optimum: optimum[0])

    def with_mixture(pilot: Pilot) -> Pilot:
        mixture = shape.copy()
        mixture[[MEAN, SD]] *= pilot.prior.mixture[SD, 0]
        return replace(pilot, prior=pilot.prior._replace(mixture=mixture))

    return [*map(with_mixture, pilots)], sum(value > best - _SAME_OPTIMUM for value, _ in found)
