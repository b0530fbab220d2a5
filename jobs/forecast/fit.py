"""Past elections to positions, and to a forecast of the next one."""

from electorate.jobs.context import Context
from electorate.jobs.forecast.data import Elections
from electorate.jobs.forecast.findings import described
from electorate.jobs.forecast.leans import Leans, fit_leans
from electorate.jobs.forecast.national import national_swing
from electorate.jobs.forecast.posterior import sample_effects
from electorate.jobs.forecast.races import RaceModel, race_model
from electorate.jobs.forecast.settings import Settings
from electorate.jobs.forecast.tables import result_tables
from electorate.jobs.result import Result


def _pooled(elections: Elections, match_incumbents: bool, clusters: int) -> tuple[Leans, RaceModel]:
    leans = fit_leans(elections.history, clusters)
    return leans, race_model(elections.history, leans, match_incumbents)


def fit(elections: Elections, settings: Settings, context: Context) -> Result:
    swing = national_swing(settings, context)
    tasks = context.tasks
    shared = tasks.share(elections)
    with context.stage("pool"):
        leans, model = tasks.run(_pooled, shared, settings.match_incumbents, settings.clusters)
        model = tasks.share(model)
    with context.stage("sample"):
        posterior = sample_effects(context, model, settings.draws)
    with context.stage("forecast"):
        tables = tasks.run(
            result_tables,
            context.random("forecast"),
            shared,
            leans,
            model,
            posterior.effects,
            swing,
            settings.match_incumbents,
        )
    return described(tables, swing, leans.converged, posterior.ess)
