"""A Gibbs sampler for the precincts of one state.

    probit of a cell = level[race] − loading[contest] × voted[precinct, year] + t noise
    voted[precinct, year] ~ N(position[precinct], (1 − own) × binomial variance + drift)
    position[precinct] − level[region] ~ a mixture of normals

`voted` is the mean position of those who voted. The same people vote in all of a year's races, so
most of the binomial noise is shared through it, and only a part `own` is left to each cell.

Given the t weights and the clusters, all but the loadings is jointly Gaussian, and is drawn at once: the
levels with the precincts integrated out, and then the precincts. That draw is over-relaxed (Adler
1981): it leans away from the last one, which offsets the weights' memory of it.
"""

import math
from typing import NamedTuple

import numpy as np

from electorate.kernels.arrays import Floats
from electorate.kernels.compiler import helper, kernel, summing_kernel
from electorate.kernels.gaussian import Elimination, Indices, draw_gaussian
from electorate.kernels.positions_mixture import MEAN, SD, WEIGHT
from electorate.kernels.special import exp, log

# The noise's degrees of freedom. With these, a weight's gamma draw is a sum of three exponentials, or two.
DEGREES = (5, 3)
LOADING_SD = 0.15
# The weight of a variance's starting value, in cells.
_PRIOR_CELLS = 2.0
_THIRD = 2.0**17
_HOPS, _STRETCHES = 2, 8
# The correlation of a Gaussian draw with the last. A stronger one would slow the mixing of the tails.
_RELAXATION = -0.8
_FRESH_SPREAD = math.sqrt((1 + _RELAXATION) / (1 - _RELAXATION))


class Cells(NamedTuple):
    """One state's cells. Those of precinct i in year t begin at `starts[i × years + t]`.

    Attributes:
        binomial: The binomial variance of `probit`. `split` is the variance added in a part of a precinct.
        level: By cell, and `region` by precinct: places in the vector of levels, the races and regions.
        shared_binomial: By precinct and year.
        level_contest: By level; a region has one past the last contest. `level_mean` and `level_sd` are the
            prior.
        level_weight: The weight of a level, and `contest_weight` of a contest, in its year's average contest.
        joint_every: The sweeps from one joint draw to the next. Between them, levels and precincts take
            turns.
    """

    starts: Indices
    probit: Floats
    binomial: Floats
    split: Floats
    level: Indices
    contest: Indices
    region: Indices
    shared_binomial: Floats
    level_contest: Indices
    level_mean: Floats
    level_sd: Floats
    level_weight: Floats
    contest_year: Indices
    contest_weight: Floats
    year_weight: Floats
    pattern: Elimination
    joint_every: int


class Prior(NamedTuple):
    """`excess` is a variance by contest, and `mixture` has the rows WEIGHT, MEAN and SD."""

    excess: Floats
    own: float
    drift: float
    degrees: int
    mixture: Floats


class State(NamedTuple):
    """What a sweep updates in place. `precision` is each cell's, given its t weight."""

    loadings: Floats
    levels: Floats
    voted: Floats
    positions: Floats
    cluster: Indices
    precision: Floats
    residual: Floats


class Summaries(NamedTuple):
    """Linear functions of `averaged` in compressed rows, and the voters' weights by year and precinct."""

    starts: Indices
    columns: Indices
    values: Floats
    voters: Floats


