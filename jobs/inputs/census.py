"""Counts by unit and group, from a row for each pair or from a column for each group."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.core.wording import examples, nearest, quoted
from electorate.jobs.inputs.audit import Audit
from electorate.jobs.inputs.columns import FILE, ROW, Column
from electorate.jobs.inputs.formulas import MAX_GROUPS, GroupSource, net_terms, terms
from electorate.jobs.inputs.problems import reject, require_unique
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.selection import wanted_headers
from electorate.jobs.inputs.sheet import Sheet
from electorate.jobs.inputs.source import Source
from electorate.jobs.inputs.where import clauses_of

UNIT = Column("unit", aliases=("geoid20", "geoid", "geo_id", "precinct"))
GROUP, POPULATION = Column("group"), Column("population", "number", minimum=0)

_RACES = ("White", "Black", "Hispanic", "Asian")
# The voting-age population and then each of _RACES: in ALARM's files, and in the census's table P4.
_PUBLISHED = (
    ("vap", "vap_white", "vap_black", "vap_hisp", "vap_asian"),
    ("P4_001N", "P4_005N", "P4_006N", "P4_002N", "P4_008N"),
    ("P0040001", "P0040005", "P0040006", "P0040002", "P0040008"),
)
# What the census puts before a place's code.
_SUMMARY_LEVEL = r"^\d{3}[0-9A-Z]{4}US"
# Rounded shares may add up to a little over the whole.
_WHOLE = 1.02


def first_sheet(inputs: Inputs, source: Source, *names: str) -> Sheet:
    """For a look at the header, which `names` help to find."""
    return next(inputs.sheets(source, [*names, *wanted_headers(source, [UNIT])]))


def has_column(sheet: Sheet, source: Source, column: Column) -> bool:
    mapped = column.name in source.columns or column.name in source.constants
    return mapped or any(sheet.find(name) for name in (column.name, *column.aliases))


def columns_present(inputs: Inputs, source: Source, *names: str) -> set[str]:
    """The `names` that the source maps, or that its first file has as headers."""
    sheet = first_sheet(inputs, source, *names)
    return {name for name in names if name in source.columns or sheet.find(name)}


def combined(counts: pd.DataFrame, formulas: Mapping[str, str]) -> pd.DataFrame:
    """A column for each group, from a column for each key."""
    if not formulas:
        return counts
    weights = [[parts[key] for key in counts.columns] for parts in map(terms, formulas.values())]
    people = (counts.to_numpy() @ np.transpose(weights)).round(6)
    # Differences of rounded counts can miss zero by part of a person.
    people[(people > -0.5) & (people < 0)] = 0
    return pd.DataFrame(people, counts.index, list(formulas))


def _in_one_spelling(rows: pd.DataFrame, label: str, wanted: Sequence[str]) -> pd.DataFrame:
    """Labels that differ only by case get the `wanted`, or else the commonest, spelling."""
    names = {*rows[label].unique(), *wanted}
    if len({name.casefold() for name in names}) == len(names):
        return rows
    found = rows[label].value_counts().sort_index().sort_values(kind="stable").index
    spelling = {name.casefold(): name for name in (*found, *wanted)}
    return rows.assign(**{label: rows[label].map({name: spelling[name.casefold()] for name in found})})


def rows_of_keys(audit: Audit, rows: pd.DataFrame, label: str, keys: Sequence[str]) -> pd.DataFrame:
    """The rows whose `label` is among the `keys`, each of which must occur. Without keys, every row."""
    rows = _in_one_spelling(rows, label, keys)
    if not keys:
        return rows
    found = set(rows[label].unique())
    for key in keys:
        if key not in found:
            raise InputError(
                f"{rows[FILE].iloc[0]}: no row has the {label} {quoted(key)}."
                f"{nearest(key, found) or f' It has {examples(sorted(found), 6)}.'} "
                f"To combine {label}s, give this input `{label}s`, with spaces around each + and -."
            )
    return audit.exclude(rows, ~rows[label].isin(keys), f"not part of any {label}")


def _reject_sum(counts: pd.DataFrame, label: str, file: str) -> pd.DataFrame:
    values = counts.to_numpy()
    half = values.sum(axis=1, keepdims=True) / 2
    # With two columns, the sum of the others is just a column of equal size.
    if values.shape[1] > 2 and half.any() and (sums := np.isclose(values, half, 1e-3).all(axis=0)).any():
        name = counts.columns[int(sums.argmax())]
        raise InputError(
            f"{file}: {label} {quoted(name)} is the sum of the others, so everyone would "
            f"count twice. List the {label}s to use in `{label}s`."
        )
    return counts


def counts_from_rows(
    audit: Audit, source: GroupSource, rows: pd.DataFrame, label: str, count: str, zeros_omitted: bool = False
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows that count, and their `count` by unit (index) and `label` (columns)."""
    file, rows = rows[FILE].iloc[0], rows_of_keys(audit, rows, label, list(net_terms(source.groups)))
    if source.total:
        raise InputError(f"{file}: `total` is for a file with a column for each {label}. Give counts here.")
    (row, units), (column, keys) = (pd.factorize(rows[name], sort=True) for name in ("unit", label))
    if len(keys) > MAX_GROUPS and not source.groups:
        raise InputError(
            f"{file}: there are {len(keys):,} {label}s, and the limit is {MAX_GROUPS}. "
            f"Check which column is the {label}, or combine them with `{label}s`."
        )
    counts = np.full((len(units), len(keys)), np.nan)
    counts[row, column] = rows[count].to_numpy()
    absent = np.isnan(counts)
    if (~absent).sum() < len(rows):
        require_unique(rows, ["unit", label])
    # A lost row would hand its people's votes to the unit's other groups.
    if absent.any():
        worst = absent.sum(axis=0).argmax()
        problem = (
            f"{file}: a row is missing for {label} {quoted(keys[worst])} in unit "
            f"{examples(units[absent[:, worst]])}, and"
        )
        if zeros_omitted:
            audit.warn(f"{problem} counts as 0.")
        else:
            problem += " would count as no people."
            audit.refuse_unless_accepted(source, "zeros", problem, "Add the missing rows.")
    table = pd.DataFrame(np.where(absent, 0.0, counts), units, keys)
    return rows, _reject_sum(combined(table, source.groups), label, file)


