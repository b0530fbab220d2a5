"""Score a forecast against what happened, beside two baselines."""

from dataclasses import replace

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.core.context import Context
from electorate.jobs.forecast.data import PAIR, VOTES, Ballot, ForecastData, History
from electorate.jobs.forecast.fit import fit
from electorate.jobs.forecast.load import load
from electorate.jobs.forecast.settings import Settings
from electorate.jobs.inputs.columns import FILE
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.linking import link_precincts
from electorate.jobs.inputs.returns.linking.tables import places_of
from electorate.jobs.inputs.returns.precincts import read_precincts
from electorate.jobs.inputs.source import Source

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
    rows = rows[ballot.districts[PAIR].notna().all(axis=1).to_numpy()[rows.district]]
    if rows.empty:
        raise InputError(f"{label}: none of its precincts is in both past and next. Use the same ids in all.")
    rows["voters"] = rows.left_votes + rows.right_votes
    rows["last_share"] = _last_shares(history).to_numpy()[rows.precinct]
    repeats = rows.merge(history.votes, on=["precinct", *VOTES]).contest.value_counts()
    if (repeats > len(rows) / 2).any():
        raise InputError(f"{label}: these are the votes of an election in past. Check `actual` and `past`.")
    return rows[rows.last_share.notna() | (rows.groupby("district").last_share.transform("count") == 0)]


def scored_districts(settings: Settings, actual: Source, inputs: Inputs, context: Context) -> pd.DataFrame:
    """Of `actual`, the fit is told only the turnout, to weight precincts as the baselines do."""
    data = load(settings, inputs)
    rows = _scored_rows(data, read_precincts(inputs, actual))
    district, kept = pd.factorize(rows.district, sort=True)
    ballot = Ballot(
        data.ballot.year,
        data.ballot.districts.iloc[kept].reset_index(drop=True),
        rows[["precinct", "voters", "usual_voters"]].assign(district=district),
    )
    result = fit(replace(data, ballot=ballot), settings, context)
    for warning in result.warnings:
        inputs.audit.warn(warning)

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
    """Summed squared errors, and the fraction of 90% intervals that held the result: by fit, then in all."""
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
    if (twice & districts.always_tied).any():
        groups["(all but the always tied)"] = twice & ~districts.always_tied
    groups["(uncontested last time)"] = ~twice
    table = pd.DataFrame(
        [each[rows].sum(min_count=1).rename(name) for name, rows in groups.items() if rows.any()]
    )
    table = table.astype({"districts": int, "covered": int, "called": int})
    return table.assign(coverage=table.covered / table.districts).reset_index(names="fit")
