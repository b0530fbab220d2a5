"""How right the positions model is: hidden races and cells, stability over K, surveys, and planted truth.

Name the parts to run, or none for all. Other ballots files may follow `races` and `cells`, as in
`races=2022-ia`.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtr

from benchmarks.timing import DATA
from electorate.jobs.core.context import Context
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.positions.data import RACE, VOTES
from electorate.jobs.positions.fit import fit
from electorate.jobs.positions.leans import fit_leans
from electorate.jobs.positions.load import load
from electorate.jobs.positions.panel import observed_probits
from electorate.jobs.positions.settings import Settings
from electorate.jobs.runner.plan import read_plan
from tests.jobs.positions.planted import coverage

ELECTIONS = ("2022-mn", "2022-wi", "2022-oh", "2022-mi", "mn24", "pa24")
HOUSE, FOLDS = "STATE HOUSE", 5
QUICK = {"restarts": 10, "chains": 3, "draws": 250}


def loaded(election, **keys):
    settings = Settings(returns=str(next((DATA / "ballots").glob(f"{election}*"))), **keys)
    [returns] = load(settings, Inputs()).values()
    return returns, settings


def top_of_ticket(votes):
    """Each precinct's left share in it."""
    office = next(name for name in ("US PRESIDENT", "GOVERNOR", "US SENATE") if (votes.office == name).any())
    top = votes[votes.office == office].groupby("precinct")[VOTES].sum()
    return office, top.left_votes / top.sum(axis=1)


def rms(errors, weights=None):
    return 100 * np.sqrt(np.average(np.square(errors), weights=weights))


def races(elections=ELECTIONS):
    """A fifth of a state house's contested races at a time become unopposed."""
    rows = []
    for election in elections:
        returns, settings = loaded(election, **QUICK)
        votes = returns.votes
        house = votes[votes.office == HOUSE]
        house = house.assign(cast=house[VOTES].sum(axis=1), top=house.precinct.map(top_of_ticket(votes)[1]))
        sums = house.assign(top=house.top * house.cast, known=house.cast * house.top.notna())
        sums = sums.groupby("district")[[*VOTES, "cast", "top", "known"]].sum()
        sums = sums[(sums[VOTES] > 0).all(axis=1) & (sums.known > 0)]
        actual, top = sums.left_votes / sums.cast, sums.top / sums.known
        fold, parts = np.random.default_rng(0).permutation(len(sums)) % FOLDS, []
        for hidden in (fold == turn for turn in range(FOLDS)):
            gone = (votes.office == HOUSE) & votes.district.isin(sums.index[hidden])
            blind = votes.assign(
                left_votes=votes.left_votes + gone * votes.right_votes, right_votes=~gone * votes.right_votes
            )
            districts = fit({"": replace(returns, votes=blind)}, settings, Context())["districts"]
            found = districts[districts["map"] == HOUSE].set_index("district").loc[sums.index[hidden]]
            parts.append(found.assign(baseline=top + (actual - top)[~hidden].mean()))
        found = pd.concat(parts).assign(actual=actual)
        baseline, ours = rms(found.baseline - found.actual), rms(found.left_share - found.actual)
        covered = found.actual.between(found.share_low, found.share_high).mean()
        rows.append((election, len(found), baseline, ours, ours / baseline, covered))
    table = pd.DataFrame(rows, columns=["election", "races", "baseline", "ours", "ratio", "covered"])
    print(table.round(3).to_string(index=False))
    print(
        f"Mean ratio {table.ratio.mean():.3f}; coverage {np.average(table.covered, weights=table.races):.3f}"
    )


