"""The `next` table: the coming election's map and candidates. No votes are read from it."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from electorate.cluster.errors import InputError
from electorate.jobs.forecast.data import MOST_RACES, PAIR, Ballot, History
from electorate.jobs.forecast.incumbents import incumbent_sides
from electorate.jobs.forecast.past import one_spelling
from electorate.jobs.forecast.settings import NextSource, Settings
from electorate.jobs.inputs.columns import FILE, Column
from electorate.jobs.inputs.crosswalk import assign_districts, report_unmatched
from electorate.jobs.inputs.problems import about, examples, quoted, reject, require_unique
from electorate.jobs.inputs.reader import Inputs

_FACTS = [*PAIR, "incumbent"]


def read_ballot(settings: Settings, history: History, inputs: Inputs) -> Ballot:
    table = _read_rows(settings.next, inputs)
    label = table[FILE].iloc[0]
    table, precinct = _with_a_past(table, history, inputs)
    turnout = history.usual_turnout
    usual_voters = np.where(precinct >= 0, turnout[precinct], np.median(turnout))
    voters = table["voters"].to_numpy() if "voters" in table else usual_voters
    # A split precinct's past is shared out as its voters are.
    usual_voters = usual_voters * voters / pd.Series(voters).groupby(table["precinct"]).transform("sum")
    district, names = pd.factorize(table["district"], sort=True)
    if len(names) > MOST_RACES:
        raise InputError(f"{label}: it has {len(names):,} districts, and the limit is {MOST_RACES:,}.")
    rows = {"precinct": precinct, "district": district, "voters": voters, "usual_voters": usual_voters}
    districts = _districts(table, inputs)
    _require_own_sides(districts, history)
    return Ballot(settings.next_year, districts[["district", *_FACTS]], pd.DataFrame(rows))


def _with_a_past(
    table: pd.DataFrame, history: History, inputs: Inputs
) -> tuple[pd.DataFrame, NDArray[np.intp]]:
    """The rows of the districts that `past` says anything about, and their precincts' places in it."""
    label = table[FILE].iloc[0]
    precinct = history.precincts.get_indexer(pd.Index(table["precinct"]))
    found = pd.Series(precinct >= 0)
    unseen = ~found.groupby(table["district"]).transform("any")
    if unseen.any() and found.any():
        inputs.warn(
            f"{label}: no precinct of district {examples(table['district'][unseen])} is in past, so it gets "
            "no forecast and is not among the seats. Add a statewide contest, or correct the ids."
        )
        table = inputs.exclude(table, unseen, "its district has no past").reset_index(drop=True)
        precinct = precinct[~unseen]
    fate = f"Each of these, from {label}, is taken to be like the rest of its district."
    known = history.precincts.to_series()
    report_unmatched(inputs, "past", table["precinct"], pd.Series(precinct >= 0), known, fate)
    return table, precinct


def _read_rows(source: NextSource, inputs: Inputs) -> pd.DataFrame:
    """The usable rows, sorted, each with its district, and with `incumbent` as a number."""
    columns = [
        Column("precinct", aliases=("geoid",)),
        Column("district", required=source.districts is None, aliases=("congdist",), blanks=True),
        Column("left_position", "number", aliases=("cf_score_0",), blanks=True),
        Column("right_position", "number", aliases=("cf_score_1",), blanks=True),
        Column("voters", "number", required=False, minimum=0),
        Column("incumbent", required=False, blanks=True),
    ]
    table = inputs.table(source, columns)
    label = table[FILE].iloc[0]
    if source.districts is not None:
        pair = table["left_position"].astype(str).str.cat(table["right_position"].astype(str), " vs ", "none")
        table["district"] = assign_districts(inputs, table.assign(pair=pair, district=pair), source.districts)
    table["district"] = one_spelling(table["district"])
    require_unique(table, ["precinct", "district"] if "voters" in table else ["precinct"])
    table = inputs.exclude(table, table["district"].isna(), "no district")
    if "voters" in table:
        table = inputs.exclude(table, table["voters"] == 0, "no voters")
    if table.empty:
        raise InputError(f"{label}: no row has both a district and voters. Fill in those columns.")
    table = table.assign(incumbent=incumbent_sides(table))
    return table.sort_values(["district", "precinct"], ignore_index=True)


def _districts(table: pd.DataFrame, inputs: Inputs) -> pd.DataFrame:
    """One row for each district, with the left candidate at the lower position."""
    first = table.groupby("district")[_FACTS].transform("first")
    for column in _FACTS:
        if (differs := table[column].notna() & (table[column] != first[column])).any():
            name = quoted(table["district"][differs].iloc[0])
            reject(table[differs], f"{column} differs from other rows of district {name}. Give it one value.")
    districts = table.assign(**{column: first[column] for column in _FACTS}).drop_duplicates("district")
    left, right = districts["left_position"], districts["right_position"]
    if (empty := left.isna() & right.isna()).any():
        reject(
            districts[empty], "neither candidate has a position. Give both, or one if the seat is unopposed."
        )
    if (tied := left == right).any():
        reject(
            districts[tied],
            "the two positions are the same, so neither candidate is the left one. Part them.",
        )
    if (unopposed := left.isna() | right.isna()).any():
        inputs.warn(
            f"{table[FILE].iloc[0]}: a position is empty in district "
            f"{examples(districts['district'][unopposed])}, so the other candidate wins unopposed. If there "
            "is a rival, give a typical position."
        )
    if (crossed := left > right).any():
        if not crossed[~unopposed].all():
            problem = (
                "left_position is above right_position, so the two candidates are taken in the other order."
            )
            inputs.warn(about(districts[crossed], problem))
        else:
            crossed |= unopposed
        districts.loc[crossed, PAIR] = districts.loc[crossed, PAIR[::-1]].to_numpy()
        districts.loc[crossed, "incumbent"] *= -1
    return districts.reset_index(drop=True)


def _require_own_sides(districts: pd.DataFrame, history: History) -> None:
    """Only its column says whose seat an unopposed candidate wins, and some files put anyone first."""
    usual = history.races[PAIR].median()
    unopposed = districts[PAIR].isna().any(axis=1)
    for own, other in (PAIR, PAIR[::-1]):
        position = districts[own]
        astray = unopposed & ((position - usual[other]).abs() < (position - usual.mean()).abs())
        if astray.any():
            reject(
                districts[astray],
                f"this unopposed candidate's {own} is {position[astray].iloc[0]:g}, where the other side "
                f"usually stands. Move it to {other} or, if the side is right, give a typical position.",
            )