@helper
def _add_precincts(
    cells: Cells, prior: Prior, state: State, closeness: Floats, room: Floats, shift: Floats
) -> None:
    """Add the precincts' evidence on the levels, with their own positions integrated out."""
    years = len(cells.year_weight)
    pulls, ties, sums = np.empty(len(cells.level)), np.empty(len(cells.level)), np.empty((len(closeness), 2))
    for precinct in range(len(state.positions)):
        home, cluster = cells.region[precinct], state.cluster[precinct]
        home_precision, centre = prior.mixture[SD, cluster] ** -2, prior.mixture[MEAN, cluster]
        # With the levels at zero, the position has precision `total` and mean `lean / total`.
        total, lean = home_precision, home_precision * centre
        for ballot in range(precinct * years, (precinct + 1) * years):
            evidence = measured = 0.0
            for cell in range(cells.starts[ballot], cells.starts[ballot + 1]):
                loading = state.loadings[cells.contest[cell]]
                pulls[cell] = pull = state.precision[cell] * loading
                evidence += pull * loading
                measured -= pull * cells.probit[cell]
            sums[ballot, 0], sums[ballot, 1] = evidence, measured
            passed = closeness[ballot] / (evidence + closeness[ballot])
            total += evidence * passed
            lean += measured * passed
            for cell in range(cells.starts[ballot], cells.starts[ballot + 1]):
                ties[cell] = pulls[cell] * passed
        spread, last = 1 / total, cells.starts[(precinct + 1) * years]
        for ballot in range(precinct * years, (precinct + 1) * years):
            end, variance = cells.starts[ballot + 1], 1 / (sums[ballot, 0] + closeness[ballot])
            for cell in range(cells.starts[ballot], end):
                level, pull, tie = cells.level[cell], pulls[cell] * variance, ties[cell] * spread
                shift[level] += (
                    state.precision[cell] * cells.probit[cell] + pull * sums[ballot, 1] + tie * lean
                )
                room[level, level] += state.precision[cell]
                room[level, home] -= tie * home_precision
                same_year = pull + tie * closeness[ballot] * variance
                for other in range(cell, end):
                    room[level, cells.level[other]] -= same_year * pulls[other]
                for other in range(end, last):
                    room[level, cells.level[other]] -= tie * ties[other]
        room[home, home] += home_precision - home_precision**2 * spread
        shift[home] += home_precision * (lean * spread - centre)


@helper
def _relaxed(last: float, fresh: float) -> float:
    """`fresh` is a draw with _FRESH_SPREAD times the sd."""
    return _RELAXATION * last + (1 - _RELAXATION) * fresh


@helper
def _normal(lean: float, total: float, spread: float, random: np.random.Generator) -> float:
    """A draw with mean `lean / total`, and `spread` times the sd that the precision `total` gives."""
    return (lean + spread * random.standard_normal() * math.sqrt(total)) / total


@helper
def _draw_precincts(
    cells: Cells, prior: Prior, state: State, closeness: Floats, levels: Floats, random: np.random.Generator
) -> None:
    """Given `levels`, which are the fresh ones of a joint draw, or else the state's own."""
    years = len(cells.year_weight)
    evidences, leans = np.empty(years), np.empty(years)
    for precinct in range(len(state.positions)):
        cluster = state.cluster[precinct]
        total = prior.mixture[SD, cluster] ** -2
        lean = total * (prior.mixture[MEAN, cluster] + levels[cells.region[precinct]])
        for year in range(years):
            ballot, evidence, measured = precinct * years + year, 0.0, 0.0
            for cell in range(cells.starts[ballot], cells.starts[ballot + 1]):
                loading = state.loadings[cells.contest[cell]]
                pull = state.precision[cell] * loading
                evidence += pull * loading
                measured += pull * (levels[cells.level[cell]] - cells.probit[cell])
            evidences[year], leans[year] = evidence, measured
            passed = closeness[ballot] / (evidence + closeness[ballot])
            total += evidence * passed
            lean += measured * passed
        position = _normal(lean, total, _FRESH_SPREAD, random)
        state.positions[precinct] = _relaxed(state.positions[precinct], position)
        for year in range(years):
            ballot = precinct * years + year
            fresh = _normal(
                leans[year] + closeness[ballot] * position,
                evidences[year] + closeness[ballot],
                _FRESH_SPREAD,
                random,
            )
            state.voted[ballot] = voted = _relaxed(state.voted[ballot], fresh)
            for cell in range(cells.starts[ballot], cells.starts[ballot + 1]):
                fitted = state.levels[cells.level[cell]] - state.loadings[cells.contest[cell]] * voted
                state.residual[cell] = cells.probit[cell] - fitted


@helper
def _mixture_height(mixture: Floats, offset: float) -> float:
    height = 1e-300
    for k in range(mixture.shape[1]):
        height += (
            mixture[WEIGHT, k]
            / mixture[SD, k]
            * exp(-0.5 * ((offset - mixture[MEAN, k]) / mixture[SD, k]) ** 2)
        )
    return height


