"""Draws to result tables."""

import numpy as np
import pandas as pd

from electorate.jobs.core.intervals import TAILS, interval
from electorate.jobs.forecast.data import PAIR, VOTES, Ballot, Elections, History
from electorate.jobs.forecast.national import Swing
from electorate.jobs.forecast.positions import electorate_variance, precinct_positions
from electorate.jobs.forecast.predict import Prediction
from electorate.jobs.forecast.races import SCALES, Effects, RaceModel
from electorate.kernels.arrays import Floats, Integers


def past_tables(
    random: np.random.Generator, history: History, model: RaceModel, effects: Effects
) -> dict[str, pd.DataFrame]:
    """What the past contests show, whatever comes next."""
    parameters = {
        **dict(zip(SCALES, effects.scales.T, strict=True)),
        "incumbency": effects.incumbency,
        "variance": electorate_variance(history, model.leans, effects),
    }
    estimates = _estimates(np.column_stack(list(parameters.values())), "value")
    return {
        "precincts": precinct_positions(random, history, model, effects),
        "contests": _contests(history, model, effects),
        "races": _races(history, model, effects),
        "parameters": pd.DataFrame({"parameter": list(parameters)}).join(estimates),
    }


def next_tables(elections: Elections, prediction: Prediction, swing: Swing) -> dict[str, pd.DataFrame]:
    seats = (prediction.share > 0.5).sum(axis=1)
    return {
        "summary": _summary(elections, swing, seats),
        "districts": _districts(elections.ballot, prediction),
        "seats": _seats(seats, len(elections.ballot.districts)),
    }


def _estimates(draws: Floats, name: str, prefix: str = "") -> pd.DataFrame:
    """Each column's median and interval."""
    low, high = interval(draws)
    return pd.DataFrame({name: np.median(draws, axis=0), f"{prefix}low": low, f"{prefix}high": high})


def _summary(elections: Elections, swing: Swing, seats: Integers) -> pd.DataFrame:
    history, ballot = elections.history, elections.ballot
    low, high = np.quantile(seats, TAILS, method="inverted_cdf")
    summary = {
        "year": ballot.year,
        "districts": len(ballot.districts),
        "left_seats": seats.mean(),
        "seats_low": int(low),
        "seats_high": int(high),
        "left_majority": np.mean(2 * seats > len(ballot.districts)),
        "swing": swing.mean,
        "swing_sd": swing.sd,
        "contests": len(history.contests),
        "precincts": len(history.precincts),
    }
    return pd.DataFrame([summary])


def _districts(ballot: Ballot, prediction: Prediction) -> pd.DataFrame:
    low, high = interval(prediction.share)
    forecast = ballot.districts[["district"]].assign(
        left_share=prediction.share.mean(axis=0),
        low=low,
        high=high,
        left_wins=(prediction.share > 0.5).mean(axis=0),
    )
    basis = ballot.districts[PAIR].assign(
        midpoint_clipped=prediction.clipped,
        incumbent=prediction.incumbent,
        contested_last_time=prediction.contested,
        precincts=np.bincount(ballot.rows.district),
        voters=np.bincount(ballot.rows.district, ballot.rows.voters),
    )
    return pd.concat([forecast, _estimates(prediction.position, "position", "position_"), basis], axis=1)


def _seats(seats: Integers, districts: int) -> pd.DataFrame:
    counts = np.bincount(seats, minlength=districts + 1)
    return pd.DataFrame(
        {
            "left_seats": np.arange(districts + 1),
            "probability": counts / len(seats),
            "at_least": counts[::-1].cumsum()[::-1] / len(seats),
        }
    )


def _contests(history: History, model: RaceModel, effects: Effects) -> pd.DataFrame:
    votes = history.votes.groupby("contest")[VOTES].sum()
    contests = history.contests[["year", "office", "weight"]].assign(
        races=history.races.groupby("contest").size(),
        left_share=votes.left_votes / votes.sum(axis=1),
        stretch=model.leans.stretch,
    )
    return contests.join(_estimates(effects.tide - effects.tide.mean(axis=1, keepdims=True), "tide"))


def _races(history: History, model: RaceModel, effects: Effects) -> pd.DataFrame:
    races = history.races.join(history.contests, on="contest")
    candidates = model.level - effects.tide[:, races.contest] - effects.place
    candidates -= np.outer(effects.response, model.midpoint)
    table = races[["year", "office", "district", *PAIR, "left_share"]].assign(incumbent=model.incumbent)
    return table.join(_estimates(candidates, "candidate_effect"))[races.by_district]
