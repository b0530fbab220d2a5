"""What ecological inference adds by letting support vary between units: turnout, and aggregation bias."""

from typing import NamedTuple

import numpy as np

from electorate.jobs.core.crosstabs.assumptions import built_in
from electorate.jobs.core.crosstabs.odds import Margins, estimate_odds, neutral_prior, unit_tables
from electorate.jobs.core.crosstabs.uncertainty import (
    draw_shifts,
    share_bounds,
    shares_of,
    shifted_sums,
    turnout_of,
)
from electorate.jobs.core.intervals import interval
from electorate.jobs.demographics.estimate import GroupVoters, group_voters
from electorate.jobs.demographics.load import UsableUnits
from electorate.kernels.arrays import Floats

_DRAWS = 1000
# A smaller part of the people than this is left over by rounding.
_NEGLIGIBLE = 0.005


class Varying(NamedTuple):
    """By group. Intervals and bounds have a low row and a high one. That of given turnout is NaN."""

    support: Floats
    interval: Floats
    bounds: Floats
    turnout: Floats
    turnout_interval: Floats


def _infer(
    people: Floats, dem: Floats, rep: Floats, total: Floats, level: float, random: np.random.Generator
) -> Varying:
    """The choices are Democrat, Republican, another and none, less those that hardly anyone made."""
    size = people.sum(axis=1)
    votes = np.column_stack([dem, rep, total - dem - rep, size - total]).clip(min=0)
    kept = np.flatnonzero((np.arange(4) < 2) | (votes.sum(axis=0) > _NEGLIGIBLE * size.sum()))
    margins = Margins.of(people * (votes[:, kept].sum(axis=1) / size)[:, None], votes[:, kept])
    assumed, two_party = built_in("groups"), kept < 2
    odds = estimate_odds(margins, neutral_prior(margins, assumed), assumed)
    tables = unit_tables(odds.log_odds, margins)
    draws = shifted_sums(tables, draw_shifts(odds, tables.sum(axis=0), assumed, random, _DRAWS))
    sums = np.concatenate([[tables.sum(axis=0)], draws])
    bounds = np.array(share_bounds(margins, two_party))[..., 0]
    support, (turnout, _) = (
        shares_of(sums, two_party)[..., 0].clip(*bounds),
        turnout_of(sums, margins, kept < 3),
    )
    return Varying(
        support[0],
        np.array(interval(support[1:], level)),
        bounds,
        turnout[0],
        np.array(interval(turnout[1:], level)),
    )


def voters_and_varying(
    election: UsableUnits, level: float, random: np.random.Generator
) -> tuple[GroupVoters, Varying]:
    dem, rep, total = election.votes[["dem_votes", "rep_votes", "total_votes"]].to_numpy().T
    if election.turnout is None:
        varying = _infer(election.people.to_numpy(), dem, rep, total, level, random)
        return group_voters(election, varying.turnout.clip(1e-4, 1 - 1e-4)), varying
    voters = group_voters(election, np.array(election.turnout, float))
    varying = _infer(voters.two_party.T, dem, rep, dem + rep, level, random)
    return voters, varying._replace(turnout_interval=np.full_like(varying.bounds, np.nan))
