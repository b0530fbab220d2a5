"""Tables of groups by choices, of which each unit shows only the margins.

In unit i, a member of group g makes choice c with a chance proportional to exp(θ[g, c] + place[i, c]). So all
units share the odds ratios, and the place effect is conformity × log(local popularity) + covariates + noise.
"""

import math
from typing import NamedTuple

import numpy as np

from electorate.kernels.arrays import Floats
from electorate.kernels.compiler import helper, kernel
from electorate.kernels.lanes import WIDTH, broadcast, load, scratch, store, total

# The degrees of freedom of a unit's Student-t residual.
TAIL_WEIGHT = 8.0
# In votes squared. It keeps a choice that nobody is expected to make from having no variance.
_LEAST_VARIANCE = 0.1
_TINY = 1e-200
_MAX_STEPS = 500


class Units(NamedTuple):
    """A row for each unit. `surroundings` is its groups' shares, less what is due to chance."""

    people: Floats
    votes: Floats
    surroundings: Floats
    covariates: Floats


class Parameters(NamedTuple):
    """`chances` (groups, choices) is softmax θ, and `popularity` its mean over everyone."""

    chances: Floats
    group_shares: Floats
    popularity: Floats
    conformity: float
    slopes: Floats
    place_variance: Floats


@helper
def _cholesky(matrix: Floats) -> None:
    """In place, in the lower triangle."""
    for row in range(len(matrix)):
        for column in range(row + 1):
            rest = matrix[row, column]
            for inner in range(column):
                rest -= matrix[row, inner] * matrix[column, inner]
            matrix[row, column] = math.sqrt(rest) if row == column else rest / matrix[column, column]


@helper
def _invert_lower(factor: Floats, inverse: Floats) -> None:
    for row in range(len(factor)):
        for column in range(len(factor)):
            rest = 1.0 if row == column else 0.0
            for inner in range(column, row):
                rest -= factor[row, inner] * inverse[inner, column]
            inverse[row, column] = rest / factor[row, row]


@helper
def _tilt(
    chances: Floats,
    odds: Floats,
    people: Floats,
    votes: Floats,
    local: Floats,
    residual: Floats,
    spread: Floats,
) -> None:
    """Fill in a unit's `local` chances, its `residual` votes, and their multinomial covariance, `spread`.

    That covariance is also the slope of the expected votes in the log of `odds`.
    """
    groups, choices = chances.shape
    for choice in range(choices):
        residual[choice] = votes[choice]
        for other in range(choices):
            spread[choice, other] = 0.0
    for group in range(groups):
        whole = _TINY
        for choice in range(choices):
            whole += chances[group, choice] * odds[choice]
        for choice in range(choices):
            local[group, choice] = chances[group, choice] * odds[choice] / whole
        for choice in range(choices):
            expected = people[group] * local[group, choice]
            residual[choice] -= expected
            spread[choice, choice] += expected
            for other in range(choices):
                spread[choice, other] -= expected * local[group, other]


@helper
def _dispersion_score(whiten: Floats, residual: Floats, local: Floats, people: Floats, score: Floats) -> None:
    """The slope in θ of the Normal log density through the multinomial part of its covariance V.

    That is ½ tr(B dV), with B = V⁻¹ r r' V⁻¹ − V⁻¹. A split group adds more variance than a loyal one.
    """
    groups, choices = local.shape
    score[:] = 0.0
    for row in range(choices + 1):
        # Row `choices` of `whiten` is scratch for V⁻¹ r, so that B is a signed sum of outer products.
        sign = -0.5
        if row == choices:
            sign = 0.5
            for choice in range(choices):
                whiten[row, choice] = 0.0
                for inner in range(choice, choices):
                    whiten[row, choice] += whiten[inner, choice] * residual[inner]
        for group in range(groups):
            mean = variance = 0.0
            for choice in range(choices):
                mean += local[group, choice] * whiten[row, choice]
            for choice in range(choices):
                variance += local[group, choice] * (whiten[row, choice] - mean) ** 2
            for choice in range(choices):
                excess = (whiten[row, choice] - mean) ** 2 - variance
                score[group * choices + choice] += sign * people[group] * local[group, choice] * excess


