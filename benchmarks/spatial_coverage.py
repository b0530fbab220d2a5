"""How often the spatial model's 90% intervals hold, on simulated elections.

Each election draws 23 districts from Texas 2008, with their candidates and turnout, and takes the fit to the
real votes as the truth. The realistic ones shift each district and each precinct on the probit scale.
Those shifts break the model, so it no longer aims at the planted truth. Coverage is therefore also given for
what it does aim at: its fit to 1,000 such districts.
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from benchmarks.spatial import house_election
from electorate.jobs import api
from electorate.jobs.spatial.polarization import moments

METRICS = ["mean", "variance", "excess_kurtosis"]


def shift_sizes(precincts):
    """The sd of the real districts' and precincts' probit residuals, beyond binomial noise."""
    large = precincts[precincts["left_votes"] + precincts["right_votes"] >= 200]
    voters = large["left_votes"] + large["right_votes"]
    residual = ndtri((large["left_votes"] + 0.5) / (voters + 1)) - ndtri(large["fitted_left_share"])
    within = residual - residual.groupby(large["district"]).transform("mean")
    return residual.groupby(large["district"]).mean().std(), np.sqrt(
        within.var() - (np.pi / 2 / voters).mean()
    )


def simulated(random, real, truth, districts, shifts):
    pool = [rows for _, rows in real.groupby("district")]
    drawn = [
        pool[at].assign(district=number)
        for number, at in enumerate(random.integers(len(pool), size=districts))
    ]
    table = pd.concat(drawn, ignore_index=True)
    # Candidates move a little, so that a district drawn twice gives two midpoints.
    moved = random.normal(0, 0.02, districts)[table["district"]]
    cluster = truth.iloc[random.choice(len(truth), len(table), p=truth["weight"])]
    z = (table["midpoint"] + moved - cluster["mean"].to_numpy()) / cluster["sd"].to_numpy()
    z += random.normal(0, shifts[0], districts)[table["district"]] + random.normal(0, shifts[1], len(table))
    voters = (table["left_votes"] + table["right_votes"]).astype(int)
    left_votes = random.binomial(voters, ndtr(z))
    return pd.DataFrame(
        {
            "precinct": table.index,
            "district": table["district"],
            "left_votes": left_votes,
            "right_votes": voters - left_votes,
        }
    ).assign(left_position=table["left_position"] + moved, right_position=table["right_position"] + moved)


def voters_figures(result):
    return result["polarization"].query("population == 'voters'").set_index("metric").loc[METRICS]


def conditional_bounds(result):
    """The posterior's own interval, with clusters weighted by their shares of voters."""
    draws = result["draws"].filter(regex="^(weight|mean|sd)_").to_numpy().reshape(len(result["draws"]), 3, -1)
    per_weight = (result["clusters"]["voter_share"] / result["clusters"]["weight"]).to_numpy()
    figures = [moments(weight * per_weight / (weight @ per_weight), mean, sd) for weight, mean, sd in draws]
    return pd.DataFrame(figures)[METRICS].quantile([0.05, 0.95]).to_numpy()


def main(elections=60):
    real = api.fit("spatial", precincts=house_election("tx", 2008)[0].precincts, bootstrap=0)
    truth = real["clusters"]
    planted = pd.Series(moments(*(truth[column].to_numpy() for column in ("weight", "mean", "sd"))))[METRICS]
    district_sd, precinct_sd = shift_sizes(real["precincts"])
    scenarios = {
        "the model as it is": (0, 0),
        "shifts like the real residuals": (district_sd, precinct_sd),
        "district shifts of 0.2": (0.2, precinct_sd),
    }
    for name, shifts in scenarios.items():
        random = np.random.default_rng(0)
        quick = {"restarts": 30, "chains": 2, "draws": 250}
        vast = simulated(random, real["precincts"], truth, 1000, shifts)
        aim = voters_figures(api.fit("spatial", precincts=vast, bootstrap=0, **quick))["value"]
        held, dispersion = [], []
        for seed in range(elections):
            fit = api.fit(
                "spatial",
                precincts=simulated(random, real["precincts"], truth, 23, shifts),
                seed=seed,
                **quick,
            )
            figures, (low, high) = voters_figures(fit), conditional_bounds(fit)
            dispersion.append(fit["checks"]["observed"].iloc[-1])
            held.append(
                {
                    "bootstrap holds the planted truth": planted.between(figures["low"], figures["high"]),
                    "bootstrap holds the large-sample fit": aim.between(figures["low"], figures["high"]),
                    "posterior holds the large-sample fit": aim.between(low, high),
                }
            )
        print(
            f"\n{name}: shifts {shifts[0]:.3f} and {shifts[1]:.3f}, overdispersion {np.mean(dispersion):.1f}"
        )
        coverage = sum(pd.DataFrame(each).astype(float) for each in held) / elections
        print(coverage.assign(planted=planted, large_sample=aim).T.round(2).to_string(), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
