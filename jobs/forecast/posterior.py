"""Draws from the race model, by importance sampling around the mode of its four scales.

With the Gaussian effects integrated out, a thousand independent evaluations do the work of a long chain.
"""

from dataclasses import fields

import numpy as np
import pandas as pd
from scipy.linalg import polar
from scipy.optimize import minimize
from scipy.special import softmax

from electorate.jobs.core.context import Context
from electorate.jobs.core.intervals import interval
from electorate.jobs.core.proposal import laplace_factor, refitted
from electorate.jobs.forecast.races import SCALES, Effects, RaceModel
from electorate.kernels.arrays import Floats
from electorate.kernels.metropolis import Proposal, log_student

PROPOSALS = 1000
KEPT = 200
MIN_ESS = 200
# Heavier tails than the chains' proposal has: the response's posterior is skewed.
_DEGREES = 4
_BATCHES = 4
_ROUNDS = 4
# A few points may hold all the weight.
_RIDGE = 0.01


def _log_posterior(point: Floats, model: RaceModel) -> float:
    # The proposal's tails reach where the prior has no mass and the covariance cannot be factored.
    return model.log_posterior(point) if np.abs(point).max() < 12 else -np.inf


def _laplace(model: RaceModel) -> Proposal:
    def cost(point: Floats) -> float:
        return -model.log_posterior(point)

    mode = minimize(cost, np.zeros(len(SCALES)), method="L-BFGS-B", bounds=[(-8, 8)] * len(SCALES)).x
    factor = laplace_factor(lambda points: np.array([_log_posterior(point, model) for point in points]), mode)
    # The symmetric factor, since the axes of any other could turn with the last digit of an input.
    return Proposal(mode, polar(factor, side="left")[1], independent=1.0)


def sample_points(context: Context, model: RaceModel) -> tuple[Floats, float]:
    """KEPT points of equal weight, and the proposals' effective number. `model` may be a shared handle.

    While too few proposals count, the points shape a new round.
    """
    proposal = context.tasks.run(_laplace, model)
    for attempt in range(_ROUNDS):
        random = context.random("proposals", attempt)
        offsets = random.standard_normal((PROPOSALS, len(SCALES)))
        offsets /= np.sqrt(random.chisquare(_DEGREES, (PROPOSALS, 1)) / _DEGREES)
        points = proposal.centre + offsets @ proposal.factor.T
        log_posterior = context.tasks.map(_log_posterior, points, PROPOSALS // _BATCHES, model)
        weight = softmax(np.subtract(log_posterior, [log_student(offset, _DEGREES) for offset in offsets]))
        # Evenly spaced quantiles of the response, on which every position's interval depends most.
        order = np.argsort(points[:, 0])
        kept = points[order[np.searchsorted(np.cumsum(weight[order]), (np.arange(KEPT) + 0.5) / KEPT)]]
        if (ess := float(1 / (weight @ weight))) >= MIN_ESS:
            break
        proposal = refitted(proposal, kept, _RIDGE)
    return kept, ess


def draw_effects(random: np.random.Generator, model: RaceModel, points: Floats, draws: int) -> Effects:
    """The same number of draws at each point, and at least `draws` in all."""
    parts = [model.draw(random, point, -(-draws // len(points))) for point in points]
    return Effects(
        *(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Effects))
    )


def medians(draws: Floats, name: str, prefix: str = "") -> pd.DataFrame:
    """Each column's median and interval."""
    low, high = interval(draws)
    return pd.DataFrame({name: np.median(draws, axis=0), f"{prefix}low": low, f"{prefix}high": high})