@kernel
def linearise(units: Units, model: Parameters) -> tuple[Floats, Floats, Floats]:
    """The units' terms in a step of Fisher scoring, under a Normal approximation to their votes.

    Returns:
        A weighted least-squares problem, with a row for each unit and choice: the slopes of the expected
        votes in θ and in the covariates' effects, and last the residual. Then each unit's
        `_dispersion_score`. Then, by choice, the place effects' squared scores, and their expectation.
    """
    (groups, choices), count = model.chances.shape, len(units.people)
    cells, covariates = groups * choices, len(model.slopes)
    rows = np.empty((count, choices, cells + covariates * choices + 1))
    dispersion, place_squares = np.empty((count, cells)), np.zeros((2, choices))
    local, spread = np.empty((groups, choices)), np.empty((choices, choices))
    covariance, whiten = np.empty((choices, choices)), np.empty((choices + 1, choices))
    popularity, odds, residual = np.empty(choices), np.empty(choices), np.empty(choices)
    standard, by_place, indirect = np.empty(choices), np.empty(choices), np.empty(choices)
    for unit in range(count):
        people, around = units.people[unit], units.surroundings[unit]
        for choice in range(choices):
            popularity[choice] = place = 0.0
            for group in range(groups):
                popularity[choice] += around[group] * model.chances[group, choice]
            for covariate in range(covariates):
                place += units.covariates[unit, covariate] * model.slopes[covariate, choice]
            place += model.conformity * math.log(popularity[choice] / model.popularity[choice])
            odds[choice] = math.exp(place)
        _tilt(model.chances, odds, people, units.votes[unit], local, residual, spread)

        # Residuals add up to zero, so adding a constant makes the covariance invertible and changes nothing.
        size = people.sum()
        for choice in range(choices):
            for other in range(choice + 1):
                entry = size + spread[choice, other] + (_LEAST_VARIANCE if other == choice else 0.0)
                for inner in range(choices):
                    entry += spread[choice, inner] * model.place_variance[inner] * spread[other, inner]
                covariance[choice, other] = entry
        _cholesky(covariance)
        _invert_lower(covariance, whiten)

        distance = 0.0
        for row in range(choices):
            standard[row] = 0.0
            for choice in range(row + 1):
                standard[row] += whiten[row, choice] * residual[choice]
            distance += standard[row] ** 2
        weight = math.sqrt((TAIL_WEIGHT + choices - 1) / (TAIL_WEIGHT + distance))
        for row in range(choices):
            standard[row] *= weight
            residual[row] = 0.0
        _dispersion_score(whiten, standard, local, people, dispersion[unit])

        for row in range(choices):
            for choice in range(choices):
                by_place[choice] = 0.0
                for inner in range(row + 1):
                    by_place[choice] += whiten[row, inner] * spread[inner, choice]
                residual[choice] += by_place[choice] * standard[row]
                place_squares[1, choice] += by_place[choice] ** 2
            for group in range(groups):
                # θ acts directly, and through the popularity to which everyone in the unit conforms.
                mean = indirect_sum = 0.0
                for choice in range(choices):
                    mean += whiten[row, choice] * local[group, choice]
                    pull = around[group] / popularity[choice]
                    pull -= model.group_shares[group] / model.popularity[choice]
                    indirect[choice] = (
                        model.conformity * pull * by_place[choice] * model.chances[group, choice]
                    )
                    indirect_sum += indirect[choice]
                for choice in range(choices):
                    slope = people[group] * local[group, choice] * (whiten[row, choice] - mean)
                    slope += indirect[choice] - indirect_sum * model.chances[group, choice]
                    rows[unit, row, group * choices + choice] = weight * slope
            for covariate in range(covariates):
                for choice in range(choices):
                    slope = by_place[choice] * units.covariates[unit, covariate]
                    rows[unit, row, cells + covariate * choices + choice] = weight * slope
            rows[unit, row, -1] = standard[row]
        for choice in range(choices):
            place_squares[0, choice] += residual[choice] ** 2
    return rows.reshape(count * choices, -1), dispersion, place_squares


