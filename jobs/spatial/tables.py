"""The result tables of one K."""

import numpy as np
import pandas as pd

from electorate.jobs.core.intervals import interval
from electorate.jobs.inputs.ids import padded
from electorate.jobs.inputs.returns.precincts import POOLED
from electorate.jobs.spatial.election import ElectionArrays
from electorate.jobs.spatial.mixture import (
    PARAMETERS,
    left_shares,
    ordered,
    overall_left_shares,
    parameter_names,
    to_parameters,
)
from electorate.jobs.spatial.resampling import CLUSTER_FIGURES, Estimates, estimates_of, polarization_of
from electorate.jobs.spatial.search import SAME_MODE, Mode, highest
from electorate.jobs.spatial.solve import Solution
from electorate.kernels.arrays import Floats
from electorate.kernels.spatial_density import log_likelihood

_MODES_LISTED = 50


def _flat(mode: Mode, election: ElectionArrays) -> Floats:
    return to_parameters(ordered(mode.mixture, election)).ravel()


def method_table(solution: Solution, election: ElectionArrays, level: float) -> pd.DataFrame:
    """Each parameter by each method, with the posterior's interval, which is conditional on the model."""
    clusters = solution.best.mixture.shape[1]
    draws = solution.draws.reshape(-1, 3 * clusters)
    low, high = interval(draws, level)
    fixed = np.full(draws.shape[1] - len(solution.sample.rhat), np.nan)
    return pd.DataFrame(
        {
            "parameter": np.repeat(PARAMETERS, clusters),
            "cluster": np.tile(np.arange(clusters) + 1, 3),
            "mode": to_parameters(solution.best.mixture).ravel(),
            "powell": _flat(highest([restart.raw for restart in solution.restarts]), election),
            "metropolis": _flat(highest(solution.visited), election),
            "posterior_mean": draws.mean(axis=0),
            "conditional_low": low,
            "conditional_high": high,
            "rhat": np.concatenate([fixed, solution.sample.rhat]),
            "ess": np.concatenate([fixed, solution.sample.ess]),
        }
    )


def search_tables(solution: Solution, election: ElectionArrays, level: float) -> dict[str, pd.DataFrame]:
    """What the optimiser and the sampler did."""
    best, restarts, sample = solution.best, solution.restarts, solution.sample
    clusters, precincts = best.mixture.shape[1], len(election.left_votes)
    names, draws = parameter_names(clusters), solution.draws
    chain, draw = np.indices(draws.shape[:2]).reshape(2, -1)
    modes = solution.modes[:_MODES_LISTED]
    polished = np.array([restart.polished.log_posterior for restart in restarts])
    likelihood = log_likelihood(election.votes, best.mixture)
    summary = {
        "log_posterior": best.log_posterior,
        "precincts": precincts,
        "districts": election.districts,
        "max_rhat": sample.rhat.max(),
        "min_ess": sample.ess.min(),
        "converged": sample.converged,
        "log_likelihood": likelihood,
        "bic": (3 * clusters - 1) * np.log(precincts) - 2 * likelihood,
    }
    return {
        "summary": pd.DataFrame([summary]),
        "parameters": method_table(solution, election, level),
        "draws": pd.DataFrame({"chain": chain, "draw": draw}).join(
            pd.DataFrame(draws.reshape(-1, len(names)), columns=names)
        ),
        "chains": pd.DataFrame(
            {
                "chain": range(len(sample.chains)),
                "acceptance": [run.acceptance for run in sample.chains],
                "best_log_posterior": [mode.log_posterior for mode in solution.visited],
            }
        ),
        "restarts": pd.DataFrame(
            {
                "restart": range(len(restarts)),
                "log_posterior": polished,
                "raw_log_posterior": [restart.raw.log_posterior for restart in restarts],
                "evaluations": [restart.evaluations for restart in restarts],
                "reached_best": polished > best.log_posterior - SAME_MODE,
            }
        ),
        "modes": pd.DataFrame(
            {
                "mode": np.arange(len(modes)) + 1,
                "log_posterior": [mode.log_posterior for mode, _ in modes],
                "times_reached": [count for _, count in modes],
                "posterior_share": solution.masses[: len(modes)],
            }
        ).join(pd.DataFrame([_flat(mode, election) for mode, _ in modes], columns=names)),
    }


def estimate_tables(
    mixture: Floats,
    election: ElectionArrays,
    precincts: pd.DataFrame,
    replicates: list[Estimates],
    level: float,
) -> dict[str, pd.DataFrame]:
    """What the best mode says about clusters, precincts, districts and polarization."""
    estimates = estimates_of(mixture, election, np.ones(election.districts, int))
    numbers = np.arange(mixture.shape[1]) + 1
    clusters = pd.DataFrame(
        {"cluster": numbers} | dict(zip(CLUSTER_FIGURES, estimates.clusters, strict=True))
    )
    clusters["left_share"] = overall_left_shares(mixture, election)
    bounds = interval(
        np.reshape([one.clusters for one in replicates], (-1, *estimates.clusters.shape)), level
    )
    for name, low, high in zip(CLUSTER_FIGURES, *bounds, strict=True):
        clusters[f"{name}_low"], clusters[f"{name}_high"] = low, high

    figures = polarization_of([estimates, *replicates], election)
    resampled = figures["resample"] > 0

    chances = election.memberships(mixture)
    weight, mean, sd = to_parameters(mixture)
    shares = np.repeat(left_shares(mixture, election.midpoint), election.sizes, axis=1)
    fitted = precincts.drop(columns=POOLED, errors="ignore").assign(
        cluster=chances.argmax(axis=0) + 1,
        probability=chances.max(axis=0),
        mean=mean @ chances,
        fitted_left_share=(chances * shares).sum(axis=0),
        candidate_position=(
            precincts["left_votes"] * precincts["left_position"]
            + precincts["right_votes"] * precincts["right_position"]
        )
        / election.voters,
        **{f"probability_{number}": row for number, row in zip(numbers, chances, strict=True)},
    )

    voters = election.district_voters

    def per_voter(values: "Floats | pd.Series[float]") -> Floats:
        return election.by_district(election.voters * np.asarray(values)) / voters

    low, high = interval(np.reshape([one.district_means for one in replicates], (-1, len(voters))), level)
    # Votes that were reported only by county are not fitted, but count in a district's own totals.
    pooled = precincts.drop_duplicates("district").reindex(columns=POOLED, fill_value=0).to_numpy().T
    cast = voters + pooled.sum(axis=0)
    districts = pd.DataFrame(
        {
            "district": precincts["district"].unique(),
            "precincts": np.bincount(election.district, election.sizes).astype(int),
            "voters": cast,
            "left_share": (election.by_district(election.left_votes) + pooled[0]) / cast,
            "fitted_left_share": per_voter(fitted["fitted_left_share"]),
            "predicted_left_share": per_voter(weight @ shares),
            "mean": estimates.district_means,
            "low": low,
            "high": high,
            "sd": np.sqrt(per_voter((mean**2 + sd**2) @ chances) - estimates.district_means**2),
            "candidate_position": per_voter(fitted["candidate_position"]),
        }
    )
    leading = ["precinct", "district", "cluster", "probability"]
    return {
        "clusters": clusters,
        "polarization": figures[~resampled].drop(columns="resample"),
        "polarization_resamples": figures[resampled],
        "districts": districts.sort_values("district", key=padded),
        "precincts": fitted[[*leading, *fitted.columns.drop(leading)]],
    }
