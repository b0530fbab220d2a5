"""Estimate each group's support, resample it, and draw from its posterior."""

import numpy as np
import pandas as pd

from electorate.jobs.core.context import Context
from electorate.jobs.core.intervals import interval
from electorate.jobs.core.result import Result
from electorate.jobs.demographics import identification
from electorate.jobs.demographics.change import change_tables
from electorate.jobs.demographics.estimate import Fitted, resampled_support, search
from electorate.jobs.demographics.findings import findings
from electorate.jobs.demographics.load import Election
from electorate.jobs.demographics.posterior import draws_table, sample_support
from electorate.jobs.demographics.settings import Settings
from electorate.jobs.demographics.tables import (
    covariance_table,
    groups_table,
    summary_row,
    unit_groups_table,
    units_table,
)
from electorate.jobs.demographics.votes import votes_of
from electorate.kernels.demographics import Blocks


def fit(election: Election, settings: Settings, context: Context) -> Result:
    names = election.people.columns
    with context.stage("search"):
        votes = context.tasks.run(votes_of, election)
        blocks = Blocks.of(votes.two_party, votes.dem_votes)
        support, restarts = search(context, blocks, settings.restarts)
    with context.stage("bootstrap"):
        fitted = Fitted(blocks, np.arange(len(election.people)), support)
        (resampled,) = resampled_support(context, settings.bootstrap, [fitted])
    with context.stage("sample"):
        sample = sample_support(context, blocks, support, settings)

    best = restarts.nlargest(1, "log_likelihood").iloc[0]
    groups = groups_table(election, votes, support, resampled)
    groups["posterior_low"], groups["posterior_high"] = interval(np.concatenate(sample.parameters))
    units = units_table(election, votes, support)
    summary = summary_row(units, votes, support)
    diagnostics = {
        "max_variance_inflation": float(groups["variance_inflation"].max()),
        "max_rhat": float(sample.rhat.max()),
        "min_ess": float(sample.ess.min()),
    }
    tables = {
        "summary": pd.DataFrame([{**summary, "log_likelihood": best["log_likelihood"], **diagnostics}]),
        "groups": groups,
        "units": units,
        "unit_groups": unit_groups_table(election, votes),
        "covariance": context.tasks.run(covariance_table, names, blocks, support, resampled),
        "restarts": restarts,
        "draws": draws_table(sample, names),
    }
    if settings.previous:
        with context.stage("change"):
            tables |= change_tables(context, settings.previous, tables, settings.bootstrap)

    failures = (
        [] if best["converged"] else ["The search for the best fit did not converge. Raise `restarts`."]
    )
    if not sample.converged:
        failures.append(
            f"The chains did not converge: {sample.verdict}. This affects `draws`, posterior_low and "
            "posterior_high, and not the headline intervals."
        )
    return Result(
        tables,
        findings=findings(tables),
        estimates={
            f"support of {name}": float(share) for name, share in zip(names, groups["support"], strict=True)
        },
        diagnostics=diagnostics,
        converged=not failures,
        warnings=[*failures, *identification.cautions(groups)],
    )
