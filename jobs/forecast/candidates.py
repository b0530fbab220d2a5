"""`results` and `next` as one table of races, with each incumbent found by name."""

from collections import defaultdict

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.core.wording import examples, nearest, quoted
from electorate.jobs.forecast.settings import Settings
from electorate.jobs.inputs.audit import Audit
from electorate.jobs.inputs.cells import FALSE_TEXT, TRUE_TEXT
from electorate.jobs.inputs.columns import FILE, ROW, Column
from electorate.jobs.inputs.frames import with_plain_text
from electorate.jobs.inputs.problems import about, reject
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.names import Likeness, Name, likeness, parse_name
from electorate.jobs.inputs.returns.read import ReturnsSource, deciding, read_returns
from electorate.jobs.inputs.returns.vocabulary import (
    AT_LARGE,
    DEMOCRATIC,
    REPUBLICAN,
    district_of,
    is_pseudo_candidate,
    party_of,
    standard_office,
    state_code,
    state_of,
)
from electorate.jobs.inputs.where import clauses_of

SIDES = {DEMOCRATIC: 1, REPUBLICAN: -1}
_WORDS = {"left": 1, "right": -1}
_DELEGATES = ("DC", "PR")
# Less than this is a write-in's share, or a placeholder's.
_TOKEN_SHARE = 0.015
_NEXT = (
    Column("district"),
    Column("candidate", blanks=True),
    Column("party", blanks=True),
    Column("incumbent", required=False, blanks=True),
    Column("state_po", required=False, aliases=("state",), blanks=True),
    Column("year", "number", required=False),
    Column("writein", required=False, blanks=True),
)


def seat_keys(districts: "pd.Series[str]", states: "pd.Series[str] | str" = "") -> "pd.Series[str]":
    """Such as "TX-7", however it is spelt. A seat at large is number 1. `states` serve names without one."""
    names = districts.fillna("").astype("str")
    distinct = names.unique()
    number = names.map({name: district_of(name) for name in distinct}).replace({AT_LARGE: "1", "": "1"})
    state = names.map({name: state_of(name.partition("-")[0]) for name in distinct})
    return (state.mask(state == "", states).fillna("") + "-" + number).astype("str")


def state_in(seats: "pd.Series[str]") -> "pd.Series[str]":
    return seats.str.replace("-.*", "", regex=True)


def _sided(rows: pd.DataFrame, settings: Settings, audit: Audit) -> pd.DataFrame:
    """With `side`: 1, −1, or 0 for any other party. Delegates have no seat among the states'."""
    states = state_in(rows["seat"])
    rows = audit.exclude(rows, states.isin(_DELEGATES) & (states.nunique() > 1), "a delegate")
    parties = rows["party"].fillna("")
    side = parties.map(
        {party: SIDES.get(party_of(party), _WORDS.get(party.lower(), 0)) for party in parties.unique()}
    )
    given = (
        rows["candidate"]
        .str.casefold()
        .map({name.casefold(): _WORDS[to] for name, to in settings.sides.items()})
    )
    return rows.assign(side=given.fillna(side).astype(int), candidate=rows["candidate"].fillna(""))


def read_candidates(source: ReturnsSource, years: range, settings: Settings, inputs: Inputs) -> pd.DataFrame:
    """A row for each candidate in the round that decided each race: year, seat, candidate, side, votes.

    `federal` marks the U.S. House.
    """
    within = {} if source.year else {"year": {"min": years.start, "max": years.stop - 1}}
    chosen = {
        "where": [within | clause for clause in clauses_of(source.where)],
        "office": source.office or settings.office,
    }
    by_precinct = bool(next(inputs.sheets(source, ["precinct", "district", "candidate"])).find("precinct"))
    returns = read_returns(inputs, source.model_copy(update=chosen), by_precinct=by_precinct)
    inputs.audit.record(returns.excluded)
    runners = returns.votes.groupby("runner")
    rows = deciding(with_plain_text(runners.first().assign(votes=runners["votes"].sum())))
    rows = rows[rows["year"].between(years.start, years.stop - 1)]
    if rows["office"].map(standard_office).nunique() > 1:
        raise InputError(
            f"{rows[FILE].iloc[0]}: it has {examples(rows['office'], 9)}. Choose one with `office`."
        )
    federal = rows["office"].map(standard_office) == "us house"
    if rows.empty:
        raise InputError(f"results has no election from {years.start} to {years.stop - 1}. Check year.")
    rows = rows.assign(
        seat=seat_keys(rows["district"], rows["state"].map(state_code)), year=rows["year"].astype(int)
    )
    rows = _sided(
        rows.assign(party=rows["side"], federal=federal)[
            [FILE, ROW, "year", "seat", "candidate", "party", "votes", "office", "federal"]
        ],
        settings,
        inputs.audit,
    )
    return rows.sort_values(["year", "seat", "candidate"], ignore_index=True).drop(
        columns=[FILE, ROW, "party"]
    )


