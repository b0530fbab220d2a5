"""Past elections to positions, and to a forecast of the next one."""

import numpy as np
import pandas as pd

from electorate.jobs.core.context import Context
from electorate.jobs.core.result import Result
from electorate.jobs.forecast.data import Elections
from electorate.jobs.forecast.findings import with_findings
from electorate.jobs.forecast.leans import fit_leans
from electorate.jobs.forecast.national import Swing, national_swing
from electorate.jobs.forecast.posterior import draw_effects, sample_points
from electorate.jobs.forecast.predict import predict
from electorate.jobs.forecast.races import RaceModel, race_model
from electorate.jobs.forecast.settings import Settings
from electorate.jobs.forecast.tables import next_tables, past_tables
from electorate.kernels.arrays import Floats


def fit(elections: Elections, settings: Settings, context: Context) -> Result:
    swing = national_swing(settings, context)
    shared = context.tasks.share(elections)
    with context.stage("pool"):
        pooled = context.tasks.run(_pooled, shared, settings.clusters)
    with context.stage("sample"):
        model = context.tasks.share(pooled)
        points, ess = sample_points(context, model)
    with context.stage("forecast"):
        [tables] = context.repeat("forecast", 1, _tables, shared, model, points, settings.draws, swing)
    return with_findings(tables, swing, pooled.leans.converged, ess)


def _pooled(elections: Elections, clusters: int) -> RaceModel:
    return race_model(elections.history, fit_leans(elections.history, clusters))


def _tables(
    random: np.random.Generator,
    elections: Elections,
    model: RaceModel,
    points: Floats,
    draws: int,
    swing: Swing,
) -> dict[str, pd.DataFrame]:
    """One task, since the draws are far larger than the tables."""
    effects = draw_effects(random, model, points, draws)
    # First, so that the past's random numbers do not depend on `next`.
    past = past_tables(random, elections.history, model, effects)
    return next_tables(elections, predict(random, elections, model, effects, swing), swing) | past
