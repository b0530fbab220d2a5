"""Newton steps for many small Poisson regressions that draw their rows from one shared design.

With the candidates held fixed, each precinct is such a regression, and the other way round. So one kernel
serves both halves of a sweep of the blocs model.
"""

import math

import numpy as np
from numpy.typing import NDArray

from electorate.kernels.arrays import Floats, Integers
from electorate.kernels.compiler import helper, kernel
from electorate.kernels.lanes import WIDTH, Lanes, broadcast, if_less, load, store, total
from electorate.kernels.special import exp

# Alternating fits zigzag towards the optimum, and get there sooner when each step goes a little too far.
OVERSHOOT = 1.25
# e^z − 1 − z < z² / OVERSHOOT below this z, so a step that lifts no log mean by more cannot do harm.
LARGEST_RISE = 1.25
# Keeps a regression solvable when the data and the penalty leave a direction open. It moves no optimum.
DAMPING = 1e-9
# The cap on log shares, which keeps `exp` in range at a wild trial point.
HUGE = 200.0

_LANE = np.arange(WIDTH, dtype=float)

Rows = NDArray[np.uint32]


@helper
def _slopes(columns: Floats, room: int, blocks: int, terms: int, gradient: Floats) -> None:
    """Σ residual × regressor. Here and below, terms go in pairs so that each load serves several sums."""
    for a in range(0, terms, 2):
        upper = lower = broadcast(0.0)
        for block in range(blocks):
            residual = load(columns, (terms + 1) * room + block)
            upper += residual * load(columns, a * room + block)
            lower += residual * load(columns, (a + 1) * room + block)
        gradient[a], gradient[a + 1] = total(upper), total(lower)


@helper
def _curvatures(columns: Floats, room: int, blocks: int, terms: int, hessian: Floats) -> None:
    """The lower triangle of Σ mean × regressor × regressor."""
    for a in range(0, terms, 2):
        for b in range(0, a + 1, 2):
            upper_left = upper_right = lower_left = lower_right = broadcast(0.0)
            for block in range(blocks):
                mean = load(columns, (terms + 2) * room + block)
                upper = mean * load(columns, a * room + block)
                lower = mean * load(columns, (a + 1) * room + block)
                left, right = load(columns, b * room + block), load(columns, (b + 1) * room + block)
                upper_left += upper * left
                upper_right += upper * right
                lower_left += lower * left
                lower_right += lower * right
            hessian[a, b], hessian[a, b + 1] = total(upper_left), total(upper_right)
            hessian[a + 1, b], hessian[a + 1, b + 1] = total(lower_left), total(lower_right)


@helper
def _solve(factor: Floats, penalty: Floats, step: Floats) -> float:
    """Overwrite a Hessian with the Cholesky factor of H = it + penalty, and a gradient g with H⁻¹g.

    Returns gᵀH⁻¹g. The factor's diagonal holds reciprocals, since dividing is slow.
    """
    terms, decrement = len(penalty), 0.0
    for a in range(terms):
        for b in range(a + 1):
            rest = factor[a, b] + penalty[a, b]
            for k in range(b):
                rest -= factor[a, k] * factor[b, k]
            factor[a, b] = 1 / math.sqrt(max(rest, 0.0) + DAMPING) if a == b else rest * factor[b, b]
        rest = step[a]
        for k in range(a):
            rest -= factor[a, k] * step[k]
        step[a] = rest * factor[a, a]
        decrement += step[a] * step[a]
    for a in range(terms - 1, -1, -1):
        rest = step[a]
        for k in range(a + 1, terms):
            rest -= factor[k, a] * step[k]
        step[a] = rest * factor[a, a]
    return decrement


@helper
def _safe_length(columns: Floats, room: int, blocks: int, terms: int, step: Floats) -> float:
    """How much of a Newton step to take."""
    rises: Lanes = broadcast(0.0)
    for block in range(blocks):
        rise = broadcast(0.0)
        for a in range(terms):
            rise += step[a] * load(columns, a * room + block)
        rise = if_less(0.0, load(columns, (terms + 2) * room + block), rise, 0.0)
        rises = if_less(rises, rise, rise, rises)
    store(columns, (terms + 2) * room, rises)
    largest = LARGEST_RISE / OVERSHOOT
    for lane in range(WIDTH):
        largest = max(largest, columns[terms + 2, lane])
    return LARGEST_RISE / largest


