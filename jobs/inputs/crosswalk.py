"""Precincts to districts, by a table."""

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.core.wording import counted, examples, quoted
from electorate.jobs.inputs.columns import FILE, Column
from electorate.jobs.inputs.ids import district_key, spelt_like, unpadded
from electorate.jobs.inputs.problems import reject
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.source import Source

PRECINCT = Column("precinct", aliases=("geoid",))
DISTRICT = Column("district", aliases=("congdist", "cd"), blanks=True)


def report_unmatched(
    inputs: Inputs,
    label: str,
    ids: "pd.Series[str]",
    found: "pd.Series[bool]",
    known: "pd.Series[str]",
    fate: str,
    unit: str = "precinct",
    needed_by: Source | None = None,
) -> None:
    """Say how many `ids` were not `found` in the file `label`, and raise an InputError if none was.

    Args:
        needed_by: An input that is wrong without every one of them, unless it accepts the gaps.
    """
    ids, lost = ids.drop_duplicates(), ids[~found].drop_duplicates().sort_values()
    if lost.empty:
        return
    hint = ""
    if district_key(lost).isin(district_key(known)).any():
        hint = " Some differ only in leading zeros, which a spreadsheet drops; restore them."
    if len(lost) == len(ids):
        raise InputError(
            f"{label}: it has none of the {unit}s, such as {examples(lost)}. Its own are "
            f"{examples(known)}. Use the same ids in both.{hint}"
        )
    problem = f"{label}: it lacks {len(lost):,} of {counted(len(ids), unit)} ({examples(lost)}). {fate}{hint}"
    if needed_by is None:
        inputs.audit.warn(problem)
    else:
        inputs.audit.refuse_unless_accepted(needed_by, "gaps", problem, "Add them.")


def join_crosswalk(
    inputs: Inputs,
    label: str,
    ids: "pd.Series[str]",
    crosswalk: pd.DataFrame,
    fate: str,
    needed_by: Source | None = None,
    shown: "pd.Series[str] | None" = None,
) -> pd.DataFrame:
    """`row` (the index of `ids`), `district` and `share`, which is NaN for a split that gives none.

    Ids that the crosswalk lacks go to `report_unmatched`, spelt as in `shown`.
    """
    placed = crosswalk.assign(precinct=spelt_like(crosswalk["precinct"], ids)).dropna(subset="district")
    known = placed["precinct"]
    report_unmatched(
        inputs, label, ids if shown is None else shown, ids.isin(known), known, fate, needed_by=needed_by
    )
    if "share" in placed:
        placed = (
            placed[placed["share"] > 0].groupby(["precinct", "district"], as_index=False)[["share"]].sum()
        )
        placed["share"] /= placed.groupby("precinct")["share"].transform("sum")
    else:
        placed = placed[["precinct", "district"]].drop_duplicates()
        placed["share"] = np.where(placed.duplicated("precinct", keep=False), np.nan, 1.0)
    return ids.rename("precinct").rename_axis("row").reset_index().merge(placed).drop(columns="precinct")


def with_all_shares(
    inputs: Inputs, source: Source, label: str, found: pd.DataFrame, key: str
) -> pd.DataFrame:
    """The result of `join_crosswalk`. If the source accepts it, a split with no shares is an even one."""
    if len(split := found[key][found["share"].isna()].unique()):
        problem = f"{label}: {counted(len(split), key)} ({examples(split)}) lie in several districts."
        remedy = "Give each part's `share`, or each is split evenly."
        inputs.audit.refuse_unless_accepted(source, "gaps", problem, remedy)
    return found.assign(share=found["share"].fillna(1 / found.groupby(key)["share"].transform("size")))


def with_race_districts(table: pd.DataFrame, found: "pd.Series[str]", remedy: str) -> "pd.Series[str]":
    """`found`, where a row with no district takes that of its `pair` of candidates.

    A race of which no row has a district is a district of its own, and is named after the pair.
    """
    if not found.hasnans:
        return found
    homes = found.groupby(table["pair"])
    if (unclear := found.isna() & (homes.transform("nunique") > 1)).any():
        reject(
            table[unclear],
            f"precinct {quoted(table['precinct'][unclear].iloc[0])} has no district, and its candidates "
            f"stand in several. {remedy}, or leave the row out with `where`.",
        )
    return found.fillna(homes.transform("first")).fillna(table["pair"]).astype("str")


def assign_districts(inputs: Inputs, table: pd.DataFrame, source: Source) -> "pd.Series[str]":
    """The district of each row of a precincts table, which has `pair` and a `district` to fall back on.

    Where the crosswalk gives a row no district or several, the row's candidates show which is meant.
    """
    crosswalk = inputs.table(source, [PRECINCT, DISTRICT])
    label = str(crosswalk[FILE].iloc[0])
    crosswalk = inputs.audit.exclude(crosswalk, crosswalk["district"].isna(), "no district")
    fate = "They are kept, in the district of their candidates."
    options = join_crosswalk(inputs, label, table["precinct"], crosswalk, fate)
    stated = table["district"].where(table["district"] != table["pair"])
    options = options.join(table[["precinct", "pair"]].assign(stated=stated), on="row")
    certain = options[~options.duplicated("precinct", keep=False)]
    support = certain.groupby(["pair", "district"]).size().rename("support").reset_index()
    options = options.merge(support, how="left")
    # A row that names one of its precinct's districts has settled the matter.
    named = unpadded(options["stated"]) == unpadded(options["district"])
    options = options[named | ~named.groupby(options["row"]).transform("any")]
    options = options.sort_values(["support", "district"], ascending=[False, True])
    # Two rows of one split precinct cannot share a district.
    chosen = options.drop_duplicates("row").sort_values(["support", "pair"], ascending=[False, True])
    chosen = chosen.drop_duplicates(["precinct", "district"])
    guessed = options[
        options["support"].notna() | ~options["row"].isin(chosen["row"][chosen["support"].notna()])
    ]
    split = guessed["precinct"][guessed.duplicated("row")].sort_values().unique()
    if len(split):
        problem = (
            f"{label}: {counted(len(split), 'precinct')} ({examples(split)}) lie in several districts, but "
            "their votes are not given by district."
        )
        remedy = "Give each part a row with its district, or each is counted in just one of them."
        inputs.audit.refuse_unless_accepted(source, "gaps", problem, remedy)

    found = chosen.set_index("row")["district"].astype("str").reindex(table.index).fillna(stated)
    found = with_race_districts(table, found, f"Add it to {label}")
    clashing = pd.DataFrame({"precinct": table["precinct"], "district": found}).duplicated(keep=False)
    return found.mask(clashing, table["district"])
