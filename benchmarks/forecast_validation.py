"""The backtest of forecasts from precincts, with other settings and inputs."""

from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import pandas as pd

from benchmarks.timing import DATA
from electorate.jobs.forecast import from_precincts
from electorate.jobs.forecast.backtest import scores
from electorate.jobs.runner.backtest import backtest
from electorate.jobs.runner.plan import read_plan

PLAN = Path(__file__).parent.parent / "jobs/forecast.toml"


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


def main():
    national = pd.read_csv(DATA / "polls/house_national_results_2006_2016.csv").set_index("cycle")
    true_swing = (national.dem_vote / (national.dem_vote + national.rep_vote)).sort_index().diff()
    scored("match_incumbents", lambda _: {"match_incumbents": True})
    scored("House contests only", house_only)
    scored("No polls", lambda _: {"polls": None})
    scored("The true swing", lambda keys: {"polls": None, "swing": true_swing[keys.next_year]})
    with patch.object(from_precincts, "MIDPOINT_REACH", 1e9):
        scored("Midpoints not clipped", lambda _: {})


if __name__ == "__main__":
    main()
