"""From an election's people and votes to the result tables."""

import numpy as np
import pandas as pd

from electorate.jobs.context import Context
from electorate.jobs.demographics import identification
from electorate.jobs.demographics.change import change_tables
from electorate.jobs.demographics.estimate import as_votes, resampled_support, search
from electorate.jobs.demographics.load import Election
from electorate.jobs.demographics.posterior import draws_table, sample_support
from electorate.jobs.demographics.regression import regress
from electorate.jobs.demographics.settings import Settings
from electorate.jobs.intervals import interval
from electorate.jobs.result import Result
from electorate.kernels.compiler import Floats
from electorate.kernels.demographics import MARGIN, Votes, adjusted_voters, gradient_and_information


def _voters(election: Election) -> tuple[Floats, Votes]:
    """All voters (groups, units), and those of the two parties."""
    people = np.array(election.people.T, float, order="C")
    turnout = np.full(len(people), 0.5) if election.turnout is None else np.array(election.turnout, float)
    dem, rep, total = (np.array(election.votes[name]) for name in ("dem_votes", "rep_votes", "total_votes"))
    voters = adjusted_voters(people, turnout, np.minimum(total, people.sum(axis=0)))
    return voters, as_votes(voters * (dem + rep) / total, dem)


def _groups(election: Election, voters: Floats, votes: Votes, support: Floats, draws: Floats) -> pd.DataFrame:
    resampled, regression = interval(draws), regress(votes)
    low, high = identification.headline_interval(resampled, regression)
    bound_low, bound_high = identification.duncan_davis_bounds(votes)
    population, all_voters = election.people.sum().to_numpy(), voters.sum(axis=1)
    return pd.DataFrame(
        {
            "group": election.people.columns,
            "support": support,
            "low": low,
            "high": high,
            "bound_low": bound_low,
            "bound_high": bound_high,
            "population": population,
            "all_population": election.all_people.to_numpy(),
            "voters": all_voters,
            "two_party_voters": votes.voters.sum(axis=1),
            "voter_share": all_voters / all_voters.sum(),
            "turnout": all_voters / population,
            "variance_inflation": regression.variance_inflation,
            "effective_units": identification.effective_units(votes),
            "bootstrap_low": resampled[0],
            "bootstrap_high": resampled[1],
            "regression_support": regression.support,
            "regression_low": regression.low,
            "regression_high": regression.high,
        }
    )


def _units(election: Election, votes: Votes, support: Floats) -> pd.DataFrame:
    units = election.votes.rename_axis("unit").reset_index()
    two_party = units["dem_votes"] + units["rep_votes"]
    fitted = support @ votes.voters
    return units.assign(
        population=election.people.sum(axis=1).to_numpy(),
        fitted_dem_votes=fitted,
        fitted_rep_votes=two_party - fitted,
        dem_share=units["dem_votes"] / two_party,
        fitted_share=fitted / two_party,
    )


def _unit_groups(election: Election, voters: Floats, votes: Votes) -> pd.DataFrame:
    pairs = pd.MultiIndex.from_product(election.people.axes, names=["unit", "group"])
    return pairs.to_frame(index=False).assign(
        population=election.people.to_numpy().ravel(),
        voters=voters.T.ravel(),
        two_party_voters=votes.voters.T.ravel(),
    )


def _covariance(groups: pd.Index, votes: Votes, support: Floats, draws: Floats) -> pd.DataFrame:
    """The inverse Hessian is no covariance for a group on a bound, so it is missing there."""
    inside = np.flatnonzero((support > MARGIN) & (support < 1 - MARGIN))
    block = np.ix_(inside, inside)
    inverse_hessian = np.full((len(groups), len(groups)), np.nan)
    inverse_hessian[block] = np.linalg.pinv(gradient_and_information(support, votes)[1][block])
    pairs = pd.MultiIndex.from_product([groups, groups], names=["group", "other_group"])
    return pairs.to_frame(index=False).assign(
        covariance=np.cov(draws, rowvar=False).ravel(), inverse_hessian=inverse_hessian.ravel()
    )


def _summary(units: pd.DataFrame, votes: Votes, support: Floats) -> dict[str, float]:
    residual = (units["dem_votes"] - units["fitted_dem_votes"]).to_numpy()
    variance = (support * (1 - support)) @ votes.voters
    two_party = votes.voters.sum()
    return {
        "units": len(units),
        "groups": len(support),
        "dem_share": units["dem_votes"].sum() / two_party,
        "fitted_share": units["fitted_dem_votes"].sum() / two_party,
        "share_rmse": np.sqrt(((units["dem_share"] - units["fitted_share"]) ** 2).mean()),
        "overdispersion": (residual**2 / variance).sum() / (len(units) - len(support)),
    }


def _findings(tables: dict[str, pd.DataFrame]) -> list[str]:
    groups, summary = tables["groups"].sort_values("support"), tables["summary"].iloc[0]
    least, most = (
        f"{group['group']}, at {group['support']:.1%} ({group['low']:.1%} to {group['high']:.1%})"
        for group in (groups.iloc[0], groups.iloc[-1])
    )
    findings = [
        f"Democratic support is highest among {most}, and lowest among {least}.",
        f"The groups predict a unit's share with a typical error of {100 * summary['share_rmse']:.1f} "
        f"points, over {summary['units']:,.0f} units.",
    ]
    if "change" in tables:
        points = 100 * tables["change"].set_index("cause")["change"]
        total = points.pop("total")
        parts = ", ".join(f"{cause} {change:+z.1f}" for cause, change in points.items())
        previous = tables["change"]["previous"].iloc[0]
        findings.append(f"The Democratic share moved {total:+z.1f} points since {previous}: {parts}.")
    return findings


def fit(election: Election, settings: Settings, context: Context) -> Result:
    names = election.people.columns
    with context.stage("search"):
        voters, votes = _voters(election)
        support, restarts = search(context, votes, settings.restarts)
    with context.stage("bootstrap"):
        places = np.arange(len(election.people))
        (resampled,) = resampled_support(context, settings.bootstrap, [(votes, places, support)])
    with context.stage("sample"):
        sample = sample_support(context, votes, support, settings)

    best = restarts.nlargest(1, "log_likelihood").iloc[0]
    groups = _groups(election, voters, votes, support, resampled)
    groups["posterior_low"], groups["posterior_high"] = interval(np.concatenate(sample.parameters))
    units = _units(election, votes, support)
    summary = _summary(units, votes, support)
    diagnostics = {
        "max_variance_inflation": float(groups["variance_inflation"].max()),
        "max_rhat": float(sample.rhat.max()),
        "min_ess": float(sample.ess.min()),
    }
    tables = {
        "summary": pd.DataFrame([{**summary, "log_likelihood": best["log_likelihood"], **diagnostics}]),
        "groups": groups,
        "units": units,
        "unit_groups": _unit_groups(election, voters, votes),
        "covariance": _covariance(names, votes, support, resampled),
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
        findings=_findings(tables),
        estimates={f"support of {name}": float(share) for name, share in zip(names, support, strict=True)},
        diagnostics=diagnostics,
        converged=not failures,
        warnings=[*failures, *identification.cautions(groups)],
    )
