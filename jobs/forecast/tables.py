"""Draws to result tables."""

import numpy as np
import pandas as pd

from electorate.jobs.forecast.data import Ballot, Elections, History
from electorate.jobs.forecast.leans import Leans
from electorate.jobs.forecast.national import Swing
from electorate.jobs.forecast.positions import Scale, electorate_variance, position_scale, precinct_positions
from electorate.jobs.forecast.predict import Prediction, predict
from electorate.jobs.forecast.races import SCALES, Effects, RaceModel
from electorate.jobs.intervals import TAILS, interval
from electorate.kernels.arrays import Floats


def result_tables(
    random: np.random.Generator,
    elections: Elections,
    leans: Leans,
    model: RaceModel,
    effects: Effects,
    swing: Swing,
    match_incumbents: bool,
) -> dict[str, pd.DataFrame]:
    history, ballot = elections.history, elections.ballot
    scale = position_scale(leans, model, effects)
    # First, so that the precincts' random numbers do not depend on `next`.
    precincts = precinct_positions(random, history, leans, effects, scale)
    prediction = predict(random, elections, leans, model, effects, swing, match_incumbents)
    seats = (prediction.share > 0.5).sum(axis=1)
    parameters = {
        **dict(zip(SCALES, effects.scales.T, strict=True)),
        "incumbency": effects.incumbency,
        "variance": electorate_variance(history, leans, effects),
    }
    return {
        "summary": _summary(history, ballot, swing, seats),
        "districts": _districts(ballot, prediction, scale),
        "seats": _seats(seats, len(ballot.districts)),
        "precincts": precincts,
        "contests": _contests(history, leans, effects),
        "races": _races(history, model, effects),
        "parameters": _estimates(np.transpose(list(parameters.values())), "value")
        .assign(parameter=list(parameters))
        .filter(["parameter", "value", "low", "high"]),
    }


def _estimates(draws: Floats, name: str, prefix: str = "") -> pd.DataFrame:
    """Each column's median and interval."""
    low, high = interval(draws)
    return pd.DataFrame({name: np.median(draws, axis=0), f"{prefix}low": low, f"{prefix}high": high})


def _summary(history: History, ballot: Ballot, swing: Swing, seats: Floats) -> pd.DataFrame:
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


def _districts(ballot: Ballot, prediction: Prediction, scale: Scale) -> pd.DataFrame:
    low, high = interval(prediction.share)
    forecast = ballot.districts[["district"]].assign(
        left_share=prediction.share.mean(axis=0),
        low=low,
        high=high,
        left_wins=(prediction.share > 0.5).mean(axis=0),
    )
    basis = ballot.districts[["left_position", "right_position"]].assign(
        midpoint_clipped=prediction.clipped,
        incumbent=prediction.incumbent,
        contested_last_time=prediction.contested,
        precincts=np.bincount(ballot.rows.district),
        voters=np.bincount(ballot.rows.district, ballot.rows.voters),
    )
    return pd.concat(
        [forecast, _estimates(scale.positions(prediction.lean), "position", "position_"), basis], axis=1
    )


def _seats(seats: Floats, districts: int) -> pd.DataFrame:
    counts = np.bincount(seats.astype(int), minlength=districts + 1)
    return pd.DataFrame(
        {
            "left_seats": np.arange(districts + 1),
            "probability": counts / len(seats),
            "at_least": counts[::-1].cumsum()[::-1] / len(seats),
        }
    )


def _contests(history: History, leans: Leans, effects: Effects) -> pd.DataFrame:
    by_contest = history.races.groupby("contest")
    left, right = by_contest.left_votes.sum(), by_contest.right_votes.sum()
    contests = history.contests[["year", "office", "weight"]].assign(
        races=by_contest.size(), left_share=left / (left + right), stretch=leans.stretch
    )
    return contests.join(_estimates(effects.tide - effects.tide.mean(axis=1, keepdims=True), "tide"))


def _races(history: History, model: RaceModel, effects: Effects) -> pd.DataFrame:
    races = history.races.join(history.contests, on="contest")
    candidates = model.level - effects.tide[:, races.contest] - effects.place
    candidates -= np.outer(effects.scales[:, 0], model.midpoint)
    table = races[["year", "office", "district", "left_position", "right_position"]].assign(
        left_share=races.left_votes / (races.left_votes + races.right_votes), incumbent=model.incumbent
    )
    return table.join(_estimates(candidates, "candidate_effect"))[races.by_district]
