"""The prior for flows between two ballots: voters are loyal, and otherwise move to options like their own."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from electorate.jobs.core.crosstabs.assumptions import Assumptions
from electorate.jobs.core.crosstabs.odds import Margins, Odds, Prior, estimate_odds
from electorate.kernels.arrays import Floats

Pairs = NDArray[np.bool_]

# The share of the votes at which an option's prior sd is `prior_sd`.
_TYPICAL_SHARE = 0.2
# What a pair loses, in correlation, for each factor of e between its sizes.
_SIZE_PENALTY = 0.15


def likeness(margins: Margins) -> Floats:
    """(groups, choices): the correlation, over units, of the square roots of their shares."""
    size = margins.people.sum(axis=1, keepdims=True)
    weights = size / size.sum()

    def standardised(counts: Floats) -> Floats:
        roots = np.sqrt(counts / size)
        deviations = (roots - (weights * roots).sum(axis=0)) * np.sqrt(weights)
        scaled: Floats = deviations / np.linalg.norm(deviations, axis=0).clip(min=1e-9)
        return scaled

    # A handful of units shows strong correlations by chance.
    return standardised(margins.people).T @ standardised(margins.votes) * max(0, 1 - 2 / len(size))


def loyal_pairs(margins: Margins, same_name: Pairs, eligible: Pairs) -> Pairs:
    """Each group's own choice, if it has one: the best one-to-one match by name, likeness and size."""
    ratios = (margins.people.sum(axis=0)[:, None] + 0.5) / (margins.votes.sum(axis=0) + 0.5)
    merit = (likeness(margins) + 2 * same_name - _SIZE_PENALTY * np.abs(np.log(ratios))).clip(min=0)
    merit *= eligible
    pairs = np.zeros(merit.shape, bool)
    pairs[linear_sum_assignment(merit, maximize=True)] = True
    pairs &= merit > 0
    return pairs


def _prior(margins: Margins, loyal: Pairs, assumed: Assumptions) -> Prior:
    """Small groups stray further from it, and the flow from A to B strays with that from B to A."""
    shares = (margins.people.sum(axis=0) / margins.people.sum()).clip(min=0.01)
    sd = np.repeat(assumed.prior_sd * (_TYPICAL_SHARE / shares) ** assumed.size_power, loyal.shape[1])
    correlation = assumed.symmetry * np.einsum("ad,bc->acbd", loyal, loyal).reshape(loyal.size, -1)
    np.fill_diagonal(correlation, 1)
    return Prior(
        assumed.loyalty * loyal + assumed.affinity * likeness(margins), correlation * np.outer(sd, sd)
    )


def transition_odds(margins: Margins, loyal: Pairs, assumed: Assumptions) -> Odds:
    """Odds ratios are the same whichever ballot comes first, so this is the mean of the fits both ways.

    The ways count equally, unless one of them explains the units with hardly any place effects.
    """
    forward, backward = (
        estimate_odds(way, _prior(way, pairs, assumed), assumed)
        for way, pairs in ((margins, loyal), (margins.transposed(), loyal.T))
    )
    order = np.arange(loyal.size).reshape(loyal.T.shape).T.ravel()
    weights = backward.place_strength, forward.place_strength
    return forward._replace(
        log_odds=np.average([forward.log_odds, backward.log_odds.T], 0, weights),
        covariance=np.average([forward.covariance, backward.covariance[np.ix_(order, order)]], 0, weights),
        converged=forward.converged and backward.converged,
    )
