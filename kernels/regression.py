"""A Gibbs sampler for multilevel regression with Student-t noise.

    outcome = design @ coefficients + scale[group] × t(DEGREES) + known normal error

The coefficients of one term share a normal prior, whose sd is fixed or itself has a half-normal prior. They
are all drawn at once, so terms that overlap cost no mixing.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from electorate.kernels.arrays import Floats
from electorate.kernels.compiler import helper, kernel
from electorate.kernels.gaussian import Elimination, Indices, draw_gaussian

DEGREES = 4
SCALE_PRIOR_ROWS = 2.0


class Regression(NamedTuple):
    """The design is in compressed rows: `starts`, `columns` and `values`.

    Attributes:
        outcomes: (versions, rows). Sweeps take the versions in turn, as in multiple imputation.
        term: By column. `mean`, `sd` and `learnt` are by term.
        group: By row. `scale` is by group, and is its prior's centre.
        scale_rows: The weight of that prior, in rows.
    """

    outcomes: Floats
    known_variance: Floats
    starts: Indices
    columns: Indices
    values: Floats
    term: Indices
    mean: Floats
    sd: Floats
    learnt: NDArray[np.bool_]
    group: Indices
    scale: Floats
    scale_rows: float
    pattern: Elimination


@helper
def _coefficients(
    model: Regression, outcome: Floats, weight: Floats, sd: Floats, room: Floats, random: np.random.Generator
) -> Floats:
    shift = np.empty(len(model.term))
    for column, term in enumerate(model.term):
        room[column, column] = sd[term] ** -2
        shift[column] = model.mean[term] * room[column, column]
    for row in range(len(outcome)):
        for entry in range(model.starts[row], model.starts[row + 1]):
            column, value = model.columns[entry], weight[row] * model.values[entry]
            shift[column] += value * outcome[row]
            for other in range(entry, model.starts[row + 1]):
                room[column, model.columns[other]] += value * model.values[other]
    return draw_gaussian(model.pattern, room, shift, random)


@helper
def _add_term(model: Regression, term: int, coefficients: Floats, part: Floats) -> None:
    """Add what a term's departures from their mean contribute to each row."""
    for row in range(len(part)):
        for entry in range(model.starts[row], model.starts[row + 1]):
            if model.term[model.columns[entry]] == term:
                part[row] += model.values[entry] * (coefficients[model.columns[entry]] - model.mean[term])


@helper
def _spread(
    model: Regression,
    term: int,
    sd: float,
    coefficients: Floats,
    residual: Floats,
    weight: Floats,
    random: np.random.Generator,
) -> float:
    """A term's sd given its coefficients, and again given their standard scores (Yu and Meng 2011)."""
    count, squares = 0, 0.0
    for column in range(len(coefficients)):
        if model.term[column] == term:
            count += 1
            squares += (coefficients[column] - model.mean[term]) ** 2
    proposed = math.sqrt(squares / (2 * random.standard_gamma(count / 2)))
    prior_precision = model.sd[term] ** -2
    if math.log(random.random() * sd / proposed) < 0.5 * prior_precision * (sd**2 - proposed**2):
        sd = proposed

    part = np.zeros(len(residual))
    _add_term(model, term, coefficients, part)
    precision, shift = prior_precision * sd**2, 0.0
    for row in range(len(part)):
        precision += weight[row] * part[row] ** 2
        shift += weight[row] * part[row] * (residual[row] + part[row])
    stretch = shift / precision + random.standard_normal() / math.sqrt(precision)
    for row in range(len(part)):
        residual[row] -= (stretch - 1) * part[row]
    for column in range(len(coefficients)):
        if model.term[column] == term:
            coefficients[column] += (stretch - 1) * (coefficients[column] - model.mean[term])
    return float(abs(stretch) * sd)


@helper
def _noise(
    model: Regression, residual: Floats, variance: Floats, scale: Floats, random: np.random.Generator
) -> None:
    """Update each row's t `variance` and each group's `scale`, given the part of the noise that is t."""
    precisions, rows = np.zeros(len(scale)), np.zeros(len(scale))
    for row, group in enumerate(model.group):
        share = variance[row] / (variance[row] + model.known_variance[row])
        noise = share * residual[row] + math.sqrt((1 - share) * variance[row]) * random.standard_normal()
        typicality = 2 * random.standard_gamma((DEGREES + 1) / 2) / (DEGREES + (noise / scale[group]) ** 2)
        variance[row] = 1 / typicality
        precisions[group] += typicality * noise**2
        rows[group] += 1
    for group in range(len(scale)):
        squares = precisions[group] + model.scale_rows * model.scale[group] ** 2
        scale[group] = math.sqrt(squares / (2 * random.standard_gamma((rows[group] + model.scale_rows) / 2)))
    for row, group in enumerate(model.group):
        variance[row] *= scale[group] ** 2


@kernel
def run_regression(
    model: Regression, warmup: int, draws: int, thin: int, random: np.random.Generator
) -> Floats:
    """A row for each draw: the coefficients, then each term's sd, then each group's scale."""
    columns, terms, rows = len(model.term), len(model.sd), len(model.group)
    room, kept = np.zeros((columns, columns)), np.empty((draws, columns + terms + len(model.scale)))
    sd, scale = model.sd.copy(), model.scale.copy()
    variance, weight, residual = np.empty(rows), np.empty(rows), np.empty(rows)
    for row, group in enumerate(model.group):
        variance[row] = scale[group] ** 2 * math.exp(random.standard_normal())
    for sweep in range(-warmup, draws * thin):
        outcome = model.outcomes[sweep // thin % len(model.outcomes)]
        for row in range(rows):
            weight[row] = 1 / (variance[row] + model.known_variance[row])
        coefficients = _coefficients(model, outcome, weight, sd, room, random)
        for row in range(rows):
            residual[row] = outcome[row]
            for entry in range(model.starts[row], model.starts[row + 1]):
                residual[row] -= model.values[entry] * coefficients[model.columns[entry]]
        for term in range(terms):
            if model.learnt[term]:
                sd[term] = _spread(model, term, sd[term], coefficients, residual, weight, random)
        _noise(model, residual, variance, scale, random)
        if sweep >= 0:
            for place, value in enumerate(np.concatenate((coefficients, sd, scale))):
                kept[sweep // thin, place] = value
    return kept
