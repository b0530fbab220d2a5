"""Draws to result tables."""

import numpy as np
import pandas as pd

from electorate.jobs.core.intervals import TAILS
from electorate.jobs.forecast.continuity import latest_races
from electorate.jobs.forecast.data import PAIR, VOTES, ForecastData, History
from electorate.jobs.forecast.leans import Leans
from electorate.jobs.forecast.posterior import draw_effects, medians
from electorate.jobs.forecast.predict import Swing, predict
from electorate.jobs.forecast.races import SCALES, Effects, RaceModel
from electorate.kernels.arrays import Floats, Integers

PRECINCT_DRAWS = 1000
_BLOCK = 64


def result_tables(
    random: np.random.Generator,
    data: ForecastData,
    model: RaceModel,
    points: Floats,
    draws: int,
    swing: Swing,
) -> dict[str, pd.DataFrame]:
    """One task, since the draws are far larger than the tables."""
    history, effects = data.history, draw_effects(random, model, points, draws)
    # First, so that the past's random numbers do not depend on `next`.
    precincts = _precinct_positions(random, history, model, effects)
    share, districts = predict(random, data, model, effects, swing)
    seats = (share > 0.5).sum(axis=1)
    parameters = {
        **dict(zip(SCALES, effects.scales.T, strict=True)),
        "incumbency": effects.incumbency,
        "variance": _electorate_variance(history, model.leans, effects),
    }
    estimates = medians(np.column_stack(list(parameters.values())), "value")
    return {
        "summary": _summary(data, swing, seats),
        "districts": districts,
        "seats": _seats(seats, len(districts)),
        "precincts": precincts,
        "contests": _contests(history, model, effects),
        "races": _races(history, model, effects),
        "parameters": pd.DataFrame({"parameter": list(parameters)}).join(estimates),
    }


def _summary(data: ForecastData, swing: Swing, seats: Integers) -> pd.DataFrame:
    history, ballot = data.history, data.ballot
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
        stretch=model.leans.slope,
    )
    return contests.join(medians(effects.contest - effects.contest.mean(axis=1, keepdims=True), "tide"))


def _races(history: History, model: RaceModel, effects: Effects) -> pd.DataFrame:
    races = history.races.join(history.contests, on="contest")
    candidates = model.level - effects.contest[:, races.contest] - effects.place
    candidates -= np.outer(effects.response, model.midpoint)
    table = races[["year", "office", "district", *PAIR, "left_share"]].assign(incumbent=model.incumbent)
    return table.join(medians(candidates, "candidate_effect"))[races.by_district]


def _precinct_positions(
    random: np.random.Generator, history: History, model: RaceModel, effects: Effects
) -> pd.DataFrame:
    """Only each precinct's own quantiles matter, so all precincts share the same normals."""
    own, unseen = random.standard_normal((2, len(effects.response)))
    # The extra last column serves precincts that have had no district race.
    place = np.column_stack([effects.place, effects.scales[:, 1] * unseen])
    # A position is linear in the lean: it is that of the place effect, less (mean + sd × own) / response.
    kept = slice(None, None, max(len(own) // PRECINCT_DRAWS, 1))
    of_place = model.positions(effects, place)[kept].T.astype(np.float32, order="C")
    slopes = (np.array([np.ones_like(own), own]) / effects.response)[:, kept].astype(np.float32)
    moments = np.column_stack([model.leans.mean, np.sqrt(model.leans.variance)]).astype(np.float32)

    race = latest_races(history, history.contests.by_district)
    ranks = (np.array([0.5, *TAILS]) * slopes.shape[1]).astype(int)
    quantiles = np.empty((len(race), 3))
    for start in range(0, len(race), _BLOCK):
        block = slice(start, start + _BLOCK)
        quantiles[block] = np.sort(of_place[race[block]] - moments[block] @ slopes)[:, ranks]
    position, low, high = quantiles.T
    contests = np.bincount(history.votes.precinct)
    return pd.DataFrame(
        {"precinct": history.precincts, "position": position, "low": low, "high": high, "contests": contests}
    )


def _electorate_variance(history: History, leans: Leans, effects: Effects) -> Floats:
    """Draws of the variance of all voters' positions: within precincts, plus between them."""
    weight = history.usual_turnout / history.usual_turnout.sum()
    lean = leans.mean - weight @ leans.mean
    # Group 0 holds the precincts with no district race, and so no place effect.
    group, groups = latest_races(history, history.contests.by_district) + 1, len(history.races) + 1
    in_race, lean_in_race = (np.bincount(group, values, groups)[1:] for values in (weight, weight * lean))
    place = effects.place
    between = weight @ (lean**2 + leans.variance) + 2 * place @ lean_in_race
    between += place**2 @ in_race - (place @ in_race) ** 2
    return np.asarray((1 + between) / effects.response**2)
