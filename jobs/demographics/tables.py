"""The result tables of a fit."""

import numpy as np
import pandas as pd

from electorate.jobs.core.intervals import interval
from electorate.jobs.core.sampling import Sample
from electorate.jobs.demographics.estimate import GroupVoters
from electorate.jobs.demographics.identification import (
    bounds_only,
    effective_units,
    headline_interval,
    regress,
)
from electorate.jobs.demographics.load import UsableUnits
from electorate.jobs.demographics.varying import Varying
from electorate.kernels.arrays import Floats
from electorate.kernels.demographics import MARGIN, PackedVotes, gradient_and_information


def groups_table(
    election: UsableUnits, votes: GroupVoters, support: Floats, draws: Floats, varying: Varying, level: float
) -> pd.DataFrame:
    resampled, regression = interval(draws, level), regress(votes.two_party, votes.dem_votes)
    bounds, regressed = varying.bounds, regression.interval(level)
    population, all_voters = election.people.sum().to_numpy(), votes.all_voters.sum(axis=1)
    groups = pd.DataFrame(
        {
            "group": election.people.columns,
            "support": support.clip(*bounds),
            "bound_low": bounds[0],
            "bound_high": bounds[1],
            "population": population,
            "all_population": election.all_people.to_numpy(),
            "voters": all_voters,
            "two_party_voters": votes.two_party.sum(axis=1),
            "voter_share": all_voters / all_voters.sum(),
            "turnout": all_voters / population,
            "turnout_low": np.minimum(varying.turnout_interval[0], all_voters / population),
            "turnout_high": np.maximum(varying.turnout_interval[1], all_voters / population),
            "variance_inflation": regression.variance_inflation,
            "effective_units": effective_units(votes),
            "likelihood_support": support,
            "bootstrap_low": resampled[0],
            "bootstrap_high": resampled[1],
            "regression_support": regression.support,
            "regression_low": regressed[0],
            "regression_high": regressed[1],
            "ecological_support": varying.support,
            "ecological_low": varying.interval[0],
            "ecological_high": varying.interval[1],
        }
    )
    low, high = headline_interval(
        [resampled, regressed, varying.interval, support], bounds, bounds_only(groups)
    )
    groups.insert(2, "low", low)
    groups.insert(3, "high", high)
    return groups


def units_table(election: UsableUnits, votes: GroupVoters, support: Floats) -> pd.DataFrame:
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


def unit_groups_table(election: UsableUnits, votes: GroupVoters) -> pd.DataFrame:
    pairs = pd.MultiIndex.from_product(election.people.axes, names=["unit", "group"])
    return pairs.to_frame(index=False).assign(
        population=election.people.to_numpy().ravel(),
        voters=votes.all_voters.T.ravel(),
        two_party_voters=votes.two_party.T.ravel(),
    )


def covariance_table(groups: pd.Index, votes: PackedVotes, support: Floats, draws: Floats) -> pd.DataFrame:
    """The inverse Hessian is no covariance for a group on a bound, so it is missing there."""
    inside = np.flatnonzero((support > MARGIN) & (support < 1 - MARGIN))
    block = np.ix_(inside, inside)
    inverse_hessian = np.full((len(groups), len(groups)), np.nan)
    inverse_hessian[block] = np.linalg.pinv(gradient_and_information(support, votes, 0.0)[1][block])
    pairs = pd.MultiIndex.from_product([groups, groups], names=["group", "other_group"])
    return pairs.to_frame(index=False).assign(
        covariance=np.cov(draws, rowvar=False).ravel(), inverse_hessian=inverse_hessian.ravel()
    )


def summary_row(units: pd.DataFrame, votes: GroupVoters, support: Floats) -> dict[str, float]:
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


def draws_table(sample: Sample, groups: pd.Index) -> pd.DataFrame:
    chain, draw = np.indices(sample.parameters.shape[:2]).reshape(2, -1)
    columns = {f"support[{group}]": sample.parameters[..., at].ravel() for at, group in enumerate(groups)}
    return pd.DataFrame({"chain": chain, "draw": draw, **columns})
