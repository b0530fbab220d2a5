"""What the margins rule out, and what the model leaves open."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from electorate.jobs.core.crosstabs.assumptions import Assumptions
from electorate.jobs.core.crosstabs.odds import Margins, Odds
from electorate.kernels.arrays import Floats
from electorate.kernels.crosstabs import refitted_sums
from electorate.kernels.lanes import WIDTH

Mask = NDArray[np.bool_]


def ratio(part: Floats, whole: Floats) -> Floats:
    """NaN where the whole is 0."""
    shares: Floats = part / np.where(whole > 0, whole, np.nan)
    return shares


def shares_of(tables: Floats, counted: Mask) -> Floats:
    """Each `counted` choice's share of a group's votes for such choices, in tables (..., groups, choices)."""
    return ratio(tables[..., counted], tables[..., counted].sum(axis=-1, keepdims=True))


def vote_bounds(people: Floats, votes: Floats) -> tuple[Floats, Floats]:
    """The fewest and most votes (groups, columns of `votes`) that each unit's margins allow, summed."""
    others = people.sum(axis=1, keepdims=True) - people
    fewest = [(votes - rest[:, None]).clip(min=0).sum(axis=0) for rest in others.T]
    most = [np.minimum(votes, group[:, None]).sum(axis=0) for group in people.T]
    return np.minimum(fewest, most), np.array(most)


def share_bounds(margins: Margins, counted: Mask) -> tuple[Floats, Floats]:
    """Duncan and Davis's bounds on `shares_of` the summed table.

    A share is least where the group gives the choice as few votes as it can, and its rivals as many. Every
    unit allows both at once, so the bounds are sharp.
    """
    votes = margins.votes[:, counted]
    fewest, most = vote_bounds(margins.people, votes)
    rivals_fewest, rivals_most = vote_bounds(margins.people, votes.sum(axis=1, keepdims=True) - votes)
    low, high = ratio(fewest, fewest + rivals_most), ratio(most, most + rivals_fewest)
    # Where both are 0, the group's voters, if it has any, all chose alike.
    return np.where(np.isnan(low), most > 0, low), np.nan_to_num(high)


def draw_shifts(
    odds: Odds, table: Floats, assumed: Assumptions, random: np.random.Generator, draws: int
) -> Floats:
    """Plausible errors (draws, groups, choices) in the log odds, in opposite pairs.

    They add up the posterior, the aggregation bias that remains, and the luck of the `table`'s own counts.
    """
    covariance = assumed.posterior_scale**2 * odds.covariance + np.diag(
        assumed.bias_sd**2 + 1 / (table.ravel() + 1)
    )
    half = random.standard_normal((-(-draws // 2), table.size)) @ np.linalg.cholesky(covariance).T
    shifts = np.concatenate([half, -half])[:draws].reshape(draws, *table.shape)
    # What is common to a row or a column changes no table, and only slows its fitting.
    shifts -= np.einsum("dgc,gc->dc", shifts, table / (table.sum(axis=0) + 1e-12))[:, None]
    shifts -= np.einsum("dgc,gc->dg", shifts, table / (table.sum(axis=1, keepdims=True) + 1e-12))[..., None]
    return np.asarray(shifts)


def shifted_sums(tables: Floats, shifts: Floats) -> Floats:
    """For each of the `shifts` in log odds, the sum of the units' `tables` that would follow."""
    factors = np.ones((-(-len(shifts) // WIDTH) * WIDTH, shifts[0].size))
    factors[: len(shifts)] = np.exp(shifts.reshape(len(shifts), -1))
    blocks = np.ascontiguousarray(factors.reshape(-1, WIDTH, shifts[0].size).swapaxes(1, 2))
    sums = refitted_sums(np.ascontiguousarray(tables), blocks)
    return sums.swapaxes(1, 2).reshape(-1, *shifts.shape[1:])[: len(shifts)]


def _against_the_rest(totals: Floats) -> Floats:
    """The contrasts of each category with the mean of the others."""
    others = (1 - np.eye(len(totals))) * totals
    return np.asarray(np.eye(len(totals)) - others / (others.sum(axis=1, keepdims=True) + 1e-12))


def unit_intervals(
    tables: Floats, odds: Odds, assumed: Assumptions, tails: tuple[float, float]
) -> tuple[Floats, Floats]:
    """Of each cell's votes: Normal, and cut to the bounds.

    A cell and its margins form a 2 × 2 table. Its log odds ratio is uncertain by the shared odds' posterior,
    and by how units differ, which is `unit_spread` times the place sd. The counts have their own luck too.
    """
    table = tables.sum(axis=0)
    contrasts = np.kron(_against_the_rest(table.sum(axis=1)), _against_the_rest(table.sum(axis=0)))
    shared = ((contrasts @ odds.covariance) * contrasts).sum(axis=1).reshape(table.shape)
    people, votes = tables.sum(axis=2, keepdims=True), tables.sum(axis=1, keepdims=True)
    overlap = people + votes - people.sum(axis=1, keepdims=True)
    # The cell's slope in the log odds ratio, which is also its hypergeometric variance.
    slope = 1 / sum(
        1 / count.clip(min=1e-12) for count in (tables, people - tables, votes - tables, tables - overlap)
    )
    sd = np.sqrt(slope**2 * (shared + (assumed.unit_spread * odds.place_sd.mean()) ** 2) + slope)
    low, high = (
        (tables + ndtri(tail) * sd).round().clip(overlap.clip(min=0), np.minimum(people, votes))
        for tail in tails
    )
    return np.minimum(low, tables), np.maximum(high, tables)


def turnout_of(tables: Floats, margins: Margins, voted: Mask) -> tuple[Floats, Floats]:
    """Each group's turnout in tables (..., groups, choices), and its two Duncan-Davis bounds."""
    ends = np.hstack(vote_bounds(margins.people, margins.votes[:, voted].sum(axis=1, keepdims=True))).T
    bounds = (ends / margins.people.sum(axis=0)).round(12).clip(max=1)
    return ratio(tables[..., voted].sum(axis=-1), tables.sum(axis=-1)).clip(*bounds), bounds