@helper
def _hop(
    cells: Cells,
    prior: Prior,
    state: State,
    conflicted: Indices,
    spreads: tuple[Floats, Floats],
    random: np.random.Generator,
) -> None:
    """Where two cells conflict, either may be the outlier. These Metropolis steps move between such modes.

    A step is the gap between what two of the precinct's cells imply, and moves one year or all of them. The t
    weights and the cluster are integrated out, and the next sweep draws them first.
    """
    years, (variance, closeness) = len(cells.year_weight), spreads
    for precinct in conflicted:
        first, last = cells.starts[precinct * years], cells.starts[(precinct + 1) * years]
        for turn in range(_HOPS):
            step, whole = 0.0, years == 1 or turn % 2 == 0
            for sign in (1.0, -1.0):
                cell = first + int(random.random() * (last - first))
                step += sign * state.residual[cell] / state.loadings[cells.contest[cell]]
            begin = precinct * years + (0 if whole else int(random.random() * years))
            end = begin + (years if whole else 1)
            if whole:
                offset = state.positions[precinct] - state.levels[cells.region[precinct]]
                ratio = _mixture_height(prior.mixture, offset + step) / _mixture_height(prior.mixture, offset)
            else:
                away = state.voted[begin] - state.positions[precinct]
                ratio = math.exp(-0.5 * step * (2 * away + step) * closeness[begin])
            for cell in range(cells.starts[begin], cells.starts[end]):
                moved, base = (
                    state.residual[cell] + state.loadings[cells.contest[cell]] * step,
                    prior.degrees * variance[cell],
                )
                ratio *= ((base + state.residual[cell] ** 2) / (base + moved**2)) ** (
                    (prior.degrees + 1) // 2
                )
            if random.random() < ratio:
                state.positions[precinct] += whole * step
                for ballot in range(begin, end):
                    state.voted[ballot] += step
                for cell in range(cells.starts[begin], cells.starts[end]):
                    state.residual[cell] += state.loadings[cells.contest[cell]] * step


@helper
def _draw_weights(state: State, degrees: int, variance: Floats, random: np.random.Generator) -> None:
    """One uniform's 53 bits make three, and the log of their product is a gamma draw."""
    precision, residual = state.precision, state.residual
    for cell in range(len(variance)):
        precision[cell] = random.random()
    for cell in range(len(variance)):
        first = np.floor(precision[cell] * _THIRD)
        rest = precision[cell] * _THIRD - first
        second = np.floor(rest * _THIRD)
        third = rest * _THIRD - second + 0.5 / _THIRD**2 if degrees == 5 else 1.0
        gamma = -log((first + 0.5) * (second + 0.5) * third / _THIRD**2)
        precision[cell] = 2 * gamma / (degrees * variance[cell] + residual[cell] ** 2)


@helper
def _draw_clusters(cells: Cells, mixture: Floats, state: State, random: np.random.Generator) -> None:
    clusters, precincts = mixture.shape[1], len(state.positions)
    offset, below = np.empty(precincts), np.zeros((clusters + 1, precincts))
    for precinct in range(precincts):
        offset[precinct] = state.positions[precinct] - state.levels[cells.region[precinct]]
    for k in range(clusters):
        height, mean, rate = mixture[WEIGHT, k] / mixture[SD, k], mixture[MEAN, k], -0.5 / mixture[SD, k] ** 2
        for precinct in range(precincts):
            below[k + 1, precinct] = below[k, precinct] + height * exp(rate * (offset[precinct] - mean) ** 2)
    for precinct in range(precincts):
        point, chosen = random.random() * below[clusters, precinct], 0
        for k in range(1, clusters):
            chosen += below[k, precinct] < point
        state.cluster[precinct] = chosen


