"""Simulated elections to the tables and findings that every forecast has."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from electorate.jobs.core.intervals import tails
from electorate.jobs.forecast.chamber import Chamber
from electorate.jobs.forecast.elections import Day, Field, Simulator
from electorate.jobs.forecast.national import Swing
from electorate.jobs.forecast.polling import PollErrors
from electorate.jobs.forecast.tally import Tally, step_shares, tally
from electorate.jobs.inputs.columns import FILE, ROW
from electorate.kernels.arrays import Floats, Integers

_TREND_DAYS = (140, 112, 84, 70, 56, 42, 28, 21, 14, 7)
_PARTS = {
    "lean": "from_lean",
    "incumbency": "from_incumbency",
    "carry": "from_last_result",
    "response": "from_midpoint",
}


def _count(seats: Integers, chamber: Chamber, level: float) -> dict[str, float]:
    low, high = np.quantile(seats, tails(level), method="inverted_cdf")
    majority = np.mean(2 * seats > chamber.counted)
    return {"left_seats": seats.mean(), "seats_low": low, "seats_high": high, "left_majority": majority}


def _share_estimates(tallied: Tally, level: float) -> Floats:
    """Each district's mean share and its interval, as three rows."""
    shares, ranks, rows = step_shares(), tallied.steps.shape[1] * np.array(tails(level)), []
    for steps in tallied.steps:
        counts = np.bincount(steps)
        rows.append(
            [counts @ shares[: len(counts)] / len(steps), *shares[counts.cumsum().searchsorted(ranks)]]
        )
    return np.transpose(rows)


def _districts(simulator: Simulator, today: Day, tallied: Tally, level: float) -> pd.DataFrame:
    districts, parts = simulator.field.districts, simulator.field.outlook.parts
    share, low, high = _share_estimates(tallied, level)
    table = districts[["district"]].assign(
        left_share=share,
        low=low,
        high=high,
        left_wins=tallied.wins,
        tipping_point=tallied.tipping_point,
        unopposed=districts["safe"] != 0,
        polls=districts["seat"].map(simulator.polls["seat"].value_counts()).fillna(0).astype(int),
    )
    steps = {"from_election": parts["election"] + today.from_swing}
    steps |= {column: parts.filter(like=part).sum(axis=1) for part, column in _PARTS.items() if part in parts}
    reached = pd.DataFrame(steps).assign(from_polls=today.from_polls).cumsum(axis=1).apply(ndtr)
    return table.join(districts.drop(columns=["district", "seat", "safe"])).join(
        reached - reached.shift(axis=1, fill_value=0.5)
    )


def _changes(simulator: Simulator, now: Day, then: Day, since: pd.Timestamp, tallied: Tally) -> pd.DataFrame:
    districts = simulator.field.districts
    before, swung, after = (
        simulator.median_shares(swing.from_swing, polls.from_polls) * (districts["safe"] == 0)
        for swing, polls in ((then, then), (now, then), (now, now))
    )
    fresh = simulator.polls["seat"][simulator.polls["end_date"] > since].value_counts()
    return districts[["district"]].assign(
        since=since,
        left_wins_before=tallied.wins_before,
        left_wins=tallied.wins,
        share_change=after - before,
        from_swing=swung - before,
        from_polls=after - swung,
        new_polls=districts["seat"].map(fresh).fillna(0).astype(int),
    )


def _trend_days(simulator: Simulator) -> list[pd.Timestamp]:
    swing = simulator.swing
    first = swing.by_day.index[0] if len(swing.by_day) > 1 else simulator.polls["end_date"].min()
    return [day for ago in _TREND_DAYS if (day := swing.as_of - pd.Timedelta(days=ago)) >= first]


def _trend(simulator: Simulator, days: list[pd.Timestamp], counts: list[dict[str, float]]) -> pd.DataFrame:
    polls = [int((simulator.polls["end_date"] <= day).sum()) for day in days]
    table = pd.DataFrame({"date": days}).join(pd.DataFrame(counts))
    return table.assign(swing=simulator.swing.on(days)["mean"].to_numpy(), district_polls=polls)


def election_tables(
    random: np.random.Generator,
    field: Field,
    swing: Swing,
    polls: pd.DataFrame,
    errors: PollErrors,
    chamber: Chamber,
    draws: int,
    changes_over_days: int,
    level: float,
) -> dict[str, pd.DataFrame]:
    """One task, since the draws are far larger than most tables."""
    simulator, since = (
        Simulator(field, swing, polls, errors),
        swing.as_of - pd.Timedelta(days=changes_over_days),
    )
    days = _trend_days(simulator)
    on = {day: simulator.on(day) for day in {swing.as_of, since, *days}}
    today = on[swing.as_of]
    tallied = tally(random, simulator, chamber, draws, today, on[since], [on[day] for day in days])
    seats = tallied.seats
    trend = [_count(day_seats, chamber, level) for day_seats in (*tallied.trend_seats, seats)]
    summary = {
        "year": swing.election_day.year,
        "districts": chamber.districts,
        **trend[-1],
        "swing": swing.mean,
        "swing_sd": swing.sd,
        "as_of": swing.as_of,
        "counted_seats": chamber.counted,
        "chamber_seats": chamber.size,
        "safe_left": chamber.safe_left,
        "safe_right": chamber.safe_right,
        "district_polls": len(simulator.polls),
        "seats_change": np.sum(tallied.wins - tallied.wins_before),
        "change_from_swing": tallied.by_swing,
    }
    counts = np.bincount(seats, minlength=chamber.counted + 1)
    used = simulator.polls[
        [FILE, ROW, "pollster", "end_date", "left_share", "respondents", "partisan", "internal"]
    ]
    names = simulator.polls["seat"].map(field.districts.set_index("seat")["district"])
    return {
        "summary": pd.DataFrame([summary]).astype({"chamber_seats": "Int64"}),
        "districts": _districts(simulator, today, tallied, level),
        "seats": pd.DataFrame(
            {
                "left_seats": np.arange(len(counts)),
                "probability": counts / len(seats),
                "at_least": counts[::-1].cumsum()[::-1] / len(seats),
            }
        ),
        "trend": _trend(simulator, [*days, swing.as_of], trend),
        "changes": _changes(simulator, today, on[since], since, tallied),
        "polls": pd.concat([names.rename("district").astype("str"), used], axis=1).assign(
            surprise=simulator.surprise
        ),
        "simulations": _simulations(field, tallied),
    }


def _simulations(field: Field, tallied: Tally) -> pd.DataFrame:
    """Shares are the middles of steps of 0.001, which halves the file and never crosses one half."""
    rounded = ((np.ceil(1000 * step_shares()) - 0.5) / 1000).astype(np.float32)
    rounded[[0, -1]] = 0, 1
    shares, seats = np.empty(tallied.steps.shape, np.float32), tallied.seats
    for district, steps in enumerate(tallied.steps):
        shares[district] = rounded.take(steps)
    names = field.districts["district"]
    names = names.mask(names.isin(["fit", "draw", "left_seats", "swing"]), "district " + names)
    totals = pd.DataFrame({"draw": np.arange(len(seats)), "left_seats": seats, "swing": tallied.swing})
    return pd.concat([totals, pd.DataFrame(shares.T, columns=list(names), copy=False)], axis=1)
