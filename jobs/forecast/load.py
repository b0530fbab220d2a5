"""A forecast's inputs: the past, and `next`, the coming map and candidates, whose votes are never read."""

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.core.wording import MAJOR_PARTIES, UNNAMED, examples, quoted
from electorate.jobs.forecast.candidates import seat_keys
from electorate.jobs.forecast.data import MOST_RACES, PAIR, Ballot, ForecastData, History
from electorate.jobs.forecast.district_polls import NO_POLLS, read_district_polls
from electorate.jobs.forecast.from_districts import DistrictData, load_districts
from electorate.jobs.forecast.incumbents import incumbent_sides
from electorate.jobs.forecast.past import BY_DISTRICT, one_spelling, read_history
from electorate.jobs.forecast.settings import NextSource, Settings
from electorate.jobs.inputs.audit import Audit
from electorate.jobs.inputs.columns import FILE, Column
from electorate.jobs.inputs.crosswalk import assign_districts, report_unmatched
from electorate.jobs.inputs.ids import district_key
from electorate.jobs.inputs.problems import about, reject, require_unique
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.precincts import is_table
from electorate.jobs.inputs.returns.totals import find_totals

_FACTS = [*PAIR, "incumbent"]
# Fewer races than this may all be unusual ones.
_FEWEST_TO_JUDGE = 3
_GAP_RATIO = 3


def _ballot(
    table: pd.DataFrame, units: "pd.Series[str]", settings: Settings, history: History, inputs: Inputs
) -> Ballot:
    label = table[FILE].iloc[0]
    precinct = history.precincts.get_indexer(pd.Index(units))
    _require_a_past(table, pd.Series(precinct >= 0), history, settings, inputs)
    turnout = history.usual_turnout
    usual_voters = np.where(precinct >= 0, turnout[precinct], np.median(turnout))
    # A unit's past is shared out as its voters are, or else evenly.
    part = table["voters"] if "voters" in table else pd.Series(1.0, table.index)
    usual_voters = usual_voters * (part / part.groupby(units).transform("sum")).to_numpy()
    voters = table["voters"].to_numpy() if "voters" in table else usual_voters
    district, names = pd.factorize(table["district"], sort=True)
    if len(names) > MOST_RACES:
        raise InputError(f"{label}: it has {len(names):,} districts, and the limit is {MOST_RACES:,}.")
    rows = {"precinct": precinct, "district": district, "voters": voters, "usual_voters": usual_voters}
    districts = _districts(table, settings, inputs.audit)
    _require_past_scale(districts, history, settings.next, inputs.audit)
    _require_own_sides(districts, history)
    return Ballot(
        settings.next_year,
        districts[["district", "safe", *_FACTS]],
        pd.DataFrame(rows).assign(id=table["precinct"]),
    )


def _listed(districts: "pd.Series[str]", names: list[str | int]) -> "pd.Series[bool]":
    return district_key(districts).isin(district_key(pd.Series([str(name) for name in names], dtype="str")))


def _require_a_past(
    table: pd.DataFrame, found: "pd.Series[bool]", history: History, settings: Settings, inputs: Inputs
) -> None:
    """`found` marks the rows whose precinct is in `past`."""
    fate = f"Each of these, from {table[FILE].iloc[0]}, is taken to be like the rest of its district."
    report_unmatched(inputs, "past", table["precinct"], found, history.precincts.to_series(), fate)
    unseen = ~found.groupby(table["district"]).transform("any")
    unseen &= ~_listed(table["district"], settings.unopposed)
    if unseen.any():
        problem = about(
            table[unseen],
            f"no precinct of district {examples(table['district'][unseen])} is in past, whose ids look like "
            f"{examples(history.precincts[:2])}, so only the whole state's vote could forecast it.",
        )
        remedy = "Correct the ids, or add a statewide contest."
        inputs.audit.refuse_unless_accepted(settings.next, "ids", problem, remedy)


def _read_rows(source: NextSource, inputs: Inputs) -> pd.DataFrame:
    """The usable rows, sorted, each with its district, and with `incumbent` as a number."""
    columns = [
        Column("precinct", aliases=("geoid",)),
        Column("district", required=source.districts is None, aliases=("congdist",), blanks=True),
        Column("left_position", "number", required=False, aliases=("cf_score_0",), blanks=True),
        Column("right_position", "number", required=False, aliases=("cf_score_1",), blanks=True),
        Column("voters", "number", required=False, minimum=0),
        Column("incumbent", required=False, blanks=True),
    ]
    table = inputs.table(source, columns)
    table[PAIR] = table.reindex(columns=PAIR)
    label = table[FILE].iloc[0]
    # Without voters, only its name can give a total away.
    sizes = table.assign(left_votes=table.get("voters", 1.0), right_votes=0.0)
    totals = find_totals(sizes, source.is_total)
    table = inputs.audit.exclude(table, totals, "a total row").reset_index(drop=True)
    if source.districts is not None:
        pair = table["left_position"].astype(str).str.cat(table["right_position"].astype(str), " vs ", "none")
        table["district"] = assign_districts(inputs, table.assign(pair=pair, district=pair), source.districts)
    table["district"] = one_spelling(table["district"])
    require_unique(table, ["precinct", "district"] if "voters" in table else ["precinct"])
    if "voters" in table:
        if (empty := table.groupby("district")["voters"].transform("sum") == 0).any():
            name = quoted(table["district"][empty].iloc[0])
            reject(table[empty], f"district {name} has no voters. Fill them in, or leave it out with where.")
        table = inputs.audit.exclude(table, table["voters"] == 0, "no voters")
    homeless = table["district"].isna()
    if (lost := homeless & (table[PAIR].notna().any(axis=1) | bool(table[PAIR].isna().all(axis=None)))).any():
        reject(
            table[lost],
            "this precinct has candidates but no district. Fill it in, give a crosswalk as next.districts, "
            "or leave it out with where.",
        )
    table = inputs.audit.exclude(table, homeless, "no district")
    if table.empty:
        raise InputError(f"{label}: no row has both a district and voters. Fill in those columns.")
    table = table.assign(incumbent=incumbent_sides(table))
    return table.sort_values(["district", "precinct"], ignore_index=True)