def _check_parties(rows: pd.DataFrame, audit: Audit) -> None:
    """A party that is missing or mistyped would hand its seat to the other side."""
    unopposed = rows["side"].replace(0, np.nan).groupby(rows["seat"]).transform("nunique") < 2
    others = rows[unopposed & (rows["side"] == 0) & ~rows["candidate"].map(is_pseudo_candidate).astype(bool)]
    if len(
        unsure := others[[not party or bool(nearest(party, SIDES)) for party in others["party"].fillna("")]]
    ):
        problem = (
            f"the party of {examples(unsure['candidate'])} is empty or unknown, so the seat counts as "
            "unopposed."
        )
        audit.doubt(about(unsure, f"{problem} Correct it if it is a Democrat or a Republican."))


def read_next(settings: Settings, home: str, inputs: Inputs) -> pd.DataFrame:
    """A row for each line on the ballot. `stated` is whether it is an incumbent's, where the file says."""
    rows = inputs.table(settings.next, _NEXT)
    if "year" in rows:
        if not (own := rows["year"] == settings.year).any():
            reject(rows.head(1), f"no row is for {settings.year}. Correct the year, here or in the plan.")
        rows = rows[own]
    rows = rows.reindex(columns=[FILE, ROW, *(column.name for column in _NEXT)])
    rows = rows.astype(dict.fromkeys(("incumbent", "state_po", "writein"), "str"))
    states = rows["state_po"].fillna("").map(state_code).replace("", home)
    rows = rows.assign(seat=seat_keys(rows["district"], states), year=settings.year)
    # A name without its state would not tell one state's seat from another's.
    bare = ~rows["district"].str.contains("^[A-Za-z]{2}") & (states.nunique() > 1)
    full = states + "-" + rows["district"].map(district_of).replace(AT_LARGE, "AL").str.zfill(2)
    rows["district"] = rows["district"].mask(bare, full).groupby(rows["seat"]).transform("min")
    rows = _sided(rows, settings, inputs.audit)
    written_in = rows["writein"].str.lower().isin(TRUE_TEXT)
    rows.loc[written_in, "side"] = 0
    _check_parties(rows[~written_in], inputs.audit)
    if unknown := {name.casefold() for name in settings.sides} - set(rows["candidate"].str.casefold()):
        inputs.audit.doubt(
            f"sides names {examples(sorted(unknown))}, who is not in next. Check the spelling."
        )

    marks = rows["incumbent"].str.lower()
    stated = marks.map(
        dict.fromkeys((*TRUE_TEXT, "incumbent", "i", "x"), 1.0) | dict.fromkeys((*FALSE_TEXT, "open"), 0.0)
    )
    stated = stated.astype(float).mask(
        marks.isin(list(_WORDS)), (marks.map(_WORDS) == rows["side"]).astype(float)
    )
    if (unread := marks.notna() & stated.isna()).any():
        cell = quoted(rows["incumbent"][unread].iloc[0])
        reject(rows[unread], f"incumbent is {cell}. Give yes or no, or leave it empty to go by the name.")
    rows = rows.assign(stated=stated)
    return rows.sort_values(["seat", "side", "candidate"], ignore_index=True)


def winners(results: pd.DataFrame) -> pd.DataFrame:
    ranked = results.sort_values(["year", "seat", "votes", "candidate"])
    return ranked.drop_duplicates(["year", "seat"], keep="last")


def race_results(results: pd.DataFrame) -> pd.DataFrame:
    """By year and seat: `left_share` where both sides stood, their `votes`, and the `winner`'s side.

    A side's candidates are added up. If none of them had a majority, a runoff or a ranked ballot followed,
    whose votes files mix with the first round's, so the share is not known.
    """
    sides = results.assign(
        left=results["votes"] * (results["side"] > 0), right=results["votes"] * (results["side"] < 0)
    )
    races = sides.groupby(["year", "seat"])[["left", "right"]].sum()
    votes = races.sum(axis=1)
    share = (races["left"] / votes).where(races.min(axis=1) > np.maximum(_TOKEN_SHARE * votes, 1))
    winner = winners(results).set_index(["year", "seat"])
    serious = results[results["side"] != 0].join((_TOKEN_SHARE * votes).rename("token"), on=["year", "seat"])
    rivals = serious[serious["votes"] > serious["token"]].groupby(["year", "seat"]).size()
    undecided = (rivals.reindex(races.index) > 2) & (2 * winner["votes"] <= votes)
    return pd.DataFrame({"left_share": share.mask(undecided), "votes": votes, "winner": winner["side"]})


def _search_keys(seat: str, name: Name) -> set[tuple[str, ...]]:
    """In the state, either of two surnames, and "La Malfa" as "LaMalfa". In the seat, a mistyped one too."""
    state = seat.partition("-")[0]
    return {(state, word) for word in (*name.words[-2:], *name.surnames)} | {(seat, *name.words[:1])}


