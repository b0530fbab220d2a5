"""Estimate each group's support, resample it, and draw from its posterior."""

import numpy as np
import pandas as pd

from electorate.jobs.core.context import Context
from electorate.jobs.core.intervals import interval
from electorate.jobs.core.result import Result
from electorate.jobs.demographics.change import change_tables
from electorate.jobs.demographics.estimate import (
    PointEstimate,
    resampled_support,
    sample_support,
    search,
)
from electorate.jobs.demographics.identification import cautions
from electorate.jobs.demographics.load import UsableUnits
from electorate.jobs.demographics.settings import Settings
from electorate.jobs.demographics.tables import (
    covariance_table,
    draws_table,
    groups_table,
    summary_row,
    unit_groups_table,
    units_table,
)
from electorate.jobs.demographics.varying import voters_and_varying
from electorate.kernels.demographics import PackedVotes


def fit(election: UsableUnits, settings: Settings, context: Context) -> Result:
    names, level = election.people.columns, settings.level
    with context.stage("search"):
        votes, varying = context.tasks.run(voters_and_varying, election, level, context.random("ecological"))
        blocks = PackedVotes.of(votes.two_party, votes.dem_votes)
        support, restarts = search(context, blocks, settings.restarts)
    with context.stage("bootstrap"):
        fitted = PointEstimate(blocks, np.arange(len(election.people)), support)
        (resampled,) = resampled_support(context, settings.bootstrap, [fitted])
    with context.stage("sample"):
        sample = sample_support(context, blocks, support, settings)

    best = restarts.nlargest(1, "log_likelihood").iloc[0]
    groups = groups_table(election, votes, support, resampled, varying, level)
    groups["posterior_low"], groups["posterior_high"] = interval(np.concatenate(sample.parameters), level)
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
            tables |= change_tables(context, settings.previous, tables, settings.bootstrap, level)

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
        findings=_findings(tables),
        estimates={
            f"support of {name}": float(share) for name, share in zip(names, groups["support"], strict=True)
        },
        diagnostics=diagnostics,
        converged=not failures,
        warnings=[*failures, *cautions(groups)],
    )


def _ranking(groups: pd.DataFrame) -> str:
    """It ranks only groups whose intervals are apart. `groups` are in order of support."""
    least, most = (
        f"{group['group']}, at {group['support']:.1%} ({group['low']:.1%} to {group['high']:.1%})"
        for group in (groups.iloc[0], groups.iloc[-1])
    )
    above = groups["low"].to_numpy()[:, None] > groups["high"].to_numpy()
    claims = {f"highest among {most}": above[-1, :-1].all(), f"lowest among {least}": above[1:, 0].all()}
    if any(claims.values()):
        return f"Democratic support is {', and '.join(claim for claim, sure in claims.items() if sure)}."
    if above.any():
        leaders = above[:, groups["high"].argmin()]
        higher, lower = (
            ", ".join(groups["group"].to_numpy()[side]) for side in (leaders, above[leaders].all(axis=0))
        )
        return f"Democratic support is higher among {higher} than among {lower}."
    return "The totals cannot rank the groups by Democratic support, since all of their intervals overlap."


def _findings(tables: dict[str, pd.DataFrame]) -> list[str]:
    summary = tables["summary"].iloc[0]
    sentences = [
        _ranking(tables["groups"].sort_values("support")),
        f"The groups predict a unit's share with a typical error of {100 * summary['share_rmse']:.1f} "
        f"points, over {summary['units']:,.0f} units.",
    ]
    if "change" in tables:
        points = 100 * tables["change"].set_index("cause")["change"]
        total = points.pop("total")
        parts = ", ".join(f"{cause} {change:+z.1f}" for cause, change in points.items())
        previous = tables["change"]["previous"].iloc[0]
        sentences.append(f"The Democratic share moved {total:+z.1f} points since {previous}: {parts}.")
    return sentences
