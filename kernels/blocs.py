"""Newton steps for many small Poisson regressions that draw their rows from one shared design.

With the candidates held fixed, each precinct is such a regression, and the other way round. So one kernel
serves both halves of a sweep of the blocs model.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from electorate.kernels.arrays import Floats, Integers
from electorate.kernels.compiler import helper, kernel, summing_kernel
from electorate.kernels.lanes import WIDTH, Lanes, broadcast, if_less, load, scratch, store, total
from electorate.kernels.special import exp, log

# Alternating fits zigzag towards the optimum, and get there sooner when each step goes a little too far.
OVERSHOOT = 1.25
# e^z − 1 − z < z² / OVERSHOOT below this z, so a step that lifts no log mean by more cannot do harm.
LARGEST_RISE = 1.25
# Keeps a regression solvable when the data and the penalty leave a direction open. It moves no optimum.
DAMPING = 1e-9
# The cap on log shares, which keeps `exp` in range at a wild trial point.
HUGE = 200.0

Rows = NDArray[np.uint32]
Workspace = tuple[Floats, Floats, Floats, Floats, Floats]


class Groups(NamedTuple):
    """Cells in groups, of which number g is `starts[g]:starts[g + 1]`, and each cell's row in some table.

    `repeats` marks a group that has the rows of the one before, as rivals and neighbouring precincts tend to.
    """

    starts: Integers
    rows: Rows
    repeats: NDArray[np.bool_]

    @classmethod
    def of(cls, starts: Integers, rows: Integers | Rows) -> "Groups":
        groups = cls(starts, rows.astype(np.uint32, copy=False), np.zeros(len(starts) - 1, bool))
        _mark_repeats(*groups)
        return groups


@helper
def _expect(columns: Floats, room: int, block: int, terms: int, votes: Lanes, totals: Lanes) -> Lanes:
    """Replace a block's log shares with its residuals and means, and give half its loss."""
    log_share = load(columns, (terms + 1) * room + block)
    mean = totals * exp(if_less(log_share, HUGE, log_share, HUGE))
    store(columns, (terms + 1) * room + block, votes - mean)
    store(columns, (terms + 2) * room + block, mean)
    return mean - votes * log_share


@helper
def _derivatives(
    columns: Floats, room: int, blocks: int, terms: int, gradient: Floats, hessian: Floats
) -> None:
    """Σ residual × regressor, and the lower triangle of Σ mean × regressor × regressor.

    Terms go in pairs, so that each load serves several sums.
    """
    residuals, means = (terms + 1) * room, (terms + 2) * room
    for a in range(0, terms, 2):
        upper_slope = lower_slope = upper_left = lower_left = lower_right = broadcast(0.0)
        for block in range(blocks):
            residual, mean = load(columns, residuals + block), load(columns, means + block)
            upper, lower = load(columns, a * room + block), load(columns, (a + 1) * room + block)
            upper_slope += residual * upper
            lower_slope += residual * lower
            upper_left += mean * upper * upper
            lower_left += mean * lower * upper
            lower_right += mean * lower * lower
        gradient[a], gradient[a + 1] = total(upper_slope), total(lower_slope)
        hessian[a, a] = total(upper_left)
        hessian[a + 1, a], hessian[a + 1, a + 1] = total(lower_left), total(lower_right)

        for b in range(0, a, 2):
            upper_left = upper_right = lower_left = lower_right = broadcast(0.0)
            for block in range(blocks):
                mean = load(columns, means + block)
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
def cholesky_solve(factor: Floats, penalty: Floats, step: Floats) -> float:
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


@helper
def _largest_magnitude(values: Floats) -> float:
    """Floats of one sign are in the order of their bits, and the largest integer is found with SIMD."""
    bits, largest = values.view(np.int64), 0
    for at in range(len(bits)):
        largest = max(largest, bits[at] & (2**63 - 1))
    return float(np.int64(largest).view(np.float64))


@kernel
def _mark_repeats(starts: Integers, rows: Rows, repeats: NDArray[np.bool_]) -> None:
    for group in range(1, len(repeats)):
        before, own = rows[starts[group - 1] : starts[group]], rows[starts[group] : starts[group + 1]]
        if len(own) == len(before):
            differences = 0
            for cell in range(len(own)):
                differences |= own[cell] ^ before[cell]
            repeats[group] = differences == 0


