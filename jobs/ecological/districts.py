"""A contest summed to the districts of a map, and how each group's first choice fares in them."""

import numpy as np
import pandas as pd

from electorate.jobs.core.crosstabs.odds import Margins
from electorate.jobs.core.crosstabs.uncertainty import ratio, share_bounds, shares_of, shifted_sums
from electorate.jobs.ecological.estimate import Estimate, interval_about
from electorate.jobs.ecological.tables import first_choices, grid
from electorate.jobs.inputs.ids import padded
from electorate.kernels.arrays import Floats


def district_tables(
    estimate: Estimate,
    shifts: Floats,
    draws: Floats,
    name: str,
    parts: pd.DataFrame,
    tails: tuple[float, float],
) -> dict[str, pd.DataFrame]:
    """`districts` and `performance`, for the map `name`. A split unit's `parts` are taken to vote alike."""
    contest, counted = estimate.contest, estimate.contest.counted
    parts = parts.assign(at=contest.units.get_indexer(pd.Index(parts["unit"]))).query("at >= 0")
    if parts.empty:
        return {}
    places = parts.groupby("district")
    districts = pd.Index(pd.Series(list(places.groups), dtype="str").sort_values(key=padded))
    summed, ends = [], []
    for district in districts:
        part = places.get_group(district)
        tables = estimate.tables[part["at"]] * part["share"].to_numpy()[:, None, None]
        bounds = share_bounds(Margins.of(tables.sum(axis=2), tables.sum(axis=1)), counted)
        share, drawn = (
            shares_of(sums, counted).clip(*bounds)
            for sums in (tables.sum(axis=0), shifted_sums(tables, shifts))
        )
        summed.append(tables.sum(axis=0))
        ends.append([share, *interval_about(share, drawn, tails).values(), *bounds])
    table, voters = np.array(summed), np.array(summed)[..., contest.voted].sum(axis=2)
    columns = dict(
        zip(("share", "low", "high", "bound_low", "bound_high"), np.swapaxes(ends, 0, 1), strict=True)
    )

    # Who wins a district is a matter of counting. What is uncertain is whom a group prefers.
    result = shares_of(table.sum(axis=1), counted)
    choices, first = contest.choices[counted], estimate.shares.argmax(axis=1)
    rivals = np.where(np.arange(len(choices)) == first[:, None], 0, result[:, None]).max(axis=2)
    axes = {"map": pd.Index([name]), "district": districts, "group": contest.groups}
    performance = grid(
        contest.name,
        axes,
        choice=choices.to_numpy()[first],
        people_share=ratio(table.sum(axis=2), table.sum(axis=(1, 2))[:, None]),
        voter_share=ratio(voters, voters.sum(axis=1, keepdims=True)),
        vote_share=result[:, first],
        margin=result[:, first] - rivals,
        wins=result[:, first] > rivals,
        probability=first_choices(result) @ first_choices(estimate.drawn_shares(draws)).mean(axis=0).T,
    )
    return {
        "districts": grid(contest.name, axes | {"choice": choices}, votes=table[..., counted], **columns),
        "performance": performance,
    }
