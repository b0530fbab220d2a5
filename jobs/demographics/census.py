"""Population and turnout tables, with their columns or keys combined into groups."""

from collections.abc import Iterable, Mapping

import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.core.wording import examples, nearest, quoted
from electorate.jobs.demographics.settings import MAX_GROUPS, GroupSource, net_terms, terms
from electorate.jobs.inputs.audit import Audit
from electorate.jobs.inputs.columns import FILE, ROW, Column
from electorate.jobs.inputs.problems import reject, require_unique
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.source import Source


def columns_present(inputs: Inputs, source: Source, *names: str) -> set[str]:
    """The `names` that the source maps, or that its first file has as headers."""
    sheet = next(inputs.sheets(source, [*names, *source.columns.values()]))
    return {name for name in names if name in source.columns or sheet.find(name)}


_POPULATION = Column("population", "number", minimum=0)
_UNIT, _GROUP = Column("unit"), Column("group")


def _combined(counts: pd.DataFrame, formulas: Mapping[str, str]) -> pd.DataFrame:
    """A column for each group, from a column for each key."""
    if not formulas:
        return counts
    groups = {
        group: sum(counts[name] * times for name, times in terms(formula).items())
        for group, formula in formulas.items()
    }
    people = pd.DataFrame(groups).round(6)
    # Differences of rounded counts can miss zero by part of a person.
    return people.mask(people.gt(-0.5) & people.lt(0), 0.0)


def _one_row_each(rows: pd.DataFrame, key: list[str], wanted: Iterable[str]) -> pd.DataFrame:
    """Refuse repeats, once groups that differ only by case have the `wanted` or else commonest spelling."""
    found = rows["group"].value_counts().sort_index().sort_values(kind="stable").index
    spelling = {name.casefold(): name for name in (*found, *wanted)}
    rows = rows.assign(group=rows["group"].map({name: spelling[name.casefold()] for name in found}))
    require_unique(rows, key)
    return rows


def _rows_of_keys(audit: Audit, rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    found = set(rows["group"].unique())
    for key in keys:
        if key not in found:
            raise InputError(
                f"{rows[FILE].iloc[0]}: no row has the group {quoted(key)}."
                f"{nearest(key, found) or f' It has {examples(sorted(found), 6)}.'} "
                "To combine groups, give this input `groups`, with spaces around each + and -."
            )
    return audit.exclude(rows, ~rows["group"].isin(keys), "not part of any group")


def _rows_by_group(inputs: Inputs, source: GroupSource) -> pd.DataFrame:
    try:
        return inputs.table(source, [_UNIT, _GROUP, _POPULATION])
    except InputError as error:
        if columns_present(inputs, source, "unit", "group", "population") - {"unit"}:
            raise
        hint = 'If each group has a column, list those instead, as in groups = { Black = "black_vap" }.'
        raise InputError(f"{error}\n{hint}") from None


def read_population(inputs: Inputs, source: GroupSource) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows that were read, and the people in each unit (index) and group (columns)."""
    keys = list(net_terms(source.groups))
    if keys and "group" not in columns_present(inputs, source, "unit", "group", *keys):
        rows = inputs.table(source, [_UNIT, *(Column(key, "number", minimum=0) for key in keys)])
        require_unique(rows, ["unit"])
        return rows[[FILE, ROW, "unit"]], _combined(rows.set_index("unit")[keys], source.groups)

    rows = _one_row_each(_rows_by_group(inputs, source), ["unit", "group"], keys)
    if keys:
        rows = _rows_of_keys(inputs.audit, rows, keys)
    elif (count := rows["group"].nunique()) > MAX_GROUPS:
        raise InputError(
            f"{rows[FILE].iloc[0]}: there are {count:,} groups, and the limit is {MAX_GROUPS}. "
            "Check which column is the group, or combine them with `groups`."
        )
    counts = rows.pivot(index="unit", columns="group", values="population")
    # A lost row would hand its people's votes to the unit's other groups.
    if (absent := counts.isna()).any(axis=None):
        group = absent.sum().idxmax()
        problem = (
            f"{rows[FILE].iloc[0]}: a row is missing for group {quoted(group)} in unit "
            f"{examples(counts.index[absent[group]])}, and would count as no people."
        )
        inputs.audit.refuse_unless_accepted(source, "zeros", problem, "Add the missing rows.")
    return rows, _combined(counts.fillna(0.0), source.groups)


def _rates_from_counts(inputs: Inputs, source: GroupSource, groups: list[str]) -> pd.Series:
    voted = Column("voted", "number", minimum=0)
    rows = inputs.table(source, [_GROUP, voted, _POPULATION])
    for group in groups:
        if source.groups and group not in source.groups:
            raise InputError(
                f'{rows[FILE].iloc[0]}: `groups` does not define "{group}", which the population has. '
                "Give both inputs the same groups."
            )
    formulas = {group: source.groups[group] for group in groups if source.groups}
    keys = list(net_terms(formulas)) or groups
    rows = _rows_of_keys(inputs.audit, _one_row_each(rows, ["group"], keys), keys)
    counts = _combined(rows.set_index("group")[["voted", "population"]].T, formulas)[groups].T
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
    rows = inputs.table(source, [_GROUP, Column("turnout", "number", share=True)])
    rows = _rows_of_keys(inputs.audit, _one_row_each(rows, ["group"], groups), groups)
    rates = rows["turnout"] / (100 if (rows["turnout"] > 1).all() else 1)
    if (impossible := ~rates.between(0, 1, inclusive="neither")).any():
        reject(
            rows[impossible],
            f"turnout is {rows['turnout'][impossible].iloc[0]:g}. Give every group a fraction above 0 and "
            "below 1, or every group a percentage.",
        )
    return rates.set_axis(rows["group"]).loc[groups]
