"""Lists of district polls as published, to one row for each poll of a race."""

from collections import defaultdict

import numpy as np
import pandas as pd

from electorate.jobs.core.wording import examples, quoted
from electorate.jobs.forecast.candidates import SIDES, seat_keys, state_in
from electorate.jobs.forecast.settings import november_election
from electorate.jobs.inputs.audit import Audit
from electorate.jobs.inputs.cells import TRUE_TEXT
from electorate.jobs.inputs.columns import FILE, ROW, Column
from electorate.jobs.inputs.problems import about, reject
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.names import likeness, parse_name
from electorate.jobs.inputs.returns.vocabulary import party_of, state_code
from electorate.jobs.inputs.selection import Request, wanted_headers
from electorate.jobs.inputs.sheet import Sheet
from electorate.jobs.inputs.source import Source


def _share(name: str) -> Column:
    return Column(name, "number", blanks=True, minimum=0)


_SHARED = (
    Column("pollster"),
    Column("sample_size", "number", aliases=("samplesize",), blanks=True, minimum=0),
    Column("election_date", "date", required=False, aliases=("electiondate",), blanks=True),
    *(Column(name, required=False, blanks=True) for name in ("partisan", "internal", "population")),
)
_END = Column("end_date", "date", aliases=("enddate",), blanks=True)
# Each layout, by the header that gives it away: FiveThirtyEight's list of answers, its archive, and ours.
_LAYOUTS = {
    "candidate_name": (
        _END,
        *(
            Column(name, blanks=True)
            for name in ("question_id", "state", "seat_number", "party", "candidate_name")
        ),
        _share("pct"),
        Column("ranked_choice_round", "number", required=False, blanks=True),
    ),
    "cand1_name": (
        Column("polldate", "date", blanks=True),
        Column("location", blanks=True),
        *(Column(f"cand{at}_{part}", blanks=True) for at in (1, 2) for part in ("name", "party")),
        *(_share(f"cand{at}_pct") for at in (1, 2)),
    ),
    "": (_END, Column("district", blanks=True), _share("dem"), _share("rep")),
}
# The archive dates a poll by its middle, and few run for more than this many days after it.
_HALF_FIELDWORK = pd.Timedelta(days=3)
_CYCLE_DAYS = 727
_ASSUMED_SIZE = 400
_POLL = ["year", "seat", "pollster", "end_date"]
NO_POLLS = pd.DataFrame(
    columns=[*_POLL, FILE, ROW, "days_left", "left_share", "respondents", "partisan", "internal", "result"],
    dtype=float,
).astype({"seat": "str", "pollster": "str", FILE: "str", ROW: int, "year": int, "end_date": "datetime64[us]"})


def _columns(sheet: Sheet) -> tuple[Column, ...]:
    return (*_SHARED, *next(own for mark, own in _LAYOUTS.items() if not mark or sheet.find(mark)))


def _answers(rows: pd.DataFrame, home: str) -> pd.DataFrame:
    """Any layout with a row for each answer: `question`, `district`, `party`, `name` and `pct`."""
    rows = rows.assign(question=rows.get("question_id", rows[ROW]).fillna(rows[ROW]).astype("str"))
    rows = rows.assign(election_date=rows.get("election_date", np.datetime64("NaT", "us")))
    if "candidate_name" in rows:
        district = rows["state"].fillna("").map(state_code) + "-" + rows["seat_number"]
        rows = rows.assign(district=district, name=rows["candidate_name"])
    elif "cand1_name" in rows:
        ended, eve = rows["polldate"] + _HALF_FIELDWORK, rows["election_date"] - pd.Timedelta(days=1)
        rows = rows.assign(
            end_date=ended.mask(ended > eve, np.maximum(eve, rows["polldate"])), district=rows["location"]
        )
        rows = pd.concat(
            rows.assign(**{part: rows[f"cand{at}_{part}"] for part in ("name", "party", "pct")})
            for at in (1, 2)
        )
    else:
        rows = pd.concat(rows.assign(party=party, name="", pct=rows[party]) for party in ("dem", "rep"))
    kept = [FILE, ROW, "question", "district", "end_date", "party", "name", "pct", "ranked_choice_round"]
    rows = rows.reindex(columns=[*kept, *(column.name for column in _SHARED)])
    rows = rows.astype(dict.fromkeys(("partisan", "internal", "population", "name"), "str"))
    return rows.assign(seat=seat_keys(rows["district"], home).where(rows["district"].notna()))