def _of_total(rows: pd.DataFrame, keys: list[str], total: str) -> pd.DataFrame:
    """Fractions or percentages, as counts."""
    shares = rows[keys]
    whole = 100 if shares.max(axis=1).median() > _WHOLE else 1
    if (over := (shares > whole * _WHOLE).any(axis=1)).any():
        reject(rows[over], f"a share is above {whole}. Give shares of {quoted(total)}, or drop `total`.")
    return shares.mul(rows[total] / whole, axis=0)


def counts_from_columns(inputs: Inputs, source: GroupSource, label: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Like `counts_from_rows`. If the source lists no columns, every column of numbers is taken."""
    keys, total = list(net_terms(source.groups)), [source.total] if source.total else []
    numbers = [Column(key, "number", minimum=0, share=bool(total)) for key in keys if key not in total]
    numbers += [Column(key, "number", minimum=0) for key in total]
    rows = inputs.table(source, [UNIT, *numbers], others=not keys)
    if not keys:
        tested = [name for clause in clauses_of(source.where) for name in clause]
        others = rows.drop(columns=[FILE, ROW, "unit", *total, *tested], errors="ignore")
        # A stray word must not turn a column of counts into one of labels.
        found = [name for name in others if pd.to_numeric(others[name], errors="coerce").notna().mean() > 0.5]
        if not 0 < len(found) <= MAX_GROUPS:
            raise InputError(f"{rows[FILE].iloc[0]}: list the columns of counts, as in {label}s = [...].")
        inputs.audit.notes.append(f"The {label}s are the columns {examples(found, 20)}.")
        listed = source.model_copy(update={"groups": {name: f"`{name}`" for name in found}})
        return counts_from_columns(inputs, listed, label)
    # A precinct's own code may happen to look like that.
    if rows["unit"].str.contains(_SUMMARY_LEVEL).mean() > 0.5:
        rows = rows.assign(unit=rows["unit"].str.replace(_SUMMARY_LEVEL, "", regex=True))
    require_unique(rows, ["unit"])
    counts = _of_total(rows, keys, source.total) if source.total else rows[keys]
    table = combined(counts.set_axis(pd.Index(rows["unit"])), source.groups)
    return rows[[FILE, ROW, "unit"]], _reject_sum(table, label, rows[FILE].iloc[0])


def as_published(sheet: Sheet, source: GroupSource) -> GroupSource:
    """The source, with the groups of a census file that it does not list, and without that file's labels."""
    changes: dict[str, object] = {}
    for everyone, *races in _PUBLISHED:
        if not source.groups and all(map(sheet.find, (everyone, *races))):
            changes["groups"] = dict(zip(_RACES, races, strict=True)) | {
                "Other": " - ".join([everyone, *races])
            }
    if "GEO_ID" in sheet.header:
        # data.census.gov explains each header in a second row.
        clauses = clauses_of(source.where)
        changes["where"] = [{"GEO_ID": {"not": ["Geography", "id"]}, **clause} for clause in clauses]
    return source.model_copy(update=changes)


def read_population(
    inputs: Inputs, source: GroupSource, any_columns: bool = False
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows that were read, and the people in each unit (index) and group (columns).

    Args:
        any_columns: Whether a file's columns may be its groups without being listed.
    """
    sheet = first_sheet(inputs, source, "group", "population", *net_terms(source.groups))
    source = as_published(sheet, source)
    if has_column(sheet, source, GROUP) or (has_column(sheet, source, POPULATION) and not source.groups):
        rows = inputs.table(source, [UNIT, GROUP, POPULATION])
        return counts_from_rows(inputs.audit, source, rows, "group", "population")
    if not (source.groups or any_columns):
        raise InputError(
            f"{sheet.label}: {sheet.lacks('group')} If each group has a column, list those instead, as in "
            'groups = { Black = "black_vap" }.'
        )
    return counts_from_columns(inputs, source, "group")