@helper
def _draw_races(cells: Cells, state: State, random: np.random.Generator) -> None:
    """The loadings, with the races' levels integrated out, and then those levels.

    These draws are not over-relaxed: a second reflection in each sweep would undo the first.
    """
    contests, moments = len(state.loadings), np.zeros((len(state.levels), 5))
    for ballot, voted in enumerate(state.voted):
        for cell in range(cells.starts[ballot], cells.starts[ballot + 1]):
            level, weight, probit = cells.level[cell], state.precision[cell], cells.probit[cell]
            moments[level, 0] += weight
            moments[level, 1] += weight * voted
            moments[level, 2] += weight * voted**2
            moments[level, 3] += weight * probit
            moments[level, 4] += weight * probit * voted
    # The last entries take the regions, which have no cells.
    totals, leans = np.full(contests + 1, LOADING_SD**-2), np.full(contests + 1, LOADING_SD**-2)
    for level, contest in enumerate(cells.level_contest):
        moments[level, 0] += cells.level_sd[level] ** -2
        moments[level, 3] += cells.level_sd[level] ** -2 * cells.level_mean[level]
        centre = moments[level, 1] / moments[level, 0]
        totals[contest] += moments[level, 2] - centre * moments[level, 1]
        leans[contest] += centre * moments[level, 3] - moments[level, 4]
    for contest in range(contests):
        state.loadings[contest] = _normal(leans[contest], totals[contest], 1.0, random)
    for level, contest in enumerate(cells.level_contest):
        if contest < contests:
            lean = moments[level, 3] + state.loadings[contest] * moments[level, 1]
            state.levels[level] = _normal(lean, moments[level, 0], 1.0, random)


@helper
def _stretch_years(cells: Cells, state: State, closeness: Floats, random: np.random.Generator) -> None:
    """Metropolis steps that widen a year's `voted` and shrink its loadings alike, which changes no fit.

    Each pins the other so tightly that, drawn in turn, they would only creep this way.
    """
    years, precincts = len(cells.year_weight), len(state.positions)
    for year in range(years):
        weights = squares = products = loadings = loading_squares = 0.0
        dimensions = precincts
        for precinct, position in enumerate(state.positions):
            ballot = precinct * years + year
            weights += closeness[ballot]
            squares += closeness[ballot] * state.voted[ballot] ** 2
            products += closeness[ballot] * state.voted[ballot] * position
        for contest, loading in enumerate(state.loadings):
            if cells.contest_year[contest] == year:
                dimensions -= 1
                loadings += loading / LOADING_SD**2
                loading_squares += loading**2 / LOADING_SD**2
        stretch, height = 1.0, products + loadings - 0.5 * (squares + loading_squares)
        for _ in range(_STRETCHES):
            tried = stretch * math.exp(4 * random.standard_normal() / math.sqrt(weights))
            new = dimensions * math.log(tried) + tried * products + loadings / tried
            new -= 0.5 * (squares * tried**2 + loading_squares / tried**2)
            if math.log(random.random()) < new - height:
                stretch, height = tried, new
        for ballot in range(year, len(closeness), years):
            state.voted[ballot] *= stretch
        for contest in range(len(state.loadings)):
            if cells.contest_year[contest] == year:
                state.loadings[contest] /= stretch


@kernel
def variances(cells: Cells, prior: Prior) -> tuple[Floats, Floats]:
    """The squared scale of each cell's noise, and the precision of each `voted` around its position."""
    variance, closeness = np.empty(len(cells.probit)), np.empty(len(cells.shared_binomial))
    for cell, contest in enumerate(cells.contest):
        variance[cell] = prior.excess[contest] + prior.own * cells.binomial[cell] + cells.split[cell]
    for ballot, binomial in enumerate(cells.shared_binomial):
        closeness[ballot] = 1 / ((1 - prior.own) * binomial + prior.drift)
    return variance, closeness


@kernel
def sweep(
    cells: Cells,
    prior: Prior,
    state: State,
    spreads: tuple[Floats, Floats],
    conflicted: Indices,
    room: Floats,
    turn: int,
    random: np.random.Generator,
) -> None:
    """Update everything once. `spreads` is from `variances`, and the `conflicted` precincts hop."""
    variance, closeness = spreads
    _draw_weights(state, prior.degrees, variance, random)
    _draw_clusters(cells, prior.mixture, state, random)
    _draw_races(cells, state, random)
    if len(cells.year_weight) > 1:
        _stretch_years(cells, state, closeness, random)
    levels = state.levels
    if turn % cells.joint_every == 0:
        shift = np.empty(len(levels))
        for level in range(len(levels)):
            room[level, level] = cells.level_sd[level] ** -2
            shift[level] = cells.level_mean[level] * room[level, level]
        _add_precincts(cells, prior, state, closeness, room, shift)
        levels = draw_gaussian(cells.pattern, room, shift, random, _FRESH_SPREAD)
        for level, fresh in enumerate(levels):
            state.levels[level] = _relaxed(state.levels[level], fresh)
    _draw_precincts(cells, prior, state, closeness, levels, random)
    _hop(cells, prior, state, conflicted, spreads, random)


