"""Score a forecast against what happened, beside two baselines."""

from itertools import pairwise

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.core.context import Context
from electorate.jobs.core.result import Result
from electorate.jobs.core.wording import examples
from electorate.jobs.forecast.candidates import race_results, read_candidates, seat_keys
from electorate.jobs.forecast.data import VOTES, Ballot, ForecastData, History
from electorate.jobs.forecast.fit import fit
from electorate.jobs.forecast.from_districts import DistrictData
from electorate.jobs.forecast.load import load
from electorate.jobs.forecast.settings import Settings
from electorate.jobs.inputs.columns import FILE
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.linking import link_precincts
from electorate.jobs.inputs.returns.linking.tables import places_of
from electorate.jobs.inputs.returns.precincts import read_precincts
from electorate.jobs.inputs.returns.recipe import ReturnsSource

_BANDS = (0, 0.05, 0.2, 0.4, 0.6, 0.8, 0.95, 1)
METHODS = {"left_share": "forecast", "last_share": "same_as_last", "swung_share": "uniform_swing"}


def _last_shares(history: History) -> "pd.Series[float]":
    """Each precinct's left share in the office's last election, or NaN where it had no contested race."""
    contests, votes = history.contests, history.votes
    last = contests.index[contests.office == history.office][-1:]
    cast = votes[votes.contest.isin(last)].groupby("precinct").sum()
    return (cast.left_votes / (cast.left_votes + cast.right_votes)).reindex(range(len(history.precincts)))


def _scored_rows(data: ForecastData, actual: pd.DataFrame) -> pd.DataFrame:
    """The ballot's rows with their votes: those contested both times, or all of a newly contested seat."""
    history, ballot = data.history, data.ballot
    label = actual[FILE].iloc[0]
    rows = ballot.rows.assign(name=ballot.districts.district.to_numpy()[ballot.rows.district])
    rows = rows[rows.precinct >= 0]
    links = link_precincts(
        {"next": rows[["id"]].set_axis(["precinct"], axis=1), "actual": places_of(actual)}, complete=False
    )
    rows["id"] = links.units("next", rows["id"], "strict_unit")
    actual = actual.assign(id=links.units("actual", actual["precinct"], "strict_unit"))
    # Only a split precinct needs its district's name, which the two tables may not share.
    split = actual["id"].duplicated(keep=False) | actual["id"].isin(rows["id"][rows["id"].duplicated()])
    votes = actual[["id", "district", *VOTES]].rename(columns={"district": "name"})
    rows = pd.concat([rows.merge(votes[~split].drop(columns="name")), rows.merge(votes[split])])
    rows = rows[np.equal(ballot.districts.safe.to_numpy()[rows.district], 0)]
    if rows.empty:
        raise InputError(f"{label}: none of its precincts is in both past and next. Use the same ids in all.")
    rows["voters"] = rows.left_votes + rows.right_votes
    rows["last_share"] = _last_shares(history).to_numpy()[rows.precinct]
    repeats = rows.merge(history.votes, on=["precinct", *VOTES]).contest.value_counts()
    if (repeats > len(rows) / 2).any():
        raise InputError(f"{label}: these are the votes of an election in past. Check `actual` and `past`.")
    return rows[rows.last_share.notna() | (rows.groupby("district").last_share.transform("count") == 0)]


def scored_districts(
    settings: Settings, actual: ReturnsSource, inputs: Inputs, context: Context
) -> pd.DataFrame:
    """Each district's forecast, beside its result."""
    data = load(settings, inputs)
    if isinstance(data, DistrictData):
        return _scored_seats(data, settings, actual, inputs, context)
    return _scored_precincts(data, settings, actual, inputs, context)


def _blind_fit(
    data: ForecastData | DistrictData, settings: Settings, inputs: Inputs, context: Context
) -> Result:
    result = fit(data, settings, context)
    for warning in result.warnings:
        inputs.audit.warn(warning)
    return result


def _scored_seats(
    data: DistrictData, settings: Settings, actual: ReturnsSource, inputs: Inputs, context: Context
) -> pd.DataFrame:
    """The forecast's seats are repeated on each row."""
    result, year = _blind_fit(data, settings, inputs, context), settings.next_year
    races = race_results(read_candidates(actual, range(year, year + 1), settings, inputs)).droplevel("year")
    table = result["districts"][["district", "left_share", "low", "high", "left_wins"]]
    races = races.reindex(seat_keys(table["district"], data.home)).set_axis(table.index)
    if (lost := races["winner"].isna()).any():
        raise InputError(f"actual has no result for {examples(table['district'][lost])} in {year}. Add it.")
    summary, safe = result["summary"].iloc[0], settings.safe_seats.left
    seats = {name: summary[name] - safe for name in ("left_seats", "seats_low", "seats_high")}
    days = (settings.day - summary["as_of"]).days
    return table.assign(
        actual_share=races["left_share"], left_won=races["winner"] > 0, days_before=days, **seats
    )


