"""National turnout by group."""

import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.inputs.census import GROUP, POPULATION, columns_present, combined, rows_of_keys
from electorate.jobs.inputs.columns import FILE, Column
from electorate.jobs.inputs.formulas import GroupSource, net_terms
from electorate.jobs.inputs.problems import reject, require_unique
from electorate.jobs.inputs.reader import Inputs


def _one_row_each(inputs: Inputs, rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    rows = rows_of_keys(inputs.audit, rows, "group", keys)
    require_unique(rows, ["group"])
    return rows


def _rates_from_counts(inputs: Inputs, source: GroupSource, groups: list[str]) -> pd.Series:
    voted = Column("voted", "number", minimum=0)
    rows = inputs.table(source, [GROUP, voted, POPULATION])
    for group in groups:
        if source.groups and group not in source.groups:
            raise InputError(
                f'{rows[FILE].iloc[0]}: `groups` does not define "{group}", which the population has. '
                "Give both inputs the same groups."
            )
    formulas = {group: source.groups[group] for group in groups if source.groups}
    keys = list(net_terms(formulas)) or groups
    rows = _one_row_each(inputs, rows, keys)
    counts = combined(rows.set_index("group")[["voted", "population"]].T, formulas)[groups].T
    for group, voters, people in counts.itertuples():
        if not 0 < voters < people:
            raise InputError(
                f'{rows[FILE].iloc[0]}: in group "{group}", {voters:,g} of {people:,g} people voted. '
                "Turnout must lie between 0 and 1; check the counts and the group's definition."
            )
    return counts["voted"] / counts["population"]


def read_turnout(inputs: Inputs, source: GroupSource, groups: list[str]) -> pd.Series:
    """Each group's national turnout, from fractions, percentages, or counts of voters and people."""
    layout = columns_present(inputs, source, "group", "turnout", "voted")
    if source.groups or ("voted" in layout and "turnout" not in layout):
        return _rates_from_counts(inputs, source, groups)
    rows = inputs.table(source, [GROUP, Column("turnout", "number", share=True)])
    rows = _one_row_each(inputs, rows, groups)
    rates = rows["turnout"] / (100 if (rows["turnout"] > 1).all() else 1)
    if (impossible := ~rates.between(0, 1, inclusive="neither")).any():
        reject(
            rows[impossible],
            f"turnout is {rows['turnout'][impossible].iloc[0]:g}. Give every group a fraction above 0 and "
            "below 1, or every group a percentage.",
        )
    return rates.set_axis(rows["group"]).loc[groups]
