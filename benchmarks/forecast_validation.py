"""The pooled model beside the thesis's: outside measures, the variance by year, and backtest variants."""

from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import pandas as pd

from benchmarks.timing import DATA
from electorate.jobs.api import fit
from electorate.jobs.forecast import races
from electorate.jobs.forecast.backtest import scores
from electorate.jobs.runner.backtest import backtest
from electorate.jobs.runner.plan import read_plan
from electorate.jobs.spatial.validation import correlation

PLAN = Path(__file__).parent.parent / "jobs/forecast.toml"
YEARS = (2006, 2008, 2010)
STATEWIDE = {2006: "senate", 2008: "president", 2010: "senate"}


def path(state, year, name):
    return DATA / f"nahm/{state}_data/{state}_{year}" / name.format(state=state, year=year)


def crosswalk(state):
    return pd.read_csv(path(state, 2010, "{state}_{year}_prec_cd.csv"), dtype=str).dropna()


def pooled(state, years):
    """A fit to every contest of these years, with a position for each district that had a House race."""
    past = [
        {"path": path(state, year, f"precline_{{state}}_{kind}_{{year}}.csv"), "year": year, "office": office}
        for year in years
        for kind, office in (("house", "house"), ("alt", STATEWIDE[year]))
    ]
    past = [contest for contest in past if contest["path"].exists()]
    # Its rows are misaligned, which a fit to one year has no third contest to show.
    past = [contest for contest in past if contest["path"].name != "precline_ny_alt_2010.csv"]
    seen = pd.concat(
        pd.read_csv(contest["path"], dtype=str).geoid for contest in past if contest["office"] == "house"
    )
    ballot = crosswalk(state).merge(seen.drop_duplicates())
    return fit("forecast", past=past, next=ballot.assign(left_position=-1, right_position=1))


def thesis(state, year):
    house = path(state, year, "precline_{state}_house_{year}.csv")
    return fit(
        "spatial", precincts=house, districts=crosswalk(state), bootstrap=0, chains=2, draws=200, restarts=40
    )


def outside_measures(state):
    warshaw = pd.read_csv(DATA / "ideology/cd_112_TW_ideology_estimates_v2.csv").query(
        f"abb == '{state.upper()}'"
    )
    survey = pd.read_csv(DATA / f"nahm/survey_data/CCES_2006/{state}_cces_2006.csv").groupby("congdist")
    return {
        "Tausanovitch-Warshaw": warshaw.set_index(warshaw.cd_fips % 100).mrp_mean,
        "CCES 2006, five points": survey.ideo.mean(),
        "CCES 2006, 0 to 100": survey.self_p.mean(),
    }


def agreement(state, whole, yearly):
    """On the districts that every estimate covers. The thesis's and the House's are means over the years."""
    by_district = pd.concat(result["districts"] for result in yearly).groupby("district")
    president = pd.read_csv(path(state, 2008, "precline_{state}_alt_{year}.csv"), dtype={"geoid": str})
    president = president.merge(crosswalk(state)).groupby("congdist")[["num_votes_1", "tot_votes"]].sum()
    estimates = pd.DataFrame(
        {
            "pooled": whole["districts"].set_index("district").position,
            "thesis": by_district["mean"].mean(),
            "House share": 1 - by_district.left_share.mean(),
            "2008 presidential share": president.num_votes_1 / president.tot_votes,
        }
    )
    estimates = estimates.dropna().rename(index=int)
    for name, measure in outside_measures(state).items():
        both = estimates.join(measure.rename("measure"), how="inner")
        found = {column: correlation(both[column], both.measure) for column in estimates}
        cells = (
            "{} {correlation:.2f} ({low:.2f} to {high:.2f})".format(column, **one)
            for column, one in found.items()
        )
        print(f"{state}, {name}, {len(both)} districts: {'; '.join(cells)}")


def variance(result):
    row = result["parameters"].set_index("parameter").loc["variance"]
    return f"{row.value:.0f} ({row.low:.0f} to {row.high:.0f})"


def steadiness(state, whole, yearly):
    metrics = (result["polarization"].set_index(["population", "metric"]).value for result in yearly)
    print(f"{state}, variance, thesis:", ", ".join(f"{one['voters', 'variance']:.3g}" for one in metrics))
    alone = [variance(pooled(state, [year])) for year in YEARS]
    print(f"{state}, variance, each year alone:", ", ".join(alone))
    growing = [alone[0], variance(pooled(state, YEARS[:2])), variance(whole)]
    print(f"{state}, variance, up to each year:", ", ".join(growing))
    response = whole["parameters"].set_index("parameter").loc["response"]
    print(f"{state}, response: {response.value:.2f} ({response.low:.2f} to {response.high:.2f})")


def scored(title, changes):
    """The plan's backtest, with `changes(settings)` made to each forecast."""
    plan = read_plan(str(PLAN), str(DATA))
    fits = {
        name: replace(one, settings=one.settings.model_copy(update=changes(one.settings)))
        for name, one in plan.fits.items()
        if one.model.name == "forecast"
    }
    table = scores(backtest(replace(plan, fits=plan.fits | fits))[0]).set_index("fit")
    cells = (
        f"{row.forecast:.3f} (uniform swing {row.uniform_swing:.3f}, coverage {row.coverage:.0%})"
        for row in table.loc[["(all)", "(all but the always tied)"]].itertuples()
    )
    print(f"{title}: {', without Texas 24: '.join(cells)}", flush=True)


def house_only(keys):
    """Districts that were uncontested then have no past, and are not scored."""
    past = [one for one in keys.past if one.office == "house"]
    return {"past": past, "next": keys.next.model_copy(update={"accept": ["ids"]})}


def variants():
    national = pd.read_csv(DATA / "polls/house_national_results_2006_2016.csv").set_index("cycle")
    true_swing = (national.dem_vote / (national.dem_vote + national.rep_vote)).sort_index().diff()
    scored("match_incumbents", lambda _: {"match_incumbents": True})
    scored("House contests only", house_only)
    scored("No polls", lambda _: {"polls": None})
    scored("The true swing", lambda keys: {"polls": None, "swing": true_swing[keys.next_year]})
    with patch.object(races, "MIDPOINT_REACH", 1e9):
        scored("Midpoints not clipped", lambda _: {})


def main():
    for state in ("tx", "ny"):
        whole, yearly = pooled(state, YEARS), [thesis(state, year) for year in YEARS]
        agreement(state, whole, yearly)
        steadiness(state, whole, yearly)
    variants()


if __name__ == "__main__":
    main()