@kernel
def _newton_steps(
    groups: Groups,
    votes: Floats,
    totals: Floats,
    design: Floats,
    penalty: Floats,
    coefficients: Floats,
    workspace: Workspace,
) -> tuple[float, float]:
    (starts, rows, repeats), (columns, tail, hessian, step, reach) = groups, workspace
    regressions, terms = coefficients.shape
    # `columns` has a row for each regressor, then the offset, residual and mean, each `room` blocks long.
    room = columns.shape[1] // WIDTH
    for a in range(terms):
        reach[a] = _largest_magnitude(design[a])
    loss, decrement = broadcast(0.0), 0.0
    for group in range(regressions):
        first, cells = starts[group], starts[group + 1] - starts[group]
        whole, blocks = cells // WIDTH, (cells + WIDTH - 1) // WIDTH
        if not repeats[group]:
            own_rows = rows[first:]
            for a in range(terms + 1):
                for cell in range(cells):
                    columns[a, cell] = design[a, own_rows[cell]]

        for block in range(blocks):
            log_share = load(columns, terms * room + block)
            for a in range(terms):
                log_share += coefficients[group, a] * load(columns, a * room + block)
            store(columns, (terms + 1) * room + block, log_share)

        own_votes, own_totals = votes[first:], totals[first:]
        # In the last block, lanes past the last cell get no votes and no total, so they add to no sum.
        store(tail, 0, 0.0)
        store(tail, 1, 0.0)
        for cell in range(whole * WIDTH, cells):
            tail[cell % WIDTH], tail[WIDTH + cell % WIDTH] = own_votes[cell], own_totals[cell]
        for block in range(whole):
            loss += _expect(columns, room, block, terms, load(own_votes, block), load(own_totals, block))
        if whole < blocks:
            loss += _expect(columns, room, whole, terms, load(tail, 0), load(tail, 1))

        _derivatives(columns, room, blocks, terms, step, hessian)
        for a in range(terms):
            for b in range(terms):
                step[a] -= penalty[a, b] * coefficients[group, b]
        decrement += cholesky_solve(hessian, penalty, step)
        # Most steps are too short to need a look at each cell.
        length, most_rise = OVERSHOOT, 0.0
        for a in range(terms):
            most_rise += abs(step[a]) * reach[a]
        if length * most_rise > LARGEST_RISE:
            length = _safe_length(columns, room, blocks, terms, step)
        for a in range(terms):
            coefficients[group, a] += length * step[a]
    return 2 * total(loss), decrement


@summing_kernel
def saturated_loss(votes: Floats, totals: Floats) -> float:
    """The least that the loss of `Regressions.step` could be, 2 Σ votes × (1 − log share)."""
    loss = 0.0
    for cell in range(len(votes)):
        loss += votes[cell] * (1 - log(votes[cell] / totals[cell] + 1e-300))
    return 2 * loss


@kernel
def counts(keys: Integers | Rows, size: int) -> Integers:
    """`np.bincount` for keys below `size`, without its copy of the keys and its search for their range."""
    found = np.zeros(size, np.int64)
    for key in keys:
        found[np.uint64(key)] += 1
    return found


@kernel
def _deal(
    groups: Groups, votes: Floats, totals: Floats, free: Integers, dealt: tuple[Rows, Floats, Floats]
) -> None:
    """A counting sort by row, into each row's next `free` slot.

    A run of repeats is dealt together, since its cells then land side by side.
    """
    (starts, rows, repeats), (new_rows, new_votes, new_totals) = groups, dealt
    begin = 0
    for end in range(1, len(repeats) + 1):
        if end < len(repeats) and repeats[end]:
            continue
        for place, row in enumerate(rows[starts[begin] : starts[begin + 1]]):
            slot = free[row] - begin
            for group in range(begin, end):
                cell, at = np.uint64(starts[group] + place), np.uint64(slot + group)
                new_rows[at], new_votes[at], new_totals[at] = group, votes[cell], totals[cell]
            free[row] = slot + end
        begin = end


@dataclass(frozen=True)
class Regressions:
    """A Poisson regression for each group. `votes` and `totals` have shape (cells,).

    A cell's votes have mean total × exp(η), where η = coefficients[g] · design[:-1, row] + design[-1, row].
    """

    groups: Groups
    votes: Floats
    totals: Floats

    def transposed(self, count: int) -> "Regressions":
        """A regression for each of `count` rows, whose own rows are these groups."""
        starts = np.append(0, counts(self.groups.rows, count).cumsum())
        rows, votes, totals = map(np.empty_like, (self.groups.rows, self.votes, self.totals))
        _deal(self.groups, self.votes, self.totals, starts.copy(), (rows, votes, totals))
        return Regressions(Groups.of(starts, rows), votes, totals)

    def workspace(self, terms: int) -> Workspace:
        """Room for `step`. Threads share the regressions, so each fit needs its own."""
        room = int(np.diff(self.groups.starts).max()) // WIDTH + 1
        columns = scratch((terms + 3) * room).reshape(terms + 3, -1)
        columns.fill(0)
        # An odd last term is paired with the offset, whose sums land in the spare row.
        return columns, scratch(2), np.zeros((terms + 1, terms + 1)), np.zeros(terms + 1), np.zeros(terms)

    def step(
        self, design: Floats, penalty: Floats, coefficients: Floats, workspace: Workspace
    ) -> tuple[float, float]:
        """Improve every regression by one Newton step, in place.

        Args:
            design: (terms + 1, rows): the regressors, and last an offset.
            penalty: (terms, terms), the precision of a Normal prior on each regression's coefficients.
            coefficients: (regressions, terms)

        Returns:
            The loss before the steps, 2 Σ (mean − votes × η), which is the deviance less a constant; and the
            squared Newton decrements, Σ gᵀH⁻¹g, which is the fall in penalised deviance that they expect.
        """
        return _newton_steps(self.groups, self.votes, self.totals, design, penalty, coefficients, workspace)