def cells(elections=ELECTIONS):
    """A fifth of the cells below the top of the ticket are hidden. The baseline has each race's own shift."""
    rows = []
    for election in elections:
        votes = loaded(election)[0].votes.reset_index(drop=True)
        office, top = top_of_ticket(votes)
        votes = votes.assign(top=votes.precinct.map(top), cast=votes[VOTES].sum(axis=1))
        votes = votes.assign(share=votes.left_votes / votes.cast, race=votes.groupby(RACE).ngroup())
        by_race = votes.groupby("race")
        usable = (
            (by_race[VOTES].transform("sum") > 0).all(axis=1) & votes.top.notna() & (votes.office != office)
        )
        hidden = (
            usable
            & (by_race.cast.transform("size") >= 20)
            & (np.random.default_rng(0).random(len(votes)) < 0.2)
        )
        leans = fit_leans(Context(), votes[~hidden], 4, **QUICK)
        loading = votes.office.map(pd.Series(leans.loadings, leans.panel.contests.office))
        votes["pull"] = loading * votes.precinct.map(pd.Series(leans.mean[-1], leans.panel.precincts))
        votes["level"] = observed_probits(votes.left_votes, votes.right_votes)[0] + votes.pull
        seen, test = votes[usable & ~hidden], votes[hidden]

        def mean(values, key, seen=seen, test=test):
            return test[key].map(
                (values * seen.cast).groupby(seen[key]).sum() / seen.cast.groupby(seen[key]).sum()
            )

        ours = rms(ndtr(mean(seen.level, "race") - test.pull) - test.share, test.cast)
        shifted = (test.top + mean(seen.share - seen.top, key) for key in ("race", "office"))
        rows.append((election, len(test), *(ours / rms(one - test.share, test.cast) for one in shifted)))
    table = pd.DataFrame(rows, columns=["election", "cells", "to race shift", "to office shift"]).set_index(
        "election"
    )
    print(table.round(3).to_string(), table.mean().round(3).to_string(), sep="\n")


def clusters(elections=ELECTIONS[:1]):
    for election in elections:
        returns, settings = loaded(election)
        fits = {
            k: fit({"": returns}, settings.model_copy(update={"clusters": k}), Context()) for k in (2, 4, 8)
        }
        medians = pd.DataFrame({k: one["districts"]["median"] for k, one in fits.items()})
        between = [one["polarization"].value[0] for one in fits.values()]
        rhat = max(one.diagnostics["max_rhat"] for one in fits.values())
        print(
            f"{election}: medians correlate at {medians.corr().min().min():.6f}, between_precincts moves "
            f"{np.ptp(between):.5f}, R-hat {rhat:.4f}, dispersion {fits[4]['checks'].value[0]:.2f}"
        )


def surveys():
    """Against Tausanovitch and Warshaw's estimates, beside the presidential vote in the same precincts."""
    planned = read_plan("jobs/positions.toml", str(DATA)).fits["texas-new-york"]
    states = load(planned.settings, Inputs(str(DATA)))
    result = fit(states, planned.settings, Context())
    print(result["scale"].to_string(index=False), *result.findings, result.diagnostics, sep="\n")
    survey = pd.read_csv(DATA / "ideology/cd_112_TW_ideology_estimates_v2.csv").set_index("cd_fips")[
        "mrp_mean"
    ]
    for state, name, fips in (("TX", "texas", 4800), ("NY", "new-york", 3600)):
        ours = result["districts"].query("map == @name and year == 2008").set_index("district")
        votes = states[state].votes.query("office == 'president'").drop(columns="district")
        president = (
            votes.merge(states[state].maps[name].places, on="precinct").groupby("district")[VOTES].sum()
        )
        both = pd.DataFrame(
            {
                "median": ours["median"],
                "median as a share": ndtr(ours["median"]),
                "expected share": -ours.left_share,
                "president": president.right_votes / president.sum(axis=1),
            }
        )
        print(
            state,
            len(both),
            both.corrwith(survey.reindex(fips + both.index.astype(int)).set_axis(both.index))
            .round(3)
            .to_dict(),
        )


def planted():
    print(
        "Simulated. The share of 90% intervals that hold the truth:",
        coverage(range(60), districts=150),
        sep="\n",
    )


if __name__ == "__main__":
    for part in sys.argv[1:] or ("races", "cells", "clusters", "surveys", "planted"):
        name, _, elections = part.partition("=")
        print(f"\n{name}")
        globals()[name](*([elections.split(",")] if elections else []))
