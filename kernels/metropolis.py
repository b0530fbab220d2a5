"""Metropolis-Hastings for any target of `kernels.target`."""

import math
from typing import Any, NamedTuple

import numpy as np

from electorate.kernels.arrays import Floats
from electorate.kernels.compiler import helper, inlined, kernel
from electorate.kernels.target import exact_log_density, log_density

# Tails heavier than the posterior's keep an independence sampler from sticking.
DEGREES_OF_FREEDOM = 8
_BEST_WALK_ACCEPTANCE = 0.234


class Proposal(NamedTuple):
    """A point is `centre + factor @ offset`, and the chain moves the offset.

    A share `independent` of the steps draws it afresh from a Student t. The others are a random walk.
    """

    centre: Floats
    factor: Floats
    independent: float


class State(NamedTuple):
    offset: Floats
    point: Floats
    density: float


class Chain(NamedTuple):
    """`points` is (draws, dimensions). `best_point` is the highest visited, warm-up included."""

    points: Floats
    acceptance: float
    best_point: Floats


@helper
def _log_student(offset: Floats) -> float:
    """A standard multivariate Student t's log density, up to a constant."""
    squares = 0.0
    for value in offset:
        squares += value * value
    return -0.5 * (DEGREES_OF_FREEDOM + len(offset)) * math.log1p(squares / DEGREES_OF_FREEDOM)


@kernel
def _state_at(target: Any, proposal: Proposal, offset: Floats) -> State:
    point = np.empty(len(offset))
    for row in range(len(offset)):
        value = proposal.centre[row]
        for column in range(len(offset)):
            value += proposal.factor[row, column] * offset[column]
        point[row] = value
    return State(offset, point, log_density(target, point))


@inlined
def step(
    target: Any, proposal: Proposal, state: State, independent: bool, walk: float, random: np.random.Generator
) -> tuple[State, bool]:
    """One step of either kind, and whether it moved. `walk` is the random walk's sd."""
    origin, spread = 1.0, walk
    if independent:
        chi_square = 0.0
        for _ in range(DEGREES_OF_FREEDOM // 2):
            chi_square -= 2.0 * math.log1p(-random.random())
        origin, spread = 0.0, math.sqrt(DEGREES_OF_FREEDOM / chi_square)
    offset = np.empty(len(state.offset))
    for axis in range(len(offset)):
        offset[axis] = origin * state.offset[axis] + spread * random.standard_normal()
    candidate = _state_at(target, proposal, offset)
    log_ratio = candidate.density - state.density
    if independent:
        log_ratio += _log_student(state.offset) - _log_student(offset)
    if math.log(random.random()) < log_ratio:
        return candidate, True
    return state, False


@kernel
def run_chain(
    target: Any,
    proposal: Proposal,
    offset: Floats,
    warmup: int,
    draws: int,
    thin: int,
    random: np.random.Generator,
) -> Chain:
    """Start at `offset`, tune the walk for `warmup` steps, then keep every `thin`-th point.

    The steps follow `log_density`. Where that is approximate, those since the last kept point are together
    one proposal for the exact density (a surrogate transition), so the draws are exact.
    """
    state = best = kept = _state_at(target, proposal, offset)
    kept_error = math.inf
    points = np.empty((draws, len(offset)))
    walk = 2.38 / math.sqrt(len(offset))
    moves = 0
    for count in range(-warmup, draws * thin):
        independent = random.random() < proposal.independent
        state, moved = step(target, proposal, state, independent, walk, random)
        if state.density > best.density:
            best = state
        if count >= 0:
            moves += moved
            if (count + 1) % thin == 0:
                error = state.density - exact_log_density(target, state.point, state.density)
                if not error > kept_error or math.log(random.random()) < kept_error - error:
                    kept, kept_error = state, error
                state = kept
                for axis in range(len(offset)):
                    points[count // thin, axis] = state.point[axis]
        elif not independent:
            walk *= math.exp(0.1 * (moved - _BEST_WALK_ACCEPTANCE))
    return Chain(points, moves / (draws * thin), best.point)