@kernel
def _mark_repeats(starts: Integers, rows: Rows, repeats: NDArray[np.bool_]) -> None:
    """Which regressions have the rows of the one before, as rivals and neighbouring precincts tend to."""
    for group in range(1, len(repeats)):
        before, own = rows[starts[group - 1] : starts[group]], rows[starts[group] : starts[group + 1]]
        if len(own) == len(before):
            differences = 0
            for cell in range(len(own)):
                differences |= own[cell] ^ before[cell]
            repeats[group] = differences == 0


@kernel
def _newton_steps(
    starts: Integers,
    rows: Rows,
    repeats: NDArray[np.bool_],
    votes: Floats,
    totals: Floats,
    design: Floats,
    penalty: Floats,
    coefficients: Floats,
    columns: Floats,
    hessian: Floats,
    step: Floats,
) -> tuple[float, float]:
    regressions, terms = coefficients.shape
    # `columns` has a row for each regressor, then the offset, residual and mean, each `room` blocks long.
    room = columns.shape[1] // WIDTH
    loss, promise = broadcast(0.0), 0.0
    for group in range(regressions):
        first, cells = starts[group], starts[group + 1] - starts[group]
        blocks = (cells + WIDTH - 1) // WIDTH
        if not repeats[group]:
            own_rows = rows[first:]
            for a in range(terms + 1):
                for cell in range(cells):
                    columns[a, cell] = design[a, own_rows[cell]]

        own_votes, own_totals = votes[first:], totals[first:]
        for block in range(blocks):
            log_share = load(columns, terms * room + block)
            for a in range(terms):
                log_share += coefficients[group, a] * load(columns, a * room + block)
            # Lanes past the last cell get no votes and no total, so they add nothing to any sum.
            inside = if_less(load(_LANE, 0) + block * WIDTH, cells, 1.0, 0.0)
            counted = inside * load(own_votes, block)
            mean = inside * load(own_totals, block) * exp(if_less(log_share, HUGE, log_share, HUGE))
            loss += mean - counted * log_share
            store(columns, (terms + 1) * room + block, counted - mean)
            store(columns, (terms + 2) * room + block, mean)

        _slopes(columns, room, blocks, terms, step)
        for a in range(terms):
            for b in range(terms):
                step[a] -= penalty[a, b] * coefficients[group, b]
        _curvatures(columns, room, blocks, terms, hessian)
        promise += _solve(hessian, penalty, step)
        length = _safe_length(columns, room, blocks, terms, step)
        for a in range(terms):
            coefficients[group, a] += length * step[a]
    return 2 * total(loss), promise


class Regressions:
    """Poisson regressions, of which number g owns the cells `starts[g]:starts[g + 1]`.

    A cell's votes have mean total × exp(η), where η = coefficients[g] · design[:-1, row] + design[-1, row].
    `rows`, `votes` and `totals` have shape (cells,).
    """

    def __init__(
        self, starts: NDArray[np.integer], rows: NDArray[np.integer], votes: Floats, totals: Floats
    ) -> None:
        layout = starts.astype(np.int64), rows.astype(np.uint32), np.zeros(len(starts) - 1, bool)
        _mark_repeats(*layout)
        # The kernel reads whole blocks, so it looks past the last cell.
        self._cells = *layout, np.append(votes, np.zeros(WIDTH)), np.append(totals, np.zeros(WIDTH))
        self._width = (int(np.diff(starts).max()) // WIDTH + 1) * WIDTH

    def step(self, design: Floats, penalty: Floats, coefficients: Floats) -> tuple[float, float]:
        """Improve every regression by one Newton step, in place.

        Args:
            design: (terms + 1, rows): the regressors, and last an offset.
            penalty: (terms, terms), the precision of a Normal prior on each regression's coefficients.
            coefficients: (regressions, terms)

        Returns:
            The loss before the steps, 2 Σ (mean − votes × η), which is the deviance less a constant; and the
            fall in penalised deviance that the steps promise, Σ gᵀH⁻¹g.
        """
        terms = coefficients.shape[1]
        # Aligned to 64 bytes, since a vector that straddles two cache lines is slow.
        buffer = np.zeros((terms + 3) * self._width + 8)
        columns = buffer[-buffer.ctypes.data % 64 // 8 :][: len(buffer) - 8].reshape(-1, self._width)
        # An odd last term is paired with the offset, whose sums land in the spare row.
        hessian, step = np.zeros((terms + 1, terms + 1)), np.zeros(terms + 1)
        return _newton_steps(*self._cells, design, penalty, coefficients, columns, hessian, step)
