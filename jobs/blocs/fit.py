"""Fit the blocs model: choose the dimensions, fit the scores, form the blocs, and test how firm they are."""

from itertools import product

import numpy as np
import pandas as pd

from electorate.jobs.blocs import refits, tables
from electorate.jobs.blocs.cells import Cells
from electorate.jobs.blocs.clusters import bloc_centres, labels, nearest
from electorate.jobs.blocs.factors import Factors, static_svd
from electorate.jobs.blocs.findings import estimates, findings
from electorate.jobs.blocs.load import Returns
from electorate.jobs.blocs.poisson import fit_poisson
from electorate.jobs.blocs.scores import identified
from electorate.jobs.blocs.settings import Method, Settings
from electorate.jobs.core.context import Context
from electorate.jobs.core.intervals import bootstrap
from electorate.jobs.core.result import Result

# Resampling fewer races than this says more about the draw than about the blocs.
FEWEST_RACES = 5
# Restarts whose penalised deviances are this close have found the same fit.
SAME_FIT = 1.0
CELLS_PER_TASK = 2_000_000


def fit(data: Returns, settings: Settings, context: Context) -> Result:
    cells, method, warnings, remarks = data.cells, settings.method, [], []
    if method == "dynamic" and len(cells.years) == 1:
        method = "static"
        remarks.append(f"The returns cover only {cells.years[0]}, so no precinct can change bloc.")
    replicates = settings.bootstrap
    if replicates and cells.races < FEWEST_RACES:
        replicates = 0
        warnings.append(
            f"With under {FEWEST_RACES} races, there are no intervals and no test of the blocs' stability."
        )
    shared = context.tasks.share(cells)
    found: dict[str, pd.DataFrame] = {}

    dimensions = settings.dimension_choices[0]
    if settings.holdout:
        with context.stage("validation"):
            found["validation"] = _validation(shared, settings, len(cells.years), context)
        dimensions = refits.chosen_dimensions(found["validation"], method)

    with context.stage("restarts"):
        factors = context.tasks.run(static_svd, shared, dimensions)
        deviance = svd_deviance = context.tasks.run(Factors.deviance, factors, shared)
        converged, diagnostics = True, {}
        if method != "svd":
            factors, found["restarts"] = _restarts(shared, factors, method, settings.restarts, context)
            best = found["restarts"].query("chosen").iloc[0]
            deviance = context.tasks.run(Factors.deviance, factors, shared)
            converged = bool(best["converged"])
            diagnostics = {name: float(best[name]) for name in ("sweeps", "promise")}
    if not converged:
        warnings.append("The fit had not converged when its iterations ran out. Try fewer dimensions.")

    with context.stage("blocs"):
        scores = context.tasks.run(identified, factors, shared)
        points = scores.precinct[cells.present]
        centres = context.tasks.run(bloc_centres, points, settings.blocs, context.random("blocs"))
    member = nearest(scores.precinct, centres)
    examples = {name: member[:, places][cells.present[:, places]] for name, places in data.examples.items()}
    named, misnamed = labels(examples, len(centres))

    with context.stage("bootstrap"):
        reference = context.tasks.share(refits.Reference(method, factors, scores.precinct, centres))
        batch = 1 + min(CELLS_PER_TASK // len(cells.votes), 10)
        drawn = bootstrap(context, cells.races, replicates, refits.replicate, shared, reference, batch=batch)
    members = np.array(drawn, np.int8).reshape(-1, *member.shape)
    blocs = tables.Blocs(pd.Series(named), centres, member, members)

    quality = {"method": method, "deviance": deviance, "svd_deviance": svd_deviance, "converged": converged}
    found = tables.result_tables(data, scores, blocs, quality, settings.level) | found
    diagnostics["deviance_per_cell"] = deviance / len(cells.votes)
    return Result(
        found,
        findings(found, settings.level),
        estimates(found),
        diagnostics,
        converged,
        warnings,
        remarks=remarks + misnamed,
    )


def _validation(cells: Cells, settings: Settings, years: int, context: Context) -> pd.DataFrame:
    methods: list[Method] = ["svd", "static", "dynamic"] if years > 1 else ["svd", "static"]
    choices = product(settings.dimension_choices, methods)
    return pd.DataFrame(context.tasks.map(refits.held_out, choices, 1, cells, settings.holdout, context.seed))


def _restarts(
    cells: Cells, svd: Factors, method: Method, count: int, context: Context
) -> tuple[Factors, pd.DataFrame]:
    """The best fit and the `restarts` table. Among equals the SVD's wins, which no seed has touched."""
    dimensions, dynamic = svd.score.shape[1], method == "dynamic"
    from_svd = context.tasks.start(fit_poisson, [svd], 1, cells, dynamic)
    from_random = context.repeat("restart", count - 1, refits.restart, cells, dimensions, dynamic)
    ends = [*from_svd(), *from_random]
    penalised = np.array([end.penalised for end in ends])
    chosen = int(np.argmax(penalised <= penalised.min() + SAME_FIT))
    table = pd.DataFrame(
        {
            "restart": range(count),
            "deviance": [end.deviance for end in ends],
            "penalised_deviance": penalised,
            "sweeps": [end.number for end in ends],
            "promise": [end.decrement for end in ends],
            "converged": [end.converged for end in ends],
            "chosen": np.arange(count) == chosen,
        }
    )
    return ends[chosen].factors, table
