"""Predict an election from the one before, by the thesis's rule and by "same as last time"."""

import math

import pandas as pd
from scipy.special import ndtr

from electorate.jobs.core.context import Context
from electorate.jobs.core.intervals import interval
from electorate.jobs.inputs.ids import district_key
from electorate.jobs.spatial.resampling import FEWEST_DISTRICTS

_RESAMPLES = 2000


def predicted_districts(clusters: pd.DataFrame, earlier: pd.DataFrame, later: pd.DataFrame) -> pd.DataFrame:
    """Each later district's left share, actual and predicted, over the precincts contested both times.

    The thesis's rule puts each precinct's likeliest cluster before the new candidates' midpoint. The
    arguments are spatial tables of one K: the earlier fit's `clusters`, and both fits' `precincts` with
    their shared `unit`. A unit of several precincts is a mixture of their clusters.
    """
    past = earlier[["precinct", "unit", "cluster", "left_votes"]].assign(
        past_voters=earlier["left_votes"] + earlier["right_votes"]
    )
    # A precinct that was split between districts takes the cluster of its largest part.
    past = past.sort_values("past_voters", kind="stable")
    past["cluster"] = past.groupby("precinct")["cluster"].transform("last")
    past = past.groupby(["unit", "cluster"], as_index=False)[["left_votes", "past_voters"]].sum()
    totals = past.groupby("unit")[["left_votes", "past_voters"]].transform("sum")
    past = past[["unit", "cluster"]].assign(
        baseline=totals["left_votes"] / totals["past_voters"],
        part=past["past_voters"] / totals["past_voters"],
    )
    both = later[["unit", "district", "left_votes", "right_votes", "midpoint"]].reset_index(names="row")
    both = both.merge(past.merge(clusters[["cluster", "mean", "sd"]]))
    voters = (both["left_votes"] + both["right_votes"]) * both["part"]
    votes = pd.DataFrame(
        {
            "precincts": (~both["row"].duplicated()).astype(int),
            "voters": voters,
            "left_share": both["left_votes"] * both["part"],
            "baseline": voters * both["baseline"],
            "rule": voters * ndtr((both["midpoint"] - both["mean"]) / both["sd"]),
        }
    )
    districts = votes.groupby(both["district"]).sum()
    shares = ["left_share", "baseline", "rule"]
    districts[shares] = districts[shares].div(districts["voters"], axis=0)
    return districts.reset_index()


def _with_errors(predicted: pd.DataFrame) -> pd.DataFrame:
    return predicted.assign(
        baseline_error=(predicted["baseline"] - predicted["left_share"]) ** 2,
        rule_error=(predicted["rule"] - predicted["left_share"]) ** 2,
    )


def total_errors(context: Context, predicted: pd.DataFrame, level: float) -> dict[str, float]:
    """Both errors over all elections at one K, and the rule's less the baseline's, with its interval.

    Districts are resampled with all of their elections, while the fits stay as they are.
    """
    errors = _with_errors(predicted)[["baseline_error", "rule_error"]]
    errors["difference"] = errors["rule_error"] - errors["baseline_error"]
    by_district = errors["difference"].groupby(district_key(predicted["district"])).sum().to_numpy()
    resamples = _RESAMPLES if len(by_district) >= FEWEST_DISTRICTS else 0
    sums = context.random("bootstrap").choice(by_district, (resamples, len(by_district))).sum(axis=1)
    low, high = interval(sums, level)
    totals = {name: float(errors[name].sum(min_count=1)) for name in errors.columns}
    return totals | {"low": float(low), "high": float(high)}


def prediction_errors(predicted: pd.DataFrame) -> pd.DataFrame:
    """The summed squared error of district shares, for each K and pair of elections."""
    return (
        _with_errors(predicted)
        .assign(districts=1)
        .groupby(["k", "earlier", "later"], sort=False)[
            ["districts", "precincts", "baseline_error", "rule_error"]
        ]
        .sum()
        .reset_index()
    )


def root_mean_square(summed_squares: float, districts: int) -> float:
    """The typical miss, in percentage points."""
    return 100 * math.sqrt(summed_squares / districts)
