"""Estimate each group's support, resample it, and draw from its posterior."""

import numpy as np
import pandas as pd

from electorate.jobs.core.context import Context
from electorate.jobs.core.intervals import interval
from electorate.jobs.core.result import Result
from electorate.jobs.core.wording import counted, percent
from electorate.jobs.demographics.change import CAUSE_NAMES, change_tables
from electorate.jobs.demographics.estimate import (
    PointEstimate,
    resampled_support,
    sample_support,
    search,
)
from electorate.jobs.demographics.identification import bounds_only, cautions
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
        "summary": pd.DataFrame(
            [
                {
                    **summary,
                    "unit_kind": election.unit_kind,
                    "log_likelihood": best["log_likelihood"],
                    **diagnostics,
                }
            ]
        ),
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
            f"The chains did not converge: {sample.verdict}. This affects the posterior draws, and not "
            "the estimates or intervals in the report. Raise `draws`."
        )
    findings = [_ranking(groups.sort_values("support"), level)]
    if settings.previous:
        compared = (groups, context.upstream[settings.previous]["groups"])
        doubtful = any(bounds_only(one).any() for one in compared)
        findings.append(_change(tables["change"], election.unit_kind, doubtful))
    findings.append(
        f"Across {counted(len(units), election.unit_kind)}, the mix of groups predicts the Democratic share "
        f"with a typical error of {100 * summary['share_rmse']:.1f} points."
    )
    return Result(
        tables,
        findings=findings,
        estimates={
            f"support of {name}": float(share) for name, share in zip(names, groups["support"], strict=True)
        },
        diagnostics=diagnostics,
        converged=not failures,
        warnings=[*failures, *cautions(groups, election.unit_kind)],
    )


def _ranking(groups: pd.DataFrame, level: float) -> str:
    """It ranks only groups whose intervals are apart. `groups` are in order of support."""
    shares = [
        f"{group['group']}, somewhere from {group['low']:.1%} to {group['high']:.1%}"
        if unsure
        else f"{group['group']}, at {group['support']:.1%} "
        f"({percent(level)} interval {group['low']:.1%} to {group['high']:.1%})"
        for group, unsure in zip(groups.to_dict("records"), bounds_only(groups), strict=True)
    ]
    least, most = shares[0], shares[-1]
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


def _change(change: pd.DataFrame, area: str, doubtful: bool) -> str:
    points = 100 * change.set_index("cause")["change"]
    total = points.pop("total")
    moved = (
        f"Since {change['previous'].iloc[0]}, the Democratic share of the two-party vote in contested "
        f"{area}s {'rose' if total > 0 else 'fell'} by {abs(total):.1f} points"
    )
    if doubtful:
        return f"{moved}, but the totals say too little about some groups to be sure why."
    parts = [
        f"{points[cause]:+.1f} from {CAUSE_NAMES[cause].format(area=area)}"
        for cause in points.abs().sort_values(ascending=False).index
        if round(points[cause], 1)
    ]
    return f"{moved}: {', '.join(parts)}." if parts else f"{moved}."
