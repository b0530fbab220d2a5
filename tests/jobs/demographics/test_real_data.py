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
    assert any("too collinear" in warning for warning in result.warnings)
    uncontested = result["excluded"].query("reason == 'uncontested'").dropna(subset="candidate")
    assert len(result["units"]) + uncontested["unit"].nunique() == 435


def test_known_truth_lies_within_the_bounds(real_data):
    groups = fit("demographics", **planned("nc-registration", real_data))["groups"]
    truth = np.array([0.556, 0.956, 0.937])
    assert ((groups["bound_low"] < truth) & (truth < groups["bound_high"])).all()
    np.testing.assert_allclose(groups["support"], truth, atol=0.05)


def test_democrats_against_everyone_else_match_an_independent_fit(real_data):
    precincts = pd.read_csv(real_data / "demographics/eiPack_senc.tab", sep=" ")
    results = precincts.assign(rep=precincts["rep"] + precincts["non"])
    keys = planned("nc-registration", real_data)
    groups = fit("demographics", **keys | {"results": keys["results"] | {"path": results}})["groups"]
    np.testing.assert_allclose(groups["support"], [0.446, 0.950, 0.947], atol=0.001)
