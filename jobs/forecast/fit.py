"""Past elections to positions, and to a forecast of the next one."""

from collections.abc import Iterator

import pandas as pd

from electorate.jobs.core.context import Context
from electorate.jobs.core.result import Result
from electorate.jobs.core.wording import counted, examples
from electorate.jobs.forecast.data import ForecastData
from electorate.jobs.forecast.leans import fit_leans
from electorate.jobs.forecast.posterior import MIN_ESS, sample_points
from electorate.jobs.forecast.predict import Swing, national_swing
from electorate.jobs.forecast.races import RaceModel, race_model
from electorate.jobs.forecast.settings import Settings
from electorate.jobs.forecast.tables import result_tables

# Past this ratio of the response's bounds, the positions' scale is mostly the prior's.
_LOOSE_RESPONSE = 4.0
_IN_DOUBT = (0.1, 0.9)


def fit(data: ForecastData, settings: Settings, context: Context) -> Result:
    swing = national_swing(settings, context)
    shared = context.tasks.share(data)
    with context.stage("pool"):
        pooled = context.tasks.run(_pooled, shared, settings.clusters)
    with context.stage("sample"):
        model = context.tasks.share(pooled)
        points, ess = sample_points(context, model)
    with context.stage("forecast"):
        [tables] = context.repeat("forecast", 1, result_tables, shared, model, points, settings.draws, swing)
    summary, districts = tables["summary"].iloc[0], tables["districts"]
    response = tables["parameters"].set_index("parameter")["value"]["response"]
    shares = zip(districts["district"], districts["left_share"], strict=True)
    failures = list(_failures(pooled.leans.converged, ess))
    return Result(
        tables,
        findings=list(_findings(tables, swing)),
        estimates={
            "Seats for the left": float(summary["left_seats"]),
            "National swing": swing.mean,
            "Response to the midpoint": float(response),
            **{f"Left share in district {name}": float(share) for name, share in shares},
        },
        diagnostics={"min_ess": ess},
        converged=not failures,
        warnings=failures,
    )


def _pooled(data: ForecastData, clusters: int) -> RaceModel:
    return race_model(data.history, fit_leans(data.history, clusters))


def _findings(tables: dict[str, pd.DataFrame], swing: Swing) -> Iterator[str]:
    summary, districts = tables["summary"].iloc[0], tables["districts"]
    yield (
        f"In {summary['year']:.0f} the left is forecast to win {summary['left_seats']:.1f} of "
        f"{counted(len(districts), 'district')} (90% interval {summary['seats_low']:.0f} to "
        f"{summary['seats_high']:.0f}). The national swing to the left is {100 * swing.mean:+.1f} points, "
        f"{swing.source}."
    )
    doubtful = districts[districts["left_wins"].between(*_IN_DOUBT)]
    if len(doubtful):
        closest = doubtful.iloc[(doubtful["left_wins"] - 0.5).abs().argsort(kind="stable")]
        yield (
            f"Each side has at least a {_IN_DOUBT[0]:.0%} chance in {counted(len(doubtful), 'district')}, "
            f"closest first: {examples(closest['district'], 5)}."
        )
    response = tables["parameters"].set_index("parameter").loc["response"].to_dict()
    loose = (
        " That is a wide range, so trust the order of the positions, not their scale."
        if response["high"] > _LOOSE_RESPONSE * response["low"]
        else ""
    )
    yield (
        f"The left's probit share rises by {response['value']:.2g} ({response['low']:.2g} to "
        f"{response['high']:.2g}) when the candidates' midpoint moves one unit to the right.{loose}"
    )
    if districts["midpoint_clipped"].any():
        names = examples(districts["district"][districts["midpoint_clipped"]])
        yield f"In district {names} the midpoint is extreme, and counts only as far as past midpoints reach."


def _failures(leans_converged: bool, ess: float) -> Iterator[str]:
    if not leans_converged:
        yield "The precincts' leans were still changing when the search ended. Add a statewide contest."
    if ess < MIN_ESS:
        yield (
            f"The effective sample size is {ess:.0f} (should be at least {MIN_ESS}), so the intervals are "
            "rough. Look in the races table for a result that cannot be right."
        )
