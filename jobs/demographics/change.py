"""The change in the Democratic share between two elections, split into its causes."""

from collections.abc import Mapping
from itertools import product
from math import comb

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.context import Context
from electorate.jobs.demographics.estimate import Fitted, resampled_support
from electorate.jobs.inputs.ids import respelt
from electorate.jobs.intervals import interval
from electorate.kernels.arrays import Floats
from electorate.kernels.demographics import Blocks

Tables = Mapping[str, pd.DataFrame]

# A group's two-party voters are the product of the first three.
CAUSES = ("population", "coverage", "turnout", "preference")


def _factors(groups: pd.DataFrame, support: Floats) -> list[Floats]:
    return [
        groups["all_population"].to_numpy(),
        (groups["population"] / groups["all_population"]).to_numpy(),
        (groups["two_party_voters"] / groups["population"]).to_numpy(),
        support,
    ]


def _lead(population: Floats, coverage: Floats, turnout: Floats, support: Floats) -> Floats:
    """Each group's part of the Democratic share's lead over one half."""
    voters = population * coverage * turnout
    lead: Floats = voters / voters.sum() * (support - 0.5)
    return lead


def split(before: list[Floats], after: list[Floats]) -> Floats:
    """Each cause's effect through each group, averaged over every order of changing the causes.

    These are Shapley values, so they add up to the whole change and favour no order.
    """
    effects = np.zeros((len(CAUSES), *after[-1].shape))
    for changed in product((0, 1), repeat=len(CAUSES)):
        lead = _lead(*((before, after)[which][cause] for cause, which in enumerate(changed)))
        for cause, which in enumerate(changed):
            weight = 1 / (len(CAUSES) * comb(len(CAUSES) - 1, sum(changed) - which))
            effects[cause] += weight * lead if which else -weight * lead
    return effects


def _votes(tables: Tables, groups: pd.Index) -> Blocks:
    voters = tables["unit_groups"].pivot(index="group", columns="unit", values="two_party_voters")
    units = tables["units"]
    return Blocks.of(voters.loc[groups, units["unit"]].to_numpy(), units["dem_votes"].to_numpy())


def change_tables(context: Context, previous: str, tables: Tables, replicates: int) -> Tables:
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
    new_ids = tables["units"]["unit"]
    places, _ = pd.factorize(pd.concat([new_ids, respelt(earlier["units"]["unit"], new_ids)]))
    elections = [
        Fitted(_votes(earlier, new.index), places[len(new_ids) :], old_support),
        Fitted(_votes(tables, new.index), places[: len(new_ids)], new_support),
    ]
    old_draws, new_draws = resampled_support(context, replicates, elections)

    actual = tables["summary"]["dem_share"].item() - earlier["summary"]["dem_share"].item()
    effects = split(_factors(old, old_support), _factors(new, new_support))
    by_cause = effects.sum(axis=-1)
    drawn = split(_factors(old, old_draws), _factors(new, new_draws)).sum(axis=-1).T
    low, high = interval(drawn)
    causes = pd.DataFrame({"cause": CAUSES, "change": by_cause, "low": low, "high": high})
    rest = pd.DataFrame({"cause": ["unexplained", "total"], "change": [actual - by_cause.sum(), actual]})
    low, high = interval(new_draws - old_draws)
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
