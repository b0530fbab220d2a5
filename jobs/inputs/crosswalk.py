"""Precincts to districts, by a table."""

import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.inputs.columns import FILE, Column
from electorate.jobs.inputs.problems import examples
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.source import Source
from electorate.jobs.wording import counted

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
) -> None:
    """Say how many `ids` were not `found` in the file `label`, and raise an InputError if none was."""
    ids, lost = ids.drop_duplicates(), ids[~found].drop_duplicates().sort_values()
    if lost.empty:
        return
    hint = ""
    if _unpadded(lost).isin(_unpadded(known)).any():
        hint = " Some differ only in leading zeros, which a spreadsheet drops; restore them."
    if len(lost) == len(ids):
        raise InputError(
            f"{label}: it has none of the {unit}s, such as {examples(lost)}. Its own are "
            f"{examples(known)}. Use the same ids in both.{hint}"
        )
    inputs.warn(
        f"{label}: it lacks {len(lost):,} of {counted(len(ids), unit)} ({examples(lost)}). {fate}{hint}"
    )


def _unpadded(ids: "pd.Series[str]") -> "pd.Series[str]":
    return ids.str.upper().str.replace(r"(^|:)0+", r"\1", regex=True)


def assign_districts(inputs: Inputs, table: pd.DataFrame, source: Source) -> "pd.Series[str]":
    """The district of each row of a precincts table, which has `pair` and a `district` to fall back on.

    Where the crosswalk gives a row no district or several, the row's candidates show which is meant.
    """
    crosswalk = inputs.table(source, [PRECINCT, DISTRICT])
    label = str(crosswalk[FILE].iloc[0])
    crosswalk = inputs.exclude(crosswalk, crosswalk["district"].isna(), "no district")
    crosswalk = crosswalk[["precinct", "district"]].drop_duplicates()
    fate = "They are kept, in the district of their candidates."
    ids, known = table["precinct"], crosswalk["precinct"]
    report_unmatched(inputs, label, ids, ids.isin(known), known, fate)

    options = table[["precinct", "pair"]].reset_index(names="row").merge(crosswalk, on="precinct")
    certain = options[~options.duplicated("precinct", keep=False)]
    support = certain.groupby(["pair", "district"]).size().rename("support").reset_index()
    options = options.merge(support, how="left").sort_values(["support", "district"], ascending=[False, True])
    # Two rows of one split precinct cannot share a district.
    chosen = options.drop_duplicates("row").sort_values(["support", "pair"], ascending=[False, True])
    chosen = chosen.drop_duplicates(["precinct", "district"])
    guessed = options[
        options["support"].notna() | ~options["row"].isin(chosen["row"][chosen["support"].notna()])
    ]
    split = guessed["precinct"][guessed.duplicated("row")].sort_values().unique()
    if len(split):
        inputs.warn(
            f"{label}: {counted(len(split), 'precinct')} ({examples(split)}) lie in several districts, but "
            "their votes are not given by district. Each is counted in one of them."
        )

    home = support.drop_duplicates("pair", keep=False).set_index("pair")["district"]
    unstated = table["district"] == table["pair"]
    fallback = table["pair"].map(home).astype("str").where(unstated).fillna(table["district"])
    found = chosen.set_index("row")["district"].astype("str").reindex(table.index).fillna(fallback)
    clashing = pd.DataFrame({"precinct": table["precinct"], "district": found}).duplicated(keep=False)
    return found.mask(clashing, table["district"])
