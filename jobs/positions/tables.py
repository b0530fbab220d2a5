"""The result tables."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import ndtri

from electorate.jobs.core.intervals import interval, normal_interval
from electorate.jobs.inputs.frames import stacked_tables
from electorate.jobs.inputs.ids import padded
from electorate.jobs.positions.data import ALL_STATES, AS_VOTED, TYPICAL, WHOLE_STATE
from electorate.jobs.positions.districts import WHOLE
from electorate.jobs.positions.fairness import map_metrics, seats_votes
from electorate.jobs.positions.leans import Leans
from electorate.jobs.positions.pilot import STRAY_SD
from electorate.jobs.positions.races import Races
from electorate.kernels.arrays import Floats

Tables = dict[str, pd.DataFrame]
# Without a statewide contest, a year's variance between districts is inferred from that within them, and
# rests on noise variances that are held fixed. This allows for that.
_UNANCHORED_LOG_SD = 0.15
_NAMES = ["left_candidate", "right_candidate"]


def _estimates(draws: Mapping[str, Floats], name: str, level: float) -> pd.DataFrame:
    rows = [(key, np.median(values), *interval(values, level)) for key, values in draws.items()]
    return pd.DataFrame(rows, columns=[name, "value", "low", "high"]).astype(
        {name: "str"} | dict.fromkeys(("value", "low", "high"), float)
    )


def _led_by(table: pd.DataFrame, **keys: object) -> pd.DataFrame:
    return pd.DataFrame(keys, table.index).join(table)


def _in_order(table: pd.DataFrame, *keys: str) -> pd.DataFrame:
    return table.sort_values("district", key=padded).sort_values(list(keys), kind="stable")


def precinct_tables(state: str, leans: Leans, counties: "pd.Series[str]", level: float) -> Tables:
    panel, mean = leans.panel, leans.mean[-1]
    low, high = normal_interval(mean, np.sqrt(leans.variance[-1]), level)
    voters = panel.voters.sum(axis=0) / (panel.voters > 0).sum(axis=0)
    precincts = {"precinct": panel.precincts, "position": mean, "low": low, "high": high, "voters": voters}
    contests = panel.contests.assign(
        races=np.bincount(panel.races["contest"]),
        contested=np.bincount(panel.races["contest"], panel.races["contested"]).astype(int),
        cells=np.bincount(panel.cells.contest, minlength=len(panel.contests)),
        loading=leans.loadings,
        noise_sd=np.sqrt(leans.noise_variance),
        stray=leans.prior.excess >= STRAY_SD**2,
    )
    contests.loc[contests["contested"] == 0, ["loading", "noise_sd"]] = np.nan
    weight, centre, sd = leans.prior.mixture
    tables = {
        "precincts": pd.DataFrame(precincts).join(counties.rename("county"), on="precinct"),
        "contests": contests[
            [
                "year",
                "office",
                "statewide",
                "races",
                "contested",
                "cells",
                "votes",
                "loading",
                "noise_sd",
                "stray",
            ]
        ],
        "clusters": pd.DataFrame(
            {
                "cluster": range(1, len(sd) + 1),
                "weight": weight,
                "mean": centre - weight @ centre + mean.mean(),
                "sd": sd,
            }
        ),
        "checks": _estimates(
            {"dispersion ratio": leans.dispersion[:, 0] / leans.dispersion[:, 1]}, "statistic", level
        ),
    }
    return {name: _led_by(table, state=state) for name, table in tables.items()}


def _variance_draws(leans: Leans, period: int) -> tuple[float, float, Floats]:
    """A year's voters, their mean position, and draws of the variance between precincts, net of chance."""
    voters, years = leans.panel.voters[period], len(leans.panel.years)
    chance = (1 - leans.prior.own) * np.average(
        leans.panel.cells.shared_binomial[period::years], weights=voters
    )
    mean = np.average(leans.mean[period], weights=voters)
    variance = (leans.between[:, period] - chance).clip(min=0)
    if not leans.panel.contests.query("period == @period")["statewide"].any():
        ranks = (variance.argsort().argsort() + 0.5) / len(variance)
        variance *= np.exp(_UNANCHORED_LOG_SD * ndtri(ranks))
    return voters.sum(), mean, variance


def pooled(parts: list[tuple[float, float, Floats]]) -> tuple[float, Floats]:
    """The mean position of several states' or years' voters, and draws of the variance between precincts."""
    voters, means, variances = (np.array(part) for part in zip(*parts, strict=True))
    mean = np.average(means, weights=voters)
    return mean, np.average(variances + (means[:, None] - mean) ** 2, axis=0, weights=voters)


