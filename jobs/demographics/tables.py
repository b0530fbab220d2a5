"""The result tables of a fit."""

import numpy as np
import pandas as pd

from electorate.jobs.core.intervals import interval
from electorate.jobs.demographics import identification
from electorate.jobs.demographics.load import Election
from electorate.jobs.demographics.regression import regress
from electorate.jobs.demographics.votes import Votes
from electorate.kernels.arrays import Floats
from electorate.kernels.demographics import MARGIN, Blocks, gradient_and_information


def groups_table(election: Election, votes: Votes, support: Floats, draws: Floats) -> pd.DataFrame:
    resampled, regression = interval(draws), regress(votes.two_party, votes.dem_votes)
    bound_low, bound_high = identification.duncan_davis_bounds(votes)
    population, all_voters = election.people.sum().to_numpy(), votes.all_voters.sum(axis=1)
    groups = pd.DataFrame(
        {
            "group": election.people.columns,
            "support": support.clip(bound_low, bound_high),
            "bound_low": bound_low,
            "bound_high": bound_high,
            "population": population,
            "all_population": election.all_people.to_numpy(),
            "voters": all_voters,
            "two_party_voters": votes.two_party.sum(axis=1),
            "voter_share": all_voters / all_voters.sum(),
            "turnout": all_voters / population,
            "variance_inflation": regression.variance_inflation,
            "effective_units": identification.effective_units(votes),
            "likelihood_support": support,
            "bootstrap_low": resampled[0],
            "bootstrap_high": resampled[1],
            "regression_support": regression.support,
            "regression_low": regression.low,
            "regression_high": regression.high,
        }
    )
    low, high = identification.headline_interval(groups)
    groups.insert(2, "low", low)
    groups.insert(3, "high", high)
    return groups


def units_table(election: Election, votes: Votes, support: Floats) -> pd.DataFrame:
    units = election.votes.rename_axis("unit").reset_index()
    two_party = units["dem_votes"] + units["rep_votes"]
    fitted = support @ votes.two_party
    return units.assign(
        population=election.people.sum(axis=1).to_numpy(),
        fitted_dem_votes=fitted,
        fitted_rep_votes=two_party - fitted,
        dem_share=units["dem_votes"] / two_party,
        fitted_share=fitted / two_party,
    )


def unit_groups_table(election: Election, votes: Votes) -> pd.DataFrame:
    pairs = pd.MultiIndex.from_product(election.people.axes, names=["unit", "group"])
    return pairs.to_frame(index=False).assign(
        population=election.people.to_numpy().ravel(),
        voters=votes.all_voters.T.ravel(),
        two_party_voters=votes.two_party.T.ravel(),
    )


def covariance_table(groups: pd.Index, votes: Blocks, support: Floats, draws: Floats) -> pd.DataFrame:
    """The inverse Hessian is no covariance for a group on a bound, so it is missing there."""
    inside = np.flatnonzero((support > MARGIN) & (support < 1 - MARGIN))
    block = np.ix_(inside, inside)
    inverse_hessian = np.full((len(groups), len(groups)), np.nan)
    inverse_hessian[block] = np.linalg.pinv(gradient_and_information(support, votes, 0.0)[1][block])
    pairs = pd.MultiIndex.from_product([groups, groups], names=["group", "other_group"])
    return pairs.to_frame(index=False).assign(
        covariance=np.cov(draws, rowvar=False).ravel(), inverse_hessian=inverse_hessian.ravel()
    )


def summary_row(units: pd.DataFrame, votes: Votes, support: Floats) -> dict[str, float]:
    residual = (units["dem_votes"] - units["fitted_dem_votes"]).to_numpy()
    variance = (support * (1 - support)) @ votes.two_party
    two_party = votes.two_party.sum()
    return {
        "units": len(units),
        "groups": len(support),
        "dem_share": units["dem_votes"].sum() / two_party,
        "fitted_share": units["fitted_dem_votes"].sum() / two_party,
        "share_rmse": np.sqrt(((units["dem_share"] - units["fitted_share"]) ** 2).mean()),
        "overdispersion": (residual**2 / variance).sum() / (len(units) - len(support)),
    }