@kernel
def fit_margins(chances: Floats, people: Floats, votes: Floats) -> Floats:
    """Each unit's table (units, groups, choices) with the odds ratios of `chances`, and the unit's margins.

    This is the limit of iterative proportional fitting, which crawls where a table is nearly determined.
    Newton's method does not, and steps cut to log(1 + δ) / δ always descend (Sun and Tran-Dinh 2019).
    """
    (groups, choices), count = chances.shape, len(people)
    tables = np.empty((count, groups, choices))
    local, spread, inverse = (
        np.empty((groups, choices)),
        np.empty((choices, choices)),
        np.empty((choices, choices)),
    )
    odds, residual, step = np.empty(choices), np.empty(choices), np.empty(choices)
    for unit in range(count):
        size = people[unit].sum()
        for choice in range(choices):
            odds[choice] = 1.0 if votes[unit, choice] > 0 else 0.0
        for _ in range(_MAX_STEPS):
            _tilt(chances, odds, people[unit], votes[unit], local, residual, spread)
            worst = 0.0
            for choice in range(choices):
                worst = max(worst, abs(residual[choice]))
                spread[choice, choice] += 1e-12 * size
                step[choice] = 0.0
            if worst <= 1e-12 * size:
                break
            _cholesky(spread)
            _invert_lower(spread, inverse)
            for row in range(choices):
                standard = 0.0
                for choice in range(row + 1):
                    standard += inverse[row, choice] * residual[choice]
                for choice in range(row + 1):
                    step[choice] += inverse[row, choice] * standard
            span = step.max() - step.min() + _TINY
            for choice in range(choices):
                odds[choice] *= math.exp(step[choice] * math.log1p(span) / span)
        for group in range(groups):
            for choice in range(choices):
                tables[unit, group, choice] = people[unit, group] * local[group, choice]
    return tables


@kernel
def refitted_sums(tables: Floats, factors: Floats) -> Floats:
    """The sum of the units' `tables`, once each is multiplied by `factors` and fitted to its margins again.

    `factors` and the sums are (blocks, groups × choices, WIDTH), with a draw in each lane. Iterative
    proportional fitting stops when the groups' totals are right to about 0.2%.
    """
    count, groups, choices = tables.shape
    cells = groups * choices
    sums = np.zeros(factors.shape)
    seeds, by_group, by_choice = scratch(cells), scratch(groups), scratch(choices)
    people, votes = np.empty(groups), np.empty(choices)
    for unit in range(count):
        people[:], votes[:] = 0.0, 0.0
        for group in range(groups):
            for choice in range(choices):
                people[group] += tables[unit, group, choice]
                votes[choice] += tables[unit, group, choice]
        tolerance = 4e-6 * WIDTH * people.sum()
        for block in range(len(factors)):
            first = block * cells
            for group in range(groups):
                for choice in range(choices):
                    cell = group * choices + choice
                    store(seeds, cell, tables[unit, group, choice] * load(factors, first + cell))
            for choice in range(choices):
                store(by_choice, choice, 1.0)
            for _ in range(_MAX_STEPS):
                for group in range(groups):
                    whole = broadcast(_TINY)
                    for choice in range(choices):
                        whole += load(seeds, group * choices + choice) * load(by_choice, choice)
                    store(by_group, group, people[group] / whole)
                misfit = broadcast(0.0)
                for choice in range(choices):
                    whole = broadcast(_TINY)
                    for group in range(groups):
                        whole += load(seeds, group * choices + choice) * load(by_group, group)
                    gap = whole * load(by_choice, choice) - votes[choice]
                    misfit += gap * gap * (1 / (votes[choice] + _TINY))
                    store(by_choice, choice, votes[choice] / whole)
                if total(misfit) <= tolerance:
                    break
            for group in range(groups):
                for choice in range(choices):
                    cell = group * choices + choice
                    fitted = load(seeds, cell) * load(by_group, group) * load(by_choice, choice)
                    store(sums, first + cell, load(sums, first + cell) + fitted)
    return sums
