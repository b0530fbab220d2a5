import numpy as np
import pandas as pd
import pytest

from electorate.jobs.api import fit
from tests.jobs.demographics.reference import planned


@pytest.mark.parametrize("year", range(2010, 2019, 2))
def test_within_a_point_of_the_published_values(real_data, year):
    keys = planned(f"house-{year}", real_data) | {"previous": None, "bootstrap": 50}
    result = fit("demographics", **keys)
    published = pd.read_csv(real_data / "demographics/published_preference_2010_2018.csv", index_col=[0, 1])
    groups = result["groups"]
    assert len(groups) == 8
    np.testing.assert_allclose(
        100 * groups["support"], published.loc[year].loc[groups["group"]].squeeze(), atol=1
    )
    assert result.converged
    assert any("from one district to the next" in warning for warning in result.warnings)
    assert groups.eval("bound_low <= low <= support <= high <= bound_high").all()
    assert "cannot rank" in result.findings[0]
    uncontested = result["excluded"].query("reason == 'uncontested'").dropna(subset="candidate")
    assert len(result["units"]) + uncontested["unit"].nunique() == 435


def test_known_truth_lies_within_the_intervals(real_data):
    groups = fit("demographics", **planned("nc-registration", real_data))["groups"]
    truth = np.array([0.556, 0.956, 0.937])
    assert ((groups["low"] < truth) & (truth < groups["high"])).all()
    np.testing.assert_allclose(groups["support"], truth, atol=0.05)


def test_democrats_against_everyone_else_match_an_independent_fit(real_data):
    precincts = pd.read_csv(real_data / "demographics/eiPack_senc.tab", sep=" ")
    results = precincts.assign(rep=precincts["rep"] + precincts["non"])
    keys = planned("nc-registration", real_data)
    groups = fit("demographics", **keys | {"results": keys["results"] | {"path": results}})["groups"]
    np.testing.assert_allclose(groups["support"], [0.446, 0.950, 0.947], atol=0.001)
    truth = np.array([0.468, 0.895, 0.890])
    assert ((groups["low"] < truth) & (truth < groups["high"])).all()


def test_hispanic_turnout_in_georgia_is_not_everyones(real_data):
    file = real_data / "national/ga_2020_vtd.csv.gz"
    columns = {"unit": "GEOID20", "dem_votes": "pre_20_dem_bid", "rep_votes": "pre_20_rep_tru"}
    keys = {"results": {"path": file, "columns": columns}, "keep_unanimous": True, "bootstrap": 50}
    groups = fit("demographics", population={"path": file, "accept": ["gaps"]}, **keys)["groups"]
    hispanic = groups.set_index("group").loc["Hispanic"]
    assert hispanic["turnout_low"] < 0.22 < hispanic["turnout_high"]
    assert hispanic["turnout"] == pytest.approx(0.22, abs=0.07)
