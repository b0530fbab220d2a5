"""Fit the spatial mixture for each K, and answer the questions that follow from it."""

import numpy as np
import pandas as pd

from electorate.jobs.core.context import Context
from electorate.jobs.core.intervals import bootstrap
from electorate.jobs.core.result import Result
from electorate.jobs.spatial import findings
from electorate.jobs.spatial.checks import SIMULATIONS, predictive_checks, simulated_election
from electorate.jobs.spatial.election import Election, Packed
from electorate.jobs.spatial.load import Data
from electorate.jobs.spatial.mixture import to_parameters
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
    election = Election.of(data.precincts)
    packed, precincts = context.tasks.share(Packed(election)), context.tasks.share(data.precincts)
    replicates = settings.bootstrap if independent_units(election) >= FEWEST_DISTRICTS else 0
    by_k, warnings = {}, []
    for k in settings.clusters:
        solution = solve(context, settings, packed, k, f"k{k}", _batch(election, k))
        by_k[k] = _analysed(context, solution, packed, precincts, election, replicates)
        if settings.study:
            by_k[k]["study"] = _study(context, settings, election, solution.best.mixture)
        warnings += findings.solution_warnings(solution, len(data.precincts), settings.recipe)

    tables = {
        name: pd.concat({k: each[name] for k, each in by_k.items()}, names=["k", None]).reset_index("k")
        for name in by_k[settings.clusters[0]]
    }
    main = headline(settings.clusters)
    summary = tables["summary"]
    summary["headline"] = summary["k"] == main
    tables["polarization"] = findings.with_notes(tables["polarization"], independent_units(election))
    validation, lacking = validated(tables["districts"], data.measures)
    tables |= validation | {f"{unit}_shapes": shapes for unit, shapes in data.shapes.items()}
    return Result(
        tables,
        findings=findings.main_findings(tables, main),
        estimates=findings.headline_numbers(tables),
        diagnostics={
            "max_rhat": float(summary["max_rhat"].max()),
            "min_ess": float(summary["min_ess"].min()),
        },
        converged=bool(summary["converged"].all()),
        warnings=[*warnings, *findings.scale_warnings(tables["polarization"], main), *lacking],
    )


def _batch(election: Election, clusters: int) -> int:
    """The restarts or refits in one task. A large fit's are long enough alone, and spread more widely."""
    return int(np.clip(700_000 // (len(election.left_votes) * clusters), 1, 25))


def _analysed(
    context: Context,
    solution: Solution,
    packed: Packed,
    precincts: pd.DataFrame,
    election: Election,
    replicates: int,
) -> dict[str, pd.DataFrame]:
    tasks, mixture = context.tasks, solution.best.mixture
    districts, batch = election.districts, _batch(election, mixture.shape[1])
    starts = [mode.mixture for mode, _ in solution.modes[:RIVAL_MODES]]
    with context.stage("bootstrap"):
        resampled = bootstrap(
            context, districts, replicates, resampled_estimates, packed, starts, batch=batch
        )
    with context.stage("analysis"):
        draws = solution.draws.reshape(-1, *mixture.shape)
        draws = draws[np.linspace(0, len(draws) - 1, SIMULATIONS).astype(int)]
        [checks] = context.repeat("checks", 1, predictive_checks, packed, mixture, draws)
        searched = tasks.run(search_tables, solution, packed)
        searched["summary"]["held_out_log_likelihood"] = held_out_log_likelihood(
            context, packed, districts, starts, batch
        )
        return searched | tasks.run(estimate_tables, mixture, packed, precincts, resampled) | checks


def _study(context: Context, settings: Settings, election: Election, mixture: Floats) -> pd.DataFrame:
    """Take the fit as the truth, simulate votes for the real candidates and turnout, and fit those."""
    truth = to_parameters(mixture)
    packed = context.tasks.share(Packed(simulated_election(context.random("study"), election, truth)))
    k = truth.shape[1]
    solution = solve(context, settings, packed, k, f"study-k{k}", _batch(election, k))
    table = context.tasks.run(method_table, solution, packed)
    table.insert(2, "truth", truth.ravel())
    return table