def precinct_variances(states: Mapping[str, Leans]) -> dict[tuple[str, int], Floats]:
    """Draws of the variance between precincts, by state and year. Several states together come first."""
    parts: dict[tuple[str, int], list[tuple[float, float, Floats]]] = defaultdict(list)
    for state, leans in states.items():
        for period, year in enumerate(leans.panel.years):
            for whose in [state, ALL_STATES][: len(states)]:
                parts[whose, year].append(_variance_draws(leans, period))
    return {key: pooled(parts[key])[1] for key in sorted(parts, key=lambda key: (key[0] != ALL_STATES, key))}


def polarization(states: Mapping[str, Leans], level: float) -> pd.DataFrame:
    tables = []
    for (state, year), variance in precinct_variances(states).items():
        metrics = {"between_precincts": variance / (1 + variance), "precinct_sd": np.sqrt(variance)}
        tables.append(_led_by(_estimates(metrics, "metric", level), state=state, year=year))
    return pd.concat(tables, ignore_index=True)


def district_tables(table: pd.DataFrame, races: Races, totals: pd.DataFrame, level: float) -> Tables:
    """`totals` has every race's own result, which counts the votes that belong to no precinct too."""
    low, high = interval(races.new, level)
    districts = table.assign(
        left_share=races.new.mean(axis=0),
        share_low=low,
        share_high=high,
        left_wins=(races.new > 0.5).mean(axis=0),
    )
    columns = (
        "state map year district median low high left_share share_low share_high left_wins contested voters"
    )
    low, high = interval(races.typical, level)
    expected = table.assign(expected=races.typical.mean(axis=0), expected_low=low, expected_high=high)
    expected = expected.rename(columns={"left_share": "fitted_share"})
    kept = ["fitted_share", "expected", "expected_low", "expected_high"]
    expected.loc[~expected["anchored"], kept[1:]] = np.nan
    own = totals.merge(expected.loc[expected["race"] >= 0, ["state", "race", *kept]])
    whole = expected.loc[expected["map"] == WHOLE_STATE, ["state", "year", *kept[1:]]]
    results = pd.concat([own, totals[totals["statewide"]].merge(whole)], ignore_index=True)
    results = results[results["contested"]]
    fitted = results["fitted_share"].fillna(results["left_share"])
    results = results.assign(
        overperformance=fitted - results["expected"],
        low=fitted - results["expected_high"],
        high=fitted - results["expected_low"],
    )
    results["expected_left_share"] = results["left_share"] - results["overperformance"]
    shown = [
        "state",
        "year",
        "office",
        "district",
        *_NAMES,
        "left_share",
        "expected_left_share",
        "overperformance",
    ]
    return {
        "districts": _in_order(districts[columns.split()], "state", "map", "year"),
        "races": _in_order(results[[*shown, "low", "high"]], "state", "year", "office"),
    } | _map_tables(table, races.new, level)


def _map_tables(table: pd.DataFrame, shares: Floats, level: float) -> Tables:
    everyone = table[table["map"] == WHOLE_STATE].set_index(["state", "year"])["voters"].to_dict()
    parts = []
    for (state, name, year), rows in table.groupby(["state", "map", "year"]):
        voters, typical = rows["voters"].to_numpy(), shares[:, rows.index]
        if len(rows) < 2 or voters.sum() < WHOLE * everyone[state, year]:
            continue
        bases = {TYPICAL: typical}
        if rows["contested"].any():
            bases[AS_VOTED] = np.where(rows["contested"], rows["left_share"], typical)
        keys = {"state": state, "map": name, "year": year, "seats": len(rows)}
        parts += [
            {"maps": _led_by(map_metrics(draws, voters, level), **keys, basis=basis)}
            for basis, draws in bases.items()
        ]
        parts.append({"seats_votes": _led_by(seats_votes(typical, voters, level), **keys)})
    return stacked_tables(parts)


def scale_tables(
    table: pd.DataFrame, states: Mapping[str, Leans], centre: float, response: Floats | None, level: float
) -> Tables:
    """Voters on the candidates' scale. With no `response`, `scale` has no rows and there is no `winners`."""
    if response is None:
        return {"scale": _estimates({}, "parameter", level)}
    mean, between = pooled(
        [
            _variance_draws(leans, period)
            for leans in states.values()
            for period in range(len(leans.panel.years))
        ]
    )
    draws = {"response": response, "variance": (1 + between) / response**2, "mean": centre + mean / response}
    left_won = table["left_share"] > 0.5
    winners = table.assign(
        winner=table["left_candidate"].where(left_won, table["right_candidate"]),
        side=np.where(left_won, "left", "right"),
        score=table["left_position"].where(left_won, table["right_position"]),
    ).dropna(subset="score")
    median = centre + winners["median"].to_numpy() / response[:, None]
    low, high = interval(winners["score"].to_numpy() - median, level)
    winners = winners[["state", "year", "office", "district", "winner", "side", "score"]].assign(
        median=np.median(median, axis=0)
    )
    winners = winners.assign(distance=winners["score"] - winners["median"], low=low, high=high)
    return {
        "scale": _estimates(draws, "parameter", level),
        "winners": _in_order(winners, "state", "year", "office"),
    }