@kernel
def refitted(cells: Cells, prior: Prior, state: State, spreads: tuple[Floats, Floats], start: Prior) -> Prior:
    """A step of stochastic EM for the variances: each grows by how much its residuals exceed it."""
    variance, closeness = spreads
    # Rows: each contest's excess, then `own`, then `drift`. Columns: weighted squares, and weights.
    sums = np.zeros((len(prior.excess) + 2, 2))
    for cell, contest in enumerate(cells.contest):
        square = state.residual[cell] ** 2 / variance[cell]
        square *= (prior.degrees + 1) / (prior.degrees + square)
        excess, own = (
            prior.excess[contest] / variance[cell],
            prior.own * cells.binomial[cell] / variance[cell],
        )
        sums[contest, 0] += excess * square
        sums[contest, 1] += excess
        sums[-2, 0] += own * square
        sums[-2, 1] += own
    for ballot, voted in enumerate(state.voted):
        if cells.starts[ballot + 1] > cells.starts[ballot]:
            share = prior.drift * closeness[ballot]
            sums[-1, 0] += (
                share * closeness[ballot] * (voted - state.positions[ballot // len(cells.year_weight)]) ** 2
            )
            sums[-1, 1] += share
    values, firsts = (
        np.append(prior.excess, (prior.own, prior.drift)),
        np.append(start.excess, (start.own, start.drift)),
    )
    values = (values * sums[:, 0] + _PRIOR_CELLS * firsts) / (sums[:, 1] + _PRIOR_CELLS)
    return Prior(values[:-2].copy(), min(values[-2], 0.95), values[-1], prior.degrees, prior.mixture)


@kernel
def averaged(cells: Cells, state: State) -> Floats:
    """(years + 1, precincts): positions in each year's average contest, and then over all years.

    Only these are identified: the state's own origin and unit may wander.
    """
    years, precincts = len(cells.year_weight), len(state.positions)
    loading, origin = np.zeros(years), np.zeros(years)
    for contest, year in enumerate(cells.contest_year):
        loading[year] += cells.contest_weight[contest] * state.loadings[contest]
    for level, weight in enumerate(cells.level_weight):
        if weight > 0:
            origin[cells.contest_year[cells.level_contest[level]]] += weight * state.levels[level]
    seen = np.zeros((years + 1, precincts))
    for year in range(years):
        for precinct in range(precincts):
            seen[year, precinct] = loading[year] * state.voted[precinct * years + year] - origin[year]
            seen[years, precinct] += cells.year_weight[year] * seen[year, precinct]
    return seen


@summing_kernel
def run_chain(
    cells: Cells,
    prior: Prior,
    state: State,
    conflicted: Indices,
    summaries: Summaries,
    sweeps: tuple[int, int, int],
    random: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Make `sweeps` = (warm-up, draws, thinning) from `state`.

    Returns a row for each draw: the summaries, then each year's variance between precincts. And the mean and
    mean square of `averaged`, since all precincts' draws would be too many to keep.
    """
    warmup, draws, thin = sweeps
    years, precincts = summaries.voters.shape
    rows = len(summaries.starts) - 1
    kept, moments = np.zeros((draws, rows + years)), np.zeros((2, (years + 1) * precincts))
    spreads, room = variances(cells, prior), np.zeros((len(state.levels), len(state.levels)))
    for draw in range(-1, draws):
        for turn in range(draw * thin, (draw + 1) * thin) if draw >= 0 else range(warmup):
            sweep(cells, prior, state, spreads, conflicted, room, turn, random)
        if draw < 0:
            continue
        seen = averaged(cells, state).ravel()
        for place, value in enumerate(seen):
            moments[0, place] += value
            moments[1, place] += value * value
        for row in range(rows):
            total = 0.0
            for entry in range(summaries.starts[row], summaries.starts[row + 1]):
                total += summaries.values[entry] * seen[summaries.columns[entry]]
            kept[draw, row] = total
        for year in range(years):
            mean = square = 0.0
            for precinct, weight in enumerate(summaries.voters[year]):
                mean += weight * seen[year * precincts + precinct]
                square += weight * seen[year * precincts + precinct] ** 2
            kept[draw, rows + year] = square - mean**2
    return kept, moments / draws