def _districts(table: pd.DataFrame, settings: Settings, audit: Audit) -> pd.DataFrame:
    """One row for each district, with the left candidate at the lower position."""
    first = table.groupby("district")[_FACTS].transform("first")
    for column in _FACTS:
        if (differs := table[column].notna() & (table[column] != first[column])).any():
            name = quoted(table["district"][differs].iloc[0])
            reject(table[differs], f"{column} differs from other rows of district {name}. Give it one value.")
    districts = table.assign(**{column: first[column] for column in _FACTS}).drop_duplicates("district")
    left, right = districts["left_position"], districts["right_position"]
    if (tied := left == right).any():
        reject(
            districts[tied],
            "the two positions are the same, so neither candidate is the left one. Part them.",
        )
    unopposed, listed = left.isna() != right.isna(), _listed(districts["district"], settings.unopposed)
    if (unsure := unopposed & ~listed).any():
        reject(
            districts[unsure],
            f"a position is empty in district {examples(districts['district'][unsure])}. If there is a "
            "rival, give both positions or neither; if there is none, list the district in unopposed.",
        )
    if (opposed := listed & left.notna() & right.notna()).any():
        reject(
            districts[opposed], "this district has two candidates. Empty one, or take it out of unopposed."
        )
    if (crossed := left > right).any():
        if crossed[left.notna() & right.notna()].all():
            crossed |= left.isna() | right.isna()
        else:
            problem = about(
                districts[crossed],
                "left_position is above right_position, unlike in other districts, so the two candidates "
                "would change sides.",
            )
            audit.refuse_unless_accepted(settings.next, "positions", problem, "Correct them.")
        districts.loc[crossed, PAIR] = districts.loc[crossed, PAIR[::-1]].to_numpy()
        districts.loc[crossed, "incumbent"] *= -1
    safe = districts["right_position"].isna().astype(int) - districts["left_position"].isna()
    safe = safe.mask(listed & ~unopposed, districts["incumbent"].fillna(0)).astype(int)
    if (unknown := listed & (safe == 0)).any():
        reject(
            districts[unknown], "nothing says whose this unopposed seat is. Give a position, or incumbent."
        )
    return districts.assign(safe=safe).reset_index(drop=True)


def _require_past_scale(districts: pd.DataFrame, history: History, source: NextSource, audit: Audit) -> None:
    """On another scale, every race would get the pull of an extreme midpoint."""
    contested = districts[PAIR].dropna()
    if len(contested) < _FEWEST_TO_JUDGE or history.races[PAIR].dropna().empty:
        return
    (left, right), (past_left, past_right) = contested.median(), history.races[PAIR].median()
    ratio = (right - left) / (past_right - past_left)
    if not (past_left < (left + right) / 2 < past_right and 1 / _GAP_RATIO < ratio < _GAP_RATIO):
        problem = (
            f"{districts[FILE].iloc[0]}: its candidates typically stand at {left:.3g} and {right:.3g}, and "
            f"past's at {past_left:.3g} and {past_right:.3g}."
        )
        audit.refuse_unless_accepted(source, "positions", problem, "Give both one scale.")


def _require_own_sides(districts: pd.DataFrame, history: History) -> None:
    """Only its column says whose seat an unopposed candidate wins, and some files put anyone first."""
    usual = history.races[PAIR].median()
    unopposed = districts["safe"] != 0
    for own, other in (PAIR, PAIR[::-1]):
        position = districts[own]
        astray = unopposed & ((position - usual[other]).abs() < (position - usual.mean()).abs())
        if astray.any():
            reject(
                districts[astray],
                f"this unopposed candidate's {own} is {position[astray].iloc[0]:g}, where the other side "
                f"usually stands. Move it to {other} or, if the side is right, give a typical position.",
            )


def _load_precincts(settings: Settings, inputs: Inputs) -> ForecastData:
    table = _read_rows(settings.next, inputs)
    history, units = read_history(settings, inputs, table)
    ballot, polls = _ballot(table, units, settings, history, inputs), NO_POLLS
    if settings.district_polls is not None:
        seats = pd.DataFrame(
            {"year": ballot.year, "seat": seat_keys(ballot.districts["district"]), "candidate": ""}
        )
        rivals = seats.merge(pd.DataFrame({"side": [1, -1]}), how="cross")
        polls = read_district_polls(settings.district_polls, rivals, settings.day, "", inputs)
    # Polls ask about the parties, and returns with no scores are paired off by party.
    named = (
        settings.polls
        or settings.district_polls
        or not any(source.candidates or is_table(inputs, source) for source in settings.past)
    )
    return ForecastData(history, ballot, polls.assign(result=np.nan), MAJOR_PARTIES if named else UNNAMED)


def load(settings: Settings, inputs: Inputs) -> ForecastData | DistrictData:
    if settings.results is not None:
        return load_districts(settings.results, settings, inputs)
    try:
        return _load_precincts(settings, inputs)
    except InputError as error:
        if 'no column "precinct"' in str(error):
            raise InputError(f"{error}\n{BY_DISTRICT}") from None
        raise