def _scored_precincts(
    data: ForecastData, settings: Settings, actual: ReturnsSource, inputs: Inputs, context: Context
) -> pd.DataFrame:
    """Of `actual`, the fit is told only the turnout, to weight precincts as the baselines do."""
    history, rows = data.history, _scored_rows(data, read_precincts(inputs, actual, scored=False))
    district, kept = pd.factorize(rows.district, sort=True)
    ballot = Ballot(
        data.ballot.year,
        data.ballot.districts.iloc[kept].reset_index(drop=True),
        rows[["precinct", "voters", "usual_voters"]].assign(district=district),
    )
    polls = data.polls[data.polls["seat"].isin(seat_keys(ballot.districts["district"]))]
    result = _blind_fit(ForecastData(history, ballot, polls), settings, inputs, context)

    voters = np.bincount(district, rows.voters)
    last_share = np.bincount(district, rows.voters * rows.last_share) / voters
    table = result["districts"][["district", "precincts", "left_share", "low", "high", "left_wins"]]
    return table.assign(
        actual_share=np.bincount(district, rows.left_votes) / voters,
        last_share=last_share,
        swung_share=np.clip(last_share + result["summary"]["swing"].iloc[0], 0, 1),
        always_tied=np.bincount(district, rows.left_votes != rows.right_votes) == 0,
    )


def scores(districts: pd.DataFrame) -> pd.DataFrame:
    """Those of the forecasts from precincts, and then of those from district results."""
    by_seat = districts.get("left_won", pd.Series(index=districts.index)).notna()
    kinds = ((_share_scores, districts[~by_seat]), (_seat_scores, districts[by_seat]))
    return pd.concat([score(rows) for score, rows in kinds if len(rows)], ignore_index=True)


def _seat_scores(districts: pd.DataFrame) -> pd.DataFrame:
    """By fit and then, as means, by the days before the election. Coverage is of the contested districts."""
    won, contested = districts.left_won.astype(bool), districts.actual_share.notna()
    each = districts.assign(
        won=won,
        brier=(districts.left_wins - won) ** 2,
        wrong=(districts.left_wins > 0.5) != won,
        held=districts.actual_share.between(districts.low, districts.high).astype(float).where(contested),
    )
    table = each.groupby(["days_before", "fit"], sort=False, as_index=False).agg(
        districts=("district", "size"),
        brier=("brier", "mean"),
        wrong=("wrong", "sum"),
        coverage=("held", "mean"),
        **{name: (name, "first") for name in ("left_seats", "seats_low", "seats_high")},
        actual_seats=("won", "sum"),
    )
    table["seat_error"] = (table.left_seats - table.actual_seats).abs()
    table["seats_covered"] = table.actual_seats.between(table.seats_low, table.seats_high).astype(int)
    table["seats_width"] = table.seats_high - table.seats_low
    means = dict.fromkeys(("brier", "coverage", "seat_error", "seats_width"), "mean")
    sums = dict.fromkeys(("districts", "wrong", "seats_covered"), "sum")
    overall = table.groupby("days_before", sort=False, as_index=False).agg(means | sums).assign(fit="(all)")
    table = pd.concat([table, overall]).astype(
        dict.fromkeys(("seats_low", "seats_high", "actual_seats"), "Int64")
    )
    return table[["fit", *table.columns.drop("fit")]]


def calibration(districts: pd.DataFrame) -> pd.DataFrame:
    """How often the left won, beside how often it was expected to, in bands of its chance."""
    won = districts.get("left_won", pd.Series(index=districts.index)).fillna(districts.actual_share > 0.5)
    rows = districts.assign(won=won.astype(bool))
    bands = pd.cut(
        rows.left_wins,
        _BANDS,
        include_lowest=True,
        labels=[f"{low:.0%} to {high:.0%}" for low, high in pairwise(_BANDS)],
    )
    days = [rows["days_before"]] if "days_before" in rows else []
    return (
        rows.groupby([*days, bands.rename("chance")], observed=True)
        .agg(districts=("won", "size"), expected=("left_wins", "sum"), won=("won", "sum"))
        .reset_index()
    )


def _share_scores(districts: pd.DataFrame) -> pd.DataFrame:
    """Summed squared errors, and the fraction of intervals that held the result: by fit, then in all."""
    each = pd.DataFrame(
        {
            "districts": 1,
            **{name: (districts[column] - districts.actual_share) ** 2 for column, name in METHODS.items()},
            "covered": districts.actual_share.between(districts.low, districts.high).astype(int),
            "called": ((districts.left_wins > 0.5) == (districts.actual_share > 0.5)).astype(int),
        }
    )
    twice = districts.last_share.notna()
    groups = {name: twice & (districts.fit == name) for name in districts.fit.unique()}
    groups["(all)"] = twice
    if (twice & (tied := districts.always_tied.astype(bool))).any():
        groups["(all but the always tied)"] = twice & ~tied
    groups["(uncontested last time)"] = ~twice
    table = pd.DataFrame(
        [each[rows].sum(min_count=1).rename(name) for name, rows in groups.items() if rows.any()]
    )
    table = table.astype({"districts": int, "covered": int, "called": int})
    return table.assign(coverage=table.covered / table.districts).reset_index(names="fit")