def with_incumbents(rivals: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """One election's `rivals`, with the `last_year`, `last_seat` and `last_side` of each who holds a seat.

    Members are looked for in their whole state, since a new map renumbers them.
    """
    sitting = winners(results[results["year"] < rivals["year"].iloc[0]]).drop_duplicates("seat", keep="last")
    # Where terms are staggered, a seat's last election is not the chamber's.
    sitting = sitting[(sitting["year"] == sitting["year"].max()) | sitting["seat"].isin(rivals["seat"])]
    seats, sides = rivals["seat"].tolist(), rivals["side"].tolist()
    names, known_as, found = list(map(parse_name, rivals["candidate"].tolist())), defaultdict(list), {}
    for row, (seat, name) in enumerate(zip(seats, names, strict=True)):
        for key in _search_keys(seat, name):
            known_as[key].append(row)
    for year, seat, listed, side in sitting[["year", "seat", "candidate", "side"]].to_numpy().tolist():
        member, matches = parse_name(listed), []
        for row in {row for key in _search_keys(seat, member) for row in known_as[key]}:
            agreeing = (seats[row] == seat) + (sides[row] == side)
            # Files change a nickname far more often than a seat passes to a namesake.
            needed = (Likeness.SAME_WORDS, Likeness.SHORT_FORM, Likeness.DOUBTFUL)[agreeing]
            heir = len({member.generation, names[row].generation} - {""}) > 1
            if (grade := likeness(names[row], member)) >= needed and not heir:
                matches.append((grade, agreeing, sides[row] != 0, row))
        if matches:
            grade, _, _, row = max(matches)
            doubtful = grade == Likeness.DOUBTFUL and names[row].words[0] != member.words[0]
            found[row] = (year, seat, side, doubtful, listed)
    columns = ["last_year", "last_seat", "last_side", "doubtful", "last_name"]
    links = pd.DataFrame(list(found.values()), rivals.index[list(found)], columns)
    return rivals.join(links.astype({"last_year": float, "last_seat": "str", "last_side": float}))


def next_candidates(settings: Settings, results: pd.DataFrame, home: str, inputs: Inputs) -> pd.DataFrame:
    """The lines of `next` that count for a side, with `sits` for an incumbent."""
    rows = with_incumbents(read_next(settings, home, inputs), results)
    # A fusion candidate's lines are one person's, whose side is the last one or else a major line's.
    person = [rows["seat"], rows["candidate"].mask(rows["candidate"] == "", rows["party"].fillna(""))]
    links = ["last_year", "last_seat", "last_side", "stated"]
    rows[links] = rows[links].groupby(person).transform("first")
    low, high = (rows["side"].groupby(person).transform(end) for end in ("min", "max"))
    both = (low < 0) & (high > 0)
    if (unsure := both & (rows["last_side"].fillna(0) == 0)).any():
        name = quoted(rows["candidate"][unsure].iloc[0])
        reject(
            rows[unsure],
            f'{name} is on both parties\' lines. Give one side, as sides = {{ {name} = "left" }}.',
        )
    rows["side"] = np.sign(low + high).mask(both, rows["last_side"]).astype(int)
    rows["sits"] = rows["stated"].fillna(rows["last_seat"].notna().astype(float)) > 0
    rows.loc[~rows["sits"], ["last_year", "last_seat", "last_side"]] = None
    if (doubtful := rows["doubtful"].eq(True) & rows["stated"].isna()).any():
        pairs = (rows["candidate"] + " for " + rows["last_name"])[doubtful]
        problem = (
            f"a candidate with another first name is taken for the seat's last winner: {examples(pairs, 20)}."
        )
        inputs.audit.warn(about(rows[doubtful], f"{problem} Where that is wrong, set incumbent to no."))
    rows = rows[~pd.concat(person, axis=1).duplicated()]

    # An independent who holds a seat stands in for the side that has no candidate.
    absent = -np.sign(
        rows["side"].groupby(rows["seat"]).transform("max")
        + rows["side"].groupby(rows["seat"]).transform("min")
    )
    if (independent := rows["sits"] & (rows["side"] == 0)).any():
        rows["side"] = rows["side"].mask(independent, absent)
        problem = (
            f"the incumbent {examples(rows['candidate'][independent])} is of neither party, and counts for "
            "the side that has no candidate, or else is left out. To choose, use sides."
        )
        inputs.audit.warn(about(rows[independent], problem))
    if (neither := ~(rows["side"] != 0).groupby(rows["seat"]).transform("any")).any():
        reject(
            rows[neither],
            f"no candidate in {examples(rows['district'][neither])} is a Democrat or a Republican. "
            'Correct party, or say whom they would join, as sides = { "NAME" = "left" }.',
        )
    return inputs.audit.exclude(
        rows[[FILE, ROW, "district", "candidate", "party"]], rows["side"] == 0, "on neither side"
    ).join(rows[["year", "seat", "side", "sits", "last_year", "last_seat", "last_side"]])
