"""Simulated elections to the tables and findings that every forecast has."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from scipy.special import ndtr

from electorate.jobs.core.intervals import TAILS
from electorate.jobs.core.wording import chance, counted, examples
from electorate.jobs.forecast.chamber import Chamber, is_whole, scope
from electorate.jobs.forecast.elections import Draws, Field, Simulator
from electorate.jobs.forecast.national import Swing
from electorate.jobs.forecast.polling import PollErrors
from electorate.jobs.forecast.races import Singles
from electorate.jobs.inputs.columns import FILE, ROW
from electorate.kernels.arrays import Floats

_TREND_DAYS = (140, 112, 84, 70, 56, 42, 28, 21, 14, 7)
_TREND_DRAWS = 4000
_IN_DOUBT = (0.1, 0.9)
_PARTS = {
    "lean": "from_lean",
    "incumbency": "from_incumbency",
    "carry": "from_last_result",
    "response": "from_midpoint",
}


def _count(draws: Draws, chamber: Chamber) -> dict[str, float]:
    seats = draws.left_seats + chamber.safe_left
    low, high = np.quantile(seats, TAILS, method="inverted_cdf")
    majority = np.mean(2 * seats > chamber.counted)
    return {"left_seats": seats.mean(), "seats_low": low, "seats_high": high, "left_majority": majority}


def _tipping_chances(draws: Draws, chamber: Chamber) -> Floats:
    """How often each district is the one that gives the left its majority, in order of the left's share."""
    districts, count = draws.probits.shape
    rank = districts - (chamber.counted // 2 + 1 - chamber.safe_left)
    if not 0 <= rank < districts:
        return np.zeros(districts)
    by_draw = draws.probits.T.copy()
    by_draw.partition(rank)
    decisive = by_draw[:, rank]
    return np.asarray((draws.probits == np.where(np.isinf(decisive), np.nan, decisive)).sum(axis=1) / count)


def _districts(simulator: Simulator, draws: Draws, shares: Singles, chamber: Chamber) -> pd.DataFrame:
    districts, parts = simulator.field.districts, simulator.field.outlook.parts
    ordered = np.sort(shares)
    low, high = (ordered[:, int(tail * shares.shape[1])].astype(float) for tail in TAILS)
    table = districts[["district"]].assign(
        left_share=shares.mean(axis=1, dtype=float),
        low=low,
        high=high,
        left_wins=(draws.probits > 0).mean(axis=1),
        tipping_point=_tipping_chances(draws, chamber),
        unopposed=districts["safe"] != 0,
        polls=districts["seat"].map(simulator.polls["seat"].value_counts()).fillna(0).astype(int),
    )
    steps = {"from_election": parts["election"] + draws.from_swing}
    steps |= {column: parts.filter(like=part).sum(axis=1) for part, column in _PARTS.items() if part in parts}
    reached = pd.DataFrame(steps).assign(from_polls=draws.from_polls).cumsum(axis=1).apply(ndtr)
    return table.join(districts.drop(columns=["district", "seat", "safe"])).join(
        reached - reached.shift(axis=1, fill_value=0.5)
    )


def _changes(simulator: Simulator, now: Draws, day: pd.Timestamp) -> tuple[pd.DataFrame, dict[str, float]]:
    """What moved since `day`: each district, and the expected seats."""
    then, districts = simulator.on(day), simulator.field.districts
    before, swung = (
        simulator.centre(then.from_swing, then.from_polls),
        simulator.centre(now.from_swing, then.from_polls),
    )
    after, contested = simulator.centre(now.from_swing, now.from_polls), districts["safe"] == 0
    fresh = simulator.polls["seat"][simulator.polls["end_date"] > day].value_counts()
    wins_before, wins = (np.mean(draws.probits > 0, axis=1) for draws in (then, now))
    table = districts[["district"]].assign(
        since=day,
        left_wins_before=wins_before,
        left_wins=wins,
        share_change=(after - before) * contested,
        from_swing=(swung - before) * contested,
        from_polls=(after - swung) * contested,
        new_polls=districts["seat"].map(fresh).fillna(0).astype(int),
    )
    threshold = (then.from_swing - now.from_swing).astype(np.float32)[:, None]
    by_swing = np.mean(then.probits > threshold, axis=1).sum() - wins_before.sum()
    return table, {"seats_change": wins.sum() - wins_before.sum(), "change_from_swing": by_swing}


def _trend(simulator: Simulator, chamber: Chamber, today: dict[str, float]) -> pd.DataFrame:
    swing = simulator.swing
    first = swing.by_day.index[0] if len(swing.by_day) > 1 else simulator.polls["end_date"].min()
    days = [day for ago in _TREND_DAYS if (day := swing.as_of - pd.Timedelta(days=ago)) >= first]
    counts = [*(_count(simulator.on(day, _TREND_DRAWS), chamber) for day in days), today]
    days.append(swing.as_of)
    polls = [int((simulator.polls["end_date"] <= day).sum()) for day in days]
    table = pd.DataFrame({"date": days}).join(pd.DataFrame(counts))
    return table.assign(swing=swing.on(days)["mean"].to_numpy(), district_polls=polls)


def election_tables(
    random: np.random.Generator,
    simulated_field: Callable[[np.random.Generator], Field],
    swing: Swing,
    polls: pd.DataFrame,
    errors: PollErrors,
    chamber: Chamber,
    changes_over_days: int,
) -> dict[str, pd.DataFrame]:
    """One task, since the draws are far larger than most tables."""
    field = simulated_field(random)
    simulator = Simulator(random, field, swing, polls, errors)
    draws = simulator.on(swing.as_of)
    shares, count, seats = ndtr(draws.probits), _count(draws, chamber), draws.left_seats + chamber.safe_left
    changes, moved = _changes(simulator, draws, swing.as_of - pd.Timedelta(days=changes_over_days))
    summary = {
        "year": swing.election_day.year,
        "districts": chamber.districts,
        **count,
        "swing": swing.mean,
        "swing_sd": swing.sd,
        "as_of": swing.as_of,
        "counted_seats": chamber.counted,
        "chamber_seats": chamber.size,
        "safe_left": chamber.safe_left,
        "safe_right": chamber.safe_right,
        "district_polls": len(simulator.polls),
        **moved,
    }
    counts = np.bincount(seats, minlength=chamber.counted + 1)
    used = simulator.polls[
        [FILE, ROW, "pollster", "end_date", "left_share", "respondents", "partisan", "internal"]
    ]
    names = simulator.polls["seat"].map(field.districts.set_index("seat")["district"])
    return {
        "summary": pd.DataFrame([summary]).astype({"chamber_seats": "Int64"}),
        "districts": _districts(simulator, draws, shares, chamber),
        "seats": pd.DataFrame(
            {
                "left_seats": np.arange(len(counts)),
                "probability": counts / len(seats),
                "at_least": counts[::-1].cumsum()[::-1] / len(seats),
            }
        ),
        "trend": _trend(simulator, chamber, count),
        "changes": changes,
        "polls": pd.concat([names.rename("district").astype("str"), used], axis=1).assign(
            surprise=simulator.surprise
        ),
        "simulations": _simulations(field, shares, seats, draws),
    }


def _simulations(field: Field, shares: Singles, seats: Floats, draws: Draws) -> pd.DataFrame:
    """Shares are the middles of steps of 0.001, which halves the file and never crosses one half."""
    shares *= 1000
    np.ceil(shares, out=shares)
    shares -= 0.5
    shares /= 1000
    safe = field.districts["safe"].to_numpy()
    shares[safe != 0] = (safe[safe != 0] > 0)[:, None]
    names = field.districts["district"]
    names = names.mask(names.isin(["fit", "draw", "left_seats", "swing"]), "district " + names)
    totals = pd.DataFrame({"draw": np.arange(len(seats)), "left_seats": seats, "swing": draws.swing})
    return pd.concat([totals, pd.DataFrame(shares.T, columns=list(names), copy=False)], axis=1)


def findings(tables: dict[str, pd.DataFrame], swing: Swing) -> Iterator[str]:
    summary, districts, changes = tables["summary"].iloc[0], tables["districts"], tables["changes"]
    majority = (
        f" Its chance of a majority is {chance(summary['left_majority'])}." if is_whole(summary) else ""
    )
    yield (
        f"In {summary['year']:.0f} the left is forecast to win {summary['left_seats']:.1f} (90% interval "
        f"{summary['seats_low']:.0f} to {summary['seats_high']:.0f}) of {scope(summary)}.{majority} The "
        f"national swing to the left is {100 * swing.mean:+z.1f} points, {swing.source}."
    )
    doubtful = districts[districts["left_wins"].between(*_IN_DOUBT)]
    if len(doubtful):
        closest = doubtful.iloc[(doubtful["left_wins"] - 0.5).abs().argsort(kind="stable")]
        yield (
            f"Each side has at least a {_IN_DOUBT[0]:.0%} chance in {counted(len(doubtful), 'district')}, "
            f"closest first: {examples(closest['district'], 5)}."
        )
    if is_whole(summary) and len(
        tipping := districts[districts["tipping_point"] > 0].nlargest(3, "tipping_point")
    ):
        yield f"The likeliest tipping points are {examples(tipping['district'])}."
    if changes["share_change"].any():
        by_swing = summary["change_from_swing"]
        yield (
            f"From {changes['since'].iloc[0]:%Y-%m-%d} to {swing.as_of:%Y-%m-%d} the left's expected seats "
            f"in these districts moved by {summary['seats_change']:+z.1f}: {by_swing:+z.1f} with the "
            f"national swing, and {summary['seats_change'] - by_swing:+z.1f} with the rest, which includes "
            f"{counted(changes['new_polls'].sum(), 'new district poll')}."
        )