def _sides(parties: "pd.Series[str]") -> "pd.Series[float]":
    return parties.map({text: SIDES.get(party_of(text), 0) for text in parties.dropna().unique()}).fillna(0.0)


def _sponsors(rows: pd.DataFrame) -> "pd.Series[float]":
    """A poll with sponsors on both sides has none."""
    given = rows["partisan"].fillna("")
    if (vague := given.str.lower().isin(TRUE_TEXT)).any():
        cell = quoted(given[vague].iloc[0])
        reject(rows[vague], f"partisan is {cell}. Give the sponsor's party, DEM or REP, or leave it empty.")
    named = given.replace({"left": "DEM", "right": "REP"}).str.split(r"\s*[,/]\s*", regex=True).explode()
    return _sides(named.astype("str")).astype(float).groupby(level=0).sum().clip(-1, 1)


def _on_ballot(rows: pd.DataFrame, candidates: pd.DataFrame) -> "pd.Series[float]":
    """Each answer's side: its candidate's on the ballot, or its party's where either has no name.

    It is NaN for a Democrat or a Republican who is not on the ballot.
    """
    ballots = defaultdict(list)
    for year, seat, name, side in candidates[["year", "seat", "candidate", "side"]].to_numpy().tolist():
        ballots[year, seat].append((name, side))

    def side_of(year: int, seat: str, name: str, party: float) -> float:
        rivals = ballots[year, seat]
        if not name or ("", party) in rivals:
            return party
        grade, _, side = max(
            (likeness(parse_name(name), parse_name(rival)), side == party, side) for rival, side in rivals
        )
        return float(side) if grade else np.nan if party else 0.0

    asked = rows.assign(name=rows["name"].fillna(""), party=_sides(rows["party"]))[
        ["year", "seat", "name", "party"]
    ]
    answers = list(map(tuple, asked.to_numpy().tolist()))
    found = {answer: side_of(*answer) for answer in set(answers)}
    return pd.Series([found[answer] for answer in answers], rows.index, float)


def _dropped(rows: pd.DataFrame, unusable: "pd.Series[bool]", reason: str, audit: Audit) -> pd.DataFrame:
    """Without the questions that have an `unusable` answer."""
    unusable = unusable.groupby([rows[FILE], rows["question"]]).transform("any")
    listed = rows[unusable][[FILE, ROW, "district", "pollster", "end_date"]].drop_duplicates([FILE, ROW])
    audit.record(listed.assign(reason=reason))
    return rows[~unusable]


def _dated(rows: pd.DataFrame, days: "pd.Series[pd.Timestamp]", audit: Audit) -> pd.DataFrame:
    """The answers for the elections on `days`, with `year` and `days_left`."""
    rows = _dropped(rows, rows["end_date"].isna() | rows["seat"].isna(), "no end date or district", audit)
    coming = days.iloc[np.minimum(days.searchsorted(rows["end_date"]), len(days) - 1)]
    day = pd.Series(coming.to_numpy(), rows.index)
    rows = rows.assign(year=coming.index, days_left=(day - rows["end_date"]).dt.days)
    other = ~rows["days_left"].between(0, _CYCLE_DAYS) | (rows["election_date"].fillna(day) != day)
    return _dropped(rows, other, "for another election", audit)


