"""The change in the Democratic share between two elections, split into its causes."""

from collections.abc import Mapping
from itertools import product
from math import comb

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.core.context import Context
from electorate.jobs.core.intervals import interval, normal_interval
from electorate.jobs.demographics.estimate import PointEstimate, resampled_support
from electorate.jobs.demographics.identification import bounds_only, headline_interval, regress
from electorate.jobs.inputs.returns.linking import link_precincts
from electorate.jobs.inputs.returns.linking.tables import places_of
from electorate.kernels.arrays import Floats, Integers
from electorate.kernels.demographics import PackedVotes

Tables = Mapping[str, pd.DataFrame]

# A group's two-party voters are the product of the first three.
CAUSES = ("population", "coverage", "turnout", "preference")
CAUSE_NAMES = {
    "population": "the groups’ sizes",
    "coverage": "which {area}s count",
    "turnout": "turnout",
    "preference": "how groups voted",
    "unexplained": "other causes",
    "total": "total",
}
_AS_PRECINCTS = {"unit": "precinct", "dem_votes": "left_votes", "rep_votes": "right_votes"}


def _factors(groups: pd.DataFrame, support: Floats) -> list[Floats]:
    return [
        groups["all_population"].to_numpy(),
        (groups["population"] / groups["all_population"]).to_numpy(),
        (groups["two_party_voters"] / groups["population"]).to_numpy(),
        support,
    ]


def _lead_by_group(population: Floats, coverage: Floats, turnout: Floats, support: Floats) -> Floats:
    """Each group's part of the Democratic share's lead over one half."""
    voters = population * coverage * turnout
    lead: Floats = voters / voters.sum() * (support - 0.5)
    return lead


def shapley_effects(before: list[Floats], after: list[Floats]) -> Floats:
    """Each cause's effect through each group, averaged over every order of changing the causes.

    These are Shapley values, so they add up to the whole change and favour no order.
    """
    effects = np.zeros((len(CAUSES), *after[-1].shape))
    for changed in product((0, 1), repeat=len(CAUSES)):
        lead = _lead_by_group(*((before, after)[which][cause] for cause, which in enumerate(changed)))
        for cause, which in enumerate(changed):
            weight = 1 / (len(CAUSES) * comb(len(CAUSES) - 1, sum(changed) - which))
            effects[cause] += weight * lead if which else -weight * lead
    return effects


def _votes(tables: Tables, groups: pd.Index) -> tuple[Floats, Floats]:
    voters = tables["unit_groups"].pivot(index="group", columns="unit", values="two_party_voters")
    units = tables["units"]
    return voters.loc[groups, units["unit"]].to_numpy(), units["dem_votes"].to_numpy()


def _regression_interval(votes: list[tuple[Floats, Floats]], places: list[Integers], level: float) -> Floats:
    """Of each group's change, with a jackknife that leaves a unit out of both elections at once."""
    old, new = (regress(*election) for election in votes)
    moved = np.zeros((len(new.support), 1 + max(map(np.max, places))))
    moved[:, places[1]] += new.jackknife
    moved[:, places[0]] -= old.jackknife
    return normal_interval(new.support - old.support, np.linalg.norm(moved, axis=1), level)


def _shared_places(earlier: pd.DataFrame, later: pd.DataFrame) -> list[Integers]:
    """A number for each unit of both elections, which linked ones share. Combining would leave too few."""
    elections = {
        at: places_of(units.rename(columns=_AS_PRECINCTS)) for at, units in enumerate((earlier, later))
    }
    links = link_precincts(elections, complete=False)
    ids = earlier["unit"], later["unit"]
    # Resampling a redrawn unit with its namesake does no harm, so the same id is never overruled.
    old, new = (
        ids[at].where(ids[at].isin(ids[1 - at]), links.units(at, ids[at], "strict_unit")) for at in (0, 1)
    )
    codes, _ = pd.factorize(pd.concat([new, old]))
    return [codes[len(new) :], codes[: len(new)]]


def change_tables(context: Context, previous: str, tables: Tables, replicates: int, level: float) -> Tables:
    """`change` by cause, and `group_change` by group, from the fit named `previous` to these tables."""
    earlier = context.upstream[previous].tables
    old, new = earlier["groups"].set_index("group"), tables["groups"].set_index("group")
    if len(unshared := old.index.symmetric_difference(new.index)):
        raise InputError(
            f'Only one of this fit and "{previous}" has the group "{unshared[0]}". '
            "Give both the same groups, or remove `previous`."
        )
    old = old.loc[new.index]
    old_support, new_support = old["support"].to_numpy(copy=True), new["support"].to_numpy(copy=True)

    # A unit leans the same way in both elections, so it is drawn for both or for neither.
    places = _shared_places(earlier["units"], tables["units"])
    votes = [_votes(earlier, new.index), _votes(tables, new.index)]
    elections = [
        PointEstimate(PackedVotes.of(*votes[0]), places[0], old_support),
        PointEstimate(PackedVotes.of(*votes[1]), places[1], new_support),
    ]
    old_draws, new_draws = (
        draws.clip(groups["bound_low"].to_numpy(), groups["bound_high"].to_numpy())
        for draws, groups in zip(resampled_support(context, replicates, elections), (old, new), strict=True)
    )

    actual = tables["summary"]["dem_share"].item() - earlier["summary"]["dem_share"].item()
    effects = shapley_effects(_factors(old, old_support), _factors(new, new_support))
    by_cause = effects.sum(axis=-1)
    drawn = shapley_effects(_factors(old, old_draws), _factors(new, new_draws)).sum(axis=-1).T
    low, high = interval(drawn, level)
    causes = pd.DataFrame({"cause": CAUSES, "change": by_cause, "low": low, "high": high})
    rest = pd.DataFrame({"cause": ["unexplained", "total"], "change": [actual - by_cause.sum(), actual]})
    bounds = np.array([new["bound_low"] - old["bound_high"], new["bound_high"] - old["bound_low"]])
    resampled, untrusted = interval(new_draws - old_draws, level), bounds_only(old) | bounds_only(new)
    low, high = headline_interval([resampled, _regression_interval(votes, places, level)], bounds, untrusted)
    by_group = {
        "group": new.index,
        "previous_support": old_support,
        "support": new_support,
        "change": new_support - old_support,
        "low": low,
        "high": high,
        **{f"{cause}_effect": effect for cause, effect in zip(CAUSES, effects, strict=True)},
    }
    return {
        "change": pd.concat([causes, rest], ignore_index=True).assign(previous=previous),
        "group_change": pd.DataFrame(by_group),
    }
