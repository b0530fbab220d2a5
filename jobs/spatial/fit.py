"""Fit the spatial mixture for each K, and answer the questions that follow from it."""

import numpy as np
import pandas as pd

from electorate.jobs.core.context import Context
from electorate.jobs.core.intervals import bootstrap
from electorate.jobs.core.result import Result
from electorate.jobs.core.settings import DEFAULT_LEVEL
from electorate.jobs.core.wording import UNNAMED
from electorate.jobs.inputs.returns.vocabulary import office_title
from electorate.jobs.spatial import findings
from electorate.jobs.spatial.checks import SIMULATIONS, predictive_checks, simulated_election
from electorate.jobs.spatial.election import ElectionArrays
from electorate.jobs.spatial.load import Data
from electorate.jobs.spatial.mixture import to_parameters
from electorate.jobs.spatial.polarization import with_intervals
from electorate.jobs.spatial.resampling import (
    FEWEST_DISTRICTS,
    RIVAL_MODES,
    held_out_log_likelihood,
    independent_units,
    resampled_estimates,
)
from electorate.jobs.spatial.settings import Settings, headline
from electorate.jobs.spatial.solve import Solution, solve
from electorate.jobs.spatial.tables import estimate_tables, method_table, search_tables
from electorate.jobs.spatial.validation import validated
from electorate.kernels.arrays import Floats


def fit(data: Data, settings: Settings, context: Context) -> Result:
    election = ElectionArrays.of(data.precincts)
    shared, precincts = context.tasks.share(election), context.tasks.share(data.precincts)
    units = independent_units(election)
    replicates = settings.bootstrap if units >= FEWEST_DISTRICTS else 0
    main = headline(settings.clusters)
    by_k, warnings, remarks = {}, [], []
    for k in settings.clusters:
        batch = _batch(election, k)
        solution = solve(context, settings, shared, k, f"k{k}", batch)
        by_k[k] = _analysed(
            context, solution, shared, precincts, election.districts, replicates, batch, settings.level
        )
        if settings.study:
            by_k[k]["study"] = _study(context, settings, election, solution.best.mixture)
        grave, minor = findings.solution_warnings(solution, len(data.precincts), settings.recipe, k == main)
        warnings += grave
        remarks += minor

    tables = {
        name: pd.concat({k: each[name] for k, each in by_k.items()}, names=["k", None]).reset_index("k")
        for name in by_k[settings.clusters[0]]
    }
    summary = tables["summary"] = tables["summary"].assign(
        headline=tables["summary"]["k"] == main, **_names(settings)
    )
    # Whether the scale is identified must not depend on the level that was asked for.
    resamples = tables["polarization_resamples"]
    noted = findings.with_notes(with_intervals(tables["polarization"], resamples, DEFAULT_LEVEL), units)
    tables["polarization"] = with_intervals(noted, resamples, settings.level)
    validation, lacking = validated(tables["districts"], data.measures, settings.level)
    tables |= validation | {f"{unit}_shapes": shapes for unit, shapes in data.shapes.items()}
    at_main = findings.at_k(tables, main)
    return Result(
        tables,
        findings=findings.main_findings(at_main),
        estimates=findings.headline_numbers(tables),
        diagnostics={
            "max_rhat": float(summary["max_rhat"].max()),
            "min_ess": float(summary["min_ess"].min()),
        },
        converged=bool(summary["converged"].all()),
        warnings=[
            *warnings,
            *findings.scale_warnings(at_main["polarization"]),
            *findings.wild_warnings(data.precincts),
        ],
        remarks=[*remarks, *lacking],
    )


def _names(settings: Settings) -> dict[str, str]:
    """Sides follow the candidates' positions, so no input can name their parties."""
    office = settings.office or next(iter(settings.precincts.offices), "")
    return (settings.parties or UNNAMED).columns | {"office": office_title(office)}


def _batch(election: ElectionArrays, clusters: int) -> int:
    """The restarts or refits in one task. A large fit's are long enough alone, and spread more widely."""
    return int(np.clip(3_000_000 // (len(election.left_votes) * clusters), 1, 25))


def _analysed(
    context: Context,
    solution: Solution,
    election: ElectionArrays,
    precincts: pd.DataFrame,
    districts: int,
    replicates: int,
    batch: int,
    level: float,
) -> dict[str, pd.DataFrame]:
    tasks, mixture = context.tasks, solution.best.mixture
    starts = np.array([mode.mixture for mode, _ in solution.modes[:RIVAL_MODES]])
    with context.stage("bootstrap"):
        resampled = bootstrap(
            context, districts, replicates, resampled_estimates, election, starts, batch=batch
        )
    with context.stage("analysis"):
        draws = solution.draws.reshape(-1, *mixture.shape)
        draws = draws[np.linspace(0, len(draws) - 1, SIMULATIONS).astype(int)]
        [checks] = context.repeat("checks", 1, predictive_checks, election, mixture, draws, level)
        searched = tasks.run(search_tables, solution, election, level)
        searched["summary"]["held_out_log_likelihood"] = held_out_log_likelihood(
            context, election, districts, starts, batch
        )
        return searched | tasks.run(estimate_tables, mixture, election, precincts, resampled, level) | checks


def _study(context: Context, settings: Settings, election: ElectionArrays, mixture: Floats) -> pd.DataFrame:
    """Take the fit as the truth, simulate votes for the real candidates and turnout, and fit those."""
    truth = to_parameters(mixture)
    simulated = context.tasks.share(simulated_election(context.random("study"), election, truth))
    k = truth.shape[1]
    solution = solve(context, settings, simulated, k, f"study-k{k}", _batch(election, k))
    table = context.tasks.run(method_table, solution, simulated, settings.level)
    table.insert(2, "truth", truth.ravel())
    return table