def _questions(rows: pd.DataFrame, audit: Audit) -> pd.DataFrame:
    """A row for each question that both sides have a share in."""
    question = [rows[FILE], rows["question"]]
    left, right = (
        (rows["pct"] * (rows["side"] == side)).groupby(question).transform("sum") for side in (1, -1)
    )
    scale = np.where(np.maximum(left, right) > 1, 100, 1)
    rows = rows.assign(left=left / scale, right=right / scale).drop_duplicates([FILE, "question"])
    rows = _dropped(rows, rows[["left", "right"]].min(axis=1) == 0, "no share for one side", audit)
    if (wrong := (rows["left"] + rows["right"] > 1.05) | (rows[["left", "right"]].min(axis=1) < 0.01)).any():
        reject(rows[wrong], "the shares add up to more than 100%, or one is under 1%. Give both in one unit.")
    size = rows["sample_size"].where(rows["sample_size"] > 0, _ASSUMED_SIZE)
    return rows.assign(
        left_share=rows["left"] / (rows["left"] + rows["right"]),
        respondents=size * (rows["left"] + rows["right"]),
        partisan=(sponsor := _sponsors(rows)),
        internal=sponsor.where(rows["internal"].str.lower().isin(TRUE_TEXT), 0.0),
    )


def _one_version_each(rows: pd.DataFrame, audit: Audit) -> pd.DataFrame:
    """Likely voters come first, and then a ranked ballot's last round. What remains is averaged."""
    likely = rows["population"].str.lower().str.match("l", na=False)
    merit = 100 * likely + rows["ranked_choice_round"].fillna(1)
    lesser = merit < merit.groupby([rows[key] for key in _POLL]).transform("max")
    rows = _dropped(rows, lesser, "another version of this poll is closer to the result", audit)
    means = dict.fromkeys(("left_share", "respondents", "partisan", "internal"), "mean")
    ordered = rows.sort_values(["left_share", "respondents", FILE, ROW])
    return ordered.groupby(_POLL, as_index=False).agg(
        dict.fromkeys((FILE, ROW, "days_left"), "first") | means
    )


def read_district_polls(
    source: Source, candidates: pd.DataFrame, election_day: pd.Timestamp, home: str, inputs: Inputs
) -> pd.DataFrame:
    """The polls of the races of `candidates` (year, seat, candidate, side), as `polling` describes them."""
    audit, every = inputs.audit, [*_SHARED, *(column for own in _LAYOUTS.values() for column in own)]
    sheets = inputs.sheets(source, wanted_headers(source, every))
    tables = [inputs.gather([(sheet, _columns(sheet))], Request(source))[0] for sheet in sheets]
    rows = pd.concat([_answers(table, home) for table in tables], ignore_index=True)
    days = pd.Series({year: november_election(year) for year in np.unique(candidates["year"])})
    days[election_day.year] = election_day
    rows = _dated(rows, days, audit)

    races = pd.MultiIndex.from_frame(candidates[["year", "seat"]])
    unknown = pd.Series(~pd.MultiIndex.from_frame(rows[["year", "seat"]]).isin(races), rows.index)
    state = state_in(rows["seat"])
    ours = state.isin(state_in(candidates["seat"][candidates["year"] == election_day.year])) | (state == "")
    if (lost := unknown & ours & (rows["year"] == election_day.year)).any():
        problem = f"next has no district {examples(rows['district'][lost])}, so its polls are left out."
        audit.warn(about(rows[lost], problem))
    rows = _dropped(rows, unknown, "no such race", audit)
    rows = rows.assign(side=_on_ballot(rows, candidates))
    rows = _dropped(rows, rows["side"].isna(), "names a candidate who is not on the ballot", audit)
    rows = _questions(rows, audit) if len(rows) else rows
    if not (rows["year"] == election_day.year).any():
        audit.doubt(f"district_polls has no usable poll for {election_day:%Y-%m-%d}. `excluded` says why.")
    return _one_version_each(rows, audit) if len(rows) else NO_POLLS.drop(columns="result")
